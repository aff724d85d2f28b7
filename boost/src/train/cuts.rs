//! Where one feature's bins end, by LightGBM's rules. It runs on the device, a thread for each feature.
//!
//! The rules speak of every distinct value in turn. Here each cut is found by a leap and a search, so the work follows
//! the bins and not the rows.

use crate::places::partition_point;
use std::ops::Range;

/// Values no further than this from 0 share a bin of their own.
pub(crate) const ZERO: f64 = 1e-35f32 as f64;

/// The `places` of rising values.
#[derive(Clone)]
pub(super) struct Sorted<F> {
    pub value: F,
    pub places: Range<usize>,
}

impl<F: Fn(usize) -> f64 + Copy> Sorted<F> {
    /// Gives `emit` the index and value of each upper bound of at most `bins`, but for the last, which is infinity.
    #[inline(always)]
    pub fn bounds(&self, bins: usize, min_data_in_bin: usize, emit: impl Fn(usize, f64)) {
        let Self { value, places } = self.clone();
        let negative = places.start..partition_point(places.clone(), |place| value(place) <= -ZERO);
        let positive = partition_point(places.clone(), |place| value(place) <= ZERO)..places.end;
        let share = negative.len() as f64 / (negative.len() + positive.len()) as f64;
        let mut count = 0;
        for is_negative in [true, false] {
            let (places, spare) = (if is_negative { negative.clone() } else { positive.clone() }, bins - 1 - count);
            if places.is_empty() || spare == 0 {
                continue;
            }
            let mut push = |bound| {
                emit(count, bound);
                count += 1;
            };
            if !is_negative {
                push(ZERO);
            }
            let bins = if is_negative { ((share * spare as f64) as usize).max(1) } else { spare };
            Self { value, places }
                .cuts(bins, min_data_in_bin, |end| push(value(end - 1).midpoint(value(end)).next_up()));
            if is_negative {
                push(-ZERO);
            }
        }
    }

    /// The end of the run of equal values that `place` is in.
    #[inline(always)]
    fn run_end(&self, place: usize) -> usize {
        let (own, end, mut reach) = ((self.value)(place), self.places.end, 1);
        while place + reach < end && (self.value)(place + reach) == own {
            reach *= 2;
        }
        partition_point(place + reach / 2 + 1..end.min(place + reach), |other| (self.value)(other) == own)
    }

    /// The first run of at least `len` values from `start` on, where a run starts; or nothing, at the end.
    #[inline(always)]
    fn long_run(&self, mut start: usize, len: usize) -> Range<usize> {
        // A long run that starts before `start + len` holds the last of those places.
        while start + len <= self.places.end {
            let (probe, value) = (start + len - 1, self.value);
            let is_first = probe == start || value(probe - 1) != value(probe);
            let first =
                if is_first { probe } else { partition_point(start..probe, |place| value(place) != value(probe)) };
            start = self.run_end(probe);
            if start - first >= len {
                return first..start;
            }
        }
        self.places.end..self.places.end
    }

    /// Gives `cut` at most `bins - 1` places that part the values into bins of about equal counts.
    #[inline(always)]
    fn cuts(&self, bins: usize, min_data_in_bin: usize, mut cut: impl FnMut(usize)) {
        let Range { start, end } = self.places;
        let (mut place, mut runs) = (start, 0);
        while place < end && runs < bins {
            (place, runs) = (self.run_end(place), runs + 1);
        }
        if place < end {
            return self.even_cuts(bins.min((end - start) / min_data_in_bin).max(1), cut);
        }
        place = start;
        while place + min_data_in_bin < end {
            place = self.run_end(place + min_data_in_bin - 1);
            if place < end {
                cut(place);
            }
        }
    }

