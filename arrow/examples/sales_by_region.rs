//! Filters, joins and groups a Parquet file of any size, while another thread reads and uploads its next rows.
//!
//! `sales_by_region SALES.parquet STORES.parquet FIRST_DAY` answers this query. `FIRST_DAY` counts days since 1970.
//!
//! ```sql
//! SELECT region, count(*), sum(quantity::BIGINT * cents)
//! FROM sales JOIN stores USING (store)
//! WHERE day >= FIRST_DAY AND NOT is_refunded AND quantity IS NOT NULL AND cents IS NOT NULL
//! GROUP BY region ORDER BY region NULLS LAST
//! ```
//!
//! `tests/against_duckdb.py` makes such files, and compares the output with DuckDB's.

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use std::fs::File;
use std::process::ExitCode;
use std::sync::mpsc::sync_channel;
use std::{env, thread};
use warpline::{DeviceMap, prelude::*};
use warpline_arrow::arrow_array::RecordBatch;
use warpline_arrow::{Column, DictionaryColumn, Kind};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The rows that are read and uploaded at a time.
const BATCH_ROWS: usize = 1 << 18;

/// One batch is being uploaded, one waits and one is being summed. Each has its own stream, so their work can overlap.
const STREAMS: usize = 3;

/// A number of sales, and their revenue in cents.
type Total = (u64, i64);

/// A wrapping sum cannot panic, which lets Warpline compute it with atomics.
fn add(a: Total, b: Total) -> Total {
    (a.0.wrapping_add(b.0), a.1.wrapping_add(b.1))
}

/// Reads the named columns of a Parquet file, batch by batch.
fn read(path: &str, names: &[&str]) -> Result<ParquetRecordBatchReader> {
    let file = File::open(path).map_err(|error| format!("{path}: {error}"))?;
    let builder = ParquetRecordBatchReaderBuilder::try_new(file).map_err(|error| format!("{path}: {error}"))?;
    if let Some(name) = names.iter().find(|name| builder.schema().column_with_name(name).is_none()) {
        return Err(format!("{path} has no column `{name}`").into());
    }
    let columns = ProjectionMask::columns(builder.parquet_schema(), names.iter().copied());
    Ok(builder.with_projection(columns).with_batch_size(BATCH_ROWS).build()?)
}

/// Uploads the column `name` of all `batches`.
fn upload<K: Kind>(device: &Device, batches: &[RecordBatch], name: &str) -> Result<Column<K>> {
    let column = Column::upload_chunks(device, batches.iter().map(|batch| &batch[name]));
    column.map_err(|error| format!("column `{name}`: {error}").into())
}

/// The small side of the join, which stays on the device.
struct Stores {
    /// The names of the regions. The last one is `None`, for the stores whose region is null.
    regions: Vec<Option<String>>,
    /// Each store's index into `regions`.
    region_of: DeviceMap<i64, u32>,
}

impl Stores {
    fn load(device: &Device, path: &str) -> Result<Self> {
        let batches = read(path, &["store", "region"])?.collect::<std::result::Result<Vec<_>, _>>()?;
        let stores = upload::<i64>(device, &batches, "store")?;
        let regions = DictionaryColumn::upload_chunks(device, batches.iter().map(|batch| &batch["region"]))?;

        let no_region = u32::try_from(regions.texts().len())?;
        let rows = stores.iter().zip(regions.codes().iter());
        let region_of =
            rows.filter_map(move |(store, code)| Some((store?, code.unwrap_or(no_region)))).collect_map()?;

        let nulls: usize = batches.iter().map(|batch| batch["store"].null_count()).sum();
        if region_of.len() + nulls < stores.len() {
            return Err(format!("{path} has a store in more than one row").into());
        }
        Ok(Self { regions: regions.texts().to_vec()?.into_iter().map(Some).chain([None]).collect(), region_of })
    }
}

/// One batch of the large side of the join.
struct Sales {
    store: Column<i64>,
    day: Column<i32>,
    quantity: Column<i32>,
    cents: Column<i32>,
    is_refunded: Column<bool>,
}

impl Sales {
    const COLUMNS: [&str; 5] = ["store", "day", "quantity", "cents", "is_refunded"];

    fn upload(stream: &Device, batch: RecordBatch) -> Result<Self> {
        let batches = [batch];
        Ok(Self {
            store: upload(stream, &batches, "store")?,
            day: upload(stream, &batches, "day")?,
            quantity: upload(stream, &batches, "quantity")?,
            cents: upload(stream, &batches, "cents")?,
            is_refunded: upload(stream, &batches, "is_refunded")?,
        })
    }

    /// Queues the query on the stream that uploaded this batch. A `?` drops a row with a null, as SQL does.
    fn totals(&self, stores: &Stores, first_day: i32) -> Result<DeviceVec<Total>> {
        let Self { store, day, quantity, cents, is_refunded } = self;
        let rows = warpline::zip((store.iter(), day.iter(), quantity.iter(), cents.iter(), is_refunded.iter()));
        let wanted = rows.filter_map(move |(store, day, quantity, cents, is_refunded)| {
            (day? >= first_day && !is_refunded?).then_some((store?, i64::from(quantity?) * i64::from(cents?)))
        });
        let joined = wanted
            .with(&stores.region_of)
            .filter_map(|((store, revenue), region_of)| Some((region_of.get(store)? as usize, (1, revenue))));
        Ok(joined.groups(stores.regions.len()).fold((0, 0), add).collect()?)
    }
}

fn run() -> Result<()> {
    let [sales_path, stores_path, first_day] = &Vec::from_iter(env::args().skip(1))[..] else {
        return Err("usage: sales_by_region SALES.parquet STORES.parquet FIRST_DAY".into());
    };
    let first_day = first_day.parse().map_err(|_| "FIRST_DAY must be a number of days since 1970")?;

    let device = Device::best()?;
    let stores = Stores::load(&device, stores_path)?;
    let batches = read(sales_path, &Sales::COLUMNS)?;
    let streams = (0..STREAMS).map(|_| device.new_stream()).collect::<warpline::Result<Vec<_>>>()?;
    let mut totals = device.upload(&vec![(0, 0); stores.regions.len()])?;

    thread::scope(|scope| -> Result<()> {
        let (sender, uploaded) = sync_channel(STREAMS - 2);
        scope.spawn(move || {
            for (batch, stream) in batches.zip(streams.iter().cycle()) {
                let sales = batch.map_err(Into::into).and_then(|batch| Sales::upload(stream, batch));
                if sender.send(sales).is_err() {
                    break; // The other thread has stopped for an error.
                }
            }
        });
        for sales in uploaded {
            totals.update_with(&sales?.totals(&stores, first_day)?, add)?;
        }
        Ok(())
    })?;

    let mut rows = Vec::from_iter(stores.regions.iter().zip(totals.to_vec()?).filter(|(_, (count, _))| *count > 0));
    rows.sort_by_key(|&(region, _)| (region.is_none(), region));
    for (region, (count, revenue)) in rows {
        println!("{}\t{count}\t{revenue}", region.as_deref().unwrap_or("NULL"));
    }
    Ok(())
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
