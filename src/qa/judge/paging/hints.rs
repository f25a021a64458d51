//! Reads what a response says about the other pages of its list.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::qa::contract::{JsonPath, exact_json};
use crate::qa::model::evidence::Headers;

/// What a field, a header, a query parameter or an argument means, judged by its name.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Next,
    Previous,
    HasMore,
    IsLast,
    HasEarlier,
    Total,
    PageCount,
    PageNumber,
    Offset,
    Size,
    Cursor,
}

const NAMES: [(Meaning, &str); 11] = [
    (
        Meaning::Next,
        "(odata)?next(page|records|results)?(url|link|href|uri|cursor|token|offset|number|key|marker|after)?",
    ),
    (Meaning::Previous, "prev(ious)?(page)?(url|link|href|uri)?"),
    (
        Meaning::HasMore,
        "(has)?more(items|pages|results|records|data|available)?|hasnext(page)?|(is)?truncated",
    ),
    (Meaning::IsLast, "(is)?last(page)?"),
    (Meaning::HasEarlier, "hasprev(ious)?(page)?"),
    (
        Meaning::Total,
        "(odata|items?|results?)?count|(wp)?total(count|items|elements|results|records|docs|entries|rows|hits|size)?|recordsfiltered|nbhits|numfound",
    ),
    (Meaning::PageCount, "(wp)?(total|num|nb)?pages|lastpage|pagecount"),
    (Meaning::PageNumber, "(current|pagination)?page(number|num|no|index)?"),
    (Meaning::Offset, "(page)?offset|skip|start(at|index)?"),
    (Meaning::Size, "(page)?(limit|size)|(items|hits)?perpage|maxresults|first|last|take|top"),
    (Meaning::Cursor, "(end|page)?cursor|(starting|page)?after|before|(page|continuation)token"),
];

/// Normalizes a name, so that `X-Total-Count`, `totalCount` and `total_count` are equal.
fn folded(name: &str) -> String {
    let name = name.to_lowercase();
    name.strip_prefix("x-").unwrap_or(&name).replace(|c: char| !c.is_ascii_alphanumeric(), "")
}

