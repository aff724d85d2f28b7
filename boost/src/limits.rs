//! The largest inputs that are accepted.
//!
//! ```
//! use warpline_boost::{Dataset, limits};
//! let row = vec![0.0; limits::FEATURES + 1];
//! assert!(Dataset::new(&row, &[1.0]).is_err());
//! ```

/// Features of a data set or a model.
pub const FEATURES: usize = 16_384;

/// Classes of an objective or a model.
pub const CLASSES: usize = 1_024;

/// Leaves of a tree.
pub const LEAVES: usize = 131_072;

/// Training rows, over all workers.
pub const ROWS: usize = u32::MAX as usize;
