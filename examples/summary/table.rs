//! Finds the columns of numbers in a file.

use super::rows::{self, Row};
use std::error::Error;

const MISSING: [&str; 9] = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?"];

pub struct Column {
    pub name: String,
    /// NaN where a cell is missing.
    pub numbers: Vec<f64>,
}

pub struct Table {
    pub columns: Vec<Column>,
    /// What was passed over, or guessed.
    pub notes: Vec<String>,
}

/// A cell's value if `mark` is the decimal mark. The other mark, or spaces, may part thousands.
fn number(cell: &str, mark: char) -> Option<f64> {
    if MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) {
        return Some(f64::NAN);
    }
    let (whole, fraction) = cell.split_at(cell.find(mark).unwrap_or(cell.len()));
    let groups: Vec<&str> = whole.split(['.', ',', ' ', '\u{a0}', '\u{202f}', '\'']).collect();
    let first = groups[0].trim_start_matches(['-', '+']);
    let is_group = |group: &&str| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit());
    let are_thousands = (1..=3).contains(&first.len()) && !first.starts_with('0') && groups[1..].iter().all(is_group);
    (groups.len() == 1 || are_thousands).then(|| (groups.concat() + &fraction.replacen(mark, ".", 1)).parse().ok())?
}

/// The mark with which more cells are numbers. Where that leaves a doubt, a note says how it was settled.
fn decimal_mark(rows: &[Row], notes: &mut Vec<String>) -> char {
    let cells = || rows.iter().flat_map(|row| &row.cells);
    let [points, commas] = ['.', ','].map(|mark| cells().filter(|cell| number(cell, mark).is_some()).count());
    if let Some(cell) = cells().find(|cell| points == commas && cell.contains(',') && number(cell, '.').is_some()) {
        notes.push(format!("the comma of {cell:?} is taken to part thousands"));
    }
    if commas > points { ',' } else { '.' }
}

impl Table {
    /// The header is optional, and may have titles above it. Columns that hold any text are passed over.
    pub fn read(bytes: &[u8]) -> Result<Self, Box<dyn Error>> {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        if text.contains('\0') {
            return Err("the file is not text; save it as CSV".into());
        }
        let (rows, mut notes) = (rows::split(&text)?, Vec::new());
        let (width, mark) = (rows::usual_width(&rows), decimal_mark(&rows, &mut notes));
        let has_number = |row: &Row, column: usize| {
            row.cells.get(column).is_some_and(|cell| number(cell, mark).is_some_and(|value| !value.is_nan()))
        };
        let has_text =
            |row: &Row, column: usize| row.cells.get(column).is_some_and(|cell| number(cell, mark).is_none());

        // The rows start with the first that has no more texts than numbers where other rows have numbers.
        let numeric: Vec<usize> = (0..width).filter(|&column| rows.iter().any(|row| has_number(row, column))).collect();
        let count = |row, has: &dyn Fn(&Row, usize) -> bool| numeric.iter().filter(|&&column| has(row, column)).count();
        let is_data = |row| count(row, &has_text) < count(row, &has_number) || count(row, &has_text) == 0;
        let first = rows.iter().position(|row| row.cells.len() == width && count(row, &has_number) > 0 && is_data(row));
        let first =
            first.or(rows.iter().position(|row| count(row, &has_number) > 0)).ok_or("no column holds a number")?;
        let headers = (0..first).filter(|&index| rows[index].cells.len() == width && !is_data(&rows[index]));
        let header = headers.rev().max_by_key(|&index| count(&rows[index], &has_text));
        let (top, rows) = rows.split_at(header.map_or(first, |header| header + 1));
        let titles = &top[..header.unwrap_or(first)];
        notes.extend(titles.iter().map(|title| format!("line {} is passed over as a title", title.line)));
        if let Some(Row { line, cells }) = rows.iter().find(|row| row.cells.len() != width) {
            return Err(format!("line {line} has {} cells, but the table has {width} columns", cells.len()).into());
        }

        let mut columns = Vec::new();
        for column in 0..width {
            let name = header.map(|header| top[header].cells[column].replace(char::is_control, " "));
            let name = name.filter(|name| !name.is_empty()).unwrap_or_else(|| format!("column {}", column + 1));
            match rows.iter().map(|row| number(&row.cells[column], mark).ok_or(row)).collect::<Result<Vec<_>, _>>() {
                Ok(numbers) if numbers.iter().all(|x| x.is_nan()) => {
                    notes.push(format!("{name} is passed over: it is empty"))
                }
                Ok(numbers) => columns.push(Column { name, numbers }),
                Err(Row { line, cells }) => {
                    notes.push(format!("{name} is passed over: line {line} has the text {:?}", cells[column]))
                }
            }
        }
        Ok(Self { columns, notes })
    }
}
