//! Files whose cells are parted by a separator.

use super::body::Body;
use super::cell::{Cell, text_of};
use super::column::{Column, Fault};
use super::columns::Columns;
use super::format::Format;
use super::head::Head;
use super::records::{Record, is_blank};
use super::{Source, records};
use crate::log::counted;
use crate::table::{Table, numbered_names};
use anyhow::{Result, bail, ensure};
use csv::ByteRecord;
use std::io::Read;

const TOTALS: [&[u8]; 4] = [b"total", b"totals", b"grand total", b"sum"];
const WORD_ADVICE: &str = "; if it stands for a missing value, name it with --missing";
const PLACE_ADVICE: &str = "; with no header, columns are matched by position: add one, or lay them out as in training";

pub fn read(source: &Source, head: &Head, rest: impl Read) -> Result<Table> {
    let format = Format::of(head, source)?;
    if format.body.is_empty() {
        let mut records = records::read(&head.0[..], format.separator, format.has_quotes != Some(false));
        records.try_for_each(|record| record.map(drop))?;
    }
    let chosen = match source.known {
        Some(schema) => format.matched(schema)?,
        None => format.chosen(Some(format.label_of_training()?), format.width)?,
    };
    let advice = "cells must be parted by commas, semicolons, tabs, bars or spaces";
    ensure!(!chosen.features.is_empty(), "no feature columns were found; {advice}");
    let named = if source.trains { format.categorical(&chosen)? } else { Vec::new() };

    let mut body = Body::new(source, format.style.clone(), chosen.group)?;
    for (feature, &index) in chosen.features.iter().enumerate() {
        let as_texts = match source.known {
            Some(known) => known.layout.categories.contains_key(&feature),
            None => named.contains(&index) || !format.starts_with_numbers(index),
        };
        let mut column = Column::new(index, format.describe(index), as_texts);
        column.is_named_categorical = named.contains(&index);
        column.unit = source.known.map(|known| known.note("units").get(feature).cloned().unwrap_or_default());
        let is_misplaced = source.known.is_some() && !format.has_header() && !format.starts_with_numbers(index);
        column.word_advice = if is_misplaced { PLACE_ADVICE } else { WORD_ADVICE };
        body.features.push(column);
    }
    let first_texts = |index: usize| format.body.iter().filter_map(move |row| row.texts.get(index).cloned());
    body.label = chosen.label.map(|index| Column::label(index, format.describe(index), first_texts(index), source));
    body.weight = chosen.weight.map(|index| Column::new(index, format.describe(index), false));
    read_rows(&mut body, head.0.chain(rest), &format, &chosen)?;
    let (mut table, features) = body.settle(source)?;
    ensure!(!features.is_empty(), "no column is left as a feature");
    if let Some(label) = chosen.label.filter(|_| source.trains) {
        describe_columns(&mut table, label, &Columns { features, ..chosen }, &format);
    }
    Ok(table)
}

/// Gives the `body` each record that is a row of its table.
fn read_rows(body: &mut Body, text: impl Read, format: &Format, columns: &Columns) -> Result<()> {
    let source = format.source;
    let carried = source.options.carried.iter().map(|choice| format.find("output_table", choice, None));
    let carried: Vec<usize> = carried.collect::<Result<_>>()?;
    let name = |&index: &usize| format.names.get(index).cloned().unwrap_or(format!("column_{index}"));
    body.table.carried_cells = carried.iter().map(|index| crate::text::to_bytes(&name(index))).collect();

    let mut blank = Fault::default();
    let mut last_filled_line = 0;
    let mut first_total_line = None;
    for record in records::read(text, format.separator, format.has_quotes != Some(false)) {
        let Record { line, mut cells } = record?;
        let is_empty = cells.iter().all(is_blank);
        if line <= format.top_line || (is_empty && cells.len() < columns.width.min(2)) {
            continue;
        } else if is_empty {
            blank.note(line, 1, || "a row of empty cells".into());
            cells = vec![""; columns.width].into();
        } else {
            last_filled_line = line;
            let is_total = TOTALS.iter().any(|word| cells[0].trim_ascii().eq_ignore_ascii_case(word));
            first_total_line = first_total_line.or(is_total.then_some(line));
        }
        if let Err(problem) = check(&cells, columns.width, format) {
            body.broken.note(line, 1, || problem.to_string());
        } else if !(is_empty && source.needs_label) {
            body.table.carried_cells.extend(carried.iter().map(|&index| &cells[index]));
            body.push(Record { line, cells }, source)?;
        }
    }

    let lines = &mut body.table.lines;
    // Spreadsheets leave rows of empty cells below a table. A true row would have filled a column that is no feature.
    lines.retain(|&line| line <= last_filled_line || columns.width == columns.features.len());
    let fate = if source.needs_label { "is passed over" } else { "gets a prediction, unless it only pads the end" };
    blank.check("").unwrap_or_else(|rows| source.warn(format_args!("{rows} {fate}")));
    let has_totals = first_total_line == Some(last_filled_line);
    ensure!(!has_totals, "line {last_filled_line} seems to hold the totals of the rows above; delete it");
    let gap = lines.windows(2).find(|pair| columns.width == 1 && pair[0] + 1 < pair[1]).map(|pair| pair[0] + 1);
    gap.map_or(Ok(()), |line| bail!("line {line} is empty; delete it, or write NA if it is a missing value"))
}

