//! Which column holds what.

use super::Options;
use super::layout::Layout;
use anyhow::{Context, Result, bail, ensure};
use std::collections::HashSet;
use warpline_boost::limits;

/// The columns to read, by index.
pub struct Columns {
    pub label: Option<usize>,
    pub weight: Option<usize>,
    pub features: Vec<usize>,
    /// Cells in a row.
    pub width: usize,
}

/// What a file is read for.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Training,
    /// The features of these names, and labels.
    Validation(&'a [String]),
    /// The features of these names.
    Prediction(&'a [String]),
}

/// A name as a model can hold it: one word, without the signs that LightGBM refuses.
fn as_word(name: &str) -> String {
    name.replace(|letter: char| letter.is_whitespace() || letter.is_control() || "\",:[]{}=".contains(letter), "_")
}

/// One distinct word for each column.
pub fn words(layout: &Layout) -> Option<Vec<String>> {
    let mut taken = HashSet::new();
    let distinct = |(column, name): (usize, &String)| {
        let mut word = as_word(name);
        while word.is_empty() || !taken.insert(word.clone()) {
            word += &format!("_{column}");
        }
        word
    };
    Some(layout.names.as_ref()?.iter().enumerate().map(distinct).collect())
}

/// The column of that name; failing that, the only one that has it in another case.
fn named(words: &[String], name: &str) -> Option<usize> {
    words.iter().position(|word| word == name).or_else(|| {
        let mut alike = (0..words.len()).filter(|&column| words[column].eq_ignore_ascii_case(name));
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// The column that the value of `flag` means: a name, `name:` and a name, or an index from 0.
fn find(layout: &Layout, flag: &str, value: &str) -> Result<usize> {
    if let Ok(index) = value.parse::<usize>() {
        ensure!(index < layout.width, "{flag} is {index}, but there are {} columns, counted from 0", layout.width);
        return Ok(index);
    }
    let name = value.strip_prefix("name:").unwrap_or(value).trim();
    let words = words(layout).with_context(|| format!("{flag} names `{name}`, but the file has no header"))?;
    named(&words, &as_word(name)).with_context(|| format!("{flag} names `{name}`, which is not in the header"))
}

impl Columns {
    pub fn choose(layout: &Layout, options: &Options, purpose: Purpose) -> Result<Self> {
        match purpose {
            Purpose::Training => Self::by_place(layout, options, true),
            Purpose::Validation(features) => Self::matching(layout, options, features, true),
            Purpose::Prediction(features) => Self::matching(layout, options, features, false),
        }
    }

    /// Every column that has no other use is a feature.
    fn by_place(layout: &Layout, options: &Options, has_label: bool) -> Result<Self> {
        let (label, weight) = if has_label { label_and_weight(layout, options)? } else { (None, None) };
        let ignored = options.ignored.iter().map(|name| find(layout, "--ignore-column", name));
        let mut others: HashSet<usize> = ignored.collect::<Result<_>>()?;
        others.extend(label.into_iter().chain(weight).chain(has_row_names(layout).then_some(0)));
        let features: Vec<usize> = (0..layout.width).filter(|column| !others.contains(column)).collect();
        ensure!(
            features.len() <= limits::FEATURES,
            "{} feature columns pass the limit of {}",
            features.len(),
            limits::FEATURES
        );
        Ok(Self { label, weight, features, width: layout.width })
    }

    /// Finds `features` by name if both sides have names, and otherwise by place.
    fn matching(layout: &Layout, options: &Options, features: &[String], needs_label: bool) -> Result<Self> {
        let are_named = features.iter().enumerate().any(|(index, name)| *name != format!("Column_{index}"));
        if let Some(words) = words(layout).filter(|_| are_named) {
            let column = |name: &String| {
                named(&words, name)
                    .with_context(|| format!("the header has no column `{name}`, which the model was trained on"))
            };
            let features: Vec<usize> = features.iter().map(column).collect::<Result<_>>()?;
            let (label, weight) = if needs_label { label_and_weight(layout, options)? } else { (None, None) };
            if let Some(label) = label.filter(|label| features.contains(label)) {
                bail!(
                    "{} is a feature, so it cannot be the label; name that with --label-column",
                    layout.describe(label)
                );
            }
            return Ok(Self { label, weight, features, width: layout.width });
        }

        let mut fitting = Vec::new();
        let mut found = None;
        for has_label in [true, false].into_iter().filter(|&has_label| has_label || !needs_label) {
            let mut columns = match Self::by_place(layout, options, has_label) {
                Err(_) if has_label && !needs_label => continue,
                columns => columns?,
            };
            found.get_or_insert(columns.features.len());
            if layout.has_empty_end && columns.features.len() + 1 == features.len() {
                columns.features.push(columns.width);
                columns.width += 1;
            }
            fitting.extend((columns.features.len() == features.len()).then_some(columns));
        }
        ensure!(
            fitting.len() < 2 || options.label.is_some(),
            "every row ends in a separator, so it is unclear whether the first cell is a label; \
            add a header, or give --label-column if it is"
        );
        let columns = fitting.into_iter().next().with_context(|| {
            format!(
                "the model has {} features, but the file has {} beside its label",
                features.len(),
                found.unwrap_or(0)
            )
        })?;
        Ok(if needs_label { columns } else { Self { label: None, weight: None, ..columns } })
    }
}

/// Whether the first column is the unnamed index that pandas and R write.
fn has_row_names(layout: &Layout) -> bool {
    layout.names.as_ref().is_some_and(|names| names[0].is_empty())
}

fn label_and_weight(layout: &Layout, options: &Options) -> Result<(Option<usize>, Option<usize>)> {
    let label = options.label.as_ref().map(|name| find(layout, "--label-column", name)).transpose()?;
    ensure!(
        label.is_some() || !has_row_names(layout),
        "the first column has no name, so it may be a row index; name the label with --label-column"
    );
    let weight = options.weight.as_ref().map(|name| find(layout, "--weight-column", name)).transpose()?;
    ensure!(weight != label.or(Some(0)), "one column cannot be both the label and the weight");
    Ok((label.or(Some(0)), weight))
}
