; A kernel as rustc would leave it, with one of each thing that the step must recognise or rewrite.

@name = private constant [9 x i8] c"SelfCheck"
@file = private constant [9 x i8] c"check.rs\00"
@location = private constant <{ ptr, [16 x i8] }> <{ ptr @file, [16 x i8] c"\08\00\00\00\00\00\00\00\2A\00\00\00\01\00\00\00" }>

declare void @warpline_declare_kernel(i64, i64, i64, i64, i64, i64, i64, ptr, i64)
declare i1 @warpline_guard(ptr, ptr, ptr)
declare i32 @warpline_thread_index()
declare void @warpline_copy(ptr, ptr, i64, i64)
declare void @warpline_shuffle(ptr, i64, i32, i32)
declare i32 @warpline_atomic32(ptr, i32, i32)
declare void @_ZN4core9panicking5panic17h0000000000000000E(ptr) noreturn

; Loads four words at once, shuffles them, and adds the last, as a float, to the first. It panics if that is zero.
define internal void @guarded(ptr %parameters) {
  %words = alloca [4 x i32], align 16
  %given = load ptr, ptr %parameters, align 8
  %items = call ptr asm "/* warpline_global ${0} */", "=r,0"(ptr %given)
  %index = call i32 @warpline_thread_index()
  %own = getelementptr inbounds [4 x i32], ptr %items, i32 %index
  call void @warpline_copy(ptr %words, ptr %own, i64 16, i64 16)
  call void @warpline_shuffle(ptr %words, i64 4, i32 3, i32 1)
  call void @warpline_copy(ptr %own, ptr %words, i64 16, i64 16)
  %at_last = getelementptr inbounds i32, ptr %words, i64 3
  %last = load i32, ptr %at_last, align 4
  %is_zero = icmp eq i32 %last, 0
  br i1 %is_zero, label %panic, label %add
panic:
  call void @_ZN4core9panicking5panic17h0000000000000000E(ptr @location)
  unreachable
add:
  %old = call i32 @warpline_atomic32(ptr %items, i32 1, i32 %last)
  ret void
}

; What LLVM is known to get wrong, unless the step prevents it: a guarded shift, a shift into the sign, and a negation.
define internal void @pitfalls(ptr %parameters) {
  %given = load ptr, ptr %parameters, align 8
  %items = call ptr asm "/* warpline_global ${0} */", "=r,0"(ptr %given)
  %amount = load volatile i64, ptr %items, align 8
  %is_small = icmp ult i64 %amount, 64
  %shifted = shl i64 255, %amount
  %guarded = select i1 %is_small, i64 %shifted, i64 0
  store volatile i64 %guarded, ptr %items, align 8
  %mask = load volatile i32, ptr %items, align 4
  %sign = shl nsw i32 %mask, 31
  %widened = sext i32 %sign to i64
  store volatile i64 %widened, ptr %items, align 8
  %float = load volatile float, ptr %items, align 4
  %negated = fneg float %float
  store volatile float %negated, ptr %items, align 4
  ret void
}

define void @_ZN15warpline_device6launch5entry17h0000000000000000E(ptr %parameters) {
  %failure = alloca [3 x i64], align 8
  call void @warpline_declare_kernel(i64 17, i64 19, i64 8, i64 8, i64 64, i64 75, i64 2, ptr @name, i64 9)
  %is_done = call i1 @warpline_guard(ptr @guarded, ptr %parameters, ptr %failure)
  br i1 %is_done, label %go_on, label %end
go_on:
  call void @pitfalls(ptr %parameters)
  ret void
end:
  ret void
}
