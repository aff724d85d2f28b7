//! The largest inputs that are accepted.
//!
//! ```
//! use warpline_boost::{Dataset, limits};
//! let row = vec![0.0; limits::FEATURES + 1];
//! assert!(Dataset::new(&row, &[1.0]).is_err());
//! ```

/// Features of a data set or a model.
///
/// ```
/// assert!(warpline_boost::Dataset::new(&[0.0; warpline_boost::limits::FEATURES], &[1.0]).is_ok());
/// ```
pub const FEATURES: usize = 16_384;

/// Classes of an objective or a model.
///
/// ```
/// let too_many = format!("multiclass num_class:{}", warpline_boost::limits::CLASSES + 1);
/// assert!(warpline_boost::objective::from_model_string(&too_many).is_err());
/// ```
pub const CLASSES: usize = 1_024;

/// Leaves of a tree.
///
/// ```
/// let mut config = warpline_boost::Config::default();
/// config.num_leaves = warpline_boost::limits::LEAVES + 1;
/// assert!(config.check().is_err());
/// ```
pub const LEAVES: usize = 131_072;

/// The greatest code of a category. A model stores a split as one bit for each code up to its greatest.
///
/// ```
/// # use warpline_boost::{Config, Dataset, limits};
/// let codes = [limits::CATEGORY as f64 + 1.0];
/// let data = Dataset::new(&codes, &[1.0])?.with_categorical_features(&[0])?;
/// assert!(warpline_boost::train(&warpline::Device::cpu(), &Config::default(), &data).is_err());
/// # Ok::<(), warpline_boost::Error>(())
/// ```
pub const CATEGORY: usize = (1 << 20) - 1;

/// Training rows, over all workers.
///
/// ```
/// let mut config = warpline_boost::Config::default();
/// config.min_data_in_leaf = warpline_boost::limits::ROWS + 1;
/// assert!(config.check().is_err());
/// ```
pub const ROWS: usize = u32::MAX as usize;
