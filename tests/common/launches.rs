//! Which kernels a call launches. The log is set up once for a process, so a test reads that of a copy of itself.

use std::process::Command;
use std::{env, str};

const IS_COPY: &str = "WARPLINE_TEST_LAUNCHES";
const START: &str = "start of the launches";

/// Asserts that `work` launches these `kernels` on each device. It is all that the test with this `name` does.
#[track_caller]
pub fn assert_launches(name: &str, kernels: &[&str], work: impl Fn(&warpline::Device) -> warpline::Result<()>) {
    if env::var_os(IS_COPY).is_some() {
        return super::on_devices(|device| {
            eprintln!("{START}");
            work(device)
        });
    }
    let mut copy = Command::new(env::current_exe().unwrap());
    let output = copy.args([name, "--nocapture"]).env(IS_COPY, "1").env("WARPLINE_LOG", "1").output().unwrap();
    let log = str::from_utf8(&output.stderr).unwrap();
    assert!(output.status.success() && log.contains(START), "{log}");
    for of_device in log.split(START).skip(1) {
        let launched = of_device.lines().filter_map(|line| line.strip_prefix("warpline: ")?.split(':').next());
        assert_eq!(launched.collect::<Vec<_>>(), kernels);
    }
}
