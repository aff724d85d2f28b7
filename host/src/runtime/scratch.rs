//! Memory that a job works in, with its type and its length.

use super::memory::layout_of;
use super::tape::Step;
use super::{Access, Allocation, Array, Job, RawSlice};
use crate::{Item, Result};
use std::marker::PhantomData;
use warpline_device::DevicePtr;

/// Items that a job may read and write: its own temporaries, or a vector's that it has bound.
///
/// All of them have been written, so a function that takes one can be safe.
#[derive(Clone, Copy)]
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub struct Scratch<'a, T> {
    start: DevicePtr<T>,
    len: usize,
    owner: PhantomData<&'a ()>,
}

impl<'a, T: Item> Scratch<'a, T> {
    /// # Safety
    /// The job may write the `len` items for as long as this lives. Each is written before it is read.
    pub(crate) unsafe fn new(start: DevicePtr<T>, len: usize) -> Self {
        Self { start, len, owner: PhantomData }
    }

    pub(crate) fn start(self) -> DevicePtr<T> {
        self.start
    }

    pub(crate) fn len(self) -> usize {
        self.len
    }

    /// As many items that take no memory.
    pub(crate) fn units(self) -> Scratch<'a, ()> {
        Scratch { start: self.start.cast(), len: self.len, owner: PhantomData }
    }
}

impl<'a, T: Item> RawSlice<'a, T> {
    /// Binds items that the caller has borrowed for writing.
    pub fn scratch(self, job: &Job) -> Result<Scratch<'a, T>> {
        // SAFETY: they are a vector's, and are bound.
        Ok(unsafe { Scratch::new(self.bind(job, Access::Change)?, self.len) })
    }
}

impl<T: Item> Array<T> {
    /// The items of an array that the job has made. Unlike a temporary, it can be freed before the job ends.
    pub(crate) fn scratch(&mut self) -> Scratch<'_, T> {
        // SAFETY: the array is borrowed for as long.
        unsafe { Scratch::new(self.start(), self.len()) }
    }

    /// The same items, which the job now keeps until it ends.
    pub(crate) fn into_scratch<'a>(self, job: &'a Job) -> Result<Scratch<'a, T>> {
        // SAFETY: a job holds on to each buffer that it has bound for a write.
        Ok(unsafe { Scratch::new(self.raw().bind(job, Access::Change)?, self.len()) })
    }
}

impl Job<'_> {
    /// Room for `len` items until the job ends.
    pub(crate) fn temporary<T>(&self, len: usize) -> Result<DevicePtr<T>> {
        // A recording's temporaries live in the order of its own stream.
        let stream = self.tape.map_or(self.device(), |(tape, _)| &tape.device);
        let allocation = Allocation::new(stream.backend(), layout_of::<T>(len)?)?;
        let start = allocation.start();
        self.temporaries.borrow_mut().push(allocation);
        Ok(start)
    }

    /// A [`temporary`](Self::temporary) that knows its length.
    ///
    /// # Safety
    /// Each item is written before it is read.
    pub(crate) unsafe fn uninit<T: Item>(&self, len: usize) -> Result<Scratch<'_, T>> {
        // SAFETY: by this method's contract, and the job keeps the memory.
        Ok(unsafe { Scratch::new(self.temporary(len)?, len) })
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
            None => unsafe { self.device().backend().zero(start.as_ptr(), bytes) }?,
        }
        Ok(())
    }
}
