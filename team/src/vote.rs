//! How the ranks make sure that all are at the same point of the same call, and that none has failed.
//!
//! A vote comes before every exchange of items and at the end of every call. All votes send messages of the same
//! size to the same ranks. So a rank that fails can vote at once, and meets the others at whichever vote they reach next.

use crate::{Error, Result, Team};
use std::hash::{DefaultHasher, Hash, Hasher};

/// In each round, a rank sends its ballot to up to `FAN_OUT - 1` others. So 16 ranks need one round, and 4,096 need three.
const FAN_OUT: usize = 16;

/// The ballot of a rank that has failed, or that has seen two different ballots.
const TROUBLE: u64 = 0;
const LEAVING: u64 = 2;

/// Where a rank stands at a vote.
#[derive(Clone, Copy)]
pub(crate) enum Stance<'a> {
    /// It has reached the point with this `signature` in `call`.
    Continues { signature: u64, call: &'a str },
    /// Its part of the call failed, for this reason.
    Fails(&'a str),
    /// It is dropping its team.
    Leaves { has_panicked: bool },
}

/// A stance as it travels when a vote has found trouble. Its text follows separately.
#[derive(Clone, Copy)]
struct Report {
    ballot: u64,
    has_panicked: bool,
    text_bytes: usize,
}

/// A hash that is the same in every process of one build.
pub(crate) fn signature_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Stance<'_> {
    fn ballot(self) -> u64 {
        match self {
            // The other two ballots are even.
            Self::Continues { signature, .. } => signature | 1,
            Self::Fails(_) => TROUBLE,
            Self::Leaves { .. } => LEAVING,
        }
    }

    fn text(&self) -> &str {
        match self {
            Self::Continues { call: text, .. } | Self::Fails(text) => text,
            Self::Leaves { .. } => "",
        }
    }
}

impl Team {
    /// Succeeds if every rank has the same stance, and it is no failure. Otherwise all ranks get the same error.
    pub(crate) fn vote(&self, stance: Stance) -> Result<()> {
        let (rank, size, mut ballot) = (self.rank(), self.size(), stance.ballot());
        // This is a dissemination barrier. After a round, a ballot speaks for `FAN_OUT` times as many ranks as before.
        let mut stride = 1;
        while stride < size {
            let distances = (stride..size.min(stride * FAN_OUT)).step_by(stride);
            let own = [ballot];
            let sends: Vec<_> = distances.clone().map(|distance| ((rank + distance) % size, &own[..])).collect();
            let receives: Vec<_> = distances.map(|distance| ((rank + size - distance) % size, 1)).collect();
            // SAFETY: a rank's next exchange after any other is a vote, in which all ranks use the same distances.
            if unsafe { self.swap(&sends, &receives) }?.iter().any(|&other| other != ballot) {
                ballot = TROUBLE;
            }
            stride *= FAN_OUT;
        }
        if ballot == TROUBLE { Err(self.find_trouble(stance)?) } else { Ok(()) }
    }

    /// Tells every rank every stance, and returns the error that follows from them.
    fn find_trouble(&self, stance: Stance) -> Result<Error> {
        let (text, has_panicked) = (stance.text().as_bytes(), matches!(stance, Stance::Leaves { has_panicked: true }));
        let own = Report { ballot: stance.ballot(), has_panicked, text_bytes: text.len() };
        // SAFETY: the vote has ended in trouble on every rank, so all are here. A report holds no address.
        let reports = unsafe { self.swap_with_all(&[own], &vec![1; self.size()]) }?;
        let lens: Vec<usize> = reports.iter().map(|report| report.text_bytes).collect();
        // SAFETY: as above, and each rank has just announced its length.
        let texts = unsafe { self.swap_with_all(text, &lens) }?;
        let text_of = |rank: usize| {
            let start = lens[..rank].iter().sum::<usize>();
            String::from_utf8_lossy(&texts[start..start + lens[rank]]).into_owned()
        };

        let first_with = |ballot: u64| reports.iter().position(|report| report.ballot == ballot);
        let left = first_with(LEAVING).map(|rank| Error::Left { rank, has_panicked: reports[rank].has_panicked });
        if let Some(left) = left {
            return Ok(self.end.get_or_init(|| left).clone());
        }
        if let Some(rank) = first_with(TROUBLE) {
            return Ok(Error::Rank { rank, cause: text_of(rank) });
        }
        let rank = reports.iter().position(|report| report.ballot != reports[0].ballot);
        let rank = rank.expect("only different ballots cause trouble when no rank has failed");
        let (mut call, expected) = (text_of(rank), text_of(0));
        if call == expected {
            call += ", with another closure";
        }
        Ok(Error::DifferentCalls { rank, call, expected })
    }
}
