//! Reads of a buffer on other streams. Its own stream waits for them only before a write, so that they can overlap.

use crate::Result;
use crate::backend::cuda::Event;
use crate::backend::{Backend, lock};
use std::sync::atomic::{AtomicU64, Ordering::AcqRel};
use std::sync::{Arc, Mutex, Weak};

/// More streams than this are waited for at once, which bounds the events that a buffer keeps.
const MOST_STREAMS: usize = 64;

/// The end of a job's reads.
pub(super) struct ReadsEnd {
    /// The weak pointer keeps a later stream from taking this one's address.
    stream: Weak<Backend>,
    /// It is drawn after the reads are queued and before the event is. So the event of a greater number also follows
    /// these reads, in whatever order threads get to add them.
    number: u64,
    event: Event,
}

impl ReadsEnd {
    /// The end of what `reader` has queued. The host devices have none, since their reads are over by then.
    pub fn on(reader: &Arc<Backend>) -> Result<Option<Arc<Self>>> {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);
        let Some(stream) = reader.cuda() else { return Ok(None) };
        let number = NEXT_NUMBER.fetch_add(1, AcqRel);
        let event = Event::after(stream.gpu, stream.handle)?;
        Ok(Some(Arc::new(Self { stream: Arc::downgrade(reader), number, event })))
    }
}

/// For each stream, the end of its last read.
#[derive(Default)]
pub(super) struct Readers(Mutex<Vec<Arc<ReadsEnd>>>);

impl Readers {
    pub fn add(&self, home: &Backend, end: &Arc<ReadsEnd>) -> Result<()> {
        let mut ends = lock(&self.0);
        match ends.iter_mut().find(|known| known.stream.ptr_eq(&end.stream)) {
            Some(known) if known.number < end.number => *known = end.clone(),
            Some(_) => {}
            None => ends.push(end.clone()),
        }
        let is_crowded = ends.len() > MOST_STREAMS;
        drop(ends);
        if is_crowded { self.precede(home) } else { Ok(()) }
    }

    /// Puts all reads so far before the later work of `home`.
    pub fn precede(&self, home: &Backend) -> Result<()> {
        let Some(home) = home.cuda() else { return Ok(()) };
        lock(&self.0).drain(..).map(|end| end.event.precede(home.handle)).fold(Ok(()), Result::and)
    }
}
