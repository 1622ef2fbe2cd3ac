//! `memcpy`, `memmove` and `memset` of a known length, as accesses to vectors of bytes.

use lanehunt_ir::IntPredicate;
use lanehunt_semantics::{Addressing, Domain, Field, Guard, Lanes, Scalar, Shape, Transfer};

use crate::case::{Case, Stop, unsupported};
use crate::lanes::Lane;
use crate::terms::TRUE;

const MOST_BYTES: u128 = 1024;

impl Case<'_, '_> {
    /// The access that a length stands for, unless it is zero.
    fn bytes(&mut self, length: Lane, align: u64) -> Result<Option<Transfer>, Stop> {
        let length = self.settle(length);
        let Some(size) = self.t.value(length).filter(|&size| size <= MOST_BYTES) else {
            return unsupported("a `memcpy` or `memset` that is long, or of unknown length");
        };
        let fields =
            [Field { shape: Shape { scalar: Scalar::Int(8), lanes: size as u32 }, offset: 0 }]
                .into();
        Ok((size > 0).then_some(Transfer {
            fields,
            size: size as u64,
            addressing: Addressing::Contiguous,
            align,
            volatile: false,
        }))
    }

    pub fn copy(
        &mut self,
        may_overlap: bool,
        aligns: [u64; 2],
        claims: usize,
        operands: &[&[Lane]],
    ) -> Result<(), Stop> {
        let Some(transfer) = self.bytes(operands[2][0], aligns[1])? else { return Ok(()) };
        let ([to, from], width) =
            ([0, 1].map(|index| operands[index][0].bits), self.pointer_width());
        let distance =
            self.t.combine(width, &[(to, 1), (from, u128::MAX)], (transfer.size - 1).into());
        let (is_apart, is_same) = (
            self.t.compare_with(IntPredicate::Uge, width, distance, (2 * transfer.size - 1).into()),
            self.t.equal(to, from),
        );
        let [into, out_of] = [0, 1].map(|index| self.objects_of(operands[index][0]));
        // Nothing else shares a byte with a stack object.
        let is_distinct = into.iter().all(|(_, a)| {
            out_of
                .iter()
                .all(|(_, b)| a != b && (self.lives.contains_key(a) || self.lives.contains_key(b)))
        });
        let is_allowed =
            if may_overlap || is_distinct { TRUE } else { self.t.or(is_apart, is_same) };
        self.demand(is_allowed);
        let mut bytes = Vec::new();
        let leaves = into.iter().any(|(_, object)| !self.lives.contains_key(object));
        let memory = &mut self.memory[self.side as usize];
        memory.copied += transfer.size;
        memory.copied_out += if leaves { transfer.size } else { 0 };
        self.load(&transfer, claims, &operands[1..2], Guard::NONE, &mut bytes)?;
        self.store(
            &Transfer { align: aligns[0], ..transfer },
            claims,
            &[operands[0], &bytes],
            Guard::NONE,
        )
    }

    /// The callee's own copy of a `byval` argument.
    pub fn copy_argument(
        &mut self,
        original: Lane,
        size: u64,
        align: u64,
        claims: usize,
    ) -> Result<Lane, Stop> {
        let copy = self.alloca(TRUE, size, align)?;
        let length = self.constant(Scalar::Int(64), size.into());
        if let Some(transfer) = self.bytes(length, 1)? {
            let mut bytes = Vec::new();
            self.memory[self.side as usize].copied += size;
            self.load(&transfer, claims, &[&[original]], Guard::NONE, &mut bytes)?;
            let none = self.claims(None)?;
            self.store(&transfer, none, &[&[copy], &bytes], Guard::NONE)?;
        }
        Ok(copy)
    }

    pub fn fill(&mut self, align: u64, claims: usize, operands: &[&[Lane]]) -> Result<(), Stop> {
        let Some(transfer) = self.bytes(operands[2][0], align)? else { return Ok(()) };
        let bytes = vec![operands[1][0]; transfer.size as usize];
        self.store(&transfer, claims, &[operands[0], &bytes], Guard::NONE)
    }
}
