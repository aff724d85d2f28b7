//! Files whose cells are parted by a separator.

use super::body::{Batch, Body, Slots};
use super::chunks::{Chunk, Chunks};
use super::columns::{self, Columns};
use super::format::Format;
use super::matching::Matching;
use super::records::{Records, is_blank};
use super::schema::{Place, Purpose, Schema};
use super::{CHUNK_BYTES, Reading, Source, Table, names};
use anyhow::{Result, ensure};
use csv::ByteRecord;
use std::collections::HashSet;
use std::io::{BufRead, Read};

pub fn read(source: &Source, head: &[u8], rest: impl BufRead) -> Result<Table> {
    let known = source.purpose.schema();
    let format = Format::of(head, source.options, known.map_or(&[], |known| &known.feature_names))?;
    if let Some(line) = format.last_title {
        source.warn(format_args!("the text down to line {line} is taken as a title, and passed over"));
    }
    let columns = match known {
        Some(schema) => Matching { source, format: &format, schema }.columns()?,
        None => Columns::chosen(&format, source.options, Some(columns::label(&format, source.options, 0)?))?,
    };
    ensure!(
        !columns.features.is_empty(),
        "no feature columns were found; cells must be parted by commas, semicolons, tabs, bars or spaces"
    );
    let mut schema = known.cloned().unwrap_or_default();
    if source.purpose.trains() {
        describe_columns(&mut schema, &format, &columns, source)?;
    }

    let mut read: Vec<usize> = columns.features.clone();
    let is_new = known.is_none();
    let is_text = |(feature, &column): (usize, &usize)| match is_new {
        true => schema.categorical.contains(&feature) || !format.starts_with_numbers(column),
        false => schema.layout.categories.contains_key(&feature),
    };
    let mut as_text: Vec<bool> = read.iter().enumerate().map(is_text).collect();
    let mut add = |column: Option<usize>, is_text: &dyn Fn(usize) -> bool| {
        as_text.push(is_text(column?));
        read.extend(column);
        Some(read.len() - 1)
    };
    let has_classes =
        |column| if is_new { !format.starts_with_numbers(column) } else { !schema.layout.classes.is_empty() };
    let slots = Slots {
        features: columns.features.len(),
        label: add(columns.label, &has_classes),
        weight: add(columns.weight, &|_| false),
        group: add(columns.group, &|_| true),
    };

    let above: usize =
        head.split_inclusive(|&byte| byte == b'\n').take(format.first_line as usize - 1).map(<[u8]>::len).sum();
    let chunks = Chunks {
        text: head[above..].chain(rest),
        next_line: format.first_line,
        len: CHUNK_BYTES.max(64 * columns.width),
        separator: Some(format.separator),
    };
    let parser =
        Parser { format: &format, read: &read, width: columns.width, keeps_blank: !source.purpose.needs_label() };
    let share = source.share(columns.group.is_some())?;
    let body = Body::read(chunks, (slots, &as_text), &format.style, share, |chunk, batch| parser.parse(chunk, batch))?;
    if columns.width == 1 && body.lines.has_gaps() {
        source.warn("empty lines are passed over; write NA for a missing value");
    }

    let titles: Vec<String> = read.iter().map(|&column| format.describe(column)).collect();
    let may_be_header = (!format.has_header() && source.options.has_header.is_none()).then_some(format.first_line);
    let mut table =
        Table::new(source, body, schema, &Reading { style: &format.style, titles: &titles, may_be_header })?;
    let used: HashSet<usize> =
        table.store.kept.iter().map(|&slot| read[slot]).chain(read[slots.features..].iter().copied()).collect();
    table.titles.left_out =
        (0..columns.width).filter(|column| !used.contains(column)).map(|column| format.describe(column)).collect();
    Ok(table)
}

/// Notes in the `schema` where a file to train on has its columns, and warns of choices that may be slips.
fn describe_columns(schema: &mut Schema, format: &Format, columns: &Columns, source: &Source) -> Result<()> {
    let place = |index: usize| Place { index, name: format.words.get(index).cloned() };
    let label = place(columns.label.expect("training has a label"));
    (schema.weight, schema.group) = (columns.weight.map(place), columns.group.map(place));
    schema.categorical.extend(columns.categorical(format, source.options)?);
    if let Purpose::Resuming(_) = source.purpose {
        schema.layout.label_name = label.name.or(schema.layout.label_name.take());
        return Ok(());
    }
    schema.feature_names = match format.has_header() {
        true => columns.features.iter().map(|&column| format.words[column].clone()).collect(),
        false => names::numbered(columns.features.len()),
    };
    let is_other = |column: &usize| *column != label.index && columns.features.binary_search(column).is_err();
    schema.layout.other_columns = (0..columns.width).filter(is_other).collect();
    (schema.layout.label_index, schema.layout.label_name) = (label.index, label.name);

    if source.options.label.is_none() {
        let is_label = |name: &&String| ["label", "target"].iter().any(|label| name.eq_ignore_ascii_case(label));
        if let Some(name) = schema.feature_names.iter().find(is_label) {
            source.warn(format_args!(
                "the first column is the label and `{name}` is a feature; --label-column changes that"
            ));
        } else if format.counts_rows(label.index) {
            source.warn("the first column is the label, though it counts the rows; --label-column changes that");
        }
    }
    for &column in columns.features.iter().filter(|&&column| format.counts_rows(column)) {
        let title = format.describe(column);
        source.warn(format_args!("{title} is a feature, though it counts the rows; --ignore-column leaves it out"));
    }
    Ok(())
}

struct Parser<'a> {
    format: &'a Format<'a>,
    /// The column of each slot.
    read: &'a [usize],
    width: usize,
    /// Whether a row of nothing but separators is one of missing values.
    keeps_blank: bool,
}

impl Parser<'_> {
    fn parse(&self, chunk: &Chunk, batch: &mut Batch) {
        let (mut records, mut record) = (Records::new(&chunk.text, self.format.separator), ByteRecord::new());
        while let Some(above) = records.read(&mut record) {
            let (line, len, width) = (chunk.first_line + above, record.len(), self.width);
            if record.iter().all(is_blank) {
                if len < width.min(2) {
                    continue;
                } else if !self.keeps_blank {
                    batch.remarks.blank.note(line, 1, || "a row of empty cells is passed over".into());
                    continue;
                }
                (len..width).for_each(|_| record.push_field(b""));
            }
            let spans_lines = memchr::memchr(b'\n', record.as_slice()).is_some();
            if record.len() < width || !(width..len).all(|column| is_blank(&record[column])) {
                let hint = if spans_lines { "; a quote may not be closed" } else { "" };
                let problem = || format!("the row has {len} cells, but the table has {width} columns{hint}");
                batch.remarks.broken.note(line, 1, problem);
                continue;
            }
            if spans_lines && record.iter().any(|cell| self.holds_rows(cell)) {
                batch.remarks.swallowing.note(line, 1, || "a quoted cell holds lines that look like rows".into());
            }
            let cells = self.read.iter().zip(&mut batch.findings);
            batch
                .values
                .extend(cells.map(|(&column, findings)| findings.read(&record[column], line, &self.format.style)));
            batch.lines.push(line);
        }
    }

    /// Whether `cell` has line ends, and for each of them the separators of a row.
    fn holds_rows(&self, cell: &[u8]) -> bool {
        let count = |byte| memchr::memchr_iter(byte, cell).count();
        count(b'\n') > 0 && count(self.format.separator) == count(b'\n') * (self.width - 1)
    }
}
