//! Flags, `name=value`, configuration files and the log.

use super::*;
use warpline_boost::Config;

#[test]
fn lightgbm_s_names_and_aliases_are_taken_in_every_form() {
    let folder = Folder::samples();
    let plain = folder.trees("clean.csv");
    for (flags, same) in [
        ("--num-iterations 4", &["--num_iterations=4", "num_iterations=4 n_estimators=7"][..]),
        ("--learning-rate 0.2", &["--eta 0.2", "shrinkage-rate=0.2"]),
        ("--num-leaves 3", &["num_leaves=3", "--num-leaves 9 --num-leaves 3", "num_leaves=3 num_leaves=9"]),
        ("--is-unbalance --max-depth -1", &["--unbalance true", "--is-unbalance max_depth=-1", "is_unbalance=True"]),
        (
            "--bagging-fraction 0.5 --bagging-freq 1 --feature-fraction 0.5",
            &["subsample=.5 subsample_freq=1 colsample_bytree=.5"],
        ),
    ] {
        let want = folder.trees(&format!("clean.csv {flags}"));
        assert_ne!(want, plain, "{flags}");
        same.iter().for_each(|flags| assert_eq!(folder.trees(&format!("clean.csv {flags}")), want, "{flags}"));
    }
    for flags in [
        "--seed 1",
        "--num-threads 1",
        "n_jobs=-1 device=cpu",
        "boosting=gbdt --force-col-wise",
        "metric=None",
        "boosting=gbrt bagging_freq=-1 feature_pre_filter=false",
        "tree_learner=feature num_machines=2 drop_rate=0.5",
        "subsample=0.3 bagging_freq=0",
    ] {
        assert_eq!(folder.trees(&format!("clean.csv {flags}")), plain, "{flags}");
    }
}

#[test]
fn the_main_name_wins_over_an_alias() {
    let folder = Folder::samples();
    folder.write("both.conf", "n_estimators = 3\nnum_iterations = 7\nnum_iterations = 5");
    let train = |flags: &str| folder.run(&format!("train --data clean.csv --model m.txt {flags}"));
    for flags in ["num_iterations=7 n_estimators=3", "--n-estimators 3 --num-iterations 7", "config=both.conf"] {
        assert_says(train(flags), &["trained 7 rounds", "=3 is passed over for num"]);
    }
    assert_says(train("config=both.conf --n_estimators=4"), &["trained 4 rounds"]);
}

#[test]
fn a_metric_is_printed_under_the_name_that_was_given() {
    let names = ["binary_logloss", "xentropy", "l1", "average_precision", "r2"];
    let log = Folder::samples().train(&format!("clean.csv --metric {}", names.join(","))).unwrap();
    names.iter().for_each(|name| assert!(log.contains(&format!("\ntrain {name} 0.")), "{log}"));
}

#[test]
fn a_metric_that_is_not_finite_cannot_stop_training() {
    let folder = Folder::with(repeated("y,x", &["0,0", "7,7"]));
    let flags = "data.csv --valid data.csv --metric mape";
    assert_refused(folder.fit(&format!("{flags} --early-stopping-round 5")), "mape is inf for these rows");
    assert_says(folder.fit(flags), &["warning: data.csv: mape is inf"]);
}

#[test]
fn every_parameter_is_a_flag_with_help() {
    let folder = Folder::samples();
    let (help, mut flags) = (folder.run("train --help").unwrap(), String::new());
    for (name, default, _) in Config::default().parameters() {
        assert!(help.contains(&format!("--{} ", name.replace('_', "-"))), "{name}");
        flags.extend(Config::aliases(name).chain([name]).map(|name| format!(" --{name}={default}")));
    }
    assert_says(folder.run(&format!("train --data amounts.csv --model m.txt{flags}")), &["train rmse"]);
    assert_says(folder.run("help predict"), &["--predict-raw-score"]);
    assert_says(folder.run("--version"), &[env!("CARGO_PKG_VERSION")]);
}

