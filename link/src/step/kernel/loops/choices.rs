//! Says by selects what the branches of one iteration of a loop decide.
//!
//! A select reads the condition of a block only on the way that the iteration takes, so the others may be poison.

use super::flow::{Edge, Flow, Loop};
use crate::step::llvm::{Block, Builder, Context, Opcode, Value};
use std::collections::{HashMap, HashSet};

pub struct Choices<'a> {
    pub builder: Builder,
    flow: &'a Flow,
    cycle: &'a Loop,
    no: Value,
    is_reached: HashMap<Block, Value>,
}

impl<'a> Choices<'a> {
    /// The `cycle` holds no other. Each question must come after the `builder` has the conditions that it depends on.
    pub fn new(context: &Context, flow: &'a Flow, cycle: &'a Loop, builder: Builder) -> Self {
        let [no, yes] = [0, 1].map(|bit| context.integer(1).constant(bit));
        Self { builder, flow, cycle, no, is_reached: HashMap::from([(cycle.header, yes)]) }
    }

    /// Whether the iteration runs `block`.
    pub fn is_reached(&mut self, block: Block) -> Value {
        if let Some(&known) = self.is_reached.get(&block) {
            return known;
        }
        let is_reached = self.is_any_taken(&self.edges_to(block));
        *self.is_reached.entry(block).or_insert(is_reached)
    }

    /// Whether the iteration takes one of the `edges`.
    pub fn is_any_taken(&mut self, edges: &[Edge]) -> Value {
        // Where all ways from one block end in these edges, its own condition will do.
        let fork = self.flow.dominator_of(edges.iter().map(|edge| edge.from));
        let mut sure = HashSet::new();
        for &from in self.cycle.blocks.iter().rev().filter(|&&block| self.flow.dominates(fork, block)) {
            if from.successors().into_iter().all(|to| edges.contains(&Edge { from, to }) || sure.contains(&to)) {
                sure.insert(from);
            }
        }
        // The edges by which an iteration becomes sure to take one.
        let mut answer = self.no;
        for &from in self.cycle.blocks.iter().filter(|&&block| self.flow.dominates(fork, block)) {
            if from == fork && sure.contains(&fork) {
                return self.is_reached(fork);
            }
            let decides =
                |to: &Block| !sure.contains(&from) && (edges.contains(&Edge { from, to: *to }) || sure.contains(to));
            for to in from.successors().into_iter().filter(decides) {
                let (condition, [if_true, _]) = from.choice().expect("it has another way too");
                let condition = if to == if_true { condition } else { self.builder.not(condition) };
                let is_reached = self.is_reached(from);
                answer = self.builder.combine(Opcode::OR, answer, self.builder.both(is_reached, condition));
            }
        }
        answer
    }

    /// What a `phi` gets, if the iteration goes to its block. It comes from the last of its sources that was reached.
    pub fn value_of(&mut self, phi: Value) -> Value {
        let edges = self.edges_to(phi.block());
        edges[1..].iter().fold(phi.incoming_from(edges[0].from), |earlier, edge| {
            let is_reached = self.is_reached(edge.from);
            self.select(is_reached, [phi.incoming_from(edge.from), earlier])
        })
    }

    /// In the order of their sources.
    fn edges_to(&self, to: Block) -> Vec<Edge> {
        let sources = self.cycle.blocks.iter().filter(|from| from.successors().contains(&to));
        sources.map(|&from| Edge { from, to }).collect()
    }

    fn select(&self, condition: Value, [if_true, if_false]: [Value; 2]) -> Value {
        if if_true == if_false { if_true } else { self.builder.select(condition, if_true, if_false) }
    }
}
