//! How a table's rows become types.
//!
//! For one size of item, the distinct pairs of threads and bytes that a table can give are numbered as *slots*. Each
//! slot is a kernel of its own. Resident blocks are only a line of its PTX, so they can differ by GPU at no cost.

use super::knob;
use crate::backend::Limits;
use std::marker::PhantomData;
use warpline_device::{ByGeneration, GENERATIONS, Generation, Shape};

/// As many as `with_shape!` tries.
const MOST_SLOTS: usize = if cfg!(feature = "tuning") { 12 } else { 4 };

/// Threads in a block, and bytes for each.
type Block = [usize; 2];

/// One line of a table. `tables.rs` explains the columns.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub capabilities: &'static [u32],
    pub item_bytes: usize,
    pub kib: usize,
    pub block: Block,
    pub resident: usize,
}

pub(crate) struct Data {
    pub name: &'static str,
    pub rows: &'static [Row],
    /// Threads, bytes and resident blocks that are worth trying.
    pub candidates: &'static [[usize; 3]],
}

pub(crate) trait Table: 'static {
    const DATA: Data;
}

impl Row {
    const fn covers(&self, generation: usize, item_bytes: usize) -> bool {
        let (mut is_listed, mut index) = (self.capabilities.is_empty(), 0);
        while index < self.capabilities.len() {
            is_listed |= self.capabilities[index] == GENERATIONS[generation].capability;
            index += 1;
        }
        is_listed && item_bytes <= self.item_bytes
    }
}

/// The slots of a table for one size of item. Any candidates follow those of the rows.
struct Slots {
    count: usize,
    blocks: [Block; MOST_SLOTS],
    resident: [ByGeneration; MOST_SLOTS],
}

impl Slots {
    const fn of(table: &Data, item_bytes: usize) -> Self {
        let mut slots = Self { count: 0, blocks: [[0; 2]; _], resident: [[0; _]; _] };
        let mut generation = 0;
        while generation < GENERATIONS.len() {
            let (mut index, mut covered_kib) = (0, 0);
            while index < table.rows.len() {
                let row = table.rows[index];
                if row.covers(generation, item_bytes) && row.kib > covered_kib {
                    let slot = slots.number_of(row.block);
                    if slot == slots.count {
                        slots.push(row.block, 0);
                    }
                    (slots.resident[slot][generation], covered_kib) = (row.resident, row.kib);
                }
                index += 1;
            }
            assert!(covered_kib == usize::MAX, "a table's last row must cover everything");
            generation += 1;
        }
        let mut index = 0;
        while cfg!(feature = "tuning") && index < table.candidates.len() {
            let [threads, bytes, resident] = table.candidates[index];
            slots.push([threads, bytes], resident);
            index += 1;
        }
        slots
    }

    /// The first slot with `block`, or the count.
    const fn number_of(&self, [threads, bytes]: Block) -> usize {
        let mut slot = 0;
        while slot < self.count && (self.blocks[slot][0] != threads || self.blocks[slot][1] != bytes) {
            slot += 1;
        }
        slot
    }

    const fn push(&mut self, block: Block, resident: usize) {
        assert!(self.count < MOST_SLOTS, "a table has too many shapes for one size of item");
        (self.blocks[self.count], self.resident[self.count]) = (block, [resident; _]);
        self.count += 1;
    }
}

pub(crate) const fn has_slot(table: &Data, item_bytes: usize, slot: usize) -> bool {
    slot < Slots::of(table, item_bytes).count
}

/// `slot`, or 0 if no size of item has it. The compiler walks the types of dead branches too, and this gives it no new ones.
pub(crate) const fn compiled_slot(table: &Data, slot: usize) -> usize {
    let mut index = 0;
    while index < table.rows.len() && !has_slot(table, table.rows[index].item_bytes, slot) {
        index += 1;
    }
    if index < table.rows.len() { slot } else { 0 }
}

/// The number of the newest generation that a device is or follows, and whose shared memory it has.
pub(super) fn generation(limits: Limits) -> usize {
    let suits = |of: &Generation| of.capability <= limits.capability && of.shared_bytes <= limits.shared_bytes;
    GENERATIONS.iter().rposition(suits).unwrap_or(0)
}

