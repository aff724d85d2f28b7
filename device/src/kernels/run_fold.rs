use crate::collective::tile::{Shape, Tile};
use crate::collective::{BlockScratch, LookBack, Packed, join};
use crate::registers::Registers;
use crate::sink::Sink;
use crate::source::Source;
use crate::{Item, Kernel, SharedMemory, Thread};
use num_traits::{PrimInt, WrappingAdd};

/// Folds each run of `len` items, which is not 0. An item marked true ends the run before it, so the first is not.
#[derive(Clone, Copy)]
pub struct RunFold<T, S, F, K, C, const THREADS: usize, const BYTES: usize> {
    pub source: S,
    pub len: usize,
    pub op: F,
    pub sink: K,
    /// Gets the number of runs, at index 0.
    pub count: C,
    pub look_back: LookBack<(usize, T)>,
    /// Tiles to fetch ahead.
    pub ahead: usize,
}

impl<T, S: Source, F, K, C, const THREADS: usize, const BYTES: usize> RunFold<T, S, F, K, C, THREADS, BYTES> {
    pub const SHAPE: Shape = Shape::new::<S>(THREADS, BYTES, size_of::<T>());
}

/// `op` on stretches of items, each given by the runs that end in it and the fold of the run that is still open.
#[inline(always)]
fn across_runs<N: PrimInt + WrappingAdd, T>(op: impl Fn(T, T) -> T + Copy) -> impl Fn((N, T), (N, T)) -> (N, T) + Copy {
    move |(earlier, left), (ended, right)| {
        (earlier.wrapping_add(&ended), if ended.is_zero() { op(left, right) } else { right })
    }
}

// SAFETY: the scan gives each run that ends a slot of its own, and all threads reach every collective but look-back,
// which is warp 0's.
unsafe impl<T, S, F, K, C, const THREADS: usize, const BYTES: usize> Kernel for RunFold<T, S, F, K, C, THREADS, BYTES>
where
    T: Item,
    S: Source<Item = (bool, T)>,
    F: Fn(T, T) -> T + Item,
    K: Sink<T>,
    C: Sink<usize>,
{
    const THREADS: usize = Self::SHAPE.threads;
    const RESIDENT_BLOCKS: usize = Self::SHAPE.resident_blocks();

    fn shared_bytes(&self) -> usize {
        BlockScratch::<(u32, T)>::size(Self::SHAPE.threads)
            + SharedMemory::size_of::<usize>(1)
            + Packed::<T>::size(Self::SHAPE.tile())
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (tile, op) = (Tile::new(thread, Self::SHAPE, self.len), thread.guarded(&self.op));
        let (scratch, start) = (BlockScratch::take(thread, &mut shared), shared.take::<usize>(1));
        let packed = Packed::take(&mut shared, Self::SHAPE.tile());
        tile.prefetch(&self.source, self.len, self.ahead);
        // SAFETY: a thread reads only the folds that its marks name, and the barrier comes before others read them.
        unsafe {
            // What ends at each marked item. Where that lies in earlier threads, the item itself holds its place.
            let mut ended = Registers::empty();
            let own = thread.guard(|| {
                let (mut marks, mut open) = (0u32, None);
                tile.for_own(&self.source, |i, (is_marked, item)| {
                    marks |= u32::from(is_marked) << i;
                    ended.set(i, open.unwrap_or(item));
                    open = join(open.filter(|_| !is_marked), Some(item), &self.op);
                });
                (marks, open)
            });
            let (marks, open) = own.unwrap_or((0, None));
            // Completes what a thread or tile knows of its first run, from what came `before`.
            let complete = |before: Option<T>, known: T| {
                before.map_or(known, |before| if marks & 1 == 1 { before } else { op(before, known) })
            };

            let in_tile = thread.block_scan(scratch, open.map(|open| (marks.count_ones(), open)), across_runs(op));
            let total = in_tile.total.map(|(ended, open)| (ended as usize, open));
            self.look_back.publish(tile, total);

            let first_rank = in_tile.before.map_or(0, |(ended, _)| ended);
            if marks != 0 {
                let mut rank = first_rank;
                for i in 0..Self::SHAPE.items {
                    if marks >> i & 1 == 1 {
                        packed.write(rank, ended.get(i));
                        rank += 1;
                    }
                }
                packed.write(first_rank, complete(in_tile.before.map(|(_, open)| open), packed.read(first_rank)));
            }
            let before = if thread.warp() == 0 { self.look_back.resolve(tile, total, across_runs(op)) } else { None };
            if thread.index() == 0 {
                start.write(0, before.map_or(0, |(ended, _)| ended));
            }
            thread.barrier();

            let (start, ended_here) = (start.read(0), in_tile.total.map_or(0, |(ended, _)| ended));
            packed.drain(thread, 1, ended_here.saturating_sub(1), &self.sink, start + 1);
            if thread.index() == 0 {
                let first = (ended_here > 0).then(|| (start, complete(before.map(|(_, open)| open), packed.read(0))));
                let last = if tile.is_last() { join(before, total, across_runs(op)) } else { None };
                thread.guard(|| {
                    first.inspect(|&(index, fold)| self.sink.put(index, fold));
                    if let Some((index, fold)) = last {
                        self.sink.put(index, fold);
                        self.count.put(0, index + 1);
                    }
                });
            }
        }
    }
}
