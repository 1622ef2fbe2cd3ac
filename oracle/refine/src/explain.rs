//! Says where two traced runs part, and which instructions led there on each side.

use std::collections::{BTreeMap, VecDeque};

use lanehunt_interpreter::{Byte, Conflict, Flow, Input, Lane, Machine, Site, State, Step};
use lanehunt_ir::{Flags, Function, Inst, Op, print_inst};
use lanehunt_semantics::{Fields, Scalar, scalars};

use crate::compare::Place;
use crate::literal::{write_address, write_lane, write_value};
use crate::supply::Zeros;
use crate::trial::Rig;
use crate::{Executed, Side};

/// The most instructions shown for one side.
const MOST_SHOWN: usize = 12;

/// The trace of one side.
pub struct Story<'a, 'm> {
    pub machine: &'a Machine<'m>,
    pub input: &'a Input,
}

/// A lane of the result of a step.
type Origin = (usize, usize);

pub fn difference(rig: &mut Rig, mut input: Input, place: &Place) -> (String, [Side; 2]) {
    let pair = rig.pair;
    let address = if let Place::Memory { address } = place { *address } else { 0 };
    let bytes = [&mut rig.source, &mut rig.target]
        .map(|machine| machine.final_byte(address, &mut input, &mut Zeros(pair)).ok());
    let [source, target] =
        [&rig.source, &rig.target].map(|machine| Story { machine, input: &input });
    let defined = || Side { value: "defined".into(), ..Side::default() };
    match *place {
        Place::Result { lane } => {
            let fields =
                source.machine.shapes().fields(pair.source.function().ret).unwrap_or_default();
            let place = if source.machine.result.len() == 1 {
                "the result".into()
            } else {
                format!("lane {lane} of the result")
            };
            let scalar = scalars(&fields).nth(lane).unwrap_or(Scalar::BOOL);
            (
                place,
                [source, target].map(|story| {
                    story.side(
                        scalar,
                        story.machine.result[lane],
                        story.last_step().map(|step| (step, lane)),
                    )
                }),
            )
        }
        Place::Memory { address } => (
            write_address(&input, address),
            [source.stored(address, bytes[0]), target.stored(address, bytes[1])],
        ),
        Place::Event { number, lane, address } => {
            let place = match (lane, address) {
                (Some(lane), _) => format!("argument lane {lane} of event {}", number + 1),
                (_, Some(address)) => {
                    format!("{} during event {}", write_address(&input, address), number + 1)
                }
                _ => format!("event {}", number + 1),
            };
            (place, [source, target].map(|story| story.event(number, lane, address)))
        }
        Place::Undefined(ref behaviour) => {
            let step = target.last_step().filter(|&step| {
                Some(target.steps()[step].site) == behaviour.site || behaviour.site.is_none()
            });
            let mut side = target.led_to(step.map(|step| (step, usize::MAX)));
            side.value = format!("undefined behaviour: {}", behaviour.what);
            (
                behaviour.site.map_or("the entry or the return".into(), |site| target.name(site)),
                [defined(), side],
            )
        }
        Place::Stack => ("the stack".into(), [source.stack(), target.stack()]),
        Place::Conflict(ref conflict) => {
            (write_address(&input, conflict.bytes[0].start), [defined(), target.conflict(conflict)])
        }
    }
}

