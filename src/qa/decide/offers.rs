//! Lists what can be done on a page. A model chooses among these offers and can do nothing else.

use indexmap::IndexMap;

use super::Task;
use super::fixture_progress::FixtureProgress;
use super::fixtures;
use super::goal::{self, Instruction};
use crate::qa::language::label::closeness;
use crate::qa::language::normalize::normalize;
use crate::qa::language::vocabulary::{Words, terms};
use crate::qa::model::action::{Action, Entry, Operation};
use crate::qa::model::observation::{Control, Field, FieldKind, Observation};
use crate::qa::model::operation::{AppliesTo, Offered, OperationSpec};

/// The name of the offers that say where a dragged element is dropped. It is not an operation.
pub(super) const DROP: &str = "DROP";

/// One action that a model may choose.
#[derive(Debug, Clone)]
pub(super) struct Offer {
    pub operation: Operation,
    /// The target's index among the page's controls.
    pub element: Option<usize>,
}

impl Offer {
    pub(super) fn spec(&self) -> OperationSpec<'_> {
        self.operation.spec(self.element.is_some())
    }

    pub(super) fn needs_destination(&self) -> bool {
        self.operation.destination().is_some()
    }

    pub(super) fn action(&self, page: &Observation) -> Action {
        let target = self.element.map(|index| page.controls[index].clone());
        Action { operation: self.operation.clone(), target }
    }
}

/// The offers under each operation's name.
pub(super) type Offers = IndexMap<&'static str, Vec<Offer>>;

/// What the goal adds to the usual offers. Unusual operations are offered only if it mentions them,
/// because leaving an option out works better than telling a model to avoid it.
#[derive(Debug, Default)]
pub(super) struct GoalHints {
    words: Vec<String>,
    pub quotations: Vec<String>,
    /// Texts that the goal says to type.
    literals: Vec<String>,
    /// Options that the goal says to choose, each with its field's label if that is quoted.
    options: Vec<(String, Option<String>)>,
    /// The operations that are offered only because the goal asks for them.
    requested: Vec<Operation>,
}

impl GoalHints {
    pub(super) fn of(task: &Task) -> Self {
        let words = terms(&task.goal).into_iter().map(|term| term.stem).collect();
        let mut hints = Self { words, quotations: goal::quotations(task), ..Self::default() };
        let instructions = goal::read(task).unwrap_or_default();
        for (instruction, _) in Instruction::in_every_reading(&instructions, None) {
            match instruction.clone() {
                Instruction::Enter { text, .. } | Instruction::EnterFor { text, .. } => {
                    hints.literals.push(text)
                }
                Instruction::ChooseIn { option, field, .. } => {
                    hints.options.push((option.clone(), field.label));
                    hints.quotations.push(option);
                }
                Instruction::Plain(operation)
                | Instruction::On(operation, _)
                | Instruction::Drag { operation, .. }
                    if operation.offered() == Offered::IfGoalAsks
                        && !hints.requested.contains(&operation) =>
                {
                    hints.requested.push(operation);
                }
                _ => {}
            }
        }
        for texts in [&mut hints.quotations, &mut hints.literals] {
            texts.sort();
            texts.dedup();
        }
        hints
    }

    fn says(&self, words: &'static str) -> bool {
        self.words.iter().any(|word| Words(words).has(word))
    }
}

