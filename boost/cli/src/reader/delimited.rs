//! Files whose cells are parted by a separator.

use super::body::Body;
use super::cell::truth;
use super::column::Column;
use super::columns::{self, Columns};
use super::format::Format;
use super::head::Head;
use super::matching::Matching;
use super::{Purpose, Source, records, rows};
use crate::table::{Table, numbered_names};
use anyhow::{Result, bail, ensure};
use std::io::Read;

pub fn read(source: &Source, head: &Head, rest: impl Read + Send) -> Result<Table> {
    let format = Format::of(head, source)?;
    let mut records = records::read(head.0.chain(rest), format.separator, format.has_quotes != Some(false));
    if format.body.is_empty() {
        records.try_for_each(|record| record.map(drop))?;
        ensure!(format.top_line > 0, "the file is empty");
    }
    let known = source.purpose.schema();
    let chosen = match known {
        Some(schema) => Matching { source, format: &format, schema }.columns()?,
        None => Columns::chosen(&format, source.options, Some(label_of_training(&format, source)?), format.width)?,
    };
    let advice = "cells must be parted by commas, semicolons, tabs, bars or spaces";
    ensure!(!chosen.features.is_empty(), "no feature columns were found; {advice}");
    let named = if source.purpose.trains() { chosen.categorical(&format, source.options)? } else { Vec::new() };

    let mut body = Body::default();
    for (feature, &index) in chosen.features.iter().enumerate() {
        let as_texts = match known {
            Some(known) => known.layout.categories.contains_key(&feature),
            None => named.contains(&index) || !format.starts_with_numbers(index),
        };
        let mut column = Column::new(index, format.describe(index), as_texts);
        column.is_named_categorical = named.contains(&index);
        column.unit = known.map(|known| known.note("units").get(feature).cloned().unwrap_or_default());
        body.features.push(column);
    }
    let has_truths =
        |index: usize| format.body.iter().any(|row| row.texts.get(index).and_then(|text| truth(text)).is_some());
    let has_classes = |index| match known {
        Some(known) => !known.layout.classes.is_empty(),
        None => has_truths(index) || !format.starts_with_numbers(index),
    };
    body.label = chosen.label.map(|index| Column::new(index, format.describe(index), has_classes(index)));
    body.weight = chosen.weight.map(|index| Column::new(index, format.describe(index), false));
    body.group = chosen.group;
    rows::read(&mut body, records, &format, &chosen, source)?;
    let (mut table, features) = body.settle(&format.style, source)?;
    ensure!(!features.is_empty(), "no column is left as a feature");
    if let (true, Some(label)) = (source.purpose.trains(), chosen.label) {
        describe_columns(&mut table, label, &Columns { features, ..chosen }, &format, source);
    }
    Ok(table)
}

/// The first column is the label only if nothing speaks against that.
fn label_of_training(format: &Format, source: &Source) -> Result<usize> {
    let is_label = |name: &String| ["label", "target"].iter().any(|label| name.eq_ignore_ascii_case(label));
    let doubt = match (columns::label(format, source.options)?, format.names.first()) {
        (Some(label), _) => return Ok(label),
        (_, Some(name)) if name.is_empty() => "has no name, so it may be a row index",
        (_, Some(name)) if is_label(name) || name == "y" => return Ok(0),
        (_, Some(_)) if format.names.iter().any(is_label) => "is not the one that is called `label` or `target`",
        (_, Some(_)) if format.counts_rows(0) => "counts the rows",
        _ => return Ok(0),
    };
    bail!("the first column {doubt}; name the label with --label-column")
}

/// Notes in the schema where a file to train on has its columns, and tells of those that may be slips.
fn describe_columns(table: &mut Table, label: usize, columns: &Columns, format: &Format, source: &Source) {
    let Columns { ref features, weight, group, width, .. } = *columns;
    let others = (0..width).filter(|column| *column != label && !features.contains(column));
    let left_out = others.clone().filter(|&column| ![weight, group].contains(&Some(column)));
    table.left_out = left_out.map(|column| format.describe(column)).collect();
    table.roles.extend(group.map(|group| ("groups", format.describe(group))));
    for title in features.iter().filter(|&&column| format.counts_rows(column)).map(|&column| format.describe(column)) {
        source.warn(format_args!("{title} is a feature, though it counts the rows; --ignore-column leaves it out"));
    }
    if format.body.iter().any(|row| row.filled() > width) {
        source.insist(format_args!("{} has no name, and is left out", format.describe(width)));
    }

    let schema = &mut table.schema;
    let name = |column: usize| format.words.get(column).cloned();
    schema.set_note("separator", [char::from(format.separator)]);
    schema.layout.label_name = name(label).or(schema.layout.label_name.take());
    if let Purpose::Training = source.purpose {
        for (role, column) in [("weight", weight), ("group", group)] {
            schema.set_note(role, column.map(|column| column.to_string()).into_iter().chain(column.and_then(name)));
        }
        let names: Option<Vec<String>> = features.iter().map(|&column| name(column)).collect();
        schema.feature_names = names.unwrap_or_else(|| numbered_names(features.len()));
        schema.layout.label_index = label;
        schema.layout.other_columns = others.collect();
    }
}
