; RUN: opt -passes=loop-vectorize,dce -mtriple=x86_64-unknown-linux-gnu -mcpu=skylake -force-vector-interleave=1 -S %s
; expect on 15 16 19 22: splat-gather
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
define void @uload_cond(i32* noalias %a, i32* noalias %ix, i32* noalias %b, i32* noalias %o, i32* noalias %u, i64 %k) nounwind {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %bp = getelementptr inbounds i32, i32* %b, i64 %i
  %bv = load i32, i32* %bp
  %op = getelementptr inbounds i32, i32* %o, i64 %i
  %c = icmp sgt i32 %bv, 0
  br i1 %c, label %t, label %latch
  t:
  %x = load i32, i32* %u
  %r = add i32 %x, %bv
  store i32 %r, i32* %op
  br label %latch
  latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, 4096
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
