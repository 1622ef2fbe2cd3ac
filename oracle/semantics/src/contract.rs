//! What the attributes of a function, and of a call of it, say about one call.

use lanehunt_ir::{
    Attr, AttrList, Attrs, Captured, Function, FunctionType, Global, GlobalId, Inst, ModRef, Op,
    Type, TypeId,
};

use crate::{Fields, Promises, Shapes, Unsupported};

/// What a callee may do with a pointer parameter.
#[derive(Clone, Copy, PartialEq)]
pub struct PointerTerms {
    pub noalias: bool,
    pub allows: ModRef,
    pub may_escape: bool,
    pub may_be_returned: bool,
}

impl PointerTerms {
    pub const FREE: Self =
        Self { noalias: false, allows: ModRef::all(), may_escape: true, may_be_returned: true };
}

pub struct Parameter {
    pub fields: Fields,
    pub lanes: usize,
    pub promises: Promises,
    pub terms: PointerTerms,
    pub initializes: Vec<(i64, i64)>,
    /// The size and alignment of the copy.
    pub byval: Option<(u64, u64)>,
    pub returned: bool,
}

impl Parameter {
    pub fn is_pointer(&self) -> bool {
        self.lanes == 1 && self.fields[0].shape.scalar.is_ptr()
    }
}

pub struct Contract {
    pub parameters: Vec<Parameter>,
    pub result: Fields,
    pub result_promises: Promises,
    pub through_arguments: ModRef,
    pub elsewhere: ModRef,
    /// Whether it may write memory that this module cannot name.
    pub writes_hidden: bool,
    /// Whether it may read memory other than through its arguments, and write the same.
    pub keeps_state: bool,
    pub noreturn: bool,
    always_inline: bool,
    /// It may neither end the program, nor run for ever, nor unwind.
    pub must_return: bool,
    /// An attribute whose effect is not modelled.
    pub doubt: Option<&'static str>,
}

fn old_access(name: &str) -> ModRef {
    match name {
        "readnone" => ModRef::empty(),
        "readonly" => ModRef::READ,
        "writeonly" => ModRef::WRITE,
        _ => ModRef::all(),
    }
}

/// What a function attribute allows at a location of `memory(...)`.
fn access_at(attr: &Attr, location: &str) -> ModRef {
    match attr {
        Attr::Memory(effects) => effects.at(location),
        Attr::Flag(name) => match (name.as_str(), location) {
            ("argmemonly", "inaccessiblemem" | "other")
            | ("inaccessiblememonly", "argmem" | "other")
            | ("inaccessiblemem_or_argmemonly", "other") => ModRef::empty(),
            (name, _) => old_access(name),
        },
        _ => ModRef::all(),
    }
}

fn parameter<'a>(
    shapes: Shapes,
    ty: TypeId,
    sets: impl Iterator<Item = &'a Attrs> + Clone,
) -> Result<Parameter, Unsupported> {
    let fields = shapes.fields(ty)?;
    let mut parameter = Parameter {
        lanes: fields.iter().map(|field| field.shape.lanes as usize).sum(),
        fields,
        promises: Promises::of_attrs(sets.clone()),
        terms: PointerTerms::FREE,
        initializes: Vec::new(),
        byval: None,
        returned: false,
    };
    let terms = &mut parameter.terms;
    for attr in sets.clone().flat_map(Attrs::iter) {
        match attr {
            Attr::Flag(name) => match name.as_str() {
                "noalias" => terms.noalias = true,
                "nocapture" => (terms.may_escape, terms.may_be_returned) = (false, false),
                "returned" => parameter.returned = true,
                "swifterror" => return Err(Unsupported("`swifterror`".into())),
                name => terms.allows &= old_access(name),
            },
            Attr::Captures { other, ret } => {
                terms.may_escape &= other.intersects(Captured::PROVENANCE);
                terms.may_be_returned &= ret.union(*other).intersects(Captured::PROVENANCE);
            }
            Attr::Initializes(ranges) => parameter.initializes.clone_from(ranges),
            Attr::Type(name, ty) if name == "byval" => {
                let align = sets.clone().filter_map(|attrs| attrs.int("align")).max();
                parameter.byval =
                    Some((shapes.alloc_size(*ty)?, align.unwrap_or_else(|| shapes.abi_align(*ty))));
            }
            Attr::Type(name, _) if name == "inalloca" || name == "preallocated" => {
                return Err(Unsupported(format!("`{name}`")));
            }
            _ => {}
        }
    }
    Ok(parameter)
}

