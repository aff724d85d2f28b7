//! Recording calls once, to replay them without the host.

mod state;

pub use state::{Fields, State};

use crate::primitives::{self, Dense};
use crate::runtime::{Job, Replay, Tape};
use crate::{Closure, Device, Error, Result, Table, tuning};
use warpline_device::atomic;
use warpline_device::kernels::Course;
use warpline_device::sink::Discard;

/// One round of a loop, from [`Device::record`]. It owns the state that rounds change, and holds their scratch.
///
/// `'a` is that of its closure's captures, and is `'static` for a `move` closure that borrows nothing.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let mut doubling = device.record(device.upload(&[1, 3])?, |x, _| x.update(|x| 2 * x))?;
/// doubling.replay(2)?;
/// assert_eq!(doubling.state().to_vec()?, [4, 12]);
/// doubling.state_mut().copy_from_host(&[0, 1])?;
/// doubling.replay(10)?;
/// assert_eq!(doubling.into_state().to_vec()?, [0, 1024]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[must_use = "nothing runs until it is replayed"]
pub struct Recording<'a, S> {
    /// None after an attempt to record again has failed.
    replay: Option<Replay>,
    state: S,
    calls: Box<Calls<'a, S>>,
    device: Device,
}

type Calls<'a, S> = dyn Fn(&mut S, &Round) -> Result<()> + Send + Sync + 'a;

/// What the closure of [`Device::record`] gets besides its state.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let mut doubling = device.record((device.upload(&[1, 3])?, device.value(0)?), |(x, total), round| {
///     x.update(|x| 2 * x)?;
///     x.iter().sum_into(&mut *total)?;
///     round.stop_if(&*total, |total| total > 100)
/// })?;
/// assert_eq!(doubling.replay(usize::MAX)?, 5);
/// # Ok::<(), warpline::Error>(())
/// ```
#[repr(transparent)]
pub struct Round(Tape);

impl Device {
    /// Keeps the work of the calls that `calls` makes on `state`, as one round of a loop. None of it runs yet.
    ///
    /// `state` has every vector that a round writes, or that changes between replays. Pass `&mut` of it to keep it in
    /// place, also after an error. What `calls` captures is constant.
    ///
    /// It is an error for `calls` to wait, to write any other vector, or to leave the state with other vectors, lengths
    /// or numbers than it had.
    pub fn record<'a, S: State>(
        &self,
        state: S,
        calls: impl Fn(&mut S, &Round) -> Result<()> + Send + Sync + 'a,
    ) -> Result<Recording<'a, S>> {
        let mut recording = Recording { replay: None, state, calls: Box::new(calls), device: self.clone() };
        recording.record()?;
        Ok(recording)
    }
}

impl Round {
    /// Ends the replay at this point, like `break`, if `predicate` holds. It gets what [`with`](crate::DeviceIterator::with)
    /// would give of `table`, and runs on the device.
    pub fn stop_if<T: Table>(&self, table: T, predicate: impl Fn(T::View) -> bool + Closure) -> Result<()> {
        let (course, counts_rounds) = self.0.course_to_stop();
        Job::run(&self.0.device, |job| {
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

impl<S: State> Recording<'_, S> {
    /// Runs `rounds` rounds, or until a [`stop_if`](Round::stop_if) holds, and tells how many began. On a GPU they run as a
    /// CUDA graph. If the state now has other vectors, lengths or numbers, the calls are first recorded again.
    ///
    /// It waits only if it can stop. A panic, or a bad index or offset, comes back from the next call that waits, and
    /// poisons all that the rounds write.
    pub fn replay(&mut self, rounds: usize) -> Result<usize> {
        // SAFETY: the state has the replay's shape, and stays borrowed for the call.
        self.with_replay(|replay| unsafe { replay.run(rounds) })
    }

    /// Adds `rounds` rounds to the CUDA graph that another library is capturing from this recording's stream.
    ///
    /// The recording cannot have a [`stop_if`](Round::stop_if), and all its vectors must be of its own stream. A panic
    /// in a launch of the graph comes back from the stream's next call that waits, and poisons all that the rounds write.
    ///
    /// # Safety
    /// Warpline does not see the graph's launches, so they must keep to what [`replay`](Self::replay) would ensure:
    /// - Each is queued on this recording's stream, while the recording lives and nothing borrows its state.
    /// - From the capture on, the state keeps its vectors, lengths and numbers, and no other stream uses it.
    /// - None is queued after a call on the stream has returned a failure of its work. Capture again then.
    pub unsafe fn replay_in_capture(&mut self, rounds: usize) -> Result<()> {
        // SAFETY: the state has the replay's shape, and the caller answers for the graph's launches.
        self.with_replay(|replay| unsafe { replay.run_in_capture(rounds) })
    }

    /// Gives `body` a replay that suits the state, which is borrowed meanwhile.
    fn with_replay<R>(&mut self, body: impl FnOnce(&mut Replay) -> Result<R>) -> Result<R> {
        Tape::refuse("a replay")?;
        let fields = Fields::of(&mut self.state);
        if let Some(replay) = self.replay.as_mut().filter(|replay| replay.suits(&fields.shape)) {
            return body(replay);
        }
        self.record()?;
        let fields = Fields::of(&mut self.state);
        body(self.replay.as_mut().filter(|replay| replay.shape == fields.shape).ok_or_else(state_has_changed)?)
    }

    fn record(&mut self) -> Result<()> {
        // The earlier replay's claims and scratch go first.
        self.replay = None;
        let shape = Fields::of(&mut self.state).shape;
        let recorded = Tape::record(&self.device, &shape, |tape| {
            // SAFETY: a round is a tape.
            (self.calls)(&mut self.state, unsafe { &*std::ptr::from_ref(tape).cast() })
        })?;
        if Fields::of(&mut self.state).shape != shape {
            return Err(state_has_changed());
        }
        let lap_rounds = tuning::lap_rounds(recorded.steps());
        self.replay = Some(Replay::new(&self.device, recorded, shape, lap_rounds)?);
        Ok(())
    }
}

fn state_has_changed() -> Error {
    Error::invalid(
        "a round must leave its state with the same vectors, lengths and numbers: to let two vectors take turns, record \
         two steps in a round, and keep a number that changes in a `DeviceValue`",
    )
}

impl<S> Recording<'_, S> {
    /// The state, to read results between replays.
    pub fn state(&self) -> &S {
        self.replay.iter().for_each(Replay::note_foreign_launches);
        &self.state
    }

    /// The state, to change inputs between replays. New items in the same vectors cost the next replay nothing.
    pub fn state_mut(&mut self) -> &mut S {
        self.replay.iter_mut().for_each(Replay::catch_up);
        &mut self.state
    }

    /// Ends the recording, and gives its state back.
    pub fn into_state(self) -> S {
        self.state
    }
}

debug!([S: std::fmt::Debug] Recording<'_, S>, |recording| state: recording.state);

debug!([] Round, |round| device: round.0.device);
