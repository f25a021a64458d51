//! Builds the narrowest policy that allows a run's requests.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use url::Url;

use super::template::is_volatile;
use crate::qa::contract::{Policy, Requests, is_read_method};

/// Allows reads on their whole origin, because the names of assets change with every build. Allows
/// each write on its path up to the first id. `allowed` is the policy that the run used.
pub(super) fn policy(
    requests: &Requests,
    allowed: &Policy,
    base: Option<&Url>,
    uses_jev: bool,
) -> Value {
    let mut rules = BTreeMap::<(String, String), BTreeSet<&str>>::new();
    for (method, url) in requests {
        let origin = if base.is_some_and(|base| base.origin() == url.origin()) {
            "{{base_url}}".to_owned()
        } else if url.scheme().starts_with("ws") {
            url.origin().ascii_serialization().replacen("ws", "http", 1)
        } else {
            url.origin().ascii_serialization()
        };
        let stable = url
            .path()
            .split('/')
            .filter(|part| !part.is_empty())
            // A comma joins the calls of a batch, and the next run may group them differently.
            .take_while(|part| !is_volatile(part) && *part != "*" && !part.contains(','));
        let prefix: String = if is_read_method(method) {
            String::new()
        } else {
            stable.map(|part| format!("/{part}")).collect()
        };
        rules.entry((origin, prefix)).or_default().insert(method);
    }
    let rule = |((origin, prefix), methods): ((String, String), _)| {
        if prefix.is_empty() {
            json!({ "origin": origin, "methods": methods })
        } else {
            json!({ "origin": origin, "methods": methods, "path_prefix": prefix })
        }
    };
    let mut policy =
        json!({ "network": { "allowed_origins": rules.into_iter().map(rule).collect::<Value>() } });
    if !allowed.network.drop_origins.is_empty() {
        policy["network"]["drop_origins"] = json!(allowed.network.drop_origins);
    }
    for field in ["http_auth", "proxy"] {
        if let Some(value) = json!(allowed.network).get(field) {
            policy["network"][field] = value.clone();
        }
    }
    if uses_jev {
        let history = allowed.model_disclosure.allow_action_history;
        policy["model_disclosure"] =
            json!({ "allow_page_text": true, "allow_action_history": history });
    }
    if allowed.identity != Policy::default().identity {
        policy["identity"] = json!(allowed.identity);
    }
    if allowed.redaction != Policy::default().redaction {
        policy["redaction"] = json!(allowed.redaction);
    }
    policy
}
