//! Tuples of inputs, tables and targets act as one.

use crate::common::*;
use warpline::prelude::*;
use warpline::{Error, zip};

#[test]
fn three_inputs_of_any_width_and_start_zip_flat() {
    check(16, (lengths(), 0..3usize), |device, &(len, start)| {
        let (words, bytes) = (random_below(len + start, 1, 1000), random_below(len, 2, 256));
        let bytes: Vec<_> = bytes.into_iter().map(|byte| byte as u8).collect();
        let (a, b) = (device.upload(&words)?, device.upload(&bytes)?);
        let rows = zip((a.slice(start..), &b, device.range(0..len).rev()));
        assert_eq!(rows.len(), len);
        assert_items(rows, (0..len).map(|i| (words[start + i], bytes[i], len - 1 - i)));
        Ok(())
    });
}

#[test]
fn eight_columns_go_in_and_come_out() {
    check(8, lengths(), |device, &len| {
        let host: [_; 8] = std::array::from_fn(|seed| random_below(len, seed as u64, 1000));
        let [a, b, c, d, e, f, g, h] = host.each_ref().map(|column| device.upload(column).unwrap());
        let mut columns = <[_; 8]>::from(zip((&a, &b, &c, &d, &e, &f, &g, &h)).unzip()?);
        columns.iter().zip(&host).for_each(|(got, want)| assert_same(&got.to_vec().unwrap(), want));

        assert_eq!(
            zip((&h, &g, &f, &e, &d, &c, &b, &a)).write_to(<(_, _, _, _, _, _, _, _)>::from(columns.each_mut()))?,
            len
        );
        columns.iter().zip(host.iter().rev()).for_each(|(got, want)| assert_same(&got.to_vec().unwrap(), want));
        Ok(())
    });
}

#[test]
fn a_filter_unzips_into_three_vectors() {
    check(8, lengths(), |device, &len| {
        let host = random_below(len, 3, 100);
        let row = |x: u32| x.is_multiple_of(3).then_some((x as u8, u64::from(x) << 32, x > 50));
        let (low, high, flags) = device.upload(&host)?.iter().filter_map(row).unzip()?;
        assert_items(zip((&low, &high, &flags)), host.into_iter().filter_map(row));
        Ok(())
    });
}

#[test]
fn a_tuple_stands_for_an_iterator_as_an_argument() {
    on_devices(|device| {
        let (mut x, a, b) = (device.upload(&[1, 2])?, device.upload(&[10, 20])?, device.upload(&[3, 4])?);
        x.update_with((&a, &b), |x, (a, b)| x * a + b)?;
        assert_items(x.iter().zip((&a, (&b, &x))), [(13, (10, (3, 13))), (44, (20, (4, 44)))]);
        Ok(())
    });
}

#[test]
fn a_tuple_of_tables_is_read_and_updated() {
    check(8, lengths(), |device, &len| {
        let (bins, weights) = (random_below(len, 4, 7), random_below(len, 5, 100));
        let mut want = [0; 7];
        bins.iter().zip(&weights).for_each(|(&bin, weight)| want[bin as usize] += weight);

        let (bins, weights, mut sums) = (device.upload(&bins)?, device.upload(&weights)?, device.upload(&[0u32; 7])?);
        let indices = device.range(0..len).with((&bins, weights.slice(..), sums.atomic()));
        indices.for_each(|(i, (bins, weights, sums))| _ = sums.fetch_add(bins[i] as usize, weights[i]))?;
        assert_eq!(sums.to_vec()?, want);
        Ok(())
    });
}

#[test]
fn an_input_of_another_length_or_device_is_an_error() {
    on_devices(|device| {
        let (two, three) = (device.upload(&[1, 2])?, device.upload(&[1, 2, 3])?);
        assert!(matches!(zip((&two, &two, &three)).collect(), Err(Error::LengthMismatch { left: 2, right: 3, .. })));
        assert!(matches!(zip((&three, &two, &three)).collect(), Err(Error::LengthMismatch { left: 3, right: 2, .. })));
        let other = if device.kind() == warpline::DeviceKind::Cpu { Device::emulator(0) } else { Device::cpu() };
        assert!(matches!(zip((&two, &two, &other.upload(&[1, 2])?)).collect(), Err(Error::DeviceMismatch { .. })));
        Ok(())
    });
}
