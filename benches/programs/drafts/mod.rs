//! The latest round of first drafts, which were written from the manual alone. `docs/performance.md` has the method.
//!
//! Keep the drafts as they are, and replace them all with the next round.

pub mod bm25;
pub mod kalman;
pub mod kmer_count;
pub mod merkle_tree;
pub mod rolling_stats;
pub mod stereo;

/// Each draft's problem, with its input and a serial solution.
mod tasks {
    pub mod bm25;
    pub mod kalman;
    pub mod kmer_count;
    pub mod merkle_tree;
    pub mod rolling_stats;
    pub mod stereo;
}
