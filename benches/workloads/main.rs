//! Whole programs, as a user would first write them, timed against the hand-written ones in `peers/workloads/`.
//!
//! Arguments are words: a program runs if one of its rows has one in its name. With `SMALL=1` the inputs are short, run
//! on any device, and are checked against serial code. A program may move to a new public method, but keeps its input,
//! its answer and its first-draft style.

mod bfs;
mod cg;
#[path = "../common/mod.rs"]
mod common;
mod compute;
mod grid;
mod harness;
mod hash;
mod kmeans;
mod logits;
mod pipeline;
mod tpch;

use warpline::{Device, Result};

/// How the names of the rows start.
const SUITE: &str = "work";

type Program = fn(&Device) -> Result<()>;

const PROGRAMS: [(Program, &[&str]); 9] = [
    (kmeans::run, &["kmeans"]),
    (cg::run, &["cg_256", "cg_2048"]),
    (bfs::run, &["bfs"]),
    (tpch::run, &["tpch_q1", "tpch_q3"]),
    (grid::run, &["heat_2d", "transpose", "column_sums", "heat_3d"]),
    (compute::run, &["black_scholes", "monte_carlo", "n_body", "costly_sum"]),
    (logits::run, &["softmax_bf16", "softmax_f16", "top_k_rows", "top_p_rows", "standardize_rows"]),
    (
        hash::run,
        &[
            "hash_build_uniform",
            "hash_probe_uniform",
            "hash_fold_uniform",
            "hash_build_skewed",
            "hash_probe_skewed",
            "hash_fold_skewed",
        ],
    ),
    (pipeline::run, &["pipeline"]),
];

fn main() -> Result<()> {
    let (device, words) = (common::start()?, Vec::from_iter(common::arguments()));
    let is_wanted = |row: &&str| words.is_empty() || words.iter().any(|word| format!("{SUITE}.{row}").contains(word));
    PROGRAMS.iter().filter(|(_, rows)| rows.iter().any(is_wanted)).try_for_each(|(run, _)| run(&device))
}
