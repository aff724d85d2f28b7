//! The fixed point in which gradients are summed. Integer sums are the same in any order, on any number of workers.

use crate::{Error, GradientPair, Result, Workers};
use warpline::prelude::*;

/// The mean magnitude gets this many units, so that rounding moves a sum by at most 1e-9 of all magnitudes.
const MEAN_UNITS: f64 = 5e8;
/// Magnitudes are measured in this many parts of the greatest.
const PARTS: f64 = (1 << 30) as f64;
/// A sum below this has a high word of 16 bits.
const NARROW_SUM: f64 = (1u64 << 47) as f64;

/// A gradient sum and a hessian sum, in units.
pub(crate) type Sums = [i64; 2];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scale {
    /// For gradient and hessian, two powers of two whose product, which may not fit an `f32`, is the units in 1.
    factors: [[f32; 2]; 2],
    /// What a unit of each is worth.
    units: [f64; 2],
    /// Whether all rows have one hessian. It is then the unit, and hessian sums count rows.
    pub has_constant_hessian: bool,
    /// Both sums of this many rows stay below [`NARROW_SUM`].
    pub narrow_rows: usize,
}

fn floor_log2(value: f64) -> i32 {
    (value.to_bits() >> 52) as i32 - 1023
}

/// The power of two for `rows` magnitudes that reach `greatest` and add up to `parts`.
fn exponent(greatest: f64, parts: i64, rows: usize) -> i32 {
    if greatest == 0.0 {
        return 0;
    }
    let rows = rows as f64;
    let (least_sum, most_sum) = (parts as f64 * greatest / PARTS, (parts as f64 + rows) * greatest / PARTS);
    let precise = floor_log2(MEAN_UNITS * rows / least_sum) + 1;
    let free = floor_log2(NARROW_SUM / 2.0 / (greatest * rows.min(65536.0)));
    precise.max(free).min(floor_log2(2f64.powi(62) / most_sum))
}

impl Scale {
    /// The scale for this worker's `pairs`, out of `rows` on all workers.
    pub fn fit(
        pairs: DeviceSlice<GradientPair>,
        constant_hessian: Option<f32>,
        rows: usize,
        workers: &dyn Workers,
    ) -> Result<Self> {
        // The bits of a magnitude have its order, and put NaN above all.
        let own = (pairs.iter().map(|pair| [pair.gradient, pair.hessian].map(|value| value.abs().to_bits())))
            .fold([0; 2], |left, right| [left[0].max(right[0]), left[1].max(right[1])])?;
        let all = workers.gather_numbers(&own.map(f64::from))?;
        let greatest =
            [0, 1].map(|side| f64::from(f32::from_bits(all.iter().fold(0, |most, own| most.max(own[side] as u32)))));
        if !greatest.iter().all(|greatest| greatest.is_finite()) {
            return Err(Error::input("a gradient or hessian is infinite or NaN"));
        }

        let per_part = greatest.map(|greatest| if greatest > 0.0 { PARTS / greatest } else { 0.0 });
        let in_parts = move |value: f32, side: usize| i64::from((f64::from(value.abs()) * per_part[side]) as i32);
        let mut parts =
            pairs.iter().map(move |pair| [in_parts(pair.gradient, 0), in_parts(pair.hessian, 1)]).fold([0; 2], add)?;
        workers.sum(&mut parts)?;

        let exponents = [0, 1].map(|side| exponent(greatest[side], parts[side], rows));
        let mut units = exponents.map(|exponent| 2f64.powi(-exponent));
        let mut most_units = [0, 1].map(|side| greatest[side] / units[side] + 1.0);
        if let Some(hessian) = constant_hessian {
            // A count goes straight to the high word.
            (units[1], most_units[1]) = (hessian.into(), 2f64.powi(32) + 1.0);
        }
        Ok(Self {
            factors: exponents.map(|exponent| [exponent / 2, exponent - exponent / 2].map(|half| 2f32.powi(half))),
            units,
            has_constant_hessian: constant_hessian.is_some(),
            narrow_rows: (NARROW_SUM / most_units[0].max(most_units[1])) as usize,
        })
    }

    /// A scale whose hessian sums count rows, for gradients that are all 0.
    pub fn counting() -> Self {
        Self { factors: [[1.0; 2]; 2], units: [1.0; 2], has_constant_hessian: true, narrow_rows: 0 }
    }

    /// A gradient (`side` 0) or hessian (1), to the nearest unit.
    ///
    /// # Safety
    /// The scale was fitted to it.
    #[inline(always)]
    pub unsafe fn encode(&self, value: f32, side: usize) -> i64 {
        let units = value * self.factors[side][0] * self.factors[side][1];
        // SAFETY: the scale keeps it finite and below 2^63.
        unsafe { (units + 0.5f32.next_down().copysign(units)).to_int_unchecked() }
    }

    #[inline(always)]
    pub fn decode(&self, sums: Sums) -> [f64; 2] {
        [sums[0] as f64 * self.units[0], sums[1] as f64 * self.units[1]]
    }
}

#[inline(always)]
pub(crate) fn add(left: Sums, right: Sums) -> Sums {
    [left[0].wrapping_add(right[0]), left[1].wrapping_add(right[1])]
}

#[inline(always)]
pub(crate) fn subtract(left: Sums, right: Sums) -> Sums {
    [left[0].wrapping_sub(right[0]), left[1].wrapping_sub(right[1])]
}
