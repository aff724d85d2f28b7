//! Finding what parts the cells. Of the separators that make a table, the one whose table starts first is taken, so a
//! header is never overruled by what its rows hold.

use super::cell::Cell;
use super::head::{Head, Row, usual_width};
use super::records::{NO_SEPARATOR, SPACES};
use anyhow::{Result, bail};

const SIGNS: [u8; 4] = *b"\t;|,";
const FIRST_ROWS: usize = 50;

/// The rows that a separator makes, from the first on which they are of one width.
struct Grid {
    separator: u8,
    rows: Vec<Row>,
}

impl Grid {
    /// Titles may stand above it, and a quarter of its rows may be ragged, which is reported later.
    fn new(head: &Head, separator: u8, has_quotes: bool) -> Option<Self> {
        let mut rows: Vec<Row> = head.rows(separator, has_quotes).take(FIRST_ROWS).collect();
        let width = usual_width(&rows);
        let is_usual = |row: &Row| width > 1 && row.cells.len() == width;
        let start = (0..rows.len()).find(|&index| rows[index..].iter().take(2).all(is_usual))?;
        rows.drain(..start);
        (4 * rows.iter().filter(|row| is_usual(row)).count() >= 3 * rows.len()).then_some(Self { separator, rows })
    }

    fn first_line(&self) -> u64 {
        self.rows[0].line
    }

    /// Whether every comma from that `line` on lies within a number.
    fn has_decimal_commas(&self, line: u64) -> bool {
        let rows = self.rows.iter().filter(|row| row.line >= line);
        let mut cells = rows.flat_map(|row| row.texts.iter().zip(&row.cells)).filter(|(text, _)| text.contains(','));
        self.first_line() <= line && cells.all(|(text, cell)| cell.is_number() && !text.ends_with(','))
    }

    /// Whether its separator is more likely a part of the `other`'s cells.
    fn yields_to(&self, other: &Self) -> bool {
        match (self.separator, other.separator) {
            (b',', b'\t' | b';' | SPACES) if other.has_decimal_commas(self.first_line()) => true,
            (SPACES, b',') if self.has_decimal_commas(other.first_line()) => false,
            // A title's words may happen to be as many as those of each row.
            (SPACES, _) => {
                other.first_line() <= self.first_line() || other.rows[0].cells.iter().all(|&cell| cell == Cell::Word)
            }
            (_, SPACES) => !other.yields_to(self),
            (_, b'\t') => other.first_line() <= self.first_line(),
            _ => other.first_line() < self.first_line(),
        }
    }
}

/// `trained` notes the separator of the training file, which settles a doubt.
pub fn find(head: &Head, has_quotes: bool, trained: &[String]) -> Result<u8> {
    let grid = |&separator: &u8| Grid::new(head, separator, has_quotes);
    let grids: Vec<Grid> = SIGNS.iter().chain(&[SPACES]).filter_map(grid).collect();
    let stands = |grid: &&Grid| !grids.iter().any(|other| other.separator != grid.separator && grid.yields_to(other));
    let standing: Vec<char> = grids.iter().filter(stands).map(|grid| grid.separator.into()).collect();
    let parted = |&sign: &u8| head.rows(sign, has_quotes).take(FIRST_ROWS).filter(|row| row.cells.len() > 1).count();
    match (&standing[..], trained.concat().chars().next()) {
        (&[separator], _) => Ok(separator as u8),
        (_, Some(trained)) if standing.contains(&trained) => Ok(trained as u8),
        ([first, second, ..], _) => bail!("both `{first}` and `{second}` part the rows; choose with --separator"),
        // The rows are ragged, and will be reported, or have one cell each.
        _ => Ok(SIGNS.into_iter().max_by_key(parted).filter(|sign| parted(sign) > 0).unwrap_or(NO_SEPARATOR)),
    }
}
