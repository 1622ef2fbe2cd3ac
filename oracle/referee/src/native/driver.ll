
; The harness is a table of steps, each a call with two pointers and a size.
%harness.step = type { ptr, ptr, ptr, i64 }

declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare ptr @memcpy(ptr, ptr, i64)
declare i64 @write(i32, ptr, i64)

define internal void @harness.copy(ptr %to, ptr %from, i64 %size) {
  call ptr @memcpy(ptr %to, ptr %from, i64 %size)
  ret void
}

; Unbuffered, so that what a crash leaves tells which run it was in.
define internal void @harness.show(ptr %from, ptr %unused, i64 %size) {
  call i64 @write(i32 1, ptr %from, i64 %size)
  ret void
}

define internal i32 @harness.run(ptr %arena, i64 %bytes, ptr %steps, i64 %count) {
entry:
  ; Readable and writable; private, anonymous and not reserved. The address is only a hint.
  %mapped = call ptr @mmap(ptr %arena, i64 %bytes, i32 3, i32 16418, i32 -1, i64 0)
  %is.there = icmp eq ptr %mapped, %arena
  br i1 %is.there, label %loop, label %done

loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %place = getelementptr %harness.step, ptr %steps, i64 %index
  %step = load %harness.step, ptr %place, align 8
  %callee = extractvalue %harness.step %step, 0
  %first = extractvalue %harness.step %step, 1
  %second = extractvalue %harness.step %step, 2
  %size = extractvalue %harness.step %step, 3
  call void %callee(ptr %first, ptr %second, i64 %size)
  %next = add i64 %index, 1
  %goes.on = icmp ult i64 %next, %count
  br i1 %goes.on, label %loop, label %done

done:
  ret i32 0
}
