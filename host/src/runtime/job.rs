//! One call's work on a stream: its start, its waits, and what becomes of its failures.
//!
//! What it does in between is in `binding.rs`, `scratch.rs`, `slot.rs` and `launch.rs`.

use super::binding::Bindings;
use super::buffer::Doubt;
use super::epoch::Epoch;
use super::tape::Position;
use super::{Access, Allocation, Mailbox, Tape, Ticket};
use crate::backend::cuda::Event;
use crate::backend::{self, KernelCall, Limits};
use crate::{Device, DeviceKind, Error, Result};
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use warpline_device::kernels::Weigh;
use warpline_device::source::Source;
use warpline_device::{Cost, Costs, Kernel};

/// One call's work.
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub struct Job<'a> {
    device: &'a Device,
    /// What gets its work if that is being recorded, and where that stood at its start.
    pub(super) tape: Option<(&'a Tape, Position)>,
    pub(super) epoch: Arc<Epoch>,
    /// The job's last launch, or the stream's last before it.
    last_launch: Cell<u64>,
    has_launched: Cell<bool>,
    is_awaited: Cell<bool>,
    must_wait: Cell<bool>,
    has_effects: Cell<bool>,
    pub(super) unread_slots: Cell<usize>,
    table_bytes: Cell<usize>,
    pub(super) bindings: RefCell<Bindings>,
    pub(super) temporaries: RefCell<Vec<Allocation>>,
    pub(super) mailboxes: RefCell<Vec<Mailbox>>,
    /// The numbers of its launches, if it checks input. Other threads' may lie between them.
    checking_launches: RefCell<Vec<u64>>,
}

impl<'a> Job<'a> {
    /// Runs `body` as a job on `device`.
    #[inline]
    pub(crate) fn run<R>(device: &'a Device, body: impl FnOnce(&Self) -> Result<R>) -> Result<R> {
        device.backend().refuse_capture()?;
        Self::run_even_if_captured(device, body)
    }

    #[inline]
    pub(super) fn run_even_if_captured<R>(device: &'a Device, body: impl FnOnce(&Self) -> Result<R>) -> Result<R> {
        let job = Self::start(device)?;
        match body(&job) {
            Ok(result) => job.finish(Ok(())).map(|()| result),
            Err(error) => job.finish(Err(&error)).and(Err(error)),
        }
    }

    fn start(device: &'a Device) -> Result<Self> {
        // SAFETY: this is a job.
        let tape = unsafe { Tape::running() }.map(|tape| (tape, tape.position()));
        tape.map_or(Ok(()), |(tape, _)| tape.device.accept(device))?;
        let (epoch, launches) = device.stream.position()?;
        Ok(Self {
            device,
            tape,
            epoch,
            last_launch: Cell::new(launches),
            has_launched: Cell::default(),
            is_awaited: Cell::default(),
            must_wait: Cell::default(),
            has_effects: Cell::default(),
            unread_slots: Cell::default(),
            table_bytes: Cell::default(),
            bindings: RefCell::default(),
            temporaries: RefCell::default(),
            mailboxes: RefCell::default(),
            checking_launches: RefCell::default(),
        })
    }

    fn finish(self, outcome: Result<(), &Error>) -> Result<()> {
        if let Some((tape, start)) = self.tape {
            match outcome {
                Ok(()) => tape.contents.borrow_mut().temporaries.append(&mut self.temporaries.borrow_mut()),
                Err(_) => tape.rewind(start),
            }
            return Ok(());
        }
        let is_owed = self.must_wait.get() && outcome.is_ok() && !self.is_awaited.get();
        let verdict = if is_owed { self.wait() } else { Ok(()) };
        let error = outcome.err().or(verdict.as_ref().err());
        let bindings = self.bindings.borrow();
        // This comes first, so that whoever sees a doubt below can wait for it on the buffer's home.
        let ordering = bindings.release(self.device);
        let in_doubt = self.epoch.is_in_doubt() && self.has_launched.get();
        let doubt = in_doubt.then(|| Doubt { epoch: self.epoch.clone(), launch: self.last_launch.get() });
        let is_own_check =
            self.epoch.failed_launch().is_some_and(|launch| self.checking_launches.borrow().contains(&launch));
        for (buffer, access) in &bindings.written {
            match error {
                None => buffer.written(*access, doubt.clone()),
                // Bad input that this job found itself leaves its targets readable.
                Some(error) if is_own_check && !error.poisons() => {}
                Some(_) => buffer.written(Access::Change, doubt.clone()),
            }
        }
        ordering.and(verdict)
    }

