//! Hash joins of two sides that are both spread over the ranks.

use super::Across;
use super::keys::key_of;
use crate::step::{Call, Outcome, Step};
use crate::{Plain, Result};
use warpline::HashKey;
use warpline::prelude::*;

/// The sides that a join may copy to every rank. A row that is kept without a match must be on only one rank.
#[derive(Clone, Copy, PartialEq)]
enum Copyable {
    Either,
    Right,
    Neither,
}

/// A join's own rows on one rank.
type Side<K, V> = DeviceVec<(K, V)>;

/// Puts every two rows with equal keys on one rank, in the way that moves the fewest bytes.
fn bring_together<K: HashKey + Plain, T: Plain, V: Plain>(
    step: &Step,
    (left, right): (Side<K, T>, Side<K, V>),
    copyable: Copyable,
) -> Outcome<(Side<K, T>, Side<K, V>)> {
    let bytes = step.all_gather([left.len() * size_of::<(K, T)>(), right.len() * size_of::<(K, V)>()])?;
    let [left_bytes, right_bytes] = [0, 1].map(|side| bytes.iter().map(|bytes| bytes[side] as u128).sum::<u128>());
    // Among n ranks, a shuffle moves (n - 1) / n of both sides, and a copy moves n - 1 times one side.
    let is_worth_copying = |bytes: u128| bytes * step.team.size() as u128 <= left_bytes + right_bytes;
    if copyable != Copyable::Neither && is_worth_copying(right_bytes) {
        Ok((left, step.gather(right.slice(..), |_| true)?))
    } else if copyable == Copyable::Either && is_worth_copying(left_bytes) {
        Ok((step.gather(left.slice(..), |_| true)?, right))
    } else {
        Ok((step.shuffle(left, key_of)?, step.shuffle(right, key_of)?))
    }
}

/// Defines a join. `$rows` makes one rank's rows from the chains `$left` and `$right`.
macro_rules! join {
    ($(#[$doc:meta])* $name:ident -> $row:ty, $copyable:ident, |$left:ident, $right:ident| $rows:expr) => {
        $(#[$doc])*
        pub fn $name<V: Plain>(self, $right: impl DeviceIterator<Item = (K, V)>) -> Result<DeviceVec<$row>> {
            self.run(Call::new::<(K, T, V), ()>(format_args!(stringify!($name))), |$left, step| {
                if step.is_alone() {
                    return Ok($rows.collect()?);
                }
                let sides = bring_together(step, ($left.collect()?, $right.collect()?), Copyable::$copyable)?;
                let ($left, $right) = (sides.0.iter(), sides.1.iter());
                Ok($rows.collect()?)
            })
        }
    };
}

/// The right side of a join is this rank's chain, and spans the team as the left side does. Each row of the result is
/// on exactly one rank, and the rows' order is unspecified.
impl<K: HashKey + Plain, T: Plain, I: DeviceIterator<Item = (K, T)>> Across<'_, I> {
    join! {
        /// A row for each pair of a left item and a `right` value with equal keys.
        inner_join -> (K, T, V), Either, |left, right| left.inner_join(&right.collect_multimap()?)
    }

    join! {
        /// The rows of [`inner_join`](Self::inner_join), and one for each left item that matches nothing.
        left_join -> (K, T, Option<V>), Right, |left, right| left.left_join(&right.collect_multimap()?)
    }

    join! {
        /// The rows of [`left_join`](Self::left_join), and one for each `right` value that matches nothing.
        full_join -> (K, Option<T>, Option<V>), Neither, |left, right| left.full_join(&right.collect_multimap()?)
    }

    /// The pairs whose key is among any rank's `keys`.
    pub fn semi_join(self, keys: impl DeviceIterator<Item = K>) -> Result<DeviceVec<(K, T)>> {
        self.filter_by_keys(keys, true)
    }

    /// The pairs whose key is among no rank's `keys`.
    pub fn anti_join(self, keys: impl DeviceIterator<Item = K>) -> Result<DeviceVec<(K, T)>> {
        self.filter_by_keys(keys, false)
    }

    fn filter_by_keys(self, keys: impl DeviceIterator<Item = K>, keeps_matches: bool) -> Result<DeviceVec<(K, T)>> {
        let name = if keeps_matches { "semi_join" } else { "anti_join" };
        self.run(Call::new::<(K, T), ()>(format_args!("{name}")), |left, step| {
            if step.is_alone() {
                return Ok(filtered(left, keys, keeps_matches)?);
            }
            let sides = (left.collect()?, keys.distinct().map(|key| (key, ())).collect()?);
            let (left, keys) = bring_together(step, sides, Copyable::Right)?;
            Ok(filtered(left.iter(), keys.iter().map(key_of), keeps_matches)?)
        })
    }
}

fn filtered<K: HashKey + Plain, T: Plain>(
    pairs: impl DeviceIterator<Item = (K, T)>,
    keys: impl DeviceIterator<Item = K>,
    keeps_matches: bool,
) -> warpline::Result<DeviceVec<(K, T)>> {
    let keys = keys.collect_set()?;
    if keeps_matches { pairs.semi_join(&keys).collect() } else { pairs.anti_join(&keys).collect() }
}
