//! One thread of a running kernel: where it is, how it meets others, and how it calls code that may panic.

use crate::fault::{self, Failure, Watch};
use crate::instruction::{self, Shuffle};
use core::mem::{ManuallyDrop, MaybeUninit};

/// Threads in a warp.
pub const WARP: usize = 32;

/// The thread that runs a [`Kernel`](crate::Kernel).
///
/// A collective must be called by every thread of its warp or block, which the kernel's `unsafe impl` promises.
#[derive(Clone, Copy, Debug)]
pub struct Thread<'a> {
    watch: &'a Watch,
    threads: usize,
    /// A thread stays where it is.
    not_send: core::marker::PhantomData<*const ()>,
}

/// Calls an instruction that takes no pointer.
macro_rules! on_device {
    ($call:expr) => {{
        // SAFETY: a `Thread` exists only on a device.
        unsafe { $call }
    }};
}

// The host's optimiser does not know that a collective must stay out of divergent branches. Asking for the thread's
// number anew each time hides from it that two branches go the same way, so it does not merge them.
impl<'a> Thread<'a> {
    #[inline(always)]
    pub(crate) unsafe fn new(watch: &'a Watch, threads: usize) -> Self {
        Self { watch, threads, not_send: core::marker::PhantomData }
    }

    /// This thread's number in its block.
    #[inline(always)]
    pub fn index(self) -> usize {
        on_device!(instruction::thread_index()) as usize
    }

    /// This thread's number in its warp.
    #[inline(always)]
    pub fn lane(self) -> usize {
        self.index() % WARP
    }

    /// This warp's number in its block.
    #[inline(always)]
    pub fn warp(self) -> usize {
        self.index() / WARP
    }

    /// Warps in a block.
    #[inline(always)]
    pub fn warps(self) -> usize {
        self.threads / WARP
    }

    /// This block's number.
    #[inline(always)]
    pub fn block(self) -> usize {
        on_device!(instruction::block_index()) as usize
    }

    /// Blocks in the launch.
    #[inline(always)]
    pub fn blocks(self) -> usize {
        on_device!(instruction::block_count()) as usize
    }

    /// Waits for the whole block, and makes its earlier writes visible to all its threads.
    #[inline(always)]
    pub fn barrier(self) {
        on_device!(instruction::barrier())
    }

    /// A [`barrier`](Self::barrier) that tells whether any thread of the block voted true.
    #[inline(always)]
    pub fn barrier_any(self, vote: bool) -> bool {
        on_device!(instruction::barrier_any(vote))
    }

    /// A [`barrier`](Self::barrier) for this warp alone.
    #[inline(always)]
    pub fn warp_barrier(self) {
        on_device!(instruction::warp_barrier())
    }

    /// Orders this thread's accesses before and after it, as all blocks see them.
    #[inline(always)]
    pub fn fence(self) {
        on_device!(instruction::fence())
    }

    /// Lets other threads run. Call it in a loop that waits for another block.
    #[inline(always)]
    pub fn sleep(self, nanoseconds: u32) {
        on_device!(instruction::sleep(nanoseconds))
    }

    /// The warp's votes, lane 0 in the lowest bit.
    #[inline(always)]
    pub fn ballot(self, vote: bool) -> u32 {
        on_device!(instruction::ballot(vote))
    }

    /// The lanes that pass the same `byte` as this one.
    #[inline(always)]
    pub(crate) fn match_byte(self, byte: u8) -> u32 {
        on_device!(instruction::match_byte(byte.into()))
    }

    /// The `value` of lane `lane % 32`.
    #[inline(always)]
    pub fn shuffle<T: Copy>(self, value: T, lane: usize) -> T {
        self.exchange(value, Shuffle::From, lane)
    }

    /// The `value` of the lane `distance` lower, or this lane's own if there is none.
    #[inline(always)]
    pub fn shuffle_up<T: Copy>(self, value: T, distance: usize) -> T {
        self.exchange(value, Shuffle::Up, distance)
    }

    /// The `value` of the lane `distance` higher, or this lane's own if there is none.
    #[inline(always)]
    pub fn shuffle_down<T: Copy>(self, value: T, distance: usize) -> T {
        self.exchange(value, Shuffle::Down, distance)
    }

    /// The `value` of the lane whose number differs from this one's in the bits of `mask`.
    #[inline(always)]
    pub fn shuffle_xor<T: Copy>(self, value: T, mask: usize) -> T {
        self.exchange(value, Shuffle::Xor, mask)
    }

    #[inline(always)]
    fn exchange<T: Copy>(self, value: T, mode: Shuffle, operand: usize) -> T {
        #[repr(C, align(4))]
        struct Words<T>(T);
        let mut words = MaybeUninit::new(Words(value));
        // SAFETY: the words are this thread's own, and come back holding some lane's whole `T`.
        unsafe {
            instruction::shuffle(words.as_mut_ptr().cast(), size_of::<Words<T>>() / 4, mode, operand as u32);
            words.assume_init().0
        }
    }

    /// Runs code that may panic, such as a caller's closure. It must not hold a collective.
    ///
    /// After a panic this returns `None`, and the next call that waits returns `Error::Panic`. A panic outside a
    /// guard loses the device. Where `body` cannot panic, the guard costs nothing.
    #[inline(always)]
    pub fn guard<R, F: FnOnce() -> R>(self, body: F) -> Option<R> {
        struct Call<F, R> {
            body: ManuallyDrop<F>,
            result: *mut R,
        }
        unsafe extern "C-unwind" fn run<R, F: FnOnce() -> R>(call: *mut u8) {
            // SAFETY: `call` is the one below, and this runs once.
            unsafe {
                let call = &mut *call.cast::<Call<F, R>>();
                call.result.write(ManuallyDrop::take(&mut call.body)());
            }
        }
        let (mut result, mut failure) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let mut call = Call { body: ManuallyDrop::new(body), result: result.as_mut_ptr() };
        // SAFETY: the instruction fills in the result if it returns true, and the failure if not.
        unsafe {
            if instruction::guard(run::<R, F>, (&raw mut call).cast(), failure.as_mut_ptr()) {
                return Some(result.assume_init());
            }
            self.watch.record(failure.assume_init());
        }
        None
    }

    /// Whether `index` is below `len`. If not, the next call that waits returns `Error::GatherOutOfRange`.
    #[inline(always)]
    pub fn check_index(self, index: usize, len: usize) -> bool {
        self.guard(|| index < len || fault::fail(Failure::GATHER_INDEX, index, len)).is_some()
    }

    /// `op` behind a [`guard`](Self::guard), for collectives. A call that panics gives its left operand.
    #[inline(always)]
    pub fn guarded<T: Copy>(self, op: impl Fn(T, T) -> T + Copy) -> impl Fn(T, T) -> T + Copy {
        move |left, right| self.guard(|| op(left, right)).unwrap_or(left)
    }

    /// Whether any [`guard`](Self::guard) of this kernel can fail. It is a constant, so votes behind it can vanish.
    #[inline(always)]
    pub fn can_fail(self) -> bool {
        on_device!(instruction::can_fail())
    }
}
