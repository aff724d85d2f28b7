; The GPU's body of each function in `device/src/instruction.rs`, under the same symbol.
;
; To add an instruction, define it here with the signature that rustc gives it: `bool` is i1, `usize` is i64 and a
; `repr(u32)` enum is i32. Every body is inlined, so a `switch` on a constant argument folds and a loop over a thread's
; own array unrolls. Assembly that threads must run together needs `convergent`, as in #0.
;
; `declare_kernel`, `guard`, `fail`, `can_fail`, `architecture`, `weigh` and `fields` have no body: the step rewrites
; their calls.

declare void @warpline_declare_kernel(i64, i64, i64, i64, i64, i64, i64, ptr, i64) nounwind
declare i1 @warpline_guard(ptr, ptr, ptr) nounwind
declare void @warpline_fail(i64, i64, i64) noreturn nounwind
declare i1 @warpline_can_fail() nounwind willreturn speculatable memory(none)
declare i32 @warpline_architecture() nounwind willreturn speculatable memory(none)

declare i32 @warpline_weigh(ptr, i32) nounwind
declare i64 @warpline_fields(ptr, i64) nounwind
declare i32 @warpline_generation() nounwind willreturn speculatable memory(none)

attributes #0 = { convergent nounwind }
attributes #1 = { nounwind willreturn memory(none) }

; ---- Where a thread is

@warpline_shared = external addrspace(3) global [0 x i8], align 128

define i32 @warpline_thread_index() {
  %index = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret i32 %index
}

define i32 @warpline_block_index() {
  %index = call range(i32 0, 2147483647) i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  ret i32 %index
}

define i32 @warpline_block_count() {
  %count = call range(i32 1, -2147483648) i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  ret i32 %count
}

define ptr @warpline_shared_base() {
  ret ptr addrspacecast (ptr addrspace(3) @warpline_shared to ptr)
}

define void @warpline_check_shared(ptr %end, i64 %index, i64 %len) {
  ret void
}

define void @warpline_check_aligned(i64 %address, i64 %bytes) {
  ret void
}

; ---- Collectives. The host's optimiser may have copied them into branches, so none is of the `.aligned` kind.

define void @warpline_barrier() {
  call void asm sideeffect "barrier.sync 0;", "~{memory}"() #0
  ret void
}

define i1 @warpline_barrier_any(i1 %vote) {
  %any = call i1 asm sideeffect "barrier.red.or.pred $0, 0, $1;", "=b,b,~{memory}"(i1 %vote) #0
  ret i1 %any
}

define void @warpline_warp_barrier() {
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  ret void
}

define i32 @warpline_ballot(i1 %vote) {
  %votes = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %vote)
  ret i32 %votes
}

; One piece of assembly, so that a lane which has failed a check skips all of it, and is not counted.
define i1 @warpline_is_warp_agreed(i64 %number) {
  %lanes = call i32 asm sideeffect "{ .reg .b32 here; activemask.b32 here; match.all.sync.b64 $0, $1, here; }", "=r,l"(i64 %number) #0
  %is_whole = icmp eq i32 %lanes, -1
  ret i1 %is_whole
}

; From a plain `and` beside each vote, `ptxas` sets several predicates at once. It would take all seven that a thread has,
; and then fail to allocate registers (C7600), so the top two bits are masked by an instruction that it does not know so.
define internal i32 @match_bit(i32 %byte, i32 %bit, i32 %ones) {
  %is_high = icmp uge i32 %bit, 64
  br i1 %is_high, label %high, label %low
low:
  %of_low = call i32 asm sideeffect "{ .reg .pred set; and.b32 $0, $1, $2; setp.ne.u32 set, $0, 0; vote.sync.ballot.b32 $0, set, -1; @!set mad.lo.s32 $0, $0, $3, $3; }", "=&r,r,r,r"(i32 %byte, i32 %bit, i32 %ones) #0
  ret i32 %of_low
high:
  %of_high = call i32 asm sideeffect "{ .reg .pred set; lop3.b32 $0, $1, $2, 0, 0xc0; setp.ne.u32 set, $0, 0; vote.sync.ballot.b32 $0, set, -1; @!set mad.lo.s32 $0, $0, $3, $3; }", "=&r,r,r,r"(i32 %byte, i32 %bit, i32 %ones) #0
  ret i32 %of_high
}

