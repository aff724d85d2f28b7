//! Fills in the rules.

use crate::choices::Choices;
use crate::rules;
use crate::types::{Float, Integer, Type};

const DEPTH: u32 = 3;

/// The body of a closure from the `u64`s `a`, `b` and `c` to the bits of three variables.
pub fn body(seed: u64, number: u64) -> String {
    let mut writer = Writer { choices: Choices::new(seed, number), integers: vec!["a", "b", "c"] };
    let (statements, results): (String, Vec<_>) =
        ["v0", "v1", "v2"].map(|name| writer.variable(name)).into_iter().unzip();
    format!("{statements}[{}]", results.join(", "))
}

struct Writer {
    choices: Choices,
    /// The integer variables so far.
    integers: Vec<&'static str>,
}

/// What `$T`, `$U` and `$F` stand for in one use of a rule.
#[derive(Clone, Copy)]
struct Types {
    own: Integer,
    other: Integer,
    float: Float,
}

impl Writer {
    /// The statement that defines `name`, and a `u64` that depends on all its bits.
    fn variable(&mut self, name: &'static str) -> (String, String) {
        if self.choices.one_in(8) {
            let float = Float::any(&mut self.choices);
            let value = self.compound(Type::Float(float), DEPTH);
            let bits = format!("if {name}.is_nan() {{ 1 }} else {{ {name}.to_bits() as u64 }}");
            return (format!("let {name}: {float} = {value};\n"), bits);
        }
        let integer = Integer::any(&mut self.choices);
        let value = self.compound(Type::Integer(integer), DEPTH);
        self.integers.push(name);
        let high =
            if integer.bits > 64 { format!(" ^ (({name} >> 64) as u64).wrapping_mul(77)") } else { String::new() };
        (format!("let {name}: {integer} = {value};\n"), format!("{name} as u64{high}"))
    }

    fn expression(&mut self, ty: Type, depth: u32) -> String {
        if depth == 0 || self.choices.one_in(2) { self.leaf(ty) } else { self.compound(ty, depth) }
    }

    fn leaf(&mut self, ty: Type) -> String {
        let [name, other] = [(); 2].map(|()| self.choices.among(&self.integers));
        match ty {
            Type::Integer(integer) if integer.bits > 64 && self.choices.one_in(2) => {
                format!("(({name} as {integer}) << 64 ^ {other} as {integer})")
            }
            Type::Integer(integer) => format!("({name} as {integer})"),
            Type::Float(float) if self.choices.one_in(2) => format!("({name} as i64 as {float} / 4.0)"),
            // The product quiets a signalling NaN, for which `min` and `max` have no one value.
            Type::Float(float) => format!("({float}::from_bits({name} as _) * 0.75)"),
            Type::Bool => format!("({name} >> {} & 1 == 0)", self.choices.below(4)),
        }
    }

    fn compound(&mut self, ty: Type, depth: u32) -> String {
        let choices = &mut self.choices;
        let (own, float, family) = match ty {
            Type::Integer(own) => (own, Float::any(choices), choices.among(rules::INTEGERS)),
            Type::Float(float) => (Integer::any(choices), float, rules::FLOATS),
            Type::Bool => (Integer::any(choices), Float::any(choices), rules::CONDITIONS),
        };
        let types = Types { own, other: own.partner(choices), float };
        let mut pieces = choices.among(family).split('$');
        let mut text = pieces.next().unwrap_or_default().to_string();
        for piece in pieces {
            let (word, rest) =
                piece.split_at(piece.find(|letter: char| !letter.is_alphabetic()).unwrap_or(piece.len()));
            text += &self.replacement(word, types, depth - 1);
            text += rest;
        }
        format!("({text})")
    }

    fn replacement(&mut self, word: &str, Types { own, other, float }: Types, depth: u32) -> String {
        let choices = &mut self.choices;
        match word {
            "T" => own.to_string(),
            "S" => Integer { is_signed: true, ..own }.to_string(),
            "N" => Integer { is_signed: false, ..own }.to_string(),
            "BITS" => own.bits.to_string(),
            "U" => other.to_string(),
            "F" => float.to_string(),
            "x" => self.expression(Type::Integer(own), depth),
            "y" => self.expression(Type::Integer(other), depth),
            "f" => self.expression(Type::Float(float), depth),
            "p" => self.expression(Type::Bool, depth),
            "k" => own.constant(choices),
            "j" => other.constant(choices),
            "g" => float.constant(choices),
            "byte" => Integer { is_signed: false, bits: 8 }.constant(choices),
            "xshift" => own.shift(choices).to_string(),
            "yshift" => other.shift(choices).to_string(),
            "xbounds" => own.bounds(choices),
            "ybounds" => other.bounds(choices),
            "shift" => choices.among(&["<<", ">>"]).into(),
            "compare" => choices.among(&["<", "<=", "==", "!=", ">=", ">"]).into(),
            "operation" => choices.among(&["add", "sub", "mul"]).into(),
            _ => panic!("a rule has the unknown word `${word}`"),
        }
    }
}
