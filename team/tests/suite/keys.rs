use crate::data::*;
use std::collections::{BTreeMap, BTreeSet};
use warpline_team::Result;
use warpline_team::prelude::*;

pub fn a_shuffle_keeps_order_and_sends_only_what_must_move(team: &Team) -> Result<()> {
    let size = team.size();
    on_pairs(team, 40, |whole, _, own| {
        let arrived = own.iter().across(team).send_to(move |(key, _)| key as usize % size)?.to_vec()?;
        assert_eq!(
            arrived,
            Vec::from_iter(whole.iter().copied().filter(|&pair| key(pair) as usize % size == team.rank()))
        );
        Ok(())
    })?;

    // Keys that differ only in their high bits must spread evenly too.
    let whole: Vec<Pair> = (0..4000 * size as u32).map(|index| (index << 16, index)).collect();
    let (indices, own) = (Layout::Even.own(team, whole.len()), Layout::Even.upload(team, &whole)?);
    let (arrived, sent) = bytes_sent(team, || own.iter().across(team).shuffle_by_key(key))?;
    assert_eq!(all_sorted(team, &arrived)?, whole);
    let arrived = arrived.to_vec()?;
    assert!(arrived.is_sorted() && (3600..4400).contains(&arrived.len()), "{} items arrived", arrived.len());
    let from_others = arrived.iter().filter(|&&(_, index)| !indices.contains(&(index as usize))).count();
    let must_move = size_of::<Pair>() * team.all_gather_host(&[from_others])?.concat().iter().sum::<usize>();
    assert!((must_move..=must_move * 105 / 100).contains(&sent), "{sent} bytes for {must_move}");
    Ok(())
}

pub fn each_key_ends_on_one_rank(team: &Team) -> Result<()> {
    on_pairs(team, 300, |whole, _, own| {
        let mut groups = BTreeMap::<u32, Vec<u32>>::new();
        whole.iter().for_each(|&(key, index)| groups.entry(key).or_default().push(index));
        let each = |result: fn(&[u32]) -> u32| Vec::from_iter(groups.iter().map(|(&key, group)| (key, result(group))));

        let by_key = || own.iter().across(team).by_key();
        assert_eq!(all_sorted(team, &by_key().reduce(|_, last| last)?)?, each(|group| group[group.len() - 1]));
        assert_eq!(all_sorted(team, &by_key().sum()?)?, each(|group| group.iter().sum()));
        assert_eq!(
            all_sorted(team, &by_key().count()?)?,
            Vec::from_iter(groups.iter().map(|(&key, group)| (key, group.len())))
        );
        assert_eq!(all_sorted(team, &own.iter().across(team).distinct_by_key(key)?)?, each(|group| group[0]));
        assert_eq!(
            all_sorted(team, &own.iter().map(key).across(team).distinct()?)?,
            Vec::from_iter(groups.keys().copied())
        );
        Ok(())
    })
}

pub fn joins_match_across_ranks(team: &Team) -> Result<()> {
    // The sizes make a join shuffle both sides, copy the right, copy the left, and meet an empty side.
    for (left_len, right_len, layout) in
        [(400, 300, Layout::Skewed), (900, 20, Layout::Gaps), (20, 900, Layout::Even), (50, 0, Layout::OneRank)]
    {
        let (left, right) = (pairs(left_len, 200), pairs(right_len, 230));
        let (own_left, own_right) = (layout.upload(team, &left)?, Layout::Even.upload(team, &right)?);
        let keys_of = |side: &[Pair]| BTreeSet::from_iter(side.iter().copied().map(key));
        let (left_keys, right_keys) = (keys_of(&left), keys_of(&right));
        let (matched, unmatched): (Vec<Pair>, Vec<Pair>) = left.iter().partition(|(key, _)| right_keys.contains(key));
        let matches = |&(key, item): &Pair| {
            right.iter().filter(move |other| other.0 == key).map(move |other| (key, item, other.1))
        };
        let inner = sorted(left.iter().flat_map(matches));
        let outer = inner.iter().map(|&(key, item, value)| (key, item, Some(value)));
        let outer = sorted(outer.chain(unmatched.iter().map(|&(key, item)| (key, item, None))));
        let only_right =
            right.iter().filter(|(key, _)| !left_keys.contains(key)).map(|&(key, value)| (key, None, Some(value)));
        let full = sorted(outer.iter().map(|&(key, item, value)| (key, Some(item), value)).chain(only_right));

        let across = || own_left.iter().across(team);
        assert_eq!(all_sorted(team, &across().inner_join(own_right.iter())?)?, inner);
        assert_eq!(all_sorted(team, &across().left_join(own_right.iter())?)?, outer);
        assert_eq!(all_sorted(team, &across().full_join(own_right.iter())?)?, full);
        assert_eq!(all_sorted(team, &across().semi_join(own_right.iter().map(key))?)?, sorted(matched));
        assert_eq!(all_sorted(team, &across().anti_join(own_right.iter().map(key))?)?, sorted(unmatched));
    }
    Ok(())
}

pub fn a_join_copies_a_small_side(team: &Team) -> Result<()> {
    let (large, small) =
        (Layout::Even.upload(team, &pairs(20_000, 5000))?, Layout::Even.upload(team, &pairs(50, 5000))?);
    let tenth_of_large = 2000 * size_of::<Pair>();
    assert!(bytes_sent(team, || large.iter().across(team).inner_join(small.iter()))?.1 < tenth_of_large);
    assert!(bytes_sent(team, || small.iter().across(team).inner_join(large.iter()))?.1 < tenth_of_large);
    Ok(())
}
