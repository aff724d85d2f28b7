//! Each algorithm alone, against the file of the same name in `peers/`. The rows call only the public API.
//!
//! A row is named `ALGORITHM.CASE`. It goes by CUDA events, or by the host's clock if its name ends in `_waited`.

#[path = "../harness/mod.rs"]
mod harness;

mod copy;
mod filter;
mod for_each;
mod histogram;
mod map;
mod math;
mod merge;
mod reduce;
mod runs;
mod scan;
mod scatter;
mod search;
mod segmented_sort;
mod segments;
mod sort;
mod streams;
mod top_k;

fn main() -> warpline::Result<std::process::ExitCode> {
    let bench = harness::Bench::start()?;
    copy::run(&bench);
    map::run(&bench);
    math::run(&bench);
    for_each::run(&bench);
    reduce::run(&bench);
    scan::run(&bench);
    filter::run(&bench);
    runs::run(&bench);
    segments::run(&bench);
    sort::run(&bench);
    segmented_sort::run(&bench);
    merge::run(&bench);
    search::run(&bench);
    top_k::run(&bench);
    histogram::run(&bench);
    scatter::run(&bench);
    streams::run(&bench);
    Ok(bench.status())
}
