//! What the benchmarks share: their arguments, their clocks and their columns.
#![allow(dead_code, reason = "each benchmark uses a part")]

pub mod random;

use cudarc::driver::{result::event, sys::CUevent_flags};
use std::time::Instant;
use warpline::Result;
use warpline::prelude::*;

/// Whether `SMALL=1` asks for short inputs, which are checked against serial code and need no GPU.
pub fn is_small() -> bool {
    std::env::var_os("SMALL").is_some_and(|value| value == "1")
}

/// The arguments, without the flag that cargo adds.
pub fn arguments() -> impl Iterator<Item = String> {
    std::env::args().skip(1).filter(|argument| argument != "--bench")
}

/// Opens the GPU, brings its clocks up, and prints the header. Small inputs take any device.
pub fn start() -> Result<Device> {
    let device = if is_small() { Device::best()? } else { Device::cuda(0)? };
    eprintln!("# {device}");
    println!("case\tn\tmedian_us\tGB_per_s");
    if !is_small() {
        let mut busy = device.repeat(0u32, 1 << 28).collect()?;
        (0..300).try_for_each(|_| busy.update(|x| x ^ 1))?;
    }
    device.synchronize().map(|()| device)
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The microseconds of `call` between two events on an idle GPU, so that launch latency counts.
pub fn between_events(device: &Device, call: impl FnOnce() -> Result<()>) -> Result<f64> {
    device.synchronize()?;
    from_now_in_stream(device, call)
}

/// The microseconds from the end of the work that is queued to the end of `call`'s.
pub fn from_now_in_stream(device: &Device, call: impl FnOnce() -> Result<()>) -> Result<f64> {
    let Some(stream) = device.cuda_stream() else { return by_clock(device, call) };
    let [start, end] = [(); 2].map(|()| event::create(CUevent_flags::CU_EVENT_DEFAULT).unwrap());
    // SAFETY: the events and the stream are alive, and each event is destroyed once.
    unsafe {
        event::record(start, stream.cast()).unwrap();
        call()?;
        event::record(end, stream.cast()).unwrap();
        device.synchronize()?;
        let millis = event::elapsed(start, end).unwrap();
        [start, end].into_iter().for_each(|used| event::destroy(used).unwrap());
        Ok(f64::from(millis) * 1e3)
    }
}

/// The microseconds of `call`, which must wait for its work, by the host's clock.
pub fn by_clock(device: &Device, call: impl FnOnce() -> Result<()>) -> Result<f64> {
    device.synchronize()?;
    let start = Instant::now();
    call()?;
    Ok(start.elapsed().as_secs_f64() * 1e6)
}
