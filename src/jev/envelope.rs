//! The JSON result that scripts and other agents read, for a success or a failure.

use std::time::Instant;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{Answer, Answers, Client, Error, Questions, UsageTotals};
use crate::Deadline;

/// A call's result with its metadata. A failure has a content-free code and no decisions.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Envelope {
    status: Status,
    source: Source,
    decisions: IndexMap<String, Decision>,
    requested_model: Option<String>,
    resolved_model: Option<String>,
    usage: Tokens,
    latency_ms: u64,
    /// HTTP requests made. A cache hit makes none.
    attempts: u64,
    request_id: Option<String>,
    error_code: Option<&'static str>,
    /// The cause in words, and what to do about it.
    message: Option<String>,
    /// Always false: a failed call is never replaced by a guess.
    is_fallback: bool,
    #[serde(skip)]
    outcome: Result<Answers, Error>,
    #[serde(skip)]
    totals: UsageTotals,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Unavailable,
    Offline,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Source {
    Provider,
    Cache,
    None,
}

/// Null means unknown.
#[derive(Debug, Clone, Serialize, JsonSchema)]
struct Tokens {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Decision {
    Noul {
        probability: f64,
        confidence: Option<f64>,
    },
    Choice {
        selected: String,
        probabilities: IndexMap<String, f64>,
        confidence: f64,
    },
    Score {
        score: f64,
        legend: IndexMap<String, Value>,
        probabilities: IndexMap<String, f64>,
        confidence: f64,
    },
}

impl From<&Answer> for Decision {
    fn from(answer: &Answer) -> Self {
        match answer.clone() {
            Answer::Noul(probability) => Self::Noul { probability, confidence: None },
            Answer::Choice(choice) => Self::Choice {
                selected: choice.selected,
                probabilities: choice.probabilities,
                confidence: choice.confidence,
            },
            Answer::Score(score) => Self::Score {
                score: score.score,
                legend: by_level(score.legend),
                probabilities: by_level(score.probabilities),
                confidence: score.confidence,
            },
        }
    }
}

fn by_level<T>(items: Vec<T>) -> IndexMap<String, T> {
    items.into_iter().enumerate().map(|(level, item)| (level.to_string(), item)).collect()
}

impl Envelope {
    /// Asks as [`Client::ask`] does. The call counts in the ledger, but not in the client's totals.
    pub(crate) async fn ask(
        client: &Client,
        state: &Value,
        questions: &Questions,
        deadline: &Deadline,
    ) -> Self {
        let client = client.with_fresh_usage();
        let started = Instant::now();
        let outcome = client.ask(state, questions, deadline).await;
        let totals = client.usage();
        Self {
            requested_model: Some(client.model().to_owned()),
            usage: Tokens {
                input_tokens: totals.input_tokens,
                output_tokens: totals.output_tokens,
            },
            latency_ms: started.elapsed().as_millis() as u64,
            attempts: totals.requests,
            totals,
            ..Self::new(outcome)
        }
    }

    fn new(outcome: Result<Answers, Error>) -> Self {
        let (status, source) = match &outcome {
            Ok(answers) if answers.attempts == 0 => (Status::Ok, Source::Cache),
            Ok(_) => (Status::Ok, Source::Provider),
            Err(Error::Offline) => (Status::Offline, Source::None),
            Err(_) => (Status::Unavailable, Source::None),
        };
        let answers = outcome.as_ref().ok();
        let error = outcome.as_ref().err();
        let decisions = answers.into_iter().flat_map(Answers::iter);
        Self {
            status,
            source,
            decisions: decisions.map(|(id, answer)| (id.to_owned(), answer.into())).collect(),
            requested_model: None,
            resolved_model: answers.and_then(|answers| answers.model.clone()),
            usage: Tokens { input_tokens: Some(0), output_tokens: Some(0) },
            latency_ms: 0,
            attempts: 0,
            request_id: answers.and_then(|answers| answers.request_id.clone()),
            error_code: error.map(Error::code),
            message: error.map(Error::to_string),
            is_fallback: false,
            outcome,
            totals: UsageTotals::default(),
        }
    }

    /// The answers, or why there are none.
    pub(crate) fn outcome(&self) -> Result<&Answers, &Error> {
        self.outcome.as_ref()
    }

    /// What the call's attempts used.
    pub(crate) fn totals(&self) -> &UsageTotals {
        &self.totals
    }
}

/// Wraps a failure that happened before any request was sent.
impl From<Error> for Envelope {
    fn from(error: Error) -> Self {
        Self::new(Err(error))
    }
}
