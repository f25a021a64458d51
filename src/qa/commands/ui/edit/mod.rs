//! Changes one step in the text of a scenario, and leaves every other byte as it is.
//!
//! Each change is read back. It is refused unless the text then means exactly what was wanted.

mod splice;
#[cfg(test)]
mod tests;
mod tree;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use self::splice::{Spelling, Writer};
use self::tree::{Content, Node};

/// What a person has typed.
#[derive(Debug, PartialEq)]
pub(super) enum Typed {
    Goal(String),
    Check(Value),
    Step(Value),
}

impl Typed {
    /// A map in YAML is a check if it has a `kind`, and otherwise a step. Any other text is a goal.
    pub(super) fn read(text: &str) -> anyhow::Result<Self> {
        let text = text.trim();
        let text = text.strip_prefix("- ").unwrap_or(text).trim();
        ensure!(!text.is_empty(), "type a goal or a check");
        let is_key = |word: &str| word.chars().all(|it| it.is_ascii_lowercase() || it == '_');
        if !text.starts_with('{') && !text.split_once(": ").is_some_and(|(key, _)| is_key(key)) {
            return Ok(Self::Goal(text.to_owned()));
        }
        let value = tree::parse(text)?.to_value();
        Ok(if value.get("kind").is_some() { Self::Check(value) } else { Self::Step(value) })
    }

    pub(super) fn into_step(self) -> Value {
        match self {
            Self::Goal(goal) => json!({ "goal": goal }),
            Self::Check(check) => json!({ "assertions": [check] }),
            Self::Step(step) => step,
        }
    }
}

/// The step to change.
#[derive(Deserialize)]
pub(super) struct Target {
    /// A step that is written with this id is the one, wherever it has been moved.
    pub id: String,
    /// Such as `steps/2`, or `steps/` if the step's place is not known.
    pub place: String,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Change {
    SetGoal {
        text: String,
    },
    /// Replaces the words for one control in the goal.
    Retarget {
        from: String,
        to: String,
    },
    AddCheck {
        text: String,
    },
    InsertStep {
        text: String,
        is_after: bool,
    },
}

pub(super) fn apply(
    text: &str,
    is_json: bool,
    target: &Target,
    change: &Change,
) -> anyhow::Result<String> {
    let root = tree::parse(text)?;
    let (list_name, list, index, step) = find(&root, target)?;
    let mut wanted = root.to_value();
    let steps = wanted[list_name].as_array_mut().context("it has no list of steps")?;
    let edit = Edit::of(change, step)?;
    edit.apply_to_values(steps, index)?;
    let spellings: &[_] =
        if is_json { &[Spelling::Json] } else { &[Spelling::Bare, Spelling::Yaml] };
    let mut changed = spellings.iter().filter_map(|&spelling| {
        let writer = Writer { text, spelling };
        match &edit {
            Edit::Goal(goal) => writer.set_goal(list, step, goal),
            Edit::Check(check) => writer.add_check(list, step, check),
            Edit::Step(new, offset) => writer.insert_item(list, index + offset, new),
        }
    });
    let is_right = |text: &String| tree::parse(text).is_ok_and(|root| root.to_value() == wanted);
    changed.find(is_right).context("the step is written in a way that needs a change by hand")
}

fn find<'a>(
    root: &'a Node,
    target: &'a Target,
) -> anyhow::Result<(&'a str, &'a Node, usize, &'a Node)> {
    let (list_name, index) = target.place.split_once('/').context("the step has no place")?;
    let list = root.field(list_name).with_context(|| format!("it has no `{list_name}`"))?;
    let Content::List(steps) = &list.content else { bail!("`{list_name}` is not a list") };
    let has_id = |step: &Node| step.field("id").and_then(Node::text) == Some(&target.id);
    let at_place = index.parse().ok().filter(|index: &usize| *index < steps.len());
    let index = at_place.filter(|it| has_id(&steps[*it])).or(steps.iter().position(has_id));
    let index = index.or(at_place).with_context(|| {
        format!("cannot tell which step is {} now; change it by hand", target.id)
    })?;
    Ok((list_name, list, index, &steps[index]))
}

enum Edit {
    Goal(String),
    Check(Value),
    /// It goes this many places after the target.
    Step(Value, usize),
}

impl Edit {
    fn of(change: &Change, step: &Node) -> anyhow::Result<Self> {
        Ok(match change {
            Change::SetGoal { text } => {
                ensure!(step.field("actions").is_none(), "the step has `actions`, and so no goal");
                Self::Goal(text.trim().to_owned())
            }
            Change::Retarget { from, to } => {
                let goal = step.field("goal").unwrap_or(step).text().unwrap_or_default();
                ensure!(goal.contains(from), "the step's goal no longer has {from}");
                Self::Goal(goal.replacen(from, to, 1))
            }
            Change::AddCheck { text } => match Typed::read(text)? {
                Typed::Check(check) => Self::Check(check),
                Typed::Goal(_) | Typed::Step(_) => bail!("a check needs a `kind`"),
            },
            Change::InsertStep { text, is_after } => {
                Self::Step(Typed::read(text)?.into_step(), usize::from(*is_after))
            }
        })
    }

    fn apply_to_values(&self, steps: &mut Vec<Value>, index: usize) -> anyhow::Result<()> {
        let step = &mut steps[index];
        match (self, &mut *step) {
            (Self::Step(new, offset), _) => steps.insert(index + offset, new.clone()),
            (Self::Goal(goal), Value::Object(fields)) => {
                fields.insert("goal".to_owned(), goal.as_str().into());
            }
            (Self::Goal(goal), _) => *step = goal.as_str().into(),
            (Self::Check(check), Value::Object(fields)) => {
                let checks = fields.entry("assertions").or_insert(Value::Null);
                let mut all = checks.as_array().cloned().unwrap_or_default();
                ensure!(!all.contains(check), "the step has this check already");
                all.push(check.clone());
                *checks = all.into();
            }
            (Self::Check(check), goal) => *goal = json!({ "goal": goal, "assertions": [check] }),
        }
        Ok(())
    }
}
