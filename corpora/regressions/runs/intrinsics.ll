; The intrinsics that move lanes or touch memory. Those that compute lanes are compared with lli.

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => returned <1, 6, 3, 4>
define <4 x i8> @masked_load(ptr %p) {
  %r = call <4 x i8> @llvm.masked.load.v4i8.p0(ptr %p, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, <4 x i8> <i8 5, i8 6, i8 7, i8 8>)
  ret <4 x i8> %r
}

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => returned <4, 6, 1, 1>
define <4 x i8> @gather(ptr %p) {
  %q = getelementptr i8, ptr %p, <4 x i64> <i64 3, i64 2, i64 0, i64 0>
  %r = call <4 x i8> @llvm.masked.gather.v4i8.v4p0(<4 x ptr> %q, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, <4 x i8> <i8 5, i8 6, i8 7, i8 8>)
  ret <4 x i8> %r
}

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => returned <1, 6, 2, 3>
define <4 x i8> @expand(ptr %p) {
  %r = call <4 x i8> @llvm.masked.expandload.v4i8(ptr %p, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, <4 x i8> <i8 5, i8 6, i8 7, i8 8>)
  ret <4 x i8> %r
}

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => +0: i8 [5]
; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => +2: i8 [7, 8]
define void @masked_store(ptr %p) {
  call void @llvm.masked.store.v4i8.p0(<4 x i8> <i8 5, i8 6, i8 7, i8 8>, ptr %p, <4 x i1> <i1 true, i1 false, i1 true, i1 true>)
  ret void
}

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => +0: i8 [8]
; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => +3: i8 [5]
define void @scatter(ptr %p) {
  %q = getelementptr i8, ptr %p, <4 x i64> <i64 3, i64 2, i64 0, i64 0>
  call void @llvm.masked.scatter.v4i8.v4p0(<4 x i8> <i8 5, i8 6, i8 7, i8 8>, <4 x ptr> %q, <4 x i1> <i1 true, i1 false, i1 true, i1 true>)
  ret void
}

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => +0: i8 [5, 7, 8]
define void @compress_store(ptr %p) {
  call void @llvm.masked.compressstore.v4i8(<4 x i8> <i8 5, i8 6, i8 7, i8 8>, ptr %p, <4 x i1> <i1 true, i1 false, i1 true, i1 true>)
  ret void
}

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => returned <1, poison, 3, poison>
define <4 x i8> @vp_load(ptr %p) {
  %r = call <4 x i8> @llvm.vp.load.v4i8.p0(ptr %p, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, i32 3)
  ret <4 x i8> %r
}

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => returned <4, poison, 1, poison>
define <4 x i8> @vp_gather(ptr %p) {
  %q = getelementptr i8, ptr %p, <4 x i64> <i64 3, i64 2, i64 0, i64 0>
  %r = call <4 x i8> @llvm.vp.gather.v4i8.v4p0(<4 x ptr> %q, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, i32 3)
  ret <4 x i8> %r
}

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => returned <7, poison, 3, 1>
define <4 x i8> @strided_load(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 6
  %r = call <4 x i8> @llvm.experimental.vp.strided.load.v4i8.p0.i64(ptr %q, i64 -2, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, i32 4)
  ret <4 x i8> %r
}

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => +2: i8 [7]
define void @vp_store(ptr %p) {
  call void @llvm.vp.store.v4i8.p0(<4 x i8> <i8 5, i8 6, i8 7, i8 8>, ptr %p, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, i32 3)
  ret void
}

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => +0: i8 [7]
define void @vp_scatter(ptr %p) {
  %q = getelementptr i8, ptr %p, <4 x i64> <i64 3, i64 2, i64 0, i64 0>
  call void @llvm.vp.scatter.v4i8.v4p0(<4 x i8> <i8 5, i8 6, i8 7, i8 8>, <4 x ptr> %q, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, i32 3)
  ret void
}

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => +6: i8 [8]
define void @strided_store(ptr %p) {
  call void @llvm.experimental.vp.strided.store.v4i8.p0.i32(<4 x i8> <i8 5, i8 6, i8 7, i8 8>, ptr %p, i32 2, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, i32 4)
  ret void
}

; run: => returned <1, 6, 3, poison>
define <4 x i8> @vp_select() {
  %r = call <4 x i8> @llvm.vp.select.v4i8(<4 x i1> <i1 true, i1 false, i1 true, i1 true>, <4 x i8> <i8 1, i8 2, i8 3, i8 4>, <4 x i8> <i8 5, i8 6, i8 7, i8 8>, i32 3)
  ret <4 x i8> %r
}

