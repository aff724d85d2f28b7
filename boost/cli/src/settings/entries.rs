//! Names with their values, from the command line and from a configuration file.

use super::flags;
use crate::files;
use crate::log::quoted;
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

    fn has_main_name(&self) -> bool {
        self.name == Some(&self.spelling.replace('-', "_"))
    }

    /// What goes before a message about it.
    pub fn place(&self) -> String {
        if let Origin::File(place) = &self.origin { format!("{place}: ") } else { String::new() }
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

/// Lines of `name = value`, where `#` starts a comment.
pub fn from_file(path: &Path) -> Result<Vec<Entry>> {
    let text = files::read_text(path).with_context(|| path.display().to_string())?;
    let mut entries = Vec::new();
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let line = line.split('#').next().unwrap_or("").trim();
        if line.is_empty() {
            continue;
        }
        let place = format!("{}: line {number}", path.display());
        let (name, value) =
            line.split_once('=').with_context(|| format!("{place}: {} is not `name = value`", quoted(line)))?;
        let [name, value] = [name, value].map(|text| text.trim().trim_matches(['"', '\'']));
        entries.push(Entry::new(name, value, Origin::File(place)));
    }
    Ok(entries)
}

/// Keeps one entry for each parameter, and warns of the others. On the command line, those of a list all count.
///
/// As in LightGBM, the main name wins over an alias, and otherwise the first entry wins. A later flag, though, replaces
/// an earlier one, as flags usually do.
pub fn without_repeats(entries: Vec<Entry>, warnings: &mut Vec<String>) -> Vec<Entry> {
    let mut kept: Vec<Entry> = Vec::new();
    for mut entry in entries {
        let adds_up = !matches!(entry.origin, Origin::File(_)) && entry.name.is_some_and(flags::is_list);
        let Some(held) = kept.iter_mut().find(|held| entry.name.is_some() && held.name == entry.name && !adds_up)
        else {
            kept.push(entry);
            continue;
        };
        let has_flag = held.origin == Origin::Flag || entry.origin == Origin::Flag;
        let is_plain_override = has_flag && held.has_main_name() == entry.has_main_name();
        if is_plain_override || (entry.has_main_name() && !held.has_main_name()) {
            std::mem::swap(held, &mut entry);
        }
        if !is_plain_override && held.value != entry.value {
            let passed = format!("{}{}={}", entry.place(), entry.spelling, entry.value.display());
            warnings.push(format!("{passed} is passed over for {}={}", held.spelling, held.value.display()));
        }
    }
    kept
}
