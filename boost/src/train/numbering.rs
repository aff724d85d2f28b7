//! Where a worker's rows are among those of all. Samples go by it, so that they do not depend on the workers.

use crate::{Error, Result, Workers};

pub(super) struct Numbering {
    pub total_rows: usize,
    pub dealing: Dealing,
    /// Each row's number, if several workers were dealt whole groups. Else it is empty.
    pub listed: Vec<u32>,
}

/// Rows that are dealt one by one.
#[derive(Clone, Copy)]
pub(super) struct Dealing {
    rank: usize,
    count: usize,
}

impl Dealing {
    /// The number of `row`, unless it is `listed` as another.
    #[inline(always)]
    pub fn number(self, row: usize, listed: Option<u32>) -> usize {
        listed.map_or(row * self.count + self.rank, |number| number as usize)
    }
}

impl Numbering {
    pub fn new(group_sizes: Option<&[usize]>, total_rows: usize, workers: &dyn Workers) -> Result<Self> {
        let (rank, count, mut listed) = (workers.rank(), workers.count(), Vec::new());
        if count > 1 && ![0, count].contains(&workers.total(group_sizes.is_some().into())?) {
            return Err(Error::input("only some of the workers have groups"));
        }
        if let Some(sizes) = group_sizes.filter(|_| count > 1) {
            let shares = workers.gather_numbers(&sizes.iter().map(|&size| size as f64).collect::<Vec<_>>())?;
            let mut start = 0;
            for turn in 0..sizes.len() {
                for (owner, share) in shares.iter().enumerate() {
                    let end = start + share.get(turn).map_or(0, |&size| size as u32);
                    if owner == rank {
                        listed.extend(start..end);
                    }
                    start = end;
                }
            }
        }
        Ok(Self { total_rows, dealing: Dealing { rank, count }, listed })
    }

    pub fn number(&self, row: usize) -> usize {
        self.dealing.number(row, self.listed.get(row).copied())
    }
}
