//! Weights, initial scores and groups. The figures are LightGBM's.

use super::*;

#[test]
fn the_files_beside_a_table_are_read() {
    let folder = Folder::samples();
    for (data, flags, words) in [
        ("weighted.csv", "", "logloss 0.115649\n"),
        ("offset.csv", "", "logloss 0.116850\n"),
        ("ranked.csv", "--objective regression --metric ndcg@5", "ndcg@5 1.000000\n"),
    ] {
        let phrases = [&format!("train {words}"), &format!("valid {words}"), &format!("with {data}.")];
        assert_says(
            folder.train(&format!("{data} --valid {data} {flags} --training-metric")),
            &phrases.map(String::as_str),
        );
    }
    folder.write(
        "offset.csv.init",
        format!("\u{feff}score\r\n{}", folder.read("offset.csv.init").replace('.', ",").replace('\n', "\r\n")),
    );
    assert_says(folder.train("offset.csv"), &["logloss 0.116850\n"]);
}

#[test]
fn each_class_has_an_initial_score() {
    let folder = Folder::samples();
    let score = |line: &str| {
        if line.starts_with("fern") {
            "9\t0\t0\n"
        } else if line.starts_with("moss") {
            "0 9 0\n"
        } else {
            "0,0,9\n"
        }
    };
    folder.write("species.csv.init", folder.read("species.csv").lines().skip(1).map(score).collect::<String>());
    assert_says(folder.train("species.csv --objective multiclass"), &["round 1: train mlogloss 0.000"]);
}

#[test]
fn a_companion_that_does_not_fit_is_refused() {
    for (ending, text, words) in [
        ("weight", "1\n2\n", "clean.csv.weight: there are 2 lines of numbers, but the table has 60 rows"),
        ("weight", "1\n-2\n", "clean.csv.weight: line 2: -2 is not a weight"),
        ("init", "1\nx\n", "clean.csv.init: line 2: `x` is not a number"),
        ("init", "1 2\n", "line 1 has 2 numbers, not 1"),
        ("query", "30\n29\n", "the groups of clean.csv.query have 59 rows, but the table has 60"),
        ("query", "30\n1e30\n", "but the table has 60"),
        ("query", "1.5\n", "1.5 is not a number of rows"),
    ] {
        let folder = Folder::samples();
        folder.write(&format!("clean.csv.{ending}"), text);
        assert_refused(folder.train("clean.csv"), words);
    }
    assert_refused(Folder::samples().train("weighted.csv --model weighted.csv.weight"), "the same file");
}

#[test]
fn groups_come_from_a_file_a_column_or_qid() {
    let folder = Folder::samples();
    assert_says(
        folder.train("ranked.csv --objective lambdarank --eval-at 1,3"),
        &["in 6 groups", "\ntrain ndcg@1 ", "\ntrain ndcg@3 "],
    );
    let want = folder.last_trees();
    folder.rewrite("ranked.csv", "data.csv", |number, line| format!("{line},q{}", (number - 1) / 10));
    folder.rewrite("ranked.csv", "data.svm", |number, line| {
        let cells: Vec<&str> = line.split(',').collect();
        format!("{} qid:{} 0:{} 1:{} 2:{}", cells[0], (number - 1) / 10, cells[1], cells[2], cells[3])
    });
    assert_eq!(folder.trees("data.csv --objective lambdarank group_column=3 --valid data.csv"), want);
    assert_eq!(folder.trees("data.svm --objective lambdarank"), want);
    folder.write("data.csv", folder.read("data.csv").replace("q5", "q0"));
    assert_refused(
        folder.train("data.csv --objective lambdarank group_column=3"),
        "line 51: the query `q0` has rows further up",
    );
    assert_refused(folder.train("clean.csv --objective lambdarank"), "clean.csv: ranking needs groups");
    assert_refused(
        folder.train("ranked.csv --objective lambdarank --valid spaces.txt"),
        "spaces.txt: ranking needs groups",
    );
    assert_says(folder.train("clean.csv --metric ndcg@5"), &["all rows are ranked as one"]);
}
