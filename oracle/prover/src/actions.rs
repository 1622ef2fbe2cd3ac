//! What one instruction does to terms and to memory.

use lanehunt_ir::Value;
use lanehunt_semantics::{Action, Guard, IntOp, LaneOp, Lanes, Pure, evaluate, scope_list};

use crate::case::{Case, Side, Stop};
use crate::lanes::Lane;
use crate::program::Step;
use crate::terms::{Choice, FALSE};

impl Case<'_, '_> {
    pub fn act(
        &mut self,
        step: &Step,
        operands: &[&[Lane]],
        guard: Guard<&[Lane]>,
        out: &mut Vec<Lane>,
    ) -> Result<(), Stop> {
        let claims = |case: &mut Self| case.claims(step.claim.as_deref());
        match &step.lowered.action {
            Action::Pure(Pure::PartialReduce(rule))
                if self.side == Side::Target && rule.op == LaneOp::Int(IntOp::Add) =>
            {
                self.partial_sums(operands[0], operands[1], out)
            }
            Action::Pure(pure) => evaluate(self, pure, operands, guard, out)?,
            Action::Gep(gep) => {
                for lane in 0..gep.lanes as usize {
                    out.push(self.gep(
                        gep,
                        operands.iter().map(|operand| operand[lane.min(operand.len() - 1)]),
                    ));
                }
            }
            Action::Load(transfer) => {
                let claims = claims(self)?;
                self.load(transfer, claims, operands, guard, out)?;
            }
            Action::Store(transfer) => {
                let claims = claims(self)?;
                self.store(transfer, claims, operands, guard)?;
            }
            Action::Update(transfer, update) => {
                let claims = claims(self)?;
                self.update(transfer, *update, claims, operands, out)?;
            }
            Action::Histogram(rule) => {
                let claims = claims(self)?;
                self.histogram(rule, claims, operands, guard)?;
            }
            &Action::Copy { may_overlap, aligns, .. } => {
                let claims = claims(self)?;
                self.copy(may_overlap, aligns, claims, operands)?;
            }
            &Action::Fill { align, .. } => {
                let claims = claims(self)?;
                self.fill(align, claims, operands)?;
            }
            Action::Assume => self.require(operands[0][0], "")?,
            Action::DeclareScope => {
                let module = self.program().shapes().module;
                let activation = self.activations.last_mut().expect("a function is running");
                if let [Value::Metadata(list)] = step.lowered.operands[..] {
                    for scope in scope_list(module, list) {
                        activation.declarations.entry(scope.node).or_default().push(self.guard);
                    }
                }
            }
            &Action::Lifetime { starts } => self.mark_lifetime(operands[0][0], starts)?,
            Action::StackSave => out.push(self.save_stack()?),
            Action::StackRestore => self.restore_stack(operands[0][0])?,
            Action::Nothing => {}
            Action::Call | Action::Alloca { .. } => unreachable!("these need their frame"),
        }
        Ok(())
    }

    /// LLVM does not say which lane each addend goes to. The target must be right for any lanes
    /// that have the right total, and with poison from any addend in all of them.
    fn partial_sums(&mut self, sums: &[Lane], addends: &[Lane], out: &mut Vec<Lane>) {
        let all: Vec<_> = sums.iter().chain(addends).map(|&lane| self.resolve(lane)).collect();
        let width = self.t.width(all[0].bits);
        let poison = self.t.any(&all.iter().map(|lane| lane.poison).collect::<Vec<_>>());
        let mut rest: Vec<_> = all.iter().map(|lane| (lane.bits, 1)).collect();
        let shares: Vec<_> =
            sums[1..].iter().map(|_| self.choice(Choice::Share, &[], width)).collect();
        rest.extend(shares.iter().map(|&share| (share, u128::MAX)));
        let first = self.t.combine(width, &rest, 0);
        out.extend([first].into_iter().chain(shares).map(|bits| Lane::new(bits, poison)));
        self.stand_ins.push(FALSE);
    }
}
