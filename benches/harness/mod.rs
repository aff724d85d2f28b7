//! What every benchmark shares: its arguments, inputs, clocks and answers. `peers/harness.cuh` is the peers' side.
//!
//! Arguments are words, and a row runs if its name has one. With `SMALL=1` the inputs are short, run on any device, and
//! are checked against serial code. With the feature `tuning`, each `--sweep knob=1,2,3` repeats every [`Row`] with
//! those values.
#![allow(dead_code, unused_imports, reason = "each benchmark uses a part")]

mod answers;
mod inputs;
mod row;
mod timing;

pub use answers::{Answer, report_answer, verify};
pub use inputs::{below, bits, fraction, one_to, orbit, signed_fraction, unit};
pub use row::Row;
pub use timing::{between_events, by_host_clock, from_now_in_stream, median, print_time, report_waited};

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use warpline::Result;
use warpline::prelude::*;

/// The length of most rows.
pub const LONG: usize = 1 << 28;
/// The lengths at which the cost of a call shows.
pub const SHORT_LENGTHS: [usize; 3] = [1000, 1 << 16, 1 << 20];
/// The most items of a [`Row`] with `SMALL=1`.
const SMALL_LEN: usize = 3001;

/// Whether `SMALL=1` is set.
pub fn is_small() -> bool {
    std::env::var_os("SMALL").is_some_and(|value| value == "1")
}

/// The size to time, or with `SMALL=1` the size to check.
pub fn size(full: usize, small: usize) -> usize {
    if is_small() { small } else { full }
}

/// One run of a benchmark.
pub struct Bench {
    pub device: Device,
    pub words: Vec<String>,
    /// The values of `WARPLINE_TUNE` that `--sweep` asks for, or an empty one.
    settings: Vec<String>,
    has_failed: Cell<bool>,
}

impl Bench {
    /// Reads the arguments, opens the GPU, brings its clocks up, and prints the header.
    pub fn start() -> Result<Self> {
        let mut words = Vec::new();
        let mut settings = vec![String::new()];
        // Cargo adds `--bench`.
        let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
        while let Some(argument) = arguments.next() {
            if argument != "--sweep" {
                words.push(argument);
                continue;
            }
            let sweep = arguments.next().unwrap_or_default();
            let (knob, values) = sweep.split_once('=').expect("--sweep takes knob=value,value,…");
            let with_each = |earlier| values.split(',').map(move |value| format!("{earlier}{knob}={value},"));
            settings = settings.into_iter().flat_map(with_each).collect();
        }

        let device = if is_small() { Device::best()? } else { Device::cuda(0)? };
        eprintln!("# {device}");
        println!("case\tn\tmedian_us\tGB_per_s");
        if !is_small() {
            let mut busy = device.repeat(0u32, LONG).collect()?;
            (0..300).try_for_each(|_| busy.update(|x| x ^ 1))?;
        }
        device.synchronize()?;
        Ok(Self { device, words, settings, has_failed: Cell::new(false) })
    }

    /// Whether the arguments ask for the row of this name.
    pub fn wants(&self, name: &str) -> bool {
        self.words.is_empty() || self.words.iter().any(|word| name.contains(word))
    }

    /// Runs `case` on `len` items, if its row is wanted.
    pub fn row(&self, name: &str, len: usize, case: impl FnOnce(&Row) -> Result<()>) {
        if self.wants(name) {
            let len = size(len, len.min(SMALL_LEN));
            self.attempt(name, || case(&Row { device: &self.device, len, name, settings: &self.settings }));
        }
    }

    /// Reports an error or a panic in `work`, and lets later rows run.
    pub fn attempt(&self, name: &str, work: impl FnOnce() -> Result<()>) {
        match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(())) => return,
            Ok(Err(error)) => eprintln!("# FAILED {name}: {error}"),
            Err(_) => eprintln!("# FAILED {name}"),
        }
        self.has_failed.set(true);
    }

    pub fn status(&self) -> ExitCode {
        if self.has_failed.get() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}
