use super::{Dense, for_each};
use crate::Result;
use crate::backend::cpu;
use crate::runtime::{Access, Array, Job};
use crate::tuning::{self, with_shape};
use warpline_device::collective::{Counts, Totals, share_items};
use warpline_device::kernels::{AddToBins, Histogram};
use warpline_device::source::Source;
use warpline_device::{Kernel, Shape};

/// For each index below `bins`, the number of samples that are that index.
pub(crate) fn histogram(job: &Job, samples: Dense<impl Source<Item = usize>>, bins: usize) -> Result<Array<usize>> {
    let Dense { source, len } = samples;
    // SAFETY: the job has made and bound the totals, which start at zero.
    unsafe {
        let counts = Array::uninit(job.device(), bins)?;
        let totals = counts.raw().bind(job, Access::Overwrite)?;
        job.zero(totals.cast(), bins * size_of::<usize>())?;
        if job.is_on_cpu() {
            job.on_cpu("Histogram", len, move || cpu::histogram(source, len, bins, totals))?;
        } else if let Some(tally) = tuning::whole_tally(job.limits(), bins.saturating_add(1), 1, 0, len) {
            with_shape!(Histogram<u32>, job, len, |shape| {
                count_in_tallies(job, Histogram { shape, source, len, tally, totals }, len)
            })?;
        } else if bins < u32::MAX as usize {
            add_to_bins(job, samples.mapped(|bin| Some((bin, ()))), len, bins, Counts(totals))?;
        } else {
            for_each(job, samples, move |bin| Counts(totals).add_to_total(bin.min(bins - 1), &u32::from(bin < bins)))?;
        }
        Ok(counts)
    }
}

unsafe fn count_in_tallies<K: Kernel>(job: &Job, kernel: K, len: usize) -> Result<()> {
    let items = K::THREADS * share_items(job.costs::<K>().source);
    // SAFETY: by this module's contract.
    unsafe { job.launch(kernel, tuning::tally_blocks(job.limits(), kernel.shared_bytes(), items, len)) }
}

/// Adds each value to the total of its bin, if that is below `bins`. Those are fewer than `u32::MAX`, and the items
/// have at most so many `values` in all.
pub(super) unsafe fn add_to_bins<A: Totals>(
    job: &Job,
    items: Dense<impl Source<Item: IntoIterator<Item = (usize, A::Value)>>>,
    values: usize,
    bins: usize,
    totals: A,
) -> Result<()> {
    if items.len == 0 {
        return Ok(());
    }
    let work = tuning::BinWork::new(job.limits(), &totals, bins, values, items.len);
    // SAFETY: by this module's contract.
    with_shape!(AddToBins<u32>, job, items.len, |shape| unsafe { launch(shape, job, items, work, totals) })
}

unsafe fn launch<H: Shape, A: Totals, S: Source<Item: IntoIterator<Item = (usize, A::Value)>>>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    work: tuning::BinWork,
    totals: A,
) -> Result<()> {
    let bins = work.bins;
    let item_pairs = work.values_per_item() as u32;
    let in_windows = |tally, parts, rare_samples| -> AddToBins<A, S, false, H> {
        AddToBins {
            shape,
            source,
            len,
            item_pairs,
            totals,
            first_bin: 0,
            bins: bins as u32,
            tally,
            parts,
            rare_samples,
        }
    };
    let cost = job.costs::<AddToBins<A, S, false, H>>().source;
    if let Some(tally) = work.whole_tally() {
        let kernel = in_windows(tally, 1, None);
        let blocks = work.whole_blocks(H::THREADS, job.queue().most_together(&kernel)?, cost.is_slow());
        // SAFETY: by this module's contract; one window covers the bins.
        return unsafe { job.launch(kernel, blocks) };
    }
    // With several windows or passes, each item is made several times.
    let item_bytes =
        (job.is_pure() && !cost.is_slow()).then(|| S::BYTES + tuning::LOOK_UP_BYTES * usize::from(cost.looks_up()));
    let windows = item_bytes.and_then(|bytes| work.windows(bytes, H::THREADS));
    let rare_samples = windows.map(|windows| windows.rare_samples);
    let tally = work.lent_tally();
    let parts = work.lending_share(H::THREADS, cost.is_slow());
    let pass_bins = if windows.is_some() { bins } else { work.bins_of_pass(item_bytes) };
    // SAFETY: by this module's contract. The windows divide their blocks, and they or the passes cover the bins.
    unsafe {
        if let Some(windows) = windows {
            job.launch(in_windows(windows.tally, windows.count, rare_samples), windows.blocks)?;
        }
        (0..bins).step_by(pass_bins).try_for_each(|first_bin| {
            let bins = pass_bins.min(bins - first_bin) as u32;
            let lending: AddToBins<A, S, true, H> =
                AddToBins { shape, source, len, item_pairs, totals, first_bin, bins, tally, parts, rare_samples };
            job.launch(lending, len.div_ceil(parts))
        })
    }
}
