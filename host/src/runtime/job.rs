//! One call's work on a stream: the buffers that it uses, its temporaries, and what becomes of its failures.

use super::buffer::Doubt;
use super::claims::Addresses;
use super::epoch::Epoch;
use super::memory::{Mailbox, layout_of};
use super::readers::ReadsEnd;
use super::stream::Queue;
use super::tape::{CpuWork, Position, Step};
use super::{Access, Allocation, Buffer, Tape, Ticket, trace};
use crate::backend::cuda::Event;
use crate::backend::{Backend, Limits, panics};
use crate::{Device, DeviceKind, Error, Item, Result};
use std::cell::{Cell, RefCell};
use std::mem;
use std::sync::Arc;
use warpline_device::sink::Store;
use warpline_device::{Costs, DevicePtr, Kernel};

/// One call's work.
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
    unread_slots: Cell<usize>,
    table_bytes: Cell<usize>,
    held: RefCell<Held>,
}

#[derive(Default)]
struct Held {
    written: Vec<(Arc<Buffer>, Access)>,
    /// The homes of its buffers, other than its own stream.
    followed: Vec<Device>,
    /// Those that must follow it in turn.
    followers: Vec<Device>,
    /// Buffers of other streams that it only reads.
    read: Vec<Arc<Buffer>>,
    temporaries: Vec<Allocation>,
    mailboxes: Vec<Mailbox>,
    /// The numbers of its launches, if it checks input. Other threads' may lie between them.
    checking_launches: Vec<u64>,
}

/// Where a kernel leaves one value for the host.
pub(crate) struct Slot<'a, T> {
    job: &'a Job<'a>,
    place: DevicePtr<T>,
}

