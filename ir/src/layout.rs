//! The data layout: sizes, alignments and field offsets.

use std::str::FromStr;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::{MAX_NESTING, StructBody, Type, TypeId, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub min: u64,
    /// Whether the size is `min` times vscale.
    pub scalable: bool,
}

impl Size {
    /// Saturates.
    pub fn at(self, vscale: u64) -> u64 {
        if self.scalable { self.min.saturating_mul(vscale) } else { self.min }
    }
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Alignment {
    abi: u64,
    preferred: u64,
}

impl Alignment {
    const fn both(bytes: u64) -> Self {
        Self { abi: bytes, preferred: bytes }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Pointer {
    bits: u32,
    index_bits: u32,
    align: Alignment,
}

/// Sorted by its key, a width or an address space.
type Table<T> = SmallVec<[(u32, T); 6]>;

fn set<T>(table: &mut Table<T>, key: u32, value: T) {
    match table.binary_search_by_key(&key, |entry| entry.0) {
        Ok(index) => table[index].1 = value,
        Err(index) => table.insert(index, (key, value)),
    }
}

fn get<T: Copy>(table: &Table<T>, key: u64) -> Option<T> {
    let index = table.binary_search_by_key(&key, |entry| entry.0.into()).ok()?;
    Some(table[index].1)
}

#[derive(Clone, Debug, PartialEq)]
pub struct DataLayout {
    text: String,
    big_endian: bool,
    program_address_space: u32,
    alloca_address_space: u32,
    globals_address_space: u32,
    aggregate: Alignment,
    ints: Table<Alignment>,
    floats: Table<Alignment>,
    vectors: Table<Alignment>,
    pointers: Table<Pointer>,
}

impl Default for DataLayout {
    fn default() -> Self {
        let natural = |bits: u32| (bits, Alignment::both(bits.div_ceil(8).into()));
        let i64 = (64, Alignment { abi: 4, preferred: 8 });
        Self {
            text: String::new(),
            big_endian: false,
            program_address_space: 0,
            alloca_address_space: 0,
            globals_address_space: 0,
            aggregate: Alignment { abi: 1, preferred: 8 },
            ints: smallvec![natural(1), natural(8), natural(16), natural(32), i64],
            floats: smallvec![natural(16), natural(32), natural(64), natural(128)],
            vectors: smallvec![natural(64), natural(128)],
            pointers: smallvec![(
                0,
                Pointer { bits: 64, index_bits: 64, align: Alignment::both(8) }
            )],
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{}` is not a valid part of a data layout", .0.escape_debug())]
pub struct LayoutError(String);

impl FromStr for DataLayout {
    type Err = LayoutError;

    fn from_str(text: &str) -> Result<Self, LayoutError> {
        let mut layout = Self { text: text.to_owned(), ..Self::default() };
        for part in text.split_terminator('-') {
            layout.apply(part).ok_or_else(|| LayoutError(part.chars().take(40).collect()))?;
        }
        Ok(layout)
    }
}

fn number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|&number| number < 1 << 24)
}

fn width(text: &str) -> Option<u32> {
    number(text).filter(|&bits| bits > 0)
}

fn alignment(abi: &str, preferred: Option<&str>) -> Option<Alignment> {
    let bytes = |text| {
        let bits = number(text)?;
        let bytes = u64::from(bits / 8).max(1);
        (bits % 8 == 0 && bytes.is_power_of_two()).then_some(bytes)
    };
    let (abi, preferred) = (bytes(abi)?, bytes(preferred.unwrap_or(abi))?);
    (abi <= preferred).then_some(Alignment { abi, preferred })
}

impl DataLayout {
    fn apply(&mut self, part: &str) -> Option<()> {
        let (kind, rest) = part.split_at_checked(1)?;
        let mut fields = rest.split(':');
        let first = fields.next()?;
        match kind {
            "e" | "E" if rest.is_empty() => self.big_endian = kind == "E",
            "P" => self.program_address_space = number(rest)?,
            "A" => self.alloca_address_space = number(rest)?,
            "G" => self.globals_address_space = number(rest)?,
            "a" => self.aggregate = alignment(fields.next()?, fields.next())?,
            "i" => set(&mut self.ints, width(first)?, alignment(fields.next()?, fields.next())?),
            "f" => set(&mut self.floats, width(first)?, alignment(fields.next()?, fields.next())?),
            "v" => set(&mut self.vectors, width(first)?, alignment(fields.next()?, fields.next())?),
            "p" => {
                let space = first.trim_start_matches(['u', 'e']).split('(').next()?;
                let space = if space.is_empty() { 0 } else { number(space)? };
                let bits = width(fields.next()?)?;
                let align = alignment(fields.next()?, fields.next())?;
                let index_bits = fields.next().map_or(Some(bits), width)?;
                set(&mut self.pointers, space, Pointer { bits, index_bits, align });
            }
            // Mangling, native widths, and stack and function alignment size no type.
            "m" | "n" | "S" | "s" | "F" => {}
            _ => return None,
        }
        Some(())
    }

    /// The string of `target datalayout`; empty for the default layout.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_big_endian(&self) -> bool {
        self.big_endian
    }

    pub fn program_address_space(&self) -> u32 {
        self.program_address_space
    }

    pub fn alloca_address_space(&self) -> u32 {
        self.alloca_address_space
    }

    pub fn globals_address_space(&self) -> u32 {
        self.globals_address_space
    }

    fn pointer(&self, address_space: u32) -> Pointer {
        get(&self.pointers, address_space.into()).unwrap_or(self.pointers[0].1)
    }

    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).bits
    }

    pub fn index_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).index_bits
    }

    /// `None`, here and below, if the type has no size or one that overflows.
    pub fn size_in_bits(&self, types: &Types, ty: TypeId) -> Option<Size> {
        let shape = Measurer::new(self, types).shape(ty, 0)?;
        Some(shape.size(shape.bits.try_into().ok()?))
    }

    /// The bytes that a store writes.
    pub fn store_size(&self, types: &Types, ty: TypeId) -> Option<Size> {
        let shape = Measurer::new(self, types).shape(ty, 0)?;
        Some(shape.size(shape.store_bytes()?))
    }

    /// The bytes between two elements of an array.
    pub fn alloc_size(&self, types: &Types, ty: TypeId) -> Option<Size> {
        let shape = Measurer::new(self, types).shape(ty, 0)?;
        Some(shape.size(shape.alloc_bytes()?))
    }

    /// In bytes; 1 for a type with no size.
    pub fn abi_align(&self, types: &Types, ty: TypeId) -> u64 {
        Measurer::new(self, types).shape(ty, 0).map_or(1, |shape| shape.align.abi)
    }

    /// In bytes; 1 for a type with no size.
    pub fn preferred_align(&self, types: &Types, ty: TypeId) -> u64 {
        Measurer::new(self, types).shape(ty, 0).map_or(1, |shape| shape.align.preferred)
    }

    /// In bytes. In a struct of scalable vectors it is to be multiplied by vscale.
    pub fn field_offset(&self, types: &Types, struct_ty: TypeId, field: usize) -> Option<u64> {
        let body = types.struct_body(struct_ty)?;
        let mut cursor = FieldCursor::new(body);
        let mut measurer = Measurer::new(self, types);
        let mut offset = 0;
        for &ty in body.fields.get(..=field)? {
            offset = cursor.place(measurer.shape(ty, 1)?)?;
        }
        Some(offset)
    }

    /// [`Self::field_offset`] of every field, in one pass.
    pub fn field_offsets(&self, types: &Types, struct_ty: TypeId) -> Option<Vec<u64>> {
        let body = types.struct_body(struct_ty)?;
        let mut cursor = FieldCursor::new(body);
        let mut measurer = Measurer::new(self, types);
        body.fields.iter().map(|&ty| cursor.place(measurer.shape(ty, 1)?)).collect()
    }
}

#[derive(Clone, Copy)]
struct Shape {
    bits: u128,
    scalable: bool,
    align: Alignment,
}

impl Shape {
    fn fixed(bits: u32, align: Alignment) -> Self {
        Self { bits: bits.into(), scalable: false, align }
    }

    fn size(self, min: u64) -> Size {
        Size { min, scalable: self.scalable }
    }

    fn store_bytes(self) -> Option<u64> {
        self.bits.div_ceil(8).try_into().ok()
    }

    fn alloc_bytes(self) -> Option<u64> {
        self.store_bytes()?.checked_next_multiple_of(self.align.abi)
    }
}

/// Lays out the fields of a struct one after another.
struct FieldCursor {
    packed: bool,
    end: u64,
    align: u64,
    scalable: bool,
}

impl FieldCursor {
    fn new(body: &StructBody) -> Self {
        Self { packed: body.packed, end: 0, align: 1, scalable: false }
    }

    fn place(&mut self, field: Shape) -> Option<u64> {
        if self.end > 0 && self.scalable != field.scalable {
            return None;
        }
        let align = if self.packed { 1 } else { field.align.abi };
        let offset = self.end.checked_next_multiple_of(if field.scalable { 1 } else { align })?;
        self.end = offset.checked_add(field.alloc_bytes()?)?;
        self.align = self.align.max(align);
        self.scalable = field.scalable;
        Some(offset)
    }
}

struct Measurer<'a> {
    layout: &'a DataLayout,
    types: &'a Types,
    /// Without this, structs that each hold the last one twice would take exponential time.
    inner_structs: FxHashMap<TypeId, Shape>,
}

impl<'a> Measurer<'a> {
    fn new(layout: &'a DataLayout, types: &'a Types) -> Self {
        Self { layout, types, inner_structs: FxHashMap::default() }
    }

    fn shape(&mut self, ty: TypeId, depth: usize) -> Option<Shape> {
        if depth > 2 * MAX_NESTING {
            return None;
        }
        let layout = self.layout;
        let exact_or_natural = |table, bits: u64| {
            get(table, bits).unwrap_or(Alignment::both(bits.div_ceil(8).next_power_of_two()))
        };
        Some(match self.types[ty] {
            Type::Int(bits) => {
                let wide_enough = layout.ints.partition_point(|entry| entry.0 < bits);
                Shape::fixed(bits, layout.ints[wide_enough.min(layout.ints.len() - 1)].1)
            }
            Type::Float(kind) => {
                Shape::fixed(kind.bits(), exact_or_natural(&layout.floats, kind.bits().into()))
            }
            Type::Ptr { address_space } => {
                let pointer = layout.pointer(address_space);
                Shape::fixed(pointer.bits, pointer.align)
            }
            Type::Vector { element, lanes, scalable } => {
                let bits = self.shape(element, depth + 1)?.bits.checked_mul(lanes.into())?;
                let align = exact_or_natural(&layout.vectors, bits.try_into().ok()?);
                Shape { bits, scalable, align }
            }
            Type::Array { element, len } => {
                let element = self.shape(element, depth + 1)?;
                Shape { bits: u128::from(element.alloc_bytes()?.checked_mul(len)?) * 8, ..element }
            }
            Type::Struct(_) | Type::Named(_) => self.struct_shape(ty, depth)?,
            _ => return None,
        })
    }

    fn struct_shape(&mut self, ty: TypeId, depth: usize) -> Option<Shape> {
        if let Some(&shape) = self.inner_structs.get(&ty) {
            return Some(shape);
        }
        let body = self.types.struct_body(ty)?;
        let mut cursor = FieldCursor::new(body);
        for &field in &body.fields {
            cursor.place(self.shape(field, depth + 1)?)?;
        }
        let padding = if cursor.scalable { 1 } else { cursor.align };
        let aggregate = self.layout.aggregate;
        let shape = Shape {
            bits: u128::from(cursor.end.checked_next_multiple_of(padding)?) * 8,
            scalable: cursor.scalable,
            align: Alignment {
                abi: if body.packed { 1 } else { aggregate.abi.max(cursor.align) },
                preferred: aggregate.preferred.max(cursor.align),
            },
        };
        if depth > 0 {
            self.inner_structs.insert(ty, shape);
        }
        Some(shape)
    }
}
