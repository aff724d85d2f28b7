//! Sources, adaptors, folds, scans and filters.

#[path = "../common/mod.rs"]
mod common;

mod adaptors;
mod bytes_and_bits;
mod filters;
mod flat_map;
mod folds;
mod map;
mod own_tables;
mod random_sources;
mod scans;
mod texts;
mod tuples;
mod using;
