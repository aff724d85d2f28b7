//! Warpline's chains over many GPUs and machines.
//!
//! Every rank runs the same program on ordinary vectors. The whole sequence is the ranks' items in rank order, and
//! [`across`](AcrossTeam::across) makes a chain's next step span it:
//!
//! ```
//! use warpline_team::prelude::*;
//!
//! let team = Team::join()?; // the ranks that `mpirun` started, or a team of one
//! let own = team.device()?.range(team.share(1000));
//! assert_eq!(own.map(|i| 2 * i).across(&team).sum()?, 999_000);
//! # Ok::<(), warpline_team::Error>(())
//! ```
//!
//! [`Across`] has the steps of chains. [`Team`] has the methods that sort and move whole vectors, and its constructors
//! say how ranks find each other. `docs/ranks.md` is the guide.

mod across;
mod error;
mod gpus;
mod grid;
mod join;
mod link;
mod moves;
mod plain;
mod sort;
mod step;
mod team;
mod transfer;
mod vote;

pub use across::{Across, AcrossGroups, AcrossKeys, AcrossTeam};
pub use error::{Error, Result};
pub use grid::{TeamGrid, TeamStencil};
pub use join::TeamId;
pub use plain::Plain;
pub use team::{Team, Traffic};

/// Warpline's prelude, with [`Team`] and the trait that adds `across`.
pub mod prelude {
    pub use crate::{AcrossTeam, Team};
    pub use warpline::prelude::*;
}

/// Runs the manual's code as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/ranks.md")]
mod manual {}
