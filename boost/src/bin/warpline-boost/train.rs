//! The `train` command.

use crate::csv::{Purpose, Table};
use crate::job::Job;
use crate::plot::{self, Curve};
use crate::{args, outputs};
use anyhow::{Result, ensure};
use clap::ArgMatches;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::Write;
use std::time::Instant;
use warpline_boost::objective::{self, Output};
use warpline_boost::{Metric, Trainer};

pub fn run(matches: &ArgMatches, job: &Job) -> Result<()> {
    let patience = matches.get_one::<usize>("early_stopping_round").copied().filter(|&rounds| rounds > 0);
    let prepare = || {
        let config = args::config(matches)?;
        config.check()?;
        let objective = objective::from_config(&config)?;
        let metrics = metrics(args::list(matches, "metric"), objective.output())?;
        ensure!(patience.is_none() || matches.contains_id("valid"), "--early-stopping-round needs --valid");
        if job.is_first() {
            outputs::check(matches, &["data", "valid"], &["model", "plot"])?;
        }
        Ok((config, objective, metrics, job.device()?, read_tables(matches, job)?))
    };
    let (config, objective, metrics, device, (table, valid)) = job.agree(prepare())?;

    let start = Instant::now();
    let trainer = Trainer::new(&device, &config, objective, &table.dataset()?, job.workers);
    let mut trainer = trainer.map_err(|error| table.locate(error))?;
    if let Some(valid) = &valid {
        trainer.validate_on(&valid.dataset()?)?;
    }
    let measure = |trainer: &Trainer, metric: &Metric, is_valid: bool| match &valid {
        Some(valid) if is_valid => trainer.validation_metric(metric).map_err(|error| valid.locate(error)),
        _ => trainer.training_metric(metric).map_err(|error| table.locate(error)),
    };

    // The first curve is the one that is shown, and that can stop training.
    let mut curves = vec![Curve::new(if valid.is_some() { "valid" } else { "train" })];
    curves.extend((valid.is_some() && matches.contains_id("plot")).then(|| Curve::new("train")));
    let mut other_metrics = Vec::new();
    let bar = progress_bar(config.num_iterations, job)?;
    let mut best = 0;
    while curves[0].values.len() < config.num_iterations && trainer.step()? {
        for (index, curve) in curves.iter_mut().enumerate() {
            curve.values.push(measure(&trainer, &metrics[0], index == 0)?);
        }
        other_metrics
            .push(metrics[1..].iter().map(|metric| measure(&trainer, metric, true)).collect::<Result<Vec<_>>>()?);
        let (values, round) = (&curves[0].values, other_metrics.len() - 1);
        bar.set_message(format!("{} {} {:.6}", curves[0].name, metrics[0], values[round]));
        bar.inc(1);
        if patience.is_none() || metrics[0].is_better(values[round], values[best]) {
            best = round;
        }
        if patience.is_some_and(|patience| round - best >= patience) {
            break;
        }
    }
    bar.finish_and_clear();

    let mut model = trainer.into_model();
    model.truncate(best + 1);
    model.set_feature_names(&table.feature_names)?;
    let finish = || {
        if let Some(path) = args::path(matches, "plot") {
            outputs::write(path, &plot::svg(&metrics[0].to_string(), &curves)?)?;
        }
        outputs::write(args::required_path(matches, "model"), &model.to_string())?;
        let (rounds, seconds) = (other_metrics.len(), start.elapsed().as_secs_f64());
        let mut summary = format!("trained {rounds} rounds on {} in {seconds:.2} s\n", device.name());
        if model.rounds() < rounds {
            summary += &format!("kept the first {}, which did best\n", model.rounds());
        } else if rounds < config.num_iterations {
            summary +=
                "no leaf can be split: see --min-data-in-leaf, or the labels (binary takes all above 0 as one)\n";
        }
        let values = curves[0].values.get(best).into_iter().chain(other_metrics.get(best).into_iter().flatten());
        summary.extend(
            metrics.iter().zip(values).map(|(metric, value)| format!("{} {metric} {value:.6}\n", curves[0].name)),
        );
        // The model is safe, so a closed pipe is no failure.
        std::io::stdout().write_all(summary.as_bytes()).or(Ok(()))
    };
    job.agree(if job.is_first() { finish() } else { Ok(()) })
}

fn read_tables(matches: &ArgMatches, job: &Job) -> Result<(Table, Option<Table>)> {
    let options = args::csv_options(matches);
    let table = Table::read(args::required_path(matches, "data"), &options, Purpose::Training, job.workers)?;
    if options.label.is_none() && job.is_first() {
        let is_label = |name: &&String| ["label", "target"].iter().any(|label| name.eq_ignore_ascii_case(label));
        if let Some(name) = table.feature_names.iter().find(is_label) {
            eprintln!("warning: the first column is the label and `{name}` is a feature; --label-column changes that");
        }
    }
    let read_valid = |path| Table::read(path, &options, Purpose::Validation(&table.feature_names), job.workers);
    let valid = args::path(matches, "valid").map(|path| read_valid(path)).transpose()?;
    Ok((table, valid))
}

/// The metrics of these `names`, which may be LightGBM's, or the usual one for the `output`.
fn metrics(mut names: Vec<String>, output: Output) -> Result<Vec<Metric>> {
    if names.is_empty() {
        names.push(match output {
            _ if output.classes() > 1 => "mlogloss".into(),
            Output::Sigmoid { .. } => "logloss".into(),
            _ => "rmse".into(),
        });
    }
    let parse = |name: &String| {
        let metric: Metric = match name.trim() {
            "binary_logloss" => "logloss",
            "binary_error" => "error",
            "multi_logloss" => "mlogloss",
            "multi_error" => "merror",
            "l1" => "mae",
            "l2_root" => "rmse",
            name => name,
        }
        .parse()?;
        Ok(metric)
    };
    names.iter().map(parse).collect()
}

fn progress_bar(rounds: usize, job: &Job) -> Result<ProgressBar> {
    let bar = if job.is_first() { ProgressBar::new(rounds as u64) } else { ProgressBar::hidden() };
    Ok(bar.with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} rounds, {eta} left  {msg}")?))
}
