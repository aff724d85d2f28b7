//! A column of numbers, held exactly in few bytes.

/// The greatest power of ten by which a short decimal is held.
const GREATEST_SCALE: f64 = 1e8;

/// A column's values in each part of a table.
#[derive(Default)]
pub struct Values {
    pub parts: [Packed; 2],
    /// If it is not empty, the parts hold places in this list.
    pub meanings: Vec<f64>,
}

impl Values {
    #[inline]
    pub fn of_part(&self, part: usize, first_row: usize) -> impl Iterator<Item = f64> {
        let held = (first_row..).map_while(move |row| self.parts[part].get(row));
        held.map(|held| if self.meanings.is_empty() { held } else { self.meanings[held as usize] })
    }
}

/// Each form has a whole number that stands for a missing value.
pub enum Packed {
    Bytes(Vec<u8>),
    /// Short decimals, as whole numbers over a power of ten.
    Scaled(Vec<i32>, f64),
    Floats(Vec<f64>),
}

impl Default for Packed {
    fn default() -> Self {
        Self::Bytes(Vec::new())
    }
}

impl Packed {
    /// Changes to a wider form if this one cannot hold the `value`.
    #[inline]
    pub fn push(&mut self, value: f64) {
        match self {
            Self::Bytes(cells) if value.is_nan() => cells.push(u8::MAX),
            Self::Bytes(cells) if f64::from((value as u8).min(u8::MAX - 1)) == value => cells.push(value as u8),
            Self::Scaled(cells, _) if value.is_nan() => cells.push(i32::MIN),
            Self::Scaled(cells, scale) if f64::from(scaled(value, *scale)) / *scale == value => {
                cells.push(scaled(value, *scale))
            }
            Self::Floats(cells) => cells.push(value),
            _ => self.widen(value),
        }
    }

    #[cold]
    fn widen(&mut self, value: f64) {
        let mut wider = match *self {
            Self::Bytes(_) => Self::Scaled(Vec::new(), 1.0),
            Self::Scaled(_, scale) if scale < GREATEST_SCALE => Self::Scaled(Vec::new(), 100.0 * scale),
            _ => Self::Floats(Vec::new()),
        };
        (0..).map_while(|row| self.get(row)).chain([value]).for_each(|value| wider.push(value));
        *self = wider;
    }

    #[inline]
    fn get(&self, row: usize) -> Option<f64> {
        match self {
            Self::Bytes(cells) => cells.get(row).map(|&cell| if cell == u8::MAX { f64::NAN } else { cell.into() }),
            Self::Scaled(cells, scale) => {
                cells.get(row).map(|&cell| if cell == i32::MIN { f64::NAN } else { f64::from(cell) / scale })
            }
            Self::Floats(cells) => cells.get(row).copied(),
        }
    }
}

fn scaled(value: f64, scale: f64) -> i32 {
    ((value * scale + 0.5f64.copysign(value)) as i32).max(i32::MIN + 1)
}
