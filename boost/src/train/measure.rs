//! A metric of the scores so far.

use super::binned::Binned;
use crate::objective::Output;
use crate::{Alone, Error, Evaluation, Metric, Result, Target, Workers};
use warpline::prelude::*;

impl Binned {
    pub fn measure(&self, metric: &Metric, output: Output, workers: &dyn Workers) -> Result<f64> {
        let (device, classes) = (self.scores.device(), output.classes());
        let output = if metric.takes_raw_scores() { Output::Raw { classes } } else { output };
        let mut predictions = output.convert_to(self.scores.slice(..), |prediction| prediction as f32)?;
        let group_sizes = self.group_sizes.as_deref().filter(|_| metric.is_ranking());
        let is_yes_or_no = (matches!(output, Output::Sigmoid { classes: 1, .. }) && metric.judges_classes())
            || (group_sizes.is_some() && metric.judges_relevance());
        let label = move |target: Target| if is_yes_or_no { f32::from(target.label > 0.0) } else { target.label };
        let (mut labels, mut weights) =
            self.targets.iter().map(move |target| (label(target), target.weight)).unzip()?;

        let is_gathered = !metric.is_by_row() && group_sizes.is_none() && workers.count() > 1;
        if is_gathered {
            for (values, width) in [(&mut predictions, classes), (&mut labels, 1), (&mut weights, 1)] {
                *values = device.upload(&gather_rows(&values.to_vec()?, width, workers)?)?;
            }
        }
        let mut evaluation = Evaluation::new(&predictions, &labels).with_classes(classes);
        if !metric.is_ranking() {
            evaluation = evaluation.with_weights(&weights);
        }
        if let Some(sizes) = group_sizes {
            evaluation = evaluation.with_groups(sizes);
        }
        let value = metric.evaluate(&evaluation, if is_gathered { &Alone } else { workers })?;
        if value.is_nan() && !metric.is_by_row() && !metric.is_ranking() {
            let lack = if classes > 1 { "lack one of the classes" } else { "have only one class" };
            return Err(Error::input(format!("{metric} has no value, since the rows {lack}")));
        }
        Ok(value)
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
