//! Binary decision diagrams. Two formulas of some bits are the same function exactly if they get the same [`Bit`].

use std::collections::HashMap;

/// A function of the variables, as the number of its node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bit(usize);

pub const FALSE: Bit = Bit(0);
pub const TRUE: Bit = Bit(1);

/// The greatest variable that a function depends on, and what it is when that is clear and when it is set.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    variable: Option<usize>,
    cases: [Bit; 2],
}

pub struct Diagrams {
    nodes: Vec<Node>,
    numbers: HashMap<Node, Bit>,
    selections: HashMap<[Bit; 3], Bit>,
    most_work: usize,
}

impl Diagrams {
    /// Some formulas need more work than anyone could wait for, so it stops after `most_work` steps.
    pub fn new(most_work: usize) -> Self {
        let nodes = [FALSE, TRUE].map(|constant| Node { variable: None, cases: [constant; 2] }).into();
        Self { nodes, numbers: HashMap::new(), selections: HashMap::new(), most_work }
    }

    /// Whether it has stopped. What it has given since then means nothing.
    pub fn has_given_up(&self) -> bool {
        self.selections.len() > self.most_work
    }

    pub fn variable(&mut self, number: usize) -> Bit {
        self.node(Node { variable: Some(number), cases: [FALSE, TRUE] })
    }

    fn node(&mut self, node: Node) -> Bit {
        if node.cases[0] == node.cases[1] {
            return node.cases[0];
        }
        *self.numbers.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Bit(self.nodes.len() - 1)
        })
    }

    pub fn select(&mut self, condition: Bit, if_true: Bit, if_false: Bit) -> Bit {
        let operands = [condition, if_true, if_false];
        if condition == TRUE || if_true == if_false {
            return if_true;
        } else if condition == FALSE || self.has_given_up() {
            return if_false;
        } else if let Some(&known) = self.selections.get(&operands) {
            return known;
        }
        let variable = operands.iter().map(|bit| self.nodes[bit.0].variable).max().flatten();
        let cases = [0, 1].map(|case| {
            let given =
                |bit: Bit| if self.nodes[bit.0].variable == variable { self.nodes[bit.0].cases[case] } else { bit };
            let [condition, if_true, if_false] = operands.map(given);
            self.select(condition, if_true, if_false)
        });
        let result = self.node(Node { variable, cases });
        self.selections.insert(operands, result);
        result
    }

    pub fn not(&mut self, bit: Bit) -> Bit {
        self.select(bit, FALSE, TRUE)
    }

    pub fn and(&mut self, left: Bit, right: Bit) -> Bit {
        self.select(left, right, FALSE)
    }

    pub fn or(&mut self, left: Bit, right: Bit) -> Bit {
        self.select(left, TRUE, right)
    }

    pub fn xor(&mut self, left: Bit, right: Bit) -> Bit {
        let flipped = self.not(right);
        self.select(left, flipped, right)
    }

    /// The wrapping sum of two numbers. Every number here has its lowest bit first.
    pub fn add(&mut self, left: &[Bit], right: &[Bit]) -> Vec<Bit> {
        let mut carry = FALSE;
        let mut sum = Vec::new();
        for (&left, &right) in left.iter().zip(right) {
            let differ = self.xor(left, right);
            sum.push(self.xor(differ, carry));
            carry = self.select(differ, carry, left);
        }
        sum
    }

    /// Their wrapping difference.
    pub fn subtract(&mut self, left: &[Bit], right: &[Bit]) -> Vec<Bit> {
        let complement: Vec<_> = left.iter().map(|&bit| self.not(bit)).collect();
        self.add(&complement, right).into_iter().map(|bit| self.not(bit)).collect()
    }

    /// Whether one signed number is less than another.
    pub fn is_less_signed(&mut self, left: &[Bit], right: &[Bit]) -> Bit {
        let sign = left.len() - 1;
        self.is_less(&[&left[..sign], &right[sign..]].concat(), &[&right[..sign], &left[sign..]].concat())
    }

    /// Whether one unsigned number is less than another.
    pub fn is_less(&mut self, left: &[Bit], right: &[Bit]) -> Bit {
        left.iter().zip(right).fold(FALSE, |is_less_below, (&left, &right)| {
            let differ = self.xor(left, right);
            self.select(differ, right, is_less_below)
        })
    }
}

/// The lowest `width` bits of `number`.
pub fn constant(number: u64, width: usize) -> Vec<Bit> {
    (0..width).map(|place| if place < 64 && number >> place & 1 == 1 { TRUE } else { FALSE }).collect()
}
