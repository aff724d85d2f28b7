use crate::sink::Sink;
use crate::{Shared, SharedMemory, Thread, WARP};

/// Shared memory in which a block packs the items that it keeps, to write them out side by side.
#[derive(Clone, Copy)]
pub(crate) struct Packed<T>(Shared<T>);

impl<T: Copy> Packed<T> {
    /// Padding keeps threads that keep all their items out of each other's banks.
    #[inline(always)]
    const fn slot(rank: u32) -> usize {
        (rank + rank / WARP as u32) as usize
    }

    pub const fn size(len: usize) -> usize {
        SharedMemory::size_of::<T>(Self::slot(len as u32))
    }

    #[inline(always)]
    pub fn take(shared: &mut SharedMemory, len: usize) -> Self {
        Self(shared.take(Self::slot(len as u32)))
    }

    /// # Safety
    /// As for [`Shared::read`].
    #[inline(always)]
    pub unsafe fn read(self, rank: u32) -> T {
        // SAFETY: by this method's contract.
        unsafe { self.0.read(Self::slot(rank)) }
    }

    /// # Safety
    /// As for [`Shared::write`].
    #[inline(always)]
    pub unsafe fn write(self, rank: u32, item: T) {
        // SAFETY: by this method's contract.
        unsafe { self.0.write(Self::slot(rank), item) }
    }

    /// Puts the `len` items from rank `first` on at the indices from `start` on. The whole block calls it.
    ///
    /// # Safety
    /// They were written before a barrier, and the sink has room.
    #[inline(always)]
    pub unsafe fn drain(self, thread: Thread<'_>, first: u32, len: u32, sink: &impl Sink<T>, start: usize) {
        let threads = (thread.warps() * WARP) as u32;
        // Each warp's stores then cover whole sectors.
        let skew = (start % WARP) as u32;
        let mut offset = thread.index() as u32 + if (thread.index() as u32) < skew { threads } else { 0 } - skew;
        thread.guard(|| {
            while offset < len {
                // SAFETY: by this method's contract.
                unsafe { sink.put(start + offset as usize, self.read(first + offset)) };
                offset += threads;
            }
        });
    }
}
