//! Texts and lists are values: closures read them as `str`s and slices, and they are cut, compared, sorted and copied.

use crate::common::*;
use rand::RngExt;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use warpline::prelude::*;
use warpline::{DeviceLists, DeviceString, DeviceTexts, Error, Text};

/// Seeded texts of up to `longest` characters. They are few, and one is NUL, so texts share starts and differ by padding.
fn words(count: usize, longest: usize, seed: u64) -> Vec<String> {
    const CHARACTERS: [char; 8] = ['a', 'a', 'a', 'b', '\0', ';', 'é', '🦀'];
    random(count, seed, |generator| {
        let len = generator.random_range(0..=longest);
        (0..len).map(|_| CHARACTERS[generator.random_range(0..CHARACTERS.len())]).collect()
    })
}

fn stable_order<T: Ord>(items: &[T]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..items.len());
    order.sort_by_key(|&index| &items[index]);
    order
}

#[test]
fn a_closure_uses_a_text_as_a_str() {
    fn facts(text: &str) -> (usize, Option<usize>, bool, Option<i32>, Option<u32>, usize) {
        let number = text.trim().parse().ok();
        let float = text.parse::<f32>().ok().map(f32::to_bits);
        (text.chars().count(), text.rfind('é'), text.starts_with("aa"), number, float, text.split(';').count())
    }
    on_devices(|device| {
        let host = [words(300, 30, 1), ["-12", " 7 ", "0.1", "1e400", "99999999999"].map(String::from).into()].concat();
        assert_items(device.upload_texts(&host)?.iter().map(|text| facts(&text)), host.iter().map(|text| facts(text)));
        Ok(())
    });
}

#[test]
fn texts_compare_and_split_as_strs_do_at_any_address() {
    check(12, (1..600usize, 0..24usize, 0..70usize), |device, &(count, longest, common)| {
        let host = Vec::from_iter(words(count + 1, longest, 2).iter().map(|word| "x".repeat(common) + word));
        let texts = device.upload_texts(&host)?;
        for delimiter in [';', '\0', 'é'] {
            let got = texts.iter().take(count).zip(texts.iter().skip(1)).map(move |(a, b)| {
                let halves = a.split_once(delimiter).map(|(left, right)| (left.len(), right.chars().next()));
                (a.cmp(&b), a < b, a == b, a == "a", halves)
            });
            let want = host.iter().zip(&host[1..]).map(|(a, b)| {
                let halves = a.split_once(delimiter).map(|(left, right)| (left.len(), right.chars().next()));
                (a.cmp(b), a < b, a == b, a == "a", halves)
            });
            assert_items(got, want);
        }
        Ok(())
    });
}

#[test]
fn a_part_must_lie_in_its_text_and_keep_characters_whole() {
    on_devices(|device| {
        let texts = device.upload_texts([" né ", "other"])?;
        let cut = |own: usize, start: usize, end: usize| {
            let parts = device.repeat((), 1).with(&texts).map(move |((), texts)| {
                let part = texts.get(0).unwrap().slice(start..end);
                texts.get(own).unwrap().slice_ref(part.trim())
            });
            parts.collect_owned()?.to_vec()
        };
        assert_eq!(cut(0, 0, 5)?, ["né"]);
        assert_eq!(cut(1, 0, 1)?, [""]);
        for (own, start, end) in [(1, 0, 5), (2, 0, 5), (0, 0, 3), (0, 0, 6), (0, 2, 1), (0, usize::MAX, usize::MAX)] {
            assert!(matches!(cut(own, start, end), Err(Error::Panic { .. })), "{own}: {start}..{end}");
        }
        Ok(())
    });
}

#[test]
fn a_string_is_cut_as_a_str_is() {
    let pieces =
        |len, seed| random(len, seed, |generator| ["\n", "\r", "\r\n", "é", "abcde"][generator.random_range(0..5)]);
    let edges = ["", "\n", "\r", "a", "a\r", "\r\n"].map(String::from);
    let whole_words = [31, 32, 33, 1023, 1024, 4096].into_iter().flat_map(|len| ["a".repeat(len), "\n".repeat(len)]);
    let cases =
        Vec::from_iter(edges.into_iter().chain(whole_words).chain([40, 700, 9000].map(|len| pieces(len, 3).concat())));
    on_devices(|device| {
        for host in &cases {
            let string = device.upload_str(host)?;
            assert_eq!(string.lines().collect_owned()?.to_vec()?, Vec::from_iter(host.lines()));
            assert_eq!(string.split('\n').collect_owned()?.to_vec()?, Vec::from_iter(host.split('\n')));
        }
        assert!(matches!(device.upload_str("é")?.split('é').collect_owned(), Err(Error::InvalidArgument { .. })));
        Ok(())
    });
}

