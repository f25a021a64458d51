//! The ways to let a paused request or response go on.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::fetch::{
    AuthChallengeResponse, AuthChallengeResponseResponse, ContinueRequestParams,
    ContinueWithAuthParams, FailRequestParams, FulfillRequestParams, HeaderEntry,
};
use chromiumoxide::cdp::browser_protocol::network::ErrorReason;

use crate::qa::browser::cdp::Session;
use crate::qa::browser::error::BrowserError;
use crate::qa::browser::state::{ContextInner, StubResponse};
use crate::qa::model::evidence::Headers;

/// One paused request or response.
pub(super) struct Paused {
    pub context: Arc<ContextInner>,
    pub session: Session,
    pub id: String,
}

impl Paused {
    /// A request that stayed paused would look like a fault of the app, so a refusal ends the run.
    fn release(&self, command: impl Command) {
        let reply = self.session.call(command);
        let context = self.context.clone();
        tokio::spawn(async move {
            let Err(error) = reply.await else { return };
            // The id is invalid if the page has cancelled the request in the meantime.
            if let BrowserError::Refused { message, .. } = &error
                && !message.contains("Invalid InterceptionId")
            {
                context.state().fatal_error.get_or_insert(error);
                context.changed.notify_waiters();
            }
        });
    }

    pub(super) fn proceed(self) {
        self.forward(None, None);
    }

    pub(super) fn forward(self, headers: Option<Headers>, body: Option<Vec<u8>>) {
        self.release(ContinueRequestParams {
            headers: headers.as_ref().map(header_entries),
            post_data: body.map(|body| STANDARD.encode(body).into()),
            ..ContinueRequestParams::new(self.id.clone())
        });
    }

    /// Answers a challenge with a name and a password. Without them, the page gets the refusal.
    pub(super) fn authenticate(self, account: Option<(&str, &str)>) {
        let answer = AuthChallengeResponse {
            response: match account {
                Some(_) => AuthChallengeResponseResponse::ProvideCredentials,
                None => AuthChallengeResponseResponse::CancelAuth,
            },
            username: account.map(|(username, _)| username.to_owned()),
            password: account.map(|(_, password)| password.to_owned()),
        };
        self.release(ContinueWithAuthParams::new(self.id.clone(), answer));
    }

    pub(super) fn refuse(self) {
        self.fail(ErrorReason::BlockedByClient);
    }

    pub(super) fn fail(self, reason: ErrorReason) {
        self.release(FailRequestParams::new(self.id.clone(), reason));
    }

    pub(super) fn answer(self, answer: &StubResponse) {
        self.release(FulfillRequestParams {
            response_headers: Some(header_entries(&answer.headers)),
            body: Some(STANDARD.encode(&answer.body).into()),
            // Chrome refuses a status that it has no phrase for.
            response_phrase: Some("Stubbed".to_owned()),
            ..FulfillRequestParams::new(self.id.clone(), answer.status)
        });
    }
}

fn header_entries(headers: &Headers) -> Vec<HeaderEntry> {
    headers.iter().map(|(name, value)| HeaderEntry::new(name, value)).collect()
}
