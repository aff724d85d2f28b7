; What AArch64's inline assembly in the `libm` and `half` crates does. `aarch64.rs` finds a function by its name, which
; is the assembly's text and then its constraints, without clobbers.

; `libm`.

define float @"warpline.aarch64 fmadd ${0:s}, ${0:s}, ${2:s}, ${3:s} | =&w,0,w,w"(float %a, float %b, float %c) {
  %sum = call float @llvm.fma.f32(float %a, float %b, float %c)
  ret float %sum
}

define float @"warpline.aarch64 fsqrt ${0:s}, ${0:s} | =&w,0"(float %x) {
  %root = call float @llvm.sqrt.f32(float %x)
  ret float %root
}

define float @"warpline.aarch64 frintn ${0:s}, ${0:s} | =&w,0"(float %x) {
  %whole = call float @llvm.roundeven.f32(float %x)
  ret float %whole
}

define double @"warpline.aarch64 fmadd ${0:d}, ${0:d}, ${2:d}, ${3:d} | =&w,0,w,w"(double %a, double %b, double %c) {
  %sum = call double @llvm.fma.f64(double %a, double %b, double %c)
  ret double %sum
}

define double @"warpline.aarch64 fsqrt ${0:d}, ${0:d} | =&w,0"(double %x) {
  %root = call double @llvm.sqrt.f64(double %x)
  ret double %root
}

define double @"warpline.aarch64 frintn ${0:d}, ${0:d} | =&w,0"(double %x) {
  %whole = call double @llvm.roundeven.f64(double %x)
  ret double %whole
}

; `half`, which keeps an `f16` in an integer.

define float @"warpline.aarch64 fcvt ${0:s}, ${1:h} | =&w,w"(i16 %bits) {
  %narrow = bitcast i16 %bits to half
  %wide = fpext half %narrow to float
  ret float %wide
}

define i16 @"warpline.aarch64 fcvt ${0:h}, ${1:s} | =&w,w"(float %wide) {
  %narrow = fptrunc float %wide to half
  %bits = bitcast half %narrow to i16
  ret i16 %bits
}

define double @"warpline.aarch64 fcvt ${0:d}, ${1:h} | =&w,w"(i16 %bits) {
  %narrow = bitcast i16 %bits to half
  %wide = fpext half %narrow to double
  ret double %wide
}

define i16 @"warpline.aarch64 fcvt ${0:h}, ${1:d} | =&w,w"(double %wide) {
  %narrow = fptrunc double %wide to half
  %bits = bitcast half %narrow to i16
  ret i16 %bits
}

define i16 @"warpline.aarch64 fadd ${0:h}, ${1:h}, ${2:h} | =&w,w,w"(i16 %left_bits, i16 %right_bits) {
  %left = bitcast i16 %left_bits to half
  %right = bitcast i16 %right_bits to half
  %result = fadd half %left, %right
  %bits = bitcast half %result to i16
  ret i16 %bits
}

define i16 @"warpline.aarch64 fsub ${0:h}, ${1:h}, ${2:h} | =&w,w,w"(i16 %left_bits, i16 %right_bits) {
  %left = bitcast i16 %left_bits to half
  %right = bitcast i16 %right_bits to half
  %result = fsub half %left, %right
  %bits = bitcast half %result to i16
  ret i16 %bits
}

define i16 @"warpline.aarch64 fmul ${0:h}, ${1:h}, ${2:h} | =&w,w,w"(i16 %left_bits, i16 %right_bits) {
  %left = bitcast i16 %left_bits to half
  %right = bitcast i16 %right_bits to half
  %result = fmul half %left, %right
  %bits = bitcast half %result to i16
  ret i16 %bits
}

define i16 @"warpline.aarch64 fdiv ${0:h}, ${1:h}, ${2:h} | =&w,w,w"(i16 %left_bits, i16 %right_bits) {
  %left = bitcast i16 %left_bits to half
  %right = bitcast i16 %right_bits to half
  %result = fdiv half %left, %right
  %bits = bitcast half %result to i16
  ret i16 %bits
}

define <4 x float> @"warpline.aarch64 fcvtl ${0}.4s, ${1}.4h | =&w,w"(<4 x i16> %bits) {
  %narrow = bitcast <4 x i16> %bits to <4 x half>
  %wide = fpext <4 x half> %narrow to <4 x float>
  ret <4 x float> %wide
}

define <4 x i16> @"warpline.aarch64 fcvtn ${0}.4h, ${1}.4s | =&w,w"(<4 x float> %wide) {
  %narrow = fptrunc <4 x float> %wide to <4 x half>
  %bits = bitcast <4 x half> %narrow to <4 x i16>
  ret <4 x i16> %bits
}

; The last result is the register that holds the `f32`s on the way.
define { <2 x double>, <2 x double>, <2 x i64> } @"warpline.aarch64 fcvtl ${2}.4s, ${3}.4h\0Afcvtl ${0}.2d, ${2}.2s\0Afcvtl2 ${1}.2d, ${2}.4s | =w,=w,=&w,w"(<4 x i16> %bits) {
  %narrow = bitcast <4 x i16> %bits to <4 x half>
  %floats = fpext <4 x half> %narrow to <4 x float>
  %wide = fpext <4 x float> %floats to <4 x double>
  %low = shufflevector <4 x double> %wide, <4 x double> poison, <2 x i32> <i32 0, i32 1>
  %high = shufflevector <4 x double> %wide, <4 x double> poison, <2 x i32> <i32 2, i32 3>
  %register = bitcast <4 x float> %floats to <2 x i64>
  %one = insertvalue { <2 x double>, <2 x double>, <2 x i64> } poison, <2 x double> %low, 0
  %two = insertvalue { <2 x double>, <2 x double>, <2 x i64> } %one, <2 x double> %high, 1
  %three = insertvalue { <2 x double>, <2 x double>, <2 x i64> } %two, <2 x i64> %register, 2
  ret { <2 x double>, <2 x double>, <2 x i64> } %three
}

; This one rounds twice, first to the `f32`s that are its last result.
define { <4 x i16>, <2 x i64> } @"warpline.aarch64 fcvtn ${1}.2s, ${2}.2d\0Afcvtn2 ${1}.4s, ${3}.2d\0Afcvtn ${0}.4h, ${1}.4s | =w,=&w,w,w"(<2 x double> %low, <2 x double> %high) {
  %wide = shufflevector <2 x double> %low, <2 x double> %high, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %floats = fptrunc <4 x double> %wide to <4 x float>
  %narrow = fptrunc <4 x float> %floats to <4 x half>
  %bits = bitcast <4 x half> %narrow to <4 x i16>
  %register = bitcast <4 x float> %floats to <2 x i64>
  %one = insertvalue { <4 x i16>, <2 x i64> } poison, <4 x i16> %bits, 0
  %two = insertvalue { <4 x i16>, <2 x i64> } %one, <2 x i64> %register, 1
  ret { <4 x i16>, <2 x i64> } %two
}
