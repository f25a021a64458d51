//! Words a person's actions as goals. A goal is kept only if the built-in decider, given each page as
//! it was, makes the same actions on the same controls. What no goal leads to becomes `actions`.

use futures::FutureExt;

use super::recorded::{Recorded, Target, generalized, generalized_selector};
use crate::qa::contract::{DialogAnswer, FileList, Step, StepAction, Variables};
use crate::qa::decide::{
    DeciderFactory, Decision, Input, InputValue, Remaining, Task, counted_phrases, named_phrases,
    quoted,
};
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::{Control, FieldKind, Observation};
use crate::support::deadline::Deadline;

const FILL: &str = "Fill in ";
const LONGEST_KEY: usize = 60;
/// A goal with more actions than this is hard to read.
const MOST_CLAUSES: usize = 12;
/// Stands for the run id while a phrase is written, since a quotation may hold no placeholder.
const RUN_ID_MARK: &str = "\u{e000}";

/// The words for one action, and the key of the fixture, secret or files that they mention.
#[derive(Clone)]
struct Clause<'a> {
    action: &'a Recorded,
    text: String,
    key: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Writer<'a> {
    pub run_id: &'a str,
}

impl Writer<'_> {
    /// Finds the words for the action's target, and for a drag's destination.
    pub(super) fn name(self, action: &mut Recorded) {
        let phrases =
            |target: &Option<Target>| target.as_ref().map(|it| self.phrases(it, &action.page));
        let (sources, destinations) = (phrases(&action.target), phrases(&action.destination));
        let pairs: Vec<_> = match (sources.unwrap_or_default(), destinations) {
            (sources, None) => sources.into_iter().map(|it| (it, None)).collect(),
            (sources, Some(destinations)) => (sources.iter().take(8))
                .flat_map(|it| destinations.iter().take(8).map(|to| (it.clone(), Some(to.clone()))))
                .collect(),
        };
        for (source, destination) in pairs {
            set_phrases(action, Some(source), destination);
            if self.extended(&[], action).is_some() {
                return;
            }
        }
        set_phrases(action, None, None);
    }

    /// Returns the phrases for a target, beginning with those that will fit later runs best.
    fn phrases(self, target: &Target, page: &Observation) -> Vec<String> {
        let Some(control) = &target.control else { return Vec::new() };
        let mut plain = control.clone();
        for text in [&mut plain.name, &mut plain.text, &mut plain.description, &mut plain.section]
            .into_iter()
            .chain(&mut plain.row_texts)
            .chain(&mut plain.row_values)
            .chain(&mut plain.groups)
            .chain(&mut plain.dialog)
            .chain([&mut plain.form])
        {
            *text = text.replace(self.run_id, RUN_ID_MARK);
        }
        // A label may repeat its row's name for a screen reader.
        let repeats_row =
            plain.row_texts.iter().any(|it| *it != plain.text && plain.name.contains(it));
        let is_short = repeats_row && plain.field.is_none() && plain.name.starts_with(&plain.text);
        if is_short && !plain.text.is_empty() {
            let short =
                Control { name: control.text.clone(), text: String::new(), ..control.clone() };
            let whole = Control { text: String::new(), ..control.clone() };
            let with =
                |control| self.phrases(&Target { control: Some(control), ..target.clone() }, page);
            return [with(short), with(whole)].concat();
        }
        // A count beside a label will be another next time.
        let is_count = |it: char| it.is_ascii_digit() || " ()[]".contains(it);
        let uncounted = plain.name.trim_end_matches(is_count).to_owned();
        let has_count = uncounted != plain.name && uncounted.contains(char::is_alphabetic);
        let uncounted = has_count.then(|| Control { name: uncounted, ..plain.clone() });
        let mut phrases: Vec<_> =
            uncounted.iter().chain([&plain]).flat_map(named_phrases).collect();
        // Other rows may have the same control by then, even if this is the only one now.
        let row = own_row(&plain, RUN_ID_MARK).or_else(|| other_row(&plain, page));
        if let Some(row) = row.and_then(quoted) {
            let in_row = format!(" in the {row} row");
            let bare = phrases.iter().map(|it| it.split(" in the ").next().unwrap_or_default());
            let mut placed: Vec<_> = bare.map(|it| format!("{it}{in_row}")).collect();
            placed.dedup();
            phrases.splice(..0, placed);
        }
        // A position says less than an id or a class does.
        let css = target.selector.as_ref().and_then(|it| it.css.as_deref());
        if css.is_none_or(|css| css.contains(":nth-")) && row.is_none() {
            phrases.extend(counted_phrases(&plain));
        }
        phrases
            .iter()
            .map(|it| generalized(&it.replace(RUN_ID_MARK, self.run_id), self.run_id))
            .collect()
    }

    /// Returns the fewest steps that make these actions. An action that nothing can name is left out.
    pub(super) fn steps(self, actions: &[Recorded]) -> Vec<Step> {
        let mut steps: Vec<Step> = Vec::new();
        let mut clauses = Vec::new();
        for action in actions {
            // A step gives every dialog the same answer.
            let answer = steps.last().and_then(|step| step.dialog.as_ref());
            let may_join = action.dialog.is_none() || answer.is_none();
            let has_room = may_join && (1..MOST_CLAUSES).contains(&clauses.len());
            if let Some((longer, step)) =
                has_room.then(|| self.extended(&clauses, action)).flatten()
            {
                clauses = longer;
                steps.pop();
                steps.push(step);
            } else if let Some((own, step)) = self.extended(&[], action) {
                clauses = own;
                steps.push(step);
            } else {
                let joins = may_join && clauses.is_empty();
                let mut step = steps.pop_if(|_| joins).unwrap_or_default();
                self.add_exact(&mut step, action);
                steps.extend(step.has_input().then_some(step));
                clauses.clear();
            }
        }
        steps
    }

    /// Returns the clauses with one more for the action, and their step, if it reads back.
    fn extended<'a>(
        self,
        clauses: &[Clause<'a>],
        action: &'a Recorded,
    ) -> Option<(Vec<Clause<'a>>, Step)> {
        let is_free = |key: &String| clauses.iter().all(|it| it.key.as_ref() != Some(key));
        // Of several matches, the decider takes the one in the row that it has just used.
        let last = clauses.last().and_then(|it| it.action.control());
        let stays_in_row =
            last.zip(action.control()).is_some_and(|(last, it)| last.shares_row_with(it));
        let short = if stays_in_row { self.forms(action, true) } else { Vec::new() };
        let mut forms = short
            .into_iter()
            .chain(self.forms(action, false))
            .filter(|it| it.key.iter().all(is_free));
        forms.find_map(|clause| {
            let all = [clauses, &[clause]].concat();
            let mut goals = vec![joined(&all, true), joined(&all, false)];
            goals.dedup();
            let mut steps = goals.into_iter().map(|goal| self.step_of(goal, &all));
            let step = steps.find(|step| self.reads_back(step, &all))?;
            Some((all, step))
        })
    }

    /// Returns the ways to word an action, the plainest first.
    fn forms(self, action: &Recorded, omits_row: bool) -> Vec<Clause<'_>> {
        let phrase = action.target.as_ref().and_then(|it| it.phrase.as_deref());
        let before_row = phrase.and_then(|it| it.strip_suffix(" row")?.rsplit_once(" in the "));
        let phrase = before_row.filter(|_| omits_row).map(|(before, _)| before).or(phrase);
        let plain = |text: String| Clause { action, text, key: None };
        let keyed = |text: String, key: &str| Clause { action, text, key: Some(key.to_owned()) };
        let on = |words: &str| phrase.map(|phrase| format!("{words} {phrase}"));
        let literal = action.operation.text().filter(|_| action.secret.is_none());
        let literal = literal.filter(|text| !text.contains('\n'));
        let literal = literal.and_then(|text| quoted(&text.replace(self.run_id, RUN_ID_MARK)));
        let literal =
            literal.map(|it| generalized(&it.replace(RUN_ID_MARK, self.run_id), self.run_id));
        let key = self.key_of(action);
        let is_in_row =
            !omits_row && action.control().and_then(|it| own_row(it, self.run_id)).is_some();
        let forms = match &action.operation {
            Operation::Type(Entry::Literal(text)) if text.is_empty() => {
                vec![on("Clear").map(plain)]
            }
            Operation::Type(_) => vec![
                (!is_in_row).then(|| keyed(format!("{FILL}\"{key}\""), &key)),
                literal.and_then(|text| on(&format!("Type {text} into"))).map(plain),
                on(&format!("Type the {key} into")).map(|text| keyed(text, &key)),
            ],
            Operation::Select(_) => vec![
                literal.and_then(|text| on(&format!("Select {text} from"))).map(plain),
                (!is_in_row).then(|| keyed(format!("{FILL}\"{key}\""), &key)),
            ],
            Operation::Upload(_) => vec![
                on("Upload the file to").map(|text| keyed(text, "file")),
                Some(keyed(format!("Upload \"{key}\""), &key)),
            ],
            Operation::DropFiles(_) => vec![on("Drop the file on").map(|text| keyed(text, "file"))],
            Operation::Press(key) if action.target.is_none() => {
                vec![Some(plain(format!("Press {key}")))]
            }
            Operation::Press(key) => vec![on(&format!("Press {key} in")).map(plain)],
            Operation::Drag(_) => {
                let to = action.destination.as_ref().and_then(|it| it.phrase.as_ref());
                vec![on("Drag").zip(to).map(|(from, to)| plain(format!("{from} to {to}")))]
            }
            Operation::Check(true) if is_radio(action) => {
                vec![on("Choose").map(plain), on("Check").map(plain)]
            }
            Operation::Back => vec![Some(plain("Go back".to_owned()))],
            Operation::SwitchTab => vec![Some(plain("Switch to the previous tab".to_owned()))],
            Operation::CloseTab => vec![Some(plain("Close this tab".to_owned()))],
            operation => {
                let verb = operation.spec(true).wording;
                vec![on(&(verb[..1].to_uppercase() + &verb[1..])).map(plain)]
            }
        };
        forms.into_iter().flatten().collect()
    }

    fn key_of(self, action: &Recorded) -> String {
        let is_usable = |key: &&str| {
            !key.is_empty()
                && key.len() <= LONGEST_KEY
                && !key.contains(['"', '{', '}'])
                && !key.contains(self.run_id)
        };
        let control = action.control();
        let own = control.and_then(Control::fixture_key);
        let name = control.and_then(|it| it.field.as_ref()).map(|field| field.name.as_str());
        let mut keys =
            own.as_deref().into_iter().chain(name).chain(control.and_then(Control::label));
        let otherwise = if action.secret.is_some() { "password" } else { "text" };
        keys.find(is_usable).unwrap_or(otherwise).to_owned()
    }

    fn step_of(self, goal: String, clauses: &[Clause]) -> Step {
        let mut step = Step { goal: Some(goal), ..Step::default() };
        clauses.iter().for_each(|it| self.add_inputs(&mut step, it.action, it.key.as_deref()));
        step
    }

    fn add_inputs(self, step: &mut Step, action: &Recorded, key: Option<&str>) {
        step.dialog = match &action.dialog {
            Some(DialogAnswer::Text(text)) => {
                Some(DialogAnswer::Text(generalized(text, self.run_id)))
            }
            answer => answer.clone().or(step.dialog.take()),
        };
        let Some(key) = key.map(str::to_owned) else { return };
        match (&action.secret, &action.files[..]) {
            (Some(variable), _) => drop(step.secrets.insert(key, variable.clone().into())),
            (None, []) => {
                let text = generalized(action.operation.text().unwrap_or_default(), self.run_id);
                step.fixtures.insert(key, text);
            }
            (None, [only]) => drop(step.files.insert(key, FileList::One(only.clone()))),
            (None, all) => drop(step.files.insert(key, FileList::Several(all.to_vec()))),
        }
    }

    fn reads_back(self, step: &Step, clauses: &[Clause]) -> bool {
        let Ok(variables) = Variables::new(self.run_id).for_step(step) else { return false };
        let Ok(goal) = variables.expand(step.goal.as_deref().unwrap_or_default()) else {
            return false;
        };
        let text = |key| InputValue::Text(variables.get(key).unwrap_or_default());
        let inputs = (step.fixtures.keys().map(|key| (key, text(key))))
            .chain(step.secrets.keys().map(|key| (key, InputValue::Secret)))
            .chain(step.files.keys().map(|key| (key, InputValue::File)))
            .map(|(key, value)| Input { key: key.clone(), value, is_variable: false })
            .collect();
        let mut decider = DeciderFactory::builtin().decider();
        decider.begin(Task { step: step.clone(), inputs, variables, ..Task::of_goal(&goal) });
        let (mentions, never) = (decider.mentions(), Deadline::never());
        let is_made = |clause: &Clause| {
            let page = as_a_run_sees(&clause.action.page, &mentions, step);
            // The built-in decider never waits.
            let Some(Decision::Act(choice)) = decider.decide(&page, &never).now_or_never() else {
                return false;
            };
            decider.acted(&choice.action);
            is_same(&choice.action, clause)
        };
        clauses.iter().all(is_made) && decider.remaining() == Remaining::Nothing
    }

    /// Adds the action to the step's `actions`, if it has a selector.
    fn add_exact(self, step: &mut Step, action: &Recorded) {
        let selector_of = |target: &Option<Target>| {
            generalized_selector(target.as_ref()?.selector.as_ref()?, self.run_id)
        };
        let has_key = action.secret.is_some() || !action.files.is_empty();
        let name = if action.secret.is_some() { "secret" } else { "file" };
        let key = has_key.then(|| format!("{name}{}", step.actions.len() + 1));
        let text = match &key {
            Some(key) => Some(format!("{{{{{key}}}}}")),
            None => action.operation.text().map(|text| generalized(text, self.run_id)),
        };
        let (at, none) = (selector_of(&action.target), StepAction::default());
        let exact = match &action.operation {
            Operation::Press(key) => StepAction { press: Some(key.clone()), ..none },
            _ if at.is_none() => return,
            Operation::DoubleClick => StepAction { double_click: at, ..none },
            Operation::RightClick => StepAction { right_click: at, ..none },
            Operation::Hover => StepAction { hover: at, ..none },
            Operation::Check(true) => StepAction { check: at, ..none },
            Operation::Check(false) => StepAction { uncheck: at, ..none },
            Operation::Type(_) => StepAction { fill: at, text, ..none },
            Operation::Select(_) => StepAction { select: at, option: text, ..none },
            Operation::Upload(_) | Operation::DropFiles(_) => {
                StepAction { upload: at, file: key.clone(), ..none }
            }
            Operation::Drag(_) => match selector_of(&action.destination) {
                None => return,
                to => StepAction { drag: at, to, ..none },
            },
            _ => StepAction { click: at, ..none },
        };
        step.actions.push(exact);
        self.add_inputs(step, action, key.as_deref());
    }
}

