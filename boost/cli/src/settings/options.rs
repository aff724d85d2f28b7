//! What the user says about a file.

#[derive(Default)]
pub struct Options {
    pub has_header: Option<bool>,
    pub separator: Option<u8>,
    pub has_quotes: Option<bool>,
    pub decimal_mark: Option<char>,
    pub missing_words: Vec<String>,
    pub label: Option<Choice>,
    pub weight: Option<Choice>,
    pub group: Option<Choice>,
    pub ignored: Vec<Choice>,
    pub categorical: Vec<Choice>,
    /// The columns to write beside the predictions.
    pub carried: Vec<Choice>,
    pub skips_unlabelled: bool,
    /// The share of the training file to validate on.
    pub held_out_share: Option<f64>,
}

impl Options {
    /// Whether they say of any column, other than the label, that it is no feature.
    pub fn takes_columns_out(&self) -> bool {
        self.weight.is_some() || self.group.is_some() || !self.ignored.is_empty()
    }
}

/// A column, as the user names it.
pub enum Choice {
    Name(String),
    /// An index in a `name=value`, which counts as LightGBM does.
    Index(usize),
    /// An index in a `--flag`. It is taken only if it has one meaning.
    FlagIndex(usize),
}
