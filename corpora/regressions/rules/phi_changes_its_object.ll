; A phi that starts as null says nothing about the last iteration.

; prover: bounded: proved for %n
define void @src_prev(ptr noalias %to, ptr noalias %from, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %prev = phi ptr [ null, %entry ], [ %p, %latch ]
  %p = getelementptr inbounds i8, ptr %from, i64 %i
  %first = icmp eq i64 %i, 0
  br i1 %first, label %latch, label %copy
copy:
  %x = load i8, ptr %prev
  %q = getelementptr inbounds i8, ptr %to, i64 %i
  store i8 %x, ptr %q
  br label %latch
latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
define void @tgt_prev(ptr noalias %to, ptr noalias %from, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  %left = urem i64 %n, 4
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %first = icmp eq i64 %i, 0
  br i1 %first, label %latch, label %copy
copy:
  %j = add i64 %i, -1
  %prev = getelementptr i8, ptr %from, i64 %j
  %x = load i8, ptr %prev
  %late = icmp uge i64 %i, 40
  %y = select i1 %late, i8 7, i8 %x
  %q = getelementptr inbounds i8, ptr %to, i64 %i
  store i8 %y, ptr %q
  br label %latch
latch:
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
