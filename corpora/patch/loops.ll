; RUN: opt -passes=loop-vectorize -force-vector-width=4 -force-vector-interleave=1 -S %s | FileCheck %s
; RUN: opt -passes=loop-vectorize -force-vector-width=2 -debug-only=loop-vectorize -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=DEBUG

; A forced width lets the vectorizer reorder this sum.
define float @sum(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi float [ 0.0, %entry ], [ %sum.next, %loop ]
  %at = getelementptr inbounds float, ptr %p, i64 %i
  %x = load float, ptr %at, align 4
  %sum.next = fadd float %sum, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret float %sum.next
}

define void @long(ptr noalias %to, ptr %from) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %at = getelementptr inbounds i16, ptr %from, i64 %i
  %x = load i16, ptr %at, align 2
  %wide = zext i16 %x to i32
  %y = mul i32 %wide, 3
  %out = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %y, ptr %out, align 4
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, 1000000003
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
