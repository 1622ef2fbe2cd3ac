; One function for each rule of undefined behaviour.

@constant = constant i8 1
declare void @external(ptr)
declare void @stop() noreturn

; run: 1 | 0 => a division by zero
; run: 1 | poison => a division by poison or undef
; run: -128 | -1 => a signed division that overflows
; run: poison | -1 => a signed division that overflows
; run: poison | 2 => returned poison
; run: -7 | 2 => returned -3
define i8 @division(i8 %a, i8 %b) {
  %r = sdiv i8 %a, %b
  ret i8 %r
}

; run: <1, 0> => a division by zero
define i8 @unused_lane(<2 x i8> %b) {
  %v = udiv <2 x i8> <i8 4, i8 4>, %b
  %r = extractelement <2 x i8> %v, i32 0
  ret i8 %r
}

; run: poison => a branch on poison or undef
; run: undef => a branch on poison or undef
; run: true => `unreachable` is reached
; run: false => finished
define void @branch(i1 %c) {
  br i1 %c, label %dead, label %done
dead:
  unreachable
done:
  ret void
}

; run: poison => a branch on poison or undef
; run: 3 => returned 1
; run: 4 => returned 0
define i8 @switch(i8 %x) {
  switch i8 %x, label %other [ i8 3, label %three ]
three:
  ret i8 1
other:
  ret i8 0
}

; run: null => an access through a null pointer
; run: poison => an access through a poison or undef pointer
; run: i8[1, 2, 3] => an access out of bounds
; run: i8[1, 2, 3, 0] => returned 197121
define i32 @load(ptr %p) {
  %r = load i32, ptr %p, align 4
  ret i32 %r
}

; run: i32[1, 2] | obj1+2 => an access that is not aligned to 4 bytes
; run: i32[1, 2] | obj1+4 => +4: i32 [7]
; run: i32[1, 2] | obj1-4 => an access out of bounds
define void @store(ptr %object, ptr %p) {
  store i32 7, ptr %p, align 4
  ret void
}

; run: i8[1] | i8[2] => an access out of bounds
define i8 @provenance(ptr %p, ptr %q) {
  %from = ptrtoint ptr %p to i64
  %to = ptrtoint ptr %q to i64
  %distance = sub i64 %to, %from
  %moved = getelementptr i8, ptr %p, i64 %distance
  %r = load i8, ptr %moved
  ret i8 %r
}

; run: => an access that is not aligned to 8 bytes
define void @alloca_has_only_its_alignment() {
  %a = alloca i64, align 4
  store i64 0, ptr %a, align 8
  ret void
}

; run: => a write to a constant
define void @write_constant() {
  store i8 1, ptr @constant
  ret void
}

; run: true => a write outside an object's lifetime
; run: false => returned poison
define i8 @lifetime(i1 %writes) {
  %a = alloca i8
  call void @llvm.lifetime.start.p0(ptr nonnull %a)
  store i8 1, ptr %a
  call void @llvm.lifetime.end.p0(ptr nonnull %a)
  br i1 %writes, label %write, label %read
write:
  store i8 1, ptr %a
  ret i8 0
read:
  %r = load i8, ptr %a
  ret i8 %r
}

define ptr @leak() {
  %a = alloca i8
  ret ptr %a
}

; run: => an access to a stack object that is gone
define i8 @use_after_return() {
  %a = call ptr @leak()
  %r = load i8, ptr %a
  ret i8 %r
}

; run: => an access to a stack object that is gone
define void @use_after_restore() {
  %mark = call ptr @llvm.stacksave.p0()
  %a = alloca i8
  call void @llvm.stackrestore.p0(ptr %mark)
  store i8 0, ptr %a
  ret void
}

; run: i8[0] => a `stackrestore` to a place that is not on the stack
define void @restore_elsewhere(ptr %p) {
  call void @llvm.stackrestore.p0(ptr %p)
  ret void
}

; run: poison => an alloca of a poison size
define void @dynamic_alloca(i64 %n) {
  %a = alloca i8, i64 %n
  ret void
}

; run: i8[1, 2, 3] | obj1+1 | 2 => a `memcpy` between bytes that overlap
; run: i8[1, 2, 3] | obj1+0 | 2 => finished
; run: null | null | 0 => finished
; run: i8[1] | i8[1] | poison => a poison or undef length
define void @copy(ptr %to, ptr %from, i64 %n) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
  ret void
}

; run: false => an `assume` that does not hold
; run: poison => an `assume` that does not hold
; run: true => finished
define void @assume(i1 %c) {
  call void @llvm.assume(i1 %c)
  ret void
}

; run: i64[0] | obj1+4 => under `noundef` or `assume`
; run: i64[0] | obj1+0 => finished
define void @assume_aligned(ptr %object, ptr %p) {
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 8) ]
  ret void
}

