//! Stops a model from sending a write twice, and from repeating an action that has no effect.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::qa::model::action::{Action, Operation};
use crate::qa::model::observation::{Control, Observation};
use crate::qa::model::operation::ReportKind;

/// How often one action may be taken on one page.
pub(crate) const MOST_TRIES: usize = 3;

/// Why an action must not be sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Repeat {
    /// It would repeat an action that wrote, or that may have written.
    Write,
    /// It has been tried `MOST_TRIES` times on an identical page.
    NoEffect,
}

/// What is known of the writes that the earlier actions made.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Writes<'a> {
    /// The traffic shows that the actions with these indexes wrote, and no others.
    Seen(&'a [usize]),
    /// No traffic is available, so every action that could write is assumed to have written.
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
        // A write may change its row's text, as a vote does. The button is still the same one.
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

/// Returns true if two controls have the same label and context, as one control has before and
/// after the page draws it again.
pub(crate) fn is_twin(left: &Control, right: &Control) -> bool {
    let field_name = |control: &Control| control.field.as_ref().map(|field| field.name.clone());
    (&left.role, &left.name, &left.row, &left.near, &left.hint)
        == (&right.role, &right.name, &right.row, &right.near, &right.hint)
        && (&left.form, &left.dialog, &left.frame) == (&right.form, &right.dialog, &right.frame)
        && field_name(left) == field_name(right)
}

/// Returns a hash of what the page says. Any click moves the focus and may scroll, so those changes
/// count as an effect only for other input, such as a key or a scroll.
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
    fn a_loop_is_stopped_and_progress_is_not() {
        let open = click("shut", button(1, "Open"));
        let close = click("open", button(2, "Close"));
        let mut guard = RepeatGuard::default();
        for round in 0..MOST_TRIES {
            assert_eq!(guard.objection(&open, Writes::Unknown), None);
            let scroll = on(&round.to_string(), Operation::ScrollDown, None);
            [open.clone(), close.clone(), scroll].into_iter().for_each(|it| guard.note(it));
        }
        assert_eq!(guard.objection(&open, Writes::Unknown), Some(Repeat::NoEffect));
        assert_eq!(guard.objection(&on("end", Operation::ScrollDown, None), Writes::Unknown), None);
    }

    fn on_page(page: &Observation, operation: Operation, target: Option<Control>) -> Move {
        Move::new(&Action { operation, target }, page)
    }

    #[test]
    fn a_button_is_the_same_after_a_redraw_or_a_change_of_its_row_but_not_in_another_row() {
        let vote = |element, row: &str| Control { row: row.into(), ..button(element, "Vote") };
        let guard = after(&[click("a", vote(1, "Ann 0"))]);
        let again = |target| guard.objection(&click("b", target), Writes::Seen(&[0]));
        assert_eq!(again(vote(1, "Ann 1")), Some(Repeat::Write));
        assert_eq!(again(vote(7, "Ann 0")), Some(Repeat::Write));
        assert_eq!(again(vote(2, "Bob 0")), None);
    }

    #[test]
    fn input_that_does_not_commit_may_be_repeated_after_it_wrote() {
        let check = on("a", Operation::Check(true), Some(button(1, "Alerts")));
        let guard = after(std::slice::from_ref(&check));
        assert_eq!(guard.objection(&check, Writes::Seen(&[0])), None);
        assert_eq!(guard.objection(&check, Writes::Unknown), None);
    }

    #[test]
    fn a_form_at_another_address_is_another_form() {
        let guard = after(&[click("a", submit(1, 1))]);
        let next_page = Observation { url: "http://app.test/2".into(), ..Observation::default() };
        let finish = Control { name: "Finish".into(), ..submit(2, 1) };
        let next = on_page(&next_page, Operation::Click, Some(finish.clone()));
        assert_eq!(guard.objection(&next, Writes::Seen(&[0])), None);
        assert_eq!(guard.objection(&click("b", finish), Writes::Seen(&[0])), Some(Repeat::Write));
    }

    #[test]
    fn enter_with_no_target_may_send_the_form_that_wrote() {
        let guard = after(&[click("a", submit(1, 1))]);
        let press = |key: &str| on("b", Operation::Press(key.into()), None);
        assert_eq!(guard.objection(&press("Enter"), Writes::Seen(&[0])), Some(Repeat::Write));
        assert_eq!(guard.objection(&press("Escape"), Writes::Seen(&[0])), None);
    }

    #[test]
    fn without_traffic_a_form_is_sent_again_after_other_input_changed_the_page() {
        let guard = after(&[click("1", submit(1, 1)), click("2", button(2, "Terms"))]);
        let again = |text| guard.objection(&click(text, submit(1, 1)), Writes::Unknown);
        assert_eq!((again("1"), again("3")), (Some(Repeat::Write), None));
    }

    #[test]
    fn a_moved_focus_is_an_effect_of_a_key_but_not_of_a_click() {
        let page = |focused| Observation {
            controls: vec![Control { focused, ..button(1, "Next") }],
            ..Observation::default()
        };
        let objection = |operation: Operation| {
            let tried = on_page(&page(false), operation.clone(), None);
            let next = on_page(&page(true), operation, None);
            after(&vec![tried; MOST_TRIES]).objection(&next, Writes::Seen(&[]))
        };
        assert_eq!(objection(Operation::Press("Tab".into())), None);
        assert_eq!(objection(Operation::Click), Some(Repeat::NoEffect));
        assert_eq!(objection(Operation::Press("Enter".into())), Some(Repeat::NoEffect));
    }
}
