use crate::common::*;
use serde_json::Value;
use std::ops::Range;
use warpline::prelude::*;
use warpline_boost::{Alone, Evaluation, Metric, Result};

fn metric(case: &Value, name: &str) -> Result<Metric> {
    name.parse().map(|metric: Metric| if case["ndcg_exp_gain"] == false { metric.with_linear_gain() } else { metric })
}

/// `measure` of the case's `units`, which are groups if it has them, and else rows.
fn on_part<R>(
    device: &Device,
    case: &Value,
    units: Option<Range<usize>>,
    measure: impl Fn(&Evaluation) -> Result<R>,
) -> Result<R> {
    let [predictions, labels, weights] =
        ["pred", "label", "weight"].map(|key| device.upload(&list::<f32>(&case[key])).unwrap());
    let (classes, sizes) = (count(&case["num_class"]), list::<usize>(&case["group_sizes"]));
    let is_grouped = case["group_sizes"].is_array();
    let row_of = |unit: usize| if is_grouped { sizes[..unit].iter().sum() } else { unit };
    let rows = units.as_ref().map_or(0..labels.len(), |units| row_of(units.start)..row_of(units.end));
    let mut part = Evaluation::new(predictions.slice(rows.start * classes..rows.end * classes), labels.slice(rows))
        .with_classes(classes);
    if is_grouped {
        part = part.with_groups(&sizes[units.clone().unwrap_or(0..sizes.len())]);
    }
    if case["weight"].is_array() {
        part = part.with_weights(weights.slice(units.unwrap_or(0..weights.len())));
    }
    measure(&part)
}

#[test]
fn matches_xgboost() {
    for (device, case) in
        devices().iter().flat_map(|device| cases("metrics.json", "cases").into_iter().map(move |case| (device, case)))
    {
        let value = |name: &str| {
            metric(&case, name).and_then(|metric| on_part(device, &case, None, |rows| metric.evaluate(rows, &Alone)))
        };
        for (name, want) in case["expected"].as_object().unwrap() {
            assert_close(
                &[value(name).unwrap()],
                &[number(want)],
                [1e-6, 1e-9],
                &format!("{name} of {} on {device}", case["name"]),
            );
        }
        for name in case["rejected"].as_array().unwrap() {
            assert!(value(name.as_str().unwrap()).is_err(), "{name} of {}", case["name"]);
        }
    }
}

#[test]
fn the_tallies_of_parts_add_up_to_the_whole() {
    let device = Device::cpu();
    for case in cases("metrics.json", "cases") {
        let is_ranking = case["name"].as_str().unwrap().contains("rank");
        let units = list::<f64>(&case[if is_ranking { "group_sizes" } else { "label" }]).len();
        for (name, want) in
            case["expected"].as_object().unwrap().iter().filter(|(name, _)| units > 0 && !name.starts_with("auc"))
        {
            let metric = metric(&case, name).unwrap();
            let [first, rest] = [0..units / 3, units / 3..units]
                .map(|part| on_part(&device, &case, Some(part), |rows| metric.tally(rows)).unwrap());
            assert_close(
                &[metric.finish(first + rest).unwrap()],
                &[number(want)],
                [1e-6, 1e-9],
                &format!("{name} of {}", case["name"]),
            );
        }
    }
}

#[test]
fn lightgbm_s_own_metrics_have_their_values() {
    for device in devices() {
        let value = |name: &str, predictions: &[f32], labels: &[f32]| {
            let (on_device, truths) = (device.upload(predictions).unwrap(), device.upload(labels).unwrap());
            let rows = Evaluation::new(&on_device, &truths).with_classes(predictions.len() / labels.len());
            name.parse::<Metric>().unwrap().evaluate(&rows, &Alone).unwrap()
        };
        // Class 0 loses one of its two comparisons with class 1, and all others are won.
        let scores = [2.0, 0.0, 0.0, 0.0, 3.0, -1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
        let got = [
            value("r2", &[1.0, 2.0, 4.0], &[1.0, 2.0, 3.0]),
            value("average_precision", &[0.9, 0.5, 0.5, 0.1], &[1.0, 0.0, 1.0, 0.0]),
            value("auc_mu", &scores, &[0.0, 0.0, 1.0, 2.0]),
        ];
        assert_close(&got, &[0.5, (1.0 + 2.0 / 3.0) / 2.0, 2.5 / 3.0], [1e-12, 0.0], "values");
    }
}

#[test]
fn names_follow_the_grammar() {
    for name in ["ndcg", "ndcg-", "map@10-", "pre@1", "error@0.25", "error@-1"] {
        assert_eq!(name.parse::<Metric>().unwrap().to_string(), name);
    }
    for name in ["", "ndcg@", "ndcg-@3", "ndcg@3--", "map@+3", "map@1.5", "rmse@2", "auc-", "error@nan", "RMSE"] {
        assert_refused(name.parse::<Metric>(), "is not one of");
    }
}

#[test]
fn inputs_that_do_not_fit_are_refused() {
    let values = Device::cpu().upload(&[0.0, 1.0, 0.5, 7.0]).unwrap();
    let refuses = |name: &str, rows: Evaluation, words| {
        assert_refused(name.parse::<Metric>().unwrap().evaluate(&rows, &Alone), words)
    };
    let rows = Evaluation::new(&values, &values);
    refuses("rmse", Evaluation::new(&values, values.slice(1..)), "expected 3 predictions");
    refuses("rmse", rows.with_weights(values.slice(1..)), "expected 4 weights");
    refuses("ndcg", rows.with_groups(&[1, 2]), "rows in the groups");
    refuses("auc", rows, "row 3: an area under a curve needs a label from 0 to 1, not 7");
    refuses("mlogloss", rows, "does not suit");
    refuses("merror", Evaluation::new(&values, values.slice(2..)).with_classes(2), "row 1: the label 7");
}
