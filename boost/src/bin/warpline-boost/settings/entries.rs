//! Names with their values, from the command line and from a configuration file.

use super::flags;
use crate::log::quoted;
use crate::table::lines;
use anyhow::{Context, Result, bail};
use std::ffi::OsString;
use std::path::Path;

pub struct Entry {
    /// As the user spelt it, without the dashes before it.
    pub spelling: String,
    /// The main name, unless it is unknown.
    pub name: Option<&'static str>,
    pub value: OsString,
    pub origin: Origin,
}

#[derive(PartialEq)]
pub enum Origin {
    /// `--name value` or `--name=value`.
    Flag,
    /// `name=value`.
    Pair,
    /// The file and line.
    File(String),
}

impl Entry {
    fn new(spelling: &str, value: impl Into<OsString>, origin: Origin) -> Self {
        Self { spelling: spelling.into(), name: flags::main_name(spelling), value: value.into(), origin }
    }
}

/// LightGBM's spellings, and `1` and `0`.
pub fn truth(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "+" | "1" => Some(true),
        "false" | "-" | "0" => Some(false),
        _ => None,
    }
}

/// Dashes alone may be a value of `--missing`.
fn is_flag(word: &str) -> bool {
    word.strip_prefix("--").is_some_and(|rest| rest.starts_with(char::is_alphabetic))
}

pub fn from_arguments(arguments: impl Iterator<Item = OsString>) -> Result<Vec<Entry>> {
    let (mut arguments, mut entries) = (arguments.peekable(), Vec::new());
    while let Some(argument) = arguments.next() {
        let word = argument.to_str().with_context(|| format!("unexpected argument {}", argument.display()))?;
        entries.push(match (word.strip_prefix("--"), word.split_once('=')) {
            (Some(_), Some((flag, value))) => Entry::new(&flag[2..], value, Origin::Flag),
            (None, Some((name, value))) => Entry::new(name.trim(), value.trim(), Origin::Pair),
            (None, None) => bail!("unexpected argument {}; give `--name value` or `name=value`", quoted(word)),
            (Some(spelling), None) => {
                let needs_value = flags::main_name(spelling).is_some_and(flags::needs_value);
                let is_value = |next: &str| !is_flag(next) && (needs_value || !next.contains('='));
                let value = match arguments.next_if(|next| next.to_str().is_none_or(is_value)) {
                    Some(value) => value,
                    None if needs_value => bail!("{word} needs a value"),
                    None => "true".into(),
                };
                Entry::new(spelling, value, Origin::Flag)
            }
        });
    }
    Ok(entries)
}

/// Lines of `name = value`, where `#` starts a comment. Of two for one parameter the first holds, as in LightGBM.
pub fn from_file(path: &Path, warnings: &mut Vec<String>) -> Result<Vec<Entry>> {
    let text = lines::read_plain(path).with_context(|| path.display().to_string())?;
    let mut entries: Vec<Entry> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let (line, place) = (line.split('#').next().unwrap_or("").trim(), format!("{}: line {number}", path.display()));
        if line.is_empty() {
            continue;
        }
        let (name, value) =
            line.split_once('=').with_context(|| format!("{place}: {} is not `name = value`", quoted(line)))?;
        let [name, value] = [name, value].map(|text| text.trim().trim_matches(['"', '\'']));
        let entry = Entry::new(name, value, Origin::File(place.clone()));
        match entries.iter().find(|earlier| entry.name.is_some() && earlier.name == entry.name) {
            Some(earlier) if earlier.value == entry.value => {}
            Some(earlier) => warnings.push(format!("{place} is passed over, since {} is set above", earlier.spelling)),
            None => entries.push(entry),
        }
    }
    Ok(entries)
}
