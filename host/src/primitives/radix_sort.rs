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
        // Large tiles write long stretches for each digit, which memory takes much faster. They need many items to
        // keep every multiprocessor busy, and more shared memory than some GPUs have.
        let is_done = shape!("radix", (THREADS, BYTES) in [(512, 256), (512, 160)], {
            let suits = RadixPass::<K, V, THREADS, BYTES, 1>::SHARED_BYTES <= job.device().max_shared_bytes()
                && len >= job.multiprocessors() * RadixPass::<K, V, THREADS, BYTES, 1>::TILE;
            suits.then(|| count_and_pass::<K, V, THREADS, BYTES, 1>(job, keys, values, len))
        });
        is_done.unwrap_or_else(|| {
            shape!("radix_short", (THREADS, BYTES) in [(512, 64), (256, 96)], {
                count_and_pass::<K, V, THREADS, BYTES, 2>(job, keys, values, len)
            })
        })
    }
}

unsafe fn count_and_pass<K, V, const THREADS: usize, const BYTES: usize, const RESIDENT: usize>(
    job: &Job,
    keys: [DevicePtr<K>; 2],
    values: [DevicePtr<V>; 2],
    len: usize,
) -> Result<()>
where
    K: SortKey,
    V: Item,
{
    let tile_len = RadixPass::<K, V, THREADS, BYTES, RESIDENT>::TILE;
    let passes = RadixPass::<K, V, THREADS, BYTES, RESIDENT>::PASSES;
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
            let pass = RadixPass::<K, V, THREADS, BYTES, RESIDENT> {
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
