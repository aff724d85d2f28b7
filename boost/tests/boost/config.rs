use crate::common::*;
use warpline_boost::Config;

#[test]
fn every_parameter_is_set_by_each_of_its_names() {
    for (name, default, _) in Config::default().parameters() {
        let other = default.parse::<bool>().map_or("77".into(), |flag| (!flag).to_string());
        for alias in Config::aliases(name).chain([name]).flat_map(|alias| [alias.into(), alias.replace('_', "-")]) {
            let mut config = Config::default();
            config.set(&alias, &other).unwrap();
            let pairs = config.parameters().zip(Config::default().parameters());
            let changed: Vec<_> = pairs.filter(|(own, usual)| own != usual).map(|(own, _)| (own.0, own.1)).collect();
            assert_eq!(changed, [(name, other.clone())], "{alias}");
            config.set(&alias, &default).unwrap();
            assert_eq!(config, Config::default());
        }
    }
}

#[test]
fn an_unsupported_parameter_passes_only_where_it_changes_nothing() {
    let harmless = "boosting_type=gbdt max_delta_step=0.0 use_missing=True monotone_constraints= force_row_wise=true";
    assert_eq!(configured(harmless), Config::default());
    for (name, value, words) in [
        ("boosting_type", "dart", "boosting_type is a parameter of LightGBM that is not supported, except as `gbdt`"),
        ("use_missing", "false", "use_missing is a parameter of LightGBM that is not supported"),
        ("mc", "1,0", "mc is a parameter of LightGBM that is not supported"),
        ("metric", "auc", "metric is a parameter of LightGBM's program"),
        ("leaves", "4", "leaves is not a parameter"),
        ("reg_sqrt", "maybe", "cannot be `maybe`"),
    ] {
        assert_refused(Config::default().set(name, value), words);
    }
}
