//! Items in groups. Each method is written once, and a file for each [`Grouping`] says which engines serve it.

mod axis;
mod folds;
mod grouping;
mod indices;
mod keys;
mod labels;
mod neighbours;
mod runs;
mod scans;
mod segments;
mod select;
mod side_output;
mod top_k;
mod walk;
mod zip_fold;

pub use axis::Axis;
pub use grouping::Grouping;
pub use indices::Indices;
pub use keys::Keys;
pub use labels::{Keyed, Labels, Numbered, PerGroup};
pub use neighbours::GroupNeighbours;
pub use runs::Runs;
pub use scans::GroupScan;
pub use segments::{ChunkSize, Cut, Offsets};
pub use side_output::SideOutput;
pub use walk::{KeepFinalStates, Walk};
pub use zip_fold::{KeepFolds, ZipFold};

use super::Using;
use crate::Table;

lazy! {
    /// Items in groups. Every [`Grouping`] has every method.
    ///
    /// | From | A group is | Its values are | A fold yields |
    /// |---|---|---|---|
    /// | [`chunks`](super::DeviceIterator::chunks), [`segments`](super::DeviceIterator::segments) | Adjacent items | The items | A result for each group, in order |
    /// | [`along`](super::Grid::along), [`columns`](super::Grid::columns) | A line of a grid | The cells | The same, in the row-major order of the other axes |
    /// | [`groups`](super::DeviceIterator::groups) | The pairs with one index | Their second halves | The same, by index |
    /// | [`runs`](super::DeviceIterator::runs) | Adjacent items with equal keys | The items | `(key, result)`, in order |
    /// | [`by_key`](super::DeviceIterator::by_key) | The pairs with one key | Their second halves | `(key, result)`, in an order that is unspecified but repeats |
    ///
    /// A result that an empty group lacks is an `Option`, unless it comes with a key, since those groups are never empty.
    /// A scan, a walk or a `zip_fold` yields one result for each item, in the items' order.
    ///
    /// An operator sees each group's values in their order, so it need not commute, and floats repeat. Work is shared out
    /// by items, however uneven the groups. Equal chunks, and equal lines along one axis, give equal bits, wherever they lie
    /// and however many they are.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (shops, sales) = (device.upload(&['a', 'a', 'b'])?, device.upload(&[4, 7, 5])?);
    /// assert_eq!(sales.iter().chunks(2).max().collect()?.to_vec()?, [Some(7), Some(5)]);
    /// assert_eq!(sales.iter().runs(&shops).max().collect()?.to_vec()?, [('a', 7), ('b', 5)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    ///
    /// # Atomics
    ///
    /// After `groups` and `by_key`, Warpline may use atomics for an operator that cannot panic and takes the sum, an
    /// extreme or a bit operation of each field. It does so only where atomics are the better method, so not on the CPU
    /// device, nor on a short input with few groups. Atomics add floats exactly and round once, whereas the other
    /// methods round after each addition. Either way, the same input on the same device gives the same bits.
    Grouped<I, G> { base: I, grouping: G }
}

impl<I, G> Grouped<I, G> {
    /// Lends `table` to the operator of the fold or scan that follows.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let groups = device.range(0..4).chunks(3).using(&cost);
    /// let cheapest = groups.reduce(|a, b, cost| if cost[b] < cost[a] { b } else { a });
    /// assert_eq!(cheapest.collect()?.to_vec()?, [Some(2), Some(3)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn using<L: Table>(self, table: L) -> Using<Self, L> {
        Using { base: self, table }
    }
}
