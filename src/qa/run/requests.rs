//! The runner's own requests: a step's API call, and the reads of a `persistence` check.

use std::ops::ControlFlow;

use serde_json::json;
use url::Url;

use super::checks::Subject;
use super::turn::Turn;
use crate::qa::browser::OwnRequest;
use crate::qa::contract::{ApiCall, Persistence, TextMap, exact_json};
use crate::qa::judge::{self, Judgement, Lookup, Outcome, Read};
use crate::qa::model::evidence::{Exchange, Headers};
use crate::qa::model::stop::Stop;

const JSON: &str = "application/json";

impl Turn<'_, '_> {
    pub(super) async fn call_api(&mut self, call: &ApiCall) -> Result<(), Stop> {
        let body = match (&call.body, &call.form) {
            (Some(body), _) => {
                Some((JSON, exact_json::to_text(&self.variables.expand_json(body)?)))
            }
            (_, Some(form)) => {
                let fields = self.with_secrets(form)?;
                let encoded = url::form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(fields)
                    .finish();
                Some(("application/x-www-form-urlencoded", encoded))
            }
            _ => None,
        };
        let url = self.address(call.origin.as_deref(), &call.path)?;
        let exchange = self.send_own(&call.method, url, &call.headers, body).await?;
        let mut call = call.clone();
        if self.result.cleanup && self.journey.ownership.has_already_removed(&exchange) {
            call.expected_status = exchange.status;
        }
        let mut judgement = judge::api_call(&call, &self.variables, &exchange);
        // It is sent once, so there is nothing to wait for.
        if judgement.outcome == Outcome::NotYet {
            judgement.outcome = Outcome::Failed;
        }
        self.note(Subject::Request, judgement);
        Ok(())
    }

    /// Reads the record, or every page of its list, once.
    pub(super) async fn read_back(&self, wanted: &Persistence) -> Result<Judgement, Stop> {
        let query = wanted.query.as_ref().map(|query| self.variables.expand(query)).transpose()?;
        let url = self.address(wanted.origin.as_deref(), &wanted.path)?;
        let (mut read, mut lookup) = (Read { url, query }, Lookup::new(wanted, &self.variables));
        loop {
            let body =
                read.query.as_ref().map(|query| (JSON, json!({ "query": query }).to_string()));
            let answer = self
                .send_own(wanted.http_method(), read.url.clone(), &wanted.headers, body)
                .await?;
            match lookup.take(read, &answer) {
                ControlFlow::Continue(next) => read = next,
                ControlFlow::Break(judgement) => return Ok(judgement),
            }
        }
    }

    pub(super) fn address(&self, origin: Option<&str>, path: &str) -> Result<Url, Stop> {
        let origin = origin.map(|origin| self.variables.expand(origin)).transpose()?;
        let path = self.variables.expand_url(path)?;
        self.journey.contract.url(origin.as_deref(), &path).map_err(Stop::blocked)
    }

    fn with_secrets(&self, texts: &TextMap) -> Result<Vec<(String, String)>, Stop> {
        let expand = |(name, text): (&String, &String)| {
            Ok((name.clone(), self.variables.expand_with_secrets(text)?))
        };
        texts.iter().map(expand).collect()
    }

    async fn send_own(
        &self,
        method: &str,
        url: Url,
        written: &TextMap,
        body: Option<(&str, String)>,
    ) -> Result<Exchange, Stop> {
        let mut headers = Headers::from([("accept".to_owned(), format!("{JSON}, */*;q=0.8"))]);
        headers
            .extend(body.as_ref().map(|(kind, _)| ("content-type".to_owned(), (*kind).to_owned())));
        for (name, value) in self.with_secrets(written)? {
            if value.contains(char::is_control) {
                return Err(Stop::blocked(format!(
                    "the header {name} would hold a line break or other control character"
                )));
            }
            headers.insert(name.to_lowercase(), value);
        }
        let doing = format!("waiting for {method} {}", url.path());
        let request = OwnRequest {
            method: method.to_uppercase(),
            url,
            headers,
            body: body.map(|(_, body)| body),
        };
        let tab = self.context.front_tab()?;
        let exchange = self
            .journey
            .bounded(self.journey.page_timeout(), &doing, Box::pin(tab.request(&request)))
            .await;
        self.journey.check(&self.context, &doing)?;
        Ok(exchange??)
    }
}
