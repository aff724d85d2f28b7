//! Finding the columns of the training file in another one.

use super::columns::{self, Ambiguous, Columns};
use super::format::Format;
use super::{Purpose, Source};
use crate::log::{listed, quoted};
use crate::table::Schema;
use anyhow::{Context, Result, ensure};

pub struct Matching<'a> {
    pub source: &'a Source<'a>,
    pub format: &'a Format,
    pub schema: &'a Schema,
}

impl Matching<'_> {
    /// By name if both files have names, and otherwise by place.
    pub fn columns(&self) -> Result<Columns> {
        let columns =
            if self.format.has_header() && self.schema.has_names() { self.by_name()? } else { self.by_place()? };
        let needs_label = self.source.purpose.needs_label();
        Ok(if needs_label { columns } else { Columns { label: None, weight: None, group: None, ..columns } })
    }

    /// The choices are not for a validation file: the schema has what came of them in training.
    fn follows_choices(&self) -> bool {
        let Source { options, purpose, .. } = self.source;
        (options.label.is_some() || options.takes_columns_out()) && !matches!(purpose, Purpose::Validation(_))
    }

    fn by_name(&self) -> Result<Columns> {
        let Self { source, format, schema } = self;
        let mut absent = schema.feature_names.clone();
        absent.retain(|name| format.named(name).is_none());
        ensure!(absent.is_empty(), "the header has no column {}, which the model was trained on", listed(&absent));
        let features: Vec<usize> = schema.feature_names.iter().filter_map(|name| format.named(name)).collect();
        let mut columns = Columns { width: format.width, ..Columns::default() };
        if source.purpose.needs_label() {
            let chosen = if self.follows_choices() { columns::label(format, source.options)? } else { None };
            let label = match (chosen, &schema.layout.label_name) {
                (None, Some(name)) => format.named(name).context(format!("it has no label column {}", quoted(name)))?,
                _ => chosen.unwrap_or(schema.layout.label_index),
            };
            let is_free = !features.contains(&label) && format.names.get(label).is_some_and(|name| !name.is_empty());
            ensure!(is_free, "{} cannot be the label; name that with --label-column", format.describe(label));
            if self.follows_choices() {
                columns = Columns::chosen(format, source.options, Some(label), format.width)?;
            }
            let named = |role| format.named(schema.note(role).get(1)?);
            columns.label = Some(label);
            columns.weight = columns.weight.or(named("weight"));
            columns.group = columns.group.or(named("group"));
        }
        Ok(Columns { features, ..columns })
    }

    /// The one way in which this file's columns can be those of training, with or without the label and the others.
    fn by_place(&self) -> Result<Columns> {
        let Self { source, format, schema } = self;
        let trained = [true, false].map(|label| [true, false].map(|others| self.as_in_training(label, others)));
        let mut ways = if self.follows_choices() { self.as_chosen()? } else { trained.into_iter().flatten().collect() };
        ways.retain(|way| (format.width..=format.full_width).contains(&way.width));
        let has_chosen_label = source.options.label.is_some() && ways.iter().any(|way| way.label.is_some());
        ways.retain(|way| way.label.is_some() || !(source.purpose.needs_label() || has_chosen_label));
        ensure!(
            ways.iter().all(|way| way.features == ways[0].features),
            "it is unclear whether the rows have a label; add a header, or give --label-column if they do, and else \
            ignore_column= for their columns that are no features"
        );
        let trained = format!("{} features, of a file of {} columns", schema.feature_names.len(), schema.width());
        ways.into_iter().next().context(format!("the model has {trained}, but this file has {} columns", format.width))
    }

    /// The ways in which the user's choices leave the model's features. Training may have left out more than they do.
    fn as_chosen(&self) -> Result<Vec<Columns>> {
        let Self { source, format, schema } = self;
        let label = columns::label(format, source.options).ok().flatten().unwrap_or(schema.layout.label_index);
        let mut ways = Vec::new();
        for width in format.width..=format.full_width {
            for label in [Some(label).filter(|&label| label < width), None] {
                match Columns::chosen(format, source.options, label, width) {
                    Err(error) if label.is_some() && (error.is::<Ambiguous>() || source.purpose.trains()) => {
                        return Err(error);
                    }
                    way => ways.extend(way.ok().filter(|way| way.features.len() == schema.feature_names.len())),
                }
            }
        }
        ways.retain(|way| way.label.is_some() || !source.purpose.needs_label());
        ways.extend((ways.is_empty() && label == schema.layout.label_index).then(|| self.as_in_training(true, true)));
        Ok(ways)
    }

    /// Where the training file's columns come to lie if some are taken out.
    fn as_in_training(&self, has_label: bool, has_others: bool) -> Columns {
        let layout = &self.schema.layout;
        let is_at = |role, index: usize| self.schema.note(role).first() == Some(&index.to_string());
        let mut columns = Columns { width: self.format.has_row_names().into(), ..Columns::default() };
        for index in 0..self.schema.width() {
            let here = Some(columns.width);
            match (index == layout.label_index, layout.other_columns.contains(&index)) {
                (true, _) if has_label => columns.label = here,
                (false, true) if has_others => {
                    columns.weight = here.filter(|_| is_at("weight", index)).or(columns.weight);
                    columns.group = here.filter(|_| is_at("group", index)).or(columns.group);
                }
                (false, false) => columns.features.extend(here),
                _ => continue,
            }
            columns.width += 1;
        }
        columns
    }
}
