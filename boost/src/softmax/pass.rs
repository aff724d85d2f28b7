//! The arithmetic of the four passes. Each sums one term of every entry of a lane, then maps every entry.

use super::Real;
use warpline::kernel::DevicePtr;

/// What some entries of a lane add up to.
#[derive(Clone, Copy)]
pub(super) struct Summary<T> {
    /// The greatest of them, in a forward pass.
    pub peak: T,
    /// The sum of their terms, with the [`shift`] of `peak`.
    pub sum: T,
}

/// What is taken from entries before their exponential. Entries that are all masked must add up to 0, not NaN.
#[inline(always)]
fn shift<T: Real>(peak: T) -> T {
    if peak == T::neg_infinity() { T::zero() } else { peak }
}

impl<T: Real> Summary<T> {
    #[inline(always)]
    pub fn empty() -> Self {
        Self { peak: T::neg_infinity(), sum: T::zero() }
    }

    /// The sum with the shift of a `peak` that is at least its own.
    #[inline(always)]
    pub fn sum_under<P: Pass<T>>(self, peak: T) -> T {
        if P::HAS_PEAK { self.sum * (self.peak - shift(peak)).quick_exp() } else { self.sum }
    }

    #[inline(always)]
    pub fn merge<P: Pass<T>>(self, other: Self) -> Self {
        let peak = self.peak.max(other.peak);
        Self { peak, sum: self.sum_under::<P>(peak) + other.sum_under::<P>(peak) }
    }
}

pub(super) trait Pass<T: Real>: Copy + Send + Sync {
    /// What is read at one place.
    type Entry: Copy;
    const HAS_PEAK: bool;

    /// An entry that adds nothing.
    fn padding() -> Self::Entry;

    /// # Safety
    /// `place` is in the array, and no other thread writes it.
    unsafe fn read(&self, place: usize) -> Self::Entry;

    /// An entry that holds `value` as its [`height`](Self::height).
    fn holding(value: T) -> Self::Entry;

    /// The value of which the peak is the greatest.
    fn height(entry: Self::Entry) -> T;

    /// What the entry adds to its lane's sum.
    fn term(&self, entry: Self::Entry, shift: T) -> T;

    /// How entries become outputs in a lane that adds up to `whole`.
    fn output(&self, whole: Summary<T>) -> impl Fn(Self::Entry) -> T;

    #[inline(always)]
    fn peak(entries: impl Iterator<Item = Self::Entry>) -> T {
        entries.fold(T::neg_infinity(), |peak, entry| peak.max(Self::height(entry)))
    }

    #[inline(always)]
    fn sum(&self, entries: impl Iterator<Item = Self::Entry>, peak: T) -> T {
        entries.fold(T::zero(), |sum, entry| sum + self.term(entry, shift(peak)))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Forward<T> {
    pub input: DevicePtr<T>,
    pub is_log: bool,
}

impl<T: Real> Pass<T> for Forward<T> {
    type Entry = T;
    const HAS_PEAK: bool = true;

    #[inline(always)]
    fn padding() -> T {
        T::neg_infinity()
    }

    #[inline(always)]
    unsafe fn read(&self, place: usize) -> T {
        // SAFETY: by this function's contract.
        unsafe { self.input.read(place) }
    }

    #[inline(always)]
    fn holding(value: T) -> T {
        value
    }

    #[inline(always)]
    fn height(entry: T) -> T {
        entry
    }

    #[inline(always)]
    fn term(&self, entry: T, shift: T) -> T {
        (entry - shift).quick_exp()
    }

    #[inline(always)]
    fn output(&self, Summary { peak, sum }: Summary<T>) -> impl Fn(T) -> T {
        let (is_log, divisor) = (self.is_log, if self.is_log { sum.ln() } else { sum.recip() });
        move |entry| if is_log { entry - peak - divisor } else { (entry - peak).quick_exp() * divisor }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Backward<T> {
    /// The forward pass's output.
    pub output: DevicePtr<T>,
    pub gradient: DevicePtr<T>,
    pub is_log: bool,
}

impl<T: Real> Pass<T> for Backward<T> {
    /// The output and its gradient.
    type Entry = (T, T);
    const HAS_PEAK: bool = false;

    #[inline(always)]
    fn padding() -> (T, T) {
        (T::zero(), T::zero())
    }

    #[inline(always)]
    unsafe fn read(&self, place: usize) -> (T, T) {
        // SAFETY: by this function's contract.
        unsafe { (self.output.read(place), self.gradient.read(place)) }
    }

    #[inline(always)]
    fn holding(value: T) -> (T, T) {
        (value, T::zero())
    }

    #[inline(always)]
    fn height((output, _): (T, T)) -> T {
        output
    }

    #[inline(always)]
    fn term(&self, (output, gradient): (T, T), _: T) -> T {
        if self.is_log { gradient } else { output * gradient }
    }

    #[inline(always)]
    fn output(&self, Summary { sum, .. }: Summary<T>) -> impl Fn((T, T)) -> T {
        let is_log = self.is_log;
        move |(output, gradient)| if is_log { gradient - output.quick_exp() * sum } else { output * (gradient - sum) }
    }
}
