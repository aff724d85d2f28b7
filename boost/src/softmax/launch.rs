//! Choosing a softmax kernel for a shape.

use super::pass::Pass;
use super::staged::Staged;
use super::tiled::{NOT_YET, THREADS, Tiled, Tiling};
use super::{Real, Shape, cpu};
use crate::Result;
use warpline::kernel::{Bind, DevicePtr, WARP};
use warpline::prelude::*;

/// Runs the pass that `bind_pass` makes from the target's address. Its other arrays have been checked against `shape`.
pub(super) fn run<T: Real, P: Pass<T>>(
    shape: Shape,
    mut target: DeviceSliceMut<T>,
    is_in_place: bool,
    bind_pass: impl FnOnce(&Bind, DevicePtr<T>) -> warpline::Result<P>,
) -> Result<()> {
    shape.check(target.len())?;
    if target.is_empty() {
        return Ok(());
    }
    let device = target.device().clone();
    let bind_arrays = |bind: &Bind| {
        let target = if is_in_place { bind.write(&mut target) } else { bind.overwrite(&mut target) }?;
        Ok((bind_pass(bind, target)?, target))
    };
    if let Some(samples) = Staged::<T, P>::samples(shape) {
        let arguments = |bind: &Bind| bind_arrays(bind).map(|(pass, target)| Staged { pass, target, shape, samples });
        // SAFETY: every array has the shape, and the blocks cover its samples.
        return Ok(unsafe {
            device.launch_or(shape.num.div_ceil(samples), arguments, |kernel| {
                cpu::run(&kernel.pass, kernel.target, shape)
            })
        }?);
    }
    // A thread holds up to 128 bytes. Short lanes take fewer registers, so that more blocks run at once.
    let held = if size_of::<P::Entry>() > 8 {
        8
    } else if size_of::<P::Entry>() > 4 || shape.channels <= 16 {
        16
    } else {
        32
    };
    // A block on every other multiprocessor is likely to run at once, even beside other streams' work.
    let most_parts = (device.multiprocessors() / 2).max(4);
    let tiling = Tiling::new(shape, held, most_parts);
    if tiling.rounds > 1 || u32::try_from(shape.channels * shape.spatial).is_err() {
        run_tiled::<T, P, 8, true>(&device, shape, Tiling::new(shape, 8, most_parts), bind_arrays)
    } else if const { size_of::<P::Entry>() > 8 } {
        run_tiled::<T, P, 8, false>(&device, shape, tiling, bind_arrays)
    } else if const { size_of::<P::Entry>() > 4 } || held == 16 {
        run_tiled::<T, P, 16, false>(&device, shape, tiling, bind_arrays)
    } else {
        run_tiled::<T, P, 32, false>(&device, shape, tiling, bind_arrays)
    }
}

fn run_tiled<T: Real, P: Pass<T>, const HELD: usize, const IS_LONG: bool>(
    device: &Device,
    shape: Shape,
    tiling: Tiling,
    bind_arrays: impl FnOnce(&Bind) -> warpline::Result<(P, DevicePtr<T>)>,
) -> Result<()> {
    let has_posts = tiling.parts > 1 && device.kind() != warpline::DeviceKind::Cpu;
    let mut posts = has_posts
        .then(|| device.repeat([NOT_YET; 2], tiling.blocks() * (THREADS / tiling.team + 1)).collect())
        .transpose()?;
    let least_shared_bytes = if size_of::<P::Entry>() == 4 { throttle(device, shape, tiling) } else { 0 };
    let arguments = |bind: &Bind| {
        let ((pass, target), posts) = (bind_arrays(bind)?, posts.as_mut().map(|posts| bind.write(posts)).transpose()?);
        Ok(Tiled::<T, P, HELD, IS_LONG> { pass, target, shape, tiling, posts, least_shared_bytes })
    };
    // SAFETY: every array has the shape, and the blocks and the posts are the tiling's.
    Ok(unsafe { device.launch_or(tiling.blocks(), arguments, |kernel| cpu::run(&kernel.pass, kernel.target, shape)) }?)
}

/// The shared memory by which blocks of `f32` keep a multiprocessor to about 64 KB of entries.
///
/// Warps that never wait for each other fill an H100's memory system with that much, and more slows it by a percent.
/// Other generations have not been measured, so they are left alone.
fn throttle(device: &Device, shape: Shape, tiling: Tiling) -> usize {
    if tiling.across * tiling.team > WARP || device.compute_capability() != (9, 0) {
        return 0;
    }
    let blocks = 64_000usize.div_ceil(THREADS / tiling.team * shape.channels * size_of::<f32>());
    if blocks < 4 { device.max_shared_bytes() / (blocks + 1) } else { 0 }
}
