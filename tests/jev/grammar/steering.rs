//! A server that steers toward a reference program. It can pick only what it is offered.
//!
//! A reference maps question ids to picks. A list of picks answers one id in turn. A body is a
//! list of statements, and a node is `[production, argument…, {"do": […], "else": […]}]`.
//! `'text'` is a literal, and `~words` is the first option that holds those words.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::sandbox::repository;
use crate::support::system_one::{Asked, Reply, Request, SystemOne};

#[derive(Default)]
pub struct Steering {
    picks: HashMap<String, VecDeque<String>>,
    /// For an id, a wrong pick that beats the right one.
    slips: HashMap<String, String>,
}

pub fn reference(task: &str) -> Value {
    let text = std::fs::read_to_string(repository(&format!("tests/data/grammar/{task}.json")));
    serde_json::from_str(&text.unwrap()).unwrap()
}

fn key(value: &Value) -> String {
    match value.as_str() {
        Some(text) if text.starts_with('\'') => json!(text[1..text.len() - 1]).to_string(),
        Some(text) => text.to_owned(),
        None => value.to_string(),
    }
}

impl Steering {
    pub fn toward(reference: &Value) -> Self {
        let mut steering = Self::default();
        for (id, picks) in reference["picks"].as_object().into_iter().flatten() {
            steering = steering.answering(id, picks);
        }
        for (unit, body) in reference["bodies"].as_object().into_iter().flatten() {
            steering.block(unit, body, "end");
        }
        steering
    }

    pub fn answering(mut self, id: &str, picks: &Value) -> Self {
        let picks = picks.as_array().map_or(std::slice::from_ref(picks), Vec::as_slice);
        self.picks.insert(id.to_owned(), picks.iter().map(key).collect());
        self
    }

    pub fn slipping(mut self, id: &str, wrong: &str) -> Self {
        self.slips.insert(id.to_owned(), key(&json!(wrong)));
        self
    }

    fn block(&mut self, id: &str, statements: &Value, closing: &str) {
        let closing = json!(closing);
        for (at, statement) in statements.as_array().unwrap().iter().chain([&closing]).enumerate() {
            self.node(&format!("{id}.{at}"), statement);
        }
    }

    fn node(&mut self, id: &str, node: &Value) {
        let parts = node.as_array().map_or(std::slice::from_ref(node), Vec::as_slice);
        self.picks.insert(id.to_owned(), [key(&parts[0])].into());
        for (at, part) in parts[1..].iter().enumerate() {
            match (part.get("do"), part.get("else")) {
                (None, _) => self.node(&format!("{id}/{at}"), part),
                (Some(body), None) => self.block(id, body, "end"),
                (Some(body), Some(otherwise)) => {
                    self.block(id, body, "else");
                    self.block(&format!("{id}.else"), otherwise, "end");
                }
            }
        }
    }

    /// Questions that the reference does not cover get their first option.
    fn answer(&mut self, question: &Asked) -> Value {
        let Some(picks) = self.picks.get_mut(question.id) else { return question.any() };
        let wanted = if picks.len() > 1 { picks.pop_front().unwrap() } else { picks[0].clone() };
        if question.kind() == "score" {
            return question.score(wanted.parse().unwrap());
        }
        let offered: Vec<&str> = question.options().into_iter().map(|(name, _)| name).collect();
        let is_wanted = |name: &&&str| {
            wanted.strip_prefix('~').map_or(**name == wanted, |words| name.contains(words))
        };
        let right = *offered.iter().find(is_wanted).unwrap_or_else(|| {
            panic!("{}: `{wanted}` is not among {offered:?}", question.id);
        });
        // Every pick has runners-up, so repair has to tell the right one from many.
        let ranked = self.slips.get(question.id).map(String::as_str).into_iter().chain([right]);
        let ranked: indexmap::IndexSet<&str> = ranked.chain(offered.iter().copied()).collect();
        let chances = match (ranked.len(), self.slips.contains_key(question.id)) {
            (2, _) => [0.7, 0.3, 0.0],
            (_, true) => [0.55, 0.35, 0.1],
            (_, false) => [0.7, 0.2, 0.1],
        };
        let chance = |name: &str| *chances.get(ranked.get_index_of(name).unwrap()).unwrap_or(&0.0);
        let probabilities: Value = offered.iter().map(|name| (*name, chance(name))).collect();
        json!({"type": "choice", "choice": ranked[0], "confidence": 0.6, "probabilities": probabilities})
    }

    pub fn responder(self) -> impl Fn(&Request) -> Reply + Send + Sync {
        let steering = Mutex::new(self);
        move |request| request.answer_each(|question| steering.lock().unwrap().answer(question))
    }

    pub fn serve(self) -> SystemOne {
        SystemOne::start(self.responder())
    }
}