define i32 @warpline_match_byte(i32 %byte, i32 %ones) {
start:
  br label %step
step:
  %index = phi i32 [ 0, %start ], [ %next, %step ]
  %so_far = phi i32 [ -1, %start ], [ %peers, %step ]
  %low = shl i32 1, %index
  %high = shl i32 2, %index
  %of_low = call i32 @match_bit(i32 %byte, i32 %low, i32 %ones)
  %of_high = call i32 @match_bit(i32 %byte, i32 %high, i32 %ones)
  %peers = call i32 asm "lop3.b32 $0, $1, $2, $3, 0x80;", "=r,r,r,r"(i32 %so_far, i32 %of_low, i32 %of_high) nounwind willreturn memory(none)
  %next = add nuw i32 %index, 2
  %is_last = icmp eq i32 %next, 8
  br i1 %is_last, label %end, label %step
end:
  ret i32 %peers
}

define internal i32 @shuffle_word(i32 %maybe_padding, i32 %mode, i32 %operand) {
  %word = freeze i32 %maybe_padding
  switch i32 %mode, label %from [ i32 1, label %up  i32 2, label %down  i32 3, label %xor ]
from:
  %of_lane = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %word, i32 %operand, i32 31)
  ret i32 %of_lane
up:
  %of_lower = call i32 @llvm.nvvm.shfl.sync.up.i32(i32 -1, i32 %word, i32 %operand, i32 0)
  ret i32 %of_lower
down:
  %of_higher = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 %word, i32 %operand, i32 31)
  ret i32 %of_higher
xor:
  %of_partner = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %word, i32 %operand, i32 31)
  ret i32 %of_partner
}

; `number`, but hidden from the optimiser if it is over `limit`. That keeps the loop over a large item rolled: the item
; would not fit in registers anyway, and the driver would take seconds over the code.
define internal i64 @hidden_above(i64 %number, i64 %limit) {
  %is_above = icmp ugt i64 %number, %limit
  br i1 %is_above, label %hide, label %keep
hide:
  %hidden = call i64 asm "mov.u64 $0, $1;", "=l,l"(i64 %number) nounwind willreturn memory(none)
  ret i64 %hidden
keep:
  ret i64 %number
}

define void @warpline_shuffle(ptr %words, i64 %known_count, i32 %mode, i32 %operand) {
start:
  %count = call i64 @hidden_above(i64 %known_count, i64 40)
  %is_empty = icmp eq i64 %count, 0
  br i1 %is_empty, label %end, label %step
step:
  %index = phi i64 [ 0, %start ], [ %next, %step ]
  %place = getelementptr inbounds i32, ptr %words, i64 %index
  %own = load i32, ptr %place, align 4
  %other = call i32 @shuffle_word(i32 %own, i32 %mode, i32 %operand)
  store i32 %other, ptr %place, align 4
  %next = add nuw i64 %index, 1
  %is_last = icmp eq i64 %next, %count
  br i1 %is_last, label %end, label %step
end:
  ret void
}

; ---- Memory

define internal void @copy_one(ptr %to, ptr %from, i64 %width) {
  switch i64 %width, label %one [ i64 2, label %two  i64 4, label %four  i64 8, label %eight  i64 16, label %sixteen ]
one:
  %byte = load i8, ptr %from, align 1
  store i8 %byte, ptr %to, align 1
  ret void
two:
  %half = load i16, ptr %from, align 2
  store i16 %half, ptr %to, align 2
  ret void
four:
  %word = load i32, ptr %from, align 4
  store i32 %word, ptr %to, align 4
  ret void
eight:
  %pair = load i64, ptr %from, align 8
  store i64 %pair, ptr %to, align 8
  ret void
sixteen:
  %quad = load <4 x i32>, ptr %from, align 16
  store <4 x i32> %quad, ptr %to, align 16
  ret void
}

define void @warpline_copy(ptr %to, ptr %from, i64 %bytes, i64 %width) {
start:
  %is_empty = icmp eq i64 %bytes, 0
  br i1 %is_empty, label %end, label %step
step:
  %offset = phi i64 [ 0, %start ], [ %next, %step ]
  %target = getelementptr inbounds i8, ptr %to, i64 %offset
  %source = getelementptr inbounds i8, ptr %from, i64 %offset
  call void @copy_one(ptr %target, ptr %source, i64 %width)
  %next = add nuw i64 %offset, %width
  %is_last = icmp uge i64 %next, %bytes
  br i1 %is_last, label %end, label %step
end:
  ret void
}

