//! Copying lists from anywhere into one vector. Threads share out the result, so no list is too long or too short.

use crate::plan::{Growing, Plan};
use crate::primitives::{Dense, Inclusive, StoredOffsets, locate, locate_every, reduce_to_host};
use crate::runtime::{Array, Job};
use crate::{Error, Item, Result, View};
use std::any::TypeId;
use std::slice;
use warpline_device::DevicePtr;
use warpline_device::list::words_at;
use warpline_device::segments::{Bounds, Offsets};

/// The bytes of the result that a thread puts together, and stores at once.
const PIECE: usize = size_of::<u128>();

/// The items of lists, one list after another.
pub(crate) struct Joined<T> {
    pub values: Array<T>,
    /// Where each list starts, and then where the last one ends.
    pub offsets: Array<usize>,
}

/// The lists of `pairs`, and their other halves. It makes each pair once, and waits for the lists' total length.
pub(crate) fn concat<'a, T: Item + 'static, V: Item>(
    job: &Job,
    pairs: impl Plan<Item = (View<'a, T>, V)>,
) -> Result<(Joined<T>, Array<V>)> {
    let parts = pairs.map(|(list, other)| (DevicePtr::new(list.as_ptr().cast_mut()), list.len(), other));
    let mut columns = (Growing::new(), Growing::new(), Growing::new());
    let len = parts.fill(job, &mut columns)?;
    // SAFETY: the plan has put them. Each start and length is that of a view, which is this device's.
    unsafe {
        let starts = columns.0.finish(job, len)?.into_scratch(job)?.start();
        let offsets = offsets_of(job, columns.1.finish(job, len)?)?;
        Ok((join(job, starts, offsets)?, columns.2.finish(job, len)?))
    }
}

/// Inlined, so that only programs that call it get its kernel.
#[inline(always)]
fn offsets_of(job: &Job, mut lengths: Array<usize>) -> Result<Array<usize>> {
    let zero = Dense::indices(1);
    zero.chained(lengths.scratch().items())?.scanned(Inclusive, usize::saturating_add).collect(job)
}

/// # Safety
/// The job owns a start for each list, and can read as many items there as the offsets say.
unsafe fn join<T: Item + 'static>(
    job: &Job,
    starts: DevicePtr<DevicePtr<T>>,
    mut offsets: Array<usize>,
) -> Result<Joined<T>> {
    let ends = offsets.scratch().items();
    let total = reduce_to_host(job, ends.window(ends.len - 1, 1).mapped(Some), usize::max, Option::unwrap_or_default)?;
    if total == usize::MAX {
        return Err(Error::TooLong);
    }
    let bounds = StoredOffsets::made(ends).bounds;
    // SAFETY: by this function's contract. Each place is a list and a rank in it, and the pieces hold all bytes.
    let values = unsafe {
        if const { size_of::<T>() == 1 } && TypeId::of::<T>() == TypeId::of::<u8>() {
            join_bytes(job, starts.cast(), bounds, total)?.cast(total)
        } else {
            locate(job, bounds, total)?.mapped(move |(list, rank)| starts.read(list).read(rank)).collect(job)?
        }
    };
    Ok(Joined { values, offsets })
}

/// # Safety
/// As for [`join`], and the lists have `total` bytes.
#[inline] // It is not generic, so this crate would otherwise hold its kernels for every program.
unsafe fn join_bytes(
    job: &Job,
    starts: DevicePtr<DevicePtr<u8>>,
    bounds: Offsets,
    total: usize,
) -> Result<Array<u128>> {
    // SAFETY: by this function's contract. While bytes are left, so is a list.
    let piece = move |(number, (mut list, mut rank)): (usize, (usize, usize))| unsafe {
        let mut at = number * PIECE;
        let end = total.min(at + PIECE);
        let mut bytes = 0;
        while at < end {
            let mut list_end = bounds.offset(list + 1);
            if list_end == at {
                // Any number of empty lists may follow, so a search steps over them.
                list = bounds.first_past(list + 1..bounds.count, at) - 1;
                list_end = bounds.offset(list + 1);
            }
            let len = list_end.min(end) - at;
            let [low, high] = words_at(slice::from_raw_parts(starts.read(list).as_ptr().add(rank), len), 0);
            bytes |= (u128::from(high) << u64::BITS | u128::from(low)) << (8 * (at % PIECE));
            at += len;
            rank = if at == list_end { 0 } else { rank + len };
            list += usize::from(at == list_end);
        }
        bytes
    };
    locate_every::<PIECE, _>(job, bounds, total)?.enumerated().mapped(piece).collect(job)
}
