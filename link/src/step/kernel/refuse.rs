//! Finds what cannot run on a GPU in an optimised kernel, and says how the kernel came to reach it.

use super::entry::BODY;
use crate::step::error::{Error, Refusal};
use crate::step::llvm::{Line, Module, Value};
use crate::step::names;
use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;

pub struct Fault {
    reason: String,
    remedy: &'static str,
    /// The symbol or the assembly to find the call chain by.
    culprit: Option<String>,
    place: Option<String>,
}

const ON_HOST: &str = "do this on the host, and let the closure capture the result";

impl Fault {
    pub fn new(reason: impl Into<String>, remedy: &'static str, culprit: Option<String>) -> Self {
        Self { reason: reason.into(), remedy, culprit, place: None }
    }

    /// Blames the first of these instructions that a caller's line leads to.
    pub fn at(self, suspects: impl IntoIterator<Item = Value>) -> Self {
        let mut instructions = suspects.into_iter().filter(|suspect| suspect.is_instruction());
        let outermost = instructions.find_map(|instruction| instruction.lines().into_iter().rfind(is_callers));
        Self { place: outermost.map(|line| format!("{}:{}", line.file.display(), line.number)), ..self }
    }

    pub fn uncompilable(message: &str) -> Self {
        let reason = format!("holds an operation that LLVM cannot compile for one ({})", message.trim());
        Self::new(reason, "write that operation in another way", None)
    }

    /// `original` is the kernel's module before anything was inlined.
    pub fn explain(self, kernel: &str, original: Option<&Module>) -> Error {
        let chain = original.zip(self.culprit).and_then(|(module, culprit)| call_chain(module, &culprit));
        Error::Refused(vec![Refusal {
            reason: self.reason,
            remedy: self.remedy,
            kernel: names::without_modules(kernel),
            closures: names::closure_owners(kernel),
            chain: chain.unwrap_or_default(),
            place: self.place,
        }])
    }
}

/// Whether `line` is neither the standard library's nor Warpline's, whose crates lie beside this one.
fn is_callers(line: &Line) -> bool {
    let (path, crates) = (line.folder.join(&line.file), Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(""));
    let version = env!("CARGO_PKG_VERSION");
    let ours = ["device".into(), "host".into(), format!("warpline-device-{version}"), format!("warpline-{version}")];
    let is_standard = path.starts_with("/rustc") || path.iter().any(|part| part == "rustlib");
    line.number > 0 && !is_standard && !ours.iter().any(|folder| path.starts_with(crates.join(folder)))
}

/// Checks the module of the kernel `entry`.
pub fn host_code(module: &Module, entry: &str) -> Result<(), Fault> {
    let mut faults: Vec<_> = module.symbols().into_iter().filter_map(symbol_fault).collect();
    for function in module.definitions() {
        faults.extend(function.instructions().into_iter().filter_map(call_fault));
        if function.name() != entry && calls_itself(function) {
            let reason = format!("recurses in `{}`", names::demangle(&function.name()));
            let fault = Fault::new(reason, "a GPU thread has next to no stack: use a loop", Some(function.name()));
            faults.push((4, fault.at(function.calls().into_iter().filter(|call| call.block().function() != function))));
        }
    }
    faults.into_iter().min_by_key(|(rank, _)| *rank).map_or(Ok(()), |(_, fault)| Err(fault))
}

