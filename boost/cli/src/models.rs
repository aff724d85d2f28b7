//! Reading a model, and what it says of the file that it was trained on.

use crate::files;
use crate::table::Schema;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use warpline_boost::Model;

pub fn read(path: &Path) -> Result<(Model, Schema)> {
    let read = || {
        let model: Model = files::read_text(path)?.parse()?;
        anyhow::Ok((schema(&model)?, model))
    };
    let (schema, model) = read().with_context(|| path.display().to_string())?;
    Ok((model, schema))
}

fn schema(model: &Model) -> Result<Schema> {
    let feature_names = model.feature_names().to_vec();
    let mut layout = model.layout().clone();
    // A model that LightGBM has saved again keeps the label's index, but not the columns left out before it.
    let width = feature_names.len() + 1 + layout.other_columns.len();
    let placed: HashSet<&usize> = layout.other_columns.iter().chain([&layout.label_index]).collect();
    if placed.iter().filter(|&&&column| column < width).count() <= layout.other_columns.len() {
        layout.label_index = layout.label_index.min(feature_names.len());
        layout.other_columns.clear();
    }
    if let Some(json) = model.pandas_categories().filter(|_| layout.categories.is_empty()) {
        layout.categories = pandas_categories(model, json)?;
    }
    let is_categorical = |feature: &usize| model.is_categorical(*feature) || layout.categories.contains_key(feature);
    let categorical = (0..feature_names.len()).filter(is_categorical).collect();
    Ok(Schema { feature_names, categorical, layout })
}

/// The line has a list for each `category` column of the DataFrame, in order, but does not say which columns those were.
fn pandas_categories(model: &Model, json: &str) -> Result<BTreeMap<usize, Vec<String>>> {
    let lists: Option<Vec<Vec<Value>>> =
        serde_json::from_str(json).context("its pandas_categorical line is damaged")?;
    let lists = lists.unwrap_or_default();
    // A categorical feature with one value shows only among the parameters.
    let listed = model.parameter("categorical_feature").unwrap_or("").split(',');
    let listed: HashSet<usize> = listed.filter_map(|index| index.parse().ok()).collect();
    let is_categorical = |feature: &usize| model.is_categorical(*feature) || listed.contains(feature);
    let features: Vec<usize> = (0..model.feature_names().len()).filter(is_categorical).collect();
    let fits =
        |(&feature, list): (&usize, &Vec<Value>)| model.category_codes(feature).iter().all(|&code| code < list.len());
    ensure!(
        lists.is_empty() || (lists.len() == features.len() && features.iter().zip(&lists).all(fits)),
        "its pandas_categorical line does not fit its categorical features, so it is unclear which columns the \
        DataFrame had as categories; delete that line, and write those columns as their `.cat.codes`"
    );
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
    Ok(features.into_iter().zip(lists).map(|(feature, list)| (feature, list.into_iter().map(text).collect())).collect())
}
