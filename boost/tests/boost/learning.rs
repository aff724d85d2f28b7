//! Categories, samples, groups, initial scores, the objectives that need them, and resuming.

use crate::common::*;
use serde_json::Value;
use warpline::Device;
use warpline_boost::{Alone, Config, Dataset, Model, Result, Trainer, objective, train};

fn trainer(device: &Device, config: &Config, data: &Dataset) -> Result<Trainer<'static>> {
    Trainer::new(device, config, objective::from_config(config)?, data, &Alone)
}

fn resumed(config: &Config, data: &Dataset, model: Model) -> Result<Trainer<'static>> {
    Trainer::resume(&Device::best()?, config, objective::from_config(config)?, data, &Alone, model)
}

#[test]
fn learns_what_lightgbm_learns() {
    let table: Value = serde_json::from_str(&fixture_text("learning.json")).unwrap();
    let features: Vec<f64> = list(&table["x"]);
    for case in cases("learning.json", "cases") {
        let (config, name) = (config(&case["params"]), case["name"].to_string());
        let mut data = Dataset::new(&features, &list(&table[case["label"].as_str().unwrap()])).unwrap();
        for extra in case["uses"].as_array().unwrap() {
            data = match extra.as_str().unwrap() {
                "weights" => data.with_weights(&list(&table["weights"])),
                "scores" => data.with_initial_scores(&list(&table["scores"])),
                "groups" => data.with_groups(&list(&table["groups"])),
                _ => data.with_categorical_features(&[2, 3, 4]),
            }
            .unwrap();
        }
        // LightGBM's lambdarank looks its logistic function up in a table.
        let tolerance = [0.0, if config.objective == "lambdarank" { 1e-4 } else { 1e-6 }];
        for device in devices() {
            let mut trainer = trainer(&device, &config, &data).unwrap();
            trainer.validate_on(&data).unwrap();
            assert!((0..config.num_iterations).all(|_| trainer.step().unwrap()));
            let metric = case["metric"].as_str().map(|name| name.parse().unwrap());
            let kept = metric
                .map(|metric| [trainer.training_metric(&metric).unwrap(), trainer.validation_metric(&metric).unwrap()]);
            let model: Model = trainer.into_model().to_string().parse().unwrap();
            assert_close(
                &model.predict_raw(&device, &features[..30 * 5]).unwrap(),
                &list(&case["raw"]),
                tolerance,
                &name,
            );
            if let Some(kept) = kept {
                assert_close(&kept, &[number(&case["value"]); 2], [1e-6, 0.0], &name);
            }
        }
    }
}

#[test]
fn resuming_gives_the_trees_of_one_run() {
    let (features, labels) = random_table(6, 1500, 6);
    let plain = Dataset::new(&features, &labels).unwrap();
    let (data, device) = (plain.clone().with_categorical_features(&[1]).unwrap(), Device::best().unwrap());
    let settings =
        "objective=multiclass num_class=3 num_leaves=5 bagging_fraction=0.5 bagging_freq=2 feature_fraction=0.7";
    let config = configured(&format!("{settings} num_iterations=6"));
    let whole = train(&device, &config, &data).unwrap();
    let mut start: Model = whole.to_string().parse().unwrap();
    start.truncate(3);
    start.set_feature_names(&["a", "b", "c", "d", "e", "f"]).unwrap();

    let mut trainer = resumed(&config, &plain, start).unwrap();
    trainer.validate_on(&plain).unwrap();
    assert!((0..3).all(|_| trainer.step().unwrap()));
    let loss = "mlogloss".parse().unwrap();
    assert_eq!(trainer.training_metric(&loss).unwrap(), trainer.validation_metric(&loss).unwrap());
    let model = trainer.into_model();
    assert_eq!((model.rounds(), model.feature_names()[5].as_str()), (6, "f"));
    let want = whole.predict_raw(&device, &features).unwrap();
    assert_close(&model.predict_raw(&device, &features).unwrap(), &want, [0.0, 1e-6], "resumed");

    assert_refused(resumed(&configured("objective=ova num_class=3"), &data, model.clone()), "`multiclass num_class:3`");
    let narrow = Dataset::new(&features[..1500], &labels).unwrap();
    assert_refused(resumed(&config, &narrow, model), "expected 6 features");
}

#[test]
fn a_sample_without_a_split_does_not_end_training() {
    // Only the first feature tells the labels apart.
    let features: Vec<f64> = (0..128).flat_map(|row| [0, 1, 2].map(|bit| f64::from(row >> bit & 1))).collect();
    let labels: Vec<f32> = (0..128).map(|row| f32::from(row % 2 == 1)).collect();
    let config = configured("feature_fraction=0.3 num_iterations=20");
    let model = train(&Device::best().unwrap(), &config, &Dataset::new(&features, &labels).unwrap()).unwrap();
    assert_eq!((model.rounds(), &model.split_importance()[1..]), (20, &[0, 0][..]));
}

