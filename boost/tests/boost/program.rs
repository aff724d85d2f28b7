//! The program, run as a user runs it.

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

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// What it printed, or its message.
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
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    fn predictions(&self, flags: &str) -> Result<String, String> {
        self.run(&format!("{PREDICT} {flags}")).map(|_| self.read("out.csv"))
    }

    fn trained_predictions(&self, flags: &str) -> Result<String, String> {
        self.run(&format!("{TRAIN} {flags}"))?;
        self.predictions(flags)
    }
}

/// A header and 60 rows of a label and four features, one of which has missing values.
fn clean() -> String {
    let cut = |(index, line): (usize, &str)| {
        let mut cells: Vec<&str> = line.split(',').take(5).collect();
        cells[2] = if index % 7 == 3 { "NA" } else { cells[2] };
        cells.join(",") + "\n"
    };
    fixture_text("breast_cancer_test.csv").lines().take(61).enumerate().map(cut).collect()
}

fn each_line(change: impl Fn(usize, &str) -> String) -> String {
    clean().lines().zip(1..).map(|(line, number)| change(number, line) + "\n").collect()
}

fn with_line(number: usize, text: &str) -> String {
    each_line(|at, line| if at == number { text } else { line }.into())
}

fn headless() -> String {
    clean().split_once('\n').unwrap().1.into()
}

#[test]
fn trains_plots_stops_early_and_predicts() {
    let folder = Folder::with(fixture_text("digits_test.csv"));
    folder.write("train.csv", fixture_text("digits_train.csv"));
    let summary = folder.run(
        "train --data train.csv --valid data.csv --objective multiclass --num-class 10 --model model.txt --plot curve.svg \
        --learning-rate 0.5 --num-leaves 6 --metric multi_logloss,merror --early-stopping-round 3",
    );
    let (summary, predictions) = (summary.unwrap(), folder.predictions("").unwrap());
    let rounds = folder.read("model.txt").matches("Tree=").count() / 10;
    assert!(summary.contains(&format!("trained {} rounds", rounds + 3)), "{summary}");
    assert_eq!(folder.read("curve.svg").matches("<polyline").count(), 2);

    let labels = table("digits_test.csv").1;
    let chance = |(line, &label): (&str, &f32)| line.split(',').nth(label as usize).unwrap().parse::<f64>().unwrap();
    let loss = -predictions.lines().zip(&labels).map(chance).map(f64::ln).sum::<f64>() / labels.len() as f64;
    assert_eq!(predictions.lines().count(), labels.len());
    assert!(loss < 0.2 && summary.contains(&format!("valid mlogloss {loss:.6}")), "{loss} in {summary}");
}

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    let european = clean().replace(',', ";").replace('.', ",");
    let utf16 = format!("\u{feff}{}", clean().replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        european.clone(),
        format!("sep=;\n{european}"),
        european.replace(";1001", ";1.001").replace(';', "\t"),
        clean().replace(',', ";"),
        format!("\u{feff}{}", clean().replace('\n', "\r\n")),
        clean().replace('\n', "\r"),
        clean().replace(',', ", ").trim_end().into(),
        clean().replace('\n', ",\n\n  \n,,,,,\n"),
        clean().replace("NA", ""),
        clean().replacen("f1", "\"mean,\nin \"\"mm\"\"\"", 1),
        each_line(|_, line| format!("\"{}\"", line.replace(',', "\",\""))),
        format!("Survey; 2024\nRows,60\n\n{}", clean()),
        format!("Survey,,,,\nRows,60,,,\n,size,,shape,\n{}", clean()),
        format!("One, two, three, four, five, six words\n{}", clean()),
        headless(),
        format!("Survey\n{}", headless().replace('\n', ",\n")),
    ];
    let want = Folder::with(clean()).trained_predictions("").unwrap();
    assert!(want.lines().count() == 60 && want.lines().any(|line| !want.starts_with(line)));
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(
            Folder::with(&bytes).trained_predictions(""),
            Ok(want.clone()),
            "{:.99}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn columns_are_found_by_name_or_by_place() {
    let folder = Folder::with(clean());
    let want = folder.trained_predictions("").unwrap();
    let unlabelled = each_line(|_, line| line.split_once(',').unwrap().1.into());
    let reversed = each_line(|_, line| line.to_uppercase().rsplit(',').collect::<Vec<_>>().join(",") + ",note");
    for data in [unlabelled.split_once('\n').unwrap().1, &unlabelled, &reversed] {
        folder.write("data.csv", data);
        assert_eq!(folder.predictions(""), Ok(want.clone()), "{data:.99}");
    }
    folder.write("data.csv", clean().replace("f2", "other"));
    assert_refused(folder.predictions(""), "no column `f2`");
    folder.write("data.csv", "1,2\n3,4\n");
    assert_refused(folder.predictions(""), "the model has 4 features");

    let wider =
        Folder::with(each_line(
            |number, line| if number == 1 { format!("id,w,{line}") } else { format!("p{number},1,{line}") },
        ));
    assert_eq!(wider.trained_predictions("--label-column label --weight-column 1 --ignore-column name:id"), Ok(want));
}

