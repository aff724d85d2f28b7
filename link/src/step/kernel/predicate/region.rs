//! Finds a guard's checks, and the ways by which a thread can coast from them to its end.

use crate::step::kernel::effects::{has_effect, is_division};
use crate::step::kernel::guard::PASSED;
use crate::step::llvm::{Block, Builder, Opcode, Value};
use std::collections::{HashMap, HashSet, VecDeque};

/// A two-way branch, of which one way only leads a failure to the guard's end.
pub struct Check {
    pub block: Block,
    pub passed: Block,
    /// The other way: the check's own block, any that only compute, and the guard's end.
    failed: Vec<Block>,
}

pub struct Region {
    pub end: Block,
    pub checks: Vec<Check>,
    /// What follows the checks, up to the end.
    pub blocks: Vec<Block>,
    /// The blocks that a thread may enter after it has failed, each with the next one on its way.
    pub coasting: Vec<(Block, Block)>,
}

/// The successors that a block can really go to.
pub fn ways_from(block: Block) -> Vec<Block> {
    match block.successors()[..] {
        [if_true, if_false] => match block.terminator().condition().as_integer() {
            Some(0) => vec![if_false],
            Some(_) => vec![if_true],
            None => vec![if_true, if_false],
        },
        ref others => others.into(),
    }
}

impl Region {
    /// The guard that ends in `marker`. A check that does more than compute before it fails stays a branch.
    pub fn of(marker: Value) -> Self {
        let end = marker.block();
        let mut checks = checks_before(marker);
        let blocks = reached_before(end, checks.iter().flat_map(|check| check.block.successors()));
        let ways_out = shortest_ways(end, &blocks, &checks);
        checks.retain(|check| check.passed == end || ways_out.contains_key(&check.passed));

        let mut coasting = Vec::new();
        let mut seen = HashSet::from([end]);
        for check in &checks {
            let mut block = check.passed;
            while seen.insert(block) {
                coasting.push((block, ways_out[&block]));
                block = ways_out[&block];
            }
        }
        Self { end, checks, blocks, coasting }
    }

    /// The next block for a thread that has failed, if one can be in `block`.
    pub fn way_out(&self, block: Block) -> Option<Block> {
        self.coasting.iter().find(|&&(coasted, _)| coasted == block).map(|&(_, next)| next)
    }

    /// The blocks that a thread goes through if it fails `check`, from that one to the end.
    pub fn way_from(&self, check: &Check) -> Vec<Block> {
        let later = std::iter::successors(Some(check.passed), |&block| self.way_out(block));
        [check.block].into_iter().chain(later).collect()
    }

    /// Gives a `phi` at the end to each value of the region that is used after it, since coasting may change the value.
    pub fn pass_results_through_end(&self) {
        let inside: HashSet<_> = self.blocks.iter().copied().collect();
        for value in self.blocks.iter().flat_map(|block| block.instructions()) {
            let mut uses_outside = Vec::new();
            for user in value.users() {
                let sources: Vec<_> = if user.is(Opcode::PHI) { user.incoming_blocks().collect() } else { Vec::new() };
                for (index, _) in user.operands().enumerate().filter(|&(_, operand)| operand == value) {
                    if !inside.contains(sources.get(index).unwrap_or(&user.block())) {
                        uses_outside.push((user, index));
                    }
                }
            }
            if !uses_outside.is_empty() {
                let phi = Builder::before(self.end.start()).phi(value.ty());
                self.end.predecessors().into_iter().for_each(|from| phi.add_incoming(value, from));
                uses_outside.into_iter().for_each(|(user, index)| user.set_operand(index, phi));
            }
        }
    }
}

impl Check {
    /// What a `phi` of the guard's end gets if this check fails. `builder` stands at the check.
    pub fn on_failure(&self, phi: Value, builder: &Builder) -> Value {
        computed_early(phi, &self.failed, builder)
    }
}

