use crate::collective::tile::{Shape, Tile};
use crate::collective::{BlockScratch, LookBack, Staged, restarting};
use crate::segments::{Bounds, Ends};
use crate::sink::Sink;
use crate::source::Source;
use crate::{Item, Kernel, SharedMemory, Thread};

/// Puts the first index and the fold of each segment that is not empty.
///
/// A block takes a tile of items, not a segment, so no shape of segments is slow. It scans the tile, restarting at
/// each offset, and then reads the scan where segments end.
#[derive(Clone, Copy)]
pub struct SegmentFold<S: Source, B, F, K, const THREADS: usize, const BYTES: usize> {
    pub source: S,
    pub len: usize,
    /// Made for `SHAPE`, and none past `len`.
    pub bounds: B,
    pub op: F,
    pub sink: K,
    pub look_back: LookBack<(bool, S::Item)>,
    /// Tiles to fetch ahead.
    pub ahead: usize,
}

impl<S: Source, B, F, K, const THREADS: usize, const BYTES: usize> SegmentFold<S, B, F, K, THREADS, BYTES> {
    pub const SHAPE: Shape = Shape::new::<S>(THREADS, BYTES, size_of::<S::Item>());
}

// SAFETY: a segment is put by the one tile that has its last item, and all threads reach every collective but
// look-back, which is warp 0's.
unsafe impl<T, S, B, F, K, const THREADS: usize, const BYTES: usize> Kernel for SegmentFold<S, B, F, K, THREADS, BYTES>
where
    T: Item,
    S: Source<Item = T>,
    B: Bounds,
    F: Fn(T, T) -> T + Item,
    K: Sink<(usize, Option<T>)>,
{
    const THREADS: usize = Self::SHAPE.threads;

    fn shared_bytes(&self) -> usize {
        let threads = Self::SHAPE.threads;
        BlockScratch::<(bool, T)>::size(threads)
            + SharedMemory::size_of::<Option<T>>(threads)
            + Staged::<T>::size(Self::SHAPE)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (tile, op) = (Tile::new(thread, Self::SHAPE, self.len), &self.op);
        let (scratch, carries) = (BlockScratch::take(thread, &mut shared), shared.take(Self::SHAPE.threads));
        let (staged, across) = (Staged::take(tile, &mut shared), restarting(thread.guarded(op)));
        tile.prefetch(&self.source, self.len, self.ahead);
        // SAFETY: the scan is read only after the barrier, and only if every thread made its part.
        unsafe {
            let ends = Ends::new(tile, self.bounds);
            let run = staged.load(&self.source.map(|item| (false, item)), || ends.mark(staged));
            let own = staged.fold_run::<true>(run, op);
            let in_tile = thread.block_scan(scratch, own.flatten().map(|open| (run.marks != 0, open)), across);
            self.look_back.publish(tile, in_tile.total);
            carries.write(thread.index(), in_tile.before.map(|(_, open)| open));
            let is_broken = thread.barrier_after_guard(own.is_none());

            // Puts the segment that ends at offset `index`, which is `end`.
            let close = |index: usize, end: usize, earlier: Option<T>| {
                let start = self.bounds.offset(index - 1);
                if start < end && !is_broken {
                    let fold = staged.fold_group((start, end), |owner| carries.read(owner), earlier, op);
                    self.sink.put(index - 1, (start, fold));
                }
            };
            // Only the tile's first segment needs the tiles before it, so the other warps do not wait for them.
            if thread.warp() == 0 {
                let earlier = self.look_back.resolve(tile, in_tile.total, across).map(|(_, open)| open);
                if thread.lane() == 0 && (1..ends.end).contains(&ends.first) {
                    thread.guard(|| close(ends.first, self.bounds.offset(ends.first), earlier));
                }
            }
            let helpers = if thread.warps() > 1 { 1..thread.warps() } else { 0..1 };
            thread.guard(|| {
                ends.for_each(helpers, |index, end| {
                    if index > ends.first {
                        close(index, end, None);
                    }
                });
            });
        }
    }
}
