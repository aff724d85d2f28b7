//! Folds by index or key, histograms, maps and sets.

#[path = "../common/mod.rs"]
mod common;

mod atomic_folds;
mod changing_maps;
mod groups;
mod hashing;
mod histograms;
mod inclusive_histograms;