/// With a rank: one cause, such as printing, brings lesser faults with it.
fn symbol_fault(symbol: Value) -> Option<(u8, Fault)> {
    let (name, shown) = (symbol.name(), names::demangle(&symbol.name()));
    let fault =
        |rank, reason: String, remedy| Some((rank, Fault::new(reason, remedy, Some(name.clone())).at(symbol.users())));
    let starts = |starts: &[&str]| starts.iter().any(|start| shown.trim_start_matches('<').starts_with(start));
    if symbol.users().is_empty() || [names::SHARED, names::GLOBAL, names::GUARD_END].contains(&name.as_str()) {
        None
    } else if symbol.is_variable() && symbol.is_thread_local() {
        fault(1, format!("uses the thread-local `{shown}`"), ON_HOST)
    } else if symbol.is_variable() && symbol.is_mutable() {
        fault(2, format!("uses the static `{shown}`, which can change and lives on the host"), ON_HOST)
    } else if starts(&["llvm.x86.", "llvm.aarch64."]) {
        let remedy = "turn off the SIMD feature of the crate that uses it, or build without `target-cpu`";
        fault(1, format!("uses the host's instruction `{shown}`"), remedy)
    } else if !symbol.is_declaration() || starts(&["llvm."]) {
        None
    } else if starts(&["std::io::", "std::fs::", "std::net::", "std::env::", "std::process::", "std::time::"]) {
        fault(0, format!("does input or output (`{shown}`)"), ON_HOST)
    } else if starts(&["alloc::", "__rustc::__rust_", "__rust_"]) {
        // The way to an allocation says more than the way to its end.
        let rank = if shown.contains("drop") || shown.contains("dealloc") { 2 } else { 1 };
        fault(rank, "allocates memory".into(), "use an array of fixed size, or pass device memory by `with`")
    } else if shown.ends_with(">::fmt") {
        fault(3, format!("formats text (`{shown}`)"), ON_HOST)
    } else {
        fault(2, format!("needs `{shown}`, which exists only on the host"), ON_HOST)
    }
}

fn call_fault(instruction: Value) -> Option<(u8, Fault)> {
    let callee = instruction.callee()?;
    if callee.is_function() {
        // The pointer check reads the kernel alone. Only math, which takes no addresses, is meant to stay a call.
        let is_left = !callee.is_declaration() && !callee.has_attribute("noinline");
        return is_left.then(|| {
            let reason = format!("calls `{}`, which cannot be inlined", names::demangle(&callee.name()));
            (6, Fault::new(reason, ON_HOST, Some(callee.name())).at([instruction]))
        });
    }
    match callee.as_assembly() {
        Some(text) if is_supplied(&text) => None,
        Some(text) => {
            Some((2, Fault::new(format!("holds the host's assembly `{text}`"), ON_HOST, Some(text)).at([instruction])))
        }
        None => {
            let remedy = "call the function by name or through a generic, and choose among several with `match`";
            let reason = "calls through a function pointer or `dyn` that is known only at run time";
            Some((5, Fault::new(reason, remedy, None).at([instruction])))
        }
    }
}

/// Whether this assembly is PTX from the step's own IR.
fn is_supplied(assembly: &str) -> bool {
    let first_line = assembly.lines().next().unwrap_or_default();
    first_line.contains([';', '{']) && crate::step::program::SUPPLIED.contains(&format!("\"{first_line}"))
}

fn calls_itself(function: Value) -> bool {
    let (mut pending, mut seen) = (vec![function], HashSet::new());
    while let Some(callee) = pending.pop() {
        pending.extend(callee.calls().iter().map(|call| call.block().function()).filter(|&caller| seen.insert(caller)));
    }
    seen.contains(&function)
}

/// The shortest way from the kernel to `culprit`, without Warpline's own functions.
fn call_chain(module: &Module, culprit: &str) -> Option<Vec<String>> {
    let body = module.symbol(BODY)?;
    let (mut pending, mut reached_from) = (VecDeque::from([body]), HashMap::new());
    while let Some(value) = pending.pop_front() {
        if value.is_symbol() && value.name() == culprit || value.as_assembly().as_deref() == Some(culprit) {
            let way = std::iter::successors(Some(value), |value| reached_from.get(value).copied());
            let way = way.filter(|value| value.is_symbol()).map(|symbol| names::demangle(&symbol.name()));
            let is_ours = |name: &String| {
                ["warpline.", "warpline::", "warpline_device::", "constant_"]
                    .iter()
                    .any(|start| name.trim_start_matches('<').starts_with(start))
            };
            let mut chain: Vec<_> = way.filter(|name| !is_ours(name)).collect();
            chain.reverse();
            return Some(chain);
        }
        let parts = if value.is_function() { value.instructions() } else { vec![value] };
        for next in parts.into_iter().flat_map(Value::operands) {
            if (next.is_constant() || next.as_assembly().is_some()) && next != body && !reached_from.contains_key(&next)
            {
                reached_from.insert(next, value);
                pending.push_back(next);
            }
        }
    }
    None
}
