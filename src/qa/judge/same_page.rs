//! Tells whether two URLs name the same page.

use url::Url;

/// Compares the origins and the paths. A slash at the end does not count.
pub(super) fn has_same_path(one: &Url, other: &Url) -> bool {
    one.origin() == other.origin()
        && one.path().trim_end_matches('/') == other.path().trim_end_matches('/')
}

/// Also compares a route in the fragment, such as `#/login`. No query counts.
pub(crate) fn is_same_page(one: &Url, other: &Url) -> bool {
    fn route(url: &Url) -> &str {
        let fragment = url.fragment().unwrap_or_default();
        fragment.split('?').next().unwrap_or_default().trim_matches(['/', '!'])
    }
    has_same_path(one, other) && route(one) == route(other)
}

/// Returns the path and the fragment for a message. What follows `?` or `=` in the fragment is left
/// out, because it may be a token.
pub(super) fn shown_path(url: &Url) -> String {
    let route = url.fragment().and_then(|fragment| fragment.split(['?', '=']).next());
    format!("{}{}", url.path(), route.map(|route| format!("#{route}")).unwrap_or_default())
}
