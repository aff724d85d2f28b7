//! Files whose cells are parted by a separator.

use super::body::Targets;
use super::cell::truth;
use super::column::{Column, Fault};
use super::columns::{self, Columns};
use super::format::Format;
use super::head::Head;
use super::matching::Matching;
use super::records::{self, Record, is_blank};
use super::rows::RowCheck;
use super::schema::Purpose;
use super::{Source, Table, names};
use anyhow::{Result, anyhow, bail, ensure};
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
    ensure!(
        !chosen.features.is_empty(),
        "no feature columns were found; cells must be parted by commas, semicolons, tabs, bars or spaces"
    );
    let named = if source.purpose.trains() { chosen.categorical(&format, source.options)? } else { Vec::new() };
    let named_columns: Vec<usize> = named.iter().map(|&feature| chosen.features[feature]).collect();

    let mut table = Table::new(source);
    let column = |index, as_texts| Column::new(index, format.describe(index), as_texts);
    for (feature, &index) in chosen.features.iter().enumerate() {
        table.columns.push(match known {
            None => column(index, named_columns.contains(&index) || !format.starts_with_numbers(index)),
            Some(known) => column(index, known.layout.categories.contains_key(&feature)),
        });
        table.columns[feature].unit = known.map(|known| known.note("units").get(feature).cloned().unwrap_or_default());
    }
    let has_truths =
        |index: usize| format.body.iter().any(|row| row.texts.get(index).is_some_and(|text| truth(text).is_some()));
    let has_classes = |index| {
        known.map_or_else(
            || has_truths(index) || !format.starts_with_numbers(index),
            |known| !known.layout.classes.is_empty(),
        )
    };
    let mut targets = Targets {
        label: chosen.label.map(|index| column(index, has_classes(index))),
        weight: chosen.weight.map(|index| column(index, false)),
        group: chosen.group,
    };
    read_rows(&mut table, records, &mut targets, (&format, &chosen), source)?;
    table.settle(targets, &named_columns, &format.style, source)?;
    ensure!(!table.columns.is_empty(), "no column is left as a feature");

    if source.purpose.trains() {
        table.schema.categorical.extend(named.iter().filter(|_| known.is_some()));
        describe_columns(&mut table, &format, &chosen, source);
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

fn read_rows(
    table: &mut Table,
    records: impl Iterator<Item = Result<Record>> + Send,
    targets: &mut Targets,
    (format, chosen): (&Format, &Columns),
    source: &Source,
) -> Result<()> {
    let carried = source.options.carried.iter().map(|choice| columns::find(format, "output_table", choice, None));
    let carried: Vec<usize> = carried.collect::<Result<_>>()?;
    let name = |&index: &usize| {
        format.names.get(index).map_or(format!("column_{index}").into(), |name| crate::text::to_bytes(name))
    };
    let mut carried_cells: csv::ByteRecord = carried.iter().map(name).collect();
    let mut last_filled_line = 0;
    let visit = |record: &Record, _| {
        carried_cells.extend(carried.iter().map(|&index| &record.cells[index]));
        last_filled_line = if record.cells.iter().all(is_blank) { last_filled_line } else { record.line };
    };
    let keeps_blank = !source.purpose.needs_label();
    let mut check = RowCheck {
        format,
        width: chosen.width,
        keeps_blank,
        broken: Fault::default(),
        blank: Fault::default(),
        totals: Vec::new(),
    };
    let rows =
        records.filter_map(|record| record.map(|mut record| check.admits(&mut record).then_some(record)).transpose());
    table.read_rows(rows, targets, (&format.style, source), visit)?;
    table.carried_cells = carried_cells;

    // Spreadsheets leave rows of empty cells below a table. A true row would have filled a column that is no feature.
    if chosen.width > chosen.features.len() {
        table.lines.retain(|&line| line <= last_filled_line);
    }
    if let Err(rows) = check.blank.check("") {
        let fate = if table.lines.len() < table.dealer.parts[0].rows {
            "those at the end are passed over"
        } else if keeps_blank {
            "it gets a prediction"
        } else {
            "it is passed over"
        };
        source.warn(format_args!("{rows}: {fate}"));
    }
    table.problems.extend(check.broken.check("").err());
    if check.totals == [last_filled_line] {
        table.problems.push(anyhow!("line {last_filled_line} seems to hold the totals of the rows above; delete it"));
    }
    if let Some(pair) = table.lines.windows(2).find(|pair| chosen.width == 1 && pair[0] + 1 < pair[1]) {
        table.problems.push(anyhow!("line {} is empty; delete it, or write NA if it is a missing value", pair[0] + 1));
    }
    Ok(())
}

/// Notes in the schema where a file to train on has its columns, and tells of those that may be slips.
fn describe_columns(table: &mut Table, format: &Format, chosen: &Columns, source: &Source) {
    let features: Vec<usize> = table.columns.iter().map(|column| column.index).collect();
    let label = chosen.label.expect("training has a label");
    let others: Vec<usize> =
        (0..chosen.width).filter(|column| *column != label && !features.contains(column)).collect();
    let left_out = others.iter().filter(|&&column| ![chosen.weight, chosen.group].contains(&Some(column)));
    table.left_out = left_out.map(|&column| format.describe(column)).collect();
    table.roles.extend(chosen.group.map(|group| ("groups", format.describe(group))));
    for &column in features.iter().filter(|&&column| format.counts_rows(column)) {
        let title = format.describe(column);
        source.warn(format_args!("{title} is a feature, though it counts the rows; --ignore-column leaves it out"));
    }
    if format.body.iter().any(|row| row.filled() > chosen.width) {
        source.insist(format_args!("{} has no name, and is left out", format.describe(chosen.width)));
    }

    let schema = &mut table.schema;
    schema.set_note("units", table.columns.iter().map(|column| column.unit.clone().unwrap_or_default()));
    schema.set_note("separator", [char::from(format.separator)]);
    schema.layout.label_name = format.words.get(label).cloned().or(schema.layout.label_name.take());
    if let Purpose::Training = source.purpose {
        for (role, column) in [("weight", chosen.weight), ("group", chosen.group)] {
            schema.set_note(
                role,
                column
                    .iter()
                    .flat_map(|&column| [Some(column.to_string()), format.words.get(column).cloned()])
                    .flatten(),
            );
        }
        schema.feature_names = match format.has_header() {
            true => features.iter().map(|&column| format.words[column].clone()).collect(),
            false => names::numbered(features.len()),
        };
        schema.layout.label_index = label;
        schema.layout.other_columns = others;
    }
}
