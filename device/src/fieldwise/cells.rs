//! The cells of a fold by atomics, from the sample that scales its floats to its results.
#![allow(unsafe_op_in_unsafe_fn, reason = "each function hands on the contract of `Cells` or of `Totals`")]

use super::exact_sum::{Format, Scale, Spill};
use super::fields::{Field, Fields, MOST_FIELDS};
use super::words::Words;
use crate::collective::{Counters, Lender, TallyLayout, Totals};
use crate::{DevicePtr, Item, SharedMemory, Thread, atomic, instruction};
use core::marker::PhantomData;
use core::mem::MaybeUninit;

/// Where the values of each place are folded by the operator `F`, which is never called.
pub struct Cells<T, F> {
    memory: Memory,
    operator: PhantomData<fn() -> (T, F)>,
}

/// The memory that it points to starts as zeros.
#[derive(Clone, Copy)]
struct Memory {
    fields: Fields,
    places: usize,
    /// The bits of a float's word that leave room to add all values.
    word_bits: u32,
    /// For each sum of floats, the greatest exponent in the sample.
    exponents: DevicePtr<u32>,
    /// The digits of spilled floats that a block can gather before they go to global memory.
    lent_digits: u32,
    /// For each digit, whether any place has one that is not zero. The others need not be read.
    is_digit_used: DevicePtr<u32>,
    /// The first digit of every place, then the second, and so on.
    digits: DevicePtr<i64>,
    cells: DevicePtr<u8>,
}

/// What a block needs for sums of floats.
#[derive(Clone, Copy)]
pub struct FloatState {
    scales: [Scale; MOST_FIELDS],
    /// Without it, a common place whose floats spill would hold up every block.
    digits: Lender,
}

impl<T, F> Clone for Cells<T, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, F> Copy for Cells<T, F> {}

impl<T: Item, F: Fn(T, T) -> T> Cells<T, F> {
    /// The words of 64 bits that so many `places` take, or `None` if cells cannot serve those and so many `values`.
    pub fn len(fields: Fields, places: usize, values: usize) -> Option<usize> {
        (1..u32::MAX as usize).contains(&places).then_some(())?;
        let digits = places * fields.spill_digits();
        let cells = (places * fields.cell_bytes()).div_ceil(8);
        let are_sums_exact = digits == 0 || values < 1 << 31 && digits < u32::MAX as usize;
        let are_ranks_apart = !fields.need_ranks() || values < 1 << 31;
        (are_sums_exact && are_ranks_apart)
            .then_some(cells + digits + (MOST_FIELDS + fields.spill_digits()).div_ceil(2))
    }

    /// # Safety
    /// The `fields` are the table's for `F`, and `zeros` has as many as [`len`](Self::len) asks for.
    pub unsafe fn new(fields: Fields, places: usize, values: usize, lent_digits: usize, zeros: DevicePtr<i64>) -> Self {
        let digits = zeros.offset((places * fields.cell_bytes()).div_ceil(8));
        let exponents = digits.offset(places * fields.spill_digits()).cast();
        let is_digit_used = exponents.offset(MOST_FIELDS);
        // No word has more bits than an `f64`, whose second word could otherwise lie below the least float.
        let word_bits = (i64::BITS - 1 - values.next_power_of_two().ilog2().min(31)).min(52);
        let memory = Memory {
            fields,
            places,
            word_bits,
            exponents,
            lent_digits: lent_digits as u32,
            is_digit_used,
            digits,
            cells: zeros.cast(),
        };
        Self { memory, operator: PhantomData }
    }

    #[inline(always)]
    fn fields(&self) -> Fields {
        self.memory.fields.of_operator::<T, F>()
    }

    /// Whether any field is a sum of floats.
    #[inline(always)]
    pub(crate) fn has_float_sums(&self) -> bool {
        self.fields().spill_digits() > 0
    }

