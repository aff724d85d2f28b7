//! What the first lines of a delimited file show: its separator, its header, and where its rows start.

use super::Source;
use super::cell::Cell;
use super::head::{FIRST_ROWS, Head, Row};
use super::header::{Top, as_word, distinct_words, name_key};
use super::records::NO_SEPARATOR;
use super::style::Style;
use super::vocabulary::MANY_WORDS;
use crate::log::quoted;
use anyhow::{Result, ensure};
use itertools::Itertools;
use warpline_boost::limits;

/// The most columns: the features, and room for a label, a weight and some to ignore.
const COLUMN_LIMIT: usize = limits::FEATURES + 16;

pub struct Format<'a> {
    pub source: &'a Source<'a>,
    pub separator: u8,
    /// What the user has said of quotes, now or in training.
    pub has_quotes: Option<bool>,
    pub style: Style,
    /// The header, as it is written and as a model holds it. Both are empty if there is none.
    pub names: Vec<String>,
    pub words: Vec<String>,
    /// The cells of a row, without and with those at its end that have no name or, with no header, no value so far.
    pub width: usize,
    pub full_width: usize,
    /// Only what starts below this line is a row of the table.
    pub top_line: u64,
    /// The first of those rows.
    pub body: Vec<Row>,
}

impl<'a> Format<'a> {
    pub fn of(head: &Head, source: &'a Source) -> Result<Self> {
        let has_quotes = source.options.has_quotes.or(source.note("quotes").first().and_then(|said| said.parse().ok()));
        let rows_by = |separator| head.rows(separator, has_quotes != Some(false));
        // The cells below the name of a model's only feature may hold any separator.
        let only_name = source.known.and_then(|known| known.feature_names.iter().exactly_one().ok());
        let is_only_name = |row: Row| only_name.is_some_and(|name| name_key(name) == name_key(&row.texts[0]));
        let separator = match source.options.separator {
            Some(separator) => separator,
            None if rows_by(NO_SEPARATOR).next().is_some_and(is_only_name) => NO_SEPARATOR,
            None => head.separator(has_quotes != Some(false), source.note("separator"))?,
        };
        let mut rows: Vec<Row> = rows_by(separator).take(FIRST_ROWS).collect();
        let widest = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        ensure!(widest <= COLUMN_LIMIT, "there are {widest} columns; the limit is {COLUMN_LIMIT}");
        let style = Style::of(source, separator, std::iter::empty());
        for row in &mut rows {
            let named = row.cells.iter_mut().zip(&row.texts).filter(|(_, text)| style.is_named_missing(text));
            named.for_each(|(cell, _)| *cell = Cell::Missing);
        }
        let top = Top::new(&rows);
        let usual_width = top.width;
        let header = top.header(source.options.has_header, source.known)?;
        let titles = header.unwrap_or_else(|| top.titles());
        let body = rows.split_off(header.map_or(titles, |header| header + 1));
        if let Some(title) = rows[..titles].last() {
            source.warn(format_args!("the text down to line {} is taken as a title, and passed over", title.line));
        }

        let names = header.map_or(Vec::new(), |header| column_names(&rows[header], &body, head));
        let full_width = if names.is_empty() { usual_width } else { names.len() };
        let has_empty_end = full_width > 1 && body.iter().all(|row| row.filled() < full_width);
        let last_name = names.iter().rposition(|name| !name.is_empty());
        let width = last_name.map_or(full_width - usize::from(has_empty_end), |last| last + 1);
        let style = Style::of(source, separator, body.iter().flat_map(|row| row.cells.iter().copied()));
        // A spreadsheet pads its title with empty cells, and leaves rows of them below it.
        let is_padded = header.is_none() && rows.iter().any(|row| row.filled() < row.cells.len());
        let top_line =
            body.first().filter(|_| is_padded).map_or(rows.last().map_or(0, |row| row.line), |row| row.line - 1);
        let words = distinct_words(&names);
        Ok(Self { source, separator, has_quotes, style, words, names, width, full_width, top_line, body })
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
        let only =
            |is_alike: &dyn Fn(usize) -> bool| (0..self.names.len()).filter(|&at| is_alike(at)).exactly_one().ok();
        // Models of the first two formats end an empty or repeated name with the index of its column.
        let base = |column: usize| as_word(&self.names[column]);
        let is_old_name = |column| self.words[column] != base(column) && name == format!("{}_{column}", base(column));
        (self.words.iter().position(|word| word == name))
            .or_else(|| only(&|column| self.names[column] == name))
            .or_else(|| only(&is_old_name))
            .or_else(|| only(&|column| name_key(&self.words[column]) == name_key(name)))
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
        let words = cells.clone().filter(|(_, cell)| **cell == Cell::Word).map(|(text, _)| text);
        let numbers = cells.filter(|(_, cell)| cell.is_number()).count();
        numbers >= words.clone().count().max(1) && words.unique().count() < MANY_WORDS
    }

    /// Whether a column counts the first rows, and they are too many for chance.
    pub fn counts_rows(&self, column: usize) -> bool {
        let number = |row: &Row| row.texts.get(column)?.parse::<u64>().ok();
        let follows = |a: &Row, b: &Row| number(a).is_some_and(|a| a.checked_add(1) == number(b));
        self.body.len() >= 20 && self.body.is_sorted_by(follows)
    }
}

fn column_names(header: &Row, body: &[Row], head: &Head) -> Vec<String> {
    let mut names = header.texts.clone();
    let mut lines = head.0.split(|&byte| byte == b'\n');
    if names[0] == "#" && body.iter().all(|row| row.cells.len() + 1 == names.len()) {
        // NumPy writes its header as a comment.
        names.remove(0);
    } else if body.iter().all(|row| row.cells.len() == names.len() + 1)
        && body.iter().map(|row| &row.texts[0]).all_unique()
        && body.iter().any(|row| row.filled() > names.len())
        && lines.nth(body[0].line as usize - 1).is_some_and(|line| line.starts_with(b"\""))
    {
        // R quotes the rows' names, and writes no cell above them.
        names.insert(0, String::new());
    }
    names
}