; run: => returned <1, 6, 3, 8>
define <4 x i8> @vp_merge() {
  %r = call <4 x i8> @llvm.vp.merge.v4i8(<4 x i1> <i1 true, i1 false, i1 true, i1 true>, <4 x i8> <i8 1, i8 2, i8 3, i8 4>, <4 x i8> <i8 5, i8 6, i8 7, i8 8>, i32 3)
  ret <4 x i8> %r
}

; run: => returned <3, poison, 1, poison>
define <4 x i8> @vp_reverse() {
  %r = call <4 x i8> @llvm.experimental.vp.reverse.v4i8(<4 x i8> <i8 1, i8 2, i8 3, i8 4>, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, i32 3)
  ret <4 x i8> %r
}

; run: 2 => returned <2, 5, 6, poison>
; run: 0 => a splice offset outside the first vector
define <4 x i8> @vp_splice(i32 %n) {
  %r = call <4 x i8> @llvm.experimental.vp.splice.v4i8(<4 x i8> <i8 1, i8 2, i8 3, i8 4>, <4 x i8> <i8 5, i8 6, i8 7, i8 8>, i32 -1, <4 x i1> splat (i1 true), i32 %n, i32 3)
  ret <4 x i8> %r
}

; run: => returned <9, poison, 9, poison>
define <4 x i8> @vp_splat() {
  %r = call <4 x i8> @llvm.experimental.vp.splat.v4i8(i8 9, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, i32 3)
  ret <4 x i8> %r
}

; run: <0, 1, 1, 0> => returned 2
; run: <0, 1, 0, 1> => returned 3
define i32 @vp_first(<4 x i8> %v) {
  %r = call i32 @llvm.vp.cttz.elts.i32.v4i8(<4 x i8> %v, i1 false, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, i32 3)
  ret i32 %r
}

; run: <0, 1, poison, 0> => returned 1
; run: 0 => returned poison
define i32 @first(<4 x i8> %v) {
  %r = call i32 @llvm.experimental.cttz.elts.i32.v4i8(<4 x i8> %v, i1 true)
  ret i32 %r
}

; run: => returned <4, 3, 2, 1>
define <4 x i8> @reverse() {
  %r = call <4 x i8> @llvm.vector.reverse.v4i8(<4 x i8> <i8 1, i8 2, i8 3, i8 4>)
  ret <4 x i8> %r
}

; run: => returned <4, 5, 6, 7>
define <4 x i8> @splice() {
  %r = call <4 x i8> @llvm.vector.splice.v4i8(<4 x i8> <i8 1, i8 2, i8 3, i8 4>, <4 x i8> <i8 5, i8 6, i8 7, i8 8>, i32 -1)
  ret <4 x i8> %r
}

; run: => returned <2, 3, 4, 5>
define <4 x i8> @splice_left() {
  %r = call <4 x i8> @llvm.vector.splice.left.v4i8(<4 x i8> <i8 1, i8 2, i8 3, i8 4>, <4 x i8> <i8 5, i8 6, i8 7, i8 8>, i32 1)
  ret <4 x i8> %r
}

; run: => returned <4, 5, 6, 7>
define <4 x i8> @splice_right() {
  %r = call <4 x i8> @llvm.vector.splice.right.v4i8(<4 x i8> <i8 1, i8 2, i8 3, i8 4>, <4 x i8> <i8 5, i8 6, i8 7, i8 8>, i32 1)
  ret <4 x i8> %r
}

; run: => returned <3, 4>
define <2 x i8> @extract() {
  %r = call <2 x i8> @llvm.vector.extract.v2i8.v4i8(<4 x i8> <i8 1, i8 2, i8 3, i8 4>, i64 2)
  ret <2 x i8> %r
}

; run: => returned <1, 2, 8, 9>
define <4 x i8> @insert() {
  %r = call <4 x i8> @llvm.vector.insert.v4i8.v2i8(<4 x i8> <i8 1, i8 2, i8 3, i8 4>, <2 x i8> <i8 8, i8 9>, i64 2)
  ret <4 x i8> %r
}

; run: => returned <14, 26>
; run: => LLVM allows other outcomes too
define <2 x i8> @partial_add() {
  %r = call <2 x i8> @llvm.vector.partial.reduce.add.v2i8.v4i8(<2 x i8> <i8 10, i8 20>, <4 x i8> <i8 1, i8 2, i8 3, i8 4>)
  ret <2 x i8> %r
}

