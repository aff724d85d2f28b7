//! Predictions as a table with a header: the carried columns, the predicted class, and the values.

use crate::reader::cell::Cell;
use crate::settings::Settings;
use crate::table::Table;
use crate::text;
use csv::ByteRecord;
use warpline_boost::Model;
use warpline_boost::objective::Output;

pub struct Sheet<'a> {
    carried_cells: &'a ByteRecord,
    carried: usize,
    /// The name of each class. It is empty if the model does not classify.
    classes: Vec<String>,
    /// The values of a row.
    values: usize,
    is_raw: bool,
}

impl<'a> Sheet<'a> {
    pub fn new(model: &Model, table: &'a Table, settings: &Settings) -> Self {
        let values = model.output().classes();
        let count =
            if matches!(model.output(), Output::Sigmoid { .. } | Output::Softmax { .. }) { values.max(2) } else { 0 };
        let name = |class: usize| model.layout().classes.get(class).cloned().unwrap_or_else(|| class.to_string());
        Self {
            carried_cells: &table.carried_cells,
            carried: settings.table.carried.len(),
            classes: (0..count).map(name).collect(),
            values,
            is_raw: settings.is_raw,
        }
    }

    pub fn header(&self) -> Vec<u8> {
        let mut line = Vec::new();
        self.carried_cells.iter().take(self.carried).for_each(|name| push_cell(&mut line, name));
        let kind = if self.is_raw { "score" } else { "probability" };
        let names: Vec<String> = match (self.classes.len(), self.values) {
            (0, 1) => vec![if self.is_raw { kind } else { "prediction" }.into()],
            (0, values) => (0..values).map(|value| format!("score_{value}")).collect(),
            // A binary model has a value only for its second class.
            (classes, values) => {
                let of_values = self.classes[classes - values..].iter().map(|class| format!("{kind}_{class}"));
                ["prediction".into()].into_iter().chain(of_values).collect()
            }
        };
        names.iter().for_each(|name| push_cell(&mut line, &text::to_bytes(name)));
        line.pop();
        line.push(b'\n');
        line
    }

    /// The cells before the `values` of a `row`, each with its comma.
    pub fn start_of_row(&self, row: usize, values: &[f64]) -> Vec<u8> {
        let mut line = Vec::new();
        let first = (row + 1) * self.carried;
        (first..first + self.carried).for_each(|cell| push_cell(&mut line, &self.carried_cells[cell]));
        let class = match values {
            &[value] => usize::from(value > if self.is_raw { 0.0 } else { 0.5 }),
            _ => (1..values.len()).fold(0, |best, class| if values[class] > values[best] { class } else { best }),
        };
        if let Some(name) = self.classes.get(class) {
            push_cell(&mut line, &text::to_bytes(name));
        }
        line
    }
}

/// Adds a cell and a comma. A text that a spreadsheet would take for a formula gets an apostrophe before it.
fn push_cell(line: &mut Vec<u8>, cell: &[u8]) {
    let is_formula = matches!(cell.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..])
        && !Cell::of(text::from_bytes(cell).trim()).is_number();
    // Some spreadsheets part cells at semicolons or tabs.
    let needs_quotes = cell.iter().any(|byte| b",;\t\"\n".contains(byte));
    line.extend(needs_quotes.then_some(b'"'));
    line.extend(is_formula.then_some(b'\''));
    for &byte in cell {
        line.extend((byte == b'"').then_some(byte));
        line.push(byte);
    }
    line.extend(needs_quotes.then_some(b'"'));
    line.push(b',');
}