fn doubt(list: &AttrList) -> Option<&'static str> {
    let flushes = |attr: &Attr| match attr {
        Attr::String(key, value) => {
            key.starts_with("denormal-fp-math") && value.split(',').any(|mode| mode != "ieee")
        }
        Attr::Other(name, _) => name == "denormal_fpenv",
        _ => false,
    };
    let is_dead_on_return = |attr: &Attr| matches!(attr, Attr::Flag(name) | Attr::Other(name, _) if name == "dead_on_return");
    if list.function.iter().any(flushes) {
        Some("`denormal-fp-math`")
    } else if list.params.iter().flat_map(Attrs::iter).any(is_dead_on_return) {
        Some("`dead_on_return`")
    } else if list.function.iter().any(
        |attr| matches!(attr, Attr::Other(name, _) if name == "allockind" || name == "allocsize"),
    ) {
        Some("an allocator")
    } else {
        list.function.has("returns_twice").then_some("`returns_twice`")
    }
}

impl Contract {
    /// Joins all of `lists`, for arguments of these types.
    pub fn new(
        shapes: Shapes,
        lists: &[&AttrList],
        arguments: impl Iterator<Item = TypeId>,
        result: TypeId,
    ) -> Result<Self, Unsupported> {
        let parameters = arguments
            .enumerate()
            .map(|(index, ty)| parameter(shapes, ty, lists.iter().map(|list| list.param(index))));
        let attrs = || lists.iter().flat_map(|list| list.function.iter());
        let allowed = |location| {
            attrs().fold(ModRef::all(), |allowed, attr| allowed & access_at(attr, location))
        };
        let has = |name| lists.iter().any(|list| list.function.has(name));
        Ok(Self {
            parameters: parameters.collect::<Result<_, _>>()?,
            result: shapes.fields(result)?,
            result_promises: Promises::of_attrs(lists.iter().map(|list| &list.ret)),
            through_arguments: allowed("argmem"),
            elsewhere: allowed("other"),
            writes_hidden: (allowed("inaccessiblemem") | allowed("errnomem"))
                .contains(ModRef::WRITE),
            keeps_state: ["inaccessiblemem", "other"].map(allowed).contains(&ModRef::all()),
            noreturn: has("noreturn"),
            always_inline: has("alwaysinline"),
            must_return: has("willreturn") && has("nounwind"),
            doubt: lists.iter().find_map(|list| doubt(list)),
        })
    }

    /// That of a call instruction in `caller`.
    pub fn of_call(
        shapes: Shapes,
        caller: &Function,
        inst: &Inst,
        callee: Option<GlobalId>,
    ) -> Result<Self, Unsupported> {
        let module = shapes.module;
        let Op::Call(call) = &inst.op else { unreachable!("only a call has a contract") };
        let mut lists = vec![&call.attrs];
        if let Some(callee) = callee.and_then(|callee| module.globals[callee].function()) {
            let (ret, params, variadic) =
                (callee.ret, callee.params.iter().map(|param| param.ty).collect(), callee.variadic);
            if module.types[call.signature]
                != Type::Function(FunctionType { ret, params, variadic })
            {
                return Err(Unsupported("a call with another signature than its callee's".into()));
            }
            if call.calling_convention != callee.calling_convention {
                return Err(Unsupported(
                    "a call with another calling convention than its callee's".into(),
                ));
            }
            lists.push(&callee.attrs);
        }
        let arguments = call
            .arguments(&inst.operands)
            .iter()
            .filter_map(|&value| module.type_of(caller, value));
        Self::new(shapes, &lists, arguments, inst.ty)
    }

    /// The body that such a call of `callee` is certain to run. `alwaysinline` asks for the one at
    /// hand, even where the linker could put another in its place.
    pub fn body<'m>(&self, callee: &'m Global) -> Option<&'m Function> {
        let is_final = self.always_inline || !callee.linkage.is_interposable();
        callee.function().filter(|function| is_final && !function.is_declaration())
    }

    /// What `memory(...)` allows through arguments and elsewhere, if it limits anything.
    pub fn memory(&self) -> Option<[ModRef; 2]> {
        Some([self.through_arguments, self.elsewhere])
            .filter(|allows| *allows != [ModRef::all(); 2])
    }
}
