//! The arrays that a loop works on, its loads and stores, and what it promises of them.

use lanehunt_ir::{Attr, BinOp, Flags, InstId, MdId, MdOperand, TypeId, Value};

use super::Generator;
use crate::builder::Place;
use crate::dice::Dice;
use crate::features::Feature::*;
use crate::ty::Ty;

/// The elements of a global array: more than any known trip count and offset reach.
const GLOBAL_LENGTH: u64 = 300;

pub struct Array {
    /// The parameter or global.
    object: Value,
    /// Where the inner loop's part of it starts.
    pub base: Value,
    pub element: Ty,
    /// Accesses to it follow the index one element at a time.
    pub consecutive: bool,
    /// One past the last element that is known to be in reach.
    pub extent: u64,
}

#[derive(Clone, Copy)]
pub struct Address {
    pub place: Place,
    /// The array that it is in, unless there are several that it may be in.
    pub array: Option<usize>,
    /// Its own `!tbaa` tag, if it is a field of a struct.
    pub tag: Option<MdId>,
}

pub struct Memory {
    pub arrays: Vec<Array>,
    /// The last invariant address that was stored to.
    pub slot: Option<(Ty, Address)>,
    /// The percentage of pointers that are `noalias`.
    noalias: usize,
    accesses: Vec<(InstId, usize)>,
    /// The `!tbaa` node of each type, the root first.
    type_nodes: Vec<(Option<Ty>, MdId)>,
}

impl Memory {
    pub fn draw(dice: &mut Dice) -> Self {
        let promised_otherwise = dice.allows(AliasScopes) || dice.allows(Tbaa);
        Self {
            arrays: Vec::new(),
            slot: None,
            noalias: if promised_otherwise { 20 } else { dice.pick(&[100, 100, 50, 0]) },
            accesses: Vec::new(),
            type_nodes: Vec::new(),
        }
    }
}

impl Generator<'_, '_> {
    /// A new array. The pass cannot check `irregular` accesses at run time, so it is mostly told
    /// that they touch nothing else.
    pub(super) fn new_array(&mut self, element: Ty, irregular: bool) -> usize {
        let object = self.b.pointer_param();
        if self.dice.chance(if irregular { 97 } else { self.memory.noalias }) {
            self.b.promise(object, Attr::Flag("noalias".into()));
        }
        let base = match self.row {
            Some(row) if !self.searching && self.dice.chance(60) => {
                self.within(self.preheader, |g| {
                    let length = g.b.number(Ty::I64, g.dice.pick(&[1, 4, 64]));
                    let length = g.dice.pick(&[g.limit, length]);
                    let offset = g.b.binary(BinOp::Mul, Flags::NSW, row, length);
                    let element = g.b.ty(element);
                    g.b.gep(element, Flags::INBOUNDS, &[object, offset])
                })
            }
            _ => object,
        };
        self.add_array(object, base, element)
    }

    /// A new array for consecutive accesses, which is a global only if they are known to fit.
    pub(super) fn new_consecutive_array(&mut self, element: Ty) -> usize {
        let array = if self.bound.is_some() && self.dice.uses(Globals, 60) {
            let ty = self.b.ty(element);
            let ty = self.b.array(ty, GLOBAL_LENGTH);
            let global = self.b.variable(ty, 16);
            self.add_array(global, global, element)
        } else {
            self.new_array(element, false)
        };
        self.memory.arrays[array].consecutive = true;
        array
    }

    fn add_array(&mut self, object: Value, base: Value, element: Ty) -> usize {
        self.memory.arrays.push(Array { object, base, element, consecutive: false, extent: 0 });
        self.memory.arrays.len() - 1
    }

    pub(super) fn is_global(&self, array: usize) -> bool {
        matches!(self.memory.arrays[array].object, Value::Const(_))
    }

    pub(super) fn load(&mut self, ty: Ty, address: Address) -> Value {
        let value = self.b.load(ty, address.place);
        self.note_access(ty, address);
        value
    }

