//! A request that the runner makes itself, with the context's login.

use url::Url;

use crate::qa::model::evidence::Headers;

/// This header marks a request as the runner's own. It is removed before the request is sent.
pub(crate) const TOKEN_HEADER: &str = "x-jev-qa-request";

/// A persistence read or an API call. The policy applies to it, and it follows no redirect.
#[derive(Debug, Clone)]
pub(crate) struct OwnRequest {
    pub method: String,
    pub url: Url,
    /// These win over the login's. One that is empty is left out.
    pub headers: Headers,
    pub body: Option<String>,
    /// It is sent with no part of the login.
    pub is_anonymous: bool,
}
