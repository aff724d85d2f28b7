//! Which column holds what, by the user's choices.

use super::format::Format;
use super::{Choice, Options};
use crate::log::quoted;
use anyhow::{Context, Result, ensure};
use std::collections::HashSet;
use warpline_boost::limits;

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

impl Columns {
    /// Every column that has no other use is a feature.
    pub fn chosen(format: &Format, options: &Options, label: Option<usize>) -> Result<Self> {
        let mut columns = Self::targets(format, options, label)?;
        let ignored = options.ignored.iter().map(|choice| find(format, "--ignore-column", choice, label));
        let mut others: HashSet<usize> = ignored.collect::<Result<_>>()?;
        others.extend([label, columns.weight, columns.group, format.has_row_names().then_some(0)].iter().flatten());
        columns.features = (0..format.width).filter(|column| !others.contains(column)).collect();
        let features = columns.features.len();
        ensure!(features <= limits::FEATURES, "{features} feature columns pass the limit of {}", limits::FEATURES);
        Ok(columns)
    }

    /// The label, weight and group, with no features yet. Rows without a label have none of the three.
    pub fn targets(format: &Format, options: &Options, label: Option<usize>) -> Result<Self> {
        let find = |flag, choice: &Option<Choice>| {
            choice.as_ref().filter(|_| label.is_some()).map(|choice| find(format, flag, choice, label)).transpose()
        };
        let (weight, group) = (find("--weight-column", &options.weight)?, find("--group-column", &options.group)?);
        ensure!(weight.is_none() || weight != label, "one column cannot be both the label and the weight");
        ensure!(group.is_none() || group != label, "one column cannot be both the label and the group");
        Ok(Self { label, weight, group, features: Vec::new(), width: format.width })
    }

    /// The features that the user calls categorical, by their index among the features.
    pub fn categorical(&self, format: &Format, options: &Options) -> Result<Vec<usize>> {
        let feature = |choice| {
            let column = find(format, "--categorical-feature", choice, self.label)?;
            (self.features.iter().position(|&feature| feature == column)).with_context(|| {
                format!("--categorical-feature names {}, which is no feature", format.describe(column))
            })
        };
        options.categorical.iter().map(feature).collect()
    }
}

/// The label that the user chose, or else the `usual` one.
pub fn label(format: &Format, options: &Options, usual: usize) -> Result<usize> {
    let Some(choice) = &options.label else {
        ensure!(
            usual > 0 || !format.has_row_names(),
            "the first column has no name, so it may be a row index; name the label with --label-column"
        );
        return Ok(usual);
    };
    find(format, "--label-column", choice, None)
}

fn find(format: &Format, flag: &str, choice: &Choice, label: Option<usize>) -> Result<usize> {
    let (index, skipped) = match choice {
        Choice::Index(index) => (*index, None),
        Choice::IndexBesideLabel(index) => (*index, label),
        Choice::Name(name) => {
            ensure!(format.has_header(), "{flag} names {}, but the file has no header", quoted(name));
            return format
                .named(name)
                .with_context(|| format!("{flag} names {}, which is not in the header", quoted(name)));
        }
    };
    let (count, beside) = if skipped.is_some() { (format.width - 1, " beside the label") } else { (format.width, "") };
    ensure!(index < count, "{flag} is {index}, but there are {count} columns{beside}, counted from 0");
    Ok(index + usize::from(skipped.is_some_and(|label| label <= index)))
}
