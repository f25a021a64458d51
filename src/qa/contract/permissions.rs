//! A validated policy, and the one place that decides whether a request may be made.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex};

use percent_encoding::percent_decode_str;
use url::Url;

use super::connections::Connections;
use super::origin_pattern::{OriginPattern, http_scheme};
use super::problems::{Findings, Problems, Severity, inside};
use super::validator::Validator;
use super::{Disclosure, IdentityMode, METHODS, Policy, Rule, shape};
use crate::support::redact::Redactor;

const MOST_DECODINGS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Allow,
    /// The request is refused and listed, but the run continues.
    Drop,
    Deny,
}

#[derive(Debug, Clone)]
pub(crate) struct Permissions {
    pub policy: Policy,
    pub connections: Connections,
    /// `None` allows everything.
    allowed: Option<Vec<Grant>>,
    recorded: Option<Vec<Grant>>,
    dropped: Vec<Grant>,
    /// The method and URL of each request that was allowed, once `watched` has been called.
    watched: Option<Arc<Mutex<Requests>>>,
}

pub(crate) type Requests = BTreeSet<(String, Url)>;

/// A [`Rule`], ready to match.
#[derive(Debug, Clone)]
struct Grant {
    origin: OriginPattern,
    /// `None` matches every method.
    methods: Option<Vec<String>>,
    prefix: Vec<String>,
}

impl Permissions {
    pub(crate) fn load(path: &Path, base_url: Option<&Url>) -> Result<Self, Problems> {
        let (policy, findings) = shape::read(path);
        Self::build(policy, base_url, path.parent().unwrap_or(Path::new("")), findings)
    }

    pub(crate) fn from_policy(policy: Policy, base_url: Option<&Url>) -> Result<Self, Problems> {
        Self::build(policy, base_url, Path::new(""), Findings::default())
    }

    /// Allows everything, for `explore --goal-only`.
    pub(crate) fn unrestricted() -> Self {
        let model_disclosure = Disclosure {
            allow_page_text: true,
            allow_action_history: true,
            allow_planner: true,
            ..Disclosure::default()
        };
        let policy = Policy { goal_only: true, model_disclosure, ..Policy::default() };
        let connections = Connections::default();
        Self {
            policy,
            connections,
            allowed: None,
            recorded: None,
            dropped: Vec::new(),
            watched: None,
        }
    }

    /// Remembers what it allows from now on, so that a narrower policy can be proposed.
    pub(crate) fn watched(self) -> Self {
        Self { watched: Some(Arc::default()), ..self }
    }

    pub(crate) fn requests(&self) -> Requests {
        self.watched.as_ref().and_then(|all| Some(all.lock().ok()?.clone())).unwrap_or_default()
    }

    /// The files that the policy names are relative to `folder`.
    fn build(
        policy: Policy,
        base: Option<&Url>,
        folder: &Path,
        mut findings: Findings,
    ) -> Result<Self, Problems> {
        let profile = policy.identity.attach_profile_name.as_deref().unwrap_or_default();
        if policy.identity.mode == IdentityMode::Attach && profile.is_empty() {
            let message = "`attach` needs the name that --attach-profile will give";
            findings.error("identity/attach_profile_name", message);
        }
        let mut grants = |name: &str, rules: &[Rule], methods: Option<&[&str]>| {
            let rules = rules.iter().enumerate().filter_map(|(index, rule)| {
                let place = format!("network/{name}/{index}");
                Grant::new(rule, base, methods, &place, &mut findings)
            });
            rules.collect::<Vec<_>>()
        };
        let network = &policy.network;
        let reads = Some(&["GET", "HEAD"][..]);
        let allowed = Some(grants("allowed_origins", &network.allowed_origins, reads));
        let recorded = network.capture_origins.as_ref();
        let recorded = recorded.map(|rules| grants("capture_origins", rules, reads));
        let dropped = grants("drop_origins", &network.drop_origins, None);
        let origins = allowed.iter().flatten().map(|grant| grant.origin.clone()).collect();
        let connections = Connections::new(network, origins, base, folder, &mut findings);
        findings.problems().refuse(Severity::Malformed)?;
        Ok(Self { policy, connections, allowed, recorded, dropped, watched: None })
    }

