//! What can go wrong.

/// The result of anything here that can fail.
///
/// ```
/// let refused: warpline_boost::Result<()> = warpline_boost::Config::default().set("num_leaves", "many");
/// assert!(refused.is_err());
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault, with its cause.
///
/// ```
/// use warpline_boost::{Error, Model};
/// assert!(matches!("a poem".parse::<Model>(), Err(Error::Model { line: 1, .. })));
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The device failed, or a closure panicked on it.
    #[error(transparent)]
    Device(#[from] warpline::Error),

    /// The [`Team`](crate::Team) failed, or one of its ranks did.
    #[error(transparent)]
    Team(#[from] warpline_team::Error),

    /// A parameter is unknown, out of range or at odds with another.
    #[error("{name} {problem}")]
    #[non_exhaustive]
    Parameter {
        /// Its name in LightGBM.
        name: String,
        /// What is wrong with it.
        problem: String,
    },

    /// One row's label or weight cannot be used.
    #[error("row {row}: {problem}")]
    #[non_exhaustive]
    Row {
        /// Its index among this worker's rows.
        row: usize,
        /// What is wrong with it.
        problem: String,
    },

    /// The input as a whole cannot be used: lengths disagree, it is empty, or it passes a limit.
    #[error("{problem}")]
    #[non_exhaustive]
    Input {
        /// What is wrong with it.
        problem: String,
    },

    /// A model's text is damaged, or uses something that is not supported.
    #[error("line {line}: {problem}")]
    #[non_exhaustive]
    Model {
        /// Counted from 1.
        line: usize,
        /// What is wrong with it.
        problem: String,
    },

    /// An objective or workers of your own failed. [`Error::custom`] makes it.
    #[error(transparent)]
    #[non_exhaustive]
    Custom {
        /// What was passed.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
}

impl Error {
    /// An error for your own [`Objective`](crate::objective::Objective) or [`Workers`](crate::Workers) to return.
    ///
    /// ```
    /// let error = warpline_boost::Error::custom("rank 2 has hung up");
    /// assert_eq!(error.to_string(), "rank 2 has hung up");
    /// ```
    pub fn custom(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Custom { cause: cause.into() }
    }

    pub(crate) fn parameter(name: &str, problem: impl Into<String>) -> Self {
        Self::Parameter { name: name.into(), problem: problem.into() }
    }

    pub(crate) fn input(problem: impl Into<String>) -> Self {
        Self::Input { problem: problem.into() }
    }
}

/// Refuses `what` unless it has `expected` items.
pub(crate) fn expect_len(what: &str, len: usize, expected: usize) -> Result<()> {
    if len == expected { Ok(()) } else { Err(Error::input(format!("expected {expected} {what}, found {len}"))) }
}
