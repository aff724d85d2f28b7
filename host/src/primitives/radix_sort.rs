use super::Dense;
use super::scan_chunks::scan_chunks;
use crate::backend::cpu;
use crate::runtime::{Array, Job, Scratch};
use crate::tuning::{self, with_shape};
use crate::{Item, Result, SortKey};
use warpline_device::collective::SHARE_ITEMS;
use warpline_device::grid::Divisor;
use warpline_device::kernels::{CountDigits, DigitStates, RadixInBlock, RadixPass};
use warpline_device::order::RADIX;
use warpline_device::segments::{Bounds, Whole};
use warpline_device::sink::Store;
use warpline_device::source::Slice;
use warpline_device::{DevicePtr, Shape};

/// Sorts keys of up to 16 bytes, at least one, and as many other values of up to 32.
pub(crate) fn radix_sort<K: SortKey, V: Item>(job: &Job, keys: Scratch<K>, values: Scratch<V>) -> Result<()> {
    let len = keys.len();
    let buffers = Buffers::new(job, keys, values)?;
    let Buffers { keys, values, .. } = buffers;
    // SAFETY: all buffers are as long, and a pass writes all of one before the next reads it.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("RadixSort", len, move || cpu::radix_sort(keys, values, len));
        }
        with_shape!(RadixSort<(K, V)>, job, len, |shape| count_and_pass(shape, job, &buffers, Whole, len))
    }
}

/// A radix sort of each segment, for keys and values as [`radix_sort`] takes them.
#[derive(Clone, Copy)]
pub(crate) struct SegmentRadixSort<B> {
    bounds: B,
    longest: usize,
    sorter: Sorter,
}

/// What sorts one segment.
#[derive(Clone, Copy)]
enum Sorter {
    SmallBlock,
    LargeBlock,
    Tiles,
}

impl<B: Bounds> SegmentRadixSort<B> {
    /// The sort, unless the segments of `len` items are too short or too uneven for it. The CPU has no use for it.
    ///
    /// # Safety
    /// The bounds are checked, and `longest` is the length of their longest segment, which is not 0.
    pub unsafe fn choose<K: SortKey, V: Item>(job: &Job, bounds: B, len: usize, longest: usize) -> Option<Self> {
        fn fits<K: SortKey, V: Item, B: Bounds, H: Shape>(_: H, job: &Job, longest: usize) -> bool {
            longest < 1 << 16 && RadixInBlock::<K, V, B, H>::bytes_for(longest) <= job.limits().shared_bytes
        }
        let mean = len / (bounds.count() - 1);
        let sorter = if job.is_on_cpu() {
            return None;
        } else if tuning::suit_small_blocks(mean, longest)
            && with_shape!(RadixInBlock<(K, V)>, job, len, |shape| fits::<K, V, B, _>(shape, job, longest))
        {
            Sorter::SmallBlock
        } else if !tuning::repay_large_blocks(mean) {
            return None;
        } else if with_shape!(RadixInLargeBlock<(K, V)>, job, len, |shape| fits::<K, V, B, _>(shape, job, longest)) {
            Sorter::LargeBlock
        } else if tuning::fill_their_tiles(mean, longest) {
            Sorter::Tiles
        } else {
            return None;
        };
        Some(Self { bounds, longest, sorter })
    }

    /// # Safety
    /// It was chosen for these types, and for as many items.
    pub unsafe fn run<K: SortKey, V: Item>(self, job: &Job, keys: Scratch<K>, values: Scratch<V>) -> Result<()> {
        let Self { bounds, longest, sorter } = self;
        let len = keys.len();
        // SAFETY: by this method's contract, the segments are among the items and suit the sorter.
        unsafe {
            match sorter {
                Sorter::SmallBlock => {
                    with_shape!(RadixInBlock<(K, V)>, job, len, |shape| self.in_blocks(shape, job, keys, values))
                }
                Sorter::LargeBlock => {
                    with_shape!(RadixInLargeBlock<(K, V)>, job, len, |shape| self.in_blocks(shape, job, keys, values))
                }
                Sorter::Tiles if bounds.count() == 2 && longest == len => radix_sort(job, keys, values),
                Sorter::Tiles => {
                    let buffers = Buffers::new(job, keys, values)?;
                    with_shape!(RadixSort<(K, V)>, job, tuning::len_for_radix_tiles(len, longest), |shape| {
                        count_and_pass(shape, job, &buffers, bounds, longest)
                    })
                }
            }
        }
    }

