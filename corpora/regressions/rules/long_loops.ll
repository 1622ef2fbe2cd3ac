; Vectorized loops that are right, and the same with a fault that only a long run shows.

; prover: proved
define i32 @src_right(ptr noalias %to, ptr noalias %from, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load i32, ptr %p, align 4
  %q = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %x, ptr %q, align 4
  %sum.next = add i32 %sum, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  ret i32 %r
}
define i32 @tgt_right(ptr noalias %to, ptr noalias %from, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %check, label %exit
check:
  %few = icmp ult i64 %n, 4
  %left = urem i64 %n, 4
  %whole = sub i64 %n, %left
  br i1 %few, label %loop, label %body
body:
  %index = phi i64 [ 0, %check ], [ %index.next, %body ]
  %sums = phi <4 x i32> [ zeroinitializer, %check ], [ %sums.next, %body ]
  %vp = getelementptr inbounds i32, ptr %from, i64 %index
  %v = load <4 x i32>, ptr %vp, align 4
  %vq = getelementptr inbounds i32, ptr %to, i64 %index
  store <4 x i32> %v, ptr %vq, align 4
  %sums.next = add <4 x i32> %sums, %v
  %index.next = add i64 %index, 4
  %last = icmp eq i64 %index.next, %whole
  br i1 %last, label %middle, label %body
middle:
  %total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %sums.next)
  %all = icmp eq i64 %n, %whole
  br i1 %all, label %exit, label %loop
loop:
  %i = phi i64 [ 0, %check ], [ %whole, %middle ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %check ], [ %total, %middle ], [ %sum.next, %loop ]
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load i32, ptr %p, align 4
  %q = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %x, ptr %q, align 4
  %sum.next = add i32 %sum, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = phi i32 [ 0, %entry ], [ %total, %middle ], [ %sum.next, %loop ]
  ret i32 %r
}

; prover: miscompile
define i32 @src_index_of_8_bits(ptr noalias %to, ptr noalias %from, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load i32, ptr %p, align 4
  %q = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %x, ptr %q, align 4
  %sum.next = add i32 %sum, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  ret i32 %r
}
define i32 @tgt_index_of_8_bits(ptr noalias %to, ptr noalias %from, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %check, label %exit
check:
  %few = icmp ult i64 %n, 4
  %left = urem i64 %n, 4
  %whole = sub i64 %n, %left
  br i1 %few, label %loop, label %body
body:
  %index = phi i64 [ 0, %check ], [ %index.next, %body ]
  %sums = phi <4 x i32> [ zeroinitializer, %check ], [ %sums.next, %body ]
  %vp = getelementptr inbounds i32, ptr %from, i64 %index
  %v = load <4 x i32>, ptr %vp, align 4
  %narrow = trunc i64 %index to i8
  %wide = zext i8 %narrow to i64
  %vq = getelementptr inbounds i32, ptr %to, i64 %wide
  store <4 x i32> %v, ptr %vq, align 4
  %sums.next = add <4 x i32> %sums, %v
  %index.next = add i64 %index, 4
  %last = icmp eq i64 %index.next, %whole
  br i1 %last, label %middle, label %body
middle:
  %total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %sums.next)
  %all = icmp eq i64 %n, %whole
  br i1 %all, label %exit, label %loop
loop:
  %i = phi i64 [ 0, %check ], [ %whole, %middle ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %check ], [ %total, %middle ], [ %sum.next, %loop ]
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load i32, ptr %p, align 4
  %q = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %x, ptr %q, align 4
  %sum.next = add i32 %sum, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = phi i32 [ 0, %entry ], [ %total, %middle ], [ %sum.next, %loop ]
  ret i32 %r
}

; prover: miscompile
define i32 @src_index_of_16_bits(ptr noalias %to, ptr noalias %from, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load i32, ptr %p, align 4
  %q = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %x, ptr %q, align 4
  %sum.next = add i32 %sum, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  ret i32 %r
}
define i32 @tgt_index_of_16_bits(ptr noalias %to, ptr noalias %from, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %check, label %exit
check:
  %few = icmp ult i64 %n, 4
  %left = urem i64 %n, 4
  %whole = sub i64 %n, %left
  br i1 %few, label %loop, label %body
body:
  %index = phi i64 [ 0, %check ], [ %index.next, %body ]
  %sums = phi <4 x i32> [ zeroinitializer, %check ], [ %sums.next, %body ]
  %vp = getelementptr inbounds i32, ptr %from, i64 %index
  %v = load <4 x i32>, ptr %vp, align 4
  %narrow = trunc i64 %index to i16
  %wide = zext i16 %narrow to i64
  %vq = getelementptr inbounds i32, ptr %to, i64 %wide
  store <4 x i32> %v, ptr %vq, align 4
  %sums.next = add <4 x i32> %sums, %v
  %index.next = add i64 %index, 4
  %last = icmp eq i64 %index.next, %whole
  br i1 %last, label %middle, label %body
middle:
  %total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %sums.next)
  %all = icmp eq i64 %n, %whole
  br i1 %all, label %exit, label %loop
loop:
  %i = phi i64 [ 0, %check ], [ %whole, %middle ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %check ], [ %total, %middle ], [ %sum.next, %loop ]
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load i32, ptr %p, align 4
  %q = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %x, ptr %q, align 4
  %sum.next = add i32 %sum, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = phi i32 [ 0, %entry ], [ %total, %middle ], [ %sum.next, %loop ]
  ret i32 %r
}

