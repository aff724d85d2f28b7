use crate::collective::{Batch, load_item, prefetch_item};
use crate::loops::{rolled_by, unrolled};
use crate::registers::{Registers, items_in, larger, smaller};
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::walk::{Track, Tracks, Walker};
use crate::{ByGeneration, Cost, DevicePtr, Kernel, Shape, SharedMemory, Thread, instruction};
use core::mem::MaybeUninit;

const MOST_ROWS: usize = 16;
/// Bounds the steps of a batch, since all that they compute may take registers at once.
const BATCH_INSTRUCTIONS: usize = 512;

/// Gives each line a thread, which keeps the state in registers and makes each item once.
///
/// Only the steps depend on each other. So a thread loads a batch of items at once. It stores their outputs after the
/// last step, since no step's look-up can start before an earlier store.
#[derive(Clone, Copy)]
pub struct Walk<S, L, W, K, E, H> {
    pub shape: H,
    pub source: S,
    pub tracks: L,
    /// The line that each thread walks. Without it, thread `i` walks line `i`. It is read only if the lines are uneven.
    pub order: Option<DevicePtr<u32>>,
    pub walker: W,
    /// Gets each item's output.
    pub outputs: K,
    /// Gets the final state of each line, unless that is empty.
    pub states: E,
    /// Whether threads are so few that each should fetch later items into the L2 cache.
    pub prefetches: bool,
}

/// How far a thread has come.
struct Progress<S> {
    track: Track,
    done: usize,
    /// It is set once an item is done.
    state: MaybeUninit<S>,
}

impl<S: Source, L: Tracks, W: Walker<S::Item>, K: Sink<W::Output>, E, H: Shape> Walk<S, L, W, K, E, H> {
    /// The most items of a batch.
    const BATCH: usize = smaller(items_in(H::BYTES, larger(S::BYTES, size_of::<W::Output>())), MOST_ROWS);
    /// Adjacent items that move at once.
    const VECTOR: usize = match larger(S::WIDEST, K::WIDEST) {
        widest if L::ARE_ADJACENT && widest > 0 => smaller(items_in(16, widest), Self::BATCH),
        _ => 1,
    };

    /// The vectors of a batch: fewer for long closures, and none if a vector's steps are too long to unroll.
    #[inline(always)]
    fn rows() -> usize {
        let (source, step) = (Cost::of_source::<S>(), Cost::of_step::<S::Item, W>());
        let fitting = BATCH_INSTRUCTIONS / (1 + (source.instructions() + step.instructions()) * Self::VECTOR);
        let can_unroll = source.can_unroll(Self::VECTOR + 1) & step.can_unroll(Self::VECTOR + 1);
        (Self::BATCH / Self::VECTOR).min(1 << fitting.max(1).ilog2()) * usize::from(can_unroll)
    }

    /// Takes the next `rows` vectors, which the line has.
    #[inline(always)]
    unsafe fn take_batch(&self, progress: &mut Progress<W::State>, rows: usize) {
        let (track, done) = (progress.track, progress.done);
        let vector = Self::VECTOR;
        let start = |row: usize| track.index(done.wrapping_add(row * vector), vector, W::IS_BACKWARDS);
        let mut outputs = Registers::empty();
        // SAFETY: the items are the line's, and their outputs fit in registers. The line's first item sets the state.
        unsafe {
            let loaded = Batch::<MOST_ROWS> { rows, vector, fit: Fit::Anywhere }.load(&self.source, start);
            instruction::pin_loads();
            if self.prefetches & (track.len - done >= Self::BATCH + rows * vector) {
                for row in unrolled(if L::ARE_ADJACENT { 1 } else { rows }) {
                    prefetch_item(&self.source, start(Self::BATCH / vector + rows - 1 - row));
                }
            }

            loaded.for_each_row(rows, |row, item| {
                for turn in unrolled(vector) {
                    let i = if W::IS_BACKWARDS { vector - 1 - turn } else { turn };
                    let item = item(i);
                    if (row == 0) & (turn == 0) & (done == 0) {
                        progress.state.write(self.walker.start(item));
                    }
                    outputs.set(row * vector + i, self.walker.step(progress.state.assume_init_mut(), item));
                }
            });

            let is_aligned = vector > 1 && self.outputs.is_aligned(start(0), vector);
            for row in unrolled(rows) {
                let output = |i| outputs.get(row * vector + i);
                if is_aligned {
                    self.outputs.put_wide(start(row), vector, output);
                } else {
                    unrolled(vector).for_each(|i| self.outputs.put(start(row) + i, output(i)));
                }
            }
        }
        progress.done += rows * vector;
    }

    /// Walks a line, and gives its final state.
    #[inline(always)]
    unsafe fn walk(&self, track: Track) -> Option<W::State> {
        let mut progress = Progress { track, done: 0, state: MaybeUninit::uninit() };
        let rows = Self::rows();
        // SAFETY: each item of the line is taken once, and the first sets the state.
        unsafe {
            while (rows > 0) & (track.len - progress.done >= rows * Self::VECTOR) {
                self.take_batch(&mut progress, rows);
            }
            for done in rolled_by(progress.done..track.len, 1) {
                let index = track.index(done, 1, W::IS_BACKWARDS);
                let item = load_item(&self.source, index);
                if done == 0 {
                    progress.state.write(self.walker.start(item));
                }
                self.outputs.put(index, self.walker.step(progress.state.assume_init_mut(), item));
            }
            (track.len > 0).then(|| progress.state.assume_init())
        }
    }
}

// SAFETY: each line belongs to one thread, and there are no collectives.
unsafe impl<S: Source, L: Tracks, W: Walker<S::Item>, K, E, H: Shape> Kernel for Walk<S, L, W, K, E, H>
where
    K: Sink<W::Output>,
    E: Sink<Option<W::State>>,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        let number = thread.block() * H::THREADS + thread.index();
        if number < self.tracks.lines() {
            // SAFETY: an order holds each line once, so the line exists.
            unsafe {
                let line = self.order.filter(|_| L::ARE_UNEVEN).map_or(number, |order| order.read(number) as usize);
                thread.guard(|| self.states.put(line, self.walk(self.tracks.track(line))));
            }
        }
    }
}
