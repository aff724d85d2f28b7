//! Splits a text into rows of cells.

use std::collections::BTreeMap;
use std::error::Error;

/// The most indices of a LibSVM file, each of which becomes a column.
const SPARSE_COLUMNS: usize = 16_384;

pub struct Row {
    pub line: u64,
    pub cells: Vec<String>,
}

/// The rows that are not blank, of a LibSVM file or of one parted by tabs, semicolons, bars, commas or spaces.
pub fn split(text: &str) -> Result<Vec<Row>, Box<dyn Error>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if let Some(rows) = from_libsvm(&text) {
        return rows;
    }
    let start: String = text.split_inclusive('\n').filter(|line| !line.trim().is_empty()).take(50).collect();
    // The most rows of one width win. Commas may be decimal marks, and spaces part words, so they lose ties.
    let mut best = (0, b',');
    for separator in *b"\t;|, " {
        let rows = split_at(&start, separator)?;
        let width = usual_width(&rows);
        let alike = rows.iter().filter(|row| width > 1 && row.cells.len() == width).count();
        if alike > best.0 && 2 * alike >= rows.len() {
            best = (alike, separator);
        }
    }
    split_at(&text, best.1)
}

/// The commonest number of cells; of equally common ones, the greatest.
pub fn usual_width(rows: &[Row]) -> usize {
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(width, _)| width)
}

fn split_at(text: &str, separator: u8) -> Result<Vec<Row>, Box<dyn Error>> {
    let mut builder = csv::ReaderBuilder::new();
    let mut rows = Vec::new();
    for record in builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes()).records()
    {
        let record = record?;
        let start = record.position().ok_or("a row has no position")?;
        let empty_lines = text.as_bytes()[start.byte() as usize..].iter().take_while(|&&byte| byte == b'\n').count();
        let cells = record.iter().map(|cell| cell.trim().to_owned());
        let cells: Vec<String> = cells.filter(|cell| separator != b' ' || !cell.is_empty()).collect();
        if cells.iter().any(|cell| !cell.is_empty()) {
            rows.push(Row { line: start.line() + empty_lines as u64, cells });
        }
    }
    Ok(rows)
}

/// A header and full rows, if every line is a label and then `index:value` for the cells that are not 0.
fn from_libsvm(text: &str) -> Option<Result<Vec<Row>, Box<dyn Error>>> {
    let mut rows = Vec::new();
    for (line, text) in (1..).zip(text.lines()) {
        let mut words = text.split('#').next()?.split_whitespace().filter(|word| !word.starts_with("qid:"));
        let Some(label) = words.next() else { continue };
        let mut cells = vec![label.parse::<f64>().ok()?.to_string()];
        for word in words {
            let (index, value) = word.split_once(':')?;
            let index: usize = index.parse().ok()?;
            if index >= SPARSE_COLUMNS {
                return Some(Err(format!("line {line}: the index {index} is not below {SPARSE_COLUMNS}").into()));
            }
            cells.resize(cells.len().max(index + 2), "0".into());
            cells[index + 1] = value.into();
        }
        rows.push(Row { line, cells });
    }
    let width = rows.iter().map(|row| row.cells.len()).max().filter(|&width| width > 1)?;
    rows.iter_mut().for_each(|row| row.cells.resize(width, "0".into()));
    let names = ["label".into()].into_iter().chain((0..width - 1).map(|index| format!("feature {index}")));
    rows.insert(0, Row { line: 0, cells: names.collect() });
    Some(Ok(rows))
}
