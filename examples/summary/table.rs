//! Reads the columns of numbers in a CSV file.

use std::error::Error;

pub struct Column {
    pub name: String,
    /// NaN where a cell is empty.
    pub numbers: Vec<f64>,
}

/// Cells are parted by commas, semicolons or tabs, and a header is optional. Columns without any number are left out.
pub fn numeric_columns(bytes: &[u8]) -> Result<Vec<Column>, Box<dyn Error>> {
    let text = String::from_utf8_lossy(bytes);
    let last_line = text.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    let delimiter = [b'\t', b';'].into_iter().find(|&mark| last_line.contains(char::from(mark))).unwrap_or(b',');
    let number = |cell: &str| match cell {
        "" | "NA" | "N/A" => Some(f64::NAN),
        _ if delimiter == b';' => cell.replace(',', ".").parse().ok(),
        _ => cell.parse().ok(),
    };

    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.delimiter(delimiter).has_headers(false).trim(csv::Trim::All).from_reader(text.as_bytes());
    let mut rows = reader.into_records().collect::<Result<Vec<_>, _>>()?;
    rows.retain(|row| row.iter().any(|cell| !cell.is_empty()));
    let width = rows.first().ok_or("the file has no rows")?.len();
    let is_numeric = |column: &usize| rows.iter().any(|row| number(&row[*column]).is_some_and(|x| !x.is_nan()));
    let numeric: Vec<usize> = (0..width).filter(is_numeric).collect();
    if numeric.is_empty() {
        return Err("no column holds a number".into());
    }
    let header = numeric.iter().any(|&column| number(&rows[0][column]).is_none()).then(|| rows.remove(0));

    let read = |column: usize| {
        let name = header.as_ref().map_or(format!("column {}", column + 1), |names| names[column].to_owned());
        let cell = |row: &csv::StringRecord| {
            let line = row.position().map_or(0, csv::Position::line);
            number(&row[column]).ok_or_else(|| format!("line {line}: {:?} in {name} is not a number", &row[column]))
        };
        Ok(Column { numbers: rows.iter().map(cell).collect::<Result<_, _>>()?, name })
    };
    numeric.into_iter().map(read).collect()
}
