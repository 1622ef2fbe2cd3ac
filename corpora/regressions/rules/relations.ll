; Loops that need the less common relations, each right and then wrong in one place.
; Most of the faults lie past the bounds of unrolling, so only induction can turn them down.

; The last index has another term on each side, and is stored where it may overlap the array.
; prover: proved
define void @src_stored_live_out(ptr %to, ptr %out, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  %even = and i64 %n, 3
  %fits = icmp eq i64 %even, 0
  %go = and i1 %any, %fits
  br i1 %go, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 7, ptr %p, align 4
  %next = add nuw nsw i64 %i, 1
  %end = icmp eq i64 %next, %n
  br i1 %end, label %exit, label %loop
exit:
  store i64 %i, ptr %out, align 1
  br label %done
done:
  ret void
}
define void @tgt_stored_live_out(ptr %to, ptr %out, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  %even = and i64 %n, 3
  %fits = icmp eq i64 %even, 0
  %go = and i1 %any, %fits
  br i1 %go, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i32, ptr %to, i64 %i
  store <4 x i32> splat (i32 7), ptr %p, align 4
  %next = add nuw i64 %i, 4
  %end = icmp eq i64 %next, %n
  br i1 %end, label %exit, label %loop
exit:
  %last = add i64 %n, -1
  store i64 %last, ptr %out, align 1
  br label %done
done:
  ret void
}

; prover: miscompile
define void @src_live_out_of_16_bits(ptr %to, ptr %out, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  %even = and i64 %n, 3
  %fits = icmp eq i64 %even, 0
  %go = and i1 %any, %fits
  br i1 %go, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 7, ptr %p, align 4
  %next = add nuw nsw i64 %i, 1
  %end = icmp eq i64 %next, %n
  br i1 %end, label %exit, label %loop
exit:
  store i64 %i, ptr %out, align 1
  br label %done
done:
  ret void
}
define void @tgt_live_out_of_16_bits(ptr %to, ptr %out, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  %even = and i64 %n, 3
  %fits = icmp eq i64 %even, 0
  %go = and i1 %any, %fits
  br i1 %go, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i32, ptr %to, i64 %i
  store <4 x i32> splat (i32 7), ptr %p, align 4
  %next = add nuw i64 %i, 4
  %end = icmp eq i64 %next, %n
  br i1 %end, label %exit, label %loop
exit:
  %wide = add i64 %n, -1
  %last = and i64 %wide, 65535
  store i64 %last, ptr %out, align 1
  br label %done
done:
  ret void
}

; prover: miscompile
define void @src_live_out_with_poison(ptr %to, ptr %out, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  %even = and i64 %n, 3
  %fits = icmp eq i64 %even, 0
  %go = and i1 %any, %fits
  br i1 %go, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 7, ptr %p, align 4
  %next = add nuw nsw i64 %i, 1
  %end = icmp eq i64 %next, %n
  br i1 %end, label %exit, label %loop
exit:
  store i64 %i, ptr %out, align 1
  br label %done
done:
  ret void
}
define void @tgt_live_out_with_poison(ptr %to, ptr %out, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  %even = and i64 %n, 3
  %fits = icmp eq i64 %even, 0
  %go = and i1 %any, %fits
  br i1 %go, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i32, ptr %to, i64 %i
  store <4 x i32> splat (i32 7), ptr %p, align 4
  %next = add nuw i64 %i, 4
  %end = icmp eq i64 %next, %n
  br i1 %end, label %exit, label %loop
exit:
  %low = trunc nuw i64 %n to i8
  %zero = and i8 %low, 0
  %none = zext i8 %zero to i64
  %less = add i64 %n, -1
  %last = or i64 %less, %none
  store i64 %last, ptr %out, align 1
  br label %done
done:
  ret void
}

; prover: miscompile
define void @src_live_out_stored_too_soon(ptr %to, ptr %out, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  %even = and i64 %n, 3
  %fits = icmp eq i64 %even, 0
  %go = and i1 %any, %fits
  br i1 %go, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 7, ptr %p, align 4
  %next = add nuw nsw i64 %i, 1
  %end = icmp eq i64 %next, %n
  br i1 %end, label %exit, label %loop
exit:
  store i64 %i, ptr %out, align 1
  br label %done
done:
  ret void
}
define void @tgt_live_out_stored_too_soon(ptr %to, ptr %out, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  %even = and i64 %n, 3
  %fits = icmp eq i64 %even, 0
  %go = and i1 %any, %fits
  br i1 %go, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i32, ptr %to, i64 %i
  %last = add i64 %i, 3
  store i64 %last, ptr %out, align 1
  store <4 x i32> splat (i32 7), ptr %p, align 4
  %next = add nuw i64 %i, 4
  %end = icmp eq i64 %next, %n
  br i1 %end, label %exit, label %loop
exit:
  br label %done
done:
  ret void
}

