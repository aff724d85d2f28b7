//! Groups the rows of a CSV file by one column, and gives the count, sum, mean, minimum, median and maximum of another.
//!
//! `cargo run --release -p warpline-tutorial --bin group_by [FILE.csv KEY_COLUMN VALUE_COLUMN]`

use std::collections::BTreeMap;
use std::error::Error;
use std::process::ExitCode;
use warpline::prelude::*;

#[derive(Default)]
struct Table {
    /// The number that stands for each key on the device.
    groups: BTreeMap<String, u32>,
    rows: Vec<(u32, f64)>,
}

/// The file has a header. Rows whose value is empty or NaN are left out.
fn read(bytes: &[u8], key: &str, value: &str) -> Result<Table, Box<dyn Error>> {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(bytes);
    let header = reader.headers()?.clone();
    let column = |name: &str| {
        let missing = || format!("there is no column {name:?} among {:?}", header.iter().collect::<Vec<_>>());
        header.iter().position(|known| known == name).ok_or_else(missing)
    };
    let (key, value, mut table) = (column(key)?, column(value)?, Table::default());
    for record in reader.records() {
        let record = record?;
        let (cell, line) = (&record[value], record.position().map_or(0, csv::Position::line));
        let number = if cell.is_empty() { Ok(f64::NAN) } else { cell.parse() };
        let number = number.map_err(|_| format!("line {line}: {cell:?} is not a number"))?;
        if !number.is_nan() {
            let next = u32::try_from(table.groups.len())?;
            table.rows.push((*table.groups.entry(record[key].to_owned()).or_insert(next), number));
        }
    }
    Ok(table)
}

fn group_by() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let Table { groups, rows } = match arguments.as_slice() {
        [] => read(include_bytes!("../examples/data/breast_cancer_train.csv"), "label", "f0")?,
        [path, key, value] => read(&std::fs::read(path).map_err(|error| format!("{path}: {error}"))?, key, value)?,
        _ => return Err("the arguments are FILE.csv KEY_COLUMN VALUE_COLUMN".into()),
    };

    let device = Device::best()?;
    eprintln!("running on {device}");

    // Sorting by group and then value makes each group a segment, whose ends and middle are its extremes and median.
    let mut rows = device.upload(&rows)?;
    rows.sort()?;
    let offsets = rows.iter().map(|(group, _)| group).lower_bound(device.sequence(0, 1, groups.len() + 1)).collect()?;

    let sums = rows.iter().map(|(_, value)| value).segments(&offsets).sum();
    let ends = offsets.iter().take(groups.len()).zip(offsets.iter().skip(1));
    let summaries = sums.zip(ends).with(&rows).map(|((sum, (start, end)), rows)| {
        let (count, value) = (end - start, |index: usize| rows[index].1);
        let median = value(start + (count - 1) / 2).midpoint(value(start + count / 2));
        (count, [sum, sum / count as f64, value(start), median, value(end - 1)])
    });
    let summaries = summaries.collect()?.to_vec()?;

    let width = groups.keys().map(|key| key.chars().count()).fold("key".len(), usize::max);
    let titles = ["sum", "mean", "min", "median", "max"].map(|title| format!("{title:>14}"));
    println!("{:width$} {:>8} {}", "key", "count", titles.join(" "));
    for (key, group) in groups {
        let (count, figures) = summaries[group as usize];
        println!("{key:width$} {count:8} {}", figures.map(|figure| format!("{figure:14.4}")).join(" "));
    }
    Ok(())
}

fn main() -> ExitCode {
    group_by().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
