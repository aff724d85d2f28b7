//! Trains gradient-boosted trees on CSV files, and predicts with them.

mod args;
mod csv;
#[path = "../../file.rs"]
mod file;
mod job;
mod outputs;
mod plot;
mod predict;
mod train;

use job::Job;
use std::process::ExitCode;

fn main() -> ExitCode {
    let matches = args::command().get_matches();
    Job::run(|job| match matches.subcommand() {
        Some(("train", matches)) => train::run(matches, job),
        Some(("predict", matches)) => predict::run(matches, job),
        _ => unreachable!("clap requires one of the commands"),
    })
}
