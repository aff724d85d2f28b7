//! Gradient histograms, softmax and training, against the files of the same rows in `benches/peers/`.

#[path = "../../benches/harness/mod.rs"]
mod harness;

mod histogram;
mod softmax;
mod training;

fn main() -> warpline::Result<std::process::ExitCode> {
    let bench = harness::Bench::start()?;
    histogram::run(&bench);
    softmax::run(&bench);
    training::run(&bench);
    Ok(bench.status())
}
