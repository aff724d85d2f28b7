//! The GPU's instructions, and the markers that the compile step reads.
//!
//! Each is a non-generic function that is never inlined, so the host's optimiser knows nothing of it. The body here
//! serves the emulator and the CPU device. For the GPU, `warpline-link` puts its own body behind the symbol.
//!
//! Items cross this layer by pointer, because their padding may not be read as an integer.

use crate::fault::Failure;
use crate::machine::{self, host_atomic};
use crate::registers::width;

macro_rules! instructions {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        /// Only a device may call it, with pointers that are valid and aligned for the access.
        #[inline(never)]
        #[unsafe(export_name = concat!("warpline_", stringify!($name)))]
        #[allow(unsafe_op_in_unsafe_fn, clippy::too_many_arguments)]
        pub unsafe extern "C-unwind" fn $name($($argument: $type),*) $(-> $result)? $body
    )*};
}

/// Where [`shuffle`] finds a lane's source. A source outside the warp is the lane itself.
#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum Shuffle {
    /// The lane `operand % 32`.
    From = 0,
    /// `operand` lanes lower.
    Up = 1,
    /// `operand` lanes higher.
    Down = 2,
    /// The lane's own number xor `operand`.
    Xor = 3,
}

/// What [`atomic32`] and [`atomic64`] do to a word.
#[repr(u32)]
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Update {
    Add = 0,
    AddFloat = 1,
    MinSigned = 2,
    MaxSigned = 3,
    MinUnsigned = 4,
    MaxUnsigned = 5,
    And = 6,
    Or = 7,
    Xor = 8,
    Swap = 9,
}

/// The code that [`guard`] runs.
pub type Guarded = unsafe extern "C-unwind" fn(*mut u8);

/// The code that [`weigh`] looks at.
pub type Probe = unsafe extern "C-unwind" fn(*const u8, usize, *mut u8);

/// The code that [`fields`] looks at. It takes an operator, two operands and room for the result.
pub type OperatorProbe = unsafe extern "C-unwind" fn(*const u8, *const u8, *const u8, *mut u8);

