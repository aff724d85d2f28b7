//! Chooses how values reach their bins by atomics.
//!
//! If shared memory has room, each block keeps a *tally*, which is a set of counters for all bins. Otherwise each block
//! takes one *window* of the bins, or it *lends* counters to the first bins that it meets and adds the rest in global memory.

use super::grids::{fills_gpu, whole_tally};
use super::knob;
use crate::backend::Limits;
use warpline_device::WARP;
use warpline_device::collective::{SHARE_ITEMS, TallyLayout, Totals};
use warpline_device::fieldwise::Fields;

/// An atomic in global memory takes as long as streaming so many bytes of items through a window.
const ATOMIC_BYTES: usize = 56;
/// A look-up by index costs a pass over the items as much as reading so many more bytes.
pub(crate) const LOOK_UP_BYTES: usize = 20;

/// The sizes of the input and of its bins, which decide the method.
#[derive(Clone, Copy)]
pub(crate) struct BinWork {
    pub bins: usize,
    limits: Limits,
    values: usize,
    items: usize,
    counters: usize,
    atomics: usize,
    total_bytes: usize,
    state_bytes: usize,
}

/// Windows that cover the bins.
#[derive(Clone, Copy)]
pub(crate) struct Windows {
    pub count: usize,
    pub tally: TallyLayout,
    pub blocks: usize,
    /// Lending is quicker if at most so many of a block's samples are of rare bins.
    pub rare_samples: u32,
}

impl BinWork {
    pub fn new(limits: Limits, totals: &impl Totals, bins: usize, values: usize, items: usize) -> Self {
        let (counters, atomics) = (totals.counters(), totals.atomics());
        let (total_bytes, state_bytes) = (totals.total_bytes(), totals.state_bytes());
        Self { bins, limits, values, items, counters, atomics, total_bytes, state_bytes }
    }

    /// Counters for all bins, if a block has room for them and the values repay them.
    pub fn whole_tally(self) -> Option<TallyLayout> {
        let tally = whole_tally(self.limits, self.bins, self.counters, self.state_bytes, self.values);
        tally.filter(|_| self.bins <= self.lent_slots().max(self.values / self.limits.multiprocessors))
    }

    /// How many blocks to launch with such a tally. Each must add its tally to global memory at the end, so there are no
    /// more than can be `resident` at once, unless a block would then get over 2^31 items.
    pub fn whole_blocks(self, threads: usize, resident: usize, is_slow: bool) -> usize {
        let least_items = (threads * if is_slow { 1 } else { SHARE_ITEMS }).max(self.bins / self.values_per_item());
        let blocks = self.items.div_ceil(least_items).min(resident);
        blocks.max(self.items.div_ceil(1 << 31))
    }

    /// Windows for items that read `item_bytes` each, if that can be quicker than atomics in global memory.
    pub fn windows(self, item_bytes: usize, threads: usize) -> Option<Windows> {
        let room = (self.limits.shared_bytes - self.state_bytes) / (4 * self.counters) / WARP * WARP;
        let count = self.bins.div_ceil(room);
        let each = self.limits.multiprocessors / count;
        let break_even = self.passes_for_atomics(item_bytes);
        // Each window is a pass over the items. Together they may cost at most three fifths of the atomics they save.
        let is_quicker = 5 * count <= 3 * break_even && self.values >= self.bins.saturating_mul(each);
        (is_quicker && self.items >> 31 < each).then(|| Windows {
            count,
            tally: TallyLayout::one_copy(self.bins.div_ceil(count).next_multiple_of(WARP), self.counters),
            blocks: count * each,
            rare_samples: ((count - 1) * threads / break_even) as u32,
        })
    }

