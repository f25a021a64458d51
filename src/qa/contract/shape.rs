//! Fits a document to the JSON Schema of its type.
//!
//! Serde stops at the first mistake, and cannot know that `007` is text in one field and a number
//! in another. A walk of the schema has neither limit. A value that cannot be used is reported and
//! replaced by a substitute, so that the result always deserializes and the later checks still run.

use std::path::Path;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::TextMap;
use super::document::{self, LARGEST_FILE, Node, NodeContent, Spelling};
use super::exact_json;
use super::problems::{Findings, Problems, Severity, inside, suggestion};
use crate::support::files;
use crate::support::text::{nearest, shorten};

/// Returns the JSON Schema of a scenario or a policy.
pub(crate) fn schema_of<T: JsonSchema>() -> Value {
    schemars::schema_for!(T).to_value()
}

/// Reads a JSON or YAML map from each field to its text.
pub(crate) fn load_fixtures(path: &Path) -> Result<TextMap, Problems> {
    let (fixtures, findings) = read(path);
    findings.problems().refuse(Severity::Malformed).map(|()| fixtures)
}

/// Returns as much of the file as could be read, and what was wrong with it.
pub(super) fn read<T: JsonSchema + DeserializeOwned + Default>(path: &Path) -> (T, Findings) {
    match files::read_text(path, LARGEST_FILE) {
        Ok(text) => read_text(path, &text),
        Err(error) => {
            let mut findings = Findings::default();
            findings.unreadable(error);
            (T::default(), findings)
        }
    }
}

pub(super) fn read_text<T>(path: &Path, text: &str) -> (T, Findings)
where
    T: JsonSchema + DeserializeOwned + Default,
{
    let mut findings = Findings::in_file(path);
    let value = match parse(path, text, &mut findings) {
        Some(node) => typed(fit(&node, &schema_of::<T>(), &mut findings), &mut findings),
        None => T::default(),
    };
    findings.add_hidden_cause(|| document::hidden_cause(path, text));
    (value, findings)
}

/// Returns the document, or reports its syntax error.
pub(super) fn parse(path: &Path, text: &str, findings: &mut Findings) -> Option<Node> {
    let report = |error: document::SyntaxError| {
        findings.set_line("", error.line);
        findings.mark_unusable("", error.message);
    };
    document::parse(path, text).map_err(report).ok()
}

/// Returns the document as JSON that fits the schema, and reports what did not.
pub(super) fn fit(node: &Node, schema: &Value, findings: &mut Findings) -> Value {
    Fitter { root: schema, findings }.fit(node, schema, "")
}

/// Turns what [`fit`] returned into its type.
pub(super) fn typed<T: DeserializeOwned + Default>(fitted: Value, findings: &mut Findings) -> T {
    serde_json::from_value(fitted).unwrap_or_else(|error| {
        findings.mark_unusable("", error.to_string());
        T::default()
    })
}

struct Fitter<'a> {
    root: &'a Value,
    findings: &'a mut Findings,
}

impl<'a> Fitter<'a> {
    fn fit(&mut self, node: &Node, schema: &'a Value, place: &str) -> Value {
        self.findings.set_line(place, node.line);
        let (schema, nullable) = self.resolve(schema);
        if nullable && node.is_null() && !(is_blank(node) && allows(schema, "string")) {
            return Value::Null;
        }
        let fitted = match (&*node.content, schema["oneOf"].as_array()) {
            (_, Some(variants)) => self.variant(node, variants, place),
            _ if schema["enum"].is_array() => one_word(node, &words_of(schema)),
            _ if schema["type"].is_null() => Ok(self.untyped(node, place)),
            (NodeContent::Map(fields), _) if allows(schema, "object") => {
                Ok(self.object(fields, schema, place))
            }
            (NodeContent::List(items), _) if allows(schema, "array") => {
                Ok(self.list(items, schema, place))
            }
            (NodeContent::Scalar(text, spelling), _) => self.scalar(text, *spelling, schema, place),
            (NodeContent::Map(_), _) => {
                Err(format!("expected {}, but found a map", wanted(schema)))
            }
            (NodeContent::List(_), _) => {
                Err(format!("expected {}, but found a list", wanted(schema)))
            }
        };
        fitted.unwrap_or_else(|message| {
            self.findings.mark_unusable(place, message);
            self.substitute(schema)
        })
    }

    /// Follows references, and says whether null is allowed.
    fn resolve(&self, schema: &'a Value) -> (&'a Value, bool) {
        let pointer = schema["$ref"].as_str().map(|target| target.trim_start_matches('#'));
        if let Some(target) = pointer.and_then(|pointer| self.root.pointer(pointer)) {
            return self.resolve(target);
        }
        // Any other alternative is a short form, which has been written out by now.
        match schema["anyOf"].get(0) {
            Some(some) => (self.resolve(some).0, allows(&schema["anyOf"][1], "null")),
            None => (schema, allows(schema, "null")),
        }
    }

