//! How much a model leans on each feature.

use super::Model;

impl Model {
    /// For each feature, the splits that are on it.
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset};
    /// let features: Vec<f64> = (0..100).flat_map(|row| [7.0, f64::from(row / 50)]).collect();
    /// let labels: Vec<f32> = (0..100).map(|row| f32::from(row < 50)).collect();
    /// let (device, mut config) = (warpline::Device::best()?, Config::default());
    /// config.num_iterations = 3;
    /// assert_eq!(warpline_boost::train(&device, &config, &Dataset::new(&features, &labels)?)?.split_importance(), [0, 3]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn split_importance(&self) -> Vec<usize> {
        let mut splits = vec![0; self.feature_names.len()];
        self.trees.iter().flat_map(|tree| &tree.forks).for_each(|fork| splits[fork.feature as usize] += 1);
        splits
    }

    /// For each feature, the sum of the gains of its splits. A tree whose text had no gains adds nothing.
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset};
    /// let features: Vec<f64> = (0..100).flat_map(|row| [7.0, f64::from(row / 50)]).collect();
    /// let labels: Vec<f32> = (0..100).map(|row| f32::from(row < 50)).collect();
    /// let (device, mut config) = (warpline::Device::best()?, Config::default());
    /// config.num_iterations = 1;
    /// assert_eq!(warpline_boost::train(&device, &config, &Dataset::new(&features, &labels)?)?.gain_importance(), [0.0, 25.0]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn gain_importance(&self) -> Vec<f64> {
        let mut gains = vec![0.0; self.feature_names.len()];
        for tree in &self.trees {
            let own = tree.forks.iter().zip(tree.history.iter().flat_map(|history| &history.gains));
            own.for_each(|(fork, gain)| gains[fork.feature as usize] += gain);
        }
        gains
    }
}
