//! Bin numbers, laid out so that a row is one memory transaction.

use crate::error::expect_len;
use crate::{Error, Result, limits};
use warpline::prelude::*;

/// Shared memory for one bin of one feature: two sums of two words.
pub(super) const CELL_BYTES: usize = 16;

/// The bin of every row and feature, on a device.
///
/// ```
/// use warpline::prelude::*;
/// use warpline_boost::histogram::BinMatrix;
///
/// // One feature with the bins 1, 2 and 15.
/// let packed = Device::best()?.upload(&[0x21, 0x0F])?;
/// let matrix = BinMatrix::new(&packed, 3, 1, 16)?;
/// # Ok::<(), warpline_boost::Error>(())
/// ```
#[derive(Debug)]
pub struct BinMatrix {
    pub(super) words: DeviceVec<u32>,
    pub(crate) shape: Shape,
}

/// Features come in groups, each stored `[row][feature]`. The last is padded to a power of two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Shape {
    pub rows: usize,
    pub features: usize,
    /// 16, 64 or 256.
    pub bins: usize,
    /// Features in a full group: a warp's 32, or as many as shared memory holds.
    pub group_width: usize,
}

impl Shape {
    /// Bits that a bin number takes.
    #[inline(always)]
    pub(super) fn bits(&self) -> usize {
        if self.bins == 16 { 4 } else { 8 }
    }

    #[inline(always)]
    pub(super) fn groups(&self) -> usize {
        self.features.div_ceil(self.group_width)
    }

    /// The words that a row takes in `group`.
    #[inline(always)]
    pub(super) fn row_words(&self, group: usize) -> usize {
        let width = (self.features - group * self.group_width).min(self.group_width);
        (width.next_power_of_two() * self.bits()).div_ceil(32)
    }

    /// The first word of `group`.
    #[inline(always)]
    pub(super) fn start(&self, group: usize) -> usize {
        group * self.rows * (self.group_width * self.bits() / 32)
    }

    /// The length of a histogram, which is `[bin][feature]`.
    #[inline(always)]
    pub fn cells(&self) -> usize {
        self.bins * self.features
    }
}

impl BinMatrix {
    /// Copies `columns`, which is `[feature][row]`, on its own stream. Every number must be below `bins`: 16, 64 or 256.
    ///
    /// With 16 bins a column is packed into `rows.div_ceil(2)` bytes, even rows in the low halves.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// use warpline_boost::histogram::BinMatrix;
    ///
    /// let two_columns = device.upload(&[0, 1, 2, 63, 64, 65])?;
    /// assert!(BinMatrix::new(&two_columns, 3, 2, 256).is_ok());
    /// assert!(BinMatrix::new(&two_columns, 3, 2, 64).is_err());
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn new<'a>(columns: impl Into<DeviceSlice<'a, u8>>, rows: usize, features: usize, bins: usize) -> Result<Self> {
        let columns = columns.into();
        if ![16, 64, 256].contains(&bins) {
            return Err(Error::input(format!("a histogram has 16, 64 or 256 bins, not {bins}")));
        }
        if rows > limits::ROWS || !(1..=limits::FEATURES).contains(&features) {
            let (most_rows, most_features) = (limits::ROWS, limits::FEATURES);
            return Err(Error::input(format!(
                "a matrix has up to {most_rows} rows and 1 to {most_features} features, not {rows} and {features}"
            )));
        }
        let is_packed = bins == 16;
        expect_len("bytes of bin numbers", columns.len(), features * if is_packed { rows.div_ceil(2) } else { rows })?;
        if bins == 64
            && let Some(bin @ 64..) = columns.iter().max()?
        {
            return Err(Error::input(format!("the bin number {bin} is not below 64")));
        }
        Self::from_columns(columns, is_packed, rows, features, bins)
    }

    pub(crate) fn from_columns(
        columns: DeviceSlice<u8>,
        is_packed: bool,
        rows: usize,
        features: usize,
        bins: usize,
    ) -> Result<Self> {
        let group_width = 1 << (columns.device().max_shared_bytes() / (bins * CELL_BYTES)).clamp(8, 32).ilog2();
        Self::with_shape(columns, is_packed, Shape { rows, features, bins, group_width })
    }

    fn with_shape(columns: DeviceSlice<u8>, is_packed: bool, shape: Shape) -> Result<Self> {
        let (device, Shape { rows, features, bins, group_width }) = (columns.device(), shape);
        let last = shape.groups() - 1;
        let (group_words, per_word) = (shape.start(1).max(1), 32 / shape.bits());
        let words = device.range(0..shape.start(last) + rows * shape.row_words(last)).with(columns).map(
            move |(word, columns)| {
                let (group, place) = (word / group_words, word % group_words);
                let (row, word_in_row) = (place >> shape.row_words(group).ilog2(), place % shape.row_words(group));
                let first = group * group_width + word_in_row * per_word;
                (first..features.min(first + per_word)).fold(0, |word, feature| {
                    let bin = match is_packed {
                        true => columns[feature * rows.div_ceil(2) + row / 2] >> (4 * (row % 2)),
                        false => columns[feature * rows + row],
                    };
                    word | (u32::from(bin) & (bins as u32 - 1)) << ((feature - first) * shape.bits())
                })
            },
        );
        Ok(Self { words: words.collect()?, shape })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::histogram::{Gradients, Histogram};

    /// Most GPUs have less shared memory than the emulator.
    #[test]
    fn narrower_groups_give_the_same_sums() -> Result<()> {
        let (device, rows, features) = (Device::emulator(1), 700, 37);
        let columns = device.upload(&(0..rows * features).map(|cell| (cell * cell / 7) as u8).collect::<Vec<_>>())?;
        let values = device.upload(&(0..rows).map(|row| (row as f32).sin()).collect::<Vec<_>>())?;
        let gradients = Gradients::new(values.slice(..), values.slice(..))?;
        let sums = |group_width| -> Result<_> {
            let matrix =
                BinMatrix::with_shape(columns.slice(..), false, Shape { rows, features, bins: 256, group_width })?;
            Ok(Histogram::new(&device, &matrix, &gradients, None, None)?.sums()?.to_vec()?)
        };
        assert!(sums(16)? == sums(32)? && sums(8)? == sums(32)?);
        Ok(())
    }
}
