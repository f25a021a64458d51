//! Reads the clauses that choose an option, or follow a path through menus or a tree.

use super::instruction::{EntryStyle, Instruction};
use super::target::{GoalPlace, GoalTarget, PlaceKind};
use super::tokens::{Token, TokenKind, verbatim};
use super::typing::{self, Split};
use crate::qa::decide::roles;
use crate::qa::language::moment::Moment;

const CONNECTORS: &str = "from in as for under with using on via";

/// Returns the readings of `Select OPTION from FIELD`, and of `Choose OPTION`.
pub(super) fn read(verb: &Token, object: &[Token], place: &[Token]) -> Vec<Instruction> {
    let literals = object.iter().filter(|token| token.is_literal()).count();
    let says_place = object.iter().any(|token| token.is("row dialog modal menu"));
    let is_connector = |at: &usize| object[*at].is(CONNECTORS);
    let connectors = (1..object.len().saturating_sub(1)).filter(is_connector).take(3);
    // `in the "Apollo" row` names no field.
    let is_row = |at: &usize| {
        object[object.len() - 1].is("row") && !object[at + 1..].iter().any(|it| it.is(CONNECTORS))
    };
    let mut readings: Vec<_> =
        connectors.filter(|at| !is_row(at)).filter_map(|at| in_field(object, at, place)).collect();
    let anywhere = Instruction::Choose(GoalTarget::object(Some(verb), object, place));
    // The words after "for" usually name a row.
    let is_for = literals == 0 && object.iter().any(|token| token.is("for"));
    let at = if (says_place && literals < 3) || is_for { 0 } else { readings.len() };
    readings.insert(at, anywhere);
    // The field may follow its option: `the Deep pan crust`.
    let reversed = match object {
        [the, option @ .., field]
            if the.is("the")
                && !option.is_empty()
                && !field.is_capitalised()
                && !field.is_literal()
                && !roles::is_noun(&field.word) =>
        {
            let is_name = option[0].is_literal() || option[0].is_capitalised();
            typing::value_in(option)
                .filter(|_| is_name)
                .map(|text| Split { text, field: vec![field.clone()] })
        }
        _ => None,
    };
    for Split { text, field } in typing::unconnected(object).into_iter().chain(reversed) {
        let field = GoalTarget::object(None, &field, place);
        let is_quoted = literals > 0;
        readings.push(Instruction::ChooseIn { option: text, field, is_quoted, is_from_list: true });
    }
    if let Some(text) = typing::value_in(object).filter(|it| Moment::parse(it, false).is_some()) {
        let field = GoalTarget::object(None, &[], place);
        readings.push(Instruction::Enter { text, field, style: EntryStyle::Chooses });
    }
    readings
}

/// Reads the object as an option, the connector at `at`, and a field.
pub(super) fn in_field(object: &[Token], at: usize, place: &[Token]) -> Option<Instruction> {
    let option = &object[..at];
    let quoted = option.iter().find(|token| token.is_literal() && !token.is_placeholder());
    let is_filler = |token: &&Token| token.is("the option item value") && !token.is_capitalised();
    let start = option.iter().take_while(is_filler).count();
    let end = option.len() - option[start..].iter().rev().take_while(is_filler).count();
    let text = quoted.map_or_else(|| verbatim(&option[start..end]), |token| token.text.clone());
    let is_after_quote = quoted.is_some() && option.iter().any(|token| token.is(CONNECTORS));
    // A date or a number is chosen "in" a field that has no list.
    let is_from_list =
        object[at].is("from") || (object[at].is("in") && !text.contains(char::is_numeric));
    (!text.is_empty() && !is_after_quote).then(|| Instruction::ChooseIn {
        option: text,
        field: GoalTarget::object(None, &object[at + 1..], place),
        is_quoted: option.iter().any(Token::is_literal),
        is_from_list,
    })
}

/// Reads `"File" > "Export"`. `last` makes the instruction for the end of the path.
pub(super) fn path(
    object: &[Token],
    place: &[Token],
    last: impl Fn(&[Token]) -> Vec<Instruction>,
) -> Option<Vec<Instruction>> {
    let mut levels: Vec<_> = object.split(|token| token.kind == TokenKind::Path).collect();
    if levels.len() < 2 {
        return None;
    }
    // In `A > B from "Region"`, the field or menu is opened first.
    let end = levels.pop()?;
    let from = end.iter().rposition(|token| token.is("from in under as for"));
    // A label may go on after such a word: `File > Save as template`.
    let names_holder = |at: &usize| {
        let is_named = |it: &Token| it.is_literal() || it.is_capitalised() || it.is("the");
        *at > 0 && (end[*at].is("from under") || end.get(at + 1).is_some_and(is_named))
    };
    let (end, holder) = end.split_at(from.filter(names_holder).unwrap_or(end.len()));
    let holder = holder.get(1..).unwrap_or_default();
    let is_unnamed =
        holder.iter().all(|it| it.is("the menu bar menubar tree sidebar navigation file"))
            && !holder.iter().any(Token::is_capitalised);
    let mut targets: Vec<_> = levels.iter().map(|it| GoalTarget::object(None, it, &[])).collect();
    if !is_unnamed {
        targets.insert(0, GoalTarget::object(None, holder, &[]));
    }
    targets.push(GoalTarget::object(None, end, &[]));
    for index in 1..targets.len() {
        let text = targets[index - 1].mention();
        targets[index].places.push(GoalPlace { text, kind: PlaceKind::Parent });
    }
    targets[0] = targets[0].clone().within(&GoalTarget::object(None, &[], place));
    let parent = targets.last()?.places.last()?.clone();
    let mut ending = last(end);
    for target in ending.iter_mut().flat_map(Instruction::subjects_mut) {
        target.places.push(parent.clone());
    }
    let open =
        |pair: &[GoalTarget]| Instruction::Open { target: pair[0].clone(), next: pair[1].clone() };
    Some(targets.windows(2).map(open).chain(ending).collect())
}
