//! Each kind of column goes to a device, is read there, and comes back.

use half::f16;
use std::sync::Arc;
use warpline::{DeviceKind, Text, prelude::*};
use warpline_arrow::arrow_array::types::{Int8Type, UInt32Type};
use warpline_arrow::arrow_array::{cast::AsArray, *};
use warpline_arrow::arrow_schema::{DataType, TimeUnit};
use warpline_arrow::{Column, DictionaryColumn, Error, Kind, Result};

const ROWS: usize = 3000;

/// Each list holds the `(start, len)` of a column's chunks. They start and end inside bytes, words and tiles.
const CUTS: [&[(usize, usize)]; 8] = [
    &[(0, ROWS)],
    &[(3, 2050)],
    &[(37, 1)],
    &[(64, 64)],
    &[(11, 0)],
    &[(1, 2), (4, 3)],
    &[(5, 31), (9, 0), (1001, 67), (0, 1), (77, 1500)],
    &[(7, 0), (0, 0)],
];

/// Runs `test` on the CPU device, on the emulator, and on a GPU if there is one.
fn on_devices(test: impl Fn(&Device) -> Result<()>) {
    let best = Device::best().unwrap();
    let gpu = (best.kind() == DeviceKind::Cuda).then_some(best);
    for device in [Device::cpu(), Device::emulator(1)].into_iter().chain(gpu) {
        println!("on {device}");
        test(&device).unwrap();
    }
}

/// Rows whose values come from `value`. The nulls follow no period that divides a word.
fn rows<T>(value: impl Fn(usize) -> T) -> Vec<Option<T>> {
    (0..ROWS).map(|row| (row % 7 != 0 && row % 11 != 3).then(|| value(row))).collect()
}

/// Strings that repeat. They include the empty one, some that are not ASCII, and some too long to lie inside a view.
fn word(row: usize) -> String {
    ["", "fig", "größer", "東京", "more than twelve bytes"][row % 5].repeat(row % 4)
}

/// Calls `test` for each of the cuts, with the chunks of `array` and the part of `rows` that they hold.
fn for_each_cut<T: Clone>(
    array: &dyn Array,
    rows: &[T],
    test: impl Fn(&[ArrayRef], Vec<T>) -> Result<()>,
) -> Result<()> {
    CUTS.into_iter().try_for_each(|cut| {
        println!("{} cut into {cut:?}", array.data_type());
        let chunks = Vec::from_iter(cut.iter().map(|&(start, len)| array.slice(start, len)));
        test(&chunks, cut.iter().flat_map(|&(start, len)| &rows[start..start + len]).cloned().collect())
    })
}

/// Checks that `whole` is a valid array with the type and the rows of `chunks`.
fn assert_joins(whole: &dyn Array, chunks: &[ArrayRef]) {
    whole.to_data().validate_full().unwrap();
    let mut start = 0;
    for chunk in chunks {
        assert_eq!(&whole.slice(start, chunk.len()), chunk);
        start += chunk.len();
    }
    assert_eq!(whole.len(), start);
}

/// Checks that each cut of `array` comes back as it was. This launches no kernel.
fn assert_round_trips<K: Kind + ?Sized>(device: &Device, array: &dyn Array) -> Result<()> {
    for_each_cut(array, &[(); ROWS], |chunks, _| {
        assert_joins(&Column::<K>::upload_chunks(device, chunks)?.to_array()?, chunks);
        Ok(())
    })
}

/// A string's length and its last byte.
type Summary = (usize, Option<u8>);

/// Reads each text on the device.
fn read_texts<'a>(texts: impl DeviceIterator<Item = Option<Text<'a>>>) -> Result<Vec<Option<Summary>>> {
    Ok(texts.map(|text| Some(summary(&text?))).collect()?.to_vec()?)
}

fn summary(text: &str) -> Summary {
    (text.len(), text.bytes().last())
}

fn summaries(rows: &[Option<String>]) -> Vec<Option<Summary>> {
    rows.iter().map(|row| row.as_deref().map(summary)).collect()
}

