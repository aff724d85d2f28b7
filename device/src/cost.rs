//! What a caller's closures cost, as the compile step sees it.
//!
//! A kernel asks for a cost and gets a constant, so that only one of its ways of working is compiled. The host reads the
//! same numbers from the table of kernels. They decide speed and the grouping of folds, and never safety.

use crate::instruction::{self, Probe};
use crate::sink::Sink;
use crate::source::Source;
use crate::walk::Walker;
use core::mem::MaybeUninit;

/// Of one item. `link/src/step/kernel/cost.rs` packs it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost(u32);

/// Of a kernel: zero for what it does not ask about, and where the program has no table.
#[derive(Clone, Copy, Debug, Default)]
pub struct Costs {
    /// Of making an item.
    pub source: Cost,
    /// Of the sink or the operator.
    pub rest: Cost,
}

impl Costs {
    /// From the table's number.
    pub fn new(bits: u64) -> Self {
        Self { source: Cost(bits as u32), rest: Cost((bits >> 32) as u32) }
    }
}

impl Cost {
    const LOOPS: u32 = 1 << 16;
    const LOOKS_UP: u32 = 1 << 17;
    /// From here on, memory is fast enough with one item in flight for each thread.
    const SLOW: usize = 256;
    /// From here on, a closure that looks things up gains more from resident warps and cache than from wide loads.
    const HEAVY: usize = 48;
    /// Bounds unrolled code, which the driver must compile on first use.
    const LONGEST_CODE: usize = 4096;

    /// The number of its instructions, without loads and stores. A loop's body counts once.
    #[inline(always)]
    pub fn instructions(self) -> usize {
        usize::from(self.0 as u16)
    }

    /// Whether its code is long, and has a loop or a look-up. Starting a thread costs little beside such code.
    #[inline(always)]
    pub(crate) fn is_intricate(self) -> bool {
        (self.instructions() >= Self::SLOW) & (self.0 & (Self::LOOPS | Self::LOOKS_UP) != 0)
    }

    /// Whether it takes so long that a thread should have one item at a time.
    #[inline(always)]
    pub fn is_slow(self) -> bool {
        (self.0 & Self::LOOPS != 0) | (self.instructions() >= Self::SLOW)
    }

    /// Whether making an item is so costly that occupancy and L1 cache matter more than wide loads. A kernel should then
    /// give each lane one item at a time, and use little shared memory.
    #[inline(always)]
    pub fn is_heavy<S: Source>(self) -> bool {
        // The compile step counts the load of the previous item as a look-up, though it is coalesced.
        self.is_slow() | (self.looks_up() & !S::HOLDS_NEIGHBOUR & (self.instructions() >= Self::HEAVY))
    }

    /// Whether a kernel can afford so many `copies` of its code.
    #[inline(always)]
    pub fn can_unroll(self, copies: usize) -> bool {
        self.instructions() <= Self::LONGEST_CODE / copies
    }

    /// Whether a source touches memory other than its [`spans`](Source::spans).
    #[inline(always)]
    pub fn looks_up(self) -> bool {
        self.0 & Self::LOOKS_UP != 0
    }

    #[inline(always)]
    fn weigh(probe: Probe, is_source: bool) -> Self {
        // SAFETY: only kernels ask, and no probe is ever called.
        Self(unsafe { instruction::weigh(probe, (!is_source).into()) })
    }

    #[inline(always)]
    pub(crate) fn of_source<S: Source>() -> Self {
        unsafe extern "C-unwind" fn probe<S: Source>(source: *const u8, index: usize, item: *mut u8) {
            // SAFETY: it never runs.
            unsafe {
                let source = source.cast::<S>().read();
                // One prefetch stands for each address that is no look-up.
                source.spans(index, 1, &mut |address, _| instruction::prefetch(address));
                item.cast::<S::Item>().write(source.get(index));
            }
        }
        Self::weigh(probe::<S>, true)
    }

    #[inline(always)]
    pub(crate) fn of_sink<T, K: Sink<T>>() -> Self {
        unsafe extern "C-unwind" fn probe<T, K: Sink<T>>(sink: *const u8, index: usize, item: *mut u8) {
            // SAFETY: it never runs.
            unsafe { (*sink.cast::<K>()).put(index, item.cast::<T>().read()) }
        }
        Self::weigh(probe::<T, K>, false)
    }

    #[inline(always)]
    pub(crate) fn of_operator<T, F: Fn(T, T) -> T>() -> Self {
        unsafe extern "C-unwind" fn probe<T, F: Fn(T, T) -> T>(op: *const u8, index: usize, items: *mut u8) {
            let items = items.cast::<MaybeUninit<T>>();
            // SAFETY: it never runs.
            unsafe {
                let result = (*op.cast::<F>())(items.read().assume_init(), items.add(index).read().assume_init());
                (*items).write(result);
            }
        }
        Self::weigh(probe::<T, F>, false)
    }

    #[inline(always)]
    pub(crate) fn of_step<T, W: Walker<T>>() -> Self {
        unsafe extern "C-unwind" fn probe<T, W: Walker<T>>(walker: *const u8, _: usize, values: *mut u8) {
            let values = values.cast::<(W::State, T, W::Output)>();
            // SAFETY: it never runs.
            unsafe { (*values).2 = (*walker.cast::<W>()).step(&mut (*values).0, (&raw const (*values).1).read()) }
        }
        Self::weigh(probe::<T, W>, false)
    }

    #[inline(always)]
    pub(crate) fn of_pair_step<A: Copy, T: Copy, U: Copy, F: Fn(A, T, U) -> A>() -> Self {
        unsafe extern "C-unwind" fn probe<A: Copy, T: Copy, U: Copy, F: Fn(A, T, U) -> A>(
            step: *const u8,
            _: usize,
            values: *mut u8,
        ) {
            // SAFETY: it never runs.
            let (step, (fold, left, right)) = unsafe { (&*step.cast::<F>(), &mut *values.cast::<(A, T, U)>()) };
            *fold = step(*fold, *left, *right);
        }
        Self::weigh(probe::<A, T, U, F>, false)
    }
}
