; RUN: opt -passes=verify -mattr=+sve -S %s
; expect on 19 22: split-gather, plausible
target triple = "aarch64-unknown-linux-gnu"
%c = type { { float, float } }
define <vscale x 4 x float> @orig(ptr %p, <vscale x 4 x i32> %i, <vscale x 4 x i1> %m) {
  %e = sext <vscale x 4 x i32> %i to <vscale x 4 x i64>
  %g = getelementptr inbounds [10000 x %c], ptr %p, i64 0, <vscale x 4 x i64> %e
  %r = call <vscale x 4 x float> @llvm.masked.gather.nxv4f32.nxv4p0(<vscale x 4 x ptr> %g, i32 4, <vscale x 4 x i1> %m, <vscale x 4 x float> poison)
  ret <vscale x 4 x float> %r
}
define <vscale x 4 x float> @rewritten(ptr %p, <vscale x 4 x i32> %i, <vscale x 4 x i1> %m) {
  %s = shl nsw <vscale x 4 x i32> %i, splat (i32 1)
  %e = sext <vscale x 4 x i32> %s to <vscale x 4 x i64>
  %g = getelementptr inbounds float, ptr %p, <vscale x 4 x i64> %e
  %r = call <vscale x 4 x float> @llvm.masked.gather.nxv4f32.nxv4p0(<vscale x 4 x ptr> %g, i32 4, <vscale x 4 x i1> %m, <vscale x 4 x float> poison)
  ret <vscale x 4 x float> %r
}
declare <vscale x 4 x float> @llvm.masked.gather.nxv4f32.nxv4p0(<vscale x 4 x ptr>, i32, <vscale x 4 x i1>, <vscale x 4 x float>)