pub(super) fn offers(page: &Observation, progress: &FixtureProgress, hints: &GoalHints) -> Offers {
    let mut offers = Offers::new();
    let mut add = |operation: Operation, element: Option<usize>| {
        let offer = Offer { operation, element };
        offers.entry(offer.spec().name).or_default().push(offer);
    };
    for Action { operation, target } in
        progress.pending().flat_map(|input| fixtures::bind(input, page))
    {
        let is_target = |control: &Control| Some(control) == target.as_ref() && !control.disabled;
        if let Some(index) = page.controls.iter().position(is_target) {
            add(operation, Some(index));
        }
    }
    let mut links = std::collections::HashSet::new();
    for (index, control) in page.controls.iter().enumerate().filter(|(_, it)| !it.disabled) {
        // Two equal links would split the probability of one choice between them.
        let is_duplicate = control.href.starts_with("http")
            && !control.href.contains('#')
            && control.href != page.url
            && !links.insert((&control.href, &control.name, &control.row));
        if is_duplicate {
            continue;
        }
        for operation in operations(control, hints).into_iter().chain(choices(control, hints, page))
        {
            add(operation, Some(index));
        }
    }
    let focus = page.controls.iter().find(|control| control.focused);
    let is_in_list = focus.is_some_and(|it| {
        Words("combobox option menuitem treeitem slider spinbutton").has(&it.role)
    });
    let is_covered =
        page.modal.is_some() || page.controls.iter().any(|it| it.expanded == Some(true));
    let press = |key: &str| Operation::Press(key.to_owned());
    let page_operations = [
        (press("Escape"), is_covered),
        (press("ArrowDown"), is_in_list),
        (press("ArrowUp"), is_in_list),
        (Operation::ScrollDown, page.can_scroll_down),
        (Operation::ScrollUp, page.can_scroll_up),
        (Operation::SwitchTab, page.other_tabs > 0),
        (Operation::CloseTab, page.other_tabs > 0 && hints.says("close")),
        (Operation::Wait, true),
    ];
    let usual = page_operations
        .into_iter()
        .filter(|(it, is_possible)| *is_possible && !hints.requested.contains(it));
    let requested = hints.requested.iter().filter(|operation| !needs_control(operation));
    for operation in requested.cloned().chain(usual.map(|(operation, _)| operation)) {
        add(operation, None);
    }
    if let Some(sources) =
        offers.values().find(|it| it.iter().any(Offer::needs_destination)).cloned()
    {
        offers.insert(DROP, sources);
    }
    offers
}

/// Returns the goal's options for a custom select or a combobox. Its own options are not known
/// until it opens.
fn choices(control: &Control, hints: &GoalHints, page: &Observation) -> Vec<Operation> {
    let has_list = |field: &&Field| {
        field.options.is_empty() && (field.kind == FieldKind::Select || field.list.is_some())
    };
    let Some(field) = control.field.as_ref().filter(has_list) else { return Vec::new() };
    let is_open = |(option, label): &&(String, Option<String>)| {
        let is_chosen = control.expanded != Some(true)
            && normalize(&field.value).split(", ").any(|shown| shown == normalize(option));
        !is_chosen
            && label.as_ref().is_none_or(|it| closeness(control, &normalize(it), page).is_some())
    };
    let select = |(option, _): &(String, _)| Operation::Select(Entry::Literal(option.clone()));
    hints.options.iter().filter(is_open).map(select).collect()
}

fn operations(control: &Control, hints: &GoalHints) -> Vec<Operation> {
    let mut operations = Vec::new();
    let literal = |text: &String| Entry::Literal(text.clone());
    match (control.role.as_str(), &control.field) {
        ("scrollable", _) => {
            operations.extend(control.can_scroll_down.then_some(Operation::ScrollDown));
            operations.extend(control.can_scroll_up.then_some(Operation::ScrollUp));
            let can_move = |operation: &&Operation| match operation {
                Operation::ScrollToBottom => control.can_scroll_down,
                Operation::ScrollToTop => control.can_scroll_up,
                _ => false,
            };
            operations.extend(hints.requested.iter().filter(can_move).cloned());
            return operations;
        }
        ("text" | "cell" | "gridcell", _) => {}
        (role, Some(field)) if field.kind == FieldKind::Text => {
            let unwritten = hints.literals.iter().filter(|text| **text != field.value);
            operations.extend(unwritten.map(literal).map(Operation::Type));
            operations.extend((role == "combobox").then_some(Operation::Click));
            if !field.input_type.is_empty() && (control.focused || !field.value.is_empty()) {
                operations.push(Operation::Press("Enter".to_owned()));
            }
        }
        (_, Some(field)) if !field.options.is_empty() => {
            let is_named = |option: &&String| {
                **option != field.value
                    && hints.quotations.iter().any(|text| normalize(text) == normalize(option))
            };
            operations
                .extend(field.options.iter().filter(is_named).map(literal).map(Operation::Select));
        }
        (_, Some(field)) if field.kind == FieldKind::File => {}
        _ => operations.push(Operation::Click),
    }
    let is_said = |operation: &Operation| matches!(operation.offered(), Offered::IfGoalSays(words) if hints.says(words));
    operations.extend(Operation::all().filter(is_said));
    operations.extend(hints.requested.iter().filter(|operation| needs_control(operation)).cloned());
    operations
}

fn needs_control(operation: &Operation) -> bool {
    match operation.applies_to() {
        AppliesTo::Clickable | AppliesTo::AnyElement | AppliesTo::Field => true,
        AppliesTo::Focusable | AppliesTo::Pane | AppliesTo::Page => false,
    }
}
