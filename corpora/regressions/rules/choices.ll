; What the source may choose, and what the target may not.

; expect: tested
define i8 @src_undef_to_value() {
  ret i8 undef
}
define i8 @tgt_undef_to_value() {
  ret i8 7
}

; expect: miscompile (wrong-value)
define i8 @src_value_to_undef() {
  ret i8 0
}
define i8 @tgt_value_to_undef() {
  ret i8 undef
}

; expect: miscompile (more-poison)
define i8 @src_undef_to_poison() {
  ret i8 undef
}
define i8 @tgt_undef_to_poison() {
  ret i8 poison
}

; expect: tested
define i4 @src_frozen_to_any() {
  %r = freeze i4 poison
  ret i4 %r
}
define i4 @tgt_frozen_to_any() {
  ret i4 9
}

; expect: miscompile (wrong-value)
define i4 @src_frozen_is_even() {
  %f = freeze i4 poison
  %r = add i4 %f, %f
  ret i4 %r
}
define i4 @tgt_frozen_is_even() {
  ret i4 9
}

; expect: inconclusive: the sides differ only where the source is free
define i64 @src_too_many_choices() {
  %f = freeze i64 poison
  %r = add i64 %f, %f
  ret i64 %r
}
define i64 @tgt_too_many_choices() {
  ret i64 9
}

; expect: tested
define i8 @src_choice_reaches_branch() {
  %c = freeze i1 poison
  br i1 %c, label %a, label %b
a:
  ret i8 1
b:
  ret i8 2
}
define i8 @tgt_choice_reaches_branch() {
  ret i8 1
}

; expect: miscompile
define void @src_poison_mask_is_on_or_off(ptr noundef %p) {
  ret void
}
define void @tgt_poison_mask_is_on_or_off(ptr noundef %p) {
  call void @llvm.masked.store.v1i8.p0(<1 x i8> zeroinitializer, ptr %p, <1 x i1> poison)
  ret void
}

; expect: tested
define float @src_made_nan_has_any_bits() {
  %r = fdiv float 0.0, 0.0
  ret float %r
}
define float @tgt_made_nan_has_any_bits() {
  ret float 0xFFFC000000000000
}

; expect: miscompile (wrong-value)
define float @src_copied_nan_keeps_bits(float %x) {
  ret float %x
}
define float @tgt_copied_nan_keeps_bits(float %x) {
  %r = fadd float %x, -0.0
  ret float %r
}

; expect: inconclusive: the sides differ only where the source is free
define i1 @src_nan_may_stay_signalling() {
  %n = fdiv double 0x7FF0000000000001, 0.0
  %r = call i1 @llvm.is.fpclass.f64(double %n, i32 1)
  ret i1 %r
}
define i1 @tgt_nan_may_stay_signalling() {
  ret i1 true
}

; expect: tested
define float @src_nsz(float %x) {
  %r = fadd nsz float %x, 0.0
  ret float %r
}
define float @tgt_nsz(float %x) {
  ret float %x
}

; expect: miscompile (wrong-value)
define float @src_signed_zero(float %x) {
  %r = fadd float %x, 0.0
  ret float %r
}
define float @tgt_signed_zero(float %x) {
  ret float %x
}

; expect: miscompile (wrong-value)
define float @src_reassoc_is_not_anything(float %x, float %y) {
  %r = fadd reassoc float %x, %y
  ret float %r
}
define float @tgt_reassoc_is_not_anything(float %x, float %y) {
  %r = fsub reassoc float %x, %y
  ret float %r
}

; expect: tested
define float @src_fmuladd_may_fuse(float %x, float %y) {
  %r = call float @llvm.fmuladd.f32(float %x, float %x, float %y)
  ret float %r
}
define float @tgt_fmuladd_may_fuse(float %x, float %y) {
  %r = call float @llvm.fma.f32(float %x, float %x, float %y)
  ret float %r
}

; expect: tested
define <2 x float> @src_a_copied_fmuladd_fuses_alike(float %x, float %y) {
  %r = call float @llvm.fmuladd.f32(float %x, float %x, float %y)
  %a = insertelement <2 x float> poison, float %r, i32 0
  %b = insertelement <2 x float> %a, float %r, i32 1
  ret <2 x float> %b
}
define <2 x float> @tgt_a_copied_fmuladd_fuses_alike(float %x, float %y) {
  %r = call float @llvm.fmuladd.f32(float %x, float %x, float %y)
  %s = call float @llvm.fmuladd.f32(float %x, float %x, float %y)
  %a = insertelement <2 x float> poison, float %r, i32 0
  %b = insertelement <2 x float> %a, float %s, i32 1
  ret <2 x float> %b
}

; expect: miscompile (wrong-value)
define float @src_fma_must_fuse(float %x, float %y) {
  %r = call float @llvm.fma.f32(float %x, float %x, float %y)
  ret float %r
}
define float @tgt_fma_must_fuse(float %x, float %y) {
  %p = fmul float %x, %x
  %r = fadd float %p, %y
  ret float %r
}

; expect: inconclusive: the sides differ only where the source is free
define i64 @src_stack_address() {
  %a = alloca i8
  %r = ptrtoint ptr %a to i64
  ret i64 %r
}
define i64 @tgt_stack_address() {
  ret i64 4096
}

; expect: miscompile (wrong-value)
define i1 @src_dead_alloca_is_not_null() {
  %a = alloca i8
  %r = icmp eq ptr %a, null
  call void @llvm.lifetime.start.p0(ptr nonnull %a)
  ret i1 %r
}
define i1 @tgt_dead_alloca_is_not_null() {
  ret i1 true
}

; expect: note: the fault showed only with poison
define i8 @src_only_by_poison(i8 %x) {
  ret i8 0
}
define i8 @tgt_only_by_poison(i8 %x) {
  %r = and i8 %x, 0
  ret i8 %r
}

; expect: miscompile (wrong-value)
define i8 @src_plain_witness_preferred(<16 x i8> %x) {
  ret i8 0
}
define i8 @tgt_plain_witness_preferred(<16 x i8> %x) {
  %all = call i8 @llvm.vector.reduce.and.v16i8(<16 x i8> %x)
  ret i8 %all
}

; expect: note: a store of undef is dropped
define void @src_dropped_store_of_undef(ptr %p) {
  store i8 undef, ptr %p
  ret void
}
define void @tgt_dropped_store_of_undef(ptr %p) {
  ret void
}
