//! Bounds on each integer of a function, read as unsigned, from its arithmetic and the branches that lead to it.

use super::flow::{Flow, Loop};
use crate::step::kernel::effects::calls;
use crate::step::llvm::{Block, Opcode, Value};
use std::collections::HashMap;

const WORD: u64 = u32::MAX as u64;
/// A bound that grows in a loop goes straight to the next of these, so that the analysis soon ends.
const CEILINGS: [u64; 4] = [0xFFFF, WORD - 1, WORD, u64::MAX];
/// How many comparisons a bound is followed through, as in `a < b` and `b <= c`.
const DEPTH: usize = 2;

/// Both ends are included.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Range {
    pub least: u64,
    pub greatest: u64,
}

impl Range {
    fn of_type(value: Value) -> Self {
        let bits = value.ty().integer_bits().map_or(64, |bits| bits.min(64));
        Self { least: 0, greatest: u64::MAX >> (64 - bits) }
    }

    fn hull(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    /// A sum has a range if it never wraps, or always does, as when it adds -1 to what is not 0. `all` is its type's.
    fn wrapping_add(self, other: Self, all: Self) -> Option<Self> {
        let modulus = u128::from(all.greatest) + 1;
        let least = u128::from(self.least) + u128::from(other.least);
        let greatest = u128::from(self.greatest) + u128::from(other.greatest);
        let range = Self { least: (least % modulus) as u64, greatest: (greatest % modulus) as u64 };
        (least / modulus == greatest / modulus).then_some(range)
    }

    /// Holds both this and the `new` range, and is within `all`.
    fn widened(self, new: Self, all: Self) -> Self {
        let ceiling = CEILINGS.into_iter().find(|&ceiling| ceiling >= new.greatest).unwrap_or(u64::MAX);
        let least = if new.least < self.least { new.least.min(1) } else { self.least };
        let greatest = if new.greatest > self.greatest { ceiling.min(all.greatest) } else { self.greatest };
        Self { least, greatest }
    }

    /// The part that can be in this `order` with a value of the `other` range, if there is one.
    fn narrowed(self, order: Order, other: Self) -> Option<Self> {
        let Self { mut least, mut greatest } = self;
        match order {
            Order::Below => greatest = greatest.min(other.greatest.checked_sub(1)?),
            Order::AtMost => greatest = greatest.min(other.greatest),
            Order::AtLeast => least = least.max(other.least),
            Order::Above => least = least.max(other.least.checked_add(1)?),
            Order::Unequal if other.least != other.greatest => {}
            Order::Unequal if other.least == least => least = least.checked_add(1)?,
            Order::Unequal if other.least == greatest => greatest = greatest.checked_sub(1)?,
            Order::Unequal => {}
        }
        (least <= greatest).then_some(Self { least, greatest })
    }

    pub fn fits_word(self) -> bool {
        self.greatest <= WORD
    }
}

/// How a value compares with another.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    Below,
    AtMost,
    Unequal,
    AtLeast,
    Above,
}

/// What is known of a value once a branch has gone one way.
#[derive(Clone, Copy)]
struct Fact {
    order: Order,
    other: Value,
    from: Block,
    to: Block,
    /// Whether there is no other way into `to`.
    is_only_way: bool,
}

/// In a block, or on the way from it to the next.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    next: Option<Block>,
}

pub struct Ranges<'a> {
    flow: &'a Flow,
    /// Of each instruction, where it stands. It is `None` until the analysis has found a way there.
    known: HashMap<Value, Option<Range>>,
    /// Values here have their zero-extensions taken off.
    facts: HashMap<Value, Vec<Fact>>,
    /// For some counters, a value that they stay below.
    ends: HashMap<Value, Vec<CounterEnd>>,
}

/// A counter that goes up by 1 until it, or its next value, equals `end`.
#[derive(Clone, Copy)]
struct CounterEnd {
    end: Value,
    /// How the counter compares with the end in every iteration, if it does so in the first.
    order: Order,
    first: Value,
    entry: Point,
}

