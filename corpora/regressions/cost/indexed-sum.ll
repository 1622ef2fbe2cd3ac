; RUN: opt -passes=slp-vectorizer,dce -mtriple=x86_64-unknown-linux-gnu -mcpu=skylake -S %s
; expect on 15 16 19 22: net-loss
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
define i32 @idx_i32_8_none_red(i32* noalias %a, i32* noalias %ix, i32* noalias %b, i32* noalias %o, i64 %s) nounwind {
  %i0.p = getelementptr inbounds i32, i32* %ix, i64 0
  %i0 = load i32, i32* %i0.p
  %e0 = sext i32 %i0 to i64
  %v0.p = getelementptr inbounds i32, i32* %a, i64 %e0
  %v0 = load i32, i32* %v0.p
  %i1.p = getelementptr inbounds i32, i32* %ix, i64 1
  %i1 = load i32, i32* %i1.p
  %e1 = sext i32 %i1 to i64
  %v1.p = getelementptr inbounds i32, i32* %a, i64 %e1
  %v1 = load i32, i32* %v1.p
  %i2.p = getelementptr inbounds i32, i32* %ix, i64 2
  %i2 = load i32, i32* %i2.p
  %e2 = sext i32 %i2 to i64
  %v2.p = getelementptr inbounds i32, i32* %a, i64 %e2
  %v2 = load i32, i32* %v2.p
  %i3.p = getelementptr inbounds i32, i32* %ix, i64 3
  %i3 = load i32, i32* %i3.p
  %e3 = sext i32 %i3 to i64
  %v3.p = getelementptr inbounds i32, i32* %a, i64 %e3
  %v3 = load i32, i32* %v3.p
  %i4.p = getelementptr inbounds i32, i32* %ix, i64 4
  %i4 = load i32, i32* %i4.p
  %e4 = sext i32 %i4 to i64
  %v4.p = getelementptr inbounds i32, i32* %a, i64 %e4
  %v4 = load i32, i32* %v4.p
  %i5.p = getelementptr inbounds i32, i32* %ix, i64 5
  %i5 = load i32, i32* %i5.p
  %e5 = sext i32 %i5 to i64
  %v5.p = getelementptr inbounds i32, i32* %a, i64 %e5
  %v5 = load i32, i32* %v5.p
  %i6.p = getelementptr inbounds i32, i32* %ix, i64 6
  %i6 = load i32, i32* %i6.p
  %e6 = sext i32 %i6 to i64
  %v6.p = getelementptr inbounds i32, i32* %a, i64 %e6
  %v6 = load i32, i32* %v6.p
  %i7.p = getelementptr inbounds i32, i32* %ix, i64 7
  %i7 = load i32, i32* %i7.p
  %e7 = sext i32 %i7 to i64
  %v7.p = getelementptr inbounds i32, i32* %a, i64 %e7
  %v7 = load i32, i32* %v7.p
  %s1 = add i32 %v0, %v1
  %s2 = add i32 %s1, %v2
  %s3 = add i32 %s2, %v3
  %s4 = add i32 %s3, %v4
  %s5 = add i32 %s4, %v5
  %s6 = add i32 %s5, %v6
  %s7 = add i32 %s6, %v7
  ret i32 %s7
}
