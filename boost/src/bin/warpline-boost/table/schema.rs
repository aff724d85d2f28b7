//! What training has learnt of its file's columns, by which other files are read.

use super::names;
use std::collections::HashSet;
use warpline_boost::{Layout, Model};

#[derive(Clone, Default)]
pub struct Schema {
    pub feature_names: Vec<String>,
    /// The features that are categorical, whether by their texts or by codes.
    pub categorical: Vec<usize>,
    pub layout: Layout,
    pub weight: Option<Place>,
    pub group: Option<Place>,
}

/// A column of the training file.
#[derive(Clone)]
pub struct Place {
    pub index: usize,
    pub name: Option<String>,
}

impl Schema {
    pub fn of(model: &Model) -> Self {
        let feature_names = model.feature_names().to_vec();
        let mut layout = model.layout().clone();
        // A model that LightGBM has saved again keeps the label's index, but not the columns left out before it.
        let width = feature_names.len() + 1 + layout.other_columns.len();
        let placed: HashSet<&usize> = layout.other_columns.iter().chain([&layout.label_index]).collect();
        if placed.iter().filter(|&&&column| column < width).count() <= layout.other_columns.len() {
            (layout.label_index, layout.other_columns) = (layout.label_index.min(feature_names.len()), Vec::new());
        }
        let is_categorical =
            |feature: &usize| model.is_categorical(*feature) || layout.categories.contains_key(feature);
        let categorical = (0..feature_names.len()).filter(is_categorical).collect();
        Self { feature_names, categorical, layout, weight: None, group: None }
    }

    pub fn has_names(&self) -> bool {
        self.feature_names != names::numbered(self.feature_names.len())
    }

    /// Cells in a row of the training file.
    pub fn width(&self) -> usize {
        self.feature_names.len() + 1 + self.layout.other_columns.len()
    }

    /// Takes all features but the `kept` out.
    pub fn keep_only(&mut self, kept: &[usize]) {
        let (new_index, has_names) = (|feature: usize| kept.binary_search(&feature).ok(), self.has_names());
        let (width, layout) = (self.width(), &mut self.layout);
        let columns =
            (0..width).filter(|column| *column != layout.label_index && !layout.other_columns.contains(column));
        let left_out: Vec<usize> =
            (0..).zip(columns).filter(|(feature, _)| new_index(*feature).is_none()).map(|pair| pair.1).collect();
        layout.other_columns.extend(left_out);
        layout.other_columns.sort_unstable();
        let categories = std::mem::take(&mut layout.categories).into_iter();
        layout.categories = categories.filter_map(|(feature, texts)| Some((new_index(feature)?, texts))).collect();
        self.categorical = self.categorical.iter().copied().filter_map(new_index).collect();
        self.feature_names = match has_names {
            true => kept.iter().map(|&feature| self.feature_names[feature].clone()).collect(),
            false => names::numbered(kept.len()),
        };
    }
}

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
