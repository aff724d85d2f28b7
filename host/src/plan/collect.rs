//! From a plan to a vector.

use super::{Count, Dense, Plan};
use crate::runtime::{Access, Job};
use crate::{DeviceVec, Item, Result, primitives};
use warpline_device::DevicePtr;
use warpline_device::sink::{Sink, Store};
use warpline_device::source::Slice;

pub(crate) fn collect<P: Plan>(plan: P, job: &Job) -> Result<DeviceVec<P::Item>> {
    // SAFETY: there is room for all that may come, and the vector is cut to what came.
    unsafe {
        let items = DeviceVec::uninit(job.device(), plan.count().bound())?;
        let count = collect_counted(plan, job, Store(items.raw().bind(job, Access::Overwrite)?))?;
        items.fitted(job, count)
    }
}

/// Drives `plan` into `sink`, and gives the number of items. It waits only if the data decides that.
///
/// # Safety
/// As for [`Plan::drive`].
pub(crate) unsafe fn collect_counted<P: Plan>(plan: P, job: &Job, sink: impl Sink<P::Item>) -> Result<usize> {
    let (count, slot) = match plan.count() {
        Count::Exact(count) => (count, None),
        Count::AtMost(bound) => (bound, Some(job.slot()?)),
    };
    // One call for both cases compiles one kernel. A plan whose count is exact never puts it.
    let count_sink = slot.as_ref().map_or(Store(DevicePtr::new(std::ptr::null_mut())), |slot| slot.sink());
    // SAFETY: by this function's contract, and a plan whose count is not exact puts it.
    unsafe {
        plan.drive(job, sink, count_sink)?;
        slot.map_or(Ok(count), |slot| slot.wait())
    }
}

impl<T: Item> DeviceVec<T> {
    /// The first `len` items, moved to a smaller allocation if that frees much.
    pub(crate) fn fitted(mut self, job: &Job, len: usize) -> Result<Self> {
        const NEGLIGIBLE_BYTES: usize = 64 << 10;
        let is_wasteful = len < self.len() / 4 && self.len() * size_of::<T>() > NEGLIGIBLE_BYTES;
        self.truncate(len);
        // SAFETY: the copy fills it.
        if is_wasteful { unsafe { self.with_room(job, len) } } else { Ok(self) }
    }

    /// A copy with `len` items, of which those past this vector's own are not initialised.
    ///
    /// # Safety
    /// This vector is on the job's stream and has at most `len` items. The rest are written before they are read.
    pub(crate) unsafe fn with_room(&self, job: &Job, len: usize) -> Result<Self> {
        // SAFETY: by this function's contract.
        unsafe {
            let copy = Self::uninit(job.device(), len)?;
            let items = Dense { source: Slice(self.raw().start), len: self.len() };
            primitives::copy(job, items, copy.raw().bind(job, Access::Overwrite)?)?;
            Ok(copy)
        }
    }
}
