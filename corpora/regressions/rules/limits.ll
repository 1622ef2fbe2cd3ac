; Fuel, limits, and IR that is odd but valid.

declare void @external()

; expect: inconclusive: the source runs out of fuel
define void @src_endless() {
  br label %loop
loop:
  br label %loop
}
define void @tgt_endless() {
  br label %loop
loop:
  br label %loop
}

; expect: inconclusive: the target runs out of fuel
define void @src_endless_target() {
  ret void
}
define void @tgt_endless_target() {
  br label %loop
loop:
  br label %loop
}

; expect: inconclusive: the source passes the limit of 65,536 external calls
define void @src_endless_calls() {
  br label %loop
loop:
  call void @external()
  br label %loop
}
define void @tgt_endless_calls() {
  br label %loop
loop:
  call void @external()
  br label %loop
}

; expect: inconclusive: the source runs out of fuel
define void @src_recursion() {
  call void @src_recursion()
  ret void
}
define void @tgt_recursion() {
  ret void
}

; expect: miscompile (wrong-value)
define i32 @src_long_loop() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 100000
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %next
}
define i32 @tgt_long_loop() {
  ret i32 99999
}

; expect: inconclusive: the source passes the limit of the size of the stack
define void @src_huge_alloca() {
  %a = alloca [1152921504606846976 x i8]
  ret void
}
define void @tgt_huge_alloca() {
  %a = alloca [1152921504606846976 x i8]
  ret void
}

; expect: tested
define i8 @src_sparse_alloca() {
  %a = alloca [17179869184 x i8]
  %p = getelementptr inbounds i8, ptr %a, i64 17179869183
  store i8 1, ptr %p
  %r = load i8, ptr %p
  ret i8 %r
}
define i8 @tgt_sparse_alloca() {
  %a = alloca [17179869184 x i8]
  %p = getelementptr inbounds i8, ptr %a, i64 17179869183
  store i8 1, ptr %p
  %r = load i8, ptr %p
  ret i8 %r
}

; expect: inconclusive: the source runs out of fuel
define void @src_huge_memset(ptr noundef %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 1099511627776, i1 false)
  ret void
}
define void @tgt_huge_memset(ptr noundef %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 1099511627776, i1 false)
  ret void
}

; expect: inconclusive: the source uses `@llvm.memset.p0.i128`
define void @src_wide_length(ptr %p, i128 %n) {
  call void @llvm.memset.p0.i128(ptr %p, i8 0, i128 %n, i1 false)
  ret void
}
define void @tgt_wide_length(ptr %p, i128 %n) {
  call void @llvm.memset.p0.i128(ptr %p, i8 0, i128 %n, i1 false)
  ret void
}

; expect: inconclusive: the source uses a value of over 65536 lanes
define void @src_huge_value(ptr %p) {
  %v = load [4294967296 x {}], ptr %p
  ret void
}
define void @tgt_huge_value(ptr %p) {
  %v = load [4294967296 x {}], ptr %p
  ret void
}

; expect: inconclusive: the source uses the type `i256`
define i256 @src_wide_integer(i256 %x) {
  ret i256 %x
}
define i256 @tgt_wide_integer(i256 %x) {
  ret i256 %x
}

; expect: tested
define {} @src_empty_aggregates({} %e, [0 x i8] %z, ptr %p, i1 %c) {
entry:
  store {} %e, ptr %p
  %l = load {}, ptr %p
  %s = select i1 %c, {} %e, {} %l
  %f = freeze {} %s
  %n = insertvalue { {}, [0 x i8] } poison, [0 x i8] %z, 1
  %x = extractvalue { {}, [0 x i8] } %n, 0
  %a = alloca {}
  %g = getelementptr inbounds {}, ptr %a, i1 %c
  br label %next
next:
  %r = phi {} [ %f, %entry ]
  ret {} %r
}
define {} @tgt_empty_aggregates({} %e, [0 x i8] %z, ptr %p, i1 %c) {
entry:
  store {} %e, ptr %p
  %l = load {}, ptr %p
  %s = select i1 %c, {} %e, {} %l
  %f = freeze {} %s
  %n = insertvalue { {}, [0 x i8] } poison, [0 x i8] %z, 1
  %x = extractvalue { {}, [0 x i8] } %n, 0
  %a = alloca {}
  %g = getelementptr inbounds {}, ptr %a, i1 %c
  br label %next
next:
  %r = phi {} [ %f, %entry ]
  ret {} %r
}

; expect: tested
define i8 @src_unreachable_blocks(i8 %x) {
entry:
  br label %done
island:
  %self = add i8 %self, 1
  br i1 undef, label %island, label %done
done:
  %r = phi i8 [ %x, %entry ], [ %self, %island ]
  ret i8 %r
}
define i8 @tgt_unreachable_blocks(i8 %x) {
entry:
  br label %done
island:
  %self = add i8 %self, 1
  br i1 undef, label %island, label %done
done:
  %r = phi i8 [ %x, %entry ], [ %self, %island ]
  ret i8 %r
}

; expect: tested
define void @src_irreducible(i1 noundef %c, i1 noundef %d) {
  br i1 %c, label %a, label %b
a:
  br i1 %d, label %b, label %done
b:
  br label %a
done:
  ret void
}
define void @tgt_irreducible(i1 noundef %c, i1 noundef %d) {
  br i1 %c, label %a, label %b
a:
  br i1 %d, label %b, label %done
b:
  br label %a
done:
  ret void
}

; expect: tested
define <3 x i5> @src_packed_lanes(<3 x i5> %v, ptr %p) {
  store <3 x i5> %v, ptr %p
  %r = load <3 x i5>, ptr %p
  ret <3 x i5> %r
}
define <3 x i5> @tgt_packed_lanes(<3 x i5> %v, ptr %p) {
  store <3 x i5> %v, ptr %p
  %r = load <3 x i5>, ptr %p
  ret <3 x i5> %r
}
