//! Which column holds what: by the user's choices, or as in the file that a model was trained on.

use super::Source;
use super::format::Format;
use crate::log::{listed, quoted};
use crate::settings::Choice;
use crate::table::{Schema, numbered_names};
use anyhow::{Context, Result, bail, ensure};
use itertools::{Itertools, iproduct};
use std::collections::HashSet;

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
struct Ambiguous(String);

impl Format<'_> {
    /// Every column that has no other use is a feature. Rows without a label have no weight or group either.
    pub fn chosen(&self, label: Option<usize>, width: usize) -> Result<Columns> {
        let options = self.source.options;
        let target = |name, choice: &Option<Choice>| {
            choice.as_ref().filter(|_| label.is_some()).map(|choice| self.find(name, choice, label)).transpose()
        };
        let weight = target("weight_column", &options.weight)?;
        let group = target("group_column", &options.group)?;
        ensure!(label.is_none() || ![weight, group].contains(&label), "the label cannot be the weight or the group");
        let ignored = options.ignored.iter().map(|choice| self.find("ignore_column", choice, label));
        let mut others: HashSet<usize> = ignored.collect::<Result<_>>()?;
        others.extend([label, weight, group, self.has_row_names().then_some(0)].iter().flatten());
        let features: Vec<usize> = (0..width).filter(|column| !others.contains(column)).collect();
        Ok(Columns { label, weight, group, features, width })
    }

    /// The features that the user calls categorical.
    pub fn categorical(&self, columns: &Columns) -> Result<Vec<usize>> {
        let feature = |choice| match self.find("categorical_feature", choice, columns.label)? {
            column if columns.features.contains(&column) => Ok(column),
            column => bail!("--categorical-feature names {}, which is no feature", self.describe(column)),
        };
        self.source.options.categorical.iter().map(feature).collect()
    }

    /// The label that the user chose, if any.
    fn label(&self) -> Result<Option<usize>> {
        self.source.options.label.as_ref().map(|choice| self.find("label_column", choice, None)).transpose()
    }

    /// The first column is the label only if nothing speaks against that.
    pub fn label_of_training(&self) -> Result<usize> {
        let is_label = |name: &String| ["label", "target"].iter().any(|label| name.eq_ignore_ascii_case(label));
        let doubt = match (self.label()?, self.names.first()) {
            (Some(label), _) => return Ok(label),
            (_, Some(name)) if name.is_empty() => "has no name, so it may be a row index",
            (_, Some(name)) if is_label(name) || name == "y" => return Ok(0),
            (_, Some(_)) if self.names.iter().any(is_label) => "is not the one that is called `label` or `target`",
            (_, Some(_)) if self.counts_rows(0) => "counts the rows",
            _ => return Ok(0),
        };
        bail!("the first column {doubt}; name the label with --label-column")
    }

    /// The column that a `parameter` chooses. LightGBM's indices do not count `uncounted`, which is the label's column.
    pub fn find(&self, parameter: &str, choice: &Choice, uncounted: Option<usize>) -> Result<usize> {
        let flag = format!("--{}", parameter.replace('_', "-"));
        let skipping = |index: usize| index.saturating_add(usize::from(uncounted.is_some_and(|label| label <= index)));
        let doubt = |index| format!("{flag} {index} may mean {} or", self.describe(index));
        let column = match *choice {
            Choice::Name(ref name) => {
                let lack = if self.has_header() { "which is not in the header" } else { "but the file has no header" };
                return self.named(name).with_context(|| format!("{flag} names {}, {lack}", quoted(name)));
            }
            Choice::FlagIndex(index) if (index.saturating_add(1)..self.width).contains(&skipping(index)) => {
                let first = (uncounted != Some(index)).then(|| format!("{parameter}={} for the first, or ", index - 1));
                let advice = format!("write {}{parameter}={index} for the second", first.unwrap_or_default());
                let second = self.describe(index + 1);
                bail!(Ambiguous(format!("{}, if the label is not counted, {second}; {advice}", doubt(index))));
            }
            Choice::FlagIndex(index) if self.named(&index.to_string()).is_some_and(|named| named != index) => {
                bail!(Ambiguous(format!("{} the column of that name; write a name after `name:`", doubt(index))));
            }
            Choice::FlagIndex(index) => index,
            Choice::Index(index) => skipping(index),
        };
        ensure!(column < self.width, "{flag} means column {column}, but there are only {}, counted from 0", self.width);
        Ok(column)
    }

    /// The columns of the training file: by name if both files have names, and otherwise by place.
    pub fn matched(&self, schema: &Schema) -> Result<Columns> {
        let Source { options, trains, needs_label, .. } = *self.source;
        // The choices are not for a validation file: the schema has what came of them in training.
        let has_choices = (options.label.is_some() || options.takes_columns_out()) && (trains || !needs_label);
        let have_names = self.has_header() && schema.feature_names != numbered_names(schema.feature_names.len());
        let columns = if have_names { self.by_name(schema, has_choices) } else { self.by_place(schema, has_choices) }?;
        Ok(if needs_label { columns } else { Columns { label: None, weight: None, group: None, ..columns } })
    }

    fn by_name(&self, schema: &Schema, has_choices: bool) -> Result<Columns> {
        let found = schema.feature_names.iter().map(|name| self.named(name).ok_or_else(|| name.clone()));
        let (features, absent): (Vec<usize>, Vec<String>) = found.partition_result();
        ensure!(absent.is_empty(), "the header has no column {}, which the model was trained on", listed(&absent));
        if !self.source.needs_label {
            return Ok(Columns { features, width: self.width, ..Columns::default() });
        }
        let label = match (if has_choices { self.label()? } else { None }, &schema.layout.label_name) {
            (None, Some(name)) => self.named(name).context(format!("it has no label column {}", quoted(name)))?,
            (chosen, _) => chosen.unwrap_or(schema.layout.label_index),
        };
        let is_free = !features.contains(&label) && self.names.get(label).is_some_and(|name| !name.is_empty());
        ensure!(is_free, "{} cannot be the label; name that with --label-column", self.describe(label));
        let chosen = if has_choices { self.chosen(Some(label), self.width)? } else { Columns::default() };
        let named = |role| self.named(schema.note(role).get(1)?);
        let weight = chosen.weight.or(named("weight"));
        let group = chosen.group.or(named("group"));
        Ok(Columns { label: Some(label), weight, group, features, width: self.width })
    }

    /// The one way in which this file's columns can be those of training, with or without the label and the others.
    fn by_place(&self, schema: &Schema, has_choices: bool) -> Result<Columns> {
        let trained = iproduct!([true, false], [true, false]).map(|(label, rest)| self.as_trained(schema, label, rest));
        let mut ways = if has_choices { self.as_chosen(schema)? } else { trained.collect() };
        ways.retain(|way| (self.width..=self.full_width).contains(&way.width));
        let has_chosen_label = self.source.options.label.is_some() && ways.iter().any(|way| way.label.is_some());
        ways.retain(|way| way.label.is_some() || !(self.source.needs_label || has_chosen_label));
        ensure!(
            ways.iter().map(|way| &way.features).all_equal(),
            "it is unclear whether the rows have a label; add a header, or give --label-column if they do, and else \
            ignore_column= for their columns that are no features"
        );
        let trained = format!("{} features, of a file of {} columns", schema.feature_names.len(), schema.width());
        ways.into_iter().next().context(format!("the model has {trained}, but this file has {} columns", self.width))
    }

    /// The ways in which the user's choices leave the model's features. Training may have left out more than they do.
    fn as_chosen(&self, schema: &Schema) -> Result<Vec<Columns>> {
        let label = self.label().ok().flatten().unwrap_or(schema.layout.label_index);
        let mut ways = Vec::new();
        for (width, label) in iproduct!(self.width..=self.full_width, [Some(label), None]) {
            let label = label.filter(|&label| label < width);
            match self.chosen(label, width) {
                Err(error) if label.is_some() && (error.is::<Ambiguous>() || self.source.trains) => return Err(error),
                way => ways.extend(way.ok().filter(|way| way.features.len() == schema.feature_names.len())),
            }
        }
        ways.retain(|way| way.label.is_some() || !self.source.needs_label);
        let is_as_trained = ways.is_empty() && label == schema.layout.label_index;
        Ok(if is_as_trained { vec![self.as_trained(schema, true, true)] } else { ways })
    }

    /// Where the training file's columns come to lie if some are taken out.
    fn as_trained(&self, schema: &Schema, has_label: bool, has_others: bool) -> Columns {
        let label = schema.layout.label_index;
        let is_feature = |index: &usize| *index != label && !schema.layout.other_columns.contains(index);
        let is_kept = |index: &usize| is_feature(index) || if *index == label { has_label } else { has_others };
        let kept = (0..schema.width()).filter(is_kept).collect_vec();
        let first = usize::from(self.has_row_names());
        let place = |index| Some(first + kept.binary_search(&index).ok()?);
        let of = |role| place(schema.note(role).first()?.parse().ok()?);
        let features = (0..schema.width()).filter(is_feature).filter_map(place).collect();
        Columns { label: place(label), weight: of("weight"), group: of("group"), features, width: first + kept.len() }
    }
}
