//! Typed routing: Jev picks a key, and the caller gets the value that it stands for.

use std::collections::HashSet;

use futures::future::try_join_all;
use serde_json::Value;

use super::{Decision, Error, EventKind, Session};
use crate::jev::{Choice, Question, Questions};

/// The protocol allows this many options in one choice.
const MAX_ROUTES: usize = 255;
const RUNNERS_UP: usize = 3;
/// Gateways refuse requests well below the model's own limit.
const BATCH_BYTES: usize = 24_000;

/// A choice among 1 to 255 named routes. Selecting one runs nothing.
#[derive(Debug, Clone)]
pub struct Router<T> {
    id: String,
    instructions: String,
    routes: Vec<Route<T>>,
}

#[derive(Debug, Clone)]
struct Route<T> {
    key: String,
    description: String,
    value: T,
}

/// The route that was chosen.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Selected<T> {
    /// The route's key.
    pub key: String,
    /// The route's value.
    pub value: T,
    /// Its probability; 1 if it was the only route.
    pub probability: f64,
    /// How concentrated the distribution is, from 0 to 1.
    pub confidence: f64,
    /// Up to three other routes that had any probability, likeliest first.
    pub runners_up: Vec<Alternative<T>>,
}

/// A route that was not chosen.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Alternative<T> {
    /// The route's key.
    pub key: String,
    /// The route's value.
    pub value: T,
    /// Its probability.
    pub probability: f64,
}

impl<T: Clone> Router<T> {
    /// A router with no routes yet. Jev reads `instructions`; `id` names it in events and errors.
    pub fn new(id: impl Into<String>, instructions: impl Into<String>) -> Self {
        Self { id: id.into(), instructions: instructions.into(), routes: Vec::new() }
    }

    /// Adds a route. Jev reads its key and its description, which may be empty.
    #[must_use]
    pub fn route(mut self, key: impl Into<String>, about: impl Into<String>, value: T) -> Self {
        self.routes.push(Route { key: key.into(), description: about.into(), value });
        self
    }

    /// Adds routes until the router is full. A route with an empty or repeated key is skipped.
    #[cfg(feature = "harness")]
    pub(crate) fn offering(
        mut self,
        routes: impl IntoIterator<Item = (String, String, T)>,
    ) -> Self {
        let mut keys: HashSet<String> = self.routes.iter().map(|it| it.key.clone()).collect();
        let room = MAX_ROUTES.saturating_sub(self.routes.len());
        let new =
            routes.into_iter().filter(|(key, ..)| !key.is_empty() && keys.insert(key.clone()));
        let new = new.take(room).map(|(key, description, value)| Route { key, description, value });
        self.routes.extend(new);
        self
    }

    fn check(&self) -> Result<(), Error> {
        let count = self.routes.len();
        if !(1..=MAX_ROUTES).contains(&count) {
            let id = &self.id;
            return Err(Error::Invalid(format!("`{id}` has {count} options, and needs 1 to 255")));
        }
        check_ids(self.routes.iter().map(|route| &*route.key), &format!("`{}`", self.id))
    }

    fn bytes(&self) -> usize {
        let routes = self.routes.iter().map(|route| route.key.len() + route.description.len() + 8);
        self.instructions.len() + routes.sum::<usize>()
    }

    fn question(&self) -> Question {
        let options = self.routes.iter().map(|Route { key, description, .. }| {
            (key, (!description.is_empty()).then_some(description.as_str()))
        });
        Question::choice(self.instructions.as_str(), options)
    }

    fn selected(&self, choice: Option<&Choice>) -> Selected<T> {
        let Route { key, value, .. } = self.routes[choice.map_or(0, |it| it.index)].clone();
        let others = choice.map(Choice::ranked).unwrap_or_default().into_iter().skip(1);
        let alternative = |(key, probability): (&str, f64)| {
            let route = self.routes.iter().find(|route| route.key == key && probability > 0.0)?;
            Some(Alternative { key: key.to_owned(), value: route.value.clone(), probability })
        };
        Selected {
            key,
            value,
            probability: choice.map_or(1.0, Choice::probability),
            confidence: choice.map_or(1.0, |it| it.confidence),
            runners_up: others.take(RUNNERS_UP).filter_map(alternative).collect(),
        }
    }
}

pub(super) fn check_ids<'a>(ids: impl Iterator<Item = &'a str>, owner: &str) -> Result<(), Error> {
    let mut seen = HashSet::new();
    for id in ids {
        if id.is_empty() {
            return Err(Error::Invalid(format!("{owner} has an empty id")));
        }
        if !seen.insert(id) {
            return Err(Error::Invalid(format!("{owner} has `{id}` twice")));
        }
    }
    Ok(())
}

impl Session {
    /// Asks Jev to choose a route for `state`. A router with one route costs no request.
    pub async fn select<T: Clone>(
        &self,
        state: &Value,
        router: &Router<T>,
    ) -> Result<Selected<T>, Error> {
        Ok(self.select_all(state, std::slice::from_ref(router)).await?.remove(0))
    }

    /// Answers independent routers, in order. They share a request, or several if they are large.
    pub async fn select_all<T: Clone>(
        &self,
        state: &Value,
        routers: &[Router<T>],
    ) -> Result<Vec<Selected<T>>, Error> {
        self.deadline().check()?;
        check_ids(routers.iter().map(|router| &*router.id), "the batch")?;
        routers.iter().try_for_each(Router::check)?;
        let batches = batches(routers);
        let asked: Vec<_> = batches.iter().map(|questions| self.ask(state, questions)).collect();
        let answers = try_join_all(asked).await?;
        let select = |router: &Router<T>| {
            let choice = answers.iter().find_map(|answers| answers.choice(&router.id).ok());
            let selected = router.selected(choice);
            if choice.is_some() {
                let others = selected.runners_up.iter().map(|it| (it.key.clone(), it.probability));
                let winner = (selected.key.clone(), selected.probability);
                self.emit(EventKind::Decided(Decision {
                    slot: router.id.clone(),
                    options: [winner].into_iter().chain(others).collect(),
                    confidence: selected.confidence,
                }));
            }
            selected
        };
        Ok(routers.iter().map(select).collect())
    }
}

fn batches<T: Clone>(routers: &[Router<T>]) -> Vec<Questions> {
    let mut batches: Vec<Questions> = Vec::new();
    let mut bytes = 0;
    for router in routers.iter().filter(|router| router.routes.len() > 1) {
        bytes += router.bytes();
        match batches.last_mut() {
            Some(batch) if bytes <= BATCH_BYTES => batch.push(&router.id, router.question()),
            _ => {
                bytes = router.bytes();
                batches.push(Questions::new().with(&router.id, router.question()));
            }
        }
    }
    batches
}
