//! Where the bits of each value in a kernel may come from, through registers and through local memory.
//!
//! It errs on one side only: a result has the origins of all its operands, unless a rule here shows that it cannot.
//! Types prove nothing, since LLVM moves references as integers, whole or in pieces.
//! It takes no account of the order of instructions, and tells the places in a variable apart by their offsets.

use super::access::{Access, calls};
use super::place::{Address, Place, Stretch, TO_THE_END, is_offset};
use super::sums;
use crate::step::llvm::{Opcode, Value};
use crate::step::names;
use std::collections::{BTreeMap, HashMap};

/// What a kernel may point to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Object {
    Local(Value),
    /// A constant that holds addresses.
    Table(Value),
    /// Any other constant, or a function.
    Constant,
    /// The parameters, and global and shared memory. Whatever is read there counts as the host's.
    Public,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// An address of the kernel's own, or part of one.
    Own(Object, Place),
    Host,
}

impl Origin {
    fn moved_by(self, distance: Place) -> Self {
        match self {
            Self::Own(object, place) => Self::Own(object, place.plus(distance)),
            Self::Host => Self::Host,
        }
    }

    fn place(self) -> Option<(Object, Place)> {
        if let Self::Own(object, place) = self { Some((object, place)) } else { None }
    }

    pub fn is_constant(self) -> bool {
        matches!(self, Self::Own(Object::Constant | Object::Table(_), _))
    }
}

pub struct Origins {
    entry: Value,
    of_values: HashMap<Value, Vec<Origin>>,
    /// In order, so that each build comes to the same end.
    contents: HashMap<Object, BTreeMap<Stretch, Vec<Origin>>>,
    has_grown: bool,
}

/// Adds `new` to `known`, and tells whether that changed it.
fn learn(known: &mut Vec<Origin>, new: Origin) -> bool {
    for old in known.iter_mut() {
        match (old, new) {
            (Origin::Own(object, place), Origin::Own(other, at)) if *object == other => {
                let before = std::mem::replace(place, place.either(at));
                return before != *place;
            }
            (Origin::Host, Origin::Host) => return false,
            _ => {}
        }
    }
    known.push(new);
    true
}

impl Origins {
    pub fn trace(entry: Value, constants: &[Value]) -> Self {
        let mut origins = Self { entry, of_values: HashMap::new(), contents: HashMap::new(), has_grown: true };
        let tables = constants.iter().filter_map(|&constant| Some((constant, constant.initializer()?)));
        let tables: Vec<_> = tables.filter(|&(_, first)| !symbols_in(first).is_empty()).collect();
        origins.contents.extend(tables.iter().map(|&(table, _)| (Object::Table(table), BTreeMap::new())));
        tables.into_iter().for_each(|(table, first)| origins.fill_table(table, 0, first));
        origins.write(Object::Public, Stretch::WHOLE, &[Origin::Host]);
        let steps: Vec<_> = entry.instructions().into_iter().map(|step| (step, Access::of(step, entry))).collect();
        while std::mem::take(&mut origins.has_grown) {
            steps.iter().for_each(|(instruction, accesses)| origins.visit(*instruction, accesses));
        }
        origins
    }

    fn fill_table(&mut self, table: Value, start: u64, constant: Value) {
        if constant.is_symbol() || constant.opcode().is_some() {
            let addresses = self.of(constant);
            let stretch = Place::exact(start as i64).stretch(self.entry.size_of(constant.ty()));
            return self.hold(Object::Table(table), stretch, &addresses);
        }
        for (index, part) in (0..).zip(constant.operands()) {
            self.fill_table(table, start + self.entry.part_of(constant.ty(), index).0, part);
        }
    }

    pub fn of(&self, value: Value) -> Vec<Origin> {
        let object = if value.is_instruction() {
            return self.of_values.get(&value).cloned().unwrap_or_default();
        } else if !value.is_symbol() && !value.is_parameter() {
            return if value.is_constant() { self.computed(value) } else { Vec::new() };
        } else if value.is_parameter() || value.name() == names::SHARED {
            Object::Public
        } else {
            Some(Object::Table(value)).filter(|table| self.contents.contains_key(table)).unwrap_or(Object::Constant)
        };
        vec![Origin::Own(object, Place::exact(0))]
    }

    /// The origins of all that may leave a thread through memory.
    pub fn published(&self) -> impl Iterator<Item = Origin> {
        self.contents[&Object::Public].values().flatten().copied()
    }

    fn of_all(&self, values: impl IntoIterator<Item = Value>) -> Vec<Origin> {
        values.into_iter().flat_map(|value| self.of(value)).collect()
    }

    /// The origins of what is worked out from `values` in a way that may move an address.
    fn anywhere_in(&self, values: impl IntoIterator<Item = Value>) -> Vec<Origin> {
        self.of_all(values).into_iter().map(|origin| origin.moved_by(Place::ANY)).collect()
    }

    fn places(&self, address: Value) -> Vec<(Object, Place)> {
        self.of(address).into_iter().filter_map(Origin::place).collect()
    }

