//! What can go wrong in a team.

use std::time::Duration;

/// The result of a team's calls. `?` also converts Warpline's own errors to it.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
///
/// After [`Rank`](Self::Rank) and [`DifferentCalls`](Self::DifferentCalls) the team still works. After
/// [`Left`](Self::Left), [`Timeout`](Self::Timeout) and [`Transport`](Self::Transport) it has ended, and each later call
/// gives the same error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Error {
    /// One of this rank's own Warpline calls failed, outside any call of the team. The other ranks have not been told.
    #[error(transparent)]
    Device(#[from] warpline::Error),

    /// The call failed on `rank`, the lowest rank on which it did, because of `cause`. Every rank gets this error.
    #[error("rank {rank}: {cause}")]
    #[non_exhaustive]
    Rank { rank: usize, cause: String },

    /// `rank` made `call` where rank 0 made `expected`. Every rank gets this error.
    #[error("every rank must make the same calls, but rank 0 called `{expected}` and rank {rank} called `{call}`")]
    #[non_exhaustive]
    DifferentCalls { rank: usize, call: String, expected: String },

    /// `rank` runs another program file than rank 0. Every rank gets this error.
    #[error("every rank must run the same build, but the program of rank {rank} differs from that of rank 0")]
    #[non_exhaustive]
    DifferentBuilds { rank: usize },

    /// `rank` dropped its team instead of making this call, and `has_panicked` says whether a panic made it do so.
    #[error("rank {rank} {} before this call", if *.has_panicked { "panicked" } else { "left the team" })]
    #[non_exhaustive]
    Left { rank: usize, has_panicked: bool },

    /// This rank `waited` for as long as it may. It was waiting for `rank`, if it can tell.
    #[error(
        "{} did not answer within {waited:?}: it has died, or needs a longer WARPLINE_TEAM_TIMEOUT",
        .rank.map_or("a rank".into(), |rank| format!("rank {rank}"))
    )]
    #[non_exhaustive]
    Timeout { rank: Option<usize>, waited: Duration },

    /// NCCL, MPI or the link between threads failed.
    #[error("the team's connection failed: {reason}")]
    #[non_exhaustive]
    Transport { reason: String },

    /// No team could be formed.
    #[error("{reason}")]
    #[non_exhaustive]
    Setup { reason: String },
}

impl Error {
    /// Whether every rank got this error from the same call, so that one of them can report it for all.
    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Rank { .. } | Self::DifferentCalls { .. } | Self::DifferentBuilds { .. })
    }

    /// Whether messages may have been left half delivered.
    pub(crate) fn is_broken_link(&self) -> bool {
        matches!(self, Self::Timeout { .. } | Self::Transport { .. })
    }

    pub(crate) fn transport(reason: impl ToString) -> Self {
        Self::Transport { reason: reason.to_string() }
    }

    pub(crate) fn setup(reason: impl ToString) -> Self {
        Self::Setup { reason: reason.to_string() }
    }
}
