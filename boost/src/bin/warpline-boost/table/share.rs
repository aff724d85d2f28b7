//! Dealing rows to the workers: one by one, or in whole groups.

use warpline_boost::Workers;

pub struct Share {
    rank: usize,
    workers: usize,
    /// For each row of the file, whether it is this worker's.
    owned: Vec<bool>,
    /// The row after each group.
    group_ends: Option<Vec<usize>>,
    group: usize,
    last_id: Option<f64>,
}

impl Share {
    /// The groups are of the given `sizes`, or come with the rows, or there are none.
    pub fn new(workers: &dyn Workers, sizes: Option<Vec<usize>>) -> Self {
        let mut end = 0usize;
        let add = |size| {
            end = end.saturating_add(size);
            end
        };
        let group_ends = sizes.map(|sizes| sizes.into_iter().map(add).collect());
        Self { rank: workers.rank(), workers: workers.count(), owned: Vec::new(), group_ends, group: 0, last_id: None }
    }

    /// Deals the next row, and returns whether it is this worker's. A run of equal `group_id`s is a group.
    pub fn deal(&mut self, group_id: Option<f64>) -> bool {
        let row = self.owned.len();
        if group_id.is_some() {
            let ends = self.group_ends.get_or_insert_default();
            if std::mem::replace(&mut self.last_id, group_id) == group_id {
                ends.pop();
            }
            ends.push(row + 1);
        }
        let turn = self.group_ends.as_ref().map_or(row, |ends| {
            self.group += usize::from(ends.get(self.group) == Some(&row));
            self.group
        });
        self.owned.push(turn % self.workers == self.rank);
        self.owned[row]
    }

    /// Of the whole file.
    pub fn rows(&self) -> usize {
        self.owned.len()
    }

    pub fn groups(&self) -> Option<usize> {
        self.group_ends.as_ref().map(Vec::len)
    }

    /// The rows that the groups hold.
    pub fn grouped_rows(&self) -> Option<usize> {
        Some(self.group_ends.as_ref()?.last().copied().unwrap_or(0))
    }

    /// This worker's part of `values`, which has equally many for each row.
    pub fn own<T: Copy>(&self, values: &[T]) -> Vec<T> {
        let rows = values.chunks(values.len() / self.rows()).zip(&self.owned);
        rows.filter(|(_, is_own)| **is_own).flat_map(|(row, _)| row).copied().collect()
    }

    pub fn own_group_sizes(&self) -> Option<Vec<usize>> {
        let ends = self.group_ends.as_ref()?;
        let sizes = ends.iter().zip([0].iter().chain(ends)).map(|(end, start)| end - start);
        Some(sizes.skip(self.rank).step_by(self.workers).collect())
    }

    /// The file's row that is this worker's `own_row`.
    pub fn row_of(&self, own_row: usize) -> Option<usize> {
        (0..self.rows()).filter(|&row| self.owned[row]).nth(own_row)
    }
}
