//! What the first lines of a delimited file show: its separator, its header, and where its rows start.

use super::head::{self, Row};
use super::header::Top;
use super::number::{Cell, Mark, Style};
use super::{Options, names};
use crate::log::quoted;
use anyhow::{Result, bail, ensure};
use std::collections::HashSet;
use warpline_boost::limits;

/// The most columns: the features, and room for a label, a weight and some to ignore.
const COLUMN_LIMIT: usize = limits::FEATURES + 16;
/// So many different words are more than slips in a column of numbers.
pub const MANY_WORDS: usize = 10;

pub struct Format<'a> {
    pub separator: u8,
    pub style: Style<'a>,
    /// The header, as it is written and as a model holds it. Both are empty if there is none.
    pub names: Vec<String>,
    pub words: Vec<String>,
    pub width: usize,
    /// Whether a file with no header has one more column that is empty so far: a stray separator, or missing values.
    pub has_empty_end: bool,
    /// The last line of the titles, if there are any.
    pub last_title: Option<u64>,
    /// Lines before this one are the titles and the header.
    pub first_line: u64,
    body: Vec<Row>,
}

impl<'a> Format<'a> {
    /// `head` is the file's first lines, and `features` the names to expect, if any are known.
    pub fn of(head: &[u8], options: &'a Options, features: &[String]) -> Result<Self> {
        let first_word = names::as_word(String::from_utf8_lossy(head).lines().next().unwrap_or("").trim());
        let is_one_column = matches!(features, [name] if *name == first_word);
        let separator = if is_one_column { b'\t' } else { head::separator(head) };
        let mut rows = Vec::new();
        for row in head::rows(head, separator, &options.also_missing) {
            if row.cells.len() > COLUMN_LIMIT {
                bail!("line {} has {} columns; the limit is {COLUMN_LIMIT}", row.line, row.cells.len());
            }
            rows.push(row);
        }
        ensure!(!rows.is_empty(), "the file is empty");
        let width = head::usual_width(&rows);
        let top = Top::new(&rows, width);
        let header = top.header(options.has_header, features)?;
        let titles = header.unwrap_or_else(|| top.titles());
        let body = rows.split_off(header.map_or(titles, |header| header + 1));

        let names = header.map_or(Vec::new(), |header| column_names(&rows[header], &body, width));
        let has_empty_end = names.is_empty() && width > 1 && body.iter().all(|row| row.filled().len() < width);
        let cells = body.iter().flat_map(|row| row.cells.iter().copied());
        Ok(Self {
            separator,
            style: Style::new(options, cells, (separator != b';').then_some(Mark::Point)),
            width: if names.is_empty() { width - usize::from(has_empty_end) } else { names.len() },
            words: names::distinct_words(&names),
            names,
            has_empty_end,
            last_title: rows[..titles].last().map(|title| title.next_line - 1),
            first_line: rows.last().map_or(1, |row| row.next_line),
            body,
        })
    }

    pub fn has_header(&self) -> bool {
        !self.names.is_empty()
    }

    /// Whether the first column is the unnamed index that pandas and R write.
    pub fn has_row_names(&self) -> bool {
        self.names.first().is_some_and(String::is_empty)
    }

    /// The column of that name; failing that, the only one that has it in another case.
    pub fn named(&self, name: &str) -> Option<usize> {
        let word = names::as_word(name);
        let only = |is_alike: &dyn Fn(usize) -> bool| {
            let mut alike = (0..self.names.len()).filter(|&column| is_alike(column));
            alike.next().filter(|_| alike.next().is_none())
        };
        (self.words.iter().position(|other| other == name))
            .or_else(|| only(&|column| self.names[column] == name))
            .or_else(|| self.words.iter().position(|other| *other == word))
            .or_else(|| only(&|column| self.words[column].eq_ignore_ascii_case(&word)))
    }

    /// A column as a message names it.
    pub fn describe(&self, column: usize) -> String {
        match self.names.get(column) {
            Some(name) if !name.is_empty() => format!("column {}", quoted(name)),
            _ => format!("column {column} (from 0)"),
        }
    }

    /// Whether the first rows show a column to be one of numbers, perhaps with a few stray words.
    pub fn starts_with_numbers(&self, column: usize) -> bool {
        let cells = self.body.iter().filter_map(|row| row.texts.get(column).zip(row.cells.get(column)));
        let words: Vec<&String> =
            cells.clone().filter(|(_, cell)| **cell == Cell::Text).map(|(text, _)| text).collect();
        cells.filter(|(_, cell)| cell.is_number()).count() >= words.len().max(1)
            && words.into_iter().collect::<HashSet<_>>().len() < MANY_WORDS
    }

    /// Whether a column counts the first rows, and they are too many for chance.
    pub fn counts_rows(&self, column: usize) -> bool {
        let number = |row: &Row| row.texts.get(column)?.parse::<u64>().ok();
        let follows = |a: &Row, b: &Row| number(a).is_some_and(|a| a.checked_add(1) == number(b));
        self.body.len() >= 20 && self.body.is_sorted_by(follows)
    }
}

fn column_names(header: &Row, body: &[Row], width: usize) -> Vec<String> {
    let mut names = header.filled().to_vec();
    if names.len() == width + 1 && names[0] == "#" {
        // NumPy writes its header as a comment.
        names.remove(0);
    } else if names.len() + 1 == width && body.iter().any(|row| row.filled().len() == width) && are_row_names(body) {
        // R writes no cell above the rows' names.
        names.insert(0, String::new());
    }
    names
}

/// Whether the first cells are words that all differ, or whole numbers that rise.
fn are_row_names(body: &[Row]) -> bool {
    let mut seen = HashSet::new();
    let numbers: Option<Vec<u64>> = body.iter().map(|row| row.texts[0].parse().ok()).collect();
    body.len() > 2
        && (numbers.is_some_and(|numbers| numbers.is_sorted_by(|a, b| a < b))
            || body.iter().all(|row| row.cells[0] == Cell::Text && seen.insert(&row.texts[0])))
}