/// The slot for `len` items on a device.
pub(crate) fn choose<D: Table, T>(limits: Limits, len: usize) -> usize {
    choose_among(&const { Slots::of(&D::DATA, size_of::<T>()) }, &D::DATA, size_of::<T>(), limits, len)
}

fn choose_among(slots: &Slots, table: &Data, item_bytes: usize, limits: Limits, len: usize) -> usize {
    if let Some(candidate) = knob(table.name, 0).checked_sub(1) {
        return slots.count - table.candidates.len() + candidate;
    }
    let kib = len.saturating_mul(item_bytes.max(1)).div_ceil(limits.multiprocessors << 10);
    let generation = generation(limits);
    let row = table.rows.iter().find(|row| row.covers(generation, item_bytes) && kib <= row.kib);
    slots.number_of(row.expect("the last row covers everything").block)
}

/// The threads, bytes and resident blocks that `WARPLINE_TUNE=table=1`, `2`… choose.
#[cfg(feature = "tuning")]
pub fn candidates(table: &str) -> &'static [[usize; 3]] {
    super::tables::ALL.iter().find(|data| data.name == table).map_or(&[], |data| data.candidates)
}

/// The shape in slot `NUMBER` of the table `D`, for items of type `T`.
pub(crate) struct Slot<D, T, const NUMBER: usize>(PhantomData<fn() -> (D, T)>);

impl<D: Table, T, const NUMBER: usize> Slot<D, T, NUMBER> {
    pub const SHAPE: Self = Self(PhantomData);
    const SLOTS: Slots = Slots::of(&D::DATA, size_of::<T>());
    /// A dead branch may name a slot that only other items have.
    const LIVE: usize = if NUMBER < Self::SLOTS.count { NUMBER } else { 0 };
}

impl<D, T, const NUMBER: usize> Clone for Slot<D, T, NUMBER> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D, T, const NUMBER: usize> Copy for Slot<D, T, NUMBER> {}

impl<D: Table, T, const NUMBER: usize> Shape for Slot<D, T, NUMBER> {
    const THREADS: usize = Self::SLOTS.blocks[Self::LIVE][0];
    const BYTES: usize = Self::SLOTS.blocks[Self::LIVE][1];
    const RESIDENT_BLOCKS: ByGeneration = Self::SLOTS.resident[Self::LIVE];
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tuning::tables::{ALL, RadixSort, Scan};

    fn block(table: &Data, item_bytes: usize, capability: u32, shared_kib: usize, len: usize) -> Block {
        let limits = Limits { capability, multiprocessors: 100, shared_bytes: shared_kib << 10 };
        let slots = Slots::of(table, item_bytes);
        slots.blocks[choose_among(&slots, table, item_bytes, limits, len)]
    }

    #[test]
    fn length_and_item_size_choose_the_row() {
        assert_eq!(block(&Scan::DATA, 4, 90, 227, 409_600), [256, 32]);
        assert_eq!(block(&Scan::DATA, 4, 90, 227, 409_601), [192, 256]);
        assert_eq!(block(&Scan::DATA, 16, 90, 227, 1), [192, 256]);
    }

    #[test]
    fn a_gpu_gets_the_newest_generation_whose_shared_memory_it_has() {
        let of = |capability, shared_kib| block(&RadixSort::DATA, 4, capability, shared_kib, 1 << 30);
        assert_eq!(
            [of(80, 163), of(87, 163), of(90, 227), of(103, 227)],
            [[512, 64], [512, 64], [512, 256], [512, 64]]
        );
        assert_eq!([of(75, 64), of(89, 99), of(90, 64), of(121, 99), of(200, 99)], [[512, 64]; 5]);
    }

    #[test]
    fn every_table_covers_every_item_with_whole_warps() {
        for (table, item_bytes) in ALL.iter().flat_map(|table| (0..=1024).map(move |bytes| (table, bytes))) {
            let slots = Slots::of(table, item_bytes);
            assert!(slots.blocks[..slots.count].iter().all(|[threads, _]| threads % 32 == 0 && *threads <= 1024));
        }
    }
}
