//! Tests [`loops`] on seeded random loops, whose counters and lengths lie at the edges of the integer types.

use super::loops::{self, Flow};
use super::random_programs::{Writer, assert_unchanged};
use super::{nests, predicate};
use crate::step::llvm::{Machine, Module, Opcode};

const EDGES: [u64; 8] = [0, 4, 1 << 8, 1 << 16, 1 << 31, 1 << 32, 1 << 32, 1 << 63];

/// Stands in for `loads.ll`, which only a GPU can run.
const LOAD_IF: &str = "define internal i32 @warpline.load_if.8(i1 %is_wanted, ptr addrspace(1) %address) alwaysinline {
    br i1 %is_wanted, label %load, label %skip
load:
    %byte = load i8, ptr addrspace(1) %address
    %word = zext i8 %byte to i32
    ret i32 %word
skip:
    ret i32 0
}\n";

/// The names of what a loop's body can use.
struct Span {
    label: u64,
    index: String,
    start: String,
    len: String,
}

impl Writer {
    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    /// A number from `base - below` to `base - below + 7`, which is sometimes cut to 32 bits.
    fn near(&mut self, base: &str, below: u64) -> String {
        let [variable, salt] = [self.variable(), self.name().to_string()];
        let mixed = self.mix(&variable, &salt);
        let distance = self.value(format!("and i64 {mixed}, 7"));
        let first = self.value(format!("sub i64 {base}, {below}"));
        let near = self.value(format!("add i64 {first}, {distance}"));
        let word = self.value(format!("trunc i64 {near} to i32"));
        if self.below(3) == 0 { near } else { self.value(format!("zext i32 {word} to i64")) }
    }

    fn near_edge(&mut self) -> String {
        let edges = [self.one_of(&EDGES), self.one_of(&EDGES)];
        let is_first = self.condition(16);
        let edge = self.value(format!("select i1 {is_first}, i64 {}, i64 {}", edges[0], edges[1]));
        self.near(&edge, 4)
    }

    fn leave_unless(&mut self, stays: &str, target: &str) {
        let label = self.name();
        self.line(format!("br i1 {stays}, label %stay{label}, label %{target}\nstay{label}:"));
    }

    /// A loop over a span, in one of the forms that the host's optimiser leaves. It also ends if the fuel runs out.
    fn walk(&mut self, depth: u64) {
        let label = self.name();
        let start = self.near_edge();
        let end = self.near(&start, 1);
        let len = if self.below(4) == 0 { self.near_edge() } else { self.near(&end, 2) };
        let test = self.one_of(&["ne", "ne", "ult"]);
        if self.below(3) > 0 {
            let order = self.one_of(&["ult", "ult", "ne", "ule"]);
            let is_entered = self.value(format!("icmp {order} i64 {start}, {end}"));
            self.leave_unless(&is_entered, &format!("done{label}"));
        }
        let (first, end) = match self.below(3) {
            0 => ("0".into(), self.value(format!("sub i64 {end}, {start}"))),
            _ => (start.clone(), end),
        };
        self.line(format!("store i64 {first}, ptr %index{depth}\nstore i32 1000, ptr %fuel{depth}"));

        self.line(format!("br label %top{label}\ntop{label}:"));
        let span = Span { label, index: self.value(format!("load i64, ptr %index{depth}")), start, len };
        let is_tested_first = self.below(3) == 0;
        if is_tested_first {
            let goes_on = self.value(format!("icmp {test} i64 {}, {end}", span.index));
            self.leave_unless(&goes_on, &format!("done{label}"));
        }
        let fuel = self.value(format!("load i32, ptr %fuel{depth}"));
        let rest = self.value(format!("lshr i32 {fuel}, 1"));
        self.line(format!("store i32 {rest}, ptr %fuel{depth}"));
        let has_fuel = self.value(format!("icmp ne i32 {fuel}, 0"));
        self.leave_unless(&has_fuel, &format!("done{label}"));
        (0..2 + self.below(3)).for_each(|_| self.step(&span, 2));
        if depth > 0 && self.below(4) == 0 {
            self.walk(depth - 1);
        }

        self.line(format!("br label %next{label}\nnext{label}:"));
        let byte = self.value("load i8, ptr %byte".into());
        let is_odd = self.value(format!("trunc i8 {byte} to i1"));
        let either_way = self.value(format!("select i1 {is_odd}, i64 1, i64 -1"));
        let step = self.one_of(&["1", "1", "1", "1", "1", "-1", "2", &either_way]);
        let next = self.value(format!("add i64 {}, {step}", span.index));
        self.line(format!("store i64 {next}, ptr %index{depth}"));
        let goes_on = self.value(match is_tested_first {
            true => format!("icmp ne i8 {byte}, 7"),
            false => format!("icmp {test} i64 {next}, {end}"),
        });
        self.line(format!("br i1 {goes_on}, label %top{label}, label %done{label}\ndone{label}:"));
        let last = self.value(format!("load i64, ptr %index{depth}"));
        self.assign(&last);
    }

