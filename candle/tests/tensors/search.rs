use crate::*;
use std::collections::BTreeMap;
use warpline_candle::{Side, nonzero, searchsorted, unique};

#[test]
fn nonzero_lists_positions_in_row_major_order() -> Result<()> {
    let x = scattered((11, 5, 7))?.relu()?.transpose(0, 2)?;
    let kept = (0u32..).zip(elements::<f32>(&x)?).filter(|&(_, value)| value != 0.0);
    let expected: Vec<_> = kept.map(|(i, _)| vec![i / 55, i / 11 % 5, i % 11]).collect();
    assert_eq!(nonzero::<f32>(&x)?.to_vec2::<u32>()?, expected);

    assert_eq!(elements::<u32>(&nonzero::<f32>(&Tensor::new(&[-0.0, f32::NAN, 0.0], &DEVICE)?)?)?, [1]);
    assert_eq!(nonzero::<f32>(&x.zeros_like()?)?.dims(), [0, 3]);
    assert_eq!(nonzero::<f32>(&scattered((2, 0))?)?.dims(), [0, 2]);
    assert_eq!(nonzero::<f32>(&Tensor::new(1f32, &DEVICE)?)?.dims(), [1, 0]);
    Ok(())
}

#[test]
fn unique_counts_each_value() -> Result<()> {
    let x = scattered((30, 40))?.narrow(1, 3, 20)?;
    let mut expected = BTreeMap::new();
    for value in elements::<f32>(&x)? {
        *expected.entry(value as i32).or_insert(0u32) += 1;
    }
    let (values, counts) = unique::<f32>(&x)?;
    assert_eq!(elements::<f32>(&values)?, expected.keys().map(|&value| value as f32).collect::<Vec<_>>());
    assert_eq!(elements::<u32>(&counts)?, expected.into_values().collect::<Vec<_>>());

    let special = [f32::NAN, -0.0, -f32::NAN, 0.0, 0.0, f32::INFINITY, -1e-45, f32::NEG_INFINITY];
    let (values, counts) = unique::<f32>(&Tensor::new(&special, &DEVICE)?)?;
    let expected = [f32::NEG_INFINITY, -1e-45, 0.0, f32::INFINITY, f32::NAN].map(f32::to_bits);
    assert_eq!(Vec::from_iter(elements::<f32>(&values)?.into_iter().map(f32::to_bits)), expected);
    assert_eq!(elements::<u32>(&counts)?, [1, 1, 3, 1, 2]);
    assert_eq!(unique::<f32>(&scattered(0)?)?.0.dims(), [0]);
    Ok(())
}

#[test]
fn searchsorted_finds_either_side_of_equal_elements() -> Result<()> {
    let queries = (scattered((9, 13))? * 1.5)?.t()?;
    let wanted = elements::<f32>(&queries)?;
    for len in [0, 1, 300] {
        let mut values = elements::<f32>(&scattered(len)?)?;
        values.sort_by(f32::total_cmp);
        let sorted = Tensor::new(&values[..], &DEVICE)?;
        for (side, precedes) in [(Side::Left, f32::lt as fn(&f32, &f32) -> bool), (Side::Right, f32::le)] {
            let expected = wanted.iter().map(|query| values.partition_point(|value| precedes(value, query)) as u32);
            let expected = Tensor::from_vec(expected.collect(), (13, 9), &Device::Cpu)?;
            assert_same(&searchsorted::<f32>(&sorted, &queries, side)?, &expected);
        }
    }
    assert!(searchsorted::<f32>(&queries, &queries, Side::Left).is_err());
    Ok(())
}
