use crate::collective::{BlockScratch, Board, visit_share};
use crate::sink::Sink;
use crate::source::{Counter, Source};
use crate::{ByGeneration, Item, Kernel, Shape, SharedMemory, Thread};
use core::cell::Cell;

/// All warps asking for one word would take longer than their items do, so it has copies in several cache lines.
const COPIES: usize = 16;
const SPACING: usize = 144;
/// What [`Find::news`] takes.
pub const NEWS_SLOTS: usize = COPIES * SPACING;
/// The low bits of an index that the news leaves out, so that it fits a word.
const GRAIN_BITS: u32 = 12;

/// Puts the first item that is `Some` at index 0 of the sink.
///
/// The threads move through the items together. One that finds an item says so, and the others stop once they are past it.
#[derive(Clone, Copy)]
pub struct Find<T, S, K, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    pub sink: K,
    /// `NEWS_SLOTS` slots, which get some index that was found.
    pub news: Board<u32>,
    /// The items that are tested before anyone asks for it.
    pub unasked: usize,
    /// A slot for each block.
    pub partials: Board<(usize, T)>,
}

// SAFETY: the news is only touched atomically, and all threads reach the fold.
unsafe impl<T: Item, S: Source<Item = Option<T>>, K: Sink<Option<T>>, H: Shape> Kernel for Find<T, S, K, H> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        BlockScratch::<(usize, T)>::size(H::THREADS)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let found = Cell::new(None::<(usize, T)>);
        // SAFETY: as above.
        unsafe {
            // Before each stretch, a thread listens for news, and passes on what it has found unless that is later.
            let is_wanted = |start: usize| {
                let own = found.get().map(|(index, _)| index >> GRAIN_BITS);
                let heard =
                    (start >= self.unasked).then(|| self.news.read(thread.warp() % COPIES * SPACING).value).flatten();
                if let Some(own) =
                    own.and_then(|own| u32::try_from(own).ok()).filter(|&own| heard.is_none_or(|heard| own < heard))
                {
                    (0..COPIES).for_each(|copy| self.news.write(copy * SPACING, Some(own), true));
                }
                own.is_none() & heard.is_none_or(|heard| start >> GRAIN_BITS <= heard as usize)
            };
            let keep = |(index, item): (usize, Option<T>)| found.set(found.get().or(item.map(|item| (index, item))));
            thread.guard(|| visit_share(thread, (&Counter.zip(self.source), self.len), is_wanted, keep));

            // The earliest of all finds is the result.
            let earlier = |a: (usize, T), b: (usize, T)| if a.0 < b.0 { a } else { b };
            let scratch = BlockScratch::take(thread, &mut shared);
            let of_warp = thread.warp_reduce(found.get(), earlier);
            if let Some(first) = thread.reduce_blocks(scratch, &self.partials, of_warp, earlier) {
                thread.guard(|| self.sink.put(0, first.map(|(_, item)| item)));
            }
        }
    }
}
