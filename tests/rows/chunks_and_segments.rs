//! What gives several results for each chunk or segment: folds that go back to the items, top-k and sorts.

use crate::common::*;
use proptest::prelude::*;
use rand::RngExt;
use std::cmp::Reverse;
use std::convert::identity as same;
use std::fmt::Debug;
use warpline::AtomicView;
use warpline::prelude::*;
use warpline::{Error, Result, SortKey};

/// Up to several blocks, and past all that the emulator runs at once.
fn widths() -> impl Strategy<Value = usize> {
    prop_oneof![1..12usize, 12..300usize, 300..9000usize, 9000..50_000usize]
}

/// Offsets that cover `len` items, in segments of up to `longest`.
fn covering(len: usize, longest: usize, seed: u64) -> Vec<usize> {
    let lengths = random_below(len + 1, seed, longest as u32 + 1);
    let ends = serial_scan(lengths.into_iter().map(|length| length as usize), |a, b| a + b);
    [0].into_iter().chain(ends.into_iter().take_while(|&end| end < len)).chain([len]).collect()
}

type Map = (u32, u32);

fn second_term((item, fold): (Map, Map)) -> u32 {
    item.1 ^ fold.1
}

fn zip_folded<'a>(rows: impl Iterator<Item = &'a [Map]>) -> Vec<((Map, Map), u32)> {
    let zip = |row: &'a [Map]| {
        let fold = row.iter().copied().reduce(compose).unwrap_or_default();
        let sum = row.iter().map(|&item| second_term((item, fold))).fold(0, u32::wrapping_add);
        row.iter().map(move |&item| ((item, fold), sum))
    };
    rows.flat_map(zip).collect()
}

#[test]
fn items_get_their_chunks_folds() {
    check(32, (lengths(), widths(), 0..3usize, any::<u64>()), |device, &(len, width, skipped, seed)| {
        // Rows of whole vectors have no edges.
        let [len, width] = [len, width].map(|items| items.next_multiple_of(1 + seed as usize % 2));
        let maps = affine_maps(skipped + len, seed);
        let stored = device.upload(&maps)?;
        let folded = stored.slice(skipped..).iter().chunks(width).zip_fold(|map| map, compose);
        assert_items(folded.zip_fold(second_term, u32::wrapping_add), zip_folded(maps[skipped..].chunks(width)));
        Ok(())
    });
}

#[test]
fn chunks_can_be_replaced_in_place() {
    check(24, (lengths(), widths()), |device, &(len, width)| {
        let maps = affine_maps(len, 2);
        let (mut stored, finish) =
            (device.upload(&maps)?, |((map, fold), sum): ((Map, Map), u32)| compose(map, (fold.1, sum)));
        let folded = stored.in_place().chunks(width).zip_fold(|map| map, compose);
        folded.zip_fold(second_term, u32::wrapping_add).map(finish).write_back()?;
        assert_items(stored.iter(), zip_folded(maps.chunks(width)).into_iter().map(finish));
        Ok(())
    });
}

