//! Writes Cranelift IR on scalars of any width.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, Function, InstBuilder, Opcode, SigRef, Signature, Type, Value, types,
};
use cranelift_codegen::isa::CallConv;
use cranelift_codegen::{settings, verify_function};
use lanehunt_ir::GlobalId;
use rustc_hash::FxHashMap;

use crate::shape::Scalar;
use crate::{Failure, uncovered};

pub const BOOL: Scalar = int(1);
pub const BYTE: Scalar = int(8);
pub const LONG: Scalar = int(64);

pub const fn int(bits: u32) -> Scalar {
    Scalar { bits, float: None }
}

impl Scalar {
    /// The narrowest of Cranelift's integers that holds it.
    pub fn container(self) -> Type {
        match self.bits {
            ..=8 => types::I8,
            9..=16 => types::I16,
            17..=32 => types::I32,
            33..=64 => types::I64,
            _ => types::I128,
        }
    }

    pub fn spare_bits(self) -> u32 {
        self.container().bits() - self.bits
    }

    pub fn ones(self) -> u128 {
        u128::MAX >> (128 - self.bits)
    }

    pub fn sign_bit(self) -> u128 {
        1 << (self.bits - 1)
    }
}

/// The bits of a scalar, zero-extended in its container.
#[derive(Clone, Copy)]
pub struct Word {
    pub value: Value,
    pub ty: Scalar,
}

/// What the code asks of the driver. Each comment lists the operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    /// Address, and whether to access these bytes at all.
    Load(u32),
    /// Address, value, and whether to access these bytes at all.
    Store(u32),
    /// To, from, size. The two may overlap.
    Copy,
    /// To, byte, size.
    Fill,
    /// Size.
    Allocate {
        align: u64,
    },
    StackSave,
    StackRestore,
    AddressOf(GlobalId),
    /// The callee's address, then the lanes of its arguments.
    Call,
    IsSplitEven,
    /// Two doubles. Cranelift has no `fmod`.
    Remainder,
    /// Ends a run that reaches something that is not covered.
    Refuse(String),
}

pub struct Code {
    pub function: Function,
    pub entry: Block,
    services: Vec<Service>,
}

impl Code {
    /// Each signature stands for one service.
    pub fn service(&self, signature: SigRef) -> &Service {
        &self.services[signature.as_u32() as usize]
    }
}

pub struct Emitter {
    code: Code,
    /// The entry holds only what is made once for each call, and leads to `body`.
    body: Block,
    pub block: Block,
    constants: FxHashMap<(Type, u128), Value>,
    signatures: FxHashMap<(Service, Signature), SigRef>,
}

fn signature(params: impl Iterator<Item = Scalar>, results: &[Scalar]) -> Signature {
    let param = |ty: Scalar| AbiParam::new(ty.container());
    let mut signature = Signature::new(CallConv::Fast);
    signature.params.extend(params.map(param));
    signature.returns.extend(results.iter().copied().map(param));
    signature
}

pub fn values(words: &[Word]) -> Vec<Value> {
    words.iter().map(|word| word.value).collect()
}

pub fn block_arguments(words: &[Word]) -> Vec<BlockArg> {
    words.iter().map(|word| word.value.into()).collect()
}

impl Emitter {
    /// A function with an empty body, and its parameters.
    pub fn new(params: &[Scalar], results: &[Scalar]) -> (Self, Vec<Word>) {
        let mut function = Function::new();
        function.signature = signature(params.iter().copied(), results);
        let [entry, body] = [(); 2].map(|()| function.dfg.make_block());
        function.layout.append_block(entry);
        function.layout.append_block(body);
        let code = Code { function, entry, services: Vec::new() };
        let (constants, signatures) = Default::default();
        let mut emitter = Self { code, body, block: body, constants, signatures };
        let params = emitter.add_params(entry, params);
        (emitter, params)
    }

    /// Cranelift's interpreter panics on IR that its verifier would refuse.
    pub fn finish(mut self) -> Result<Code, Failure> {
        let body = self.body;
        self.once(|it| it.cursor().ins().jump(body, &[]));
        match verify_function(&self.code.function, &settings::Flags::new(settings::builder())) {
            Ok(()) => Ok(self.code),
            Err(errors) => uncovered(format!("code that Cranelift refuses: {errors}").trim_end()),
        }
    }

    pub fn add_block(&mut self) -> Block {
        let block = self.code.function.dfg.make_block();
        self.code.function.layout.append_block(block);
        block
    }

    pub fn add_params(&mut self, block: Block, types: &[Scalar]) -> Vec<Word> {
        let dfg = &mut self.code.function.dfg;
        let param =
            |&ty: &Scalar| Word { value: dfg.append_block_param(block, ty.container()), ty };
        types.iter().map(param).collect()
    }

