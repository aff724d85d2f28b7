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
//! [`Rows`] may also be `f32`, or on the device. [`Trainer`] runs the rounds one by one. Its parts serve alone too: [`histogram`], [`objective`], [`Metric`] and
//! [`softmax`]. A program that uses this crate calls `warpline_link::build()` from its `build.rs`.

mod config;
mod dataset;
mod error;
pub mod file;
pub mod histogram;
pub mod limits;
mod metric;
mod model;
pub mod objective;
mod places;
mod rows;
pub mod softmax;
mod sparse;
mod train;
mod workers;

pub use config::Config;
pub use dataset::{Dataset, Target};
pub use error::{Error, Result};
pub use metric::{Evaluation, Metric, Tally};
pub use model::{Layout, Model};
pub use rows::Rows;
pub use train::{Trainer, train};
pub use warpline_team::Team;
pub use workers::{Alone, Workers};

use objective::GradientPair;