; The assembly takes all four words, so the optimiser cannot split the load. The assembler drops its moves.
define void @warpline_load_vector(ptr %to, ptr %from) {
  %loaded = load <4 x i32>, ptr %from, align 16
  %frozen = freeze <4 x i32> %loaded
  %a = extractelement <4 x i32> %frozen, i32 0
  %b = extractelement <4 x i32> %frozen, i32 1
  %c = extractelement <4 x i32> %frozen, i32 2
  %d = extractelement <4 x i32> %frozen, i32 3
  %words = call { i32, i32, i32, i32 } asm "mov.b32 $0, $4; mov.b32 $1, $5; mov.b32 $2, $6; mov.b32 $3, $7;", "=r,=r,=r,=r,r,r,r,r"(i32 %a, i32 %b, i32 %c, i32 %d) #1
  store { i32, i32, i32, i32 } %words, ptr %to, align 16
  ret void
}

; The 16 bytes from `shift` on, of the 32 in two vectors.
define internal <4 x i32> @shifted(<4 x i32> %low, <4 x i32> %high, i32 %shift) {
  %has_8 = icmp uge i32 %shift, 8
  %bit_4 = and i32 %shift, 4
  %has_4 = icmp ne i32 %bit_4, 0
  %bits = shl i32 %shift, 3
  %from_0 = shufflevector <4 x i32> %low, <4 x i32> %high, <6 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5>
  %from_8 = shufflevector <4 x i32> %low, <4 x i32> %high, <6 x i32> <i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %six = select i1 %has_8, <6 x i32> %from_8, <6 x i32> %from_0
  %early = shufflevector <6 x i32> %six, <6 x i32> poison, <5 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4>
  %late = shufflevector <6 x i32> %six, <6 x i32> poison, <5 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5>
  %five = select i1 %has_4, <5 x i32> %late, <5 x i32> %early
  %lower = shufflevector <5 x i32> %five, <5 x i32> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %upper = shufflevector <5 x i32> %five, <5 x i32> poison, <4 x i32> <i32 1, i32 2, i32 3, i32 4>
  %in_word = and i32 %bits, 24
  %one = insertelement <4 x i32> poison, i32 %in_word, i32 0
  %each = shufflevector <4 x i32> %one, <4 x i32> poison, <4 x i32> zeroinitializer
  %result = call <4 x i32> @llvm.fshr.v4i32(<4 x i32> %upper, <4 x i32> %lower, <4 x i32> %each)
  ret <4 x i32> %result
}

define void @warpline_copy_unaligned(ptr %to, ptr %from, i64 %bytes, i64 %width, i64 %align, i1 %can_overread) {
start:
  %address = ptrtoint ptr %from to i64
  %unknown_bits = sub i64 %width, %align
  %shift = and i64 %address, %unknown_bits
  %is_aligned = icmp eq i64 %shift, 0
  br i1 %is_aligned, label %aligned, label %unaligned
aligned:
  call void @warpline_copy(ptr %to, ptr %from, i64 %bytes, i64 %width)
  ret void
unaligned:
  %is_vector = icmp eq i64 %width, 16
  %has_bytes = icmp ne i64 %bytes, 0
  %has_vectors = and i1 %is_vector, %has_bytes
  %can_shift = and i1 %has_vectors, %can_overread
  br i1 %can_shift, label %first, label %narrow
narrow:
  call void @warpline_copy(ptr %to, ptr %from, i64 %bytes, i64 %align)
  ret void
first:
  %back = sub i64 0, %shift
  %base = getelementptr i8, ptr %from, i64 %back
  %short_shift = trunc i64 %shift to i32
  %head = load <4 x i32>, ptr %base, align 16
  br label %step
step:
  %offset = phi i64 [ 0, %first ], [ %next, %step ]
  %low = phi <4 x i32> [ %head, %first ], [ %high, %step ]
  %next = add nuw i64 %offset, 16
  %source = getelementptr i8, ptr %base, i64 %next
  %high = load <4 x i32>, ptr %source, align 16
  %vector = call <4 x i32> @shifted(<4 x i32> %low, <4 x i32> %high, i32 %short_shift)
  %target = getelementptr inbounds i8, ptr %to, i64 %offset
  store <4 x i32> %vector, ptr %target, align 16
  %is_last = icmp uge i64 %next, %bytes
  br i1 %is_last, label %end, label %step
end:
  ret void
}

