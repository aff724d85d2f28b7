use super::Job;
use super::memory::{Mailbox, layout_of};
use crate::{Item, Result};
use warpline_device::DevicePtr;
use warpline_device::sink::Store;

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

impl Job<'_> {
    pub(crate) fn slot<T>(&self) -> Result<Slot<'_, T>> {
        self.needs_host()?;
        let mailbox = Mailbox::new(self.device().backend(), layout_of::<T>(1)?)?;
        let place = mailbox.start();
        self.mailboxes.borrow_mut().push(mailbox);
        self.unread_slots.update(|slots| slots + 1);
        Ok(Slot { job: self, place })
    }
}
