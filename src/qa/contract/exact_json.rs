//! JSON whose whole numbers keep every digit.
//!
//! A [`Value`] rounds a whole number beyond 64 bits, which would make neighbouring ids equal. Such
//! a long number is kept as text after a marker character. `serde_json`'s `arbitrary_precision`
//! cannot be used, because it breaks numbers inside tagged enums.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Number, Value};

/// Unicode sets this code point aside for a program's own use.
const MARK: char = '\u{fdd0}';

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

pub(crate) fn parse(text: &str) -> serde_json::Result<Value> {
    static MANY_DIGITS: LazyLock<Regex> = LazyLock::new(|| regex("[0-9]{19}"));
    static TEXT_OR_NUMBER: LazyLock<Regex> =
        LazyLock::new(|| regex(r#""(?:[^"\\]|\\.)*"|[-0-9][-+.0-9eE]*"#));
    if !MANY_DIGITS.is_match(text) {
        return serde_json::from_str(text);
    }
    let mark = |token: &Captures| long_number(&token[0]).map_or(token[0].into(), |n| n.to_string());
    serde_json::from_str(&TEXT_OR_NUMBER.replace_all(text, mark))
}

/// Returns JSON text in which long numbers are numbers again.
pub(crate) fn to_text(value: &Value) -> String {
    static MARKED: LazyLock<Regex> =
        LazyLock::new(|| regex(&format!(r#"(^|[\[,:])"{MARK}(-?[0-9]+)""#)));
    MARKED.replace_all(&value.to_string(), "$1$2").into_owned()
}

/// Returns the value of a whole number, if it is too long for 64 bits.
pub(super) fn long_number(written: &str) -> Option<Value> {
    let digits = written.strip_prefix('-').unwrap_or(written);
    let is_long = digits.starts_with(|first| first != '0')
        && digits.bytes().all(|byte| byte.is_ascii_digit())
        && written.parse::<i64>().is_err()
        && written.parse::<u64>().is_err();
    is_long.then(|| format!("{MARK}{written}").into())
}

/// Returns the digits, if the value is a long number.
pub(crate) fn digits(value: &Value) -> Option<&str> {
    value.as_str()?.strip_prefix(MARK)
}

/// Turns long numbers into text, so that a program that reads a report cannot round them.
pub(crate) fn shown(value: Value) -> Value {
    map_long(value, &|digits| digits.into())
}

/// Turns long numbers into the nearest float, for code that needs their type and not their digits.
pub(crate) fn rounded(value: Value) -> Value {
    map_long(value, &|digits| digits.parse::<Number>().map_or(Value::Null, Value::from))
}

fn map_long(value: Value, change: &dyn Fn(&str) -> Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(|item| map_long(item, change)).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, item)| (key, map_long(item, change))).collect()
        }
        leaf => digits(&leaf).map(change).unwrap_or(leaf),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_numbers_of_any_length_come_back_as_they_were_written() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let rest: String = (0..random.usize(..40)).map(|_| random.digit(10)).collect();
            let sign = if random.bool() { "-" } else { "" };
            let n = format!("{sign}{}{rest}", random.u8(1..10));
            let text = format!(r#"{{"{n}":[{n},"{n}","\\","a\" {n}",{{"id":{n}}},0.5]}}"#);
            let value = parse(&text).unwrap();
            assert_eq!(to_text(&value), text);
            assert_eq!(to_text(&parse(&n).unwrap()), n);
            assert!(rounded(value.clone())[&n][0].is_number());
            assert_eq!(shown(value)[&n][0].to_string().trim_matches('"'), n);
        }
    }

    #[test]
    fn a_long_fraction_is_still_a_number_and_bad_json_is_still_refused() {
        assert!(parse("[0.12345678901234567890123]").unwrap()[0].is_f64());
        assert!(parse("[012345678901234567890123]").is_err());
    }
}
