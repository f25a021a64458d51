use std::time::Duration;

use tokio::time::Instant;

use crate::qa::judge::Outcome::{Failed, NotYet, Passed, Unknown};
use crate::qa::run::waiting::{
    CheckWait, Confirmation, ControlWait, FreshWait, POLL, WithoutControl,
};

const TIMEOUT: Duration = Duration::from_secs(8);

#[test]
fn a_control_is_awaited_until_the_limit_and_a_models_time_does_not_count() {
    let start = Instant::now();
    let mut wait = ControlWait::new(start, TIMEOUT);
    assert_eq!(wait.next(start + TIMEOUT / 2, false, false), WithoutControl::LookAgain);
    assert_eq!(wait.next(start + TIMEOUT, false, false), WithoutControl::GiveUp);
    wait.extend(TIMEOUT);
    assert_eq!(wait.next(start + TIMEOUT, false, false), WithoutControl::LookAgain);
}

#[test]
fn lists_are_scrolled_once_even_when_the_time_is_up() {
    let start = Instant::now();
    let mut wait = ControlWait::new(start, TIMEOUT);
    assert_eq!(wait.next(start + TIMEOUT, true, false), WithoutControl::Scroll);
    assert_eq!(wait.next(start + TIMEOUT, true, false), WithoutControl::GiveUp);
}

#[test]
fn no_control_is_awaited_once_a_check_has_failed() {
    let start = Instant::now();
    assert_eq!(ControlWait::new(start, TIMEOUT).next(start, false, true), WithoutControl::GiveUp);
}

#[test]
fn checks_are_awaited_only_while_they_could_change() {
    let start = Instant::now();
    let pause = |at, worst| CheckWait::new(start, TIMEOUT, false).next_pause(at, worst);
    assert_eq!([Passed, Failed].map(|worst| pause(start, worst)), [None; 2]);
    assert_eq!([NotYet, Unknown].map(|worst| pause(start, worst)), [Some(POLL); 2]);
    assert_eq!(pause(start + TIMEOUT, NotYet), None);
}

#[test]
fn checks_that_hold_at_once_are_believed_and_later_ones_after_the_page_settles() {
    let start = Instant::now();
    let mut wait = CheckWait::new(start, TIMEOUT, false);
    assert_eq!(wait.take_confirmation(), None);
    wait.next_pause(start, NotYet);
    assert_eq!(wait.take_confirmation(), Some(Confirmation::Settle));
    assert_eq!(wait.take_confirmation(), None);
}

#[test]
fn the_quiet_period_is_watched_once() {
    let start = Instant::now();
    let mut wait = CheckWait::new(start, TIMEOUT, true);
    wait.next_pause(start, NotYet);
    assert_eq!(wait.take_confirmation(), Some(Confirmation::QuietPeriod));
    assert_eq!(wait.take_confirmation(), None);
}

#[test]
fn fresh_reads_slow_down_and_the_last_begins_at_the_limit() {
    let start = Instant::now();
    let mut wait = FreshWait::new(start, Duration::from_secs(3));
    let mut now = start;
    let mut pauses = Vec::new();
    while let Some(pause) = wait.next_pause(now, now, NotYet) {
        pauses.push(pause.as_millis());
        now += pause;
    }
    assert_eq!(pauses, [100, 200, 400, 800, 1000, 500]);
}

#[test]
fn a_read_that_outlasts_the_limit_is_followed_by_one_more() {
    let start = Instant::now();
    let mut wait = FreshWait::new(start, TIMEOUT);
    assert_eq!(wait.next_pause(start, start + TIMEOUT * 2, NotYet), Some(Duration::ZERO));
    assert_eq!(wait.next_pause(start, start, Failed), None);
}
