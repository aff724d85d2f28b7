//! Running the rounds: measuring them, showing them, and stopping early.

use super::Inputs;
use super::data::Data;
use crate::log::Log;
use crate::settings::{Measuring, Settings};
use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::IsTerminal;
use warpline_boost::{Metric, Trainer};

/// A metric on some rows after each round.
pub struct Curve<'a> {
    pub metric: &'a Metric,
    data: Data<'a>,
    is_valid: bool,
    /// Whether it is printed, and not only plotted.
    is_shown: bool,
    can_stop: bool,
    pub values: Vec<f64>,
    best: usize,
}

impl Curve<'_> {
    pub fn rows(&self) -> &'static str {
        if self.is_valid { "valid" } else { "train" }
    }

    fn measure(&self, trainer: &Trainer) -> Result<f64> {
        let value =
            if self.is_valid { trainer.validation_metric(self.metric) } else { trainer.training_metric(self.metric) };
        value.map_err(|error| self.data.locate(error))
    }

    /// A value that is not finite cannot choose a round. Any other is only warned of, once.
    fn check(&self, value: f64, log: &Log) -> Result<()> {
        if value.is_finite() || self.values.iter().any(|value| !value.is_finite()) {
            return Ok(());
        }
        let problem = format!("{}: {} is {value} for these rows", self.data.table.path.display(), self.metric);
        ensure!(!self.can_stop, "{problem}, so it cannot stop training early; choose another --metric");
        log.warn(problem);
        Ok(())
    }

    /// Adds the next round's value, and returns whether training should stop.
    fn push(&mut self, value: f64, measuring: &Measuring) -> bool {
        let round = self.values.len();
        self.values.push(value);
        let best = self.values[self.best];
        if self.metric.is_better(value, best) && (value - best).abs() > measuring.least_gain {
            self.best = round;
        }
        self.can_stop && measuring.patience.is_some_and(|patience| round - self.best >= patience)
    }
}

pub struct History<'a> {
    pub curves: Vec<Curve<'a>>,
    pub rounds: usize,
    /// The rounds up to the best, if training could stop early, and otherwise all.
    pub kept: usize,
    pub is_stopped: bool,
}

impl<'a> History<'a> {
    pub fn train(
        trainer: &mut Trainer,
        inputs: &'a Inputs,
        old_rounds: usize,
        settings: &Settings,
        log: &Log,
    ) -> Result<Self> {
        let (measuring, most) = (&settings.measuring, inputs.config.num_iterations);
        let mut history = Self { curves: curves(inputs, settings), rounds: 0, kept: 0, is_stopped: false };
        // What cannot be measured at all, such as the AUC of one class, shows before the first round.
        for curve in &history.curves {
            curve.measure(trainer)?;
        }
        // `mpirun` gives its ranks a terminal for their output wherever its own goes, but not for their errors.
        let is_terminal = std::io::stdout().is_terminal() && std::io::stderr().is_terminal();
        let bar = if is_terminal && log.is_verbose() { ProgressBar::new(most as u64) } else { ProgressBar::hidden() };
        bar.set_style(ProgressStyle::with_template("{bar:30} {pos}/{len} rounds, {eta} left  {msg}")?);

        while !history.is_stopped && history.rounds < most && trainer.step()? {
            history.rounds += 1;
            let mut best = None;
            for curve in &mut history.curves {
                let value = curve.measure(trainer)?;
                curve.check(value, log)?;
                let stops = curve.push(value, measuring) && !history.is_stopped;
                if stops || (curve.can_stop && best.is_none()) {
                    best = Some(curve.best + 1);
                }
                history.is_stopped |= stops;
            }
            history.kept = best.unwrap_or(history.rounds);
            let values = history.values(history.rounds);
            if !is_terminal && history.rounds.is_multiple_of(measuring.log_period.unwrap_or(1)) {
                let colon = if values.is_empty() { "" } else { ": " };
                log.print(format_args!("round {}{colon}{}", old_rounds + history.rounds, values.join(", ")));
            }
            bar.set_message(values.into_iter().next().unwrap_or_default());
            bar.inc(1);
        }
        bar.finish_and_clear();
        Ok(history)
    }

    /// The metrics after that many `rounds`, as they are printed.
    pub fn values(&self, rounds: usize) -> Vec<String> {
        let text = |curve: &Curve| {
            let value = curve.values.get(rounds.checked_sub(1)?).filter(|_| curve.is_shown)?;
            Some(format!("{} {} {value:.6}", curve.rows(), curve.metric))
        };
        self.curves.iter().filter_map(text).collect()
    }
}

fn curves<'a>(inputs: &'a Inputs, settings: &Settings) -> Vec<Curve<'a>> {
    let (measuring, mut curves) = (&settings.measuring, Vec::new());
    for (data, is_valid) in
        inputs.validation().map(|valid| (valid, true)).into_iter().chain([(inputs.training(), false)])
    {
        for (index, metric) in inputs.metrics.iter().enumerate() {
            let is_shown = is_valid || inputs.validation().is_none() || measuring.includes_training;
            let can_stop = is_valid && measuring.patience.is_some() && (index == 0 || measuring.any_metric_stops);
            if is_shown || (index == 0 && settings.plot.is_some()) {
                curves.push(Curve { metric, data, is_valid, is_shown, can_stop, values: Vec::new(), best: 0 });
            }
        }
    }
    curves
}
