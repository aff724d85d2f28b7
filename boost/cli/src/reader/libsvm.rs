//! LibSVM files: a label, perhaps `qid:` and a group, and then `index:value` for each feature that is not 0.

use super::Source;
use super::body::Body;
use super::cell::{Cell, text_of};
use super::column::Column;
use super::head::{FIRST_ROWS, Head};
use super::records::{self, Record, SPACES};
use super::style::Style;
use crate::log::quoted;
use crate::settings::Choice;
use crate::table::{Table, numbered_names};
use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use std::io::Read;
use warpline_boost::limits::FEATURES;

/// The lines that hold more than a comment.
fn lines(text: impl Read) -> impl Iterator<Item = Result<Record>> {
    records::read(text, SPACES, false).filter_ok(|record| !matches!(record.cells.as_slice(), [] | [b'#', ..]))
}

/// The words of a line after its label and its group, up to its comment.
fn pairs_of(Record { cells, .. }: &Record) -> impl Iterator<Item = &[u8]> {
    let comment = memchr::memchr(b'#', cells.as_slice()).unwrap_or(usize::MAX);
    let ranges = (usize::from(!cells[0].contains(&b':'))..).map_while(|word| cells.range(word));
    let ranges = ranges.take_while(move |word| word.start < comment).map(move |word| word.start..word.end.min(comment));
    ranges.map(|word| &cells.as_slice()[word]).filter(|word| !word.starts_with(b"qid:"))
}

fn split(pair: &[u8]) -> Option<(usize, &[u8])> {
    let (index, value) = pair.splitn(2, |&byte| byte == b':').collect_tuple()?;
    Some((str::from_utf8(index).ok()?.parse().ok()?, value))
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
    lines(&head.0[..]).map_while(Result::ok).take(FIRST_ROWS).find_map(verdict).unwrap_or(false)
}

pub fn read(source: &Source, head: &Head, rest: impl Read) -> Result<Table> {
    let options = source.options;
    let is_label_first = matches!(options.label, None | Some(Choice::Index(0) | Choice::FlagIndex(0)));
    let has_choices = source.trains && (!is_label_first || options.takes_columns_out());
    ensure!(!has_choices && options.carried.is_empty(), "a LibSVM file has no columns to choose from");
    let first_lines = lines(&head.0[..]).map_while(Result::ok).take(FIRST_ROWS).collect_vec();
    let has_group = |record: &Record| record.cells.get(1).is_some_and(|word| word.starts_with(b"qid:"));
    let has_groups = source.needs_label && first_lines.iter().any(has_group);
    let mut body = Body::new(source, Style::plain(None).with_missing_words(source), has_groups.then_some(1))?;
    let first_labels = first_lines.iter().map(|record| text_of(&record.cells[0]));
    body.label = source.needs_label.then(|| Column::label(0, "the first word".into(), first_labels, source));
    body.table.parts.iter_mut().for_each(|part| part.starts.push(0));

    let known_width = source.known.map(|known| known.feature_names.len());
    let mut found_width = 0;
    for record in lines(head.0.chain(rest)) {
        let record = record?;
        let line = record.line;
        ensure!(!source.needs_label || !record.cells[0].contains(&b':'), "line {line}: the row has no label");
        ensure!(!has_groups || has_group(&record), "line {line}: the row has no qid");
        let outcome = read_pairs(&record, &body.style);
        let mut pairs = outcome.map_err(|error| body.broken.note(line, 1, || error.to_string())).unwrap_or_default();
        found_width = found_width.max(pairs.last().map_or(0, |&(index, _)| index + 1));
        pairs.retain(|&(index, _)| known_width.is_none_or(|width| index < width));
        if let Some(part) = body.push(record, source)?.map(|part| &mut body.table.parts[part]) {
            part.indices.extend(pairs.iter().map(|&(index, _)| index as u16));
            part.values.extend(pairs.iter().map(|&(_, value)| value));
            part.starts.push(part.values.len());
        }
    }
    let (mut table, _) = body.settle(source)?;

    let schema = &mut table.schema;
    let width = known_width.unwrap_or(found_width);
    if known_width.is_none() {
        schema.feature_names = numbered_names(width);
    } else if found_width > width {
        source.warn(format_args!("the model has {width} features, so the indices from {width} on are passed over"));
    }
    ensure!(schema.layout.categories.is_empty(), "the model has features of texts, which a LibSVM file cannot hold");
    for choice in options.categorical.iter().filter(|_| source.trains) {
        match *choice {
            Choice::Index(index) | Choice::FlagIndex(index) if index < width => schema.categorical.push(index),
            _ => bail!("--categorical-feature must be indices below {width} for this LibSVM file"),
        }
    }
    Ok(table)
}

/// The indices and values of a line, in rising order.
fn read_pairs(record: &Record, style: &Style) -> Result<Vec<(usize, f64)>> {
    let mut pairs = Vec::with_capacity(record.cells.len());
    for word in pairs_of(record) {
        match split(word).and_then(|(index, value)| Some((index, style.value(value).ok()?.0))) {
            Some(pair) if pair.0 < FEATURES => pairs.push(pair),
            Some(_) => bail!("{} passes the limit of {FEATURES} features", quoted(&text_of(word))),
            None => bail!("{} is not an index, a colon and a number", quoted(&text_of(word))),
        }
    }
    pairs.sort_unstable_by_key(|&(index, _)| index);
    let repeat = pairs.windows(2).find(|two| two[0].0 == two[1].0).map(|two| two[0].0);
    repeat.map_or(Ok(pairs), |index| bail!("the index {index} occurs twice"))
}