    /// Lets `value` take part in choosing the scales, before any value is added.
    #[inline(always)]
    pub(crate) unsafe fn sample(&self, value: T) {
        self.memory.sample(self.fields(), (&raw const value).cast());
    }

    /// Whether the cell at `place` is the identity, and its fold, which only a place that got values is sure to have.
    #[inline(always)]
    pub(crate) unsafe fn fold(&self, place: usize) -> (bool, MaybeUninit<T>) {
        let mut fold = MaybeUninit::<T>::uninit();
        (self.memory.finish(self.fields(), place, fold.as_mut_ptr().cast()), fold)
    }
}

impl<T: Item, F: Fn(T, T) -> T> Totals for Cells<T, F> {
    type Value = T;
    type Part = Words;
    type State = FloatState;

    fn counters(&self) -> usize {
        self.memory.fields.counters()
    }

    fn atomics(&self) -> usize {
        self.memory.fields.words()
    }

    fn total_bytes(&self) -> usize {
        self.memory.fields.cell_bytes()
    }

    fn state_bytes(&self) -> usize {
        if self.memory.fields.spill_digits() > 0 { Lender::shared_bytes(self.memory.digit_layout()) } else { 0 }
    }

    #[inline(always)]
    fn check(&self) {
        // An operator of another kind leaves nothing of the kernel but this.
        assert!(!self.fields().is_empty() && self.fields() == self.memory.fields, "the cells are not this operator's");
    }

    #[inline(always)]
    unsafe fn begin(&self, thread: Thread<'_>, shared: &mut SharedMemory) -> FloatState {
        let digits = if self.has_float_sums() {
            Lender::new(thread, shared, self.memory.digit_layout())
        } else {
            Lender::unused(*shared)
        };
        FloatState { scales: self.memory.scales(self.fields()), digits }
    }

    #[inline(always)]
    unsafe fn part(&self, state: &FloatState, place: usize, rank: u32, value: T) -> Words {
        self.memory.words(self.fields(), state, place, rank, (&raw const value).cast())
    }

    #[inline(always)]
    unsafe fn add_to_counters(&self, counters: Counters, words: &Words) {
        words.add_to_counters(self.fields(), counters);
    }

    #[inline(always)]
    unsafe fn take_counters(&self, counters: Counters, words: &mut Words) {
        words.take_counters(self.fields(), counters);
    }

    #[inline(always)]
    unsafe fn add_to_total(&self, place: usize, words: &Words) {
        words.add_to_cell(self.fields(), self.memory.cell(self.fields(), place));
    }

    #[inline(always)]
    unsafe fn end(&self, thread: Thread<'_>, state: &FloatState) {
        if self.has_float_sums() {
            self.memory.flush_digits(thread, state.digits);
        }
    }
}

#[inline(never)]
unsafe fn set_word(field: Field, rank: u32, value: *const u8, words: &mut Words) {
    words.0[field.at.word] = field.to_word(field.read(value), rank);
}

// These take the fields again, as a constant.
impl Memory {
    #[inline(always)]
    fn digit_layout(&self) -> TallyLayout {
        TallyLayout::one_copy(self.lent_digits as usize, 2)
    }

    #[inline(always)]
    fn cell(&self, fields: Fields, place: usize) -> *mut u8 {
        self.cells.as_ptr().wrapping_add(place.wrapping_mul(fields.cell_bytes()))
    }

    #[inline(never)]
    unsafe fn sample(&self, fields: Fields, value: *const u8) {
        fields.for_each(|field| {
            let Some(format) = field.summed_format() else { return };
            let greatest = self.exponents.as_ptr().add(field.number);
            let exponent = format.finite_exponent(field.read(value));
            if exponent > atomic::load(greatest) {
                atomic::fetch_max(greatest, exponent);
            }
        });
    }

    #[inline(never)]
    unsafe fn scales(&self, fields: Fields) -> [Scale; MOST_FIELDS] {
        let mut scales = [Scale::default(); MOST_FIELDS];
        fields.for_each(|field| {
            if let Some(format) = field.summed_format() {
                scales[field.number] = format.scale(self.exponents.read(field.number), self.word_bits);
            }
        });
        scales
    }

