//! Finding the columns of the training file in another one.

use super::Source;
use super::columns::{self, Columns};
use super::format::Format;
use super::schema::{Place, Purpose, Schema};
use crate::log::quoted;
use anyhow::{Context, Result, bail, ensure};

pub struct Matching<'a> {
    pub source: &'a Source<'a>,
    pub format: &'a Format<'a>,
    pub schema: &'a Schema,
}

impl Matching<'_> {
    /// By name if both files have names, and otherwise by place.
    pub fn columns(&self) -> Result<Columns> {
        let Source { options, purpose, .. } = *self.source;
        // The choices were made for the training file, and the schema has what came of them.
        let follows_choices = options.place_columns() && !matches!(purpose, Purpose::Validation(_));
        let columns = if self.format.has_header() && self.schema.has_names() {
            self.by_name()?
        } else if follows_choices {
            self.by_choices().or_else(|error| self.as_in_training().ok_or(error))?
        } else {
            self.by_width()?
        };
        Ok(if purpose.needs_label() { columns } else { Columns { label: None, weight: None, group: None, ..columns } })
    }

    fn by_name(&self) -> Result<Columns> {
        let Self { source, format, schema } = self;
        let found: Vec<Option<usize>> = schema.feature_names.iter().map(|name| format.named(name)).collect();
        let absent = schema.feature_names.iter().zip(&found).filter(|(_, column)| column.is_none());
        let absent: Vec<String> = absent.map(|(name, _)| quoted(name)).collect();
        ensure!(absent.is_empty(), "the header has no column {}, which the model was trained on", absent.join(", "));
        let features: Vec<usize> = found.into_iter().flatten().collect();

        let named = |place: &Option<Place>| format.named(place.as_ref()?.name.as_ref()?);
        let targets = match source.purpose {
            Purpose::Prediction(_) => Columns::default(),
            Purpose::Validation(_) => Columns {
                label: Some(self.label(&features)?),
                weight: named(&schema.weight),
                group: named(&schema.group),
                ..Columns::default()
            },
            _ if source.options.label.is_some() => {
                Columns::targets(format, source.options, Some(columns::label(format, source.options, 0)?))?
            }
            _ => Columns::targets(format, source.options, Some(self.label(&features)?))?,
        };
        if let Some(label) = targets.label.filter(|label| features.contains(label)) {
            bail!("{} is a feature, so it cannot be the label; name that with --label-column", format.describe(label));
        }
        Ok(Columns { features, width: format.width, ..targets })
    }

    /// The column with the label's name; failing that, the one in its place.
    fn label(&self, features: &[usize]) -> Result<usize> {
        let (format, layout) = (self.format, &self.schema.layout);
        let index = layout.label_index;
        let is_free = index < format.width && !features.contains(&index) && !format.names[index].is_empty();
        let Some(name) = &layout.label_name else {
            ensure!(is_free, "the model does not name its label; name that with --label-column");
            return Ok(index);
        };
        if let Some(column) = format.named(name) {
            return Ok(column);
        }
        let absent = format!("the header has no column {}, which is the label", quoted(name));
        ensure!(is_free && [self.schema.width(), features.len() + 1].contains(&format.width), absent);
        self.source.warn(format_args!("{absent}; {} is taken for it", format.describe(index)));
        Ok(index)
    }

    /// What the user's choices leave, with or without a label.
    fn by_choices(&self) -> Result<Columns> {
        let (format, options, wanted) = (self.format, self.source.options, self.schema.feature_names.len());
        let label = columns::label(format, options, self.schema.layout.label_index);
        let mut tries = vec![label.and_then(|label| Columns::chosen(format, options, Some(label)))];
        if !self.source.purpose.needs_label() {
            tries.push(Columns::chosen(format, options, None));
        }
        let mut fitting = Vec::new();
        for columns in tries.iter_mut().flatten().filter(|columns| columns.label < Some(format.width)) {
            if format.has_empty_end && columns.features.len() + 1 == wanted {
                columns.features.push(columns.width);
                columns.width += 1;
            }
            fitting.extend((columns.features.len() == wanted).then(|| std::mem::take(columns)));
        }
        ensure!(fitting.len() < 2 || options.label.is_some(), UNCLEAR_END);
        match fitting.into_iter().next() {
            Some(columns) => Ok(columns),
            None => {
                let found = tries.swap_remove(0)?.features.len();
                bail!("the model has {wanted} features, but the file has {found} beside its label")
            }
        }
    }

    /// The training file's columns, if this file has as many and the user names no other label.
    fn as_in_training(&self) -> Option<Columns> {
        let (format, options, label) = (self.format, self.source.options, self.schema.layout.label_index);
        let is_alike = format.width == self.schema.width() && columns::label(format, options, label).ok()? == label;
        let targets = Columns::targets(format, options, self.source.purpose.needs_label().then_some(label)).ok()?;
        is_alike.then(|| Columns { features: self.keeping(true, true).features, ..targets })
    }

    /// The training file's columns, without its label or its other columns if that makes them as many as this file's.
    fn by_width(&self) -> Result<Columns> {
        let (format, wanted) = (self.format, self.schema.feature_names.len());
        let is_possible = |&(has_label, _): &(bool, bool)| has_label || !self.source.purpose.needs_label();
        let mut fitting = ([(true, true), (true, false), (false, true), (false, false)]
            .into_iter()
            .filter(is_possible))
        .map(|(has_label, has_others)| self.keeping(has_label, has_others))
        .filter(|columns| (format.width..=format.width + usize::from(format.has_empty_end)).contains(&columns.width));
        let columns = fitting.next().with_context(|| {
            let (found, trained) = (format.width, self.schema.width());
            format!(
                "the model has {wanted} features, of a file of {trained} columns, but this file has {found} columns"
            )
        })?;
        if let Some(rival) = fitting.find(|rival| rival.features != columns.features) {
            ensure!(rival.width == columns.width, UNCLEAR_END);
            self.source.warn(
                "the file has one column fewer than in training; it is taken to have the label, and to lack the column \
                that was left out. If it lacks the label, give --ignore-column",
            );
        }
        Ok(columns)
    }

    /// Where the training file's columns come to lie if some are taken out.
    fn keeping(&self, has_label: bool, has_others: bool) -> Columns {
        let (schema, layout) = (self.schema, &self.schema.layout);
        let is_at = |place: &Option<Place>, index| place.as_ref().is_some_and(|place| place.index == index);
        let mut columns = Columns { width: self.format.has_row_names().into(), ..Columns::default() };
        for index in 0..schema.width() {
            let here = Some(columns.width);
            match (index == layout.label_index, layout.other_columns.contains(&index)) {
                (true, _) if has_label => columns.label = here,
                (false, true) if has_others => {
                    columns.weight = here.filter(|_| is_at(&schema.weight, index)).or(columns.weight);
                    columns.group = here.filter(|_| is_at(&schema.group, index)).or(columns.group);
                }
                (false, false) => columns.features.extend(here),
                _ => continue,
            }
            columns.width += 1;
        }
        columns
    }
}

const UNCLEAR_END: &str = "every row ends in a separator, so it is unclear whether the rows have a label; \
    add a header, or give --label-column if they do";
