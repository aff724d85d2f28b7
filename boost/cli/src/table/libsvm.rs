//! LibSVM files: a label, perhaps `qid:` and a group, and then `index:value` for each feature that is not 0.

use super::body::Targets;
use super::cell::{Cell, text_of, truth};
use super::column::{Column, Fault};
use super::head::Head;
use super::records::{self, Record, SPACES};
use super::style::{Ground, Style};
use super::{Choice, Source, Table, names};
use crate::log::quoted;
use anyhow::{Result, bail, ensure};
use std::io::Read;
use warpline_boost::limits;

/// Compressed sparse rows. Row `r` has the cells at `starts[r]..starts[r + 1]`.
pub struct Sparse {
    pub starts: Vec<usize>,
    pub features: Vec<u16>,
    pub values: Vec<f64>,
}

/// The words of a line up to its comment.
fn words(record: &Record) -> impl Iterator<Item = &[u8]> {
    record.cells.iter().take_while(|word| !word.starts_with(b"#"))
}

fn split(pair: &[u8]) -> Option<(usize, &[u8])> {
    let pair = pair.split(|&byte| byte == b'#').next()?;
    let colon = pair.iter().position(|&byte| byte == b':')?;
    Some((str::from_utf8(&pair[..colon]).ok()?.parse().ok()?, &pair[colon + 1..]))
}

/// The first lines that hold more than a comment.
fn first_records(head: &Head) -> impl Iterator<Item = Record> {
    records::read(&head.0[..], SPACES, false)
        .map_while(Result::ok)
        .filter(|record| words(record).next().is_some())
        .take(1000)
}

/// Whether the first line that has more than a label has only pairs of numbers after it.
pub fn is_libsvm(head: &Head) -> bool {
    let is_pair = |word: &[u8]| split(word).is_some_and(|(_, value)| text_of(value).parse::<f64>().is_ok());
    let is_line = |record: Record| {
        let is_label = !record.cells[0].iter().any(|byte| b",;|".contains(byte));
        let pairs =
            words(&record).skip(usize::from(!is_pair(&record.cells[0]))).filter(|word| !word.starts_with(b"qid:"));
        if is_label { pairs.map(is_pair).reduce(|all, own| all && own) } else { Some(false) }
    };
    first_records(head).find_map(is_line).unwrap_or(false)
}

pub fn read(source: &Source, head: &Head, rest: impl Read + Send) -> Result<Table> {
    let options = source.options;
    let is_label_first = matches!(options.label, None | Some(Choice::Index(0) | Choice::FlagIndex(0)));
    let has_choices =
        !is_label_first || options.weight.is_some() || options.group.is_some() || !options.ignored.is_empty();
    ensure!(
        !(has_choices && source.purpose.trains()) && options.carried.is_empty(),
        "a LibSVM file has no columns to choose from"
    );
    let style = Style::new(Some('.'), Ground::Assumed, source.missing_words());
    let needs_label = source.purpose.needs_label();
    let has_group = |record: &Record| record.cells.get(1).is_some_and(|word| word.starts_with(b"qid:"));
    let has_groups = needs_label && first_records(head).any(|record| has_group(&record));
    let is_class = |label: String| Cell::of(&label) == Cell::Word || truth(&label).is_some();
    let has_classes = match source.purpose.schema() {
        Some(known) => !known.layout.classes.is_empty(),
        None => first_records(head).any(|record| is_class(text_of(&record.cells[0]))),
    };
    let label = needs_label.then(|| Column::new(0, "the first word".into(), has_classes));
    let mut targets = Targets { label, weight: None, group: has_groups.then_some(1) };

    let is_complete = |record: Record| {
        ensure!(!needs_label || !record.cells[0].contains(&b':'), "line {}: the row has no label", record.line);
        ensure!(!has_groups || has_group(&record), "line {}: the row has no qid", record.line);
        Ok(record)
    };
    let records = records::read(head.0.chain(rest), SPACES, false);
    let records = records.filter(|record| !record.as_ref().is_ok_and(|record| words(record).next().is_none()));
    let mut parts = [(); 2].map(|()| Sparse { starts: vec![0], features: Vec::new(), values: Vec::new() });
    let mut broken = Fault::default();
    let known_width = source.purpose.schema().map(|known| known.feature_names.len());
    let mut found_width = 0;
    let mut pairs = Vec::new();
    let visit = |record: &Record, part: Option<usize>| {
        read_pairs(record, &style, &mut pairs).unwrap_or_else(|problem| broken.note(record.line, 1, || problem));
        found_width = found_width.max(pairs.last().map_or(0, |&(index, _)| index + 1));
        pairs.retain(|&(index, _)| known_width.is_none_or(|width| index < width));
        if let Some(sparse) = part.map(|part| &mut parts[part]) {
            sparse.features.extend(pairs.iter().map(|&(index, _)| index as u16));
            sparse.values.extend(pairs.iter().map(|&(_, value)| value));
            sparse.starts.push(sparse.values.len());
        }
    };
    let mut table = Table::new(source);
    table.read_rows(records.map(|record| is_complete(record?)), &mut targets, (&style, source), visit)?;
    table.problems.extend(broken.check("").err());
    table.settle(targets, &[], &style, source)?;
    table.sparse = Some(parts);

    let schema = &mut table.schema;
    let width = known_width.unwrap_or(found_width);
    if known_width.is_none() {
        schema.feature_names = names::numbered(width);
    } else if found_width > width {
        source.warn(format_args!("the model has {width} features, so the indices from {width} on are passed over"));
    }
    if let Some(&feature) = schema.layout.categories.keys().next() {
        bail!(
            "the feature {} is one of texts, which a LibSVM file cannot hold",
            quoted(&schema.feature_names[feature])
        );
    }
    for choice in options.categorical.iter().filter(|_| source.purpose.trains()) {
        match *choice {
            Choice::Index(index) | Choice::FlagIndex(index) if index < width => schema.categorical.push(index),
            _ => bail!("--categorical-feature must be indices below {width} for this LibSVM file"),
        }
    }
    Ok(table)
}

/// Fills `pairs` with the indices and values of a line, in rising order.
fn read_pairs(record: &Record, style: &Style, pairs: &mut Vec<(usize, f64)>) -> Result<(), String> {
    pairs.clear();
    for word in
        words(record).skip(usize::from(!record.cells[0].contains(&b':'))).filter(|word| !word.starts_with(b"qid:"))
    {
        match split(word).and_then(|(index, value)| Some((index, style.value(value).ok()?.0))) {
            Some(pair) if pair.0 < limits::FEATURES => pairs.push(pair),
            Some(_) => {
                return Err(format!("{} passes the limit of {} features", quoted(&text_of(word)), limits::FEATURES));
            }
            None => return Err(format!("{} is not an index, a colon and a number", quoted(&text_of(word)))),
        }
        if word.contains(&b'#') {
            break;
        }
    }
    pairs.sort_unstable_by_key(|&(index, _)| index);
    pairs
        .windows(2)
        .find(|two| two[0].0 == two[1].0)
        .map_or(Ok(()), |two| Err(format!("the index {} occurs twice", two[0].0)))
}
