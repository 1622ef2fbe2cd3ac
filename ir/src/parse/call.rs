//! Reads calls and invokes.

use cranelift_entity::EntityRef;
use smallvec::smallvec;

use super::inst::{Operands, inst};
use super::{Parser, Result};
use crate::{AttrList, Call, FunctionType, Inst, Op, TailKind, Type, TypeId};

impl Parser<'_> {
    pub(super) fn call(&mut self) -> Result<Inst> {
        let word = self.advance().text;
        let tail = TailKind::from_keyword(word);
        if tail.is_some() {
            self.expect("call")?;
        }
        let flags = self.flags();
        let (mut call, ty, operands) = self.call_site()?;
        call.tail = tail;
        if word == "invoke" {
            let mut target = |word| self.expect(word).and_then(|()| self.label());
            call.invoke = Some([target("to")?, target("unwind")?]);
        }
        Ok(inst(Op::Call(Box::new(call)), ty, flags, operands))
    }

    /// From the calling convention to the operand bundles.
    pub(super) fn call_site(&mut self) -> Result<(Call, TypeId, Operands)> {
        let calling_convention = self.calling_convention()?;
        let mut attrs = AttrList { ret: self.attributes()?, ..AttrList::default() };
        let space = self.address_space()?.unwrap_or(self.module.layout.program_address_space());
        let spelled = self.any_type()?;
        let pointer = self.pointer(space);
        let callee = self.value(pointer)?;
        let (mut operands, mut params): (Operands, _) = (smallvec![callee], Vec::new());
        self.expect("(")?;
        self.parameters(|p| {
            let ty = p.ty()?;
            attrs.set_param(params.len(), p.attributes()?);
            params.push(ty);
            operands.push(p.argument(ty)?);
            Ok(())
        })?;
        attrs.function = self.function_attributes()?.into_iter().collect();

        let (signature, ret) = match &self.module.types[spelled] {
            Type::Function(signature) => (spelled, signature.ret),
            _ => {
                let signature = FunctionType { ret: spelled, params, variadic: false };
                (self.intern(Type::Function(signature)), spelled)
            }
        };
        if let Some(global) = self.module.as_global(callee) {
            self.globals[global.index()].signature.get_or_insert(signature);
        }
        let mut call = Call { attrs, calling_convention, ..Call::new(signature) };
        if self.eat("[") {
            call.bundles = self.list("]", |p| {
                let (tag, before) = (p.string()?, operands.len());
                p.expect("(")?;
                p.each(")", |p| {
                    let ty = p.ty()?;
                    p.argument(ty).map(|operand| operands.push(operand))
                })?;
                Ok((tag, (operands.len() - before) as u32))
            })?;
        }
        Ok((call, ret, operands))
    }
}
