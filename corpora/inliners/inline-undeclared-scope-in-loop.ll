; RUN: opt -passes=inline -S %s
; expect: -O2` turns this into a wrong result
; fault: A callee's scope that has no declaration gets none, so in a loop it spans what were several calls.
target triple = "x86_64-unknown-linux-gnu"

define internal void @callee(ptr %to, ptr %from) {
  %x = load i32, ptr %from, !noalias !0
  %y = add i32 %x, 1
  store i32 %y, ptr %to, !alias.scope !0
  ret void
}

define void @f(ptr %a, ptr %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %a, i64 %i
  %from = getelementptr inbounds i32, ptr %b, i64 %i
  call void @callee(ptr %to, ptr %from)
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 4
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
