//! What the user says about a file.

use super::number::Mark;

#[derive(Default)]
pub struct Options {
    pub has_header: Option<bool>,
    pub mark: Option<Mark>,
    pub also_missing: Vec<String>,
    pub label: Option<Choice>,
    pub weight: Option<Choice>,
    pub group: Option<Choice>,
    pub ignored: Vec<Choice>,
    pub categorical: Vec<Choice>,
}

impl Options {
    /// Whether they say of any column that it is not a feature.
    pub fn place_columns(&self) -> bool {
        self.label.is_some() || self.weight.is_some() || self.group.is_some() || !self.ignored.is_empty()
    }
}

/// A column, as the user names it.
pub enum Choice {
    Name(String),
    Index(usize),
    /// An index that does not count the label's column, as most of LightGBM's.
    IndexBesideLabel(usize),
}
