//! The GPU's instructions as an emulated thread sees them.

use super::block::Stop;
use crate::Error;
use crate::backend::panics;
use corosensei::Yielder;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use warpline_device::WARP;
use warpline_device::fault::Failure;
use warpline_device::instruction::Shuffle;
use warpline_device::machine::{Machine, Place};

/// What an emulated thread knows of itself. It lives on that thread's stack.
pub(super) struct Context<'a> {
    pub place: Place,
    pub shared_bytes: usize,
    pub yielder: &'a Yielder<u32, Stop>,
    /// What the launch's guards have caught. A `Failure` names one by its index.
    pub caught: &'a RefCell<Vec<Error>>,
}

thread_local! {
    /// The emulated thread that is running, if any.
    static CURRENT: Cell<*const Context<'static>> = const { Cell::new(ptr::null()) };
}

impl Context<'_> {
    /// Runs `body` as this thread.
    pub fn enter(&self, body: impl FnOnce()) {
        CURRENT.set(ptr::from_ref(self).cast());
        body();
    }

    fn stop(&self, stop: Stop) -> u32 {
        let answer = self.yielder.suspend(stop);
        CURRENT.set(ptr::from_ref(self).cast());
        answer
    }
}

/// Runs a scheduler, and leaves no trace of its threads.
pub(super) fn scheduling<R>(scheduler: impl FnOnce() -> R) -> R {
    let outer = CURRENT.get();
    let result = scheduler();
    CURRENT.set(outer);
    result
}

fn current<'a>() -> Option<&'a Context<'a>> {
    // SAFETY: it is null, or the context of the coroutine that is asking.
    unsafe { CURRENT.get().as_ref() }
}

fn emulated<'a>() -> &'a Context<'a> {
    current().expect("a kernel's instruction ran outside the emulator")
}

pub(crate) static MACHINE: Machine = Machine {
    catch,
    fail: panics::fail,
    pause: || _ = current().map(|thread| thread.stop(Stop::Pause)),
    sleep: || _ = emulated().stop(Stop::Sleep),
    place: || emulated().place,
    check_shared,
    barrier: |vote| emulated().stop(Stop::Barrier(vote)) != 0,
    ballot: |vote| emulated().stop(Stop::Ballot(vote)),
    shuffle,
};

fn catch(body: &mut dyn FnMut()) -> Result<(), Failure> {
    panic::catch_unwind(AssertUnwindSafe(body)).map_err(|payload| match panics::error_of(payload) {
        fault @ Error::KernelFault { .. } => panics::stop(fault),
        error => {
            let mut caught = emulated().caught.borrow_mut();
            caught.push(error);
            Failure { first: caught.len() as u64 - 1, ..Failure::default() }
        }
    })
}

fn check_shared(end: *const u8, index: usize, len: usize) {
    let Context { place, shared_bytes, .. } = emulated();
    let reach = end.addr().wrapping_sub(place.shared.addr());
    let what = if index >= len {
        format!("item {index} of a shared array of {len}")
    } else if reach > *shared_bytes {
        format!("shared memory up to byte {reach}, but `shared_bytes` is {shared_bytes}")
    } else {
        return;
    };
    panics::stop(Error::KernelFault { reason: format!("thread {} of block {} uses {what}", place.thread, place.block) })
}

fn shuffle(words: *mut u32, count: usize, mode: Shuffle, operand: u32) {
    let thread = emulated();
    let (lane, operand) = (thread.place.thread as usize % WARP, operand as usize % WARP);
    let from = match mode {
        Shuffle::From => operand,
        Shuffle::Up => lane.wrapping_sub(operand),
        Shuffle::Down => lane + operand,
        Shuffle::Xor => lane ^ operand,
    };
    thread.stop(Stop::Shuffle { words, count, from: if from < WARP { from } else { lane } });
}
