use crate::data::*;
use warpline::DeviceKind;
use warpline_team::Result;
use warpline_team::prelude::*;

fn check_sort(team: &Team, layout: Layout, whole: &[Pair]) -> Result<()> {
    let mut own = layout.upload(team, whole)?;
    team.sort_by_key(&mut own, key)?;
    // Each value is its pair's index, so this is the stable order.
    assert!(own.to_vec()? == sorted(whole.iter().copied())[team.share(whole.len())], "{layout:?}");
    Ok(())
}

pub fn a_sort_is_stable_and_balanced(team: &Team) -> Result<()> {
    for keys in [1, 3, u32::MAX] {
        LAYOUTS.iter().try_for_each(|&layout| check_sort(team, layout, &pairs(3001, keys)))?;
    }
    [0, 1, 7].iter().try_for_each(|&len| check_sort(team, Layout::Skewed, &pairs(len, 3)))?;
    check_sort(team, Layout::Even, &(0..3001).map(|index| (5000 - index, index)).collect::<Vec<_>>())
}

/// The inputs are long enough for the search for the cuts to take three rounds.
pub fn a_sort_sends_only_what_must_move(team: &Team) -> Result<()> {
    if team.all_gather_host(&[team.device()?.kind() == DeviceKind::Emulator])?.concat().contains(&true) {
        return Ok(());
    }
    let whole = pairs(100_000 * team.size() as u32, u32::MAX);
    let expected = sorted(whole.iter().copied());
    let (indices, keys) = (team.share(whole.len()), Vec::from_iter(whole.iter().copied().map(key)));
    let arriving = expected[indices.clone()].iter().filter(|&&(_, index)| !indices.contains(&(index as usize))).count();
    let must_move = size_of::<u32>() * team.all_gather_host(&[arriving])?.concat().iter().sum::<usize>();

    let mut own = team.device()?.upload(&keys[indices.clone()])?;
    let ((), sent) = bytes_sent(team, || team.sort(&mut own))?;
    assert!(own.to_vec()?.into_iter().eq(expected[indices].iter().copied().map(key)));
    assert!((must_move..=must_move * 105 / 100).contains(&sent), "{sent} bytes for {must_move}");
    let ((), sent_again) = bytes_sent(team, || team.sort(&mut own))?;
    assert!(sent_again <= must_move / 20, "{sent_again} bytes for sorted items");
    Ok(())
}
