//! Sequences that every rank knows whole, and the ways in which they are shared out.

use std::ops::Range;
use warpline_team::prelude::*;
use warpline_team::{Plain, Result};

pub type Pair = (u32, u32);

#[derive(Clone, Copy, Debug)]
pub enum Layout {
    Even,
    /// Later ranks have far more.
    Skewed,
    /// Only the middle rank has any.
    OneRank,
    /// The even ranks have none, unless there is only one.
    Gaps,
}

pub const LAYOUTS: [Layout; 4] = [Layout::Even, Layout::Skewed, Layout::OneRank, Layout::Gaps];

impl Layout {
    pub fn own(self, team: &Team, len: usize) -> Range<usize> {
        let size = team.size();
        let start = |rank: usize| match self {
            _ if rank == size => len,
            Self::Even => len * rank / size,
            Self::Skewed => len * rank.pow(3) / size.pow(3),
            Self::OneRank => len * usize::from(rank > size / 2),
            Self::Gaps => len * (rank / 2) / (size / 2).max(1),
        };
        start(team.rank())..start(team.rank() + 1)
    }

    pub fn upload<T: Plain>(self, team: &Team, whole: &[T]) -> Result<DeviceVec<T>> {
        Ok(team.device()?.upload(&whole[self.own(team, whole.len())])?)
    }
}

/// Pairs of a scattered key below `keys` and the pair's index.
pub fn pairs(len: u32, keys: u32) -> Vec<Pair> {
    let scattered = |index: u32| {
        (u64::from(index) + 1).wrapping_mul(0x2545_F491_4F6C_DD1D).rotate_left(29).wrapping_mul(0xD134_2543_DE82_EF95)
    };
    (0..len).map(|index| ((scattered(index) >> 32) as u32 % keys, index)).collect()
}

/// Runs `check` on a long, a short and an empty sequence, in every layout.
pub fn on_pairs(
    team: &Team,
    keys: u32,
    check: impl Fn(&[Pair], Range<usize>, &DeviceVec<Pair>) -> Result<()>,
) -> Result<()> {
    let inputs = LAYOUTS.map(|layout| (layout, 1500)).into_iter().chain([(Layout::Even, 3), (Layout::Even, 0)]);
    for (layout, len) in inputs {
        let whole = pairs(len, keys);
        check(&whole, layout.own(team, whole.len()), &layout.upload(team, &whole)?)?;
    }
    Ok(())
}

/// Every rank's items, sorted.
pub fn all_sorted<T: Plain + Ord>(team: &Team, own: &DeviceVec<T>) -> Result<Vec<T>> {
    Ok(sorted(team.all_gather_host(&own.to_vec()?)?.concat()))
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort();
    items
}

/// The bytes that all ranks together send during `work`.
pub fn bytes_sent<R>(team: &Team, work: impl FnOnce() -> Result<R>) -> Result<(R, usize)> {
    let before = team.traffic().bytes;
    let result = work()?;
    Ok((result, team.all_gather_host(&[team.traffic().bytes - before])?.concat().iter().sum::<u64>() as usize))
}

/// The map x → ax + b, modulo 2^32. Composing two is associative but not commutative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Affine {
    factor: u32,
    addend: u32,
}
warpline_team::plain!(Affine { factor, addend });

pub const FIRST: Affine = Affine { factor: 3, addend: 7 };

pub fn affine((key, index): Pair) -> Affine {
    Affine { factor: 2 * index + 3, addend: key + 1 }
}

pub fn then(first: Affine, second: Affine) -> Affine {
    Affine {
        factor: first.factor.wrapping_mul(second.factor),
        addend: first.addend.wrapping_mul(second.factor).wrapping_add(second.addend),
    }
}

pub fn key((key, _): Pair) -> u32 {
    key
}
