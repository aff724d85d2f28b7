//! The program, run as a user runs it.

mod columns;
mod companions;
mod formats;
mod labels;
mod models;
mod parameters;

use crate::common::*;
use std::fs;
use std::process::Command;
use tempfile::TempDir;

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
        for entry in fs::read_dir("tests/fixtures/files").unwrap().map(Result::unwrap) {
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

    /// What it printed, with its warnings last; or its message.
    fn run(&self, arguments: &str) -> Result<String, String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warpline-boost"));
        let output = command
            .args(arguments.split_whitespace())
            .current_dir(&self.0)
            .env("WARPLINE_DEVICE", "cpu")
            .output()
            .unwrap();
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
