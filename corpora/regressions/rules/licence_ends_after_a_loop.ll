; The target divides loosely where the source later does so strictly.

; prover: bounded: proved for %n
define float @src_licence(ptr %p, float noundef %x, float noundef %y, i64 noundef %n) {
entry:
  %t = fdiv arcp float %x, %y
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
  %r = fdiv float %x, %y
  ret float %r
short:
  ret float 0.0
}
define float @tgt_licence(ptr %p, float noundef %x, float noundef %y, i64 noundef %n) {
entry:
  %t = fdiv arcp float %x, %y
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
  ret float %t
short:
  ret float 0.0
}

; prover: inconclusive
define float @src_straight(ptr %p, float noundef %x, float noundef %y, i64 noundef %n) {
  %t = fdiv arcp float %x, %y
  store float %t, ptr %p
 %r = fdiv float %x, %y
 ret float %r }
define float @tgt_straight(ptr %p, float noundef %x, float noundef %y, i64 noundef %n) {
  %t = fdiv arcp float %x, %y
  store float %t, ptr %p
 ret float %t }