fn dictionary_of(key: DataType, text: DataType) -> DataType {
    DataType::Dictionary(Box::new(key), Box::new(text))
}

#[test]
fn each_type_of_number_comes_back_as_it_was() {
    on_devices(|device| {
        assert_round_trips::<i8>(device, &Int8Array::from(rows(|row| row as i8)))?;
        assert_round_trips::<i16>(device, &Int16Array::from(rows(|row| -(row as i16))))?;
        assert_round_trips::<i32>(device, &Int32Array::from(Vec::from_iter(0..ROWS as i32)))?;
        assert_round_trips::<i32>(device, &Date32Array::from(rows(|row| row as i32)))?;
        assert_round_trips::<u8>(device, &UInt8Array::from(rows(|row| row as u8)))?;
        assert_round_trips::<u16>(device, &UInt16Array::from(rows(|row| row as u16)))?;
        assert_round_trips::<u32>(device, &UInt32Array::from(rows(|row| !(row as u32))))?;
        assert_round_trips::<u64>(device, &UInt64Array::from(rows(|row| !(row as u64))))?;
        assert_round_trips::<f16>(device, &Float16Array::from_iter(rows(|row| f16::from_f32(row as f32))))?;
        assert_round_trips::<f32>(device, &Float32Array::from(rows(|row| 1.0 / (row % 5) as f32)))?;
        assert_round_trips::<f64>(device, &Float64Array::from(rows(|row| (row as f64 - 9.0).sqrt())))?;
        let times = TimestampMicrosecondArray::from(rows(|row| (row as i64) << 40)).with_timezone("+02:00");
        assert_round_trips::<i64>(device, &times)?;
        let decimals = Decimal128Array::from(rows(|row| -(row as i128) << 70)).with_precision_and_scale(30, 2)?;
        assert_round_trips::<i128>(device, &decimals)
    });
}

#[test]
fn numbers_are_a_chain_of_options() {
    let numbers = rows(|row| row as i32 - 50);
    on_devices(|device| {
        for_each_cut(&Int32Array::from(numbers.clone()), &numbers, |chunks, rows| {
            let column = Column::<i32>::upload_chunks(device, chunks)?;
            assert_eq!((column.len(), column.is_empty()), (rows.len(), rows.is_empty()));
            let divide = |number: Option<i32>| 1000i32.checked_div(number?);
            let quotients = Column::<i32>::collect(column.iter().map(divide))?;
            assert_eq!(*quotients.to_array()?, Int32Array::from_iter(rows.into_iter().map(divide)));
            Ok(())
        })
    });
}

#[test]
fn booleans_are_a_chain_of_options() {
    let flags = rows(|row| row % 3 == 0 || row % 13 == 1);
    on_devices(|device| {
        let array = BooleanArray::from(flags.clone());
        assert_round_trips::<bool>(device, &array)?;
        for_each_cut(&array, &flags, |chunks, rows| {
            let negate = |flag: Option<bool>| Some(!flag?);
            let negated = Column::<bool>::collect(Column::<bool>::upload_chunks(device, chunks)?.iter().map(negate))?;
            assert_eq!(*negated.to_array()?, BooleanArray::from_iter(rows.into_iter().map(negate)));
            Ok(())
        })
    });
}

#[test]
fn strings_of_each_layout_are_a_chain_of_options() {
    let words = rows(word);
    let layouts: [&dyn Array; 3] = [
        &StringArray::from(words.clone()),
        &LargeStringArray::from(words.clone()),
        &StringViewArray::from(words.clone()),
    ];
    on_devices(|device| {
        layouts.into_iter().try_for_each(|array| {
            assert_round_trips::<str>(device, array)?;
            for_each_cut(array, &words, |chunks, rows| {
                assert_eq!(read_texts(Column::<str>::upload_chunks(device, chunks)?.iter())?, summaries(&rows));
                Ok(())
            })
        })
    });
}

