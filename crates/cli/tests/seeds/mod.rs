//! The seeds of the tests that run random histories.

use std::ops::Range;

/// `0..quick`, or the range `FIRST..END` in `SKILLWIRE_TEST_SEEDS`.
pub(crate) fn seeds(quick: u64) -> Range<u64> {
    let Ok(chosen) = std::env::var("SKILLWIRE_TEST_SEEDS") else { return 0..quick };
    let (first, end) = chosen.split_once("..").expect("SKILLWIRE_TEST_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}
