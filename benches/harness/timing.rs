//! The clocks, and how often a row runs.

use super::size;
use cudarc::driver::{result::event, sys::CUevent_flags};
use std::time::{Duration, Instant};
use warpline::{Device, Result};

const PATIENCE: Duration = Duration::from_millis(500);

/// The median of the microseconds that `once` returns for `len` items.
///
/// Three runs warm up. Then come 21, or 101 up to 2^20 items. A slow row stops after three runs and half a second. With
/// `SMALL=1` there are two runs in all, so that the second meets what the first left.
pub fn median_of_runs(len: usize, once: &mut dyn FnMut() -> Result<f64>) -> Result<f64> {
    for _ in 0..size(3, 1) {
        once()?;
    }
    let fewest = size(3, 1);
    let most = size(if len <= 1 << 20 { 101 } else { 21 }, 1);
    let start = Instant::now();
    let mut times = Vec::new();
    while times.len() < fewest || (times.len() < most && start.elapsed() < PATIENCE) {
        times.push(once()?);
    }
    Ok(median(times))
}

/// `bytes` is the least that any implementation must move.
pub fn print_time(name: &str, len: usize, bytes: usize, micros: f64) {
    println!("{name}\t{len}\t{micros:.2}\t{:.2}", bytes as f64 / micros * 1e-3);
}

/// Times `run` and the wait for its work by the host's clock, and returns its last answer. Dropping one is not timed.
pub fn report_waited<T>(
    device: &Device,
    name: &str,
    len: usize,
    bytes: usize,
    mut run: impl FnMut() -> Result<T>,
) -> Result<T> {
    let mut answer = None;
    let micros = median_of_runs(len, &mut || {
        answer = None;
        by_host_clock(device, || {
            answer = Some(run()?);
            device.synchronize()
        })
    })?;
    print_time(name, len, bytes, micros);
    Ok(answer.expect("there is a run"))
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
    let Some(stream) = device.cuda_stream() else { return by_host_clock(device, call) };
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
pub fn by_host_clock(device: &Device, call: impl FnOnce() -> Result<()>) -> Result<f64> {
    device.synchronize()?;
    let start = Instant::now();
    call()?;
    Ok(start.elapsed().as_secs_f64() * 1e6)
}
