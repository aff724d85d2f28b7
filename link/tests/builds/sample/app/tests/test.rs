#[test]
fn a_test_has_kernels() {
    assert_eq!(library::scrambled_zero(), Ok(library::scramble(0)));
}
