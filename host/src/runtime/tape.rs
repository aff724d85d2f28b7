//! Work that is kept instead of run, with all the memory that it names.

use super::memory::layout_of;
use super::{Access, Allocation, Buffer};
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
        name: &'static str,
        len: usize,
        work: Box<dyn Fn() -> Result<()>>,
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
    pub(super) device: Device,
    pub(super) course: Allocation,
    pub(super) contents: RefCell<Contents>,
}

#[derive(Default)]
pub(super) struct Contents {
    pub steps: Vec<Step>,
    /// The buffers that were there before, each with what a round does to it. They are claimed for that.
    pub used: Vec<(Arc<Buffer>, Access)>,
    /// The buffers that the calls made.
    pub made: Vec<Arc<Buffer>>,
    pub temporaries: Vec<Allocation>,
    /// Each is larger than the one before. They are zeroed before each lap.
    pub boards: Vec<Allocation>,
    /// Those that a round takes.
    pub generations: u32,
    pub can_stop: bool,
}

impl Drop for Contents {
    fn drop(&mut self) {
        self.used.iter().for_each(|(buffer, access)| buffer.claims.remove(*access));
        self.made.iter().for_each(|buffer| buffer.claims.void());
    }
}

impl Tape {
    /// Keeps the work of the calls that `body` makes on this thread.
    pub(crate) fn record(device: &Device, body: impl FnOnce(&Self) -> Result<()>) -> Result<Self> {
        struct Running;
        impl Drop for Running {
            fn drop(&mut self) {
                RUNNING.set(ptr::null());
            }
        }

        let tape = Self::new(device)?;
        RUNNING.set(&tape);
        let running = Running;
        body(&tape)?;
        drop(running);
        tape.check_made().map(|()| tape)
    }

    fn new(device: &Device) -> Result<Self> {
        Self::refuse("another recording")?;
        if device.backend().is_capturing()? {
            return Err(Error::invalid("the stream is capturing a graph: record before the capture, and replay in it"));
        }
        // A replay that is captured cannot start an epoch.
        device.stream.position()?;
        let course = Allocation::new(device.backend(), layout_of::<Course>(1)?)?;
        Ok(Self { device: device.clone(), course, contents: RefCell::default() })
    }

    fn check_made(&self) -> Result<()> {
        if self.contents.borrow().made.iter().all(|buffer| Arc::strong_count(buffer) == 1) {
            return Ok(());
        }
        Err(Error::invalid("a vector that is made inside a recording must not outlive it: write to one made before"))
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
        (self.course.start(), !self.contents.borrow().can_stop)
    }

    /// Says that such a step has been recorded.
    pub(crate) fn note_stop(&self) {
        self.contents.borrow_mut().can_stop = true;
    }

    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    /// The steps of a round.
    pub(crate) fn steps(&self) -> usize {
        self.position().0
    }

    pub(super) fn push(&self, step: Step) {
        self.contents.borrow_mut().steps.push(step);
    }

    pub(super) fn note_made(&self, buffer: &Arc<Buffer>) {
        buffer.claims.add(Access::Change);
        self.contents.borrow_mut().made.push(buffer.clone());
    }

    pub(super) fn note_use(&self, buffer: &Arc<Buffer>, access: Access) {
        let contents = &mut *self.contents.borrow_mut();
        if contents.made.iter().any(|made| Arc::ptr_eq(made, buffer)) {
            return;
        }
        match contents.used.iter_mut().find(|(used, _)| Arc::ptr_eq(used, buffer)) {
            Some((_, earlier)) if *earlier == Access::Read && access != Access::Read => {
                buffer.claims.add(Access::Change);
                buffer.claims.remove(std::mem::replace(earlier, Access::Change));
            }
            Some(_) => {}
            None => {
                // What follows a stop may never run.
                let access = if access == Access::Overwrite && contents.can_stop { Access::Change } else { access };
                buffer.claims.add(access);
                contents.used.push((buffer.clone(), access));
            }
        }
    }

    /// Takes a call that failed off the tape again.
    pub(super) fn rewind(&self, steps: usize, used: usize) {
        let contents = &mut *self.contents.borrow_mut();
        contents.steps.truncate(steps);
        contents.used.drain(used..).for_each(|(buffer, access)| buffer.claims.remove(access));
    }

    /// The steps and the used buffers so far.
    pub(super) fn position(&self) -> (usize, usize) {
        let contents = self.contents.borrow();
        (contents.steps.len(), contents.used.len())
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
