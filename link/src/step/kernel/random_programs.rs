//! Tests the rewrites of control flow on seeded random programs, which run on the host before and after.

use super::{nests, predicate, unroll};
use crate::step::llvm::{Context, Cpu, Machine, Module, Output, Value};
use crate::step::toolchain;
use std::fmt::Write;
use std::process::Command;

const PROGRAMS: u64 = 120;
const INPUTS: u64 = 200;
const VARIABLES: u64 = 4;

/// The text for a seed, with or without the markers of guards.
type Program = fn(u64, bool) -> String;
type Rewrite = fn(&Module, &Machine);

/// Writes a kernel's loop around a guard. Every access to memory changes `%log`, so none can be added or lost unseen.
pub struct Writer {
    text: String,
    random: u64,
    names: u64,
    /// The end of each guard that is open.
    guards: Vec<u64>,
    /// Each loop that is open in the innermost guard.
    loops: Vec<u64>,
    is_marked: bool,
}

impl Writer {
    /// Opens the function `run_<seed>`. Its variables outlive a failure, as a kernel's state does.
    pub fn start(seed: u64, is_marked: bool) -> Self {
        let mut writer = Self { text: String::new(), random: seed, names: 0, guards: vec![], loops: vec![], is_marked };
        writer.line(format!("define void @run_{seed}(ptr %log, i64 %index) {{\nstart:"));
        writer.line("%reason = alloca i64\n%outcome = alloca i32".into());
        writer.line("%at_log = getelementptr i64, ptr %log, i64 %index".into());
        (0..VARIABLES).for_each(|variable| writer.line(format!("%v{variable} = alloca i64")));
        let first = writer.log("0");
        (0..VARIABLES).for_each(|variable| writer.line(format!("store i64 {first}, ptr %v{variable}")));
        writer
    }

    pub fn finish(mut self) -> String {
        for variable in 0..VARIABLES {
            let value = self.value(format!("load i64, ptr %v{variable}"));
            self.log(&value);
        }
        self.text + "ret void\n}\n"
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.random >> 33) % bound
    }

    pub fn name(&mut self) -> u64 {
        self.names += 1;
        self.names
    }

    pub fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    pub fn value(&mut self, operation: String) -> String {
        let name = format!("%t{}", self.name());
        self.line(format!("{name} = {operation}"));
        name
    }

    pub fn variable(&mut self) -> String {
        let variable = self.below(VARIABLES);
        self.value(format!("load i64, ptr %v{variable}"))
    }

    pub fn mix(&mut self, left: &str, right: &str) -> String {
        let sum = self.value(format!("add i64 {left}, {right}"));
        let product = self.value(format!("mul i64 {sum}, 7046029254386353131"));
        self.value(format!("call i64 @llvm.fshl.i64(i64 {product}, i64 {product}, i64 29)"))
    }

    /// Holds in about `chance` of 32 cases.
    pub fn condition(&mut self, chance: u64) -> String {
        let [variable, salt] = [self.variable(), self.name().to_string()];
        let mixed = self.mix(&variable, &salt);
        let low = self.value(format!("and i64 {mixed}, 31"));
        self.value(format!("icmp ult i64 {low}, {chance}"))
    }

    pub fn log(&mut self, value: &str) -> String {
        let old = self.value("load volatile i64, ptr %at_log".into());
        let new = self.mix(&old, value);
        self.line(format!("store volatile i64 {new}, ptr %at_log"));
        old
    }

    pub fn assign(&mut self, value: &str) {
        let other = self.variable();
        let mixed = self.mix(value, &other);
        let variable = self.below(VARIABLES);
        self.line(format!("store i64 {mixed}, ptr %v{variable}"));
    }

    fn block(&mut self, depth: u64) {
        (0..=self.below(3)).for_each(|_| self.statement(depth));
    }

    fn statement(&mut self, depth: u64) {
        let label = self.name();
        match self.below(if depth == 0 { 6 } else { 11 }) {
            0 | 1 => {
                let variable = self.variable();
                let read = self.log(&variable);
                self.assign(&read);
            }
            2 => self.assign(&label.to_string()),
            3 | 4 => self.check(label),
            5 => {
                let Some(&around) = self.loops.last() else { return self.check(label) };
                let target = ["top", "done"][self.below(2) as usize];
                let leaves = self.condition(10);
                self.line(format!("br i1 {leaves}, label %{target}{around}, label %stay{label}\nstay{label}:"));
            }
            6 | 7 => {
                let condition = self.condition(16);
                self.line(format!("br i1 {condition}, label %then{label}, label %else{label}"));
                for arm in ["then", "else"] {
                    self.line(format!("{arm}{label}:"));
                    self.block(depth - 1);
                    self.line(format!("br label %join{label}"));
                }
                self.line(format!("join{label}:"));
            }
            8 | 9 => self.repeat(label, depth),
            _ => self.guard(|writer| (0..2).for_each(|_| writer.block(depth - 1))),
        }
    }

    fn check(&mut self, label: u64) {
        let fails = self.condition(2);
        self.line(format!("br i1 {fails}, label %fail{label}, label %pass{label}\nfail{label}:"));
        let reason = if self.below(2) == 0 { label.to_string() } else { self.variable() };
        self.fail(&reason);
        self.line(format!("pass{label}:"));
    }

    pub fn fail(&mut self, reason: &str) {
        let guard = self.guards[self.guards.len() - 1];
        self.line(format!("store i64 {reason}, ptr %reason\nstore i32 77777, ptr %outcome\nbr label %end{guard}"));
    }

    /// A loop that ends by what it reads, so that it would never end for a thread that reads nothing.
    fn repeat(&mut self, label: u64, depth: u64) {
        self.line(format!("br label %top{label}\ntop{label}:"));
        let read = self.log("1");
        let low = self.value(format!("and i64 {read}, 3"));
        let is_done = self.value(format!("icmp eq i64 {low}, 1"));
        self.line(format!("br i1 {is_done}, label %done{label}, label %body{label}\nbody{label}:"));
        self.loops.push(label);
        self.block(depth - 1);
        self.loops.pop();
        self.line(format!("br label %top{label}\ndone{label}:"));
    }

    pub fn guard(&mut self, body: impl FnOnce(&mut Self)) {
        let label = self.name();
        let loops = std::mem::take(&mut self.loops);
        self.guards.push(label);
        body(self);
        self.guards.pop();
        self.loops = loops;
        self.line(format!("store i32 0, ptr %outcome\nbr label %end{label}\nend{label}:"));
        let outcome = self.value("load i32, ptr %outcome".into());
        let test = match self.is_marked {
            true => format!("call i1 @warpline.guard_end(i32 {outcome})"),
            false => format!("icmp eq i32 {outcome}, 0"),
        };
        let has_passed = self.value(test);
        self.line(format!("br i1 {has_passed}, label %after{label}, label %record{label}\nrecord{label}:"));
        let reason = self.value("load i64, ptr %reason".into());
        self.log(&reason);
        self.line(format!("br label %after{label}\nafter{label}:"));
    }
}

