//! Finds the kernels in a program's bitcode and links what they reach. No other function's body is read.

use super::math;
use crate::step::error::{Error, Result};
use crate::step::inputs::Inputs;
use crate::step::llvm::{Linkage, Machine, Module, Value};
use crate::step::names;
use std::collections::{BTreeMap, HashSet};

/// Starts the new name of each kernel's function.
pub const ROOT: &str = "warpline.root.";

/// Links into `program`, and returns the names of the kernels' functions.
pub fn link_reached(program: &Module, inputs: &Inputs, machine: &Machine, keeps_lines: bool) -> Result<Vec<String>> {
    let (modules, seen, pending) = Default::default();
    let mut search = Search { program, inputs, keeps_lines, modules, seen, pending };
    let mut roots = Vec::new();
    for (unit, object) in inputs.units.iter().enumerate().filter(|(_, unit)| unit.has_kernels) {
        let kernels = kernels_of(search.module(unit)?);
        if kernels.len() < object.named_kernels.max(1) {
            return Err(Error::KernelsLost { file: object.file.clone(), found: kernels.len() });
        }
        for function in kernels {
            roots.push(format!("{ROOT}{}", roots.len()));
            function.rename(&roots[roots.len() - 1]);
            search.export(unit, function);
        }
    }
    while let Some((unit, symbol)) = search.pending.pop() {
        search.visit(unit, symbol)?;
    }
    search.modules.values().for_each(|module| machine.adopt(module));
    link_all(program, search.modules.into_values().collect(), machine)?;
    program.aliases().into_iter().for_each(|alias| alias.replace_uses(alias.operand(0)));
    Ok(roots)
}

/// Each link walks all of its target, and a crate may have hundreds of modules. So they meet in a tree.
fn link_all<'a>(target: &Module<'a>, mut modules: Vec<Module<'a>>, machine: &Machine) -> Result<()> {
    const BRANCHES: usize = 12;
    let each = modules.len().div_ceil(BRANCHES);
    if each <= 1 {
        return modules.into_iter().try_for_each(|module| target.link(module));
    }
    while !modules.is_empty() {
        let branch = Module::new(target.context, machine);
        link_all(&branch, modules.split_off(modules.len().saturating_sub(each)), machine)?;
        target.link(branch)?;
    }
    Ok(())
}

fn kernels_of(module: &Module) -> Vec<Value> {
    let mut candidates = module.definitions();
    candidates.retain(|function| names::is_entry(&function.name()));
    candidates.iter().for_each(|&function| module.read_body(function));
    let callers: HashSet<_> =
        module.calls_of(names::DECLARE_KERNEL).iter().map(|call| call.block().function()).collect();
    candidates.retain(|function| callers.contains(function));
    candidates
}

struct Search<'a> {
    program: &'a Module<'a>,
    inputs: &'a Inputs,
    keeps_lines: bool,
    /// By the number of their unit.
    modules: BTreeMap<usize, Module<'a>>,
    seen: HashSet<Value>,
    pending: Vec<(usize, Value)>,
}

impl<'a> Search<'a> {
    /// The module of `unit`, in which only what [`Self::export`] was given is external.
    fn module(&mut self, unit: usize) -> Result<&Module<'a>> {
        if !self.modules.contains_key(&unit) {
            let module = Module::open(self.program.context, self.inputs.units[unit].bitcode()?)?;
            module.strip(self.keeps_lines);
            let lists = module.variables().into_iter().filter(|variable| variable.name().starts_with("llvm."));
            lists.for_each(Value::delete_variable);
            let definitions = module.symbols().into_iter().filter(|symbol| !symbol.is_declaration());
            definitions.for_each(|symbol| symbol.set_linkage(Linkage::Internal));
            self.modules.insert(unit, module);
        }
        Ok(&self.modules[&unit])
    }

    fn export(&mut self, unit: usize, symbol: Value) {
        symbol.set_linkage(Linkage::External);
        self.reach(unit, symbol);
    }

    /// Queues the symbols that a constant is or holds.
    fn reach(&mut self, unit: usize, value: Value) {
        if value.is_constant() && self.seen.insert(value) {
            if value.is_symbol() {
                self.pending.push((unit, value));
            } else {
                value.operands().for_each(|operand| self.reach(unit, operand));
            }
        }
    }

    fn visit(&mut self, unit: usize, symbol: Value) -> Result<()> {
        let name = symbol.name();
        let home = if symbol.is_declaration() { self.inputs.definer(&name) } else { Some(unit) };
        let is_panic = symbol.is_function()
            && symbol.has_attribute("noreturn")
            && home.is_some_and(|home| self.inputs.units[home].is_standard());
        if is_panic || is_left_out(&name) {
            self.leave_out(unit, symbol, &name);
        } else if symbol.is_declaration() {
            self.require(&name)?;
        } else if symbol.is_function() {
            self.modules[&unit].read_body(symbol);
            for instruction in symbol.instructions() {
                instruction.operands().for_each(|operand| self.reach(unit, operand));
                if let Some(replacement) = math::replacement(instruction) {
                    self.require(&replacement)?;
                }
            }
        } else {
            symbol.operands().for_each(|operand| self.reach(unit, operand));
        }
        Ok(())
    }

    /// Asks for the definition of `name`. One that is missing matters only if it is still called after optimising.
    fn require(&mut self, name: &str) -> Result<()> {
        if let Some(unit) = self.inputs.definer(name).filter(|_| self.program.symbol(name).is_none()) {
            let symbol = self.module(unit)?.symbol(name);
            match symbol {
                Some(symbol) if !symbol.is_declaration() => self.export(unit, symbol),
                _ if name.starts_with(names::MATH) => return Err(Error::Llvm(format!("`{name}` has no bitcode"))),
                _ => {}
            }
        }
        Ok(())
    }

    /// Turns a function into a declaration.
    fn leave_out(&mut self, unit: usize, function: Value, name: &str) {
        if function.is_function() && !function.is_declaration() {
            function.rename("");
            function.set_linkage(Linkage::Internal);
            let declaration = self.modules[&unit].add_function(name, function.signature());
            if function.has_attribute("noreturn") {
                declaration.add_attributes(&["noreturn"]);
            }
            function.replace_uses(declaration);
        }
    }
}

/// Instructions have bodies of their own. Formatting is large, and only panics' messages, which are dropped, use it.
fn is_left_out(symbol: &str) -> bool {
    let is_instruction = symbol.starts_with("warpline_") && !symbol.starts_with(names::MATH);
    is_instruction || symbol.contains("3fmt") && names::demangle(symbol).ends_with(">::fmt")
}
