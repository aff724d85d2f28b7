//! One thread of a running kernel: where it is, how it meets others, and how it calls code that may panic.

use crate::fault::{self, Failure, Watch};
use crate::instruction::{self, Shuffle};
use core::mem::{ManuallyDrop, MaybeUninit};

/// Threads in a warp.
///
/// ```
/// # use warpline::kernel::*;
/// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
/// // SAFETY: it touches no memory.
/// assert_eq!(unsafe { each_thread(|thread, _| thread.warps() * WARP) }?, [64; 128]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub const WARP: usize = 32;

/// The thread that runs a [`Kernel`](crate::Kernel).
///
/// A collective must be called by every thread of its warp or block, which the kernel's `unsafe impl` promises.
///
/// The examples of a kernel's parts are launched by these two functions:
///
/// ```
#[doc = include_str!("../doc/each_thread.rs")]
///
/// // SAFETY: it touches no memory.
/// let places = unsafe { each_thread(|thread, _| (thread.block(), thread.warp(), thread.lane())) }?;
/// assert_eq!(places[100], (1, 1, 4));
/// # Ok::<(), warpline::Error>(())
/// ```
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
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: it touches no memory.
    /// let indices = unsafe { each_thread(|thread, _| thread.index()) }?;
    /// assert_eq!(indices[62..66], [62, 63, 0, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn index(self) -> usize {
        on_device!(instruction::thread_index()) as usize
    }

    /// This thread's number in its warp.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: it touches no memory.
    /// let lanes = unsafe { each_thread(|thread, _| thread.lane()) }?;
    /// assert_eq!(lanes[30..34], [30, 31, 0, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn lane(self) -> usize {
        self.index() % WARP
    }

    /// This warp's number in its block.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: it touches no memory.
    /// let warps = unsafe { each_thread(|thread, _| thread.warp()) }?;
    /// assert_eq!(warps[30..34], [0, 0, 1, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn warp(self) -> usize {
        self.index() / WARP
    }

    /// Warps in a block.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: it touches no memory.
    /// assert_eq!(unsafe { each_thread(|thread, _| thread.warps()) }?, [2; 128]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn warps(self) -> usize {
        self.threads / WARP
    }

    /// This block's number.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: it touches no memory.
    /// let blocks = unsafe { each_thread(|thread, _| thread.block()) }?;
    /// assert_eq!(blocks[62..66], [0, 0, 1, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn block(self) -> usize {
        on_device!(instruction::block_index()) as usize
    }

    /// Blocks in the launch.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: it touches no memory.
    /// assert_eq!(unsafe { each_thread(|thread, _| thread.blocks()) }?, [2; 128]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn blocks(self) -> usize {
        on_device!(instruction::block_count()) as usize
    }

    /// Waits for the whole block, and makes its earlier writes visible to all its threads.
    ///
    /// ```
    #[doc = include_str!("../doc/mirror.txt")]
    /// ```
    #[inline(always)]
    pub fn barrier(self) {
        on_device!(instruction::barrier())
    }

    /// A [`barrier`](Self::barrier) that tells whether any thread of the block voted true.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: every thread reaches the collective.
    /// let found = unsafe { each_thread(|thread, _| thread.barrier_any(thread.block() == 1 && thread.index() == 40)) }?;
    /// assert_eq!(found, [[false; 64], [true; 64]].concat());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn barrier_any(self, vote: bool) -> bool {
        on_device!(instruction::barrier_any(vote))
    }

    /// A [`barrier`](Self::barrier) for this warp alone.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: each slot has one writer, and a barrier comes before others read it.
    /// let neighbours = unsafe {
    ///     each_thread(|thread, mut shared| {
    ///         let slots = shared.take::<usize>(64);
    ///         slots.write(thread.index(), thread.index());
    ///         thread.warp_barrier();
    ///         slots.read(thread.index() ^ 1)
    ///     })
    /// }?;
    /// assert_eq!(neighbours[..4], [1, 0, 3, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn warp_barrier(self) {
        on_device!(instruction::warp_barrier())
    }

    /// Orders this thread's accesses before and after it, as all blocks see them.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // Each block's first thread leaves a number. The second of them to finish adds both up.
    /// // SAFETY: the fences and the counter put both writes before the reads.
    /// let sums = unsafe {
    ///     each_thread_on(&mut [0; 3], |thread, _, numbers| {
    ///         (thread.index() == 0).then(|| numbers.write(1 + thread.block(), 21))?;
    ///         thread.fence();
    ///         let is_last = atomic::fetch_add(numbers.as_ptr(), 1) == 1;
    ///         thread.fence();
    ///         is_last.then(|| numbers.read(1) + numbers.read(2))
    ///     })
    /// }?;
    /// assert!(sums.into_iter().flatten().eq([42]));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn fence(self) {
        on_device!(instruction::fence())
    }

    /// Lets other threads run. Call it in a loop that waits for another block.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // Block 1 waits until all of block 0 has checked in.
    /// // SAFETY: all accesses are atomic, and in bounds.
    /// let seen = unsafe {
    ///     each_thread_on(&mut [0], |thread, _, count| {
    ///         while thread.block() == 1 && atomic::load(count.as_ptr()) < 64 {
    ///             thread.sleep(40);
    ///         }
    ///         atomic::fetch_add(count.as_ptr(), 1)
    ///     })
    /// }?;
    /// assert!(seen[64..].iter().all(|&count| count >= 64));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn sleep(self, nanoseconds: u32) {
        on_device!(instruction::sleep(nanoseconds))
    }

    /// The warp's votes, lane 0 in the lowest bit.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: every thread reaches the collective.
    /// assert_eq!(unsafe { each_thread(|thread, _| thread.ballot(thread.lane() < 3)) }?, [0b111; 128]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn ballot(self, vote: bool) -> u32 {
        on_device!(instruction::ballot(vote))
    }

    /// The lanes that pass the same `byte` as this one.
    #[inline(always)]
    pub(crate) fn match_byte(self, byte: u8, ones: u32) -> u32 {
        on_device!(instruction::match_byte(byte.into(), ones))
    }

    /// The `value` of lane `lane % 32`.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: every thread reaches the collective.
    /// let fifth = unsafe { each_thread(|thread, _| thread.shuffle((thread.index(), 0.5), 5)) }?;
    /// assert_eq!([fifth[0], fifth[32]], [(5, 0.5), (37, 0.5)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn shuffle<T: Copy>(self, value: T, lane: usize) -> T {
        self.exchange(value, Shuffle::From, lane)
    }

    /// The `value` of the lane `distance` lower, or this lane's own if there is none.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: every thread reaches the collective.
    /// let lower = unsafe { each_thread(|thread, _| thread.shuffle_up(thread.lane(), 2)) }?;
    /// assert_eq!(lower[..5], [0, 1, 0, 1, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn shuffle_up<T: Copy>(self, value: T, distance: usize) -> T {
        self.exchange(value, Shuffle::Up, distance)
    }

    /// The `value` of the lane `distance` higher, or this lane's own if there is none.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: every thread reaches the collective.
    /// let higher = unsafe { each_thread(|thread, _| thread.shuffle_down(thread.lane(), 2)) }?;
    /// assert_eq!(higher[28..32], [30, 31, 30, 31]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn shuffle_down<T: Copy>(self, value: T, distance: usize) -> T {
        self.exchange(value, Shuffle::Down, distance)
    }

    /// The `value` of the lane whose number differs from this one's in the bits of `mask`.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: every thread reaches the collective.
    /// let partners = unsafe { each_thread(|thread, _| thread.shuffle_xor(thread.lane(), 1)) }?;
    /// assert_eq!(partners[..4], [1, 0, 3, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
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
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: it touches no memory.
    /// let quotients = unsafe { each_thread(|thread, _| thread.guard(|| 100 / thread.index())) };
    /// assert!(matches!(quotients, Err(warpline::Error::Panic { .. })));
    /// # Ok::<(), warpline::Error>(())
    /// ```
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
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: it only reads, and in bounds.
    /// let items = unsafe {
    ///     each_thread_on(&mut [7; 63], |thread, _, table| {
    ///         thread.check_index(thread.index(), 63).then(|| table.read(thread.index()))
    ///     })
    /// };
    /// assert!(matches!(items, Err(warpline::Error::GatherOutOfRange { index: 63, len: 63, .. })));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn check_index(self, index: usize, len: usize) -> bool {
        self.guard(|| index < len || fault::fail(Failure::GATHER_INDEX, index, len)).is_some()
    }

    /// `op` behind a [`guard`](Self::guard), for collectives. A call that panics gives its left operand.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// let add = |a: u8, b| a.checked_add(b).unwrap();
    /// // SAFETY: every thread reaches the collective.
    /// let sums = unsafe { each_thread(move |thread, _| thread.warp_reduce(Some(10), thread.guarded(add))) };
    /// assert!(matches!(sums, Err(warpline::Error::Panic { .. })));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn guarded<T: Copy>(self, op: impl Fn(T, T) -> T + Copy) -> impl Fn(T, T) -> T + Copy {
        move |left, right| self.guard(|| op(left, right)).unwrap_or(left)
    }

    /// Whether any [`guard`](Self::guard) of this kernel can fail. It is a constant, so votes behind it can vanish.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: every thread reaches the collective.
    /// let halves = unsafe {
    ///     each_thread(|thread, _| {
    ///         let half = thread.guard(|| thread.index() / 2);
    ///         let has_failed = thread.can_fail() && thread.barrier_any(half.is_none());
    ///         half.filter(|_| !has_failed)
    ///     })
    /// }?;
    /// assert_eq!(halves[7], Some(3));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn can_fail(self) -> bool {
        on_device!(instruction::can_fail())
    }
}
