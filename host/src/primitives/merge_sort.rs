use super::merge::Pass;
use super::tuning::{knob, shape};
use crate::runtime::Job;
use crate::{DeviceVec, Item, Result, cpu};
use warpline_device::DevicePtr;
use warpline_device::order::{Bounds, Less, RankSort, Runs, SortTiles, Whole};
use warpline_device::sink::{Sink, Store};
use warpline_device::source::{Slice, Source};

/// Sorts `len` items of up to 64 bytes, within their groups.
pub(super) unsafe fn merge_sort<T: Item, B: Bounds, L: Less<T>>(
    job: &Job,
    items: DevicePtr<T>,
    len: usize,
    bounds: B,
    less: L,
) -> Result<()> {
    // SAFETY: by this module's contract; each step writes the places that the next one reads.
    shape!("sort_tiles", (THREADS, BYTES) in [(256, 132), (512, 116)], unsafe {
        let on_gpu = SortTiles::<Slice<T>, Store<T>, L, B, THREADS, BYTES>::TILE;
        let tile_len = if job.is_on_cpu() { cpu::SORTED_TILE } else { on_gpu };
        let passes = len.div_ceil(tile_len).next_power_of_two().ilog2();
        let spare = DeviceVec::uninit(job.device(), if passes == 0 { 0 } else { len })?;
        let (mut from, mut to) = (items, spare.raw().start);
        // One group moves to and fro, and must end at home. Of several, most items stay at home all along.
        if B::IS_WHOLE && passes % 2 == 1 {
            (from, to) = (to, from);
        }
        sort_tiles::<_, _, _, _, THREADS, BYTES>(job, Slice(items), len, bounds, less, Store(from))?;
        for number in 0..passes {
            let runs = Runs { len, period: tile_len << (number + 1), first_len: tile_len << number, bounds };
            let back = (!B::IS_WHOLE).then_some(((Slice(to), Slice(to)), Store(from)));
            let pass = Pass { runs, is_backwards: number % 2 < knob("merge_backwards", 1) as u32 };
            pass.run(job, (Slice(from), Slice(from)), less, Store(to), back)?;
            if B::IS_WHOLE {
                (from, to) = (to, from);
            }
        }
        Ok(())
    })
}

/// Sorts the items by a total order in one launch if one block holds them, and tells whether it did. Nothing panics.
pub(super) unsafe fn sort_if_short<S: Source, L: Less<S::Item>, K: Sink<S::Item>>(
    job: &Job,
    source: S,
    len: usize,
    less: L,
    sink: K,
) -> Result<bool> {
    const THREADS: usize = 1024;
    const BYTES: usize = 44;
    if !job.is_on_cpu() && len <= RankSort::<S, K, L>::CAPACITY {
        // SAFETY: by this module's contract.
        return unsafe { job.launch(RankSort { source, len, sink, less }, 1) }.map(|()| true);
    }
    let tile_len = if job.is_on_cpu() { 256 } else { SortTiles::<S, K, L, Whole, THREADS, BYTES>::TILE };
    // A tile of larger items would not fit in every GPU's shared memory.
    let is_short = len <= tile_len && size_of::<S::Item>() <= 48;
    if is_short {
        // SAFETY: by this module's contract.
        unsafe { sort_tiles::<_, _, _, _, THREADS, BYTES>(job, source, len, Whole, less, sink) }?;
    }
    Ok(is_short)
}

unsafe fn sort_tiles<
    S: Source,
    B: Bounds,
    L: Less<S::Item>,
    K: Sink<S::Item>,
    const THREADS: usize,
    const BYTES: usize,
>(
    job: &Job,
    source: S,
    len: usize,
    bounds: B,
    less: L,
    sink: K,
) -> Result<()> {
    // SAFETY: by this module's contract; no block starts past the end.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("SortTiles", len, || cpu::sort_tiles(source, len, bounds, less, sink));
        }
        let kernel = SortTiles::<S, K, L, B, THREADS, BYTES> { source, len, sink, less, bounds };
        job.launch(kernel, len.div_ceil(SortTiles::<S, K, L, B, THREADS, BYTES>::TILE))
    }
}
