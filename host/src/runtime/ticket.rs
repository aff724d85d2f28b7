//! The end of a job that nobody has waited for yet.

use super::epoch::Epoch;
use crate::Result;
use crate::backend::cuda::Event;
use std::sync::Arc;

pub(crate) struct Ticket {
    pub(super) epoch: Arc<Epoch>,
    pub(super) launch: u64,
    /// None on the host devices, whose work is done when it has been queued.
    pub end: Option<Arc<Event>>,
}

impl Ticket {
    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_due(&self) -> bool {
        self.end.as_ref().is_none_or(|end| end.has_passed())
    }

    /// Waits for the job's work, and returns any failure up to it.
    pub fn wait(&self) -> Result<()> {
        self.end.as_ref().map_or(Ok(()), |end| end.wait())?;
        self.epoch.verdict(self.launch)
    }
}
