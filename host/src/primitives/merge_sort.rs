use super::merge::{Pass, Splits};
use crate::backend::cpu;
use crate::runtime::{Array, Job};
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::kernels::{RankSort, SortTiles};
use warpline_device::order::{Groups, Less, ListPairs, Whole};
use warpline_device::sink::{Sink, Store};
use warpline_device::source::{Slice, Source};
use warpline_device::{DevicePtr, Shape};

/// Sorts `len` items of up to 64 bytes, within their groups.
pub(crate) unsafe fn merge_sort<T: Item>(
    job: &Job,
    items: DevicePtr<T>,
    len: usize,
    groups: impl Groups,
    less: impl Less<T>,
) -> Result<()> {
    // SAFETY: by this module's contract.
    unsafe { with_shape!(SortTiles<T>, job, len, |shape| sort_and_merge(shape, job, items, len, groups, less)) }
}

unsafe fn sort_and_merge<H: Shape, T: Item, G: Groups, L: Less<T>>(
    shape: H,
    job: &Job,
    items: DevicePtr<T>,
    len: usize,
    groups: G,
    less: L,
) -> Result<()> {
    let tile_len = if job.is_on_cpu() { cpu::SORTED_TILE } else { SortTiles::<Slice<T>, Store<T>, L, G, H>::TILE };
    let passes = len.div_ceil(tile_len).next_power_of_two().ilog2();
    let lists =
        |number: u32| ListPairs { len, period: tile_len << (number + 1), first_len: tile_len << number, groups };
    let splits = &Splits::for_passes::<T, G>(job, (0..passes).map(lists))?;
    // SAFETY: by this module's contract; each step writes the places that the next one reads.
    unsafe {
        let spare = Array::uninit(job.device(), if passes == 0 { 0 } else { len })?;
        let (mut from, mut to) = (items, spare.start());
        // One group moves to and fro, and must end at home. Of several, most items stay at home all along.
        if G::IS_WHOLE && passes % 2 == 1 {
            (from, to) = (to, from);
        }
        sort_tiles(job, SortTiles { shape, source: Slice(items), len, sink: Store(from), less, groups })?;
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

/// Sorts the items by a total order in one launch if one block holds them, and tells whether it did. Nothing panics.
pub(crate) unsafe fn sort_if_short<S: Source>(
    job: &Job,
    source: S,
    len: usize,
    less: impl Less<S::Item>,
    sink: impl Sink<S::Item>,
) -> Result<bool> {
    // SAFETY: by this module's contract.
    unsafe {
        Ok(with_shape!(RankSort<S::Item>, job, len, |shape| by_ranks(
            job,
            RankSort { shape, source, len, sink, less }
        ))? || with_shape!(ShortSort<S::Item>, job, len, |shape| {
            as_one_tile(job, SortTiles { shape, source, len, sink, less, groups: Whole })
        })?)
    }
}

unsafe fn by_ranks<H: Shape, S: Source, K: Sink<S::Item>, L: Less<S::Item>>(
    job: &Job,
    kernel: RankSort<S, K, L, H>,
) -> Result<bool> {
    let fits = !job.is_on_cpu() && kernel.len <= RankSort::<S, K, L, H>::CAPACITY;
    // SAFETY: by this module's contract; the block holds the items.
    if fits { unsafe { job.launch(kernel, 1) }.map(|()| true) } else { Ok(false) }
}

unsafe fn as_one_tile<H: Shape, S: Source, K: Sink<S::Item>, L: Less<S::Item>>(
    job: &Job,
    kernel: SortTiles<S, K, L, Whole, H>,
) -> Result<bool> {
    let tile_len = if job.is_on_cpu() { 256 } else { SortTiles::<S, K, L, Whole, H>::TILE };
    // A tile of larger items would not fit in every GPU's shared memory.
    let fits = kernel.len <= tile_len && size_of::<S::Item>() <= 48;
    // SAFETY: by this module's contract.
    if fits { unsafe { sort_tiles(job, kernel) }.map(|()| true) } else { Ok(false) }
}

unsafe fn sort_tiles<H: Shape, S: Source, K: Sink<S::Item>, L: Less<S::Item>, G: Groups>(
    job: &Job,
    kernel: SortTiles<S, K, L, G, H>,
) -> Result<()> {
    let SortTiles { source, len, sink, less, groups, .. } = kernel;
    // SAFETY: by this module's contract; no block starts past the end.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("SortTiles", len, move || cpu::sort_tiles(source, len, groups, less, sink));
        }
        job.launch(kernel, len.div_ceil(SortTiles::<S, K, L, G, H>::TILE))
    }
}
