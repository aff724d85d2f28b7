//! Runs an operator's probe on operands whose bits are variables, which gives each bit of its result as a formula.

use crate::step::kernel::logic::{Bit, FALSE, Logic, width};
use crate::step::kernel::{effects, unroll};
use crate::step::llvm::{Block, Opcode, Value};
use std::collections::{HashMap, HashSet};

/// Limits that no operator which works field by field comes near.
const MOST_BYTES: usize = 256;
const MOST_WORK: usize = 1 << 19;

/// A parameter or a local variable, and an offset into it.
type Address = (Value, usize);

pub struct Probe {
    pub logic: Logic,
    operands: [Value; 2],
    result: Value,
    /// The offsets of the fields that are a `bool`.
    booleans: HashSet<usize>,
    /// The bits of each byte that has been written. Padding never is, or gets an undefined value.
    written: HashMap<Address, Vec<Bit>>,
}

impl Probe {
    /// Gives up on a `function` that has a loop, or does more than make its result of its operands.
    pub fn run(function: Value) -> Option<Self> {
        let blocks = function.blocks();
        let (exits, others): (Vec<Block>, Vec<Block>) = blocks.iter().partition(|block| block.successors().is_empty());
        let (&[exit], true) = (&exits[..], unroll::loops(function).is_empty()) else { return None };
        let mut probe = Self {
            logic: Logic::starting_at(blocks[0], 2 * 8 * MOST_BYTES, MOST_WORK),
            operands: [function.parameter(1), function.parameter(2)],
            result: function.parameter(3),
            booleans: HashSet::new(),
            written: HashMap::new(),
        };
        probe.booleans = function.instructions().into_iter().filter_map(|load| probe.boolean_offset(load)).collect();
        for block in others.into_iter().chain([exit]) {
            // Only these two blocks are sure to run, so no other may write.
            let can_write = block == blocks[0] || block == exit;
            block.instructions().into_iter().try_for_each(|instruction| probe.step(instruction, can_write))?;
        }
        Some(probe)
    }

    /// The offsets of the result's bytes, other than padding.
    pub fn result_offsets(&self) -> Vec<usize> {
        (0..MOST_BYTES).filter(|&offset| self.written.contains_key(&(self.result, offset))).collect()
    }

    /// The bits of the left operand, the right one and the result, in so many `bytes` at `offset`.
    pub fn field(&mut self, offset: usize, bytes: usize) -> Option<[Vec<Bit>; 3]> {
        let [left, right] = self.operands;
        let result = self.read((self.result, offset), bytes)?;
        Some([self.read((left, offset), bytes)?, self.read((right, offset), bytes)?, result])
    }

    fn step(&mut self, instruction: Value, can_write: bool) -> Option<()> {
        if instruction.is(Opcode::LOAD) {
            let bytes = width(instruction).filter(|bits| bits % 8 == 0)? / 8;
            let bits = self.read(address(instruction.operand(0))?, bytes)?;
            self.logic.define(instruction, bits);
        } else if instruction.is(Opcode::STORE) && can_write {
            let value = instruction.operand(0);
            let count = width(value).filter(|bits| bits % 8 == 0)? / 8;
            let bytes = match value.is_undefined() {
                true => vec![None; count],
                false => self.logic.bits(value)?.chunks(8).map(|byte| Some(byte.to_vec())).collect(),
            };
            self.write(address(instruction.operand(1))?, bytes)?;
        } else if ["llvm.memcpy.", "llvm.memmove."].iter().any(|name| effects::calls(instruction, name)) && can_write {
            let (from, start) = address(instruction.operand(1))?;
            let len = instruction.operand(2).as_integer().filter(|&len| len <= (MOST_BYTES - start) as u64)? as usize;
            let bytes = (start..start + len).map(|offset| self.read((from, offset), 1)).collect();
            self.write(address(instruction.operand(0))?, bytes).filter(|()| self.is_readable(from))?;
        } else if effects::has_effect(instruction) {
            return None;
        }
        Some(())
    }

    /// Whether `object` is anything but the operator itself, whose captured values are unknown.
    fn is_readable(&self, object: Value) -> bool {
        self.operands.contains(&object) || self.is_writable(object)
    }

    fn is_writable(&self, object: Value) -> bool {
        object == self.result || object.is(Opcode::ALLOCA)
    }

    fn read(&mut self, (object, start): Address, bytes: usize) -> Option<Vec<Bit>> {
        let offsets = start..Some(start + bytes).filter(|&end| end <= MOST_BYTES)?;
        let Some(side) = self.operands.iter().position(|&operand| operand == object) else {
            let bytes: Option<Vec<_>> = offsets.map(|offset| self.written.get(&(object, offset)).cloned()).collect();
            return Some(bytes?.concat());
        };
        // The two operands' variables take turns, which keeps the diagrams of sums and comparisons small.
        let bit = |place: usize| {
            let is_clear = !place.is_multiple_of(8) && self.booleans.contains(&(place / 8));
            if is_clear { FALSE } else { self.logic.diagrams.variable(2 * place + side) }
        };
        Some((8 * offsets.start..8 * offsets.end).map(bit).collect())
    }

    fn write(&mut self, (object, start): Address, bytes: Vec<Option<Vec<Bit>>>) -> Option<()> {
        (self.is_writable(object) && start + bytes.len() <= MOST_BYTES).then_some(())?;
        for (offset, byte) in (start..).zip(bytes) {
            match byte {
                Some(bits) => self.written.insert((object, offset), bits),
                None => self.written.remove(&(object, offset)),
            };
        }
        Some(())
    }

    /// The offset of the operand's byte that `load` reads, if the result would be poison were it neither 0 nor 1.
    fn boolean_offset(&self, load: Value) -> Option<usize> {
        let (object, offset) = address(load.is(Opcode::LOAD).then(|| load.operand(0))?)?;
        let is_exact_bit = |user: Value| user.is(Opcode::TRUNCATE) && width(user) == Some(1) && user.cannot_wrap(false);
        let is_boolean = load.users().into_iter().any(|user| is_exact_bit(user) && self.poisons_result(user));
        (is_boolean && width(load) == Some(8) && self.operands.contains(&object)).then_some(offset)
    }

    fn poisons_result(&self, value: Value) -> bool {
        value.users().into_iter().any(|user| match user.opcode() {
            Some(Opcode::STORE) => address(user.operand(1)).is_some_and(|(object, _)| object == self.result),
            Some(Opcode::AND | Opcode::OR | Opcode::XOR | Opcode::ZERO_EXTEND) => self.poisons_result(user),
            Some(Opcode::SELECT) => user.operand(0) == value && self.poisons_result(user),
            _ => false,
        })
    }
}

/// Where `pointer` points, if that is a constant offset within the limit.
fn address(pointer: Value) -> Option<Address> {
    if pointer.is_parameter() || pointer.is(Opcode::ALLOCA) {
        return Some((pointer, 0));
    } else if !pointer.is_instruction() || !pointer.is(Opcode::OFFSET) {
        return None;
    }
    let mut indices = pointer.operands().skip(1).map(Value::as_integer);
    let mut offset = indices.next()??.checked_mul(pointer.stride())?;
    let mut ty = pointer.indexed_type();
    for index in indices {
        let (start, part) = pointer.block().function().part_of(ty, index?);
        offset = offset.checked_add(start)?;
        ty = part;
    }
    let (object, start) = address(pointer.operand(0))?;
    Some((object, start.checked_add(offset as usize).filter(|&offset| offset < MOST_BYTES)?))
}