#[test]
fn bad_utf8_is_an_error_at_the_place_that_std_names() {
    const FAULTS: [&[u8]; 8] = [
        b"",
        b"\x80",
        b"\xC3",
        b"\xC0\xAF",
        b"\xED\xA0\x80",
        b"\xF0\x9F\xA6",
        b"\xF4\x90\x80\x80",
        b"\x80\x80\x80\x80\x80",
    ];
    on_devices(|device| {
        for (fault, filler) in FAULTS.into_iter().flat_map(|fault| ["a", "🦀"].map(|filler| (fault, filler))) {
            for (before, after) in (24..30).flat_map(|before| [(before, 0), (before, 9)]) {
                let host =
                    ["a".repeat(before).as_bytes(), "🦀".as_bytes(), fault, filler.repeat(after).as_bytes()].concat();
                let bytes = Arc::new(device.upload(&host)?);
                let got = match DeviceString::from_utf8(bytes.clone()) {
                    Err(Error::InvalidUtf8 { position, .. }) => Some(position),
                    other => other.map(|_| None)?,
                };
                assert_eq!(got, str::from_utf8(&host).err().map(|error| error.valid_up_to()), "{host:?}");
                assert_eq!(bytes.to_vec()?, host);
            }
        }
        assert!(DeviceString::from_utf8(device.upload(&[])?)?.is_empty());
        Ok(())
    });
}

#[test]
fn offsets_are_checked_once() {
    on_devices(|device| {
        let texts = |bytes: &[u8], offsets: &[usize]| {
            DeviceTexts::from_utf8(DeviceLists::new(device.upload(bytes)?, &device.upload(offsets)?)?)?.to_vec()
        };
        let bytes = "aéb".as_bytes();
        assert_eq!(texts(bytes, &[1, 1, 3])?, ["", "é"]);
        assert!(texts(bytes, &[4])?.is_empty());
        assert!(matches!(texts(bytes, &[]), Err(Error::InvalidArgument { .. })));
        assert!(matches!(texts(bytes, &[0, 3, 1]), Err(Error::OffsetsDecrease { position: 2, .. })));
        assert!(matches!(texts(bytes, &[0, usize::MAX]), Err(Error::OffsetPastEnd { len: 4, .. })));
        assert!(matches!(texts(bytes, &[0, 2, 4]), Err(Error::OffsetInsideCharacter { offset: 2, .. })));
        assert!(matches!(texts(b"ab\xFF", &[0, 3]), Err(Error::InvalidUtf8 { position: 2, .. })));
        Ok(())
    });
}

#[test]
fn texts_are_gathered_whatever_their_lengths() {
    check(6, (0..3000usize, 0..12usize), |device, &(count, longest)| {
        let host = [vec!["é".repeat(2500)], words(50, longest, 4)].concat();
        let empty = host.iter().position(String::is_empty).unwrap_or(1);
        let picks = random_below(count, 5, 500).into_iter().map(|pick| if pick > 50 { empty } else { pick as usize });
        let picks = Vec::from_iter(picks.chain(1..host.len()));
        let texts = device.upload_texts(&host)?;
        let take = |picks: &[usize]| texts.iter().gather(&device.upload(picks)?).collect_owned()?.to_vec();
        assert_same(&take(&picks)?, &Vec::from_iter(picks.iter().map(|&pick| host[pick].clone())));
        assert!(take(&[])?.is_empty());
        assert!(matches!(take(&[0, usize::MAX]), Err(Error::GatherOutOfRange { index: usize::MAX, .. })));
        Ok(())
    });
}

#[test]
fn texts_are_sorted_stably_however_long_their_common_starts() {
    on_devices(|device| {
        let plain = [(0, 0, 1, 0), (1, 3, 1, 0), (300, 9, 1, 0), (9000, 24, 1, 0)];
        let tied = [(2500, 0, 2, 3), (5000, 4, 700, 7), (2100, 3, 2, 30)];
        for (count, longest, starts, repeats) in plain.into_iter().chain(tied) {
            let start = |row: usize| format!("{:03}", row % starts).repeat(repeats);
            let host = Vec::from_iter(words(count, longest, 6).iter().enumerate().map(|(row, word)| start(row) + word));
            let mut texts = device.upload_texts(&host)?;
            let order = stable_order(&host);
            assert_same(&texts.argsort()?.to_vec()?, &order);
            texts.sort()?;
            assert_same(&texts.to_vec()?, &Vec::from_iter(order.iter().map(|&row| host[row].clone())));
        }
        Ok(())
    });
}

#[test]
fn lists_of_numbers_are_values_too() {
    let list = |generator: &mut rand::rngs::SmallRng| {
        let len = generator.random_range(0..7);
        Vec::from_iter((0..len).map(|_| [i32::MIN, -1, 0, 256][generator.random_range(0..4)]))
    };
    let host = random(9000, 7, list);
    on_devices(|device| {
        let mut lists = device.upload_lists(&host)?;
        let got = lists.iter().enumerate().with(&lists).map(|((row, list), all)| {
            let other = all.get(row / 2).unwrap();
            (
                list.cmp(&other),
                list == other,
                list.starts_with(&all[row / 2]),
                list.slice(..list.len() / 2).contains(&0),
            )
        });
        let want = host.iter().enumerate().map(|(row, list)| {
            let other = &host[row / 2];
            (list.cmp(other), list == other, list.starts_with(other), list[..list.len() / 2].contains(&0))
        });
        assert_items(got, want);
        let order = stable_order(&host);
        assert_same(&lists.argsort()?.to_vec()?, &order);
        lists.sort()?;
        assert_same(&lists.to_vec()?, &Vec::from_iter(order.iter().map(|&row| host[row].clone())));
        Ok(())
    });
}

