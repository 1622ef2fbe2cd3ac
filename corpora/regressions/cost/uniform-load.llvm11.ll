; What LLVM 11 makes of uniform-load.ll.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; Function Attrs: nounwind
define void @uload(i32* noalias %a, i32* noalias %ix, i32* noalias %b, i32* noalias %o, i32* noalias %u, i64 %k) #0 {
entry:
  br i1 false, label %scalar.ph, label %vector.ph

vector.ph:                                        ; preds = %entry
  br label %vector.body

vector.body:                                      ; preds = %vector.body, %vector.ph
  %index = phi i64 [ 0, %vector.ph ], [ %index.next, %vector.body ]
  %0 = add i64 %index, 0
  %1 = getelementptr inbounds i32, i32* %b, i64 %0
  %2 = getelementptr inbounds i32, i32* %1, i32 0
  %3 = bitcast i32* %2 to <8 x i32>*
  %wide.load = load <8 x i32>, <8 x i32>* %3, align 4
  %4 = getelementptr inbounds i32, i32* %o, i64 %0
  %5 = load i32, i32* %u, align 4
  %6 = load i32, i32* %u, align 4
  %7 = load i32, i32* %u, align 4
  %8 = load i32, i32* %u, align 4
  %9 = load i32, i32* %u, align 4
  %10 = load i32, i32* %u, align 4
  %11 = load i32, i32* %u, align 4
  %12 = load i32, i32* %u, align 4
  %13 = insertelement <8 x i32> undef, i32 %5, i32 0
  %14 = insertelement <8 x i32> %13, i32 %6, i32 1
  %15 = insertelement <8 x i32> %14, i32 %7, i32 2
  %16 = insertelement <8 x i32> %15, i32 %8, i32 3
  %17 = insertelement <8 x i32> %16, i32 %9, i32 4
  %18 = insertelement <8 x i32> %17, i32 %10, i32 5
  %19 = insertelement <8 x i32> %18, i32 %11, i32 6
  %20 = insertelement <8 x i32> %19, i32 %12, i32 7
  %21 = add <8 x i32> %20, %wide.load
  %22 = getelementptr inbounds i32, i32* %4, i32 0
  %23 = bitcast i32* %22 to <8 x i32>*
  store <8 x i32> %21, <8 x i32>* %23, align 4
  %index.next = add i64 %index, 8
  %24 = icmp eq i64 %index.next, 4096
  br i1 %24, label %middle.block, label %vector.body, !llvm.loop !0

middle.block:                                     ; preds = %vector.body
  %cmp.n = icmp eq i64 4096, 4096
  br i1 %cmp.n, label %exit, label %scalar.ph

scalar.ph:                                        ; preds = %middle.block, %entry
  %bc.resume.val = phi i64 [ 4096, %middle.block ], [ 0, %entry ]
  br label %loop

loop:                                             ; preds = %latch, %scalar.ph
  %i = phi i64 [ %bc.resume.val, %scalar.ph ], [ %i.next, %latch ]
  %bp = getelementptr inbounds i32, i32* %b, i64 %i
  %bv = load i32, i32* %bp, align 4
  %op = getelementptr inbounds i32, i32* %o, i64 %i
  %x = load i32, i32* %u, align 4
  %r = add i32 %x, %bv
  store i32 %r, i32* %op, align 4
  br label %latch

latch:                                            ; preds = %loop
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, 4096
  br i1 %done, label %exit, label %loop, !llvm.loop !2

exit:                                             ; preds = %middle.block, %latch
  ret void
}

attributes #0 = { nounwind "target-cpu"="skylake" }

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.isvectorized", i32 1}
!2 = distinct !{!2, !3, !1}
!3 = !{!"llvm.loop.unroll.runtime.disable"}
