//! Timing, as `peers/bench.cuh` does it: the median of 21 runs, or of 101 up to 2^20 items, after 3 to warm up.

use crate::common::{self, random::bits};
use warpline::prelude::*;
use warpline::{Closure, Item, Result};

const WARM_UP: usize = 3;

pub struct Bench {
    pub device: Device,
    words: Vec<String>,
    /// Values of `WARPLINE_TUNE`.
    settings: Vec<String>,
    is_group_wanted: bool,
}

impl Bench {
    pub fn from_arguments() -> Result<Self> {
        let (mut words, mut settings) = (Vec::new(), vec![String::new()]);
        let mut arguments = common::arguments();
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
        Ok(Self { device: common::start()?, words, settings, is_group_wanted: false })
    }

    pub fn group(&mut self, name: &str, cases: fn(&Self) -> Result<()>) -> Result<()> {
        self.is_group_wanted = self.words.is_empty() || self.words.iter().any(|word| word == name);
        cases(self)
    }

    /// Whether any of these cases is to run, so that its input is worth making and its output can be checked.
    pub fn wants(&self, names: &[&str]) -> bool {
        self.is_group_wanted || names.iter().any(|name| self.words.iter().any(|word| name.contains(word)))
    }

    /// Times `call` between two events on an idle GPU, so launch latency counts. `bytes` is the least that any
    /// implementation must move.
    pub fn events(&self, name: &str, len: usize, bytes: usize, mut call: impl FnMut() -> Result<()>) -> Result<()> {
        self.measure(name, len, bytes, || self.between_events(&mut call))
    }

    /// Times `call`, which must wait for its work, by the host's clock.
    pub fn host(&self, name: &str, len: usize, bytes: usize, mut call: impl FnMut() -> Result<()>) -> Result<()> {
        self.measure(name, len, bytes, || self.by_clock(&mut call))
    }

    /// Reports the median of the microseconds that `once` returns.
    pub fn measure(&self, name: &str, len: usize, bytes: usize, mut once: impl FnMut() -> Result<f64>) -> Result<()> {
        for setting in self.settings.iter().filter(|_| self.wants(&[name])) {
            if !setting.is_empty() {
                // SAFETY: no other thread reads the environment.
                unsafe { std::env::set_var("WARPLINE_TUNE", setting) };
            }
            let runs = if len <= super::SMALL { 101 } else { 21 };
            let times = (0..WARM_UP + runs).map(|_| once()).collect::<Result<Vec<_>>>()?;
            let median = common::median(times[WARM_UP..].to_vec());
            let row = format!("{name}\t{len}\t{median:.2}\t{:.2}\t{setting}", bytes as f64 / median / 1e3);
            println!("{}", row.trim_end());
        }
        Ok(())
    }

    pub fn between_events(&self, call: impl FnOnce() -> Result<()>) -> Result<f64> {
        common::between_events(&self.device, call)
    }

    pub fn by_clock(&self, call: impl FnOnce() -> Result<()>) -> Result<f64> {
        common::by_clock(&self.device, call)
    }

    /// Checks the result of the case `name`, if that ran.
    pub fn expect(&self, name: &str, is_right: impl FnOnce() -> Result<bool>) -> Result<()> {
        assert!(!self.wants(&[name]) || is_right()?, "{name} gave a wrong result");
        Ok(())
    }

    /// `item` of each of `len` random words.
    pub fn random<T: Item + 'static>(
        &self,
        len: usize,
        seed: u64,
        item: impl Fn(u64) -> T + Closure,
    ) -> Result<DeviceVec<T>> {
        self.device.range(0..len).map(move |index| item(bits(seed, index))).collect()
    }

    pub fn zeros<T: Item + Default + 'static>(&self, len: usize) -> Result<DeviceVec<T>> {
        self.device.repeat(T::default(), len).collect()
    }
}