    /// A loop with one path, which reads the log's bytes in turn, and looks up more by them.
    fn gather(&mut self) {
        let label = self.name();
        let start = self.near_edge();
        let end = self.near(&start, 0);
        let len = self.near(&end, 1);
        let is_entered = self.value(format!("icmp ult i64 {start}, {end}"));
        self.leave_unless(&is_entered, &format!("done{label}"));
        let back = self.value(format!("sub i64 0, {start}"));
        let items = self.value(format!("getelementptr i8, ptr addrspace(1) %bytes, i64 {back}"));
        self.line(format!("store i64 {start}, ptr %index0\nbr label %top{label}\ntop{label}:"));
        let index = self.value("load i64, ptr %index0".into());
        let mut byte = self.read_if(&format!("ult i64 {index}, {len}"), &items, &index);
        for _ in 0..=self.below(2) {
            // Past its check, this place would be far outside the process's memory.
            let widened = self.value(format!("zext i8 {byte} to i64"));
            let excess = self.value(format!("udiv i64 {widened}, 240"));
            let far = self.value(format!("mul i64 {excess}, {}", 1u64 << 60));
            let near = self.value(format!("and i64 {widened}, 7"));
            let place = self.value(format!("or i64 {far}, {near}"));
            byte = self.read_if(&format!("ult i64 {place}, 8"), "%bytes", &place);
        }
        let widened = self.value(format!("zext i8 {byte} to i64"));
        self.assign(&widened);
        let next = self.value(format!("add i64 {index}, 1"));
        let goes_on = self.value(format!("icmp ne i64 {next}, {end}"));
        self.line(format!("store i64 {next}, ptr %index0"));
        self.line(format!("br i1 {goes_on}, label %top{label}, label %done{label}\ndone{label}:"));
    }

    fn require(&mut self, comparison: &str) {
        let label = self.name();
        let passes = self.value(format!("icmp {comparison}"));
        self.line(format!("br i1 {passes}, label %pass{label}, label %fail{label}\nfail{label}:"));
        self.fail(&label.to_string());
        self.line(format!("pass{label}:"));
    }

    fn read_if(&mut self, comparison: &str, items: &str, index: &str) -> String {
        self.require(comparison);
        let address = self.value(format!("getelementptr i8, ptr addrspace(1) {items}, i64 {index}"));
        self.value(format!("load i8, ptr addrspace(1) {address}"))
    }

    fn step(&mut self, span: &Span, depth: u64) {
        let label = self.name();
        let byte = self.value("load i8, ptr %byte".into());
        let constant = self.below(256) as i8;
        match self.below(if depth == 0 { 6 } else { 8 }) {
            0 | 1 => self.access(span, &byte),
            2 => {
                let operation = self.one_of(&["add", "sub", "mul", "xor", "or", "and", "shl", "lshr"]);
                let operand = if operation.contains("sh") { constant & 7 } else { constant };
                let result = self.value(format!("{operation} i8 {byte}, {operand}"));
                self.line(format!("store i8 {result}, ptr %byte"));
            }
            3 => {
                let widened = self.value(format!("zext i8 {byte} to i64"));
                let value = self.one_of(&[&widened, &span.index]);
                self.assign(value);
            }
            4 | 5 => {
                let stays = self.question(span, &byte);
                let target = self.one_of(&["next", "done"]);
                self.leave_unless(&stays, &format!("{target}{}", span.label));
            }
            kind => {
                let branch = if kind == 6 {
                    format!("br i1 {}, label %one{label}, label %two{label}", self.question(span, &byte))
                } else {
                    let low = self.value(format!("and i8 {byte}, -125"));
                    let cases = format!("i8 0, label %one{label} i8 -127, label %one{label} i8 2, label %join{label}");
                    format!("switch i8 {low}, label %two{label} [ {cases} ]")
                };
                self.line(branch);
                for (arm, next) in [("one", self.one_of(&["two", "join"])), ("two", "join")] {
                    self.line(format!("{arm}{label}:"));
                    self.step(span, depth - 1);
                    self.line(format!("br label %{next}{label}"));
                }
                self.line(format!("join{label}:"));
            }
        }
    }