    /// The counters that a block lends. The values of one item often go to neighbouring bins, as those of the next do,
    /// so then there are several copies.
    pub fn lent_tally(self) -> TallyLayout {
        let copies = knob("lent_copies", if self.values_per_item() > 1 { 2 } else { 1 });
        let room = self.limits.shared_bytes - self.state_bytes - 4 * self.lent_slots();
        let bytes = room.min(4 * self.counters * copies * self.lent_slots());
        TallyLayout::within(self.lent_slots(), self.counters, bytes).expect("one copy takes half of the room at most")
    }

    fn lent_slots(self) -> usize {
        let bytes = (self.limits.shared_bytes - self.state_bytes) / 2;
        1 << (bytes / (4 + 4 * self.counters))
            .min(knob("lent_slots", if self.values_per_item() > 1 { 8192 } else { 4096 }))
            .ilog2()
    }

    /// How many adjacent items each lending block takes. It aims at a whole number of waves of blocks.
    pub fn lending_share(self, threads: usize, is_slow: bool) -> usize {
        let least = threads * if is_slow { 1 } else { SHARE_ITEMS };
        let most = knob("lending_share", 32) * self.lent_slots() / self.values_per_item();
        let blocks = self.items.div_ceil(most.max(1)).next_multiple_of(2 * self.limits.multiprocessors);
        self.items.div_ceil(blocks).max(least).next_multiple_of(threads)
    }

    /// The bins that one launch of lending blocks takes. Atomics are several times as quick on totals that stay in the
    /// L2 cache, which repays some passes over items that can be made again from `item_bytes` each.
    pub fn bins_of_pass(self, item_bytes: Option<usize>) -> usize {
        let cached_bytes = self.limits.multiprocessors * (knob("cached_totals_kib", 200) << 10);
        let passes = self.bins.saturating_mul(self.total_bytes).div_ceil(cached_bytes);
        let is_quicker =
            |bytes| passes <= 2 * self.passes_for_atomics(bytes) / self.atomics && self.values >= self.bins;
        let passes = if item_bytes.is_some_and(is_quicker) { passes } else { 1 };
        self.bins.div_ceil(passes)
    }

    /// How many passes over the items take as long as sending all their values to global memory.
    fn passes_for_atomics(self, item_bytes: usize) -> usize {
        knob("atomic_bytes", ATOMIC_BYTES) * self.atomics / (item_bytes / self.values_per_item()).max(4)
    }

    pub fn values_per_item(self) -> usize {
        self.values.div_ceil(self.items).max(1)
    }
}

/// The digits of spilled floats that a block gathers in shared memory. If a tally of all `places` leaves room, those are
/// several for each place, which serves floats of very different sizes.
pub(crate) fn lent_digits(limits: Limits, fields: Fields, places: usize) -> usize {
    let has_room = places.saturating_mul(4 * fields.counters()) <= limits.shared_bytes / 4;
    let wanted = if has_room { knob("lent_digits", 8) * places * fields.words() } else { 0 };
    wanted.clamp(512, limits.shared_bytes / 20).next_multiple_of(4)
}

/// What else could make a fold of `values` into places.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rival {
    /// Each thread has a fold for every place.
    Threads,
    /// Each warp has a fold for every place.
    Warps,
    Sort,
}

/// Whether atomics that work in `scratch_bytes` are the better way to fold so many `values` with these `fields`.
pub(crate) fn are_atomics_better(
    limits: Limits,
    fields: Fields,
    scratch_bytes: usize,
    values: usize,
    rival: Rival,
) -> bool {
    let is_long = fills_gpu(limits, values / 8);
    match rival {
        Rival::Threads => is_long && fields.counters() <= 3 && fields.spill_digits() == 0 && !fields.keep_last(),
        Rival::Warps => is_long && !fields.keep_last(),
        // Atomics may take as much scratch as the sort would, or 16 MiB if that is more.
        Rival::Sort => {
            let item_bytes = if fields.spill_digits() > 0 { 8 } else { 8 + 2 * fields.cell_bytes() };
            scratch_bytes <= values.saturating_mul(item_bytes).max(1 << 24)
        }
    }
}
