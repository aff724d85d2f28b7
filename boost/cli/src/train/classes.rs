//! Fitting the objective and the labels to each other.

use crate::log::{Log, listed, quoted, shortened};
use crate::reader::cell::truth;
use crate::settings::Settings;
use crate::table::Table;
use anyhow::{Result, bail, ensure};
use warpline_boost::objective;
use warpline_boost::{Config, Metric, Model, limits};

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
    let has_truths = table.schema.layout.classes.iter().all(|class| truth(class).is_some());
    if family == Family::Other && has_truths {
        // False and true are the numbers 0 and 1 too.
        table.schema.layout.classes.clear();
    }
    if table.schema.layout.classes.is_empty() {
        match (family, start) {
            (Family::Binary, _) => settle_binary(table, start.is_some(), log)?,
            (Family::Multiclass, None) => {
                settle_multiclass(table, settings.is_given("num_class").then_some(config.num_class))?
            }
            _ => {}
        }
    }
    let classes = table.schema.layout.classes.len();
    if family == Family::Multiclass && !settings.is_given("num_class") {
        config.num_class = start.map_or(classes, |model| model.output().classes());
    }
    if classes > 0 { check_classes(config, family, table, log) } else { Ok(()) }
}

/// The `objective=` line of a model is a name, and then settings such as `sigmoid:1` and `sqrt`. Its other settings are
/// among the parameters.
fn adopt_objective(config: &mut Config, model: &Model, settings: &Settings) -> Result<()> {
    let mut head = model.clone();
    head.truncate(0);
    let head = head.to_string();
    let Some(line) = head.lines().find_map(|line| line.strip_prefix("objective=")) else {
        bail!("the model names no objective; give --objective");
    };
    let mut words = line.split(' ');
    config.objective = words.next().unwrap_or_default().into();
    let parameters = OBJECTIVE_PARAMETERS.into_iter().filter_map(|name| Some((name, model.parameter(name)?)));
    for (name, value) in parameters.chain(words.map(|word| word.split_once(':').unwrap_or(("reg_sqrt", "true")))) {
        if !settings.is_given(name) {
            config.set(name, value)?;
        }
    }
    Ok(())
}

fn check_classes(config: &Config, family: Family, table: &Table, log: &Log) -> Result<()> {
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
    let counts = rows_of_classes(table, 0..table.labels.len());
    let rare: Vec<String> =
        classes.iter().zip(counts).filter(|pair| pair.1 == 1).map(|(class, _)| quoted(class)).collect();
    if !rare.is_empty() {
        log.warn(format_args!("{path}: only one row has the label {}", shortened(rare.into_iter())));
    }
    Ok(())
}

/// An area under a curve needs classes. With an objective that has none, labels from 0 to 1 can stand for two.
pub fn check_metrics(metrics: &[Metric], config: &Config, table: &Table) -> Result<()> {
    let is_area = |name: &String| ["auc", "aucpr", "average_precision", "auc_mu"].contains(&name.as_str());
    let Some(metric) = metrics.iter().map(Metric::to_string).find(is_area) else { return Ok(()) };
    let are_chances = table.labels.iter().all(|label| (0.0..=1.0).contains(label));
    ensure!(
        family(config) != Family::Other || are_chances,
        "{}: {metric} needs classes, but the labels are amounts for {}; give another --metric, or an --objective with \
        classes",
        table.path.display(),
        config.objective
    );
    Ok(())
}

/// How many of the `rows` have each class.
pub fn rows_of_classes(table: &Table, rows: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut counts = vec![0; table.schema.layout.classes.len()];
    if !counts.is_empty() {
        rows.for_each(|row| counts[table.labels[row] as usize] += 1);
    }
    counts
}

/// The different labels, in rising order.
fn distinct_labels(table: &Table) -> Vec<f64> {
    // Adding 0 makes -0 one with 0.
    let mut distinct: Vec<f64> = table.labels.iter().map(|label| label + 0.0).collect();
    distinct.sort_unstable_by(f64::total_cmp);
    distinct.dedup();
    distinct
}

/// Makes the `distinct` labels classes, as texts are. Any other label in a later file is then an error.
fn name_classes(table: &mut Table, distinct: &[f64]) {
    table.schema.layout.classes = distinct.iter().map(f64::to_string).collect();
    for label in &mut table.labels {
        *label = distinct.partition_point(|class| class < label) as f64;
    }
}

/// Two labels are the two classes. More of them are parted at 0.
fn settle_binary(table: &mut Table, is_resumed: bool, log: &Log) -> Result<()> {
    let distinct = distinct_labels(table);
    let path = table.path.display();
    let list = shortened(distinct.iter().map(f64::to_string));
    let are_parted = distinct[0] <= 0.0 && distinct[distinct.len() - 1] > 0.0;
    match distinct[..] {
        // Training reports the line of such a label.
        _ if distinct.iter().any(|&label| (label as f32).is_infinite()) => {}
        [_] => log.warn(format_args!("{path}: every label is {list}, so there is nothing to learn")),
        [_, _] if are_parted || !is_resumed => name_classes(table, &distinct),
        _ if are_parted => {
            log.warn(format_args!("{path}: the labels are {list}; binary takes all above 0 as one class"))
        }
        _ => bail!("{path}: binary parts the labels at 0, but they are {list}"),
    }
    Ok(())
}

/// Labels from 0 to below a given `num_class` are the numbers of their classes. Otherwise each label is a class.
fn settle_multiclass(table: &mut Table, num_class: Option<usize>) -> Result<()> {
    let distinct = distinct_labels(table);
    let are_whole = distinct.iter().all(|label| label.fract() == 0.0);
    let are_classes = match num_class {
        Some(count) => distinct.len() == count && !distinct.iter().all(|&label| label > -1.0 && label < count as f64),
        None => true,
    };
    if are_classes {
        ensure!(
            (are_whole || num_class.is_some()) && distinct.len() <= limits::CLASSES,
            "{}: without --num-class, the labels must be at most {} whole numbers, but they are {}",
            table.path.display(),
            limits::CLASSES,
            shortened(distinct.iter().map(f64::to_string))
        );
        name_classes(table, &distinct);
    }
    Ok(())
}
