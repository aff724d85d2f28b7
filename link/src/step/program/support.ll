; What the step itself puts into kernels.

; Markers, which stay opaque while the optimiser runs and are then rewritten.
; A panic at a site.
declare void @warpline.panic(ptr) noreturn nounwind
; The same, from an overflow check.
declare void @warpline.overflow(ptr) noreturn nounwind
; A pointer to global memory.
declare ptr @warpline.global(ptr) nounwind willreturn speculatable memory(none)

; The number of the GPU that runs the kernel.
declare i64 @warpline.gpu() nounwind willreturn speculatable memory(none)

; Fills in a `Failure`.
define void @warpline.describe(ptr %failure, i64 %kind, i64 %first, i64 %second) {
  %at_first = getelementptr inbounds i8, ptr %failure, i64 8
  %at_second = getelementptr inbounds i8, ptr %failure, i64 16
  store i64 %kind, ptr %failure, align 8
  store i64 %first, ptr %at_first, align 8
  store i64 %second, ptr %at_second, align 8
  ret void
}

; Stands on both sides of an ordered operation of `core::sync::atomic`.
define void @warpline.order() {
  call void asm sideeffect "fence.sc.sys;", "~{memory}"() nounwind
  ret void
}

; F16C's `vcvtps2ph`, which fills the lanes that it has no floats for with zeros.
define <8 x i16> @warpline.four_halves(<4 x float> %wide) {
  %filled = shufflevector <4 x float> %wide, <4 x float> zeroinitializer, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %bits = call <8 x i16> @warpline.eight_halves(<8 x float> %filled)
  ret <8 x i16> %bits
}

define <8 x i16> @warpline.eight_halves(<8 x float> %wide) {
  %narrow = fptrunc <8 x float> %wide to <8 x half>
  %bits = bitcast <8 x half> %narrow to <8 x i16>
  ret <8 x i16> %bits
}

; `llvm.load.relative`, for a table whose entries have grown from 4 bytes to 8.
define ptr @warpline.load_entry(ptr %table, i64 %offset) {
  %index = lshr exact i64 %offset, 2
  %entry = getelementptr inbounds ptr, ptr %table, i64 %index
  %address = load ptr, ptr %entry, align 8
  ret ptr %address
}

define i32 @memcmp(ptr %left, ptr %right, i64 %len) {
start:
  br label %test
test:
  %index = phi i64 [ 0, %start ], [ %next, %compare ]
  %is_done = icmp eq i64 %index, %len
  br i1 %is_done, label %equal, label %compare
compare:
  %at_left = getelementptr inbounds i8, ptr %left, i64 %index
  %at_right = getelementptr inbounds i8, ptr %right, i64 %index
  %left_byte = load i8, ptr %at_left
  %right_byte = load i8, ptr %at_right
  %next = add nuw i64 %index, 1
  %is_same = icmp eq i8 %left_byte, %right_byte
  br i1 %is_same, label %test, label %unequal
unequal:
  %is_less = icmp ult i8 %left_byte, %right_byte
  %order = select i1 %is_less, i32 -1, i32 1
  ret i32 %order
equal:
  ret i32 0
}

define i32 @bcmp(ptr %left, ptr %right, i64 %len) {
  %order = call i32 @memcmp(ptr %left, ptr %right, i64 %len)
  ret i32 %order
}
