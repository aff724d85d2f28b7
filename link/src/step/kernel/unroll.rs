//! Unrolls the loops that index a thread's own arrays, so that the arrays can live in registers.

use super::{guard, locals, overlap};
use crate::step::error::Result;
use crate::step::llvm::{Block, Builder, Machine, Module, Opcode, Value};
use std::collections::{HashMap, HashSet};

/// Unrolling one loop can make the count of another constant.
const ROUNDS: usize = 4;

const PREPARE: &str = "function(loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm),\
                       simplifycfg,instcombine)";
const UNROLL: &str = "function(loop(indvars,loop-deletion,loop-unroll-full))";

/// `tidy` is the passes that move arrays with constant indices to registers.
pub fn registers(module: &Module, machine: &Machine, tidy: &str) -> Result<()> {
    let blocks = || module.definitions().into_iter().flat_map(Value::blocks);
    let mut remaining = None;
    for round in 0..ROUNDS {
        if round > 0 {
            let indices: usize = module.definitions().into_iter().map(|function| array_indices(function).len()).sum();
            if indices == 0 || remaining.replace(indices) == Some(indices) {
                break;
            }
            // A count may be hidden in memory, as it is in an array's `IntoIter`.
            machine.run(module, "function(gvn,sccp,dse)")?;
        }
        overlap::rule_out(module);
        thread_jumps(module)?;
        join_latches(module, machine)?;
        simplify_steps(module, machine)?;
        machine.run(module, PREPARE)?;
        join_latches(module, machine)?;
        hint(module, "llvm.loop.unroll.enable", |header| !header.instructions().into_iter().any(walks_large_array));
        machine.run(module, UNROLL)?;
        locals::forget_old_values(module, machine)?;
        machine.run(module, tidy)?;
        blocks().for_each(|block| block.terminator().set_metadata("llvm.loop", None));
    }
    Ok(())
}

/// Tells the driver to leave the loops over local arrays that are still rolled. It would try for minutes to fit large
/// items in registers.
pub fn keep_the_rest(module: &Module) {
    hint(module, "llvm.loop.unroll.disable", |_| true);
}

/// Gives a hint to the loops over local arrays whose first block `is_wanted`.
fn hint(module: &Module, name: &str, is_wanted: impl Fn(Block) -> bool) {
    let hint = module.context.loop_hint(name, &[]);
    let loops = module.definitions().into_iter().flat_map(array_loops);
    for latch in loops.filter(|&(header, _)| is_wanted(header)).flat_map(|(_, latches)| latches) {
        latch.terminator().set_metadata("llvm.loop", Some(hint));
    }
}

/// Joins the branch that makes an `Option`, or leaves a guard, to the one that tests it. For a GPU LLVM would skip this.
pub fn thread_jumps(module: &Module) -> Result<()> {
    guard::unmark_infallible(module);
    module.run("function(jump-threading)")
}

/// Gives each loop one way back to its start. Left alone, LLVM would split a loop that has several into nested loops
/// of unknown counts, but it spares one that holds a convergent call.
fn join_latches(module: &Module, machine: &Machine) -> Result<()> {
    let pin = module.declare("warpline.pin", module.context.void().function(&[]));
    pin.add_attributes(&["convergent"]);
    for (header, _) in module.definitions().into_iter().flat_map(loops).filter(|(_, latches)| latches.len() > 1) {
        Builder::before(header.terminator()).call(pin, &[]);
    }
    machine.run(module, "function(loop-simplify)")?;
    pin.calls().into_iter().for_each(Value::erase);
    Ok(())
}

