use crate::common::*;
use warpline::prelude::*;
use warpline_boost::{Alone, Config, Dataset, Metric, Model, Trainer, objective, train};

#[test]
fn grows_lightgbms_trees() {
    for case in cases("trees.json", "cases") {
        let (features, weights, name) = (list(&case["x"]), list(&case["weight"]), case["name"].to_string());
        let data = Dataset::new(&features, &list(&case["label"])).unwrap();
        let data = if weights.is_empty() { data } else { data.with_weights(&weights).unwrap() };
        let (mut config, theirs) = (config(&case["params"]), case["model"].as_str().unwrap());
        config.num_iterations = count(&case["rounds"]);
        let want = theirs.parse::<Model>().unwrap().predict_raw(&Device::cpu(), &features).unwrap();
        for device in devices() {
            let model = train(&device, &config, &data).unwrap();
            assert_close(&model.predict_raw(&device, &features).unwrap(), &want, [0.0, 1e-6], &name);
            for (key, tolerance) in [("leaf_count", [0.0; 2]), ("split_gain", [1e-5, 0.0]), ("leaf_value", [0.0, 1e-7])]
            {
                let nonzero =
                    |model: &str| values(model, key).into_iter().filter(|&value| value != 0.0).collect::<Vec<_>>();
                assert_close(&nonzero(&model.to_string()), &nonzero(theirs), tolerance, &format!("{key} of {name}"));
            }
        }
    }
}

#[test]
fn learns_as_well_as_lightgbm() {
    for (device, run) in fast_devices()
        .iter()
        .flat_map(|device| cases("training.json", "runs").into_iter().map(move |run| (device, run)))
    {
        let [(features, labels), (test_features, test_labels)] =
            ["train", "test"].map(|part| table(&format!("{}_{part}.csv", run["data"].as_str().unwrap())));
        let (config, data) = (config(&run["params"]), Dataset::new(&features, &labels).unwrap());
        let mut trainer =
            Trainer::new(device, &config, objective::from_config(&config).unwrap(), &data, &Alone).unwrap();
        trainer.validate_on(&Dataset::new(&test_features, &test_labels).unwrap()).unwrap();
        assert!((0..count(&run["rounds"])).all(|_| trainer.step().unwrap()));

        let names = if config.num_class > 1 { ["mlogloss", "merror"] } else { ["logloss", "error"] };
        let [loss, error] = names.map(|name| trainer.validation_metric(&name.parse().unwrap()).unwrap());
        let (rows, name) = (test_labels.len() as f64, run["params"].to_string());
        assert_close(&[loss], &[*list(&run["test_metric"]).last().unwrap()], [0.05, 0.005], &name);
        assert_close(
            &[((1.0 - error) * rows).round()],
            &[number(&run["test_correct"])],
            [0.0, (0.015 * rows).max(2.0)],
            &name,
        );
    }
}

fn assert_same_trees(devices: &[Device], rows: usize, width: usize, settings: &str) {
    let (features, labels) = random_table(1, rows, width);
    let data = Dataset::new(&features, &labels).unwrap();
    let models: Vec<Model> =
        devices.iter().map(|device| train(device, &configured(settings), &data).unwrap()).collect();
    assert!(models.len() > 1 && models.iter().all(|model| *model == models[0]), "{settings}");
}

