use crate::common::*;
use warpline::Device;
use warpline_boost::{Dataset, Error, Layout, Model, train};

const SMALL: &str = "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\nmax_feature_idx=1\n\
    objective=regression\nfeature_names=f0 f1\nfeature_infos=none none\n\nTree=0\nnum_leaves=3\nnum_cat=0\n\
    leaf_value=-0.5 0.25 0.75\nsplit_feature=1 0\nthreshold=2.5 -1.5\ndecision_type=2 8\nleft_child=-1 -2\n\
    right_child=1 -3\n\nend of trees\n";

#[test]
fn predicts_as_lightgbm_does_from_its_models() {
    for case in cases("trees.json", "cases") {
        let model: Model = case["model"].as_str().unwrap().parse().unwrap();
        assert_eq!(model.to_string().parse::<Model>().unwrap(), model);
        for device in devices() {
            let (query, name) = (list(&case["query"]), case["name"].to_string());
            assert_close(&model.predict_raw(&device, &query).unwrap(), &list(&case["raw"]), [1e-12; 2], &name);
            assert_close(&model.predict(&device, &query).unwrap(), &list(&case["predicted"]), [1e-12; 2], &name);
        }
    }
}

#[test]
fn missing_values_go_where_the_decision_type_says() {
    let predict = |text: &str, row: [f64; 2]| text.parse::<Model>().unwrap().predict(&Device::cpu(), &row).unwrap()[0];
    assert_eq!(SMALL.parse::<Model>().unwrap().to_string(), SMALL);
    assert_eq!(predict(SMALL, [-9.0, f64::NAN]), -0.5);
    assert_eq!(predict(SMALL, [f64::NAN, 3.0]), 0.75);
    assert_eq!(predict(&SMALL.replace("=2 8", "=2 10"), [f64::NAN, 3.0]), 0.25);
    assert_eq!(predict(&SMALL.replace("=2 8", "=4 8"), [-9.0, 0.0]), 0.25);
    assert_eq!(predict(&format!("\u{feff}{}", SMALL.replace('\n', "\r\n")), [-1.5, 3.0]), 0.25);
}

#[test]
fn damage_is_reported_with_its_line() {
    for (from, to, line, words) in [
        ("right_child=1 -3", "right_child=1 0", 19, "cycle"),
        ("left_child=-1 -2\nright_child=1 -3", "left_child=-1 1\nright_child=-2 -3", 18, "cycle"),
        ("left_child=-1 -2", "left_child=-1 -4", 18, "a node of this tree"),
        ("split_feature=1 0", "split_feature=2 0", 15, "one of the features"),
        ("threshold=2.5 -1.5", "threshold=2.5", 16, "needs 2"),
        ("0.25", "nan", 14, "finite"),
        ("decision_type=2 8", "decision_type=1 8", 17, "numerical"),
        ("decision_type=2 8\n", "", 11, "no `decision_type`"),
        ("num_cat=0", "num_cat=3", 13, "from 0 to 2"),
        ("num_cat=0", "num_cat=1", 11, "no `cat_boundaries`"),
        ("label_index=0", "class_names=a%2", 5, "damaged"),
        ("num_leaves=3", "num_leaves=99999999999", 12, "131072"),
        ("Tree=0", "Tree=1", 11, "Tree=0"),
        ("=regression", "=multiclass num_class:2", 7, "2 classes"),
        ("=regression", "=cox", 7, "cox"),
        ("\nend of trees\n", "", 19, "truncated"),
    ] {
        let outcome = SMALL.replace(from, to).parse::<Model>();
        assert!(matches!(outcome, Err(Error::Model { line: found, .. }) if found == line), "{to}: {outcome:?}");
        assert_refused(outcome, words);
    }
}

#[test]
fn no_truncated_model_is_accepted() {
    assert!((0..SMALL.len() - 1).all(|len| SMALL[..len].parse::<Model>().is_err()));
}

#[test]
fn the_models_of_every_release_open_whole() {
    for case in cases("models.json", "cases") {
        let name = case["name"].as_str().unwrap();
        let model: Model = fixture_text(&format!("models/{name}")).parse().unwrap();
        assert_eq!(model.feature_names(), ["f0", "f1", "f2", "f3"]);
        let predicted = model.predict(&Device::cpu(), &list(&case["query"])).unwrap();
        assert_close(&predicted, &list(&case["predicted"]), [1e-12; 2], name);
        assert_eq!(model.to_string(), fixture_text(&format!("models/{name}")), "{name}");
    }
}

#[test]
fn a_model_of_the_second_format_opens_whole() {
    let text = fixture_text("models/format-2-columns.txt");
    let model: Model = text.parse().unwrap();
    assert_eq!(model.layout().classes, ["fig", "plum", "sweet pear"]);
    assert_eq!(model.layout().categories[&0], ["Löss", "clay", "red loam"]);
    assert_eq!(model.to_string(), text);
}

