//! Fitting the objective and the labels to each other.

use crate::log::{Log, listed, quoted, shortened};
use crate::settings::Settings;
use crate::table::Table;
use anyhow::{Result, bail, ensure};
use warpline_boost::objective;
use warpline_boost::{Config, Model};

/// Those that say what is learnt, and that a model's `objective=` line lacks.
const OBJECTIVE_PARAMETERS: [&str; 4] = ["alpha", "tweedie_variance_power", "scale_pos_weight", "is_unbalance"];

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Binary,
    Multiclass,
    Other,
}

/// Checks the objective, as far as the labels cannot yet change it, and completes `config` so that it is valid.
pub fn check_objective(config: &mut Config, settings: &Settings) -> Result<()> {
    if !settings.is_given("objective") && config.num_class > 1 {
        config.objective = "multiclass".into();
    }
    if !settings.is_given("num_class") && family(config) == Family::Multiclass {
        config.num_class = 2;
    }
    Ok(objective::from_config(config).map(drop)?)
}

/// Only a multiclass objective takes two classes.
fn family(config: &Config) -> Family {
    let name_with = |classes| {
        let mut config = config.clone();
        config.num_class = classes;
        objective::from_config(&config).ok().and_then(|objective| objective.name().map(String::from))
    };
    match (name_with(1).as_deref(), name_with(2)) {
        (Some("binary"), _) => Family::Binary,
        (_, Some(_)) => Family::Multiclass,
        _ => Family::Other,
    }
}

/// Takes the objective and its classes, where the user gave none, from the model to resume or from the labels.
pub fn settle(
    config: &mut Config,
    table: &mut Table,
    start: Option<&Model>,
    settings: &Settings,
    log: &Log,
) -> Result<()> {
    let classes = table.schema.layout.classes.len();
    if let (Some(model), false) = (start, settings.is_given("objective")) {
        adopt_objective(config, model, settings)?;
    } else if classes > 0 && !settings.is_given("objective") {
        let is_binary = classes == 2 && config.num_class == 1;
        config.objective = if is_binary { "binary" } else { "multiclass" }.into();
    }
    let family = family(config);
    if family == Family::Multiclass && !settings.is_given("num_class") {
        let known = start.map(|model| model.output().classes()).or((classes > 0).then_some(classes));
        config.num_class = known.unwrap_or(config.num_class);
    }
    match (classes, family) {
        (0, Family::Binary) => settle_numbers(table, start.is_some(), log),
        (0, _) => Ok(()),
        _ => check_texts(config, family, table, log),
    }
}

/// The `objective=` line of a model is a name, and then settings such as `sigmoid:1` and `sqrt`. Its other settings are
/// among the parameters, as `[alpha: 0.9]`.
fn adopt_objective(config: &mut Config, model: &Model, settings: &Settings) -> Result<()> {
    let mut head = model.clone();
    head.truncate(0);
    let head = head.to_string();
    let Some(line) = head.lines().find_map(|line| line.strip_prefix("objective=")) else {
        bail!("the model names no objective; give --objective");
    };
    let mut words = line.split(' ');
    config.objective = words.next().unwrap_or_default().into();
    let parameters = head.lines().filter_map(|line| line.strip_prefix('[')?.strip_suffix(']')?.split_once(':'));
    let parameters = parameters.filter(|(name, _)| OBJECTIVE_PARAMETERS.contains(name));
    for (name, value) in parameters.chain(words.map(|word| word.split_once(':').unwrap_or(("reg_sqrt", "true")))) {
        if !settings.is_given(name) {
            config.set(name, value)?;
        }
    }
    Ok(())
}

fn check_texts(config: &Config, family: Family, table: &Table, log: &Log) -> Result<()> {
    let (path, classes) = (table.path.display(), &table.schema.layout.classes);
    let (count, list) = (classes.len(), listed(classes));
    ensure!(count > 1, "{path}: every label is {list}; name the label with --label-column");
    match family {
        Family::Binary => ensure!(count == 2, "{path}: binary needs 2 classes, but the labels are {list}"),
        Family::Multiclass => {
            ensure!(
                count == config.num_class,
                "{path}: num_class is {}, but the {count} labels are {list}",
                config.num_class
            );
        }
        Family::Other => bail!(
            "{path}: {} needs numbers, but the labels are {list}; give another --objective or --label-column",
            config.objective
        ),
    }
    let counts = rows_of_classes(table);
    let rare: Vec<String> =
        classes.iter().zip(counts).filter(|pair| pair.1 == 1).map(|(class, _)| quoted(class)).collect();
    if !rare.is_empty() {
        log.warn(format_args!("{path}: only one row has the label {}", shortened(rare.into_iter())));
    }
    Ok(())
}

pub fn rows_of_classes(table: &Table) -> Vec<usize> {
    let mut counts = vec![0; table.schema.layout.classes.len()];
    if !counts.is_empty() {
        table.labels.iter().for_each(|&label| counts[label as usize] += 1);
    }
    counts
}

/// `binary` parts the labels at 0. Two that it would not part, such as 1 and 2, become classes as texts do.
fn settle_numbers(table: &mut Table, is_resumed: bool, log: &Log) -> Result<()> {
    if table.labels.iter().any(|label| label.is_infinite()) {
        return Ok(());
    }
    let mut distinct = table.labels.clone();
    distinct.sort_unstable_by(f32::total_cmp);
    distinct.dedup();
    let (path, list) = (table.path.display(), shortened(distinct.iter().map(f32::to_string)));
    let are_parted = distinct[0] <= 0.0 && distinct[distinct.len() - 1] > 0.0;
    match distinct[..] {
        [_] => log.warn(format_args!("{path}: every label is {list}, so there is nothing to learn")),
        [_, _] if are_parted => {}
        [low, high] if !is_resumed => {
            table.schema.layout.classes = vec![low.to_string(), high.to_string()];
            table.labels.iter_mut().for_each(|label| *label = f32::from(*label == high));
        }
        _ if are_parted => {
            log.warn(format_args!("{path}: the labels are {list}; binary takes all above 0 as one class"))
        }
        _ => bail!("{path}: binary parts the labels at 0, but they are {list}"),
    }
    Ok(())
}
