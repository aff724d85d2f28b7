//! Recording calls once, to replay them without the host.

use crate::primitives::{self, Dense};
use crate::runtime::{Job, Replay, Tape};
use crate::{Closure, Device, Result, Table, tuning};
use std::fmt;
use std::marker::PhantomData;
use warpline_device::atomic;
use warpline_device::kernels::Course;
use warpline_device::sink::Discard;

/// Calls that [`Device::record`] has kept. It borrows what they use, and holds their scratch.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let mut x = device.upload(&[1, 3])?;
/// let mut doubling = device.record(|_| x.update(|x| 2 * x))?;
/// doubling.replay(2)?;
/// doubling.replay(8)?;
/// drop(doubling);
/// assert_eq!(x.to_vec()?, [1024, 3072]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[must_use = "nothing runs until it is replayed"]
pub struct Recording<'a> {
    replay: Replay,
    borrows: PhantomData<&'a mut ()>,
}

/// What the closure of [`Device::record`] gets.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let (mut x, mut total) = (device.upload(&[1, 3])?, device.value(0)?);
/// let doubling = device.record(|round| {
///     x.update(|x| 2 * x)?;
///     x.iter().sum_into(&mut total)?;
///     round.stop_if(&total, |total| total > 100)
/// });
/// assert_eq!(doubling?.replay(usize::MAX)?, 5);
/// # Ok::<(), warpline::Error>(())
/// ```
#[repr(transparent)]
pub struct Round(Tape);

impl Device {
    /// Keeps the work of the calls that `calls` makes, as one round of a loop. None of it runs yet.
    ///
    /// `calls` runs once, so every round has the same vectors, lengths and captured numbers. What changes between rounds
    /// belongs in a [`DeviceValue`](crate::DeviceValue). A call that waits is [`Error::WaitInRecording`](crate::Error), and
    /// a vector that `calls` makes must be dropped by its end.
    pub fn record<'a>(&self, calls: impl FnOnce(&Round) -> Result<()> + 'a) -> Result<Recording<'a>> {
        // SAFETY: a round is a tape.
        let tape = Tape::record(self, |tape| calls(unsafe { &*std::ptr::from_ref(tape).cast() }))?;
        let lap_rounds = tuning::lap_rounds(tape.steps());
        Ok(Recording { replay: Replay::new(tape, lap_rounds)?, borrows: PhantomData })
    }
}

impl Round {
    /// Ends the replay at this point, like `break`, if `predicate` holds. It gets what [`with`](crate::DeviceIterator::with)
    /// would give of `table`, and runs on the device.
    pub fn stop_if<T: Table>(&self, table: T, predicate: impl Fn(T::View) -> bool + Closure) -> Result<()> {
        let (course, counts_rounds) = self.0.course_to_stop();
        Job::run(self.0.device(), |job| {
            let view = table.viewer(job)?;
            // SAFETY: the tape keeps the course. There is one item, and no thread of this launch needs another.
            unsafe {
                let ask = move |_| {
                    let course = course.as_ptr();
                    (*course).rounds += u64::from(counts_rounds);
                    if predicate(view()) {
                        atomic::store(&raw mut (*course).failed, Course::HALTED);
                    }
                };
                primitives::apply(job, Dense::indices(1).mapped(ask), Discard)
            }
        })?;
        self.0.note_stop();
        Ok(())
    }
}

impl Recording<'_> {
    /// Runs `rounds` rounds, or until a [`stop_if`](Round::stop_if) holds, and tells how many began. On a GPU they run as a
    /// CUDA graph.
    ///
    /// It waits only if it can stop. A panic, or a bad index or offset, comes back from the next call that waits, and
    /// poisons all that the rounds write.
    pub fn replay(&mut self, rounds: usize) -> Result<usize> {
        self.replay.run(rounds)
    }
}

/// Keeps the borrows until it is dropped, and not only until its last use.
impl Drop for Recording<'_> {
    fn drop(&mut self) {}
}

impl fmt::Debug for Recording<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Recording").finish_non_exhaustive()
    }
}

impl fmt::Debug for Round {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Round").field(self.0.device()).finish()
    }
}
