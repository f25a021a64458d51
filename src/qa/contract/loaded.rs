//! A scenario that has been validated, with the logins that it names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use url::Url;

use super::permissions::parse_origin;
use super::problems::{Findings, Problems, Severity, inside};
use super::{
    AppOrigins, Assertion, Permissions, Scenario, check_placeholders, check_policy, rules, shape,
};

#[derive(Debug, Clone)]
pub(crate) struct Contract {
    pub path: Option<PathBuf>,
    pub scenario: Scenario,
    pub start_url: Url,
    pub app_origins: AppOrigins,
    /// A login has a canonical `path`, and no login of its own.
    pub login: Option<Arc<Contract>>,
    pub logins: IndexMap<String, Arc<Contract>>,
    findings: Findings,
}

impl Contract {
    /// Stands for the base URL where files are checked without one.
    pub(crate) fn unknown_base_url() -> Url {
        Url::parse("http://base-url.invalid").expect("the URL is valid")
    }

    pub(crate) fn load(path: &Path, base_url: Option<&Url>) -> Result<Self, Problems> {
        Self::read(path, base_url).with_logins(base_url).accepted()
    }

    /// Files and logins are relative to the current folder.
    pub(crate) fn new(scenario: Scenario, base_url: Option<&Url>) -> Result<Self, Problems> {
        Self::check(None, scenario, base_url, Findings::default()).with_logins(base_url).accepted()
    }

    /// Checks the text of `source` as if it were saved at `destination`, and refuses any error.
    pub(crate) fn for_destination(
        source: &Path,
        text: &str,
        destination: &Path,
    ) -> Result<Self, Problems> {
        let (scenario, findings) = shape::read_text(source, text);
        let base = Some(&Self::unknown_base_url());
        let contract =
            Self::check(Some(destination.to_owned()), scenario, base, findings).with_logins(base);
        contract.problems(None).refuse(Severity::StopsCleanup).map(|()| contract)
    }

    /// Every problem and warning, those of a malformed file's usable parts included.
    pub(crate) fn review(path: &Path, base: Option<&Url>, under: Option<&Permissions>) -> Problems {
        Self::read(path, base).with_logins(base).problems(under)
    }

    /// Fails if a run under this policy could only be blocked.
    pub(crate) fn check_against(&self, permissions: &Permissions) -> Result<(), Problems> {
        if permissions.policy.goal_only && permissions.origins().is_some() {
            let mut findings = Findings::default();
            findings.error("", "the policy sets `goal_only`, which a run does not accept");
            return Err(findings.problems());
        }
        self.problems(Some(permissions)).refuse(Severity::StopsRun)
    }

    /// What a run should mention, though it can go ahead.
    pub(crate) fn warnings(&self) -> Vec<String> {
        self.problems(None).lines(|severity| severity < Severity::StopsRun)
    }

    /// The line of a place such as `steps/0` or `cleanup/1/assertions/2`.
    pub(crate) fn line(&self, place: &str) -> Option<usize> {
        self.findings.line(place)
    }

    pub(crate) fn file(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).join(relative)
    }

    /// A URL, or a path on `origin` or else on that of the start URL.
    pub(crate) fn url(&self, origin: Option<&str>, target: &str) -> Result<Url, String> {
        let origin = origin.map(parse_origin).transpose()?;
        resolve(Some(origin.as_ref().unwrap_or(&self.start_url)), target)
    }

    fn read(path: &Path, base_url: Option<&Url>) -> Self {
        let (scenario, findings) = shape::read(path);
        Self::check(Some(path.to_owned()), scenario, base_url, findings)
    }

    fn check(
        path: Option<PathBuf>,
        scenario: Scenario,
        base_url: Option<&Url>,
        mut findings: Findings,
    ) -> Self {
        let start_url = resolve(base_url, &scenario.start_url).unwrap_or_else(|message| {
            findings.replace("start_url", message);
            Self::unknown_base_url()
        });
        let app_origins = AppOrigins::new(&scenario, &start_url, base_url, &mut findings);
        let (login, logins) = Default::default();
        let contract = Self {
            path,
            scenario,
            start_url,
            app_origins,
            login,
            logins,
            findings: Findings::default(),
        };
        rules::check(&contract, &mut findings);
        check_placeholders::check(&contract.scenario, &mut findings);
        Self { findings, ..contract }.with_shared_ignores()
    }

    /// What the scenario ignores, each `no_errors` check ignores too.
    fn with_shared_ignores(mut self) -> Self {
        let Scenario { steps, cleanup, ignore_errors, .. } = &mut self.scenario;
        for assertion in steps.iter_mut().chain(cleanup).flat_map(|step| &mut step.assertions) {
            if let Assertion::NoErrors { ignore } = assertion {
                ignore.extend_from_slice(ignore_errors);
            }
        }
        self
    }

    fn with_logins(mut self, base_url: Option<&Url>) -> Self {
        let base = base_url.unwrap_or(&self.start_url).clone();
        let base_url = Some(&base);
        if let Some(path) = self.scenario.login.clone() {
            self.login = self.read_login("login", &path, base_url);
        }
        for (role, path) in self.scenario.logins.clone() {
            let login = self.read_login(&inside("logins", &role), &path, base_url);
            self.logins.extend(login.map(|login| (role, login)));
        }
        self
    }

    fn read_login(&mut self, place: &str, path: &Path, base: Option<&Url>) -> Option<Arc<Self>> {
        let path = self.file(path);
        let canonical = path.canonicalize().map_err(|cause| {
            let advice = "give a path from this scenario's folder";
            self.findings
                .error(place, format!("cannot read {}: {cause}; {advice}", path.display()));
        });
        let canonical = Some(canonical.ok()?);
        let login = Self { path: canonical, ..Self::read(&path, base) };
        if login.scenario.login.is_some() || !login.scenario.logins.is_empty() {
            self.findings.error(place, "a login cannot have a login of its own");
        }
        Some(Arc::new(login))
    }

    fn problems(&self, permissions: Option<&Permissions>) -> Problems {
        let mut findings = self.findings.clone();
        if let Some(permissions) = permissions {
            check_policy::check(self, permissions, &mut findings);
        }
        let mut problems = findings.problems();
        for login in self.login.iter().chain(self.logins.values()) {
            problems.extend(login.problems(permissions));
        }
        problems
    }

    fn accepted(self) -> Result<Self, Problems> {
        self.problems(None).refuse(Severity::Malformed).map(|()| self)
    }
}

fn resolve(base: Option<&Url>, target: &str) -> Result<Url, String> {
    let url = match base {
        _ if !rules::is_path(target) => Url::parse(target),
        Some(base) => base.join(target),
        None => {
            return Err("a path needs a base URL; pass --base-url or set JEV_QA_BASE_URL".into());
        }
    };
    match url {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            Err("a URL must not hold credentials; sign in with a `login` scenario".into())
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => {
            Err("expected a URL that begins with http:// or https://, or a path with one /".into())
        }
    }
}