; run: => returned 7.0
define <1 x float> @partial_fadd() {
  %r = call <1 x float> @llvm.vector.partial.reduce.fadd.v1f32.v2f32(<1 x float> <float 1.0>, <2 x float> <float 2.0, float 4.0>)
  ret <1 x float> %r
}

; run: <true, true, false, false> => returned 2
; run: false => returned 9
define i8 @last_active(<4 x i1> %on) {
  %r = call i8 @llvm.experimental.vector.extract.last.active.v4i8(<4 x i8> <i8 1, i8 2, i8 3, i8 4>, <4 x i1> %on, i8 9)
  ret i8 %r
}

; run: => returned <1, 3, 4, 8>
define <4 x i8> @compress() {
  %r = call <4 x i8> @llvm.experimental.vector.compress.v4i8(<4 x i8> <i8 1, i8 2, i8 3, i8 4>, <4 x i1> <i1 true, i1 false, i1 true, i1 true>, <4 x i8> <i8 5, i8 6, i8 7, i8 8>)
  ret <4 x i8> %r
}

; run: i8[1, 2, 3, 4] => +0: i8 [7]
define void @histogram_add(ptr %p) {
  %q = getelementptr i8, ptr %p, <4 x i64> <i64 3, i64 2, i64 0, i64 0>
  call void @llvm.experimental.vector.histogram.add.v4p0.i8(<4 x ptr> %q, i8 3, <4 x i1> <i1 true, i1 false, i1 true, i1 true>)
  ret void
}

; run: i8[-5, 2, 3, 4] => +0: i8 [-1]
define void @histogram_uadd.sat(ptr %p) {
  %q = getelementptr i8, ptr %p, <4 x i64> <i64 3, i64 2, i64 0, i64 0>
  call void @llvm.experimental.vector.histogram.uadd.sat.v4p0.i8(<4 x ptr> %q, i8 3, <4 x i1> <i1 true, i1 false, i1 true, i1 true>)
  ret void
}

; run: i8[1, 2, 3, 4] => +0: i8 [3]
define void @histogram_umax(ptr %p) {
  %q = getelementptr i8, ptr %p, <4 x i64> <i64 3, i64 2, i64 0, i64 0>
  call void @llvm.experimental.vector.histogram.umax.v4p0.i8(<4 x ptr> %q, i8 3, <4 x i1> <i1 true, i1 false, i1 true, i1 true>)
  ret void
}

; run: i8[-1, 2, 3, 4] => +0: i8 [3]
define void @histogram_umin(ptr %p) {
  %q = getelementptr i8, ptr %p, <4 x i64> <i64 3, i64 2, i64 0, i64 0>
  call void @llvm.experimental.vector.histogram.umin.v4p0.i8(<4 x ptr> %q, i8 3, <4 x i1> <i1 true, i1 false, i1 true, i1 true>)
  ret void
}

; run: => returned 4
define i32 @vscale() vscale_range(4,4) {
  %r = call i32 @llvm.vscale.i32()
  ret i32 %r
}

; run: => returned <0, 1, 2, 3>
define <vscale x 2 x i8> @steps() vscale_range(2,2) {
  %r = call <vscale x 2 x i8> @llvm.stepvector.nxv2i8()
  ret <vscale x 2 x i8> %r
}

; run: 1 | 3 => returned <true, true, false, false>
; run: 254 | 255 => returned <true, false, false, false>
define <4 x i1> @lane_mask(i8 %base, i8 %n) {
  %r = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i8(i8 %base, i8 %n)
  ret <4 x i1> %r
}

; run: 3 => returned 3
; run: 9 => returned 4
define i32 @vector_length(i64 %n) {
  %r = call i32 @llvm.experimental.get.vector.length.i64(i64 %n, i32 4, i1 false)
  ret i32 %r
}

; run: i8[0] | obj1+8 => returned <true, true, false, false>
; run: i8[0] | obj1+0 => returned <true, true, true, true>
; run: i8[0] | obj1-8 => returned <true, true, true, true>
define <4 x i1> @war_mask(ptr %p, ptr %q) {
  %r = call <4 x i1> @llvm.loop.dependence.war.mask.v4i1(ptr %p, ptr %q, i64 4)
  ret <4 x i1> %r
}

; run: i8[0] | obj1+8 => returned <true, true, false, false>
; run: i8[0] | obj1+0 => returned <true, true, true, true>
; run: i8[0] | obj1-8 => returned <true, true, false, false>
define <4 x i1> @raw_mask(ptr %p, ptr %q) {
  %r = call <4 x i1> @llvm.loop.dependence.raw.mask.v4i1(ptr %p, ptr %q, i64 4)
  ret <4 x i1> %r
}

