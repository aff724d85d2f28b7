use crate::common::on_devices;
use ndarray::{Array, Array3, arr0, s};
use warpline::Error;
use warpline::interop::ndarray::{download, download_to, upload};

#[test]
fn every_layout_goes_there_and_back() {
    let cube = Array::from_iter(0..60).into_shape_with_order((3, 4, 5)).unwrap();
    let corner = cube.slice(s![..1, ..1, ..]);
    let views = [
        cube.view(),
        cube.t(),
        cube.view().permuted_axes([1, 0, 2]),
        cube.slice(s![..;-1, 1..;2, ..]),
        cube.slice(s![.., ..0, ..]),
        corner.broadcast((2, 3, 5)).unwrap(),
    ];
    on_devices(|device| {
        for view in views {
            let items = upload(device, &view)?;
            assert!(items.to_vec()?.iter().eq(&view));
            assert_eq!(download(&items, view.dim())?, view);
            for mut target in [Array3::zeros(view.dim()), Array3::zeros(view.t().dim()).reversed_axes()] {
                download_to(&items, &mut target)?;
                assert_eq!(target, view);
            }
        }
        assert_eq!(download(&upload(device, &arr0(7))?, ())?, arr0(7));
        Ok(())
    });
}

#[test]
fn bad_shapes_are_errors() {
    on_devices(|device| {
        let items = device.upload(&[1, 2, 3])?;
        assert!(matches!(download(&items, (2, 2)), Err(Error::LengthMismatch { left: 3, right: 4, .. })));
        assert!(matches!(download(&items, (usize::MAX, 2)), Err(Error::TooLong { .. })));
        assert!(matches!(download_to(&items, &mut Array::zeros(2)), Err(Error::LengthMismatch { .. })));
        assert!(matches!(upload(device, &arr0(0).broadcast(1usize << 62).unwrap()), Err(Error::OutOfMemory { .. })));
        Ok(())
    });
}
