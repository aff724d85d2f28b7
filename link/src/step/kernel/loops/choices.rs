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
        let fork = self.flow.dominator_of(edges.iter().map(|edge| edge.from));
        let mut blocks = self.cycle.blocks.clone();
        blocks.retain(|&block| self.flow.dominates(fork, block));

        // From these blocks every way ends in one of the edges, so their own branches do not matter.
        let mut sure = HashSet::new();
        let is_decisive = |edge: Edge, sure: &HashSet<Block>| edges.contains(&edge) || sure.contains(&edge.to);
        for &from in blocks.iter().rev() {
            if Edge::all_from(from).all(|edge| is_decisive(edge, &sure)) {
                sure.insert(from);
            }
        }
        if sure.contains(&fork) {
            return self.is_reached(fork);
        }

        blocks.retain(|block| !sure.contains(block));
        let decisive = blocks.into_iter().flat_map(Edge::all_from).filter(|&edge| is_decisive(edge, &sure));
        decisive.fold(self.no, |earlier, edge| {
            let is_taken = self.is_taken(edge);
            self.builder.combine(Opcode::OR, earlier, is_taken)
        })
    }

    /// Whether the iteration takes this one of a block's two ways.
    fn is_taken(&mut self, Edge { from, to }: Edge) -> Value {
        let is_reached = self.is_reached(from);
        let (condition, [if_true, _]) = from.choice().expect("it has two ways");
        self.builder.both(is_reached, if to == if_true { condition } else { self.builder.not(condition) })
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
