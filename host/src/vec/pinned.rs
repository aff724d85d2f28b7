use super::{DeviceSlice, Pending};
use crate::backend::cuda::Event;
use crate::backend::{Transfer, lock};
use crate::runtime::{Access, Job, Mailbox, Ticket, layout_of};
use crate::{Device, Error, Item, Result};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, slice};

/// Items in host memory that a GPU can copy by itself, at the bus's full speed and while the host goes on.
///
/// It is a slice to the host. Changing or dropping it first waits for the copies that still use it. Pinning is slow, and
/// takes memory from the whole system, so make a few and keep them. The memory of a dropped one serves the next, until
/// [`Device::trim_pool`] gives it back.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let (mut x, host) = (device.upload(&[0; 3])?, device.pinned([1, 2, 3])?);
/// x.copy_from_pinned(&host)?;
/// x.update(|x| 10 * x)?;
/// let pending = x.copy_to_pinned(host)?; // nothing has waited
/// assert_eq!(*pending.wait()?, [10, 20, 30]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub struct PinnedVec<T> {
    memory: Mailbox,
    len: usize,
    /// The ends of the copies that may still use it.
    copies: Mutex<Vec<Arc<Event>>>,
    device: Device,
    items: PhantomData<T>,
}

impl Device {
    /// `items` in pinned memory, for copies to and from this device.
    ///
    /// ```
    /// let zeros = warpline::Device::best()?.pinned(std::iter::repeat_n(0.0f32, 1000))?;
    /// assert_eq!(zeros.len(), 1000);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn pinned<T: Item>(
        &self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) -> Result<PinnedVec<T>> {
        let items = items.into_iter();
        // SAFETY: it keeps only the items that are written, however many the iterator had promised.
        unsafe {
            let mut pinned = PinnedVec::<T>::uninit(self, items.len())?;
            let start = pinned.start();
            pinned.len = (0..pinned.len).zip(items).fold(0, |_, (index, item)| {
                start.add(index).write(item);
                index + 1
            });
            Ok(pinned)
        }
    }
}

impl<T> PinnedVec<T> {
    /// # Safety
    /// Each item must be written before it is read.
    pub(super) unsafe fn uninit(device: &Device, len: usize) -> Result<Self> {
        let memory = Mailbox::new(device.backend(), layout_of::<T>(len)?)?;
        Ok(Self { memory, len, copies: Mutex::default(), device: device.clone(), items: PhantomData })
    }

    fn start(&self) -> *mut T {
        self.memory.start().as_ptr()
    }

    /// Queues a copy to or from the items, and remembers its end. The other side is the job's, and has as many.
    unsafe fn copy(&self, job: &Job, to: *mut T, from: *const T) -> Result<Ticket> {
        // SAFETY: by this method's contract.
        unsafe { job.device().backend().copy(Transfer::Pinned, to.cast(), from.cast(), self.len * size_of::<T>()) }?;
        // Without its end, only a wait makes the memory safe to give up.
        let ticket = job.ticket().inspect_err(|_| _ = job.device().backend().synchronize())?;
        let mut copies = lock(&self.copies);
        copies.retain(|end| !end.has_passed());
        copies.extend(ticket.end.clone());
        Ok(ticket)
    }

    fn admit(&self, job: &Job, len: usize) -> Result<()> {
        job.needs_host().and(job.accept(&self.device)).and(Error::unless_equal(len, self.len))
    }

    /// Puts the job's work after the copies so far, which may be on other streams.
    fn follow_copies(&self, job: &Job) -> Result<()> {
        let Some(stream) = job.device().backend().cuda() else { return Ok(()) };
        lock(&self.copies).iter().try_for_each(|end| end.precede(stream.handle))
    }

    fn await_copies(&mut self) {
        // A copy has ended even if the wait for it fails.
        self.copies.get_mut().unwrap_or_else(PoisonError::into_inner).drain(..).for_each(|end| _ = end.wait());
    }
}

impl<T: Item + 'static> DeviceSlice<'_, T> {
    /// Starts to copy the items over `items`, which must be as many, and gives those back when it has ended.
    pub fn copy_to_pinned(&self, items: PinnedVec<T>) -> Result<Pending<PinnedVec<T>>> {
        let ticket = Job::run(self.device(), |job| {
            items.admit(job, self.len())?;
            items.follow_copies(job)?;
            let start = self.0.bind(job, Access::Read)?;
            // SAFETY: the lengths are equal. Nobody sees the items again unless a wait finds that they are whole.
            unsafe { items.copy(job, items.start(), start.as_ptr()) }
        })?;
        Ok(Pending::new(ticket, items))
    }
}

writable_methods! {
    /// Replaces the items by `items`, which must be as many, without waiting.
    pub fn copy_from_pinned(&mut self, items: &PinnedVec<T>) -> Result<()> {
        Job::run(self.device(), |job| {
            items.admit(job, self.len())?;
            let start = self.raw().bind(job, Access::Overwrite)?;
            // SAFETY: the lengths are equal, and `items` stay as they are until the copy has ended.
            unsafe { items.copy(job, start.as_ptr(), items.start()) }.map(drop)
        })
    }

    /// Starts to copy the items over `items`, which must be as many, and gives those back when it has ended.
    pub fn copy_to_pinned(&self, items: PinnedVec<T>) -> Result<Pending<PinnedVec<T>>> {
        self.slice(..).copy_to_pinned(items)
    }
}

impl<T> Deref for PinnedVec<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the items are written, and a copy that writes them owns the vector meanwhile.
        unsafe { slice::from_raw_parts(self.start(), self.len) }
    }
}

impl<T> DerefMut for PinnedVec<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.await_copies();
        // SAFETY: the items are written, and no copy is left that uses them.
        unsafe { slice::from_raw_parts_mut(self.start(), self.len) }
    }
}

impl<T> Drop for PinnedVec<T> {
    fn drop(&mut self) {
        self.await_copies();
    }
}

impl<T: fmt::Debug> fmt::Debug for PinnedVec<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(formatter)
    }
}