define i64 @warpline_hidden(i64 %number) {
  ret i64 %number
}

define i64 @warpline_opaque(i64 %number) {
  %opaque = call i64 asm "mov.u64 $0, $1;", "=l,l"(i64 %number) #1
  ret i64 %opaque
}

define i32 @warpline_any_bits(ptr %from, i64 %bytes) {
  %word = alloca i32
  store i32 0, ptr %word
  call void @llvm.memcpy.p0.p0.i64(ptr %word, ptr %from, i64 %bytes, i1 false)
  %loaded = load i32, ptr %word
  %bits = freeze i32 %loaded
  ret i32 %bits
}

define void @warpline_prefetch(ptr %address) {
  %number = ptrtoint ptr %address to i64
  call void asm sideeffect "prefetch.global.L2 [$0];", "l"(i64 %number) nounwind memory(inaccessiblemem: readwrite)
  ret void
}

; Only code generation sees the clobber, so the optimiser still keeps values in registers across it.
define void @warpline_pin_loads() {
  call void asm sideeffect "", "~{memory}"() nounwind memory(inaccessiblemem: readwrite)
  ret void
}

define void @warpline_load_relaxed(ptr %to, ptr %from, i64 %bytes) {
  switch i64 %bytes, label %one [ i64 2, label %two  i64 4, label %four  i64 8, label %eight ]
one:
  %byte = load atomic i8, ptr %from syncscope("device") monotonic, align 1
  store i8 %byte, ptr %to, align 1
  ret void
two:
  %half = load atomic i16, ptr %from syncscope("device") monotonic, align 2
  store i16 %half, ptr %to, align 1
  ret void
four:
  %word = load atomic i32, ptr %from syncscope("device") monotonic, align 4
  store i32 %word, ptr %to, align 1
  ret void
eight:
  %pair = load atomic i64, ptr %from syncscope("device") monotonic, align 8
  store i64 %pair, ptr %to, align 1
  ret void
}

define i32 @warpline_load_acquire(ptr %word) {
  %value = load atomic i32, ptr %word syncscope("device") acquire, align 4
  ret i32 %value
}

; The assembler takes a loop over relaxed or `.ca` loads for a wait, and lets its lanes drift apart. So these loads are weak.
; They are assembly, since LLVM would assume that no other thread writes the word.
define void @warpline_load_cached(ptr %to, ptr %from, i64 %bytes) {
  switch i64 %bytes, label %four [ i64 8, label %eight ]
four:
  %word = call i32 asm sideeffect "{ .reg .b64 address; cvta.to.global.u64 address, $1; ld.global.b32 $0, [address]; }", "=r,l"(ptr %from) nounwind memory(argmem: read, inaccessiblemem: readwrite)
  store i32 %word, ptr %to, align 1
  ret void
eight:
  %pair = call i64 asm sideeffect "{ .reg .b64 address; cvta.to.global.u64 address, $1; ld.global.b64 $0, [address]; }", "=l,l"(ptr %from) nounwind memory(argmem: read, inaccessiblemem: readwrite)
  store i64 %pair, ptr %to, align 1
  ret void
}

define void @warpline_load_fixed(ptr %to, ptr %from, i64 %bytes) {
  switch i64 %bytes, label %one [ i64 2, label %two  i64 4, label %four  i64 8, label %eight ]
one:
  %byte = load i8, ptr %from, align 1, !invariant.load !{}
  store i8 %byte, ptr %to, align 1
  ret void
two:
  %half = load i16, ptr %from, align 2, !invariant.load !{}
  store i16 %half, ptr %to, align 1
  ret void
four:
  %word = load i32, ptr %from, align 4, !invariant.load !{}
  store i32 %word, ptr %to, align 1
  ret void
eight:
  %pair = load i64, ptr %from, align 8, !invariant.load !{}
  store i64 %pair, ptr %to, align 1
  ret void
}

; Word `%index` from `%first` on, or any bits if it lies past `%end` bytes.
define internal i64 @word_before(ptr %first, i32 %index, i32 %end) {
start:
  %offset = shl i32 %index, 3
  %is_needed = icmp ult i32 %offset, %end
  br i1 %is_needed, label %load, label %done
load:
  %at = getelementptr i8, ptr %first, i32 %offset
  %loaded = load i64, ptr %at, align 8
  br label %done
done:
  %word = phi i64 [ %loaded, %load ], [ undef, %start ]
  ret i64 %word
}

