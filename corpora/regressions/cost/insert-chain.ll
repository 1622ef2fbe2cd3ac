; RUN: opt -passes=slp-vectorizer,dce -mtriple=x86_64-unknown-linux-gnu -mcpu=znver3 -S %s
; expect on 15 16 19 22: plausible
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
define void @str_float_8_mul_st(float* noalias %a, i32* noalias %ix, float* noalias %b, float* noalias %o, i64 %s) nounwind {
  %v0.p = getelementptr inbounds float, float* %a, i64 0
  %v0 = load float, float* %v0.p
  %w0.p = getelementptr inbounds float, float* %b, i64 0
  %w0 = load float, float* %w0.p
  %m0 = fmul fast float %v0, %w0
  %v1.p = getelementptr inbounds float, float* %a, i64 5
  %v1 = load float, float* %v1.p
  %w1.p = getelementptr inbounds float, float* %b, i64 1
  %w1 = load float, float* %w1.p
  %m1 = fmul fast float %v1, %w1
  %v2.p = getelementptr inbounds float, float* %a, i64 10
  %v2 = load float, float* %v2.p
  %w2.p = getelementptr inbounds float, float* %b, i64 2
  %w2 = load float, float* %w2.p
  %m2 = fmul fast float %v2, %w2
  %v3.p = getelementptr inbounds float, float* %a, i64 15
  %v3 = load float, float* %v3.p
  %w3.p = getelementptr inbounds float, float* %b, i64 3
  %w3 = load float, float* %w3.p
  %m3 = fmul fast float %v3, %w3
  %v4.p = getelementptr inbounds float, float* %a, i64 20
  %v4 = load float, float* %v4.p
  %w4.p = getelementptr inbounds float, float* %b, i64 4
  %w4 = load float, float* %w4.p
  %m4 = fmul fast float %v4, %w4
  %v5.p = getelementptr inbounds float, float* %a, i64 25
  %v5 = load float, float* %v5.p
  %w5.p = getelementptr inbounds float, float* %b, i64 5
  %w5 = load float, float* %w5.p
  %m5 = fmul fast float %v5, %w5
  %v6.p = getelementptr inbounds float, float* %a, i64 30
  %v6 = load float, float* %v6.p
  %w6.p = getelementptr inbounds float, float* %b, i64 6
  %w6 = load float, float* %w6.p
  %m6 = fmul fast float %v6, %w6
  %v7.p = getelementptr inbounds float, float* %a, i64 35
  %v7 = load float, float* %v7.p
  %w7.p = getelementptr inbounds float, float* %b, i64 7
  %w7 = load float, float* %w7.p
  %m7 = fmul fast float %v7, %w7
  %o0 = getelementptr inbounds float, float* %o, i64 0
  store float %m0, float* %o0
  %o1 = getelementptr inbounds float, float* %o, i64 1
  store float %m1, float* %o1
  %o2 = getelementptr inbounds float, float* %o, i64 2
  store float %m2, float* %o2
  %o3 = getelementptr inbounds float, float* %o, i64 3
  store float %m3, float* %o3
  %o4 = getelementptr inbounds float, float* %o, i64 4
  store float %m4, float* %o4
  %o5 = getelementptr inbounds float, float* %o, i64 5
  store float %m5, float* %o5
  %o6 = getelementptr inbounds float, float* %o, i64 6
  store float %m6, float* %o6
  %o7 = getelementptr inbounds float, float* %o, i64 7
  store float %m7, float* %o7
  ret void
}
