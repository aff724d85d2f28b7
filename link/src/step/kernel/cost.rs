//! Weighs a kernel's closures. `device/src/cost.rs` asks, and unpacks the answer.

use super::unroll;
use crate::step::error::{Error, Result};
use crate::step::llvm::{Machine, Module, Opcode, Value};
use crate::step::names;
use std::collections::HashMap;

const LOOPS: u32 = 1 << 16;
const LOOKS_UP: u32 = 1 << 17;
/// The least instructions of a long closure. It equals `Cost::SLOW` in `device/src/cost.rs`.
const LONG: usize = 256;

const UNROLL: &str = "jump-threading,loop-mssa(loop-rotate),instcombine,loop(indvars,loop-deletion,loop-unroll-full),\
                      sroa,early-cse,instcombine,simplifycfg";

/// Answers each question by a constant, once everything is inlined. Returns the answers as the table holds them, if any.
pub fn weigh_all(module: &Module, machine: &Machine) -> Result<Option<u64>> {
    let (mut costs, mut weighed) = (0, HashMap::new());
    for call in module.calls_of(names::WEIGH) {
        let (probe, word) = (call.operand(0), call.operand(1).as_integer());
        let word = word.filter(|_| probe.is_function()).ok_or_else(|| Error::Llvm("a probe is not constant".into()))?;
        let cost = weighed.get(&probe).copied().map_or_else(|| weigh(module, probe, machine), Ok)?;
        weighed.insert(probe, cost);
        costs |= u64::from(cost) << (32 * word);
        call.replace(call.ty().constant(cost.into()));
    }
    // The ways that were not chosen go before any work is spent on them.
    if !weighed.is_empty() {
        machine.run(module, "function(sccp,simplifycfg<no-speculate-blocks>),globaldce")?;
    }
    Ok((!weighed.is_empty()).then_some(costs))
}

/// Whether making an item takes a loop that looks things up, by the answers of [`weigh_all`].
pub fn does_source_walk(costs: u64) -> bool {
    costs as u32 & (LOOPS | LOOKS_UP) == LOOPS | LOOKS_UP
}

/// Whether any of the closures has a loop, by the same answers.
pub fn does_any_loop(costs: u64) -> bool {
    (costs as u32 | (costs >> 32) as u32) & LOOPS != 0
}

/// Leaves a probe only the loops that a kernel would keep too.
pub fn unroll_short_loops(module: &Module, probe: Value, machine: &Machine) -> Result<()> {
    for _ in 0..2 {
        if !unroll::loops(probe).is_empty() {
            machine.run_on(module, probe, UNROLL)?;
        }
    }
    Ok(())
}

fn weigh(module: &Module, probe: Value, machine: &Machine) -> Result<u32> {
    unroll_short_loops(module, probe, machine)?;
    let has_loop = !unroll::loops(probe).is_empty();
    let instructions = probe.instructions();
    let callees = || instructions.iter().filter_map(|instruction| instruction.callee());
    let is_address = |call: &&Value| call.callee().is_some_and(|callee| callee.name() == names::GLOBAL);
    let addresses = instructions.iter().filter(is_address).filter(|&&address| !is_fixed(address)).count();
    let streams =
        callees().filter(|callee| callee.as_assembly().is_some_and(|text| text.starts_with("prefetch"))).count();
    // The kernel will unroll a loop over a local array, or else keep the array in memory. Either is long.
    let least_size = if unroll::array_loops(probe).is_empty() { 0 } else { LONG };
    let size = u16::try_from(size_of(probe).max(least_size)).unwrap_or(u16::MAX);
    Ok(u32::from(size) | if has_loop { LOOPS } else { 0 } | if addresses > streams { LOOKS_UP } else { 0 })
}

/// Whether `address` is that of a value which all threads share, and which is therefore no look-up.
fn is_fixed(address: Value) -> bool {
    address
        .users()
        .into_iter()
        .any(|user| user.has_metadata("invariant.load") || user.is(Opcode::OFFSET) && is_fixed(user))
}

/// The instructions that compute, with those of the math functions that it calls.
fn size_of(function: Value) -> usize {
    const FREE: [Opcode; 8] = [
        Opcode::ALLOCA,
        Opcode::LOAD,
        Opcode::STORE,
        Opcode::OFFSET,
        Opcode::PHI,
        Opcode::REPACK,
        Opcode::TRUNCATE,
        Opcode::FREEZE,
    ];
    let is_math = |callee: &Value| callee.name().starts_with(names::MATH) && !callee.name().starts_with(names::RARE);
    let size = |instruction: Value| instruction.callee().filter(is_math).map_or(1, size_of);
    function.instructions().into_iter().filter(|one| !FREE.iter().any(|&free| one.is(free))).map(size).sum()
}
