//! The files in `tests/data/formats`, which stand for what earlier releases have stored.

use std::path::PathBuf;

use serde_json::Value;

use super::sandbox::repository;

pub fn sample_path(name: &str) -> PathBuf {
    repository("tests/data/formats").join(name)
}

pub fn sample_bytes(name: &str) -> Vec<u8> {
    std::fs::read(sample_path(name)).unwrap()
}

pub fn sample_text(name: &str) -> String {
    String::from_utf8(sample_bytes(name)).unwrap()
}

pub fn sample_json(name: &str) -> Value {
    serde_json::from_str(&sample_text(name)).unwrap()
}

/// Asserts that `output` has every key of the sample, with the same value. It may have more keys.
///
/// A key in `varying` holds a time, an id or a sentence, so only the type of its value must agree.
#[track_caller]
pub fn assert_keeps_sample(output: &Value, name: &str, varying: &[&str]) {
    let mut lost = Vec::new();
    compare(&sample_json(name), output, "$", false, varying, &mut lost);
    assert!(lost.is_empty(), "the output differs from {name}:\n{}\n{output:#}", lost.join("\n"));
}

fn compare(
    sample: &Value,
    output: &Value,
    path: &str,
    may_vary: bool,
    varying: &[&str],
    lost: &mut Vec<String>,
) {
    match (sample, output) {
        (Value::Object(sample), Value::Object(output)) => {
            for (key, stored) in sample {
                let path = format!("{path}.{key}");
                let may_vary = may_vary || varying.contains(&key.as_str());
                match output.get(key) {
                    Some(now) => compare(stored, now, &path, may_vary, varying, lost),
                    None => lost.push(format!("{path} is missing")),
                }
            }
        }
        (Value::Array(sample), Value::Array(output)) if sample.len() == output.len() => {
            for (index, (stored, now)) in sample.iter().zip(output).enumerate() {
                compare(stored, now, &format!("{path}[{index}]"), may_vary, varying, lost);
            }
        }
        (Value::String(_), Value::String(_)) | (Value::Number(_), Value::Number(_)) if may_vary => {
        }
        _ if sample == output => {}
        _ => lost.push(format!("{path} was {sample}, and is now {output}")),
    }
}
