; RUN: opt -passes=slp-vectorizer,dce -mtriple=x86_64-unknown-linux-gnu -mcpu=skylake -S %s
; expect on 15: overclaim net-loss
; expect on 16 19 22: plausible
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
define i32 @str_i32_8_none_red(i32* noalias %a, i32* noalias %ix, i32* noalias %b, i32* noalias %o, i64 %s) nounwind {
  %v0.p = getelementptr inbounds i32, i32* %a, i64 0
  %v0 = load i32, i32* %v0.p
  %v1.p = getelementptr inbounds i32, i32* %a, i64 5
  %v1 = load i32, i32* %v1.p
  %v2.p = getelementptr inbounds i32, i32* %a, i64 10
  %v2 = load i32, i32* %v2.p
  %v3.p = getelementptr inbounds i32, i32* %a, i64 15
  %v3 = load i32, i32* %v3.p
  %v4.p = getelementptr inbounds i32, i32* %a, i64 20
  %v4 = load i32, i32* %v4.p
  %v5.p = getelementptr inbounds i32, i32* %a, i64 25
  %v5 = load i32, i32* %v5.p
  %v6.p = getelementptr inbounds i32, i32* %a, i64 30
  %v6 = load i32, i32* %v6.p
  %v7.p = getelementptr inbounds i32, i32* %a, i64 35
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
