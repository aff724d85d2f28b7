//! Timing, as `peers/cliffs/peer.cuh` does it: the median of 21 runs, or of 101 up to 2^20 items, after 3 to warm up. A slow row
//! stops after 0.3 s and 3 runs.

use crate::answer::{Answer, digest};
use crate::common;
use std::cell::Cell;
use std::iter::Sum;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use warpline::Result;
use warpline::prelude::*;

const WARM_UP: usize = 3;
const PATIENCE: Duration = Duration::from_millis(300);
const SMALL_LEN: usize = 3001;
/// How many of an answer's last items go into its digest.
const DIGESTED: usize = 1 << 16;

pub struct Bench {
    device: Device,
    words: Vec<String>,
    is_small: bool,
    has_failed: Cell<bool>,
}

impl Bench {
    pub fn from_arguments() -> Result<Self> {
        let (device, words) = (common::start()?, common::arguments().collect());
        Ok(Self { device, words, is_small: common::is_small(), has_failed: Cell::new(false) })
    }

    /// Runs `case` on 2^`log_len` items. If it fails, later rows still run.
    pub fn row(&self, name: &str, log_len: u32, case: impl FnOnce(&Row) -> Result<()>) {
        let len = if self.is_small { SMALL_LEN.min(1 << log_len) } else { 1 << log_len };
        let row = Row { device: &self.device, len, name: format!("cliff.{name}"), is_small: self.is_small };
        if !self.words.is_empty() && !self.words.iter().any(|word| row.name.contains(word)) {
            return;
        }
        match catch_unwind(AssertUnwindSafe(|| case(&row))) {
            Ok(Ok(())) => return,
            Ok(Err(error)) => eprintln!("# FAILED {}: {error}", row.name),
            Err(_) => eprintln!("# FAILED {}", row.name),
        }
        self.has_failed.set(true);
    }

    pub fn status(&self) -> ExitCode {
        if self.has_failed.get() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}

/// In each method, `bytes` is the least that any implementation must move, and `want` gives std's answer.
pub struct Row<'a> {
    pub device: &'a Device,
    pub len: usize,
    name: String,
    is_small: bool,
}

impl Row<'_> {
    /// Times and checks the sum of `items`.
    pub fn sum<T: Answer + Sum>(
        &self,
        bytes: usize,
        items: impl DeviceIterator<Item = T>,
        want: impl FnOnce() -> Result<T>,
    ) -> Result<()> {
        let mut total = self.zeros(1)?;
        self.events(bytes, || items.clone().sum_into(&mut total))?;
        self.check(total.slice(..), || Ok(vec![want()?]))
    }

    /// Times and checks the writing of `items`, of which there is one for each of the row's.
    pub fn write<T: Answer>(
        &self,
        bytes: usize,
        items: impl DeviceIterator<Item = T>,
        want: impl FnOnce() -> Result<Vec<T>>,
    ) -> Result<()> {
        let mut out = self.zeros(self.len)?;
        self.events(bytes, || items.clone().write_to(&mut out).map(drop))?;
        self.check(out.slice(..), want)
    }

    /// Times and checks `make`. The last vector goes back to the pool before the next is made.
    pub fn collect<T: Answer>(
        &self,
        bytes: usize,
        make: impl Fn() -> Result<DeviceVec<T>>,
        want: impl FnOnce() -> Result<Vec<T>>,
    ) -> Result<()> {
        self.events(bytes, || make().map(drop))?;
        self.check(make()?.slice(..), want)
    }

    /// Times `call` between two events on an idle GPU, so launch latency counts.
    pub fn events(&self, bytes: usize, mut call: impl FnMut() -> Result<()>) -> Result<()> {
        self.measure(bytes, || self.between_events(&mut call))
    }

    /// Reports the median of the microseconds that `once` returns.
    pub fn measure(&self, bytes: usize, mut once: impl FnMut() -> Result<f64>) -> Result<()> {
        let mut times = vec![once()?];
        if !self.is_small {
            (1..WARM_UP).try_for_each(|_| once().map(drop))?;
            times.clear();
            let (runs, start) = (if self.len <= 1 << 20 { 101 } else { 21 }, Instant::now());
            while times.len() < 3 || (times.len() < runs && start.elapsed() < PATIENCE) {
                times.push(once()?);
            }
        }
        let median = common::median(times);
        println!("{}\t{}\t{median:.2}\t{:.2}", self.name, self.len, bytes as f64 / median / 1e3);
        Ok(())
    }

    pub fn between_events(&self, call: impl FnOnce() -> Result<()>) -> Result<f64> {
        common::between_events(self.device, call)
    }

    /// Times `call`, which must wait for its work, by the host's clock.
    pub fn by_clock(&self, call: impl FnOnce() -> Result<()>) -> Result<f64> {
        common::by_clock(self.device, call)
    }

    /// Asserts a small row's answer. Of a full row's it prints a digest, which `compare.py` holds against the peer's.
    pub fn check<T: Answer>(&self, got: DeviceSlice<'_, T>, want: impl FnOnce() -> Result<Vec<T>>) -> Result<()> {
        if self.is_small {
            let (got, want) = (got.to_vec()?, want()?);
            assert_eq!(got.len(), want.len());
            for (index, (got, want)) in got.into_iter().zip(want).enumerate() {
                assert!(got.is_near(want), "item {index} is {got:?}, not {want:?}");
            }
        } else {
            let last = got.slice(got.len().saturating_sub(DIGESTED)..).to_vec()?;
            eprintln!("# answer\t{}\t{}\t{:e}", self.name, self.len, digest(&last));
        }
        Ok(())
    }
}
