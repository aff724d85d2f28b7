//! Columns with Arrow's validity bitmaps: a sum, a comparison into a bitmap, and a filter by a bitmap.

use crate::harness::{below, bits, size};
use crate::{measure, verify};
use warpline::{Result, prelude::*};

struct Column {
    values: DeviceVec<i32>,
    validity: DeviceVec<u32>,
}

impl Column {
    fn iter(&self) -> impl IndexedDeviceIterator<Item = (i32, bool)> {
        self.values.iter().zip(self.validity.bits(self.values.len()))
    }

    fn sum(&self) -> Result<i64> {
        self.iter().filter_map(|(value, is_valid)| is_valid.then_some(i64::from(value))).sum()
    }

    /// Where both are valid and this one is less.
    fn less(&self, other: &Self) -> Result<DeviceVec<u32>> {
        let words = self.values.iter().zip(&other.values).map(|(a, b)| a < b).pack_bits();
        words.zip(self.validity.iter().zip(&other.validity)).map(|(less, (a, b))| less & a & b).collect()
    }

    fn filter(&self, mask: &DeviceVec<u32>) -> Result<Self> {
        let rows = self.iter().zip(mask.bits(self.values.len()));
        let (values, flags) = rows.filter_map(|(row, is_kept)| is_kept.then_some(row)).unzip()?;
        Ok(Self { values, validity: flags.iter().pack_bits().collect()? })
    }
}

fn value(seed: u64, row: usize) -> i32 {
    below(seed, row, 1000) as i32
}

/// Seven of eight rows are valid.
fn validity(seed: u64, word: usize) -> u32 {
    (bits(seed + 1, word) | bits(seed + 2, word) | bits(seed + 3, word)) as u32
}

fn cell(seed: u64, row: usize) -> Option<i32> {
    (validity(seed, row / 32) >> (row % 32) & 1 == 1).then(|| value(seed, row))
}

pub fn run(device: &Device) -> Result<()> {
    let n = size(1 << 28, 1 << 16);
    let column = |seed| -> Result<_> {
        let values = device.range(0..n).map(move |row| value(seed, row)).collect()?;
        Ok(Column { values, validity: device.range(0..n / 32).map(move |word| validity(seed, word)).collect()? })
    };
    let (a, b) = (column(10)?, column(20)?);

    let sum = measure(device, "null_sum", n, 4 * n + n / 8, || a.sum())?;
    verify("null_sum", &[sum as f64], 0.0, || vec![(0..n).filter_map(|row| cell(10, row)).map(f64::from).sum()]);

    let mask = measure(device, "null_compare", n, 8 * n + 3 * n / 8, || a.less(&b))?;
    let is_less = |row| cell(10, row).zip(cell(20, row)).is_some_and(|(a, b)| a < b);
    let word = |word: usize| (0..32).map(|bit| u32::from(is_less(32 * word + bit)) << bit).sum::<u32>().into();
    verify("null_compare", &mask.to_vec()?, 0.0, || (0..n / 32).map(word).collect());

    let mask = device.range(0..n / 32).map(|word| bits(30, word) as u32).collect()?;
    let kept = measure(device, "null_filter", n, 6 * n + n / 4, || a.filter(&mask))?;
    let cells = kept.iter().map(|(value, is_valid)| if is_valid { value } else { 5000 }).collect()?;
    let rows = (0..n).filter(|row| bits(30, row / 32) >> (row % 32) & 1 == 1);
    verify("null_filter", &cells.to_vec()?, 0.0, || rows.map(|row| cell(10, row).unwrap_or(5000).into()).collect());
    Ok(())
}
