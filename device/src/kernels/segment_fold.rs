use crate::collective::tile::{Shape, Tile};
use crate::collective::{BlockScratch, LookBack, TileScratch, join};
use crate::registers::{Registers, unrolled};
use crate::segments::{Bounds, Ends, restarting};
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
    const RESIDENT_BLOCKS: usize = Self::SHAPE.resident_blocks();

    fn shared_bytes(&self) -> usize {
        let Shape { threads, items } = Self::SHAPE;
        BlockScratch::<(bool, T)>::size(threads)
            + SharedMemory::size_of::<Option<T>>(threads)
            + TileScratch::<T>::size(threads, items)
            + Ends::<B>::shared_bytes(Self::SHAPE)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (tile, count, op) = (Tile::new(thread, Self::SHAPE, self.len), Self::SHAPE.items, &self.op);
        let (scratch, carries) = (BlockScratch::take(thread, &mut shared), shared.take(Self::SHAPE.threads));
        let (scanned, across) = (TileScratch::take(thread, &mut shared, count), restarting(thread.guarded(op)));
        tile.prefetch(&self.source, self.len, self.ahead);
        // SAFETY: the scan is read only after the barrier, at items of this tile, and only if every thread made its part.
        unsafe {
            let ends = Ends::new(tile, self.bounds);
            let mut items = Registers::empty();
            let is_loaded = thread.guard(|| tile.for_own(&self.source, |i, item| items.set(i, item))).is_some();
            let heads = ends.heads(&mut shared);
            let own = thread.guard(|| {
                let mut open = None;
                unrolled(if is_loaded { tile.own_len() } else { 0 }, count, |i| {
                    let fold = open.filter(|_| heads >> i & 1 == 0).map_or(items.get(i), |open| op(open, items.get(i)));
                    items.set(i, fold);
                    open = Some(fold);
                });
                open.map(|open| (heads != 0, open))
            });
            scanned.write_own(thread, &items);

            let in_tile = thread.block_scan(scratch, own.flatten(), across);
            self.look_back.publish(tile, in_tile.total);
            carries.write(thread.index(), in_tile.before.map(|(_, open)| open));
            let is_broken = if thread.can_fail() {
                thread.barrier_any(!is_loaded || own.is_none())
            } else {
                thread.barrier();
                false
            };

            // Puts the segment that ends at offset `index`, which is `end`. `earlier` is what earlier tiles left open.
            let close = |index: usize, end: usize, earlier: Option<T>| {
                let (start, last) = (self.bounds.offset(index - 1), end - 1 - tile.start);
                if start < end && !is_broken {
                    let is_longer_than_run = start < tile.start + last / count * count;
                    let carry = if is_longer_than_run { carries.read(last / count) } else { None };
                    let carry = join(earlier.filter(|_| start < tile.start), carry, op);
                    self.sink.put(index - 1, (start, join(carry, Some(scanned.read(last)), op)));
                }
            };
            // Only the tile's first segment needs the tiles before it, so the other warps do not wait for them.
            thread.guard(|| {
                ends.for_each(|index, end| {
                    if index > ends.first {
                        close(index, end, None)
                    }
                })
            });
            if thread.warp() == 0 {
                let earlier = self.look_back.resolve(tile, in_tile.total, across).map(|(_, open)| open);
                if thread.lane() == 0 && (1..ends.end).contains(&ends.first) {
                    thread.guard(|| close(ends.first, self.bounds.offset(ends.first), earlier));
                }
            }
        }
    }
}
