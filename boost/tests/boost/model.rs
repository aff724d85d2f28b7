use crate::common::*;
use warpline::Device;
use warpline_boost::{Error, Model};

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
        ("num_cat=0", "num_cat=1", 13, "categorical"),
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
