//! A stream's record of its first failure.
//!
//! Launches are numbered. Once one fails, the later ones of its epoch do nothing, and what any of them was to write is
//! poisoned. When the failure has been returned, the stream starts a new epoch; the old one lives on in the vectors
//! that it poisoned.

use super::Allocation;
use super::memory::{Mailbox, layout_of};
use crate::backend::Backend;
use crate::{Error, Result};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use warpline_device::DevicePtr;
use warpline_device::fault::{Report, Watch};

pub(crate) struct Epoch {
    backend: Arc<Backend>,
    failed: Allocation,
    report: Mailbox,
    /// The failed launch and its error, once the host knows of them.
    failure: OnceLock<(u64, Error)>,
    is_returned: AtomicBool,
    /// The last launch that can fail.
    fallible: AtomicU64,
    /// The last launch that is known to have ended well.
    settled: AtomicU64,
}

impl Epoch {
    pub fn new(backend: &Arc<Backend>) -> Result<Self> {
        let report = Mailbox::new(backend, layout_of::<Report>(1)?)?;
        // SAFETY: the mailbox has room, and no kernel knows it yet.
        unsafe { report.start().write(0, Report::default()) };
        Ok(Self {
            backend: backend.clone(),
            failed: Allocation::zeroed(backend, layout_of::<u64>(1)?)?,
            report,
            failure: OnceLock::new(),
            is_returned: AtomicBool::new(false),
            fallible: AtomicU64::new(0),
            settled: AtomicU64::new(0),
        })
    }

    /// What the launch numbered `launch` is told. The stream's lock is held.
    pub fn watch(&self, launch: u64, generation: u32, can_fail: bool) -> Watch {
        let is_in_doubt = self.is_in_doubt();
        if can_fail {
            self.fallible.store(launch.max(self.fallible.load(Relaxed)), Relaxed);
        }
        let (gpu, failed, report) = (self.backend.gpu_number(), self.failed.start(), self.report.start());
        Watch { gpu, is_in_doubt, generation, failed, report, launch }
    }

    /// Where the device keeps the number of the first launch that failed.
    pub fn failed_word(&self) -> DevicePtr<u64> {
        self.failed.start()
    }

    /// Says that another library's graph holds a launch, which may therefore fail at any later time.
    pub fn stay_in_doubt(&self) {
        self.fallible.store(u64::MAX, Relaxed);
    }

    /// Whether a launch has failed or still may.
    pub fn is_in_doubt(&self) -> bool {
        self.fallible.load(Relaxed) > self.settled.load(Relaxed) || self.failure.get().is_some()
    }

    /// Keeps a failure that the host saw itself, if it is the first. The stream's lock is held.
    pub fn record(&self, launch: u64, error: Error) {
        self.failure.get_or_init(|| (launch, error));
    }

    /// The failure of a launch up to `launch`, if there is one so far.
    pub fn failure_by(&self, launch: u64) -> Option<&Error> {
        let (failed, error) = self.failure.get().or_else(|| self.read_report())?;
        (*failed <= launch).then_some(error)
    }

    /// The number of the launch that is known to have failed.
    pub fn failed_launch(&self) -> Option<u64> {
        self.failure.get().map(|&(launch, _)| launch)
    }

    fn read_report(&self) -> Option<&(u64, Error)> {
        self.backend.cuda()?;
        // SAFETY: the mailbox is alive and holds only words, each of which the GPU writes once and whole.
        let report = unsafe { self.report.start::<Report>().as_ptr().read_volatile() };
        report.is_whole().then(|| self.failure.get_or_init(|| (report.launch, Error::of_failure(report.failure))))
    }

    /// Notes that the launches up to `launch` have ended, and gives their failure.
    pub fn settle(&self, launch: u64) -> Option<&Error> {
        let failure = self.failure_by(launch);
        if failure.is_none() {
            self.settled.fetch_max(launch, Relaxed);
        }
        failure
    }

    pub fn is_settled(&self, launch: u64) -> bool {
        launch <= self.settled.load(Relaxed)
    }

    /// [`settle`](Self::settle)s `launch`. The first who asks gets its failure, and anyone else the reason why their work
    /// was cancelled.
    pub fn verdict(&self, launch: u64) -> Result<()> {
        let Some(error) = self.settle(launch).cloned() else { return Ok(()) };
        Err(if self.is_returned.swap(true, AcqRel) { Error::poisoned_by(error) } else { error })
    }

    pub fn is_over(&self) -> bool {
        self.is_returned.load(Acquire)
    }
}

impl Drop for Epoch {
    fn drop(&mut self) {
        // A kernel that may yet fail still needs the mailbox. It has ended even if the wait fails.
        if self.is_in_doubt() && self.failure.get().is_none() {
            self.backend.synchronize().ok();
        }
    }
}
