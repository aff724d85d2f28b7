//! What the user asks for: by flags, by `name=value`, and in a configuration file.

mod entries;
mod flags;
mod help;
mod options;
mod values;

pub use options::{Choice, Options};

use crate::log::quoted;
use anyhow::{Context, Result, anyhow, bail, ensure};
use entries::{Entry, Origin};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use warpline::DeviceKind;
use warpline_boost::Config;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Task {
    #[default]
    Train,
    Predict,
}

impl Task {
    fn named(name: &OsStr) -> Option<Self> {
        match name.to_ascii_lowercase().to_str()? {
            "train" | "training" => Some(Self::Train),
            "predict" | "prediction" | "test" => Some(Self::Predict),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Settings {
    pub task: Task,
    pub data: PathBuf,
    pub valid: Option<PathBuf>,
    pub input_model: Option<PathBuf>,
    /// The model or the predictions.
    pub output: PathBuf,
    pub plot: Option<PathBuf>,
    pub config_file: Option<PathBuf>,
    pub table: Options,
    pub config: Config,
    pub measuring: Measuring,
    pub is_raw: bool,
    /// Whether the predictions get a header, their class and the carried columns.
    pub writes_table: bool,
    pub prediction_rounds: Option<usize>,
    pub device: Option<DeviceKind>,
    pub threads: Option<usize>,
    pub verbosity: i32,
    pub warnings: Vec<String>,
    given: Vec<&'static str>,
}

/// What is measured after each round, and what follows from it.
#[derive(Default)]
pub struct Measuring {
    pub metrics: Vec<String>,
    pub ranks: Vec<usize>,
    pub log_period: Option<usize>,
    pub includes_training: bool,
    pub patience: Option<usize>,
    pub least_gain: f64,
    pub any_metric_stops: bool,
}

pub enum Request {
    Print(String),
    Run(Box<Settings>),
}

impl Request {
    pub fn parse(arguments: impl Iterator<Item = OsString>) -> Result<Self> {
        let mut arguments: Vec<OsString> = arguments.collect();
        let has = |words: [&str; 2]| arguments.iter().any(|argument| words.iter().any(|word| argument == word));
        ensure!(!arguments.is_empty(), "give a command, train or predict");
        if has(["--version", "-V"]) {
            return Ok(Self::Print(help::VERSION.into()));
        }
        if has(["--help", "-h"]) || arguments[0] == "help" {
            return Ok(Self::Print(help::text(arguments.iter().take(2).find_map(|word| Task::named(word)))));
        }
        let command = Task::named(&arguments[0]);
        let entries = entries::from_arguments(arguments.drain(usize::from(command.is_some())..))?;
        Ok(Self::Run(Box::new(Settings::new(command, entries)?)))
    }
}

impl Settings {
    /// Whether the user set the parameter of that main name.
    pub fn is_given(&self, name: &str) -> bool {
        self.given.contains(&name)
    }

    fn new(command: Option<Task>, entries: Vec<Entry>) -> Result<Self> {
        let value =
            |entries: &[Entry], name| Some(entries.iter().find(|entry| entry.name == Some(name))?.value.clone());
        let mut settings = Self { verbosity: 1, ..Self::default() };
        let mut entries = entries::without_repeats(entries, &mut settings.warnings);
        settings.config_file = value(&entries, "config").map(PathBuf::from);
        let mut from_file = match &settings.config_file {
            Some(path) => entries::without_repeats(entries::from_file(path)?, &mut settings.warnings),
            None => Vec::new(),
        };
        let task = value(&entries, "task").or(value(&from_file, "task")).filter(|_| command.is_none());
        let task = task.map(|name| {
            Task::named(&name)
                .with_context(|| format!("task is {}, but only train and predict are supported", name.display()))
        });
        settings.task = command.or(task.transpose()?).unwrap_or_default();
        let (model, output, usual_output) = match settings.task {
            Task::Train => ("output_model", "--model", "LightGBM_model.txt"),
            Task::Predict => ("input_model", "--output", "LightGBM_predict_result.txt"),
        };
        for entry in entries.iter_mut().chain(&mut from_file).filter(|entry| entry.name == Some("model")) {
            entry.name = Some(model);
        }
        from_file.retain(|line| !entries.iter().any(|entry| entry.name.is_some() && entry.name == line.name));

        let problem = |entry: &Entry| settings.take(entry).err().map(|error| format!("{}{error:#}", entry.place()));
        let problems: Vec<String> = from_file.iter().chain(&entries).filter_map(problem).collect();
        ensure!(problems.is_empty(), problems.join("\n  "));
        ensure!(settings.data != PathBuf::new(), "--data is required");
        ensure!(settings.task == Task::Train || settings.input_model.is_some(), "--model is required");
        if settings.output == PathBuf::new() {
            // Only a command line in LightGBM's manner gets its defaults.
            ensure!(command.is_none() || settings.config_file.is_some(), "{output} is required");
            settings.output = usual_output.into();
        }
        Ok(settings)
    }

    fn take(&mut self, entry: &Entry) -> Result<()> {
        let Some(name) = entry.name else {
            let hint = flags::nearest(&entry.spelling).map_or(String::new(), |name| format!("; did you mean {name}?"));
            bail!("{} is not a parameter{hint}", quoted(&entry.spelling));
        };
        self.given.push(name);
        let is_own = |task| flags::own(task).any(|flag| flag.name == name);
        if is_own(Some(self.task)) {
            let refusal =
                |cause| anyhow!("{} cannot be {}: {cause}", entry.spelling, quoted(&entry.value.to_string_lossy()));
            return values::set(self, name, entry).map_err(refusal);
        }
        // One configuration file may serve both tasks.
        let is_for_other_task = is_own(None) || (self.task == Task::Predict && flags::is_supported(name));
        ensure!(
            !is_for_other_task || entry.origin != Origin::Flag,
            "--{} is not a flag of this command",
            entry.spelling
        );
        if !is_for_other_task {
            self.config.set(&entry.spelling, &entry.value.to_string_lossy())?;
        }
        Ok(())
    }
}
