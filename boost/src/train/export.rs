//! From a tree over bins to a model's tree over values.

use super::bounds::Bounds;
use super::grow::GrownTree;
use super::split::BinSet;
use crate::model::{Fork, Tree};
use crate::{Error, Result};

impl GrownTree {
    /// Its leaves have the factor `rate`, and get `offset` added.
    pub fn into_model_tree(mut self, bounds: &[Bounds], rate: f64, offset: f64) -> Result<Tree> {
        let leaf_values: Vec<f64> = self.leaf_values.iter().map(|value| value + offset).collect();
        if !leaf_values.iter().all(|value| value.is_finite()) {
            return Err(Error::input("training has diverged: a leaf's value is not finite"));
        }
        let (mut forks, mut category_sets) = (Vec::new(), Vec::new());
        for (index, &(rule, children)) in self.forks.iter().enumerate() {
            let Bounds { feature, upper, has_missing, .. } = &bounds[usize::from(rule.feature)];
            let (threshold, kind) = match self.category_bins[index] {
                Some(bins) => {
                    category_sets.push(codes_in(bins, upper));
                    ((category_sets.len() - 1) as f64, Fork::CATEGORICAL)
                }
                None => (
                    upper[usize::from(rule.last_left)],
                    u8::from(self.missing_goes_left[index]) * Fork::MISSING_GOES_LEFT,
                ),
            };
            let decision = kind + u8::from(*has_missing) * Fork::NAN_IS_MISSING;
            forks.push(Fork { threshold, feature: *feature as u32, decision, children });
        }
        self.history.fork_values.iter_mut().for_each(|value| *value += offset);
        // LightGBM refits a tree that holds the first score at the full rate.
        let shrinkage = Some(if offset.abs() > 1e-15 { 1.0 } else { rate });
        Ok(Tree { forks, leaf_values, category_sets, shrinkage, history: Some(self.history) })
    }
}

/// A bit for each of the rising `codes` whose bin is in `bins`.
fn codes_in(bins: BinSet, codes: &[f64]) -> Vec<u32> {
    let mut words = Vec::new();
    for (_, &code) in codes.iter().enumerate().filter(|&(bin, _)| BinSet::has(|index| bins.0[index], bin as u8)) {
        let code = code as usize;
        words.resize(code / 32 + 1, 0);
        words[code / 32] |= 1 << (code % 32);
    }
    words
}
