use super::Sink;
use crate::DevicePtr;
use crate::atomic::fetch_or;
use crate::fault::{Failure, fail};
use crate::instruction::load_stale;

/// Takes `(index, item)` pairs and puts each item at its index, which must be below `len`.
///
/// Of the items for one index, exactly one whole item stays. Where a single store cannot ensure that, the first thread
/// to set the place's bit in `claims` writes it.
#[derive(Clone, Copy, Debug)]
pub struct Scatter<K> {
    pub inner: K,
    pub len: usize,
    /// `len` cleared bits in whole lines of 1,024, unless `K::CAN_RACE`.
    pub claims: DevicePtr<u32>,
}

impl<T, K: Sink<T>> Sink<(usize, T)> for Scatter<K> {
    /// Never: neighbouring threads then take neighbouring items, which keeps nearly sorted stores adjacent.
    #[inline(always)]
    fn is_aligned(&self, _: usize, _: usize) -> bool {
        false
    }

    #[inline(always)]
    unsafe fn put(&self, _: usize, (index, item): (usize, T)) {
        if index >= self.len {
            fail(Failure::SCATTER_INDEX, index, self.len);
        }
        if K::CAN_RACE {
            return self.inner.put_racing(index, item);
        }
        // Reading first spares a place that many items name their updates, which the memory takes one by one.
        // A bit is never cleared, so an old word can only cost an update.
        // Neighbouring places have neighbouring words, which a warp updates at once.
        let (word, bit) = (self.claims.as_ptr().add(index / 1024 * 32 + index % 32), 1 << (index / 32 % 32));
        if load_stale(word) & bit == 0 && fetch_or(word, bit) & bit == 0 {
            self.inner.put(index, item);
        }
    }
}
