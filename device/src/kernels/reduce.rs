use crate::collective::{BlockScratch, Board, join};
use crate::registers::{Registers, hidden, items_in, larger, opaque, smaller};
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{ByGeneration, Cost, Costs, Item, Kernel, Shape, SharedMemory, Thread, WARP, instruction};

/// Folds the items that are `Some`, in order, and puts the result at index 0.
///
/// Each warp folds a stretch of its own, row by row, and each lane a strip of a row. The last block waits for and
/// folds the others' results. The tree depends only on the lengths, `share` and `strip`, so floats repeat.
#[derive(Clone, Copy)]
pub struct Reduce<T, S, F, K, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    pub op: F,
    pub sink: K,
    /// The warps of a block that get items: all, unless the source is slow.
    pub warps: u32,
    /// Items for each of those: whole rows.
    pub share: usize,
    /// Adjacent items that a lane folds before the warp shuffles, unless [`Self::fixed_strip`] says. It is not 0.
    pub strip: usize,
    /// A slot for each block.
    pub partials: Board<T>,
}

const MOST_ROWS: usize = 4;

/// If the host's optimiser saw that a fold is there after one step, it would give that step a copy of all its code.
#[inline(always)]
pub(super) fn unpeeled<T>(fold: Option<T>) -> Option<T> {
    fold.filter(|_| hidden(1) == 1)
}

/// Item `index`, which is in bounds. It asks the cache for the one that lies `ahead`, unless that is 0.
#[inline(always)]
pub(super) unsafe fn get_ahead<S: Source>(source: &S, index: usize, ahead: usize) -> S::Item {
    // SAFETY: by this function's contract, and a prefetch takes any address.
    unsafe {
        source.spans(index.wrapping_add(ahead), 1, &mut |address, bytes| {
            for line in 0..if ahead > 0 { bytes.div_ceil(128).min(4) } else { 0 } {
                instruction::prefetch(address.wrapping_add(128 * line));
            }
        });
        source.load(index, 1, Fit::Anywhere)(0)
    }
}

