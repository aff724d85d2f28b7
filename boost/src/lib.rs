//! Gradient-boosted trees on an NVIDIA GPU, written on Warpline's public API. Without a GPU they train on the CPU.
//!
//! ```
//! use warpline::Device;
//! use warpline_boost::{Config, Dataset};
//!
//! let features: Vec<f64> = (0..200).map(f64::from).collect();
//! let labels: Vec<f32> = features.iter().map(|&x| f32::from(x >= 120.0)).collect();
//! let mut config = Config::default();
//! config.objective = "binary".into();
//!
//! let device = Device::best()?;
//! let model = warpline_boost::train(&device, &config, &Dataset::new(&features, &labels)?)?;
//! let chances = model.predict(&device, &[10.0, 190.0])?;
//! assert!(chances[0] < 0.01 && chances[1] > 0.99);
//! # Ok::<(), warpline_boost::Error>(())
//! ```
//!
//! [`Trainer`] runs the rounds one by one. Its parts serve alone too: [`histogram`], [`objective`], [`Metric`] and
//! [`softmax`]. A program that uses this crate calls `warpline_link::build()` from its `build.rs`.

mod config;
mod dataset;
mod error;
mod file;
pub mod histogram;
pub mod limits;
mod metric;
mod model;
pub mod objective;
mod rows;
pub mod softmax;
mod train;
mod workers;

pub use config::Config;
pub use dataset::{Dataset, Target};
pub use error::{Error, Result};
pub use metric::{Evaluation, Metric, Tally};
pub use model::{Layout, Model};
pub use rows::Rows;
pub use train::{Trainer, train};
#[cfg(feature = "mpi")]
pub use workers::Mpi;
pub use workers::{Alone, Workers};

use objective::GradientPair;

/// Where runs of these `sizes` start, and where the last ends.
fn offsets(sizes: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let ends = sizes.into_iter().scan(0, |end, size| Some(*end + size).inspect(|next| *end = *next));
    std::iter::once(0).chain(ends).collect()
}

/// The first of `places` that `is_before` refuses, or their end. It accepts only a prefix of them.
#[inline(always)]
fn partition_point(places: std::ops::Range<usize>, is_before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (places.start, places.end);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if is_before(middle) { (middle + 1, high) } else { (low, middle) };
    }
    low
}