#[test]
fn dictionaries_are_a_chain_of_options() {
    let words = rows(word);
    let array = DictionaryArray::<Int8Type>::from_iter(words.iter().map(Option::as_deref));
    on_devices(|device| {
        for_each_cut(&array, &words, |chunks, rows| {
            let column = DictionaryColumn::upload_chunks(device, chunks)?;
            assert_eq!((column.len(), column.is_empty()), (rows.len(), rows.is_empty()));
            assert_joins(&column.to_array()?, chunks);
            assert_eq!(*Column::<str>::collect(column.iter())?.to_array()?, StringArray::from(rows));
            Ok(())
        })
    });
}

#[test]
fn equal_strings_get_one_code_in_all_chunks() {
    let chunk = |keys: Vec<Option<i8>>, texts: Vec<Option<&str>>| {
        DictionaryArray::new(Int8Array::from(keys), Arc::new(StringArray::from(texts)))
    };
    let chunks = [
        chunk(vec![Some(2), None, Some(1), Some(0), Some(3)], vec![Some("b"), None, Some("a"), Some("b")]),
        chunk(vec![None], vec![]),
        chunk(vec![Some(0), Some(1)], vec![Some("c"), Some("a")]),
    ];
    on_devices(|device| {
        let column = DictionaryColumn::upload_chunks(device, &chunks)?;
        assert_eq!(column.texts().to_vec()?, ["b", "a", "c"]);
        let codes = [Some(1), None, None, Some(0), Some(0), None, Some(2), Some(1)];
        assert_eq!(*column.codes().to_array()?, UInt32Array::from(codes.to_vec()));
        Ok(())
    });
}

#[test]
fn plain_strings_are_encoded_and_come_back_with_any_key_type() {
    use DataType::*;
    let words = [Some("b"), None, Some("a"), Some("b")];
    on_devices(|device| {
        let mut column = DictionaryColumn::upload(device, &StringViewArray::from(words.to_vec()))?;
        assert_eq!(column.data_type(), dictionary_of(UInt32, Utf8View));
        for key_type in [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64] {
            let data_type = dictionary_of(key_type, LargeUtf8);
            let array = column.with_data_type(data_type.clone())?.to_array()?;
            assert_eq!(*array.data_type(), data_type);
            column = DictionaryColumn::upload(device, &array)?;
            assert_eq!(column.texts().to_vec()?, ["b", "a"]);
            assert_eq!(*column.codes().to_array()?, UInt32Array::from(vec![Some(0), None, Some(1), Some(0)]));
        }
        Ok(())
    });
}

#[test]
fn new_codes_can_share_a_dictionary_and_are_checked() {
    on_devices(|device| {
        let texts = Arc::new(device.upload_texts(["a", "b"])?);
        let with_codes = |codes: UInt32Array| DictionaryColumn::new(Column::upload(device, &codes)?, texts.clone());
        let under_a_null = UInt32Array::new(vec![1, 99, 0].into(), Some(vec![true, false, true].into()));
        let expected = DictionaryArray::<UInt32Type>::from_iter([Some("b"), None, Some("a")]);
        assert_eq!(&with_codes(under_a_null)?.to_array()?, &(Arc::new(expected) as ArrayRef));
        assert!(matches!(with_codes(vec![1, 0, 2].into()), Err(Error::CodeOutOfRange { row: 2, texts: 2 })));
        Ok(())
    });
}

#[test]
fn chunks_with_and_without_a_bitmap_are_joined() {
    let chunks = [Int32Array::from(vec![1, 2, 3]), Int32Array::new_null(2), Int32Array::from(vec![4])];
    on_devices(|device| {
        assert_eq!(Column::<i32>::upload_chunks(device, &chunks)?.validity().to_vec()?, [0b10_0111]);
        assert!(Column::<i32>::upload(device, &chunks[0])?.to_array()?.nulls().is_none());
        Ok(())
    });
}

