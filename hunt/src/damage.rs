//! Shows what `-O2` makes of a false claim in an inliner's output.
//!
//! Wrong metadata changes no value until a later pass trusts it. So the output is optimised, all
//! claims are taken off the result, as a machine would ignore them, and it is judged again.

use lanehunt_ir::{
    Attr, AttrList, Attrs, GlobalKind, LlvmVersion, Module, Op, parse, print_module, verify,
};
use lanehunt_passes::{Flags, Outcome, Runner};
use lanehunt_refine::{Judgement, Kind, Options, Pair, Subject, Verdict, check};

use crate::Error;

/// The damage that `-O2` does to one target. It runs when the first fault needs it.
pub(crate) struct Damage<'m> {
    source: &'m Module,
    target: &'m Module,
    optimised: Option<Option<Module>>,
}

impl<'m> Damage<'m> {
    pub fn new(source: &'m Module, target: &'m Module) -> Self {
        Self { source, target, optimised: None }
    }

    /// Adds a note, if the judgement is of a false claim and `-O2` turns that into a wrong result.
    pub fn show(&mut self, runner: &mut Runner, judgement: &mut Judgement) -> Result<(), Error> {
        if !matches!(&judgement.verdict, Verdict::Miscompile(fault) if is_claim(fault.kind)) {
            return Ok(());
        }
        let optimised = match &mut self.optimised {
            Some(optimised) => optimised,
            none => none.insert(optimise(runner, self.target)?),
        };
        let subject = |module| Subject::find(module, &judgement.function);
        if let Some((source, target)) =
            subject(self.source).zip(optimised.as_ref().and_then(subject))
            && let Ok(pair) = Pair::new(source, target)
            && let verdict = check(&pair, &Options::default()).verdict
            && is_wrong_result(&verdict)
            && let Verdict::Miscompile(fault) = verdict
        {
            let note = format!("`opt -O2` turns this into a wrong result {fault}");
            judgement.notes.push(note.replace('\n', "\n  "));
        }
        Ok(())
    }
}

fn is_claim(kind: Kind) -> bool {
    matches!(kind, Kind::NewUb | Kind::MorePoison)
}

/// Whether a run on a machine would show it.
pub(crate) fn is_wrong_result(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Miscompile(fault) if matches!(fault.kind, Kind::WrongValue | Kind::WrongMemory | Kind::WrongCall))
}

fn optimise(runner: &mut Runner, target: &Module) -> Result<Option<Module>, Error> {
    let text = print_module(target, LlvmVersion(runner.llvm().version.major()));
    let Outcome::Output(text) = runner.run(&Flags::parse(["-O2"])?, text.as_bytes())? else {
        return Ok(None);
    };
    Ok(parse(&text).ok().filter(|module| verify(module).is_ok()).map(without_claims))
}

pub(crate) fn without_claims(mut module: Module) -> Module {
    for global in module.globals.values_mut() {
        let GlobalKind::Function(function) = &mut global.kind else { continue };
        // Those of a callee that is not run say what it may do.
        if function.is_declaration() || global.linkage.is_interposable() {
            continue;
        }
        keep_abi(&mut function.attrs);
        for inst in function.insts.values_mut() {
            inst.metadata = Default::default();
            inst.flags &= lanehunt_ir::Flags::FAST;
            if let Op::Call(call) = &mut inst.op {
                keep_abi(&mut call.attrs);
                call.tail = None;
            }
        }
    }
    module
}

fn keep_abi(list: &mut AttrList) {
    (list.function, list.ret) = Default::default();
    for attrs in &mut list.params {
        if !attrs.iter().any(|attr| matches!(attr, Attr::Type(..))) {
            *attrs = Attrs::default();
        }
    }
}