; A phi that is a narrower counter, extended, counts only until that wraps.
; prover: proved
define void @src_widened_counter(ptr noalias %to, i64 noundef %m) {
entry:
  %n = and i64 %m, 254
  %any = icmp ne i64 %n, 0
  br i1 %any, label %loop, label %done
loop:
  %count = phi i64 [ 0, %entry ], [ %next, %loop ]
  %narrow = phi i8 [ 0, %entry ], [ %narrow.next, %loop ]
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %p = getelementptr inbounds i64, ptr %to, i64 %count
  store i64 %i, ptr %p, align 8
  %narrow.next = add i8 %narrow, 1
  %i.next = zext i8 %narrow.next to i64
  %next = add i64 %count, 1
  %end = icmp eq i64 %next, %n
  br i1 %end, label %done, label %loop
done:
  ret void
}
define void @tgt_widened_counter(ptr noalias %to, i64 noundef %m) {
entry:
  %n = and i64 %m, 254
  %left = urem i64 %n, 2
  %any = icmp ne i64 %n, 0
  br i1 %any, label %loop, label %done
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %is = phi <2 x i64> [ <i64 0, i64 1>, %entry ], [ %is.next, %loop ]
  %p = getelementptr inbounds i64, ptr %to, i64 %index
  store <2 x i64> %is, ptr %p, align 8
  %is.next = add <2 x i64> %is, splat (i64 2)
  %next = add i64 %index, 2
  %end = icmp eq i64 %next, %n
  br i1 %end, label %done, label %loop
done:
  ret void
}

; prover: miscompile
define void @src_widened_counter_wraps(ptr noalias %to, i64 noundef %m) {
entry:
  %n = and i64 %m, 510
  %any = icmp ne i64 %n, 0
  br i1 %any, label %loop, label %done
loop:
  %count = phi i64 [ 0, %entry ], [ %next, %loop ]
  %narrow = phi i8 [ 0, %entry ], [ %narrow.next, %loop ]
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %p = getelementptr inbounds i64, ptr %to, i64 %count
  store i64 %i, ptr %p, align 8
  %narrow.next = add i8 %narrow, 1
  %i.next = zext i8 %narrow.next to i64
  %next = add i64 %count, 1
  %end = icmp eq i64 %next, %n
  br i1 %end, label %done, label %loop
done:
  ret void
}
define void @tgt_widened_counter_wraps(ptr noalias %to, i64 noundef %m) {
entry:
  %n = and i64 %m, 510
  %left = urem i64 %n, 2
  %any = icmp ne i64 %n, 0
  br i1 %any, label %loop, label %done
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %is = phi <2 x i64> [ <i64 0, i64 1>, %entry ], [ %is.next, %loop ]
  %p = getelementptr inbounds i64, ptr %to, i64 %index
  store <2 x i64> %is, ptr %p, align 8
  %is.next = add <2 x i64> %is, splat (i64 2)
  %next = add i64 %index, 2
  %end = icmp eq i64 %next, %n
  br i1 %end, label %done, label %loop
done:
  ret void
}

; The count is a constant, and too large to unroll.
; prover: proved
define void @src_falling_index(ptr noalias %to) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %place = phi i16 [ 2000, %entry ], [ %place.next, %loop ]
  %wide = zext i16 %place to i64
  %p = getelementptr i32, ptr %to, i64 %wide
  store i32 7, ptr %p, align 4
  %place.next = add i16 %place, -1
  %next = add i32 %i, 1
  %end = icmp eq i32 %next, 2000
  br i1 %end, label %done, label %loop
done:
  ret void
}
define void @tgt_falling_index(ptr noalias %to) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %place = phi i16 [ 2000, %entry ], [ %place.next, %loop ]
  %wide = zext i16 %place to i64
  %p = getelementptr i32, ptr %to, i64 %wide
  %q = getelementptr i32, ptr %p, i64 -1
  store <2 x i32> splat (i32 7), ptr %q, align 4
  %place.next = add i16 %place, -2
  %next = add i32 %i, 2
  %end = icmp eq i32 %next, 2000
  br i1 %end, label %done, label %loop
done:
  ret void
}

