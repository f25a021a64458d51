//! Answers a server's challenge for HTTP authentication with the policy's account for its origin.

use std::sync::Arc;

use serde_json::Value;
use url::Url;

use super::paused::Paused;
use crate::qa::browser::cdp::text;
use crate::qa::browser::state::{ContextInner, State};
use crate::qa::model::stop::{Cause, Stop};

pub(crate) fn on_challenge(
    context: &Arc<ContextInner>,
    state: &mut State,
    session: &str,
    event: &Value,
) {
    let id = text(&event["requestId"]).to_owned();
    // Chrome would replace a header that the page or the step gave, and hide that it was refused.
    let sent = state.log.unanswered(&id).map(|entry| &entry.exchange.request_headers);
    let is_ours_to_answer = event["authChallenge"]["source"] == "Server"
        && !sent.is_some_and(|headers| headers.contains_key("authorization"));
    let origin = text(&event["authChallenge"]["origin"]);
    let url = Url::parse(origin).ok().filter(|_| is_ours_to_answer);
    let mut account = url.and_then(|url| context.permissions.connections.account_for(&url));
    if let Some(refused) = account.take_if(|_| !state.authenticated.insert(id.clone())) {
        let reason = format!(
            "{origin} refused the account of network.http_auth; check its username, and the variable {}",
            refused.password_env
        );
        state.log.violation.get_or_insert(Stop::new(Cause::Login, reason));
    }
    let paused =
        Paused { context: context.clone(), session: context.connection.session(session), id };
    paused.authenticate(account.map(|it| (it.username.as_str(), it.password.expose())));
}
