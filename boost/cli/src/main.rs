//! Trains gradient-boosted trees on CSV and LibSVM files, and predicts with them.

mod files;
mod job;
mod log;
mod models;
mod predict;
mod reader;
mod settings;
mod signals;
mod table;
mod text;
mod train;

use job::Job;
use log::Log;
use settings::{Request, Task};
use std::io::Write;
use std::process::ExitCode;

const WRONG_USAGE: u8 = 2;

fn main() -> ExitCode {
    let settings = match Request::parse(std::env::args_os().skip(1)) {
        Ok(Request::Run(settings)) => settings,
        Ok(Request::Print(text)) => {
            return std::io::stdout().write_all(text.as_bytes()).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
        }
        Err(error) => {
            eprintln!("error: {error:#}\n\n--help lists the commands and their flags.");
            return ExitCode::from(WRONG_USAGE);
        }
    };
    #[cfg(unix)]
    if let Err(error) = signals::watch() {
        return job::report(error.into());
    }
    Job::run(|job| {
        if let Some(threads) = settings.threads {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
        }
        let is_output_taken =
            [&settings.output].into_iter().chain(&settings.plot).any(|path| files::is_standard_output(path));
        let log = Log { verbosity: job.is_first().then_some(settings.verbosity), is_output_taken };
        settings.warnings.iter().for_each(|warning| log.warn(warning));
        match settings.task {
            Task::Train => train::run(&settings, job, &log),
            Task::Predict => predict::run(&settings, job, &log),
        }
    })
}
