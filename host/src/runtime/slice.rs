use super::claims::{Addresses, WHOLE};
use super::{Access, Buffer, Job};
use crate::Result;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;
use warpline_device::DevicePtr;

/// A stretch of a buffer. Whoever wraps it says whether it may be written.
pub(crate) struct RawSlice<'a, T> {
    pub buffer: &'a Arc<Buffer>,
    pub start: DevicePtr<T>,
    pub len: usize,
    /// Whether it has all items of its vector.
    pub is_whole: bool,
}

impl<T> RawSlice<'_, T> {
    /// Readies the items for `job`. `Overwrite` is of these items, which may not be all of the vector's.
    pub fn bind(self, job: &Job, access: Access) -> Result<DevicePtr<T>> {
        let access = if access == Access::Overwrite && !self.is_whole { Access::Change } else { access };
        job.bind(self.buffer, self.addresses(), access)?;
        Ok(self.start)
    }

    /// Readies the items for a write on their own stream that no job tracks: another library's, or one that cannot fail.
    pub fn prepare_untracked_write(self) -> Result<()> {
        self.buffer.claims.admit(&self.addresses(), Access::Change, None)?;
        self.buffer.await_readers()
    }

    pub(super) fn addresses(self) -> Addresses {
        let start = self.start.as_ptr().addr();
        if self.is_whole { WHOLE } else { start..start + self.len * size_of::<T>() }
    }

    #[track_caller]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Self {
        let bounds: (Bound<usize>, Bound<usize>) = (range.start_bound().cloned(), range.end_bound().cloned());
        // Indexing a slice of units makes std check the range, and panic in its own words.
        let units = &[(); usize::MAX][..self.len];
        let len = units[bounds].len();
        let skipped = self.len - units[(bounds.0, Bound::Unbounded)].len();
        Self { start: self.start.offset(skipped), len, is_whole: self.is_whole && len == self.len, ..self }
    }
}

impl<T> Clone for RawSlice<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for RawSlice<'_, T> {}
