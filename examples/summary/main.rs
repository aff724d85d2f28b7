//! Count, mean, variance, minimum and maximum of each numeric column of a CSV file with a header, in one fused pass.
//!
//! `cargo run --release --example summary [FILE.csv]`

mod table;

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;
use warpline::prelude::*;

/// What is known of some numbers. Two of these merge without the cancellation that sums of squares suffer.
#[derive(Clone, Copy)]
struct Moments {
    count: f64,
    mean: f64,
    squared_deviations: f64,
    min: f64,
    max: f64,
}

impl Moments {
    fn of(number: f64) -> Self {
        Self { count: 1.0, mean: number, squared_deviations: 0.0, min: number, max: number }
    }

    fn merge(self, other: Self) -> Self {
        let (count, gap) = (self.count + other.count, other.mean - self.mean);
        let share = other.count / count;
        Self {
            count,
            mean: self.mean + gap * share,
            squared_deviations: self.squared_deviations + other.squared_deviations + gap * gap * self.count * share,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }
}

fn summarise() -> Result<(), Box<dyn Error>> {
    let bytes = match std::env::args_os().nth(1) {
        Some(path) => std::fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?,
        None => include_bytes!("../data/breast_cancer_train.csv").to_vec(),
    };
    let columns = table::read(&bytes)?;
    let device = Device::best()?;
    let width = columns.iter().map(|column| column.name.chars().count()).fold("column".len(), usize::max);
    let mut out = io::stdout().lock();
    writeln!(out, "device: {device}")?;
    writeln!(out, "{:width$} {:>8} {:>14} {:>14} {:>14} {:>14}", "column", "count", "mean", "variance", "min", "max")?;
    for table::Column { name, numbers } in columns {
        let numbers = match numbers {
            Ok(numbers) => device.upload(&numbers)?,
            Err(cause) => {
                writeln!(out, "{name:width$} is passed over: {cause}")?;
                continue;
            }
        };
        let moments = numbers.iter().filter(|x| !x.is_nan()).map(Moments::of).reduce(Moments::merge)?;
        if let Some(Moments { count, mean, squared_deviations, min, max }) = moments {
            let sample_variance = squared_deviations / (count - 1.0);
            writeln!(out, "{name:width$} {count:8} {mean:14.6} {sample_variance:14.6} {min:14.6} {max:14.6}")?;
        } else {
            writeln!(out, "{name:width$} is passed over: it is empty")?;
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match summarise() {
        Err(error) if !error.downcast_ref().is_some_and(is_closed_pipe) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
