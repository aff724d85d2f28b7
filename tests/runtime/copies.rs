//! Pinned memory, pending results and `pipe`.

use crate::common::*;
use proptest::prelude::*;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};
use std::thread::{self, Thread};
use warpline::Error;
use warpline::prelude::*;

fn block_on<F: Future>(future: F) -> F::Output {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (waker, mut future) = (Arc::new(Unpark(thread::current())).into(), std::pin::pin!(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

/// `item`, after long enough that a GPU's host is well ahead.
fn slowly(item: u32) -> u32 {
    item + u32::from((0..50_000).fold(item | 1, |z, _| z.wrapping_mul(0x9E37_79B9).rotate_left(13)) == 0)
}

#[test]
fn a_copy_sees_pinned_items_as_they_were() {
    on_devices(|device| {
        for len in [0, 1, 1000, 3 << 20] {
            let (mut host, mut x) =
                (device.pinned((0..len).map(|i| [i as u8; 3]))?, device.upload(&vec![[0; 3]; len])?);
            let want = host.to_vec();
            device.upload(&[1])?.update(slowly)?;
            x.copy_from_pinned(&host)?;
            host.fill([9; 3]);
            assert_same(&x.copy_to_pinned(host)?.wait()?, &want);
        }
        Ok(())
    });
}

#[test]
fn pinned_memory_holds_what_an_iterator_gave_whatever_it_promised() {
    struct Promising(usize, std::ops::Range<u8>);
    impl Iterator for Promising {
        type Item = u8;
        fn next(&mut self) -> Option<u8> {
            self.1.next()
        }
    }
    impl ExactSizeIterator for Promising {
        fn len(&self) -> usize {
            self.0
        }
    }
    on_devices(|device| {
        assert_eq!([&*device.pinned(Promising(5, 0..2))?, &*device.pinned(Promising(2, 0..5))?], [[0, 1]; 2]);
        assert!(matches!(device.pinned(Promising(1 << 60, 0..1)), Err(Error::OutOfMemory { .. })));
        assert_eq!(device.pinned([(); 3])?.len(), 3);
        let unequal = device.upload(&[1, 2])?.copy_from_pinned(&device.pinned([1])?);
        assert!(matches!(unequal, Err(Error::LengthMismatch { left: 2, right: 1, .. })));
        Ok(())
    });
}

#[test]
fn a_pending_result_is_awaited_dropped_or_forgotten() {
    on_devices(|device| {
        let mut value = device.value(0)?;
        let mut later = |item| device.repeat(item, 1).map(slowly).write_to(&mut value).and_then(|_| value.get_later());
        drop(later(1)?);
        std::mem::forget(later(2)?);
        let (third, fourth) = (later(3)?, later(4)?);
        assert_eq!(thread::spawn(|| block_on(fourth)).join().unwrap()?, 4);
        assert!(third.is_ready());
        assert_eq!(third.wait()?, 3);
        Ok(())
    });
}

#[test]
fn a_pending_result_has_only_the_failures_before_it() {
    on_devices(|device| {
        let mut x = device.upload(&[0u32])?;
        let before = x.copy_to_pinned(device.pinned([7])?)?;
        x.update(|x| 1 / slowly(x))?;
        let (after, also) = (x.copy_to_pinned(device.pinned([7])?)?, device.synchronize_later()?);
        assert!(matches!(block_on(after), Err(Error::Panic { .. })));
        assert!(matches!(also.wait(), Err(Error::Poisoned { .. })));
        assert_eq!(*before.wait()?, [0]);
        device.synchronize()
    });
}

#[test]
fn a_pipe_keeps_the_order_of_pieces_of_any_length() {
    check(12, (lengths(), 1..20usize, any::<bool>()), |device, &(len, pieces, is_pinned)| {
        let plain = random_below(len, 1, 1000);
        let (pinned, mut total) = (device.pinned(plain.iter().copied())?, device.value(0)?);
        let (input, mut output) = (if is_pinned { &pinned[..] } else { &plain }, vec![0; len + 1]);
        let count = device.pipe(input.chunks(len / pieces + 1), &mut output, |piece| {
            piece.iter().with(total.atomic()).for_each(|(x, total)| _ = total.fetch_add(0, x))?;
            piece.iter().filter(|x| x % 3 == 0).map(u64::from).collect()
        })?;
        assert_same(&output[..count], &Vec::from_iter(plain.iter().filter(|&x| x % 3 == 0).map(|&x| u64::from(x))));
        assert_eq!((output[count], total.get()?), (0, plain.iter().sum()));
        Ok(())
    });
}

#[test]
fn a_pipe_that_fails_has_written_only_whole_results() {
    on_devices(|device| {
        let (input, mut output) = ([1u32, 2, 3, 4, 0, 6, 1, 1], [0; 8]);
        let divide = |piece: DeviceVec<u32>| piece.iter().map(|x| 12 / x).collect();
        assert!(matches!(device.pipe(input.chunks(2), &mut output, divide), Err(Error::Panic { .. })));
        assert_eq!(output, [12, 6, 4, 3, 0, 0, 0, 0]);
        let too_short = device.pipe(input.chunks(2), &mut output[..3], Ok);
        assert!(matches!(too_short, Err(Error::TargetTooShort { needed: 4, len: 3, .. })));
        assert_eq!(output[..3], [1, 2, 4]);
        Ok(())
    });
}
