//! Tables as people save them, and broken ones.

use super::*;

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

    let text = fixture_text("digits_test.csv");
    let labels: Vec<usize> = text.lines().skip(1).map(|line| line[..1].parse().unwrap()).collect();
    let chance = |(line, &label): (&str, &usize)| line.split(',').nth(label).unwrap().parse::<f64>().unwrap();
    let loss = -predictions.lines().zip(&labels).map(chance).map(f64::ln).sum::<f64>() / labels.len() as f64;
    assert_eq!(predictions.lines().count(), labels.len());
    assert!(loss < 0.2 && summary.contains(&format!("valid multi_logloss {loss:.6}")), "{loss} in {summary}");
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
        clean().replace('\n', ",\n\n  \n"),
        clean().replace(',', " "),
        each_line(|_, line| format!("  {} ", line.replace(',', " \t "))),
        format!("# {}", clean().replace(',', " ")),
        format!("# Made by hand, in 2024\n{}", headless()),
        european.replace(';', " "),
        each_line(|number, line| if number == 1 { line.into() } else { line.replacen(',', ",$", 1) }),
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
        (with_line(4, "1,\"2,3,4,5"), "", "line 4: a quote is not closed"),
        (with_line(4, "1,2,3,4,\"5") + &"1,2,3,4,5\n".repeat(200_000), "", "line 4: a quote is not closed"),
        ("1 0:1\n0 1:x\n1 1:2\n".into(), "", "line 2: `1:x` is not an index, a colon and a number"),
        ("1 0:1\n0 99999999:1\n".into(), "", "limit of 16384 features"),
        ("1 0:1\n0:1\n".into(), "", "line 2: the row has no label"),
        (with_line(7, "1,2,#DIV/0!,4,5"), "", "line 7: column `f1`"),
        (with_line(7, "1,-2,3,4,5"), "--weight-column f0", "line 7: the weight -2"),
        (with_line(1, "cat,1.5,2,3,4"), "", "line 1 may be the header or a row"),
        (with_line(1, "cat,1.5,2,3,4"), "--header false", "line 1: bad label"),
        ("1 0:1\n0 1:1 1:2\n".into(), "", "line 2: the index 1 occurs twice"),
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

#[test]
fn libsvm_and_spaces_give_the_clean_result() {
    let folder = Folder::samples();
    assert_says(folder.train("spaces.txt"), &[CLEAN_LOSS]);
    assert_says(folder.train("sparse.svm --valid sparse.svm"), &[CLEAN_LOSS, "features: 3"]);
    let want = folder.predict("m.txt", "sparse.svm");
    folder.rewrite("sparse.svm", "other.svm", |_, line| {
        let pairs: Vec<&str> = line.split(' ').skip(1).collect();
        format!("{} 7:1# no label", pairs.into_iter().rev().collect::<Vec<_>>().join("\t"))
    });
    assert_eq!(folder.predict("m.txt", "other.svm"), want);
    assert_says(folder.run("predict --model m.txt --data other.svm --output p.csv"), &["indices from 3 on"]);
}

#[test]
fn no_row_is_dropped_without_a_word() {
    let folder = Folder::samples();
    assert_says(folder.train("no-header-text.csv ignore_column=1,2,3"), &["60 rows", "`Column_0`"]);
    assert_eq!(folder.last_trees(), folder.trees("no-header-text.csv ignore_column=1,2,3 --header false"));

    folder.write("data.csv", format!("Survey\n{},,,\n,,,\n", folder.read("clean.csv")));
    assert_says(folder.train("data.csv"), &[CLEAN_LOSS, "line 1 is taken as a title", "line 63: a row of empty cells"]);
    folder.rewrite("text-columns.csv", "data.csv", |number, line| match number {
        5 => line.replace("ash", "\"ash"),
        8 => format!("{line}\""),
        _ => line.into(),
    });
    assert_refused(folder.train("data.csv"), "line 5: a quoted cell holds lines that look like rows");
    assert_says(folder.train("data.csv --quotes false"), &["60 rows"]);
    assert_eq!(folder.predict("m.txt", "data.csv").len(), 60);
    assert_says(folder.train("data.csv --quotes true"), &["57 rows"]);
}

