//! The register file. A value takes whole chunks of eight lanes, so that kernels have a fixed size.

use crate::{Lane, State};

pub(crate) const CHUNK: usize = 8;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Chunk {
    /// A [`State`] in each byte. Lanes past the end of a value are at most poison.
    pub state: u64,
    pub bits: [u64; CHUNK],
    pub aux: [u64; CHUNK],
}

impl Chunk {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Lane {
        let state = State::from_bits_retain((self.state >> (8 * lane)) as u8);
        Lane { bits: self.bits[lane], aux: self.aux[lane], state }
    }

    /// Sets the only lane of a scalar.
    #[inline(always)]
    pub fn set_scalar(&mut self, lane: Lane) {
        (self.state, self.bits[0], self.aux[0]) = (lane.state.bits().into(), lane.bits, lane.aux);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Register {
    /// The first chunk.
    pub at: u32,
    pub lanes: u32,
}

impl Register {
    /// Every register file starts with this.
    pub const POISON: Self = Self { at: 0, lanes: 1 };

    #[inline(always)]
    pub fn chunks(self) -> u32 {
        self.lanes.div_ceil(CHUNK as u32)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Registers(pub Vec<Chunk>);

impl Registers {
    pub fn with_capacity(chunks: usize) -> Self {
        let mut registers = Self(Vec::with_capacity(chunks + 1));
        let poison = registers.allocate(1);
        registers.write(poison, &[Lane::POISON]);
        registers
    }

    pub fn allocate(&mut self, lanes: u32) -> Register {
        let register = Register { at: self.0.len() as u32, lanes };
        self.0.resize(self.0.len() + register.chunks() as usize, Chunk::default());
        register
    }

    #[inline(always)]
    pub fn lane(&self, at: u32, lane: usize) -> Lane {
        self.0[at as usize + lane / CHUNK].get(lane % CHUNK)
    }

    #[inline(always)]
    pub fn set(&mut self, at: u32, index: usize, lane: Lane) {
        let (chunk, index) = (&mut self.0[at as usize + index / CHUNK], index % CHUNK);
        let others = chunk.state & !(0xff << (8 * index));
        chunk.state = others | u64::from(lane.state.bits()) << (8 * index);
        (chunk.bits[index], chunk.aux[index]) = (lane.bits, lane.aux);
    }

    pub fn read(&self, register: Register) -> impl Iterator<Item = Lane> {
        (0..register.lanes as usize).map(move |lane| self.lane(register.at, lane))
    }

    pub fn write(&mut self, register: Register, lanes: &[Lane]) {
        for (chunk, lanes) in self.0[register.at as usize..].iter_mut().zip(lanes.chunks(CHUNK)) {
            let mut state = 0;
            for (index, lane) in lanes.iter().enumerate() {
                (chunk.bits[index], chunk.aux[index]) = (lane.bits, lane.aux);
                state |= u64::from(lane.state.bits()) << (8 * index);
            }
            chunk.state = state;
        }
    }

    #[inline(always)]
    pub fn copy(&mut self, to: u32, from: Register) {
        if from.lanes == 1 {
            let lane = self.0[from.at as usize].get(0);
            self.0[to as usize].set_scalar(lane);
        } else {
            for chunk in 0..from.chunks() {
                self.0[(to + chunk) as usize] = self.0[(from.at + chunk) as usize];
            }
        }
    }
}