fn set_phrases(action: &mut Recorded, source: Option<String>, destination: Option<String>) {
    action.target.iter_mut().for_each(|target| target.phrase.clone_from(&source));
    action.destination.iter_mut().for_each(|target| target.phrase.clone_from(&destination));
}

fn is_radio(action: &Recorded) -> bool {
    let field = action.control().and_then(|it| it.field.as_ref());
    field.is_some_and(|field| field.kind == FieldKind::Radio)
}

/// Returns the texts of the control's row in a list, apart from its own.
fn row_texts(control: &Control) -> impl Iterator<Item = &str> {
    let label = control.label().unwrap_or_default();
    let is_listed = control.row_position.is_some() && !control.has_loose_row && !control.is_row;
    let texts = control.row_texts.iter().filter(move |text| is_listed && !label.contains(*text));
    texts.map(String::as_str)
}

/// Returns the text that names the run's own record, if the control is in its row.
fn own_row<'a>(control: &'a Control, run_id: &str) -> Option<&'a str> {
    row_texts(control).find(|text| text.contains(run_id))
}

/// Returns the text that names any other record. A row of like controls is no record, and a text
/// with a number may not last.
fn other_row<'a>(control: &'a Control, page: &Observation) -> Option<&'a str> {
    let text = row_texts(control).next()?;
    let is_neighbour = |other: &Control| other.role == control.role && other.name == text;
    let names_record = matches!(control.role.as_str(), "button" | "link")
        && text.contains(char::is_alphabetic)
        && !text.contains(char::is_numeric)
        && !page.controls.iter().any(is_neighbour);
    names_record.then_some(text)
}

