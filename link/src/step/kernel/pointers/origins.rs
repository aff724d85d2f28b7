//! Where the bits of each value in a kernel may come from, through registers and through local memory.
//!
//! It takes no account of the order of instructions. It tells the places in a local variable apart by their offsets,
//! and where those are lost, as in a loop that swaps words, by whether they are accessed as pointers or as integers.

use super::access::{Access, calls};
use super::offset::Offset;
use crate::step::llvm::{Opcode, Value};
use crate::step::names;
use std::collections::HashMap;

const POINTER_BYTES: u64 = 8;
/// The length of a copy that is known only at run time.
const TO_THE_END: u64 = 1 << 48;

/// What a kernel may point to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Object {
    Local(Value),
    /// A constant that holds addresses.
    Table(Value),
    /// Any other constant, or a function.
    Constant,
    Shared,
    /// The parameters and global memory, which the host fills.
    Given,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// An address of the kernel's own. If it `is_vague`, it may as well be an integer that lay next to one.
    Own { object: Object, offset: Offset, is_vague: bool },
    /// Bits from the host that have been kept as a pointer, or copied blindly.
    HostPointer,
    /// Other bits from the host, moved but not changed.
    HostBits,
    /// Worked out from bits from the host.
    HostNumber,
}

impl Origin {
    fn at(object: Object, offset: Offset) -> Self {
        Self::Own { object, offset, is_vague: false }
    }

    fn moved_by(self, distance: Offset) -> Self {
        match self {
            Self::Own { object, offset, is_vague } => Self::Own { object, offset: offset.plus(distance), is_vague },
            host => host,
        }
    }

    pub fn object(self) -> Option<Object> {
        if let Self::Own { object, .. } = self { Some(object) } else { None }
    }
}

/// A stretch of an object: its offset and length.
type Stretch = (Offset, u64);

pub struct Origins {
    entry: Value,
    /// Whether the kernel keeps addresses of its own in shared memory, which takes `unsafe`.
    shares_addresses: bool,
    of_values: HashMap<Value, Vec<Origin>>,
    contents: HashMap<Object, HashMap<Stretch, Vec<Origin>>>,
    has_grown: bool,
}

/// Adds `new` to `known`, and tells whether that changed it.
fn learn(known: &mut Vec<Origin>, new: Origin) -> bool {
    for old in known.iter_mut() {
        match (old, new) {
            (Origin::Own { object, offset, is_vague }, Origin::Own { object: other, offset: at, is_vague: too })
                if (*object, *is_vague) == (other, too) =>
            {
                let before = std::mem::replace(offset, offset.either(at));
                return before != *offset;
            }
            (old, _) if *old == new => return false,
            _ => {}
        }
    }
    known.push(new);
    true
}

impl Origins {
    pub fn trace(entry: Value, tables: &[Value], shares_addresses: bool) -> Self {
        let (of_values, contents) = Default::default();
        let mut origins = Self { entry, shares_addresses, of_values, contents, has_grown: true };
        origins.contents.extend(tables.iter().map(|&table| (Object::Table(table), HashMap::new())));
        for (&table, first) in tables.iter().filter_map(|table| Some((table, table.initializer()?))) {
            origins.fill_table(table, 0, first);
        }
        let instructions = entry.instructions();
        while std::mem::take(&mut origins.has_grown) {
            instructions.iter().for_each(|&instruction| origins.visit(instruction));
        }
        origins
    }

    fn fill_table(&mut self, table: Value, start: u64, constant: Value) {
        if constant.is_symbol() || constant.opcode().is_some() {
            let stretch = (Offset::exact(start as i64), self.entry.size_of(constant.ty()));
            let symbols = super::symbols_in(constant).into_iter().flat_map(|symbol| self.of(symbol));
            let addresses = symbols.map(|address| address.moved_by(Offset::ANY)).collect();
            return self.write(Object::Table(table), stretch, addresses);
        }
        for (index, part) in (0..).zip(constant.operands()) {
            self.fill_table(table, start + self.entry.part_of(constant.ty(), index).0, part);
        }
    }