#[test]
fn texts_are_keys_of_folds_alone_and_beside_other_fields() {
    check(4, (0..20_000usize, 0..10usize), |device, &(count, longest)| {
        let host = words(count, longest, 10);
        let texts = device.upload_texts(&host)?;
        let mut want = BTreeMap::new();
        for (row, word) in host.iter().enumerate() {
            *want.entry((word.clone(), row % 2 == 0)).or_default() += row;
        }
        let sums = texts.iter().enumerate().map(|(row, text)| ((text, row % 2 == 0), row)).by_key().sum();
        let (keys, rest) = sums.map(|((text, is_even), sum)| (text, (is_even, sum))).unzip_owned()?;
        let got = keys.to_vec()?.into_iter().zip(rest.to_vec()?).map(|(key, (is_even, sum))| ((key, is_even), sum));
        let mut got = Vec::from_iter(got);
        got.sort();
        assert_same(&got, &Vec::from_iter(want));
        Ok(())
    });
}

#[test]
fn adjacent_equal_texts_are_runs() {
    check(4, (0..5000usize, 0..3usize), |device, &(count, longest)| {
        let host = words(count, longest, 11);
        let texts = device.upload_texts(&host)?;
        let (keys, lengths) = device.repeat(1usize, count).runs(&texts).sum().unzip_owned()?;
        let runs = host.chunk_by(String::eq);
        assert_same(&keys.to_vec()?, &Vec::from_iter(runs.clone().map(|run| run[0].clone())));
        assert_same(&lengths.to_vec()?, &Vec::from_iter(runs.map(<[String]>::len)));
        Ok(())
    });
}

#[test]
fn similar_texts_seldom_hash_alike() {
    on_devices(|device| {
        let texts = device
            .upload_texts((0..20_000).map(|i| format!("{:0>8}{:0>8}{}", i % 100, i / 400, "\0".repeat(i / 100 % 4))))?;
        let hashes = texts.iter().map(|text| BuildHasherDefault::<DefaultHasher>::new().hash_one(text));
        assert_eq!(HashSet::<u64>::from_iter(items(hashes)?).len(), texts.len());
        Ok(())
    });
}

#[test]
fn a_dictionary_outlives_its_source_and_finds_texts_from_elsewhere() {
    check(4, (0..3000usize, 0..10usize), |device, &(count, longest)| {
        let (host, queries) = (words(count, longest, 8), words(500, longest, 9));
        let mut codes = HashMap::new();
        let mut keys = Vec::new();
        for word in &host {
            codes.entry(word).or_insert_with(|| {
                keys.push(word.clone());
                keys.len() - 1
            });
        }
        let dictionary = device.upload_texts(&host)?.iter().collect_dictionary()?;
        assert_same(&dictionary.keys().to_vec()?, &keys);
        let texts = device.upload_texts(&queries)?;
        let found = texts.iter().with(&dictionary).map(|(query, dictionary)| dictionary.get(query));
        assert_items(found, queries.iter().map(|query| codes.get(query).copied()));
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_string_may_pass_32_bits() {
    const LEN: usize = (1 << 32) + 5000;
    if is_small_run() {
        return;
    }
    on_gpu(|device| {
        let byte = |at: usize| if at % 100 == 99 { b'\n' } else { b'a' + (at / 100 % 26) as u8 };
        let mut bytes = Arc::new(device.range(0..LEN).map(byte).collect()?);
        let lines = DeviceString::from_utf8(bytes.clone())?.split('\0').collect_owned()?;
        assert_eq!(lines.as_bytes().values().slice(LEN - 300..).to_vec()?, Vec::from_iter((LEN - 300..LEN).map(byte)));
        drop(lines);

        let lines = DeviceString::from_utf8(bytes.clone())?.lines().collect_owned()?;
        assert_eq!(lines.len(), LEN.div_ceil(100));
        let last = lines.iter().gather(&device.upload(&[LEN / 100])?).collect_owned()?;
        assert_eq!(last.as_bytes().to_vec()?, [vec![byte(LEN - 1); LEN % 100]]);

        Arc::get_mut(&mut bytes).unwrap().slice_mut(LEN - 2..).copy_from_host(b"\xFFa")?;
        assert!(
            matches!(DeviceString::from_utf8(bytes), Err(Error::InvalidUtf8 { position, .. }) if position == LEN - 2)
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn the_host_cannot_read_a_text_of_a_gpu() {
    on_gpu(|device| {
        let texts: &'static _ = Box::leak(Box::new(device.upload_texts(["fig"])?));
        let text: Text<'static> = texts.iter().get(0)?;
        assert!(std::panic::catch_unwind(move || text.starts_with('f')).is_err());
        assert!(matches!(Device::cpu().repeat(text, 1).collect_owned(), Err(Error::Panic { .. })));
        Ok(())
    });
}
