//! Rows of numbers, held exactly in few bytes.

use std::ops::Range;

/// The whole numbers that stand for a missing value.
const MISSING_BYTE: u8 = u8::MAX;
const MISSING_SCALED: i32 = i32::MIN;
/// Short decimals are held as whole numbers over one of these.
const SCALES: [f64; 5] = [1.0, 1e2, 1e4, 1e6, 1e8];

/// Some rows in succession.
pub enum Block {
    Dense(Dense),
    /// Row `r` has the cells `starts[r]..starts[r + 1]`, in rising order of their columns, and is 0 elsewhere.
    Sparse {
        starts: Vec<u32>,
        columns: Vec<u16>,
        values: Vec<f64>,
    },
}

/// Each column is in the narrowest type that holds these rows of it.
#[derive(Default)]
pub struct Dense {
    /// The type of each, and where it starts among those of that type.
    columns: Vec<(Type, u32)>,
    bytes: Vec<u8>,
    scaled: Vec<i32>,
    floats: Vec<f64>,
}

#[derive(Clone, Copy)]
enum Type {
    Byte,
    /// By that one of the [`SCALES`].
    Scaled(u8),
    Float,
}

fn scale_up(value: f64, scale: f64) -> i32 {
    if value.is_nan() { MISSING_SCALED } else { (value * scale + 0.5f64.copysign(value)) as i32 }
}

fn scale_down(cell: i32, scale: f64) -> f64 {
    if cell == MISSING_SCALED { f64::NAN } else { f64::from(cell) / scale }
}

fn are_exact(values: &[f64], copy: impl Fn(f64) -> f64) -> bool {
    values.iter().all(|&value| value.is_nan() || copy(value) == value)
}

impl Dense {
    fn push(&mut self, values: &[f64]) {
        let is_scale = |&scale: &f64| are_exact(values, |value| scale_down(scale_up(value, scale), scale));
        if are_exact(values, |value| (value as u8).min(MISSING_BYTE - 1).into()) {
            self.columns.push((Type::Byte, self.bytes.len() as u32));
            self.bytes.extend(values.iter().map(|&value| if value.is_nan() { MISSING_BYTE } else { value as u8 }));
        } else if let Some(scale) = SCALES.iter().position(is_scale) {
            self.columns.push((Type::Scaled(scale as u8), self.scaled.len() as u32));
            self.scaled.extend(values.iter().map(|&value| scale_up(value, SCALES[scale])));
        } else {
            self.columns.push((Type::Float, self.floats.len() as u32));
            self.floats.extend(values);
        }
    }

    /// Writes a `column` from `first_row` on.
    fn read<'a>(&self, column: usize, first_row: usize, out: impl Iterator<Item = &'a mut f64>) {
        let (kind, start) = self.columns[column];
        let start = start as usize + first_row;
        match kind {
            Type::Byte => (out.zip(&self.bytes[start..]))
                .for_each(|(out, &cell)| *out = if cell == MISSING_BYTE { f64::NAN } else { cell.into() }),
            Type::Scaled(scale) => (out.zip(&self.scaled[start..]))
                .for_each(|(out, &cell)| *out = scale_down(cell, SCALES[usize::from(scale)])),
            Type::Float => out.zip(&self.floats[start..]).for_each(|(out, &cell)| *out = cell),
        }
    }
}

impl Block {
    /// The first `width` cells of each of the `rows`.
    pub fn dense(rows: &[&[f64]], width: usize) -> Self {
        let (mut dense, mut values) = (Dense { columns: Vec::with_capacity(width), ..Dense::default() }, Vec::new());
        for column in 0..width {
            values.clear();
            values.extend(rows.iter().map(|row| row[column]));
            dense.push(&values);
        }
        let Dense { columns, bytes, scaled, floats } = dense;
        // Copies have no spare room, and leave no holes as shrinking would.
        Self::Dense(Dense { columns, bytes: bytes.to_vec(), scaled: scaled.to_vec(), floats: floats.to_vec() })
    }

    pub fn sparse(rows: &[&[(u16, f64)]]) -> Self {
        let (cells, mut starts) = (rows.concat(), vec![0]);
        for row in rows {
            starts.push(starts[starts.len() - 1] + row.len() as u32);
        }
        let (columns, values) = cells.into_iter().unzip();
        Self::Sparse { starts, columns, values }
    }

    /// Fills `out` with rows of the `wanted` columns, which in a sparse block follow each other.
    fn fill(&self, first_row: usize, wanted: &[usize], out: &mut [f64]) {
        match self {
            Self::Dense(dense) => {
                for (index, &column) in wanted.iter().enumerate() {
                    dense.read(column, first_row, out[index..].iter_mut().step_by(wanted.len()));
                }
            }
            Self::Sparse { starts, columns, values } => {
                out.fill(0.0);
                for (out, row) in out.chunks_exact_mut(wanted.len()).zip(first_row..) {
                    let (start, end) = (starts[row] as usize, starts[row + 1] as usize);
                    let start = start + columns[start..end].partition_point(|&column| usize::from(column) < wanted[0]);
                    for cell in start..end {
                        let Some(out) = out.get_mut(usize::from(columns[cell]) - wanted[0]) else { break };
                        *out = values[cell];
                    }
                }
            }
        }
    }
}

/// The features of a worker's rows.
#[derive(Default)]
pub struct Store {
    blocks: Vec<(Range<usize>, Block)>,
    /// For each feature, its column in the blocks.
    pub kept: Vec<usize>,
    /// The features that hold the number of a text, each with the values of its texts.
    pub meanings: Vec<(usize, Vec<f64>)>,
}

impl Store {
    pub fn push(&mut self, block: Block, rows: usize) {
        if rows > 0 {
            self.blocks.push((self.rows()..self.rows() + rows, block));
        }
    }

    pub fn rows(&self) -> usize {
        self.blocks.last().map_or(0, |(rows, _)| rows.end)
    }

    /// Fills `out` as `[row][feature]`.
    pub fn fill(&self, rows: Range<usize>, features: Range<usize>, out: &mut [f64]) {
        let (first, width) = (self.blocks.partition_point(|(held, _)| held.end <= rows.start), features.len());
        for (held, block) in self.blocks[first..].iter().take_while(|(held, _)| held.start < rows.end) {
            let (start, end) = (held.start.max(rows.start), held.end.min(rows.end));
            let out = &mut out[(start - rows.start) * width..(end - rows.start) * width];
            block.fill(start - held.start, &self.kept[features.clone()], out);
            for (feature, values) in self.meanings.iter().filter(|(feature, _)| features.contains(feature)) {
                out[feature - features.start..]
                    .iter_mut()
                    .step_by(width)
                    .for_each(|cell| *cell = values[*cell as usize]);
            }
        }
    }
}