impl<'a> Ranges<'a> {
    pub fn of(flow: &'a Flow, loops: &[Loop]) -> Self {
        let mut ranges = Self { flow, known: HashMap::new(), facts: HashMap::new(), ends: HashMap::new() };
        for &from in &flow.blocks {
            if let Some((condition, [if_true, if_false])) = from.choice() {
                ranges.learn(condition, true, from, if_true);
                ranges.learn(condition, false, from, if_false);
            }
        }
        loops.iter().for_each(|cycle| ranges.find_ends(cycle));

        let mut integers: Vec<_> = flow.blocks.iter().flat_map(|block| block.instructions()).collect();
        integers.retain(|value| matches!(value.ty().integer_bits(), Some(2..=64)));
        ranges.known = integers.iter().map(|&value| (value, None)).collect();
        while ranges.update(&integers) {}
        ranges
    }

    /// The range of `value` for the instructions of `block`.
    pub fn within(&self, value: Value, block: Block) -> Range {
        self.at(value, Point { block, next: None }, DEPTH).unwrap_or(Range::of_type(value))
    }

    /// Notes what follows from `condition` having this `truth` on the way `from` one block `to` another.
    fn learn(&mut self, condition: Value, truth: bool, from: Block, to: Block) {
        if let Some(parts) = parts_with(condition, truth) {
            return parts.into_iter().for_each(|part| self.learn(part, truth, from, to));
        }
        let is_comparison = condition.is(Opcode::COMPARE) && condition.is_instruction();
        if !is_comparison || !matches!(condition.operand(0).ty().integer_bits(), Some(..=64)) {
            return;
        }
        let orders: &[_] = match (condition.tested(), truth) {
            (Some("ult"), true) => &[[Order::Below, Order::Above]],
            (Some("ult"), false) => &[[Order::AtLeast, Order::AtMost]],
            (Some("ugt"), true) => &[[Order::Above, Order::Below]],
            (Some("ugt"), false) => &[[Order::AtMost, Order::AtLeast]],
            (Some("eq"), true) | (Some("ne"), false) => {
                &[[Order::AtMost, Order::AtLeast], [Order::AtLeast, Order::AtMost]]
            }
            (Some("eq"), false) | (Some("ne"), true) => &[[Order::Unequal; 2]],
            _ => &[],
        };
        let is_only_way = to.predecessors().len() == 1;
        for (side, &order) in orders.iter().flat_map(|pair| pair.iter().enumerate()) {
            let fact = Fact { order, other: unextended(condition.operand(1 - side)), from, to, is_only_way };
            let value = unextended(condition.operand(side));
            if !value.is_constant() {
                self.facts.entry(value).or_default().push(fact);
            }
        }
    }

    fn facts_at(&self, value: Value, point: Point) -> impl Iterator<Item = Fact> {
        self.facts.get(&unextended(value)).into_iter().flatten().copied().filter(move |fact| {
            fact.from == point.block && Some(fact.to) == point.next
                || fact.is_only_way && self.flow.dominates(fact.to, point.block)
        })
    }

    /// Finds the loop's counters that end at an equality, which the host's optimiser makes of `<`.
    fn find_ends(&mut self, cycle: &Loop) {
        let [latch] = cycle.latches[..] else { return };
        let Some(entry) = cycle.entry() else { return };
        let [entry_point, back] = [entry, latch].map(|block| Point { block, next: Some(cycle.header) });
        for counter in cycle.header.phis() {
            let next = counter.incoming_from(latch);
            if !next.is(Opcode::ADD) || next.operand(0) != counter || next.operand(1).as_integer() != Some(1) {
                continue;
            }
            let mut ends = Vec::new();
            for (tested, order) in [(next, Order::Below), (counter, Order::AtMost)] {
                let facts = self.facts_at(tested, back);
                let facts = facts.filter(|fact| fact.order == Order::Unequal && cycle.is_invariant(fact.other));
                let first = counter.incoming_from(entry);
                ends.extend(facts.map(|fact| CounterEnd { end: fact.other, order, first, entry: entry_point }));
            }
            self.ends.insert(counter, ends);
        }
    }

