//! Compiles all of a program's kernels, on every core.

use super::cache::Cache;
use super::error::Refusal;
use super::error::{Error, Result};
use super::inputs::Inputs;
use super::kernel;
use super::kernel::Kernel;
use super::program::Program;
use super::table::Table;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

/// LLVM recurses over long chains of instructions.
const STACK_BYTES: usize = 64 << 20;

pub fn all(inputs: &Inputs, cache: &Cache) -> Result<Table> {
    if !inputs.units.iter().any(|unit| unit.has_kernels) {
        return Ok(Table::default());
    }
    inputs.check_unmerged()?;
    let program = Program::gather(inputs, false)?;
    let (mut kernels, mut refused) = (Vec::new(), Vec::new());
    for (root, outcome) in each(&program, &program.roots, Some(cache))? {
        match outcome {
            Ok(kernel) => kernels.push(kernel),
            Err(Error::Refused(refusals)) => {
                refused.extend(refusals.into_iter().map(|refusal| (refusal, root.clone())))
            }
            Err(error) => return Err(error),
        }
    }
    if refused.is_empty() {
        return Ok(Table::new(kernels, program.sites));
    }
    // One closure is often in several kernels.
    refused.sort();
    refused.dedup_by(|(one, _), (other, _)| (&one.closures, &one.reason) == (&other.closures, &other.reason));
    Err(Error::Refused(with_lines(inputs, refused)?))
}

/// Debug information would slow every link, so only the kernels that were refused are compiled again with it.
fn with_lines(inputs: &Inputs, refused: Vec<(Refusal, String)>) -> Result<Vec<Refusal>> {
    let (mut refusals, roots): (Vec<_>, Vec<_>) = refused.into_iter().unzip();
    let mut outcomes: HashMap<_, _> = each(&Program::gather(inputs, true)?, &roots, None)?.into_iter().collect();
    for (refusal, root) in refusals.iter_mut().zip(&roots) {
        if let Some(Err(Error::Refused(again))) = outcomes.remove(root) {
            refusal.place = again.into_iter().find_map(|again| again.place);
        }
    }
    Ok(refusals)
}

fn each<'a>(
    program: &Program,
    roots: &'a [String],
    cache: Option<&Cache>,
) -> Result<Vec<(&'a String, Result<Kernel>)>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let roots = std::iter::from_fn(|| roots.get(next.fetch_add(1, Relaxed)));
        roots.map(|root| (root, kernel::compile(program, root, cache))).collect::<Vec<_>>()
    };
    let workers = thread::available_parallelism().map_or(1, usize::from).min(roots.len());
    let outcomes = thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let workers = (0..workers).map(start).collect::<std::io::Result<Vec<_>>>().map_err(Error::at("a thread"))?;
        let finished = workers.into_iter().map(|worker| worker.join().map_err(|_| Error::Llvm("it panicked".into())));
        finished.collect::<Result<Vec<_>>>()
    })?;
    Ok(outcomes.into_iter().flatten().collect())
}
