//! Times Warpline on the work of the programs in `peers/`, and prints the same columns under the same row names.
//!
//! Arguments are words: a case runs if its name has one of them, or its group is one. With the feature `tuning`, each
//! `--sweep knob=1,2,3` repeats every case with those values.

mod cases;
mod common;

fn main() -> warpline::Result<()> {
    let mut bench = cases::Bench::from_arguments()?;
    bench.group("core", cases::core::run)?;
    bench.group("scan", cases::scan::run)?;
    bench.group("order", cases::order::run)?;
    bench.group("extra", cases::extra::run)
}