impl<T, S, F, K, H: Shape> Reduce<T, S, F, K, H>
where
    T: Item,
    S: Source<Item = Option<T>>,
    F: Fn(T, T) -> T + Item,
{
    /// The items that a lane loads at once.
    pub const HELD: usize = smaller(
        items_in(H::BYTES, if S::BYTES == 0 { 4 } else { larger(S::WIDEST, S::BYTES.div_ceil(2)) }),
        larger(512 / larger(size_of::<T>(), 1).next_power_of_two(), 1),
    );
    /// With look-ups, a warp's load touches as many cache lines as a strip has items. So it takes several short ones.
    const SHORT_STRIP: usize = smaller(Self::HELD, 4);
    const SHORT_ROWS: usize = smaller(Self::HELD / Self::SHORT_STRIP, MOST_ROWS);

    /// Whether the kernel has code for several items at once.
    #[inline(always)]
    pub fn is_unrolled(Costs { source, rest }: Costs) -> bool {
        source.can_unroll(Self::HELD) & rest.can_unroll(Self::HELD) & !(source.is_slow() & source.looks_up())
    }

    /// The strip for cheap closures, which needs no choice.
    #[inline(always)]
    pub fn fixed_strip(costs: Costs) -> Option<usize> {
        let is_cheap = Self::is_unrolled(costs) & !costs.source.is_slow() & !costs.rest.is_slow();
        is_cheap.then_some(if costs.source.looks_up() { Self::SHORT_STRIP } else { Self::HELD })
    }

    #[inline(always)]
    fn fold_strip(strip: usize, item: &impl Fn(usize) -> Option<T>, op: &F) -> Option<T> {
        (0..strip).fold(None, |fold, i| join(fold, item(i), op))
    }

    /// Adds to `total` the `rows` whole rows at `start`, which are all loaded first.
    #[inline(always)]
    unsafe fn fold_rows(&self, thread: Thread<'_>, start: usize, [rows, strip]: [usize; 2], total: &mut Option<T>) {
        let (Self { source, op, .. }, guarded) = (self, thread.guarded(&self.op));
        let mut folds = Registers::empty();
        // SAFETY: the caller found the items in bounds and fit for wide loads. A fold is read only if all were made.
        unsafe {
            let is_made = thread.guard(|| {
                let first = start + thread.lane() * strip;
                let load = |row| (row < rows).then(|| source.load(first + row * WARP * strip, strip, Fit::Inside));
                let (first, second, third, fourth) = (load(0), load(1), load(2), load(3));
                let mut fold = |row: usize, item: Option<_>| {
                    item.inspect(|item| folds.set(row, Self::fold_strip(strip, item, op)));
                };
                fold(0, first);
                fold(1, second);
                fold(2, third);
                fold(3, fourth);
            });
            let fold = |row| is_made.and_then(|()| folds.get(row));
            if rows == 4 {
                let all = (|| Some([fold(0)?, fold(1)?, fold(2)?, fold(3)?]))();
                // Shuffles take the pipe that look-ups need.
                if thread.ballot(all.is_none()) == 0 {
                    let [a, b, c, d] = thread.warp_reduce_four(all.unwrap_unchecked(), guarded);
                    *total = Some(guarded(guarded(guarded(total.map_or(a, |total| guarded(total, a)), b), c), d));
                    return;
                }
            }
            for row in 0..rows {
                *total = join(*total, thread.warp_reduce(fold(row), guarded), guarded);
            }
        }
    }

    /// The fold of the items `start..end`, by a `step` of 1. Asking for what lies `ahead` hides the wait for each.
    #[inline(always)]
    unsafe fn fold_singly<const IS_CHEAP: bool>(
        &self,
        start: usize,
        end: usize,
        step: usize,
        ahead: usize,
    ) -> Option<T> {
        let (mut index, mut fold) = (start, None);
        while index < end {
            // SAFETY: the item is in bounds.
            fold = join(fold, unsafe { get_ahead(&self.source, index, ahead) }, self.op);
            (fold, index) = (if IS_CHEAP { fold } else { unpeeled(fold) }, index + step);
        }
        fold
    }

    /// The fold of the items `start..end`, for every lane.
    #[inline(always)]
    unsafe fn fold_stretch(&self, thread: Thread<'_>, mut start: usize, end: usize) -> Option<T> {
        let costs = Costs { source: Cost::of_source::<S>(), rest: Cost::of_operator::<T, F>() };
        let (strip, guarded) = (Self::fixed_strip(costs).unwrap_or(self.strip), thread.guarded(&self.op));
        let fold_row = |start: usize| {
            let first = start + thread.lane() * strip;

            // Cheap items come this way only at an end. The assembler unrolls their loop if it knows the step. If the other
            // distance could be 0, the host's optimiser would copy the loop for that case.
            // SAFETY: the lane's items are below `end`.
            let mine = thread.guard(|| unsafe {
                match Self::fixed_strip(costs) {
                    Some(_) => self.fold_singly::<true>(first, end.min(first + strip), hidden(1), 0),
                    None => self.fold_singly::<false>(first, end.min(first + strip), opaque(1), (2 * WARP * strip) | 1),
                }
            });
            thread.warp_reduce(mine.flatten(), guarded)
        };

        let (mut total, is_unrolled, looks_up) = (None, Self::is_unrolled(costs), costs.source.looks_up());
        // A loop of its own keeps the host's optimiser from copying a long closure for each case below.
        while !is_unrolled & (start < end) {
            total = unpeeled(join(total, fold_row(start), guarded));
            start += WARP * strip;
        }
        let (short, long) = ([Self::SHORT_ROWS, Self::SHORT_STRIP], [1, Self::HELD]);
        let [rows, held] = if looks_up { short } else { long };
        let (batch, is_aligned) = (WARP * rows * held, self.source.is_aligned(0, held));
        while is_unrolled & (start < end) {
            let is_fit = is_aligned | Fit::has_margins(start, batch, self.len);
            if (strip == held) & is_fit & (end - start >= batch) {
                // SAFETY: just checked. Each call has constant counts.
                unsafe {
                    if looks_up {
                        self.fold_rows(thread, start, short, &mut total);
                    } else {
                        self.fold_rows(thread, start, long, &mut total);
                    }
                }
                start += batch;
            } else {
                total = join(total, fold_row(start), guarded);
                start += WARP * strip;
            }
        }
        total
    }
}

// SAFETY: stretches are disjoint and below `len`; branches around collectives are the same for a whole warp or block.
unsafe impl<T, S, F, K, H: Shape> Kernel for Reduce<T, S, F, K, H>
where
    T: Item,
    S: Source<Item = Option<T>>,
    F: Fn(T, T) -> T + Item,
    K: Sink<Option<T>>,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        BlockScratch::<T>::size(H::THREADS)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (scratch, op) = (BlockScratch::take(thread, &mut shared), thread.guarded(&self.op));
        // SAFETY: this is the device.
        let len = unsafe { self.source.end(self.len) };
        let is_slow = Cost::of_source::<S>().is_slow();
        let warps = if is_slow { self.warps as usize } else { thread.warps() };
        let of_counted = || len.div_ceil(thread.blocks() * warps).next_multiple_of(WARP * self.strip);
        let share = if S::IS_COUNTED { of_counted() } else { self.share };
        let start = (thread.block() * warps + thread.warp()).saturating_mul(share).min(len);
        let start = if is_slow & (thread.warp() >= warps) { len } else { start };
        // SAFETY: the stretch ends by `len`, and there is a slot for each block.
        unsafe {
            let stretch = self.fold_stretch(thread, start, len.min(start.saturating_add(share)));
            if let Some(total) = thread.reduce_blocks((scratch, &self.partials), stretch, op) {
                thread.guard(|| self.sink.put(0, total));
            }
        }
    }
}
