//! The `predict` command.

use crate::files;
use crate::job::Job;
use crate::log::{Log, listed, quoted};
use crate::settings::Settings;
use crate::table::{Purpose, Schema, Source, companions};
use anyhow::{Context, Result};
use rayon::prelude::*;
use warpline_boost::{Alone, Model};

/// The features, or predictions, that the device holds at a time.
const BATCH_CELLS: usize = 1 << 22;

pub fn run(settings: &Settings, job: &Job, log: &Log) -> Result<()> {
    job.agree(if job.is_first() { predict(settings, job, log) } else { Ok(()) })
}

fn predict(settings: &Settings, job: &Job, log: &Log) -> Result<()> {
    files::check_outputs(settings)?;
    let mut model = files::read_model(settings.input_model.as_ref().context("--model is required")?)?;
    if let Some(rounds) = settings.prediction_rounds {
        model.truncate(rounds);
    }
    let schema = Schema::of(&model);
    let (path, options, purpose) = (&settings.data, &settings.table, Purpose::Prediction(&schema));
    let table = Source { path, options, purpose, workers: &Alone, log }.read()?;
    if let Some(scores) = companions::find(path, "init") {
        log.warn(format_args!("the scores of {} are not added to the predictions", scores.display()));
    }

    let (device, classes) = (job.device(settings.device)?, model.output().classes());
    let batch_rows = BATCH_CELLS.div_ceil(classes.max(schema.feature_names.len()));
    let line = |row: &[f64]| row.iter().map(|value| format!("{value:?}")).collect::<Vec<_>>().join(",") + "\n";
    let mut text = String::new();
    for start in (0..table.rows()).step_by(batch_rows) {
        let predictions = table.with_features(start..table.rows().min(start + batch_rows), |rows| {
            if settings.is_raw { model.predict_raw_rows(&device, rows) } else { model.predict_rows(&device, rows) }
        })?;
        text.par_extend(predictions.to_vec()?.par_chunks(classes).map(line));
    }
    files::write(&settings.output, &text)?;
    if let Some(meaning) = meaning(&model) {
        log.note(meaning);
    }
    Ok(())
}

/// Which class each value belongs to, if the labels were not their numbers.
fn meaning(model: &Model) -> Option<String> {
    match (&model.layout().classes[..], model.output().classes()) {
        ([], _) => None,
        ([negative, positive], 1) => {
            Some(format!("each line is for {}, against {}", quoted(positive), quoted(negative)))
        }
        (classes, _) => Some(format!("the values of a line are for {}", listed(classes))),
    }
}
