; RUN: opt -passes=inline -preserve-alignment-assumptions-during-inlining -S %s
; expect: miscompile (new-ub)
; fault: A broken `align` without `noundef` gives poison, but the assumption made of it is undefined behaviour.
define internal void @callee(ptr align 16 %p, i1 %c) {
entry:
  br i1 %c, label %use, label %done
use:
  store i32 0, ptr %p
  br label %done
done:
  ret void
}

define void @f(ptr %p, i1 %c) {
  call void @callee(ptr %p, i1 %c)
  ret void
}
