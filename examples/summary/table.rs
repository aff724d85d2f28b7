//! Reads a CSV file with a header.

use std::error::Error;

const MISSING: [&str; 6] = ["", "na", "n/a", "#n/a", "null", "?"];

pub struct Column {
    pub name: String,
    /// NaN where a cell is missing; or the first cell that is no number.
    pub numbers: Result<Vec<f64>, String>,
}

pub fn read(bytes: &[u8]) -> Result<Vec<Column>, Box<dyn Error>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let reader = |separator| {
        csv::ReaderBuilder::new().delimiter(separator).flexible(true).trim(csv::Trim::All).from_reader(text.as_bytes())
    };
    let parts_header = |&separator: &u8| reader(separator).headers().is_ok_and(|names| names.len() > 1);
    let separator = [b'\t', b';'].into_iter().find(parts_header).unwrap_or(b',');
    let has_decimal_commas = separator == b';' && text.contains(',');

    let mut reader = reader(separator);
    let names = reader.headers()?.clone();
    if names.iter().all(|name| name.is_empty()) || names.iter().any(|name| name.parse::<f64>().is_ok()) {
        return Err("the first line must name the columns, with words".into());
    }
    let column = |name: &str| Column { name: name.replace(char::is_control, " "), numbers: Ok(Vec::new()) };
    let mut columns: Vec<Column> = names.iter().map(column).collect();
    for (row, cells) in (1..).zip(reader.records()) {
        let cells = cells?;
        if cells.iter().all(str::is_empty) {
            continue;
        } else if cells.len() != names.len() {
            return Err(format!("row {row} has {} cells, but the first line has {}", cells.len(), names.len()).into());
        }
        for (column, cell) in columns.iter_mut().zip(&cells) {
            match (&mut column.numbers, number(cell, has_decimal_commas)) {
                (Ok(numbers), Some(number)) => numbers.push(number),
                (Ok(_), None) => column.numbers = Err(format!("row {row} has {cell:?}, which is not a plain number")),
                (Err(_), _) => {}
            }
        }
    }
    Ok(columns)
}

fn number(cell: &str, has_decimal_commas: bool) -> Option<f64> {
    match has_decimal_commas {
        _ if MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) => Some(f64::NAN),
        true => cell.replace(',', ".").parse().ok().filter(|_| !cell.contains('.')),
        false => cell.parse().ok(),
    }
}