    /// Computes each range again, and tells whether that of a `phi` has grown.
    fn update(&mut self, integers: &[Value]) -> bool {
        let mut has_grown = false;
        for &value in integers {
            let range = if value.is(Opcode::PHI) { self.of_phi(value) } else { self.of_operation(value) };
            has_grown |= self.known.insert(value, range) != Some(range) && value.is(Opcode::PHI);
        }
        has_grown
    }

    /// It holds the range that the `phi` had before.
    fn of_phi(&self, phi: Value) -> Option<Range> {
        let ways = phi.operands().zip(phi.incoming_blocks());
        let ranges = ways.filter_map(|(value, block)| self.at(value, Point { block, next: Some(phi.block()) }, DEPTH));
        let old = self.known[&phi];
        let Some(mut range) = ranges.reduce(Range::hull) else { return old };
        let ends = self.ends.get(&phi).into_iter().flatten();
        if let Some(greatest) = ends.filter_map(|&end| self.greatest_before(end)).min() {
            range = Range { least: range.least.min(greatest), greatest: range.greatest.min(greatest) };
        }
        Some(old.map_or(range, |old| old.widened(range, Range::of_type(phi))))
    }

    /// The greatest value of a counter, if it is sure to meet its end before it wraps.
    fn greatest_before(&self, CounterEnd { end, order, first, entry }: CounterEnd) -> Option<u64> {
        let gap = u64::from(order == Order::Below);
        let greatest = self.at(end, entry, DEPTH)?.greatest.checked_sub(gap)?;
        (self.least_difference(end, first, entry)? >= gap).then_some(greatest)
    }

    /// A lower bound on `larger - smaller`, if that is known not to be negative.
    fn least_difference(&self, larger: Value, smaller: Value, point: Point) -> Option<u64> {
        let is_known = |order| self.is_known(larger, order, smaller, point);
        let by_ranges = self.at(larger, point, DEPTH)?.least.checked_sub(self.at(smaller, point, DEPTH)?.greatest);
        let by_facts = is_known(Order::Above).then_some(1).or(is_known(Order::AtLeast).then_some(0));
        Some(by_ranges.max(by_facts)?.max(is_known(Order::Unequal).into()))
    }

    fn is_known(&self, value: Value, order: Order, other: Value, point: Point) -> bool {
        self.facts_at(value, point).any(|fact| fact.order == order && fact.other == unextended(other))
    }

    fn of_operation(&self, value: Value) -> Option<Range> {
        let point = Point { block: value.block(), next: None };
        let operand = |index| self.at(value.operand(index), point, DEPTH);
        let greatest = |index| operand(index).map(|range| range.greatest);
        let up_to = |greatest| Some(Range { least: 0, greatest });
        let all = Range::of_type(value);
        let range = match value.opcode()? {
            Opcode::ZERO_EXTEND => Some(operand(0)?),
            Opcode::TRUNCATE if value.operand(0).ty().integer_bits() <= Some(64) => Some(operand(0)?),
            Opcode::ADD => {
                let ranges =
                    operand(0)?.wrapping_add(operand(1)?, all).into_iter().chain(self.by_neighbours(value, point));
                ranges.min_by_key(|range| range.greatest)
            }
            Opcode::SUBTRACT => {
                let promised = value.cannot_wrap(false).then_some(0);
                let least = self.least_difference(value.operand(0), value.operand(1), point).or(promised);
                let greatest = greatest(0)?.saturating_sub(operand(1)?.least);
                least.map(|least| Range { least: least.min(greatest), greatest })
            }
            Opcode::MULTIPLY => greatest(0)?.checked_mul(greatest(1)?).and_then(up_to),
            Opcode::SHIFT_LEFT if greatest(1)? < 64 => greatest(0)?.checked_mul(1 << greatest(1)?).and_then(up_to),
            Opcode::SHIFT_RIGHT => up_to(greatest(0)? >> operand(1)?.least.min(63)),
            Opcode::UNSIGNED_QUOTIENT => up_to(greatest(0)? / operand(1)?.least.max(1)),
            Opcode::UNSIGNED_REMAINDER => up_to(greatest(0)?.min(greatest(1)?.saturating_sub(1))),
            Opcode::AND => up_to(greatest(0)?.min(greatest(1)?)),
            Opcode::OR | Opcode::XOR => {
                up_to(u64::MAX.checked_shr((greatest(0)? | greatest(1)?).leading_zeros()).unwrap_or(0))
            }
            Opcode::SELECT => Some(operand(1)?.hull(operand(2)?)),
            Opcode::CALL if calls(value, "llvm.umin.") => up_to(greatest(0)?.min(greatest(1)?)),
            Opcode::CALL if calls(value, "llvm.umax.") => Some(operand(0)?.hull(operand(1)?)),
            Opcode::CALL if calls(value, "llvm.usub.sat.") => up_to(greatest(0)?),
            _ => None,
        };
        Some(range.filter(|range| range.greatest <= all.greatest).unwrap_or(all))
    }

