//! Full counts for a look-back that carries only their low 32 bits.
//!
//! Every word of a value slows look-back down. So it lets counts wrap, and some tiles, fewer than 2^32 items apart,
//! publish theirs in full. A tile restores its own from the last of those.

use super::Board;
use super::tile::Tile;

/// The full counts before every `2^spacing_bits`th tile, in a slot for each but tile 0.
#[derive(Clone, Copy, Debug)]
pub struct Milestones<const N: usize> {
    /// Has `tiles >> spacing_bits` slots.
    pub board: Board<[usize; N]>,
    /// That many tiles have fewer than 2^32 items.
    pub spacing_bits: u32,
}

impl<const N: usize> Milestones<N> {
    /// The full counts before `tile`, which `since` makes of the last milestone's.
    ///
    /// # Safety
    /// One thread of every tile calls it.
    #[inline(always)]
    pub(crate) unsafe fn restore(&self, tile: Tile<'_>, since: impl FnOnce([usize; N]) -> [usize; N]) -> [usize; N] {
        let passed = tile.number.saturating_sub(1) >> self.spacing_bits;
        // SAFETY: each slot is written by one tile, and awaited only by later ones.
        unsafe {
            let last = loop {
                match if passed == 0 { Some([0; N]) } else { self.board.read(passed - 1).value } {
                    Some(last) => break last,
                    None => tile.thread.sleep(Board::<()>::PATIENCE),
                }
            };
            let counts = since(last);
            if tile.number >> self.spacing_bits > passed {
                self.board.write(passed, Some(counts), true);
            }
            counts
        }
    }
}

/// The first count from `earlier` on that has these `low_bits`.
#[inline(always)]
pub(crate) fn unwrap_count(earlier: usize, low_bits: u32) -> usize {
    earlier + low_bits.wrapping_sub(earlier as u32) as usize
}
