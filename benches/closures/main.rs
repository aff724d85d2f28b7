//! Closures with loops, branches and checked look-ups, as a user would first write them. `peers/closures.cu` has the
//! same lines in CUDA.
//!
//! A row is named `closure.CONSUMER.CLOSURE`. Keep the closures as they are: a slow row is a fault of the library.

mod arithmetic;
mod atomics;
mod bench;
#[path = "../harness/mod.rs"]
mod harness;
mod rows;
mod searches;
mod table;
mod text;
mod trees;

use bench::Bench;
use std::process::ExitCode;
use warpline::Result;

/// Makes a closure's inputs, and times it under its consumers.
type Program = fn(&Bench) -> Result<()>;

fn main() -> Result<ExitCode> {
    let all = harness::Bench::start()?;
    let families =
        [text::PROGRAMS, trees::PROGRAMS, searches::PROGRAMS, arithmetic::PROGRAMS, rows::PROGRAMS, atomics::PROGRAMS];
    for (closure, run) in families.concat() {
        let bench = Bench { all: &all, device: &all.device, closure };
        if bench.is_wanted() {
            all.attempt(closure, || run(&bench));
        }
    }
    Ok(all.status())
}
