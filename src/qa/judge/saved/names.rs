//! Compares the names of fields, keys, lists and routes by their words.

use std::collections::BTreeSet;

use crate::qa::judge::calls::graphql_name;
use crate::qa::model::evidence::Exchange;

pub(super) type Words = BTreeSet<String>;

const FILLERS: &str = "id ids is the a an of your my";
/// These say how a route works, and not what it is about.
const ROUTE_FILLERS: &str = "api rest json graphql gql trpc rpc admin app add create new edit update \
    change save set get list all delete remove find fetch data index php aspx";
/// A request with one of these in its route may hold a value without storing it.
const SIDE_WORDS: &str = "analytic track tracking collect telemetry beacon metric log event rum search \
    suggest suggestion autocomplete validate validation check preview lookup draft autosave";

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// Splits `dueDate`, `due_date` and "Due dates" into the same words.
pub(super) fn words(name: &str) -> Words {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        previous = letter;
    }
    let singular = |word: &str| match (word.strip_suffix("ies"), word.strip_suffix('s')) {
        (Some(stem), _) if stem.len() > 1 => format!("{stem}y"),
        (_, Some(stem)) if stem.len() > 2 => stem.to_owned(),
        _ => word.to_owned(),
    };
    let all = spaced.split(|letter: char| !letter.is_alphanumeric());
    all.filter(|word| word.contains(char::is_alphabetic) && !is_among(word, FILLERS))
        .map(singular)
        .collect()
}

/// How well two names fit. A later variant is a better fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Naming {
    Other,
    /// One has all the words of the other, as "Todo title" has those of `title`.
    Akin,
    Same,
}

pub(super) fn naming(known: &[Words], name: &str) -> Naming {
    let found = words(name);
    let compare = |own: &Words| match own {
        _ if own.is_empty() || found.is_empty() => Naming::Other,
        _ if *own == found => Naming::Same,
        _ if own.is_subset(&found) || found.is_subset(own) => Naming::Akin,
        _ => Naming::Other,
    };
    known.iter().map(compare).max().unwrap_or(Naming::Other)
}

/// Returns the nouns of a name, without those that every route has.
pub(super) fn nouns(name: &str) -> Words {
    let mut all = words(name);
    all.retain(|word| !is_among(word, ROUTE_FILLERS) && !word.contains(char::is_numeric));
    all
}

/// Returns what a request is about: the nouns of its operation, or of the last part of its path
/// that has any.
pub(super) fn subject_of(call: &Exchange) -> Words {
    let operation = graphql_name(call);
    let names = operation.as_deref().into_iter().chain(call.url.path().rsplit('/'));
    let names = names.filter(|name| !name.contains(char::is_numeric));
    names.map(nouns).find(|found| !found.is_empty()).unwrap_or_default()
}

pub(super) fn is_draft(call: &Exchange) -> bool {
    subject_of(call).iter().any(|word| is_among(word, "draft autosave"))
}

/// Returns true for a request that looks like analytics, a search or a validation.
pub(super) fn is_side_request(call: &Exchange) -> bool {
    subject_of(call).iter().any(|word| is_among(word, SIDE_WORDS))
}
