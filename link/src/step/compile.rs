//! Compiles all of a program's kernels, on every core.

use super::cache::Cache;
use super::error::{Error, Result};
use super::inputs::Inputs;
use super::kernel;
use super::program::Program;
use super::table::Table;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

/// LLVM recurses over long chains of instructions.
const STACK_BYTES: usize = 64 << 20;

pub fn all(inputs: &Inputs, cache: &Cache) -> Result<Table> {
    if !inputs.units.iter().any(|unit| unit.has_kernels) {
        return Ok(Table::default());
    }
    inputs.check_unmerged()?;
    let program = Program::gather(inputs)?;

    let next = AtomicUsize::new(0);
    let work = || {
        let roots = std::iter::from_fn(|| program.roots.get(next.fetch_add(1, Relaxed)));
        roots.map(|root| kernel::compile(&program, root, Some(cache))).collect::<Vec<_>>()
    };
    let workers = thread::available_parallelism().map_or(1, usize::from).min(program.roots.len());
    let outcomes = thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let workers = (0..workers).map(start).collect::<std::io::Result<Vec<_>>>().map_err(Error::at("a thread"))?;
        let finished = workers.into_iter().map(|worker| worker.join().map_err(|_| Error::Llvm("it panicked".into())));
        finished.collect::<Result<Vec<_>>>()
    })?;

    let (mut kernels, mut refusals) = (Vec::new(), Vec::new());
    for outcome in outcomes.into_iter().flatten() {
        match outcome {
            Ok(kernel) => kernels.push(kernel),
            Err(Error::Refused(more)) => refusals.extend(more),
            Err(error) => return Err(error),
        }
    }
    // One closure is often in several kernels.
    refusals.sort();
    refusals.dedup_by(|one, other| (&one.closures, &one.reason) == (&other.closures, &other.reason));
    if refusals.is_empty() { Ok(Table::new(kernels, program.sites)) } else { Err(Error::Refused(refusals)) }
}
