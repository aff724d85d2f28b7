//! Turns a closure's panic on the host into an [`Error`], with its place in the source.

use super::failure::UNKNOWN_FILE;
use crate::Error;
use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use warpline_device::fault::Failure;
use warpline_device::machine;

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    static LAST_PLACE: Cell<Option<(String, u32)>> = const { Cell::new(None) };
}

/// Only a panic hook learns where a panic happened. Ours passes all other panics on to the hook before it.
pub(crate) fn install() {
    static ONCE: Once = Once::new();
    machine::install(&MACHINE);
    if std::thread::panicking() {
        return;
    }
    ONCE.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if cfg!(panic = "unwind") && IS_CATCHING.get() {
                LAST_PLACE.set(info.location().map(|place| (place.file().into(), place.line())));
            } else {
                earlier(info);
            }
        }));
    });
}

#[cfg(feature = "emulator")]
use crate::backend::emulator::MACHINE;

/// The CPU device uses only failures and atomics.
#[cfg(not(feature = "emulator"))]
static MACHINE: machine::Machine = {
    fn absent() -> ! {
        unreachable!("only the emulator runs kernels on the host")
    }
    machine::Machine {
        catch: |_| absent(),
        fail,
        pause: || (),
        sleep: || absent(),
        place: || absent(),
        check_shared: |_, _, _| absent(),
        barrier: |_| absent(),
        ballot: |_| absent(),
        shuffle: |_, _, _, _| absent(),
    }
};

/// Leaves the enclosing [`catch`] with `failure`.
pub(crate) fn fail(failure: Failure) -> ! {
    stop(Error::of_failure(failure))
}

/// Leaves the enclosing [`catch`] with `error`.
pub(crate) fn stop(error: Error) -> ! {
    if cfg!(panic = "unwind") { panic::resume_unwind(Box::new(error)) } else { panic!("{error}") }
}

/// Runs a caller's code, and prints nothing if it panics.
pub(crate) fn catch<R>(body: impl FnOnce() -> R) -> Result<R, Error> {
    let was_catching = IS_CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(body));
    IS_CATCHING.set(was_catching);
    result.map_err(error_of)
}

/// The error behind a payload that this thread has just caught.
pub(crate) fn error_of(payload: Box<dyn Any + Send>) -> Error {
    payload.downcast().map_or_else(
        |payload| {
            let (file, line) = LAST_PLACE.take().unwrap_or((UNKNOWN_FILE.into(), 0));
            let text = payload.downcast_ref::<&str>().map(|text| text.to_string());
            Error::Panic { file, line, message: text.or_else(|| payload.downcast_ref().cloned()) }
        },
        |error| *error,
    )
}
