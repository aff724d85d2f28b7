//! Reading tables from CSV and LibSVM files as people save them.
//!
//! The [`head`] of a file shows its [`format`], and the user's options or a model's schema its [`columns`]. The [`body`]
//! is then split into [`records`] and read into each [`column`], whose [`meanings`] are settled last.

mod body;
pub mod cell;
mod column;
mod columns;
pub mod companions;
mod delimited;
mod format;
mod head;
mod header;
mod libsvm;
mod matching;
mod meanings;
mod names;
mod records;
mod rows;
mod separator;
mod style;
mod vocabulary;

use crate::log::Log;
use crate::settings::Options;
use crate::table::{Schema, Table};
use anyhow::{Context, Result};
use cell::Cell;
use head::Head;
use records::NO_SEPARATOR;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use style::{Ground, Style};
use warpline_boost::Workers;

/// What a file is read for.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Training,
    /// More rounds for a model.
    Resuming(&'a Schema),
    Validation(&'a Schema),
    Prediction(&'a Schema),
}

impl<'a> Purpose<'a> {
    pub fn schema(self) -> Option<&'a Schema> {
        match self {
            Self::Training => None,
            Self::Resuming(schema) | Self::Validation(schema) | Self::Prediction(schema) => Some(schema),
        }
    }

    pub fn trains(self) -> bool {
        matches!(self, Self::Training | Self::Resuming(_))
    }

    pub fn needs_label(self) -> bool {
        !matches!(self, Self::Prediction(_))
    }
}

/// A file to read, and all that the user or training has said about it.
pub struct Source<'a> {
    pub path: &'a Path,
    pub options: &'a Options,
    pub purpose: Purpose<'a>,
    pub workers: &'a dyn Workers,
    pub log: &'a Log,
}

impl Source<'_> {
    pub fn read(&self) -> Result<Table> {
        let read = || {
            let mut text = crate::files::open(self.path)?;
            let head = Head::read(&mut text)?;
            let is_libsvm = self.options.separator.is_none() && libsvm::is_libsvm(&head);
            if is_libsvm { libsvm::read(self, &head, text) } else { delimited::read(self, &head, text) }
        };
        read().with_context(|| self.path.display().to_string())
    }

    fn warn(&self, message: impl Display) {
        self.log.warn(format_args!("{}: {message}", self.path.display()));
    }

    fn insist(&self, message: impl Display) {
        self.log.insist(format_args!("{}: {message}", self.path.display()));
    }

    /// The file with that `ending`, unless the table has a column for the same.
    fn companion(&self, ending: &str, has_column: bool) -> Option<PathBuf> {
        let path = companions::find(self.path, ending).filter(|_| self.purpose.needs_label())?;
        if has_column {
            self.warn(format_args!("{} is passed over for the table's own column", path.display()));
        }
        (!has_column).then_some(path)
    }

    /// A note from training, which is empty if there is none.
    fn note(&self, name: &str) -> &[String] {
        self.purpose.schema().map_or(&[], |known| known.note(name))
    }

    /// Those of training, and the user's.
    fn missing_words(&self) -> Vec<String> {
        let trained = self.note("missing");
        let new = self.options.missing_words.iter().filter(|word| !trained.contains(word));
        trained.iter().chain(new).cloned().collect()
    }

    /// The decimal mark is the user's, or else what the first `cells` show, or else training's, or else the usual one.
    fn style(&self, separator: u8, cells: impl Iterator<Item = Cell>) -> Style {
        if self.options.decimal_mark.is_some() {
            return Style::new(self.options.decimal_mark, Ground::Given, self.missing_words());
        }
        let is_saved_alike = separator == NO_SEPARATOR || self.note("separator") == [char::from(separator).to_string()];
        let (mark, ground) = match self.note("decimal") {
            [mark, _given] => (mark.chars().next(), Ground::Given),
            [mark] => (mark.chars().next(), if is_saved_alike { Ground::Shown } else { Ground::Assumed }),
            _ => ((separator != b';').then_some('.'), Ground::Assumed),
        };
        Style::new(mark, ground, self.missing_words()).following(cells)
    }

    /// Notes in the `schema` how this file was read.
    fn remember(&self, style: &Style, schema: &mut Schema) {
        let mark = style.mark.filter(|_| style.ground != Ground::Assumed).map(String::from);
        schema.set_note("decimal", mark.into_iter().chain((style.ground == Ground::Given).then(|| "given".into())));
        schema.set_note("missing", &style.missing_words);
        schema.set_note("header", self.options.has_header);
        schema.set_note("quotes", self.options.has_quotes);
    }
}
