//! The engines that carry bytes between ranks. Each does one thing: it exchanges a batch of point-to-point messages.

#[cfg(feature = "mpi")]
mod mpi;
mod nccl;
mod nccl_api;
mod threads;
mod through_gpu;

#[cfg(feature = "mpi")]
pub(crate) use self::mpi::Mpi;
pub(crate) use nccl::Nccl;
pub(crate) use nccl_api::{Id, load as load_nccl};
pub(crate) use threads::Threads;
pub(crate) use through_gpu::ThroughGpu;

use crate::Result;
use std::thread;
use std::time::{Duration, Instant};

/// Bytes that go to another rank, or room for bytes that come from it.
#[derive(Clone, Copy)]
pub(crate) struct Message {
    pub peer: usize,
    pub start: *mut u8,
    pub bytes: usize,
}

impl Message {
    pub fn new<T>(peer: usize, start: *const T, len: usize) -> Self {
        Self { peer, start: start.cast_mut().cast(), bytes: len * size_of::<T>() }
    }

    /// A message for each rank and length, one after another from `start`.
    pub fn in_a_row<T>(start: *mut T, lens: &[(usize, usize)]) -> impl Iterator<Item = Self> {
        lens.iter().scan(start, |next, &(peer, len)| {
            let message = Self::new(peer, *next, len);
            *next = next.wrapping_add(len);
            Some(message)
        })
    }

    /// The message cut into pieces of at most `most_bytes`.
    pub fn pieces(self, most_bytes: usize) -> impl Iterator<Item = Self> {
        let piece =
            move |done| Self { start: self.start.wrapping_add(done), bytes: most_bytes.min(self.bytes - done), ..self };
        (0..self.bytes).step_by(most_bytes).map(piece)
    }
}

/// One rank's messages in one exchange. None is empty, and none is to or from the rank itself.
pub(crate) struct Mail {
    pub sends: Vec<Message>,
    pub receives: Vec<Message>,
    pub timeout: Duration,
}

/// A connection between the memories of the ranks' hosts.
pub(crate) trait Link {
    /// Starts every message, calls `meanwhile` once, and waits for the messages. Those between two ranks keep their
    /// order. After an error the link must not be used again.
    ///
    /// # Safety
    /// Each send has a receive of the same length on its rank. The messages' memory is valid and otherwise unused
    /// until this returns, and that of the receives for ever if it fails. `meanwhile` does not unwind.
    unsafe fn exchange(&self, mail: &Mail, meanwhile: &mut dyn FnMut()) -> Result<()>;

    /// Says that the other ranks can no longer be reached, so that dropping the link must not wait for them.
    fn abandon(&self) {}

    /// Whether a rank that gave up on the others and exited would have them killed in the middle of their work.
    fn must_outlast_others(&self) -> bool {
        false
    }
}

/// Asks `is_done` until it says yes or `timeout` has passed, and returns its last answer. If it `may_sleep`, a long
/// wait leaves the core to others, and ends at most a sixteenth late.
pub(crate) fn poll(timeout: Duration, may_sleep: bool, mut is_done: impl FnMut() -> Result<bool>) -> Result<bool> {
    const MILLISECOND: Duration = Duration::from_millis(1);
    let start = Instant::now();
    while !is_done()? {
        match start.elapsed() {
            waited if waited > timeout => return Ok(false),
            waited if may_sleep && waited > MILLISECOND => thread::sleep((waited / 16).min(10 * MILLISECOND)),
            _ => thread::yield_now(),
        }
    }
    Ok(true)
}
