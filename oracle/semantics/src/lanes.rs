//! What a judge must offer for whole vectors to be evaluated with its lanes.

use lanehunt_ir::{Flags, IntPredicate};

use crate::{Guard, IntOp, LaneOp, Rule, Scalar};

/// The type of an explicit vector length.
pub const LENGTH: Scalar = Scalar::Int(32);

/// A judge's lanes, which carry poison, undef and provenance in the judge's own way.
pub trait Lanes {
    type Lane: Copy;
    /// Why evaluation cannot go on.
    type Stop;

    fn constant(&mut self, scalar: Scalar, bits: u128) -> Self::Lane;
    fn poison(&mut self, scalar: Scalar) -> Self::Lane;
    /// The bits of a lane, if it is certain to have them.
    fn known(&self, scalar: Scalar, lane: Self::Lane) -> Option<u128>;
    fn apply(&mut self, rule: &Rule, operands: &[Self::Lane]) -> Result<Self::Lane, Self::Stop>;
    fn select(
        &mut self,
        condition: Self::Lane,
        then: Self::Lane,
        otherwise: Self::Lane,
    ) -> Self::Lane;
    fn freeze(&mut self, scalar: Scalar, lane: Self::Lane) -> Self::Lane;
    /// Undefined behaviour, described by `otherwise`, unless the condition is true.
    fn require(&mut self, condition: Self::Lane, otherwise: &'static str)
    -> Result<(), Self::Stop>;
    /// Marks a lane as only one of the results that LLVM allows.
    fn unspecified(&mut self, lane: Self::Lane) -> Self::Lane;
    /// Whether to fold a reduction that may take any order from its far end.
    fn regroups(&mut self) -> bool;
    /// Whether `get.vector.length` evens out the last two iterations, as an `i1`.
    fn splits_evenly(&mut self) -> Self::Lane;

    fn int(
        &mut self,
        op: IntOp,
        scalar: Scalar,
        a: Self::Lane,
        b: Self::Lane,
    ) -> Result<Self::Lane, Self::Stop> {
        self.apply(&Rule::plain(LaneOp::Int(op), scalar), &[a, b])
    }

    fn int_with(
        &mut self,
        op: IntOp,
        scalar: Scalar,
        a: Self::Lane,
        constant: u128,
    ) -> Result<Self::Lane, Self::Stop> {
        let constant = self.constant(scalar, constant);
        self.int(op, scalar, a, constant)
    }

    fn compare_with(
        &mut self,
        predicate: IntPredicate,
        scalar: Scalar,
        a: Self::Lane,
        constant: u128,
    ) -> Result<Self::Lane, Self::Stop> {
        let constant = self.constant(scalar, constant);
        self.apply(
            &Rule::plain(LaneOp::ICmp(predicate), scalar).with_output(Scalar::BOOL),
            &[a, constant],
        )
    }

    /// Truncates, extends with zeros, or reinterprets.
    fn resize(
        &mut self,
        input: Scalar,
        output: Scalar,
        a: Self::Lane,
    ) -> Result<Self::Lane, Self::Stop> {
        if input == output {
            return Ok(a);
        }
        self.apply(
            &Rule { op: LaneOp::Resize { signed: false }, flags: Flags::empty(), input, output },
            &[a],
        )
    }

    /// Whether an unsigned lane exceeds a number, which need not fit its type.
    fn exceeds(
        &mut self,
        scalar: Scalar,
        a: Self::Lane,
        number: u128,
    ) -> Result<Self::Lane, Self::Stop> {
        match self.known(scalar, a) {
            Some(known) => Ok(self.constant(Scalar::BOOL, (known > number).into())),
            None => self.compare_with(IntPredicate::Ugt, scalar, a, number.min(scalar.ones())),
        }
    }

    /// The lane of `row` at `index`, or poison past its end.
    fn pick(
        &mut self,
        scalar: Scalar,
        row: &[Self::Lane],
        index_type: Scalar,
        index: Self::Lane,
    ) -> Result<Self::Lane, Self::Stop> {
        let mut result = self.poison(scalar);
        if let Some(index) = self.known(index_type, index) {
            return Ok(usize::try_from(index)
                .ok()
                .and_then(|index| row.get(index))
                .copied()
                .unwrap_or(result));
        }
        for (position, &lane) in (0..=index_type.ones()).zip(row) {
            let here = self.compare_with(IntPredicate::Eq, index_type, index, position)?;
            result = self.select(here, lane, result);
        }
        Ok(result)
    }

    /// Requires an explicit vector length of at most `lanes`.
    fn check_length(&mut self, length: Self::Lane, lanes: usize) -> Result<(), Self::Stop> {
        let fits = self.compare_with(IntPredicate::Ule, LENGTH, length, lanes as u128)?;
        self.require(fits, "an explicit vector length that is poison or above the lane count")
    }

    /// Whether the guard leaves a lane on. A poison mask lane is a choice of on or off.
    fn is_on(
        &mut self,
        guard: Guard<&[Self::Lane]>,
        lane: usize,
    ) -> Result<Self::Lane, Self::Stop> {
        let within = match guard.length {
            Some(length) => self.exceeds(LENGTH, length[0], lane as u128)?,
            None => self.constant(Scalar::BOOL, 1),
        };
        Ok(match guard.mask {
            Some(mask) if self.known(Scalar::BOOL, within) != Some(0) => {
                let (on, off) =
                    (self.freeze(Scalar::BOOL, mask[lane]), self.constant(Scalar::BOOL, 0));
                self.select(within, on, off)
            }
            _ => within,
        })
    }
}