; Stores word `%index` of `%bits` bits, which starts `%shift` bits into `%low`. PTX's shifts give 0 from 64 bits on.
define internal void @store_shifted(ptr %to, i32 %index, i64 %low, i64 %high, i32 %shift, i32 %bits) {
  %rest = sub i32 64, %shift
  %from_low = call i64 asm "shr.u64 $0, $1, $2;", "=l,l,r"(i64 %low, i32 %shift) #1
  %from_high = call i64 asm "shl.b64 $0, $1, $2;", "=l,l,r"(i64 %high, i32 %rest) #1
  %word = or i64 %from_low, %from_high
  %before = shl i32 %index, 6
  %end = add i32 %before, 64
  %excess = sub i32 %end, %bits
  %spare = call i32 @llvm.smax.i32(i32 %excess, i32 0)
  %mask = call i64 asm "shr.u64 $0, -1, $1;", "=l,r"(i32 %spare) #1
  %masked = and i64 %word, %mask
  %at = getelementptr i64, ptr %to, i32 %index
  store i64 %masked, ptr %at, align 8
  ret void
}

; All loads start before any word is used.
define void @warpline_load_bytes(ptr %to, ptr %from, i64 %len) {
  %address = ptrtoint ptr %from to i64
  %skipped = and i64 %address, 7
  %back = sub i64 0, %skipped
  %first = getelementptr i8, ptr %from, i64 %back
  %narrow_skipped = trunc i64 %skipped to i32
  %narrow_len = trunc i64 %len to i32
  %end = add i32 %narrow_skipped, %narrow_len
  %word0 = load i64, ptr %first, align 8
  %word1 = call i64 @word_before(ptr %first, i32 1, i32 %end)
  %word2 = call i64 @word_before(ptr %first, i32 2, i32 %end)
  %word3 = call i64 @word_before(ptr %first, i32 3, i32 %end)
  %word4 = call i64 @word_before(ptr %first, i32 4, i32 %end)
  %shift = shl i32 %narrow_skipped, 3
  %bits = shl i32 %narrow_len, 3
  call void @store_shifted(ptr %to, i32 0, i64 %word0, i64 %word1, i32 %shift, i32 %bits)
  call void @store_shifted(ptr %to, i32 1, i64 %word1, i64 %word2, i32 %shift, i32 %bits)
  call void @store_shifted(ptr %to, i32 2, i64 %word2, i64 %word3, i32 %shift, i32 %bits)
  call void @store_shifted(ptr %to, i32 3, i64 %word3, i64 %word4, i32 %shift, i32 %bits)
  ret void
}

; The assembler would move no load across a relaxed one, and so would read an item that is then not stored.
define i32 @warpline_load_stale(ptr %word) {
  %generic = ptrtoint ptr %word to i64
  %value = call i32 asm sideeffect "{ .reg .b64 address; cvta.to.global.u64 address, $1; ld.global.ca.b32 $0, [address]; }", "=r,l"(i64 %generic) nounwind memory(inaccessiblemem: readwrite)
  ret i32 %value
}

define void @warpline_store_relaxed(ptr %to, ptr %from, i64 %bytes) {
  switch i64 %bytes, label %one [ i64 2, label %two  i64 4, label %four  i64 8, label %eight ]
one:
  %byte = load i8, ptr %from, align 1
  store atomic i8 %byte, ptr %to syncscope("device") monotonic, align 1
  ret void
two:
  %half = load i16, ptr %from, align 1
  store atomic i16 %half, ptr %to syncscope("device") monotonic, align 2
  ret void
four:
  %word = load i32, ptr %from, align 1
  store atomic i32 %word, ptr %to syncscope("device") monotonic, align 4
  ret void
eight:
  %pair = load i64, ptr %from, align 1
  store atomic i64 %pair, ptr %to syncscope("device") monotonic, align 8
  ret void
}