/// Returns the meanings that a name can have. The type of its value decides between them.
pub(super) fn meanings_of(name: &str) -> Vec<Meaning> {
    static PATTERNS: LazyLock<regex::RegexSet> = LazyLock::new(|| {
        let whole = NAMES.map(|(_, names)| format!("^(?:{names})$"));
        regex::RegexSet::new(whole).expect("the patterns are valid")
    });
    PATTERNS.matches(&folded(name)).iter().map(|index| NAMES[index].0).collect()
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct PagingHints {
    pub has_more: Option<bool>,
    /// The response names a next page, or says explicitly that there is none.
    pub has_next: Option<bool>,
    pub has_earlier: bool,
    pub link: Option<String>,
    /// The cursor, the page and the offset each come with the name of their field.
    pub cursor: Option<(String, String)>,
    pub page: Option<(String, u64)>,
    pub offset: Option<(String, u64)>,
    pub next_page: Option<u64>,
    pub total: Option<u64>,
    pub pages: Option<u64>,
    pub size: Option<u64>,
}

impl PagingHints {
    pub(super) fn of(body: &Value, headers: &Headers, path: &JsonPath, records: &[Value]) -> Self {
        let mut hints = Self::default();
        let trail = path.trail(body);
        // If the path goes through an outer list, the fields outside it describe that list, so they
        // are skipped.
        let holders = trail.iter().rev().skip(1).map_while(|holder| holder.as_object());
        holders.for_each(|holder| hints.read_fields(holder, records));
        if path.keys().is_some() {
            headers.iter().for_each(|(name, value)| hints.read_header(name, value));
        }
        hints
    }

    fn read_fields(&mut self, fields: &Map<String, Value>, records: &[Value]) {
        let list = fields.iter().find(|(_, list)| list.as_array().is_some_and(|it| it == records));
        let own_total = list.map(|(name, _)| format!("total{}", folded(name)));
        for (name, value) in fields {
            let words = ["meta", "pag", "link", "cursor", "info"];
            let is_about_pages = words.iter().any(|word| folded(name).contains(word));
            match value {
                Value::Object(inner)
                    if matches!(folded(name).as_str(), "next" | "prev" | "previous") =>
                {
                    inner
                        .iter()
                        .for_each(|(key, value)| self.read(&format!("{name}_{key}"), value));
                }
                Value::Object(_) if name == "total" => self.read(name, &value["value"]),
                _ if Some(folded(name)) == own_total => self.read("total", value),
                Value::Object(inner) if is_about_pages => self.read_fields(inner, records),
                Value::Array(links) if is_about_pages => {
                    let related = |link: &'_ Value| {
                        Some((link["rel"].as_str()?.to_owned(), link["href"].clone()))
                    };
                    links.iter().filter_map(related).for_each(|(rel, href)| self.read(&rel, &href));
                }
                // Many servers give the length of the page as its `count`.
                _ if name == "count" && *value == records.len() => {}
                _ if is_sum(name, value, records) => {}
                _ => self.read(name, value),
            }
        }
    }

    fn read_header(&mut self, name: &str, value: &str) {
        static LINK: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?i)<([^>]*)>[^<]*?;\s*rel\s*=\s*(?:"([^"]*)"|(\w+))"#)
                .expect("the pattern is valid")
        });
        match name {
            "link" => {
                for link in LINK.captures_iter(value) {
                    let relations = link.get(2).or(link.get(3)).map_or("", |found| found.as_str());
                    relations
                        .split(' ')
                        .for_each(|rel| self.read(&format!("{rel}_link"), &link[1].into()));
                }
            }
            "content-range" => self.read("total", &value.rsplit('/').next().into()),
            _ => self.read(name, &value.parse::<bool>().map_or(value.into(), Value::from)),
        }
    }

    fn read(&mut self, name: &str, value: &Value) {
        let number = value.as_u64().or_else(|| value.as_str()?.parse().ok());
        let text = text_of(value);
        let named = |number| Some((name.to_owned(), number));
        for meaning in meanings_of(name) {
            match (meaning, value.as_bool(), number) {
                (Meaning::Next | Meaning::HasMore, Some(more), _) => {
                    self.has_more = self.has_more.max(Some(more))
                }
                (Meaning::IsLast, Some(last), _) => self.has_more = self.has_more.max(Some(!last)),
                (Meaning::HasEarlier, Some(earlier), _) => self.has_earlier |= earlier,
                (Meaning::Previous, ..) => self.has_earlier |= text.as_deref().is_some_and(is_link),
                (Meaning::Next, ..) => self.read_next(name, text.clone(), number),
                (Meaning::Cursor, ..) if self.cursor.is_none() && folded(name) != "before" => {
                    self.cursor = text.clone().map(|text| (name.to_owned(), text));
                }
                // An offset that is not a number is the token of the next page.
                (Meaning::Offset, _, None) if name == "offset" && text.is_some() => {
                    self.read_next(name, text.clone(), None);
                }
                (Meaning::Total, _, Some(total)) => self.total = self.total.max(Some(total)),
                (Meaning::PageCount, _, Some(pages)) => self.pages = Some(pages),
                (Meaning::PageNumber, _, Some(page)) => self.page = named(page),
                (Meaning::Offset, _, Some(offset)) if folded(name) != "start" => {
                    self.offset = named(offset)
                }
                (Meaning::Size, _, Some(size))
                    if !["size", "first", "last", "top"].contains(&name) =>
                {
                    self.size = Some(size);
                }
                _ => {}
            }
        }
    }

    fn read_next(&mut self, name: &str, text: Option<String>, number: Option<u64>) {
        let text = text.filter(|text| !matches!(text.as_str(), "0" | "-1"));
        self.has_next = self.has_next.max(Some(text.is_some()));
        let Some(text) = text else { return };
        let has = |words: &[&str]| words.iter().any(|word| folded(name).contains(word));
        if has(&["url", "link", "href", "uri"]) || (is_link(&text) && !has(&["cursor", "token"])) {
            self.link = Some(text);
        } else if number.is_some() && has(&["page"]) && !has(&["cursor", "token"]) {
            self.next_page = number;
        } else {
            self.cursor = Some((name.to_owned(), text));
        }
    }
}

/// Returns a text, or a number with every digit.
pub(super) fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if text.is_empty() => None,
        Value::String(text) => Some(exact_json::digits(value).unwrap_or(text).to_owned()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn is_link(text: &str) -> bool {
    text.starts_with(['/', '?']) || text.contains("://") || text.contains('?')
}

/// Returns true if a bare `total` or `count` is the sum of the records' amounts, as in a cart.
fn is_sum(name: &str, value: &Value, records: &[Value]) -> bool {
    let ("total" | "count", Some(total)) = (name, value.as_f64()) else {
        return false;
    };
    let is_amount = |key: &&String| {
        ["price", "amount", "total", "cost", "qty", "quantity"]
            .iter()
            .any(|word| folded(key).contains(word))
    };
    let first = records.first().and_then(Value::as_object);
    let amounts: Vec<_> = first.into_iter().flat_map(Map::keys).filter(is_amount).collect();
    let adds_up = |factors: &[&String]| {
        let product = |record: &Value| {
            factors.iter().map(|key| record[*key].as_f64()).product::<Option<f64>>()
        };
        records
            .iter()
            .map(product)
            .sum::<Option<f64>>()
            .is_some_and(|sum| (sum - total).abs() < 0.005)
    };
    amounts.iter().any(|a| adds_up(&[a]) || amounts.iter().any(|b| a != b && adds_up(&[a, b])))
}
