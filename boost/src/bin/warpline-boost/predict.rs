//! The `predict` command.

use crate::csv::{Purpose, Table};
use crate::job::Job;
use crate::{args, outputs};
use anyhow::{Context, Result};
use clap::ArgMatches;
use rayon::prelude::*;
use std::path::Path;
use warpline_boost::{Alone, Model};

pub fn run(matches: &ArgMatches, job: &Job) -> Result<()> {
    job.agree(if job.is_first() { predict(matches, job) } else { Ok(()) })
}

fn predict(matches: &ArgMatches, job: &Job) -> Result<()> {
    outputs::check(matches, &["model", "data"], &["output"])?;
    let model_path = args::required_path(matches, "model");
    let model = read_model(model_path).with_context(|| model_path.display().to_string())?;
    let purpose = Purpose::Prediction(model.feature_names());
    let table = Table::read(args::required_path(matches, "data"), &args::csv_options(matches), purpose, &Alone)?;

    let predict = if matches.get_one("predict_raw_score") == Some(&true) { Model::predict_raw } else { Model::predict };
    let predictions = predict(&model, &job.device()?, &table.features)?;
    let line = |row: &[f64]| row.iter().map(|value| format!("{value:?}")).collect::<Vec<_>>().join(",") + "\n";
    let text: String = predictions.par_chunks(model.output().classes()).map(line).collect();
    outputs::write(args::required_path(matches, "output"), &text)
}

fn read_model(path: &Path) -> Result<Model> {
    Ok(String::from_utf8_lossy(&std::fs::read(path)?).parse()?)
}
