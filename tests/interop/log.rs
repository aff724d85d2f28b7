use std::process::Command;
use warpline::prelude::*;

#[test]
#[ignore = "the test of the log runs it in a process of its own"]
fn one_launch() {
    let device = Device::best().unwrap();
    assert_eq!(device.range(0..1000u32).collect().unwrap().get(999), Ok(999));
}

fn log_of(device: &str, setting: &str) -> String {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "--nocapture", "log::one_launch"]);
    let output = command.env("WARPLINE_DEVICE", device).env("WARPLINE_LOG", setting).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn the_log_gives_each_launch_with_its_size_and_time() {
    let chosen = std::env::var("WARPLINE_DEVICE");
    for device in chosen.as_deref().map_or(vec!["cpu", "emulator"], |device| vec![device]) {
        let log = log_of(device, "1");
        assert_eq!(log.lines().count(), 1, "{log}");
        assert!(log.to_lowercase().starts_with("warpline: apply: "), "{log}");
        assert!(log.contains(if device == "cpu" { "1000 items" } else { " blocks of " }), "{log}");
        let micros = log.strip_suffix(" µs\n").and_then(|text| text.rsplit(' ').next()).unwrap();
        assert!(micros.parse::<f64>().unwrap() > 0.0, "{log}");
        assert_eq!(log_of(device, "0"), "");
    }
}
