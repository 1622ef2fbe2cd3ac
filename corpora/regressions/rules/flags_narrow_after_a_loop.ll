; The target uses a flag that a later operation of the source lacks.

; prover: bounded: proved for %n
define float @src_regrouping(ptr %p, float noundef %a, float noundef %b, float noundef %c, i1 noundef %u, i64 noundef %n) {
entry:
  %x = select i1 %u, float 0x7FF0000000000000, float 1.0
  %y = fneg float %x
  %s = fadd reassoc nnan float %a, %b
  %t = fadd reassoc nnan float %s, %c
  %z = fcmp oge float %t, 0.0
  call void @llvm.assume(i1 %z)
  store float %t, ptr %p
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %after, label %loop
after:
  %late = icmp ugt i64 %i, 40
  br i1 %late, label %long, label %short
long:
  %r = fadd reassoc float %x, %y
  ret float %r
short:
  ret float 0.0
}
define float @tgt_regrouping(ptr %p, float noundef %a, float noundef %b, float noundef %c, i1 noundef %u, i64 noundef %n) {
entry:
  %x = select i1 %u, float 0x7FF0000000000000, float 1.0
  %y = fneg float %x
  %s = fadd reassoc nnan float %c, %b
  %t = fadd reassoc nnan float %s, %a
  %z = fcmp oge float %t, 0.0
  call void @llvm.assume(i1 %z)
  store float %t, ptr %p
  %r = fadd reassoc nnan float %x, %y
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %after, label %loop
after:
  %late = icmp ugt i64 %i, 40
  br i1 %late, label %long, label %short
long:
  ret float %r
short:
  ret float 0.0
}
