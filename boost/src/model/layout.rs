//! What a model remembers of the file that it was trained on.
//!
//! It goes into lines of the model's head that LightGBM passes over. Each text is one word there, in which `%` and two
//! hexadecimal digits stand for a byte, and `%` alone for the empty text.

use super::Model;
use super::read::{Section, fault};
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::fmt::{self, Formatter};

/// Where a model's features were in their file, and the texts that its numbers stand for. It does not change what the
/// model predicts. If LightGBM saves the model again, only `label_index` is kept.
///
/// ```
/// # use warpline_boost::{Config, Dataset, Layout, Model};
/// # let data = Dataset::new(&[0.0, 1.0], &[0.0, 1.0])?.with_categorical_features(&[0])?;
/// # let mut model = warpline_boost::train(&warpline::Device::cpu(), &Config::default(), &data)?;
/// let mut layout = Layout::default();
/// layout.label_index = 1;
/// layout.categories.insert(0, vec!["red".into(), "sky blue".into()]);
/// model.set_layout(layout)?;
/// assert_eq!(model.to_string().parse::<Model>()?.layout().categories[&0][1], "sky blue");
/// # Ok::<(), warpline_boost::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Layout {
    /// The label's column, from 0.
    pub label_index: usize,
    /// Its name in the header.
    pub label_name: Option<String>,
    /// The columns that were neither the label nor a feature.
    pub other_columns: Vec<usize>,
    /// For features that were text, the text of each code.
    pub categories: BTreeMap<usize, Vec<String>>,
    /// If the labels were text, the text of each class.
    pub classes: Vec<String>,
    /// Whatever else the reader of the file decided, such as its decimal mark: lists of texts under names of its own.
    pub notes: BTreeMap<String, Vec<String>>,
}

/// LightGBM reads it as an `int`.
const GREATEST_INDEX: usize = i32::MAX as usize;

impl Model {
    /// What the model remembers of its file.
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset};
    /// let model = warpline_boost::train(&warpline::Device::cpu(), &Config::default(), &Dataset::new(&[1.0], &[2.0])?)?;
    /// assert_eq!(model.layout().label_index, 0);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Replaces the layout. Its texts may hold anything.
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset};
    /// # let mut model = warpline_boost::train(&warpline::Device::cpu(), &Config::default(), &Dataset::new(&[1.0], &[2.0])?)?;
    /// let mut layout = model.layout().clone();
    /// layout.classes = vec!["no".into(), "yes".into()];
    /// model.set_layout(layout)?;
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn set_layout(&mut self, layout: Layout) -> Result<()> {
        let features = self.feature_names.len();
        if let Some((feature, _)) = layout.categories.range(features..).next() {
            return Err(Error::input(format!(
                "there are categories for feature {feature}, but only {features} features"
            )));
        }
        if layout.label_index > GREATEST_INDEX {
            return Err(Error::input(format!("the label's index {} is above {GREATEST_INDEX}", layout.label_index)));
        }
        self.layout = layout;
        Ok(())
    }
}

impl Layout {
    /// All but `label_index`, which has its place among LightGBM's lines.
    pub(super) fn write(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let other_columns: Vec<String> = self.other_columns.iter().map(usize::to_string).collect();
        for (key, texts) in [
            ("label_name", self.label_name.as_slice()),
            ("other_columns", &other_columns),
            ("class_names", &self.classes),
        ] {
            if !texts.is_empty() {
                writeln!(out, "{key}={}", words(texts))?;
            }
        }
        for (name, texts) in &self.notes {
            writeln!(out, "note_{}={}", escape(name), words(texts))?;
        }
        self.categories.iter().try_for_each(|(feature, texts)| writeln!(out, "categories_{feature}={}", words(texts)))
    }

    pub(super) fn read(head: &Section, features: usize) -> Result<Self> {
        let label_index =
            if head.entries.contains_key("label_index") { head.count("label_index", 0..=GREATEST_INDEX)? } else { 0 };
        let mut categories = BTreeMap::new();
        for feature in 0..features {
            categories.extend(list(head, &format!("categories_{feature}"), unescape)?.map(|texts| (feature, texts)));
        }
        let mut notes = BTreeMap::new();
        for key in head.entries.keys() {
            if let Some(name) = key.strip_prefix("note_").and_then(unescape) {
                notes.insert(name, list(head, key, unescape)?.unwrap_or_default());
            }
        }
        Ok(Self {
            label_index,
            label_name: list(head, "label_name", unescape)?.and_then(|mut names| names.pop()),
            other_columns: list(head, "other_columns", |word| word.parse().ok())?.unwrap_or_default(),
            categories,
            classes: list(head, "class_names", unescape)?.unwrap_or_default(),
            notes,
        })
    }
}

/// The words of the line `key`, if there is one.
fn list<T>(head: &Section, key: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<Vec<T>>> {
    let Some(&(line, text)) = head.entries.get(key) else { return Ok(None) };
    let item =
        |word| parse(word).map_or_else(|| fault(line, format!("`{key}` holds the damaged word `{word:.40}`")), Ok);
    text.split_ascii_whitespace().map(item).collect::<Result<_>>().map(Some)
}

fn words(texts: &[String]) -> String {
    texts.iter().map(|text| escape(text)).collect::<Vec<_>>().join(" ")
}

fn escape(text: &str) -> String {
    let mut word = String::from(if text.is_empty() { "%" } else { "" });
    for letter in text.chars() {
        if letter.is_whitespace() || letter.is_control() || matches!(letter, '%' | '=') {
            word.extend(letter.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            word.push(letter);
        }
    }
    word
}

fn unescape(word: &str) -> Option<String> {
    let mut parts = if word == "%" { "" } else { word }.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}
