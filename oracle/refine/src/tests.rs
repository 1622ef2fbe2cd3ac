//! The fast forms of operations against the general ones, which alone a traced run takes.

use std::fs;
use std::path::Path;

use lanehunt_generate::{Target, from_seed};
use lanehunt_interpreter::{Byte, Input, Lane, Machine, Settings, State};
use lanehunt_ir::{LlvmVersion, Module};
use lanehunt_semantics::{Scalar, Shapes, scalars};

use crate::inputs::{InputMaker, Seeds};
use crate::literal::write_lane;
use crate::survey::Survey;
use crate::values::{Bans, Daring};
use crate::{Pair, Subject};

/// All that a judge can see of one run. `None` if it ran out of fuel.
fn observe(
    machine: &mut Machine,
    maker: &InputMaker,
    seeds: &Seeds,
    trace: bool,
) -> Option<Vec<String>> {
    let (subject, mut input) = (maker.pair.source, Input::default());
    let mut supplier = maker.make(seeds, Bans::default(), &mut input);
    let settings = Settings { fuel: 3000, elastic: true, trace, ..Settings::default() };
    let outcome = machine.run(subject.id, &mut input, &mut supplier, settings);
    let mut seen = vec![format!("{outcome:?}, unsettled: {}", machine.choices.unsettled)];
    if let Err(stop) = outcome {
        return (stop != lanehunt_interpreter::Stop::OutOfFuel).then_some(seen);
    }
    let show = |input: &Input, scalar, lane: Lane| {
        format!("{} {:?}", write_lane(input, scalar, lane), lane.state - State::NOTED)
    };
    let conflicts = machine.conflicts(false).found;
    seen.push(format!(
        "{:?}, {} cells, {} conflicts",
        input.objects,
        input.cells.len(),
        conflicts.len()
    ));
    let fields = machine.shapes().fields(subject.function().ret).unwrap();
    seen.extend(
        scalars(&fields).zip(&machine.result).map(|(scalar, &lane)| show(&input, scalar, lane)),
    );
    let mut addresses = Vec::new();
    machine.written_unlike(None, &mut addresses);
    for address in addresses {
        let byte = machine.final_byte(address, &mut input, &mut supplier).unwrap();
        let lane = Byte::join(Scalar::Int(8), &[byte]);
        seen.push(format!("{address:#x}: {}", show(&input, Scalar::Int(8), lane)));
    }
    Some(seen)
}

/// Returns how many runs it compared.
fn compare_forms(module: &Module, name: &str) -> usize {
    let (mut rng, mut compared) = (fastrand::Rng::with_seed(1), 0);
    for (id, _) in module.definitions() {
        let subject = Subject { module, id };
        let pair = Pair { source: subject, target: subject };
        let survey = Survey::new(&pair);
        let vscale = survey.vscales.first().copied().unwrap_or(1);
        let maker = InputMaker::new(pair, &survey, vscale).unwrap();
        // Each machine is used again, so that anything left over from a run shows too.
        let [mut fast, mut general] = [(); 2].map(|()| Machine::new(Shapes { module, vscale }));
        for daring in [Daring::Plain, Daring::Varied, Daring::Varied, Daring::Wild].repeat(2) {
            let seeds = Seeds::fresh(&maker, daring, &mut rng);
            let seen = observe(&mut fast, &maker, &seeds, false);
            assert_eq!(
                seen,
                observe(&mut general, &maker, &seeds, true),
                "{name} @{}",
                subject.name()
            );
            compared += usize::from(seen.is_some());
        }
    }
    compared
}

#[test]
fn fast_forms_agree_with_general_forms_on_generated_programs() {
    for target in Target::ALL {
        let compare = |index| {
            let program = from_seed(target, LlvmVersion::LATEST, 2, index);
            compare_forms(&program.module, &format!("{target} {index}"))
        };
        assert!((0..150).map(compare).sum::<usize>() > 600);
    }
}

#[test]
fn fast_forms_agree_with_general_forms_on_vector_code() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../corpora/regressions");
    for folder in ["faults", "kernels", "pairs", "runs"] {
        let compare = |entry: std::io::Result<fs::DirEntry>| {
            let path = entry.unwrap().path();
            let module = lanehunt_ir::parse(&fs::read_to_string(&path).unwrap()).unwrap();
            compare_forms(&module, &path.display().to_string())
        };
        assert!(fs::read_dir(corpus.join(folder)).unwrap().map(compare).sum::<usize>() > 100);
    }
}
