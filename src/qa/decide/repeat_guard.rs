//! Never write twice, and never go round in circles: the one rule for input that a model repeats.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::qa::model::action::{Action, Operation};
use crate::qa::model::observation::{Control, Observation};
use crate::qa::model::operation::ReportKind;

/// How often one action may be taken on one page.
pub(crate) const MOST_TRIES: usize = 3;

/// Why an action must not be sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Repeat {
    /// It would send again what has written, or may have.
    Write,
    /// It has been tried often enough on this very page.
    NoEffect,
}

/// What is known of the writes that the earlier actions made.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Writes<'a> {
    /// The traffic shows that the actions with these indexes wrote, and no others.
    Seen(&'a [usize]),
    /// There is no traffic to go by, so whatever could have written is taken to have.
    Unknown,
}

/// An action, with the page that it is taken on.
#[derive(Debug, Clone)]
pub(crate) struct Move {
    action: Action,
    url: String,
    page: u64,
}

impl Move {
    pub(crate) fn new(action: &Action, page: &Observation) -> Self {
        Self { action: action.clone(), url: page.url.clone(), page: fingerprint(action, page) }
    }

    fn has_action_of(&self, other: &Self) -> bool {
        // What a write does to its row, such as counting a vote, does not make its button another.
        let is_same_target = match (&self.action.target, &other.action.target) {
            (Some(left), Some(right)) => left.node == right.node || is_twin(left, right),
            (left, right) => left.is_none() && right.is_none(),
        };
        self.action.operation == other.action.operation && is_same_target
    }

    fn is_copy_of(&self, other: &Self) -> bool {
        self.page == other.page && self.has_action_of(other)
    }

    /// Enter in a field sends the same form as a click on its button.
    fn submits_form_of(&self, other: &Self) -> bool {
        let form = |one: &Self| one.action.target.as_ref().and_then(|target| target.form_id);
        let is_same_form = form(self).zip(form(other)).is_none_or(|(left, right)| left == right);
        self.action.submits_form()
            && other.action.submits_form()
            && is_same_form
            && self.url == other.url
    }
}

/// The moves that were delivered, in order.
#[derive(Debug, Clone, Default)]
pub(crate) struct RepeatGuard {
    moves: Vec<Move>,
    /// How many of the moves were made for earlier goals.
    earlier: usize,
}

impl RepeatGuard {
    pub(crate) fn note(&mut self, delivered: Move) {
        self.moves.push(delivered);
    }

    /// A new goal may ask for the last goal's action again, if the page has changed since.
    pub(crate) fn begin_goal(&mut self) {
        self.earlier = self.moves.len();
    }

    pub(crate) fn objection(&self, next: &Move, writes: Writes) -> Option<Repeat> {
        let writes_again = match writes {
            Writes::Seen(indexes) => {
                let mut writers = indexes.iter().filter_map(|index| self.moves.get(*index));
                writers.any(|writer| writer.has_action_of(next) || writer.submits_form_of(next))
            }
            Writes::Unknown => self.may_write_again(next),
        };
        if writes_again && next.action.operation.commits() {
            return Some(Repeat::Write);
        }
        let tries = self.moves.iter().filter(|earlier| earlier.is_copy_of(next)).count();
        (tries >= MOST_TRIES).then_some(Repeat::NoEffect)
    }

    fn may_write_again(&self, next: &Move) -> bool {
        let is_input = |one: &&Move| one.action.operation != Operation::Wait;
        if next.action.submits_form() {
            let last = self.moves[self.earlier..].iter().rfind(is_input);
            let node = |one: &Move| one.action.target.as_ref().map(|target| target.node);
            return last.is_some_and(|last| last.has_action_of(next) && node(last) == node(next))
                || self.moves.iter().any(|earlier| earlier.is_copy_of(next));
        }
        // A click that changed nothing on the page may still have written.
        next.action.spec().report_kind == ReportKind::Click
            && self.moves.iter().rfind(is_input).is_some_and(|last| last.is_copy_of(next))
    }
}

/// Whether two controls say the same in the same place, as one does before and after a redraw.
pub(crate) fn is_twin(left: &Control, right: &Control) -> bool {
    let field_name = |control: &Control| control.field.as_ref().map(|field| field.name.clone());
    (&left.role, &left.name, &left.row, &left.near, &left.hint)
        == (&right.role, &right.name, &right.row, &right.near, &right.hint)
        && (&left.form, &left.dialog, &left.frame) == (&right.form, &right.dialog, &right.frame)
        && field_name(left) == field_name(right)
}

