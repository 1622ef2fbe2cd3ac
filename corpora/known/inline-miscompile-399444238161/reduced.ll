; RUN: opt -passes=inline -S %s
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i32 @f0(ptr %p) {
entry:
  %load = load i32, ptr %p, align 4
  ret i32 %load
}

define i32 @f1(ptr %p0, ptr %p1) {
entry:
  %call = call i32 @f0(ptr %p1), !noalias !0
  store i32 5, ptr %p0, align 4, !alias.scope !0
  ret i32 %call
}

define void @f2(ptr %p0, ptr %p1, ptr %p2, i32 %x) {
entry:
  br label %loop

loop:
  %phi0 = phi i32 [ %add, %loop ], [ 0, %entry ]
  %phi1 = phi ptr [ %phi2, %loop ], [ %p1, %entry ]
  %phi2 = phi ptr [ %phi1, %loop ], [ %p0, %entry ]
  %call = call i32 @f1(ptr %phi2, ptr %phi1)
  store i32 %call, ptr %p2, align 4
  %add = add i32 %phi0, 1
  %icmp = icmp ult i32 %add, %x
  br i1 %icmp, label %loop, label %exit

exit:
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
