; Loads of global memory that give 0 unless `%is_wanted`. Each is named for the bits that it reads.

attributes #0 = { alwaysinline }
attributes #1 = { nounwind willreturn memory(argmem: read) }

define i32 @warpline.load_if.8(i1 %is_wanted, ptr addrspace(1) %address) #0 {
  %word = call i32 asm sideeffect "mov.b32 $0, 0; @$1 ld.global.u8 $0, [$2];", "=&r,b,l"(i1 %is_wanted, ptr addrspace(1) %address) #1
  ret i32 %word
}

define i32 @warpline.load_if.16(i1 %is_wanted, ptr addrspace(1) %address) #0 {
  %word = call i32 asm sideeffect "mov.b32 $0, 0; @$1 ld.global.u16 $0, [$2];", "=&r,b,l"(i1 %is_wanted, ptr addrspace(1) %address) #1
  ret i32 %word
}

define i32 @warpline.load_if.32(i1 %is_wanted, ptr addrspace(1) %address) #0 {
  %word = call i32 asm sideeffect "mov.b32 $0, 0; @$1 ld.global.b32 $0, [$2];", "=&r,b,l"(i1 %is_wanted, ptr addrspace(1) %address) #1
  ret i32 %word
}

define i64 @warpline.load_if.64(i1 %is_wanted, ptr addrspace(1) %address) #0 {
  %pair = call i64 asm sideeffect "mov.b64 $0, 0; @$1 ld.global.b64 $0, [$2];", "=&l,b,l"(i1 %is_wanted, ptr addrspace(1) %address) #1
  ret i64 %pair
}

define <4 x i32> @warpline.load_if.128(i1 %is_wanted, ptr addrspace(1) %address) #0 {
  %words = call { i32, i32, i32, i32 } asm sideeffect "mov.b32 $0, 0; mov.b32 $1, 0; mov.b32 $2, 0; mov.b32 $3, 0; @$4 ld.global.v4.b32 {$0, $1, $2, $3}, [$5];", "=&r,=&r,=&r,=&r,b,l"(i1 %is_wanted, ptr addrspace(1) %address) #1
  %first = extractvalue { i32, i32, i32, i32 } %words, 0
  %second = extractvalue { i32, i32, i32, i32 } %words, 1
  %third = extractvalue { i32, i32, i32, i32 } %words, 2
  %fourth = extractvalue { i32, i32, i32, i32 } %words, 3
  %one = insertelement <4 x i32> poison, i32 %first, i32 0
  %two = insertelement <4 x i32> %one, i32 %second, i32 1
  %three = insertelement <4 x i32> %two, i32 %third, i32 2
  %four = insertelement <4 x i32> %three, i32 %fourth, i32 3
  ret <4 x i32> %four
}
