//! What an operator does to each field, as the compile step has proved it.

use super::exact_sum::Format;
use crate::instruction::{self, Update};

/// The most fields that an operator may have.
pub const MOST_FIELDS: usize = 8;

/// A byte for each field, or none if the operator is of another kind. `link/src/step/kernel/operator/` packs it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fields(u64);

/// What an operator does to one field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Sum,
    Or,
    And,
    Xor,
    UnsignedMax,
    UnsignedMin,
    SignedMax,
    SignedMin,
    /// By the order in which floats are sorted.
    SortedMax,
    SortedMin,
    /// As `f32::max`, which passes over a NaN.
    FloatMax,
    FloatMin,
    FloatSum,
    /// These two keep the bytes of the first or the last value. Their words have the value's rank above those.
    First,
    Last,
}

/// One field, and where its words lie.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub number: usize,
    pub kind: Kind,
    /// 1, 2, 4 or 8.
    pub size: usize,
    /// Where it starts.
    pub at: Offsets,
}

/// A place in an item, and in each form that an item takes.
#[derive(Clone, Copy, Default)]
pub(super) struct Offsets {
    /// Bytes into the item.
    pub item: usize,
    /// Words before it.
    pub word: usize,
    /// Bytes into a cell in global memory, where each word is aligned.
    pub cell: usize,
    /// Counters of 32 bits before it, in a block's tally.
    pub counter: usize,
    /// Digits before it, of the sums of floats that their words cannot hold.
    pub digit: usize,
}

impl Fields {
    /// One sum of 64 bits.
    pub(super) const WIDE_SUM: Self = Self(1 | 3 << 4);

    /// Takes the packed fields that the compile step has recorded for a kernel.
    pub fn new(bits: u64) -> Self {
        Self(bits)
    }

    /// The fields of the operator `F`. On the GPU the compile step makes this a constant. Elsewhere it returns `self`.
    #[inline(always)]
    pub(crate) fn of_operator<T, F: Fn(T, T) -> T>(self) -> Self {
        unsafe extern "C-unwind" fn probe<T, F: Fn(T, T) -> T>(
            op: *const u8,
            left: *const u8,
            right: *const u8,
            result: *mut u8,
        ) {
            // SAFETY: it never runs.
            unsafe { result.cast::<T>().write((*op.cast::<F>())(left.cast::<T>().read(), right.cast::<T>().read())) }
        }
        // SAFETY: only kernels ask, and the probe is never called.
        Self(unsafe { instruction::fields(probe::<T, F>, self.0) })
    }

    /// Whether the operator is of another kind, so that it must see its operands in order.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The atomics that add one item to a cell.
    pub fn words(self) -> usize {
        self.end().word
    }

    /// The counters of 32 bits that stand for a cell in shared memory.
    pub fn counters(self) -> usize {
        self.end().counter
    }

    /// The bytes of a cell in global memory.
    #[inline(never)]
    pub fn cell_bytes(self) -> usize {
        let end = self.end();
        let has_wide_word = end.counter > end.word;
        end.cell.next_multiple_of(if has_wide_word { 8 } else { 4 })
    }

    /// The 64-bit digits that each place needs beside its cell. Only sums of floats have any.
    #[inline(never)]
    pub fn spill_digits(self) -> usize {
        self.end().digit
    }

    /// Whether every field is a sum of floats.
    pub fn are_float_sums(self) -> bool {
        !self.any(|kind| kind != Kind::FloatSum)
    }

    /// Whether some field keeps the last value. Nearly every value then changes its cell.
    pub fn keep_last(self) -> bool {
        self.any(|kind| kind == Kind::Last)
    }

    /// Whether a word holds the rank of a value.
    pub(super) fn need_ranks(self) -> bool {
        self.any(|kind| kind == Kind::First) || self.keep_last()
    }

    fn any(self, test: impl Fn(Kind) -> bool) -> bool {
        let mut is_found = false;
        self.for_each(|field| is_found |= test(field.kind));
        is_found
    }

    #[inline(always)]
    fn end(self) -> Offsets {
        let mut end = Offsets::default();
        self.for_each(|field| end = field.end());
        end
    }

    /// Visits each field. This is no loop, so on the GPU all that it gives is constant as soon as it is inlined.
    #[inline(always)]
    pub(super) fn for_each(self, mut visit: impl FnMut(Field)) {
        let mut start = Offsets::default();
        macro_rules! visit {
            ($($number:literal)*) => {$(
                let Some(field) = self.field($number, start) else { return };
                visit(field);
                start = field.end();
            )*};
        }
        visit!(0 1 2 3 4 5 6);
        self.field(MOST_FIELDS - 1, start).map(visit);
    }

    /// The field `number`, which lies at `start` or after some padding.
    #[inline(always)]
    fn field(self, number: usize, start: Offsets) -> Option<Field> {
        let byte = (self.0 >> (8 * number)) as u8;
        let kind = match byte & 15 {
            0 => return None,
            1 => Kind::Sum,
            2 => Kind::Or,
            3 => Kind::And,
            4 => Kind::Xor,
            5 => Kind::UnsignedMax,
            6 => Kind::UnsignedMin,
            7 => Kind::SignedMax,
            8 => Kind::SignedMin,
            9 => Kind::SortedMax,
            10 => Kind::SortedMin,
            11 => Kind::FloatMax,
            12 => Kind::FloatMin,
            13 => Kind::FloatSum,
            14 => Kind::First,
            _ => Kind::Last,
        };
        let size = 1 << (byte >> 4 & 3);
        let padding = usize::from(byte >> 6) * size;
        let mut field = Field { number, kind, size, at: start };
        field.at.item = start.item.next_multiple_of(size) + padding;
        field.at.cell = start.cell.next_multiple_of(field.word_bytes());
        Some(field)
    }
}