; prover: miscompile (wrong-value)
define i32 @src_one_turn_is_lost(ptr noalias %to, ptr noalias %from, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load i32, ptr %p, align 4
  %q = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %x, ptr %q, align 4
  %sum.next = add i32 %sum, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  ret i32 %r
}
define i32 @tgt_one_turn_is_lost(ptr noalias %to, ptr noalias %from, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %check, label %exit
check:
  %few = icmp ult i64 %n, 4
  %left = urem i64 %n, 4
  %whole = sub i64 %n, %left
  br i1 %few, label %loop, label %body
body:
  %index = phi i64 [ 0, %check ], [ %index.next, %body ]
  %sums = phi <4 x i32> [ zeroinitializer, %check ], [ %sums.next, %body ]
  %vp = getelementptr inbounds i32, ptr %from, i64 %index
  %v = load <4 x i32>, ptr %vp, align 4
  %lost = icmp eq i64 %index, 70000
  %kept = select i1 %lost, <4 x i32> zeroinitializer, <4 x i32> %v
  %vq = getelementptr inbounds i32, ptr %to, i64 %index
  store <4 x i32> %v, ptr %vq, align 4
  %sums.next = add <4 x i32> %sums, %kept
  %index.next = add i64 %index, 4
  %last = icmp eq i64 %index.next, %whole
  br i1 %last, label %middle, label %body
middle:
  %total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %sums.next)
  %all = icmp eq i64 %n, %whole
  br i1 %all, label %exit, label %loop
loop:
  %i = phi i64 [ 0, %check ], [ %whole, %middle ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %check ], [ %total, %middle ], [ %sum.next, %loop ]
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load i32, ptr %p, align 4
  %q = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %x, ptr %q, align 4
  %sum.next = add i32 %sum, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = phi i32 [ 0, %entry ], [ %total, %middle ], [ %sum.next, %loop ]
  ret i32 %r
}

; prover: miscompile (wrong-memory)
define i32 @src_late_remainder(ptr noalias %to, ptr noalias %from, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load i32, ptr %p, align 4
  %q = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %x, ptr %q, align 4
  %sum.next = add i32 %sum, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  ret i32 %r
}
define i32 @tgt_late_remainder(ptr noalias %to, ptr noalias %from, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %check, label %exit
check:
  %few = icmp ult i64 %n, 4
  %left = urem i64 %n, 4
  %whole = sub i64 %n, %left
  br i1 %few, label %loop, label %body
body:
  %index = phi i64 [ 0, %check ], [ %index.next, %body ]
  %sums = phi <4 x i32> [ zeroinitializer, %check ], [ %sums.next, %body ]
  %vp = getelementptr inbounds i32, ptr %from, i64 %index
  %v = load <4 x i32>, ptr %vp, align 4
  %vq = getelementptr inbounds i32, ptr %to, i64 %index
  store <4 x i32> %v, ptr %vq, align 4
  %sums.next = add <4 x i32> %sums, %v
  %index.next = add i64 %index, 4
  %last = icmp eq i64 %index.next, %whole
  br i1 %last, label %middle, label %body
middle:
  %total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %sums.next)
  %all = icmp eq i64 %n, %whole
  br i1 %all, label %exit, label %loop
loop:
  %i = phi i64 [ 0, %check ], [ %whole, %middle ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %check ], [ %total, %middle ], [ %sum.next, %loop ]
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load i32, ptr %p, align 4
  %late = icmp eq i64 %i, 1301
  %y = select i1 %late, i32 7, i32 %x
  %q = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %y, ptr %q, align 4
  %sum.next = add i32 %sum, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = phi i32 [ 0, %entry ], [ %total, %middle ], [ %sum.next, %loop ]
  ret i32 %r
}

; prover: no proof for every trip count: it cannot show that the target is defined and refines the source from %body on
define i32 @src_too_late_to_run(ptr noalias %to, ptr noalias %from, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load i32, ptr %p, align 4
  %q = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %x, ptr %q, align 4
  %sum.next = add i32 %sum, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  ret i32 %r
}
define i32 @tgt_too_late_to_run(ptr noalias %to, ptr noalias %from, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %check, label %exit
check:
  %few = icmp ult i64 %n, 4
  %left = urem i64 %n, 4
  %whole = sub i64 %n, %left
  br i1 %few, label %loop, label %body
body:
  %index = phi i64 [ 0, %check ], [ %index.next, %body ]
  %sums = phi <4 x i32> [ zeroinitializer, %check ], [ %sums.next, %body ]
  %vp = getelementptr inbounds i32, ptr %from, i64 %index
  %v = load <4 x i32>, ptr %vp, align 4
  %lost = icmp eq i64 %index, 1099511627776
  %kept = select i1 %lost, <4 x i32> zeroinitializer, <4 x i32> %v
  %vq = getelementptr inbounds i32, ptr %to, i64 %index
  store <4 x i32> %v, ptr %vq, align 4
  %sums.next = add <4 x i32> %sums, %kept
  %index.next = add i64 %index, 4
  %last = icmp eq i64 %index.next, %whole
  br i1 %last, label %middle, label %body
middle:
  %total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %sums.next)
  %all = icmp eq i64 %n, %whole
  br i1 %all, label %exit, label %loop
loop:
  %i = phi i64 [ 0, %check ], [ %whole, %middle ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %check ], [ %total, %middle ], [ %sum.next, %loop ]
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load i32, ptr %p, align 4
  %q = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %x, ptr %q, align 4
  %sum.next = add i32 %sum, %x
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %r = phi i32 [ 0, %entry ], [ %total, %middle ], [ %sum.next, %loop ]
  ret i32 %r
}

declare i32 @llvm.vector.reduce.add.v4i32(<4 x i32>)
