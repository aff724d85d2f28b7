//! `WARPLINE_LOG=1`: a line on standard error for each launch.

use crate::Result;
use crate::backend::{Backend, KernelCall};
use std::sync::LazyLock;
use std::time::Instant;

static IS_ON: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("WARPLINE_LOG").is_some_and(|value| !value.is_empty() && value != "0"));

/// Runs `launch`. With the log on, it waits before and after, so the time is that launch's alone.
pub(super) fn timed(backend: &Backend, call: &KernelCall, launch: impl FnOnce() -> Result<()>) -> Result<()> {
    if !*IS_ON || backend.is_capturing()? {
        return launch();
    }
    if let Some(stream) = backend.cuda() {
        stream.gpu.function(call.key)?;
    }
    backend.synchronize()?;
    let start = Instant::now();
    launch()?;
    backend.synchronize()?;
    let KernelCall { blocks, threads, shared_bytes, .. } = call;
    report(call.name, &format!("{blocks} blocks of {threads} threads, {shared_bytes} shared bytes"), start);
    Ok(())
}

/// Runs the CPU device's version of the primitive `name` on `len` items.
pub(super) fn timed_on_cpu<R>(name: &str, len: usize, work: impl FnOnce() -> R) -> R {
    let start = IS_ON.then(Instant::now);
    let result = work();
    start.inspect(|&start| report(name, &format!("{len} items"), start));
    result
}

fn report(type_name: &str, size: &str, start: Instant) {
    let micros = start.elapsed().as_secs_f64() * 1e6;
    let path = type_name.split('<').next().unwrap_or_default();
    eprintln!("warpline: {}: {size}, {micros:.1} µs", path.rsplit("::").next().unwrap_or_default());
}
