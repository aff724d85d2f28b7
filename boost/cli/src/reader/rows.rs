//! Checking that each row of a delimited file is a row of its table.

use super::Source;
use super::body::Body;
use super::cell::{Cell, text_of};
use super::column::Fault;
use super::columns::{self, Columns};
use super::format::Format;
use super::records::{Record, is_blank};
use anyhow::{Result, anyhow};
use csv::ByteRecord;

const TOTALS: [&[u8]; 4] = [b"total", b"totals", b"grand total", b"sum"];

pub fn read(
    body: &mut Body,
    records: impl Iterator<Item = Result<Record>> + Send,
    format: &Format,
    columns: &Columns,
    source: &Source,
) -> Result<()> {
    let carried = source.options.carried.iter().map(|choice| columns::find(format, "output_table", choice, None));
    let carried: Vec<usize> = carried.collect::<Result<_>>()?;
    let name = |&index: &usize| format.names.get(index).cloned().unwrap_or(format!("column_{index}"));
    let mut carried_cells: ByteRecord = carried.iter().map(|index| crate::text::to_bytes(&name(index))).collect();
    let carry = |record: &Record, _| carried_cells.extend(carried.iter().map(|&index| &record.cells[index]));

    let keeps_blank = !source.purpose.needs_label();
    let [mut broken, mut blank]: [Fault; 2] = Default::default();
    let mut last_filled_line = 0;
    let mut first_total_line = None;
    let mut admits = |Record { line, cells }: &mut Record| {
        let is_empty = cells.iter().all(is_blank);
        if *line <= format.top_line || (is_empty && cells.len() < columns.width.min(2)) {
            return false;
        } else if is_empty {
            blank.note(*line, 1, || "a row of empty cells".into());
            (cells.len()..columns.width).for_each(|_| cells.push_field(b""));
            return keeps_blank;
        }
        last_filled_line = *line;
        let is_total = TOTALS.iter().any(|word| cells[0].trim_ascii().eq_ignore_ascii_case(word));
        first_total_line = first_total_line.or(is_total.then_some(*line));
        check(cells, columns.width, format).map_err(|problem| broken.note(*line, 1, || problem)).is_ok()
    };
    let admitted = records.filter_map(|row| row.map(|mut row| admits(&mut row).then_some(row)).transpose());
    body.read(admitted, &format.style, source, carry)?;
    body.table.carried_cells = carried_cells;

    let lines = &mut body.table.lines;
    // Spreadsheets leave rows of empty cells below a table. A true row would have filled a column that is no feature.
    lines.retain(|&line| line <= last_filled_line || columns.width == columns.features.len());
    let fate = if keeps_blank { "gets a prediction, unless it only pads the table's end" } else { "is passed over" };
    blank.check("").unwrap_or_else(|rows| source.warn(format_args!("{rows} {fate}")));
    body.problems.extend(broken.check("").err());
    if first_total_line == Some(last_filled_line) {
        body.problems.push(anyhow!("line {last_filled_line} seems to hold the totals of the rows above; delete it"));
    }
    if let Some(pair) = lines.windows(2).find(|pair| columns.width == 1 && pair[0] + 1 < pair[1]) {
        body.problems.push(anyhow!("line {} is empty; delete it, or write NA if it is a missing value", pair[0] + 1));
    }
    Ok(())
}

fn check(cells: &ByteRecord, width: usize, format: &Format) -> Result<(), String> {
    let spans_lines = cells.as_slice().contains(&b'\n');
    let lies_under_header = format.has_header() && cells.len() <= format.full_width;
    if cells.len() < width || !(lies_under_header || (width..cells.len()).all(|cell| is_blank(&cells[cell]))) {
        let hint = if spans_lines { "; if a quote in it is text, give --quotes false" } else { "" };
        return Err(format!("the row has {} cells, but the table has {width} columns{hint}", cells.len()));
    } else if spans_lines && format.has_quotes.is_none() && holds_rows(cells, format) {
        return Err(
            "a quoted cell holds lines that look like rows; give --quotes false if they are, or else true".into()
        );
    }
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
