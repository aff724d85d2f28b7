//! Times histograms, softmax and training on the work of the peers, and prints the same columns under the same names.
//!
//! Arguments are words: a case runs if its name has one of them, or its group is one.

#[path = "../../benches/common/mod.rs"]
mod common;
#[allow(dead_code, reason = "it serves Warpline's own benchmark too")]
#[path = "../../benches/cases/harness.rs"]
mod harness;
mod histogram;
mod softmax;
mod training;

use harness::Bench;

const SMALL: usize = 1 << 20;

fn main() -> warpline::Result<()> {
    let mut bench = Bench::from_arguments()?;
    bench.group("histogram", histogram::run)?;
    bench.group("softmax", softmax::run)?;
    bench.group("training", training::run)
}