#[test]
fn weights_change_the_model() {
    let folder = Folder::with("y,w,x\n1,3,0\n5,1,0\n");
    assert_eq!(
        folder.run("train --data data.csv --model model.txt --weight-column w").and(folder.predictions("")),
        Ok("2.0\n2.0\n".into())
    );
}

#[test]
fn an_ambiguous_mark_is_asked_for() {
    let folder = Folder::with("y;x\n1,234;1\n");
    let train = |flags| {
        folder.run(&format!("train --data data.csv --model model.txt {flags}")).and_then(|_| folder.predictions(""))
    };
    assert_refused(train(""), "`1,234` may be 1.234 or 1234");
    assert_eq!(train("--decimal point"), Ok("1234.0\n".into()));
    assert!(train("--decimal comma").unwrap().starts_with("1.23"));
}

#[test]
fn bad_data_is_an_error_with_its_line_and_keeps_the_old_model() {
    let spaced = |text: String| text.replace('\n', "\r\n\r\n");
    for (data, flags, words) in [
        (with_line(5, "cat,1,2,3,4"), "", "line 5: bad label: column `label`: `cat` is not a number"),
        (with_line(2, ",1,2,3,4"), "", "line 2: the label in column `label` is missing"),
        (with_line(9, "1e99,1,2,3,4"), "", "line 9: the label inf"),
        (
            spaced(with_line(5, "2,1,2,3,4")),
            "--objective multiclass --num-class 2",
            "line 9: the label 2 is not a class",
        ),
        (spaced(with_line(61, "1,2,3")), "", "line 121: the row has 3 cells"),
        (with_line(2, "1,2,3,4,5,6"), "", "line 2: the row has 6 cells"),
        (with_line(4, "1,\"2,3,4,5"), "", "line 4: the row has 2 cells, but the table has 5 columns; a quote"),
        (with_line(7, "1,2,#DIV/0!,4,5"), "", "line 7: column `f1`"),
        (with_line(7, "1,-2,3,4,5"), "--weight-column f0", "line 7: the weight -2"),
        (with_line(1, "cat,1.5,2,3,4"), "", "line 1: bad label"),
        (with_line(1, "1,2,3"), "", "line 1: the row has 3 cells"),
        (with_line(1, "0,1,2,3,4"), "", "--header"),
        (with_line(1, ",label,a,b,c"), "", "--label-column"),
        (clean(), "--label-column y", "`y`, which is not in the header"),
        (clean(), "--valid absent.csv", "absent.csv"),
        (clean(), "--plot absent/curve.svg", "cannot write absent/curve.svg"),
        (clean(), "--plot data.csv", "the same file"),
        (clean(), "--early-stopping-round 5", "needs --valid"),
        (clean(), "--objective multiclass --num-class 5000", "from 2 to 1024"),
        (clean(), "--metric mlogloss", "does not suit"),
        ("label,x\n".into(), "", "no rows"),
        (String::new(), "", "empty"),
        ("1,".repeat(20_000), "", "the limit is 16400"),
        (with_line(3, &"7".repeat(2 << 20)), "", "line 3 is longer than the limit"),
    ] {
        let folder = Folder::with(data);
        folder.write("model.txt", "old");
        assert_refused(folder.run(&format!("{TRAIN} {flags}")), words);
        assert_eq!((folder.read("model.txt").as_str(), fs::read_dir(&folder.0).unwrap().count()), ("old", 2));
    }
}

#[test]
fn a_truncated_model_is_an_error_with_its_line() {
    let folder = Folder::with(clean());
    let before = folder.trained_predictions("").unwrap();
    folder.write("model.txt", folder.read("model.txt").split_inclusive('\n').take(15).collect::<String>());
    assert_refused(folder.predictions(""), "model.txt: line 15: the model is truncated");
    assert_eq!(folder.read("out.csv"), before);
}

#[test]
fn every_objective_has_a_metric_that_suits_it() {
    let folder = Folder::with(clean());
    for (objective, metric) in [
        ("regression", "train rmse"),
        ("binary", "train logloss"),
        ("multiclass --num-class 2", "train mlogloss"),
        ("multiclassova --num-class 2", "train mlogloss"),
    ] {
        assert!(folder.run(&format!("{TRAIN} --objective {objective}")).unwrap().contains(metric), "{objective}");
    }
}

#[test]
fn a_header_of_years_is_asked_about_once() {
    let folder = Folder::with(with_line(1, "label,2020,2021,2022,2023"));
    assert_refused(folder.run(TRAIN), "--header true");
    folder.run(&format!("{TRAIN} --header true")).unwrap();
    assert_eq!(folder.predictions(""), Folder::with(clean()).trained_predictions(""));
}
