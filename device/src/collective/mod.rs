//! What the threads of a warp or block compute together. All keep operand order, and none needs an identity.

mod across_blocks;
mod block;
mod board;
mod exchange;
mod load;
mod look_back;
mod merge_stage;
mod milestones;
mod share;
mod staged;
mod store;
mod sums;
mod tally;
mod team;
pub(crate) mod tile;
mod totals;
pub(crate) mod tree;
mod warp;

use crate::registers::hidden;

pub use block::BlockScratch;
pub(crate) use board::Posting;
pub use board::{Board, BoardWord, LAST_GENERATION};
pub use exchange::TileScratch;
pub(crate) use load::{Batch, LINE_BYTES, load_item, prefetch_item};
pub use look_back::LookBack;
pub(crate) use merge_stage::MergeStage;
pub use milestones::Milestones;
pub(crate) use milestones::unwrap_count;
pub(crate) use share::{Among, visit_share, visit_share_among};
pub use share::{SHARE_ITEMS, share_items};
pub(crate) use staged::Staged;
pub use staged::{Mark, restarting};
pub(crate) use store::{store_coalesced, takes_several_stores};
pub(crate) use sums::{Summand, WarpSums};
pub use tally::{Counters, TallyLayout};
pub(crate) use tally::{Lender, Tally, spread};
pub(crate) use team::Team;
pub use tile::Tiling;
pub use totals::{Counts, Totals};
pub(crate) use warp::Lanes;

/// What a scan gives each thread.
///
/// ```
/// # use warpline::kernel::*;
/// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
/// // SAFETY: every thread reaches the collective.
/// let prefixes = unsafe { each_thread(|thread, _| thread.warp_scan(Some(1), |a, b| a + b)) }?;
/// let Prefix { before, total, .. } = prefixes[5];
/// assert_eq!((before, total), (Some(5), Some(32)));
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prefix<T> {
    /// The fold of the values of all earlier threads, if any has one.
    pub before: Option<T>,
    /// The fold of all threads' values, if any has one.
    pub total: Option<T>,
}

/// `op` on two values of which either may be missing.
#[inline(always)]
pub fn join<T>(left: Option<T>, right: Option<T>, op: impl FnOnce(T, T) -> T) -> Option<T> {
    match (left, right) {
        (Some(left), Some(right)) => Some(op(left, right)),
        (left, None) => left,
        (None, right) => right,
    }
}

/// The fold of the `values` that are `Some`, in order, with one copy of the code that makes them.
#[inline(always)]
pub fn join_all<T>(values: impl Iterator<Item = Option<T>>, op: impl Fn(T, T) -> T) -> Option<T> {
    let mut fold = None;
    for value in values {
        // If the host's optimiser saw that a fold is there after one step, it would give that step a copy of the code.
        fold = join(fold, value, &op).filter(|_| hidden(1) == 1);
    }
    fold
}

/// `condition`, on which threads may differ next to a collective.
#[inline(always)]
pub(crate) fn keep_together(condition: bool) -> bool {
    // If the host's optimiser knew where it holds, it would give those threads their own copy of the collective.
    hidden(condition.into()) == 1
}
