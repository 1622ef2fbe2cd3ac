//! Finds a fault in a module of any size, spending little on each function until it must.

use std::collections::HashSet;

use lanehunt_ir::{Attr, Attrs, Function, Linkage, Module, Op};
use lanehunt_passes::{Outcome, Runner};
use lanehunt_reduce::replace_by_arguments;
use lanehunt_refine::{Effort, Judgement, Oracle, Subject, Verdict, unmodelled};

use super::Case;
use super::fault::Sighting;
use crate::Error;
use crate::output::{Failure, judge, read_output};
use crate::rank::gravity;

/// The case may differ from the one that was searched.
pub(crate) type Found = (Case, Sighting);

/// Why a module shows no fault.
#[derive(Debug, Default)]
pub struct NoFault {
    pub inconclusive: Vec<Judgement>,
}

/// A module that has been through LLVM.
struct Run {
    case: Case,
    target: Module,
    /// The functions that gained vectors, those that changed otherwise, and the rest. The smallest
    /// come first.
    names: [Vec<String>; 3],
}

fn is_alike(a: &Function, b: &Function) -> bool {
    let shape = |(_, inst): (_, &lanehunt_ir::Inst)| (inst.op.keyword().to_owned(), inst.flags);
    a.body().map(shape).eq(b.body().map(shape))
}

fn vectors_in(module: &Module, function: &Function) -> usize {
    function.body().filter(|(_, inst)| module.types.scalar(inst.ty) != inst.ty).count()
}

impl Run {
    fn new(
        runner: &mut Runner,
        case: &Case,
        outcome: Outcome,
    ) -> Result<Result<Self, Failure>, Error> {
        let mut case = case.clone();
        let target = match outcome {
            Outcome::Output(text) => read_output(runner, &mut case.module, &text)?,
            Outcome::Rejected(message) => Err(Failure::rejected(&message)),
            Outcome::Crash(crash) => Err(Failure::Crash(crash)),
        };
        Ok(target.map(|target| {
            let mut functions: Vec<_> = case.module.definitions().collect();
            functions.sort_by_cached_key(|(_, function)| function.body().count());
            let mut names: [Vec<String>; 3] = Default::default();
            for (id, function) in functions {
                let name = &case.module.globals[id].name;
                if let Some(other) = Subject::find(&target, name) {
                    let is_vectorized =
                        vectors_in(&target, other.function()) > vectors_in(&case.module, function);
                    let tier = if is_vectorized {
                        0
                    } else {
                        1 + usize::from(is_alike(function, other.function()))
                    };
                    names[tier].push(name.to_string());
                }
            }
            Self { case, target, names }
        }))
    }

    /// The gravest fault among `names`; unless the effort is small, the first.
    fn search(
        &self,
        runner: &Runner,
        names: &[String],
        (effort, oracle): (Effort, Oracle),
        inconclusive: &mut Vec<Judgement>,
    ) -> Result<Option<Sighting>, Error> {
        let (Case { module, flags }, mut faults) = (&self.case, Vec::new());
        for name in names {
            if runner.is_interrupted() {
                return Err(lanehunt_passes::Error::Interrupted.into());
            }
            let keep = &mut |judgement: Judgement| match judgement.verdict {
                Verdict::Inconclusive { .. } => inconclusive.push(judgement),
                _ => faults.extend(judgement.verdict.is_fault().then_some(judgement)),
            };
            if let Err(failure) =
                judge(module, &self.target, Some(name), flags, effort, oracle, keep)
            {
                keep(failure.judgement(name));
            }
            if effort != Effort::Quick && !faults.is_empty() {
                break;
            }
        }
        let modules = || Some(Box::new([module.clone(), self.target.clone()]));
        let mut gravest = faults.into_iter().min_by_key(gravity);
        // With more care for its witness, `lanehunt check` may call it by another kind.
        if let Some(name) =
            gravest.as_ref().filter(|_| oracle == Oracle::Test).map(|it| it.function.clone())
        {
            let keep = &mut |it: Judgement| {
                gravest = Some(it).filter(|it| it.verdict.is_fault()).or(gravest.take())
            };
            _ = judge(
                module,
                &self.target,
                Some(&name),
                flags,
                Effort::Thorough,
                Oracle::Prove,
                keep,
            );
        }
        Ok(gravest.map(|judgement| Sighting { judgement, modules: modules() }))
    }
}

