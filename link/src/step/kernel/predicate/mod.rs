//! Turns the checks in a guard from branches into predicates.
//!
//! A warp reconverges only at a branch's post-dominator. If a check could jump to the guard's end, that end would be the
//! post-dominator of every branch and loop around it. Nor can a load start before a branch above it.
//!
//! So a thread that fails a check clears a flag and coasts: it goes on to the guard's end by the shortest way, and skips
//! each instruction that touches memory. There it gets the values that it would have brought straight from the check.

pub mod loads;
mod region;
mod results;

use super::effects::{calls, has_effect, is_division};
use super::{guard, indices};
use crate::step::error::Result;
use crate::step::llvm::{Block, Builder, Machine, Module, Opcode, Value};
use crate::step::names;
use region::{Check, Region};
use results::Results;
use std::collections::HashSet;

/// Neighbouring accesses are merged first, since they cannot be afterwards.
const PREPARE: &str = "function(lower-switch,load-store-vectorizer)";
/// None of these threads jumps, which would bring the branches back, or moves work in beside an access.
const CLEAN_UP: &str =
    "always-inline,globaldce,function(sroa<preserve-cfg>,sccp,instsimplify,correlated-propagation,instsimplify,adce)";

pub fn checks(module: &Module, machine: &Machine) -> Result<()> {
    guard::unmark_infallible(module);
    if !guard::can_fail(module) {
        return loads::inline(module, machine);
    }
    indices::widen(module);
    machine.run(module, PREPARE)?;
    loads::supply(module, machine)?;
    // In this order, a guard comes before one that holds it.
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    let ends: Vec<_> = instructions.filter(|&instruction| calls(instruction, names::GUARD_END)).collect();
    for end in ends {
        predicate(module, &Region::of(end));
        guard::unmark(end);
    }
    machine.run(module, CLEAN_UP)
}

/// The blocks that end in a check.
pub fn check_blocks(module: &Module) -> HashSet<Block> {
    let regions = module.calls_of(names::GUARD_END).into_iter().map(Region::of);
    regions.flat_map(|region| region.checks).map(|check| check.block).collect()
}

/// A local variable, which ends up in a register.
#[derive(Clone, Copy)]
struct Variable {
    place: Value,
    first: Value,
}

impl Variable {
    /// It holds `first` each time that the guard starts.
    fn new(region: &Region, first: Value) -> Self {
        let start = Builder::before(region.end.function().blocks()[0].start());
        let variable = Self { place: start.local(first.ty()), first };
        variable.reset(&start);
        variable
    }

    fn get(self, builder: &Builder) -> Value {
        builder.load(self.first.ty(), self.place, 0, 1)
    }

    fn set(self, builder: &Builder, value: Value) {
        builder.store(value, self.place, 0, 1);
    }

    fn reset(self, builder: &Builder) {
        self.set(builder, self.first);
    }
}

fn predicate(module: &Module, region: &Region) {
    if region.checks.is_empty() {
        return;
    }
    region.pass_results_through_end();
    let coasted: Vec<_> = region.coasting.iter().flat_map(|(block, _)| block.instructions()).collect();
    let flag = module.context.integer(1);
    let is_well = Variable::new(region, flag.constant(1));
    let mut results = Results::new(region, module.context.integer(32));

    for check in &region.checks {
        let builder = Builder::before(check.block.terminator());
        results.save(check, is_well.get(&builder), &builder);
        clear_flag(check, is_well, &builder);
    }
    for &(block, way_out) in &region.coasting {
        if region::ways_from(block).len() == 2 {
            let branch = block.terminator();
            let builder = Builder::before(branch);
            let forced = flag.constant((block.successors()[0] == way_out).into());
            branch.set_condition(builder.select(is_well.get(&builder), branch.condition(), forced));
        }
    }
    // No thread coasts through these. Saying so keeps the flag out of most loops' state.
    for block in region.blocks.iter().filter(|&&block| region.way_out(block).is_none()) {
        is_well.reset(&Builder::before(block.start()));
    }

    let builder = Builder::before(region.end.start());
    results.restore(is_well.get(&builder), &builder);
    is_well.reset(&builder);

    for instruction in coasted {
        make_harmless(module, instruction, is_well);
    }
}

/// Replaces a check's branch, before which `builder` stands.
fn clear_flag(check: &Check, is_well: Variable, builder: &Builder) {
    let branch = check.block.terminator();
    let was_well = is_well.get(builder);
    let flag = was_well.ty();
    let passes_on_true = check.block.successors()[0] == check.passed;
    let passes = if passes_on_true { branch.condition() } else { builder.not(branch.condition()) };
    is_well.set(builder, builder.both(was_well, passes));
    branch.set_condition(flag.constant(passes_on_true.into()));
}

/// Lets a thread that has failed, and whose values may therefore be anything, go past `instruction`.
fn make_harmless(module: &Module, instruction: Value, is_well: Variable) {
    if calls(instruction, "llvm.assume") {
        instruction.erase();
    } else if is_division(instruction) && matches!(instruction.ty().integer_bits(), Some(..=64)) {
        hide_divisor(module, instruction);
    } else if calls(instruction, loads::NAME) {
        let builder = Builder::before(instruction);
        instruction.set_operand(0, builder.both(is_well.get(&builder), instruction.operand(0)));
    } else if let Some(function) = loads::predicated(module, instruction) {
        let builder = Builder::before(instruction);
        loads::replace(module, instruction, function, is_well.get(&builder), &builder);
    } else if is_division(instruction) || has_effect(instruction) {
        skip_unless(is_well.get(&Builder::before(instruction)), instruction);
    }
}

/// Puts `instruction` under a branch of its own, after which the warp joins again at once.
pub fn skip_unless(is_wanted: Value, instruction: Value) {
    let after = instruction.block();
    let before = after.split_before(instruction);
    let between = after.add_before();
    Builder::at_end(before).branch(is_wanted, between, after);
    let builder = Builder::at_end(between);
    builder.take(instruction);
    builder.jump(after);
    if !instruction.users().is_empty() {
        let result = Builder::before(after.start()).phi(instruction.ty());
        instruction.replace_uses(result);
        result.add_incoming(instruction, between);
        // The assembler would take an undefined register for one that holds a value from the kernel's start on.
        result.add_incoming(instruction.ty().zero(), before);
    }
}

/// A GPU divides by 0 without a trap, but LLVM would conclude from the division that its check cannot fail.
fn hide_divisor(module: &Module, division: Value) {
    let divisor = division.operand(1);
    let (width, constraints) = if divisor.ty().integer_bits() <= Some(32) { (32, "=r,r") } else { (64, "=l,l") };
    let builder = Builder::before(division);
    let widened = builder.cast(Opcode::ZERO_EXTEND, divisor, module.context.integer(width));
    let hidden = builder.assembly(&format!("mov.b{width} $0, $1;"), constraints, widened.ty(), &[widened]);
    division.set_operand(1, builder.cast(Opcode::TRUNCATE, hidden, divisor.ty()));
}
