//! `WARPLINE_LOG=1`: a line on standard error for each launch.

use super::origin;
use crate::Result;
use crate::backend::{Backend, KernelCall};
use std::sync::LazyLock;
use std::time::Instant;

static IS_ON: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("WARPLINE_LOG").is_some_and(|value| !value.is_empty() && value != "0"));

/// What the log knows of the code that a launch runs.
#[derive(Clone, Copy)]
pub(crate) struct Label {
    /// The name of the primitive, or of the kernel's type.
    pub name: &'static str,
    /// The name of a type that holds the launch's closures.
    pub type_name: &'static str,
}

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
    let label = Label { name: call.name, type_name: call.name };
    report(label, &format!("{blocks} blocks of {threads} threads, {shared_bytes} shared bytes"), start);
    Ok(())
}

/// Runs the CPU device's version of a primitive on `len` items.
pub(super) fn timed_on_cpu<R>(label: Label, len: usize, work: impl FnOnce() -> R) -> R {
    let start = IS_ON.then(Instant::now);
    let result = work();
    start.inspect(|&start| report(label, &format!("{len} items"), start));
    result
}

fn report(label: Label, size: &str, start: Instant) {
    let micros = start.elapsed().as_secs_f64() * 1e6;
    let path = label.name.split('<').next().unwrap_or_default();
    let name = path.rsplit("::").next().unwrap_or_default();
    eprintln!("warpline: {name}: {size}, {micros:.1} µs{}", origin::describe(label.type_name));
}
