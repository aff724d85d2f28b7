//! Lazy outputs: what the steps after a kernel's own become on the device.
// An adaptor's unsafe methods only hand their own contract on to its inner sink.
#![allow(unsafe_op_in_unsafe_fn)]
#![allow(missing_docs, reason = "an adaptor's comment names its fields")]

mod adaptors;
mod scatter;
mod store;

pub use adaptors::{Calling, Clipped, Discard, Mapped, Present, Zipped};
pub use scatter::Scatter;
pub use store::{Compact, Store, Update};

/// Takes items by index. That may run a caller's closure, so kernels do it inside a guard.
pub trait Sink<T>: Copy + Send + Sync {
    /// The largest item that [`put_wide`](Self::put_wide) holds in registers.
    const WIDEST: usize = 0;

    /// Whether [`put_racing`](Self::put_racing) is allowed.
    const CAN_RACE: bool = false;
    /// Whether it writes what other blocks have read, so that their loads must be ordered before its stores.
    const OVERWRITES_SOURCE: bool = false;

    /// Takes item `index`.
    ///
    /// # Safety
    /// `index` is below the length that the host made room for, and no other thread puts it.
    unsafe fn put(&self, index: usize, item: T);

    /// Whether [`put_wide`](Self::put_wide) can take `count` items at `start`, and every `count` from there.
    #[inline(always)]
    fn is_aligned(&self, _start: usize, _count: usize) -> bool {
        true
    }

    /// Takes `item(0)` to `item(count - 1)`, each called at most once, as the items from `start` on.
    ///
    /// # Safety
    /// As for [`put`](Self::put). The items are aligned, and `count * WIDEST` bytes fit in `Registers`.
    #[inline(always)]
    unsafe fn put_wide(&self, start: usize, count: usize, item: impl Fn(usize) -> T) {
        for i in 0..count {
            self.put(start + i, item(i));
        }
    }

    /// [`put`](Self::put) by a single store, so that threads may put the same index.
    ///
    /// # Safety
    /// `CAN_RACE` holds, and `index` has room.
    #[inline(always)]
    unsafe fn put_racing(&self, index: usize, item: T) {
        self.put(index, item);
    }
}