#[test]
fn every_row_gets_a_prediction() {
    let folder = Folder::samples();
    folder.train("clean.csv").unwrap();
    let got = folder.predict("m.txt", "empty-row.csv");
    assert!(got.len() == 5 && got[1] == got[3], "{got:?}");
    folder.write("data.csv", ",,\n3.2,1.5,6.5\n,,\n");
    assert_eq!(folder.predict("m.txt", "data.csv"), [got[1], got[0], got[1]]);

    // Below a table that has more than features, they are a spreadsheet's empty rows.
    folder.write("data.csv", "id,a,b,c\n,,,\n7,3.2,1.5,6.5\n,,,\n,,,\n");
    assert_eq!(folder.predict("m.txt", "data.csv"), [got[1], got[0]]);
    folder.write("data.csv", "Survey,,\n,,\n3.2,1.5,6.5\n,,\n3.2,1.5,6.5\n");
    assert_eq!(folder.predict("m.txt", "data.csv"), [got[0], got[1], got[0]]);
}

#[test]
fn numbers_keep_their_value_however_they_are_written_and_held() {
    let plain = ["0", "254", "255", "-1", "0.1", "-21474836.48", "2147483648", "1e-9", "0.30000000000000004", "1e30"];
    let dressed = [("12.5%", "0.125"), ("(3.5)", "-3.5"), ("-$1,250.50", "-1250.5"), ("7.25 €", "7.25"), ("−2", "-2")];
    for (text, value) in plain.map(|text| (text, text)).into_iter().chain(dressed) {
        // The threshold lies midway between the two values.
        let value: f64 = value.parse().unwrap();
        let other = if value == 0.0 { 1.0 } else { 2.0 * value };
        let folder = Folder::with(format!("y,x\n{}", format!("0,\"{text}\"\n1,{other:e}\n").repeat(5)));
        let trees = folder.trees("data.csv");
        let threshold: f64 = trees.lines().find_map(|line| line.strip_prefix("threshold=")).unwrap().parse().unwrap();
        let want = if value == 0.0 { 1e-35f32.into() } else { value.midpoint(other).next_up() };
        assert_eq!(threshold, want, "{text}");
    }
}

#[test]
fn a_column_keeps_its_values_as_they_outgrow_bytes_and_short_decimals() {
    let cells = ["7", "", "255", "-0.25", "", "7", "0.00001", "", "255"];
    let labels = [1, 2, 3, 4, 2, 1, 5, 2, 3];
    // Its rows are more than are fetched at a time, so a fetch starts within each form.
    let rows = cells.iter().zip(labels).map(|(cell, label)| format!("{label},{cell}\n").repeat(6000));
    let folder = Folder::with(format!("y,x\n{}", rows.collect::<String>()));
    folder.train("data.csv --objective regression --learning-rate 1 --num-iterations 1").unwrap();
    let want: Vec<f64> = labels.iter().flat_map(|&label| [f64::from(label); 6000]).collect();
    assert_close(&folder.predict("m.txt", "data.csv"), &want, 1e-4, "predictions");
}

#[test]
fn a_file_of_many_chunks_is_read_as_one() {
    // Quoted line ends lie all over it, and one column starts late.
    let row = |row: usize| {
        let late = if row < 20_000 { "" } else { ["p", "q"][row / 5 % 2] };
        format!("{},\"{}\",{late}\n", row % 3 + usize::from(late == "q"), ["a\n\"\"b\"\",", "c\n", "d\n\ne"][row % 3])
    };
    let text = format!("y,kind,late\n{}", (0..30_000).map(row).collect::<String>());
    let folder = Folder::with(&text);
    let flags = "data.csv --objective regression --learning-rate 1";
    assert_says(folder.train(flags), &["30000 rows", "`kind` (3 texts), `late` (2 texts)", "rmse 0.000000"]);
    let want: Vec<f64> = (0..30_000).map(|index| row(index)[..1].parse().unwrap()).collect();
    assert_close(&folder.predict("m.txt", "data.csv"), &want, 1e-6, "predictions");
    folder.write("data.csv", format!("{text}x,c,p\n"));
    assert_refused(folder.train(flags), &format!("line {}: bad label", text.lines().count() + 1));
}
