//! Whole programs, as a user would first write them, against the hand-written ones in `peers/programs/`.
//!
//! A row is named `program.CASE`, and goes by the host's clock. A program runs all its cases if one is wanted. It may
//! move to a new public method, but keeps its input, its answer and its first-draft style.
#![allow(clippy::manual_is_multiple_of, clippy::needless_range_loop, reason = "a first draft keeps its text")]

#[path = "../harness/mod.rs"]
mod harness;

mod bfs;
mod brc;
mod cg;
mod compute;
mod drafts;
mod grid;
mod group_by;
mod hash;
mod image;
mod kmeans;
mod knn;
mod layers;
mod lbvh;
mod logits;
mod moe;
mod nulls;
mod pic;
mod pipeline;
mod puzzle;
mod roads;
mod sketch;
mod strings;
mod tpch;

use std::process::ExitCode;
use warpline::{Device, Result};

type Program = fn(&Device) -> Result<()>;

/// Each program, and its cases.
const PROGRAMS: &[(Program, &str)] = &[
    (bfs::run, "bfs"),
    (brc::run, "brc_413 brc_10000"),
    (cg::run, "cg_256 cg_2048"),
    (compute::run, "black_scholes monte_carlo n_body costly_sum"),
    (grid::run, "heat_2d transpose column_sums heat_3d"),
    (
        group_by::run,
        "group_keys_1k group_codes_1k group_keys_100k group_codes_100k group_keys_10m group_codes_10m star_join",
    ),
    (
        hash::run,
        "hash_build_uniform hash_probe_uniform hash_fold_uniform hash_build_skewed hash_probe_skewed hash_fold_skewed",
    ),
    (image::run, "image_5x5 image_blur image_equalise"),
    (kmeans::run, "kmeans"),
    (knn::run, "knn_fit knn_search"),
    (layers::run, "rms_quantize recurrence selective_scan"),
    (lbvh::run, "lbvh_build lbvh_query"),
    (logits::run, "softmax_bf16 softmax_f16 top_k_rows top_p_rows standardize_rows"),
    (moe::run, "moe_route moe_permute moe_combine"),
    (nulls::run, "null_sum null_compare null_filter"),
    (pic::run, "pic_small pic_large"),
    (pipeline::run, "pipeline"),
    (puzzle::run, "puzzle"),
    (roads::run, "components sssp"),
    (sketch::run, "median hll"),
    (strings::run, "word_count string_sort string_take"),
    (tpch::run, "tpch_q1 tpch_q3"),
    (drafts::bm25::run, "draft_bm25"),
    (drafts::kalman::run, "draft_kalman"),
    (drafts::kmer_count::run, "draft_kmer_count"),
    (drafts::merkle_tree::run, "draft_merkle_tree"),
    (drafts::rolling_stats::run, "draft_rolling_stats"),
    (drafts::stereo::run, "draft_stereo"),
];

fn main() -> Result<ExitCode> {
    let bench = harness::Bench::start()?;
    for (run, cases) in PROGRAMS {
        if cases.split(' ').any(|case| bench.wants(&row_name(case))) {
            bench.attempt(cases, || run(&bench.device));
        }
    }
    Ok(bench.status())
}

fn row_name(case: &str) -> String {
    format!("program.{case}")
}

/// [`harness::report_waited`], for a case.
fn measure<T>(device: &Device, case: &str, n: usize, bytes: usize, run: impl FnMut() -> Result<T>) -> Result<T> {
    harness::report_waited(device, &row_name(case), n, bytes, run)
}

/// [`harness::verify`], for a case.
fn verify<T: Copy + Into<f64>>(case: &str, answer: &[T], tolerance: f64, reference: impl FnOnce() -> Vec<f64>) {
    harness::verify(&row_name(case), answer, tolerance, reference);
}
