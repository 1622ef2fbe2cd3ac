; Atomic updates, with one thread.

; run: i8[1] | 2 => +0: i8 [2]
; run: i8[1] | 2 => returned 1
define i8 @xchg(ptr %p, i8 %x) {
  %old = atomicrmw xchg ptr %p, i8 %x seq_cst
  ret i8 %old
}

; run: i8[127] | 1 => +0: i8 [-128]
; run: i8[127] | 1 => returned 127
define i8 @add(ptr %p, i8 %x) {
  %old = atomicrmw add ptr %p, i8 %x seq_cst
  ret i8 %old
}

; run: i8[1] | 3 => +0: i8 [-2]
; run: i8[1] | 3 => returned 1
define i8 @sub(ptr %p, i8 %x) {
  %old = atomicrmw sub ptr %p, i8 %x seq_cst
  ret i8 %old
}

; run: i8[6] | 3 => +0: i8 [-3]
; run: i8[6] | 3 => returned 6
define i8 @nand(ptr %p, i8 %x) {
  %old = atomicrmw nand ptr %p, i8 %x seq_cst
  ret i8 %old
}

; run: i8[-1] | 1 => +0: i8 [1]
; run: i8[-1] | 1 => returned -1
define i8 @max(ptr %p, i8 %x) {
  %old = atomicrmw max ptr %p, i8 %x seq_cst
  ret i8 %old
}

; run: i8[-1] | 1 => +0: i8 [-1]
; run: i8[-1] | 1 => returned -1
define i8 @umax(ptr %p, i8 %x) {
  %old = atomicrmw umax ptr %p, i8 %x seq_cst
  ret i8 %old
}

; run: i8[-1] | 1 => +0: i8 [-1]
; run: i8[-1] | 1 => returned -1
define i8 @min(ptr %p, i8 %x) {
  %old = atomicrmw min ptr %p, i8 %x seq_cst
  ret i8 %old
}

; run: i8[4] | 5 => +0: i8 [5]
; run: i8[5] | 5 => +0: i8 [0]
; run: i8[4] | 5 => returned 4
define i8 @uinc_wrap(ptr %p, i8 %x) {
  %old = atomicrmw uinc_wrap ptr %p, i8 %x seq_cst
  ret i8 %old
}

; run: i8[0] | 5 => +0: i8 [5]
; run: i8[6] | 5 => +0: i8 [5]
; run: i8[5] | 5 => +0: i8 [4]
; run: i8[0] | 5 => returned 0
define i8 @udec_wrap(ptr %p, i8 %x) {
  %old = atomicrmw udec_wrap ptr %p, i8 %x seq_cst
  ret i8 %old
}

; run: i8[3] | 5 => +0: i8 [3]
; run: i8[5] | 3 => +0: i8 [2]
; run: i8[3] | 5 => returned 3
define i8 @usub_cond(ptr %p, i8 %x) {
  %old = atomicrmw usub_cond ptr %p, i8 %x seq_cst
  ret i8 %old
}

; run: i8[3] | 5 => +0: i8 [0]
; run: i8[3] | 5 => returned 3
define i8 @usub_sat(ptr %p, i8 %x) {
  %old = atomicrmw usub_sat ptr %p, i8 %x seq_cst
  ret i8 %old
}

; run: float[1.0] | 3.0 => +0: float [-2.0]
; run: float[1.0] | 3.0 => returned 1.0
define float @fsub(ptr %p, float %x) {
  %old = atomicrmw fsub ptr %p, float %x seq_cst
  ret float %old
}

; run: float[1.0] | 3.0 => +0: float [3.0]
; run: float[1.0] | 3.0 => returned 1.0
define float @fmax(ptr %p, float %x) {
  %old = atomicrmw fmax ptr %p, float %x seq_cst
  ret float %old
}

; run: i8[1] | 1 => +0: i8 [9]
; run: i8[1] | 1 => returned <1, true>
; run: i8[1] | 2 => returned <1, false>
define { i8, i1 } @exchange(ptr %p, i8 %x) {
  %r = cmpxchg ptr %p, i8 %x, i8 9 seq_cst monotonic
  ret { i8, i1 } %r
}
