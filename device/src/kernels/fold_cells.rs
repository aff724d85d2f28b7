//! The steps of a fold by atomics, before and after [`AddToBins`](super::AddToBins) has added its values.

use crate::collective::{Totals, spread};
use crate::fieldwise::{Cells, Fields};
use crate::sink::Sink;
use crate::source::Source;
use crate::{Item, Kernel, SharedMemory, Thread, WARP};
use core::marker::PhantomData;

/// Is never launched. Its entry in the table of kernels tells the host what the operator `F` does to each field.
#[derive(Clone, Copy)]
pub struct Examine<T, F>(pub F, pub PhantomData<T>);

// SAFETY: it touches no memory.
unsafe impl<T: Item, F: Fn(T, T) -> T + Item> Kernel for Examine<T, F> {
    const THREADS: usize = WARP;

    #[inline(always)]
    unsafe fn run(&self, _: Thread<'_>, _: SharedMemory) {
        Fields::default().of_operator::<T, F>();
    }
}

/// Chooses the scales of the sums of floats. Each thread takes one of the `len` items, from a stretch of its own.
#[derive(Clone, Copy)]
pub struct SampleFloats<T, F, S> {
    pub source: S,
    pub len: usize,
    pub cells: Cells<T, F>,
}

// SAFETY: each index is below `len`.
unsafe impl<T: Item, F: Fn(T, T) -> T + Item, S> Kernel for SampleFloats<T, F, S>
where
    S: Source<Item: IntoIterator<Item = (usize, T)>>,
{
    const THREADS: usize = 128;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        self.cells.check();
        let number = thread.block() * Self::THREADS + thread.index();
        let stretch = (self.len / (thread.blocks() * Self::THREADS)).max(1);
        let index = number * stretch + spread(number as u32, stretch as u32) as usize;
        if self.cells.has_float_sums() & (index < self.len) {
            // SAFETY: as above.
            thread.guard(|| unsafe {
                self.source.get(index).into_iter().for_each(|(_, value)| self.cells.sample(value))
            });
        }
    }
}

/// Puts the fold of each of the `places` at its index. Each thread takes one.
#[derive(Clone, Copy)]
pub struct FinishCells<T, F, K> {
    pub cells: Cells<T, F>,
    pub places: usize,
    /// Whether a cell that holds the identity has a fold too. Then every field must be a sum of floats.
    pub is_identity_kept: bool,
    pub sink: K,
}

// SAFETY: each thread has a place of its own. A cell that is not the identity has got values, and so holds their fold.
unsafe impl<T: Item, F: Fn(T, T) -> T + Item, K: Sink<Option<T>>> Kernel for FinishCells<T, F, K> {
    const THREADS: usize = 256;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        self.cells.check();
        let place = thread.block() * Self::THREADS + thread.index();
        if place < self.places {
            // SAFETY: as above.
            unsafe {
                let (is_identity, fold) = self.cells.fold(place);
                thread
                    .guard(|| self.sink.put(place, (self.is_identity_kept | !is_identity).then(|| fold.assume_init())));
            }
        }
    }
}