    pub(crate) fn device(&self) -> &'a Device {
        self.device
    }

    pub(crate) fn is_on_cpu(&self) -> bool {
        self.device.kind() == DeviceKind::Cpu
    }

    pub(crate) fn is_emulated(&self) -> bool {
        self.device.kind() == DeviceKind::Emulator
    }

    pub(crate) fn limits(&self) -> Limits {
        self.device.backend().limits()
    }

    /// What the closures of a kernel cost, as the table of kernels says. Asking loads nothing.
    pub(crate) fn costs<K: Kernel>(&self) -> Costs {
        Costs::new(if self.is_on_cpu() { 0 } else { backend::costs_of(warpline_device::launch::key::<K>()) })
    }

    /// What making an item of `source` costs.
    pub(crate) fn cost_of<S: Source>(&self, source: S) -> Cost {
        // That puts the kernel in the table.
        KernelCall::new(&Weigh(source), 0);
        self.costs::<Weigh<S>>().source
    }

    /// Refuses an input that belongs to another device.
    pub(crate) fn accept(&self, device: &Device) -> Result<()> {
        self.device.accept(device)
    }

    /// Refuses to go on if the work is being recorded. It comes before anything that needs the host.
    pub(crate) fn needs_host(&self) -> Result<()> {
        if self.tape.is_none() { Ok(()) } else { Err(Error::WaitInRecording) }
    }

    /// Says that the device checks indices or offsets for this job, so it must wait to return their faults.
    pub(crate) fn checks_input(&self) {
        self.must_wait.set(self.tape.is_none());
    }

    /// Says that its closures get a table of so many `bytes`.
    pub(crate) fn note_table(&self, bytes: usize) {
        self.table_bytes.update(|sum| sum.saturating_add(bytes));
    }

    pub(crate) fn table_bytes(&self) -> usize {
        self.table_bytes.get()
    }

    /// Says that its closures may write memory.
    pub(crate) fn note_effects(&self) {
        self.has_effects.set(true);
    }

    /// Whether nobody can tell if it makes some items twice.
    pub(crate) fn is_pure(&self) -> bool {
        !self.has_effects.get()
    }

    /// Whether nobody can tell if it waits halfway, and makes some items again.
    pub(crate) fn can_retry(&self) -> bool {
        self.must_wait.get() && self.is_pure()
    }

    /// Leaves such faults to the next call that waits.
    pub(crate) fn defers_checks(&self) {
        self.must_wait.set(false);
    }

    pub(super) fn launched(&self, number: u64) {
        self.last_launch.set(number);
        self.has_launched.set(true);
        self.is_awaited.set(false);
        if self.must_wait.get() {
            self.checking_launches.borrow_mut().push(number);
        }
    }

    /// Waits for the job's work so far, and returns any failure up to it.
    pub(crate) fn wait(&self) -> Result<()> {
        self.needs_host()?;
        self.device.backend().synchronize()?;
        self.is_awaited.set(true);
        self.epoch.verdict(self.last_launch.get())
    }

    /// A way to wait for the job's work so far, later.
    pub(crate) fn ticket(&self) -> Result<Ticket> {
        self.needs_host()?;
        let end = self.device.backend().cuda().map(|stream| Event::after(stream.gpu, stream.handle)).transpose()?;
        Ok(Ticket { epoch: self.epoch.clone(), launch: self.last_launch.get(), end: end.map(Arc::new) })
    }

    /// Waits unless the job's work so far is certain to end well.
    pub(crate) fn wait_if_in_doubt(&self) -> Result<()> {
        if self.epoch.is_in_doubt() { self.wait() } else { self.needs_host() }
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        // A job that stops early may leave a kernel that writes its mailbox. It has ended even if the wait fails.
        if self.has_launched.get() && !self.is_awaited.get() && self.unread_slots.get() > 0 {
            self.device.backend().synchronize().ok();
        }
    }
}
