//! What a thread that has failed brings to the guard's end: why it failed, and what the kernel still reads of its state.

use super::Variable;
use super::region::{self, Check, Region};
use crate::step::llvm::{Builder, Type, Value};

/// Where a `phi` of the guard's end gets its value from, after a check has failed.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// Any value will do.
    Anywhere,
    /// The thread still has it when it arrives.
    Coasting,
    Constant(Value),
    /// The check has put it in a variable.
    Saved,
}

/// The `phi`s of a guard's end. Most checks save nothing for them but one number.
pub struct Results<'a> {
    region: &'a Region,
    phis: Vec<(Value, Variable)>,
    /// For each kind of check, the origin of each `phi`.
    kinds: Vec<Vec<Origin>>,
    /// The place in `kinds` of the check that failed.
    kind: Variable,
}

impl<'a> Results<'a> {
    pub fn new(region: &'a Region, number: Type) -> Self {
        let phis = region.end.phis().into_iter().map(|phi| (phi, Variable::new(region, phi.ty().zero())));
        Self { region, phis: phis.collect(), kinds: Vec::new(), kind: Variable::new(region, number.zero()) }
    }

    /// Saves what `check` gives if it fails, unless an earlier one has failed.
    pub fn save(&mut self, check: &Check, was_well: Value, builder: &Builder) {
        let keep =
            |variable: Variable, value| variable.set(builder, builder.select(was_well, value, variable.get(builder)));
        let way = self.region.way_from(check);
        let mut origins = Vec::new();
        for &(phi, variable) in &self.phis {
            let value = check.on_failure(phi, builder);
            origins.push(if value.is_undefined() {
                Origin::Anywhere
            } else if value.is_constant() {
                Origin::Constant(value)
            } else if region::brought_along(phi, &way) == Some(value) {
                Origin::Coasting
            } else {
                keep(variable, value);
                Origin::Saved
            });
        }
        let kind = self.kind_for(origins);
        keep(self.kind, self.kind.first.ty().constant(kind as u64));
    }

    /// The first kind that can serve these origins too, or a new one.
    fn kind_for(&mut self, origins: Vec<Origin>) -> usize {
        for (number, kind) in self.kinds.iter_mut().enumerate() {
            let merged = kind.iter().zip(&origins).map(|pair| match pair {
                (&origin, Origin::Anywhere) | (Origin::Anywhere, &origin) => Some(origin),
                (&known, &new) => (known == new).then_some(known),
            });
            if let Some(merged) = merged.collect() {
                *kind = merged;
                return number;
            }
        }
        self.kinds.push(origins);
        self.kinds.len() - 1
    }

    /// Gives the users of each `phi` what was saved, if the thread has failed. `builder` stands after the `phi`s.
    pub fn restore(self, is_well: Value, builder: &Builder) {
        let kind = self.kind.get(builder);
        for (index, &(phi, variable)) in self.phis.iter().enumerate() {
            let users = phi.users();
            let saved = variable.get(builder);
            let mut on_failure = None;
            for (number, origins) in self.kinds.iter().enumerate() {
                let value = match origins[index] {
                    Origin::Anywhere => continue,
                    Origin::Coasting => phi,
                    Origin::Constant(constant) => constant,
                    Origin::Saved => saved,
                };
                let is_kind = builder.compare(kind, "eq", kind.ty().constant(number as u64));
                on_failure = Some(builder.select(is_kind, value, on_failure.unwrap_or(value)));
            }
            let result = builder.select(is_well, phi, on_failure.unwrap_or(phi));
            users.into_iter().for_each(|user| user.replace_operand(phi, result));
            variable.reset(builder);
        }
        self.kind.reset(builder);
    }
}
