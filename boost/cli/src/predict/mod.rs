//! The `predict` command.

mod sheet;

use crate::job::Job;
use crate::log::{Log, listed, quoted};
use crate::reader::{Source, companions};
use crate::settings::Settings;
use crate::table::MAIN;
use crate::{files, models};
use anyhow::{Context, Result};
use rayon::prelude::*;
use sheet::Sheet;
use warpline_boost::{Alone, Model};

/// The features, or predictions, that the device holds at a time.
const BATCH_CELLS: usize = 1 << 22;

pub fn run(settings: &Settings, job: &Job, log: &Log) -> Result<()> {
    // The other ranks have nothing to do, and wait for as long as the first takes.
    job.team.set_timeout(std::time::Duration::MAX);
    if job.is_first() { predict(settings, job, log) } else { Ok(()) }
}

fn predict(settings: &Settings, job: &Job, log: &Log) -> Result<()> {
    files::check(settings)?;
    let (mut model, schema) = models::read(settings.input_model.as_ref().context("--model is required")?)?;
    if let Some(rounds) = settings.prediction_rounds {
        model.truncate(rounds);
    }
    let table = Source {
        path: &settings.data,
        options: &settings.table,
        trains: false,
        needs_label: false,
        known: Some(&schema),
        workers: &Alone,
        log,
    }
    .read()?;
    if let Some(scores) = companions::find(&settings.data, "init") {
        log.warn(format_args!("the scores of {} are not added to the predictions", scores.display()));
    }

    let device = job.device(settings.device)?;
    let classes = model.output().classes();
    let rows = table.lines.len();
    let batch_rows = BATCH_CELLS.div_ceil(classes.max(schema.feature_names.len()));
    let sheet = settings.writes_table.then(|| Sheet::new(&model, &table, settings));
    let mut text = sheet.as_ref().map_or(Vec::new(), Sheet::header);
    for start in (0..rows).step_by(batch_rows) {
        let predictions = table.with_features(MAIN, start..rows.min(start + batch_rows), |rows| {
            if settings.is_raw { model.predict_raw_rows(&device, rows) } else { model.predict_rows(&device, rows) }
        })?;
        let line = |(row, values): (usize, &[f64])| {
            let mut line = sheet.as_ref().map_or(Vec::new(), |sheet| sheet.start_of_row(start + row, values));
            line.extend(values.iter().map(|value| format!("{value:?}")).collect::<Vec<_>>().join(",").bytes());
            line.push(b'\n');
            line
        };
        let lines: Vec<Vec<u8>> = predictions.to_vec()?.par_chunks(classes).enumerate().map(line).collect();
        text.extend(lines.concat());
    }
    files::write(&settings.output, &text)?;
    if let (None, Some(meaning)) = (sheet, meaning(&model)) {
        log.note(format_args!("{meaning}; --output-table writes the classes' names"));
    }
    Ok(())
}

/// Which class each value belongs to, if the labels were not their numbers.
fn meaning(model: &Model) -> Option<String> {
    let classes = &model.layout().classes;
    match (&classes[..], model.output().classes()) {
        _ if classes.iter().zip(0..).all(|(class, number)| class.parse() == Ok(number)) => None,
        ([negative, positive], 1) => {
            Some(format!("each line is for {}, against {}", quoted(positive), quoted(negative)))
        }
        _ => Some(format!("the values of a line are for {}", listed(classes))),
    }
}
