//! The values of the program's own parameters.

use super::entries::{Entry, Origin, truth};
use super::{Choice, Settings};
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use warpline::DeviceKind;

const MOST_THREADS: usize = 1024;

pub fn set(settings: &mut Settings, name: &str, entry: &Entry) -> Result<()> {
    let (text, path) =
        (entry.value.to_string_lossy(), Some(PathBuf::from(&entry.value)).filter(|_| !entry.value.is_empty()));
    let text = text.trim();
    let items = || text.split(',').map(str::trim).filter(|item| !item.is_empty());
    let truth = || truth(text).context("it must be true or false");
    let count = || anyhow::Ok(usize::try_from(text.parse::<i32>()?).ok().filter(|&count| count > 0));
    let index = if entry.origin == Origin::Flag { Choice::FlagIndex } else { Choice::Index };
    let (table, measuring) = (&mut settings.table, &mut settings.measuring);
    match name {
        "config" | "task" => {}
        "data" => settings.data = path.unwrap_or_default(),
        "valid" => {
            ensure!(items().count() < 2 || Path::new(&entry.value).exists(), "only one file is supported");
            settings.valid = path;
        }
        "valid_fraction" => {
            let share = text.parse()?;
            ensure!(share > 0.0 && share < 1.0, "it must be above 0 and below 1");
            table.held_out_share = Some(share);
        }
        "skip_unlabelled" => table.skips_unlabelled = truth()?,
        "input_model" => settings.input_model = path,
        "output_model" | "output_result" => settings.output = path.unwrap_or_default(),
        "plot" => settings.plot = path,
        "output_table" if text == "true" || text == "false" => settings.writes_table = truth()?,
        "output_table" => {
            settings.writes_table = true;
            table.carried.extend(choices(text, index));
        }
        "predict_raw_score" => settings.is_raw = truth()?,
        "num_iteration_predict" => settings.prediction_rounds = count()?,

        "label_column" => table.label = choice(text, index),
        "weight_column" => table.weight = choice(text, index),
        "group_column" => table.group = choice(text, index),
        "ignore_column" => table.ignored.extend(choices(text, index)),
        "categorical_feature" if text == "auto" => {}
        "categorical_feature" => table.categorical.extend(choices(text, index)),
        "header" => table.has_header = Some(truth()?),
        "quotes" => table.has_quotes = Some(truth()?),
        "separator" => {
            table.separator = Some(match text {
                "comma" | "," => b',',
                "semicolon" | ";" => b';',
                "tab" => b'\t',
                "bar" | "|" => b'|',
                "spaces" => b' ',
                _ => bail!("it must be comma, semicolon, tab, bar or spaces"),
            });
        }
        "missing" => table.missing_words.extend(items().map(String::from)),
        "decimal" => {
            table.decimal_mark = Some(match text {
                "point" => '.',
                "comma" => ',',
                _ => bail!("it must be point or comma"),
            });
        }

        "metric" => measuring.metrics.extend(items().map(str::to_ascii_lowercase)),
        "eval_at" => measuring.ranks = items().map(str::parse).collect::<Result<_, _>>()?,
        "metric_freq" => measuring.log_period = Some(count()?.context("it must be above 0")?),
        "is_provide_training_metric" => measuring.includes_training = truth()?,
        "early_stopping_round" => measuring.patience = count()?,
        "early_stopping_min_delta" => {
            measuring.least_gain = text.parse()?;
            ensure!(measuring.least_gain >= 0.0, "it must be 0 or more");
        }
        "first_metric_only" => measuring.any_metric_stops = !truth()?,

        "device_type" => {
            settings.device = Some(match text.to_ascii_lowercase().as_str() {
                "cpu" => DeviceKind::Cpu,
                "gpu" | "cuda" => DeviceKind::Cuda,
                _ => bail!("it must be cpu, gpu or cuda"),
            });
        }
        "num_threads" => {
            settings.threads = count()?;
            ensure!(settings.threads <= Some(MOST_THREADS), "the limit is {MOST_THREADS}");
        }
        "verbosity" => settings.verbosity = text.parse()?,
        _ => unreachable!("every flag of the program has an arm"),
    }
    Ok(())
}

/// An index, a name, or `name:` and a name.
fn choice(text: &str, index: fn(usize) -> Choice) -> Option<Choice> {
    let name = || Choice::Name(text.strip_prefix("name:").unwrap_or(text).trim().into());
    (!text.is_empty()).then(|| text.parse().map_or_else(|_| name(), index))
}

/// Several, parted by commas. `name:` before the first holds for all.
fn choices(text: &str, index: fn(usize) -> Choice) -> impl Iterator<Item = Choice> {
    let are_names = text.starts_with("name:");
    text.split(',').map(str::trim).filter_map(move |item| match choice(item, index)? {
        Choice::Index(_) | Choice::FlagIndex(_) if are_names => Some(Choice::Name(item.into())),
        choice => Some(choice),
    })
}
