use super::for_each_mut;
use crate::backend::host_memory::copy;
use crate::{Item, Result, SortKey};
use warpline_device::DevicePtr;
use warpline_device::order::{RADIX, digit};

const MOST_BLOCKS: usize = 256;
const LEAST_BLOCK: usize = 1 << 14;

/// Sorts the `len` keys and values of buffer 0, through buffer 1.
pub(crate) unsafe fn radix_sort<K: SortKey, V: Item>(
    keys: [DevicePtr<K>; 2],
    values: [DevicePtr<V>; 2],
    len: usize,
) -> Result<()> {
    let share = len.div_ceil(MOST_BLOCKS).max(LEAST_BLOCK);
    let block = |number: usize| number * share..len.min((number + 1) * share);
    let (mut cursors, mut from) = (vec![[0; RADIX]; len.div_ceil(share)], 0);
    // SAFETY: blocks are disjoint and in bounds, and the counts give each item a place of its own.
    unsafe {
        for place in 0..K::KEY_BYTES as u32 {
            let (to, digit_at) = (1 - from, |index| usize::from(digit(keys[from].read(index), place)));
            for_each_mut(&mut cursors, |number, counts| {
                *counts = [0; RADIX];
                block(number).for_each(|index| counts[digit_at(index)] += 1);
            })?;
            if cursors.iter().map(|counts| counts[digit_at(0)]).sum::<usize>() == len {
                continue;
            }
            counts_to_starts(&mut cursors);
            for_each_mut(&mut cursors, |number, cursors| {
                for index in block(number) {
                    let cursor = &mut cursors[digit_at(index)];
                    keys[to].write(*cursor, keys[from].read(index));
                    values[to].write(*cursor, values[from].read(index));
                    *cursor += 1;
                }
            })?;
            from = to;
        }
        if from == 1 {
            copy(keys[0].as_ptr().cast(), keys[1].as_ptr().cast(), len * size_of::<K>());
            copy(values[0].as_ptr().cast(), values[1].as_ptr().cast(), len * size_of::<V>());
        }
    }
    Ok(())
}

fn counts_to_starts(blocks: &mut [[usize; RADIX]]) {
    let mut start = 0;
    for digit in 0..RADIX {
        blocks.iter_mut().for_each(|counts| start += std::mem::replace(&mut counts[digit], start));
    }
}
