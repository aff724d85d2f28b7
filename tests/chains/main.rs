//! Sources, adaptors, folds, scans and filters.

#[path = "../common/mod.rs"]
mod common;

mod adaptors;
mod filters;
mod flat_map;
mod folds;
mod map;
mod neighbours;
mod random_sources;
mod scans;
mod tuples;
mod using;
