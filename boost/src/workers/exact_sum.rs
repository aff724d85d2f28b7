//! Sums of floats that do not depend on their order, and so not on how rows are shared out.

use super::Workers;
use crate::Result;
use rayon::prelude::*;

const LIMB_BITS: u32 = 24;
/// The product of two finite `f32` is a multiple of 2^-298 below 2^256. As an `f64`, its last bit is worth this or more.
const LEAST_EXPONENT: i32 = -352;
const LIMBS: usize = 27;

/// A sum of products of two finite `f32`, in fixed point wide enough to lose nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ExactSum([i64; LIMBS]);

impl ExactSum {
    pub fn add(&mut self, value: f32, factor: f32) {
        let product = f64::from(value) * f64::from(factor);
        if product == 0.0 || !product.is_finite() {
            return;
        }
        let (mantissa, exponent, sign) = num_traits::Float::integer_decode(product);
        let place = (i32::from(exponent) - LEAST_EXPONENT) as u32;
        let mut bits = u128::from(mantissa) << (place % LIMB_BITS);
        for limb in &mut self.0[(place / LIMB_BITS) as usize..][..4] {
            *limb += i64::from(sign) * (bits as i64 & ((1 << LIMB_BITS) - 1));
            bits >>= LIMB_BITS;
        }
    }

    /// `count` sums over all workers' `items`, to which `add` adds each.
    pub fn totals<T: Sync>(
        items: &[T],
        count: usize,
        workers: &dyn Workers,
        add: impl Fn(&mut [Self], &T) + Sync,
    ) -> Result<Vec<f64>> {
        let zeros = || vec![Self::default(); count];
        let of_part = |part: &[T]| {
            let mut sums = zeros();
            part.iter().for_each(|item| add(&mut sums, item));
            sums
        };
        let sums = items.par_chunks(1 << 16).map(of_part).reduce(zeros, |mut sums, others| {
            let limbs = sums.iter_mut().flat_map(|sum| &mut sum.0);
            limbs.zip(others.iter().flat_map(|sum| sum.0)).for_each(|(limb, other)| *limb += other);
            sums
        });
        sums.into_iter().map(|sum| sum.total(workers)).collect()
    }

    /// The sum over all workers, rounded.
    fn total(mut self, workers: &dyn Workers) -> Result<f64> {
        workers.sum(&mut self.0)?;
        let units = self.0.iter().rfold(0.0, |higher, &limb| higher * f64::from(1 << LIMB_BITS) + limb as f64);
        Ok(units * 2f64.powi(LEAST_EXPONENT))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(products: &[(f32, f32)]) -> f64 {
        let mut sum = ExactSum::default();
        products.iter().for_each(|&(value, factor)| sum.add(value, factor));
        sum.total(&crate::Alone).unwrap()
    }

    #[test]
    fn keeps_a_small_term_between_huge_ones() {
        assert_eq!(sum(&[(f32::MAX, f32::MAX), (-1.5, 3.0), (f32::MIN, f32::MAX)]), -4.5);
    }

    #[test]
    fn holds_the_least_product() {
        let least = f32::from_bits(1);
        assert_eq!(sum(&[(least, least)]), f64::from(least).powi(2));
    }
}