/// Tells pages apart by what they say. A click moves the focus and may scroll, and that is no
/// effect of it; for a key or a scroll, it is.
fn fingerprint(action: &Action, page: &Observation) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&page.url, &page.text).hash(&mut hasher);
    let is_other_key =
        action.spec().report_kind == ReportKind::Key && !action.operation.is_enter_key();
    let counts_focus_and_scroll = is_other_key || !action.operation.commits();
    for control in &page.controls {
        let value = control.field.as_ref().map(|field| &field.value);
        (&control.role, &control.name, &control.row, value).hash(&mut hasher);
        (control.checked, control.expanded, control.selected, control.disabled).hash(&mut hasher);
        if counts_focus_and_scroll {
            (control.focused, control.in_viewport, control.can_scroll_down).hash(&mut hasher);
        }
    }
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::qa::model::observation::Node;

    fn button(element: u32, name: &str) -> Control {
        Control { node: Node { document: 1, element }, name: name.into(), ..Control::default() }
    }

    fn submit(element: u32, form: u32) -> Control {
        Control { submits: true, form_id: Some(form), ..button(element, &format!("Save {form}")) }
    }

    fn on(text: &str, operation: Operation, target: Option<Control>) -> Move {
        let page = Observation { text: text.into(), ..Observation::default() };
        Move::new(&Action { operation, target }, &page)
    }

    fn click(text: &str, target: Control) -> Move {
        on(text, Operation::Click, Some(target))
    }

    fn after(moves: &[Move]) -> RepeatGuard {
        RepeatGuard { moves: moves.to_vec(), earlier: 0 }
    }

    #[test]
    fn what_was_seen_to_write_is_not_sent_again_however_it_is_chosen() {
        let guard = after(&[click("a", submit(1, 1)), click("b", button(2, "More"))]);
        let field = Control { form_id: Some(1), ..button(3, "Title") };
        let enter = on("c", Operation::Press("Enter".into()), Some(field));
        for again in [click("c", submit(1, 1)), click("c", submit(9, 1)), enter] {
            assert_eq!(guard.objection(&again, Writes::Seen(&[0])), Some(Repeat::Write));
            assert_eq!(guard.objection(&again, Writes::Seen(&[])), None);
        }
        for other in [click("c", submit(4, 2)), click("c", button(2, "More"))] {
            assert_eq!(guard.objection(&other, Writes::Seen(&[0])), None);
        }
    }

    #[test]
    fn without_traffic_a_click_is_repeated_only_on_a_changed_page() {
        let guard = after(&[click("1", button(1, "Add")), on("1", Operation::Wait, None)]);
        let again = |text| guard.objection(&click(text, button(1, "Add")), Writes::Unknown);
        assert_eq!((again("1"), again("2")), (Some(Repeat::Write), None));
    }

    #[test]
    fn without_traffic_a_form_is_sent_again_only_for_a_new_goal_on_a_changed_page() {
        let mut guard = after(&[click("1", submit(1, 1))]);
        let again = |guard: &RepeatGuard, text| {
            guard.objection(&click(text, submit(1, 1)), Writes::Unknown)
        };
        assert_eq!(again(&guard, "2"), Some(Repeat::Write));
        guard.begin_goal();
        assert_eq!((again(&guard, "1"), again(&guard, "2")), (Some(Repeat::Write), None));
    }

    #[test]
    fn a_circle_is_stopped_and_progress_is_not() {
        let (open, close) = (click("shut", button(1, "Open")), click("open", button(2, "Close")));
        let mut guard = RepeatGuard::default();
        for round in 0..MOST_TRIES {
            assert_eq!(guard.objection(&open, Writes::Unknown), None);
            let scroll = on(&round.to_string(), Operation::ScrollDown, None);
            [open.clone(), close.clone(), scroll].into_iter().for_each(|it| guard.note(it));
        }
        assert_eq!(guard.objection(&open, Writes::Unknown), Some(Repeat::NoEffect));
        assert_eq!(guard.objection(&on("end", Operation::ScrollDown, None), Writes::Unknown), None);
    }
}