    fn visit(&mut self, instruction: Value, accesses: &[Access]) {
        let mut result = if accesses.is_empty() { self.computed(instruction) } else { Vec::new() };
        for &access in accesses {
            match access {
                Access::Read { from, len } => self
                    .places(from)
                    .into_iter()
                    .for_each(|(object, at)| result.extend(self.read(object, at.stretch(len)))),
                Access::Write { to, len, value } => {
                    let origins = self.of(value);
                    self.places(to).into_iter().for_each(|(object, at)| self.write(object, at.stretch(len), &origins));
                }
                Access::Copy { to, from, len } => self.copy(to, from, len),
                Access::Unknown { at } => {
                    let arguments = instruction.arguments();
                    let mut origins = self.anywhere_in(arguments.iter().copied().filter(|&other| other != at));
                    let addresses = arguments.into_iter().filter(|argument| argument.ty().scalar().is_pointer());
                    let objects = addresses.flat_map(|address| self.places(address));
                    origins.extend(objects.flat_map(|(object, _)| self.read(object, Stretch::WHOLE)));
                    self.places(at).into_iter().for_each(|(object, _)| self.write(object, Stretch::WHOLE, &origins));
                    result.extend(origins);
                }
            }
        }
        for origin in result {
            self.has_grown |= learn(self.of_values.entry(instruction).or_default(), origin);
        }
    }

    fn write(&mut self, object: Object, stretch: Stretch, origins: &[Origin]) {
        let stretch = match object {
            Object::Public => Some(Stretch::WHOLE),
            Object::Local(local) => stretch.inside(local.local_size().unwrap_or(TO_THE_END)),
            // A pointer that may be to a constant is to something else when it is written through.
            Object::Table(_) | Object::Constant => None,
        };
        stretch.into_iter().for_each(|stretch| self.hold(object, stretch, origins));
    }

    fn hold(&mut self, object: Object, stretch: Stretch, origins: &[Origin]) {
        for &origin in origins {
            self.has_grown |= learn(self.contents.entry(object).or_default().entry(stretch).or_default(), origin);
        }
    }

    /// The stretches of `object` that meet `stretch`, and what they hold.
    fn held(&self, object: Object, stretch: Stretch) -> Vec<(Stretch, Vec<Origin>)> {
        if object == Object::Public {
            return vec![(Stretch::WHOLE, vec![Origin::Host])];
        }
        let met = self.contents.get(&object).into_iter().flatten().filter(|(held, _)| stretch.meets(**held));
        met.map(|(&held, origins)| (held, origins.clone())).collect()
    }

    fn read(&self, object: Object, stretch: Stretch) -> impl Iterator<Item = Origin> + use<> {
        self.held(object, stretch).into_iter().flat_map(|(_, origins)| origins)
    }

    /// A copy keeps the places in what it moves apart. So does a loop that swaps items word by word, since its counter
    /// is in both addresses and leaves their distance as it is.
    fn copy(&mut self, to: Value, from: Value, len: u64) {
        let [to, from] = [to, from].map(|address| Address::of(address, self.entry));
        for (source, source_base) in self.places(from.base) {
            let read = source_base.plus(from.place()).stretch(len);
            for (target, target_base) in self.places(to.base) {
                let written = target_base.plus(to.place()).stretch(len);
                let distance = to.beyond(target_base, &from, source_base);
                for (held, origins) in self.held(source, read) {
                    held.copied(read, written, distance)
                        .into_iter()
                        .for_each(|part| self.write(target, part, &origins));
                }
            }
        }
    }

    /// The origins of a result that is not read from memory.
    fn computed(&self, value: Value) -> Vec<Origin> {
        let Some(opcode) = value.opcode() else { return self.of_all(value.operands()) };
        // References move in whole bytes.
        let is_under_a_byte = |mask: u64| mask < 0xFF;
        match opcode {
            _ if value.ty().scalar().integer_bits() == Some(1) => Vec::new(),
            Opcode::AND if value.operand(1).as_integer().is_some_and(is_under_a_byte) => Vec::new(),
            Opcode::ALLOCA => vec![Origin::Own(Object::Local(value), Place::exact(0))],
            // An address stays in its object, wherever its index comes from.
            Opcode::OFFSET if is_offset(value) => {
                let address = Address::of(value, self.entry);
                let distance = address.place();
                self.of(address.base).into_iter().map(|origin| origin.moved_by(distance)).collect()
            }
            Opcode::CALL if calls(value, names::GLOBAL) => vec![Origin::Own(Object::Public, Place::ANY)],
            Opcode::CALL if calls(value, "llvm.nvvm.shfl") => self.of(value.operand(1)),
            Opcode::CALL => self.anywhere_in(value.arguments()),
            Opcode::SELECT => self.of_all(value.operands().skip(1)),
            Opcode::SHIFT_LEFT | Opcode::SHIFT_RIGHT => self.of(value.operand(0)),
            Opcode::ADD | Opcode::SUBTRACT => self.of_sum(value),
            Opcode::PHI
            | Opcode::FREEZE
            | Opcode::REPACK
            | Opcode::TRUNCATE
            | Opcode::ZERO_EXTEND
            | Opcode::ADDRESS_SPACE_CAST
            | Opcode::INTEGER_TO_POINTER
            | Opcode::POINTER_TO_INTEGER => self.of_all(value.operands()),
            _ => self.anywhere_in(value.operands()),
        }
    }

    /// A sum is no address if it surely takes away as many of them as it may add.
    fn of_sum(&self, sum: Value) -> Vec<Origin> {
        let [added, taken] = sums::terms(sum);
        let may_be_address = |term: &&Value| !self.places(**term).is_empty();
        let is_address = |term: &&Value| sums::is_cast(**term) && !self.of(**term).contains(&Origin::Host);
        let cancelled = taken.iter().filter(is_address).count();
        let is_distance = cancelled > 0 && added.iter().filter(may_be_address).count() <= cancelled;
        let mut origins = self.anywhere_in(added.into_iter().chain(taken));
        origins.retain(|&origin| !is_distance || origin == Origin::Host);
        origins
    }
}

/// The functions and variables whose addresses a constant holds.
fn symbols_in(constant: Value) -> Vec<Value> {
    if constant.is_symbol() { vec![constant] } else { constant.operands().flat_map(symbols_in).collect() }
}
