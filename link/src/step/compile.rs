//! Compiles all of a program's kernels, on every core.

use super::cache::Cache;
use super::error::{Error, Result};
use super::inputs::Inputs;
use super::program::Program;
use super::table::Table;
use super::{kernel, llvm};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

/// LLVM recurses over long chains of instructions.
const STACK_BYTES: usize = 64 << 20;

pub fn all(inputs: &Inputs, cache: &Cache) -> Result<Table> {
    llvm::start(kernel::OPTIONS, |message| kernel::explain_fatal(message).exit());
    if !inputs.units.iter().any(|unit| unit.has_kernels) {
        return Ok(Table::default());
    }
    let program = Program::gather(inputs)?;

    let next = AtomicUsize::new(0);
    let work = || {
        let roots = std::iter::from_fn(|| program.roots.get(next.fetch_add(1, Relaxed)));
        let kernels: Result<Vec<_>> = roots.map(|root| kernel::compile(&program, root, cache)).collect();
        // One error is enough.
        kernels.inspect_err(|_| next.store(program.roots.len(), Relaxed))
    };
    let workers = thread::available_parallelism().map_or(1, usize::from).min(program.roots.len());
    let kernels = thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let workers = (0..workers).map(start).collect::<std::io::Result<Vec<_>>>().map_err(Error::at("a thread"))?;
        let finished =
            workers.into_iter().map(|worker| worker.join().unwrap_or(Err(Error::Llvm("it panicked".into()))));
        finished.collect::<Result<Vec<_>>>()
    })?;
    Ok(Table::new(kernels.into_iter().flatten(), program.sites))
}