/// At some opt-levels the host leaves `Iterator::next` as "advance unless done; leave if done", which hides the count.
/// A copy of that step at the end of the loop, where it is known not to be done, folds to a plain addition.
fn simplify_steps(module: &Module, machine: &Machine) -> Result<()> {
    /// Deep enough for `counter + select(counter == end, 0, step)`.
    const DEPTH: usize = 3;
    fn copy(builder: &Builder, value: Value, depth: usize) -> Option<Value> {
        let opcode = value.opcode().filter(|_| value.is_instruction() && depth > 0)?;
        if opcode == Opcode::COMPARE {
            return Some(builder.copy_of(value));
        }
        [Opcode::ADD, Opcode::SUBTRACT, Opcode::OFFSET, Opcode::SELECT, Opcode::ZERO_EXTEND, Opcode::SIGN_EXTEND]
            .contains(&opcode)
            .then_some(())?;
        let operands: Vec<_> = value.operands().map(|operand| copy(builder, operand, depth - 1)).collect();
        let result = operands.iter().any(Option::is_some).then(|| builder.copy_of(value))?;
        for (index, operand) in operands.into_iter().enumerate() {
            operand.into_iter().for_each(|operand| result.set_operand(index, operand));
        }
        Some(result)
    }

    let mut has_copies = false;
    for (header, latches) in module.definitions().into_iter().flat_map(loops) {
        for counter in header.instructions().into_iter().take_while(|instruction| instruction.is(Opcode::PHI)) {
            for (index, from) in counter.incoming_blocks().enumerate().filter(|(_, from)| latches.contains(from)) {
                if let Some(step) = copy(&Builder::before(from.terminator()), counter.operand(index), DEPTH) {
                    counter.set_operand(index, step);
                    has_copies = true;
                }
            }
        }
    }
    if has_copies { machine.run(module, "function(correlated-propagation,early-cse,instcombine)") } else { Ok(()) }
}

/// The values that pick a place in a local array at run time.
fn array_indices(function: Value) -> Vec<Value> {
    let mut pending = function.instructions();
    pending.retain(|instruction| instruction.is(Opcode::ALLOCA));
    let (mut seen, mut indices) = (HashSet::new(), Vec::new());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().into_iter().filter(|&user| seen.insert(user)) {
            match user.opcode() {
                Some(Opcode::OFFSET) => indices.extend(user.operands().skip(1).filter(|index| !index.is_constant())),
                Some(Opcode::PHI | Opcode::SELECT) => indices.push(user),
                _ => continue,
            }
            pending.push(user);
        }
    }
    indices
}

/// The [`loops`] whose counters those indices are computed from.
pub fn array_loops(function: Value) -> HashMap<Block, Vec<Block>> {
    let (mut pending, mut seen, mut headers) = (array_indices(function), HashSet::new(), HashSet::new());
    while let Some(value) = pending.pop() {
        if !value.is_instruction() || !seen.insert(value) {
            continue;
        }
        if value.is(Opcode::PHI) {
            headers.insert(value.block());
        }
        if !value.is(Opcode::LOAD) {
            pending.extend(value.operands());
        }
    }
    loops(function).into_iter().filter(|(header, _)| headers.contains(header)).collect()
}

/// Whether `counter` takes many steps through more bytes than a thread should keep in registers. Unrolling that would
/// only make code that the driver needs seconds or minutes for.
fn walks_large_array(counter: Value) -> bool {
    const MANY_STEPS: u64 = 16;
    const REGISTER_BYTES: u64 = 384;
    let span = || {
        let next = counter.operands().find(|next| next.is(Opcode::ADD) && next.operand(0) == counter)?;
        let users = [counter.users(), next.users()].concat();
        let tests = users.iter().filter(|user| user.is(Opcode::COMPARE));
        let end = tests.filter_map(|test| test.operand(1).as_integer()).min()?;
        let is_local = |place: &&Value| place.is(Opcode::OFFSET) && place.operand(0).is(Opcode::ALLOCA);
        let stride = users.iter().filter(is_local).map(|place| place.stride()).max()?;
        (end.checked_div(next.operand(1).as_integer()?)? > MANY_STEPS).then(|| end.saturating_mul(stride))
    };
    counter.is(Opcode::PHI) && span() > Some(REGISTER_BYTES)
}

/// For the first block of each loop, the blocks that branch back to it.
pub fn loops(function: Value) -> HashMap<Block, Vec<Block>> {
    let (mut loops, mut is_open) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
    let mut path: Vec<_> = function.blocks().first().map(|&start| (start, start.successors())).into_iter().collect();
    while let Some((block, successors)) = path.last_mut() {
        let block = *block;
        is_open.insert(block, !successors.is_empty());
        match successors.pop().map(|next| (next, is_open.get(&next))) {
            Some((next, None)) => path.push((next, next.successors())),
            Some((next, Some(true))) => loops.entry(next).or_default().push(block),
            Some((_, Some(false))) => {}
            None => drop(path.pop()),
        }
    }
    loops
}
