//! What `train` prints of its tables and its model.

use super::data::Data;
use super::rounds::History;
use super::{Inputs, classes};
use crate::log::{Log, counted, quoted, shortened};
use crate::table::{MAIN, Table};
use anyhow::Result;
use warpline_boost::{Config, Model, Workers};

/// All workers must call it.
pub fn tables(inputs: &Inputs, workers: &dyn Workers, log: &Log) -> Result<()> {
    let (table, schema) = (&inputs.table, &inputs.table.schema);
    let layout = &schema.layout;
    log.print(format_args!("data: {}", rows(inputs.training())));
    if let Some(valid) = inputs.validation() {
        log.print(format_args!("valid: {}", rows(valid)));
    }
    for (role, title) in &table.roles {
        let values = if *role == "label" { format!(", {}", labels(table, workers)?) } else { String::new() };
        log.print(format_args!("{role}: {title}{values}"));
    }
    log.print(format_args!("objective: {}", inputs.config.objective));

    let (categorical, numeric): (Vec<usize>, Vec<usize>) =
        (0..schema.feature_names.len()).partition(|feature| schema.categorical.contains(feature));
    let feature = |&feature: &usize| match (quoted(&schema.feature_names[feature]), layout.categories.get(&feature)) {
        (name, Some(texts)) => format!("{name} ({})", counted(texts.len(), "text")),
        (name, None) => name,
    };
    log.print(format_args!("features: {}", schema.feature_names.len()));
    for (kind, features) in [("numeric", numeric), ("categorical", categorical)] {
        if !features.is_empty() {
            log.print(format_args!("  {} {kind}: {}", features.len(), shortened(features.iter().map(feature))));
        }
    }
    if !table.left_out.is_empty() {
        log.print(format_args!("left out: {}", shortened(table.left_out.iter().cloned())));
    }
    Ok(())
}

fn rows(data: Data) -> String {
    let table = data.table;
    let mut text = format!("{}, {}", table.path.display(), counted(data.dealt().rows, "row"));
    text.extend(table.has_groups.then(|| format!(" in {}", counted(data.dealt().turns, "group"))));
    text.extend(table.companions.iter().map(|path| format!(", with {}", path.display())));
    text
}

/// The range of the file's labels, or the rows of each class that are trained on.
fn labels(table: &Table, workers: &dyn Workers) -> Result<String> {
    let classes = &table.schema.layout.classes;
    if classes.is_empty() {
        let [least, most] = [f64::min, f64::max].map(|pick| table.labels.iter().copied().fold(f64::NAN, pick) as f32);
        return Ok(format!("from {least} to {most}"));
    }
    let own_counts = classes::rows_of_classes(table, table.parts[MAIN].own_rows.iter().copied());
    let mut counts: Vec<i64> = own_counts.into_iter().map(|count| count as i64).collect();
    workers.sum(&mut counts)?;
    let class =
        |code: usize| format!("{code} = {} ({})", quoted(&classes[code]), counted(counts[code] as usize, "row"));
    Ok(format!("classes {}", shortened((0..classes.len()).map(class))))
}

/// Tells of categories that got no bin of their own.
pub fn merged_categories(table: &Table, model: &Model, log: &Log) {
    for feature in (0..model.feature_names().len()).filter(|&feature| model.is_categorical(feature)) {
        let apart = model.category_codes(feature).len();
        if let Some(&all) = table.category_counts.get(feature).filter(|&&all| all > apart) {
            let name = quoted(&model.feature_names()[feature]);
            log.insist(format_args!(
                "{name}: the {} rarest of its {all} categories are merged with its missing values",
                all - apart
            ));
        }
    }
}

pub fn outcome(history: &History, model: &Model, config: &Config, log: &Log) {
    if history.kept < history.rounds {
        log.print(format_args!("kept the first {}, which did best", history.kept));
    } else if history.rounds < config.num_iterations && !history.is_stopped {
        log.print("no leaf can be split: see --min-data-in-leaf, or the labels");
    }
    let (splits, gains) = (model.split_importance(), model.gain_importance());
    let mut used: Vec<usize> = (0..splits.len()).filter(|&feature| splits[feature] > 0).collect();
    used.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]).then(splits[b].cmp(&splits[a])));
    let total: f64 = gains.iter().sum();
    let importance = |&feature: &usize| {
        let share =
            if total > 0.0 { format!("{:.1}% of the gain, ", 100.0 * gains[feature] / total) } else { String::new() };
        format!("{} ({share}{})", quoted(&model.feature_names()[feature]), counted(splits[feature], "split"))
    };
    if used.is_empty() {
        log.warn(format_args!(
            "no tree has a split, so every prediction is the same; a split needs labels that differ, and \
            --min-data-in-leaf rows on each side, which is now {}; a split of many categories needs \
            --min-data-per-group rows, which is now {}",
            config.min_data_in_leaf, config.min_data_per_group
        ));
    } else {
        log.print(format_args!(
            "most important: {}",
            used.iter().take(5).map(importance).collect::<Vec<_>>().join(", ")
        ));
    }
    history.values(history.kept).iter().for_each(|line| log.print(line));
}
