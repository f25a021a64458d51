//! A fresh read, and how to change it so that it asks for another page of its list.

use serde_json::Value;
use url::Url;
use url::form_urlencoded::{self, byte_serialize};

use super::field::QueryField;
use super::hints::{Meaning, meanings_of};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Read {
    pub url: Url,
    /// A GraphQL query to post.
    pub query: Option<String>,
}

impl Read {
    /// Returns the field that takes the list's arguments: the list's own, or else the one that
    /// holds it.
    fn field(&self, path: &[String]) -> Option<QueryField<'_>> {
        let path: Vec<_> = path.iter().map(String::as_str).collect();
        let query = self.query.as_deref()?;
        let keys = path.strip_prefix(&["data"])?;
        let own = QueryField::find(query, keys);
        match (own, keys) {
            (Some(own), _) if !own.arguments.is_empty() => Some(own),
            (own, [] | [_]) => own,
            (_, [holder @ .., _]) => QueryField::find(query, holder),
        }
    }

    /// Returns the name and value of each query parameter or GraphQL argument that has this
    /// meaning.
    pub(super) fn parameters(&self, path: &[String], meaning: Meaning) -> Vec<(String, String)> {
        let mut all: Vec<_> = match self.query {
            None => self.url.query_pairs().into_owned().collect(),
            Some(_) => {
                let arguments = self.field(path).into_iter().flat_map(|field| field.arguments);
                arguments.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
            }
        };
        all.retain(|(name, _)| meanings_of(name).contains(&meaning));
        all
    }

    pub(super) fn number(&self, path: &[String], meaning: Meaning) -> Option<(String, u64)> {
        let mut parameters = self.parameters(path, meaning).into_iter();
        parameters.find_map(|(name, value)| Some((name, value.parse().ok()?)))
    }

    /// Returns the read with this parameter or argument set. A value of `None` removes it.
    pub(super) fn with(&self, path: &[String], name: &str, value: Option<&Value>) -> Option<Self> {
        if self.query.is_some() {
            let literal = value.map(Value::to_string);
            let query = Some(self.field(path)?.with_argument(name, literal.as_deref()));
            return Some(Self { query, ..self.clone() });
        }
        // The other parameters keep their spelling.
        let is_other =
            |pair: &&str| form_urlencoded::parse(pair.as_bytes()).any(|(key, _)| key != name);
        let others = self.url.query().unwrap_or_default().split('&').filter(is_other);
        let escape = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
        let pair = value.map(|value| {
            format!("{}={}", escape(name), value.as_str().map_or(value.to_string(), escape))
        });
        let query = others.chain(pair.as_deref()).collect::<Vec<_>>();
        let mut url = self.url.clone();
        url.set_query(Some(query.join("&").as_str()).filter(|query| !query.is_empty()));
        Some(Self { url, query: None })
    }

    /// Returns the read with `pageInfo` selected, if the list is that of a GraphQL connection.
    pub(super) fn with_page_info(&self, path: &[String]) -> Option<Self> {
        let path: Vec<_> = path.iter().map(String::as_str).collect();
        let ["data", connection @ .., "edges" | "nodes"] = &path[..] else { return None };
        let field = QueryField::find(self.query.as_deref()?, connection)?;
        let query = field.with_selection("pageInfo { hasNextPage hasPreviousPage endCursor }")?;
        Some(Self { query: Some(query), ..self.clone() })
    }

    /// Returns the read that a link leads to. Its headers may hold secrets, so it stays on the
    /// origin.
    pub(super) fn follow_link(&self, link: &str) -> Option<Self> {
        if self.query.is_some() {
            return None;
        }
        let target = self.url.join(link).ok()?;
        let mut url = self.url.clone();
        // Behind a proxy, a server often links to itself under its internal host name.
        if target.origin() != url.origin() && target.path() != url.path() {
            return None;
        }
        url.set_path(target.path());
        url.set_query(target.query());
        Some(Self { url, query: None })
    }
}
