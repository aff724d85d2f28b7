//! Queuing a job's kernels, or the CPU device's work in their place.

use super::stream::Queue;
use super::tape::{CpuWork, Step};
use super::trace::Label;
use super::{Job, Tape, trace};
use crate::backend::panics;
use crate::{Item, Result};
use std::any::type_name_of_val;
use std::mem;
use warpline_device::Kernel;

/// A method that suits its input, and is not queued yet. Preparing one has no effect.
#[must_use = "nothing runs until it is launched"]
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub struct Prepared<'a>(Box<dyn FnOnce() -> Result<()> + 'a>);

impl<'a> Prepared<'a> {
    pub fn new(launch: impl FnOnce() -> Result<()> + 'a) -> Self {
        Self(Box::new(launch))
    }

    pub fn launch(self) -> Result<()> {
        self.0()
    }
}

impl Job<'_> {
    /// Locks the stream. Do not wait while holding this.
    pub(crate) fn queue(&self) -> Queue<'_> {
        self.device().stream.queue(self)
    }

    /// [`Queue::launch`], for a kernel that needs none of the stream's scratch.
    ///
    /// # Safety
    /// As there.
    pub(crate) unsafe fn launch<K: Kernel>(&self, kernel: K, blocks: usize) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe { self.queue().launch(kernel, blocks) }
    }

    /// [`launch`](Self::launch), for later.
    ///
    /// # Safety
    /// As there.
    pub(crate) unsafe fn prepare<'a>(&'a self, kernel: impl Kernel + 'a, blocks: usize) -> Prepared<'a> {
        // SAFETY: by this method's contract.
        Prepared::new(move || unsafe { self.launch(kernel, blocks) })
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
        let label = Label { name, type_name: type_name_of_val(&work) };
        // SAFETY: by this method's contract.
        unsafe { self.run_or_record(label, len, Box::new(work)) }
    }

    unsafe fn run_or_record(&self, label: Label, len: usize, work: Box<CpuWork<'_>>) -> Result<()> {
        let Some((tape, _)) = self.tape else { return self.on_cpu_now(label, len, work) };
        // SAFETY: it borrows nothing but memory that the tape keeps.
        let work = unsafe { mem::transmute::<Box<CpuWork<'_>>, Box<CpuWork<'static>>>(work) };
        tape.push(Step::OnCpu { label, len, work });
        Ok(())
    }

    /// [`on_cpu`](Self::on_cpu) for a caller's own work, which may borrow, and so cannot be recorded.
    pub(crate) fn on_cpu_now(&self, label: Label, len: usize, work: impl FnOnce() -> Result<()>) -> Result<()> {
        Tape::refuse("on the CPU device, `launch_or`")?;
        let is_cancelled = self.epoch.failure_by(u64::MAX).is_some();
        let failure = if is_cancelled { None } else { trace::timed_on_cpu(label, len, || panics::catch(work)?).err() };
        self.queue().ran_on_host(failure);
        Ok(())
    }
}
