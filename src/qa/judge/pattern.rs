//! Compares JSON with what an author wrote. An object may have more fields; a list must have the
//! same items in the same order.

use serde_json::{Map, Number, Value};

use super::wording::quoted;
use crate::qa::contract::{JsonPath, VariableError, Variables, exact_json};

#[derive(Debug, Clone)]
pub(super) enum Pattern {
    Scalar(Value),
    /// A capture that stands alone. It matches the number 7 as well as `"7"`.
    Captured(Value),
    List(Vec<Pattern>),
    Fields(Vec<(String, Pattern)>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Types {
    Exact,
    /// Values are compared as in a form, where each is text and a list of one item equals that
    /// item.
    AsText,
}

/// The first place where a value differs from a pattern.
pub(super) struct Difference<'a> {
    /// The path to that place, with its last segment first.
    trail: Vec<Segment<'a>>,
    wanted: &'a Pattern,
    found: Option<&'a Value>,
}

enum Segment<'a> {
    Key(&'a str),
    Index(usize),
}

impl Pattern {
    pub(super) fn new(written: &Value, variables: &Variables) -> Result<Self, VariableError> {
        Ok(match written {
            Value::String(text) => match variables.sole_capture(text) {
                Some(captured) => Self::Captured(captured.clone()),
                None => Self::Scalar(variables.expand(text)?.into()),
            },
            Value::Array(items) => {
                let items = items.iter().map(|item| Self::new(item, variables));
                Self::List(items.collect::<Result<_, _>>()?)
            }
            Value::Object(fields) => Self::of_fields(fields, variables)?,
            other => Self::Scalar(other.clone()),
        })
    }

    pub(super) fn of_fields(
        fields: &Map<String, Value>,
        variables: &Variables,
    ) -> Result<Self, VariableError> {
        let fields =
            fields.iter().map(|(key, value)| Ok((key.clone(), Self::new(value, variables)?)));
        fields.collect::<Result<_, _>>().map(Self::Fields)
    }

    pub(super) fn to_value(&self) -> Value {
        match self {
            Self::Scalar(value) | Self::Captured(value) => value.clone(),
            Self::List(items) => items.iter().map(Self::to_value).collect(),
            Self::Fields(fields) => {
                fields.iter().map(|(key, item)| (key, item.to_value())).collect()
            }
        }
    }

    pub(super) fn matches(&self, found: &Value, types: Types) -> bool {
        self.difference(found, types).is_none()
    }

    pub(super) fn difference<'a>(
        &'a self,
        found: &'a Value,
        types: Types,
    ) -> Option<Difference<'a>> {
        let differs = |wanted, found| Some(Difference { trail: Vec::new(), wanted, found });
        let within = |part, mut difference: Difference<'a>| {
            difference.trail.push(part);
            difference
        };
        match (self, found) {
            (Self::Fields(fields), Value::Object(object)) => {
                fields.iter().find_map(|(key, wanted)| {
                    let difference = match object.get(key) {
                        Some(value) => wanted.difference(value, types),
                        None => differs(wanted, None),
                    };
                    Some(within(Segment::Key(key), difference?))
                })
            }
            (Self::List(wanted), Value::Array(items)) if wanted.len() == items.len() => {
                wanted.iter().zip(items).enumerate().find_map(|(index, (wanted, item))| {
                    Some(within(Segment::Index(index), wanted.difference(item, types)?))
                })
            }
            (Self::List(wanted), Value::String(_))
                if types == Types::AsText && wanted.len() == 1 =>
            {
                wanted[0].difference(found, types)
            }
            (Self::Scalar(wanted), _) if is_same(wanted, found, types) => None,
            (Self::Captured(wanted), _) if is_same(wanted, found, Types::AsText) => None,
            _ => differs(self, Some(found)),
        }
    }
}

impl Difference<'_> {
    /// Returns a sentence about `whole`, such as "the payload".
    pub(super) fn describe(&self, whole: &str) -> String {
        let path = self.trail.iter().rev().fold("$".to_owned(), |path, part| match part {
            Segment::Key(key) => JsonPath::child(&path, key),
            Segment::Index(index) => format!("{path}[{index}]"),
        });
        // The sentence quotes no value, because a policy redacts values by their field names.
        // `expected` and `observed` show the values under those names.
        let is_type_only =
            self.found.is_some_and(|found| self.wanted.matches(found, Types::AsText));
        match self.found {
            None => format!("{whole} has no {path}"),
            Some(_) if is_type_only => format!("{whole} differs at {path}, but only in its type"),
            Some(found @ (Value::Array(_) | Value::Object(_) | Value::Null)) => {
                format!("{whole} differs at {path}, which is {}", quoted(found))
            }
            Some(_) => format!("{whole} differs at {path}"),
        }
    }
}

fn is_same(wanted: &Value, found: &Value, types: Types) -> bool {
    // Apps send a number that JavaScript would round as text, so its type does not count.
    if let Some(digits) = exact_json::digits(wanted).or(exact_json::digits(found)) {
        return wanted == found || wanted == digits || found == digits;
    }
    match (wanted, found) {
        (Value::Number(left), Value::Number(right)) => is_same_number(left, right),
        _ if types == Types::Exact => wanted == found,
        // A form sends every line break as CRLF.
        (Value::String(left), Value::String(right)) => {
            left.replace("\r\n", "\n") == right.replace("\r\n", "\n")
        }
        (Value::String(text), Value::Number(number))
        | (Value::Number(number), Value::String(text)) => {
            let parsed = exact_json::parse(text).ok();
            text.trim() == text
                && parsed
                    .as_ref()
                    .and_then(Value::as_number)
                    .is_some_and(|it| is_same_number(it, number))
        }
        (Value::String(text), Value::Bool(truth)) | (Value::Bool(truth), Value::String(text)) => {
            text.parse() == Ok(*truth)
        }
        _ => wanted == found,
    }
}

/// Whole numbers are compared exactly, since large ids that differ can round to one float.
fn is_same_number(left: &Number, right: &Number) -> bool {
    let whole = |number: &Number| {
        let float = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 1e38);
        number.as_i128().or(float.map(|float| float as i128))
    };
    match (whole(left), whole(right)) {
        (Some(left), Some(right)) => left == right,
        _ => left.as_f64() == right.as_f64(),
    }
}