impl<'m> Story<'_, 'm> {
    pub fn steps(&self) -> &[Step] {
        self.machine.steps()
    }

    fn last_step(&self) -> Option<usize> {
        self.steps().len().checked_sub(1)
    }

    fn locate(&self, site: Site) -> (&'m Function, &'m Inst) {
        let function = self.machine.shapes().module.globals[site.function]
            .function()
            .expect("a site is in a function");
        (function, &function.insts[site.inst])
    }

    pub fn executed(&self, site: Site, value: String) -> Executed {
        let (function, inst) = self.locate(site);
        Executed {
            line: inst.line,
            text: print_inst(self.machine.shapes().module, function, site.inst).trim().to_owned(),
            value,
        }
    }

    fn name(&self, site: Site) -> String {
        format!("`{}`", self.executed(site, String::new()).text)
    }

    /// The parts of what a step made, stored or returned.
    pub fn fields(&self, step: &Step) -> Fields {
        let (shapes, (function, inst)) = (self.machine.shapes(), self.locate(step.site));
        let value = if matches!(inst.op, Op::Call(_)) {
            inst.operands.get(1)
        } else {
            inst.operands.first()
        };
        let ty = if shapes.lanes(inst.ty) == Ok(0) {
            value.and_then(|&value| shapes.module.type_of(function, value))
        } else {
            Some(inst.ty)
        };
        ty.and_then(|ty| shapes.fields(ty).ok()).unwrap_or_default()
    }

    /// Every step. An instruction is printed once, however often it ran.
    pub fn all(&self) -> Vec<Executed> {
        let mut printed = rustc_hash::FxHashMap::default();
        let show = |step: &Step| {
            let Executed { line, text, .. } =
                printed.entry(step.site).or_insert_with(|| self.executed(step.site, String::new()));
            Executed {
                line: *line,
                text: format!("{}{text}", "  ".repeat(step.depth)),
                value: self.value(step, None),
            }
        };
        self.steps().iter().map(show).collect()
    }

    /// What a step made, or else the one lane of it that matters.
    fn value(&self, step: &Step, lane: Option<usize>) -> String {
        let fields = self.fields(step);
        match lane
            .and_then(|lane| Some((lane, scalars(&fields).nth(lane)?, *step.lanes.get(lane)?)))
        {
            _ if step.lanes.is_empty() => String::new(),
            Some((index, scalar, lane)) if step.lanes.len() > 1 => {
                format!("lane {index}: {}", write_lane(self.input, scalar, lane))
            }
            _ => write_value(self.input, &fields, &step.lanes),
        }
    }

    /// The last write to a byte before step `before`.
    pub fn writer(&self, address: u64, before: usize) -> Option<Origin> {
        self.steps()[..before].iter().enumerate().rev().find_map(|(index, step)| {
            let covers = |&&(_, start, size, writes): &&(usize, u64, u64, bool)| {
                writes && (start..start + size).contains(&address)
            };
            step.accesses.iter().rfind(covers).map(|&(lane, ..)| (index, lane))
        })
    }

    /// What a lane was made from: the lanes of operands, each with the step that made it.
    pub fn inputs(&self, (index, lane): Origin) -> Vec<(Option<Origin>, Lane)> {
        let step = &self.steps()[index];
        let take = |operand: usize, lane: usize| {
            let (maker, lanes) = step.operands.get(operand)?;
            let lane = lane.min(lanes.len().checked_sub(1)?);
            Some((maker.map(|maker| (maker, lane)), lanes[lane]))
        };
        let all = 0..step.operands.len();
        // Where any lane may matter, one that is poison matters most.
        let telling = |operand: usize| {
            step.operands[operand].1.iter().position(|lane| lane.is_poison()).unwrap_or(0)
        };
        match &step.flow {
            _ if step.lanes.is_empty() => {
                all.filter_map(|operand| take(operand, telling(operand))).collect()
            }
            Flow::Lanewise => all.filter_map(|operand| take(operand, lane)).collect(),
            Flow::Passed => Vec::from_iter(all.last().and_then(|operand| take(operand, lane))),
            Flow::Picked(picks) => Vec::from_iter(
                picks
                    .get(lane)
                    .copied()
                    .flatten()
                    .and_then(|pick| take(pick.operand as usize, pick.lane as usize)),
            ),
            Flow::Loaded => {
                let address =
                    step.accesses.iter().find(|access| access.0 == lane).map(|access| access.1);
                let loaded = step.lanes.get(lane).copied().unwrap_or_default();
                address.map(|address| (self.writer(address, index), loaded)).into_iter().collect()
            }
            Flow::Mixed => all.filter_map(|operand| take(operand, telling(operand))).collect(),
        }
    }

    /// The instructions nearest to a lane among those that made it.
    fn led_to(&self, end: Option<Origin>) -> Side {
        let (mut chosen, mut waiting) = (BTreeMap::new(), VecDeque::from_iter(end));
        while let Some(origin) = waiting.pop_front().filter(|_| chosen.len() < MOST_SHOWN) {
            if chosen.insert(origin.0, origin.1).is_none() {
                let mut inputs = self.inputs(origin);
                if inputs.iter().any(|(_, lane)| lane.is_poison()) {
                    inputs.retain(|(_, lane)| lane.is_poison());
                }
                waiting.extend(inputs.into_iter().filter_map(|(origin, _)| origin));
            }
        }
        let instructions = chosen
            .iter()
            .map(|(&step, &lane)| {
                self.executed(self.steps()[step].site, self.value(&self.steps()[step], Some(lane)))
            })
            .collect();
        Side {
            value: String::new(),
            instructions,
            origin: end.map(|end| self.blame(end)).unwrap_or_default(),
        }
    }

    /// Follows a lane back through copies, and poison back to where it arose.
    fn blame(&self, mut origin: Origin) -> String {
        let mut last_computed = None;
        loop {
            let step = &self.steps()[origin.0];
            let inputs = self.inputs(origin);
            let is_copy = matches!(step.flow, Flow::Passed | Flow::Picked(_) | Flow::Loaded)
                && !step.lanes.is_empty();
            let is_spoiled = step.lanes.get(origin.1).is_none_or(|lane| lane.is_poison());
            last_computed = if is_copy { last_computed } else { last_computed.or(Some(step.site)) };
            match inputs.iter().find(|(_, lane)| is_copy || (is_spoiled && lane.is_poison())) {
                Some(&(Some(earlier), _)) => origin = earlier,
                // Poison that came in with the input is the fault of whatever let it through.
                Some(_) => return self.opcode(last_computed.unwrap_or(step.site)),
                None => return self.opcode(step.site),
            }
        }
    }

    fn opcode(&self, site: Site) -> String {
        let (module, (_, inst)) = (self.machine.shapes().module, self.locate(site));
        let callee = inst
            .operands
            .first()
            .and_then(|&callee| module.as_global(callee))
            .filter(|_| matches!(inst.op, Op::Call(_)));
        let name = callee
            .and_then(|callee| lanehunt_semantics::intrinsic_stem(&module.globals[callee].name))
            .unwrap_or(inst.op.keyword());
        let poisoning = inst.flags - (Flags::FAST - Flags::NNAN - Flags::NINF) - Flags::NUSW;
        poisoning
            .iter_names()
            .fold(name.to_owned(), |text, (flag, _)| format!("{text} {}", flag.to_lowercase()))
    }

    fn side(&self, scalar: Scalar, lane: Lane, origin: Option<Origin>) -> Side {
        Side {
            value: format!("{scalar} {}", write_lane(self.input, scalar, lane)),
            ..self.led_to(origin)
        }
    }

    fn stored(&self, address: u64, byte: Option<Byte>) -> Side {
        let origin = self.writer(address, self.steps().len());
        let stored = origin.and_then(|(step, lane)| {
            let step = &self.steps()[step];
            Some((scalars(&self.fields(step)).nth(lane)?, *step.lanes.get(lane)?))
        });
        match (stored, byte) {
            (Some((scalar, lane)), _) => self.side(scalar, lane, origin),
            (None, Some(byte)) => {
                let side = self.side(Scalar::Int(8), Byte::join(Scalar::Int(8), &[byte]), origin);
                let remark =
                    if byte.state.contains(State::WRITTEN) { "" } else { ", never written" };
                Side { value: side.value + remark, ..side }
            }
            (None, None) => Side::default(),
        }
    }

    fn event(&self, number: usize, lane: Option<usize>, address: Option<u64>) -> Side {
        let Some(event) = self.machine.events.get(number) else {
            return Side { value: "nothing".into(), ..Side::default() };
        };
        let seen = address.and_then(|address| event.seen.iter().find(|seen| seen.0 == address));
        let detail = lane
            .map(|lane| event.arguments[lane])
            .or(seen.map(|&(_, byte)| (Scalar::Int(8), Byte::join(Scalar::Int(8), &[byte]))));
        let detail = detail
            .map(|(scalar, lane)| {
                format!(" with {scalar} {}", write_lane(self.input, scalar, lane))
            })
            .unwrap_or_default();
        let instructions = vec![self.executed(event.site, String::new())];
        Side {
            value: format!("{}{detail}", event.what),
            instructions,
            origin: self.opcode(event.site),
        }
    }

    fn stack(&self) -> Side {
        let (peak, piler) = self.machine.stack_peak();
        let piled = format!("{} objects lie on top of earlier ones of their alloca", peak.piled);
        Side {
            value: format!("{} bytes at most", peak.bytes),
            instructions: Vec::from_iter(piler.map(|site| self.executed(site, piled))),
            origin: piler.map(|site| self.opcode(site)).unwrap_or_default(),
        }
    }

    fn conflict(&self, conflict: &Conflict) -> Side {
        let bytes = &conflict.bytes[0];
        let value = format!(
            "undefined behaviour: two accesses share {} bytes at {}, against {}",
            bytes.end - bytes.start,
            write_address(self.input, bytes.start),
            conflict.claim
        );
        let instructions = conflict
            .sites
            .iter()
            .flatten()
            .map(|&site| self.executed(site, String::new()))
            .collect();
        Side {
            value,
            instructions,
            origin: conflict.sites[1].map(|site| self.opcode(site)).unwrap_or_default(),
        }
    }
}
