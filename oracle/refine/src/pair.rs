//! Finds the functions to compare.

use lanehunt_ir::{Function, GlobalId, Module, print_type};
use lanehunt_semantics::{Fields, Shapes};

use crate::InputError;

/// A function with a body, in a module that has passed the type checker.
#[derive(Clone, Copy)]
pub struct Subject<'m> {
    pub module: &'m Module,
    pub id: GlobalId,
}

impl<'m> Subject<'m> {
    /// The definition called `name`.
    pub fn find(module: &'m Module, name: &str) -> Option<Self> {
        let id = module.find(name)?;
        module.globals[id]
            .function()
            .filter(|function| !function.is_declaration())
            .map(|_| Self { module, id })
    }

    pub fn name(self) -> &'m str {
        &self.module.globals[self.id].name
    }

    pub fn function(self) -> &'m Function {
        self.module.globals[self.id].function().expect("a subject is a function")
    }

    /// The parts of each parameter, for which `given` arguments are at hand.
    pub(crate) fn parameters(
        self,
        shapes: Shapes,
        given: usize,
    ) -> Result<Vec<Fields>, InputError> {
        let params = &self.function().params;
        if given != params.len() {
            return Err(InputError(format!(
                "@{} has the type `{}`, and so takes {} argument{}, not {given}",
                self.name(),
                self.signature(),
                params.len(),
                if params.len() == 1 { "" } else { "s" }
            )));
        }
        let fields = params.iter().map(|param| shapes.fields(param.ty)).collect::<Result<_, _>>();
        fields.map_err(|unsupported| {
            InputError(format!("no argument can be given for {}", unsupported.0))
        })
    }

    fn signature(self) -> String {
        let (function, types) = (self.function(), &self.module.types);
        let mut params: Vec<_> =
            function.params.iter().map(|param| print_type(types, param.ty)).collect();
        params.extend(function.variadic.then(|| "...".to_owned()));
        format!("{} ({})", print_type(types, function.ret), params.join(", "))
    }
}

/// Two functions of one signature.
#[derive(Clone, Copy)]
pub struct Pair<'m> {
    pub source: Subject<'m>,
    pub target: Subject<'m>,
}

impl<'m> Pair<'m> {
    /// Fails if the signatures differ.
    pub fn new(source: Subject<'m>, target: Subject<'m>) -> Result<Self, PairError> {
        let (before, after) = (source.signature(), target.signature());
        if before != after {
            return Err(PairError::Signature { function: source.name().to_owned(), before, after });
        }
        Ok(Self { source, target })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PairError {
    #[error(
        "the signatures of @{function} differ: `{before}` in the source, `{after}` in the target"
    )]
    Signature { function: String, before: String, after: String },
    #[error("the target does not define @{0}")]
    Missing(String),
    #[error("the source and the target define no function in common")]
    NothingInCommon,
    #[error("there is no @src and @tgt to compare")]
    NoSource,
}

/// Pairs the functions of two modules by name. A pass may delete a function that no other module
/// needs, or change the signature of an internal one: those are judged through their callers.
pub fn pair_by_name<'m>(
    source: &'m Module,
    target: &'m Module,
) -> Result<Vec<Pair<'m>>, PairError> {
    use lanehunt_ir::Linkage::{AvailableExternally, LinkOnce, LinkOnceOdr};
    let mut pairs = Vec::new();
    for (id, _) in source.definitions() {
        let (subject, linkage) = (Subject { module: source, id }, source.globals[id].linkage);
        match Subject::find(target, subject.name()).map(|other| Pair::new(subject, other)) {
            Some(Ok(pair)) => pairs.push(pair),
            _ if linkage.is_local() => {}
            None if matches!(linkage, AvailableExternally | LinkOnce | LinkOnceOdr) => {}
            None => return Err(PairError::Missing(subject.name().to_owned())),
            Some(Err(error)) => return Err(error),
        }
    }
    if pairs.is_empty() { Err(PairError::NothingInCommon) } else { Ok(pairs) }
}

/// Pairs each `@srcN` of one module with its `@tgtN`.
pub fn pair_within(module: &Module) -> Result<Vec<Pair<'_>>, PairError> {
    let mut pairs = Vec::new();
    let mut lone = None;
    for (id, _) in module.definitions() {
        let source = Subject { module, id };
        let Some(suffix) = source.name().strip_prefix("src") else { continue };
        let name = format!("tgt{suffix}");
        match Subject::find(module, &name) {
            Some(target) => pairs.push(Pair::new(source, target)?),
            None => lone = Some(name),
        }
    }
    match lone {
        _ if pairs.is_empty() => Err(PairError::NoSource),
        Some(name) if name[3..].bytes().all(|byte| byte.is_ascii_digit()) => {
            Err(PairError::Missing(name))
        }
        _ => Ok(pairs),
    }
}