#[test]
fn effects_of_items_and_of_terms_happen_once() {
    type Counted = (u32, AtomicView<'static, u32>);
    fn count((item, calls): Counted) -> u32 {
        calls.fetch_add(0, 1);
        item
    }
    fn count_item(item: Counted) -> Counted {
        item.1.fetch_add(1, 1);
        item
    }
    on_devices(|device| {
        for (rows, width) in [(300, 3), (7, 100), (3, 1001)] {
            // A term takes no borrowed item, so only the view of a leaked vector can reach it.
            let calls = Box::leak(Box::new(device.upload(&[0u32; 2])?)).atomic();
            let counted = device.range(0..rows * width).with(calls).map(count_item);
            let by_rows = counted.clone().chunks(width as usize).zip_fold(count, u32::max);
            assert_eq!(by_rows.map(|(_, most)| most).min()?, Some(width - 1));
            let by_columns = counted.into_grid([width as usize, rows as usize]).columns().zip_fold(count, u32::max);
            assert_eq!(by_columns.map(|(_, most)| most).min()?, Some(rows * (width - 1)));
            let totals = device.range(0..2usize).with(calls).map(|(index, calls)| calls.load(index));
            assert_items(totals, [2 * rows * width; 2]);
        }
        Ok(())
    });
}

#[test]
fn items_get_their_segments_folds() {
    check(24, (lengths(), widths(), any::<u64>()), |device, &(len, longest, seed)| {
        let (maps, mut offsets) = (affine_maps(len, seed), covering(len, longest, seed));
        if seed % 3 > 0 {
            // Only rows that all have items are held.
            offsets.dedup();
        }
        let (stored, ends) = (device.upload(&maps)?, device.upload(&offsets)?);
        let folded = stored.iter().segments(&ends).zip_fold(|map| map, compose);
        let rows = offsets.windows(2).map(|ends| &maps[ends[0]..ends[1]]);
        assert_items(folded.zip_fold(second_term, u32::wrapping_add), zip_folded(rows));
        Ok(())
    });
}

#[test]
fn an_operator_sees_only_neighbours_among_narrow_items() {
    check(16, (lengths(), widths(), prop_oneof![Just(1), Just(8)]), |device, &(len, width, vector)| {
        let [len, width] = [len, width].map(|items: usize| items.next_multiple_of(vector));
        let indices = device.range(0..len as u32).map(|index| index as u16).collect()?;
        let spans = indices.iter().chunks(width).zip_fold(|index| Span::at(index.into()), Span::join);
        let want = (0..len).map(|index| (len.min(index / width * width + width) - index / width * width) as u16);
        assert_items(spans.map(|(_, span)| (span.end - span.start) as u16), want);
        Ok(())
    });
}

#[test]
fn each_chunk_is_folded_in_pairs_from_its_own_start() {
    check(40, (lengths(), widths(), 0..4usize, any::<u64>()), |device, &(len, width, skipped, seed)| {
        let [len, width] = [len, width].map(|items| items.next_multiple_of(1 + seed as usize % 2 * 3));
        let words = random_below(skipped + len, seed, u32::MAX);
        let (stored, rows) = (device.upload(&words)?, words[skipped..].chunks(width));
        let chunks = stored.slice(skipped..).iter().chunks(width);
        assert_items(chunks.clone().reduce(tangle), rows.clone().map(|row| Some(tangled_in_pairs(row))));
        let beside = rows.flat_map(|row| row.iter().copied().zip(std::iter::repeat(tangled_in_pairs(row))));
        assert_items(chunks.zip_fold(same, tangle), beside);
        Ok(())
    });
}

#[test]
fn equal_chunks_have_equal_scans_wherever_they_lie_and_however_many_they_are() {
    on_devices(|device| {
        for width in [1, 3, 8, 32, 33, 100, 1024, 1500, 8192, 8193, 20_001, 140_001] {
            let row = random_below(width, 1, u32::MAX);
            let scan = |len: usize, skipped: usize| {
                let stored = device.upload(&[&vec![0; skipped][..], &row.repeat(len.div_ceil(width))].concat())?;
                items(stored.slice(skipped..skipped + len).iter().chunks(width).inclusive_scan(tangle))
            };
            let (alone, rows) = (scan(width, 0)?, 2.max(20_000 / width));
            assert_same(&scan(rows * width, 1)?, &alone.repeat(rows));
            // The last chunk may be short.
            assert_same(&scan(width + width / 3, 0)?, &[alone, scan(width / 3, 0)?].concat());
        }
        Ok(())
    });
}

#[test]
fn equal_chunks_of_wide_items_give_equal_bits() {
    let add = |a: [f64; 17], b: [f64; 17]| std::array::from_fn(|i| a[i] + b[i]);
    on_devices(|device| {
        for width in [5, 77, 300] {
            let rows = |count: usize| {
                device.range(0..count * width).map(move |i| [1.0 / (i % width + 1) as f64; 17]).chunks(width)
            };
            assert_same(&items(rows(7).reduce(add))?, &items(rows(1).reduce(add))?.repeat(7));
            assert_same(&items(rows(7).inclusive_scan(add))?, &items(rows(1).inclusive_scan(add))?.repeat(7));
        }
        Ok(())
    });
}

#[test]
fn checking_offsets_changes_no_grouping() {
    check(16, (lengths(), prop_oneof![1..12usize, 12..200usize], any::<u64>()), |device, &(len, longest, seed)| {
        let words = device.upload(&random_below(len, seed, u32::MAX))?;
        let plain = device.upload(&covering(len, longest, seed))?;
        let checked = plain.iter().collect_offsets()?;
        let (these, those) = (words.iter().segments(&checked), words.iter().segments(&plain));
        assert_items(these.clone().reduce(tangle), items(those.clone().reduce(tangle))?);
        assert_items(these.clone().inclusive_scan(tangle), items(those.clone().inclusive_scan(tangle))?);
        assert_items(these.zip_fold(same, tangle), items(those.zip_fold(same, tangle))?);
        Ok(())
    });
}

#[test]
fn checked_offsets_spare_zip_fold_its_wait() {
    on_devices(|device| {
        let (words, mut beside) = (device.upload(&[1u32, 2, 3])?, device.upload(&[(0, 0); 3])?);
        // An empty segment sends the rows through a pass for each fold.
        for offsets in [&[0, 1, 3][..], &[0, 1, 1, 3]] {
            let rows = device.upload(offsets)?.iter().collect_offsets()?;
            let folded = words.iter().segments(&rows).zip_fold(same, tangle);
            beside.fill((0, 0))?;
            device.record(&mut beside, |beside, _| folded.clone().write_to(&mut **beside).map(drop))?.replay(1)?;
            assert_eq!(beside.to_vec()?, [(1, 1), (2, tangle(2, 3)), (3, tangle(2, 3))]);
        }
        let short = device.upload(&[1, 3])?.iter().collect_offsets()?;
        let error = items(words.iter().segments(&short).zip_fold(same, tangle)).unwrap_err();
        assert_eq!(error.to_string(), "every item needs a segment, but the offsets cover 2 of 3");
        Ok(())
    });
}

#[test]
fn a_panic_in_any_fold_is_an_error() {
    on_devices(|device| {
        let x = device.range(0..40_000u32).collect()?;
        for (width, stage) in [5, 700, 3000, 20_000].into_iter().flat_map(|width| [0, 1, 2].map(|stage| (width, stage)))
        {
            let pass = move |at: u32, x: u32| if at == stage && x == 33_333 { panic!() } else { x };
            let folded = x.iter().map(move |x| pass(0, x)).chunks(width).zip_fold(move |x| pass(1, x), u32::max);
            assert!(matches!(items(folded.zip_fold(move |(x, _)| pass(2, x), u32::min)), Err(Error::Panic { .. })));
        }
        Ok(())
    });
}

#[test]
fn segments_must_cover_the_items_that_get_folds() {
    on_devices(|device| {
        let (maps, offsets) = (device.upload(&affine_maps(9, 1))?, device.upload(&[1, 4, 8])?);
        let folded = maps.iter().segments(&offsets).zip_fold(|map| map, compose);
        let error = items(folded.zip_fold(second_term, u32::wrapping_add)).unwrap_err();
        assert_eq!(error.to_string(), "every item needs a segment, but the offsets cover 7 of 9");
        Ok(())
    });
}

fn top<'a, T: Ord + Copy + 'a>(rows: impl Iterator<Item = &'a [T]>, k: usize) -> Vec<Option<(usize, T)>> {
    let best = |row: &[T]| {
        let mut pairs = Vec::from_iter(row.iter().copied().enumerate());
        pairs.sort_by_key(|&(_, item)| Reverse(item));
        (0..k).map(move |rank| pairs.get(rank).copied())
    };
    rows.flat_map(best).collect()
}

/// Few values or many, in no order, rising or falling.
fn scores(len: usize, seed: u64) -> Vec<u32> {
    let mut scores = random_below(len, seed, [1, 5, u32::MAX][seed as usize % 3]);
    match seed / 3 % 4 {
        0 => scores.sort(),
        1 => scores.sort_by_key(|&score| Reverse(score)),
        _ => {}
    }
    scores
}

fn top_of_chunks<T: SortKey + Ord + Debug>(device: &Device, keys: &[T], width: usize, k: usize) -> Result<()> {
    assert_items(device.upload(keys)?.iter().chunks(width).top_k(k), top(keys.chunks(width), k));
    Ok(())
}

fn ks() -> impl Strategy<Value = usize> {
    prop_oneof![3 => 0..5usize, 3 => 5..70usize, 1 => 220..230usize]
}

#[test]
fn each_chunk_gives_its_greatest() {
    check(40, (lengths(), widths(), ks(), any::<u64>()), |device, &(len, width, k, seed)| {
        top_of_chunks(device, &scores(len.min(100 * width), seed), width, k)
    });
}

#[test]
fn short_chunks_give_their_greatest() {
    check(40, (0..3000usize, 1..600usize, 1..66usize, any::<u64>()), |device, &(len, width, k, seed)| {
        let (keys, width) = (scores(len, seed), width.div_ceil(1 + seed as usize % 2 * 20));
        top_of_chunks(device, &keys, width, k)?;
        top_of_chunks(device, &Vec::from_iter(keys.into_iter().map(|key| (key, key as i16))), width, k)
    });
}

#[test]
fn long_rows_give_many_of_their_greatest() {
    check(16, (4000..20_000usize, 225..260usize, any::<u64>()), |device, &(width, k, seed)| {
        let keys = scores(3 * width - 100, seed);
        top_of_chunks(device, &keys, width, k)?;
        let offsets = [7, 7, 100, width + 1, 3 * width - 200];
        let (stored, ends) =
            (device.upload(&[keys.clone(), vec![u32::MAX; 3 * width]].concat())?, device.upload(&offsets)?);
        assert_items(
            stored.iter().segments(&ends).top_k(k),
            top(offsets.windows(2).map(|ends| &keys[ends[0]..ends[1]]), k),
        );
        Ok(())
    });
}

#[test]
fn the_best_of_many_pieces_are_joined_in_rounds() {
    on_devices(|device| {
        let keys = random_below(40_000, 3, 3000);
        // Few multiprocessors join few lists at a time, so these segments end in different rounds.
        let offsets = [5, 2500, 2600, 8000, 39_990];
        let (stored, ends) = (device.upload(&keys)?, device.upload(&offsets)?);
        for k in [20, 33] {
            let want = top(offsets.windows(2).map(|ends| &keys[ends[0]..ends[1]]), k);
            assert_items(stored.iter().segments(&ends).top_k(k), want);
            top_of_chunks(device, &keys, 40_000, k)?;
            top_of_chunks(device, &keys, 17_000, k)?;
        }
        Ok(())
    });
}

#[test]
fn each_segment_gives_its_greatest() {
    check(24, (lengths(), widths(), ks(), any::<u64>()), |device, &(len, longest, k, seed)| {
        let len = len.min(50 * longest);
        let keys = Vec::from_iter(scores(len + 9, seed).into_iter().map(|score| (score as i32, score as u16)));
        let offsets = Vec::from_iter(covering(len, longest, seed).into_iter().map(|offset| offset + 3));
        let (stored, ends) = (device.upload(&keys)?, device.upload(&offsets)?);
        assert_items(
            stored.iter().segments(&ends).top_k(k),
            top(offsets.windows(2).map(|ends| &keys[ends[0]..ends[1]]), k),
        );
        Ok(())
    });
}

#[test]
fn keys_of_top_k_may_have_any_size() {
    on_devices(|device| {
        top_of_chunks(device, &random(9000, 1, |generator| generator.random::<i8>()), 2500, 40)?;
        top_of_chunks(device, &random(9000, 2, |generator| generator.random::<u128>()), 2500, 40)
    });
}

#[test]
fn rows_are_sorted_by_key_and_with_values() {
    check(12, (lengths(), widths(), any::<u64>()), |device, &(len, width, seed)| {
        let mut pairs = Vec::from_iter(random_below(len, seed, 50).into_iter().zip(0u64..));
        let (mut whole, offsets) = (device.upload(&pairs)?, covering(len, width, seed));
        let (mut keys, mut values) = whole.iter().unzip()?;
        keys.segments_mut(&device.upload(&offsets)?).sort_with(&mut values)?;
        let mut by_segments = pairs.clone();
        offsets.windows(2).for_each(|ends| by_segments[ends[0]..ends[1]].sort_by_key(|pair| pair.0));
        assert_items(keys.iter().zip(&values), by_segments);

        whole.chunks_mut(width).sort_by_key(|pair| Reverse(pair.0))?;
        pairs.chunks_mut(width).for_each(|row| row.sort_by_key(|pair| Reverse(pair.0)));
        assert_items(whole.iter(), pairs);

        let mut want = keys.to_vec()?;
        keys.chunks_mut(width).sort()?;
        want.chunks_mut(width).for_each(<[_]>::sort);
        assert_items(keys.iter(), want);
        Ok(())
    });
}

#[test]
fn bad_rows_leave_the_items_as_they_were() {
    on_devices(|device| {
        let (mut keys, mut values) = (device.upload(&[3u32, 1, 2])?, device.upload(&[7u64, 8, 9])?);
        let error = keys.segments_mut(&device.upload(&[0, 4])?).sort_with(&mut values).unwrap_err();
        assert!(matches!(error, Error::OffsetPastEnd { offset: 4, len: 3, .. }));
        assert!(matches!(keys.chunks_mut(2).sort_with(values.slice_mut(1..)), Err(Error::LengthMismatch { .. })));
        assert_eq!(keys.chunks_mut(0).sort().unwrap_err().to_string(), "the chunk size must not be 0");
        assert_items(keys.iter().zip(&values), [(3, 7), (1, 8), (2, 9)]);
        Ok(())
    });
}
