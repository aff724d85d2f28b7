//! A file to read, and all that the user or training has said about it.

use super::cell::Cell;
use super::head::Head;
use super::records::NO_SEPARATOR;
use super::schema::{Purpose, Schema};
use super::style::{Ground, Style};
use super::{Options, Table, companions, delimited, libsvm};
use crate::log::Log;
use anyhow::{Context, Result};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use warpline_boost::Workers;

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

    pub(super) fn warn(&self, message: impl Display) {
        self.log.warn(format_args!("{}: {message}", self.path.display()));
    }

    pub(super) fn insist(&self, message: impl Display) {
        self.log.insist(format_args!("{}: {message}", self.path.display()));
    }

    /// The file with that `ending`, unless the table has a column for the same.
    pub(super) fn companion(&self, ending: &str, has_column: bool) -> Option<PathBuf> {
        let path = companions::find(self.path, ending).filter(|_| self.purpose.needs_label())?;
        if has_column {
            self.warn(format_args!("{} is passed over for the table's own column", path.display()));
        }
        (!has_column).then_some(path)
    }

    /// The first text of a note from training.
    pub(super) fn note(&self, name: &str) -> Option<&str> {
        self.purpose.schema()?.note(name).first().map(String::as_str)
    }

    pub(super) fn trained_separator(&self) -> Option<u8> {
        self.note("separator")?.bytes().next()
    }

    /// Those of training, and the user's.
    pub(super) fn missing_words(&self) -> Vec<String> {
        let trained = self.purpose.schema().map_or(&[][..], |known| known.note("missing"));
        trained
            .iter()
            .chain(self.options.missing_words.iter().filter(|word| !trained.contains(word)))
            .cloned()
            .collect()
    }

    /// The decimal mark is the user's, or else what the first `cells` show, or else training's, or else the usual one.
    pub(super) fn style(&self, separator: u8, cells: impl Iterator<Item = Cell>) -> Style {
        let is_saved_alike = separator == NO_SEPARATOR || self.trained_separator() == Some(separator);
        let (mark, ground) = match self.purpose.schema().map_or(&[][..], |known| known.note("decimal")) {
            _ if self.options.decimal_mark.is_some() => {
                return Style::new(self.options.decimal_mark, Ground::Given, self.missing_words());
            }
            [mark, _given] => (mark.chars().next(), Ground::Given),
            [mark] => (mark.chars().next(), if is_saved_alike { Ground::Shown } else { Ground::Assumed }),
            _ => ((separator != b';').then_some('.'), Ground::Assumed),
        };
        Style::new(mark, ground, self.missing_words()).following(cells)
    }

    /// Notes in the `schema` how this file was read.
    pub(super) fn remember(&self, style: &Style, schema: &mut Schema) {
        let mark = style.mark.filter(|_| style.ground != Ground::Assumed).map(String::from);
        schema.set_note("decimal", mark.into_iter().chain((style.ground == Ground::Given).then(|| "given".into())));
        schema.set_note("missing", &style.missing_words);
        schema.set_note("header", self.options.has_header);
        schema.set_note("quotes", self.options.has_quotes);
    }
}
