; RUN: opt -passes=slp-vectorizer,dce -mtriple=x86_64-unknown-linux-gnu -mcpu=skylake-avx512 -S %s
; expect on 15: overclaim net-loss
; expect on 16 19: net-loss
; expect on 22: plausible
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
define i32 @seed4(i32* noalias %p, i32* noalias %addr) nounwind {
  %off0 = getelementptr inbounds i32, i32* %addr, i32 1
  %idx0 = load i32, i32* %off0, align 4
  %gep0 = getelementptr inbounds i32, i32* %p, i32 %idx0
  %ld0 = load i32, i32* %gep0, align 4
  %off1 = getelementptr inbounds i32, i32* %addr, i32 3
  %idx1 = load i32, i32* %off1, align 4
  %gep1 = getelementptr inbounds i32, i32* %p, i32 %idx1
  %ld1 = load i32, i32* %gep1, align 4
  %off2 = getelementptr inbounds i32, i32* %addr, i32 5
  %idx2 = load i32, i32* %off2, align 4
  %gep2 = getelementptr inbounds i32, i32* %p, i32 %idx2
  %ld2 = load i32, i32* %gep2, align 4
  %off3 = getelementptr inbounds i32, i32* %addr, i32 7
  %idx3 = load i32, i32* %off3, align 4
  %gep3 = getelementptr inbounds i32, i32* %p, i32 %idx3
  %ld3 = load i32, i32* %gep3, align 4
  %off4 = getelementptr inbounds i32, i32* %addr, i32 9
  %idx4 = load i32, i32* %off4, align 4
  %gep4 = getelementptr inbounds i32, i32* %p, i32 %idx4
  %ld4 = load i32, i32* %gep4, align 4
  %off5 = getelementptr inbounds i32, i32* %addr, i32 11
  %idx5 = load i32, i32* %off5, align 4
  %gep5 = getelementptr inbounds i32, i32* %p, i32 %idx5
  %ld5 = load i32, i32* %gep5, align 4
  %off6 = getelementptr inbounds i32, i32* %addr, i32 13
  %idx6 = load i32, i32* %off6, align 4
  %gep6 = getelementptr inbounds i32, i32* %p, i32 %idx6
  %ld6 = load i32, i32* %gep6, align 4
  %off7 = getelementptr inbounds i32, i32* %addr, i32 15
  %idx7 = load i32, i32* %off7, align 4
  %gep7 = getelementptr inbounds i32, i32* %p, i32 %idx7
  %ld7 = load i32, i32* %gep7, align 4
  %s1 = add nsw i32 %ld0, %ld1
  %s2 = add nsw i32 %s1, %ld2
  %s3 = add nsw i32 %s2, %ld3
  %s4 = add nsw i32 %s3, %ld4
  %s5 = add nsw i32 %s4, %ld5
  %s6 = add nsw i32 %s5, %ld6
  %s7 = add nsw i32 %s6, %ld7
  ret i32 %s7
}