instructions! {
    /// Marks its caller as a kernel whose one argument points to `size` bytes of parameters. Each byte of
    /// `resident_blocks` is for the GPUs from that byte of `capabilities` up.
    fn declare_kernel(key_low: u64, key_high: u64, size: usize, align: usize, threads: usize, capabilities: u64, resident_blocks: u64, name: *const u8, name_len: usize) {
        core::hint::black_box((key_low, key_high, size, align, threads, capabilities, resident_blocks, name, name_len));
    }

    /// Runs `body(data)`. If it panics or calls [`fail`], fills in `failure` and returns false.
    fn guard(body: Guarded, data: *mut u8, failure: *mut Failure) -> bool {
        (machine::get().catch)(&mut || body(data)).map_err(|caught| failure.write(caught)).is_ok()
    }

    /// Leaves the enclosing [`guard`] with this failure.
    fn fail(kind: u64, first: u64, second: u64) -> ! {
        (machine::get().fail)(Failure { kind, first, second })
    }

    /// Whether any [`guard`] of this kernel can return false: a constant on the GPU.
    fn can_fail() -> bool {
        core::hint::black_box(true)
    }

    /// The compute capability that the kernel is compiled for, 75 or 90: a constant on the GPU.
    fn architecture() -> u32 {
        core::hint::black_box(75)
    }

    /// `number` itself, which the GPU's optimiser can see and the host's cannot.
    fn hidden(number: usize) -> usize {
        core::hint::black_box(number)
    }

    /// `number` itself, which no optimiser can see.
    fn opaque(number: usize) -> usize {
        core::hint::black_box(core::hint::black_box(number))
    }

    /// What `probe` costs: a constant on the GPU, which also becomes word 0 or 1 of the kernel's costs.
    fn weigh(probe: Probe, word: u32) -> u32 {
        core::hint::black_box(probe);
        ((machine::get().place)().costs >> (32 * word)) as u32
    }

    /// What the operator in `probe` does to each field: a constant on the GPU, and `known` elsewhere.
    fn fields(probe: OperatorProbe, known: u64) -> u64 {
        core::hint::black_box((probe, known)).1
    }

    /// The launch's [`generation`](crate::fault::Watch::generation).
    fn generation() -> u32 {
        (machine::get().place)().generation
    }

    /// `%tid.x`.
    fn thread_index() -> u32 {
        (machine::get().place)().thread
    }

    /// `%ctaid.x`.
    fn block_index() -> u32 {
        (machine::get().place)().block
    }

    /// `%nctaid.x`.
    fn block_count() -> u32 {
        (machine::get().place)().blocks
    }

    /// The block's dynamic shared memory, aligned to 128 bytes.
    fn shared_base() -> *mut u8 {
        (machine::get().place)().shared
    }

    /// Nothing on the GPU. The emulator reports an access that leaves its array of `len` items, or shared memory.
    fn check_shared(end: *const u8, index: usize, len: usize) {
        (machine::get().check_shared)(end, index, len)
    }

    /// Nothing on the GPU. The other devices report an `address` that is no multiple of `bytes`.
    fn check_aligned(address: usize, bytes: usize) {
        assert!(address.is_multiple_of(bytes), "items are not aligned for wide accesses");
    }

    /// `barrier.sync 0`.
    fn barrier() {
        (machine::get().barrier)(false);
    }

    /// `barrier.red.or.pred`.
    fn barrier_any(vote: bool) -> bool {
        (machine::get().barrier)(vote)
    }

    /// `bar.warp.sync` of the whole warp.
    fn warp_barrier() {
        (machine::get().ballot)(false);
    }

    /// `vote.sync.ballot` of the whole warp.
    fn ballot(vote: bool) -> u32 {
        (machine::get().ballot)(vote)
    }

    /// Whether all 32 lanes run this at the same moment, and pass the same `number`. Any lanes may call it. Only a GPU
    /// can tell, so the other devices say no.
    fn is_warp_agreed(number: u64) -> bool {
        core::hint::black_box((number, false)).1
    }

    /// The lanes of the whole warp that pass the same low byte, by a ballot on each bit. `match.any` is slower.
    ///
    /// `ones` is `!0`. If that is no constant, complements are multiply-adds, which leave the pipe for logic free.
    fn match_byte(byte: u32, ones: u32) -> u32 {
        (0..8).map(|bit| byte >> bit & 1 == 1).fold(ones, |peers, is_set| peers & if is_set { ballot(true) } else { !ballot(false) })
    }

    /// `shfl.sync` of the whole warp, on each of `count` words in place.
    fn shuffle(words: *mut u32, count: usize, mode: Shuffle, operand: u32) {
        (machine::get().shuffle)(words, count, mode, operand)
    }

    /// Copies `bytes` by loads and stores of `width` bytes (1, 2, 4, 8 or 16), to which both sides are aligned.
    fn copy(to: *mut u8, from: *const u8, bytes: usize, width: usize) {
        assert!((to.addr() | from.addr() | bytes) & (width - 1) == 0, "a wide access is not aligned");
        to.copy_from_nonoverlapping(from, bytes)
    }

    /// [`copy`] of 16 bytes into the thread's own `to`, by one load that no optimiser narrows.
    fn load_vector(to: *mut u8, from: *const u8) {
        assert!((to.addr() | from.addr()).is_multiple_of(16), "a vector is not aligned");
        to.copy_from_nonoverlapping(from, 16)
    }

    /// [`copy`] from an address that may be aligned to `align` only. If it `can_overread`, it may also load the 16
    /// bytes on either side, and so keep its loads wide.
    fn copy_unaligned(to: *mut u8, from: *const u8, bytes: usize, width: usize, align: usize, can_overread: bool) {
        assert!((to.addr() | bytes) & (width - 1) == 0 && from.addr() & (align - 1) == 0, "an access is not aligned");
        core::hint::black_box(can_overread);
        to.copy_from_nonoverlapping(from, bytes)
    }

    /// Up to four `bytes` of the thread's own as a number. Those that are padding give some bits.
    fn any_bits(from: *const u8, bytes: usize) -> u32 {
        let mut word = 0u32;
        (&raw mut word).cast::<u8>().copy_from_nonoverlapping(from, bytes);
        // For all that the compiler knows, this writes the word.
        core::hint::black_box(&raw mut word).read()
    }

    /// `prefetch.global.L2`. Any address is allowed.
    fn prefetch(address: *const u8) {
        core::hint::black_box(address);
    }

    /// No instruction, but the loads just before it stay there. LLVM would move each to the branch that first uses it.
    fn pin_loads() {
        core::hint::black_box(());
    }

    /// `ld.relaxed.gpu` of 1, 2, 4 or 8 bytes, into the thread's own `to`.
    fn load_relaxed(to: *mut u8, from: *const u8, bytes: usize) {
        (machine::get().pause)();
        host_atomic::load(to, from, bytes)
    }

    /// `ld.acquire.gpu`.
    fn load_acquire(word: *const u32) -> u32 {
        let mut value = 0u32;
        load_relaxed((&raw mut value).cast(), word.cast(), 4);
        core::sync::atomic::fence(core::sync::atomic::Ordering::Acquire);
        value
    }

    /// A weak `ld.global` of 4 or 8 `bytes` that other threads may be writing. It keeps its place among the thread's own writes.
    fn load_cached(to: *mut u8, from: *const u8, bytes: usize) {
        (machine::get().pause)();
        host_atomic::load(core::hint::black_box(to), from, bytes)
    }

    /// Loads 1, 2, 4 or 8 `bytes` that nothing writes during the launch, so that a thread need load them only once.
    fn load_fixed(to: *mut u8, from: *const u8, bytes: usize) {
        to.copy_from_nonoverlapping(core::hint::black_box(from), bytes)
    }

    /// Copies 1 to 32 bytes of global memory, at any address, into the thread's own `to`, and fills that up with zeros.
    /// A GPU loads the aligned words of 8 bytes that hold them.
    fn load_bytes(to: *mut [u64; 4], from: *const u8, len: usize) {
        to.write([0; 4]);
        to.cast::<u8>().copy_from_nonoverlapping(from, len)
    }

    /// `ld.global.ca`, which may give what the word held some time ago, from the nearest cache.
    fn load_stale(word: *const u32) -> u32 {
        let mut value = 0u32;
        load_relaxed((&raw mut value).cast(), word.cast(), 4);
        value
    }

    /// `st.relaxed.gpu` of 1, 2, 4 or 8 bytes, out of the thread's own `from`.
    fn store_relaxed(to: *mut u8, from: *const u8, bytes: usize) {
        (machine::get().pause)();
        host_atomic::store(to, from, bytes)
    }

    /// A relaxed `atom.gpu` on global or shared memory. Returns the old word.
    fn atomic32(word: *mut u32, update: Update, operand: u32) -> u32 {
        (machine::get().pause)();
        host_atomic::update32(word, update, operand)
    }

    /// [`atomic32`] on 64 bits.
    fn atomic64(word: *mut u64, update: Update, operand: u64) -> u64 {
        (machine::get().pause)();
        host_atomic::update64(word, update, operand)
    }

    /// A relaxed `atom.gpu.cas`. Returns the old word.
    fn compare_swap32(word: *mut u32, expected: u32, new: u32) -> u32 {
        (machine::get().pause)();
        host_atomic::compare_swap32(word, expected, new)
    }

    /// [`compare_swap32`] on 64 bits.
    fn compare_swap64(word: *mut u64, expected: u64, new: u64) -> u64 {
        (machine::get().pause)();
        host_atomic::compare_swap64(word, expected, new)
    }

    /// `fence.acq_rel.gpu`.
    fn fence() {
        core::sync::atomic::fence(core::sync::atomic::Ordering::SeqCst)
    }

    /// `fence.sc.gpu`, which also orders earlier stores before later loads.
    fn sequential_fence() {
        (machine::get().pause)();
        core::sync::atomic::fence(core::sync::atomic::Ordering::SeqCst)
    }

    /// `nanosleep`, for a thread that waits for another block. The emulator tells a deadlock by it.
    fn sleep(nanoseconds: u32) {
        core::hint::black_box(nanoseconds);
        (machine::get().sleep)()
    }

    /// `fma.rn.f32`, which `core` lacks.
    fn multiply_add(a: f32, b: f32, c: f32) -> f32 {
        libm::fmaf(a, b, c)
    }

    /// `fma.rn.f64`.
    fn multiply_add64(a: f64, b: f64, c: f64) -> f64 {
        libm::fma(a, b, c)
    }

    /// `fma.rn.sat.f32`: the result is clamped to `0.0..=1.0`, and a NaN becomes 0.
    fn multiply_add_to_unit(a: f32, b: f32, c: f32) -> f32 {
        Some(libm::fmaf(a, b, c)).filter(|&sum| sum > 0.0).map_or(0.0, |sum| sum.min(1.0))
    }

    /// `sqrt.rn.f32`.
    fn square_root(x: f32) -> f32 {
        libm::sqrtf(x)
    }

    /// `sqrt.rn.f64`.
    fn square_root64(x: f64) -> f64 {
        libm::sqrt(x)
    }

    /// `ex2.approx.ftz.f32`.
    fn rough_exp2(x: f32) -> f32 {
        flushed(libm::exp2f(x))
    }

    /// `lg2.approx.ftz.f32`.
    fn rough_log2(x: f32) -> f32 {
        libm::log2f(flushed(x))
    }

    /// `sin.approx.ftz.f32`.
    fn rough_sin(x: f32) -> f32 {
        libm::sinf(flushed(x))
    }

    /// `cos.approx.ftz.f32`.
    fn rough_cos(x: f32) -> f32 {
        libm::cosf(x)
    }

    /// `tanh.approx.f32`.
    fn rough_tanh(x: f32) -> f32 {
        libm::tanhf(x)
    }

    /// `sqrt.approx.ftz.f32`.
    fn rough_sqrt(x: f32) -> f32 {
        libm::sqrtf(flushed(x))
    }

    /// `rsqrt.approx.ftz.f32`.
    fn rough_rsqrt(x: f32) -> f32 {
        (1.0 / libm::sqrt(flushed(x).into())) as f32
    }

    /// `rcp.approx.ftz.f32`.
    fn rough_reciprocal(x: f32) -> f32 {
        flushed(1.0 / flushed(x))
    }

    /// `rsqrt.approx.ftz.f64`.
    fn rough_rsqrt64(x: f64) -> f64 {
        top_word(1.0 / libm::sqrt(top_word(x)))
    }

    /// `rcp.approx.ftz.f64`.
    fn rough_reciprocal64(x: f64) -> f64 {
        top_word(1.0 / top_word(x))
    }
}

