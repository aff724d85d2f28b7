use crate::common::*;
use serde_json::Value;
use warpline::prelude::*;
use warpline_boost::objective::{self, GradientPair};
use warpline_boost::{Alone, Target};

fn targets(case: &Value) -> Vec<Target> {
    let weights = list(&case["weight"]).into_iter().chain(std::iter::repeat(1.0));
    list(&case["label"]).into_iter().zip(weights).map(|(label, weight)| Target { label, weight }).collect()
}

#[test]
fn matches_lightgbm() {
    for case in cases("objectives.json", "cases") {
        let (name, targets) = (case["name"].to_string(), targets(&case));
        let mut objective = objective::from_config(&config(&case["params"])).unwrap();
        let starts = objective.prepare(&targets, &Alone).unwrap();
        let scores: Vec<f64> = starts.iter().map(|start| start.score).collect();
        assert_close(&scores, &list(&case["boost_from_score"]), [1e-12, 1e-14], &name);
        assert_eq!(
            starts.iter().map(|start| start.needs_training).collect::<Value>(),
            case["class_need_train"],
            "{name}"
        );
        assert_eq!(objective.output().to_string(), case["model_string"]);

        let (rows, classes, converted) = (targets.len(), starts.len(), list::<f64>(&case["converted"]));
        let by_row: Vec<f64> =
            (0..rows * classes).map(|place| converted[place % classes * rows + place / classes]).collect();
        let reread = objective::from_model_string(&objective.output().to_string()).unwrap();
        for device in devices() {
            let (targets, scores) = (device.upload(&targets).unwrap(), device.upload(&list(&case["score"])).unwrap());
            let mut pairs =
                device.repeat(GradientPair { gradient: 9.0, hessian: 9.0 }, scores.len()).collect().unwrap();
            objective.gradients(targets.slice(..), scores.slice(..), pairs.slice_mut(..)).unwrap();
            let (gradients, hessians): (Vec<_>, Vec<_>) =
                pairs.to_vec().unwrap().iter().map(|pair| (pair.gradient, pair.hessian)).unzip();
            assert_close(&gradients, &list(&case["grad"]), [1e-6, 1e-10], &name);
            assert_close(&hessians, &list(&case["hess"]), [1e-6, 1e-10], &name);
            for (objective, tolerance) in [(&objective, [1e-12, 0.0]), (&reread, [0.0, 1e-6])] {
                assert_close(
                    &objective.output().convert(scores.slice(..)).unwrap().to_vec().unwrap(),
                    &by_row,
                    tolerance,
                    &name,
                );
            }
        }
    }
}

#[test]
fn refuses_what_lightgbm_refuses() {
    for case in cases("objectives.json", "rejected") {
        let outcome = objective::from_config(&config(&case["params"]))
            .and_then(|mut objective| objective.prepare(&targets(&case), &Alone));
        assert!(outcome.is_err(), "{}", case["name"]);
    }
}

#[test]
fn a_model_string_takes_its_settings_in_any_order() {
    let objective = objective::from_model_string("multiclassova sigmoid:0.7 num_class:3").unwrap();
    assert_eq!(objective.output().to_string(), "multiclassova num_class:3 sigmoid:0.7");
    assert_refused(objective::from_model_string("binary slope:2"), "slope:2");
    assert_refused(objective::from_model_string("multiclass"), "num_class");
}
