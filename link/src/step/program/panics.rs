//! Turns each panic into a marker that carries the key of its place in the source.
//!
//! A panic is handed a `&Location`, maybe through branches and `#[track_caller]` functions. Giving each location its
//! key for an address lets the key take the same way. A location that a closure asks for stays an ordinary constant.

use crate::step::llvm::{Builder, Module, Opcode, Value};
use crate::step::names;
use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

/// The file and line of each key.
pub type Sites = BTreeMap<u64, (String, u32)>;

/// What debug builds call when unsafe code breaks its contract. Release builds have no such checks, and nor do kernels.
const BROKEN_CONTRACT: &[&str] = &[
    "panic_nounwind",
    "panic_misaligned_pointer_dereference",
    "panic_null_pointer_dereference",
    "panic_invalid_enum_construction",
];

pub fn mark(module: &Module) -> Sites {
    for function in module.functions() {
        let may_matter = function.has_attribute("noreturn") || function.name().contains("precondition_check");
        if may_matter && function.name() != names::FAIL && !function.name().starts_with("warpline.") {
            rewrite_calls(module, function);
        }
    }
    module.variables().into_iter().filter_map(location).map(|site| (key(&site), site)).collect()
}

fn key(site: &(String, u32)) -> u64 {
    let mut hasher = DefaultHasher::new();
    site.hash(&mut hasher);
    // As an address it must be aligned, and not null.
    hasher.finish() & !7 | 8
}

/// Puts keys in place of the locations that only panics receive, in a kernel whose calls have been inlined.
pub fn key_locations(module: &Module) {
    for variable in module.variables() {
        let Some(site) = location(variable) else { continue };
        let address = module.context.address(key(&site));
        let serves_panics = |user: &Value| only_serves_panics(*user, false, &mut HashSet::new());
        let (for_panics, others): (Vec<_>, Vec<_>) = variable.users().into_iter().partition(serves_panics);
        if others.is_empty() {
            variable.replace_uses(address);
            continue;
        }
        for user in for_panics.into_iter().filter(|user| user.is_instruction()) {
            let uses = user.operands().enumerate().filter(|&(_, operand)| operand == variable);
            uses.for_each(|(index, _)| user.set_operand(index, address));
        }
    }
}

/// Whether `user` passes a location on to panics alone. It has the address of a table of them if `has_table`.
fn only_serves_panics(user: Value, has_table: bool, seen: &mut HashSet<Value>) -> bool {
    let gives_table = match user.opcode() {
        Some(Opcode::CALL) => {
            let is_marker = |callee: Value| [names::PANIC, names::OVERFLOW].contains(&callee.name().as_str());
            return !has_table && user.callee().is_some_and(is_marker);
        }
        Some(Opcode::PHI | Opcode::SELECT | Opcode::FREEZE) => has_table,
        Some(Opcode::OFFSET) if has_table => true,
        Some(Opcode::LOAD) if has_table => false,
        None if !has_table => user.is_variable(),
        _ => return false,
    };
    !seen.insert(user) || user.users().into_iter().all(|next| only_serves_panics(next, gives_table, seen))
}

fn rewrite_calls(module: &Module, function: Value) {
    let name = names::demangle(&function.name());
    let is_standard = ["core::", "std::", "alloc::", "<core::"].iter().any(|start| name.starts_with(start));
    let is_check = name.ends_with("::precondition_check") && (is_standard || name.starts_with('<'));
    let is_panic = function.is_declaration() && (is_standard && name != "std::process::exit" || name == "llvm.trap");
    for call in function.calls() {
        if is_check && call.ty() == module.context.void() {
            call.erase();
        } else if is_panic && BROKEN_CONTRACT.iter().any(|part| name.contains(part)) {
            // What follows is `unreachable`, so the branch to it goes.
            call.erase();
        } else if is_panic {
            let is_overflow = ["add", "sub", "mul", "neg", "shl", "shr"].map(|op| format!("_const_{op}_overflow"));
            let marker = if is_overflow.iter().any(|end| name.ends_with(end)) { names::OVERFLOW } else { names::PANIC };
            let site = call.arguments().into_iter().rfind(|argument| argument.ty().is_pointer());
            let site = site.unwrap_or_else(|| module.context.address(0));
            Builder::before(call).call(module.symbol(marker).expect("`support.ll` has it"), &[site]);
            call.erase();
        }
    }
}

/// The file and line, if `variable` is a `Location`: a pointer to a name that ends in a zero, its length, the line and
/// the column.
fn location(variable: Value) -> Option<(String, u32)> {
    let fields: Vec<_> = variable.initializer().filter(|_| !variable.is_mutable())?.operands().collect();
    let [file, numbers] = fields.as_slice() else { return None };
    let (file, numbers) = (file.initializer()?.as_bytes()?, numbers.as_bytes().filter(|bytes| bytes.len() == 16)?);
    let (len, line) = (u64::from_le_bytes(*numbers.first_chunk()?), u32::from_le_bytes(*numbers[8..].first_chunk()?));
    // Rust 1.89 counts the zero.
    let fits = |file: &&[u8]| file.len() as u64 == len || file.len() as u64 + 1 == len && file.ends_with(b".rs");
    let file = file.strip_suffix(&[0]).filter(fits)?;
    Some((String::from_utf8_lossy(file).into(), line))
}