#[test]
fn a_configuration_file_is_read_and_the_command_line_wins() {
    let folder = Folder::samples();
    for command in ["train --config train.conf", "config=train.conf"] {
        assert_says(folder.run(command), &[CLEAN_LOSS]);
    }
    let want = folder.predict("m.txt", "clean.csv");
    folder.run("config=train.conf task=predict input_model=m.txt").unwrap();
    assert_eq!(folder.read("LightGBM_predict_result.txt"), folder.read("p.csv"));
    assert_eq!(folder.predict("m.txt", "clean.csv --config train.conf"), want);
    assert_says(folder.run("--n-estimators 3 config=train.conf"), &["trained 3 rounds"]);

    let saved = format!("\u{feff}{}num_round = 7 # again\nmetric = \"l2\"\n", folder.read("train.conf"));
    folder.write("train.conf", saved.replace('\n', "\r\n"));
    assert_says(
        folder.run("config=train.conf"),
        &["trained 10 rounds", "train l2 0.065637\n", "line 9: num_round=7 is passed over"],
    );
    assert_refused(folder.run("config=train.conf output_model=train.conf"), "the same file");
}

#[test]
fn every_wrong_parameter_is_named() {
    let folder = Folder::samples();
    folder.write("bad.conf", "\nlinear_tree = true\n");
    let flags =
        "clean.csv --config bad.conf --num-leafs 3 boosting=dart --extra-trees eta=fast --header maybe --raw-score";
    for words in [
        "bad.conf: line 2: linear_tree is a parameter of LightGBM that is not supported",
        "`num-leafs` is not a parameter; did you mean num_lea",
        "boosting is",
        "extra-trees is",
        "eta cannot be `fast`",
        "header cannot be `maybe`",
        "--raw-score is not a flag of this command",
    ] {
        assert_refused(folder.train(flags), words);
    }
    for (command, words) in [
        ("train --data clean.csv", "--model is required"),
        ("train --model m.txt --data", "--data needs a value"),
        ("train clean.csv", "unexpected argument `clean.csv`"),
        ("config=train.conf subsample=0.3", "set bagging_freq=1"),
        ("config=train.conf task=refit", "only train and predict"),
        ("config=train.conf valid=clean.csv,yes-no.csv", "only one file"),
        ("config=train.conf device=gpu", "asks for a GPU"),
        ("config=clean.csv", "clean.csv: line 1: `label,a,b,c` is not `name = value`"),
    ] {
        assert_refused(folder.run(command), words);
    }
}

#[test]
fn each_round_is_logged_unless_the_user_asks_for_less() {
    let folder = Folder::samples();
    let rounds = |flags: &str| {
        let log = folder.train(&format!("clean.csv --valid clean.csv {flags}")).unwrap();
        log.lines().filter(|line| line.starts_with("round ")).map(|line| format!("{line}\n")).collect::<Vec<_>>()
    };
    let all = rounds("");
    assert_eq!((all.len(), &all[9]), (10, &format!("round 10: valid {CLEAN_LOSS}")));
    assert_eq!(rounds("metric_freq=5"), [all[4].clone(), all[9].clone()]);
    assert_eq!(folder.train("one-class.csv --verbose -1"), Ok(String::new()));
    assert!(folder.train("one-class.csv verbosity=0").unwrap().starts_with("warning: "));
}

#[test]
fn early_stopping_follows_the_first_metric_or_any() {
    let folder = Folder::samples();
    let train = |flags: &str| folder.train(&format!("clean.csv --valid clean.csv --early_stopping_rounds 2 {flags}"));
    // No chance gets that high, so the second metric never moves.
    assert_says(train("--metric logloss,error@0.999"), &["trained 10 rounds"]);
    assert_says(
        train("--metric logloss,error@0.999 first_metric_only=false"),
        &["trained 3 rounds", "kept the first 1,"],
    );
    assert_says(train("early_stopping_min_delta=0.5"), &["trained 3 rounds", "kept the first 1,"]);
    assert_eq!(folder.last_trees().matches("Tree=").count(), 1);
}

#[test]
fn a_setting_that_the_objective_does_not_use_is_warned_of() {
    let folder = Folder::samples();
    let warnings = |flags: &str| folder.fit(&format!("{flags} --verbosity 0"));
    for (flags, name, objective) in [
        ("species.csv --is-unbalance", "is_unbalance", "multiclass"),
        ("species.csv --objective softmax --scale-pos-weight 2", "scale_pos_weight", "multiclass"),
        ("clean.csv --alpha 0.5", "alpha", "regression"),
    ] {
        assert_says(warnings(flags), &[&format!("{name} is passed over, since the objective is {objective};")]);
    }
    for flags in [
        "yes-no.csv --is-unbalance",
        "species.csv --objective ova --scale-pos-weight 2",
        "species.csv --is-unbalance false",
        "clean.csv --alpha 0.5 --metric quantile",
        "clean.csv --alpha 0.5 --objective quantile --reg-sqrt --metric l2",
    ] {
        assert_eq!(warnings(flags), Ok(String::new()), "{flags}");
    }
}
