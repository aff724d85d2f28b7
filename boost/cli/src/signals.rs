//! Holding back a signal that would end the program while a file is replaced, so that no temporary file stays.

use std::sync::Mutex;

static REPLACING: Mutex<()> = Mutex::new(());

/// A signal that comes during `work` takes effect after it.
pub fn held_back<T>(work: impl FnOnce() -> T) -> T {
    let _guard = REPLACING.lock();
    work()
}

/// Gives the signals to a thread of their own. It must be called before any other thread starts.
#[cfg(unix)]
pub fn watch() -> std::io::Result<()> {
    use nix::sys::signal::{SigSet, Signal, raise};

    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP]);
    // Unblocked, a signal does what it would have done: it ends the process, unless that ignores it, as under `nohup`.
    let deliver = move |signal| raise(signal).and(signals.thread_unblock()).and(signals.thread_block());
    signals.thread_block()?;
    std::thread::Builder::new().spawn(move || -> nix::Result<()> {
        loop {
            let signal = signals.wait()?;
            held_back(|| deliver(signal))?;
        }
    })?;
    Ok(())
}