    /// A WebSocket is judged as the HTTP request that opens it.
    pub(crate) fn access(&self, method: &str, url: &Url) -> Access {
        let access = self.decide(method, url);
        if access == Access::Allow
            && let Some(mut requests) = self.watched.as_ref().and_then(|all| all.lock().ok())
        {
            requests.insert((method.to_uppercase(), url.clone()));
        }
        access
    }

    fn decide(&self, method: &str, url: &Url) -> Access {
        let path = segments(url.path());
        let decoded = fully_decoded(url.path());
        let covers = |grant: &Grant| grant.covers(method, url) && path.starts_with(&grant.prefix);
        let drops = || self.dropped.iter().filter(|grant| grant.covers(method, url));
        // A `..` in the path matters only if it could leave an allowed prefix or enter a dropped
        // one.
        let holds = |grant: &Grant| {
            covers(grant)
                && (is_free_of_traversal(url.path())
                    || (grant.prefix.is_empty() && drops().count() == 0))
        };
        match &self.allowed {
            _ if http_scheme(url).is_none() => Access::Deny,
            _ if drops().any(|grant| covers(grant) || decoded.starts_with(&grant.prefix)) => {
                Access::Drop
            }
            _ if has_credentials(url) => Access::Deny,
            None => Access::Allow,
            Some(grants) if grants.iter().any(holds) => Access::Allow,
            Some(_) => Access::Deny,
        }
    }

    /// Says what to do about a request that was denied.
    pub(crate) fn advice(url: &Url) -> &'static str {
        if has_credentials(url) {
            "no rule allows a URL that holds credentials"
        } else if is_free_of_traversal(url.path()) {
            "if the app needs it, allow it under network.allowed_origins, or list it under \
             network.drop_origins to go on without it"
        } else {
            "a server could decode its path into another, so it is allowed only on an origin whose \
             rules have no `path_prefix`"
        }
    }

    /// Returns true if some request with this path, in which `*` is any segment, would be allowed.
    pub(super) fn could_allow(&self, method: &str, origin: Option<&Url>, path: &str) -> bool {
        let path = segments(path);
        let fits = |grant: &Grant| {
            grant.covers(method, origin.unwrap_or(&grant.origin.example()))
                && grant.prefix.len() <= path.len()
                && grant.prefix.iter().zip(&path).all(|(want, got)| want == got || got == "*")
        };
        self.allowed.as_ref().is_none_or(|grants| grants.iter().any(fits))
    }

    /// Returns true if an allowed request goes into the evidence.
    pub(crate) fn records(&self, method: &str, url: &Url) -> bool {
        let path = segments(url.path()).join("/");
        let covers =
            |grant: &Grant| grant.covers(method, url) && path.starts_with(&grant.prefix.join("/"));
        self.recorded.as_ref().is_none_or(|grants| grants.iter().any(covers))
    }

    /// Returns the origins that some rule allows, each with its port, or `None` if all are allowed.
    pub(crate) fn origins(&self) -> Option<Vec<String>> {
        let mut origins: Vec<_> =
            self.allowed.as_ref()?.iter().map(|it| it.origin.to_string()).collect();
        origins.sort();
        origins.dedup();
        Some(origins)
    }

    pub(crate) fn allows_host(&self, host: &str) -> bool {
        self.allowed
            .as_ref()
            .is_none_or(|grants| grants.iter().any(|grant| grant.origin.has_host(host)))
    }

    pub(crate) fn redactor(&self) -> Redactor {
        let names = &self.policy.redaction;
        let mut redactor = Redactor::with_names(&names.redact_body_fields, &names.redact_headers);
        self.connections.accounts().for_each(|account| redactor.add_secret(&account.password));
        redactor
    }

    /// Returns true if a request's header of this name, in lower case, is part of a login. Chrome
    /// itself adds the cookies.
    pub(crate) fn credential_headers(&self) -> impl Fn(&str) -> bool + use<> {
        let names = Redactor::with_names(&[], &self.policy.redaction.redact_headers);
        move |name| {
            names.is_sensitive_header(name) && !matches!(name, "cookie" | "proxy-authorization")
        }
    }
}