    pub fn of(&self, value: Value) -> Vec<Origin> {
        let object = if value.is_instruction() {
            return self.of_values.get(&value).cloned().unwrap_or_default();
        } else if value.is_parameter() {
            Object::Given
        } else if !value.is_symbol() {
            return self.of_result(value);
        } else if value.name() == names::SHARED {
            Object::Shared
        } else {
            Some(Object::Table(value)).filter(|table| self.contents.contains_key(table)).unwrap_or(Object::Constant)
        };
        vec![Origin::at(object, Offset::exact(0))]
    }

    /// What `instruction` writes, as stretches counted from its target.
    pub fn written_by(&self, instruction: Value) -> Vec<(Stretch, Vec<Origin>)> {
        match Access::of(instruction) {
            Access { to: Some(_), value: Some(value), .. } => {
                let keep =
                    |origin| if origin == Origin::HostBits && is_typed(value) { Origin::HostPointer } else { origin };
                vec![(
                    (Offset::exact(0), self.entry.size_of(value.ty())),
                    self.of(value).into_iter().map(keep).collect(),
                )]
            }
            Access { to: Some(_), from: Some(from), .. } => {
                self.read(from, instruction.operand(2).as_integer().unwrap_or(TO_THE_END), true)
            }
            _ => Vec::new(),
        }
    }

    fn visit(&mut self, instruction: Value) {
        for origin in self.of_result(instruction) {
            self.has_grown |= learn(self.of_values.entry(instruction).or_default(), origin);
        }
        for target in Access::of(instruction).to.map(|to| self.of(to)).unwrap_or_default() {
            let Origin::Own { object: object @ Object::Local(local), offset, .. } = target else { continue };
            let size = local.local_size().unwrap_or(TO_THE_END);
            for ((skipped, len), origins) in self.written_by(instruction) {
                // A copy within one object would otherwise shift a stretch along for ever.
                if Offset::exact(0).meets(size, offset.plus(skipped), len) {
                    self.write(object, clipped((offset.plus(skipped), len), size), origins);
                }
            }
        }
    }

    fn write(&mut self, object: Object, stretch: Stretch, origins: Vec<Origin>) {
        for origin in origins {
            self.has_grown |= learn(self.contents.entry(object).or_default().entry(stretch).or_default(), origin);
        }
    }

    /// What `len` bytes at `address` may hold, as stretches counted from there. They are read as an integer unless
    /// `is_typed`.
    fn read(&self, address: Value, len: u64, is_typed: bool) -> Vec<(Stretch, Vec<Origin>)> {
        let mut found = Vec::new();
        for place in self.of(address) {
            let Origin::Own { object, offset, .. } = place else { continue };
            let whole = (Offset::exact(0), len);
            match object {
                Object::Shared if self.shares_addresses => {
                    found.push((whole, vec![Origin::at(Object::Given, Offset::ANY)]))
                }
                Object::Shared | Object::Given => {
                    found.push((whole, vec![if is_typed { Origin::HostPointer } else { Origin::HostBits }]))
                }
                _ => {}
            }
            let contents = self.contents.get(&object).into_iter().flatten();
            for (&(at, bytes), origins) in contents.filter(|((at, bytes), _)| offset.meets(len, *at, *bytes)) {
                let skipped = at.plus(offset.times(-1));
                let is_lost = (1..=POINTER_BYTES).contains(&skipped.step);
                let origins = origins.iter().map(|&origin| match origin {
                    Origin::Own { object, offset, is_vague } => {
                        Origin::Own { object, offset, is_vague: !is_typed && (is_vague || is_lost) }
                    }
                    Origin::HostBits if is_lost => Origin::HostNumber,
                    host => host,
                });
                found.push((clipped((skipped, bytes), len), origins.collect()));
            }
        }
        found
    }

