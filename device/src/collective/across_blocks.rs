//! The end of a fold over a whole launch.

use super::{BlockScratch, Board, join};
use crate::{Thread, WARP};

impl Thread<'_> {
    /// Folds one value from each warp of the launch, in order. The last block's first thread gets the result.
    ///
    /// # Safety
    /// Every thread calls it, as its last collective. `partials` has a slot for each block.
    #[inline(always)]
    pub(crate) unsafe fn reduce_launch<T: Copy>(
        self,
        (scratch, partials): (BlockScratch<T>, &Board<T>),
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
                total = join(self.block_reduce(scratch, self.fold_partials(partials, op), op), total, op);
            }
        }
        (self.index() == 0).then_some(total)
    }

    /// The fold of this thread's share of the results of all blocks but the last, once they are in.
    #[inline(always)]
    unsafe fn fold_partials<T: Copy>(self, partials: &Board<T>, op: impl Fn(T, T) -> T + Copy) -> Option<T> {
        let others = self.blocks() - 1;
        let each = others.div_ceil(self.warps() * WARP);
        let (mut block, end, mut fold) = (self.index() * each, others.min((self.index() + 1) * each), None);
        while block < end {
            // SAFETY: each block has a slot.
            let posting = unsafe { partials.read(block) };
            if posting.is_ready {
                (block, fold) = (block + 1, join(fold, posting.value, op));
            } else {
                self.sleep(Board::<T>::PATIENCE);
            }
        }
        fold
    }
}
