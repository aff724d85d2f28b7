//! Cutting rows into blocks' shares, and launching the histogram kernel.

use super::kernel::{Accumulate, Span, Spans};
use super::{BinMatrix, Scale, Sums};
use crate::{Error, GradientPair, Result};
use std::cmp::Reverse;
use warpline::DeviceKind;
use warpline::kernel::Bind;
use warpline::prelude::*;

/// With fewer rows, a block would mostly clear and flush its sums.
const LEAST_STEP: usize = 1024;
/// From this many rows on, a block's quicker rows pay for one more flush.
const LEAST_NARROW_STEP: usize = 1 << 14;
/// Keeps the places of a span within 32 bits.
const MOST_STEP: usize = 1 << 30;

/// What to sum.
#[derive(Clone, Copy)]
pub(crate) struct Accumulation<'a> {
    pub stream: &'a Device,
    pub bins: &'a BinMatrix,
    pub pairs: DeviceSlice<'a, GradientPair>,
    /// Fitted to `pairs`.
    pub scale: Scale,
    pub row_list: Option<DeviceSlice<'a, u32>>,
    pub mask: Option<&'a DeviceVec<bool>>,
}

impl Accumulation<'_> {
    /// Adds each span's rows to its slot of `histograms`.
    pub fn add(&self, spans: &[Span], histograms: &mut DeviceVec<Sums>) -> Result<()> {
        let shape = self.bins.shape;
        let places = self.row_list.map_or(shape.rows, |list| list.len());
        assert!(
            spans
                .iter()
                .all(|span| span.start + span.len <= places && (span.slot + 1) * shape.cells() <= histograms.len())
        );
        assert!(self.pairs.len() == shape.rows && self.mask.is_none_or(|mask| mask.len() == shape.features));
        let rows: usize = spans.iter().map(|span| span.len).sum();
        if rows == 0 {
            return Ok(());
        }

        let step = self.step(rows);
        let listed = if spans.len() > 1 { Some(self.stream.upload(&pieces(spans, step))?) } else { None };
        let blocks = listed.as_ref().map_or(rows.div_ceil(step), DeviceVec::len) * shape.groups();
        let arguments = |bind: &Bind| {
            Ok(Accumulate {
                words: bind.read(&self.bins.words)?,
                shape,
                pairs: bind.read(self.pairs)?,
                scale: self.scale,
                row_list: self.row_list.map(|list| bind.read(list)).transpose()?,
                mask: self.mask.map(|mask| bind.read(mask)).transpose()?,
                spans: match &listed {
                    Some(listed) => Spans::Listed(bind.read(listed)?),
                    None => Spans::Even { whole: spans[0], step },
                },
                histograms: bind.write(histograms)?,
            })
        };
        let mut highest_row = 0;
        // SAFETY: the lengths were checked above, and there is a block for each piece and group.
        unsafe { self.stream.launch_or(blocks, arguments, |kernel| highest_row = kernel.run_on_cpu(blocks)) }?;
        if highest_row >= shape.rows {
            return Err(Error::input(format!("row index {highest_row} is out of range for {} rows", shape.rows)));
        }
        Ok(())
    }

    /// The rows of a block, such that the launch fills the device a whole number of times.
    fn step(&self, rows: usize) -> usize {
        let is_cpu = self.stream.kind() == DeviceKind::Cpu;
        let at_once = if is_cpu { rayon::current_num_threads() } else { self.stream.multiprocessors() };
        let step = rows.div_ceil((at_once / self.bins.shape.groups()).max(1)).max(LEAST_STEP);
        let longest =
            if is_cpu || self.scale.narrow_rows < LEAST_NARROW_STEP { MOST_STEP } else { self.scale.narrow_rows };
        step.div_ceil(step.div_ceil(longest.min(MOST_STEP)))
    }
}

/// `spans` cut after every `step` rows. The long pieces come first, so that short ones fill the gaps at the end.
fn pieces(spans: &[Span], step: usize) -> Vec<Span> {
    let cut = |&span: &Span| {
        (0..span.len).step_by(step).map(move |done| Span {
            start: span.start + done,
            len: step.min(span.len - done),
            ..span
        })
    };
    let mut pieces: Vec<Span> = spans.iter().flat_map(cut).collect();
    pieces.sort_by_key(|piece| Reverse(piece.len));
    pieces
}