#[test]
fn every_device_grows_the_same_trees() {
    assert_same_trees(&devices(), 5000, 3, "num_leaves=12 num_iterations=1");
    assert_same_trees(&devices(), 300, 35, "num_leaves=6 num_iterations=2 max_bin=15 min_data_in_leaf=0 lambda_l1=0.5");
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_grows_the_cpus_large_trees() {
    let devices = [Device::cpu(), Device::cuda(0).unwrap()];
    assert_same_trees(&devices, 300_000, 9, "num_leaves=200 num_iterations=3 max_bin=256");
}

/// Leaf-wise growth makes the same first splits whatever its limit, so splitting many leaves at a step must too.
#[test]
fn a_smaller_tree_is_the_start_of_a_larger_one() {
    let (features, labels) = random_table(2, 4000, 4);
    let data = Dataset::new(&features, &labels).unwrap();
    let gains = |leaves: usize| {
        let config = configured(&format!("num_iterations=1 min_data_in_leaf=2 num_leaves={leaves}"));
        values(&train(&Device::best().unwrap(), &config, &data).unwrap().to_string(), "split_gain")
    };
    let all = gains(4000);
    for leaves in [2, 3, 4, 5, 8, 31, 100, 255] {
        assert_eq!(gains(leaves), all[..leaves - 1]);
    }
}

#[test]
fn the_scores_kept_while_training_are_the_models() {
    let ((features, labels), (mut test_features, test_labels)) = (random_table(3, 2000, 6), random_table(4, 500, 6));
    // Training has no missing value in this feature.
    test_features.iter_mut().step_by(6 * 7).for_each(|value| *value = f64::NAN);
    let (device, mae) = (Device::best().unwrap(), "mae".parse::<Metric>().unwrap());
    for settings in ["max_bin=2", "max_bin=256 min_data_in_bin=1", "boost_from_average=false reg_sqrt=true max_depth=3"]
    {
        let (config, data) = (configured(settings), Dataset::new(&features, &labels).unwrap());
        let mut trainer =
            Trainer::new(&device, &config, objective::from_config(&config).unwrap(), &data, &Alone).unwrap();
        trainer.validate_on(&Dataset::new(&test_features, &test_labels).unwrap()).unwrap();
        assert!((0..5).all(|_| trainer.step().unwrap()));
        let kept = [trainer.training_metric(&mae).unwrap(), trainer.validation_metric(&mae).unwrap()];
        let model: Model = trainer.into_model().to_string().parse().unwrap();
        let fresh = [(&features, &labels), (&test_features, &test_labels)].map(|(features, labels)| {
            let errors = model
                .predict(&device, features)
                .unwrap()
                .into_iter()
                .zip(labels)
                .map(|(guess, &label)| (guess - f64::from(label)).abs());
            errors.sum::<f64>() / labels.len() as f64
        });
        assert_close(&kept, &fresh, [1e-6, 0.0], settings);
    }
}

#[test]
fn with_nothing_to_split_the_model_is_one_constant() {
    for device in devices() {
        let data = Dataset::new(&[5.0, f64::NAN, 5.0, f64::NAN], &[1.0, 2.0]).unwrap();
        let model = train(&device, &configured("boost_from_average=false"), &data).unwrap();
        assert_eq!((model.rounds(), model.predict(&device, &[0.0, 0.0]).unwrap()), (1, vec![1.5]));
    }
}

#[test]
fn bad_input_is_refused() {
    let (device, data) = (Device::cpu(), Dataset::new(&[1.0, 2.0], &[0.0, 3.0]).unwrap());
    for (settings, words) in [
        ("max_bin=257", "max_bin must be from 2 to 256"),
        ("learning_rate=nan", "learning_rate"),
        ("lambda_l2=-1", "lambda_l2"),
        ("objective=multiclass num_class=1025", "from 2 to 1024"),
        ("objective=multiclass num_class=3", "row 1: the label 3"),
    ] {
        assert_refused(train(&device, &configured(settings), &data), words);
    }
    assert_refused(
        train(&device, &Config::default(), &data.clone().with_weights(&[0.0; 2]).unwrap()),
        "weight above 0",
    );
    assert_refused(train(&device, &Config::default(), &Dataset::new(&[], &[]).unwrap()), "rows, not 0");
    let endless = objective::from_closure(0.0, |score, _| (1.0 / score, 1.0));
    assert_refused(
        Trainer::new(&device, &Config::default(), endless, &data, &Alone).unwrap().step(),
        "infinite or NaN",
    );
}
