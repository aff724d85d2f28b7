//! How a tile learns the fold of all tiles before it, within one launch.
//!
//! Plain look-back groups operands by timing, so floats would vary between runs. Here tiles form fixed groups of 32,
//! with one tree inside a group and a left fold across groups. Starting from any published prefix gives the same bits.

use super::board::{Board, Posting};
use super::join;
use super::warp::Lanes;
use crate::{Thread, WARP};

/// The groups back that a tile watches at first. One of them nearly always has its prefix.
const NEAR_GROUPS: usize = 16;

/// A slot for each tile's total, and then one for each group's total, which its prefix replaces as final.
#[derive(Clone, Copy, Debug)]
pub struct LookBack<T>(pub Board<T>);

impl<T: Copy> LookBack<T> {
    /// The slots that `tiles` tiles need.
    pub const fn slots(tiles: usize) -> usize {
        tiles + tiles / WARP
    }

    /// Publishes the tile's own `total`.
    #[inline(always)]
    pub(crate) unsafe fn publish(&self, thread: Thread<'_>, total: Option<T>) {
        // SAFETY: each block has a tile.
        unsafe { self.publish_as(thread, thread.block(), total) }
    }

    /// [`publish`](Self::publish), for a `tile` whose number is not its block's.
    #[inline(always)]
    pub(crate) unsafe fn publish_as(&self, thread: Thread<'_>, tile: usize, total: Option<T>) {
        if thread.index() == 0 {
            // SAFETY: each tile has a slot.
            unsafe { self.0.write(tile, total, false) }
        }
    }

    /// The fold of all earlier tiles. Warp 0 calls it, after [`publish`](Self::publish).
    #[inline(always)]
    pub(crate) unsafe fn resolve(
        &self,
        thread: Thread<'_>,
        total: Option<T>,
        op: impl Fn(T, T) -> T + Copy,
    ) -> Option<T> {
        // SAFETY: by this method's contract.
        unsafe { self.resolve_in_order(thread, total, op, || ()) }
    }

    /// [`resolve`](Self::resolve), in which the whole warp calls `order` between its reads of other tiles' slots and what
    /// follows from them. If that fences, all that those tiles did before they published has happened.
    #[inline(always)]
    pub(crate) unsafe fn resolve_in_order(
        &self,
        thread: Thread<'_>,
        total: Option<T>,
        op: impl Fn(T, T) -> T + Copy,
        order: impl Fn(),
    ) -> Option<T> {
        // SAFETY: by this method's contract; each block has a tile.
        unsafe { self.resolve_as(thread, thread.block(), thread.blocks(), total, op, order) }
    }

    /// The same for `tile` of so many `tiles`, which adjacent blocks take in order.
    #[inline(always)]
    pub(crate) unsafe fn resolve_as(
        &self,
        thread: Thread<'_>,
        tile: usize,
        tiles: usize,
        total: Option<T>,
        op: impl Fn(T, T) -> T + Copy,
        order: impl Fn(),
    ) -> Option<T> {
        let group = tile / WARP;
        let place = tile % WARP;
        if tile == 0 {
            return None;
        }
        // Lane `l` watches tile `l` of this group, and the group that is `32 - l` groups back.
        let nothing = Posting { is_ready: true, is_final: true, value: None };
        let unread = Posting { is_ready: false, is_final: false, value: None };
        let mut of_tile = if thread.lane() < place { unread } else { nothing };
        let mut of_group = if group + thread.lane() >= WARP { unread } else { nothing };
        // SAFETY: only the slots of earlier tiles and groups are read, and a group's is written by its last tile.
        unsafe {
            let read_group = || self.0.read(tiles + group + thread.lane() - WARP);
            let mut farthest = WARP - NEAR_GROUPS;

            // Wait for the earlier tiles of this group. Its last tile publishes their total.
            loop {
                if !of_tile.is_ready {
                    of_tile = self.0.read(group * WARP + thread.lane());
                }
                if !of_group.is_ready && thread.lane() >= farthest {
                    of_group = read_group();
                }
                if thread.ballot(!of_tile.is_ready) == 0 {
                    break;
                }
                thread.sleep(Board::<T>::PATIENCE);
            }
            order();
            let within = thread.warp_reduce(of_tile.value, op);
            let closes_group = || place == WARP - 1 && thread.lane() == 0;
            let mut group_total = None;
            if closes_group() {
                group_total = join(within, total, op);
                self.0.write(tiles + group, group_total, false);
            }

            // Wait for a group that has its prefix, and for the totals of all groups after it.
            let nearest_prefix = loop {
                let prefixes = thread.ballot(of_group.is_final);
                let missing = thread.ballot(!of_group.is_ready);
                if prefixes > missing {
                    break prefixes.ilog2() as usize;
                }
                let lacks_only_prefix = missing >> farthest == 0;
                farthest = if lacks_only_prefix { 0 } else { farthest };
                thread.sleep(Board::<T>::PATIENCE);
                if thread.lane() >= farthest && (lacks_only_prefix || !of_group.is_ready) && !of_group.is_final {
                    of_group = read_group();
                }
            };
            order();
            let groups = Lanes::new(thread, of_group.value);
            let before = (nearest_prefix..WARP).fold(None, |fold, lane| join(fold, groups.of(lane), op));
            if closes_group() {
                self.0.write(tiles + group, join(before, group_total, op), true);
            }
            join(before, within, op)
        }
    }
}