    fn variant(&mut self, node: &Node, variants: &'a [Value], place: &str) -> Fitted {
        let kinds: Vec<_> = variants.iter().filter_map(kind_of).collect();
        let NodeContent::Map(fields) = &*node.content else {
            return if kinds.is_empty() {
                one_word(node, &variants.iter().flat_map(words_of).collect::<Vec<_>>())
            } else {
                Err("expected a map with a `kind`".into())
            };
        };
        let chosen = if kinds.is_empty() {
            variants.iter().find(|variant| allows(variant, "object"))
        } else {
            let Some((_, kind)) = fields.iter().find(|(key, _)| key == "kind") else {
                return Err(format!("`kind` is missing; use one of: {}", kinds.join(", ")));
            };
            self.findings.set_line(place, kind.line);
            let kind = one_word(kind, &kinds).map_err(|message| format!("the kind {message}"))?;
            self.findings.set_line(place, node.line);
            variants.iter().find(|variant| kind_of(variant) == kind.as_str())
        };
        Ok(self.object(fields, chosen.ok_or("expected a word, but found a map")?, place))
    }

    fn object(&mut self, fields: &[(String, Node)], schema: &'a Value, place: &str) -> Value {
        let mut object = Map::new();
        let Some(properties) = schema["properties"].as_object() else {
            for (key, node) in fields {
                let value = self.fit(node, &schema["additionalProperties"], &inside(place, key));
                object.insert(key.clone(), value);
            }
            return Value::Object(object);
        };
        let required: Vec<_> = texts(&schema["required"]).collect();
        let given = |name: &str| fields.iter().any(|(key, _)| key == name);
        let absent: Vec<_> = properties.keys().map(String::as_str).filter(|n| !given(n)).collect();
        for (key, node) in fields {
            let name = if properties.contains_key(key) {
                Some(key.as_str())
            } else {
                self.unknown_field(key, node, &absent, place)
            };
            let Some((name, field)) = name.and_then(|name| properties.get_key_value(name)) else {
                continue;
            };
            let resolved = self.resolve(field).0;
            let is_collection = allows(resolved, "array") || allows(resolved, "object");
            if !(is_collection && node.is_null() && !required.contains(&name.as_str())) {
                object.insert(name.clone(), self.fit(node, field, &inside(place, name)));
            }
        }
        for name in required {
            if !object.contains_key(name) {
                let about = properties[name]["description"].as_str().unwrap_or_default();
                let message = format!("this field is missing. {about}");
                self.findings.mark_unusable(&inside(place, name), message.trim_end());
                object.insert(name.to_owned(), self.substitute(&properties[name]));
            }
        }
        Value::Object(object)
    }

