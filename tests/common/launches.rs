//! Which kernels a call launches. The log is set up once for a process, so a test reads that of a copy of itself.

use std::process::Command;
use std::{env, str};
use warpline::{Device, Result};

const IS_COPY: &str = "WARPLINE_TEST_LAUNCHES";
const START: &str = "start of the launches";

/// Asserts that `work` launches these `kernels` on each device. It is all that the test with this `name` does.
#[track_caller]
pub fn assert_launches(name: &str, kernels: &[&str], work: impl Fn(&Device) -> Result<()>) {
    launches_of(name, work).into_iter().for_each(|launched| assert_eq!(launched, kernels));
}

/// The kernels that `work` launches, for each device under test. The copy that runs it gets no list.
#[track_caller]
pub fn launches_of(name: &str, work: impl Fn(&Device) -> Result<()>) -> Vec<Vec<String>> {
    if env::var_os(IS_COPY).is_some() {
        super::on_devices(|device| {
            eprintln!("{START}");
            work(device)
        });
        return Vec::new();
    }
    let mut copy = Command::new(env::current_exe().unwrap());
    let output = copy.args([name, "--nocapture"]).env(IS_COPY, "1").env("WARPLINE_LOG", "1").output().unwrap();
    let log = str::from_utf8(&output.stderr).unwrap();
    assert!(output.status.success() && log.contains(START), "{log}");
    let kernel = |line: &str| Some(line.strip_prefix("warpline: ")?.split(':').next()?.to_owned());
    log.split(START).skip(1).map(|of_device| of_device.lines().filter_map(kernel).collect()).collect()
}
