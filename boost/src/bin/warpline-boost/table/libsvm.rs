//! LibSVM files: a label, perhaps `qid:` and a group, and then `index:value` for each feature that is not 0.

use super::body::{Batch, Body, Slots, Sparse};
use super::chunks::{Chunk, Chunks};
use super::number::{Cell, Mark, Style};
use super::{CHUNK_BYTES, Choice, Reading, Source, Table, names};
use crate::log::quoted;
use anyhow::{Result, bail, ensure};
use std::io::{BufRead, Read};
use warpline_boost::limits;

/// A line's parts.
struct Line<'a, Pairs> {
    label: Option<&'a [u8]>,
    group: Option<&'a [u8]>,
    pairs: Pairs,
}

/// The lines of `text` that are not empty or a comment, each with the number of lines above it.
fn lines(text: &[u8]) -> impl Iterator<Item = (u64, Line<'_, impl Iterator<Item = &[u8]>>)> {
    (0..).zip(text.split(|&byte| byte == b'\n')).filter_map(|(above, line)| {
        let line = &line[..memchr::memchr(b'#', line).unwrap_or(line.len())];
        let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).peekable();
        words.peek()?;
        let label = words.next_if(|word| !word.contains(&b':'));
        let group = words.next_if(|word| word.starts_with(b"qid:"));
        Some((above, Line { label, group, pairs: words }))
    })
}

fn split(pair: &[u8]) -> Option<(usize, &[u8])> {
    let colon = pair.iter().position(|&byte| byte == b':')?;
    Some((str::from_utf8(&pair[..colon]).ok()?.parse().ok()?, &pair[colon + 1..]))
}

/// Whether most of the first lines that have more than a label have only pairs of numbers after it.
pub fn is_libsvm(head: &[u8]) -> bool {
    let is_pair = |pair| split(pair).is_some_and(|(_, value)| String::from_utf8_lossy(value).parse::<f64>().is_ok());
    let verdicts = lines(head).filter_map(|(_, line)| {
        let is_one_label = line.label.is_none_or(|label| !label.iter().any(|byte| b",;|".contains(byte)));
        let pairs = line.pairs.map(is_pair).reduce(|a, b| a && b);
        if is_one_label { pairs } else { Some(false) }
    });
    verdicts.take(50).map(|is_libsvm| if is_libsvm { 1 } else { -1 }).sum::<i32>() > 0
}

pub fn read(source: &Source, head: &[u8], rest: impl BufRead) -> Result<Table> {
    let (options, known) = (source.options, source.purpose.schema());
    let is_label_first = matches!(options.label, None | Some(Choice::Index(0)));
    ensure!(
        !source.purpose.trains()
            || (is_label_first && options.weight.is_none() && options.group.is_none() && options.ignored.is_empty()),
        "a LibSVM file has no columns to choose a label, a weight, a group or ones to ignore from"
    );
    let style = Style { mark: Some(Mark::Point), is_grouped: false, also_missing: &options.also_missing };
    let has_labels = source.purpose.needs_label();
    let has_groups = has_labels && lines(head).any(|(_, line)| line.group.is_some());
    let is_word = |label| style.value(label) == Err(Cell::Text);
    let words: i32 =
        lines(head).filter_map(|(_, line)| line.label).map(|label| if is_word(label) { 1 } else { -1 }).sum();
    let has_classes = known.map_or(words > 0, |known| !known.layout.classes.is_empty());
    let slots = Slots { label: has_labels.then_some(0), group: has_groups.then_some(1), ..Slots::default() };
    let as_text = &[has_classes, true][..usize::from(has_labels) + usize::from(has_groups)];

    let chunks = Chunks { text: head.chain(rest), next_line: 1, len: CHUNK_BYTES, separator: None };
    let parse = |chunk: &Chunk, batch: &mut Batch| parse(chunk, batch, &style);
    let mut body = Body::read(chunks, (slots, as_text), &style, source.share(has_groups)?, parse)?;

    let (mut schema, found) = (known.cloned().unwrap_or_default(), body.remarks.sparse_width);
    if known.is_none() {
        schema.feature_names = names::numbered(found);
    }
    let width = schema.feature_names.len();
    if found > width {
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
            Choice::Index(index) | Choice::IndexBesideLabel(index) if index < width => schema.categorical.push(index),
            _ => bail!("--categorical-feature must be indices below {width} for this LibSVM file"),
        }
    }
    body.store.kept = (0..width).collect();
    let titles = ["the first word".into(), "qid".into()];
    Table::new(source, body, schema, &Reading { style: &style, titles: &titles, may_be_header: None })
}

fn parse(chunk: &Chunk, batch: &mut Batch, style: &Style) {
    let (mut cells, mut starts) = (Vec::new(), vec![0]);
    for (above, Line { label, group, mut pairs }) in lines(&chunk.text) {
        let line = chunk.first_line + above;
        let targets = &[label, group][..batch.findings.len()];
        let add = |pair| {
            let text = || quoted(&String::from_utf8_lossy(pair));
            let (index, value) = split(pair)
                .and_then(|(index, value)| Some((index, style.value(value).ok()?)))
                .ok_or_else(|| format!("{} is not an index, a colon and a number", text()))?;
            if index >= limits::FEATURES {
                return Err(format!("{} passes the limit of {} features", text(), limits::FEATURES));
            }
            batch.remarks.sparse_width = batch.remarks.sparse_width.max(index + 1);
            cells.push((index as u16, value));
            Ok(())
        };
        let outcome = match targets.iter().position(Option::is_none) {
            Some(absent) => Err(format!("the row has no {}", ["label", "qid"][absent])),
            None => pairs.try_for_each(add),
        };
        if let Err(problem) = outcome {
            batch.remarks.broken.note(line, 1, || problem);
            continue;
        }
        let targets = targets.iter().flatten().zip(&mut batch.findings);
        batch.values.extend(targets.map(|(cell, findings)| findings.read(cell, line, style)));
        batch.lines.push(line);
        cells[starts[starts.len() - 1]..].sort_by_key(|&(index, _)| index);
        starts.push(cells.len());
    }
    batch.sparse = Some(Sparse { cells, starts });
}
