use super::{Buffer, Device, RawSlice};
use crate::Result;
use std::marker::PhantomData;
use std::sync::Arc;
use warpline_device::DevicePtr;

/// Items that own their buffer: a `DeviceVec` without its methods.
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub struct Array<T> {
    buffer: Arc<Buffer>,
    len: usize,
    items: PhantomData<T>,
}

impl<T> Array<T> {
    /// # Safety
    /// Each item must be written before it is read.
    pub(crate) unsafe fn uninit(device: &Device, len: usize) -> Result<Self> {
        // SAFETY: the buffer is new, and has room for the items.
        Ok(unsafe { Self::over(Buffer::new::<T>(device, len)?, len) })
    }

    /// # Safety
    /// `buffer` holds `len` items, and is no other array's.
    pub(crate) unsafe fn over(buffer: Arc<Buffer>, len: usize) -> Self {
        Self { buffer, len, items: PhantomData }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        if len < self.len {
            self.len = len;
            self.buffer.note_shrunk();
        }
    }

    /// The items that it has room for. Another library's memory has none to spare.
    pub(crate) fn capacity(&self) -> usize {
        self.buffer.own_bytes().map_or(self.len, |bytes| bytes.checked_div(size_of::<T>()).unwrap_or(usize::MAX))
    }

    /// # Safety
    /// The first `len` items are written, by work that cannot fail.
    pub(crate) unsafe fn set_len(&mut self, len: usize) {
        self.len = len;
    }

    /// The same memory as `len` items of another type.
    ///
    /// # Safety
    /// The items' bytes hold that many valid ones, which are aligned there.
    pub(crate) unsafe fn cast<U>(self, len: usize) -> Array<U> {
        // SAFETY: by this method's contract, and this array ends here.
        unsafe { Array::over(self.buffer.clone(), len) }
    }

    pub(crate) fn start(&self) -> DevicePtr<T> {
        self.buffer.start()
    }

    pub(crate) fn raw(&self) -> RawSlice<'_, T> {
        RawSlice { buffer: &self.buffer, start: self.start(), len: self.len, is_whole: true }
    }
}

impl<T> Drop for Array<T> {
    fn drop(&mut self) {
        self.buffer.note_shrunk();
    }
}
