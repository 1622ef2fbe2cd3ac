; Fast-math flags on a call apply to its result.
define internal float @id(float %x) { ret float %x }

; prover: miscompile
define float @src_wrong(float %x) { ret float %x }
define float @tgt_wrong(float %x) {
  %r = call nnan float @id(float %x)
  ret float %r
}

; prover: proved
define float @src_right(float %x) {
  %r = call nnan float @id(float %x)
  ret float %r
}
define float @tgt_right(float %x) {
  %r = select nnan i1 true, float %x, float %x
  ret float %r
}