    pub fn cursor(&mut self) -> FuncCursor<'_> {
        FuncCursor::new(&mut self.code.function).at_bottom(self.block)
    }

    /// Emits code that runs once, on entry to the function.
    pub fn once<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let block = std::mem::replace(&mut self.block, self.code.entry);
        let made = emit(self);
        self.block = block;
        made
    }

    pub fn constant(&mut self, ty: Scalar, bits: u128) -> Word {
        let key @ (container, bits) = (ty.container(), bits & ty.ones());
        if let Some(&value) = self.constants.get(&key) {
            return Word { value, ty };
        }
        let value = self.once(|it| match container {
            types::I128 => {
                let [low, high] = [bits, bits >> 64].map(|half| it.constant(LONG, half).value);
                it.cursor().ins().iconcat(low, high)
            }
            _ => it.cursor().ins().iconst(container, bits as i64),
        });
        self.constants.insert(key, value);
        Word { value, ty }
    }

    pub fn zeros(&mut self, types: &[Scalar]) -> Vec<Word> {
        types.iter().map(|&ty| self.constant(ty, 0)).collect()
    }

    pub fn ask(&mut self, service: Service, operands: &[Word], results: &[Scalar]) -> Vec<Word> {
        let key = (service, signature(operands.iter().map(|word| word.ty), results));
        let signature = *self.signatures.entry(key).or_insert_with_key(|(service, signature)| {
            self.code.services.push(service.clone());
            self.code.function.import_signature(signature.clone())
        });
        let nowhere = self.constant(LONG, 0).value;
        let call = self.cursor().ins().call_indirect(signature, nowhere, &values(operands));
        let values = self.code.function.dfg.inst_results(call).iter();
        values.zip(results).map(|(&value, &ty)| Word { value, ty }).collect()
    }

    pub fn ask_for(&mut self, service: Service, operands: &[Word], result: Scalar) -> Word {
        self.ask(service, operands, &[result])[0]
    }

    /// One instruction, whose result has this type.
    pub fn unary(&mut self, opcode: Opcode, ty: Type, a: Value) -> Value {
        let mut cursor = self.cursor();
        let (inst, dfg) = cursor.ins().Unary(opcode, ty, a);
        dfg.first_result(inst)
    }

    /// One instruction. The second result is the last: for an overflow, its flag.
    pub fn binary(&mut self, opcode: Opcode, a: Value, b: Value) -> [Value; 2] {
        let ty = self.code.function.dfg.value_type(a);
        let mut cursor = self.cursor();
        let (inst, dfg) = cursor.ins().Binary(opcode, ty, a, b);
        let results = dfg.inst_results(inst);
        [results[0], results[results.len() - 1]]
    }

    /// One instruction on the containers. It may set spare bits.
    pub fn op(&mut self, opcode: Opcode, a: Word, b: Word) -> Word {
        Word { value: self.binary(opcode, a.value, b.value)[0], ..a }
    }

    pub fn op_with(&mut self, opcode: Opcode, a: Word, constant: impl Into<u128>) -> Word {
        let b = self.constant(int(a.ty.container().bits()), constant.into());
        self.op(opcode, a, b)
    }

    /// An operation that needs no care for the width, but to clear the spare bits.
    pub fn wrapping(&mut self, opcode: Opcode, a: Word, b: Word) -> Word {
        let result = self.op(opcode, a, b);
        self.wrap(result)
    }

    pub fn wrap(&mut self, a: Word) -> Word {
        if a.ty.spare_bits() == 0 { a } else { self.op_with(Opcode::Band, a, a.ty.ones()) }
    }

    fn shift_by_spare_bits(&mut self, opcode: Opcode, a: Word) -> Word {
        if a.ty.spare_bits() == 0 { a } else { self.op_with(opcode, a, a.ty.spare_bits()) }
    }

    /// Moves the bits to the top of the container, where signs and carries are Cranelift's own.
    pub fn raise(&mut self, a: Word) -> Word {
        self.shift_by_spare_bits(Opcode::Ishl, a)
    }

    pub fn lower(&mut self, a: Word) -> Word {
        self.shift_by_spare_bits(Opcode::Ushr, a)
    }

    /// Fills the spare bits with the sign.
    pub fn signed(&mut self, a: Word) -> Word {
        let raised = self.raise(a);
        self.shift_by_spare_bits(Opcode::Sshr, raised)
    }

    pub fn resize(&mut self, a: Word, ty: Scalar, is_signed: bool) -> Word {
        let (from, to) = (a.ty.container(), ty.container());
        let mut value = if is_signed { self.signed(a).value } else { a.value };
        if from != to {
            let opcode = match (from.bits() > to.bits(), is_signed) {
                (true, _) => Opcode::Ireduce,
                (false, true) => Opcode::Sextend,
                (false, false) => Opcode::Uextend,
            };
            value = self.unary(opcode, to, value);
        }
        let word = Word { value, ty };
        if is_signed || ty.bits < a.ty.bits { self.wrap(word) } else { word }
    }

    pub fn compare(&mut self, condition: IntCC, a: Word, b: Word) -> Word {
        let is_signed = condition.unsigned() != condition;
        let [a, b] = [a, b].map(|it| if is_signed { self.raise(it) } else { it });
        Word { value: self.cursor().ins().icmp(condition, a.value, b.value), ty: BOOL }
    }

    /// The constant must fit the type.
    pub fn compare_with(&mut self, condition: IntCC, a: Word, constant: u128) -> Word {
        let b = self.constant(a.ty, constant);
        self.compare(condition, a, b)
    }

    pub fn select(&mut self, condition: Word, a: Word, b: Word) -> Word {
        Word { value: self.cursor().ins().select(condition.value, a.value, b.value), ..a }
    }
}