impl Policy {
    /// Allows every method on the origins of these URLs, and discloses nothing.
    pub(crate) fn allowing(urls: &[Url]) -> Self {
        let rule = |url: &Url| Rule {
            origin: url.origin().ascii_serialization(),
            methods: Some(METHODS.map(String::from).into()),
            path_prefix: None,
        };
        let mut policy = Self::default();
        policy.network.allowed_origins = urls.iter().map(rule).collect();
        policy
    }
}

impl Grant {
    fn new(
        rule: &Rule,
        base_url: Option<&Url>,
        default_methods: Option<&[&str]>,
        place: &str,
        findings: &mut Findings,
    ) -> Option<Self> {
        for (index, method) in rule.methods.iter().flatten().enumerate() {
            Validator::new(place, findings).at("methods").method(index, method);
        }
        let methods = rule.methods.clone().or_else(|| {
            default_methods.map(|methods| methods.iter().map(|&name| name.into()).collect())
        });
        let written = rule.path_prefix.as_deref().unwrap_or("/");
        let mut prefix = segments(written.strip_suffix('/').unwrap_or(written));
        prefix.retain(|segment| !segment.is_empty());
        if written.contains("//")
            || written.contains(['?', '#'])
            || !is_free_of_traversal(written)
            || prefix.iter().any(|segment| matches!(segment.as_str(), "." | ".." | "*"))
        {
            let message = "write whole path segments, such as /api/todos, with no `*`, `..`, `//` \
                           or query; everything below them is included";
            findings.error(&inside(place, "path_prefix"), message);
        }
        let origin = OriginPattern::parse(&rule.origin, base_url);
        let report = |message| findings.error(&inside(place, "origin"), message);
        Some(Self { origin: origin.map_err(report).ok()?, methods, prefix })
    }

    fn covers(&self, method: &str, url: &Url) -> bool {
        let listed = |methods: &Vec<String>| methods.iter().any(|m| m.eq_ignore_ascii_case(method));
        self.methods.as_ref().is_none_or(listed) && self.origin.covers(url)
    }
}

fn segments(path: &str) -> Vec<String> {
    let segments = path.strip_prefix('/').unwrap_or(path).split('/');
    segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned()).collect()
}

fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// Returns the segments that a server gets if it decodes a path repeatedly before it splits it.
fn fully_decoded(path: &str) -> Vec<String> {
    let decode = |text: &String| {
        Some(percent_decode_str(text).decode_utf8_lossy().into_owned()).filter(|next| next != text)
    };
    let decodings = std::iter::successors(Some(path.to_owned()), decode).take(MOST_DECODINGS);
    let decoded = decodings.last().unwrap_or_default();
    decoded.split(['/', '\\']).filter(|segment| !segment.is_empty()).map(String::from).collect()
}

/// Returns true if no server could read a part of the path as `..`, however it decodes escapes.
fn is_free_of_traversal(path: &str) -> bool {
    let is_escape = |after: &str| {
        after.get(..2).is_some_and(|two| two.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    let is_plain = |segment: &String| {
        let name = segment.split([';', '?', '#', '\0']).next().unwrap_or_default();
        name.replace(char::is_whitespace, "") != ".." && !segment.split('%').skip(1).any(is_escape)
    };
    path.split('%').skip(1).all(is_escape) && fully_decoded(path).iter().all(is_plain)
}
