//! Times histograms, softmax and training on the work of the peers, and prints the same columns under the same names.
//!
//! Arguments are words: a case runs if its name has one of them, or its group is one.

#[allow(dead_code, reason = "it serves Warpline's own benchmark too")]
#[path = "../../benches/cases/harness.rs"]
mod harness;
mod histogram;
#[allow(dead_code, reason = "as above")]
#[path = "../../benches/cases/inputs.rs"]
mod inputs;
mod softmax;
mod training;

use harness::Bench;

const BIG: usize = 1 << 28;
const SMALL: usize = 1 << 20;

fn main() -> warpline::Result<()> {
    let mut bench = Bench::from_arguments()?;
    bench.group("histogram", histogram::run)?;
    bench.group("softmax", softmax::run)?;
    bench.group("training", training::run)
}