; The GPU's own addition takes subnormals for 0. That changes no sum with an operand of 2^-101 or more.
; A smaller one is added by compare-and-swap, until that succeeds or the sum is the old value.
; The loop is in assembly, so that it does not count as one of the closure's.
define internal i32 @add_float(ptr %word, i32 %operand) {
  %magnitude = and i32 %operand, u0x7FFFFFFF
  %is_tiny = icmp ult i32 %magnitude, u0x0D000000
  br i1 %is_tiny, label %tiny, label %usual
tiny:
  %swapped = call i32 asm sideeffect "{ .reg .pred again; .reg .b32 seen, sum; mov.b32 $0, 0x80000000; retry: mov.b32 seen, $0; add.rn.f32 sum, seen, $2; atom.relaxed.gpu.cas.b32 $0, [$1], seen, sum; add.rn.f32 sum, $0, $2; setp.ne.b32 again, $0, seen; setp.ne.and.b32 again, $0, sum, again; @again bra retry; }", "=&r,l,r"(ptr %word, i32 %operand) nounwind memory(argmem: readwrite)
  ret i32 %swapped
usual:
  %float = bitcast i32 %operand to float
  %old_float = atomicrmw fadd ptr %word, float %float syncscope("device") monotonic
  %old = bitcast float %old_float to i32
  ret i32 %old
}

define i32 @warpline_atomic32(ptr %word, i32 %update, i32 %operand) {
  switch i32 %update, label %add [
    i32 1, label %add_float  i32 2, label %min_signed  i32 3, label %max_signed
    i32 4, label %min_unsigned  i32 5, label %max_unsigned  i32 6, label %and
    i32 7, label %or  i32 8, label %xor  i32 9, label %swap
  ]
add:
  %before_add = atomicrmw add ptr %word, i32 %operand syncscope("device") monotonic
  ret i32 %before_add
add_float:
  %before_add_float = call i32 @add_float(ptr %word, i32 %operand)
  ret i32 %before_add_float
min_signed:
  %before_min_signed = atomicrmw min ptr %word, i32 %operand syncscope("device") monotonic
  ret i32 %before_min_signed
max_signed:
  %before_max_signed = atomicrmw max ptr %word, i32 %operand syncscope("device") monotonic
  ret i32 %before_max_signed
min_unsigned:
  %before_min_unsigned = atomicrmw umin ptr %word, i32 %operand syncscope("device") monotonic
  ret i32 %before_min_unsigned
max_unsigned:
  %before_max_unsigned = atomicrmw umax ptr %word, i32 %operand syncscope("device") monotonic
  ret i32 %before_max_unsigned
and:
  %before_and = atomicrmw and ptr %word, i32 %operand syncscope("device") monotonic
  ret i32 %before_and
or:
  %before_or = atomicrmw or ptr %word, i32 %operand syncscope("device") monotonic
  ret i32 %before_or
xor:
  %before_xor = atomicrmw xor ptr %word, i32 %operand syncscope("device") monotonic
  ret i32 %before_xor
swap:
  %before_swap = atomicrmw xchg ptr %word, i32 %operand syncscope("device") monotonic
  ret i32 %before_swap
}

define i64 @warpline_atomic64(ptr %word, i32 %update, i64 %operand) {
  switch i32 %update, label %add [
    i32 1, label %add_float  i32 2, label %min_signed  i32 3, label %max_signed
    i32 4, label %min_unsigned  i32 5, label %max_unsigned  i32 6, label %and
    i32 7, label %or  i32 8, label %xor  i32 9, label %swap
  ]
add:
  %before_add = atomicrmw add ptr %word, i64 %operand syncscope("device") monotonic
  ret i64 %before_add
add_float:
  %float = bitcast i64 %operand to double
  %old_float = atomicrmw fadd ptr %word, double %float syncscope("device") monotonic
  %before_add_float = bitcast double %old_float to i64
  ret i64 %before_add_float
min_signed:
  %before_min_signed = atomicrmw min ptr %word, i64 %operand syncscope("device") monotonic
  ret i64 %before_min_signed
max_signed:
  %before_max_signed = atomicrmw max ptr %word, i64 %operand syncscope("device") monotonic
  ret i64 %before_max_signed
min_unsigned:
  %before_min_unsigned = atomicrmw umin ptr %word, i64 %operand syncscope("device") monotonic
  ret i64 %before_min_unsigned
max_unsigned:
  %before_max_unsigned = atomicrmw umax ptr %word, i64 %operand syncscope("device") monotonic
  ret i64 %before_max_unsigned
and:
  %before_and = atomicrmw and ptr %word, i64 %operand syncscope("device") monotonic
  ret i64 %before_and
or:
  %before_or = atomicrmw or ptr %word, i64 %operand syncscope("device") monotonic
  ret i64 %before_or
xor:
  %before_xor = atomicrmw xor ptr %word, i64 %operand syncscope("device") monotonic
  ret i64 %before_xor
swap:
  %before_swap = atomicrmw xchg ptr %word, i64 %operand syncscope("device") monotonic
  ret i64 %before_swap
}

