; A phi of the target that starts as null comes to hold an argument.

; prover: miscompile
define ptr @src_bare(ptr captures(address) %p, i64 noundef %n) {
entry:
  %a = ptrtoint ptr %p to i64
  %bare = getelementptr i8, ptr null, i64 %a
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %q = phi ptr [ null, %entry ], [ %q.next, %loop ]
  %late = icmp ugt i64 %i, 40
  %q.next = select i1 %late, ptr %bare, ptr null
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret ptr %q
}
define ptr @tgt_bare(ptr captures(address) %p, i64 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %q = phi ptr [ null, %entry ], [ %q.next, %loop ]
  %late = icmp ugt i64 %i, 40
  %q.next = select i1 %late, ptr %p, ptr null
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret ptr %q
}
