//! Finds the 10 best of a million documents for each of n = 1,000 queries, by BM25 over an inverted index.
//!
//! The index has 50,000 terms and about 19 million postings. A term is in 39 to 500,000 documents. A query has 2 to 6
//! terms, often common ones, and a repeated term counts each time. A document's score, in `f32`, is the sum over the
//! query's terms that it has of idf * f * (K1 + 1) / (f + K1 * (1 - B + B * length / mean length)). Here f is the
//! term's frequency in it, and idf is ln(1 + (documents - d + 0.5) / (d + 0.5)) for a term that is in d documents.
//!
//! The index, the lengths and the queries are on the device when the clock starts. When it stops, each query's 10
//! documents are on the host, the best first. Documents whose scores tie may be taken in any order. The usual method
//! adds each term's postings into a score for each document, and then selects the best.
//!
//! The answer is the score of each of those documents, which `flatten` works out again after the clock stops.
use crate::harness::{below, size};

pub const TOLERANCE: f64 = 1e-5;
pub const BEST: usize = 10;
pub const K1: f64 = 1.2;
pub const B: f64 = 0.75;

/// Term `t` has the postings `term_starts[t]..term_starts[t + 1]`, in rising order of document. Query `q` is
/// `query_terms[query_starts[q]..query_starts[q + 1]]`.
pub struct Input {
    pub term_starts: Vec<u32>,
    pub posting_documents: Vec<u32>,
    pub posting_frequencies: Vec<u8>,
    pub document_lengths: Vec<u32>,
    pub mean_length: f64,
    pub query_starts: Vec<u32>,
    pub query_terms: Vec<u32>,
}

pub fn input() -> Input {
    let (documents, terms, queries) = (size(1_000_000, 20_011), size(50_000, 503), size(1000, 13));
    let (mut term_starts, mut posting_documents) = (vec![0], Vec::new());
    for term in 0..terms {
        let count = 2 * documents / (term + 4);
        for posting in 0..count {
            let (low, high) = (posting * documents / count, (posting + 1) * documents / count);
            posting_documents.push((low + below(1, posting_documents.len(), high - low)) as u32);
        }
        term_starts.push(posting_documents.len() as u32);
    }
    let frequency = |posting| 1 + below(2, posting, 1 + below(3, posting, 12)) as u8;
    let posting_frequencies = (0..posting_documents.len()).map(frequency).collect();
    let document_lengths: Vec<u32> = (0..documents).map(|document| 20 + below(4, document, 480) as u32).collect();
    let mean_length = document_lengths.iter().map(|&length| length as f64).sum::<f64>() / documents as f64;
    let mut query_starts = vec![0];
    for query in 0..queries {
        query_starts.push(query_starts[query] + 2 + below(5, query, 5) as u32);
    }
    let term = |at| below(6, at, 1 + ((terms - 1) >> below(7, at, size(14, 7)))) as u32;
    let query_terms = (0..query_starts[queries] as usize).map(term).collect();
    Input {
        term_starts,
        posting_documents,
        posting_frequencies,
        document_lengths,
        mean_length,
        query_starts,
        query_terms,
    }
}

/// Each of the query's terms, as its range of postings and its idf.
fn terms_of(input: &Input, query: usize) -> impl Iterator<Item = (std::ops::Range<usize>, f64)> {
    input.query_terms[input.query_starts[query] as usize..input.query_starts[query + 1] as usize].iter().map(|&term| {
        let postings = input.term_starts[term as usize] as usize..input.term_starts[term as usize + 1] as usize;
        let (count, documents) = (postings.len() as f64, input.document_lengths.len() as f64);
        (postings, (1.0 + (documents - count + 0.5) / (count + 0.5)).ln())
    })
}

fn weight(input: &Input, posting: usize) -> f64 {
    let frequency = input.posting_frequencies[posting] as f64;
    let length = input.document_lengths[input.posting_documents[posting] as usize] as f64;
    frequency * (K1 + 1.0) / (frequency + K1 * (1.0 - B + B * length / input.mean_length))
}

/// `best` has the documents of each query in turn.
pub fn flatten(input: &Input, best: &[u32]) -> Vec<f64> {
    let score = |(at, document): (usize, &u32)| {
        let part = |(postings, idf): (std::ops::Range<usize>, f64)| {
            let found = input.posting_documents[postings.clone()].binary_search(document);
            found.map_or(0.0, |offset| idf * weight(input, postings.start + offset))
        };
        terms_of(input, at / BEST).map(part).sum()
    };
    best.iter().enumerate().map(score).collect()
}

pub fn serial(input: &Input) -> Vec<f64> {
    let (mut scores, mut best) = (vec![0.0; input.document_lengths.len()], Vec::new());
    for query in 0..input.query_starts.len() - 1 {
        scores.fill(0.0);
        for (postings, idf) in terms_of(input, query) {
            for posting in postings {
                scores[input.posting_documents[posting] as usize] += idf * weight(input, posting);
            }
        }
        let mut leaders = vec![(0.0, 0); BEST];
        for (document, &score) in scores.iter().enumerate() {
            if score > leaders[BEST - 1].0 {
                leaders.pop();
                leaders.insert(leaders.partition_point(|leader| leader.0 >= score), (score, document as u32));
            }
        }
        best.extend(leaders.iter().map(|leader| leader.1));
    }
    flatten(input, &best)
}
