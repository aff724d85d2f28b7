//! The rows that `--valid-fraction` holds out, and whether they are new to a model that is trained further.

use crate::log::Log;
use crate::reader::Source;
use crate::table::{HELD_OUT, MAIN, Part, Table};
use anyhow::{Result, bail, ensure};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// The model's note of rows that none of its rounds has trained on: their share, and the [`checksum`] of their file.
const NOTE: &str = "held_out";

/// The part that the next row or group goes to, given the `parts` so far.
///
/// One is held out of each stretch of the file, so that the share is exact but follows no pattern in the rows. The user's
/// seed has no say, so that every run on a file is measured on the same rows.
pub fn next_part(source: &Source, parts: &[Part; 2]) -> usize {
    let Some(share) = source.options.held_out_share.filter(|_| source.trains) else { return MAIN };
    let stretch = parts[HELD_OUT].turns as u64;
    let start = |stretch: u64| (stretch as f64 / share).round() as u64;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(stretch);
    let drawn = random.random_range(start(stretch)..start(stretch + 1));
    if stretch + parts[MAIN].turns as u64 == drawn { HELD_OUT } else { MAIN }
}

/// Notes the `share` for the model. If that `is_resumed`, the rows must be those that it has held out before.
pub fn settle(share: Option<f64>, table: &mut Table, is_resumed: bool, log: &Log) -> Result<()> {
    let earlier = table.schema.layout.notes.remove(NOTE).unwrap_or_default();
    let Some(share) = share else { return Ok(()) };
    let note = [share.to_string(), checksum(table).to_string()];
    let path = table.path.display();
    let has_both_parts = table.parts.iter().all(|part| part.rows > 0);
    ensure!(has_both_parts, "{path}: there are too few rows or groups for --valid-fraction");
    match &earlier[..] {
        _ if !is_resumed || earlier == note => table.schema.set_note(NOTE, note),
        [earlier_share, file] if *file == note[1] => bail!(
            "{path}: the model held out {earlier_share} of this file, so a share of {share} has rows that it was \
            trained on; give --valid-fraction {earlier_share}, or other rows with --valid"
        ),
        _ => log.warn(format_args!(
            "{path}: the model did not hold out these rows, so if it was trained on some of them, the valid metrics \
            are too good; give rows that are new to it with --valid"
        )),
    }
    Ok(())
}

/// Tells a file from one with other rows, another order or another number of groups.
fn checksum(table: &Table) -> u32 {
    let turns: u64 = table.parts.iter().map(|part| part.turns as u64).sum();
    let mut checksum = flate2::Crc::new();
    checksum.update(&turns.to_le_bytes());
    table.labels.iter().for_each(|label| checksum.update(&label.to_le_bytes()));
    checksum.sum()
}
