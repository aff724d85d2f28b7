use crate::collective::tile::{Shape, Tile};
use crate::collective::{BlockScratch, LookBack, TileScratch, join};
use crate::registers::{Registers, larger, unrolled};
use crate::segments::{Bounds, Ends};
use crate::sink::Sink;
use crate::source::Source;
use crate::{Item, Kernel, SharedMemory, Thread};

/// What a scan folds and what it writes.
pub trait ScanRule<T>: Item {
    type State: Item;
    type Output: Item;

    /// `is_at_offset` comes from the scan's bounds, if it has any.
    fn lift(&self, item: T, is_at_offset: bool) -> Self::State;

    fn combine(&self, left: Self::State, right: Self::State) -> Self::State;

    /// An item's result, from the fold of those `before` it, its `own` state, and the fold `through` it.
    fn output(&self, before: Option<Self::State>, own: Self::State, through: Self::State) -> Self::Output;
}

/// Where a scan's items are at an offset: some [`Bounds`], or [`NoBounds`].
pub trait MaybeBounds: Item {
    fn get(&self) -> Option<impl Bounds>;
}

#[derive(Clone, Copy)]
pub struct NoBounds;

impl MaybeBounds for NoBounds {
    #[inline(always)]
    fn get(&self) -> Option<impl Bounds> {
        None::<crate::segments::Chunks>
    }
}

impl<B: Bounds> MaybeBounds for B {
    #[inline(always)]
    fn get(&self) -> Option<impl Bounds> {
        Some(*self)
    }
}

/// Scans `len` items in one pass. The sink may write over the source, index for index.
#[derive(Clone, Copy)]
pub struct Scan<S: Source, R: ScanRule<S::Item>, B, K, const THREADS: usize, const BYTES: usize> {
    pub source: S,
    pub len: usize,
    pub rule: R,
    /// Made for `SHAPE`.
    pub bounds: B,
    pub sink: K,
    pub look_back: LookBack<R::State>,
    /// Tiles to fetch ahead.
    pub ahead: usize,
}

impl<S: Source, R: ScanRule<S::Item>, B, K, const THREADS: usize, const BYTES: usize> Scan<S, R, B, K, THREADS, BYTES> {
    pub const SHAPE: Shape = Shape::new::<S>(THREADS, BYTES, larger(size_of::<R::State>(), size_of::<R::Output>()));
}

// SAFETY: each thread keeps to its own items of the tile, and all reach every collective but look-back, which is
// warp 0's.
unsafe impl<S, R, B, K, const THREADS: usize, const BYTES: usize> Kernel for Scan<S, R, B, K, THREADS, BYTES>
where
    S: Source,
    R: ScanRule<S::Item>,
    B: MaybeBounds,
    K: Sink<R::Output>,
{
    const THREADS: usize = Self::SHAPE.threads;
    const RESIDENT_BLOCKS: usize = Self::SHAPE.resident_blocks();

    fn shared_bytes(&self) -> usize {
        let Shape { threads, items } = Self::SHAPE;
        BlockScratch::<R::State>::size(threads)
            + SharedMemory::size_of::<Option<R::State>>(1)
            + TileScratch::<R::Output>::size(threads, items)
            + self.bounds.get().map_or(0, |_| Ends::<crate::segments::Chunks>::shared_bytes(Self::SHAPE))
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (tile, count, rule) = (Tile::new(thread, Self::SHAPE, self.len), Self::SHAPE.items, &self.rule);
        let (scratch, earlier_tiles) = (BlockScratch::take(thread, &mut shared), shared.take(1));
        let exchange = TileScratch::take(thread, &mut shared, count);
        let op = |left, right| rule.combine(left, right);
        let guarded = thread.guarded(op);
        tile.prefetch(&self.source, self.len, self.ahead);
        // SAFETY: a thread reads only the states that it set, and a warp stores only if all its lanes made outputs.
        unsafe {
            let heads = self.bounds.get().map_or(0, |bounds| Ends::new(tile, bounds).heads(&mut shared));
            let mut states = Registers::empty();
            let own_total = thread.guard(|| {
                let mut total = None;
                tile.for_own(&self.source, |i, item| {
                    states.set(i, rule.lift(item, heads >> i & 1 == 1));
                    total = join(total, Some(states.get(i)), op);
                });
                total
            });

            let in_tile = thread.block_scan(scratch, own_total.flatten(), guarded);
            if thread.warp() == 0 {
                self.look_back.publish(tile, in_tile.total);
                let before = self.look_back.resolve(tile, in_tile.total, guarded);
                if thread.lane() == 0 {
                    earlier_tiles.write(0, before);
                }
            }
            thread.barrier();

            let mut outputs = Registers::empty();
            let has_outputs = own_total.is_some()
                && thread
                    .guard(|| {
                        let mut before = join(earlier_tiles.read(0), in_tile.before, op);
                        unrolled(tile.own_len(), count, |i| {
                            let own = states.get(i);
                            let through = before.map_or(own, |before| op(before, own));
                            outputs.set(i, rule.output(before, own, through));
                            before = Some(through);
                        });
                    })
                    .is_some();
            if !thread.can_fail() || thread.ballot(!has_outputs) == 0 {
                exchange.store(tile, &outputs, &self.sink);
            }
        }
    }
}
