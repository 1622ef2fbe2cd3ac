; Where poison and undef arise, and how far they spread.

; run: <127, 1> => returned <poison, 2>
define <2 x i8> @per_lane(<2 x i8> %a) {
  %r = add nsw <2 x i8> %a, splat (i8 1)
  ret <2 x i8> %r
}

; run: true | 1 | poison => returned 1
; run: false | 1 | poison => returned poison
; run: poison | 1 | 1 => returned poison
define i8 @select(i1 %c, i8 %a, i8 %b) {
  %r = select i1 %c, i8 %a, i8 %b
  ret i8 %r
}

; run: poison => returned poison
define i8 @and_does_not_shield(i8 %a) {
  %r = and i8 %a, 0
  ret i8 %r
}

; run: poison => LLVM allows other outcomes too
; run: 4 => returned 4
define i8 @freeze(i8 %a) {
  %r = freeze i8 %a
  ret i8 %r
}

; run: <1, poison, 3, 4> => returned <poison, 1027>
define <2 x i16> @bitcast_spreads(<4 x i8> %a) {
  %r = bitcast <4 x i8> %a to <2 x i16>
  ret <2 x i16> %r
}

; run: i8[1, poison, 3, 4] => returned <poison, 1027>
define <2 x i16> @load_spreads(ptr %p) {
  %r = load <2 x i16>, ptr %p, align 1
  ret <2 x i16> %r
}

; run: => returned undef
define i32 @uninitialised() {
  %a = alloca i32
  %r = load i32, ptr %a
  ret i32 %r
}

; run: => returned undef
define i8 @lifetime_starts_afresh() {
  %a = alloca i8
  call void @llvm.lifetime.start.p0(ptr %a)
  store i8 1, ptr %a
  call void @llvm.lifetime.start.p0(ptr %a)
  %r = load i8, ptr %a
  ret i8 %r
}

; run: <1, 2> | 2 => returned poison
; run: <1, 2> | 1 => returned 2
define i8 @extract(<2 x i8> %v, i32 %i) {
  %r = extractelement <2 x i8> %v, i32 %i
  ret i8 %r
}

; run: <1, 2> | 2 => returned <poison, poison>
; run: <1, 2> | 1 => returned <1, 9>
define <2 x i8> @insert(<2 x i8> %v, i32 %i) {
  %r = insertelement <2 x i8> %v, i8 9, i32 %i
  ret <2 x i8> %r
}

; run: <1, 2> => returned <2, poison, undef>
define <3 x i8> @shuffle(<2 x i8> %v) {
  %r = shufflevector <2 x i8> %v, <2 x i8> undef, <3 x i32> <i32 1, i32 poison, i32 2>
  ret <3 x i8> %r
}

; run: i8[0; 4] | 4 | 0 => returned obj1+4
; run: i8[0; 4] | 5 | 0 => returned poison
; run: i8[0; 4] | 5 | -2 => returned poison
; run: i8[0; 4] | 0 | 3 => returned obj1+3
; run: null | 0 | 0 => returned null
; run: null | 0 | 1 => returned poison
define ptr @inbounds(ptr %p, i8 %i, i64 %j) {
  %r = getelementptr inbounds [1 x i8], ptr %p, i8 %i, i64 %j
  ret ptr %r
}

; run: i8[0] | -1 => returned poison
; run: i8[0] | 9 => returned obj1+9
define ptr @no_unsigned_wrap(ptr %p, i64 %i) {
  %r = getelementptr nuw i8, ptr %p, i64 %i
  ret ptr %r
}

; run: i8[0] | 0x4000000000000000 => returned poison
; run: i8[0] | -1 => returned obj1-2
define ptr @no_signed_wrap(ptr %p, i64 %i) {
  %r = getelementptr nusw i16, ptr %p, i64 %i
  ret ptr %r
}

; run: inf | -inf => returned poison
; run: inf | 1 => returned inf
define float @nnan(float %a, float %b) {
  %r = fadd nnan float %a, %b
  ret float %r
}

; run: 3e38 => returned poison
define float @ninf(float %a) {
  %r = fadd ninf float %a, %a
  ret float %r
}

; run: 127.9 => returned 127
; run: -128.9 => returned -128
; run: 128 => returned poison
; run: nan:0x7fc00000 => returned poison
define i8 @to_int(float %a) {
  %r = fptosi float %a to i8
  ret i8 %r
}

; run: nan:0x7f800001 => returned nan:0xff800001
define float @fneg_keeps_bits(float %a) {
  %r = fneg float %a
  ret float %r
}

; run: i8[4] => returned poison
; run: i8[3] => returned 3
define i8 @range(ptr %p) {
  %r = load i8, ptr %p, !range !0
  ret i8 %r
}

; run: null => returned poison
define ptr @nonnull(ptr nonnull %p) {
  ret ptr %p
}

; run: -0.0 => returned poison
; run: 0.0 => returned 0.0
define half @nofpclass(half nofpclass(nzero) %a) {
  ret half %a
}

!0 = !{i8 0, i8 4}
