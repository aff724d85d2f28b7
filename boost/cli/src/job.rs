//! The processes of one run: this one alone, or the ranks that `mpirun` started.

use anyhow::{Result, anyhow, ensure};
use std::process::ExitCode;
use warpline::{Device, DeviceKind};
use warpline_boost::{Alone, Workers};

/// Set by the launchers of Open MPI, MPICH and Slurm.
const RANK_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"];

pub struct Job<'a> {
    pub workers: &'a dyn Workers,
    rank_on_machine: usize,
}

/// An error that every worker knows of, so that all can end in good order.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Shared(String);

impl Job<'_> {
    /// Runs `work`, and reports its error.
    pub fn run(work: impl FnOnce(&Job) -> Result<()>) -> ExitCode {
        let is_launched = RANK_VARIABLES.iter().any(|name| std::env::var_os(name).is_some());
        let outcome = if is_launched { run_launched(work) } else { work(&Job { workers: &Alone, rank_on_machine: 0 }) };
        outcome.map_or_else(report, |()| ExitCode::SUCCESS)
    }

    /// Whether this is the worker that prints and writes files.
    pub fn is_first(&self) -> bool {
        self.workers.rank() == 0
    }

    /// The device of the `wanted` kind, or else the best. The ranks of one machine take its GPUs in turn.
    pub fn device(&self, wanted: Option<DeviceKind>) -> Result<Device> {
        if wanted == Some(DeviceKind::Cpu) {
            return Ok(Device::cpu());
        }
        let device = self.best_device()?;
        ensure!(
            wanted.is_none_or(|kind| kind == device.kind()),
            "device_type asks for a GPU, but the device is {device}"
        );
        Ok(device)
    }

    fn best_device(&self) -> Result<Device> {
        if self.rank_on_machine > 0
            && std::env::var_os("WARPLINE_DEVICE").is_none()
            && let Some(index) = self.rank_on_machine.checked_rem(Device::cuda_count()?)
        {
            return Ok(Device::cuda(index)?);
        }
        Ok(Device::best()?)
    }

    /// Fails on every worker if `own` failed on any. All must call it.
    pub fn agree<T>(&self, own: Result<T>) -> Result<T> {
        let message = own.as_ref().err().map_or(String::new(), |error| format!("{error:#}"));
        match self.workers.gather(message.as_bytes())?.into_iter().find(|message| !message.is_empty()) {
            Some(message) => Err(anyhow!(Shared(String::from_utf8_lossy(&message).into()))),
            None => own,
        }
    }
}

pub fn report(error: anyhow::Error) -> ExitCode {
    // One write, so that the lines of several ranks do not mix.
    let line = format!("error: {error:#}\n");
    eprint!("{line}");
    ExitCode::FAILURE
}

#[cfg(feature = "mpi")]
fn run_launched(work: impl FnOnce(&Job) -> Result<()>) -> Result<()> {
    let mpi = warpline_boost::Mpi::join()?;
    let job = Job { workers: &mpi, rank_on_machine: mpi.rank_on_machine() };
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&job))) {
        Ok(Ok(())) => Ok(()),
        Ok(Err(error)) if error.is::<Shared>() => {
            if job.is_first() {
                report(error);
            }
            drop(mpi);
            std::process::exit(1)
        }
        Ok(Err(error)) => {
            report(error.context(format!("rank {}", mpi.rank())));
            mpi.abort()
        }
        Err(_) => mpi.abort(),
    }
}

#[cfg(not(feature = "mpi"))]
fn run_launched(work: impl FnOnce(&Job) -> Result<()>) -> Result<()> {
    let size = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"].into_iter().find_map(std::env::var_os);
    ensure!(
        size.is_some_and(|size| size == "1"),
        "this program was built without MPI, but may be one of several tasks; build it with `--features mpi`, or unset \
        {} to run it alone",
        RANK_VARIABLES.join(", ")
    );
    work(&Job { workers: &Alone, rank_on_machine: 0 })
}
