use std::process::Command;
use warpline::prelude::*;

#[test]
#[ignore = "the test of the log runs it in a process of its own"]
#[inline(never)]
fn one_launch() {
    let device = Device::best().unwrap();
    assert_eq!(doubled(device.range(0..1000)).collect().unwrap().get(999), Ok(1998));
}

fn doubled(numbers: impl DeviceIterator<Item = u32>) -> impl DeviceIterator<Item = u32> {
    numbers.map(|number| 2 * number)
}

fn log_of(device: &str, setting: &str) -> String {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "--nocapture", "log::one_launch"]);
    let output = command.env("WARPLINE_DEVICE", device).env("WARPLINE_LOG", setting).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn the_log_gives_each_launch_with_its_size_time_and_origin() {
    let chosen = std::env::var("WARPLINE_DEVICE");
    for device in chosen.as_deref().map_or(vec!["cpu", "emulator"], |device| vec![device]) {
        let log = log_of(device, "1");
        assert_eq!(log.lines().count(), 1, "{log}");
        assert!(log.to_lowercase().starts_with("warpline: apply: "), "{log}");
        assert!(log.contains(if device == "cpu" { "1000 items" } else { " blocks of " }), "{log}");
        let (start, origin) = log.split_once(" µs, ").unwrap();
        assert_eq!(origin, format!("from {0}::one_launch, with closures of {0}::doubled\n", module_path!()));
        let micros = start.rsplit(' ').next().unwrap();
        assert!(micros.parse::<f64>().unwrap() > 0.0, "{log}");
        assert_eq!(log_of(device, "0"), "");
    }
}