/// What the GPU's approximations make of a subnormal.
fn flushed(x: f32) -> f32 {
    if x.is_subnormal() { x * 0.0 } else { x }
}

/// All that they read and write of an `f64`.
fn top_word(x: f64) -> f64 {
    if x.is_nan() { f64::NAN } else { f64::from_bits(x.to_bits() >> 32 << 32) }
}

/// Marks `address` as pointing to the device's global memory.
///
/// This one is an assembly comment, not a call, so that it costs the CPU device nothing.
#[inline(always)]
#[allow(unused_mut, clippy::pointers_in_nomem_asm_block)]
pub fn global<T>(mut address: *mut T) -> *mut T {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: the assembly is a comment.
    unsafe {
        core::arch::asm!("/* warpline_global {0} */", inout(reg) address, options(pure, nomem, nostack, preserves_flags));
    }
    address
}

/// As [`global`], and lets the GPU move each item by the widest accesses that tile it.
///
/// # Safety
/// `address` is aligned for those.
#[inline(always)]
#[allow(unused_mut, clippy::pointers_in_nomem_asm_block)]
pub unsafe fn global_items<T>(mut address: *mut T) -> *mut T {
    if const { width::<T>(1) <= align_of::<T>() || size_of::<T>() == 0 } {
        return global(address);
    }
    // SAFETY: the instruction follows no pointer, and the assembly is a comment.
    unsafe {
        #[cfg(debug_assertions)]
        check_aligned(address.addr(), width::<T>(1));
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        core::arch::asm!(
            "/* warpline_global {0} aligned to {1} */",
            inout(reg) address,
            const width::<T>(1),
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    address
}

/// [`Watch::gpu`](crate::fault::Watch::gpu) on a GPU, and 0 on the host. It is an assembly comment too.
#[inline(always)]
#[allow(unused_mut)]
pub fn gpu() -> u32 {
    let mut number = 0usize;
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: the assembly is a comment.
    unsafe {
        core::arch::asm!("/* warpline_gpu {0} */", inout(reg) number, options(pure, nomem, nostack, preserves_flags));
    }
    number as u32
}