fn check(cells: &ByteRecord, width: usize, format: &Format) -> Result<()> {
    let spans_lines = cells.as_slice().contains(&b'\n');
    let lies_under_header = format.has_header() && cells.len() <= format.full_width;
    let fits = cells.len() >= width && (lies_under_header || (width..cells.len()).all(|cell| is_blank(&cells[cell])));
    let hint = if spans_lines {
        "; if a quote in it is text, give --quotes false"
    } else if format.has_header() && cells.len() == width + 1 {
        "; if each row starts with its name, start the header with a separator"
    } else {
        ""
    };
    ensure!(fits, "the row has {}, but the table has {}{hint}", counted(cells.len(), "cell"), counted(width, "column"));
    let is_doubtful = spans_lines && format.has_quotes.is_none() && holds_rows(cells, format);
    ensure!(!is_doubtful, "a quoted cell holds lines that look like rows; give --quotes false if so, or else true");
    Ok(())
}

/// Whether its first two lines would be rows, if a stray quote had not joined them.
fn holds_rows(cells: &ByteRecord, format: &Format) -> bool {
    let text = cells.iter().collect::<Vec<_>>().join(&format.separator);
    let fits = |(column, cell)| Cell::of(&text_of(cell)) != Cell::Word || !format.starts_with_numbers(column);
    let lines = text.split(|&byte| byte == b'\n').filter(|line| !is_blank(line));
    let rows = lines.take(2).map(|line| line.split(|&byte| byte == format.separator));
    rows.filter(|own| own.clone().count() == cells.len() && own.clone().enumerate().all(fits)).count() == 2
}

/// Notes in the schema where a file to train on has its columns, and tells of those that may be slips.
fn describe_columns(table: &mut Table, label: usize, columns: &Columns, format: &Format) {
    let source = format.source;
    let Columns { ref features, weight, group, width, .. } = *columns;
    let others = (0..width).filter(|column| *column != label && !features.contains(column));
    let left_out = others.clone().filter(|&column| ![weight, group].contains(&Some(column)));
    table.left_out = left_out.map(|column| format.describe(column)).collect();
    table.roles.extend(group.map(|group| ("groups", format.describe(group))));
    for title in features.iter().filter(|&&column| format.counts_rows(column)).map(|&column| format.describe(column)) {
        source.warn(format_args!("{title} is a feature, though it counts the rows; --ignore-column leaves it out"));
    }
    if format.body.iter().any(|row| row.filled() > width) {
        source.log.insist(format_args!("{} has no name, and is left out", format.describe(width)));
    }

    let schema = &mut table.schema;
    let name = |column: usize| format.words.get(column).cloned();
    schema.set_note("separator", [char::from(format.separator)]);
    schema.set_note("header", source.options.has_header);
    schema.set_note("quotes", source.options.has_quotes);
    schema.layout.label_name = name(label).or(schema.layout.label_name.take());
    if source.known.is_none() {
        for (role, column) in [("weight", weight), ("group", group)] {
            schema.set_note(role, column.map(|column| column.to_string()).into_iter().chain(column.and_then(name)));
        }
        let names: Option<Vec<String>> = features.iter().map(|&column| name(column)).collect();
        schema.feature_names = names.unwrap_or_else(|| numbered_names(features.len()));
        schema.layout.label_index = label;
        schema.layout.other_columns = others.collect();
    }
}
