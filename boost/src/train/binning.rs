//! Turning values into bin numbers, on the device.

use super::bounds::{Bounds, Survey};
use super::numbering::Numbering;
use crate::rows::{Cells, Value, with_cells};
use crate::{Config, Dataset, Result, Workers};
use warpline::prelude::*;

/// The most raw values that are copied to the device at once.
const BATCH_CELLS: usize = 1 << 24;

/// How to bin one feature, beside its bounds.
#[derive(Clone, Copy)]
struct Lookup {
    /// A missing value counts as 0 if training had none.
    missing_bin: u8,
    has_missing: bool,
    is_categorical: bool,
}

/// The bin numbers of a data set.
pub(super) struct Columns {
    /// `[feature][row]`.
    pub bins: DeviceVec<u8>,
    /// For each feature, 1 if it had a missing value but no bin for that.
    surprises: DeviceVec<u32>,
}

/// The bytes that raw values may take on the device: no more than training takes later, beside a byte a cell.
pub(super) fn room(rows: usize, features: usize, config: &Config) -> usize {
    (rows * (features + 32) + config.num_leaves.min(rows) * features * config.max_bin * 8).max(1 << 17)
}

impl Columns {
    /// Finds the bounds of the training rows, and bins them.
    ///
    /// A feature with a missing value in any row gets a bin for those. Most such features show one in the sample, so
    /// it is quickest to trust that, and to start again if binning finds others.
    pub fn with_bounds(
        device: &Device,
        data: &Dataset,
        is_categorical: &[bool],
        numbering: &Numbering,
        config: &Config,
        workers: &dyn Workers,
    ) -> Result<(Self, Vec<Bounds>)> {
        let room = room(numbering.total_rows.div_ceil(workers.count()), is_categorical.len(), config);
        let attempt = |has_missing: &[bool]| -> Result<_> {
            let bounds = Survey { device, config, numbering, workers, is_categorical, has_missing, room }.run(data)?;
            Ok((Self::new(device, data, &bounds, room)?, bounds))
        };
        let (columns, bounds) = attempt(&vec![false; is_categorical.len()])?;
        let mut surprises: Vec<i64> = columns.surprises.to_vec()?.into_iter().map(i64::from).collect();
        workers.sum(&mut surprises)?;
        if surprises.iter().all(|&workers| workers == 0) {
            return Ok((columns, bounds));
        }
        drop(columns);
        attempt(&surprises.iter().map(|&workers| workers > 0).collect::<Vec<_>>())
    }

    pub fn new(device: &Device, data: &Dataset, bounds: &[Bounds], room: usize) -> Result<Self> {
        with_cells!(data.values, cells => Self::of_cells(device, cells, data.rows(), bounds, room))
    }

    fn of_cells<V: Value>(
        device: &Device,
        cells: Cells<V>,
        rows: usize,
        bounds: &[Bounds],
        room: usize,
    ) -> Result<Self> {
        let (features, stride) = (bounds.len(), bounds.iter().map(Bounds::bins).max().unwrap_or(1).next_power_of_two());
        let (mut lookups, mut uppers) = (Vec::new(), Vec::with_capacity(features * stride));
        for &Bounds { ref upper, has_missing, is_categorical } in bounds {
            let missing_bin = if has_missing { upper.len() } else { upper.partition_point(|&bound| bound < 0.0) } as u8;
            lookups.push(Lookup { missing_bin, has_missing, is_categorical });
            uppers.extend(upper.iter().map(|&bound| V::at_most(bound)));
            uppers.resize(lookups.len() * stride, V::infinity());
        }
        let (lookups, uppers) = (device.upload(&lookups)?, device.upload(&uppers)?);

        // Each batch is transposed first, so that neighbouring threads search the bounds of one feature.
        let mut surprises = device.repeat(0u32, features).collect()?;
        let mut by_batch = device.repeat(0u8, rows * features).collect()?;
        let batch_rows = cells.batch_rows(device, features, BATCH_CELLS.min(room / size_of::<V>()));
        cells.for_batches(device, features, batch_rows, |first_row, values| {
            let own_rows = values.len() / features;
            let by_feature = values.iter_on(device).into_grid([own_rows, features]).transpose();
            let tables = by_feature.zip(device.grid_indices([features, own_rows])).with((&lookups, &uppers));
            let bins =
                tables.with(surprises.atomic()).map(move |(((value, [feature, _]), (lookups, uppers)), surprises)| {
                    let Lookup { missing_bin, has_missing, is_categorical } = lookups[feature];
                    let (value, first) = (if is_categorical { value.trunc() } else { value }, feature * stride);
                    let (mut bin, mut step) = (0, stride / 2);
                    while step > 0 {
                        bin += if uppers[first + bin + step - 1] < value { step } else { 0 };
                        step /= 2;
                    }
                    if value.is_nan() && !has_missing {
                        surprises.store(feature, 1);
                    }
                    if value.is_nan() || (is_categorical && uppers[first + bin] != value) {
                        missing_bin
                    } else {
                        bin as u8
                    }
                });
            bins.write_to(by_batch.slice_mut(first_row * features..first_row * features + values.len()))?;
            Ok(())
        })?;
        if rows <= batch_rows {
            return Ok(Self { bins: by_batch, surprises });
        }
        let bins = device.grid_indices([features, rows]).with(&by_batch).map(move |([feature, row], by_batch)| {
            let first_row = row & !(batch_rows - 1);
            by_batch[first_row * features + feature * batch_rows.min(rows - first_row) + row - first_row]
        });
        Ok(Self { bins: bins.collect()?, surprises })
    }
}
