; RUN: opt -passes=slp-vectorizer -mtriple=x86_64 -mcpu=x86-64-v3 -slp-threshold=-100 -S %s | FileCheck %s

; Tests as llvm-reduce leaves them: none has a run that is defined and ends.

define void @null_pointers() {
  %a = load i32, ptr null, align 4
  %b = load i32, ptr getelementptr (i8, ptr null, i64 4), align 4
  %x = add i32 %a, 1
  %y = add i32 %b, 2
  store i32 %x, ptr inttoptr (i64 16 to ptr), align 4
  store i32 %y, ptr inttoptr (i64 20 to ptr), align 4
  ret void
}

define void @dead_end(ptr %p, i64 %a, i64 %b) {
entry:
  br i1 undef, label %then, label %end
then:
  %x = udiv i64 %a, poison
  %y = udiv i64 %b, 0
  %q = getelementptr i64, ptr %p, i64 1
  store i64 %x, ptr %p, align 8
  store i64 %y, ptr %q, align 8
  br label %end
end:
  unreachable
}

define i32 @endless(double %step) {
entry:
  br label %loop
loop:
  %x = phi double [ 0.0, %entry ], [ %x.next, %loop ]
  %y = phi double [ 1.0, %entry ], [ %y.next, %loop ]
  %x.next = fadd double %x, %step
  %y.next = fadd double %y, %step
  %unused = fmul double %x.next, %y.next
  br label %loop
}
