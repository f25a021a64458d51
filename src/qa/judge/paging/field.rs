//! Finds a field in a GraphQL query, so that it can be asked for another page.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Match, Regex};

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)""".*?"""|"(?:[^"\\]|\\.)*"|#[^\n]*|\.\.\.|[-\w][-+.\w]*|[^\s,]"#)
        .expect("the pattern is valid")
});

pub(super) struct QueryField<'q> {
    query: &'q str,
    /// The place of its arguments with their brackets. It is empty if there are none.
    brackets: Range<usize>,
    /// Each argument's name, and its value as written.
    pub arguments: Vec<(&'q str, &'q str)>,
}

impl<'q> QueryField<'q> {
    /// Finds the field whose answer is under these keys of `data`.
    pub(super) fn find(query: &'q str, keys: &[&str]) -> Option<Self> {
        let mut tokens =
            TOKEN.find_iter(query).filter(|token| !token.as_str().starts_with('#')).peekable();
        // An operation or a fragment opens a selection, but has no key.
        let mut open = Vec::<Option<&str>>::new();
        let mut key = None;
        while let Some(token) = tokens.next() {
            match token.as_str() {
                "{" => open.push(key.take()),
                "}" => drop(open.pop()),
                "(" => drop(arguments(query, &mut tokens)),
                "@" => drop(tokens.next()),
                "..." => {
                    key = None;
                    tokens.next_if(|next| next.as_str() == "on");
                    tokens.next_if(|next| !matches!(next.as_str(), "{" | "@"));
                }
                _ if open.is_empty() => key = None,
                word => {
                    key = Some(word);
                    let is_alias = tokens.next_if(|next| next.as_str() == ":").is_some();
                    let start = if is_alias { tokens.next()?.end() } else { token.end() };
                    if open.iter().flatten().chain([&word]).eq(keys) {
                        let (arguments, end) = match tokens.next_if(|next| next.as_str() == "(") {
                            Some(_) => arguments(query, &mut tokens)?,
                            None => (Vec::new(), start),
                        };
                        return Some(Self { query, brackets: start..end, arguments });
                    }
                }
            }
        }
        None
    }

    /// Returns the query with this argument set to a literal. A literal of `None` removes it.
    pub(super) fn with_argument(&self, name: &str, literal: Option<&str>) -> String {
        let others = self.arguments.iter().copied().filter(|(other, _)| *other != name);
        let all = others.chain(literal.map(|literal| (name, literal)));
        let all: Vec<_> = all.map(|(name, value)| format!("{name}: {value}")).collect();
        let written = if all.is_empty() { String::new() } else { format!("({})", all.join(", ")) };
        [&self.query[..self.brackets.start], &written, &self.query[self.brackets.end..]].concat()
    }

    /// Returns the query with more fields selected inside this one.
    pub(super) fn with_selection(&self, more: &str) -> Option<String> {
        let inside = self.query[self.brackets.end..].trim_start().strip_prefix('{')?;
        Some(format!("{} {{ {more} {inside}", &self.query[..self.brackets.end]))
    }
}

/// Reads arguments from just after an opening bracket. Also returns where the closing one ends.
fn arguments<'q>(
    query: &'q str,
    tokens: &mut impl Iterator<Item = Match<'q>>,
) -> Option<(Vec<(&'q str, &'q str)>, usize)> {
    let mut found = Vec::new();
    let mut depth = 0_usize;
    let mut outermost: Vec<Range<usize>> = Vec::new();
    for token in tokens {
        match (token.as_str(), depth, outermost.last_mut()) {
            (")", 0, _) => {
                for argument in outermost.chunks_exact(3) {
                    found.push((&query[argument[0].clone()], &query[argument[2].clone()]));
                }
                return Some((found, token.end()));
            }
            (_, 1.., Some(value)) => value.end = token.end(),
            (_, _, Some(value)) if &query[value.clone()] == "$" => value.end = token.end(),
            _ => outermost.push(token.range()),
        }
        match token.as_str() {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_found_by_its_keys_however_the_query_is_written() {
        let query = r#"query Q($a: Int = 1) { other { all { id } } # me { all
            me @live(if: true) { ...F ... on User { all: todos (where: {t: ") {", l: [1]} first: $a,
            after: "x") { nodes { id } } } } }"#;
        let field = QueryField::find(query, &["me", "all"]).unwrap();
        let filter = ("where", r#"{t: ") {", l: [1]}"#);
        assert_eq!(field.arguments, [filter, ("first", "$a"), ("after", "\"x\"")]);
        let moved = field.with_argument("after", Some("\"y\""));
        assert!(moved.ends_with(r#"l: [1]}, first: $a, after: "y") { nodes { id } } } } }"#));
        assert!(QueryField::find(query, &["all"]).is_none());
        let bare = QueryField::find("{ a { b } }", &["a"]).unwrap();
        assert_eq!(bare.with_argument("skip", Some("2")), "{ a(skip: 2) { b } }");
        assert_eq!(bare.with_selection("c").unwrap(), "{ a { c  b } }");
    }

    #[test]
    fn no_text_makes_the_search_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces =
            ["a", " ", "{", "}", "(", ")", ":", "\"", "...", "on", "@", "$", "#", "é", "["];
        for _ in 0..3000 {
            let rest: String =
                (0..random.usize(..12)).map(|_| *random.choice(&pieces).unwrap()).collect();
            let query = format!("{{ a{rest}");
            if let Some(field) = QueryField::find(&query, &["a"]) {
                assert!(field.with_argument("p", Some("1")).contains("p: 1)"), "{query}");
            }
        }
    }
}
