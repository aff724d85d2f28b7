//! Lists and texts that lie in a table: cutting, checking, sorting and copying them.

mod concat;
mod sort;
mod split;
mod utf8;

pub(crate) use concat::{Joined, concat};
pub(crate) use sort::argsort;
pub(crate) use split::{Ending, split};
pub(crate) use utf8::{check_boundaries, check_utf8};
