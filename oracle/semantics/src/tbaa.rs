//! Which `!tbaa` tags may alias, by the rules of struct-path TBAA.

use lanehunt_ir::{MdId, MdOperand, Module, Value};

/// Type graphs are shallow; this only ends a cycle in a malformed one.
const MOST_STEPS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeTag {
    base: MdId,
    access: MdId,
    offset: u64,
    /// The location is never written.
    pub constant: bool,
}

pub fn number(module: &Module, operand: &MdOperand) -> Option<u64> {
    match operand {
        MdOperand::Const(constant) => {
            module.as_int(Value::Const(*constant)).map(|bits| bits as u64)
        }
        _ => None,
    }
}

pub fn node(operand: &MdOperand) -> Option<MdId> {
    match operand {
        MdOperand::Node(node) => Some(*node),
        _ => None,
    }
}

/// The field of a type that holds `offset`, and the offset in that. A scalar's one field is its parent.
fn field_at(module: &Module, ty: MdId, offset: u64) -> Option<(MdId, u64)> {
    let fields = module.metadata[ty].operands().get(1..)?.chunks(2);
    let mut fields = fields.map(|field| {
        (&field[0], field.get(1).and_then(|start| number(module, start)).unwrap_or(0))
    });
    let (field, start) = fields.rfind(|&(_, start)| start <= offset)?;
    Some((node(field)?, offset - start))
}

fn ancestors(module: &Module, ty: MdId) -> impl Iterator<Item = MdId> {
    std::iter::successors(Some(ty), |&ty| node(module.metadata[ty].operands().get(1)?))
        .take(MOST_STEPS)
}

impl TypeTag {
    /// `None` for the sized format of `-new-struct-path-tbaa`.
    pub fn read(module: &Module, tag: MdId) -> Option<Self> {
        let is_set =
            |flag: Option<&MdOperand>| flag.and_then(|flag| number(module, flag)) == Some(1);
        match module.metadata[tag].operands() {
            [MdOperand::Node(base), MdOperand::Node(access), offset, rest @ ..] => {
                let is_sized =
                    matches!(module.metadata[*access].operands(), [MdOperand::Node(_), _, _, ..]);
                let tag = Self {
                    base: *base,
                    access: *access,
                    offset: number(module, offset)?,
                    constant: is_set(rest.first()),
                };
                (!is_sized).then_some(tag)
            }
            scalar => {
                Some(Self { base: tag, access: tag, offset: 0, constant: is_set(scalar.get(2)) })
            }
        }
    }

    pub fn may_alias(self, other: Self, module: &Module) -> bool {
        if self == other {
            return true;
        }
        let common = ancestors(module, self.access)
            .find(|&ty| ancestors(module, other.access).any(|theirs| theirs == ty));
        common.is_none_or(|common| {
            self.may_enclose(other, common, module)
                .or_else(|| other.may_enclose(self, common, module))
                .unwrap_or(false)
        })
    }

    /// Whether the two alias, if the object of `inner` can be part of this one's.
    fn may_enclose(self, inner: Self, common: MdId, module: &Module) -> Option<bool> {
        if self.base == self.access && self.access == common {
            return Some(true);
        }
        let path = std::iter::successors(Some((self.base, self.offset)), |&(ty, offset)| {
            field_at(module, ty, offset)
        });
        let (ty, offset) = path.take(MOST_STEPS).find(|&(ty, _)| ty == inner.base)?;
        Some(offset == inner.offset || ty == self.access || inner.base == inner.access)
    }
}
