//! A metric of the scores so far.

use super::binned::Binned;
use crate::objective::Output;
use crate::{Alone, Evaluation, Metric, Result, Target, Workers};
use warpline::prelude::*;

impl Binned {
    pub fn measure(&self, metric: &Metric, output: Output, workers: &dyn Workers) -> Result<f64> {
        let (device, classes) = (self.scores.device(), output.classes());
        let mut predictions = output.convert_to(self.scores.slice(..), |prediction| prediction as f32)?;
        let is_yes_or_no = matches!(output, Output::Sigmoid { classes: 1, .. }) && metric.judges_classes();
        let label = move |target: Target| if is_yes_or_no { f32::from(target.label > 0.0) } else { target.label };
        let (mut labels, mut weights) =
            self.targets.iter().map(move |target| (label(target), target.weight)).unzip()?;

        let is_gathered = !metric.is_by_row() && workers.count() > 1;
        if is_gathered {
            for (values, width) in [(&mut predictions, classes), (&mut labels, 1), (&mut weights, 1)] {
                *values = device.upload(&gather_rows(&values.to_vec()?, width, workers)?)?;
            }
        }
        let mut evaluation = Evaluation::new(&predictions, &labels).with_classes(classes);
        if !metric.is_ranking() {
            evaluation = evaluation.with_weights(&weights);
        }
        metric.evaluate(&evaluation, if is_gathered { &Alone } else { workers })
    }
}

/// All workers' rows of `width` values, in the order in which they were dealt.
fn gather_rows(values: &[f32], width: usize, workers: &dyn Workers) -> Result<Vec<f32>> {
    let shares = workers.gather_numbers(&values.iter().map(|&value| value.into()).collect::<Vec<_>>())?;
    let turns = shares.iter().map(Vec::len).max().unwrap_or(0) / width;
    let rows =
        (0..turns).flat_map(|turn| shares.iter().filter_map(move |share| share.get(turn * width..(turn + 1) * width)));
    Ok(rows.flatten().map(|&value| value as f32).collect())
}
