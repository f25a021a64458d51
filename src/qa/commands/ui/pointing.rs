//! Answers questions about a paused page, and writes what a contract could say of a control.

use std::sync::LazyLock;

use anyhow::Context;
use regex::Regex;
use serde_json::{Value, json};

use super::job::Question;
use crate::qa::commands::draft::to_yaml_line;
use crate::qa::contract::{RUN_ID, Step};
use crate::qa::model::observation::{Control, FieldKind, Node, Observation};
use crate::qa::model::record::Rectangle;
use crate::qa::model::stop::Cause;
use crate::qa::run::{PageView, Pointed, StepOutcome};
use crate::support::redact::REDACTED;
use crate::support::text::{fold_spaces, shorten};

const MOST_CONTROLS: usize = 1000;
/// A check of a longer text would break with every change of wording.
const LONGEST_CHECKED_TEXT: usize = 80;

/// A quoted text of a goal, with any word before it that makes it a value, and the words around it
/// that belong to a control's name.
static QUOTE: LazyLock<Regex> = LazyLock::new(|| {
    let value = r"\b(?:type|enter|select|choose|pick|with|to|as)\s+";
    let noun = "button|link|field|box|checkbox|dropdown|tab|switch|radio|option|icon";
    let label = format!(r#"(?:\bthe\s+)?"(?<text>[^"]*)"(?:\s+(?:{noun})\b)?"#);
    Regex::new(&format!("(?i)(?<value>{value})?(?<label>{label})")).expect("the pattern is valid")
});
/// What comes before the control in a sentence that the built-in decider writes.
static VERB: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"^(?:\w+ (?:"[^"]*"|`[^`]*`) (?:into|from)|\S+) "#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// Returns the first label in the goal that no action was sent to, if the step found no control.
pub(super) fn missed_label(step: &Step, outcome: &StepOutcome) -> Option<String> {
    let cause = outcome.stop.as_ref()?.cause;
    let goal = step.goal.as_deref();
    let goal = goal.filter(|_| matches!(cause, Cause::NoControl | Cause::AmbiguousControl))?;
    let was_used = |text: &str| {
        let mut targets = outcome.actions.iter().filter_map(|action| action.target.as_ref());
        targets
            .any(|target| target.to_lowercase().contains(&format!("\"{}\"", text.to_lowercase())))
    };
    let mut quotes = QUOTE.captures_iter(goal);
    let missed = quotes.find(|quote| quote.name("value").is_none() && !was_used(&quote["text"]))?;
    Some(missed["label"].to_owned())
}

pub(super) struct Looker<'a> {
    pub view: &'a PageView,
    /// The page's latest observation.
    pub seen: &'a Observation,
    pub run_id: &'a str,
    pub missed_label: Option<&'a str>,
}

impl Looker<'_> {
    fn control(&self, node: Node) -> Option<&Control> {
        self.seen.controls.iter().find(|control| control.node == node)
    }

    pub(super) fn scrolls_for(&self, question: Question) -> bool {
        match question {
            Question::Scroll { .. } => true,
            Question::Control { node } => self.control(node).is_some_and(|it| !it.in_viewport),
            Question::Point { .. } | Question::Controls => false,
        }
    }

    pub(super) async fn answer(&self, question: Question) -> anyhow::Result<Value> {
        match question {
            Question::Scroll { is_down } => {
                Ok(self.view.scroll(is_down).await.map(|()| Value::Null)?)
            }
            Question::Controls => {
                let listed = |it: &Control| json!({ "node": it.node, "name": self.describe(it) });
                Ok(self.seen.controls.iter().take(MOST_CONTROLS).map(listed).collect())
            }
            Question::Point { x, y } => {
                let pointed = self.point_at((x, y)).await?;
                let mut area = Rectangle { x, y, ..Rectangle::default() };
                if let Some(control) = pointed.control.as_ref().filter(|it| it.in_viewport) {
                    area = self.view.bring_into_view(control.node).await.unwrap_or(area);
                }
                Ok(self.offers(&pointed, area))
            }
            Question::Control { node } => {
                self.control(node).context("the control is no longer on the page")?;
                let area = self.view.bring_into_view(node).await?;
                let middle = (area.x + area.width / 2.0, area.y + area.height / 2.0);
                Ok(self.offers(&self.point_at(middle).await?, area))
            }
        }
    }

    async fn point_at(&self, point: (f64, f64)) -> anyhow::Result<Pointed> {
        self.view.point_at(point, self.seen).await?.context("the page has nothing at that point")
    }

    /// A description shortens its texts, and half a secret could no longer be found.
    fn describe(&self, control: &Control) -> String {
        let mut control = control.clone();
        let Control { name, text, description, near, row, form, .. } = &mut control;
        for text in [name, text, description, near, row, form] {
            *text = self.view.redactor().text(text);
        }
        self.view.redactor().text(&control.describe())
    }

    /// Returns a text of the page as a contract would hold it, unless it has a secret.
    fn for_contract(&self, text: &str) -> Option<String> {
        let text = text.replace(self.run_id, &format!("{{{{{RUN_ID}}}}}"));
        (self.view.redactor().text(&text) == text).then_some(text)
    }

    fn offers(&self, pointed: &Pointed, area: Rectangle) -> Value {
        let goal = pointed.goal.as_deref().and_then(|goal| self.for_contract(goal));
        let css = self.for_contract(&pointed.selector);
        let selector = css.as_ref().map(|css| json!({ "css": css }));
        let checks = selector.iter().flat_map(|selector| self.checks(pointed, selector));
        let checks: Vec<_> = checks.map(|check| to_yaml_line(&check)).collect();
        let click = selector.filter(|_| goal.is_none() && pointed.control.is_some());
        let retarget = self
            .missed_label
            .zip(goal.as_ref())
            .map(|(from, goal)| json!({ "from": from, "to": VERB.replace(goal, "") }));
        let text = shorten(&self.view.redactor().text(&pointed.text), LONGEST_CHECKED_TEXT);
        json!({
            "name": pointed.control.as_ref().map_or(text, |control| self.describe(control)),
            "area": area,
            "goal": goal,
            "selector": css.as_deref().unwrap_or(REDACTED),
            "step": click.map(|it| to_yaml_line(&json!({ "actions": [{ "click": it }] }))),
            "checks": checks,
            "retarget": retarget,
        })
    }

    /// Returns the checks that describe the element as it is now, the strongest first.
    fn checks(&self, pointed: &Pointed, selector: &Value) -> Vec<Value> {
        let check = |kind: &str, field: &str, value: Value| json!({ "kind": kind, "selector": selector, field: value });
        let usable = |text: &str| {
            let text = self.for_contract(text)?;
            (text.chars().count() <= LONGEST_CHECKED_TEXT).then_some(Value::from(text))
        };
        let control = pointed.control.as_ref();
        let field = control.and_then(|control| control.field.as_ref());
        let specific = match (control.and_then(|control| control.checked), field) {
            (Some(is_checked), _) => Some(check("state", "checked", is_checked.into())),
            (None, Some(field)) => {
                let names = [&field.name, &field.id].into_iter().chain(control.map(|it| &it.name));
                let is_readable = field.kind != FieldKind::File
                    && !control.is_some_and(Control::is_password)
                    && !names.into_iter().any(|name| self.view.redactor().is_sensitive_field(name));
                let value = usable(&field.value).filter(|_| is_readable);
                value.map(|value| check("value", "expected", value))
            }
            (None, None) => {
                let text = Some(fold_spaces(&pointed.text)).filter(|text| !text.is_empty());
                text.and_then(|text| usable(&text)).map(|text| check("text", "contains", text))
            }
        };
        specific.into_iter().chain([json!({ "kind": "visible", "selector": selector })]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::qa::model::record::ActionRecord;
    use crate::qa::model::stop::Stop;

    #[test]
    fn the_missed_label_is_no_value_and_no_control_that_was_used() {
        let missed = |goal: &str, used: &[&str], cause| {
            let action =
                |it: &&str| ActionRecord { target: Some((*it).into()), ..Default::default() };
            let outcome = StepOutcome {
                stop: Some(Stop::new(cause, "")),
                actions: used.iter().map(action).collect(),
                ..StepOutcome::default()
            };
            missed_label(&Step { goal: Some(goal.into()), ..Step::default() }, &outcome)
        };
        let goal = r#"Type "Milk" into "title" and click the "Add" button"#;
        assert_eq!(missed(goal, &[], Cause::NoControl).as_deref(), Some(r#""title""#));
        let used = [r#"textbox "Title""#];
        assert_eq!(missed(goal, &used, Cause::NoControl).as_deref(), Some(r#"the "Add" button"#));
        assert_eq!(missed(goal, &used, Cause::FailedCheck), None);
        assert_eq!(missed("Click the save button", &[], Cause::NoControl), None);
    }
}
