//! Refuses a kernel that follows an address from the host, or leaves one of its own for the host to follow.
//!
//! Every address that a kernel may use comes from `DevicePtr`, which marks it, from shared memory, from the stack or
//! from a constant. Only what is proved wrong is refused.

use super::refuse::Fault;
use crate::step::llvm::{Opcode, Value};
use crate::step::names;
use std::collections::HashSet;

/// Lower addresses are the dangling pointers of empty slices.
const FIRST_PAGE: u64 = 4096;

pub fn check(entry: Value) -> Result<(), Fault> {
    for instruction in entry.instructions() {
        let Access { from, to, value } = Access::of(instruction);
        if from.into_iter().chain(to).any(|address| bases(address).into_iter().any(is_from_host)) {
            let reason = "follows a pointer to the host's memory: a `&'static` that it captured or read from an item";
            let remedy = "capture the value itself, name a `const` or `static` inside the closure, or pass device \
                          memory by `with`; a kernel of your own takes a `DevicePtr`";
            return Err(Fault::new(reason, remedy, None));
        }
        let leaves_thread = || to.is_some_and(|to| bases(to).iter().any(|base| !base.is(Opcode::ALLOCA)));
        let holds_address = || match value {
            Some(value) => is_constant_address(value),
            None => from.is_some_and(|from| bases(from).into_iter().any(holds_constant_address)),
        };
        if leaves_thread() && holds_address() {
            let reason =
                "stores a reference to a literal, constant or function, which means nothing outside the kernel";
            return Err(Fault::new(reason, "store the value itself, or an index or `enum` that stands for it", None));
        }
    }
    Ok(())
}

#[derive(Default)]
struct Access {
    from: Option<Value>,
    to: Option<Value>,
    value: Option<Value>,
}

impl Access {
    fn of(instruction: Value) -> Self {
        let operand = |index| Some(instruction.operand(index));
        match instruction.opcode() {
            Some(Opcode::LOAD) => Self { from: operand(0), ..Self::default() },
            Some(Opcode::STORE) => Self { to: operand(1), value: operand(0), from: None },
            Some(Opcode::ATOMIC_UPDATE) => Self { to: operand(0), value: operand(1), from: None },
            Some(Opcode::COMPARE_SWAP) => Self { to: operand(0), value: operand(2), from: None },
            _ if calls(instruction, "llvm.memset") => Self { to: operand(0), value: operand(1), from: None },
            _ if calls(instruction, "llvm.mem") => Self { to: operand(0), from: operand(1), value: None },
            _ => Self::default(),
        }
    }
}

fn calls(value: Value, prefix: &str) -> bool {
    value.callee().is_some_and(|callee| callee.name().starts_with(prefix))
}

/// The values at which a search from `start` ends, which `parts` shows by returning `None`.
fn ends(start: Value, parts: impl Fn(Value) -> Option<Vec<Value>>) -> Vec<Value> {
    let (mut pending, mut seen, mut ends) = (vec![start], HashSet::from([start]), Vec::new());
    while let Some(value) = pending.pop() {
        match parts(value) {
            Some(parts) => pending.extend(parts.into_iter().filter(|&part| seen.insert(part))),
            None => ends.push(value),
        }
    }
    ends
}

/// What `value` may be a copy of, or an offset from.
fn alternatives(value: Value) -> Option<Vec<Value>> {
    match value.opcode()? {
        Opcode::OFFSET | Opcode::ADDRESS_SPACE_CAST | Opcode::FREEZE => Some(vec![value.operand(0)]),
        Opcode::INTEGER_TO_POINTER | Opcode::POINTER_TO_INTEGER => Some(vec![value.operand(0)]),
        Opcode::PHI => Some(value.operands().collect()),
        Opcode::SELECT => Some(value.operands().skip(1).collect()),
        _ => None,
    }
}

fn bases(address: Value) -> Vec<Value> {
    ends(address, alternatives)
}

/// What is written to the local variable `place`: values, and instructions that copy memory into it.
fn contents(place: Value) -> Vec<Value> {
    let (mut pending, mut seen, mut contents) = (vec![place], HashSet::new(), Vec::new());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().into_iter().filter(|&user| seen.insert((pointer, user))) {
            let access = Access::of(user);
            if access.to == Some(pointer) {
                contents.push(access.value.unwrap_or(user));
            } else if alternatives(user).is_some_and(|sources| sources.contains(&pointer)) {
                pending.push(user);
            }
        }
    }
    contents
}

/// Whether `base` is made of bits from the host, and of no address that the kernel has by right.
fn is_from_host(base: Value) -> bool {
    if let Some(number) = base.as_integer() {
        return number > FIRST_PAGE;
    }
    let is_own = |value: Value| {
        value.is_symbol() || value.is(Opcode::ALLOCA) || value.is_parameter() || calls(value, names::GLOBAL)
    };
    let is_host_memory = |base: &Value| base.is_parameter() || calls(*base, names::GLOBAL);
    let sources = ends(base, |value| match Access::of(value).from.map(bases) {
        Some(places) if places.iter().any(is_host_memory) => None,
        Some(places) => Some(
            places
                .into_iter()
                .flat_map(|place| if place.is(Opcode::ALLOCA) { contents(place) } else { vec![place] })
                .collect(),
        ),
        None if is_own(value) => None,
        None if value.callee().is_some() => Some(value.arguments()),
        None => alternatives(value).or_else(|| Some(value.operands().collect())),
    });
    !sources.is_empty() && !sources.into_iter().any(is_own)
}

/// Whether `value` may be, or be a part of, the address of a constant or a function.
fn is_constant_address(value: Value) -> bool {
    let sources = ends(value, |value| match value.opcode() {
        Some(Opcode::LOAD) if value.ty().is_pointer() => {
            let places = bases(value.operand(0));
            let is_table = places.iter().any(|&place| place.is_variable() && holds_constant_address(place));
            let locals = places.into_iter().filter(|place| place.is(Opcode::ALLOCA));
            (!is_table).then(|| locals.flat_map(contents).collect())
        }
        Some(Opcode::CALL) if calls(value, "llvm.load.relative") => None,
        Some(Opcode::CALL) if calls(value, "llvm.nvvm.shfl") => Some(value.arguments()),
        Some(opcode) if opcode.moves_bits() => Some(value.operands().collect()),
        Some(_) => alternatives(value).or(Some(Vec::new())),
        None if value.is_symbol() => None,
        None => Some(value.operands().collect()),
    });
    sources.into_iter().any(|source| source.name() != names::SHARED)
}

/// Whether the constant or local variable `place` holds such an address.
fn holds_constant_address(place: Value) -> bool {
    let contents = if place.is(Opcode::ALLOCA) { contents(place) } else { place.initializer().into_iter().collect() };
    contents.into_iter().any(|value| if value.is_constant() { has_symbol(value) } else { is_constant_address(value) })
}

fn has_symbol(constant: Value) -> bool {
    constant.is_symbol() && constant.name() != names::SHARED
        || !constant.is_symbol() && constant.operands().any(has_symbol)
}