; run: poison => poison or undef where `noundef` is promised
; run: 9 => under `noundef` or `assume`
; run: 3 => finished
define void @noundef(i8 noundef range(i8 0, 4) %x) {
  ret void
}

; run: i8[0; 7] => a pointer that is not as `dereferenceable` as promised
; run: i8[0; 8] => finished
; run: null => finished
define void @dereferenceable(ptr dereferenceable_or_null(8) %p) {
  ret void
}

; run: i8[0] => an access that `memory`, `readonly` or `readnone` rules out
define void @readonly(ptr readonly %p) {
  store i8 0, ptr %p
  ret void
}

; run: i8[0] => an access that `memory`, `readonly` or `readnone` rules out
define i8 @memory_none(ptr %p) memory(none) {
  %r = load i8, ptr %p
  ret i8 %r
}

; run: i8[5] => returned poison
define i8 @writeonly(ptr writeonly %p) {
  %r = load i8, ptr %p
  ret i8 %r
}

; run: i8[0] => a read of bytes that `initializes` says are written first
define i8 @read_before_initialized(ptr initializes((0, 1)) %p) {
  %r = load i8, ptr %p
  store i8 0, ptr %p
  ret i8 %r
}

define void @half_initialized(ptr initializes((0, 2)) %p) {
  store i8 0, ptr %p
  ret void
}

; run: i16[0] => a return before all that `initializes` names is written
define void @relies_on_initializes(ptr %p) {
  call void @half_initialized(ptr %p)
  ret void
}

; run: i8[0] | ptr[null] => a store of a pointer that `captures` keeps in
define void @capture_by_store(ptr captures(none) %p, ptr %slot) {
  store ptr %p, ptr %slot
  ret void
}

; run: i8[0] => a return of a pointer that `captures` keeps in
define ptr @capture_by_return(ptr captures(none) %p) {
  ret ptr %p
}

; run: 1 => a result other than the `returned` argument
; run: 0 => returned 0
define i8 @returned(i8 returned %x) {
  ret i8 0
}

; run: => a return from a `noreturn` function
define void @noreturn() noreturn {
  ret void
}

; run: => no return from a `willreturn nounwind` function
define void @willreturn() willreturn nounwind {
  call void @stop()
  ret void
}

; run: null => a call of something that is not a function
; run: poison => a call of poison or undef
define void @indirect(ptr %f) {
  call void %f()
  ret void
}

; run: i8[1, 2] | 3 => an explicit vector length that is poison or above the lane count
; run: i8[1] | 2 => an access out of bounds
; run: i8[1] | 1 => returned <1, poison>
; run: null | 0 => returned <poison, poison>
define <2 x i8> @vector_length(ptr %p, i32 %n) {
  %r = call <2 x i8> @llvm.vp.load.v2i8.p0(ptr align 1 %p, <2 x i1> splat (i1 true), i32 %n)
  ret <2 x i8> %r
}

; run: i32[1, 2] | obj1+4 | <true, false> => an access that is not aligned to 8 bytes
; run: i32[1, 2] | obj1+4 | <false, false> => returned <9, 9>
; run: i32[1] | obj1+0 | <true, false> => returned <1, 9>
; run: i32[1] | obj1+0 | <false, true> => an access out of bounds
define <2 x i32> @masked(ptr %object, ptr %p, <2 x i1> %on) {
  %r = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr align 8 %p, <2 x i1> %on, <2 x i32> splat (i32 9))
  ret <2 x i32> %r
}

define void @clear(ptr %p) {
  store i8 0, ptr %p
  ret void
}

; run: i8[1] | true => an access by a `tail` call to the stack of its caller
; run: i8[1] | false => finished
define void @tail(ptr %p, i1 %passes_its_own) {
  %own = alloca i8
  %passed = select i1 %passes_its_own, ptr %own, ptr %p
  tail call void @clear(ptr %passed)
  ret void
}

; run: => an access by a `tail` call to the stack of its caller
define void @tail_memset() {
  %own = alloca i8
  tail call void @llvm.memset.p0.i64(ptr %own, i8 0, i64 1, i1 false)
  ret void
}

define i8 @change_copy(ptr byval(i8) %p) {
  store i8 2, ptr %p
  %r = load i8, ptr %p
  ret i8 %r
}

; run: => returned 3
define i8 @tail_with_byval() {
  %own = alloca i8
  store i8 1, ptr %own
  %a = tail call i8 @change_copy(ptr byval(i8) %own)
  %b = load i8, ptr %own
  %r = add i8 %a, %b
  ret i8 %r
}

; run: i8[1] => an access that `memory`, `readonly` or `readnone` rules out
define void @byval_is_argument_memory(ptr byval(i8) %p) memory(read) {
  store i8 0, ptr %p
  ret void
}
