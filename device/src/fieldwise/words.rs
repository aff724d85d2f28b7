//! The atomics that join an item's words to a cell, in shared or in global memory.
//!
//! No function here is generic, and the host does not inline them, so a program compiles each of them once.
//! All need counters or cells that are laid out for their `fields`, and that other threads touch only atomically.
#![allow(unsafe_op_in_unsafe_fn)]

use super::fields::{Field, Fields, MOST_FIELDS};
use crate::atomic;
use crate::collective::Counters;
use crate::instruction::{self, Update};

/// An item or a fold, as the words of its fields. All zeros is the identity.
#[derive(Clone, Copy, Default)]
pub struct Words(pub(super) [u64; 2 * MOST_FIELDS]);

/// One word of a field.
#[derive(Clone, Copy)]
struct Word {
    number: usize,
    update: Update,
    is_wide: bool,
    cell_offset: usize,
    counter: usize,
}

#[inline(always)]
fn for_each_word(fields: Fields, mut visit: impl FnMut(Word)) {
    let word = |field: Field, index: usize| Word {
        number: field.at.word + index,
        update: field.update(),
        is_wide: field.word_bytes() == 8,
        cell_offset: field.at.cell + 8 * index,
        counter: field.at.counter + 2 * index,
    };
    fields.for_each(|field| {
        visit(word(field, 0));
        if field.words() == 2 {
            visit(word(field, 1));
        }
    });
}

impl Words {
    /// Joins them to a cell in global memory.
    #[inline(never)]
    pub(super) unsafe fn add_to_cell(&self, fields: Fields, cell: *mut u8) {
        for_each_word(fields, |word| word.add_to_cell(cell, self.0[word.number]));
    }

    /// What a cell holds, once all atomics have ended.
    #[inline(never)]
    pub(super) unsafe fn of_cell(fields: Fields, cell: *const u8) -> Self {
        let mut words = Self::default();
        for_each_word(fields, |word| {
            let place = cell.add(word.cell_offset);
            words.0[word.number] =
                if word.is_wide { place.cast::<u64>().read() } else { place.cast::<u32>().read().into() };
        });
        words
    }

    /// Joins them to a block's `counters`.
    #[inline(never)]
    pub(super) unsafe fn add_to_counters(&self, fields: Fields, counters: Counters) {
        for_each_word(fields, |word| word.add_to_counters(counters, self.0[word.number]));
    }

    /// Joins what a block's `counters` hold to them, once all atomics have ended.
    #[inline(never)]
    pub(super) unsafe fn take_counters(&mut self, fields: Fields, counters: Counters) {
        for_each_word(fields, |word| {
            let own = &mut self.0[word.number];
            let other = word.read_counters(counters);
            *own = match word.update {
                Update::Add if word.is_wide => own.wrapping_add(other),
                Update::Add => (*own as u32).wrapping_add(other as u32).into(),
                Update::Or => *own | other,
                Update::Xor => *own ^ other,
                _ => other.max(*own),
            };
        });
    }
}

impl Word {
    #[inline(never)]
    unsafe fn add_to_cell(self, cell: *mut u8, operand: u64) {
        let place = cell.add(self.cell_offset);
        let read =
            || if self.is_wide { atomic::load(place.cast::<u64>()) } else { atomic::load(place.cast::<u32>()).into() };
        // A cell soon has its greatest value or all its bits, and a load is quicker than an atomic.
        let changes_cell = operand != 0
            && match self.update {
                Update::MaxUnsigned => operand > read(),
                Update::Or => operand & !read() != 0,
                _ => true,
            };
        if changes_cell && self.is_wide {
            instruction::atomic64(place.cast(), self.update, operand);
        } else if changes_cell {
            instruction::atomic32(place.cast(), self.update, operand as u32);
        }
    }

    /// Shared memory has atomics of 32 bits only. Those of 64 are loops, so a wide word goes by halves if it can.
    #[inline(never)]
    unsafe fn add_to_counters(self, counters: Counters, operand: u64) {
        if let (Update::MaxUnsigned, true) = (self.update, self.is_wide) {
            let place = counters.pair(self.counter);
            if operand > atomic::load(place) {
                atomic::fetch_max(place, operand);
            }
            return;
        }
        let low = operand as u32;
        let before = instruction::atomic32(counters.at(self.counter), self.update, low);
        let carries = matches!(self.update, Update::Add) && before.checked_add(low).is_none();
        let high = ((operand >> 32) as u32).wrapping_add(carries.into());
        if self.is_wide && high != 0 {
            instruction::atomic32(counters.at(self.counter + 1), self.update, high);
        }
    }

    #[inline(never)]
    unsafe fn read_counters(self, counters: Counters) -> u64 {
        let half = |index: usize| u64::from(counters.at(self.counter + index).read());
        match (self.update, self.is_wide) {
            (Update::MaxUnsigned, true) => counters.pair(self.counter).read(),
            (_, true) => half(0) | half(1) << 32,
            (_, false) => half(0),
        }
    }
}
