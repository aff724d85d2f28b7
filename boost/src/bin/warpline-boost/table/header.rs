//! Telling titles, the header and the rows apart, by how each fits the columns below it.

use super::head::Row;
use super::names::as_word;
use super::number::Cell;
use anyhow::{Result, ensure};
use std::collections::{HashMap, HashSet};

/// What one column of the first rows holds.
#[derive(Default)]
struct Habit<'a> {
    numbers: usize,
    words: usize,
    counts: HashMap<&'a str, usize>,
}

/// How the cells of a row fit their columns.
#[derive(Default)]
struct Fit {
    /// In the columns of numbers.
    numbers: usize,
    strays: usize,
    gaps: usize,
    /// Texts that their column holds again, and those that it does not though it repeats others.
    recurring: usize,
    novel: usize,
}

impl Fit {
    fn is_data(&self) -> bool {
        self.numbers + self.recurring > self.strays + self.novel
    }

    fn is_header(&self) -> bool {
        let has_only_texts = self.numbers + self.strays + self.gaps == 0;
        !self.is_data() && (self.strays > self.numbers || (has_only_texts && self.novel > 1 + 2 * self.recurring))
    }
}

pub struct Top<'a> {
    rows: &'a [Row],
    width: usize,
    habits: Vec<Habit<'a>>,
}

impl<'a> Top<'a> {
    /// `width` is the usual one of the `rows`.
    pub fn new(rows: &'a [Row], width: usize) -> Self {
        let mut habits: Vec<Habit> = (0..width).map(|_| Habit::default()).collect();
        for row in rows.iter().filter(|row| row.cells.len() == width) {
            for ((habit, text), cell) in habits.iter_mut().zip(&row.texts).zip(&row.cells) {
                habit.numbers += usize::from(cell.is_number());
                if *cell == Cell::Text {
                    habit.words += 1;
                    *habit.counts.entry(text).or_insert(0) += 1;
                }
            }
        }
        Self { rows, width, habits }
    }

    fn fit(&self, row: &Row) -> Fit {
        let mut fit = Fit::default();
        for ((habit, text), &cell) in self.habits.iter().zip(&row.texts).zip(&row.cells) {
            let is_numeric = habit.numbers >= habit.words.max(1);
            match cell {
                Cell::Missing => fit.gaps += usize::from(is_numeric && !text.is_empty()),
                Cell::Text if is_numeric => fit.strays += 1,
                Cell::Text if habit.counts.get(text.as_str()).is_some_and(|&count| count > 1) => fit.recurring += 1,
                Cell::Text => fit.novel += usize::from(2 * habit.counts.len() <= habit.words),
                _ => fit.numbers += usize::from(is_numeric),
            }
        }
        fit
    }

    fn is_wide(&self, row: &Row) -> bool {
        2 * row.filled().len() > self.width || (row.filled().len() + 1 == self.width && row.cells.len() < self.width)
    }

    /// The index of the header. It may hold the names of a model's `features`.
    pub fn header(&self, has_header: Option<bool>, features: &[String]) -> Result<Option<usize>> {
        let rows = self.rows;
        match has_header {
            Some(false) => return Ok(None),
            Some(true) => return Ok(rows.iter().position(|row| self.is_wide(row) && !is_comment(row, self.width))),
            None => {}
        }
        let is_data = |row: &Row| row.cells.len() == self.width && self.fit(row).is_data();
        let first_data = rows.iter().position(is_data).unwrap_or(rows.len());
        if let Some(index) = rows.iter().take(first_data + 1).rposition(|row| holds_most(row, features)) {
            return Ok(Some(index));
        }
        if matches!(rows, [row] if row.numbers() == 0 && features.is_empty()) {
            return Ok(Some(0));
        }
        // Titles, groups of columns and units have fewer different words than the names have.
        let rank = |&index: &usize| {
            let (row, has_strays) = (&rows[index], self.fit(&rows[index]).strays > 0);
            let variety = row.texts.iter().filter(|text| !text.is_empty()).collect::<HashSet<_>>().len();
            (row.filled().len() == self.width, has_strays, variety, if has_strays { index } else { !index })
        };
        let is_header = |row: &Row| self.is_wide(row) && !is_comment(row, self.width) && self.fit(row).is_header();
        let header = (0..first_data).filter(|&index| is_header(&rows[index])).max_by_key(rank);
        if let (None, Some(first)) = (header, rows.get(self.titles())) {
            ensure!(
                !(counts_up(first) || (features.is_empty() && self.stands_out(first))),
                "line {} may be the header or a row; say which with --header true or --header false",
                first.line
            );
        }
        Ok(header)
    }

    /// How many rows of a file with no header are titles.
    pub fn titles(&self) -> usize {
        let is_title = |row: &&Row| {
            let is_lone_word = row.filled().len() == 1 && row.words() == 1 && self.width > 1;
            is_comment(row, self.width) || (is_lone_word && (row.cells.len() == 1 || !self.fit(row).is_data()))
        };
        self.rows.iter().take_while(is_title).count()
    }

    /// Whether nothing speaks for the words of `row` being data, or each is the only rare one of its column.
    fn stands_out(&self, row: &Row) -> bool {
        let (fit, is_rare) = (self.fit(row), |count: &&usize| **count == 1);
        let has_one_rare = |habit: &Habit| habit.words >= 20 && habit.counts.values().filter(is_rare).count() == 1;
        let mut worded = self.habits.iter().zip(&row.cells).filter(|(_, cell)| **cell == Cell::Text);
        row.words() > 0
            && (fit.numbers + fit.recurring == 0
                || (fit.novel == row.words() && worded.all(|(habit, _)| has_one_rare(habit))))
    }
}

/// Whether it starts with `#`, and has not the width of a header with or without that sign.
fn is_comment(row: &Row, width: usize) -> bool {
    row.texts[0].starts_with('#')
        && row.cells.len() != width + usize::from(row.texts[0] == "#" && row.cells.len() > width)
}

/// Whether `row` has a word, and most of the `features`. Names such as years would otherwise pass for data.
fn holds_most(row: &Row, features: &[String]) -> bool {
    let key = |name: &String| as_word(name).to_lowercase();
    let names: HashSet<String> = row.texts.iter().map(key).collect();
    row.words() > 0 && 2 * features.iter().filter(|name| names.contains(&key(name))).count() > features.len()
}

/// Whether its numbers rise by one, as years do or pandas' names of columns, and are too many for chance.
fn counts_up(row: &Row) -> bool {
    let numbers = row.texts.iter().zip(&row.cells).filter(|(_, cell)| cell.is_number());
    let whole: Option<Vec<u32>> = numbers.map(|(text, _)| text.parse().ok()).collect();
    whole.is_some_and(|whole| {
        whole.len() >= 5
            && (whole[0] == 0 || row.words() > 0)
            && whole.is_sorted_by(|a, b| b.checked_sub(*a) == Some(1))
    })
}