impl<T: Item> Slot<'_, T> {
    pub(crate) fn sink(&self) -> Store<T> {
        Store(self.place)
    }

    /// Gives it a value for work that may put none. That work is not queued yet.
    pub(crate) fn preset(self, value: T) -> Self {
        // SAFETY: the mailbox is host memory, which no kernel knows yet.
        unsafe { self.place.write(0, value) };
        self
    }

    /// Waits for the value.
    ///
    /// # Safety
    /// It is preset, or work that puts it has been queued.
    pub(crate) unsafe fn wait(self) -> Result<T> {
        self.job.wait()?;
        self.job.unread_slots.update(|slots| slots - 1);
        // SAFETY: that work has ended well, and the job keeps the mailbox.
        Ok(unsafe { self.place.read(0) })
    }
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
        let [has_launched, is_awaited, must_wait, has_effects] = [false; 4].map(Cell::new);
        let ([unread_slots, table_bytes], last_launch, held) =
            ([0; 2].map(Cell::new), Cell::new(launches), RefCell::default());
        Ok(Self {
            device,
            tape,
            epoch,
            last_launch,
            has_launched,
            is_awaited,
            must_wait,
            has_effects,
            unread_slots,
            table_bytes,
            held,
        })
    }

    fn finish(self, outcome: Result<(), &Error>) -> Result<()> {
        if let Some((tape, start)) = self.tape {
            match outcome {
                Ok(()) => tape.contents.borrow_mut().temporaries.append(&mut self.held.borrow_mut().temporaries),
                Err(_) => tape.rewind(start),
            }
            return Ok(());
        }
        let is_owed = self.must_wait.get() && outcome.is_ok() && !self.is_awaited.get();
        let verdict = if is_owed { self.wait() } else { Ok(()) };
        let error = outcome.err().or(verdict.as_ref().err());
        let held = self.held.borrow();
        // This comes first, so that whoever sees a doubt below can wait for it on the buffer's home.
        let ordering = held.followers.iter().try_for_each(|home| home.backend().follow(self.device.backend()));
        // Streams that could not be ordered by events are ordered by a wait.
        let ordering =
            ordering.and(self.note_reads(&held.read)).inspect_err(|_| _ = self.device.backend().synchronize());
        let in_doubt = self.epoch.is_in_doubt() && self.has_launched.get();
        let doubt = in_doubt.then(|| Doubt { epoch: self.epoch.clone(), launch: self.last_launch.get() });
        let is_own_check = self.epoch.failed_launch().is_some_and(|launch| held.checking_launches.contains(&launch));
        for (buffer, access) in &held.written {
            match error {
                None => buffer.written(*access, doubt.clone()),
                // Bad input that this job found itself leaves its targets readable.
                Some(error) if is_own_check && !error.poisons() => {}
                Some(_) => buffer.written(Access::Change, doubt.clone()),
            }
        }
        ordering.and(verdict)
    }

    fn note_reads(&self, buffers: &[Arc<Buffer>]) -> Result<()> {
        if buffers.is_empty() {
            return Ok(());
        }
        let Some(end) = ReadsEnd::on(self.device.backend())? else { return Ok(()) };
        buffers.iter().try_for_each(|buffer| buffer.readers.add(buffer.home.backend(), &end))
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

    pub(crate) fn costs<K: Kernel>(&self) -> Result<Costs> {
        self.device.backend().costs(warpline_device::launch::key::<K>())
    }

    /// Refuses an input that belongs to another device.
    pub(crate) fn accept(&self, device: &Device) -> Result<()> {
        self.device.accept(device)
    }

    /// Makes these `addresses` of `buffer` ready for this job's launches.
    pub(super) fn bind(&self, buffer: &Arc<Buffer>, addresses: Addresses, access: Access) -> Result<()> {
        match self.tape {
            Some((tape, _)) => self.accept(&buffer.home).and_then(|()| tape.note_use(buffer, addresses, access)),
            None => buffer.claims.admit(&addresses, access, None).and_then(|()| self.order_with(buffer, access)),
        }
    }

    /// Orders this job with the other work on `buffer`, and refuses one that is poisoned.
    pub(super) fn order_with(&self, buffer: &Arc<Buffer>, access: Access) -> Result<()> {
        let (home, held) = (&buffer.home, &mut *self.held.borrow_mut());
        let is_among = |homes: &[Device]| homes.iter().any(|other| other.is_same_stream(home));
        if access != Access::Read {
            buffer.await_readers()?;
        }
        if !home.is_same_stream(self.device) {
            // The home stream may have been told to wait for readers since this job last followed it. A write must
            // come after those readers, so it follows the home stream again.
            if access != Access::Read || !is_among(&held.followed) {
                self.accept(home)?;
                self.device.backend().follow(home.backend())?;
                held.followed.push(home.clone());
            }
            if access == Access::Read && buffer.is_own() {
                held.read.push(buffer.clone());
            } else if !is_among(&held.followers) {
                held.followers.push(home.clone());
            }
        }
        // Within an epoch the device itself cancels what follows a failure. Across epochs the host must know.
        let doubts = if access == Access::Overwrite { Vec::new() } else { buffer.doubts() };
        for Doubt { epoch, launch } in doubts.iter().filter(|doubt| !Arc::ptr_eq(&doubt.epoch, &self.epoch)) {
            if epoch.failure_by(u64::MAX).is_none() {
                home.backend().synchronize()?;
            }
            if let Some(cause) = epoch.settle(*launch) {
                return Err(Error::poisoned_by(cause.clone()));
            }
        }
        if access != Access::Read {
            held.written.push((buffer.clone(), access));
        }
        Ok(())
    }

    /// Room for `len` items until the job ends.
    pub(crate) fn temporary<T>(&self, len: usize) -> Result<DevicePtr<T>> {
        Ok(self.keep(Allocation::new(self.allocator(), layout_of::<T>(len)?)?))
    }

    /// A [`temporary`](Self::temporary) of zero bytes.
    pub(crate) fn zeroed<T>(&self, len: usize) -> Result<DevicePtr<T>> {
        let start = self.temporary::<T>(len)?;
        // SAFETY: the job owns that many.
        unsafe { self.zero(start.cast(), len * size_of::<T>()) }.map(|()| start)
    }

    /// Queues the zeroing of `bytes`, which a failure does not cancel.
    ///
    /// # Safety
    /// They are a temporary's, or of a vector that the job has made.
    pub(crate) unsafe fn zero(&self, start: DevicePtr<u8>, bytes: usize) -> Result<()> {
        match self.tape {
            Some((tape, _)) => tape.push(Step::Zero { start, bytes }),
            // SAFETY: by this method's contract.
            None => unsafe { self.device.backend().zero(start.as_ptr(), bytes) }?,
        }
        Ok(())
    }

    /// The stream in whose order its temporaries live.
    fn allocator(&self) -> &Arc<Backend> {
        self.tape.map_or(self.device, |(tape, _)| &tape.device).backend()
    }

    /// Refuses to go on if the work is being recorded. It comes before anything that needs the host.
    pub(crate) fn needs_host(&self) -> Result<()> {
        if self.tape.is_none() { Ok(()) } else { Err(Error::WaitInRecording) }
    }

    fn keep<T>(&self, allocation: Allocation) -> DevicePtr<T> {
        let start = allocation.start();
        self.held.borrow_mut().temporaries.push(allocation);
        start
    }

    pub(crate) fn slot<T>(&self) -> Result<Slot<'_, T>> {
        self.needs_host()?;
        let mailbox = Mailbox::new(self.device.backend(), layout_of::<T>(1)?)?;
        let place = mailbox.start();
        self.held.borrow_mut().mailboxes.push(mailbox);
        self.unread_slots.update(|slots| slots + 1);
        Ok(Slot { job: self, place })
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

    /// Locks the stream. Do not wait while holding this.
    pub(crate) fn queue(&self) -> Queue<'_> {
        self.device.stream.queue(self)
    }

    /// [`Queue::launch`], for a kernel that needs none of the stream's scratch.
    ///
    /// # Safety
    /// As there.
    pub(crate) unsafe fn launch<K: Kernel>(&self, kernel: K, blocks: usize) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe { self.queue().launch(kernel, blocks) }
    }

    /// The CPU device's launch of the primitive `name` on `len` items: runs `work` unless earlier work has failed, and
    /// keeps its failure for the next wait. The stream is not locked meanwhile, since rayon may run other callers' jobs
    /// on this thread.
    ///
    /// # Safety
    /// As for a kernel, `work` holds no reference, and the job has bound or owns all memory that it names.
    pub(crate) unsafe fn on_cpu(
        &self,
        name: &'static str,
        len: usize,
        work: impl Fn() -> Result<()> + Item,
    ) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { self.run_or_record(name, len, Box::new(work)) }
    }

    unsafe fn run_or_record(&self, name: &'static str, len: usize, work: Box<CpuWork<'_>>) -> Result<()> {
        let Some((tape, _)) = self.tape else { return self.on_cpu_now(name, len, work) };
        // SAFETY: it borrows nothing but memory that the tape keeps.
        let work = unsafe { mem::transmute::<Box<CpuWork<'_>>, Box<CpuWork<'static>>>(work) };
        tape.push(Step::OnCpu { name, len, work });
        Ok(())
    }

    /// [`on_cpu`](Self::on_cpu) for a caller's own work, which may borrow, and so cannot be recorded.
    pub(crate) fn on_cpu_now(&self, name: &str, len: usize, work: impl FnOnce() -> Result<()>) -> Result<()> {
        Tape::refuse("on the CPU device, `launch_or`")?;
        let is_cancelled = self.epoch.failure_by(u64::MAX).is_some();
        let failure = if is_cancelled { None } else { trace::timed_on_cpu(name, len, || panics::catch(work)?).err() };
        self.queue().ran_on_host(failure);
        Ok(())
    }

    pub(super) fn launched(&self, number: u64) {
        self.last_launch.set(number);
        self.has_launched.set(true);
        self.is_awaited.set(false);
        if self.must_wait.get() {
            self.held.borrow_mut().checking_launches.push(number);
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
        let end = self.device.backend().cuda().map(|stream| Event::after(stream.gpu, stream.handle())).transpose()?;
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
