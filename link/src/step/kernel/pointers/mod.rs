//! Refuses a kernel that follows an address from the host, or leaves one of its own for the host to follow.
//!
//! Every address that a kernel may use comes from `DevicePtr`, which marks it, from shared memory, from the stack or
//! from a constant.

mod access;
mod offset;
mod origins;

use super::refuse::Fault;
use crate::step::llvm::{Module, Opcode, Value};
use crate::step::names;
use access::{Access, calls};
use origins::{Object, Origin, Origins};
use std::collections::HashSet;

/// Lower addresses are the dangling pointers of empty slices.
const FIRST_PAGE: u64 = 4096;

pub fn check(module: &Module, entry: Value) -> Result<(), Fault> {
    let instructions = entry.instructions();
    let followed = instructions.iter().map(|&instruction| Access::of(instruction)).flat_map(|it| [it.from, it.to]);
    let unproven: Vec<_> = bases(followed.flatten()).into_iter().filter(|&base| !is_own(base)).collect();
    let is_address_taken = |function: &Value| function.users().len() > function.calls().len();
    let constants: Vec<_> =
        module.variables().into_iter().filter(|variable| variable.name() != names::SHARED).collect();
    if unproven.is_empty() && constants.is_empty() && !module.functions().iter().any(is_address_taken) {
        return Ok(());
    }

    let has_addresses = |constant: &Value| constant.initializer().is_some_and(|first| !symbols_in(first).is_empty());
    let tables: Vec<_> = constants.into_iter().filter(has_addresses).collect();
    let mut origins = Origins::trace(entry, &tables, false);
    if instructions.iter().any(|&instruction| stores_constant_address(&origins, instruction)) {
        let reason = "stores a reference to a literal, constant or function, which means nothing outside the kernel";
        return Err(Fault::new(reason, "store the value itself, or an index or `enum` that stands for it", None));
    }
    if instructions.iter().any(|&instruction| shares_own_address(&origins, instruction)) {
        origins = Origins::trace(entry, &tables, true);
    }
    let from_host: Vec<_> = unproven.into_iter().filter(|&base| is_from_host(&origins, base)).collect();
    if !from_host.is_empty() {
        let reason = "follows a pointer to the host's memory: a `&'static` that it captured or read from an item";
        let remedy = "capture the value itself, name a `const` or `static` inside the closure, or pass device memory \
                      by `with`; a kernel of your own takes a `DevicePtr`";
        let follows_one = |instruction: &Value| {
            let access = Access::of(*instruction);
            bases([access.from, access.to].into_iter().flatten()).iter().any(|base| from_host.contains(base))
        };
        return Err(Fault::new(reason, remedy, None).at(instructions.into_iter().filter(follows_one)));
    }
    Ok(())
}

/// What the `addresses` may be copies of, or offsets from.
fn bases(addresses: impl Iterator<Item = Value>) -> Vec<Value> {
    let (mut pending, mut seen, mut bases): (Vec<_>, _, _) = (addresses.collect(), HashSet::new(), Vec::new());
    while let Some(value) = pending.pop() {
        match value.opcode() {
            _ if !seen.insert(value) => {}
            Some(Opcode::OFFSET | Opcode::ADDRESS_SPACE_CAST | Opcode::FREEZE) => pending.push(value.operand(0)),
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

/// The functions and variables whose addresses a constant holds.
fn symbols_in(constant: Value) -> Vec<Value> {
    if constant.is_symbol() { vec![constant] } else { constant.operands().flat_map(symbols_in).collect() }
}

fn is_from_host(origins: &Origins, base: Value) -> bool {
    if let Some(number) = base.as_integer() {
        return number > FIRST_PAGE;
    }
    let origins = origins.of(base);
    let is_moved = origins.contains(&Origin::HostPointer) || origins.contains(&Origin::HostBits);
    is_moved || !origins.is_empty() && origins.iter().all(|origin| origin.object().is_none())
}

/// The objects that `instruction` may write to.
fn targets(origins: &Origins, instruction: Value) -> impl Iterator<Item = Object> {
    Access::of(instruction).to.into_iter().flat_map(|to| origins.of(to)).filter_map(Origin::object)
}

fn stores_constant_address(origins: &Origins, instruction: Value) -> bool {
    let is_constant =
        |origin| matches!(origin, Origin::Own { object: Object::Constant | Object::Table(_), is_vague: false, .. });
    targets(origins, instruction).any(|target| matches!(target, Object::Given | Object::Shared))
        && origins.written_by(instruction).into_iter().flat_map(|(_, written)| written).any(is_constant)
}

fn shares_own_address(origins: &Origins, instruction: Value) -> bool {
    let pointer = Access::of(instruction).value.filter(|value| value.ty().is_pointer());
    pointer.is_some_and(|pointer| origins.of(pointer).iter().any(|origin| origin.object().is_some()))
        && targets(origins, instruction).any(|target| target == Object::Shared)
}
