//! The program, run as a user runs it.

mod columns;
mod companions;
mod formats;
mod labels;
mod memory;
mod models;
mod parameters;
mod reading;
mod results;

use std::fs;
use std::process::Command;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_warpline-boost");
const TRAIN: &str =
    "train --data data.csv --model model.txt --objective binary --num-iterations 3 --min-data-in-leaf 5";
const PREDICT: &str = "predict --data data.csv --model model.txt --output out.csv";

struct Folder(TempDir);

impl Folder {
    fn with(data: impl AsRef<[u8]>) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("data.csv", data);
        folder
    }

    /// With a copy of the sample files.
    fn samples() -> Self {
        let folder = Self(TempDir::new().unwrap());
        for entry in fs::read_dir("tests/files").unwrap().map(Result::unwrap) {
            folder.write(entry.file_name().to_str().unwrap(), fs::read(entry.path()).unwrap());
        }
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Runs a shell's `script`, in which `boost` is the program.
    fn shell(&self, script: &str) -> Result<String, String> {
        self.outcome(Command::new("sh").args(["-c", &format!("boost() {{ '{PROGRAM}' \"$@\"; }}; {script}")]))
    }

    fn run(&self, arguments: &str) -> Result<String, String> {
        self.outcome(Command::new(PROGRAM).args(arguments.split_whitespace()))
    }

    /// What it printed, with its warnings last; or its message.
    fn outcome(&self, command: &mut Command) -> Result<String, String> {
        let output = command.current_dir(&self.0).env("WARPLINE_DEVICE", "cpu").output().unwrap();
        assert_ne!(output.status.code(), Some(101), "it panicked: {output:?}");
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout) + &text(output.stderr)) } else { Err(text(output.stderr)) }
    }

    fn predictions(&self, flags: &str) -> Result<String, String> {
        self.run(&format!("{PREDICT} {flags}")).map(|_| self.read("out.csv"))
    }

    fn trained_predictions(&self, flags: &str) -> Result<String, String> {
        self.run(&format!("{TRAIN} {flags}"))?;
        self.predictions(flags)
    }

    /// Ten rounds into `m.txt`, on a file and with more flags.
    fn train(&self, data: &str) -> Result<String, String> {
        self.run(&format!(
            "train --model m.txt --objective binary --num-iterations 10 --min-data-in-leaf 5 --data {data}"
        ))
    }

    /// Enough rounds into `m.txt` to learn a small file's labels, with no objective given.
    fn fit(&self, data: &str) -> Result<String, String> {
        self.run(&format!(
            "train --model m.txt --min-data-in-leaf 5 --learning-rate 0.5 --num-iterations 30 --data {data}"
        ))
    }

    fn try_predict(&self, data: &str) -> Result<String, String> {
        self.run(&format!("predict --model m.txt --output - --data {data}"))
    }

    /// The first predictions of `m.txt` must be about `want`.
    #[track_caller]
    fn assert_predicts(&self, data: &str, want: &[f64]) {
        assert_close(&self.predict("m.txt", data)[..want.len()], want, 0.01, data);
    }

    /// The trees that [`train`](Self::train) gives.
    #[track_caller]
    fn trees(&self, data: &str) -> String {
        self.train(data).unwrap();
        self.last_trees()
    }

    fn last_trees(&self) -> String {
        let model = self.read("m.txt");
        model[model.find("Tree=0").unwrap()..model.find("end of trees").unwrap()].into()
    }

    #[track_caller]
    fn predict(&self, model: &str, data: &str) -> Vec<f64> {
        self.run(&format!("predict --output p.csv --model {model} --data {data}")).unwrap();
        self.read("p.csv").lines().flat_map(|line| line.split(',')).map(|value| value.parse().unwrap()).collect()
    }

    /// Writes `to` with each line of `from` changed. Lines are counted from 1.
    fn rewrite(&self, from: &str, to: &str, change: impl Fn(usize, &str) -> String) {
        self.write(
            to,
            self.read(from).lines().zip(1..).map(|(line, number)| change(number, line) + "\n").collect::<String>(),
        );
    }
}

/// LightGBM's log loss after [`Folder::train`] on `clean.csv`.
const CLEAN_LOSS: &str = "logloss 0.271395\n";

#[track_caller]
fn assert_says(outcome: Result<String, String>, phrases: &[&str]) {
    let text = outcome.unwrap();
    for phrase in phrases {
        assert!(text.contains(phrase), "{text}\nlacks {phrase:?}");
    }
}

#[track_caller]
fn assert_refused(outcome: Result<String, String>, words: &str) {
    let message = outcome.expect_err(words);
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}

#[track_caller]
fn assert_close(got: &[f64], want: &[f64], tolerance: f64, what: &str) {
    let is_close = got.len() == want.len() && got.iter().zip(want).all(|(got, want)| (got - want).abs() <= tolerance);
    assert!(is_close, "{what}: {got:?} is not {want:?}");
}

/// One of the library's fixtures.
fn fixture_text(name: &str) -> String {
    fs::read_to_string(format!("../tests/fixtures/{name}")).unwrap()
}

/// A `header`, and 60 rows that take the `rows` in turn.
fn repeated(header: &str, rows: &[&str]) -> String {
    format!("{header}\n") + &rows.iter().cycle().take(60).map(|row| format!("{row}\n")).collect::<String>()
}
