//! Reads of a buffer on other streams. Its own stream waits for them only before a write, so that they can overlap.

use crate::Result;
use crate::backend::cuda::Event;
use crate::backend::{Backend, lock};
use std::sync::{Arc, Mutex, Weak};

/// More streams than this are waited for at once, which bounds the events that a buffer keeps.
const MOST_STREAMS: usize = 64;

/// For each stream, the end of its last read. The weak pointer keeps a later stream from taking its address.
#[derive(Default)]
pub(super) struct Readers(Mutex<Vec<(Weak<Backend>, Arc<Event>)>>);

impl Readers {
    pub fn add(&self, home: &Backend, reader: &Arc<Backend>, end: &Arc<Event>) -> Result<()> {
        let mut readers = lock(&self.0);
        readers.retain(|(earlier, _)| earlier.as_ptr() != Arc::as_ptr(reader));
        readers.push((Arc::downgrade(reader), end.clone()));
        let is_crowded = readers.len() > MOST_STREAMS;
        drop(readers);
        if is_crowded { self.precede(home).map(drop) } else { Ok(()) }
    }

    /// Puts all reads so far before the later work of `home`, and tells whether there were any.
    pub fn precede(&self, home: &Backend) -> Result<bool> {
        let (mut readers, Some(home)) = (lock(&self.0), home.cuda()) else { return Ok(false) };
        readers.iter().try_for_each(|(_, end)| home.wait_for(end))?;
        Ok(!std::mem::take(&mut *readers).is_empty())
    }
}
