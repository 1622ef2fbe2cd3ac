; RUN: opt -passes=slp-vectorizer,dce -mtriple=x86_64-unknown-linux-gnu -mcpu=skylake -S %s
; expect on 15 16 19 22: plausible
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
define void @cont_i32_8_mul_st(i32* noalias %a, i32* noalias %ix, i32* noalias %b, i32* noalias %o, i64 %s) nounwind {
  %v0.p = getelementptr inbounds i32, i32* %a, i64 0
  %v0 = load i32, i32* %v0.p
  %w0.p = getelementptr inbounds i32, i32* %b, i64 0
  %w0 = load i32, i32* %w0.p
  %m0 = mul i32 %v0, %w0
  %v1.p = getelementptr inbounds i32, i32* %a, i64 1
  %v1 = load i32, i32* %v1.p
  %w1.p = getelementptr inbounds i32, i32* %b, i64 1
  %w1 = load i32, i32* %w1.p
  %m1 = mul i32 %v1, %w1
  %v2.p = getelementptr inbounds i32, i32* %a, i64 2
  %v2 = load i32, i32* %v2.p
  %w2.p = getelementptr inbounds i32, i32* %b, i64 2
  %w2 = load i32, i32* %w2.p
  %m2 = mul i32 %v2, %w2
  %v3.p = getelementptr inbounds i32, i32* %a, i64 3
  %v3 = load i32, i32* %v3.p
  %w3.p = getelementptr inbounds i32, i32* %b, i64 3
  %w3 = load i32, i32* %w3.p
  %m3 = mul i32 %v3, %w3
  %v4.p = getelementptr inbounds i32, i32* %a, i64 4
  %v4 = load i32, i32* %v4.p
  %w4.p = getelementptr inbounds i32, i32* %b, i64 4
  %w4 = load i32, i32* %w4.p
  %m4 = mul i32 %v4, %w4
  %v5.p = getelementptr inbounds i32, i32* %a, i64 5
  %v5 = load i32, i32* %v5.p
  %w5.p = getelementptr inbounds i32, i32* %b, i64 5
  %w5 = load i32, i32* %w5.p
  %m5 = mul i32 %v5, %w5
  %v6.p = getelementptr inbounds i32, i32* %a, i64 6
  %v6 = load i32, i32* %v6.p
  %w6.p = getelementptr inbounds i32, i32* %b, i64 6
  %w6 = load i32, i32* %w6.p
  %m6 = mul i32 %v6, %w6
  %v7.p = getelementptr inbounds i32, i32* %a, i64 7
  %v7 = load i32, i32* %v7.p
  %w7.p = getelementptr inbounds i32, i32* %b, i64 7
  %w7 = load i32, i32* %w7.p
  %m7 = mul i32 %v7, %w7
  %o0 = getelementptr inbounds i32, i32* %o, i64 0
  store i32 %m0, i32* %o0
  %o1 = getelementptr inbounds i32, i32* %o, i64 1
  store i32 %m1, i32* %o1
  %o2 = getelementptr inbounds i32, i32* %o, i64 2
  store i32 %m2, i32* %o2
  %o3 = getelementptr inbounds i32, i32* %o, i64 3
  store i32 %m3, i32* %o3
  %o4 = getelementptr inbounds i32, i32* %o, i64 4
  store i32 %m4, i32* %o4
  %o5 = getelementptr inbounds i32, i32* %o, i64 5
  store i32 %m5, i32* %o5
  %o6 = getelementptr inbounds i32, i32* %o, i64 6
  store i32 %m6, i32* %o6
  %o7 = getelementptr inbounds i32, i32* %o, i64 7
  store i32 %m7, i32* %o7
  ret void
}
