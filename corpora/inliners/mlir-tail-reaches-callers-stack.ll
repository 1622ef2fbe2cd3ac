; RUN: mlir-translate --import-llvm %s | mlir-opt --inline='default-pipeline=' | mlir-translate --mlir-to-llvmir
; expect: miscompile (new-ub)
; fault: A call stays `tail`, though its argument is now an alloca of the function that makes it.
define void @set(ptr %p) noinline {
  store i32 1, ptr %p
  ret void
}

define internal void @callee(ptr %p) {
  tail call void @set(ptr %p)
  ret void
}

define i32 @f() {
  %a = alloca i32
  call void @callee(ptr %a)
  %r = load i32, ptr %a
  ret i32 %r
}