#[test]
fn no_chunks_make_an_empty_column() {
    let none: &[ArrayRef] = &[];
    on_devices(|device| {
        assert_eq!(&Column::<f64>::upload_chunks(device, none)?.to_array()?, &new_empty_array(&DataType::Float64));
        assert_eq!(&Column::<bool>::upload_chunks(device, none)?.to_array()?, &new_empty_array(&DataType::Boolean));
        assert_eq!(&Column::<str>::upload_chunks(device, none)?.to_array()?, &new_empty_array(&DataType::Utf8));
        let empty = new_empty_array(&dictionary_of(DataType::UInt32, DataType::Utf8));
        assert_eq!(&DictionaryColumn::upload_chunks(device, none)?.to_array()?, &empty);
        Ok(())
    });
}

#[test]
fn wrong_types_are_named() {
    on_devices(|device| {
        let numbers: ArrayRef = Arc::new(Int32Array::from(vec![1]));
        let message = Column::<u32>::upload(device, &numbers).unwrap_err().to_string();
        assert_eq!(message, "a `Column<u32>` cannot hold Arrow's type Int32");
        assert!(matches!(Column::<bool>::upload(device, &numbers), Err(Error::WrongType { .. })));
        assert!(matches!(Column::<str>::upload(device, &numbers), Err(Error::WrongType { .. })));

        let of_numbers = DictionaryArray::new(Int8Array::from(vec![0]), numbers.clone());
        let message = DictionaryColumn::upload(device, &of_numbers).unwrap_err().to_string();
        assert_eq!(message, "a `DictionaryColumn` cannot hold Arrow's type Dictionary(Int8, Int32)");

        let mixed = [numbers.clone(), numbers.clone(), Arc::new(Date32Array::from(vec![1]))];
        let message = Column::<i32>::upload_chunks(device, mixed).unwrap_err().to_string();
        assert!(message.ends_with("chunk 0 is Int32 and chunk 2 is Date32"), "{message}");

        let relabel = |data_type| Column::<i32>::upload(device, &numbers)?.with_data_type(data_type);
        assert_eq!(*relabel(DataType::Date32)?.to_array()?, Date32Array::from(vec![1]));
        assert!(matches!(relabel(DataType::Time32(TimeUnit::Nanosecond)), Err(Error::WrongType { .. })));
        Ok(())
    });
}

#[test]
fn a_merged_dictionary_must_fit_its_keys() {
    let chunk = |names: std::ops::Range<u32>| {
        let names = Vec::from_iter(names.map(|name| name.to_string()));
        DictionaryArray::<Int8Type>::from_iter(names.iter().map(String::as_str))
    };
    on_devices(|device| {
        let full = DictionaryColumn::upload_chunks(device, [chunk(0..100), chunk(50..128)])?.to_array()?;
        assert_eq!(full.as_any_dictionary().values().len(), 128);

        let column = DictionaryColumn::upload_chunks(device, [chunk(0..100), chunk(50..129)])?;
        let message = column.to_array().unwrap_err().to_string();
        assert_eq!(message, "the dictionary has 129 strings, which is too many for keys of type Int8");
        let wider = column.with_data_type(dictionary_of(DataType::Int16, DataType::Utf8))?.to_array()?;
        assert_eq!(wider.as_any_dictionary().values().len(), 129);
        Ok(())
    });
}

#[test]
fn strings_must_fit_their_offsets() -> Result<()> {
    // This takes 4 GiB of memory for a moment, so it runs on one device only.
    const BYTES: usize = 1 << 31;
    let zeros =
        LargeStringArray::try_new(arrow_buffer::OffsetBuffer::from_lengths([BYTES]), vec![0u8; BYTES].into(), None)?;
    let column = Column::<str>::upload(&Device::cpu(), &zeros)?.with_data_type(DataType::Utf8)?;
    assert!(matches!(column.to_array(), Err(Error::TextsTooLong { bytes: BYTES })));
    let column = column.with_data_type(DataType::Utf8View)?;
    assert!(matches!(column.to_array(), Err(Error::TextTooLongForView { bytes: BYTES })));
    Ok(())
}
