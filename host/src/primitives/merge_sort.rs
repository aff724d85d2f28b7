use super::Dense;
use super::merge::{Pass, Splits};
use crate::backend::cpu;
use crate::runtime::{Array, Job, Prepared, Scratch};
use crate::tuning::{self, with_shape};
use crate::{Item, Result, SortKey};
use warpline_device::kernels::{RankSort, SortTiles};
use warpline_device::order::{Less, ListPairs};
use warpline_device::segments::{Bounds, Whole};
use warpline_device::sink::{Sink, Store};
use warpline_device::source::{Slice, Source};
use warpline_device::{DevicePtr, Shape};

/// Sorts items of up to 64 bytes, within their segments.
pub(crate) fn merge_sort<T: Item>(job: &Job, items: Scratch<T>, bounds: impl Bounds, less: impl Less<T>) -> Result<()> {
    let (items, len) = (items.start(), items.len());
    // SAFETY: the job may write the items.
    unsafe { with_shape!(SortTiles<T>, job, len, |shape| sort_and_merge(shape, job, items, len, bounds, less)) }
}

unsafe fn sort_and_merge<H: Shape, T: Item, G: Bounds, L: Less<T>>(
    shape: H,
    job: &Job,
    items: DevicePtr<T>,
    len: usize,
    bounds: G,
    less: L,
) -> Result<()> {
    let tile_len = if job.is_on_cpu() { cpu::SORTED_TILE } else { SortTiles::<Slice<T>, Store<T>, L, G, H>::TILE };
    let passes = len.div_ceil(tile_len).next_power_of_two().ilog2();
    let lists =
        |number: u32| ListPairs { len, period: tile_len << (number + 1), first_len: tile_len << number, bounds };
    let splits = &Splits::for_passes::<T, G>(job, (0..passes).map(lists))?;
    // SAFETY: by this module's contract; each step writes the places that the next one reads.
    unsafe {
        let spare = Array::uninit(job.device(), if passes == 0 { 0 } else { len })?;
        let (mut from, mut to) = (items, spare.start());
        // One segment moves to and fro, and must end at home. Of several, most items stay at home all along.
        if G::IS_WHOLE && passes % 2 == 1 {
            (from, to) = (to, from);
        }
        sort_tiles(job, SortTiles { shape, source: Slice(items), len, sink: Store(from), less, bounds })?;
        for number in 0..passes {
            let back = (!G::IS_WHOLE).then_some(((Slice(to), Slice(to)), Store(from)));
            let pass = Pass { splits, lists: lists(number), is_backwards: tuning::is_merged_backwards(number) };
            pass.run(job, less, ((Slice(from), Slice(from)), Store(to)), back)?;
            if G::IS_WHOLE {
                (from, to) = (to, from);
            }
        }
    }
    Ok(())
}

/// The sort of keys and as many other values in one launch, if one block holds them.
pub(crate) fn choose_short_sort<'a, K: SortKey, V: Item + 'a>(
    job: &'a Job,
    keys: Scratch<'a, K>,
    values: Scratch<'a, V>,
) -> Option<Prepared<'a>> {
    fn most_ranked<S: Source, K: Sink<S::Item>, L: Less<S::Item>, H: Shape>(_: RankSort<S, K, L, H>) -> usize {
        RankSort::<S, K, L, H>::CAPACITY
    }
    fn tile_len<S: Source, K: Sink<S::Item>, L: Less<S::Item>, H: Shape>(_: SortTiles<S, K, L, Whole, H>) -> usize {
        SortTiles::<S, K, L, Whole, H>::TILE
    }
    let Dense { source, len } = keys.items().zipped(values.items()).expect("each key has a value");
    let sink = (Store(keys.start()), Store(values.start()));
    let less = |a: (K, V), b: (K, V)| a.0.precedes(b.0);
    let by_ranks = with_shape!(RankSort<(K, V)>, job, len, |shape| {
        let kernel = RankSort { shape, source, len, sink, less };
        // SAFETY: the job may write the pairs, and the block holds them.
        (!job.is_on_cpu() && len <= most_ranked(kernel)).then(|| unsafe { job.prepare(kernel, 1) })
    });
    by_ranks.or_else(|| {
        with_shape!(ShortSort<(K, V)>, job, len, |shape| {
            let kernel = SortTiles { shape, source, len, sink, less, bounds: Whole };
            // A tile of larger items would not fit in every GPU's shared memory.
            let fits = len <= if job.is_on_cpu() { 256 } else { tile_len(kernel) } && size_of::<(K, V)>() <= 48;
            // SAFETY: the job may write the pairs.
            fits.then(|| Prepared::new(move || unsafe { sort_tiles(job, kernel) }))
        })
    })
}

unsafe fn sort_tiles<H: Shape, S: Source, K: Sink<S::Item>, L: Less<S::Item>, G: Bounds>(
    job: &Job,
    kernel: SortTiles<S, K, L, G, H>,
) -> Result<()> {
    let SortTiles { source, len, sink, less, bounds, .. } = kernel;
    // SAFETY: by this module's contract; no block starts past the end.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("SortTiles", len, move || cpu::sort_tiles(source, len, bounds, less, sink));
        }
        job.launch(kernel, len.div_ceil(SortTiles::<S, K, L, G, H>::TILE))
    }
}
