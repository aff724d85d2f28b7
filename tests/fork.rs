//! The CPU device in a forked process. This is the program's only test, so that no other holds a lock at the fork.
#![cfg(target_os = "linux")]

use warpline::prelude::*;

fn works() -> bool {
    let run = || Device::cpu().upload(&vec![1u64; 1 << 20])?.iter().inclusive_scan(|a, b| a + b).max();
    run() == Ok(Some(1 << 20))
}

/// Whether `test` passes in a child.
fn passes_in_child(test: impl Fn() -> bool) -> bool {
    let mut status = -1;
    // SAFETY: the child never returns into the test harness, and the alarm ends it if it hangs.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            libc::_exit(i32::from(!test()));
        }
        libc::waitpid(child, &mut status, 0);
    }
    status == 0
}

#[test]
fn the_cpu_device_works_after_each_fork() {
    // rayon's threads start before any device is opened.
    rayon::broadcast(|_| ());
    assert!(passes_in_child(|| works() && passes_in_child(works)));
    assert!(works());
}
