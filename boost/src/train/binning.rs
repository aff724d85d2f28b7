//! Turning values into bin numbers, on the device.

use super::bounds::{Bounds, Survey};
use super::numbering::Numbering;
use crate::rows::{Cells, Typed, Value, with_cells};
use crate::sparse::Sparse;
use crate::{Config, Dataset, Result, Workers};
use warpline::prelude::*;

/// The most raw values that are copied to the device at once.
const BATCH_CELLS: usize = 1 << 24;

/// How to fill one column, beside its bounds.
#[repr(C, align(8))]
#[derive(Clone, Copy)]
struct Lookup {
    feature: u16,
    /// A missing value counts as 0 if training had none.
    missing_bin: u8,
    has_missing: bool,
    is_categorical: bool,
}

impl Lookup {
    /// The bin of `value`. `upper` gives `len` bounds, a power of two, of which the last is infinity.
    #[inline(always)]
    fn bin<V: Value>(self, value: V, len: usize, upper: impl Fn(usize) -> V) -> u8 {
        let key = if self.is_categorical { value.code() } else { value };
        let (mut bin, mut step) = (0, len / 2);
        while step > 0 {
            bin += std::hint::select_unpredictable(upper(bin + step - 1) < key, step, 0);
            step /= 2;
        }
        if value.is_nan() || (self.is_categorical && upper(bin) != key) { self.missing_bin } else { bin as u8 }
    }
}

/// The bounds of all columns, on the device.
struct Tables<V: Value> {
    lookups: DeviceVec<Lookup>,
    /// `[column][bin]`, padded with infinity.
    uppers: DeviceVec<V>,
    /// The bounds of each column in `uppers`.
    stride: usize,
}

impl<V: Value> Tables<V> {
    fn upload(device: &Device, bounds: &[Bounds]) -> Result<Self> {
        let stride = bounds.iter().map(Bounds::bins).max().unwrap_or(1).next_power_of_two();
        let mut lookups = Vec::new();
        let mut uppers = Vec::with_capacity(bounds.len() * stride);
        for &Bounds { feature, ref upper, has_missing, is_categorical } in bounds {
            let missing_bin = if has_missing { upper.len() } else { upper.partition_point(|&bound| bound < 0.0) } as u8;
            lookups.push(Lookup { feature: feature as u16, missing_bin, has_missing, is_categorical });
            uppers.extend(upper.iter().map(|&bound| V::at_most(bound)));
            uppers.resize(lookups.len() * stride, V::infinity());
        }
        Ok(Self { lookups: device.upload(&lookups)?, uppers: device.upload(&uppers)?, stride })
    }
}

/// The bin numbers of a data set.
pub(super) struct Columns {
    /// `[column][row]`.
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
        match data.values.0 {
            Typed::Double(Cells::Sparse(sparse)) if sparse.width == bounds.len() => {
                Self::of_sparse(device, sparse, bounds, room)
            }
            _ => with_cells!(data.values, cells => Self::of_cells(device, cells, data.rows(), bounds, room)),
        }
    }

    /// Fills each column with the bin of 0, and then bins only the cells that are held. Each feature has one column.
    fn of_sparse(device: &Device, sparse: Sparse<f64>, bounds: &[Bounds], room: usize) -> Result<Self> {
        let rows = sparse.rows();
        let Tables { lookups, uppers, stride } = Tables::<f64>::upload(device, bounds)?;
        let zero_bins = lookups.iter().enumerate().with(&uppers);
        let zero_bins = zero_bins
            .map(move |((feature, lookup), uppers)| lookup.bin(0.0, stride, |bin| uppers[feature * stride + bin]))
            .collect()?;
        let cells = device.grid_indices([sparse.width, rows]).with(&zero_bins);
        let mut bins = cells.map(|([feature, _], zero_bins)| zero_bins[feature]).collect()?;

        let mut surprises = device.repeat(0u32, sparse.width).collect()?;
        let batch_cells = BATCH_CELLS.min(room / size_of::<(u32, u16, f64)>());
        let mut held = sparse.cells().peekable();
        while held.peek().is_some() {
            let batch = device.upload(&held.by_ref().take(batch_cells).collect::<Vec<_>>())?;
            let cells = batch.iter().with((&lookups, &uppers, surprises.atomic()));
            let placed_bins = cells.map(move |((row, feature, value), (lookups, uppers, surprises))| {
                let feature = usize::from(feature);
                let lookup = lookups[feature];
                if value.is_nan() && !lookup.has_missing {
                    surprises.store(feature, 1);
                }
                (feature * rows + row as usize, lookup.bin(value, stride, |bin| uppers[feature * stride + bin]))
            });
            placed_bins.scatter_pairs(bins.slice_mut(..))?;
        }
        Ok(Self { bins, surprises })
    }

    fn of_cells<V: Value>(
        device: &Device,
        cells: Cells<V>,
        rows: usize,
        bounds: &[Bounds],
        room: usize,
    ) -> Result<Self> {
        let (columns, features) = (bounds.len(), bounds.iter().map(|own| own.feature + 1).max().unwrap_or(1));
        let Tables { lookups, uppers, stride } = Tables::<V>::upload(device, bounds)?;

        let mut surprises = device.repeat(0u32, features).collect()?;
        let mut by_batch = device.repeat(0u8, rows * columns).collect()?;
        let batch_rows = cells.batch_rows(device, features, BATCH_CELLS.min(room / size_of::<V>()));
        cells.for_batches(device, features, batch_rows, |first_row, values| {
            let (own_rows, start) = (values.len() / features, first_row * columns);
            // Transposed, neighbouring threads search the bounds of one feature.
            let by_feature = values.iter_on(device).into_grid([own_rows, features]).transpose();
            let places = by_feature.zip(device.grid_indices([features, own_rows]));
            let tables = places.with((&lookups, &uppers, surprises.atomic()));
            let bins = tables.map(
                #[inline(always)]
                move |((value, [feature, _]), (lookups, uppers, surprises))| {
                    let lookup = lookups[feature];
                    if value.is_nan() && !lookup.has_missing {
                        surprises.store(feature, 1);
                    }
                    lookup.bin(value, stride, |bin| uppers[feature * stride + bin])
                },
            );
            bins.write_to(by_batch.slice_mut(start..start + values.len()))?;

            let tables = device.grid_indices([columns - features, own_rows]).with((values, &lookups, &uppers));
            let further_bins = tables.map(move |([further, row], (values, lookups, uppers))| {
                let (column, lookup) = (features + further, lookups[features + further]);
                let value = values[row * features + usize::from(lookup.feature)];
                lookup.bin(value, stride, |bin| uppers[column * stride + bin])
            });
            further_bins.write_to(by_batch.slice_mut(start + values.len()..start + own_rows * columns))?;
            Ok(())
        })?;
        if rows <= batch_rows {
            return Ok(Self { bins: by_batch, surprises });
        }
        let bins = device.grid_indices([columns, rows]).with(&by_batch).map(move |([column, row], by_batch)| {
            let first_row = row & !(batch_rows - 1);
            by_batch[first_row * columns + column * batch_rows.min(rows - first_row) + row - first_row]
        });
        Ok(Self { bins: bins.collect()?, surprises })
    }
}
