use super::for_each_index;
use crate::Result;
use warpline_device::sink::Sink;
use warpline_device::source::Source;
use warpline_device::walk::{Track, Tracks, Walker};

/// The most lines of a task.
const STRIP: usize = 256;

/// Puts the output of each item of the lines, and the final state of each line.
pub(crate) unsafe fn walk<T, L: Tracks, W: Walker<T>>(
    source: impl Source<Item = T>,
    tracks: L,
    walker: W,
    outputs: impl Sink<W::Output>,
    states: impl Sink<Option<W::State>>,
) -> Result<()>
where
    T: Copy,
{
    let each = (tracks.lines() / 64).clamp(1, STRIP);
    // Columns are all as long, and advance together, so that a task reads adjacent items.
    let together = if L::ARE_ADJACENT { 1 } else { each };
    // SAFETY: tasks have different lines, whose items are in bounds.
    for_each_index(tracks.lines().div_ceil(each), &|task| unsafe {
        let end = tracks.lines().min((task + 1) * each);
        let mut walks: Vec<(Track, Option<W::State>)> = Vec::with_capacity(together);
        for first in (task * each..end).step_by(together) {
            walks.extend((first..end.min(first + together)).map(|line| (tracks.track(line), None)));
            for done in 0..walks[0].0.len {
                for (track, state) in &mut walks {
                    let index = track.index(done, 1, W::IS_BACKWARDS);
                    let item = source.get(index);
                    outputs.put(index, walker.step(state.get_or_insert_with(|| walker.start(item)), item));
                }
            }
            (first..).zip(walks.drain(..)).for_each(|(line, (_, state))| states.put(line, state));
        }
    })
}
