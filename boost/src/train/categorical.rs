//! The search for splits of categorical features, which follows that of the others.
//!
//! A few categories are each tried against the rest. More are put in the order of their mean gradients, and the left
//! side takes some from either end.

use super::search::Siblings;
use super::slots::Slots;
use super::split::{BinSet, Candidate, Criterion, FeatureBins, Scan, Split, Tally};
use crate::histogram::{Scale, Shape, Sums, add};
use crate::places::partition_point;
use crate::{Config, Result};
use warpline::View;
use warpline::prelude::*;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SetSplit {
    /// Of its rule only the feature counts.
    pub split: Split,
    pub left_bins: BinSet,
}

#[derive(Clone, Copy)]
pub(super) struct Settings {
    criterion: Criterion,
    /// For splits of several categories.
    group_criterion: Criterion,
    most_one_hot_bins: usize,
    most_left: usize,
    least_group_rows: i64,
    smoothing: f64,
}

/// A bin, and what it is ordered by.
#[derive(Clone, Copy)]
struct Entry {
    /// Whether it has too few rows to go left. Those come last.
    is_rare: bool,
    mean: f64,
    bin: u8,
}

impl Settings {
    pub fn new(config: &Config) -> Self {
        Self {
            criterion: Criterion::new(config),
            group_criterion: Criterion::new(&Config { lambda_l2: config.lambda_l2 + config.cat_l2, ..config.clone() }),
            most_one_hot_bins: config.max_cat_to_onehot,
            most_left: config.max_cat_threshold,
            least_group_rows: config.min_data_per_group as i64,
            smoothing: config.cat_smooth,
        }
    }

    #[inline(always)]
    fn is_one_hot(&self, bins: FeatureBins) -> bool {
        usize::from(bins.values) < self.most_one_hot_bins
    }

    /// What gives the sides of a split on this feature their values.
    pub fn criterion_of(&self, bins: FeatureBins) -> Criterion {
        if bins.is_categorical && !self.is_one_hot(bins) { self.group_criterion } else { self.criterion }
    }

    /// Queues the best split of each sibling on the `categorical` features. The histograms are whole by now, and the
    /// features that are to be tried are marked as alive.
    pub fn search(
        self,
        scale: Scale,
        shape: Shape,
        siblings: &DeviceVec<Siblings>,
        categorical: &DeviceVec<(usize, FeatureBins)>,
        slots: &mut Slots,
    ) -> Result<DeviceVec<SetSplit>> {
        let (device, leaves, count) = (siblings.device(), 2 * siblings.len(), categorical.len());
        let cell = move |slot: usize, bin: usize, feature: usize| slot * shape.cells() + bin * shape.features + feature;
        let leaf_of = |siblings: View<Siblings>, leaf: usize| {
            let Siblings { slots, rows, .. } = siblings[leaf / 2];
            if leaf.is_multiple_of(2) { (slots[0], rows[0]) } else { (slots[1], rows[1]) }
        };
        let bins = device.grid_indices([leaves, count, shape.bins]).with((siblings, categorical, &slots.histograms));
        let bins = bins.map(move |([leaf, index, bin], (siblings, categorical, histograms))| {
            let ((slot, rows), (feature, bins)) = (leaf_of(siblings, leaf), categorical[index]);
            (histograms[cell(slot, bin, feature)], bin, bins, rows, leaf * count + index)
        });
        let totals = bins.clone().map(|(sums, ..)| sums).chunks(shape.bins).fold([0; 2], add).collect()?;
        let entries = bins.with(&totals).map(move |((sums, bin, bins, rows, task), totals)| {
            let scan = Scan::new(&self.criterion, &scale, bins, Tally { sums: totals[task], rows: rows as i64 });
            let [gradient, hessian] = scale.decode(sums);
            let mean = gradient / (hessian + self.smoothing);
            let is_rare = bin >= bins.values.into() || (scan.tally(bin, sums).rows as f64) < self.smoothing;
            Entry { is_rare, mean: if mean.is_nan() { 0.0 } else { mean }, bin: bin as u8 }
        });
        let mut entries = entries.collect()?;
        let order = |left: Entry, right: Entry| left.is_rare.cmp(&right.is_rare).then(left.mean.total_cmp(&right.mean));
        entries.chunks_mut(shape.bins).sort_by(order)?;

        let tables = (siblings, categorical, &slots.histograms, &entries, &totals);
        let tasks = device.grid_indices([leaves, count]).with(tables).with(slots.is_alive.atomic());
        let splits =
            tasks.map(move |(([leaf, index], (siblings, categorical, histograms, entries, totals)), is_alive)| {
                let ((slot, rows), (feature, bins)) = (leaf_of(siblings, leaf), categorical[index]);
                if is_alive.load(slot * shape.features + feature) == 0 {
                    return SetSplit::default();
                }
                let task = leaf * count + index;
                let (first, leaf) = (task * shape.bins, Tally { sums: totals[task], rows: rows as i64 });
                let sums = |bin: usize| histograms[cell(slot, bin, feature)];
                let best = self.best(&scale, feature, bins, leaf, sums, entries.slice(first..first + shape.bins));
                is_alive.store(slot * shape.features + feature, u32::from(best.split.gain > 0.0));
                best
            });
        let splits = splits.collect()?;
        let gains = splits.iter().enumerate().map(|(place, own)| (place, own.split.gain));
        let best = gains.chunks(count).fold((0, -1.0), super::split::first_greatest).with(&splits);
        Ok(best.map(|((place, _), splits)| splits[place]).collect()?)
    }

    /// The best split of a `leaf`, whose bins have `sums` and are listed in `order`.
    #[inline(always)]
    fn best(
        &self,
        scale: &Scale,
        feature: usize,
        bins: FeatureBins,
        leaf: Tally,
        sums: impl Fn(usize) -> Sums,
        order: View<Entry>,
    ) -> SetSplit {
        let values = usize::from(bins.values);

        let scan = Scan::new(&self.criterion, scale, bins, leaf);
        let tally = |bin: usize| scan.tally(bin, sums(bin));
        let (mut best, mut left_bins) = (Candidate::default(), BinSet::default());
        if self.is_one_hot(bins) {
            best = (0..values).fold(best, |best, bin| best.better(scan.judge(tally(bin), bin as u32)));
            left_bins.insert(best.order as u8);
            return SetSplit { split: scan.split(feature, best), left_bins };
        }

        // The bins with enough rows, from one end of the order or the other.
        let common = partition_point(0..order.len(), |place| !order[place].is_rare);
        let from_end =
            |end: u32| (0..common).map(move |step| order[if end == 0 { step } else { common - 1 - step }].bin);
        let (most_left, judge) = (self.most_left.min(common.div_ceil(2)), scan.judged_by(&self.group_criterion));
        for end in 0..2 {
            let (mut left, mut group_rows) = (Tally::default(), 0);
            for (taken, own) in from_end(end).take(most_left).map(|bin| tally(bin.into())).enumerate() {
                (left, group_rows) = (left.plus(own), group_rows + own.rows);
                if judge.is_enough(left) && group_rows.min(leaf.rows - left.rows) >= self.least_group_rows {
                    best = best.better(judge.judge(left, 256 * end + taken as u32));
                    group_rows = 0;
                }
            }
        }
        from_end(best.order / 256).take(best.order as usize % 256 + 1).for_each(|bin| left_bins.insert(bin));
        SetSplit { split: scan.split(feature, best), left_bins }
    }
}
