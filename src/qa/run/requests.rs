//! The runner's own requests: a step's API call, and the reads of a `persistence` check.

use std::ops::ControlFlow;

use serde_json::json;
use url::Url;

use super::role_page::RolePage;
use crate::qa::browser::{LogPosition, OwnRequest, token_of};
use crate::qa::contract::{ApiCall, Contract, Persistence, TextMap, Variables, exact_json};
use crate::qa::judge::{Judgement, Lookup, Read};
use crate::qa::model::evidence::{Exchange, Headers};
use crate::qa::model::stop::{Cause, Stop};
use crate::support::secret::Secret;

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
/// A shorter value could be an ordinary word or number elsewhere.
const SHORTEST_TOKEN: usize = 6;

/// Sends requests with the login of one role's page.
#[derive(Clone, Copy)]
pub(super) struct Requester<'a> {
    pub page: &'a RolePage,
    pub contract: &'a Contract,
    pub variables: &'a Variables,
}

struct RequestBody {
    media_type: &'static str,
    text: String,
}

impl Requester<'_> {
    /// The URL of a path as a scenario writes it, on `origin` or else on that of the start URL.
    pub(super) fn address(&self, origin: Option<&str>, path: &str) -> Result<Url, Stop> {
        let origin = origin.map(|origin| self.variables.expand(origin)).transpose()?;
        let path = self.variables.expand_url(path)?;
        let url = self.contract.url(origin.as_deref(), &path);
        url.map_err(|problem| Stop::new(Cause::MissingValue, problem))
    }

    pub(super) async fn call_api(&self, call: &ApiCall) -> Result<Exchange, Stop> {
        let body = match (&call.body, &call.form) {
            (Some(body), _) => {
                let text = exact_json::to_text(&self.variables.expand_json(body)?);
                Some(RequestBody { media_type: JSON, text })
            }
            (None, Some(form)) => {
                let mut encoder = url::form_urlencoded::Serializer::new(String::new());
                let text = encoder.extend_pairs(self.fill_with_secrets(form)?).finish();
                Some(RequestBody { media_type: FORM, text })
            }
            (None, None) => None,
        };
        let url = self.address(call.origin.as_deref(), &call.path)?;
        self.send(&call.method, url, &call.headers, call.anonymous, body).await
    }

    /// Reads the record, or every page of its list, once.
    pub(super) async fn read_back(&self, wanted: &Persistence) -> Result<Judgement, Stop> {
        let mut read = Read {
            query: wanted.query.as_ref().map(|query| self.variables.expand(query)).transpose()?,
            url: self.address(wanted.origin.as_deref(), &wanted.path)?,
        };
        let mut lookup = Lookup::new(wanted, self.variables);
        loop {
            let body = read.query.as_ref().map(|query| RequestBody {
                media_type: JSON,
                text: json!({ "query": query }).to_string(),
            });
            let answer = self
                .send(
                    wanted.http_method(),
                    read.url.clone(),
                    &wanted.headers,
                    wanted.anonymous,
                    body,
                )
                .await?;
            match lookup.take(read, &answer) {
                ControlFlow::Continue(next) => read = next,
                ControlFlow::Break(judgement) => return Ok(judgement),
            }
        }
    }

    fn fill_with_secrets(&self, texts: &TextMap) -> Result<Vec<(String, String)>, Stop> {
        let fill = |(name, text): (&String, &String)| {
            Ok((name.clone(), self.variables.expand_with_secrets(text)?))
        };
        texts.iter().map(fill).collect()
    }

    async fn send(
        &self,
        method: &str,
        url: Url,
        written_headers: &TextMap,
        is_anonymous: bool,
        body: Option<RequestBody>,
    ) -> Result<Exchange, Stop> {
        let mut headers = Headers::from([("accept".to_owned(), format!("{JSON}, */*;q=0.8"))]);
        if let Some(body) = &body {
            headers.insert("content-type".to_owned(), body.media_type.to_owned());
        }
        for (name, value) in self.fill_with_secrets(written_headers)? {
            if value.contains(char::is_control) {
                let reason =
                    format!("the header {name} would hold a line break or other control character");
                return Err(Stop::new(Cause::MissingValue, reason));
            }
            headers.insert(name.to_lowercase(), value);
        }
        let doing = format!("waiting for {method} {}", url.path());
        let body = body.map(|body| body.text);
        let request =
            OwnRequest { method: method.to_uppercase(), url, headers, body, is_anonymous };
        let tab = self.page.browser.front_tab()?;
        let before = self.page.browser.position();
        let answer =
            self.page.wait_for(self.page.time.page_timeout(), &doing, tab.request(&request)).await;
        self.hide_carried_tokens(&request, before);
        answer
    }

    /// An answer may repeat, under any name, what its request took from the page.
    fn hide_carried_tokens(&self, given: &OwnRequest, since: LogPosition) {
        let browser = &self.page.browser;
        let mut redactor = self.page.redactor.clone();
        let sent = browser.all_traffic(since, browser.position()).exchanges;
        for (name, value) in sent.iter().flat_map(|exchange| &exchange.request_headers) {
            let is_carried = name != "cookie" && !given.headers.contains_key(name);
            let token = token_of(value);
            if is_carried && token.len() >= SHORTEST_TOKEN && redactor.is_sensitive_header(name) {
                redactor.add_secret(&Secret::new(token));
            }
        }
    }
}
