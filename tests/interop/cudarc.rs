//! cudarc has no streams without a GPU, so these run only on one.

use crate::common::on_gpu;
use cudarc::driver::{CudaContext, CudaStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use warpline::interop::cudarc::{self as shared, borrow, borrow_mut, lend, lend_mut};
use warpline::{Error, Result, prelude::*};

/// Long enough that work which is not ordered is overtaken.
const LEN: usize = 1 << 26;

fn with_stream(test: impl Fn(&Device, &Arc<CudaStream>) -> Result<()>) {
    on_gpu(|device| {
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
#[ignore = "needs a GPU"]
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
#[ignore = "needs a GPU"]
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
#[ignore = "needs a GPU"]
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
#[ignore = "needs a GPU"]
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
#[ignore = "needs a GPU"]
fn other_devices_and_contexts_are_refused() {
    on_gpu(|device| {
        let stream = CudaContext::new_non_primary(0, 0).unwrap().default_stream();
        let theirs = stream.alloc_zeros::<u32>(4).unwrap();
        assert!(matches!(borrow(&Device::cpu(), theirs.as_view(), total), Err(Error::Unsupported { .. })));
        assert!(matches!(borrow(device, theirs.as_view(), total), Err(Error::InvalidArgument { .. })));
        assert!(shared::device(&stream).is_err());
        assert!(shared::device(&CudaContext::new(0).unwrap().per_thread_stream()).is_err());
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn the_callers_context_stays_current() {
    on_gpu(|device| {
        let theirs = CudaContext::new_non_primary(0, 0).unwrap();
        theirs.bind_to_thread().unwrap();
        let mut x = device.new_stream()?.upload(&vec![1u32; LEN])?;
        add_twenty(x.slice_mut(..))?;
        assert_eq!((x.iter_on(device).max()?, x.to_vec()?[LEN - 1]), (Some(21), 21));
        drop(x);
        device.trim_pool()?;
        assert_eq!(cudarc::driver::result::ctx::get_current().unwrap(), Some(theirs.cu_ctx()));
        Ok(())
    });
}
