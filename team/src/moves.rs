//! Copying and sharing out whole vectors.

use crate::step::{Call, Outcome, Step, Stop};
use crate::transfer::Routes;
use crate::{Plain, Result, Team};
use std::ops::Range;
use warpline::Closure;
use warpline::prelude::*;

impl Team {
    /// The items of rank `root`, on every rank. Of the other ranks' items, only the device matters.
    pub fn broadcast<'a, T: Plain>(&self, root: usize, items: impl Into<DeviceSlice<'a, T>>) -> Result<DeviceVec<T>> {
        let items = items.into();
        self.step(Call::new::<T, ()>(format_args!("broadcast({root})")), Some(items.device()), |step| {
            step.check_root(root)?;
            // Every rank passes on a share, so no rank sends more than twice the items, whatever the team's size.
            let share = step.rebalance(if self.rank() == root { items } else { items.slice(..0) })?;
            if step.is_alone() { Ok(share) } else { step.gather(share.slice(..), |_| true) }
        })
    }

    /// Every rank's items in rank order, on rank `root`. The other ranks get an empty vector.
    pub fn gather_to<'a, T: Plain>(&self, root: usize, items: impl Into<DeviceSlice<'a, T>>) -> Result<DeviceVec<T>> {
        let items = items.into();
        self.step(Call::new::<T, ()>(format_args!("gather_to({root})")), Some(items.device()), |step| {
            step.check_root(root)?;
            step.gather(items, |rank| rank == root)
        })
    }

    /// Every rank's items in rank order, on every rank.
    pub fn all_gather<'a, T: Plain>(&self, items: impl Into<DeviceSlice<'a, T>>) -> Result<DeviceVec<T>> {
        let items = items.into();
        self.step(Call::new::<T, ()>(format_args!("all_gather")), Some(items.device()), |step| {
            step.gather(items, |_| true)
        })
    }

    /// This rank's even [`share`](Self::share) of all ranks' items, which keep their order.
    pub fn rebalance<'a, T: Plain>(&self, items: impl Into<DeviceSlice<'a, T>>) -> Result<DeviceVec<T>> {
        let items = items.into();
        self.step(Call::new::<T, ()>(format_args!("rebalance")), Some(items.device()), |step| step.rebalance(items))
    }

    /// Combines the ranks' items index by index, in rank order, and gives every rank the results. All ranks must have
    /// equally many items, and `op` must be associative.
    pub fn all_reduce<'a, T: Plain, F: Fn(T, T) -> T + Closure>(
        &self,
        items: impl Into<DeviceSlice<'a, T>>,
        op: F,
    ) -> Result<DeviceVec<T>> {
        let items = items.into();
        self.step(Call::new::<T, F>(format_args!("all_reduce")), Some(items.device()), |step| {
            if step.is_alone() { Ok(items.iter().collect()?) } else { step.reduce_shares(items, op) }
        })
    }
}

/// The indices that both ranges have, counted from the start of `own`.
fn overlap(own: &Range<usize>, other: &Range<usize>) -> Range<usize> {
    let within = |index: usize| index.clamp(own.start, own.end) - own.start;
    within(other.start)..within(other.end)
}

impl Step<'_> {
    fn check_root(&self, root: usize) -> Outcome<()> {
        let size = self.team.size();
        if root < size { Ok(()) } else { Err(Stop::Own(format!("there is no rank {root} in a team of {size}"))) }
    }

    /// The indices that each rank's items have among those of all ranks, if this rank has `len`.
    pub fn extents(&self, len: usize) -> Outcome<Vec<Range<usize>>> {
        let mut extents = Vec::new();
        for len in self.all_gather(len)? {
            let start = extents.last().map_or(0, |before: &Range<usize>| before.end);
            let too_many = || Stop::Own("the ranks have more items than a usize counts".into());
            extents.push(start..start.checked_add(len).ok_or_else(too_many)?);
        }
        Ok(extents)
    }

    /// All ranks' items, on the ranks that `is_receiver` accepts.
    pub fn gather<T: Plain>(
        &self,
        items: DeviceSlice<T>,
        is_receiver: impl Fn(usize) -> bool,
    ) -> Outcome<DeviceVec<T>> {
        let lens = self.all_gather(items.len())?;
        let routes = Routes {
            sends: self.team.ranks().filter(|&rank| is_receiver(rank)).map(|rank| (rank, 0..items.len())).collect(),
            receives: lens.into_iter().enumerate().filter(|_| is_receiver(self.team.rank())).collect(),
        };
        // SAFETY: each rank has just announced its length, and all agree on the receivers.
        unsafe { self.transfer(items, &routes) }
    }

    fn rebalance<T: Plain>(&self, items: DeviceSlice<T>) -> Outcome<DeviceVec<T>> {
        let (team, extents) = (self.team, self.extents(items.len())?);
        let total = extents[team.size() - 1].end;
        let moving = |from: usize, to: usize| overlap(&extents[from], &team.share_of(to, total));
        let routes = Routes {
            sends: team.ranks().map(|rank| (rank, moving(team.rank(), rank))).collect(),
            receives: team.ranks().map(|rank| (rank, moving(rank, team.rank()).len())).collect(),
        };
        // SAFETY: both ends work out what moves from the same extents.
        unsafe { self.transfer(items, &routes) }
    }

    /// Combines the ranks' items index by index.
    pub fn all_reduce<T: Plain>(&self, items: DeviceVec<T>, op: impl Fn(T, T) -> T + Closure) -> Outcome<DeviceVec<T>> {
        if self.is_alone() { Ok(items) } else { self.reduce_shares(items.slice(..), op) }
    }

    /// Each rank combines one share of the indices, and then gives every rank its results.
    fn reduce_shares<T: Plain>(
        &self,
        items: DeviceSlice<T>,
        op: impl Fn(T, T) -> T + Closure,
    ) -> Outcome<DeviceVec<T>> {
        let (team, len) = (self.team, items.len());
        let (size, own_len) = (team.size(), team.share(len).len());
        self.describe(format_args!(", {len} long"));
        let to_owners = Routes {
            sends: team.ranks().map(|rank| (rank, team.share_of(rank, len))).collect(),
            receives: team.ranks().map(|rank| (rank, own_len)).collect(),
        };
        // SAFETY: the shares follow from the length, which the transfer's vote requires to be the same on all ranks.
        let parts = unsafe { self.transfer(items, &to_owners) }?;
        let combine = move |(index, parts): (usize, warpline::View<T>)| {
            (1..size).fold(parts[index], |so_far, rank| op(so_far, parts[rank * own_len + index]))
        };
        let results = items.device().range(0..own_len).with(&parts).map(combine).collect()?;
        let to_all = Routes {
            sends: team.ranks().map(|rank| (rank, 0..own_len)).collect(),
            receives: team.ranks().map(|rank| (rank, team.share_of(rank, len).len())).collect(),
        };
        // SAFETY: as above.
        unsafe { self.transfer(results.slice(..), &to_all) }
    }
}