    fn question(&mut self, span: &Span, byte: &str) -> String {
        let test = self.one_of(&["ult", "ult", "ugt", "ne", "eq", "slt"]);
        let [offset, bound] = [(); 2].map(|()| self.below(256) as i8);
        let moved = self.value(format!("add i8 {byte}, {offset}"));
        let sides = match self.below(7) {
            0 => format!("i64 {}, {}", span.index, span.len),
            1 => format!("i64 {}, {}", span.start, span.index),
            2 => return self.value(format!("icmp slt i8 {moved}, 0")),
            3 => return self.value(format!("icmp sgt i8 {moved}, -1")),
            _ => format!("i8 {moved}, {bound}"),
        };
        self.value(format!("icmp {test} {sides}"))
    }

    /// Checks an index, and then reads or writes a byte of the log.
    fn access(&mut self, span: &Span, byte: &str) {
        let offset = self.one_of(&["0", "0", "1", "2", "-1", &span.start]);
        let index = self.value(format!("add i64 {}, {offset}", span.index));
        self.require(&format!("ult i64 {index}, {}", span.len));
        let place = self.value(format!("and i64 {index}, 7"));
        let address = self.value(format!("getelementptr i8, ptr addrspace(1) %bytes, i64 {place}"));
        if self.below(4) == 0 {
            self.line(format!("store i8 {byte}, ptr addrspace(1) {address}"));
        } else {
            let read = self.value(format!("load i8, ptr addrspace(1) {address}"));
            self.line(format!("store i8 {read}, ptr %byte"));
        }
    }
}

fn program(seed: u64, is_marked: bool) -> String {
    let mut writer = Writer::start(seed, is_marked);
    writer.line("%address = ptrtoint ptr %at_log to i64\n%bytes = inttoptr i64 %address to ptr addrspace(1)".into());
    writer.line("%byte = alloca i8\nstore i8 1, ptr %byte".into());
    for depth in 0..2 {
        writer.line(format!("%index{depth} = alloca i64\nstore i64 0, ptr %index{depth}\n%fuel{depth} = alloca i32"));
    }
    for _ in 0..2 {
        writer.guard(|writer| writer.walk(1));
    }
    writer.guard(Writer::gather);
    let byte = writer.value("load i8, ptr %byte".into());
    let widened = writer.value(format!("zext i8 {byte} to i64"));
    writer.log(&widened);
    writer.finish() + if seed == 0 { LOAD_IF } else { "" }
}

/// The loops, those of one block, and their `phi`s of 32 bits.
fn count(module: &Module) -> [usize; 3] {
    let loops: Vec<_> = module.definitions().into_iter().flat_map(|function| Flow::of(function).loops()).collect();
    let words = loops.iter().flat_map(|cycle| cycle.instructions());
    let words = words.filter(|value| value.is(Opcode::PHI) && value.ty().integer_bits() == Some(32));
    [loops.len(), loops.iter().filter(|cycle| cycle.blocks.len() == 1).count(), words.count()]
}

#[test]
fn shaped_loops_change_no_result() {
    assert_unchanged("loops", program, |module: &Module, machine: &Machine| {
        nests::flatten(module);
        let before = count(module);
        assert!(loops::shape(module, machine).unwrap(), "no loop was taken for a gather");
        let after = count(module);
        assert!(before.iter().zip(after).all(|(before, after)| after > before + 20), "{before:?} and {after:?}");
        predicate::checks(module, machine).unwrap();
    });
}
