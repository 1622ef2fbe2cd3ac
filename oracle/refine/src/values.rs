//! Draws the values of one run.
//!
//! Each run has a style of its own, so that there are runs in which all values are small, or all
//! alike, as many faults need, and not only runs with some of each.

use fastrand::Rng;
use lanehunt_interpreter::Lane;
use lanehunt_semantics::{Format, Scalar};

use crate::roles::{Role, Uses};
use crate::survey::Survey;

#[derive(Clone, Copy, PartialEq)]
enum Palette {
    /// 0 to 3.
    Tiny,
    /// A few on either side of zero.
    Small,
    /// Positive, and far from any overflow of 16 bits.
    Modest,
    /// 0, 1, -1 and the signed limits.
    Corner,
    /// The limits of this type and of narrower ones.
    Edge,
    /// The constants in the code, and their neighbours.
    Harvested,
    /// Of any magnitude.
    Scaled,
    Random,
    /// Any of the others, value by value.
    Mixed,
}

const PALETTES: [Palette; 13] = {
    use Palette::*;
    [
        Tiny, Small, Corner, Modest, Edge, Harvested, Scaled, Random, Corner, Small, Mixed, Mixed,
        Mixed,
    ]
};

/// Out of 256, for any value and for one that a `select` may shield.
const POISON_RATES: [[u8; 2]; 8] =
    [[0, 0], [0, 0], [0, 0], [0, 0], [0, 80], [8, 48], [32, 32], [80, 80]];

/// How far an input may stray from those that a function is written for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Daring {
    /// Objects apart, no poison, and trip counts that fill a vector loop: the way past its checks.
    Plain,
    Varied,
    /// A value may ignore its role, so a loop may well be endless.
    Wild,
}

/// What the values of one run have in common.
#[derive(Clone, Copy)]
pub struct Style {
    pub seed: u64,
    pub daring: Daring,
}

/// What a search has stopped trying.
#[derive(Clone, Copy, Default)]
pub struct Bans {
    pub poison: bool,
    pub long_loops: bool,
}

/// How the arguments that are strides, offsets or trip counts relate.
#[derive(Clone, Copy, PartialEq)]
enum Indices {
    /// As loops are versioned for.
    AllOne,
    /// So that accesses to one array do not meet.
    FarApart,
    /// Mostly zero, and so are the trip counts.
    Least,
    Mixed,
}

pub struct Values<'s> {
    pub rng: Rng,
    survey: &'s Survey,
    vscale: u64,
    integers: Palette,
    floats: Palette,
    poison_rates: [u8; 2],
    /// With a seed here, most values of a type are the one that it gives.
    usual: Option<u64>,
    /// Loaded indices are below this.
    index_limit: u64,
    indices: Indices,
    long_loops: bool,
    pub daring: Daring,
}

impl<'s> Values<'s> {
    pub fn new(survey: &'s Survey, vscale: u32, style: Style, bans: Bans) -> Self {
        use Indices::*;
        let (mut rng, is_plain) = (Rng::with_seed(style.seed), style.daring == Daring::Plain);
        let with_poison = !bans.poison && !is_plain;
        Self {
            survey,
            vscale: vscale.into(),
            integers: pick(&mut rng, &PALETTES),
            floats: pick(&mut rng, &PALETTES),
            poison_rates: pick(&mut rng, &POISON_RATES).map(|rate| rate * u8::from(with_poison)),
            usual: (rng.u8(..5) == 0).then(|| rng.u64(..)),
            index_limit: pick(&mut rng, &[2, 4, 8, 16, 64, 100]),
            indices: pick(
                &mut rng,
                &[AllOne, AllOne, FarApart, Least, Mixed, Mixed, Mixed, Mixed]
                    [..if is_plain { 3 } else { 8 }],
            ),
            long_loops: !bans.long_loops,
            daring: style.daring,
            rng,
        }
    }

