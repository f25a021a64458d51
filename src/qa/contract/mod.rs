//! Scenarios and policies: parsed, then validated once into types that the rest can trust.
//!
//! A file goes through [`document`] (syntax), [`shape`] (fields and types), then [`rules`] and
//! [`check_placeholders`] (meaning). Each stage goes on past a problem, so that all are reported at once.

mod assertion;
mod check_placeholders;
mod check_policy;
mod document;
pub(crate) mod exact_json;
mod file_list;
pub(crate) mod graphql;
mod json_path;
mod loaded;
mod named_files;
mod origins;
mod permissions;
mod policy;
mod problems;
mod rules;
mod scenario;
mod selector;
mod shape;
#[cfg(test)]
mod tests;
mod variables;

pub(crate) use assertion::*;
pub(crate) use document::LARGEST_FILE;
#[cfg(feature = "harness")]
pub(crate) use document::yaml_text_fields;
pub(crate) use json_path::JsonPath;
pub(crate) use loaded::Contract;
pub(crate) use named_files::{NamedFiles, kind_of_file};
pub(crate) use origins::AppOrigins;
pub(crate) use permissions::{Access, Permissions, Requests};
pub(crate) use policy::*;
pub(crate) use problems::Problems;
pub(crate) use scenario::*;
pub(crate) use selector::*;
pub(crate) use shape::{load_fixtures, schema_of};
pub(crate) use variables::*;
