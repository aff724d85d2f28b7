//! The hosts' messages in a team that has only NCCL.

use super::{Link, Mail, Message, Nccl};
use crate::{Error, Result};
use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::rc::Rc;
use std::slice;
use warpline::DeviceVec;

type Byte = MaybeUninit<u8>;

/// The room in the GPU's memory for each direction.
const ROOM_BYTES: usize = 4 << 20;

/// Stages messages in buffers that it allocates once, so that a rank which is out of memory can still say so.
pub(crate) struct ThroughGpu {
    nccl: Rc<Nccl>,
    /// The most that goes between two ranks in one round.
    piece_bytes: usize,
    buffers: RefCell<[DeviceVec<Byte>; 2]>,
}

impl ThroughGpu {
    pub fn new(nccl: Rc<Nccl>, size: usize) -> Result<Self> {
        let piece_bytes = ROOM_BYTES.div_ceil(size);
        // SAFETY: these bytes need no initial value.
        let buffer = || unsafe { DeviceVec::uninit(&nccl.stream, piece_bytes * size) };
        let buffers = RefCell::new([buffer()?, buffer()?]);
        Ok(Self { nccl, piece_bytes, buffers })
    }

    /// The messages in rounds. A round has at most one piece for each rank, and both ends put a piece in the same round.
    fn rounds(&self, messages: &[Message]) -> Vec<Vec<Message>> {
        let (mut rounds, mut next_rounds) = (Vec::<Vec<Message>>::new(), std::collections::HashMap::new());
        for piece in messages.iter().flat_map(|message| message.pieces(self.piece_bytes)) {
            let round = next_rounds.entry(piece.peer).or_insert(0);
            rounds.resize_with(rounds.len().max(*round + 1), Vec::new);
            rounds[*round].push(piece);
            *round += 1;
        }
        rounds
    }

    /// # Safety
    /// As for [`Link::exchange`], with the pieces of one round.
    unsafe fn exchange_round(&self, sends: &[Message], receives: &[Message], mail: &Mail) -> Result<()> {
        let [outbox, inbox] = &mut *self.buffers.borrow_mut();
        // SAFETY: by this method's contract.
        let bytes_of = |send: &Message| unsafe { slice::from_raw_parts(send.start.cast::<Byte>(), send.bytes) };
        let packed = sends.iter().map(bytes_of).collect::<Vec<_>>().concat();
        outbox.slice_mut(..packed.len()).copy_from_host(&packed)?;

        // SAFETY: NCCL only reads the one, and any bytes are valid in the other.
        let (from, to) =
            unsafe { self.nccl.stream.enqueue(|bind| Ok((bind.read(&*outbox)?, bind.write(&mut *inbox)?))) }?;
        let in_a_row = |start: *mut Byte, messages: &[Message]| {
            let lens: Vec<_> = messages.iter().map(|message| (message.peer, message.bytes)).collect();
            Message::in_a_row(start, &lens).collect()
        };
        let staged = Mail { sends: in_a_row(from.as_ptr(), sends), receives: in_a_row(to.as_ptr(), receives), ..*mail };
        // SAFETY: by this method's contract. Each buffer has room for a piece for every rank, and is on NCCL's stream.
        unsafe { self.nccl.exchange(&staged, &mut || ()) }?;

        let packed = inbox.slice(..receives.iter().map(|receive| receive.bytes).sum::<usize>()).to_vec()?;
        let mut rest = &packed[..];
        for receive in receives {
            let piece = rest.split_off(..receive.bytes).expect("every piece was downloaded");
            // SAFETY: by this method's contract.
            unsafe { slice::from_raw_parts_mut(receive.start.cast(), receive.bytes) }.copy_from_slice(piece);
        }
        Ok(())
    }
}

impl Link for ThroughGpu {
    unsafe fn exchange(&self, mail: &Mail, meanwhile: &mut dyn FnMut()) -> Result<()> {
        let (sends, receives) = (self.rounds(&mail.sends), self.rounds(&mail.receives));
        meanwhile();
        for round in 0..sends.len().max(receives.len()) {
            let [sends, receives] = [&sends, &receives].map(|rounds| rounds.get(round).map_or(&[][..], Vec::as_slice));
            // SAFETY: by this method's contract.
            match unsafe { self.exchange_round(sends, receives, mail) } {
                Err(Error::Device(error)) => return Err(Error::transport(error)),
                outcome => outcome?,
            }
        }
        Ok(())
    }
}
