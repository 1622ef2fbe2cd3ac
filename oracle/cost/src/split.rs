//! Finds gathers that the code generator splits, unseen by the cost model.
//!
//! Many splits are honest: the data may need two registers, and so may 64-bit indices. So only a
//! gather with narrow indices is in question, and the function is compiled twice: as it is, and
//! with each such gather in the *plain* form `element[sext(index)]`. A split is what the first has
//! more than the second, at no higher price.

use lanehunt_ir::{
    CastOp, Function, GlobalId, Inst, InstId, LlvmVersion, Module, Op, Param, Type, Value,
    print_module, print_type,
};

use crate::assembly::{self, instructions, is_gather};
use crate::code::{Gather, ISOLATED};
use crate::{Appraisal, Check, Code, Listing};

const NARROW_BITS: u32 = 32;
/// How many instructions of an address are looked at.
const MOST_STEPS: usize = 16;

/// Three forms of a function, to be priced. The first two are to be compiled as well.
pub struct Question {
    pub actual: String,
    pub plain: String,
    /// Each gather in question takes whole pointers.
    pub wide: String,
    /// The numbers of those gathers, among the function's.
    numbers: Vec<usize>,
    gathers: usize,
    data: String,
    is_x86: bool,
}

/// The narrow vector that alone makes the lanes of `pointers` differ, and how many instructions
/// lie between.
fn narrow_index(code: Code, pointers: Value) -> Option<(Value, usize)> {
    let (mut waiting, mut found, mut steps) = (vec![pointers], None, 0);
    while let Some(value) = waiting.pop() {
        let ty = code.type_of(value);
        if code.lanes(ty).is_none() || code.module.as_uniform_int(value).is_some() {
            continue;
        }
        let element = &code.module.types[code.module.types.scalar(ty)];
        if matches!(element, Type::Int(..=NARROW_BITS)) {
            (*found.get_or_insert(value) == value).then_some(())?;
            continue;
        }
        let inst = code.inst(value).filter(|_| steps < MOST_STEPS)?;
        match inst.op {
            Op::ShuffleVector if code.module.as_uniform_int(inst.operands[2]).is_some() => continue,
            Op::Gep { .. } | Op::Binary(_) | Op::Cast(CastOp::SExt | CastOp::ZExt) => {
                waiting.extend(&inst.operands);
            }
            _ => return None,
        }
        steps += usize::from(inst.op != Op::Cast(CastOp::SExt));
    }
    Some((found?, steps))
}

/// The gathers with narrow indices that are not plain already, by their numbers.
fn in_question(code: Code) -> Vec<(usize, Gather, Value)> {
    let (types, layout) = (&code.module.types, &code.module.layout);
    let question = |(number, gather): (usize, Gather)| {
        let (index, steps) = narrow_index(code, gather.pointers)?;
        let element = types.scalar(code.function().insts[gather.inst].ty);
        let address = code.inst(gather.pointers)?;
        let is_plain = matches!(address.op, Op::Gep { source } if steps == 1
            && address.operands.len() == 2
            && layout.alloc_size(types, source) == layout.alloc_size(types, element));
        (!is_plain).then_some((number, gather, index))
    };
    code.gathers().enumerate().filter_map(question).collect()
}

/// Gives `gather` an address of its own, from a new parameter: plain if there is an `index`.
fn readdress(module: &mut Module, id: GlobalId, gather: Gather, index: Option<Value>) {
    let function = module.globals[id].function().expect("code is a function");
    let pointers = module.type_of(function, gather.pointers).expect("an address is a value");
    let source = module.types.scalar(function.insts[gather.inst].ty);
    let ty = if index.is_some() { module.types.scalar(pointers) } else { pointers };
    let function = module.globals[id].function_mut().expect("code is a function");
    let mut address = Value::Param(function.params.len() as u32);
    function.params.push(Param { ty, name: None });
    if let Some(index) = index {
        // A GEP sign-extends a narrow index itself.
        let gep = function.insts.push(Inst::new(Op::Gep { source }, pointers, [address, index]));
        insert_before(function, gep, gather.inst);
        address = Value::Inst(gep);
    }
    function.insts[gather.inst].operands[Gather::POINTERS] = address;
}

fn insert_before(function: &mut Function, new: InstId, old: InstId) {
    for block in function.blocks.values_mut() {
        if let Some(at) = block.insts.iter().position(|&inst| inst == old) {
            return block.insts.insert(at, new);
        }
    }
}

impl Question {
    /// `None` if no gather of `code` can be split in this way.
    pub fn of(code: Code, version: LlvmVersion) -> Option<Self> {
        in_question(code).first()?;
        let (module, id) = code.isolate();
        let code = Code { module: &module, id, ..code };
        let gathers = in_question(code);
        let [plain, wide] = [true, false].map(|plain| {
            let mut module = module.clone();
            for &(_, gather, index) in &gathers {
                readdress(&mut module, id, gather, plain.then_some(index));
            }
            print_module(&module, version)
        });
        Some(Self {
            actual: print_module(&module, version),
            plain,
            wide,
            numbers: gathers.iter().map(|&(number, ..)| number).collect(),
            gathers: code.gathers().count(),
            data: print_type(&module.types, code.function().insts[gathers[0].1.inst].ty),
            is_x86: matches!(code.architecture(), "x86_64" | "amd64" | "i386" | "i686"),
        })
    }

    fn price(&self, listings: &[Listing]) -> Option<i64> {
        let prices = &listings.iter().find(|listing| listing.function == ISOLATED)?.prices;
        let is_gather =
            |text: &str| text.contains("@llvm.masked.gather") || text.contains("@llvm.vp.gather");
        let gathers: Vec<_> = prices.iter().filter(|price| is_gather(&price.text)).collect();
        self.numbers.iter().map(|&number| gathers.get(number)?.cost).sum()
    }

    /// Whether the prices of the three forms leave room for a split that the cost model misses.
    pub fn is_open(&self, listings: [&[Listing]; 3]) -> Result<bool, &'static str> {
        let [Some(actual), Some(plain), Some(wide)] = listings.map(|it| self.price(it)) else {
            return Err("LLVM has no valid cost for the gather");
        };
        // x86 charges for the pieces of whole pointers, unless it has made out a narrow index.
        Ok(actual <= plain && (actual < wide || !self.is_x86))
    }

    /// Takes the assembly of the actual and of the plain form.
    pub fn conclude(self, assembly: [&str; 2], appraisal: &mut Appraisal) {
        let [actual, plain] = assembly
            .map(|text| instructions(&assembly::read(text)).filter(|it| is_gather(it)).count());
        if actual > plain.max(self.gathers) && plain > 0 {
            let Self { gathers, data, .. } = self;
            let subject = match gathers {
                1 => format!("a gather of {data} becomes"),
                _ => format!("{gathers} gathers, such as one of {data}, become"),
            };
            let reason = format!(
                "{subject} {actual} in the assembly; with each index scaled by the element's size \
                 there would be {plain}, and the cost model charges no less for that"
            );
            appraisal.suspect(Check::SplitGather, "narrow indices".to_owned(), reason);
        }
    }
}
