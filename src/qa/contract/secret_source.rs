//! Where the text of a step's secret comes from.

use std::borrow::Cow;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A step's secrets, by key.
pub(crate) type SecretMap = IndexMap<String, SecretSource>;

/// A file is checked against the schema first, so serde never has to explain a mismatch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum SecretSource {
    /// The variable holds the text.
    Variable(String),
    /// The variable holds the seed of a one-time code.
    Code { totp: String },
}

impl SecretSource {
    /// Returns the name of the environment variable.
    pub(crate) fn variable(&self) -> &str {
        match self {
            Self::Variable(name) | Self::Code { totp: name } => name,
        }
    }
}

impl From<String> for SecretSource {
    fn from(variable: String) -> Self {
        Self::Variable(variable)
    }
}

impl JsonSchema for SecretSource {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "SecretSource".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let about =
            "The variable that holds the seed of a one-time code: base32, or an otpauth URI.";
        json_schema!({
            "type": ["string", "object"],
            "properties": {"totp": {"description": about, "type": "string"}},
            "required": ["totp"],
            "additionalProperties": false,
        })
    }
}
