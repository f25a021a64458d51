//! What a person can see, from both sides. Each page holds many samples, and is judged in one run.

mod lists;
mod names;
mod sight;
mod text;

use serde_json::{Value, json};

use super::{Case, Run};

impl Case {
    /// Runs one step, given as a JSON object.
    fn only_step(&self, mut step: Value) -> Run {
        step["id"] = json!("only");
        self.run(&format!("steps: [{step}]"))
    }

    /// Of these checks of the first page, the first kind all hold and none of the second does.
    #[track_caller]
    fn tells_apart(self, holding: &[Value], failing: &[Value]) {
        let checks = [holding, failing].concat();
        let run = self.with_short_timeout().only_step(json!({"assertions": checks}));
        let results = run.report["steps"][0]["assertions"].as_array().expect(&run.summary);
        assert_eq!(results.len(), checks.len(), "{}", run.summary);
        let wrong: Vec<_> = (results.iter().zip(&checks).enumerate())
            .filter(|(at, (result, _))| {
                result["passed"] != (*at < holding.len()) || result["inconclusive"] == true
            })
            .map(|(_, (result, check))| format!("{check}: {result}"))
            .collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    /// Runs one step with no goal.
    fn look(&self, checks: &[Value]) -> Run {
        self.only_step(json!({"assertions": checks}))
    }
}

fn check(kind: &str, selector: Value) -> Value {
    json!({"kind": kind, "selector": selector})
}

fn expect(kind: &str, selector: Value, expected: impl Into<Value>) -> Value {
    json!({"kind": kind, "selector": selector, "expected": expected.into()})
}

fn css(css: &str) -> Value {
    json!({"css": css})
}

fn seen(text: &str) -> Value {
    check("visible", json!({"text": text}))
}

fn unseen(text: &str) -> Value {
    check("hidden", json!({"text": text}))
}