fn program(seed: u64, is_marked: bool) -> String {
    let mut writer = Writer::start(seed, is_marked);
    writer.line("br label %round\nround:\n%turn = phi i64 [ 0, %start ], [ %next, %latch ]".into());
    writer.guard(|writer| (0..2).for_each(|_| writer.block(3)));
    writer.line("br label %latch\nlatch:\n%next = add i64 %turn, 1\n%is_last = icmp eq i64 %next, 3".into());
    writer.line("br i1 %is_last, label %stop, label %round\nstop:".into());
    writer.finish()
}

/// The log of each program for each of some inputs. `prepare` gives the programs the shapes that the optimiser does.
fn logs(name: &str, program: Program, prepare: &str, rewrite: Option<Rewrite>) -> Vec<u64> {
    super::start(&toolchain::llvm_library().unwrap()).unwrap();
    let (context, machine) = (Context::new(), Machine::cpu(Cpu::OWN).unwrap());
    let programs: String = (0..PROGRAMS).map(|seed| program(seed, rewrite.is_some())).collect();
    let text = programs + "declare i1 @warpline.guard_end(i32) convergent nounwind willreturn memory(none)";
    let module = Module::parse(&context, &text).unwrap();
    machine.adopt(&module);
    machine.run(&module, prepare).unwrap();
    rewrite.into_iter().for_each(|rewrite| rewrite(&module, &machine));
    module.verify().unwrap();

    let path = std::env::temp_dir().join(format!("warpline-{name}-{}", std::process::id()));
    let [object, library] = ["o", "so"].map(|extension| path.with_extension(extension));
    std::fs::write(&object, machine.emit(&module, Output::Object).unwrap()).unwrap();
    assert!(Command::new("cc").arg("-shared").arg(&object).arg("-o").arg(&library).status().unwrap().success());
    // SAFETY: the library holds only the programs, which have this signature and touch the one word.
    let logs = unsafe {
        let loaded = libloading::Library::new(&library).unwrap();
        let run = |(seed, mut log): (u64, u64)| {
            loaded.get::<unsafe extern "C" fn(&mut u64, u64)>(format!("run_{seed}")).unwrap()(&mut log, 0);
            log
        };
        (0..PROGRAMS).flat_map(|seed| (0..INPUTS).map(move |input| (seed, input))).map(run).collect()
    };
    [object, library].into_iter().for_each(|file| std::fs::remove_file(file).unwrap());
    logs
}

fn count_loops(module: &Module) -> usize {
    module.definitions().into_iter().map(|function| unroll::loops(function).len()).sum()
}

/// The branches that leave a guard with a failure.
fn count_failures(module: &Module) -> usize {
    let operands = module.definitions().into_iter().flat_map(Value::instructions).flat_map(Value::operands);
    operands.filter(|operand| operand.as_integer() == Some(77777)).count()
}

pub fn assert_unchanged(name: &str, program: Program, rewrite: Rewrite) {
    let expected = logs(name, program, "function(sroa)", None);
    let shapes = [
        "function(sroa,loop-simplify,simplifycfg<no-speculate-blocks>,loop-simplify)",
        "function(sroa,instcombine,jump-threading,loop-mssa(loop-rotate,licm),gvn,simplifycfg,loop-mssa(licm),instcombine)",
    ];
    for (number, prepare) in shapes.into_iter().enumerate() {
        let got = logs(&format!("{name}-{number}"), program, prepare, Some(rewrite));
        let wrong = got.iter().zip(&expected).position(|(got, expected)| got != expected);
        assert_eq!(wrong.map(|place| program(place as u64 / INPUTS, true)), None, "after {prepare}");
    }
}

#[test]
fn predicated_checks_and_flattened_loops_change_no_result() {
    assert_unchanged("checks", program, |module, machine| {
        let (loops, failures) = (count_loops(module), count_failures(module));
        nests::flatten(module);
        predicate::checks(module, machine).unwrap();
        assert!(count_loops(module) < loops && count_failures(module) < failures / 2);
    });
}
