//! Closures with loops, branches and checked look-ups, as a user would first write them. `peers/closures.cu` has the
//! same lines in CUDA.
//!
//! A row is named `closure.CONSUMER.CLOSURE`. Arguments are words, and a row runs if its name has one. With `SMALL=1`
//! the inputs are short, run on any device, and are checked against the same functions over the host's slices. Keep the
//! closures as they are: a slow row is a fault of the library.

mod arithmetic;
mod atomics;
mod bench;
#[path = "../common/mod.rs"]
mod common;
#[path = "../workloads/harness.rs"]
mod harness;
mod rows;
mod searches;
mod table;
mod text;
mod trees;

use bench::Bench;
use warpline::Result;

/// How the names of the rows start.
const SUITE: &str = "closure";

/// Makes a closure's inputs, and times it under its consumers.
type Program = fn(&Bench) -> Result<()>;

fn main() -> Result<()> {
    let device = common::start()?;
    let words = Vec::from_iter(common::arguments());
    let families =
        [text::PROGRAMS, trees::PROGRAMS, searches::PROGRAMS, arithmetic::PROGRAMS, rows::PROGRAMS, atomics::PROGRAMS];
    for (closure, run) in families.concat() {
        let bench = Bench { device: &device, closure, words: &words };
        if bench.is_wanted() {
            run(&bench)?;
        }
    }
    Ok(())
}
