//! LibSVM files: a label, perhaps `qid:` and a group, and then `index:value` for each feature that is not 0.

use super::Source;
use super::body::Body;
use super::cell::{Cell, text_of, truth};
use super::column::{Column, Fault};
use super::head::Head;
use super::records::{self, Record, SPACES};
use super::style::{Ground, Style};
use crate::log::quoted;
use crate::settings::Choice;
use crate::table::{Sparse, Table, numbered_names};
use anyhow::{Result, bail, ensure};
use std::io::Read;
use warpline_boost::limits::FEATURES;

/// The words of a line after its label and its group, up to its comment.
fn pairs_of(record: &Record) -> impl Iterator<Item = &[u8]> {
    let comment = memchr::memchr(b'#', record.cells.as_slice()).unwrap_or(usize::MAX);
    let ranges = (usize::from(!record.cells[0].contains(&b':'))..).map_while(|word| record.cells.range(word));
    let words = ranges.take_while(move |word| word.start < comment);
    let words = words.map(move |word| &record.cells.as_slice()[word.start..word.end.min(comment)]);
    words.filter(|word| !word.starts_with(b"qid:"))
}

fn split(pair: &[u8]) -> Option<(usize, &[u8])> {
    let colon = pair.iter().position(|&byte| byte == b':')?;
    Some((str::from_utf8(&pair[..colon]).ok()?.parse().ok()?, &pair[colon + 1..]))
}

/// The lines that hold more than a comment.
fn lines(text: impl Read) -> impl Iterator<Item = Result<Record>> {
    let is_empty = |record: &Record| matches!(record.cells.as_slice(), [] | [b'#', ..]);
    records::read(text, SPACES, false).filter(move |record| !record.as_ref().is_ok_and(is_empty))
}

fn first_lines(head: &Head) -> impl Iterator<Item = Record> {
    lines(&head.0[..]).map_while(Result::ok).take(1000)
}

/// Whether the first line that has more than a label, and is no title, has only pairs of numbers after the label.
pub fn is_libsvm(head: &Head) -> bool {
    let is_pair = |word: &[u8]| split(word).is_some_and(|(_, value)| text_of(value).parse::<f64>().is_ok());
    let verdict = |record: Record| {
        let first = text_of(&record.cells[0]);
        // A date with its time is no label with a pair.
        let is_label = !first.contains([',', ';', '|', '/']) && first.get(4..5) != Some("-");
        let is_title = record.line < 10 && Cell::of(&first) == Cell::Word;
        let are_pairs = pairs_of(&record).map(is_pair).reduce(|all, own| all && own);
        if is_label { are_pairs.filter(|&are_pairs| are_pairs || !is_title) } else { Some(false) }
    };
    first_lines(head).find_map(verdict).unwrap_or(false)
}

pub fn read(source: &Source, head: &Head, rest: impl Read + Send) -> Result<Table> {
    let options = source.options;
    let is_label_first = matches!(options.label, None | Some(Choice::Index(0) | Choice::FlagIndex(0)));
    let has_choices = source.purpose.trains() && (!is_label_first || options.takes_columns_out());
    ensure!(!has_choices && options.carried.is_empty(), "a LibSVM file has no columns to choose from");
    let style = Style::new(Some('.'), Ground::Assumed, source.missing_words());
    let needs_label = source.purpose.needs_label();
    let has_group = |record: &Record| record.cells.get(1).is_some_and(|word| word.starts_with(b"qid:"));
    let has_groups = needs_label && first_lines(head).any(|record| has_group(&record));
    let is_class = |label: String| Cell::of(&label) == Cell::Word || truth(&label).is_some();
    let has_classes = match source.purpose.schema() {
        Some(known) => !known.layout.classes.is_empty(),
        None => first_lines(head).any(|record| is_class(text_of(&record.cells[0]))),
    };
    let mut body = Body::default();
    body.label = needs_label.then(|| Column::new(0, "the first word".into(), has_classes));
    body.group = has_groups.then_some(1);

    let complete = |record: Record| {
        ensure!(!needs_label || !record.cells[0].contains(&b':'), "line {}: the row has no label", record.line);
        ensure!(!has_groups || has_group(&record), "line {}: the row has no qid", record.line);
        Ok(record)
    };
    let mut parts = [(); 2].map(|()| Sparse { starts: vec![0], features: Vec::new(), values: Vec::new() });
    let mut broken = Fault::default();
    let known_width = source.purpose.schema().map(|known| known.feature_names.len());
    let mut found_width = 0;
    let mut pairs = Vec::new();
    let visit = |record: &Record, part: Option<usize>| {
        read_pairs(record, &style, &mut pairs)
            .unwrap_or_else(|problem| broken.note(record.line, 1, || problem.to_string()));
        found_width = found_width.max(pairs.last().map_or(0, |&(index, _)| index + 1));
        pairs.retain(|&(index, _)| known_width.is_none_or(|width| index < width));
        if let Some(sparse) = part.map(|part| &mut parts[part]) {
            sparse.features.extend(pairs.iter().map(|&(index, _)| index as u16));
            sparse.values.extend(pairs.iter().map(|&(_, value)| value));
            sparse.starts.push(sparse.values.len());
        }
    };
    body.read(lines(head.0.chain(rest)).map(|record| complete(record?)), &style, source, visit)?;
    body.problems.extend(broken.check("").err());
    let (mut table, _) = body.settle(&style, source)?;
    table.sparse = Some(parts);

    let schema = &mut table.schema;
    let width = known_width.unwrap_or(found_width);
    if known_width.is_none() {
        schema.feature_names = numbered_names(width);
    } else if found_width > width {
        source.warn(format_args!("the model has {width} features, so the indices from {width} on are passed over"));
    }
    ensure!(schema.layout.categories.is_empty(), "the model has features of texts, which a LibSVM file cannot hold");
    for choice in options.categorical.iter().filter(|_| source.purpose.trains()) {
        match *choice {
            Choice::Index(index) | Choice::FlagIndex(index) if index < width => schema.categorical.push(index),
            _ => bail!("--categorical-feature must be indices below {width} for this LibSVM file"),
        }
    }
    Ok(table)
}

/// Fills `pairs` with the indices and values of a line, in rising order.
fn read_pairs(record: &Record, style: &Style, pairs: &mut Vec<(usize, f64)>) -> Result<()> {
    pairs.clear();
    for word in pairs_of(record) {
        match split(word).and_then(|(index, value)| Some((index, style.value(value).ok()?.0))) {
            Some(pair) if pair.0 < FEATURES => pairs.push(pair),
            Some(_) => bail!("{} passes the limit of {FEATURES} features", quoted(&text_of(word))),
            None => bail!("{} is not an index, a colon and a number", quoted(&text_of(word))),
        }
    }
    pairs.sort_unstable_by_key(|&(index, _)| index);
    let repeat = pairs.windows(2).find(|two| two[0].0 == two[1].0);
    repeat.map_or(Ok(()), |two| bail!("the index {} occurs twice", two[0].0))
}
