//! Refuses a kernel unless it proves that the host's addresses and the kernel's own stay apart.
//!
//! Every address that a kernel may use comes from `DevicePtr`, which marks it, from shared memory, from the stack or
//! from a constant. Of these, only a constant's can be a `&'static`, which safe code may hand to the host.

mod access;
mod offset;
mod origins;
mod place;
mod span;
mod sums;

use super::refuse::Fault;
use crate::step::llvm::{Module, Opcode, Value};
use crate::step::names;
use access::{Access, calls};
use origins::{Origin, Origins};
use std::collections::HashSet;

/// Lower addresses are the dangling pointers of empty slices.
const FIRST_PAGE: u64 = 4096;

pub fn check(module: &Module, entry: Value) -> Result<(), Fault> {
    let instructions = entry.instructions();
    let followed = |instruction| Access::of(instruction, entry).into_iter().flat_map(Access::addresses);
    let mut unproven = bases(instructions.iter().copied().flat_map(followed));
    unproven.retain(|&base| !is_own(base));
    let is_address_taken = |function: &Value| function.users().len() > function.calls().len();
    let constants: Vec<_> =
        module.variables().into_iter().filter(|variable| variable.name() != names::SHARED).collect();
    if unproven.is_empty() && constants.is_empty() && !module.functions().iter().any(is_address_taken) {
        return Ok(());
    }

    let origins = Origins::trace(entry, &constants);
    if origins.published().any(Origin::is_constant) {
        let reason = "stores a reference to a literal, constant or function, or a value that may hold part of one";
        let remedy = "such an address means nothing outside the kernel: use an index or an `enum` that stands for it";
        return Err(Fault::new(reason, remedy, None));
    }
    let is_fixed = |base: Value| base.as_integer().is_some_and(|address| address > FIRST_PAGE);
    unproven.retain(|&base| is_fixed(base) || origins.of(base).contains(&Origin::Host));
    if !unproven.is_empty() {
        let reason = "follows a pointer to the host's memory, or one that may be: a `&'static` that it captured or read \
                      from an item, or that shares its bytes with such data";
        let remedy = "capture the value itself, name a `const` or `static` inside the closure, or pass device memory \
                      by `with`; a kernel of your own takes a `DevicePtr`";
        let follows_one = |instruction: &Value| bases(followed(*instruction)).iter().any(|it| unproven.contains(it));
        return Err(Fault::new(reason, remedy, None).at(instructions.into_iter().filter(follows_one)));
    }
    if let Some(&comparison) = instructions.iter().find(|&&instruction| compares_across(&origins, instruction)) {
        let reason = "compares the address of a `static` or constant, which differs there, with a value from the host";
        return Err(Fault::new(reason, "compare an index or an `enum` that stands for it", None).at([comparison]));
    }
    Ok(())
}

/// What the `addresses` may be copies of, or offsets from.
fn bases(addresses: impl Iterator<Item = Value>) -> Vec<Value> {
    let (mut pending, mut seen, mut bases): (Vec<_>, _, _) = (addresses.collect(), HashSet::new(), Vec::new());
    while let Some(value) = pending.pop() {
        match value.opcode() {
            _ if !seen.insert(value) => {}
            _ if place::is_offset(value) => pending.push(value.operand(0)),
            Some(Opcode::ADDRESS_SPACE_CAST | Opcode::FREEZE) => pending.push(value.operand(0)),
            Some(Opcode::INTEGER_TO_POINTER | Opcode::POINTER_TO_INTEGER) => pending.push(value.operand(0)),
            Some(Opcode::PHI) => pending.extend(value.operands()),
            Some(Opcode::SELECT) => pending.extend(value.operands().skip(1)),
            _ => bases.push(value),
        }
    }
    bases
}

fn is_own(base: Value) -> bool {
    base.is_symbol() || base.is(Opcode::ALLOCA) || base.is_parameter() || calls(base, names::GLOBAL)
}

/// Whether `instruction` may compare a constant's address with one from the host, as `ptr::eq` does.
fn compares_across(origins: &Origins, instruction: Value) -> bool {
    let is_across = |own, other| {
        origins.of(instruction.operand(own)).into_iter().any(Origin::is_constant)
            && origins.of(instruction.operand(other)).contains(&Origin::Host)
    };
    instruction.is(Opcode::COMPARE) && (is_across(0, 1) || is_across(1, 0))
}
