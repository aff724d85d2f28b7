//! The ways in which ranks find each other.

use crate::link::{self, Id, Nccl, ThroughGpu, poll};
use crate::vote::signature_of;
use crate::{Error, Result, Team};
use std::io::Write;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;
use std::{env, fs, panic, thread};
use warpline::Device;

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

/// The launchers of Open MPI, MPICH and Slurm set one of the first, and usually one of the second.
const RANK_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"];
const SIZE_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

/// What the ranks of [`Team::with_id`] find each other by: NCCL's unique id. One process makes it, and passes its bytes
/// to the others by any means. An id forms one team.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TeamId(pub [u8; 128]);

impl TeamId {
    /// Makes an id, for which this process then listens. `device` is the GPU that it will use.
    pub fn new(device: &Device) -> Result<Self> {
        Nccl::new_id(device).map(Self)
    }
}

impl Team {
    /// A team of one, which needs neither NCCL nor MPI.
    pub fn alone() -> Self {
        Self::new(0, 1, None)
    }

    /// Joins the other processes of this job. A process can do so once.
    ///
    /// - If `WARPLINE_ID_FILE` is set, this is rank `WARPLINE_RANK` of `WARPLINE_RANKS`, as for
    ///   [`with_id`](Self::with_id). Rank 0 passes the id through that file, which must not exist yet.
    /// - Under `mpirun` or Slurm's `srun`, the team is MPI's world. That needs the feature `mpi`.
    /// - Otherwise it is a team of one.
    pub fn join() -> Result<Self> {
        if let Some(path) = env::var_os("WARPLINE_ID_FILE") {
            return Self::with_id_file(path.as_ref());
        }
        if RANK_VARIABLES.iter().all(|name| env::var_os(name).is_none()) {
            return Ok(Self::alone());
        }
        Self::launched(SIZE_VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse().ok()))
    }

    /// Joins as `rank` of `size` processes that each have a GPU and the same `id`. It needs NCCL, but no MPI.
    pub fn with_id(device: &Device, rank: usize, size: usize, id: TeamId) -> Result<Self> {
        if rank >= size || i32::try_from(size).is_err() {
            return Err(Error::setup(format!("there can be no rank {rank} in a team of {size}")));
        }
        let (build, timeout) = (build()?, timeout()?);
        let nccl = Rc::new(Nccl::connect(device, id.0, rank, size, timeout)?);
        let team = Self::new(rank, size, Some(Box::new(ThroughGpu::new(nccl.clone(), size)?)));
        team.device.get_or_init(|| device.clone());
        team.nccl.get_or_init(|| Some(nccl));
        team.checked(build, timeout)
    }

    /// Runs `work` as one rank on each of `devices`, each on a thread of this process, and returns the results in rank
    /// order. If `work` panics on a rank, so does this call, once the other ranks have returned.
    ///
    /// ```
    /// use warpline_team::prelude::*;
    ///
    /// // For every GPU of the machine: (0..Device::cuda_count()?).map(Device::cuda)
    /// let devices = [Device::cpu(), Device::cpu(), Device::cpu()];
    /// let counts = Team::on_threads(&devices, |team| team.device()?.range(team.share(10)).across(team).count())?;
    /// assert_eq!(counts, [10, 10, 10]);
    /// # Ok::<(), warpline_team::Error>(())
    /// ```
    pub fn on_threads<R: Send, E: Send + From<Error>>(
        devices: &[Device],
        work: impl Fn(&Self) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>, E> {
        let timeout = timeout()?;
        let run = &|rank: usize, link: link::Threads| {
            let team = Self::new(rank, devices.len(), (devices.len() > 1).then(|| Box::new(link) as _));
            team.device.get_or_init(|| devices[rank].clone());
            team.set_timeout(timeout);
            let outcome = work(&team);
            (team.end.get().is_some(), outcome)
        };
        let mut outcomes: Vec<_> = thread::scope(|scope| {
            let links = link::Threads::connect(devices.len()).into_iter().enumerate();
            let threads: Vec<_> = links.map(|(rank, link)| scope.spawn(move || run(rank, link))).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic)))
                .collect()
        });
        // A rank that failed by itself knows the cause. The others only know that it left.
        if let Some(first) = outcomes.iter().position(|(has_ended, outcome)| !has_ended && outcome.is_err()) {
            outcomes.swap(0, first);
        }
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }

    fn with_id_file(path: &Path) -> Result<Self> {
        let number = |name: &str| {
            let number = env::var(name).ok().and_then(|text| text.parse::<usize>().ok());
            number.ok_or_else(|| Error::setup(format!("WARPLINE_ID_FILE is set, so {name} must be a number")))
        };
        let (rank, size, device) = (number("WARPLINE_RANK")?, number("WARPLINE_RANKS")?, Device::best()?);
        Nccl::require(&device)?;
        if rank == 0 {
            let id = TeamId::new(&device)?;
            let written = fs::File::create_new(path).and_then(|mut file| file.write_all(&id.0));
            written.map_err(|error| Error::setup(format!("cannot create the id file {}: {error}", path.display())))?;
            let team = Self::with_id(&device, rank, size, id);
            fs::remove_file(path).ok();
            return team;
        }
        let (timeout, mut id) = (timeout()?, None);
        poll(timeout, true, || {
            id = fs::read(path).ok().and_then(|bytes| Id::try_from(bytes).ok());
            Ok(id.is_some())
        })?;
        let missing = || Error::setup(format!("rank 0 wrote no id to {} within {timeout:?}", path.display()));
        Self::with_id(&device, rank, size, TeamId(id.ok_or_else(missing)?))
    }

    #[cfg(feature = "mpi")]
    fn launched(expected_size: Option<usize>) -> Result<Self> {
        let (build, timeout) = (build()?, timeout()?);
        let mpi = link::Mpi::start()?;
        let (rank, size, rank_on_machine) = (mpi.rank, mpi.size, mpi.rank_on_machine);
        if let Some(expected) = expected_size.filter(|&expected| expected > 1 && size == 1) {
            return Err(Error::setup(format!(
                "the launcher started {expected} ranks, but MPI sees one: use the launcher of the MPI library that this \
                 program was built with"
            )));
        }
        let mut team = Self::new(rank, size, Some(Box::new(mpi)));
        team.rank_on_machine = rank_on_machine;
        team.checked(build, timeout)
    }

    #[cfg(not(feature = "mpi"))]
    fn launched(expected_size: Option<usize>) -> Result<Self> {
        if expected_size == Some(1) {
            return Ok(Self::alone());
        }
        Err(Error::setup(format!(
            "this program was built without MPI, but may be one of several tasks; build it with `--features mpi`, or \
             unset {} to run it alone",
            RANK_VARIABLES.join(", ")
        )))
    }

    /// The team, if all its ranks run this `build`. Only then do they agree on the layout of types and on hashes.
    fn checked(self, build: u64, timeout: Duration) -> Result<Self> {
        self.set_timeout(timeout);
        // SAFETY: this is the first exchange of every rank, in every version of this crate.
        let builds = unsafe { self.swap_with_all(&[build], &vec![1; self.size()]) }?;
        match builds.iter().position(|&build| build != builds[0]) {
            Some(rank) => Err(self.end.get_or_init(|| Error::DifferentBuilds { rank }).clone()),
            None => Ok(self),
        }
    }
}

/// A hash of this program's file.
fn build() -> Result<u64> {
    let program = env::current_exe().and_then(fs::read);
    program.map(signature_of).map_err(|error| Error::setup(format!("cannot read this program's file: {error}")))
}

fn timeout() -> Result<Duration> {
    let Some(text) = env::var_os("WARPLINE_TEAM_TIMEOUT") else { return Ok(DEFAULT_TIMEOUT) };
    let seconds = text.to_str().and_then(|text| text.parse().ok()).filter(|&seconds: &f64| seconds > 0.0);
    let invalid = || Error::setup(format!("WARPLINE_TEAM_TIMEOUT must be a positive number of seconds, not {text:?}"));
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(invalid)
}
