use crate::backend::cpu;
use crate::runtime::{Array, Job, Scratch};
use crate::tuning::{self, with_shape};
use crate::{Item, Result, SortKey};
use warpline_device::collective::SHARE_ITEMS;
use warpline_device::kernels::{CountDigits, DigitStates, RadixPass};
use warpline_device::order::RADIX;
use warpline_device::{DevicePtr, Shape};

/// Sorts keys of up to 16 bytes, at least one, and as many other values of up to 32.
pub(crate) fn radix_sort<K: SortKey, V: Item>(job: &Job, keys: Scratch<K>, values: Scratch<V>) -> Result<()> {
    let len = keys.len();
    assert_eq!(len, values.len());
    // SAFETY: all buffers are as long, and a pass writes all of one before the next reads it.
    unsafe {
        let spare = (Array::uninit(job.device(), len)?, Array::uninit(job.device(), len)?);
        let (keys, values) = ([keys.start(), spare.0.start()], [values.start(), spare.1.start()]);
        if job.is_on_cpu() {
            return job.on_cpu("RadixSort", len, move || cpu::radix_sort(keys, values, len));
        }
        with_shape!(RadixSort<(K, V)>, job, len, |shape| count_and_pass(shape, job, keys, values, len))
    }
}

unsafe fn count_and_pass<H: Shape, K: SortKey, V: Item>(
    shape: H,
    job: &Job,
    keys: [DevicePtr<K>; 2],
    values: [DevicePtr<V>; 2],
    len: usize,
) -> Result<()> {
    let (tile_len, limits) = (RadixPass::<K, V, H>::TILE, job.limits());
    let (tiles, bins) = (len.div_ceil(tile_len), K::KEY_BYTES * RADIX);
    // One allocation holds the counts, a row with the tickets and the varying places, and the states.
    let counts = job.zeroed::<usize>(bins + (RADIX + DigitStates::words(tiles)) / 2)?;
    let tickets = counts.offset(bins).cast::<u32>();
    let (varying, words) = (tickets.offset(RADIX - 1), tickets.offset(RADIX));
    // The emulator gets short portions, so that tests reach their edges.
    let portion_bits = if job.is_emulated() { 2 } else { DigitStates::most_portion_bits(tile_len) };
    let (states, radix) = (DigitStates { words, portion_bits }, RADIX as u32);
    let tally = tuning::tally_layout(limits.shared_bytes, limits, bins, 1, len)
        .expect("every GPU has room for 16 digits' counters");
    let blocks = tiles.min(tuning::resident_blocks::<H>(limits));
    // SAFETY: both buffers have `len` items, and the zeros are as the kernels need them.
    unsafe {
        with_shape!(Histogram<u32>, job, len, |shape| {
            let blocks = tuning::tally_blocks(limits, tally.bytes(), shape.threads() * SHARE_ITEMS, len);
            let is_worth_copying = size_of::<V>() == 0 && !tuning::stays_cached(limits, len * size_of::<K>());
            let spare = Some(keys[1]).filter(|spare| is_worth_copying && spare.as_ptr().addr().is_multiple_of(16));
            job.launch(CountDigits { shape, keys: keys[0], len, tally, counts, varying, spare }, blocks)
        })?;
        (0..RadixPass::<K, V, H>::PASSES as u32).try_for_each(|place| {
            job.launch(RadixPass { shape, keys, values, len, place, counts, varying, tickets, states, radix }, blocks)
        })
    }
}