    fn of_result(&self, value: Value) -> Vec<Origin> {
        let of_all =
            |values: &mut dyn Iterator<Item = Value>| values.flat_map(|value| self.of(value)).collect::<Vec<_>>();
        let loaded = |len, is_typed| self.read(value.operand(0), len, is_typed).into_iter().flat_map(|(_, held)| held);
        let computed = |keeps_addresses: bool| {
            let of_operands = of_all(&mut value.operands().filter(|&operand| Some(operand) != value.callee()));
            let change = |origin: Origin| match origin.object() {
                Some(_) => keeps_addresses.then(|| origin.moved_by(Offset::ANY)),
                None => Some(Origin::HostNumber),
            };
            of_operands.into_iter().filter_map(change).collect()
        };
        let Some(opcode) = value.opcode() else { return of_all(&mut value.operands().filter(|_| value.is_constant())) };
        match opcode {
            Opcode::ALLOCA => vec![Origin::at(Object::Local(value), Offset::exact(0))],
            Opcode::LOAD | Opcode::ATOMIC_UPDATE | Opcode::COMPARE_SWAP => {
                loaded(self.entry.size_of(value.ty()), is_typed(value)).collect()
            }
            Opcode::OFFSET => {
                let distance = Offset::of_instruction(value, self.entry);
                self.of(value.operand(0)).into_iter().map(|origin| origin.moved_by(distance)).collect()
            }
            Opcode::CALL if calls(value, names::GLOBAL) => vec![Origin::at(Object::Given, Offset::ANY)],
            Opcode::CALL if calls(value, "llvm.load.relative") => loaded(TO_THE_END, true).collect(),
            Opcode::CALL if calls(value, "llvm.nvvm.shfl") => self.of(value.operand(1)),
            Opcode::CALL => computed(value.ty().is_pointer()),
            Opcode::SELECT => of_all(&mut value.operands().skip(1)),
            Opcode::SHIFT_LEFT | Opcode::SHIFT_RIGHT => self.of(value.operand(0)),
            Opcode::AND if value.operand(1).as_integer().is_some_and(|mask| mask < 1 << 8) => computed(false),
            Opcode::ADD | Opcode::SUBTRACT => computed(!is_distance(value)),
            Opcode::PHI
            | Opcode::FREEZE
            | Opcode::REPACK
            | Opcode::AND
            | Opcode::OR
            | Opcode::TRUNCATE
            | Opcode::ZERO_EXTEND
            | Opcode::ADDRESS_SPACE_CAST
            | Opcode::INTEGER_TO_POINTER
            | Opcode::POINTER_TO_INTEGER => of_all(&mut value.operands()),
            Opcode::STORE => Vec::new(),
            _ => computed(false),
        }
    }
}

/// Whether `value` is a pointer, or a piece of a copy that may hold one.
fn is_typed(value: Value) -> bool {
    let ty = value.ty();
    ty.is_pointer() || ty.scalar() != ty || value.is(Opcode::LOAD) && value.has_metadata(names::COPIED)
}

/// The part of `stretch` that lies within the first `len` bytes, as far as that is known.
fn clipped((offset, bytes): Stretch, len: u64) -> Stretch {
    if offset.step != 0 {
        return (offset, bytes);
    }
    let (start, end) = (offset.start.max(0), offset.start.saturating_add_unsigned(bytes).min(len as i64));
    (Offset::exact(start), (end - start) as u64)
}

/// Whether a sum takes away as many addresses as it adds.
fn is_distance(sum: Value) -> bool {
    fn addresses(value: Value, depth: usize) -> [u32; 2] {
        let of_operand = |index| addresses(value.operand(index), depth - 1);
        match value.opcode() {
            Some(Opcode::POINTER_TO_INTEGER) => [1, 0],
            Some(opcode @ (Opcode::ADD | Opcode::SUBTRACT)) if depth > 0 => {
                let ([added, taken], [more, fewer]) = (of_operand(0), of_operand(1));
                if opcode == Opcode::ADD { [added + more, taken + fewer] } else { [added + fewer, taken + more] }
            }
            _ => [0, 0],
        }
    }
    let [added, taken] = addresses(sum, 5);
    taken > 0 && added <= taken
}