impl Field {
    /// The type of a sum of floats.
    #[inline(always)]
    pub fn summed_format(self) -> Option<Format> {
        (self.kind == Kind::FloatSum).then(|| Format::of_size(self.size))
    }

    #[inline(always)]
    pub fn words(self) -> usize {
        self.summed_format().map_or(1, Format::words)
    }

    #[inline(always)]
    pub fn word_bytes(self) -> usize {
        if self.size == 8 || matches!(self.kind, Kind::FloatSum | Kind::First | Kind::Last) { 8 } else { 4 }
    }

    #[inline(always)]
    fn end(self) -> Offsets {
        let bytes = self.words() * self.word_bytes();
        Offsets {
            item: self.at.item + self.size,
            word: self.at.word + self.words(),
            cell: self.at.cell + bytes,
            counter: self.at.counter + bytes / 4,
            digit: self.at.digit + self.summed_format().map_or(0, Format::spill_digits),
        }
    }

    /// The atomic that joins its words.
    #[inline(always)]
    pub fn update(self) -> Update {
        match self.kind {
            Kind::Sum | Kind::FloatSum => Update::Add,
            Kind::Or | Kind::And => Update::Or,
            Kind::Xor => Update::Xor,
            _ => Update::MaxUnsigned,
        }
    }

    /// Its bits in `item`.
    ///
    /// # Safety
    /// `item` is of the operator's type.
    #[inline(always)]
    pub unsafe fn read(self, item: *const u8) -> u64 {
        // SAFETY: the operator reads these bytes as a number too, unless it only copies them.
        unsafe {
            let place = item.add(self.at.item);
            match self.size {
                _ if matches!(self.kind, Kind::First | Kind::Last) => instruction::any_bits(place, self.size).into(),
                1 => place.read().into(),
                2 => place.cast::<u16>().read_unaligned().into(),
                4 => place.cast::<u32>().read_unaligned().into(),
                _ => place.cast::<u64>().read_unaligned(),
            }
        }
    }

    /// # Safety
    /// `item` has room for the operator's type.
    #[inline(always)]
    pub unsafe fn write(self, item: *mut u8, bits: u64) {
        // SAFETY: the operator writes these bytes too.
        unsafe {
            let place = item.add(self.at.item);
            match self.size {
                1 => place.write(bits as u8),
                2 => place.cast::<u16>().write_unaligned(bits as u16),
                4 => place.cast::<u32>().write_unaligned(bits as u32),
                _ => place.cast::<u64>().write_unaligned(bits),
            }
        }
    }

    /// The word for these `bits` of the value with this `rank`, unless it is a sum of floats. The value that an extreme
    /// prefers has the greater word.
    #[inline(always)]
    pub fn to_word(self, bits: u64, rank: u32) -> u64 {
        let format = Format::of_size(self.size);
        let rising = match self.kind {
            Kind::First => return u64::from(!rank) << 32 | bits,
            Kind::Last => return u64::from(rank.wrapping_add(1)) << 32 | bits,
            Kind::SignedMax | Kind::SignedMin => bits ^ self.sign(),
            Kind::SortedMax | Kind::SortedMin => self.rising_float(bits).wrapping_sub(format.nans()),
            Kind::FloatMax | Kind::FloatMin if bits & !self.sign() > format.infinity() => return 0,
            Kind::FloatMax | Kind::FloatMin => self.rising_float(bits),
            _ => bits,
        };
        (if self.is_complemented() { !rising } else { rising }) & self.mask()
    }

    /// Undoes [`to_word`](Self::to_word).
    #[inline(always)]
    pub fn to_bits(self, word: u64) -> u64 {
        let rising = if self.is_complemented() { !word } else { word };
        let float = |rising: u64| if rising & self.sign() == 0 { !rising } else { rising ^ self.sign() };
        match self.kind {
            Kind::SignedMax | Kind::SignedMin => rising ^ self.sign(),
            Kind::SortedMax | Kind::SortedMin => float(rising.wrapping_add(Format::of_size(self.size).nans())),
            Kind::FloatMax | Kind::FloatMin => float(rising),
            _ => rising,
        }
    }

    /// Whether it is the mirror image of a maximum or an `or`.
    #[inline(always)]
    fn is_complemented(self) -> bool {
        matches!(self.kind, Kind::And | Kind::UnsignedMin | Kind::SignedMin | Kind::SortedMin | Kind::FloatMin)
    }

    /// The bits of a float, changed so that they rise as `total_cmp` does.
    #[inline(always)]
    fn rising_float(self, bits: u64) -> u64 {
        if bits & self.sign() == 0 { bits ^ self.sign() } else { !bits }
    }

    #[inline(always)]
    fn sign(self) -> u64 {
        1 << (8 * self.size - 1)
    }

    #[inline(always)]
    fn mask(self) -> u64 {
        self.sign() | (self.sign() - 1)
    }
}
