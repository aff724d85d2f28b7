use crate::*;
use half::bf16;
use warpline_candle::{
    Element, Float, Order, Sampling, Side, cumsum, nonzero, sample, searchsorted, sort, top_k, unique,
};

/// Converts on the CPU, so that no test depends on which casts candle has on a GPU.
fn convert<T: Element>(tensor: &Tensor) -> Result<Tensor> {
    Ok(on_cpu(tensor)?.to_dtype(T::DTYPE)?.to_device(&DEVICE)?)
}

/// Checks that the operations which compare elements give the same results for `T` as for `f32`.
fn check_element<T: Element>() -> Result<()> {
    let wide = scattered((3, 40))?.abs()?;
    let x = convert::<T>(&wide)?;
    let sorted = sort::<T>(&x, Order::Ascending)?;
    let wide_sorted = sort::<f32>(&wide, Order::Ascending)?;
    assert_same(&sorted.0, &convert::<T>(&wide_sorted.0)?);
    assert_same(&sorted.1, &wide_sorted.1);
    assert_same(&top_k::<T>(&x, 5)?.1, &top_k::<f32>(&wide, 5)?.1);
    assert_same(&nonzero::<T>(&x)?, &nonzero::<f32>(&wide)?);
    let distinct = unique::<T>(&x)?;
    let wide_distinct = unique::<f32>(&wide)?;
    assert_same(&distinct.0, &convert::<T>(&wide_distinct.0)?);
    assert_same(&distinct.1, &wide_distinct.1);
    let expected = searchsorted::<f32>(&wide_sorted.0.get(1)?, &wide, Side::Right)?;
    assert_same(&searchsorted::<T>(&sorted.0.get(1)?, &x, Side::Right)?, &expected);
    Ok(())
}

/// Checks that sums and draws give the same results for `T` as for `f32`.
fn check_float<T: Float>() -> Result<()> {
    let wide = scattered((3, 40))?;
    let x = convert::<T>(&wide)?;
    assert_same(&cumsum::<T>(&x, 1)?, &convert::<T>(&cumsum::<f32>(&wide, 1)?)?);
    let sampling = Sampling { temperature: 20.0, top_k: Some(9), top_p: Some(0.9) };
    assert_same(&sample::<T>(&x, sampling, 3)?, &sample::<f32>(&wide, sampling, 3)?);
    Ok(())
}

#[test]
fn bf16_agrees_with_f32() -> Result<()> {
    check_element::<bf16>()?;
    check_float::<bf16>()
}

/// Each type adds a set of kernels to the build, so these are left out unless they are asked for.
#[cfg(feature = "test-all-types")]
#[test]
fn the_other_types_agree_with_f32() -> Result<()> {
    check_element::<u8>()?;
    check_element::<u32>()?;
    check_element::<i16>()?;
    check_element::<i32>()?;
    check_element::<i64>()?;
    check_element::<half::f16>()?;
    check_element::<f64>()?;
    check_float::<half::f16>()?;
    check_float::<f64>()
}
