use crate::common::on_devices;
use dlpk::sys::{self, DLManagedTensorVersioned as Managed};
use half::{bf16, f16};
use std::cell::Cell;
use std::fmt::Debug;
use std::ptr::{NonNull, null_mut};
use warpline::interop::dlpack::{Element, export, import};
use warpline::{Error, Result, prelude::*};

/// Another library's view of a tensor of ours, which counts its deletions.
unsafe fn view_of(tensor: NonNull<Managed>, deletions: &Cell<u32>) -> Managed {
    unsafe extern "C" fn count(view: *mut Managed) {
        // SAFETY: the context is the counter.
        unsafe { (*(*view).manager_ctx.cast::<Cell<u32>>()).update(|count| count + 1) }
    }
    // SAFETY: the caller passes a valid tensor.
    Managed { manager_ctx: deletions.as_ptr().cast(), deleter: Some(count), ..unsafe { tensor.read() } }
}

/// Imports the numbers below 6000 as a 2 × 3000 tensor that `edit` has changed. Gives the numbers after `work`.
fn after_import(
    device: &Device,
    edit: impl FnOnce(&mut Managed),
    work: impl FnOnce(&mut DeviceVec<u32>, Vec<usize>) -> Result<()>,
) -> Result<Vec<u32>> {
    let (tensor, deletions) = (export(device.range(0..6000u32).collect()?, &[2, 3000])?, Cell::new(0));
    // SAFETY: the view stays within the tensor or is refused, and is gone before the tensor is used.
    unsafe {
        let mut view = view_of(tensor.cast(), &deletions);
        edit(&mut view);
        let outcome = import(device, NonNull::from(&mut view).cast()).and_then(|(mut items, shape)| {
            assert_eq!(deletions.get(), 0);
            work(&mut items, shape)
        });
        assert_eq!(deletions.get(), 1);
        let (whole, _) = import(device, tensor)?;
        outcome.and(whole.to_vec())
    }
}

#[test]
fn work_is_in_place_at_any_item() {
    on_devices(|device| {
        for skipped in 0..4 {
            let mut shape = [5000];
            let edit = |view: &mut Managed| {
                let tensor = &mut view.dl_tensor;
                (tensor.ndim, tensor.shape, tensor.strides) = (1, shape.as_mut_ptr(), null_mut());
                tensor.byte_offset = 4 * u64::from(skipped);
            };
            let numbers = after_import(device, edit, |items, shape| {
                assert_eq!(shape, [5000]);
                items.update(|x| x + 10_000)
            })?;
            let expected = (0..6000).map(|x| if (skipped..skipped + 5000).contains(&x) { x + 10_000 } else { x });
            assert!(numbers.into_iter().eq(expected));
        }
        Ok(())
    });
}

