//! Tells whether two texts give the same date or time.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use regex::Regex;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// In seconds. No time zone is further from UTC, and each is a whole number of quarter hours.
const WIDEST_OFFSET: i64 = 14 * 3600;
const QUARTER_HOUR: i64 = 900;

fn fixed(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

static IN_DIGITS: LazyLock<Regex> = LazyLock::new(|| {
    fixed(r"(?:^|[^\w-])([0-9]{1,4})[-/.] ?([0-9]{1,2})[-/.] ?([0-9]{1,4})(?:$|[^0-9])")
});
static IN_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    let month = MONTHS.join("|");
    let day = r"([0-9]{1,2})(?:st|nd|rd|th|\.)?";
    fixed(&format!(
        r"(?i)\b(?:{day}[ -]({month})[a-z]*\.?|({month})[a-z]*\.? {day}\b)(?:,?[ -]([0-9]{{4}}))?"
    ))
});
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    fixed(r"(?i)(?:^|[^0-9:+-])([0-9]{1,2}):([0-9]{2})(?::[0-9.]+)?\s?([ap]\.?m)?")
});

/// A day. Text for people may leave the year out.
type Day = (Option<i16>, i8, i8);

/// Returns each day that the text could give. `03/04/2027` gives two.
fn days_in(text: &str) -> Vec<Day> {
    let mut days = Vec::new();
    for found in IN_DIGITS.captures_iter(text) {
        let [first, second, third] = [&found[1], &found[2], &found[3]];
        let orders = match (first.len(), third.len()) {
            (4, 1..=2) => vec![(first, second, third)],
            (1..=2, 2 | 4) => vec![(third, first, second), (third, second, first)],
            _ => Vec::new(),
        };
        days.extend(orders.into_iter().filter_map(|(year, month, day)| {
            let century = if year.len() == 2 { 2000 } else { 0 };
            Some((
                Some(year.parse::<i16>().ok()? + century),
                month.parse().ok()?,
                day.parse().ok()?,
            ))
        }));
    }
    days.extend(IN_WORDS.captures_iter(text).filter_map(|found| {
        let name = found.get(2).or(found.get(3))?.as_str().to_lowercase();
        let month = (1..).zip(MONTHS).find(|(_, known)| *known == name)?.0;
        let day = found.get(1).or(found.get(4))?.as_str().parse().ok()?;
        Some((found.get(5).and_then(|year| year.as_str().parse().ok()), month, day))
    }));
    days.retain(|(year, month, day)| Date::new(year.unwrap_or(2000), *month, *day).is_ok());
    days
}

fn time_in(text: &str) -> Option<Time> {
    let found = CLOCK.captures(text)?;
    let hour: i8 = found[1].parse().ok()?;
    let hour = match found.get(3).map(|half| half.as_str().starts_with(['p', 'P'])) {
        Some(is_afternoon) => hour % 12 + if is_afternoon { 12 } else { 0 },
        None => hour,
    };
    Time::new(hour, found[2].parse().ok()?, 0, 0).ok()
}

/// Reads a time with a zone, or a count of seconds or milliseconds since 1970.
fn instant_in(text: &str) -> Option<Timestamp> {
    match (text.parse::<i64>(), text.len()) {
        (Ok(seconds), 9..=10) => Timestamp::from_second(seconds).ok(),
        (Ok(milliseconds), 12..=13) => Timestamp::from_millisecond(milliseconds).ok(),
        _ => text.parse().ok(),
    }
}

/// Returns true if the text is a date, a time or both, and little else.
pub(super) fn is_moment(text: &str) -> bool {
    let rest = [&IN_DIGITS, &IN_WORDS, &CLOCK]
        .iter()
        .fold(text.to_owned(), |rest, pattern| pattern.replace(&rest, " ").into_owned());
    let is_bare = rest.chars().filter(|letter| letter.is_alphanumeric()).count() < 3;
    instant_in(text).is_some_and(|_| text.contains(':'))
        || (is_bare && (!days_in(text).is_empty() || time_in(text).is_some()))
}

/// Returns true if `found` holds the date and the time that were `typed`.
pub(super) fn has_moment(found: &str, typed: &str) -> bool {
    let (days, time) = (days_in(typed), time_in(typed));
    let is_same = |(year, month, day): &Day| {
        let has_year = |other: &Option<i16>| year.is_none() || other.is_none() || year == other;
        days.iter().any(|other| (other.1, other.2) == (*month, *day) && has_year(&other.0))
    };
    let is_as_typed = (days.is_empty() || days_in(found).iter().any(is_same))
        && (time.is_none() || time_in(found) == time);
    // The page may have moved a local time to UTC.
    let is_in_some_zone = |(year, month, day): &Day| {
        let local = Date::new((*year)?, *month, *day).ok()?.to_datetime(time.unwrap_or_default());
        let apart =
            instant_in(found)?.as_second() - TimeZone::UTC.to_timestamp(local).ok()?.as_second();
        Some(apart.abs() <= WIDEST_OFFSET && apart % QUARTER_HOUR == 0)
    };
    is_as_typed || days.iter().any(|day| is_in_some_zone(day) == Some(true))
}
