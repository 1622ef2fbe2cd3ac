; A step of the source is not known until it is shown.

; prover: bounded: proved for %n
define i64 @src_evl(i64 noundef %n) vscale_range(1,1) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %k = phi i64 [ 0, %entry ], [ %k.next, %loop ]
  %four = shl i64 %i, 2
  %ok = icmp eq i64 %k, %four
  call void @llvm.assume(i1 %ok)
  %evl = call i32 @llvm.experimental.get.vector.length.i64(i64 1000, i32 4, i1 false)
  %step = zext i32 %evl to i64
  %k.next = add i64 %k, %step
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = phi i64 [ 0, %entry ], [ %i, %loop ]
  ret i64 %r
}
define i64 @tgt_evl(i64 noundef %n) vscale_range(1,1) {
entry:
  %any = icmp sgt i64 %n, 0
  %left = urem i64 %n, 4
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %late = icmp uge i64 %i, 40
  %y = select i1 %late, i64 7, i64 %i
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = phi i64 [ 0, %entry ], [ %y, %loop ]
  ret i64 %r
}
