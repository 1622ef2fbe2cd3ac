//! Writes the step that calls the function under test, with each lane in 16 bytes of memory.

use std::fmt::Display;

use lanehunt_ir::{Function, Type, TypeId, print_type};

use crate::Failure;
use crate::shape::Shapes;

pub const LANE_BYTES: usize = 16;

struct Writer<'m> {
    shapes: Shapes<'m>,
    body: String,
    values: usize,
    lanes: usize,
}

/// The text of `@harness.call`.
pub fn call(shapes: Shapes, function: &Function, symbol: &str) -> Result<String, Failure> {
    let mut writer = Writer { shapes, body: String::new(), values: 0, lanes: 0 };
    let mut arguments = Vec::new();
    for (index, param) in function.params.iter().enumerate() {
        let attrs = function.attrs.param(index);
        let by_value = attrs.ty("byval").map_or(String::new(), |ty| {
            let align = attrs.int("align").map_or(String::new(), |it| format!("align {it}"));
            format!("byval({}) {align}", writer.name(ty))
        });
        arguments.push(format!("{} {by_value} {}", writer.name(param.ty), writer.read(param.ty)?));
    }
    let mut types = Vec::from_iter(function.params.iter().map(|it| writer.name(it.ty)));
    types.extend(function.variadic.then(|| "...".to_owned()));
    let (ret, types, arguments) =
        (writer.name(function.ret), types.join(", "), arguments.join(", "));
    let call = format!("call {ret} ({types}) @{symbol}({arguments})");
    if function.ret == TypeId::VOID {
        writer.body += &format!("  {call}\n");
    } else {
        let result = writer.value(call);
        writer.lanes = 0;
        writer.write(function.ret, &result)?;
    }
    let header = "define internal void @harness.call(ptr %result, ptr %arguments, i64 %unused)";
    Ok(format!("{header} {{\n{}  ret void\n}}\n", writer.body))
}

impl Writer<'_> {
    fn name(&self, ty: TypeId) -> String {
        print_type(&self.shapes.module.types, ty)
    }

    fn value(&mut self, instruction: impl Display) -> String {
        self.values += 1;
        self.body += &format!("  %v{} = {instruction}\n", self.values);
        format!("%v{}", self.values)
    }

    fn next_lane(&mut self, base: &str) -> String {
        self.lanes += 1;
        self.value(format!("getelementptr i128, ptr {base}, i64 {}", self.lanes - 1))
    }

    /// How the instructions that insert and extract members of this type end, and spell an index.
    fn spelling(&self, ty: TypeId) -> (&'static str, &'static str) {
        match self.shapes.module.types[ty] {
            Type::Vector { .. } => ("element", "i64"),
            _ => ("value", ""),
        }
    }

    fn is_pointer(&self, ty: TypeId) -> bool {
        matches!(self.shapes.module.types[ty], Type::Ptr { .. })
    }

    fn read(&mut self, ty: TypeId) -> Result<String, Failure> {
        let name = self.name(ty);
        let Some(members) = self.shapes.members(ty)? else {
            let (bits, place) = (self.shapes.scalar(ty)?.bits, self.next_lane("%arguments"));
            let wide = self.value(format!("load i128, ptr {place}, align 1"));
            let cast = if bits == 128 { "bitcast" } else { "trunc" };
            let exact = self.value(format!("{cast} i128 {wide} to i{bits}"));
            let cast = if self.is_pointer(ty) { "inttoptr" } else { "bitcast" };
            return Ok(self.value(format!("{cast} i{bits} {exact} to {name}")));
        };
        let ((kind, index_type), mut whole) = (self.spelling(ty), "zeroinitializer".to_owned());
        for (index, member) in members.into_iter().enumerate() {
            let part = format!("{} {}", self.name(member), self.read(member)?);
            whole =
                self.value(format!("insert{kind} {name} {whole}, {part}, {index_type} {index}"));
        }
        Ok(whole)
    }

    fn write(&mut self, ty: TypeId, value: &str) -> Result<(), Failure> {
        let name = self.name(ty);
        let Some(members) = self.shapes.members(ty)? else {
            let (bits, place) = (self.shapes.scalar(ty)?.bits, self.next_lane("%result"));
            let cast = if self.is_pointer(ty) { "ptrtoint" } else { "bitcast" };
            let exact = self.value(format!("{cast} {name} {value} to i{bits}"));
            let cast = if bits == 128 { "bitcast" } else { "zext" };
            let wide = self.value(format!("{cast} i{bits} {exact} to i128"));
            self.body += &format!("  store i128 {wide}, ptr {place}, align 1\n");
            return Ok(());
        };
        let (kind, index_type) = self.spelling(ty);
        members.into_iter().enumerate().try_for_each(|(index, member)| {
            let part = self.value(format!("extract{kind} {name} {value}, {index_type} {index}"));
            self.write(member, &part)
        })
    }
}