    pub fn is_wild(&self) -> bool {
        self.daring == Daring::Wild
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn is_poison(&mut self, role: Role) -> bool {
        let rate = self.poison_rates[usize::from(role.uses.contains(Uses::SHIELDED))];
        rate != 0 && self.rng.u8(..) < rate && (self.is_wild() || !role.uses.contains(Uses::STRICT))
    }

    /// An integer or a float for an argument, or else for memory.
    pub fn number(&mut self, scalar: Scalar, role: Role, is_argument: bool) -> Lane {
        if self.is_poison(role) {
            return Lane::POISON;
        }
        let uses = if self.is_wild() && self.one_in(if is_argument { 2 } else { 8 }) {
            Uses::empty()
        } else {
            role.uses
        };
        let bits = match scalar {
            Scalar::Int(2..) if !(uses - Uses::STRICT - Uses::SHIELDED).is_empty() => {
                self.purposeful(scalar, uses, is_argument) as u128
            }
            _ => self.data(scalar),
        };
        Lane::new(bits & scalar.ones())
    }

    fn data(&mut self, scalar: Scalar) -> u128 {
        let usual = self.usual.filter(|_| !self.one_in(8));
        let resumed = usual.map(|seed| std::mem::replace(&mut self.rng, Rng::with_seed(seed)));
        let palette = if scalar.format().is_some() { self.floats } else { self.integers };
        let palette =
            if palette == Palette::Mixed { pick(&mut self.rng, &PALETTES[..8]) } else { palette };
        let bits = match scalar.format() {
            Some(format) => self.float(format, palette).into(),
            None => self.integer(scalar, palette) as u128,
        };
        self.rng = resumed.unwrap_or_else(|| self.rng.clone());
        bits
    }

    fn purposeful(&mut self, scalar: Scalar, uses: Uses, is_argument: bool) -> i128 {
        let value = if uses.contains(Uses::STEP) {
            pick(&mut self.rng, &[1, 1, 1, 1, 2, 2, 3, 4, 7, -1])
        } else if self.indices == Indices::Least && uses.intersects(Uses::BOUND | Uses::INDEX) {
            self.one_in(4).into()
        } else if uses.contains(Uses::BOUND) && is_argument {
            self.trip_count()
        } else if uses.contains(Uses::INDEX) && is_argument {
            match (self.indices, self.rng.u8(..8)) {
                (Indices::AllOne, _) | (Indices::Mixed, 0..2) => 1,
                (Indices::FarApart, _) => self.rng.u64(..1 << 14).into(),
                (_, 2..5) => self.rng.i64(0..=8).into(),
                (_, 5 | 6) => self.rng.i64(-8..64).into(),
                _ => self.integer(scalar, Palette::Edge),
            }
        } else if uses.intersects(Uses::BOUND | Uses::INDEX) {
            self.rng.u64(..self.index_limit).into()
        } else if uses.contains(Uses::SHIFT) && !self.one_in(16) {
            self.rng.u32(..scalar.width()).into()
        } else {
            self.data(scalar) as i128
        };
        let traps = uses.contains(Uses::DIVISOR) && value as u128 & scalar.ones() == 0;
        if traps && !self.is_wild() { 1 + i128::from(self.rng.u8(..3)) } else { value }
    }

    /// From nothing to past twice what one turn of a vector loop does, and around a byte's wrap.
    fn trip_count(&mut self) -> i128 {
        let stride = self.survey.stride * self.vscale;
        match self.rng.u8(..if self.long_loops { 16 } else { 13 }) {
            _ if self.daring == Daring::Plain => self.rng.u64(stride + 1..=2 * stride + 3),
            0..3 => self.rng.u64(..=4),
            3..6 => self.rng.u64(..=stride + 2),
            6..9 => (stride * self.rng.u64(1..=4) + self.rng.u64(..3)) - 1,
            9..13 => self.rng.u64(stride..=3 * stride),
            13 => self.rng.u64(..=6 * stride),
            14 => self.rng.u64(250..=260 + stride),
            _ => {
                let near = self.integer(Scalar::Int(64), Palette::Harvested).unsigned_abs() as u64;
                near % 1024 + self.rng.u64(..=stride)
            }
        }
        .into()
    }

    fn integer(&mut self, scalar: Scalar, palette: Palette) -> i128 {
        let (rng, width) = (&mut self.rng, scalar.width());
        let nudge = |rng: &mut Rng| pick(rng, &[0, 0, -1, 1]);
        match palette {
            Palette::Tiny => rng.u8(..4).into(),
            Palette::Small => rng.i8(-8..=8).into(),
            Palette::Corner => {
                let least = i128::MIN >> (128 - width);
                pick(rng, &[0, 1, -1, -1, least, !least])
            }
            Palette::Modest => rng.u8(1..100).into(),
            Palette::Harvested if !self.survey.integers.is_empty() => {
                let near = pick(rng, &self.survey.integers).wrapping_add(nudge(rng));
                if rng.u8(..8) == 0 { near.wrapping_neg() } else { near }
            }
            Palette::Edge | Palette::Harvested => {
                let any = rng.u32(..width);
                let bit = pick(
                    rng,
                    &[
                        width,
                        width,
                        width - 1,
                        width - 1,
                        width - 1,
                        any,
                        any,
                        7,
                        8,
                        15,
                        16,
                        31,
                        32,
                    ],
                );
                let power = 1i128.checked_shl(bit).unwrap_or(0);
                if rng.bool() { power } else { power.wrapping_neg() }
                    .wrapping_add(pick(rng, &[0, 0, -1, -1, 1]))
            }
            Palette::Scaled => rng.i128(..) >> (128 - rng.u32(1..=width)),
            Palette::Random | Palette::Mixed if width <= 64 => rng.u64(..).into(),
            Palette::Random | Palette::Mixed => rng.i128(..),
        }
    }

    fn float(&mut self, format: Format, palette: Palette) -> u64 {
        let rng = &mut self.rng;
        let sign = if rng.bool() { format.sign_bit() } else { 0 };
        let fraction = |rng: &mut Rng| rng.u64(..1 << format.fraction_bits());
        let power = |exponent: i32| format.narrow(f64::from_bits(((1023 + exponent) as u64) << 52));
        match palette {
            Palette::Tiny => sign | power(i32::from(rng.u8(..8) == 0)),
            Palette::Small => sign | format.narrow(rng.u8(..5).into()),
            Palette::Corner => {
                sign | pick(rng, &[0, power(0), format.infinity(), format.quiet_nan()])
            }
            Palette::Modest => format.narrow(rng.u8(1..32).into()),
            Palette::Harvested if !self.survey.floats.is_empty() => {
                format
                    .narrow(pick(rng, &self.survey.floats))
                    .wrapping_add_signed(pick(rng, &[0, 0, -1, 1]))
                    & (u64::MAX >> (64 - format.width()))
            }
            Palette::Edge | Palette::Harvested => {
                let (infinity, exact) =
                    (format.infinity(), power(format.fraction_bits() as i32 + 1));
                let nan = infinity | fraction(rng).max(1);
                sign | pick(
                    rng,
                    &[
                        0,
                        0,
                        1,
                        infinity,
                        infinity - 1,
                        format.quiet_nan(),
                        nan,
                        1 << format.fraction_bits(),
                        power(0),
                        power(-1),
                        exact,
                    ],
                )
            }
            Palette::Scaled => sign | power(rng.i32(-4..14)) | fraction(rng),
            Palette::Random | Palette::Mixed if rng.u8(..8) == 0 => {
                sign | rng.u64(..format.sign_bit())
            }
            Palette::Random | Palette::Mixed => sign | power(rng.i32(-2..7)) | fraction(rng),
        }
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}
