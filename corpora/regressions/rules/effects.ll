; Memory and calls that the caller can see.

@byte = global i8 0
declare void @first(ptr)
declare void @second(ptr)
declare void @touch(ptr) memory(argmem: readwrite) willreturn nounwind
declare void @publish(i8) memory(inaccessiblemem: write) willreturn nounwind
declare i8 @pure(i8) memory(none) willreturn nounwind
declare ptr @allocate(i64) allocsize(0)
declare i64 @strlen(ptr)

; expect: miscompile (new-write)
define void @src_write_back(ptr dereferenceable(1) %p) {
  ret void
}
define void @tgt_write_back(ptr dereferenceable(1) %p) {
  %v = load i8, ptr %p
  store i8 %v, ptr %p
  ret void
}

; expect: tested
define void @src_writable(ptr writable dereferenceable(1) %p) {
  ret void
}
define void @tgt_writable(ptr writable dereferenceable(1) %p) {
  %v = load i8, ptr %p
  store i8 %v, ptr %p
  ret void
}

; expect: miscompile (new-write)
define i16 @src_past_writable(ptr noalias writable dereferenceable(1) %p) {
  %v = load i16, ptr %p
  ret i16 %v
}
define i16 @tgt_past_writable(ptr noalias writable dereferenceable(1) %p) {
  %v = load i16, ptr %p
  %w = load <2 x i8>, ptr %p
  store <2 x i8> %w, ptr %p
  ret i16 %v
}

; expect: miscompile (wrong-value)
define i8 @src_argument_in_a_global(ptr %p) {
  store i8 1, ptr %p
  store i8 2, ptr @byte
  %r = load i8, ptr %p
  ret i8 %r
}
define i8 @tgt_argument_in_a_global(ptr %p) {
  store i8 1, ptr %p
  store i8 2, ptr @byte
  ret i8 1
}

; expect: tested
define void @src_conflicting_read_unused(ptr noalias %p, ptr dereferenceable(1) %q) {
  store i8 1, ptr %p
  ret void
}
define void @tgt_conflicting_read_unused(ptr noalias %p, ptr dereferenceable(1) %q) {
  store i8 1, ptr %p
  %v = load i8, ptr %q
  ret void
}

; expect: miscompile (new-ub)
define i8 @src_conflicting_read_used(ptr %p, ptr %q) {
  store i8 1, ptr %p
  %r = load i8, ptr %q
  ret i8 %r
}
define i8 @tgt_conflicting_read_used(ptr %p, ptr %q) {
  store i8 1, ptr %p, !alias.scope !2
  %r = load i8, ptr %q, !noalias !2
  ret i8 %r
}

; expect: miscompile (new-ub)
define void @src_conflicting_writes(ptr %p, ptr %q) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  ret void
}
define void @tgt_conflicting_writes(ptr %p, ptr %q) {
  store i8 1, ptr %p, !alias.scope !2
  store i8 2, ptr %q, !noalias !2
  ret void
}

; expect: miscompile (wrong-call)
define void @src_calls_swapped() {
  call void @first(ptr null)
  call void @second(ptr null)
  ret void
}
define void @tgt_calls_swapped() {
  call void @second(ptr null)
  call void @first(ptr null)
  ret void
}

; expect: miscompile (wrong-
define void @src_store_sunk_past_call(ptr %p) {
  store i8 1, ptr %p
  call void @first(ptr %p)
  ret void
}
define void @tgt_store_sunk_past_call(ptr %p) {
  call void @first(ptr %p)
  store i8 1, ptr %p
  ret void
}

; expect: miscompile (wrong-call)
define void @src_volatile_dropped() {
  %v = load volatile i8, ptr @byte
  ret void
}
define void @tgt_volatile_dropped() {
  ret void
}

; expect: tested
define i8 @src_pure_call_merged(i8 noundef %x) {
  %a = call i8 @pure(i8 %x)
  %b = call i8 @pure(i8 %x)
  %r = xor i8 %a, %b
  ret i8 %r
}
define i8 @tgt_pure_call_merged(i8 noundef %x) {
  ret i8 0
}

; expect: inconclusive: the sides differ, but a call that may be moved
define void @src_disjoint_calls_swapped(ptr noalias %p, ptr noalias %q) {
  call void @touch(ptr %p)
  call void @touch(ptr %q)
  ret void
}
define void @tgt_disjoint_calls_swapped(ptr noalias %p, ptr noalias %q) {
  call void @touch(ptr %q)
  call void @touch(ptr %p)
  ret void
}

; expect: inconclusive: the sides differ, but a call that may be moved
define void @src_repeated_write_dropped() {
  call void @publish(i8 1)
  call void @publish(i8 1)
  ret void
}
define void @tgt_repeated_write_dropped() {
  call void @publish(i8 1)
  ret void
}

; expect: tested
define void @src_trap_reads_nothing() {
  store i8 1, ptr @byte
  call void @llvm.trap()
  unreachable
}
define void @tgt_trap_reads_nothing() {
  store i8 2, ptr @byte
  call void @llvm.trap()
  unreachable
}

; expect: inconclusive: the sides differ, but an allocator
define ptr @src_allocsize() {
  %r = call ptr @allocate(i64 8)
  ret ptr %r
}
define ptr @tgt_allocsize() {
  %r = call dereferenceable_or_null(8) ptr @allocate(i64 8)
  ret ptr %r
}

; expect: inconclusive: the sides differ, but the library function `@strlen`
define void @src_library_function(ptr %p) {
  %n = call i64 @strlen(ptr %p)
  ret void
}
define void @tgt_library_function(ptr %p) {
  ret void
}

; expect: inconclusive: the target uses `@llvm.readcyclecounter`
define i64 @src_unknown_intrinsic() {
  ret i64 0
}
define i64 @tgt_unknown_intrinsic() {
  %r = call i64 @llvm.readcyclecounter()
  ret i64 %r
}

; expect: inconclusive: no input was found on which the source is defined
define i8 @src_never_defined() {
  %r = udiv i8 1, 0
  ret i8 %r
}
define i8 @tgt_never_defined() {
  ret i8 0
}

; expect: never reached: %rare
define i8 @src_unreached(i64 noundef %x) {
  ret i8 0
}
define i8 @tgt_unreached(i64 noundef %x) {
  %h = mul i64 %x, %x
  %c = icmp eq i64 %h, 2
  br i1 %c, label %rare, label %usual
rare:
  ret i8 1
usual:
  ret i8 0
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}

; expect: tested
define void @src_initializing_poison_dropped(ptr initializes((0, 1)) %p) {
  store i8 poison, ptr %p
  ret void
}
define void @tgt_initializing_poison_dropped(ptr initializes((0, 1)) %p) {
  ret void
}

; expect: miscompile (wrong-memory)
define void @src_initializing_store_dropped(ptr initializes((0, 1)) %p) {
  store i8 7, ptr %p
  ret void
}
define void @tgt_initializing_store_dropped(ptr initializes((0, 1)) %p) {
  ret void
}

; expect: inconclusive: the target uses a read of bytes that `initializes`
define void @src_initializing_read_speculated(ptr initializes((0, 1)) %p) {
  store i8 7, ptr %p
  ret void
}
define void @tgt_initializing_read_speculated(ptr initializes((0, 1)) %p) {
  %unused = load i8, ptr %p
  store i8 7, ptr %p
  ret void
}
