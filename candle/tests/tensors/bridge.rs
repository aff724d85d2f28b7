use crate::*;
use candle_core::{DType, Var};
use half::{bf16, f16};
use warpline::prelude::{DeviceIterator, IndexedDeviceIterator};
use warpline_candle::{Error, Float, collect, map, read};

#[test]
fn a_closure_runs_on_every_float_type_and_layout() -> Result<()> {
    fn check<T: Float>() -> Result<()> {
        let x = scattered((5, 6, 7))?.to_dtype(T::DTYPE)?;
        let shifted = x.narrow(0, 1, 3)?;
        let strided = x.narrow(2, 1, 4)?;
        let scalar = x.flatten_all()?.get(11)?;
        let broadcast = x.get(2)?.broadcast_left(3)?;
        for view in [shifted, strided, scalar, broadcast, x.transpose(0, 2)?, x.narrow(0, 5, 0)?, x] {
            assert_same(&map(&view, |x: T| x * x)?, &on_cpu(&view)?.sqr()?);
        }
        Ok(())
    }
    check::<f16>()?;
    check::<bf16>()?;
    check::<f32>()?;
    check::<f64>()
}

#[test]
fn integers_are_read_as_they_are() -> Result<()> {
    fn check<T: warpline_candle::Element + std::fmt::Debug>(values: [T; 3]) -> Result<()> {
        let tail = Tensor::new(&values, &DEVICE)?.narrow(0, 1, 2)?;
        assert_eq!(read::<T, _>(&tail, |items| Ok(items.to_vec()?))?, values[1..]);
        Ok(())
    }
    check([1, 2, u8::MAX])?;
    check([1, 2, u32::MAX])?;
    check([1, 2, i16::MIN])?;
    check([1, 2, i32::MIN])?;
    check([1, 2, i64::MIN])
}

#[test]
fn a_chain_reads_two_views_of_one_tensor() -> Result<()> {
    let x = scattered((2, 99))?;
    let (a, b) = (x.get(0)?, x.get(1)?);
    let is_less = read::<f32, _>(&a, |a| {
        read::<f32, _>(&b, |b| collect(x.device(), 99, a.iter().zip(b.iter()).map(|(a, b)| u8::from(a < b))))
    })?;
    assert_same(&is_less, &on_cpu(&a)?.lt(&on_cpu(&b)?)?);
    Ok(())
}

#[test]
fn a_chain_must_fill_its_shape() -> Result<()> {
    let x = scattered(6)?;
    let copy = |len: usize| read::<f32, _>(&x, |items| collect(x.device(), len, items.iter().rev()));
    assert!(matches!(copy(7), Err(Error::InvalidArgument(_))));
    assert!(matches!(copy(5), Err(Error::Device(_))));
    assert_same(&copy(6)?, &on_cpu(&x)?.flip(&[0])?);
    Ok(())
}

#[test]
fn wrong_types_tracked_tensors_and_panics_are_errors() -> Result<()> {
    let divide = |tensor: &Tensor| map(tensor, |x: f32| 100 / x as u32);
    let x = Tensor::new(&[4f32, 0.0], &DEVICE)?;
    assert!(matches!(divide(&x.to_dtype(DType::F64)?), Err(Error::WrongType { found: DType::F64, .. })));
    assert!(matches!(divide(&(Var::from_tensor(&x)?.as_tensor() + 1.0)?), Err(Error::NoGradient)));
    assert!(matches!(divide(&x), Err(Error::Device(_))));
    assert_eq!(elements::<u32>(&divide(&(x + 1.0)?)?)?, [20, 100]);
    Ok(())
}
