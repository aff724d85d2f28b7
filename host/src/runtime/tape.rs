//! Work that is kept instead of run, with all the memory that it names.

use super::claims::{Addresses, Claim, Hold, TapeId, WHOLE};
use super::memory::layout_of;
use super::trace::Label;
use super::{Access, Allocation, Buffer, Shape};
use crate::backend::KernelCall;
use crate::{Device, Error, Result};
use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Arc;
use warpline_device::DevicePtr;
use warpline_device::collective::BoardWord;
use warpline_device::kernels::Course;
use warpline_device::launch::Launch;

thread_local! {
    static RUNNING: Cell<*const Tape> = const { Cell::new(ptr::null()) };
}

/// The CPU device's version of a launch.
pub(super) type CpuWork<'a> = dyn Fn() -> Result<()> + Send + Sync + 'a;

pub(super) enum Step {
    /// Its generation counts from the start of a round.
    Launch {
        call: KernelCall,
        parameters: Parameters,
        generation: u32,
    },
    Zero {
        start: DevicePtr<u8>,
        bytes: usize,
    },
    OnCpu {
        label: Label,
        len: usize,
        work: Box<CpuWork<'static>>,
    },
}

/// A copy of a [`Launch`], aligned as it was.
pub(super) struct Parameters {
    bytes: Box<[MaybeUninit<u8>]>,
    align: usize,
}

impl Parameters {
    /// # Safety
    /// `launch` has this `layout`.
    pub unsafe fn copy_of(launch: *const Launch<()>, layout: Layout) -> Self {
        let mut copy = Self { bytes: Box::new_uninit_slice(layout.size() + layout.align()), align: layout.align() };
        // SAFETY: by this function's contract, and there is room after any padding in front.
        unsafe { copy.launch().cast::<u8>().copy_from_nonoverlapping(launch.cast(), layout.size()) };
        copy
    }

    pub fn launch(&mut self) -> *mut Launch<()> {
        self.bytes.as_mut_ptr().map_addr(|address| address.next_multiple_of(self.align)).cast()
    }
}

/// The calls of one thread, while it records them.
pub(crate) struct Tape {
    pub(crate) device: Device,
    id: TapeId,
    /// The items that the calls may write, besides those that they make.
    state: Vec<Hold>,
    pub(super) contents: RefCell<Contents>,
}

/// One round's steps, and the memory that they name.
pub(crate) struct Contents {
    pub(super) steps: Vec<Step>,
    pub(super) course: Allocation,
    /// The buffers that were there before, each with what a round does to it.
    pub(super) used: Vec<(Arc<Buffer>, Access)>,
    /// What the calls read outside the state, each with how often its vector had shrunk by then.
    captured: Vec<(Hold, usize)>,
    /// The buffers that the calls made.
    made: Vec<Arc<Buffer>>,
    pub(super) temporaries: Vec<Allocation>,
    /// Each is larger than the one before. They are zeroed before each lap.
    pub(super) boards: Vec<Allocation>,
    /// Those that a round takes.
    pub(super) generations: u32,
    pub(super) can_stop: bool,
}

impl Contents {
    /// The steps of a round.
    pub(crate) fn steps(&self) -> usize {
        self.steps.len()
    }

    /// Whether no captured vector has since been shortened or dropped, as one behind a lock can be.
    pub(super) fn has_all_captured_items(&self) -> bool {
        self.captured.iter().all(|(hold, shrinkings)| hold.buffer.shrinkings() == *shrinkings)
    }
}

/// How much a tape holds at some point.
#[derive(Clone, Copy)]
pub(super) struct Position {
    steps: usize,
    used: usize,
    captured: usize,
}

impl Tape {
    /// Keeps the work of the calls that `body` makes on this thread, with a state of this `shape`.
    pub(crate) fn record(device: &Device, shape: &Shape, body: impl FnOnce(&Self) -> Result<()>) -> Result<Contents> {
        struct Running;
        impl Drop for Running {
            fn drop(&mut self) {
                RUNNING.set(ptr::null());
            }
        }

        let tape = Self::new(device, shape)?;
        RUNNING.set(&tape);
        let running = Running;
        body(&tape)?;
        drop(running);
        tape.finish()
    }