; prover: miscompile
define void @src_falling_index_wraps(ptr noalias %to) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %place = phi i16 [ 2000, %entry ], [ %place.next, %loop ]
  %wide = zext i16 %place to i64
  %p = getelementptr i32, ptr %to, i64 %wide
  store i32 7, ptr %p, align 4
  %place.next = add i16 %place, -1
  %next = add i32 %i, 1
  %end = icmp eq i32 %next, 2002
  br i1 %end, label %done, label %loop
done:
  ret void
}
define void @tgt_falling_index_wraps(ptr noalias %to) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %place = phi i16 [ 2000, %entry ], [ %place.next, %loop ]
  %wide = zext i16 %place to i64
  %p = getelementptr i32, ptr %to, i64 %wide
  %q = getelementptr i32, ptr %p, i64 -1
  store <2 x i32> splat (i32 7), ptr %q, align 4
  %place.next = add i16 %place, -2
  %next = add i32 %i, 2
  %end = icmp eq i32 %next, 2002
  br i1 %end, label %done, label %loop
done:
  ret void
}

; prover: proved
define i32 @src_partial_sums(ptr %from, i64 noundef %m) {
entry:
  %n = and i64 %m, -4
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %none
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ zeroinitializer, %entry ], [ %sum.next, %loop ]
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load i32, ptr %p, align 4
  %sum.next = add i32 %sum, %x
  %next = add i64 %i, 1
  %end = icmp eq i64 %next, %n
  br i1 %end, label %exit, label %loop
exit:
  ret i32 %sum.next
none:
  ret i32 0
}
define i32 @tgt_partial_sums(ptr %from, i64 noundef %m) {
entry:
  %n = and i64 %m, -4
  %left = urem i64 %n, 4
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %none
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi <2 x i32> [ zeroinitializer, %entry ], [ %sum.next, %loop ]
  %p = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load <4 x i32>, ptr %p, align 4
  %sum.next = call <2 x i32> @llvm.vector.partial.reduce.add.v2i32.v4i32(<2 x i32> %sum, <4 x i32> %x)
  %next = add i64 %i, 4
  %end = icmp eq i64 %next, %n
  br i1 %end, label %exit, label %loop
exit:
  %total = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %sum.next)
  ret i32 %total
none:
  ret i32 0
}

; It is right only if the even lanes go to the first sum, which LLVM does not promise.
; prover: too coarse
define i32 @src_one_partial_sum(<4 x i32> noundef %x) {
  %a = extractelement <4 x i32> %x, i64 0
  %c = extractelement <4 x i32> %x, i64 2
  %r = add i32 %a, %c
  ret i32 %r
}
define i32 @tgt_one_partial_sum(<4 x i32> noundef %x) {
  %sums = call <2 x i32> @llvm.vector.partial.reduce.add.v2i32.v4i32(<2 x i32> zeroinitializer, <4 x i32> %x)
  %r = extractelement <2 x i32> %sums, i64 0
  ret i32 %r
}

; A scalar remainder may start from a sum that has been narrowed.
; prover: proved
define i32 @src_unused_high_bits(i32 noundef %x, i64 noundef %n) {
entry:
  %start = add i32 %x, 0
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %start, %entry ], [ %sum.next, %loop ]
  %low = and i32 %sum, 255
  %sum.next = add i32 %low, 3
  %next = add i64 %i, 1
  %end = icmp eq i64 %i, %n
  br i1 %end, label %exit, label %loop
exit:
  ret i32 %sum.next
}
define i32 @tgt_unused_high_bits(i32 noundef %x, i64 noundef %n) {
entry:
  %start = and i32 %x, 255
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %start, %entry ], [ %sum.next, %loop ]
  %low = and i32 %sum, 255
  %sum.next = add i32 %low, 3
  %next = add i64 %i, 1
  %end = icmp eq i64 %i, %n
  br i1 %end, label %exit, label %loop
exit:
  ret i32 %sum.next
}

; prover: miscompile
define i32 @src_one_bit_too_few(i32 noundef %x, i64 noundef %n) {
entry:
  %start = add i32 %x, 0
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %start, %entry ], [ %sum.next, %loop ]
  %low = and i32 %sum, 255
  %sum.next = add i32 %low, 3
  %next = add i64 %i, 1
  %end = icmp eq i64 %i, %n
  br i1 %end, label %exit, label %loop
exit:
  ret i32 %sum.next
}
define i32 @tgt_one_bit_too_few(i32 noundef %x, i64 noundef %n) {
entry:
  %start = and i32 %x, 127
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %start, %entry ], [ %sum.next, %loop ]
  %low = and i32 %sum, 255
  %sum.next = add i32 %low, 3
  %next = add i64 %i, 1
  %end = icmp eq i64 %i, %n
  br i1 %end, label %exit, label %loop
exit:
  ret i32 %sum.next
}
