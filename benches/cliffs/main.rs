//! Times work that lies just beside the main benchmark's, against the programs in `peers/cliffs/`.
//!
//! Arguments are words: a row runs if its name has one of them. With `SMALL=1` the rows are short, run on any
//! device, and are checked against std.

mod answer;
#[path = "../common/mod.rs"]
mod common;
mod costly;
mod division;
mod folds;
mod for_each;
mod groups;
mod harness;
mod histograms;
mod inputs;
mod math;
mod scatter;
mod sets;
mod sorts;
mod streams;
mod wide;

fn main() -> warpline::Result<std::process::ExitCode> {
    let bench = harness::Bench::from_arguments()?;
    folds::run(&bench);
    math::run(&bench);
    costly::run(&bench);
    division::run(&bench);
    streams::run(&bench);
    for_each::run(&bench);
    histograms::run(&bench);
    scatter::run(&bench);
    sets::run(&bench);
    groups::run(&bench);
    wide::run(&bench);
    sorts::run(&bench);
    Ok(bench.status())
}