    fn new(device: &Device, shape: &Shape) -> Result<Self> {
        Self::refuse("another recording")?;
        if device.backend().is_capturing()? {
            return Err(Error::invalid("the stream is capturing a graph: record before the capture begins"));
        }
        shape.admit()?;
        // A replay that is captured cannot start an epoch.
        device.stream.position()?;
        let contents = Contents {
            steps: Vec::new(),
            course: Allocation::new(device.backend(), layout_of::<Course>(1)?)?,
            used: Vec::new(),
            captured: Vec::new(),
            made: Vec::new(),
            temporaries: Vec::new(),
            boards: Vec::new(),
            generations: 0,
            can_stop: false,
        };
        let id = TapeId::new();
        let state = shape.vectors.iter().map(|(buffer, addresses)| Hold::new(buffer, addresses, Claim::State(id)));
        Ok(Self { device: device.clone(), id, state: state.collect(), contents: RefCell::new(contents) })
    }

    fn finish(self) -> Result<Contents> {
        let contents = self.contents.into_inner();
        if contents.made.iter().all(|buffer| Arc::strong_count(buffer) == 1) {
            return Ok(contents);
        }
        Err(Error::invalid("a vector that is made inside a recording must not outlive it: write to one of its state"))
    }

    /// The tape that this thread is recording.
    ///
    /// # Safety
    /// The caller is done with it before it returns, or is a job, which is done before the call that started it returns.
    #[inline]
    pub(super) unsafe fn running<'a>() -> Option<&'a Self> {
        // SAFETY: `record` is further up this thread's stack, and clears the pointer before the tape moves.
        unsafe { RUNNING.get().as_ref() }
    }

    /// Fails if this thread is recording, which `what` cannot be part of.
    pub(crate) fn refuse(what: &str) -> Result<()> {
        if RUNNING.get().is_null() { Ok(()) } else { Err(Error::invalid(format!("{what} cannot be recorded"))) }
    }

    /// The course for a step that may halt it, and whether that is the first such step, which counts the rounds.
    pub(crate) fn course_to_stop(&self) -> (DevicePtr<Course>, bool) {
        let contents = self.contents.borrow();
        (contents.course.start(), !contents.can_stop)
    }

    /// Says that such a step has been recorded.
    pub(crate) fn note_stop(&self) {
        self.contents.borrow_mut().can_stop = true;
    }

    pub(super) fn push(&self, step: Step) {
        self.contents.borrow_mut().steps.push(step);
    }

    pub(super) fn note_made(&self, buffer: &Arc<Buffer>) {
        buffer.claims.add(Claim::Made(self.id), WHOLE);
        self.contents.borrow_mut().made.push(buffer.clone());
    }

    pub(super) fn note_use(&self, buffer: &Arc<Buffer>, addresses: Addresses, access: Access) -> Result<()> {
        buffer.claims.admit(&addresses, access, Some(self.id))?;
        let contents = &mut *self.contents.borrow_mut();
        if contents.made.iter().any(|made| Arc::ptr_eq(made, buffer)) {
            return Ok(());
        }
        if !self.state.iter().any(|hold| hold.covers(buffer, &addresses)) {
            if access != Access::Read {
                return Err(Error::invalid("a recording can write only the vectors of its state: add this one to it"));
            }
            contents.captured.push((Hold::new(buffer, &addresses, Claim::Captured), buffer.shrinkings()));
        }
        match contents.used.iter_mut().find(|(used, _)| Arc::ptr_eq(used, buffer)) {
            Some((_, earlier)) if *earlier == Access::Read && access != Access::Read => *earlier = Access::Change,
            Some(_) => {}
            // What follows a stop may never run.
            None if access == Access::Overwrite && contents.can_stop => {
                contents.used.push((buffer.clone(), Access::Change))
            }
            None => contents.used.push((buffer.clone(), access)),
        }
        Ok(())
    }

    /// Takes a call that failed off the tape again.
    pub(super) fn rewind(&self, position: Position) {
        let contents = &mut *self.contents.borrow_mut();
        contents.steps.truncate(position.steps);
        contents.used.truncate(position.used);
        contents.captured.truncate(position.captured);
    }

    pub(super) fn position(&self) -> Position {
        let contents = self.contents.borrow();
        Position { steps: contents.steps.len(), used: contents.used.len(), captured: contents.captured.len() }
    }

    /// Words for the next launch's boards, in a generation of its own.
    pub(super) fn board_words(&self, layout: Layout) -> Result<DevicePtr<BoardWord>> {
        const LEAST_WORDS: usize = 8 << 10;
        let contents = &mut *self.contents.borrow_mut();
        contents.generations += 1;
        if !contents.boards.last().is_some_and(|words| words.holds(layout)) {
            let words = (layout.size() / size_of::<BoardWord>()).max(LEAST_WORDS).next_power_of_two();
            contents.boards.push(Allocation::new(self.device.backend(), layout_of::<BoardWord>(words)?)?);
        }
        Ok(contents.boards[contents.boards.len() - 1].start())
    }
}
