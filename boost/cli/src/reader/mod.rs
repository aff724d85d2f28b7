//! Reading tables from CSV and LibSVM files as people save them.
//!
//! The [`head`] of a file shows its [`format`], and the user's options or a model's schema its [`columns`]. The [`body`]
//! is then split into [`records`] and read into each [`column`], whose meaning is settled last.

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
mod records;
mod style;
mod vocabulary;

use crate::log::Log;
use crate::settings::Options;
use crate::table::{Schema, Table};
use anyhow::{Context, Result};
use head::Head;
use std::fmt::Display;
use std::path::Path;
use warpline_boost::Workers;

/// A file to read, and all that the user or training has said about it.
pub struct Source<'a> {
    pub path: &'a Path,
    pub options: &'a Options,
    /// A file to train on needs a label, and so does one to validate on.
    pub trains: bool,
    pub needs_label: bool,
    /// The schema of the model that the file is for, unless training starts with this file.
    pub known: Option<&'a Schema>,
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

    /// A note from training, which is empty if there is none.
    fn note(&self, name: &str) -> &[String] {
        self.known.map_or(&[], |known| known.note(name))
    }
}
