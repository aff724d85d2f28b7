use crate::data::*;
use std::cmp::Reverse;
use warpline_team::Result;
use warpline_team::prelude::*;

pub fn folds_keep_rank_order(team: &Team) -> Result<()> {
    on_pairs(team, 40, |whole, _, own| {
        let (maps, keys) = (|| whole.iter().copied().map(affine), || whole.iter().copied().map(key));
        assert_eq!(own.iter().map(affine).across(team).reduce(then)?, maps().reduce(then));
        assert_eq!(own.iter().map(affine).across(team).fold(FIRST, then)?, maps().fold(FIRST, then));
        assert_eq!(own.iter().map(key).across(team).sum()?, keys().sum());
        assert_eq!(own.iter().map(key).across(team).min()?, keys().min());
        assert_eq!(own.iter().map(key).across(team).max()?, keys().max());
        assert_eq!(own.iter().across(team).count()?, whole.len());
        assert_eq!(own.iter().across(team).min_by_key(key)?, whole.iter().copied().min_by_key(|&pair| key(pair)));
        assert_eq!(own.iter().across(team).max_by_key(key)?, whole.iter().copied().max_by_key(|&pair| key(pair)));
        let sign = |(key, _): Pair| 1 - 2 * (key as i32 % 2);
        assert_eq!(own.iter().map(sign).across(team).product()?, whole.iter().copied().map(sign).product());
        assert_eq!(own.iter().across(team).any(|(_, index)| index == 1000)?, whole.len() > 1000);
        assert_eq!(own.iter().across(team).all(|(_, index)| index != 1000)?, whole.len() <= 1000);
        Ok(())
    })
}

pub fn float_sums_repeat_on_every_rank(team: &Team) -> Result<()> {
    let whole: Vec<f32> = pairs(5000, 1000).iter().map(|&(key, _)| 1.0 / (key + 1) as f32).collect();
    let own = Layout::Skewed.upload(team, &whole)?;
    let sums = [own.iter().across(team).sum()?, own.iter().across(team).sum()?];
    assert!(team.all_gather_host(&sums)?.concat().iter().all(|sum| sum.to_bits() == sums[0].to_bits()));
    assert!((f64::from(sums[0]) / whole.iter().copied().map(f64::from).sum::<f64>() - 1.0).abs() < 1e-5);
    Ok(())
}

pub fn scans_carry_over_ranks(team: &Team) -> Result<()> {
    on_pairs(team, 40, |whole, indices, own| {
        let scan = |first: Option<Affine>| {
            let mut results = Vec::from_iter(first);
            for &pair in whole {
                results.push(results.last().map_or(affine(pair), |&so_far| then(so_far, affine(pair))));
            }
            results[indices.clone()].to_vec()
        };
        assert_eq!(own.iter().map(affine).across(team).inclusive_scan(then)?.to_vec()?, scan(None));
        assert_eq!(own.iter().map(affine).across(team).exclusive_scan(FIRST, then)?.to_vec()?, scan(Some(FIRST)));
        let numbered = own.iter().across(team).enumerate()?.collect()?.to_vec()?;
        assert_eq!(numbered, indices.clone().map(|index| (index, whole[index])).collect::<Vec<_>>());
        Ok(())
    })
}

pub fn top_k_has_whole_indices(team: &Team) -> Result<()> {
    on_pairs(team, 40, |whole, _, own| {
        let mut ranked: Vec<(usize, u32)> = whole.iter().copied().map(key).enumerate().collect();
        ranked.sort_by_key(|&(_, key)| Reverse(key));
        for k in [0, 90] {
            assert_eq!(own.iter().map(key).across(team).top_k(k)?.to_vec()?, ranked[..k.min(whole.len())]);
        }
        Ok(())
    })
}

pub fn groups_and_histograms_cover_all_ranks(team: &Team) -> Result<()> {
    // The last group is empty, and some ranks of a large team combine no group.
    const GROUPS: usize = 7;
    on_pairs(team, 6, |whole, _, own| {
        let groups: Vec<Vec<Pair>> = (0..GROUPS as u32)
            .map(|group| whole.iter().copied().filter(|&pair| key(pair) == group).collect())
            .collect();
        let maps = || groups.iter().map(|group| group.iter().copied().map(affine));
        let own_maps = || own.iter().map(|pair| (key(pair) as usize, affine(pair))).across(team).groups(GROUPS);
        assert_eq!(own_maps().reduce(then)?.to_vec()?, Vec::from_iter(maps().map(|maps| maps.reduce(then))));
        assert_eq!(own_maps().fold(FIRST, then)?.to_vec()?, Vec::from_iter(maps().map(|maps| maps.fold(FIRST, then))));

        let indices = || groups.iter().map(|group| group.iter().map(|&(_, index)| index));
        let own_indices = || own.iter().map(|(key, index)| (key as usize, index)).across(team).groups(GROUPS);
        assert_eq!(own_indices().sum()?.to_vec()?, Vec::from_iter(indices().map(Iterator::sum::<u32>)));
        assert_eq!(own_indices().max()?.to_vec()?, Vec::from_iter(indices().map(Iterator::max)));

        let (counts, keys) = (Vec::from_iter(groups.iter().map(Vec::len)), own.iter().map(key));
        assert_eq!(own_indices().count()?.to_vec()?, counts);
        assert_eq!(keys.clone().widen().across(team).histogram(GROUPS)?.to_vec()?, counts);
        assert_eq!(keys.clone().across(team).histogram_even(0..GROUPS as u32, GROUPS)?.to_vec()?, counts);
        let edges = team.device()?.range(0..GROUPS as u32 + 1);
        assert_eq!(keys.across(team).histogram_edges(edges)?.to_vec()?, counts);
        Ok(())
    })
}