/// A module that can be judged in full. It is another program, so a fault in it is a fault too.
///
/// Instructions that are not modelled go. Functions that are only declared, such as `printf`, lose
/// the name and the attributes that tell LLVM what they do, so that each call is plainly an output.
fn make_judgeable(original: &Module) -> Module {
    let mut module = replace_by_arguments(original, &unmodelled(original));
    let is_external = |global: &lanehunt_ir::Global| {
        global.function().is_some_and(Function::is_declaration) && !global.name.starts_with("llvm.")
    };
    let strip = |attrs: &mut Attrs| {
        let is_harmless =
            |attr: &&Attr| matches!(attr, Attr::Flag(it) if it == "noreturn" || it == "nounwind");
        *attrs = attrs.iter().filter(is_harmless).cloned().collect();
    };
    // The globals have kept their handles.
    let plain = module.clone();
    let calls_external =
        |inst: &_| plain.callee(inst).is_some_and(|id| is_external(&plain.globals[id]));
    for (id, global) in &original.globals {
        let Some(function) = module.globals[id].function_mut() else { continue };
        if is_external(global) {
            strip(&mut function.attrs.function);
        }
        for inst in function.insts.values_mut() {
            if calls_external(inst)
                && let Op::Call(call) = &mut inst.op
            {
                strip(&mut call.attrs.function);
            }
        }
    }
    module.rename_globals(|_, it| is_external(it).then(|| format!("unknown.{}", it.name).into()));
    // Their callers may be among what could not be judged.
    for (id, _) in original.definitions() {
        if module.globals[id].linkage.is_local() {
            module.globals[id].linkage = Linkage::External;
        }
    }
    module
}

/// A fault in `outcome`, which is what LLVM made of `case`.
pub(crate) fn locate(
    runner: &mut Runner,
    case: &Case,
    outcome: Outcome,
) -> Result<Result<Found, NoFault>, Error> {
    const QUICK: (Effort, Oracle) = (Effort::Quick, Oracle::Test);
    let mut none = NoFault::default();
    let whole = match Run::new(runner, case, outcome)? {
        Ok(run) => run,
        Err(failure) => {
            let first =
                case.module.definitions().next().map(|(id, _)| &*case.module.globals[id].name);
            let judgement = failure.judgement(first.unwrap_or_default());
            if judgement.verdict.is_fault() {
                return Ok(Ok((case.clone(), Sighting { judgement, modules: None })));
            }
            return Ok(Err(NoFault { inconclusive: vec![judgement] }));
        }
    };
    if let Some(sighting) =
        whole.search(runner, &whole.names.concat(), QUICK, &mut none.inconclusive)?
    {
        return Ok(Ok((case.clone(), sighting)));
    }
    let mut runs = vec![(case.clone(), whole)];
    if !none.inconclusive.is_empty() {
        let plain = Case { module: make_judgeable(&case.module), flags: case.flags.clone() };
        let outcome = plain.run(runner)?;
        if let Ok(mut run) = Run::new(runner, &plain, outcome)? {
            // An internal function may also have been inlined away, or have lost a parameter.
            let mut judged: HashSet<&String> = runs[0].1.names.iter().flatten().collect();
            none.inconclusive.iter().for_each(|it| _ = judged.remove(&it.function));
            let was_unjudged = |name: &String| !judged.contains(name);
            run.names.iter_mut().for_each(|names| names.retain(was_unjudged));
            runs.push((plain, run));
        }
    }
    let mut rounds = Vec::new();
    rounds.extend(runs[1..].iter().map(|run| (run, run.1.names.concat(), QUICK)));
    for tier in 0..3 {
        for oracle in [Oracle::Test, Oracle::Prove] {
            let depth = (Effort::Thorough, oracle);
            rounds.extend(runs.iter().map(|run| (run, run.1.names[tier].clone(), depth)));
        }
    }
    for ((case, run), names, depth) in rounds {
        if let Some(sighting) = run.search(runner, &names, depth, &mut Vec::new())? {
            return Ok(Ok((case.clone(), sighting)));
        }
    }
    Ok(Err(none))
}
