//! Workers that are the ranks of an MPI job.

use super::Workers;
use crate::{Error, Result};
use mpi::collective::SystemOperation;
use mpi::environment::{Threading, Universe};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};

/// MPI counts in `int`, so longer messages go in pieces of this many items.
const PIECE: usize = 1 << 27;

/// All ranks of the MPI job that this process belongs to. Dropping it ends the process's use of MPI.
///
/// ```
/// use warpline_boost::{Mpi, Workers};
/// let workers = Mpi::join()?;
/// assert!(workers.rank_on_machine() <= workers.rank());
/// # Ok::<(), warpline_boost::Error>(())
/// ```
pub struct Mpi {
    world: SimpleCommunicator,
    rank_on_machine: usize,
    _universe: Universe,
}

impl Mpi {
    /// Starts MPI, which a process can do once. Outside `mpirun` the job has one rank.
    ///
    /// ```
    /// let _workers = warpline_boost::Mpi::join()?;
    /// assert!(warpline_boost::Mpi::join().is_err());
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn join() -> Result<Self> {
        let (universe, _) = mpi::initialize_with_threading(Threading::Funneled)
            .ok_or_else(|| Error::input("this process has already started MPI"))?;
        let world = universe.world();
        let rank_on_machine = world.split_shared(world.rank()).rank() as usize;
        Ok(Self { world, rank_on_machine, _universe: universe })
    }

    /// This rank's number among those on its machine, by which to choose a GPU.
    ///
    /// ```
    /// let (workers, gpus_in_machine) = (warpline_boost::Mpi::join()?, 8);
    /// assert_eq!(workers.rank_on_machine() % gpus_in_machine, 0);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn rank_on_machine(&self) -> usize {
        self.rank_on_machine
    }

    /// Ends every rank. Call it after an error on one, since the others would wait for it for ever.
    ///
    /// ```
    /// let workers = warpline_boost::Mpi::join()?;
    /// if let Err(error) = warpline_boost::Config::default().check() {
    ///     eprintln!("error: {error}");
    ///     workers.abort();
    /// }
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn abort(&self) -> ! {
        self.world.abort(1)
    }
}

impl Workers for Mpi {
    fn rank(&self) -> usize {
        self.world.rank() as usize
    }

    fn count(&self) -> usize {
        self.world.size() as usize
    }

    fn sum(&self, values: &mut [i64]) -> Result<()> {
        for piece in values.chunks_mut(PIECE) {
            let own = piece.to_vec();
            self.world.all_reduce_into(&own[..], piece, SystemOperation::sum());
        }
        Ok(())
    }

    fn gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut lengths = vec![0u64; self.count()];
        self.world.all_gather_into(&(bytes.len() as u64), &mut lengths[..]);
        let receive = |(length, rank): (u64, i32)| {
            let mut share = if rank == self.world.rank() { bytes.to_vec() } else { vec![0; length as usize] };
            share.chunks_mut(PIECE).for_each(|piece| self.world.process_at_rank(rank).broadcast_into(piece));
            share
        };
        Ok(lengths.into_iter().zip(0..).map(receive).collect())
    }
}

impl std::fmt::Debug for Mpi {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Mpi(rank {} of {})", self.rank(), self.count())
    }
}
