//! Many scenarios: find them, choose among them, run them on workers, and gather one report.

mod discover;

pub(crate) use self::discover::discover;

pub(crate) const DEFAULT_SCENARIOS: &str = "jevqa/scenarios";
pub(crate) const DEFAULT_POLICY: &str = "jevqa/policy.json";
