//! The bytes of one sparse address space.

use lanehunt_semantics::{Format, Scalar};
use rustc_hash::FxHashMap;

use crate::{Lane, Provenance, State};

const PAGE: usize = 256;
/// Lets a word be read at any offset in a page.
const PADDED: usize = PAGE + 8;
/// The most bytes that one run may touch.
const MOST_BYTES: usize = 1 << 26;
const CACHED: usize = 64;
const NO_PAGE: u64 = u64::MAX;

/// In a byte's `aux`: it is part of a float, whose format and byte index follow its history.
const FLOAT: u64 = 1 << 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Byte {
    pub value: u8,
    pub state: State,
    aux: u64,
}

const FORMATS: [Format; 4] = [Format::Half, Format::BFloat, Format::Single, Format::Double];

impl Byte {
    const UNBORN: Self = Self::new(0, State::UNBORN);

    pub(crate) const fn new(value: u8, state: State) -> Self {
        Self { value, state, aux: 0 }
    }

    /// Byte `index` of a lane, counted from the least significant.
    pub(crate) fn of(scalar: Scalar, lane: Lane, index: u32) -> Self {
        let value = (lane.value(scalar) >> (8 * index)) as u8;
        let aux = match scalar {
            Scalar::Ptr(_) if lane.provenance() > Provenance::ANY => lane.aux,
            Scalar::Float(format) if lane.state.intersects(State::SOFT | State::NOTED) => {
                let history = if lane.state.contains(State::NOTED) { lane.aux as u32 } else { 0 };
                FLOAT | (format as u64) << 40 | u64::from(index) << 32 | u64::from(history)
            }
            _ => return Self::new(value, lane.state),
        };
        Self { value, state: lane.state | State::NOTED, aux }
    }

    /// The provenance of the pointer that this byte is part of.
    pub fn provenance(self) -> Option<Provenance> {
        (self.state.contains(State::NOTED) && self.aux & FLOAT == 0)
            .then(|| self.as_pointer().provenance())
    }

    pub(crate) fn as_pointer(self) -> Lane {
        Lane { aux: self.aux, ..Lane::default() }
    }

    /// The format of the soft or noted float that this byte is part of, and its index in that.
    pub fn float_part(self) -> Option<(Format, u32)> {
        let is_float = self.state.contains(State::NOTED) && self.aux & FLOAT != 0;
        is_float
            .then(|| (FORMATS[(self.aux >> 40) as usize & 3], u32::from((self.aux >> 32) as u8)))
    }

    /// The lane that these bytes spell, the least significant first.
    pub fn join(scalar: Scalar, bytes: &[Self]) -> Lane {
        let any = bytes.iter().fold(State::empty(), |state, byte| state | byte.state);
        if any.contains(State::POISON) {
            return Lane::POISON;
        }
        if bytes.iter().all(|byte| byte.state.contains(State::UNDEF)) {
            return Lane::UNDEF;
        }
        let bits = bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u128::from(byte.value));
        let mut lane = Lane::new(bits & scalar.ones()).with(any & State::TAINT);
        let first = bytes[0];
        let is_whole_float = scalar.format().is_some_and(|format| {
            (0..).zip(bytes).all(|(index, byte)| {
                byte.float_part() == Some((format, index)) && byte.aux as u32 == first.aux as u32
            })
        });
        if is_whole_float {
            lane.aux = (first.aux as u32).into();
            lane.state |= any & State::SOFT;
            lane.state.set(State::NOTED, lane.aux != 0);
        } else if scalar.is_ptr() {
            let is_whole =
                first.provenance().is_some() && bytes.iter().all(|byte| byte.aux == first.aux);
            lane.aux = if is_whole { first.aux } else { Lane::from_address(lane.bits).aux };
        }
        let shows_stack_address = !lane.provenance().is_local()
            && bytes.iter().any(|byte| byte.provenance().is_some_and(Provenance::is_local));
        if any.contains(State::UNDEF)
            || (any.contains(State::SOFT) && !is_whole_float)
            || shows_stack_address
        {
            lane.state |= State::LOOSE;
        }
        if bits > scalar.ones() {
            // Only a store of this type leaves bits that a load of it is defined on.
            lane.state |= State::TAINT;
        }
        lane
    }
}