; run: i8[0, 0] | i8[3, poison] => +0: i8 [3, poison]
define void @memcpy(ptr %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 false)
  ret void
}

; run: i8[0, 0] | i8[3, poison] => +0: i8 [3, poison]
define void @memcpy_inline(ptr %p, ptr %q) {
  call void @llvm.memcpy.inline.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 false)
  ret void
}

; run: i8[1, 2, 3] | obj1+1 => +1: i8 [1, 2]
define void @memmove(ptr %p, ptr %q) {
  call void @llvm.memmove.p0.p0.i64(ptr %q, ptr %p, i64 2, i1 false)
  ret void
}

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => +0: i8 [7, 7]
define void @memset(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 7, i64 2, i1 false)
  ret void
}

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] => +0: i8 [7, 7]
define void @memset_inline(ptr %p) {
  call void @llvm.memset.inline.p0.i64(ptr %p, i8 7, i64 2, i1 false)
  ret void
}

; run: i8[1, 2, 3, 4, 5, 6, 7, 8] | obj1+7 => returned obj1+4
define ptr @ptrmask(ptr %p, ptr %q) {
  %r = call ptr @llvm.ptrmask.p0.i64(ptr %q, i64 -4)
  ret ptr %r
}

; run: i8[0] | obj1+7 => returned <obj1+4, poison>
define <2 x ptr> @vp_pointers(ptr %p, <2 x ptr> %q) {
  %i = call <2 x i64> @llvm.vp.ptrtoint.v2i64.v2p0(<2 x ptr> %q, <2 x i1> splat (i1 true), i32 2)
  %j = call <2 x ptr> @llvm.vp.inttoptr.v2p0.v2i64(<2 x i64> %i, <2 x i1> splat (i1 true), i32 2)
  %same = icmp eq <2 x ptr> %j, %q
  %m = call <2 x ptr> @llvm.vp.ptrmask.v2p0.v2i64(<2 x ptr> %q, <2 x i64> splat (i64 -4), <2 x i1> %same, i32 1)
  ret <2 x ptr> %m
}

; run: => returned <0, 1, 2, 3>
define <4 x i8> @interleave2() {
  %r = call <4 x i8> @llvm.vector.interleave2.v4i8(<2 x i8> <i8 0, i8 2>, <2 x i8> <i8 1, i8 3>)
  ret <4 x i8> %r
}

; run: <0, 1, 2, 3> => returned <0, 2, 1, 3>
define { <2 x i8>, <2 x i8> } @deinterleave2(<4 x i8> %v) {
  %r = call { <2 x i8>, <2 x i8> } @llvm.vector.deinterleave2.v4i8(<4 x i8> %v)
  ret { <2 x i8>, <2 x i8> } %r
}

; run: => returned <0, 1, 2, 3, 4, 5>
define <6 x i8> @interleave3() {
  %r = call <6 x i8> @llvm.vector.interleave3.v6i8(<2 x i8> <i8 0, i8 3>, <2 x i8> <i8 1, i8 4>, <2 x i8> <i8 2, i8 5>)
  ret <6 x i8> %r
}

; run: <0, 1, 2, 3, 4, 5> => returned <0, 3, 1, 4, 2, 5>
define { <2 x i8>, <2 x i8>, <2 x i8> } @deinterleave3(<6 x i8> %v) {
  %r = call { <2 x i8>, <2 x i8>, <2 x i8> } @llvm.vector.deinterleave3.v6i8(<6 x i8> %v)
  ret { <2 x i8>, <2 x i8>, <2 x i8> } %r
}

; run: => returned <0, 1, 2, 3, 4, 5, 6, 7>
define <8 x i8> @interleave4() {
  %r = call <8 x i8> @llvm.vector.interleave4.v8i8(<2 x i8> <i8 0, i8 4>, <2 x i8> <i8 1, i8 5>, <2 x i8> <i8 2, i8 6>, <2 x i8> <i8 3, i8 7>)
  ret <8 x i8> %r
}

; run: <0, 1, 2, 3, 4, 5, 6, 7> => returned <0, 4, 1, 5, 2, 6, 3, 7>
define { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } @deinterleave4(<8 x i8> %v) {
  %r = call { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } @llvm.vector.deinterleave4.v8i8(<8 x i8> %v)
  ret { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } %r
}

