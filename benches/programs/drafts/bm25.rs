//! Adds the postings of a batch of queries into a row of scores for each, and takes the top of each row.

use super::tasks::bm25 as task;
use crate::{measure, verify};
use task::BEST;
use warpline::{Result, prelude::*};

const K1: f32 = task::K1 as f32;
const B: f32 = task::B as f32;
/// The number of queries whose scores are stored at once.
const BATCH: usize = 100;

struct Index {
    term_starts: DeviceVec<u32>,
    documents: DeviceVec<u32>,
    frequencies: DeviceVec<u8>,
    lengths: DeviceVec<u32>,
    mean_length: f32,
}

fn search(device: &Device, index: &Index, starts: &DeviceVec<u32>, terms: &DeviceVec<u32>) -> Result<Vec<u32>> {
    let (queries, documents) = (starts.len() - 1, index.lengths.len());
    let slope = K1 * B / index.mean_length;

    // Each term of each query, as (query, first posting, number of postings, idf * (K1 + 1)).
    let bounds = device.range(0..queries).with(starts).map(|(query, starts)| (query, starts[query], starts[query + 1]));
    let places =
        bounds.flat_map(|(_, start, end)| (end - start) as usize, |(query, start, _), i| (query, start as usize + i));
    let lists = places.with((terms, &index.term_starts)).map(move |((query, at), (terms, term_starts))| {
        let term = terms[at] as usize;
        let (first, count) = (term_starts[term], term_starts[term + 1] - term_starts[term]);
        let idf = ((documents as f32 - count as f32 + 0.5) / (count as f32 + 0.5)).ln_1p();
        (query as u32, first, count, idf * (K1 + 1.0))
    });
    let (lists, starts) = (lists.collect()?, starts.to_vec()?);

    let mut best = device.repeat(0u32, queries * BEST).collect()?;
    for from in (0..queries).step_by(BATCH) {
        let to = queries.min(from + BATCH);
        let mut scores = device.repeat(0f32, (to - from) * documents).collect()?;
        let batch = lists.slice(starts[from] as usize..starts[to] as usize);
        let postings = batch.iter().flat_map(
            |(_, _, count, _)| count as usize,
            move |(query, first, _, factor), i| (query as usize - from, first as usize + i, factor),
        );
        postings.with((&index.documents, &index.frequencies, &index.lengths, scores.atomic())).for_each(
            move |((row, posting, factor), (owners, frequencies, lengths, scores))| {
                let (document, frequency) = (owners[posting] as usize, f32::from(frequencies[posting]));
                let norm = slope.mul_add(lengths[document] as f32, K1 * (1.0 - B));
                scores.fetch_add(row * documents + document, factor * frequency / (frequency + norm));
            },
        )?;
        let leaders = scores.iter().chunks(documents).top_k(BEST).map(|found| found.unwrap().0 as u32);
        leaders.write_to(&mut best.slice_mut(from * BEST..to * BEST))?;
    }
    best.to_vec()
}

pub fn run(device: &Device) -> Result<()> {
    let input = task::input();
    let index = Index {
        term_starts: device.upload(&input.term_starts)?,
        documents: device.upload(&input.posting_documents)?,
        frequencies: device.upload(&input.posting_frequencies)?,
        lengths: device.upload(&input.document_lengths)?,
        mean_length: input.mean_length as f32,
    };
    let (starts, terms) = (device.upload(&input.query_starts)?, device.upload(&input.query_terms)?);
    let best = measure(device, "draft_bm25", starts.len() - 1, 0, || search(device, &index, &starts, &terms))?;
    verify("draft_bm25", &task::flatten(&input, &best), task::TOLERANCE, || task::serial(&input));
    Ok(())
}