struct Page {
    number: u64,
    values: [u8; PADDED],
    states: [u8; PADDED],
    /// Meaningful where a byte is `NOTED`.
    aux: Option<Box<[u64; PAGE]>>,
}

#[inline(always)]
fn word(bytes: &[u8; PADDED], offset: usize) -> u64 {
    u64::from_le_bytes(bytes[offset..offset + 8].try_into().expect("eight bytes"))
}

/// The usual sizes are spelled out, since a copy of an unknown length is a call.
#[inline(always)]
fn put(bytes: &mut [u8; PADDED], offset: usize, size: usize, value: u64) {
    let (to, from) = (&mut bytes[offset..offset + 8], value.to_le_bytes());
    match size {
        1 => to[0] = from[0],
        2 => to[..2].copy_from_slice(&from[..2]),
        4 => to[..4].copy_from_slice(&from[..4]),
        8 => to.copy_from_slice(&from),
        _ => to[..size].copy_from_slice(&from[..size]),
    }
}

/// A load of just the bytes that were stored can be served before the store is done.
#[inline(always)]
fn get(bytes: &[u8; PADDED], offset: usize, size: usize) -> u64 {
    let from = &bytes[offset..offset + 8];
    match size {
        1 => from[0].into(),
        2 => u16::from_le_bytes([from[0], from[1]]).into(),
        4 => u32::from_le_bytes([from[0], from[1], from[2], from[3]]).into(),
        _ => word(bytes, offset) & u64::MAX >> (64 - 8 * size),
    }
}

pub(crate) struct Pages {
    /// Those past `used` are kept for the next run.
    pages: Vec<Page>,
    used: usize,
    by_number: FxHashMap<u64, u32>,
    cache: [(u64, u32); CACHED],
}

impl Default for Pages {
    fn default() -> Self {
        Self {
            pages: Vec::new(),
            used: 0,
            by_number: FxHashMap::default(),
            cache: [(NO_PAGE, 0); CACHED],
        }
    }
}

#[inline(always)]
fn split(address: u64) -> (u64, usize) {
    (address / PAGE as u64, address as usize % PAGE)
}

/// Objects are far apart at round addresses, so the cache is indexed by high bits too.
#[inline(always)]
fn cache_slot(number: u64) -> usize {
    (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CACHED.ilog2())) as usize
}

