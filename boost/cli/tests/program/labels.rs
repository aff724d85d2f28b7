//! Labels that are texts, or numbers that the objective would not tell apart.

use super::*;

#[test]
fn two_labels_of_any_kind_are_the_classes_of_binary() {
    let folder = Folder::samples();
    let want = folder.trees("clean.csv");
    folder.write("signs.csv", folder.read("clean.csv").replace("\n0,", "\n-1,"));
    folder.write("none.csv", folder.read("yes-no.csv").replace("\nno,", "\nNone,"));
    folder.write("digits.csv", folder.read("yes-no.csv").replace("\nno,", "\n9,").replace("\nyes,", "\n10.0,"));
    for data in ["yes-no.csv", "labels-1-2.csv", "signs.csv", "none.csv", "digits.csv"] {
        assert_says(folder.train(&format!("{data} --valid {data}")), &[&format!("valid {CLEAN_LOSS}")]);
        assert_eq!(folder.last_trees(), want, "{data}");
    }
    assert_says(folder.train("yes-no.csv"), &["classes 0 = `no` (", "1 = `yes` ("]);
    assert_says(folder.run("predict --model m.txt --data clean.csv --output p.csv"), &["for `yes`, against `no`"]);
}

#[test]
fn texts_are_classes_in_sorted_order_and_choose_the_objective() {
    let folder = Folder::samples();
    let mut species: Vec<String> =
        folder.read("species.csv").lines().skip(1).map(|line| line[..line.find(',').unwrap()].into()).collect();
    species.sort();
    species.dedup();
    folder.rewrite("species.csv", "data.csv", |_, line| {
        let (name, rest) = line.split_once(',').unwrap();
        format!(
            "{},{rest}",
            species.iter().position(|other| other == name).map_or(name.into(), |code| code.to_string())
        )
    });
    let want = folder.trees("data.csv --objective multiclass --num-class 3");
    assert_eq!(folder.trees("species.csv --objective multiclass --num-class 3"), want);
    assert_eq!(folder.trees("species.csv --objective multiclass"), want);
    let unaided = "train --model m.txt --num-iterations 10 --min-data-in-leaf 5 --data";
    assert_says(folder.run(&format!("{unaided} species.csv")), &["objective: multiclass"]);
    assert_eq!(folder.last_trees(), want);
    assert_says(folder.run(&format!("{unaided} yes-no.csv")), &[CLEAN_LOSS]);
}

#[test]
fn labels_that_do_not_suit_are_named() {
    let folder = Folder::samples();
    folder.write("other.csv", folder.read("yes-no.csv").replacen("\nyes,", "\nmaybe,", 1));
    folder.write("gap.csv", folder.read("yes-no.csv").replacen("\nno,", "\n,", 1));
    folder.write("three.csv", folder.read("labels-1-2.csv").replacen("\n1,", "\n3,", 1));
    for (flags, words) in [
        ("species.csv", "binary needs 2 classes, but the labels are `fern`, `moss`"),
        ("species.csv --objective multiclass --num-class 4", "num_class is 4, but the 3 labels"),
        ("yes-no.csv --objective regression", "regression needs numbers, but the labels are `no`, `yes`"),
        ("yes-no.csv --valid other.csv", "`maybe` is not one of the classes `no`, `yes`"),
        ("labels-1-2.csv --valid clean.csv", "`0` is not one of the classes `1`, `2`"),
        ("clean.csv --valid labels-1-2.csv", "`2` is not one of the classes `0`, `1`"),
        ("amounts.csv --objective multiclass", "without --num-class, the labels must be at most 1024 whole numbers"),
        ("valid-id.csv", "name the label with --label-column"),
        ("gap.csv", "line 2: the label in column `label` is missing; --skip-unlabelled"),
        ("three.csv", "they are 1, 2, 3"),
        ("clean.csv --valid one-class.csv --metric auc --early-stopping-round 3", "one-class.csv: "),
        ("clean.csv --valid one-class.csv --metric auc", "class"),
    ] {
        assert_refused(folder.train(flags), words);
    }
    assert_says(folder.train("one-class.csv"), &["every label is 1"]);
}

#[test]
fn true_and_false_are_classes_unless_the_objective_needs_numbers() {
    let folder = Folder::with(repeated("y,x", &["False,0", "True,1", "FALSE,0", "true,1"]));
    assert_says(folder.fit("data.csv --valid data.csv"), &["objective: binary", "0 = `False` (30 rows)"]);
    folder.assert_predicts("data.csv", &[0.0, 1.0, 0.0, 1.0]);
    assert_says(folder.fit("data.csv --valid data.csv --objective regression"), &["from 0 to 1"]);
    folder.assert_predicts("data.csv", &[0.0, 1.0, 0.0, 1.0]);
}

#[test]
fn numbers_are_classes_in_their_own_order() {
    let folder = Folder::with(repeated("y,x", &["10,0", "-1,1", "2,2"]));
    for flags in ["", "--num-class 3"] {
        folder.fit(&format!("data.csv --valid data.csv --objective multiclass {flags}")).unwrap();
        folder.assert_predicts("data.csv", &[0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0]);
    }
    // As in LightGBM, a class of `num_class` need not occur.
    folder.write("data.csv", repeated("y,x", &["0,0", "2,1"]));
    folder.fit("data.csv --objective multiclass --num-class 3").unwrap();
    folder.assert_predicts("data.csv", &[1.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
}

#[test]
fn rows_with_no_label_are_skipped_with_their_weights() {
    let folder = Folder::samples();
    let want = folder.trees("weighted.csv");
    let with_gaps = |gap: &'static str| {
        move |number, line: &str| if number % 9 == 0 { format!("{gap}\n{line}") } else { line.into() }
    };
    folder.rewrite("weighted.csv", "data.csv", with_gaps("NA,1,2,3"));
    folder.rewrite("weighted.csv.weight", "data.csv.weight", with_gaps("50"));
    assert_says(folder.train("data.csv --skip-unlabelled"), &["60 rows", "the first of 6 such rows"]);
    assert_eq!(folder.last_trees(), want);
}

#[test]
fn an_area_under_a_curve_needs_classes() {
    let folder = Folder::with(repeated("y,x", &["1.5,0", "20,1", "7,2"]));
    assert_refused(folder.fit("data.csv --metric auc"), "auc needs classes, but the labels are amounts for regression");
    folder.write("data.csv", repeated("y,x", &["0,0", "1,1"]));
    assert_says(folder.fit("data.csv --metric auc"), &["objective: regression", "auc 1.000000"]);
}

#[test]
fn a_word_for_no_label_points_to_missing() {
    let folder = Folder::with(repeated("y,x", &["1,0", "2,1", "3,2", "tbd,3"]));
    assert_refused(folder.fit("data.csv --skip-unlabelled"), "name it with --missing");
    assert_says(folder.fit("data.csv --skip-unlabelled --missing tbd"), &["45 rows"]);
}
