//! Reads the JSON that Chrome sends.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Returns a string field of a reply or event. It is empty if Chrome left the field out.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Parses JSON that may hold half a surrogate pair, which JavaScript allows and Rust does not.
pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_lone_surrogates(text)))
}

fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        let pair = r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}";
        Regex::new(&format!(r"(?i-u)\\\\|{pair}|(\\ud[89a-f][0-9a-f]{{2}})"))
            .expect("the pattern is valid")
    });
    ESCAPES.replace_all(json, |escape: &Captures| match escape.get(1) {
        Some(_) => "\u{fffd}".to_owned(),
        None => escape[0].to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_utf16_reads_as_its_lossy_text() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet = [0xd83d, 0xde00, u16::from(b'\\'), u16::from(b'u'), u16::from(b'd')];
        for _ in 0..500 {
            let units: Vec<u16> = (0..8).map(|_| random.choice(alphabet).unwrap()).collect();
            let spell = |unit: &u16| match u8::try_from(*unit) {
                Ok(b'\\') => r"\\".to_owned(),
                Ok(letter) => char::from(letter).to_string(),
                Err(_) => format!("\\u{unit:04x}"),
            };
            let json = format!("\"{}\"", units.iter().map(spell).collect::<String>());
            assert_eq!(parse::<String>(&json).unwrap(), String::from_utf16_lossy(&units));
        }
    }
}
