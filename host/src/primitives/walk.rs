use super::{Dense, Primitive, radix_sort};
use crate::Result;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use warpline_device::kernels::Walk;
use warpline_device::sink::{Discard, Sink};
use warpline_device::source::Source;
use warpline_device::walk::{Tracks, Walker};
use warpline_device::{Costs, DevicePtr, Kernel, Shape};

/// A walk along each of some lines of the items. Any offsets have been checked.
#[derive(Clone, Copy)]
pub(crate) struct Walks<S, L, W> {
    pub items: Dense<S>,
    pub tracks: L,
    pub walker: W,
}

impl<S: Source, L: Tracks, W: Walker<S::Item>> Walks<S, L, W> {
    unsafe fn run(self, job: &Job, outputs: impl Sink<W::Output>, states: impl Sink<Option<W::State>>) -> Result<()> {
        let Self { items: Dense { source, len }, tracks, walker } = self;
        let lines = tracks.lines();
        // SAFETY: by this module's contract; there is a thread for each line.
        unsafe {
            if job.is_on_cpu() {
                return job.on_cpu("Walk", len, move || cpu::walk(source, tracks, walker, outputs, states));
            }
            let prefetches = !tuning::fills_gpu(job.limits(), lines);
            with_shape!(Walk<W::State>, job, len, |shape| {
                let mut kernel = Walk { shape, source, tracks, order: None, walker, outputs, states, prefetches };
                if const { L::ARE_UNEVEN } {
                    let Costs { source, rest } = costs_of(job, &kernel);
                    if tuning::are_lines_worth_ordering(
                        job.limits(),
                        lines,
                        len,
                        source.instructions() + rest.instructions(),
                    ) {
                        kernel.order = Some(longest_first(job, tracks)?);
                    }
                }
                job.launch(kernel, lines.div_ceil(shape.threads()))
            })
        }
    }
}

fn costs_of<K: Kernel>(job: &Job, _: &K) -> Costs {
    job.costs::<K>()
}

/// The lines' numbers, roughly by falling length. A warp takes as long as its longest line, so its lines should be alike.
///
/// # Safety
/// Any offsets have been checked, and there are fewer than 2^32 lines.
unsafe fn longest_first(job: &Job, tracks: impl Tracks) -> Result<DevicePtr<u32>> {
    // The bits of a float give four classes for each doubling, which a sort takes in one pass.
    let class = |len: usize| ((len.max(1) as f32).to_bits().wrapping_sub(1f32.to_bits()) >> 21) as u8;
    let lines = Dense::indices(tracks.lines());
    // SAFETY: each line exists.
    let classes = lines.mapped(move |line| !class(unsafe { tracks.track(line) }.len)).copied(job)?;
    let order = lines.mapped(|line| line as u32).copied(job)?;
    radix_sort(job, classes, order).map(|()| order.start())
}

/// The output of each item, where the lines cover all items. The final states go to a sink with room for each line.
#[derive(Clone, Copy)]
pub(crate) struct WalkOutputs<S, L, W, E>(pub Walks<S, L, W>, pub E);

impl<S: Source, L: Tracks, W: Walker<S::Item>, E: Sink<Option<W::State>>> Primitive for WalkOutputs<S, L, W, E> {
    type Item = W::Output;

    fn len(&self) -> usize {
        self.0.items.len
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<W::Output>) -> Result<()> {
        // SAFETY: by this module's contract.
        unsafe { self.0.run(job, sink, self.1) }
    }
}

/// The final state of each line, unless that is empty.
#[derive(Clone, Copy)]
pub(crate) struct FinalStates<S, L, W>(pub Walks<S, L, W>);

impl<S: Source, L: Tracks, W: Walker<S::Item>> Primitive for FinalStates<S, L, W> {
    type Item = Option<W::State>;

    fn len(&self) -> usize {
        self.0.tracks.lines()
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<Self::Item>) -> Result<()> {
        // SAFETY: by this module's contract.
        unsafe { self.0.run(job, Discard, sink) }
    }
}
