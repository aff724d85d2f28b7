//! Guards: code whose panics become a return value.
//!
//! [`outline`] gives each guard a function that calls its body and returns [`PASSED`]. Once all that it calls is inlined,
//! [`lower`] makes each panic in it describe itself and return [`FAILED`], and lets it be inlined in turn. The outcome
//! goes through a marker, which keeps the guard's end in one place for [`predicate`](super::predicate).

use crate::step::error::{Error, Result};
use crate::step::llvm::{Builder, Linkage, Module, Opcode, Type, Value};
use crate::step::names;
use std::collections::HashSet;

const GUARDED: &str = "warpline.guarded";
/// `Failure::PANIC`.
const PANIC_KIND: u64 = 0;
pub const PASSED: u64 = 0;
/// Any other number would do. With 1, LLVM could replace an outcome by the condition that led to it.
const FAILED: u64 = 0x0FA1_1ED0;

pub fn outline(module: &Module) -> Result<()> {
    let (context, calls) = (module.context, module.calls_of(names::GUARD));
    let (pointer, outcome) = (context.pointer(0), context.integer(32));
    let end = module.declare(names::GUARD_END, context.integer(1).function(&[outcome]));
    end.add_attributes(&["convergent", "nounwind", "willreturn"]);
    end.make_pure();
    // A body is known by its place here, counted from 1.
    let mut bodies = Vec::new();
    for call in calls {
        let numbers = number_bodies(module, call, &mut bodies)?;
        let guarded = module.add_function(GUARDED, outcome.function(&[pointer; 3]));
        guarded.add_attributes(&["noinline", "convergent", "nounwind"]);
        let (start, never) = (guarded.add_block(), guarded.add_block());
        Builder::at_end(never).unreachable();
        let cases = numbers.into_iter().map(|number| {
            let block = guarded.add_block();
            let builder = Builder::at_end(block);
            builder.call(bodies[number as usize - 1], &[guarded.parameter(1)]);
            builder.return_value(outcome.constant(PASSED));
            (context.integer(64).constant(number), block)
        });
        let builder = Builder::at_end(start);
        let number = builder.cast(Opcode::POINTER_TO_INTEGER, guarded.parameter(0), context.integer(64));
        builder.switch(number, &cases.collect::<Vec<_>>(), never);
        let builder = Builder::before(call);
        call.replace(builder.call(end, &[builder.call(guarded, &call.arguments())]));
    }
    Ok(())
}

/// Replaces the bodies that a guard may be given by their numbers, and returns those. There are several where the
/// host's optimiser has merged the guards of two branches.
fn number_bodies(module: &Module, call: Value, bodies: &mut Vec<Value>) -> Result<Vec<u64>> {
    let (mut numbers, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![(call, 0)]);
    while let Some((user, index)) = pending.pop() {
        let value = user.operand(index);
        match value.opcode() {
            None if value.is_function() => {
                bodies.push(value);
                user.set_operand(index, module.context.address(bodies.len() as u64));
                numbers.push(bodies.len() as u64);
            }
            Some(Opcode::INTEGER_TO_POINTER) => numbers.extend(value.operand(0).as_integer()),
            Some(Opcode::PHI | Opcode::SELECT) if !seen.insert(value) => {}
            Some(Opcode::PHI) => pending.extend((0..value.operands().count()).map(|index| (value, index))),
            Some(Opcode::SELECT) => pending.extend([(value, 1), (value, 2)]),
            // Undefined, on a path that does not lead to the guard.
            None if value.is_constant() => {}
            _ => return Err(Error::Llvm("a guard's body is not constant".into())),
        }
    }
    Ok(numbers)
}

pub fn lower(module: &Module) {
    let (context, word) = (module.context, module.context.integer(64));
    let describe = module.symbol(names::DESCRIBE).expect("it is external");
    let trap = module.declare("llvm.trap", context.void().function(&[]));
    let mut fallible = HashSet::new();
    for marker in [names::PANIC, names::OVERFLOW, names::FAIL] {
        for call in module.calls_of(marker) {
            let (function, builder, mut arguments) = (call.block().function(), Builder::before(call), call.arguments());
            if function.name().starts_with(GUARDED) {
                if marker != names::FAIL {
                    let site = Some(arguments[0]).filter(|&site| is_site(site, &mut HashSet::new()));
                    let key = site.map_or(word.zero(), |site| builder.cast(Opcode::POINTER_TO_INTEGER, site, word));
                    arguments = vec![word.constant(PANIC_KIND), key, word.zero()];
                }
                builder.call(describe, &[&[function.parameter(2)], arguments.as_slice()].concat());
                builder.return_value(context.integer(32).constant(FAILED));
                fallible.insert(function);
                // Only `unreachable` follows.
                call.block().terminator().erase();
            } else {
                if marker == names::OVERFLOW {
                    bypass(call, context.integer(1));
                }
                builder.call(trap, &[]);
            }
            call.erase();
        }
    }
    describe.set_linkage(Linkage::Internal);
    // Only a guard that has a panic keeps its marker.
    for end in module.calls_of(names::GUARD_END) {
        if end.operand(0).callee().is_some_and(|guarded| !fallible.contains(&guarded)) {
            unmark(end);
        }
    }
    for guarded in module.definitions().into_iter().filter(|function| function.name().starts_with(GUARDED)) {
        guarded.remove_attributes(&["noinline"]);
        guarded.add_attributes(&["alwaysinline"]);
        guarded.set_linkage(Linkage::Internal);
    }
}

/// Whether `pointer` is a location's key. A panic without a location has some other pointer in its place.
fn is_site(pointer: Value, seen: &mut HashSet<Value>) -> bool {
    match pointer.opcode() {
        Some(Opcode::PHI) => !seen.insert(pointer) || pointer.operands().all(|operand| is_site(operand, seen)),
        Some(Opcode::SELECT) => pointer.operands().skip(1).all(|operand| is_site(operand, seen)),
        Some(opcode) => opcode == Opcode::INTEGER_TO_POINTER || opcode == Opcode::LOAD,
        None => pointer.is_constant() && !pointer.is_symbol(),
    }
}

/// Takes out the branches to an overflow check's panic. A kernel's own arithmetic wraps in every profile.
fn bypass(panic: Value, flag: Type) {
    let block = panic.block();
    for before in block.predecessors() {
        let (branch, targets) = (before.terminator(), before.successors());
        if targets.len() == 2 && !branch.is(Opcode::SWITCH) {
            branch.set_condition(flag.constant((targets[1] == block).into()));
        }
    }
}

/// Takes out the markers of the guards that cannot fail.
pub fn unmark_infallible(module: &Module) {
    module.calls_of(names::GUARD_END).into_iter().filter(|&end| !may_be_failure(end)).for_each(unmark);
}

pub fn can_fail(module: &Module) -> bool {
    module.calls_of(names::GUARD_END).into_iter().any(may_be_failure)
}

fn may_be_failure(end: Value) -> bool {
    end.operand(0).as_integer() != Some(PASSED)
}

/// Replaces the marker at a guard's end by the test that it stands for.
pub fn unmark(end: Value) {
    let outcome = end.operand(0);
    end.replace(Builder::before(end).compare(outcome, "eq", outcome.ty().constant(PASSED)));
}