; run: => returned <0, 1, 2, 3, 4, 5, 6, 7, 8, 9>
define <10 x i8> @interleave5() {
  %r = call <10 x i8> @llvm.vector.interleave5.v10i8(<2 x i8> <i8 0, i8 5>, <2 x i8> <i8 1, i8 6>, <2 x i8> <i8 2, i8 7>, <2 x i8> <i8 3, i8 8>, <2 x i8> <i8 4, i8 9>)
  ret <10 x i8> %r
}

; run: <0, 1, 2, 3, 4, 5, 6, 7, 8, 9> => returned <0, 5, 1, 6, 2, 7, 3, 8, 4, 9>
define { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } @deinterleave5(<10 x i8> %v) {
  %r = call { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } @llvm.vector.deinterleave5.v10i8(<10 x i8> %v)
  ret { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } %r
}

; run: => returned <0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11>
define <12 x i8> @interleave6() {
  %r = call <12 x i8> @llvm.vector.interleave6.v12i8(<2 x i8> <i8 0, i8 6>, <2 x i8> <i8 1, i8 7>, <2 x i8> <i8 2, i8 8>, <2 x i8> <i8 3, i8 9>, <2 x i8> <i8 4, i8 10>, <2 x i8> <i8 5, i8 11>)
  ret <12 x i8> %r
}

; run: <0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11> => returned <0, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11>
define { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } @deinterleave6(<12 x i8> %v) {
  %r = call { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } @llvm.vector.deinterleave6.v12i8(<12 x i8> %v)
  ret { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } %r
}

; run: => returned <0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13>
define <14 x i8> @interleave7() {
  %r = call <14 x i8> @llvm.vector.interleave7.v14i8(<2 x i8> <i8 0, i8 7>, <2 x i8> <i8 1, i8 8>, <2 x i8> <i8 2, i8 9>, <2 x i8> <i8 3, i8 10>, <2 x i8> <i8 4, i8 11>, <2 x i8> <i8 5, i8 12>, <2 x i8> <i8 6, i8 13>)
  ret <14 x i8> %r
}

; run: <0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13> => returned <0, 7, 1, 8, 2, 9, 3, 10, 4, 11, 5, 12, 6, 13>
define { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } @deinterleave7(<14 x i8> %v) {
  %r = call { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } @llvm.vector.deinterleave7.v14i8(<14 x i8> %v)
  ret { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } %r
}

; run: => returned <0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15>
define <16 x i8> @interleave8() {
  %r = call <16 x i8> @llvm.vector.interleave8.v16i8(<2 x i8> <i8 0, i8 8>, <2 x i8> <i8 1, i8 9>, <2 x i8> <i8 2, i8 10>, <2 x i8> <i8 3, i8 11>, <2 x i8> <i8 4, i8 12>, <2 x i8> <i8 5, i8 13>, <2 x i8> <i8 6, i8 14>, <2 x i8> <i8 7, i8 15>)
  ret <16 x i8> %r
}

; run: <0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15> => returned <0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15>
define { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } @deinterleave8(<16 x i8> %v) {
  %r = call { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } @llvm.vector.deinterleave8.v16i8(<16 x i8> %v)
  ret { <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8>, <2 x i8> } %r
}

@local = thread_local global double 2.5

; run: => returned <5, 2.5>
define { i8, double } @identities() {
  %a = call i8 @llvm.expect.i8(i8 5, i8 0)
  %b = call i8 @llvm.expect.with.probability.i8(i8 %a, i8 0, double 0.5)
  %c = call i8 @llvm.ssa.copy.i8(i8 %b)
  %p = call ptr @llvm.threadlocal.address.p0(ptr @local)
  %x = load double, ptr %p
  %y = call double @llvm.arithmetic.fence.f64(double %x)
  %first = insertvalue { i8, double } poison, i8 %c, 0
  %r = insertvalue { i8, double } %first, double %y, 1
  ret { i8, double } %r
}

; run: => finished
define void @without_effect() {
  call void @llvm.donothing()
  call void @llvm.sideeffect()
  call void @llvm.prefetch.p0(ptr null, i32 0, i32 0, i32 1)
  call void @llvm.pseudoprobe(i64 1, i64 1, i32 0, i64 -1)
  call void (...) @llvm.fake.use(i8 poison)
  call void @llvm.dbg.value(metadata i8 0, metadata !0, metadata !0)
  call void @llvm.dbg.declare(metadata ptr null, metadata !0, metadata !0)
  call void @llvm.dbg.assign(metadata i8 0, metadata !0, metadata !0, metadata !0, metadata ptr null, metadata !0)
  call void @llvm.dbg.label(metadata !0)
  ret void
}

!0 = !{}
