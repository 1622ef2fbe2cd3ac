; Claims that two accesses do not overlap.

; run: i8[0, 0] | obj1+0 => against `noalias` on parameter 1
; run: i8[0, 0] | obj1+1 => returned 0
define i8 @noalias(ptr noalias %p, ptr %q) {
  store i8 1, ptr %p
  %r = load i8, ptr %q
  ret i8 %r
}

; run: i8[2] | obj1+0 => returned 4
define i8 @readers_may_overlap(ptr noalias %p, ptr noalias %q) {
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %r = add i8 %a, %b
  ret i8 %r
}

define void @set(ptr noalias %p) {
  store i8 3, ptr %p
  ret void
}

; run: i8[0] => returned 3
define i8 @noalias_ends_at_return(ptr %p) {
  call void @set(ptr %p)
  %r = load i8, ptr %p
  ret i8 %r
}

; run: i8[0] | obj1+0 => against `noalias` on parameter 1
define i8 @noalias_covers_callees(ptr noalias %p, ptr %q) {
  call void @set(ptr %q)
  %r = load i8, ptr %p
  ret i8 %r
}

; run: i8[0] => returned 1
define i8 @tags_follow_memory(ptr noalias %p) {
  %slot = alloca ptr
  store ptr %p, ptr %slot
  %copy = load ptr, ptr %slot
  store i8 1, ptr %copy
  %r = load i8, ptr %p
  ret i8 %r
}

; run: i8[0, 0] | obj1+1 | <true, true> => against `noalias` on parameter 1
; run: i8[0, 0] | obj1+1 | <true, false> => returned 0
define i8 @masked_lanes_do_not_count(ptr noalias %p, ptr %q, <2 x i1> %on) {
  call void @llvm.masked.store.v2i8.p0(<2 x i8> splat (i8 1), ptr %p, <2 x i1> %on)
  %r = load i8, ptr %q
  ret i8 %r
}

; run: i32[0] | obj1+0 => against `!tbaa`
define float @int_and_float(ptr %p, ptr %q) {
  store i32 0, ptr %p, !tbaa !4
  %r = load float, ptr %q, !tbaa !5
  ret float %r
}

; run: i32[0] | obj1+0 => returned 1
define i8 @int_and_char(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !4
  %r = load i8, ptr %q, !tbaa !6
  ret i8 %r
}

; run: i32[0] | obj1+0 => against `!tbaa`
define i32 @two_fields(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !8
  %r = load i32, ptr %q, !tbaa !9
  ret i32 %r
}

; run: i8[0] | obj1+0 => against the alias scope "s"
define i8 @scope(ptr %p, ptr %q) {
  store i8 1, ptr %p, !alias.scope !12
  %r = load i8, ptr %q, !noalias !12
  ret i8 %r
}

; run: i8[0] | obj1+0 => against the alias scope "s"
define i8 @scope_declared_again(ptr %p, ptr %q) {
  call void @llvm.experimental.noalias.scope.decl(metadata !12)
  store i8 1, ptr %p, !alias.scope !12
  call void @llvm.experimental.noalias.scope.decl(metadata !12)
  %r = load i8, ptr %q, !noalias !12
  ret i8 %r
}

; run: i8[0] | obj1+0 => against the alias scope "s", on a call that one of them is in
define i8 @scope_on_a_call(ptr %p, ptr %q) {
  call void @set(ptr %p), !alias.scope !12
  %r = load i8, ptr %q, !noalias !12
  ret i8 %r
}

; Each iteration has an instance of its own, and there are more than are compared ungrouped.
; run: i8[0; 101] | obj1+1 => finished
; run: i8[0; 101] | obj1+0 => against the alias scope "s"
define void @scope_in_a_loop(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.experimental.noalias.scope.decl(metadata !12)
  %from = getelementptr i8, ptr %p, i64 %i
  %to = getelementptr i8, ptr %q, i64 %i
  %v = load i8, ptr %from, !alias.scope !12
  store i8 %v, ptr %to, !noalias !12
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; run: i8[0; 5] | obj1+1 => against `llvm.loop.parallel_accesses`
; run: i8[0; 5] | obj1+0 => finished
define void @parallel(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr i8, ptr %p, i64 %i
  %to = getelementptr i8, ptr %q, i64 %i
  %v = load i8, ptr %from, !llvm.access.group !13
  store i8 %v, ptr %to, !llvm.access.group !13
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 4
  br i1 %done, label %exit, label %loop, !llvm.loop !14
exit:
  ret void
}

; run: i8[0] => against `!invariant.load`
define i8 @invariant(ptr %p) {
  store i8 1, ptr %p
  %r = load i8, ptr %p, !invariant.load !16
  ret i8 %r
}

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
!6 = !{!1, !1, i64 0}
!7 = !{!"pair", !2, i64 0, !2, i64 4}
!8 = !{!7, !2, i64 0}
!9 = !{!7, !2, i64 4}
!10 = distinct !{!10}
!11 = distinct !{!11, !10, !"s"}
!12 = !{!11}
!13 = distinct !{}
!14 = distinct !{!14, !15}
!15 = !{!"llvm.loop.parallel_accesses", !13}
!16 = !{}
