; RUN: mlir-translate --import-llvm %s | mlir-opt --inline='default-pipeline=' | mlir-translate --mlir-to-llvmir
; expect: parallel_accesses
; fault: All iterations share one byval copy, with no lifetime markers, and its accesses get the call's access group.
define internal void @callee(ptr byval(i32) align 4 %v) {
  store i32 1, ptr %v
  ret void
}

define void @f(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @callee(ptr byval(i32) align 4 %p), !llvm.access.group !0
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %loop, label %exit, !llvm.loop !1
exit:
  ret void
}

!0 = distinct !{}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.parallel_accesses", !0}
