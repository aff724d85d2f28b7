//! Parameters that the objective does not use.

use crate::log::Log;
use crate::settings::Settings;
use warpline_boost::{Config, Metric};

/// Each setting of an objective, and the objectives that use it.
const USERS: [(&str, &[&str]); 9] = [
    ("sigmoid", &["binary", "multiclassova", "lambdarank"]),
    ("scale_pos_weight", &["binary", "multiclassova"]),
    ("is_unbalance", &["binary", "multiclassova"]),
    ("reg_sqrt", &["regression", "regression_l1", "quantile"]),
    ("alpha", &["huber", "quantile"]),
    ("poisson_max_delta_step", &["poisson"]),
    ("tweedie_variance_power", &["tweedie"]),
    ("lambdarank_truncation_level", &["lambdarank"]),
    ("lambdarank_norm", &["lambdarank"]),
];

/// These settings are also used by the metrics that are named after their objectives.
const OF_METRICS: [&str; 2] = ["alpha", "tweedie_variance_power"];

/// Warns of each setting that the user has changed to no effect. `objective` is a main name.
pub fn warn(objective: &str, metrics: &[Metric], settings: &Settings, log: &Log) {
    let value = |config: &Config, name| config.parameters().find(|own| own.0 == name).map(|(_, value, _)| value);
    for (name, users) in USERS {
        let is_changed = value(&settings.config, name) != value(&Config::default(), name);
        let is_measured =
            OF_METRICS.contains(&name) && metrics.iter().any(|metric| users.contains(&metric.to_string().as_str()));
        if is_changed && !is_measured && !users.contains(&objective) {
            let users = users.join(", ");
            log.warn(format_args!("{name} is passed over, since the objective is {objective}; it is for {users}"));
        }
    }
}
