//! Assertions and waits that many tests share.

use std::net::TcpListener;
use std::time::{Duration, Instant};

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}

/// Waits for a condition. The limit is long, because the machine may be very busy.
#[track_caller]
pub fn eventually(what: &str, has_happened: impl FnMut() -> bool) {
    assert!(happens_within(Duration::from_secs(120), has_happened), "timed out waiting for {what}");
}

pub fn happens_within(limit: Duration, mut has_happened: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !has_happened() {
        if started.elapsed() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}

/// Finds a port below the range that the system assigns from, so no other test is assigned it.
pub fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(20_000..30_000));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}
