//! What training has learnt of its file, by which other files are read.

use warpline_boost::Layout;

#[derive(Clone, Default)]
pub struct Schema {
    pub feature_names: Vec<String>,
    /// The features that are categorical, whether by their texts or by codes.
    pub categorical: Vec<usize>,
    /// Its notes are `separator`, `header`, `quotes`, `decimal` (the mark, and `given` if the user named it), `missing`,
    /// `units` (one for each feature), and `weight` and `group` (the column's index, and its name).
    pub layout: Layout,
}

impl Schema {
    pub fn note(&self, name: &str) -> &[String] {
        self.layout.notes.get(name).map_or(&[], Vec::as_slice)
    }

    /// An earlier note stays if there are no `texts`.
    pub fn set_note(&mut self, name: &str, texts: impl IntoIterator<Item: ToString>) {
        let texts: Vec<String> = texts.into_iter().map(|text| text.to_string()).collect();
        if texts.iter().any(|text| !text.is_empty()) {
            self.layout.notes.insert(name.into(), texts);
        }
    }

    pub fn has_names(&self) -> bool {
        self.feature_names != numbered_names(self.feature_names.len())
    }

    /// Cells in a row of the training file.
    pub fn width(&self) -> usize {
        self.feature_names.len() + 1 + self.layout.other_columns.len()
    }
}

/// The names of features that have none.
pub fn numbered_names(features: usize) -> Vec<String> {
    (0..features).map(|feature| format!("Column_{feature}")).collect()
}