#[test]
fn unsuitable_tensors_are_refused_and_deleted() {
    static COLUMN_MAJOR: [i64; 2] = [1, 2];
    static NEGATIVE: [i64; 2] = [-2, 3000];
    static HUGE: [i64; 2] = [1 << 40, 1 << 40];
    type Edit = fn(&mut Managed);
    let cases: [(Edit, &str); 10] = [
        (|view| view.version.major = 2, "DLPack 2"),
        (|view| view.flags = sys::DLPACK_FLAG_BITMASK_READ_ONLY, "read-only"),
        (|view| view.dl_tensor.dtype.code = sys::DLDataTypeCode::kDLFloat, "holds f32, not u32"),
        (|view| view.dl_tensor.device = sys::DLDevice::cuda(99), "data on CUDA:99"),
        (|view| view.dl_tensor.device = sys::DLDevice::metal(0), "neither CPU nor CUDA"),
        (|view| view.dl_tensor.strides = COLUMN_MAJOR.as_ptr().cast_mut(), "not contiguous"),
        (|view| view.dl_tensor.shape = NEGATIVE.as_ptr().cast_mut(), "negative"),
        (|view| view.dl_tensor.shape = HUGE.as_ptr().cast_mut(), "too many items"),
        (|view| view.dl_tensor.byte_offset = 2, "not aligned"),
        (|view| view.dl_tensor.data = null_mut(), "null"),
    ];
    on_devices(|device| {
        for (edit, words) in cases {
            let message = after_import(device, edit, |_, _| Ok(())).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
        Ok(())
    });
}

#[test]
fn scalars_and_empty_tensors_keep_their_shapes() {
    on_devices(|device| {
        for (items, shape) in [(vec![1.5f64], vec![]), (vec![], vec![3, 0])] {
            // SAFETY: the tensor is valid, ready and ours alone.
            let back = unsafe { import::<f64>(device, export(device.upload(&items)?, &shape)?) }?;
            assert_eq!((back.0.to_vec()?, back.1), (items, shape));
        }
        Ok(())
    });
}

#[test]
fn a_wrong_shape_or_a_half_written_vector_is_not_exported() {
    on_devices(|device| {
        assert!(matches!(export(device.upload(&[1, 2, 3])?, &[2, 2]), Err(Error::LengthMismatch { .. })));
        assert!(matches!(export(device.range(0..4u32).map(|i| 12 / i).collect()?, &[4]), Err(Error::Panic { .. })));
        Ok(())
    });
}

/// Checks the type that `items` are exported as, and that they come back from the tensor.
fn assert_round_trip<T: Element + Debug + PartialEq>(device: &Device, items: &[T], code: u8, bits: u8) -> Result<()> {
    let tensor = export(device.upload(items)?, &[items.len()])?;
    // SAFETY: the tensor is valid.
    let data_type = unsafe { tensor.cast::<Managed>().as_ref() }.dl_tensor.dtype;
    assert_eq!((data_type.code as u8, data_type.bits, data_type.lanes), (code, bits, 1));
    // SAFETY: the tensor is valid, ready and ours alone.
    assert_eq!(unsafe { import::<T>(device, tensor) }?.0.to_vec()?, items);
    Ok(())
}

#[test]
fn each_kind_of_element_has_the_code_of_the_standard() {
    on_devices(|device| {
        assert_round_trip(device, &[i16::MIN, 7], 0, 16)?;
        assert_round_trip(device, &[u64::MAX, 7], 1, 64)?;
        assert_round_trip(device, &[f16::MAX, f16::NEG_ONE], 2, 16)?;
        assert_round_trip(device, &[bf16::MAX, bf16::NEG_ONE], 4, 16)?;
        assert_round_trip(device, &[true, false, true], 6, 8)?;
        assert_round_trip::<bool>(device, &[], 6, 8)
    });
}

#[test]
fn one_float_of_16_bits_is_not_taken_for_the_other() {
    on_devices(|device| {
        let tensor = export(device.upload(&[bf16::ONE])?, &[1])?;
        // SAFETY: the tensor is valid, ready and ours alone.
        let message = unsafe { import::<f16>(device, tensor) }.unwrap_err().to_string();
        assert_eq!(message, "the tensor holds bfloat16, not f16");
        Ok(())
    });
}

#[test]
fn a_bool_that_is_not_0_or_1_is_refused_and_left_as_it_is() {
    on_devices(|device| {
        for (index, byte) in [(0, 2), (3001, 255), (5002, 128)] {
            let mut bytes = Vec::from_iter((0..5003).map(|i| u8::from(i % 3 == 0)));
            bytes[index] = byte;
            let (tensor, deletions) = (export(device.upload(&bytes)?, &[bytes.len()])?, Cell::new(0));
            // SAFETY: the view has the tensor's bytes, and is gone before the tensor is used.
            unsafe {
                let mut view = view_of(tensor.cast(), &deletions);
                view.dl_tensor.dtype.code = sys::DLDataTypeCode::kDLBool;
                let message = import::<bool>(device, NonNull::from(&mut view).cast()).unwrap_err().to_string();
                assert!(message.contains(&format!("item {index} of the tensor is {byte},")), "{message}");
                assert_eq!(deletions.get(), 1);
                assert_eq!(import::<u8>(device, tensor)?.0.to_vec()?, bytes);
            }
        }
        Ok(())
    });
}
