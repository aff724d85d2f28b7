use crate::*;
use candle_core::{D, DType, Var};
use half::bf16;
use warpline_candle::cumsum;

#[test]
fn sums_along_each_axis_are_candles() -> Result<()> {
    let x = scattered((4, 37, 130))?;
    for view in [x.narrow(0, 1, 2)?, x.transpose(1, 2)?, x.get(1)?.get(1)?, x] {
        for axis in 0..view.rank() {
            assert_same(&cumsum::<f32>(&view, axis)?, &on_cpu(&view)?.cumsum(axis)?);
        }
    }
    assert_eq!(cumsum::<f32>(&scattered((3, 0))?, 1)?.dims(), [3, 0]);
    assert!(cumsum::<f32>(&scattered(3)?, 1).is_err());
    Ok(())
}

#[test]
fn half_precision_accumulates_in_f32() -> Result<()> {
    // A sum in `bf16` would stop growing at 256.
    let sums = cumsum::<bf16>(&Tensor::ones(70_000, DType::BF16, &DEVICE)?, D::Minus1)?;
    let expected: Vec<_> = (1..=70_000).map(|count| bf16::from_f32(count as f32)).collect();
    assert_eq!(elements::<bf16>(&sums)?, expected);
    Ok(())
}

#[test]
fn the_gradient_is_candles() -> Result<()> {
    let x = Var::from_tensor(&scattered((5, 9))?)?;
    let reference = Var::from_tensor(&on_cpu(&x.detach())?)?;
    for axis in 0..2 {
        let found = cumsum::<f32>(&x.t()?, axis)?.sqr()?.sum_all()?.backward()?;
        let expected = reference.t()?.contiguous()?.cumsum(axis)?.sqr()?.sum_all()?.backward()?;
        assert_same(found.get(&x).unwrap(), expected.get(&reference).unwrap());
    }
    Ok(())
}
