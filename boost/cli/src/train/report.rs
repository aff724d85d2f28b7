//! What `train` prints of its tables and its model.

use super::data::Data;
use super::rounds::History;
use super::{Inputs, classes};
use crate::log::{Log, quoted, shortened};
use crate::table::Table;
use warpline_boost::{Config, Model};

pub fn tables(inputs: &Inputs, log: &Log) {
    let (table, schema) = (&inputs.table, &inputs.table.schema);
    let layout = &schema.layout;
    log.print(format_args!("data: {}", rows(inputs.training())));
    if let Some(valid) = inputs.validation() {
        log.print(format_args!("valid: {}", rows(valid)));
    }
    for (role, title) in &table.roles {
        let values = if *role == "label" { format!(", {}", labels(table)) } else { String::new() };
        log.print(format_args!("{role}: {title}{values}"));
    }
    log.print(format_args!("objective: {}", inputs.config.objective));

    let (categorical, numeric): (Vec<usize>, Vec<usize>) =
        (0..schema.feature_names.len()).partition(|feature| schema.categorical.contains(feature));
    let feature = |&feature: &usize| match (quoted(&schema.feature_names[feature]), layout.categories.get(&feature)) {
        (name, Some(texts)) => format!("{name} ({} texts)", texts.len()),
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
}

fn rows(data: Data) -> String {
    let table = data.table;
    let mut text = format!("{}, {} rows", table.path.display(), data.dealt().rows);
    text.extend(table.has_groups.then(|| format!(" in {} groups", data.dealt().turns)));
    text.extend(table.companions.iter().map(|path| format!(", with {}", path.display())));
    text
}

fn labels(table: &Table) -> String {
    let classes = &table.schema.layout.classes;
    if classes.is_empty() {
        let [least, most] = [f64::min, f64::max].map(|pick| table.labels.iter().copied().fold(f64::NAN, pick) as f32);
        return format!("from {least} to {most}");
    }
    let class = |(code, (text, rows)): (usize, (&String, usize))| format!("{code} = {} ({rows} rows)", quoted(text));
    format!("classes {}", shortened(classes.iter().zip(classes::rows_of_classes(table)).enumerate().map(class)))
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
        format!("{} ({share}{} splits)", quoted(&model.feature_names()[feature]), splits[feature])
    };
    if !used.is_empty() {
        log.print(format_args!(
            "most important: {}",
            used.iter().take(5).map(importance).collect::<Vec<_>>().join(", ")
        ));
    }
    history.values(history.kept).iter().for_each(|line| log.print(line));
}