impl Pages {
    pub fn clear(&mut self) {
        for page in &self.pages[..self.used] {
            self.cache[cache_slot(page.number)].0 = NO_PAGE;
        }
        self.by_number.clear();
        self.used = 0;
    }

    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.used * PAGE <= MOST_BYTES
    }

    #[inline(always)]
    fn page(&mut self, number: u64) -> &mut Page {
        let (cached, index) = self.cache[cache_slot(number)];
        let index = if cached == number { index } else { self.find_or_add(number) };
        &mut self.pages[index as usize]
    }

    #[inline(never)]
    fn find_or_add(&mut self, number: u64) -> u32 {
        let index = *self.by_number.entry(number).or_insert_with(|| {
            let states = [State::UNBORN.bits(); PADDED];
            match self.pages.get_mut(self.used) {
                Some(page) => (page.number, page.states) = (number, states),
                None => self.pages.push(Page { number, values: [0; PADDED], states, aux: None }),
            }
            self.used += 1;
            self.used as u32 - 1
        });
        self.cache[cache_slot(number)] = (number, index);
        index
    }

    fn existing(&self, number: u64) -> Option<&Page> {
        self.by_number.get(&number).map(|&index| &self.pages[index as usize])
    }

    /// The bits of up to eight bytes within one page, and their states less `WRITTEN`.
    #[inline(always)]
    pub fn read_word(&mut self, address: u64, size: usize) -> Option<(u64, u64)> {
        let (number, offset) = split(address);
        if offset + size > PAGE || size > 8 {
            return None;
        }
        let page = self.page(number);
        Some((
            get(&page.values, offset, size),
            get(&page.states, offset, size) & !State::WRITTEN.spread(),
        ))
    }

    /// Gives up to eight bytes one state that needs no `aux`, if they are within one page.
    #[inline(always)]
    pub fn write_word(&mut self, address: u64, size: usize, bits: u64, state: State) -> bool {
        let (number, offset) = split(address);
        if offset + size > PAGE || size > 8 {
            return false;
        }
        let page = self.page(number);
        put(&mut page.values, offset, size, bits);
        put(&mut page.states, offset, size, state.spread());
        true
    }

    /// The values and states of `size` bytes, if they are within one page.
    #[inline(always)]
    pub fn row(&mut self, address: u64, size: usize) -> Option<(&mut [u8], &mut [u8])> {
        let (number, offset) = split(address);
        if offset + size > PAGE {
            return None;
        }
        let page = self.page(number);
        Some((&mut page.values[offset..offset + size], &mut page.states[offset..offset + size]))
    }

    pub fn get(&mut self, address: u64) -> Byte {
        let (number, offset) = split(address);
        let page = self.page(number);
        let state = State::from_bits_retain(page.states[offset]);
        match &page.aux {
            _ if state.contains(State::UNBORN) => Byte::UNBORN,
            Some(aux) if state.contains(State::NOTED) => {
                Byte { value: page.values[offset], state, aux: aux[offset] }
            }
            _ => Byte::new(page.values[offset], state),
        }
    }

    pub fn set(&mut self, address: u64, byte: Byte) {
        let (number, offset) = split(address);
        let page = self.page(number);
        (page.values[offset], page.states[offset]) = (byte.value, byte.state.bits());
        if byte.state.contains(State::NOTED) {
            page.aux.get_or_insert_with(|| Box::new([0; PAGE]))[offset] = byte.aux;
        }
    }

    /// Makes a range unborn again, in time bounded by the pages in use.
    pub fn forget(&mut self, start: u64, size: u64) {
        let Some(last) = size.checked_sub(1).map(|size| start + size) else { return };
        let (first_page, last_page) = (split(start).0, split(last).0);
        let clear = |page: &mut Page| {
            let from = if page.number == first_page { split(start).1 } else { 0 };
            let to = if page.number == last_page { split(last).1 } else { PAGE - 1 };
            page.states[from..=to].fill(State::UNBORN.bits());
        };
        if last_page - first_page < self.used as u64 {
            for index in (first_page..=last_page).filter_map(|number| self.by_number.get(&number)) {
                clear(&mut self.pages[*index as usize]);
            }
        } else {
            self.pages[..self.used]
                .iter_mut()
                .filter(|page| (first_page..=last_page).contains(&page.number))
                .for_each(clear);
        }
    }

    /// Adds the address of each byte written here, unless `other` was given plainly the same.
    pub fn written_unlike(
        &self,
        other: Option<&Self>,
        skip: &std::ops::Range<u64>,
        addresses: &mut Vec<u64>,
    ) {
        for page in &self.pages[..self.used] {
            let base = page.number * PAGE as u64;
            if skip.contains(&base) {
                continue;
            }
            let twin = other.and_then(|other| other.existing(page.number));
            for offset in (0..PAGE).step_by(8) {
                let states = word(&page.states, offset);
                let mut unlike = states & State::WRITTEN.spread();
                if let Some(twin) = twin.filter(|_| unlike != 0) {
                    let values = word(&page.values, offset) ^ word(&twin.values, offset);
                    let differences = values
                        | states ^ word(&twin.states, offset)
                        | states & State::NOTED.spread();
                    // Sets the top bit of each byte that is not zero.
                    let low = !State::WRITTEN.spread();
                    unlike &= ((differences & low) + low) | differences;
                }
                while unlike != 0 {
                    addresses.push(base + offset as u64 + u64::from(unlike.trailing_zeros() / 8));
                    unlike &= unlike - 1;
                }
            }
        }
    }
}
