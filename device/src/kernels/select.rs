use crate::collective::tile::{Shape, Tile};
use crate::collective::{BlockScratch, LookBack, Packed};
use crate::registers::Registers;
use crate::sink::Sink;
use crate::source::Source;
use crate::{Item, Kernel, SharedMemory, Thread};

/// Packs the items that are `Some`, in order: those marked true into `kept` and, with two `WAYS`, the others into
/// `rest`. With one way all are marked true, and `kept` may write over the source.
#[derive(Clone, Copy)]
pub struct Select<S, K, R, C, const WAYS: usize, const THREADS: usize, const BYTES: usize> {
    pub source: S,
    pub len: usize,
    pub kept: K,
    pub rest: R,
    /// Gets the number of items that went each way, at index 0.
    pub counts: C,
    pub look_back: LookBack<[usize; WAYS]>,
    /// Tiles to fetch ahead.
    pub ahead: usize,
}

impl<T, S, K, R, C, const WAYS: usize, const THREADS: usize, const BYTES: usize>
    Select<S, K, R, C, WAYS, THREADS, BYTES>
where
    S: Source<Item = Option<(bool, T)>>,
{
    pub const SHAPE: Shape = Shape::new::<S>(THREADS, BYTES, size_of::<T>());
}

/// A tile has fewer than 2^16 items, so one word counts both ways.
#[inline(always)]
fn halves(word: Option<u32>) -> [u32; 2] {
    [word.unwrap_or(0) & 0xFFFF, word.unwrap_or(0) >> 16]
}

// SAFETY: the scan gives each item a slot of its own, and all threads reach every collective but look-back, which is
// warp 0's. A tile writes only where tiles that have published, and so have loaded, read.
unsafe impl<T, S, K, R, C, const WAYS: usize, const THREADS: usize, const BYTES: usize> Kernel
    for Select<S, K, R, C, WAYS, THREADS, BYTES>
where
    T: Item,
    S: Source<Item = Option<(bool, T)>>,
    K: Sink<T>,
    R: Sink<T>,
    C: Sink<[usize; WAYS]>,
{
    const THREADS: usize = Self::SHAPE.threads;
    const RESIDENT_BLOCKS: usize = Self::SHAPE.resident_blocks();

    fn shared_bytes(&self) -> usize {
        BlockScratch::<u32>::size(Self::SHAPE.threads)
            + SharedMemory::size_of::<[usize; WAYS]>(1)
            + Packed::<T>::size(Self::SHAPE.tile())
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let tile = Tile::new(thread, Self::SHAPE, self.len);
        let (scratch, starts) = (BlockScratch::take(thread, &mut shared), shared.take::<[usize; WAYS]>(1));
        let packed = Packed::take(&mut shared, Self::SHAPE.tile());
        let add =
            |left: [usize; WAYS], right: [usize; WAYS]| core::array::from_fn(|way| left[way].wrapping_add(right[way]));
        tile.prefetch(&self.source, self.len, self.ahead);
        // SAFETY: a thread reads only the items that its masks name, and the barrier comes before they are drained.
        unsafe {
            let mut items = Registers::empty();
            let masks = thread.guard(|| {
                let (mut present, mut kept) = (0u32, 0u32);
                tile.for_own(&self.source, |i, item| {
                    present |= u32::from(item.is_some()) << i;
                    kept |= u32::from(matches!(item, Some((true, _)))) << i;
                    items.set(
                        i,
                        item.map_or(core::mem::MaybeUninit::uninit(), |(_, item)| core::mem::MaybeUninit::new(item)),
                    );
                });
                (present, kept)
            });
            let (present, kept) = masks.unwrap_or((0, 0));

            let own = kept.count_ones() | (present & !kept).count_ones() << 16;
            let in_tile = thread.block_scan(scratch, Some(own), u32::wrapping_add);
            let ([mut kept_rank, rest_before], totals) = (halves(in_tile.before), halves(in_tile.total));
            let total = core::array::from_fn(|way| totals[way] as usize);
            self.look_back.publish(tile, Some(total));

            let mut rest_rank = totals[0] + rest_before;
            for i in 0..Self::SHAPE.items {
                let (is_present, is_kept) = (present >> i & 1, kept >> i & 1);
                if is_present == 1 {
                    packed.write(
                        if WAYS == 1 || is_kept == 1 { kept_rank } else { rest_rank },
                        items.get(i).assume_init(),
                    );
                }
                kept_rank += is_kept;
                rest_rank += is_present - is_kept;
            }
            if thread.warp() == 0 {
                let before = self.look_back.resolve(tile, Some(total), add).unwrap_or([0; WAYS]);
                if thread.lane() == 0 {
                    starts.write(0, before);
                    if tile.is_last() {
                        thread.guard(|| self.counts.put(0, add(before, total)));
                    }
                }
            }
            thread.barrier();

            let starts = starts.read(0);
            packed.drain(thread, 0, totals[0], &self.kept, starts[0]);
            if WAYS == 2 {
                packed.drain(thread, totals[0], totals[1], &self.rest, starts[WAYS - 1]);
            }
        }
    }
}
