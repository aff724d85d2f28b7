//! Ordering a job with the other work on its buffers.

use super::buffer::Doubt;
use super::claims::Addresses;
use super::readers::ReadsEnd;
use super::{Access, Buffer, Job};
use crate::{Device, Error, Result};
use std::sync::Arc;

/// The buffers that a job uses.
#[derive(Default)]
pub(super) struct Bindings {
    pub written: Vec<(Arc<Buffer>, Access)>,
    /// The homes of its buffers, other than its own stream.
    followed: Vec<Device>,
    /// Those that must follow it in turn.
    followers: Vec<Device>,
    /// Buffers of other streams that it only reads.
    read: Vec<Arc<Buffer>>,
}

impl Bindings {
    /// Orders the later work on the buffers after what the job has queued on `device`.
    pub fn release(&self, device: &Device) -> Result<()> {
        let ordering = self.followers.iter().try_for_each(|home| home.backend().follow(device.backend()));
        // Streams that could not be ordered by events are ordered by a wait.
        ordering.and(self.note_reads(device)).inspect_err(|_| _ = device.backend().synchronize())
    }

    fn note_reads(&self, device: &Device) -> Result<()> {
        if self.read.is_empty() {
            return Ok(());
        }
        let Some(end) = ReadsEnd::on(device.backend())? else { return Ok(()) };
        self.read.iter().try_for_each(|buffer| buffer.readers.add(buffer.home.backend(), &end))
    }
}

impl Job<'_> {
    /// Makes these `addresses` of `buffer` ready for this job's launches.
    pub(super) fn bind(&self, buffer: &Arc<Buffer>, addresses: Addresses, access: Access) -> Result<()> {
        match self.tape {
            Some((tape, _)) => self.accept(&buffer.home).and_then(|()| tape.note_use(buffer, addresses, access)),
            None => buffer.claims.admit(&addresses, access, None).and_then(|()| self.order_with(buffer, access)),
        }
    }

    /// Orders this job with the other work on `buffer`, and refuses one that is poisoned.
    pub(super) fn order_with(&self, buffer: &Arc<Buffer>, access: Access) -> Result<()> {
        let (home, bound) = (&buffer.home, &mut *self.bindings.borrow_mut());
        let is_among = |homes: &[Device]| homes.iter().any(|other| other.is_same_stream(home));
        if access != Access::Read {
            buffer.await_readers()?;
        }
        if !home.is_same_stream(self.device()) {
            // The home stream may have been told to wait for readers since this job last followed it. A write must
            // come after those readers, so it follows the home stream again.
            if access != Access::Read || !is_among(&bound.followed) {
                self.accept(home)?;
                self.device().backend().follow(home.backend())?;
                bound.followed.push(home.clone());
            }
            if access == Access::Read && buffer.is_own() {
                bound.read.push(buffer.clone());
            } else if !is_among(&bound.followers) {
                bound.followers.push(home.clone());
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
            bound.written.push((buffer.clone(), access));
        }
        Ok(())
    }
}
