//! The narrowest policy under which a journey's requests are allowed.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use url::Url;

use super::template::is_volatile;
use crate::qa::contract::{Policy, Requests, is_read_method};

/// Reads get their whole origin, since the names of assets change with every build. Each write
/// gets its path as far as the first id. `allowed` is the policy that the journey ran under.
pub(super) fn policy(
    requests: &Requests,
    allowed: &Policy,
    base: Option<&Url>,
    uses_jev: bool,
) -> Value {
    let mut rules = BTreeMap::<(String, String), BTreeSet<&str>>::new();
    for (method, url) in requests {
        let origin = match base.is_some_and(|base| base.origin() == url.origin()) {
            true => "{{base_url}}".to_owned(),
            false => url.origin().ascii_serialization().replacen(
                "ws",
                "http",
                usize::from(url.scheme().starts_with("ws")),
            ),
        };
        let stable = url
            .path()
            .split('/')
            .filter(|part| !part.is_empty())
            // A comma joins the calls of a batch, which may be grouped otherwise next time.
            .take_while(|part| !is_volatile(part) && *part != "*" && !part.contains(','));
        let prefix = match is_read_method(method) {
            true => String::new(),
            false => stable.map(|part| format!("/{part}")).collect(),
        };
        rules.entry((origin, prefix)).or_default().insert(method);
    }
    let rule = |((origin, prefix), methods): ((String, String), _)| match prefix.is_empty() {
        true => json!({ "origin": origin, "methods": methods }),
        false => json!({ "origin": origin, "methods": methods, "path_prefix": prefix }),
    };
    let mut policy =
        json!({ "network": { "allowed_origins": rules.into_iter().map(rule).collect::<Value>() } });
    if !allowed.network.drop_origins.is_empty() {
        policy["network"]["drop_origins"] = json!(allowed.network.drop_origins);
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