    unsafe fn in_blocks<K: SortKey, V: Item>(
        self,
        shape: impl Shape,
        job: &Job,
        keys: Scratch<K>,
        values: Scratch<V>,
    ) -> Result<()> {
        let Self { bounds, longest, .. } = self;
        let kernel = RadixInBlock { shape, keys: keys.start(), values: values.start(), bounds, longest };
        // SAFETY: the job may write the items, and there is a block for each segment.
        unsafe { job.launch(kernel, bounds.count() - 1) }
    }
}

/// The items, and as much room to move them to.
struct Buffers<K, V> {
    keys: [DevicePtr<K>; 2],
    values: [DevicePtr<V>; 2],
    len: usize,
    _spare: (Array<K>, Array<V>),
}

impl<K: Item, V: Item> Buffers<K, V> {
    fn new(job: &Job, keys: Scratch<K>, values: Scratch<V>) -> Result<Self> {
        let len = keys.len();
        assert_eq!(len, values.len());
        // SAFETY: a sort writes each spare place before it reads that.
        let spare = unsafe { (Array::uninit(job.device(), len)?, Array::uninit(job.device(), len)?) };
        let keys = [keys.start(), spare.0.start()];
        let values = [values.start(), spare.1.start()];
        Ok(Self { keys, values, len, _spare: spare })
    }
}

/// Sorts each segment of checked `bounds`. Each gets the tiles of the `longest`, which is not empty.
unsafe fn count_and_pass<H: Shape, K: SortKey, V: Item, B: Bounds>(
    shape: H,
    job: &Job,
    &Buffers { keys, values, len, .. }: &Buffers<K, V>,
    bounds: B,
    longest: usize,
) -> Result<()> {
    let limits = job.limits();
    let segments = bounds.count() - 1;
    let tile_len = RadixPass::<K, V, B, H>::TILE;
    let each = Divisor::new(longest.div_ceil(tile_len));
    let tiles = segments * each.get();
    let bins = K::KEY_BYTES * RADIX;
    // One allocation holds the counts, a row with the tickets and the varying places, and the states.
    let counts = job.zeroed::<usize>(segments * bins + (RADIX + DigitStates::words(tiles)) / 2)?;
    let tickets = counts.offset(segments * bins).cast::<u32>();
    let (varying, words) = (tickets.offset(RADIX - 1), tickets.offset(RADIX));
    // The emulator gets short portions, so that tests reach their edges.
    let portion_bits = if job.is_emulated() { 2 } else { DigitStates::most_portion_bits(tile_len) };
    let (states, radix) = (DigitStates { words, portion_bits }, RADIX as u32);
    let tally = tuning::tally_layout(limits.shared_bytes, limits, bins, 1, len.min(longest * limits.multiprocessors))
        .expect("every GPU has room for 16 digits' counters");
    let blocks = tiles.min(tuning::resident_blocks::<H>(limits));
    // SAFETY: both buffers have `len` items, and the zeros are as the kernels need them.
    unsafe {
        with_shape!(Histogram<u32>, job, len, |shape| {
            let blocks = tuning::tally_blocks(limits, tally.bytes(), shape.threads() * SHARE_ITEMS, len);
            let each = Divisor::new((blocks / segments).max(longest.div_ceil(1 << 31)));
            let is_worth_copying =
                B::IS_WHOLE && size_of::<V>() == 0 && !tuning::stays_cached(limits, len * size_of::<K>());
            let spare = Some(keys[1]).filter(|spare| is_worth_copying && spare.as_ptr().addr().is_multiple_of(16));
            let kernel = CountDigits { shape, keys: keys[0], len, bounds, each, tally, counts, varying, spare };
            job.launch(kernel, segments * each.get())
        })?;
        if const { !B::IS_WHOLE } {
            sum_lower_digits(job, counts, segments * bins)?;
        }
        (0..RadixPass::<K, V, B, H>::PASSES as u32).try_for_each(|place| {
            let pass =
                RadixPass { shape, keys, values, len, bounds, each, place, counts, varying, tickets, states, radix };
            job.launch(pass, blocks)
        })
    }
}

/// Replaces each of `len` counts of digits by the sum of those of the lower digits. The job owns them.
#[inline(always)]
unsafe fn sum_lower_digits(job: &Job, counts: DevicePtr<usize>, len: usize) -> Result<()> {
    let functions = (usize::wrapping_add, |before: Option<usize>, _| before.unwrap_or(0));
    // SAFETY: by this function's contract; a scan may write to its source's memory.
    unsafe { scan_chunks(job, Dense { source: Slice(counts), len }, RADIX, functions, Store(counts)) }
}
