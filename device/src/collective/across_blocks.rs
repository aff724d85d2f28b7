//! The end of a fold over several blocks.

use super::{BlockScratch, Board, join};
use crate::{Thread, WARP};
use core::ops::Range;

impl Thread<'_> {
    /// Folds one value from each warp of all blocks, in order. The last block's first thread gets the result.
    ///
    /// # Safety
    /// Every thread calls it, as its last collective. `partials` has a slot for each block.
    #[inline(always)]
    pub(crate) unsafe fn reduce_blocks<T: Copy>(
        self,
        scratch: BlockScratch<T>,
        partials: &Board<T>,
        value: Option<T>,
        op: impl Fn(T, T) -> T + Copy,
    ) -> Option<Option<T>> {
        let mut total = self.reduce_warps(scratch, value, op);
        // SAFETY: by this method's contract; each block writes its own slot.
        unsafe {
            if self.block() + 1 < self.blocks() {
                if self.index() == 0 {
                    partials.write(self.block(), total, true);
                }
                return None;
            } else if self.block() > 0 {
                self.barrier();
                let earlier = self.fold_partials(0..self.blocks() - 1, partials, op);
                total = join(self.block_reduce(scratch, earlier, op), total, op);
            }
        }
        (self.index() == 0).then_some(total)
    }

    /// This thread's share of the `blocks`. Shares are in the order of their threads, of which the first `threads` get one.
    #[inline(always)]
    pub(crate) fn share_of(self, blocks: Range<usize>, threads: usize) -> Range<usize> {
        let each = (blocks.end - blocks.start).div_ceil(threads);
        blocks.start + self.index() * each..blocks.end.min(blocks.start + (self.index() + 1) * each)
    }

    /// The fold of this thread's share of the results of the `blocks`, once they are in.
    #[inline(always)]
    unsafe fn fold_partials<T: Copy>(
        self,
        blocks: Range<usize>,
        partials: &Board<T>,
        op: impl Fn(T, T) -> T + Copy,
    ) -> Option<T> {
        let Range { start: mut block, end } = self.share_of(blocks, self.warps() * WARP);
        let mut fold = None;
        while block < end {
            // SAFETY: each block has a slot.
            let posting = unsafe { partials.read(block) };
            if posting.is_ready {
                fold = join(fold, posting.value, op);
                block += 1;
            }
        }
        fold
    }
}
