//! cudarc has no streams without a GPU, so these run only on one.

use crate::common::on_kinds;
use cudarc::driver::{CudaContext, CudaStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use warpline::interop::cudarc::{self as shared, borrow, borrow_mut, lend, lend_mut};
use warpline::{DeviceKind, Error, Result, prelude::*};

/// Long enough that work which is not ordered is overtaken.
const LEN: usize = 1 << 26;

fn with_stream(test: impl Fn(&Device, &Arc<CudaStream>) -> Result<()>) {
    on_kinds(&[DeviceKind::Cuda], |device| {
        let context = CudaContext::new(0).unwrap();
        for stream in [context.default_stream(), context.new_stream().unwrap()] {
            test(device, &stream)?;
            test(&shared::device(&stream)?, &stream)?;
        }
        Ok(())
    });
}

fn add_twenty(mut items: DeviceSliceMut<'_, u32>) -> Result<()> {
    (0..20).try_for_each(|_| items.update(|x| x.wrapping_add(1)))
}

fn total(items: DeviceSlice<'_, u32>) -> Result<usize> {
    items.iter().map(|x| x as usize).sum()
}

#[test]
fn a_borrow_is_ordered_both_ways() {
    with_stream(|device, stream| {
        let mut theirs = stream.alloc_zeros::<u32>(LEN).unwrap();
        borrow_mut(device, theirs.slice_mut(1..), add_twenty)?;
        assert_eq!(stream.clone_dtoh(&theirs.slice(LEN - 1..)).unwrap(), [20]);
        assert_eq!(borrow(device, theirs.as_view(), total)?, 20 * (LEN - 1));
        stream.memset_zeros(&mut theirs).unwrap();
        assert_eq!(borrow(device, theirs.as_view(), total)?, 0);
        assert_eq!(borrow(device, theirs.slice(..0), total)?, 0);
        Ok(())
    });
}

#[test]
fn a_loan_is_ordered_with_every_stream_that_uses_it() {
    with_stream(|device, stream| {
        for user in [stream.clone(), stream.context().new_stream().unwrap()] {
            let mut ours = device.repeat(0u32, LEN).collect()?;
            add_twenty(ours.slice_mut(..))?;
            assert_eq!(lend(ours.slice(LEN - 1..), stream, |x| user.clone_dtoh(&x))?.unwrap(), [20]);
            add_twenty(ours.slice_mut(..))?;
            lend_mut(ours.slice_mut(1..), stream, |mut x| user.memset_zeros(&mut x))?.unwrap();
            assert_eq!(total(ours.slice(..))?, 40);
        }
        Ok(())
    });
}

#[test]
fn a_panic_on_the_host_still_orders_the_streams() {
    with_stream(|device, stream| {
        let mut theirs = stream.alloc_zeros::<u32>(LEN).unwrap();
        let work = || borrow_mut::<_, ()>(device, theirs.as_view_mut(), |x| panic!("after {:?}", add_twenty(x)));
        assert!(catch_unwind(AssertUnwindSafe(work)).is_err());
        assert_eq!(stream.clone_dtoh(&theirs.slice(LEN - 1..)).unwrap(), [20]);
        Ok(())
    });
}

#[test]
fn failures_are_not_hidden_from_cudarc() {
    with_stream(|device, stream| {
        let mut theirs = stream.alloc_zeros::<u32>(4).unwrap();
        let divided = borrow_mut(device, theirs.as_view_mut(), |mut x| x.update(|x| 12 / x));
        assert!(matches!(divided, Err(Error::Panic { .. })));
        let ours = device.range(0..4u32).map(|i| 12 / i).collect()?;
        assert!(matches!(lend(&ours, stream, |_| ()), Err(Error::Panic { .. })));
        assert!(matches!(lend(&ours, stream, |_| ()), Err(Error::Poisoned { .. })));
        Ok(())
    });
}

#[test]
fn other_devices_and_contexts_are_refused() {
    on_kinds(&[DeviceKind::Cuda], |device| {
        let stream = CudaContext::new_non_primary(0, 0).unwrap().default_stream();
        let theirs = stream.alloc_zeros::<u32>(4).unwrap();
        assert!(matches!(borrow(&Device::cpu(), theirs.as_view(), total), Err(Error::Unsupported { .. })));
        assert!(matches!(borrow(device, theirs.as_view(), total), Err(Error::InvalidArgument { .. })));
        assert!(shared::device(&stream).is_err());
        assert!(shared::device(&CudaContext::new(0).unwrap().per_thread_stream()).is_err());
        Ok(())
    });
}