    /// Reports the field, and returns the one that it misspells, to be checked in its place.
    fn unknown_field<'n>(
        &mut self,
        key: &str,
        node: &Node,
        absent: &[&'n str],
        place: &str,
    ) -> Option<&'n str> {
        if self.findings.is_full(Severity::Malformed) {
            return None;
        }
        let meant = nearest(&shorten(key, 80), absent.iter().copied());
        let advice = match meant {
            None if is_blank(node) => "inside { }, put quotes around text with a comma".into(),
            _ if key.split(' ').count() > 2 && absent.contains(&"goal") => {
                "put quotes around a sentence that holds `: `".into()
            }
            None if absent.is_empty() => "remove it".into(),
            _ => suggestion(key, absent),
        };
        let place = inside(place, key);
        self.findings.set_line(&place, node.line);
        self.findings.error(&place, format!("there is no such field; {advice}"));
        meant
    }

    fn list(&mut self, items: &[Node], schema: &'a Value, place: &str) -> Value {
        let items = items.iter().enumerate();
        items.map(|(index, item)| self.fit(item, &schema["items"], &inside(place, index))).collect()
    }

    fn scalar(&mut self, text: &str, spelling: Spelling, schema: &Value, place: &str) -> Fitted {
        if allows(schema, "string") && spelling != Spelling::Literal {
            return self.text(text, spelling, place);
        }
        let mismatch = || {
            let advice = if allows(schema, "string") { "; put it in quotes" } else { "" };
            let found =
                if text.is_empty() { "nothing".into() } else { format!("`{}`", shorten(text, 60)) };
            format!("expected {}, but found {found}{advice}", wanted(schema))
        };
        let truth = match text.to_lowercase().as_str() {
            "true" | "yes" | "on" | "t" | "y" | "1" => Some(true),
            "false" | "no" | "off" | "f" | "n" | "0" => Some(false),
            _ => None,
        };
        match text.trim().parse::<f64>().ok().filter(|number| number.is_finite()) {
            Some(number) if allows(schema, "number") => {
                within_range(number, schema).map(Value::from)
            }
            Some(number) if allows(schema, "integer") && number.fract() == 0.0 => {
                within_range(number, schema).map(|number| Value::from(number as u64))
            }
            _ if allows(schema, "boolean") => truth.map(Value::from).ok_or_else(mismatch),
            _ => Err(mismatch()),
        }
    }

    fn text(&mut self, text: &str, spelling: Spelling, place: &str) -> Fitted {
        if text.is_empty() && spelling != Spelling::Quoted {
            return Err(
                "there is no value here; write \"\" for empty text, and put quotes around \
                        text that begins with `#` or, inside { }, holds a comma"
                    .into(),
            );
        }
        if spelling == Spelling::PlainBeforeHash {
            let message = "YAML drops the rest of the line from `#`; put quotes around the text \
                           if that belongs to it, or a space after `#` if it is a comment";
            self.findings.warn(place, message);
        }
        Ok(text.into())
    }

    /// Reads free-form JSON. Unquoted YAML is a number only if JSON would read it as one.
    fn untyped(&mut self, node: &Node, place: &str) -> Value {
        let fitted = match &*node.content {
            NodeContent::List(items) => Ok(self.list(items, &Value::Null, place)),
            NodeContent::Map(fields) => Ok(self.object(fields, &Value::Null, place)),
            NodeContent::Scalar(text, Spelling::Quoted) => Ok(text.as_str().into()),
            NodeContent::Scalar(text, Spelling::Literal) => {
                exact_json::parse(text).map_err(|_| "the number is out of range".into())
            }
            NodeContent::Scalar(text, spelling) => match text.as_str() {
                "null" | "Null" | "NULL" | "~" => Ok(Value::Null),
                "true" | "True" | "TRUE" => Ok(true.into()),
                "false" | "False" | "FALSE" => Ok(false.into()),
                _ => match text.parse::<serde_json::Number>() {
                    Ok(number) if !number.is_f64() || text.contains('.') => Ok(number.into()),
                    _ => exact_json::long_number(text)
                        .map_or_else(|| self.text(text, *spelling, place), Ok),
                },
            },
        };
        fitted.unwrap_or_else(|message| {
            self.findings.mark_unusable(place, message);
            Value::Null
        })
    }

    /// Returns the simplest value that the schema's type can be read from.
    fn substitute(&self, schema: &'a Value) -> Value {
        let schema = self.resolve(schema).0;
        if let Some(variant) = schema["oneOf"].get(0) {
            return self.substitute(variant);
        }
        match words_of(schema).first() {
            Some(word) => json!(word),
            None if allows(schema, "string") => json!(""),
            None if allows(schema, "boolean") => json!(false),
            None if allows(schema, "array") => json!([]),
            None if allows(schema, "object") => texts(&schema["required"])
                .map(|name| (name, self.substitute(&schema["properties"][name])))
                .collect(),
            None => json!(1),
        }
    }
}

type Fitted = Result<Value, String>;

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    values.iter().filter_map(Value::as_str)
}

fn allows(schema: &Value, kind: &str) -> bool {
    texts(&schema["type"]).any(|allowed| allowed == kind)
}

fn words_of(schema: &Value) -> Vec<&str> {
    texts(&schema["enum"]).chain(texts(&schema["const"])).collect()
}

fn kind_of(variant: &Value) -> Option<&str> {
    variant["properties"]["kind"]["const"].as_str()
}

fn is_blank(node: &Node) -> bool {
    matches!(&*node.content, NodeContent::Scalar(text, how) if text.is_empty() && *how != Spelling::Quoted)
}

fn one_word(node: &Node, words: &[&str]) -> Fitted {
    match &*node.content {
        NodeContent::Scalar(text, _) if words.contains(&text.as_str()) => Ok(text.as_str().into()),
        NodeContent::Scalar(text, _) => {
            Err(format!("`{}` is not known; {}", shorten(text, 60), suggestion(text, words)))
        }
        _ => Err(format!("must be one of: {}", words.join(", "))),
    }
}

fn within_range(number: f64, schema: &Value) -> Result<f64, String> {
    let bound = |name: &str| schema[name].as_f64();
    let most = bound("maximum").unwrap_or(u32::MAX.into());
    match (bound("exclusiveMinimum"), bound("minimum")) {
        (Some(floor), _) if number <= floor => Err(format!("must be above {floor}")),
        (_, Some(least)) if number < least => Err(format!("must be at least {least}")),
        _ if number > most => Err(format!("must be at most {most}")),
        _ => Ok(number),
    }
}

fn wanted(schema: &Value) -> String {
    let fields = schema["properties"].as_object().into_iter().flat_map(Map::keys);
    let fields = fields.map(String::as_str).collect::<Vec<_>>().join(", ");
    match texts(&schema["type"]).next() {
        Some("string") => "text".into(),
        Some("integer") => "a whole number".into(),
        Some("number") => "a number".into(),
        Some("boolean") => "true or false".into(),
        Some("array") => "a list".into(),
        _ if fields.is_empty() => "a map".into(),
        _ => format!("a map (its fields are {fields})"),
    }
}
