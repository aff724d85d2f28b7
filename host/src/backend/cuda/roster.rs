//! The streams whose frees a GPU's pool may still be waiting for.
//!
//! The pool gives back only memory whose free the host has waited for, by a stream or an event. A stream that another
//! library knows is left out, since that library may start to capture it at any moment.

use super::{Event, Gpu, Handle};
use crate::Result;
use crate::backend::lock;
use std::sync::Mutex;

#[derive(Default)]
pub(super) struct Roster(Mutex<Streams>);

#[derive(Default)]
struct Streams {
    /// Those that only Warpline knows.
    private: Vec<Handle>,
    /// The ends of those that were dropped.
    ends: Vec<Event>,
}

impl Roster {
    pub fn add(&self, stream: Handle) {
        lock(&self.0).private.push(stream);
    }

    pub fn remove(&self, stream: Handle) {
        lock(&self.0).private.retain(|&private| private != stream);
    }

    /// Keeps the `end` of a stream that is dropped, and forgets the ends that have passed.
    pub fn keep_end(&self, end: Event) {
        let ends = &mut lock(&self.0).ends;
        ends.extract_if(.., |end| end.has_passed()).for_each(|end| _ = end.wait());
        ends.push(end);
    }

    /// Waits for all of them.
    pub fn synchronize(&self, gpu: &'static Gpu) -> Result<()> {
        let mut streams = lock(&self.0);
        let mut ends = streams.private.iter().map(|&stream| Event::after(gpu, stream)).collect::<Result<Vec<_>>>()?;
        ends.append(&mut streams.ends);
        drop(streams);
        ends.iter().try_for_each(Event::wait)
    }
}
