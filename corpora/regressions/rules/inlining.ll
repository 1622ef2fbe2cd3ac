; Calls and their inlined forms.

declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.experimental.noalias.scope.decl(metadata)
declare i32 @personality(...)
@g = global i32 0

define void @scratch(i32 %i) {
  %a = alloca i32
  store i32 %i, ptr %a
  %v = load i32, ptr %a
  store i32 %v, ptr @g
  ret void
}

; expect: miscompile (stack-growth)
; prover: a stack that grows in a loop
define void @src_alloca_left_in_loop(i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  call void @scratch(i32 %i)
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
define void @tgt_alloca_left_in_loop(i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %a = alloca i32
  store i32 %i, ptr %a
  %v = load i32, ptr %a
  store i32 %v, ptr @g
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; expect: tested
; prover: bounded
define void @src_alloca_popped(i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  call void @scratch(i32 %i)
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
define void @tgt_alloca_popped(i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %s = call ptr @llvm.stacksave.p0()
  %a = alloca i32
  store i32 %i, ptr %a
  %v = load i32, ptr %a
  store i32 %v, ptr @g
  call void @llvm.stackrestore.p0(ptr %s)
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; expect: tested
; prover: bounded
define void @src_alloca_hoisted(i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  call void @scratch(i32 %i)
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
define void @tgt_alloca_hoisted(i32 noundef %n) {
entry:
  %a = alloca i32
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  call void @llvm.lifetime.start.p0(ptr %a)
  store i32 %i, ptr %a
  %v = load i32, ptr %a
  store i32 %v, ptr @g
  call void @llvm.lifetime.end.p0(ptr %a)
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; expect: tested
; prover: a stack that grows in a loop
define void @src_both_grow(i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %a = alloca i32
  store i32 %i, ptr %a
  %v = load i32, ptr %a
  store i32 %v, ptr @g
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
define void @tgt_both_grow(i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %a = alloca i32
  store i32 %i, ptr %a
  %v = load i32, ptr %a
  store i32 %v, ptr @g
  %b = alloca i8
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define i1 @is_original(ptr byval(i32) align 4 %copy, ptr %other) memory(argmem: read) {
  %r = icmp eq ptr %copy, %other
  ret i1 %r
}
define i1 @is_original_after_write(ptr byval(i32) align 4 %copy, ptr %other) {
  store i32 0, ptr %copy
  %r = icmp eq ptr %copy, %other
  ret i1 %r
}
define i1 @is_itself(ptr byval(i32) align 4 %copy) memory(argmem: read) {
  %r = icmp eq ptr %copy, %copy
  ret i1 %r
}

; expect: `byval` copy is dropped
; prover: inconclusive
define i1 @src_copy_dropped(ptr noundef %p) {
  %r = call i1 @is_original(ptr byval(i32) align 4 %p, ptr %p)
  ret i1 %r
}
define i1 @tgt_copy_dropped(ptr noundef %p) {
  ret i1 true
}

; expect: `byval` copy is dropped
; prover: inconclusive
define i1 @src_one_copy_dropped(ptr noundef %p) {
  %a = call i1 @is_original(ptr byval(i32) align 4 %p, ptr %p)
  %b = call i1 @is_original(ptr byval(i32) align 4 %p, ptr %p)
  %r = xor i1 %a, %b
  ret i1 %r
}
define i1 @tgt_one_copy_dropped(ptr noundef %p) {
  ret i1 true
}

; expect: miscompile (wrong-value)
; prover: miscompile
define i1 @src_written_copy_dropped(ptr noundef %p) {
  %r = call i1 @is_original_after_write(ptr byval(i32) align 4 %p, ptr %p)
  ret i1 %r
}
define i1 @tgt_written_copy_dropped(ptr noundef %p) {
  ret i1 true
}

; expect: miscompile (wrong-value)
; prover: miscompile
define i1 @src_copy_is_not_itself(ptr noundef %p) {
  %r = call i1 @is_itself(ptr byval(i32) align 4 %p)
  ret i1 %r
}
define i1 @tgt_copy_is_not_itself(ptr noundef %p) {
  ret i1 false
}

define i32 @move(ptr noalias %to, ptr %from) {
  store i32 1, ptr %to
  %v = load i32, ptr %from
  ret i32 %v
}
define i32 @move_freely(ptr %to, ptr %from) {
  store i32 1, ptr %to
  %v = load i32, ptr %from
  ret i32 %v
}

; expect: tested
; prover: proved
define i32 @src_scope_in_a_branch(ptr %p, ptr %q, i1 noundef %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %v = call i32 @move(ptr %p, ptr %q)
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ %v, %then ]
  ret i32 %r
}
define i32 @tgt_scope_in_a_branch(ptr %p, ptr %q, i1 noundef %c) {
entry:
  br i1 %c, label %then, label %join
then:
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  store i32 1, ptr %p, !alias.scope !2
  %v = load i32, ptr %q, !noalias !2
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ %v, %then ]
  ret i32 %r
}

; expect: share 4 bytes at obj1+0, against the alias scope in place 1
; prover: miscompile
define i32 @src_scope_without_noalias(ptr %p, ptr %q, i1 noundef %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %v = call i32 @move_freely(ptr %p, ptr %q)
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ %v, %then ]
  ret i32 %r
}
define i32 @tgt_scope_without_noalias(ptr %p, ptr %q, i1 noundef %c) {
entry:
  br i1 %c, label %then, label %join
then:
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  store i32 1, ptr %p, !alias.scope !2
  %v = load i32, ptr %q, !noalias !2
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ %v, %then ]
  ret i32 %r
}

; expect: miscompile (new-ub)
; prover: miscompile
define i32 @src_noalias_added_to_a_callee(ptr %p, ptr %q, i1 noundef %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %v = call i32 @move_freely(ptr %p, ptr %q)
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ %v, %then ]
  ret i32 %r
}
define i32 @tgt_noalias_added_to_a_callee(ptr %p, ptr %q, i1 noundef %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %v = call i32 @move(ptr %p, ptr %q)
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ %v, %then ]
  ret i32 %r
}

; expect: miscompile (new-ub)
; prover: miscompile
define i32 @src_scope_outlives_the_call(ptr %p, ptr %q, i1 noundef %c) {
  %v = call i32 @move(ptr %p, ptr %q)
  %r = load i32, ptr %p
  ret i32 %r
}
define i32 @tgt_scope_outlives_the_call(ptr %p, ptr %q, i1 noundef %c) {
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  store i32 1, ptr %p, !alias.scope !2
  %v = load i32, ptr %q, !noalias !2
  %r = load i32, ptr %p, !noalias !2
  ret i32 %r
}

; expect: tested
; prover: proved
define i32 @src_scopes_of_a_call(ptr %p, ptr %q, i1 noundef %c) {
  store i32 2, ptr @g, !alias.scope !2
  %v = call i32 @move_freely(ptr %p, ptr %q), !noalias !2
  ret i32 %v
}
define i32 @tgt_scopes_of_a_call(ptr %p, ptr %q, i1 noundef %c) {
  store i32 2, ptr @g, !alias.scope !2
  store i32 1, ptr %p, !noalias !2
  %v = load i32, ptr %q, !noalias !2
  ret i32 %v
}

; expect: on a call that one of them is in
; prover: miscompile
define i32 @src_scope_added_to_a_call(ptr %p, ptr %q, i1 noundef %c) {
  store i32 2, ptr %p
  %v = call i32 @move_freely(ptr %p, ptr %q)
  ret i32 %v
}
define i32 @tgt_scope_added_to_a_call(ptr %p, ptr %q, i1 noundef %c) {
  store i32 2, ptr %p, !noalias !2
  %v = call i32 @move_freely(ptr %p, ptr %q), !alias.scope !2
  ret i32 %v
}

; expect: miscompile (new-ub)
; prover: miscompile
define i32 @src_readonly_added(ptr %p, ptr %q, i1 noundef %c) {
  %v = call i32 @move_freely(ptr %p, ptr %q)
  ret i32 %v
}
define i32 @tgt_readonly_added(ptr %p, ptr %q, i1 noundef %c) {
  %v = call i32 @move_freely(ptr readonly %p, ptr %q)
  ret i32 %v
}

; expect: miscompile (new-ub)
; prover: miscompile
define i32 @src_memory_added(ptr %p, ptr %q, i1 noundef %c) {
  %v = call i32 @move_freely(ptr %p, ptr %q)
  ret i32 %v
}
define i32 @tgt_memory_added(ptr %p, ptr %q, i1 noundef %c) {
  %v = call i32 @move_freely(ptr %p, ptr %q) memory(argmem: read)
  ret i32 %v
}

; expect: miscompile (new-ub)
; prover: miscompile
define i32 @src_noreturn_added(ptr %p, ptr %q, i1 noundef %c) {
  %v = call i32 @move_freely(ptr %p, ptr %q)
  ret i32 %v
}
define i32 @tgt_noreturn_added(ptr %p, ptr %q, i1 noundef %c) {
  %v = call i32 @move_freely(ptr %p, ptr %q) noreturn
  ret i32 %v
}

; expect: miscompile (new-ub)
; prover: miscompile
define i32 @src_tail_added(ptr %p, ptr %q, i1 noundef %c) {
  %a = alloca i32
  %v = call i32 @move_freely(ptr %a, ptr %q)
  ret i32 %v
}
define i32 @tgt_tail_added(ptr %p, ptr %q, i1 noundef %c) {
  %a = alloca i32
  %v = tail call i32 @move_freely(ptr %a, ptr %q)
  ret i32 %v
}

define void @keep(ptr %slot, ptr %p) {
  store ptr %p, ptr %slot
  ret void
}
define ptr @dangle() {
  %a = alloca i32
  ret ptr %a
}

; expect: miscompile (new-ub)
; prover: miscompile
define void @src_captures_added(ptr noundef %p) {
  %a = alloca ptr
  call void @keep(ptr %a, ptr %p)
  ret void
}
define void @tgt_captures_added(ptr noundef %p) {
  %a = alloca ptr
  call void @keep(ptr %a, ptr captures(none) %p)
  ret void
}

; expect: miscompile (new-ub)
; prover: miscompile
define void @src_object_of_a_returned_call() {
  %a = alloca i32
  store i32 0, ptr %a
  ret void
}
define void @tgt_object_of_a_returned_call() {
  %a = call ptr @dangle()
  store i32 0, ptr %a
  ret void
}

; expect: miscompile (wrong-value)
; prover: inconclusive
define i1 @src_objects_that_share_a_place() {
  %a = alloca i32
  %b = alloca i32
  %r = icmp eq ptr %a, %b
  ret i1 %r
}
define i1 @tgt_objects_that_share_a_place() {
  %a = call ptr @dangle()
  %b = call ptr @dangle()
  %r = icmp eq ptr %a, %b
  ret i1 %r
}

; expect: tested
; prover: proved
define i32 @src_invoke_inlined(ptr %p, ptr %q, i1 noundef %c) personality ptr @personality {
entry:
  %v = invoke i32 @move_freely(ptr %p, ptr %q) to label %done unwind label %pad
done:
  ret i32 %v
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}
define i32 @tgt_invoke_inlined(ptr %p, ptr %q, i1 noundef %c) personality ptr @personality {
  store i32 1, ptr %p
  %v = load i32, ptr %q
  ret i32 %v
}

; expect: never reached: %pad
; prover: proved
define i32 @src_invoke_kept(ptr %p, ptr %q, i1 noundef %c) personality ptr @personality {
  %v = call i32 @move_freely(ptr %p, ptr %q)
  ret i32 %v
}
define i32 @tgt_invoke_kept(ptr %p, ptr %q, i1 noundef %c) personality ptr @personality {
entry:
  %v = invoke i32 @move_freely(ptr %p, ptr %q) to label %done unwind label %pad
done:
  ret i32 %v
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}

; expect: miscompile (wrong-value)
; prover: miscompile
define i32 @src_invoke_reordered(ptr %p, ptr %q, i1 noundef %c) personality ptr @personality {
entry:
  %v = invoke i32 @move_freely(ptr %p, ptr %q) to label %done unwind label %pad
done:
  ret i32 %v
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}
define i32 @tgt_invoke_reordered(ptr %p, ptr %q, i1 noundef %c) personality ptr @personality {
  %v = load i32, ptr %q
  store i32 1, ptr %p
  ret i32 %v
}

define i32 @poll(ptr %p) {
  store volatile i32 1, ptr %p
  %v = load volatile i32, ptr %p
  ret i32 %v
}
define i32 @claim(ptr %p, i32 %x) {
  %old = atomicrmw add ptr %p, i32 1 seq_cst
  fence acquire
  %pair = cmpxchg ptr %p, i32 %x, i32 %old seq_cst monotonic
  %v = extractvalue { i32, i1 } %pair, 0
  ret i32 %v
}

; expect: tested
; prover: proved
define i32 @src_volatile_inlined(ptr %p, i32 noundef %x) {
  %v = call i32 @poll(ptr %p)
  ret i32 %v
}
define i32 @tgt_volatile_inlined(ptr %p, i32 noundef %x) {
  store volatile i32 1, ptr %p
  %v = load volatile i32, ptr %p
  ret i32 %v
}

; expect: tested
; prover: inconclusive
define i32 @src_volatile_forwarded(ptr %p, i32 noundef %x) {
  %v = call i32 @poll(ptr %p)
  ret i32 %v
}
define i32 @tgt_volatile_forwarded(ptr %p, i32 noundef %x) {
  store volatile i32 1, ptr %p
  %v = load volatile i32, ptr %p
  ret i32 1
}

; expect: miscompile (wrong-call)
; prover: do not pair off
define i32 @src_volatile_lost(ptr %p, i32 noundef %x) {
  %v = call i32 @poll(ptr %p)
  ret i32 %v
}
define i32 @tgt_volatile_lost(ptr %p, i32 noundef %x) {
  store volatile i32 1, ptr %p
  %v = load i32, ptr %p
  ret i32 %v
}

; expect: tested
; prover: bounded: proved for one thread
define i32 @src_atomics_inlined(ptr %p, i32 noundef %x) {
  %v = call i32 @claim(ptr %p, i32 %x)
  ret i32 %v
}
define i32 @tgt_atomics_inlined(ptr %p, i32 noundef %x) {
  %old = atomicrmw add ptr %p, i32 1 seq_cst
  fence acquire
  %pair = cmpxchg ptr %p, i32 %x, i32 %old seq_cst monotonic
  %v = extractvalue { i32, i1 } %pair, 0
  ret i32 %v
}

; expect: miscompile (wrong-memory)
; prover: miscompile
define i32 @src_atomics_mixed_up(ptr %p, i32 noundef %x) {
  %v = call i32 @claim(ptr %p, i32 %x)
  ret i32 %v
}
define i32 @tgt_atomics_mixed_up(ptr %p, i32 noundef %x) {
  %old = atomicrmw add ptr %p, i32 1 seq_cst
  fence acquire
  %pair = cmpxchg ptr %p, i32 %x, i32 %x seq_cst monotonic
  %v = extractvalue { i32, i1 } %pair, 0
  ret i32 %v
}

; expect: tested
; prover: bounded: proved for one thread
define void @src_ordering_lost(ptr %p) {
  store atomic i8 1, ptr %p seq_cst, align 1
  ret void
}
define void @tgt_ordering_lost(ptr %p) {
  store i8 1, ptr %p
  ret void
}

; expect: miscompile (new-ub)
; prover: miscompile
define i32 @src_scope_declared_twice(ptr %p, ptr %q) {
  call i32 @move(ptr %p, ptr %q)
  %v = call i32 @move(ptr %q, ptr %p)
  ret i32 %v
}
define i32 @tgt_scope_declared_twice(ptr %p, ptr %q) {
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  store i32 1, ptr %p, !alias.scope !2
  load i32, ptr %q, !noalias !2
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  store i32 1, ptr %q, !alias.scope !2
  %v = load i32, ptr %p, !noalias !2
  ret i32 %v
}

define weak i32 @replaceable() {
  ret i32 2
}

; expect: tested
; prover: proved
define i32 @src_weak_but_always_inlined() {
  %v = call i32 @replaceable() alwaysinline
  ret i32 %v
}
define i32 @tgt_weak_but_always_inlined() {
  ret i32 2
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}