    /// The ranges of a `sum` such as `i + 2` by those of others such as `i + 1`, which a branch has tested.
    fn by_neighbours(&self, sum: Value, point: Point) -> impl Iterator<Item = Range> {
        let base = sum.operand(0);
        let users = if base.is_instruction() { base.users() } else { Vec::new() };
        let others = users.into_iter().filter(move |other| other.is(Opcode::ADD) && other.operand(0) == base);
        others.filter(move |&other| self.facts_at(other, point).next().is_some()).filter_map(move |other| {
            let distance = sum.operand(1).as_integer()?.checked_sub(other.operand(1).as_integer()?)?;
            self.at(other, point, DEPTH)?
                .wrapping_add(Range { least: distance, greatest: distance }, Range::of_type(sum))
        })
    }

    /// `None` if no run gets to that point, as far as the analysis has come.
    fn at(&self, value: Value, point: Point, depth: usize) -> Option<Range> {
        let value = unextended(value);
        if let Some(number) = value.as_integer() {
            return Some(Range { least: number, greatest: number });
        }
        let mut range = self.known.get(&value).copied().unwrap_or(Some(Range::of_type(value)))?;
        // A length is often computed before the branch that compares its two ends.
        let differ = |order| self.is_known(value.operand(0), order, value.operand(1), point);
        if value.is(Opcode::SUBTRACT) && (differ(Order::Unequal) || differ(Order::Above)) {
            range = range.narrowed(Order::Above, Range { least: 0, greatest: 0 })?;
        }
        let mut facts: Vec<_> = self.facts_at(value, point).filter(|_| depth > 0).collect();
        // An inequality only helps at the end of a range, which the other facts must have found.
        facts.sort_by_key(|fact| fact.order == Order::Unequal);
        facts
            .into_iter()
            .try_fold(range, |range, fact| range.narrowed(fact.order, self.at(fact.other, point, depth - 1)?))
    }
}

fn unextended(value: Value) -> Value {
    if value.is(Opcode::ZERO_EXTEND) { unextended(value.operand(0)) } else { value }
}

/// The two conditions that must both have this `truth` if `condition` has it: those of a true "and" or a false "or".
fn parts_with(condition: Value, truth: bool) -> Option<[Value; 2]> {
    let is_constant = |index| condition.operand(index).as_integer() == Some((!truth).into());
    let second = match (condition.opcode()?, truth) {
        (Opcode::AND, true) | (Opcode::OR, false) => 1,
        (Opcode::SELECT, true) if is_constant(2) => 1,
        (Opcode::SELECT, false) if is_constant(1) => 2,
        _ => return None,
    };
    Some([condition.operand(0), condition.operand(second)])
}
