//! What the program tells its user.

use std::fmt::Display;
use std::io::{self, Write};

/// A closed pipe is no failure of the work, so writing never fails.
pub struct Log {
    /// As LightGBM's: at 0 it only warns, and below 0 it only insists. A rank that is not the first has none.
    pub verbosity: Option<i32>,
    /// Whether a file goes to the standard output, so that the log must keep off it.
    pub is_output_taken: bool,
}

impl Log {
    pub fn is_verbose(&self) -> bool {
        self.verbosity > Some(0)
    }

    pub fn warn(&self, message: impl Display) {
        if self.verbosity >= Some(0) {
            self.insist(message);
        }
    }

    /// A warning that some of the data is not used, which no verbosity hides.
    pub fn insist(&self, message: impl Display) {
        if self.verbosity.is_some() {
            _ = io::stderr().write_all(format!("warning: {message}\n").as_bytes());
        }
    }

    pub fn print(&self, line: impl Display) {
        if self.is_output_taken {
            self.note(line);
        } else if self.is_verbose() {
            _ = writeln!(io::stdout(), "{line}");
        }
    }

    /// For a command whose result may go to the standard output.
    pub fn note(&self, line: impl Display) {
        if self.is_verbose() {
            _ = writeln!(io::stderr(), "{line}");
        }
    }
}

/// A user's text, cut short and with no control characters.
pub fn quoted(text: &str) -> String {
    let mut letters = text.chars();
    let escape = |letter: char| match crate::text::raw_byte(letter) {
        Some(byte) => format!("\\x{byte:02X}"),
        None if letter.is_control() => letter.escape_debug().to_string(),
        None => letter.into(),
    };
    let start: String = letters.by_ref().take(40).map(escape).collect();
    format!("`{start}{}`", if letters.next().is_some() { "…" } else { "" })
}

/// The first `items`, and how many more there are.
pub fn shortened(mut items: impl ExactSizeIterator<Item = String>) -> String {
    let first = items.by_ref().take(20).collect::<Vec<_>>().join(", ");
    if items.len() == 0 { first } else { format!("{first} and {} more", items.len()) }
}

pub fn listed(texts: &[String]) -> String {
    shortened(texts.iter().map(|text| quoted(text)))
}

/// Such as `1 row` and `2 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