#[test]
fn unseen_and_missing_categories_go_the_same_way_in_training_and_in_the_model() {
    let codes: Vec<f64> = (0..3000).map(|row| f64::from(row % 300 * 7)).collect();
    let labels: Vec<f32> = codes.iter().map(|code| (code * code).sin() as f32).collect();
    let others = [f64::NAN, -1.0, -0.5, 7.9, 8.0, 300.0 * 7.0, 1e12, f64::INFINITY, f64::NEG_INFINITY];
    let config = configured("num_leaves=3 min_data_per_group=1 cat_smooth=1 max_cat_threshold=200");
    for device in devices() {
        let data = Dataset::new(&codes, &labels).unwrap().with_categorical_features(&[0]).unwrap();
        let mut trainer = trainer(&device, &config, &data).unwrap();
        trainer.validate_on(&Dataset::new(&others, &[-9.0; 9]).unwrap()).unwrap();
        assert!(trainer.step().unwrap() && trainer.step().unwrap());
        let kept = trainer.validation_metric(&"mae".parse().unwrap()).unwrap();
        let model = trainer.into_model();
        let predicted = model.predict(&device, &others).unwrap();
        assert_close(&[kept], &[9.0 + predicted.iter().sum::<f64>() / 9.0], [1e-7, 0.0], "mae");
        assert_eq!(predicted[2..4], model.predict(&device, &[0.0, 7.0]).unwrap());
        assert!([1, 4, 5, 6, 7, 8].iter().all(|&place| predicted[place] == predicted[0]));
    }
}

#[test]
fn more_categories_than_a_byte_holds_are_all_learned() {
    let features: Vec<f32> = (0..12_000).flat_map(|row| [(row % 600) as f32, (row / 600) as f32]).collect();
    // The last 1% of the rows have categories without a bin.
    let labels: Vec<f32> =
        features.chunks(2).map(|row| f32::from((row[0] * row[0]).sin() > 0.0 && row[0] < 594.0)).collect();
    let data = Dataset::from_rows(&features, &labels).unwrap().with_categorical_features(&[0]).unwrap();
    let config = configured("eta=1 cat_l2=0 max_cat_threshold=200 min_data_per_group=1 num_leaves=12 num_trees=3");
    for device in devices() {
        let mut trainer = trainer(&device, &config, &data).unwrap();
        trainer.validate_on(&data).unwrap();
        (0..3).for_each(|_| _ = trainer.step().unwrap());
        assert!(trainer.validation_metric(&"mae".parse().unwrap()).unwrap() < 1e-6);
        let model: Model = trainer.into_model().to_string().parse().unwrap();
        let predicted = model.predict_rows(&device, &features[..1200]).unwrap().to_vec().unwrap();
        assert_close(&labels[..600], &predicted, [0.0, 1e-6], "labels");
    }
}

#[test]
fn bad_input_is_refused() {
    let (device, data) = (Device::cpu(), Dataset::new(&[1.0, 2e6], &[0.5, -3.0]).unwrap());
    let (grouped, zeros) = (data.clone().with_groups(&[2]).unwrap(), Dataset::new(&[1.0], &[0.0]).unwrap());
    for (settings, data, words) in [
        ("objective=poisson", &data, "row 1: poisson cannot take the negative label -3"),
        ("objective=tweedie", &zeros, "tweedie needs a label above 0"),
        ("objective=tweedie tweedie_variance_power=2", &zeros, "below 2"),
        ("objective=quantile alpha=1", &data, "alpha must be below 1"),
        ("objective=lambdarank", &data, "needs query groups"),
        ("objective=lambdarank", &grouped, "row 0: lambdarank needs a whole label from 0 to 30"),
        ("bagging_fraction=0", &data, "bagging_fraction must be above 0"),
        ("", &data.clone().with_categorical_features(&[0]).unwrap(), "category 2000000.0, above the limit"),
        ("", &data.clone().with_initial_scores(&[0.0; 4]).unwrap(), "expected 2 initial scores, found 4"),
    ] {
        assert_refused(train(&device, &configured(settings), data), words);
    }
    assert_refused(data.clone().with_initial_scores(&[0.0, f64::NAN]), "row 1");
    assert_refused(data.clone().with_initial_scores(&[]), "do not fit 2 rows");
    assert_refused(data.clone().with_groups(&[2, 0]), "has no rows");
    assert_refused(data.clone().with_categorical_features(&[1]), "not one of the 1 features");

    let mut trainer = trainer(&device, &configured("objective=binary"), &data).unwrap();
    trainer.validate_on(&zeros).unwrap();
    assert_refused(trainer.validation_metric(&"auc".parse().unwrap()), "only one class");
}
