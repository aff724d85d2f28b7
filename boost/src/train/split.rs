//! What a split is, and what it is worth.

use crate::Config;
use crate::histogram::{Scale, Sums, subtract};

/// The bins of one feature.
#[derive(Clone, Copy, Debug)]
pub(super) struct FeatureBins {
    /// How many hold values.
    pub values: u16,
    /// Whether one more holds missing values.
    pub has_missing: bool,
    /// Whether enough training rows lie on both sides of some boundary.
    pub is_usable: bool,
    pub is_categorical: bool,
}

/// Which rows go left.
#[repr(C, align(4))]
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rule {
    pub feature: u16,
    pub last_left: u8,
    /// The bin of missing values if they go left, or else 0, which does anyway.
    pub also_left: u8,
}

impl Rule {
    #[inline(always)]
    pub fn goes_left(self, bin: u8) -> bool {
        (bin <= self.last_left) | (bin == self.also_left)
    }
}

/// Which rows go left, as a bit for each bin.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BinSet(pub [u32; Self::WORDS]);

impl BinSet {
    pub const WORDS: usize = 8;

    #[inline(always)]
    pub fn insert(&mut self, bin: u8) {
        self.0[usize::from(bin / 32)] |= 1 << (bin % 32);
    }

    /// Whether `bin` is in the set whose words `word` gives.
    #[inline(always)]
    pub fn has(word: impl FnOnce(usize) -> u32, bin: u8) -> bool {
        word(usize::from(bin / 32)) >> (bin % 32) & 1 == 1
    }
}

impl From<Rule> for BinSet {
    fn from(rule: Rule) -> Self {
        let mut set = Self::default();
        (0..=rule.last_left).chain([rule.also_left]).for_each(|bin| set.insert(bin));
        set
    }
}

/// Of two places with their gains.
#[inline(always)]
pub(super) fn first_greatest(first: (usize, f64), second: (usize, f64)) -> (usize, f64) {
    if second.1 > first.1 { second } else { first }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Split {
    /// Above 0 if the split is valid.
    pub gain: f64,
    /// The gradient and hessian sums of each side.
    pub sides: [[f64; 2]; 2],
    pub rule: Rule,
    pub missing_goes_left: bool,
}

/// Sums over some bins, with the rows that they are estimated to hold.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub sums: Sums,
    pub rows: i64,
}

impl Tally {
    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        Self { sums: crate::histogram::add(self.sums, other.sums), rows: self.rows.wrapping_add(other.rows) }
    }

    #[inline(always)]
    pub fn minus(self, other: Self) -> Self {
        Self { sums: subtract(self.sums, other.sums), rows: self.rows.wrapping_sub(other.rows) }
    }
}

/// The parameters that judge a split.
#[derive(Clone, Copy, Debug)]
pub(super) struct Criterion {
    lambda_l1: f64,
    lambda_l2: f64,
    least_rows: i64,
    least_hessian: f64,
    least_gain: f64,
}

impl Criterion {
    pub fn new(config: &Config) -> Self {
        Self {
            lambda_l1: config.lambda_l1,
            lambda_l2: config.lambda_l2,
            least_rows: config.min_data_in_leaf as i64,
            least_hessian: config.min_sum_hessian_in_leaf,
            least_gain: config.min_gain_to_split,
        }
    }

    /// Whether a leaf has the rows for two.
    #[inline(always)]
    pub fn can_split(&self, rows: usize) -> bool {
        rows as i64 >= 2 * self.least_rows
    }

    /// The best value for a leaf with these sums.
    pub fn value(&self, [gradient, hessian]: [f64; 2]) -> f64 {
        -self.shrunk(gradient).copysign(gradient) / (hessian + self.lambda_l2)
    }

    #[inline(always)]
    fn shrunk(&self, gradient: f64) -> f64 {
        (gradient.abs() - self.lambda_l1).max(0.0)
    }

