//! Reading all the rows of a file, several chunks at a time.

use super::chunks::{Chunk, Chunks};
use super::findings::{Fault, Findings};
use super::number::Style;
use super::share::Share;
use super::store::{Block, Store};
use anyhow::Result;
use rayon::prelude::*;
use std::io::BufRead;

/// Where the label, the weight and the group are among the values of a row, which start with the features.
#[derive(Clone, Copy, Default)]
pub struct Slots {
    pub features: usize,
    pub label: Option<usize>,
    pub weight: Option<usize>,
    pub group: Option<usize>,
}

/// The rows of one chunk.
#[derive(Default)]
pub struct Batch {
    pub lines: Vec<u64>,
    /// `[row][slot]`.
    pub values: Vec<f64>,
    /// For each slot.
    pub findings: Vec<Findings>,
    pub sparse: Option<Sparse>,
    pub remarks: Remarks,
}

/// The features of a sparse file. Row `r` has `starts[r]..starts[r + 1]`, in rising order of their indices.
pub struct Sparse {
    pub cells: Vec<(u16, f64)>,
    pub starts: Vec<usize>,
}

/// What concerns whole rows.
#[derive(Default)]
pub struct Remarks {
    /// Rows that cannot be read.
    pub broken: Fault,
    /// Rows of nothing but separators, which were passed over.
    pub blank: Fault,
    /// Rows with a quoted cell that seems to hold other rows.
    pub swallowing: Fault,
    /// One more than the greatest index in a sparse file.
    pub sparse_width: usize,
}

/// The line of each row, as the rows that do not follow the line before.
#[derive(Default)]
pub struct LineNumbers(Vec<(usize, u64)>);

impl LineNumbers {
    pub fn of(&self, row: usize) -> u64 {
        let (start, line) = self.0[self.0.partition_point(|&(start, _)| start <= row) - 1];
        line + (row - start) as u64
    }

    pub fn has_gaps(&self) -> bool {
        self.0.len() > 1
    }

    fn push(&mut self, row: usize, line: u64) {
        if self.0.last().is_none_or(|&(start, first)| first + (row - start) as u64 != line) {
            self.0.push((row, line));
        }
    }
}

/// A whole file. Every worker reads and checks all of it, and keeps the features of its own rows.
pub struct Body {
    pub slots: Slots,
    pub findings: Vec<Findings>,
    pub remarks: Remarks,
    pub share: Share,
    pub lines: LineNumbers,
    pub store: Store,
    /// Values, or numbers of texts.
    pub labels: Vec<f32>,
    pub weights: Vec<f32>,
}

impl Body {
    /// `as_text` says for each slot how it is read. `parse` adds the rows of a chunk to an empty batch.
    pub fn read(
        mut chunks: Chunks<impl BufRead>,
        (slots, as_text): (Slots, &[bool]),
        style: &Style,
        share: Share,
        parse: impl Fn(&Chunk, &mut Batch) + Sync,
    ) -> Result<Self> {
        let findings = || as_text.iter().map(|&as_text| Findings::new(as_text)).collect();
        let (remarks, lines, store, labels, weights) = Default::default();
        let mut body = Self { slots, findings: findings(), remarks, share, lines, store, labels, weights };
        loop {
            let wave = std::iter::from_fn(|| chunks.read().transpose()).take(2 * rayon::current_num_threads());
            let wave: Vec<Chunk> = wave.collect::<Result<_>>()?;
            if wave.is_empty() {
                return Ok(body);
            }
            let parse = |chunk: Chunk| {
                let mut batch = Batch { findings: findings(), ..Batch::default() };
                parse(&chunk, &mut batch);
                batch
            };
            let mut batches: Vec<Batch> = wave.into_par_iter().map(parse).collect();
            let own_rows: Vec<Vec<usize>> = batches.iter_mut().map(|batch| body.add(batch, style)).collect();
            let pack = |(batch, rows): (Batch, &Vec<usize>)| batch.pack(rows, as_text.len(), slots.features);
            let blocks: Vec<Block> = batches.into_par_iter().zip(&own_rows).map(pack).collect();
            blocks.into_iter().zip(own_rows).for_each(|(block, rows)| body.store.push(block, rows.len()));
        }
    }

    /// Takes all but the features from the next `batch`, and returns which of its rows are this worker's.
    fn add(&mut self, batch: &mut Batch, style: &Style) -> Vec<usize> {
        let width = self.findings.len();
        for (slot, later) in batch.findings.drain(..).enumerate() {
            if let Some(codes) = self.findings[slot].add(later, slot < self.slots.features, style) {
                for value in batch.values.iter_mut().skip(slot).step_by(width) {
                    *value = codes[*value as usize].into();
                }
            }
        }
        let later = std::mem::take(&mut batch.remarks);
        self.remarks.broken.add(later.broken);
        self.remarks.blank.add(later.blank);
        self.remarks.swallowing.add(later.swallowing);
        self.remarks.sparse_width = self.remarks.sparse_width.max(later.sparse_width);

        let mut own_rows = Vec::new();
        for (row, &line) in batch.lines.iter().enumerate() {
            let value = |slot: Option<usize>| Some(batch.values[row * width + slot?]);
            self.lines.push(self.share.rows(), line);
            self.labels.extend(value(self.slots.label).map(|label| label as f32));
            self.weights.extend(value(self.slots.weight).map(|weight| weight as f32));
            own_rows.extend(self.share.deal(value(self.slots.group)).then_some(row));
        }
        own_rows
    }
}

impl Batch {
    /// The features of the given `rows`, each of which has `width` values.
    fn pack(self, rows: &[usize], width: usize, features: usize) -> Block {
        match &self.sparse {
            Some(Sparse { cells, starts }) => {
                Block::sparse(&rows.iter().map(|&row| &cells[starts[row]..starts[row + 1]]).collect::<Vec<_>>())
            }
            None => Block::dense(&rows.iter().map(|row| &self.values[row * width..]).collect::<Vec<_>>(), features),
        }
    }
}
