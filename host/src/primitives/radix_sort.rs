use super::histogram::{tally_blocks, tally_shape};
use super::tuning::shape;
use crate::runtime::Job;
use crate::{DeviceKind, DeviceVec, Item, Result, SortKey, cpu};
use warpline_device::DevicePtr;
use warpline_device::order::{CountDigits, DigitStates, RADIX, RadixPass};

/// Sorts `len` keys of up to 16 bytes, at least one, and their values of up to 32.
pub(super) unsafe fn radix_sort<K: SortKey, V: Item>(
    job: &Job,
    keys: DevicePtr<K>,
    values: DevicePtr<V>,
    len: usize,
) -> Result<()> {
    // SAFETY: by this module's contract; a pass writes all of a buffer before the next reads it.
    unsafe {
        let spare = (DeviceVec::uninit(job.device(), len)?, DeviceVec::uninit(job.device(), len)?);
        let (keys, values) = ([keys, spare.0.raw().start], [values, spare.1.raw().start]);
        if job.is_on_cpu() {
            return job.on_cpu("RadixSort", len, || cpu::radix_sort(keys, values, len));
        }
        shape!("radix", (THREADS, BYTES, RESIDENT, LOOK) in [
            (256, 192, 2, 0), (384, 128, 2, 0), (256, 256, 2, 0), (512, 256, 1, 0), (256, 256, 2, 1), (512, 256, 1, 1),
        ], count_and_pass::<K, V, THREADS, BYTES, RESIDENT, LOOK>(job, keys, values, len))
    }
}

unsafe fn count_and_pass<K, V, const THREADS: usize, const BYTES: usize, const RESIDENT: usize, const LOOK: usize>(
    job: &Job,
    keys: [DevicePtr<K>; 2],
    values: [DevicePtr<V>; 2],
    len: usize,
) -> Result<()>
where
    K: SortKey,
    V: Item,
{
    let tile_len = RadixPass::<K, V, THREADS, BYTES, RESIDENT, LOOK>::TILE;
    let passes = RadixPass::<K, V, THREADS, BYTES, RESIDENT, LOOK>::PASSES;
    let (tiles, bins) = (len.div_ceil(tile_len), K::KEY_BYTES * RADIX);
    // One allocation holds the counts, a row with the tickets and the varying places, and the states.
    let counts = job.zeroed::<usize>(bins + (RADIX + DigitStates::words(tiles)) / 2)?;
    let tickets = counts.offset(bins).cast::<u32>();
    let (varying, words) = (tickets.offset(RADIX - 1), tickets.offset(RADIX));
    // The emulator gets short portions, so that tests reach their edges.
    let is_emulated = job.device().kind() == DeviceKind::Emulator;
    let states =
        DigitStates { words, portion_bits: if is_emulated { 2 } else { DigitStates::most_portion_bits(tile_len) } };
    let tally = tally_shape(job, bins, len).expect("every GPU has room for 16 digits' counters");
    // SAFETY: both buffers have `len` items, and the zeros are as the kernels need them.
    unsafe {
        job.launch(CountDigits { keys: keys[0], len, tally, counts, varying }, tally_blocks(job, Some(tally), len))?;
        (0..passes as u32).try_for_each(|place| {
            let pass = RadixPass::<K, V, THREADS, BYTES, RESIDENT, LOOK> {
                keys,
                values,
                len,
                place,
                counts,
                varying,
                tickets,
                states,
                radix: RADIX as u32,
            };
            job.launch(pass, tiles.min(job.multiprocessors() * RESIDENT))
        })
    }
}