#[test]
fn lightgbms_other_models_predict_and_keep_their_objective() {
    let line = |text: &str, key: &str| text.lines().find(|line| line.starts_with(key)).map(str::to_owned);
    for case in cases("foreign.json", "cases") {
        let (text, name) = (case["model"].as_str().unwrap(), case["name"].to_string());
        let model: Model = text.parse().unwrap();
        assert_eq!(model.to_string().parse::<Model>().unwrap(), model);
        for key in ["objective=", "feature_names=", "feature_infos=", "cat_threshold="] {
            assert_eq!(line(&model.to_string(), key), line(text, key), "{name}");
        }
        assert_eq!(values(&model.to_string(), "shrinkage"), values(text, "shrinkage"));
        for device in devices() {
            assert_close(
                &model.predict(&device, &list(&case["query"])).unwrap(),
                &list(&case["predicted"]),
                [1e-12; 2],
                &name,
            );
        }
    }
}

#[test]
fn damaged_sets_of_categories_are_refused() {
    let text = cases("foreign.json", "cases")[0]["model"].as_str().unwrap().to_owned();
    for (from, to, words) in [
        ("threshold=0 ", "threshold=1 ", "1 is not one of the sets"),
        ("threshold=0 ", "threshold=-1 ", "-1 is not one of the sets"),
        ("cat_boundaries=0 1", "cat_boundaries=2 1", "must not fall"),
        ("cat_boundaries=0 1", "cat_boundaries=0 99999999999", "`cat_threshold` has 1 values"),
    ] {
        assert_refused(text.replacen(from, to, 1).parse::<Model>(), words);
    }
}

#[test]
fn categorical_features_that_lightgbm_named_are_written_by_index() {
    let text = cases("foreign.json", "cases")[0]["model"].as_str().unwrap().to_owned()
        + "\nparameters:\n[eta: 1]\n[data: ]\n[categorical_feature: name:colour]\n\nend of parameters\n";
    let written = text.parse::<Model>().unwrap().to_string();
    assert!(
        written.ends_with("parameters:\n[eta: 1]\n[data: ]\n[categorical_feature: 1]\n\nend of parameters\n"),
        "{written}"
    );
}

#[test]
fn a_trained_model_records_its_parameters_importances_and_rates() {
    let (features, labels) = random_table(1, 500, 3);
    let data = Dataset::new(&features, &labels).unwrap().with_categorical_features(&[1]).unwrap();
    let config = configured("objective=mae reg_sqrt=true eta=0.5 lambda=3 num_trees=3");
    let model = train(&Device::best().unwrap(), &config, &data).unwrap();
    let (text, splits) = (model.to_string(), model.split_importance());
    assert_eq!(text.parse::<Model>().unwrap(), model);
    assert_eq!(values(&text, "shrinkage"), [1.0, 0.5, 0.5]);
    let importance = format!("Column_0={}", splits[0]);
    for line in [
        "objective=regression_l1 sqrt",
        "[objective: regression_l1]",
        "[reg_sqrt: 1]",
        "[lambda_l2: 3]",
        "[categorical_feature: 1]",
        &importance,
    ] {
        assert!(text.lines().any(|own| own == line), "{line}");
    }
    let (on, gains) = (values(&text, "split_feature"), values(&text, "split_gain"));
    let of_first: Vec<f64> =
        on.iter().zip(gains).filter(|&(&feature, _)| feature == 0.0).map(|(_, gain)| gain).collect();
    assert_eq!((splits[0], model.gain_importance()[0]), (of_first.len(), of_first.iter().sum()));
}

#[test]
fn any_text_survives_in_a_layout() {
    let texts =
        ["", " ", "%", "%20", "a=b=c", "x\nTree=0", "end of trees", "\r\0\"", "größe\u{a0}\u{2028}"].map(String::from);
    let (mut model, mut layout) = (SMALL.parse::<Model>().unwrap(), Layout::default());
    (layout.label_index, layout.other_columns, layout.label_name) = (3, vec![0, 4], Some(texts[5].clone()));
    (layout.classes, layout.categories) = (texts.to_vec(), [(0, Vec::new()), (1, texts.to_vec())].into());
    layout.notes.insert(texts[4].clone(), texts.to_vec());
    model.set_layout(layout.clone()).unwrap();
    let text = model.to_string();
    assert_eq!(text.parse::<Model>().unwrap().layout(), &layout);
    // LightGBM refuses a line with two.
    assert!(text.contains("\nlabel_index=3\n") && text.lines().all(|line| line.matches('=').count() < 2));
    layout.categories.insert(2, Vec::new());
    assert_refused(model.set_layout(layout), "feature 2");
}
