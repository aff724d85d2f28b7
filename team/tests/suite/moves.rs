use crate::data::*;
use warpline_team::Result;
use warpline_team::prelude::*;

pub fn vectors_move_in_order(team: &Team) -> Result<()> {
    let last = team.size() - 1;
    on_pairs(team, 40, |whole, _, own| {
        assert_eq!(team.all_gather(own)?.to_vec()?, whole);
        assert_eq!(team.rebalance(own)?.to_vec()?, whole[team.share(whole.len())]);
        let gathered = team.gather_to(last, own)?;
        assert_eq!(gathered.to_vec()?, if team.rank() == last { whole } else { &[] });
        assert_eq!(team.broadcast(last, if team.rank() == last { &gathered } else { own })?.to_vec()?, whole);
        Ok(())
    })?;

    let map_of = |rank: usize, index: u32| affine((rank as u32, index));
    let own = team.device()?.upload(&Vec::from_iter((0..11).map(|index| map_of(team.rank(), index))))?;
    let expected = (0..11).filter_map(|index| (0..team.size()).map(|rank| map_of(rank, index)).reduce(then));
    assert_eq!(team.all_reduce(&own, then)?.to_vec()?, Vec::from_iter(expected));

    // The last rank's list takes several rounds in a team that has only NCCL.
    let list_of = |rank: usize| pairs(if rank == last { 300_000 } else { rank as u32 }, 9);
    assert!(team.all_gather_host(&list_of(team.rank()))? == Vec::from_iter((0..team.size()).map(list_of)));
    Ok(())
}

pub fn a_vector_copies_between_devices(team: &Team) -> Result<()> {
    let (device, whole) = (team.device()?, pairs(1000, 40));
    for other in [Device::cpu(), Device::emulator(0), device.new_stream()?] {
        let copy = device.upload(&whole)?.slice(1..).to_device(&other)?;
        assert_eq!(copy.device().kind(), other.kind());
        assert_eq!(copy.to_device(&device)?.to_vec()?, whole[1..]);
        assert!(copy.slice(..0).to_device(&device)?.is_empty());
    }
    let mut failed = device.upload(&whole)?;
    failed.update(|(key, index)| (key / index, index))?;
    assert!(matches!(failed.to_device(&Device::cpu()), Err(warpline::Error::Panic { .. })));
    Ok(())
}
