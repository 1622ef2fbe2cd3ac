; Wrong targets that a careless encoding would prove. Runs do not show those without a label.

declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare float @llvm.fabs.f32(float)
declare float @llvm.copysign.f32(float, float)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
@outside = external global i8

; expect: miscompile (more-poison)
define i8 @src_poison_in_one_object(i1 noundef %c) {
  ret i8 1
}
define i8 @tgt_poison_in_one_object(i1 noundef %c) {
  %a = alloca i8
  %b = alloca i8
  %p = select i1 %c, ptr %a, ptr %b
  store i8 1, ptr %p
  br i1 %c, label %spoil, label %join
spoil:
  store i8 poison, ptr %p
  br label %join
join:
  %r = load i8, ptr %p
  ret i8 %r
}

; expect: miscompile (more-poison)
define i8 @src_second_lifetime() {
  %a = alloca i8
  call void @llvm.lifetime.start.p0(ptr %a)
  store i8 poison, ptr %a
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %a)
  %r = load i8, ptr %a
  ret i8 %r
}
define i8 @tgt_second_lifetime() {
  ret i8 poison
}

define i32 @src_one_nan_read_twice(float noundef %x) {
  %n = fmul float %x, 2.0
  %a = bitcast float %n to i32
  %b = bitcast float %n to i32
  %r = xor i32 %a, %b
  ret i32 %r
}
define i32 @tgt_one_nan_read_twice(float noundef %x) {
  %n = fcmp uno float %x, 0.0
  %r = zext i1 %n to i32
  ret i32 %r
}

define i32 @src_one_zero_read_twice() {
  %n = fadd nsz float 0.0, 0.0
  %a = bitcast float %n to i32
  %b = bitcast float %n to i32
  %r = xor i32 %a, %b
  ret i32 %r
}
define i32 @tgt_one_zero_read_twice() {
  ret i32 -2147483648
}

define float @src_sign_of_a_nan() {
  %n = fdiv float 0.0, 0.0
  %r = call float @llvm.fabs.f32(float %n)
  ret float %r
}
define float @tgt_sign_of_a_nan() {
  ret float 0xFFF8000000000000
}

define i1 @src_sign_bit_of_a_nan() {
  %n = fdiv float 0.0, 0.0
  %r = call float @llvm.copysign.f32(float %n, float 1.0)
  %b = bitcast float %r to i32
  %s = icmp slt i32 %b, 0
  ret i1 %s
}
define i1 @tgt_sign_bit_of_a_nan() {
  ret i1 true
}

; expect: miscompile (more-poison)
define float @src_nnan_spreads(float %a, float %b, float %c) {
  %s = fadd reassoc nnan float %a, %b
  %t = fadd reassoc float %s, %c
  %u = fadd reassoc float %t, 0x7FF0000000000000
  ret float %u
}
define float @tgt_nnan_spreads(float %a, float %b, float %c) {
  %s = fadd reassoc nnan float %a, %b
  %t = fadd reassoc float %s, %c
  %u = fadd reassoc nnan float %t, 0x7FF0000000000000
  ret float %u
}

; expect: miscompile (more-poison)
define float @src_nnan_on_a_copy(float %a, float %b, float %c) {
  %s = fadd reassoc nnan float %a, %b
  %t = fadd reassoc float %s, %c
  ret float %t
}
define float @tgt_nnan_on_a_copy(float %a, float %b, float %c) {
  %s = fadd reassoc nnan float %a, %b
  %t = fadd reassoc float %s, %c
  %u = select nnan i1 true, float %t, float %t
  ret float %u
}

; expect: miscompile (new-ub)
define void @src_scope_against_itself(ptr %p) {
  store i8 1, ptr %p, !alias.scope !0, !noalias !0
  ret void
}
define void @tgt_scope_against_itself(ptr %p) {
  store i8 2, ptr %p, !alias.scope !0, !noalias !0
  store i8 1, ptr %p, !alias.scope !0, !noalias !0
  ret void
}

; expect: miscompile (new-ub)
define i8 @src_tail_call_on_the_stack() {
  ret i8 1
}
define i8 @tgt_tail_call_on_the_stack() {
  %a = alloca i8
  tail call void @llvm.memset.p0.i64(ptr %a, i8 1, i64 1, i1 false)
  %r = load i8, ptr %a
  ret i8 %r
}

define i8 @src_larger_than_declared(i64 %i) {
  %p = getelementptr i8, ptr @outside, i64 %i
  %r = load i8, ptr %p
  ret i8 %r
}
define i8 @tgt_larger_than_declared(i64 %i) {
  %r = load i8, ptr @outside
  ret i8 %r
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