    #[inline(always)]
    fn score(&self, [gradient, hessian]: [f64; 2]) -> f64 {
        self.shrunk(gradient) * self.shrunk(gradient) / (hessian + self.lambda_l2)
    }
}

/// A valid split of a feature, or none if its gain is 0.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Candidate {
    gain: f64,
    /// Of equal gains the lowest wins: first missing values go left and bins fall, then they go right and bins rise.
    pub order: u32,
    left: Sums,
}

impl Candidate {
    #[inline(always)]
    pub fn better(self, other: Self) -> Self {
        if other.gain > self.gain || (other.gain == self.gain && other.order < self.order) { other } else { self }
    }
}

/// The search for one leaf's best split on one feature.
#[derive(Clone, Copy)]
pub(super) struct Scan<'a> {
    criterion: &'a Criterion,
    scale: &'a Scale,
    bins: FeatureBins,
    leaf: Tally,
    leaf_score: f64,
    rows_per_hessian: f64,
}

impl<'a> Scan<'a> {
    #[inline(always)]
    pub fn new(criterion: &'a Criterion, scale: &'a Scale, bins: FeatureBins, leaf: Tally) -> Self {
        let sums = scale.decode(leaf.sums);
        Self {
            criterion,
            scale,
            bins,
            leaf,
            leaf_score: criterion.score(sums),
            rows_per_hessian: leaf.rows as f64 / sums[1],
        }
    }

    /// A bin's tally, or nothing for a bin that does not hold values.
    #[inline(always)]
    pub fn tally(&self, bin: usize, sums: Sums) -> Tally {
        let rows = (self.scale.decode(sums)[1] * self.rows_per_hessian + 0.5) as i64;
        if bin < self.bins.values.into() { Tally { sums, rows } } else { Tally::default() }
    }

    /// The better split after `bin`. The bins of values up to it add up to `through`, and all of them to `present`.
    #[inline(always)]
    pub fn candidate(&self, bin: usize, through: Tally, present: Tally) -> Candidate {
        let mut best = Candidate::default();
        if bin + 1 < self.bins.values.into() {
            best = self.judge(self.leaf.minus(present.minus(through)), 255 - bin as u32);
        }
        if self.bins.has_missing && bin < self.bins.values.into() {
            best = best.better(self.judge(through, 256 + bin as u32));
        }
        best
    }

    /// The same, but `criterion` scores the sides. The leaf keeps its score.
    #[inline(always)]
    pub fn judged_by(self, criterion: &'a Criterion) -> Self {
        Self { criterion, ..self }
    }

    /// Whether `side` has the rows and the hessians for a leaf.
    #[inline(always)]
    pub fn is_enough(&self, side: Tally) -> bool {
        let hessian = self.scale.decode(side.sums)[1];
        (side.rows >= self.criterion.least_rows) & (hessian >= self.criterion.least_hessian) & (hessian > 0.0)
    }

    #[inline(always)]
    pub fn judge(&self, left: Tally, order: u32) -> Candidate {
        let least_gain = self.criterion.least_gain;
        let score = |side: Tally| (self.criterion.score(self.scale.decode(side.sums)), self.is_enough(side));
        let ((left_score, is_left_valid), (right_score, is_right_valid)) = (score(left), score(self.leaf.minus(left)));
        let gain = left_score + right_score - self.leaf_score;
        Candidate {
            gain: if is_left_valid & is_right_valid & (gain > least_gain) { gain } else { 0.0 },
            order,
            left: left.sums,
        }
    }

    #[inline(always)]
    pub fn split(&self, feature: usize, Candidate { gain, order, left }: Candidate) -> Split {
        let missing_goes_left = order < 256;
        let last_left = if missing_goes_left { 255 - order } else { order - 256 } as u8;
        let also_left = if missing_goes_left && self.bins.has_missing { self.bins.values as u8 } else { 0 };
        Split {
            gain,
            sides: [self.scale.decode(left), self.scale.decode(subtract(self.leaf.sums, left))],
            rule: Rule { feature: feature as u16, last_left, also_left },
            missing_goes_left,
        }
    }
}
