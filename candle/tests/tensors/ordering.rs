use crate::*;
use candle_core::Var;
use warpline_candle::{Error, Order, argsort, sort, top_k};

#[test]
fn sorts_are_candles() -> Result<()> {
    let long = scattered((3, 5001))?;
    for x in [scattered((2, 3, 17))?, scattered((4, 1))?, long.t()?, long.get(1)?, long] {
        for order in [Order::Ascending, Order::Descending] {
            // candle's sort on the CPU is stable too.
            let (values, indices) = on_cpu(&x)?.force_contiguous()?.sort_last_dim(order == Order::Ascending)?;
            let found = sort::<f32>(&x, order)?;
            assert_same(&found.0, &values);
            assert_same(&found.1, &indices);
            assert_same(&argsort::<f32>(&x, order)?, &indices);
        }
    }
    for shape in [[0, 4], [4, 0]] {
        assert_eq!(sort::<f32>(&scattered(&shape)?, Order::Descending)?.0.dims(), shape);
    }
    Ok(())
}

#[test]
fn rows_sort_alike_at_each_length_that_has_its_own_method() -> Result<()> {
    for shape in [(9, 1000), (3, 20_001), (1, 20_001)] {
        let x = (scattered(shape)? * 0.37)?;
        let (values, indices) = on_cpu(&x)?.sort_last_dim(true)?;
        let found = sort::<f32>(&x, Order::Ascending)?;
        assert_same(&found.0, &values);
        assert_same(&found.1, &indices);
    }
    Ok(())
}

#[test]
fn a_nan_is_greatest_and_the_zeros_are_equal() -> Result<()> {
    let x = Tensor::new(&[0.0, -f32::NAN, -0.0, f32::INFINITY, -1.0], &DEVICE)?;
    assert_eq!(elements::<u32>(&argsort::<f32>(&x, Order::Ascending)?)?, [4, 0, 2, 3, 1]);
    assert_eq!(elements::<u32>(&argsort::<f32>(&x, Order::Descending)?)?, [1, 3, 0, 2, 4]);
    assert_eq!(elements::<u32>(&top_k::<f32>(&x, 4)?.1)?, [1, 3, 0, 2]);
    Ok(())
}

#[test]
fn top_k_is_the_start_of_candles_descending_sort() -> Result<()> {
    let x = scattered((700, 3))?.t()?;
    let (values, indices) = on_cpu(&x)?.sort_last_dim(false)?;
    for k in [1, 40, 300, 700] {
        let found = top_k::<f32>(&x, k)?;
        assert_same(&found.0, &values.narrow(1, 0, k)?);
        assert_same(&found.1, &indices.narrow(1, 0, k)?);
    }
    for k in [0, 701] {
        assert!(matches!(top_k::<f32>(&x, k), Err(Error::InvalidArgument(_))));
    }
    assert_eq!(top_k::<f32>(&scattered((0, 5))?, 2)?.0.dims(), [0, 2]);
    Ok(())
}

#[test]
fn gradients_reach_the_chosen_elements() -> Result<()> {
    let x = Var::new(&[2f32, 9.0, 4.0], &DEVICE)?;
    let gradient = |values: Tensor| {
        let weights = Tensor::new(&[1f32, 10.0, 100.0], &DEVICE)?.narrow(0, 0, values.elem_count())?;
        elements::<f32>((values * weights)?.sum_all()?.backward()?.get(&x).unwrap())
    };
    assert_eq!(gradient(sort::<f32>(&x, Order::Ascending)?.0)?, [1.0, 100.0, 10.0]);
    assert_eq!(gradient(top_k::<f32>(&x, 2)?.0)?, [0.0, 1.0, 10.0]);
    Ok(())
}