define i32 @warpline_compare_swap32(ptr %word, i32 %expected, i32 %new) {
  %outcome = cmpxchg ptr %word, i32 %expected, i32 %new syncscope("device") monotonic monotonic
  %old = extractvalue { i32, i1 } %outcome, 0
  ret i32 %old
}

define i64 @warpline_compare_swap64(ptr %word, i64 %expected, i64 %new) {
  %outcome = cmpxchg ptr %word, i64 %expected, i64 %new syncscope("device") monotonic monotonic
  %old = extractvalue { i64, i1 } %outcome, 0
  ret i64 %old
}

define void @warpline_fence() {
  call void asm sideeffect "fence.acq_rel.gpu;", "~{memory}"() nounwind
  ret void
}

define void @warpline_sequential_fence() {
  call void asm sideeffect "fence.sc.gpu;", "~{memory}"() nounwind
  ret void
}

define void @warpline_sleep(i32 %nanoseconds) {
  call void asm sideeffect "nanosleep.u32 $0;", "r,~{memory}"(i32 %nanoseconds) nounwind
  ret void
}

; ---- Arithmetic

define float @warpline_multiply_add(float %a, float %b, float %c) {
  %result = call float @llvm.fma.f32(float %a, float %b, float %c)
  ret float %result
}

define double @warpline_multiply_add64(double %a, double %b, double %c) {
  %result = call double @llvm.fma.f64(double %a, double %b, double %c)
  ret double %result
}

define float @warpline_multiply_add_to_unit(float %a, float %b, float %c) {
  %result = call float asm "fma.rn.sat.f32 $0, $1, $2, $3;", "=f,f,f,f"(float %a, float %b, float %c) #1
  ret float %result
}

define float @warpline_square_root(float %x) {
  %result = call float @llvm.sqrt.f32(float %x)
  ret float %result
}

define double @warpline_square_root64(double %x) {
  %result = call double @llvm.sqrt.f64(double %x)
  ret double %result
}

define float @warpline_rough_exp2(float %x) {
  %result = call float asm "ex2.approx.ftz.f32 $0, $1;", "=f,f"(float %x) #1
  ret float %result
}

define float @warpline_rough_log2(float %x) {
  %result = call float asm "lg2.approx.ftz.f32 $0, $1;", "=f,f"(float %x) #1
  ret float %result
}

define float @warpline_rough_sin(float %x) {
  %result = call float asm "sin.approx.ftz.f32 $0, $1;", "=f,f"(float %x) #1
  ret float %result
}

define float @warpline_rough_cos(float %x) {
  %result = call float asm "cos.approx.ftz.f32 $0, $1;", "=f,f"(float %x) #1
  ret float %result
}

define float @warpline_rough_tanh(float %x) {
  %result = call float asm "tanh.approx.f32 $0, $1;", "=f,f"(float %x) #1
  ret float %result
}

define float @warpline_rough_sqrt(float %x) {
  %result = call float asm "sqrt.approx.ftz.f32 $0, $1;", "=f,f"(float %x) #1
  ret float %result
}

define float @warpline_rough_rsqrt(float %x) {
  %result = call float asm "rsqrt.approx.ftz.f32 $0, $1;", "=f,f"(float %x) #1
  ret float %result
}

define float @warpline_rough_reciprocal(float %x) {
  %result = call float asm "rcp.approx.ftz.f32 $0, $1;", "=f,f"(float %x) #1
  ret float %result
}

define double @warpline_rough_rsqrt64(double %x) {
  %result = call double asm "rsqrt.approx.ftz.f64 $0, $1;", "=d,d"(double %x) #1
  ret double %result
}

define double @warpline_rough_reciprocal64(double %x) {
  %result = call double asm "rcp.approx.ftz.f64 $0, $1;", "=d,d"(double %x) #1
  ret double %result
}
