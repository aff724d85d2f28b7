//! Models that the program reads, resumes and writes. The figures are LightGBM's.

use super::*;

#[test]
fn lightgbm_s_models_predict_as_they_do_there() {
    let folder = Folder::samples();
    for (model, data, first) in [
        ("lgb-categorical.txt", "coded.csv", 0.530634),
        ("lgb-equals.txt", "equals.csv", 0.345845),
        ("lgb-custom.txt", "amounts.csv", 0.395625),
        ("lgb-l1-sqrt.txt", "amounts.csv", 2.867665),
        ("lgb-xentlambda.txt", "clean.csv", 0.340872),
    ] {
        assert_close(&folder.predict(model, data)[..1], &[first], 1e-6, model);
    }
}

#[test]
fn huge_values_are_split() {
    let folder = Folder::samples();
    folder.train("huge.csv").unwrap();
    let got = folder.predict("m.txt", "huge.csv");
    assert_close(&[got[0], got[39]], &[0.179, 0.821], 1e-3, "chances");
}

#[test]
fn a_model_has_its_importances_and_parameters() {
    let folder = Folder::samples();
    let (log, trees) = (folder.train("clean.csv"), folder.last_trees());
    let features: String = trees.lines().filter_map(|line| line.strip_prefix("split_feature=")).collect();
    let [a, b, c] = ['0', '1', '2'].map(|feature| features.matches(feature).count());
    assert_says(log, &[&format!("most important: `a` (70.5% of the gain, {a} splits), `b` (27.3%")]);
    let importances = format!("feature_importances:\na={a}\nb={b}\nc={c}\n");
    assert_says(Ok(folder.read("m.txt")), &[&importances, "[objective: binary]"]);
}

#[test]
fn training_resumes_after_the_trees_of_a_model() {
    let folder = Folder::samples();
    for (data, objective) in [
        ("clean.csv", "--objective binary --sigmoid 0.5"),
        ("labels-1-2.csv", "--objective binary"),
        ("text-columns.csv", "--objective binary"),
        ("species.csv", "--objective multiclassova"),
        ("amounts.csv", "--objective huber --alpha 0.3"),
    ] {
        folder.train(&format!("{data} {objective} --num-iterations 20")).unwrap();
        let want = folder.predict("m.txt", data);
        let first = folder.trees(&format!("{data} {objective}"));
        let first_predictions = folder.predict("m.txt", data);
        let resume =
            format!("train --data {data} --valid {data} --input-model m.txt --model m.txt num_trees=10 min_data=5");
        assert_says(folder.run(&resume), &["round 11:", "round 20:"]);
        assert!(folder.last_trees().starts_with(&first), "{data}");
        assert_close(&folder.predict("m.txt", data), &want, 1e-6, data);
        assert_eq!(folder.predict("m.txt", &format!("{data} --num-iteration-predict 10")), first_predictions);
    }
}

#[test]
fn resuming_keeps_the_codes_of_old_texts_and_adds_new_ones() {
    let folder = Folder::samples();
    folder.train("text-columns.csv").unwrap();
    let want = folder.predict("m.txt", "text-columns.csv");
    folder.write("data.csv", folder.read("text-columns.csv").replace("blue", "aqua"));
    assert_says(folder.train("data.csv --input-model m.txt"), &["`colour` (5 texts)"]);
    assert_eq!(folder.predict("m.txt", "text-columns.csv --num-iteration-predict 10"), want);
    assert_refused(folder.train("clean.csv --input-model m.txt"), "no column `size`");
}

#[test]
fn the_other_objectives_train_with_their_own_metrics() {
    let folder = Folder::samples();
    for objective in ["regression_l1", "huber", "quantile", "poisson", "tweedie"] {
        let log = folder.train(&format!("amounts.csv --objective {objective}")).unwrap();
        let value = |line: &str| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap();
        let losses: Vec<f64> = log.lines().filter(|line| line.starts_with("round ")).map(value).collect();
        assert!(losses.len() == 10 && losses.is_sorted_by(|a, b| a > b), "{log}");
    }
}

#[test]
fn pandas_categories_are_read_as_their_values() {
    let folder = Folder::samples();
    folder.write("numbers.csv", "pclass\n1\n2.0\n3\n");
    folder.write("texts.csv", "colour\nblue\ngreen\nred\n");
    assert_close(&folder.predict("lgb-pandas.txt", "numbers.csv"), &[10.0, 20.0, 30.0], 1e-6, "numbers");
    assert_close(&folder.predict("lgb-pandas-text.txt", "texts.csv"), &[10.0, 20.0, 30.0], 1e-6, "texts");

    folder.write("m.txt", folder.read("lgb-pandas.txt").replace("[[1, 2, 3]]", "[[1, 2, 3], [4, 5]]"));
    assert_refused(folder.try_predict("numbers.csv"), "pandas_categorical line does not fit");
}

#[test]
fn resuming_keeps_all_of_lightgbm_s_trees() {
    let folder = Folder::samples();
    folder.write("data.csv", repeated("y,pclass", &["11,1", "22,2", "33,3"]));
    folder.fit("data.csv --input-model lgb-pandas.txt").unwrap();
    folder.assert_predicts("data.csv", &[11.0, 22.0, 33.0]);
    let lines = [
        "internal_value=20.0 25.0\n",
        "internal_weight=120.0 80.0\n",
        "leaf_weight=40.0 40.0 40.0\n",
        "\npandas_categorical:[[1, 2, 3]]\n",
    ];
    assert_says(Ok(folder.read("m.txt")), &lines);
}

/// The files `format-N*` are models of earlier releases, and what those releases predicted with them.
#[test]
fn models_of_earlier_formats_predict_as_they_did() {
    let folder = Folder::samples();
    folder.write("cancer.csv", fixture_text("breast_cancer_test.csv"));
    folder.write("format-1.txt", fixture_text("models/0.1-multiclass.txt"));
    folder.write("format-2.txt", fixture_text("models/format-2-columns.txt"));
    folder.write("bare.csv", folder.read("orchard.csv").split_once('\n').unwrap().1);
    for (model, data) in [("format-1", "cancer.csv"), ("format-2", "orchard.csv"), ("format-2", "bare.csv")] {
        let want = folder.read(&format!("{model}-predictions.csv"));
        let want: Vec<f64> = want.split_terminator([',', '\n']).map(|value| value.parse().unwrap()).collect();
        assert_close(&folder.predict(&format!("{model}.txt"), data), &want, 1e-12, data);
    }
    assert_says(folder.fit("orchard.csv --input-model format-2.txt"), &["round 4:", "0 = `fig`"]);
}
