//! What each process of a launched team runs. A process can join only once, so each test needs a launch of its own.

use crate::CASES;
use std::time::Duration;
use warpline_team::prelude::*;
use warpline_team::{Error, Result};

/// The scripts count these lines, so a rank that never ran its test cannot pass for one that did.
fn passed(rank: usize) {
    println!("\nrank {rank} passed");
}

#[test]
#[ignore = "a launcher starts it"]
fn every_case() -> Result<()> {
    let team = Team::join()?;
    for (name, case) in CASES {
        case(&team).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
    passed(team.rank());
    Ok(())
}

#[test]
#[ignore = "a launcher starts it"]
fn a_killed_rank() -> Result<()> {
    let team = Team::join()?;
    let own = team.device()?.upload(&[1u32])?;
    assert_eq!(team.all_gather(&own)?.len(), team.size());
    if team.rank() == 1 {
        // SAFETY: it has no precondition.
        unsafe { libc::raise(libc::SIGKILL) };
    }
    team.set_timeout(Duration::from_secs(2));
    let error = team.all_gather(&own).unwrap_err();
    assert!(matches!(error, Error::Timeout { .. } | Error::Transport { .. }), "{error}");
    assert_eq!(team.all_gather(&own).unwrap_err(), error);
    passed(team.rank());
    Ok(())
}

#[test]
#[ignore = "a launcher starts it, from two program files"]
fn different_builds() {
    assert!(matches!(Team::join(), Err(Error::DifferentBuilds { rank: 1, .. })));
    passed(0);
}

#[test]
#[ignore = "a launcher starts it, and it takes over 4 GB"]
fn a_message_past_two_gigabytes() -> Result<()> {
    const LEN: usize = (1 << 28) + 1001;
    let team = Team::join()?;
    let own = team.device()?.range(0..if team.rank() == 1 { LEN as u64 } else { 0 }).collect()?;
    let gathered = team.gather_to(0, &own)?;
    assert_eq!(gathered.len(), if team.rank() == 0 { LEN } else { 0 });
    assert!(gathered.iter().enumerate().all(|(index, item)| item == index as u64)?);
    passed(team.rank());
    Ok(())
}
