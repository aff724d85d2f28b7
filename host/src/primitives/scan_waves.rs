use super::Dense;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::with_shape;
use crate::{Item, Result};
use warpline_device::Shape;
use warpline_device::grid::Coordinate;
use warpline_device::kernels::ScanWaves;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Puts each `(width, item)` at the index that is the sum of the widths before it, and the sum of all at index 0 of `total`.
/// Sums saturate, but that of `LARGEST_WAVE` widths fits in a `W`.
///
/// It takes the first `len()` items. The device works that number out, and the time follows it.
pub(crate) unsafe fn scan_waves<W: Coordinate, T: Item>(
    job: &Job,
    Dense { source, len: most }: Dense<impl Source<Item = Option<(W, T)>>>,
    len: impl Fn() -> usize + Item,
    sink: impl Sink<T>,
    total: impl Sink<usize>,
) -> Result<()> {
    // SAFETY: by this module's contract. The blocks run at once, and each has two slots.
    unsafe {
        if job.is_on_cpu() {
            let source = source.map(|item| item.map(|(width, item)| (width.widened(), item)));
            let work = move || cpu::scan_waves(source, len(), sink).map(|sum| total.put(0, sum));
            return job.on_cpu("ScanWaves", most, work);
        }
        with_shape!(ScanWaves<()>, job, most, |shape| {
            let mut queue = job.queue();
            let kernel = ScanWaves { shape, source, len, sink, total, sums: queue.board(2 * shape.threads())? };
            let blocks = most.div_ceil(shape.threads()).min(queue.most_together(&kernel)?).clamp(1, shape.threads());
            queue.launch_together(kernel, blocks)
        })
    }
}
