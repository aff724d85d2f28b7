//! Telling titles, the header and the rows apart, by how each fits the columns below it; and the header's names.

use super::cell::{Cell, DATE};
use super::head::{Row, usual_width};
use crate::table::Schema;
use anyhow::{Result, bail};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;

/// What one column of the first rows holds.
#[derive(Default)]
struct Habit<'a> {
    numbers: usize,
    dates: usize,
    words: usize,
    word_counts: HashMap<&'a str, usize>,
}

/// How many cells of a row fit their columns in each way.
#[derive(Default)]
struct Fit {
    /// Numbers or dates above their like.
    numbers: usize,
    /// Words or dates above numbers.
    strays: usize,
    /// Words that their column holds again.
    recurring: usize,
    /// Words that occur once in a column which repeats the others.
    novel: usize,
}

pub struct Top<'a> {
    rows: &'a [Row],
    /// The usual one of the rows.
    pub width: usize,
    habits: Vec<Habit<'a>>,
}

impl<'a> Top<'a> {
    pub fn new(rows: &'a [Row]) -> Self {
        let width = usual_width(rows);
        let mut habits: Vec<Habit> = (0..width).map(|_| Habit::default()).collect();
        for row in rows.iter().filter(|row| row.cells.len() == width) {
            for ((habit, text), &cell) in habits.iter_mut().zip(&row.texts).zip(&row.cells) {
                habit.numbers += usize::from(cell.is_number());
                habit.dates += usize::from(matches!(cell, Cell::Number { unit: DATE, .. }));
                if cell == Cell::Word {
                    habit.words += 1;
                    *habit.word_counts.entry(text).or_insert(0) += 1;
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
                Cell::Missing => {}
                Cell::Word if habit.word_counts.get(text.as_str()) > Some(&1) => fit.recurring += 1,
                Cell::Word if is_numeric => fit.strays += 1,
                Cell::Word => fit.novel += usize::from(2 * habit.word_counts.len() <= habit.words),
                Cell::Number { unit: DATE, .. } if 2 * habit.dates < habit.numbers => fit.strays += 1,
                Cell::Number { .. } => fit.numbers += usize::from(is_numeric),
            }
        }
        fit
    }

    /// Whether it reaches too far to the right for a title, and is no comment.
    fn is_wide(&self, row: &Row) -> bool {
        (2 * row.filled() > self.width || row.cells.len() + 1 == self.width) && !self.is_comment(row)
    }

    /// Whether it starts with `#`, and has not the width of a header with or without that sign.
    fn is_comment(&self, row: &Row) -> bool {
        let is_sign_apart = row.texts[0] == "#" && row.cells.len() > self.width;
        row.texts[0].starts_with('#') && row.cells.len() != self.width + usize::from(is_sign_apart)
    }

    /// The index of the header, if there is one. `said` is the user's word on it, and `known` is from training.
    pub fn header(&self, said: Option<bool>, known: Option<&Schema>) -> Result<Option<usize>> {
        let rows = self.rows;
        let is_data = |row: &Row| {
            let fit = self.fit(row);
            row.cells.len() == self.width && self.is_wide(row) && fit.strays == 0 && fit.numbers + fit.recurring > 0
        };
        let is_names = |row: &Row| {
            let Fit { numbers, strays, recurring, novel } = self.fit(row);
            let is_parted = row.cells.len() > 1 || self.width == 1;
            is_parted && self.is_wide(row) && (strays > numbers + recurring || (numbers + recurring == 0 && novel > 1))
        };
        let has_gaps = |row: &Row| row.filled() != self.width || row.texts[1..].contains(&String::new());
        let is_complete = |row: &Row| !has_gaps(row) && !row.texts[0].starts_with("# ");
        let first_data = rows.iter().position(is_data).unwrap_or(rows.len());
        let names_model = |row: &Row| known.is_some_and(|known| names_features(row, known));
        let of_model = rows.iter().take(first_data + 1).position(names_model);
        // Titles and groups of columns come before the names, and units after them. All three tend to have gaps.
        let mut candidates = (0..first_data).filter(|&index| is_names(&rows[index]));
        let complete = candidates.clone().find(|&index| is_complete(&rows[index]));
        let header = of_model.or(complete).or(candidates.next_back());
        match (said, header, rows.get(self.titles())) {
            (Some(false), ..) => Ok(None),
            (None, None, _) if known.is_none() && rows.len() == 1 && self.fit(&rows[0]).numbers == 0 => Ok(Some(0)),
            (Some(true), None, _) => Ok(rows.iter().position(|row| self.is_wide(row))),
            (None, None, Some(first @ Row { line, .. })) if self.is_doubtful(first, known) => {
                bail!("line {line} may be the header or a row; say which with --header true or --header false")
            }
            _ => Ok(header),
        }
    }

    /// Words count only in training, since a file for a model may have too few rows to show which are usual.
    fn is_doubtful(&self, first: &Row, known: Option<&Schema>) -> bool {
        let Fit { numbers, strays, recurring, novel } = self.fit(first);
        let has_odd_words = first.cells.contains(&Cell::Word) && (novel > recurring || numbers + recurring == 0);
        let is_odd = strays > 0 || (known.is_none() && has_odd_words) || (recurring == 0 && self.is_scale(first));
        is_odd && known.is_none_or(|known| known.note("header") != ["false"])
    }

    /// How many rows of a file with no header are titles.
    pub fn titles(&self) -> usize {
        let is_title = |row: &&Row| {
            let is_lone_word =
                row.filled() == 1 && row.cells[0] == Cell::Word && !row.texts[0].contains([',', ';', '|', '\t']);
            self.is_comment(row)
                || (is_lone_word && self.width > 1 && (row.cells.len() == 1 || self.fit(row).strays > 0))
        };
        self.rows.iter().take_while(is_title).count()
    }

    /// Whether its numbers may be names, as years, wavelengths and pandas' numbers of columns are: they run one way,
    /// and either have even steps or are unlike all that lies below them.
    fn is_scale(&self, first: &Row) -> bool {
        let value = |row: &Row, column: usize| row.texts.get(column)?.replace(',', ".").parse::<f64>().ok();
        let scale = (0..self.width).filter_map(|column| Some((column, value(first, column)?))).collect_vec();
        let steps: Vec<f64> = scale.windows(2).map(|pair| pair[1].1 - pair[0].1).collect();
        let is_unlike = |&&(column, own): &&(usize, f64)| {
            let below = self.rows.iter().filter(|row| row.line > first.line).filter_map(|row| value(row, column));
            let below = below.sorted_by(f64::total_cmp).collect_vec();
            let &[least, _, _, _, .., most] = &below[..] else { return false };
            let fractions = below.iter().filter(|value| value.fract() != 0.0).count();
            own < 2.0 * least - most || own > 2.0 * most - least || (own.fract() == 0.0 && 2 * fractions > below.len())
        };
        let runs_one_way = steps.len() >= 2 && steps.iter().all(|step| step * steps[0] > 0.0);
        let is_even = (steps.len() >= 4 || first.cells.contains(&Cell::Word)) && steps.iter().all_equal();
        let is_unlike = || 2 * scale.iter().filter(is_unlike).count() > scale.len();
        first.cells.len() == self.width && runs_one_way && (is_even || is_unlike())
    }
}

/// Whether `row` has most of the `known` features' names. Names that are all numbers count only if training said so.
fn names_features(row: &Row, known: &Schema) -> bool {
    let keys: HashSet<String> = row.texts.iter().map(|text| name_key(text)).collect();
    let found = known.feature_names.iter().filter(|name| keys.contains(&name_key(name))).count();
    2 * found > known.feature_names.len() && (row.cells.contains(&Cell::Word) || known.note("header") == ["true"])
}

/// A name as a model holds it: one word, without the signs that LightGBM refuses.
pub fn as_word(name: &str) -> String {
    name.replace(|letter: char| letter.is_whitespace() || letter.is_control() || "\",:[]{}=".contains(letter), "_")
}

/// What is left of a name if its case and the form of its letters do not count.
pub fn name_key(name: &str) -> String {
    let letters: String = String::from_utf8_lossy(&crate::text::to_bytes(name)).nfkc().collect();
    as_word(&letters.to_lowercase())
}

/// One distinct word for each column. The second column of a name gets `.1`, and so on, as in pandas.
pub fn distinct_words(names: &[String]) -> Vec<String> {
    let mut taken = HashSet::new();
    let distinct = |(column, name): (usize, &String)| {
        let unnamed = if column == 0 { "_0" } else { "Unnamed" };
        let word = if name.is_empty() { unnamed.into() } else { as_word(name) };
        let repeats = (1..).map(|repeat| format!("{word}.{repeat}"));
        [word.clone()].into_iter().chain(repeats).find(|word| taken.insert(word.clone())).unwrap_or_default()
    };
    names.iter().enumerate().map(distinct).collect()
}