    /// A heavy value gets a bin to itself, and the light ones share the other bins evenly.
    #[inline(always)]
    fn even_cuts(&self, bins: usize, mut cut: impl FnMut(usize)) {
        let Range { mut start, end } = self.places;
        let heavy_len = (end - start).div_ceil(bins);
        let mut heavy = self.long_run(start, heavy_len);
        let (mut light_bins, mut light_rows, mut counted) = (bins as f64, end - start, heavy.clone());
        while !counted.is_empty() {
            (light_bins, light_rows) = (light_bins - 1.0, light_rows - counted.len());
            counted = self.long_run(counted.end, heavy_len);
        }

        let mut target = light_rows as f64 / light_bins;
        for _ in 1..bins {
            let before_heavy = heavy.start - start;
            let is_full = before_heavy > 0 && before_heavy as f64 >= target;
            let stop = if is_full { self.run_end(start + (target.ceil() as usize).max(1) - 1) } else { heavy.start };
            light_rows -= stop - start;
            if is_full || before_heavy as f64 >= (target / 2.0).max(1.0) {
                light_bins -= 1.0;
                (start, target) = (stop, light_rows as f64 / light_bins);
            } else {
                start = heavy.end;
                heavy = self.long_run(start, heavy_len);
            }
            if start == end {
                return;
            }
            cut(start);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};
    use std::cell::RefCell;

    /// The rules as they are stated, a distinct value at a time.
    fn plain_cuts(sorted: &[f64], bins: usize, min_data_in_bin: usize) -> Vec<usize> {
        let runs: Vec<usize> = sorted.chunk_by(|left, right| left == right).map(<[_]>::len).collect();
        let has_few = runs.len() <= bins;
        let bins = if has_few { bins } else { bins.min(sorted.len() / min_data_in_bin).max(1) };
        let is_heavy = |run: usize| run as f64 >= sorted.len() as f64 / bins as f64;
        let mut light_bins = bins as f64 - runs.iter().filter(|&&run| is_heavy(run)).count() as f64;
        let mut light_rows: usize = runs.iter().filter(|&&run| !is_heavy(run)).sum();
        let (mut target, mut cuts, mut end) = (light_rows as f64 / light_bins, Vec::new(), 0);
        for pair in runs.windows(2) {
            let is_light = !is_heavy(pair[0]);
            light_rows -= if is_light { pair[0] } else { 0 };
            end += pair[0];
            let tally = (end - cuts.last().unwrap_or(&0)) as f64;
            let is_even = !is_light || tally >= target || (is_heavy(pair[1]) && tally >= (target / 2.0).max(1.0));
            if cuts.len() < bins - 1 && if has_few { tally >= min_data_in_bin as f64 } else { is_even } {
                cuts.push(end);
                if is_light {
                    light_bins -= 1.0;
                    target = light_rows as f64 / light_bins;
                }
            }
        }
        cuts
    }

    #[test]
    fn leaps_find_the_cuts_of_the_rules() {
        let mut random = SmallRng::seed_from_u64(1);
        for _ in 0..5000 {
            let (bins, least, heavy_share) = (random.random_range(1..40), random.random_range(1..6), random.random());
            let mut values = Vec::new();
            for value in 0..random.random_range(1..80) {
                let most = if random.random_bool(f64::powi(heavy_share, 3)) { 90 } else { 3 };
                values.extend(std::iter::repeat_n(f64::from(value), random.random_range(1..=most)));
            }
            let (sorted, mut cuts) =
                (Sorted { value: |place| values[place - 7], places: 7..7 + values.len() }, Vec::new());
            sorted.cuts(bins, least, |end| cuts.push(end - 7));
            assert_eq!(cuts, plain_cuts(&values, bins, least), "{bins} bins of {least} for {values:?}");
        }
    }

    #[test]
    fn bounds_rise_and_keep_to_max_bin_whatever_the_values() {
        let extremes =
            [f64::NEG_INFINITY, f64::MIN, -1.0, -ZERO, -0.0, 0.0, 1.0, 1f64.next_up(), f64::MAX, f64::INFINITY];
        for (bins, repeats) in (1..14).flat_map(|bins| [(bins, 1), (bins, 5)]) {
            let bounds = RefCell::new(Vec::new());
            Sorted { value: |place| extremes[place / repeats], places: 0..extremes.len() * repeats }.bounds(
                bins,
                1,
                |index, bound| bounds.borrow_mut().insert(index, bound),
            );
            assert!(bounds.borrow().len() < bins && bounds.borrow().is_sorted(), "{bounds:?}");
        }
    }
}