    /// The words of `value`. A float that they cannot hold goes to the digits of its `place` at once.
    #[inline(never)]
    unsafe fn words(&self, fields: Fields, state: &FloatState, place: usize, rank: u32, value: *const u8) -> Words {
        let mut words = Words::default();
        fields.for_each(|field| match field.summed_format() {
            Some(_) => self.set_float_words(field, state, place, field.read(value), &mut words),
            None => set_word(field, rank, value, &mut words),
        });
        words
    }

    #[inline(never)]
    unsafe fn set_float_words(&self, field: Field, state: &FloatState, place: usize, bits: u64, words: &mut Words) {
        let format = Format::of_size(field.size);
        match format.to_words(bits, state.scales[field.number]) {
            Some([high, low]) => {
                words.0[field.at.word] = high as u64;
                words.0[field.at.word + 1] = low as u64;
            }
            None => self.spill(state.digits, field.at.digit, place, format, bits),
        }
    }

    #[inline(never)]
    unsafe fn spill(&self, lender: Lender, first_of_field: usize, place: usize, format: Format, bits: u64) {
        let Spill { first_digit, mut magnitude, is_negative } = format.to_spill(bits);
        // The host has checked that the index of every digit fits in 32 bits.
        let mut digit = (first_of_field + first_digit) as u32;
        while magnitude != 0 {
            let index = digit.wrapping_mul(self.places as u32).wrapping_add(place as u32);
            let operand = u64::from(magnitude as u32);
            let mut words = Words::default();
            words.0[0] = if is_negative { operand.wrapping_neg() } else { operand };
            match lender.borrow(index) {
                Some(counters) => words.add_to_counters(Fields::WIDE_SUM, counters),
                None => self.add_to_digit(digit, index, &words),
            }
            magnitude >>= 32;
            digit += 1;
        }
    }

    #[inline(always)]
    unsafe fn add_to_digit(&self, digit: u32, index: u32, words: &Words) {
        words.add_to_cell(Fields::WIDE_SUM, self.digits.offset(index as usize).as_ptr().cast());
        let is_used = self.is_digit_used.offset(digit as usize).as_ptr();
        if instruction::load_stale(is_used) == 0 {
            atomic::store(is_used, 1);
        }
    }

    #[inline(never)]
    unsafe fn flush_digits(&self, thread: Thread<'_>, lender: Lender) {
        lender.for_each_loan(thread, |index, slot| {
            let mut words = Words::default();
            words.take_counters(Fields::WIDE_SUM, lender.tally.own(slot));
            self.add_to_digit(index / (self.places as u32).max(1), index, &words);
        });
    }

    /// Writes the `fold` of a place, and tells whether it is the identity.
    #[inline(never)]
    unsafe fn finish(&self, fields: Fields, place: usize, fold: *mut u8) -> bool {
        let words = Words::of_cell(fields, self.cell(fields, place));
        let scales = self.scales(fields);
        let mut is_identity = true;
        fields.for_each(|field| {
            let word = words.0[field.at.word];
            let bits = match field.summed_format() {
                Some(format) => {
                    self.round(field, format, [word, words.0[field.at.word + 1]], scales[field.number], place)
                }
                None => field.to_bits(word),
            };
            is_identity &= if field.summed_format().is_some() { bits == 0 } else { word == 0 };
            field.write(fold, bits);
        });
        is_identity
    }

    #[inline(never)]
    unsafe fn round(&self, field: Field, format: Format, words: [u64; 2], scale: Scale, place: usize) -> u64 {
        let spilled = |digit: usize| {
            let digit = field.at.digit + digit;
            if self.is_digit_used.read(digit) == 0 { 0 } else { self.digits.read(digit * self.places + place) }
        };
        format.round([words[0] as i64, words[1] as i64], scale, spilled)
    }
}