    pub(super) fn store(&mut self, ty: Ty, value: Value, address: Address) {
        self.b.store(value, address.place);
        self.note_access(ty, address);
    }

    fn note_access(&mut self, ty: Ty, address: Address) {
        let inst = self.b.last();
        self.memory.accesses.extend(address.array.map(|array| (inst, array)));
        if self.dice.uses(Tbaa, 92) {
            let tag = address.tag.unwrap_or_else(|| {
                let node = self.type_node(Some(ty));
                self.tag(node, ty, 0)
            });
            self.b.attach(inst, "tbaa", tag);
        }
    }

    fn offset_operand(&mut self, offset: u64) -> MdOperand {
        MdOperand::Const(self.b.element(Ty::I64, offset.into()))
    }

    /// As in C, `i8` may alias every other type.
    fn type_node(&mut self, ty: Option<Ty>) -> MdId {
        if let Some(&(_, node)) = self.memory.type_nodes.iter().find(|(known, _)| *known == ty) {
            return node;
        }
        let node = match ty {
            None => self.b.node([MdOperand::String("types".into())]),
            Some(ty) => {
                let parent = MdOperand::Node(self.type_node((ty != Ty::I8).then_some(Ty::I8)));
                let zero = self.offset_operand(0);
                self.b.node([MdOperand::String(ty.mangled().into()), parent, zero])
            }
        };
        self.memory.type_nodes.push((ty, node));
        node
    }

    /// The `!tbaa` node of a struct with a `ty` at each of these offsets.
    pub(super) fn record_node(&mut self, ty: Ty, offsets: impl Iterator<Item = u64>) -> MdId {
        let field = MdOperand::Node(self.type_node(Some(ty)));
        let mut operands = vec![MdOperand::String("record".into())];
        operands.extend(offsets.flat_map(|offset| [field.clone(), self.offset_operand(offset)]));
        self.b.node(operands)
    }

    pub(super) fn tag(&mut self, base: MdId, ty: Ty, offset: u64) -> MdId {
        let (accessed, offset) = (self.type_node(Some(ty)), self.offset_operand(offset));
        self.b.node([MdOperand::Node(base), MdOperand::Node(accessed), offset])
    }

    /// Adds the promises that can be made only once every access is known.
    pub(super) fn describe_memory(&mut self) {
        for at in 0..self.memory.arrays.len() {
            let Array { object, element, extent, .. } = self.memory.arrays[at];
            if extent > 0 && (self.searching || self.dice.uses(ParameterAttributes, 80)) {
                let short = !self.searching && extent > 1 && self.dice.chance(15);
                let bytes = (extent - u64::from(short)) * element.size();
                self.b.promise(object, Attr::Int("align".into(), element.align()));
                self.b.promise(object, Attr::Int("dereferenceable".into(), bytes));
            }
        }
        if self.memory.arrays.len() > 1 && self.dice.uses(AliasScopes, 100) {
            self.scope_an_array();
        }
    }

    /// Says that one array is apart from the others, in each iteration or throughout the loop.
    fn scope_an_array(&mut self) {
        let Some(&(_, scoped)) = self.memory.accesses.last() else { return };
        let domain = self.b.identity_node([]);
        let scope = self.b.identity_node([MdOperand::Node(domain)]);
        let list = self.b.node([MdOperand::Node(scope)]);
        let block = self.dice.pick(&[self.header, self.header, self.preheader]);
        self.within(block, |g| {
            let name = "llvm.experimental.noalias.scope.decl";
            g.b.call(name, TypeId::VOID, Flags::empty(), &[Value::Metadata(list)]);
        });
        self.b.function.blocks[block].insts.rotate_right(1);
        for (inst, array) in std::mem::take(&mut self.memory.accesses) {
            self.b.attach(inst, if array == scoped { "alias.scope" } else { "noalias" }, list);
        }
    }
}
