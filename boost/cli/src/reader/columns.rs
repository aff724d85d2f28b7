//! Which column holds what, by the user's choices.

use super::format::Format;
use crate::log::quoted;
use crate::settings::{Choice, Options};
use anyhow::{Context, Result, bail, ensure};
use std::collections::HashSet;
use warpline_boost::limits::FEATURES;

/// The columns to read, by index.
#[derive(Default)]
pub struct Columns {
    pub label: Option<usize>,
    pub weight: Option<usize>,
    pub group: Option<usize>,
    pub features: Vec<usize>,
    /// Cells in a row.
    pub width: usize,
}

/// An index that could mean two columns.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Ambiguous(String);

impl Columns {
    /// Every column that has no other use is a feature. Rows without a label have no weight or group either.
    pub fn chosen(format: &Format, options: &Options, label: Option<usize>, width: usize) -> Result<Self> {
        let target = |name, choice: &Option<Choice>| {
            choice.as_ref().filter(|_| label.is_some()).map(|choice| find(format, name, choice, label)).transpose()
        };
        let weight = target("weight_column", &options.weight)?;
        let group = target("group_column", &options.group)?;
        ensure!(label.is_none() || ![weight, group].contains(&label), "the label cannot be the weight or the group");
        let ignored = options.ignored.iter().map(|choice| find(format, "ignore_column", choice, label));
        let mut others: HashSet<usize> = ignored.collect::<Result<_>>()?;
        others.extend([label, weight, group, format.has_row_names().then_some(0)].iter().flatten());
        let features: Vec<usize> = (0..width).filter(|column| !others.contains(column)).collect();
        ensure!(features.len() <= FEATURES, "{} feature columns pass the limit of {FEATURES}", features.len());
        Ok(Self { label, weight, group, features, width })
    }

    /// The columns that the user calls categorical.
    pub fn categorical(&self, format: &Format, options: &Options) -> Result<Vec<usize>> {
        let feature = |choice| {
            let column = find(format, "categorical_feature", choice, self.label)?;
            let title = format.describe(column);
            ensure!(self.features.contains(&column), "--categorical-feature names {title}, which is no feature");
            Ok(column)
        };
        options.categorical.iter().map(feature).collect()
    }
}

/// The label that the user chose, if any.
pub fn label(format: &Format, options: &Options) -> Result<Option<usize>> {
    options.label.as_ref().map(|choice| find(format, "label_column", choice, None)).transpose()
}

/// The column that a `parameter` chooses. LightGBM's indices do not count the column `uncounted`, which is the label.
pub fn find(format: &Format, parameter: &str, choice: &Choice, uncounted: Option<usize>) -> Result<usize> {
    let flag = format!("--{}", parameter.replace('_', "-"));
    let index = match choice {
        Choice::Index(index) | Choice::FlagIndex(index) => *index,
        Choice::Name(name) => {
            let lack = if format.has_header() { "which is not in the header" } else { "but the file has no header" };
            return format.named(name).with_context(|| format!("{flag} names {}, {lack}", quoted(name)));
        }
    };
    let mut column = index.saturating_add(usize::from(uncounted.is_some_and(|label| label <= index)));
    if let Choice::FlagIndex(_) = choice {
        let doubt = format!("{flag} {index} may mean {} or", format.describe(index));
        if column != index && column < format.width {
            let first = (uncounted != Some(index)).then(|| format!("{parameter}={} for the first, or ", index - 1));
            let advice = format!("write {}{parameter}={index} for the second", first.unwrap_or_default());
            bail!(Ambiguous(format!("{doubt}, if the label is not counted, {}; {advice}", format.describe(column))));
        } else if format.named(&index.to_string()).is_some_and(|named| named != index) {
            bail!(Ambiguous(format!("{doubt} the column of that name; write a column's name after `name:`")));
        }
        column = index;
    }
    ensure!(column < format.width, "{flag} is {index}, but there are only {} columns, counted from 0", format.width);
    Ok(column)
}
