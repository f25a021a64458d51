//! Finds the requests of a scenario that its policy would deny.

use url::Url;

use super::problems::{Findings, Severity};
use super::{Access, Assertion, Contract, Network, NoRequest, Permissions, Step};

pub(super) fn check(contract: &Contract, permissions: &Permissions, findings: &mut Findings) {
    let is_unknown = |url: &Url| url.origin() == Contract::unknown_base_url().origin();
    // Without the base URL, only a policy that is written in terms of it can be compared.
    if is_unknown(&contract.start_url)
        && !permissions.allows_host(contract.start_url.host_str().unwrap_or_default())
        && permissions.origins().is_some_and(|origins| !origins.is_empty())
    {
        let message = "not checked against the policy; pass --base-url for that";
        return findings.warn("start_url", message);
    }
    let mut reach = Reach { contract, permissions, findings, severity: Severity::StopsRun };
    if !reach.fetch("start_url", "GET", None, contract.start_url.as_str()) {
        return;
    }
    for (place, step) in contract.scenario.all_steps() {
        reach.severity =
            if place.is_cleanup() { Severity::StopsCleanup } else { Severity::StopsRun };
        reach.step(&place.to_string(), step);
    }
}

struct Reach<'a> {
    contract: &'a Contract,
    permissions: &'a Permissions,
    findings: &'a mut Findings,
    severity: Severity,
}

impl Reach<'_> {
    fn step(&mut self, place: &str, step: &Step) {
        if let Some(url) = &step.url {
            self.fetch(&format!("{place}/url"), "GET", None, url);
        }
        if let Some(call) = &step.request {
            let place = format!("{place}/request/path");
            self.fetch(&place, &call.method, call.origin.as_deref(), &call.path);
        }
        for (index, assertion) in step.assertions.iter().enumerate() {
            let place = format!("{place}/assertions/{index}/path");
            match assertion {
                Assertion::FreshPage { path, .. } => _ = self.fetch(&place, "GET", None, path),
                Assertion::Persistence(read) => {
                    self.fetch(&place, read.http_method(), read.origin.as_deref(), &read.path);
                }
                Assertion::Status { method, path, .. }
                | Assertion::Network(Network { method, path, .. })
                    if step.stubs.is_empty() && !self.is_possible(method, None, path) =>
                {
                    self.findings.add(self.severity, &place, denial(method, path));
                }
                Assertion::NoRequest(NoRequest { method, path, .. })
                    if !self.is_possible(method, None, path) =>
                {
                    let message = format!(
                        "the policy allows no {method} {path}, so check that the app has this \
                         path: a mistyped one always passes"
                    );
                    self.findings.warn(&place, message);
                }
                _ => {}
            }
        }
    }

    /// Checks a request that the runner itself makes, and says whether it may be allowed.
    fn fetch(&mut self, place: &str, method: &str, origin: Option<&str>, target: &str) -> bool {
        let Ok(url) = self.contract.url(origin, target) else { return true };
        let allowed = match target.split_once("{{") {
            None => self.permissions.access(method, &url) == Access::Allow,
            Some(_) if target.starts_with('/') => self.is_possible(method, Some(&url), target),
            Some(_) => true,
        };
        if !allowed {
            let origin = url.origin().ascii_serialization();
            let unknown = Contract::unknown_base_url().origin().ascii_serialization();
            let path = if target.starts_with('/') { path_of(target) } else { url.path() };
            let shown = format!("{}{path}", origin.replace(&unknown, "{{base_url}}"));
            self.findings.add(self.severity, place, denial(method, &shown));
        }
        allowed
    }

    /// A placeholder could hold any segments, so only what comes before the first one counts.
    fn is_possible(&self, method: &str, origin: Option<&Url>, target: &str) -> bool {
        let path = path_of(target);
        let pattern = match path.split_once("{{") {
            Some((before, _)) => {
                before.rsplit_once('/').map_or("", |(whole, _)| whole).to_owned() + &"/*".repeat(32)
            }
            None => path.to_owned(),
        };
        // A malformed method or path has a problem of its own.
        !path.starts_with('/')
            || !super::METHODS.contains(&method.to_uppercase().as_str())
            || self.permissions.could_allow(method, origin, &pattern)
    }
}

fn path_of(target: &str) -> &str {
    target.split(['?', '#']).next().unwrap_or(target)
}

fn denial(method: &str, target: &str) -> String {
    format!(
        "the policy denies {} {target}; if that is meant to be reached, add a rule for it to \
         network.allowed_origins",
        method.to_uppercase()
    )
}
