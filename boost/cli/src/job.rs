//! The processes of one run: this one alone, or the ranks that a launcher started.

use anyhow::{Result, ensure};
use std::process::ExitCode;
use warpline::{Device, DeviceKind};
use warpline_team::Team;

pub struct Job {
    pub team: Team,
}

impl Job {
    /// Runs `work`, and reports its error once for all ranks.
    pub fn run(work: impl FnOnce(&Job) -> Result<()>) -> ExitCode {
        let job = match Team::join() {
            Ok(team) => Job { team },
            Err(error) => return report(error.into()),
        };
        // The other ranks learn of this rank's own error from whichever call they make next.
        match job.agree(work(&job)) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) if !job.is_first() && team_error(&error).is_some_and(warpline_team::Error::is_shared) => {
                ExitCode::FAILURE
            }
            Err(error) => report(error),
        }
    }

    /// Whether this is the rank that prints and writes files.
    pub fn is_first(&self) -> bool {
        self.team.rank() == 0
    }

    /// The device of the `wanted` kind, or else this rank's best.
    pub fn device(&self, wanted: Option<DeviceKind>) -> Result<Device> {
        if wanted == Some(DeviceKind::Cpu) {
            return Ok(Device::cpu());
        }
        let device = self.team.device()?;
        ensure!(
            wanted.is_none_or(|kind| kind == device.kind()),
            "device_type asks for a GPU, but the device is {device}"
        );
        Ok(device)
    }

    /// Fails on every rank if `own` failed on any. All must call it.
    pub fn agree<T>(&self, own: Result<T>) -> Result<T> {
        let needs_no_vote = self.team.size() == 1 || own.as_ref().is_err_and(|error| team_error(error).is_some());
        if needs_no_vote { own } else { Ok(self.team.agree(own)?) }
    }
}

/// The error that a call of the team gave, if that is what `error` is. The other ranks then need not be told.
fn team_error(error: &anyhow::Error) -> Option<&warpline_team::Error> {
    let in_library = || match error.downcast_ref() {
        Some(warpline_boost::Error::Team(error)) => Some(error),
        _ => None,
    };
    error.downcast_ref().or_else(in_library).filter(|error| !matches!(error, warpline_team::Error::Device(_)))
}

pub fn report(error: anyhow::Error) -> ExitCode {
    // One write, so that the lines of several ranks do not mix.
    let line = format!("error: {error:#}\n");
    eprint!("{line}");
    ExitCode::FAILURE
}