/// `value` as it is at the end of `way`, computed in the first block of it.
fn computed_early(value: Value, way: &[Block], builder: &Builder) -> Value {
    let Some(at) = place_on(way, value) else { return value };
    if value.is(Opcode::PHI) {
        return computed_early(value.incoming_from(way[at - 1]), &way[..at], builder);
    }
    let operands: Vec<_> = value.operands().map(|operand| computed_early(operand, &way[..=at], builder)).collect();
    let copy = builder.copy_of(value);
    operands.into_iter().enumerate().for_each(|(index, operand)| copy.set_operand(index, operand));
    copy
}

/// What `value` is at the end of `way`, if that is known at its start.
pub fn brought_along(value: Value, way: &[Block]) -> Option<Value> {
    match place_on(way, value) {
        Some(at) if value.is(Opcode::PHI) => brought_along(value.incoming_from(way[at - 1]), &way[..at]),
        Some(_) => None,
        None => Some(value),
    }
}

/// Which of the later blocks of `way` defines `value`.
fn place_on(way: &[Block], value: Value) -> Option<usize> {
    (1..way.len()).find(|&at| value.is_instruction() && value.block() == way[at])
}

/// Whether `outcome` is a failure at the end of `way`.
fn is_failure(outcome: Value, way: &[Block]) -> bool {
    match (place_on(way, outcome), outcome.opcode()) {
        (Some(at), Some(Opcode::PHI)) => is_failure(outcome.incoming_from(way[at - 1]), &way[..at]),
        (Some(at), Some(Opcode::SELECT)) => outcome.operands().skip(1).all(|arm| is_failure(arm, &way[..=at])),
        _ => outcome.as_integer().is_some_and(|number| number != PASSED),
    }
}

fn checks_before(marker: Value) -> Vec<Check> {
    let only_computes = |block: Block| !block.instructions().into_iter().any(|one| has_effect(one) || is_division(one));
    let mut checks = Vec::new();
    let mut pending = vec![vec![marker.block()]];
    while let Some(rest) = pending.pop() {
        for block in rest[0].predecessors().into_iter().filter(|block| !rest.contains(block)) {
            let way = [&[block], rest.as_slice()].concat();
            match ways_from(block)[..] {
                [only] if only == rest[0] && only_computes(block) => pending.push(way),
                [one, other] if one != other && is_failure(marker.operand(0), &way) => {
                    checks.push(Check { block, passed: if one == rest[0] { other } else { one }, failed: way });
                }
                _ => {}
            }
        }
    }
    // A branch that fails either way has nowhere to coast to.
    let blocks: Vec<_> = checks.iter().map(|check| check.block).collect();
    checks.retain(|check| blocks.iter().filter(|&&block| block == check.block).count() == 1);
    checks
}

/// The blocks that `starts` lead to without passing `end`.
fn reached_before(end: Block, starts: impl Iterator<Item = Block>) -> Vec<Block> {
    let mut pending: Vec<_> = starts.collect();
    let mut seen = HashSet::from([end]);
    let mut reached = Vec::new();
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            reached.push(block);
            pending.extend(block.successors());
        }
    }
    reached
}

/// For each of the `blocks` that can reach `end` with no check failing, the next block on the shortest way.
fn shortest_ways(end: Block, blocks: &[Block], checks: &[Check]) -> HashMap<Block, Block> {
    let failures: HashSet<_> = checks.iter().map(|check| (check.block, check.failed[1])).collect();
    let mut left: HashSet<_> = blocks.iter().copied().collect();
    let mut ways = HashMap::new();
    let mut pending = VecDeque::from([end]);
    while let Some(block) = pending.pop_front() {
        for from in block.predecessors() {
            if ways_from(from).contains(&block) && !failures.contains(&(from, block)) && left.remove(&from) {
                ways.insert(from, block);
                pending.push_back(from);
            }
        }
    }
    ways
}
