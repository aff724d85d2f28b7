//! What a thread that has failed brings to the guard's end: why it failed, and what the kernel still reads of its state.

use super::Variable;
use super::region::{Check, Region};
use crate::step::llvm::{Builder, Type, Value};

/// The `phi`s of a guard's end. Most checks give them only constants, so one number stands for all of those.
pub struct Results {
    /// Each with the variable that keeps a value which is not constant.
    phis: Vec<(Value, Variable)>,
    /// For each kind of check, what it gives each `phi`, where that is constant.
    kinds: Vec<Vec<Option<Value>>>,
    /// The place in `kinds` of the check that failed.
    kind: Variable,
}

impl Results {
    pub fn new(region: &Region, number: Type) -> Self {
        let phis = region.end.phis().into_iter().map(|phi| (phi, Variable::new(region, phi.ty().undefined())));
        Self { phis: phis.collect(), kinds: Vec::new(), kind: Variable::new(region, number.undefined()) }
    }

    /// Saves what `check` gives if it fails, unless an earlier one has failed.
    pub fn save(&mut self, check: &Check, was_well: Value, builder: &Builder) {
        let keep = |variable: Variable, value| variable.set(builder, builder.select(was_well, value, variable.get(builder)));
        let mut constants = Vec::new();
        for &(phi, variable) in &self.phis {
            let value = check.on_failure(phi, builder);
            constants.push(value.is_constant().then_some(value));
            if !value.is_constant() {
                keep(variable, value);
            }
        }
        let kind = self.kinds.iter().position(|kind| *kind == constants).unwrap_or_else(|| {
            self.kinds.push(constants);
            self.kinds.len() - 1
        });
        keep(self.kind, self.kind.first.ty().constant(kind as u64));
    }

    /// Gives the users of each `phi` what was saved, if the thread has failed. `builder` stands after the `phi`s.
    pub fn restore(self, is_well: Value, builder: &Builder) {
        let kind = self.kind.get(builder);
        let is_kind = |number: usize| builder.compare(kind, "eq", kind.ty().constant(number as u64));
        for (index, &(phi, variable)) in self.phis.iter().enumerate() {
            let mut saved = variable.get(builder);
            for (number, constants) in self.kinds.iter().enumerate() {
                if let Some(constant) = constants[index] {
                    saved = builder.select(is_kind(number), constant, saved);
                }
            }
            let result = builder.select(is_well, phi, saved);
            phi.replace_uses(result);
            // That has replaced its own operand too.
            result.set_operand(1, phi);
            variable.reset(builder);
        }
        self.kind.reset(builder);
    }
}
