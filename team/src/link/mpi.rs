//! Ranks that an MPI launcher started.
//!
//! The `mpi` crate's own requests panic if they are dropped unfinished, as they must be after a timeout. So messages go
//! through its raw bindings.

use super::{Link, Mail, poll};
use crate::{Error, Result};
use mpi::environment::{Threading, Universe};
use mpi::ffi;
use mpi::traits::Communicator;
use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::mem;

/// MPI counts in `int`, so a longer message goes in pieces.
const PIECE_BYTES: usize = 1 << 30;
/// A longer message may advance only while both ends are inside MPI, so a rank must not sleep while it waits for one.
const SHORT_BYTES: usize = 1 << 10;

pub(crate) struct Mpi {
    pub rank: usize,
    pub size: usize,
    pub rank_on_machine: usize,
    /// Dropping it ends MPI, which waits for every rank.
    universe: Cell<Option<Universe>>,
}

impl Mpi {
    pub fn start() -> Result<Self> {
        // A team is not `Send`, so only this thread will call MPI.
        let (universe, _) = mpi::initialize_with_threading(Threading::Funneled)
            .ok_or_else(|| Error::setup("this process has already started MPI, which it can do only once"))?;
        let world = universe.world();
        let rank_on_machine = world.split_shared(world.rank()).rank() as usize;
        // SAFETY: MPI has started, and both handles are its own constants.
        check(unsafe { ffi::MPI_Comm_set_errhandler(ffi::RSMPI_COMM_WORLD, ffi::RSMPI_ERRORS_RETURN) })?;
        let (rank, size) = (world.rank() as usize, world.size() as usize);
        Ok(Self { rank, size, rank_on_machine, universe: Cell::new(Some(universe)) })
    }
}

impl Link for Mpi {
    unsafe fn exchange(&self, mail: &Mail, meanwhile: &mut dyn FnMut()) -> Result<()> {
        // SAFETY: by this method's contract. After a failure MPI is never called again, so it reads no send late.
        unsafe { exchange(mail, meanwhile) }
    }

    fn abandon(&self) {
        mem::forget(self.universe.take());
    }

    /// A launcher kills the whole job when a rank exits without ending MPI.
    fn must_outlast_others(&self) -> bool {
        true
    }
}

/// # Safety
/// As for [`Link::exchange`], and MPI is running.
unsafe fn exchange(mail: &Mail, meanwhile: &mut dyn FnMut()) -> Result<()> {
    let mut requests = Vec::new();
    for (messages, is_send) in [(&mail.receives, false), (&mail.sends, true)] {
        for piece in messages.iter().flat_map(|message| message.pieces(PIECE_BYTES)) {
            let (bytes, peer) = (piece.bytes as c_int, piece.peer as c_int);
            // SAFETY: by this function's contract. The statics are MPI's constants.
            unsafe {
                let (byte, world, mut request) = (ffi::RSMPI_UINT8_T, ffi::RSMPI_COMM_WORLD, ffi::RSMPI_REQUEST_NULL);
                check(if is_send {
                    ffi::MPI_Isend(piece.start.cast(), bytes, byte, peer, 0, world, &mut request)
                } else {
                    ffi::MPI_Irecv(piece.start.cast(), bytes, byte, peer, 0, world, &mut request)
                })?;
                requests.push((piece.peer, request));
            }
        }
    }
    meanwhile();

    let is_short = mail.sends.iter().chain(&mail.receives).all(|message| message.bytes <= SHORT_BYTES);
    let mut finished = 0;
    poll(mail.timeout, is_short, || {
        while let Some((_, request)) = requests.get_mut(finished) {
            let mut is_finished = 0;
            // SAFETY: the request is active.
            check(unsafe { ffi::MPI_Test(request, &mut is_finished, ffi::RSMPI_STATUS_IGNORE) })?;
            if is_finished == 0 {
                return Ok(false);
            }
            finished += 1;
        }
        Ok(true)
    })?;
    requests.get(finished).map_or(Ok(()), |&(rank, _)| Err(Error::Timeout { rank: Some(rank), waited: mail.timeout }))
}

fn check(status: c_int) -> Result<()> {
    if status == ffi::MPI_SUCCESS as c_int {
        return Ok(());
    }
    let (mut text, mut len) = ([0; ffi::MPI_MAX_ERROR_STRING as usize + 1], 0);
    // SAFETY: the buffer has room for MPI's longest text, and ends in a zero.
    let text = unsafe {
        ffi::MPI_Error_string(status, text.as_mut_ptr(), &mut len);
        CStr::from_ptr(text.as_ptr())
    };
    Err(Error::transport(text.to_string_lossy()))
}
