//! Timing, as `peers/bench.cuh` does it: the median of 21 runs, or of 101 up to 2^20 items, after 3 to warm up.

use cudarc::driver::{result::event, sys::CUevent_flags};
use std::time::Instant;
use warpline::Result;
use warpline::prelude::*;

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
        let device = Device::cuda(0)?;
        eprintln!("# {device}");
        println!("case\tn\tmedian_us\tGB_per_s");
        // Bring the clocks up.
        let mut busy = device.repeat(0u32, super::BIG).collect()?;
        (0..300).try_for_each(|_| busy.update(|x| x ^ 1))?;
        device.synchronize()?;
        Ok(Self { device, words, settings, is_group_wanted: false })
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
            let mut times = (0..WARM_UP + runs).map(|_| once()).collect::<Result<Vec<_>>>()?.split_off(WARM_UP);
            times.sort_by(f64::total_cmp);
            let median = times[runs / 2];
            let row = format!("{name}\t{len}\t{median:.2}\t{:.2}\t{setting}", bytes as f64 / median / 1e3);
            println!("{}", row.trim_end());
        }
        Ok(())
    }

    pub fn between_events(&self, call: impl FnOnce() -> Result<()>) -> Result<f64> {
        let stream = self.device.cuda_stream().expect("the device is a GPU").cast();
        self.device.synchronize()?;
        let [start, end] = [(); 2].map(|()| event::create(CUevent_flags::CU_EVENT_DEFAULT).unwrap());
        // SAFETY: the events and the stream are alive, and each event is destroyed once.
        unsafe {
            event::record(start, stream).unwrap();
            call()?;
            event::record(end, stream).unwrap();
            self.device.synchronize()?;
            let millis = event::elapsed(start, end).unwrap();
            [start, end].into_iter().for_each(|used| event::destroy(used).unwrap());
            Ok(f64::from(millis) * 1e3)
        }
    }

    pub fn by_clock(&self, call: impl FnOnce() -> Result<()>) -> Result<f64> {
        self.device.synchronize()?;
        let start = Instant::now();
        call()?;
        Ok(start.elapsed().as_secs_f64() * 1e6)
    }

    /// Checks the result of the case `name`, if that ran.
    pub fn expect(&self, name: &str, is_right: impl FnOnce() -> Result<bool>) -> Result<()> {
        assert!(!self.wants(&[name]) || is_right()?, "{name} gave a wrong result");
        Ok(())
    }
}