/// Joins clauses into a sentence. With `lists_fields`, fields that follow each other share a verb.
fn joined(clauses: &[Clause], lists_fields: bool) -> String {
    let and = |items: &[String], last: &str| match items {
        [most @ .., final_item] if !most.is_empty() => {
            format!("{}{last}{final_item}", most.join(", "))
        }
        _ => items.concat(),
    };
    let is_fill = |clause: &Clause| lists_fields && clause.text.starts_with(FILL);
    let groups: Vec<_> = clauses.chunk_by(|one, other| is_fill(one) && is_fill(other)).collect();
    let worded = groups.iter().enumerate().map(|(index, group)| {
        let objects = group.iter().enumerate();
        let objects = objects.map(|(at, it)| it.text[if at > 0 { FILL.len() } else { 0 }..].into());
        let text = and(&objects.collect::<Vec<String>>(), " and ");
        if index == 0 { text } else { text[..1].to_lowercase() + &text[1..] }
    });
    let has_list = groups.len() < clauses.len();
    and(&worded.collect::<Vec<_>>(), if has_list { ", then " } else { " and " })
}

/// A run's focus is not where the person's was, and it sees only the plain text that its goal names.
fn as_a_run_sees(page: &Observation, mentions: &[String], step: &Step) -> Observation {
    let is_named = |text: &String| {
        mentions.iter().chain(step.files.keys()).any(|it| it.to_lowercase() == text.to_lowercase())
    };
    let is_seen = |control: &&Control| match control.role.as_str() {
        "text" => is_named(&control.name),
        "cell" | "gridcell" => is_named(&control.column) || is_named(&control.name),
        _ => true,
    };
    let controls = page.controls.iter().filter(is_seen);
    let controls = controls.map(|it| Control { focused: false, ..it.clone() }).collect();
    Observation { controls, ..page.clone() }
}

fn is_same(made: &Action, clause: &Clause) -> bool {
    let wanted = clause.action;
    let is_target = match (&made.target, wanted.control()) {
        (Some(one), Some(other)) => {
            one.node == other.node || (!one.href.is_empty() && one.href == other.href)
        }
        (None, None) => true,
        _ => false,
    };
    let is_entry = |entry: &Entry| match entry {
        Entry::Input(key) => Some(key) == clause.key.as_ref(),
        Entry::Literal(text) => Some(text.as_str()) == wanted.operation.text(),
    };
    let has_list = wanted.control().and_then(|it| it.field.as_ref()?.list).is_some();
    is_target
        && match (&made.operation, &wanted.operation) {
            (Operation::Select(_), Operation::Type(_)) if has_list => false,
            (Operation::Type(_), Operation::Select(_)) => false,
            (Operation::TypeAtCaret(_), _) => false,
            (made, wanted) if wanted.entry().is_some() => made.entry().is_some_and(is_entry),
            (Operation::Upload(_), Operation::Upload(_))
            | (Operation::DropFiles(_), Operation::DropFiles(_)) => true,
            (Operation::Drag(one), Operation::Drag(other)) => one.node == other.node,
            (made, wanted) => made == wanted,
        }
}
