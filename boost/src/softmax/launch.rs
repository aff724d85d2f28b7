//! Choosing a softmax kernel for a shape.

use super::pass::Pass;
use super::staged::Staged;
use super::tiled::{Exchange, Tiled, Tiling};
use super::{Real, Shape, cpu};
use crate::Result;
use warpline::kernel::{Bind, DevicePtr};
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
    } else if size_of::<P::Entry>() > 4 || shape.channels <= super::tune("SHORT", 16) {
        16
    } else {
        32
    };
    // A block on every other multiprocessor is sure to run at once, even beside other streams' work.
    let most_parts = (device.multiprocessors() / 2).max(2);
    let threads = if held == 32 { super::tune("THREADS", 256) } else { 256 };
    let tiling = Tiling::new(shape, threads, held, most_parts);
    if tiling.rounds > 1 || u32::try_from(shape.channels * shape.spatial).is_err() {
        run_tiled::<T, P, 256, 8, true>(&device, shape, Tiling::new(shape, 256, 8, most_parts), bind_arrays)
    } else if const { size_of::<P::Entry>() > 8 } {
        run_tiled::<T, P, 256, 8, false>(&device, shape, tiling, bind_arrays)
    } else if const { size_of::<P::Entry>() > 4 } || held == 16 {
        run_tiled::<T, P, 256, 16, false>(&device, shape, tiling, bind_arrays)
    } else {
        match threads {
            128 => run_tiled::<T, P, 128, 32, false>(&device, shape, tiling, bind_arrays),
            512 => run_tiled::<T, P, 512, 32, false>(&device, shape, tiling, bind_arrays),
            1024 => run_tiled::<T, P, 1024, 32, false>(&device, shape, tiling, bind_arrays),
            _ => run_tiled::<T, P, 256, 32, false>(&device, shape, tiling, bind_arrays),
        }
    }
}

fn run_tiled<T: Real, P: Pass<T>, const THREADS: usize, const HELD: usize, const IS_LONG: bool>(
    device: &Device,
    shape: Shape,
    tiling: Tiling,
    bind_arrays: impl FnOnce(&Bind) -> warpline::Result<(P, DevicePtr<T>)>,
) -> Result<()> {
    let mut scratch = None;
    if tiling.parts > 1 && device.kind() != warpline::DeviceKind::Cpu {
        // SAFETY: the kernel writes each summary before it is read.
        let summaries = unsafe { DeviceVec::uninit(device, tiling.blocks() * THREADS / tiling.team) }?;
        scratch = Some((device.repeat(0u32, tiling.tiles + 1).collect()?, summaries));
    }
    let arguments = |bind: &Bind| {
        let (pass, target) = bind_arrays(bind)?;
        let exchange = match &mut scratch {
            Some((counters, summaries)) => {
                Some(Exchange { counters: bind.write(counters)?, summaries: bind.overwrite(summaries)? })
            }
            None => None,
        };
        Ok(Tiled::<T, P, THREADS, HELD, IS_LONG> { pass, target, shape, tiling, exchange })
    };
    // SAFETY: every array has the shape, and the blocks and the scratch are the tiling's.
    Ok(unsafe { device.launch_or(tiling.blocks(), arguments, |kernel| cpu::run(&kernel.pass, kernel.target, shape)) }?)
}
