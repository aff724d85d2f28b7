//! Ranks that are threads of one process.

use super::{Link, Mail};
use crate::{Error, Result};
use std::mem::MaybeUninit;
use std::slice;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Instant;

/// A copy of a message, so that no thread ever follows another's pointer. Padding makes some bytes uninitialised.
type Parcel = Vec<MaybeUninit<u8>>;

/// One rank's channels, by the rank at their other end.
#[derive(Default)]
pub(crate) struct Threads {
    senders: Vec<Sender<Parcel>>,
    receivers: Vec<Receiver<Parcel>>,
}

impl Threads {
    /// A link for each of `size` ranks.
    pub fn connect(size: usize) -> Vec<Self> {
        let mut links: Vec<Self> = (0..size).map(|_| Self::default()).collect();
        for from in 0..size {
            for to in 0..size {
                let (sender, receiver) = channel();
                links[from].senders.push(sender);
                links[to].receivers.push(receiver);
            }
        }
        links
    }
}

impl Link for Threads {
    unsafe fn exchange(&self, mail: &Mail, meanwhile: &mut dyn FnMut()) -> Result<()> {
        let gone = |rank: usize| Error::transport(format!("rank {rank} has given up"));
        for send in &mail.sends {
            // SAFETY: by this method's contract.
            let parcel = unsafe { slice::from_raw_parts(send.start.cast(), send.bytes) }.to_vec();
            // If the receiver is gone, the next vote finds that out.
            self.senders[send.peer].send(parcel).ok();
        }
        meanwhile();
        let start = Instant::now();
        for receive in &mail.receives {
            let parcel = match self.receivers[receive.peer].recv_timeout(mail.timeout.saturating_sub(start.elapsed())) {
                Ok(parcel) => parcel,
                Err(RecvTimeoutError::Disconnected) => return Err(gone(receive.peer)),
                Err(RecvTimeoutError::Timeout) => {
                    return Err(Error::Timeout { rank: Some(receive.peer), waited: mail.timeout });
                }
            };
            // SAFETY: by this method's contract.
            unsafe { slice::from_raw_parts_mut(receive.start.cast(), receive.bytes) }.copy_from_slice(&parcel);
        }
        Ok(())
    }
}
