use crate::collective::{BlockScratch, Board, visit_share};
use crate::sink::Sink;
use crate::source::{Counter, Source};
use crate::{ByGeneration, DevicePtr, Item, Kernel, Shape, SharedMemory, Thread, atomic};
use core::cell::Cell;

/// All warps asking for one word would take longer than their items do, so it has copies in several cache lines.
const COPIES: usize = 16;
const SPACING: usize = 144;
/// What [`Find::news`] takes.
pub const NEWS_WORDS: usize = COPIES * SPACING;

/// Puts the first item that is `Some` at index 0 of the sink.
///
/// The threads move through the items together. One that finds an item says so, and the others stop once they are past it.
#[derive(Clone, Copy)]
pub struct Find<T, S, K, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    pub sink: K,
    /// `NEWS_WORDS` zeros, which get the complement of some index that was found. Without them no thread hears of others.
    pub news: Option<DevicePtr<usize>>,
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
        let (found, mut heard) = (Cell::new(None::<(usize, T)>), 0);
        // SAFETY: as above.
        unsafe {
            // What is asked before one stretch is looked at before the next, so that nothing waits for the answer.
            let is_wanted = |start: usize| {
                let is_before_news = start < !heard;
                match (self.news, found.get()) {
                    (Some(news), Some((index, _))) if is_before_news => {
                        (0..COPIES).for_each(|copy| atomic::store(news.offset(copy * SPACING).as_ptr(), !index));
                    }
                    (Some(news), None) => heard = atomic::load(news.offset(thread.warp() % COPIES * SPACING).as_ptr()),
                    _ => {}
                }
                is_before_news & found.get().is_none()
            };
            let keep = |(index, item): (usize, Option<T>)| found.set(found.get().or(item.map(|item| (index, item))));
            thread.guard(|| visit_share(thread, (&Counter.zip(self.source), self.len), is_wanted, keep));

            let earlier = |a: (usize, T), b: (usize, T)| if a.0 < b.0 { a } else { b };
            let (scratch, of_warp) =
                (BlockScratch::take(thread, &mut shared), thread.warp_reduce(found.get(), earlier));
            if let Some(first) = thread.reduce_launch((scratch, &self.partials), of_warp, earlier) {
                thread.guard(|| self.sink.put(0, first.map(|(_, item)| item)));
            }
        }
    }
}
