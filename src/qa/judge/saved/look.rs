//! One look at a page or at a read, and the record that a value belongs to in it.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde_json::{Value, json};
use url::Url;

use super::bodies::content_of_json;
use super::finding::{Medium, Sought};
use super::names::{Naming, Words, is_among, subject_of, words};
use super::spelling::{Likeness, plain};
use crate::qa::judge::body::{BodyContent, payload_of};
use crate::qa::judge::calls::{calls, describe};
use crate::qa::judge::network::whole_response;
use crate::qa::judge::same_page::shown_path;
use crate::qa::model::content::{Content, Piece};
use crate::qa::model::evidence::Exchange;

/// A result shows at most this many texts of a record.
const MOST_SHOWN: usize = 30;
const OPENS_RECORD: &str = "edit view detail open show change";
/// A link with one of these words may change something, although it is a link.
const ACTS: &str = "delete remove destroy toggle logout signout complete archive cancel download";

/// Why a look was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// It is the page that the check names in `on`.
    Given,
    /// It is the page that the step ended on.
    Ending,
    /// It is a page that the step was on before.
    Earlier,
    /// It is a page that the record links to.
    Linked,
    /// It is a read that the app makes.
    Read,
}

#[derive(Debug, Clone)]
pub(crate) struct Look {
    pub purpose: Purpose,
    pub url: Url,
    /// It is equal for two looks at the same page, or at the same read.
    pub key: String,
    /// The key of what was asked for. It differs for a list's later page, and after a redirect.
    pub root: String,
    /// It is a later page of what was asked for.
    pub is_later: bool,
    /// It is the page or the JSON that the check names in `on`.
    pub is_given: bool,
    pub status: Option<u16>,
    /// The page that was asked for led to another.
    pub is_elsewhere: bool,
    /// Why the look cannot show that something is absent.
    pub gap: Option<String>,
    pub(super) description: String,
    pub(super) subject: Words,
    /// What was asked. A page or an answer may repeat it without having stored it.
    pub(super) question: String,
    pub(super) content: Content,
}

impl Look {
    pub(crate) fn of_page(purpose: Purpose, url: &Url, content: Content) -> Self {
        let fragment = url::form_urlencoded::parse(url.fragment().unwrap_or_default().as_bytes());
        let fragment = fragment.map(|(name, text)| format!("{name}={text}"));
        let question = url.query_pairs().map(|(_, text)| text.into_owned()).chain(fragment);
        Self {
            purpose,
            url: url.clone(),
            key: url.to_string(),
            root: url.to_string(),
            is_later: false,
            is_given: purpose == Purpose::Given,
            status: None,
            is_elsewhere: false,
            gap: None,
            description: format!("the page {}", shown_path(url)),
            subject: Words::new(),
            question: question.collect::<Vec<_>>().join("\n"),
            content,
        }
    }

    /// Returns a look for each call of a request that was answered with JSON, or with "not found".
    pub(crate) fn of_read(sent: &Exchange) -> Vec<Self> {
        let look = |call: &Exchange| {
            let content = match (call.status?, whole_response(call)) {
                (404 | 410, _) => Content::default(),
                (200..300, Ok(BodyContent::Json(body))) => content_of_json(&body),
                _ => return None,
            };
            let payload = payload_of(call);
            let key = format!("{} {} {payload}", call.method, call.url);
            let page = Self::of_page(Purpose::Read, &call.url, content);
            let has_errors = page.content.lists.iter().any(|name| name == " errors")
                && page.content.pieces.iter().any(|piece| piece.holder == "errors");
            Some(Self {
                root: key.clone(),
                key,
                status: call.status,
                gap: has_errors.then(|| format!("{} was answered with `errors`", describe(call))),
                description: describe(call),
                subject: subject_of(call),
                question: format!("{}\n{payload}", page.question),
                ..page
            })
        };
        if sent.stubbed || sent.foreign {
            return Vec::new();
        }
        calls(sent).iter().filter_map(|call| look(call)).collect()
    }

    /// Returns this look as a later page of another.
    pub(crate) fn continuing(self, root: &str) -> Self {
        Self { root: root.to_owned(), is_later: true, ..self }
    }

    pub(crate) fn is_page(&self) -> bool {
        self.purpose != Purpose::Read
    }

    pub(super) fn is_not_found(&self) -> bool {
        matches!(self.status, Some(404 | 410))
    }

    /// Returns its texts, without the values of fields.
    pub(crate) fn texts(&self) -> impl Iterator<Item = String> {
        let pieces = self.content.pieces.iter().filter(|piece| !piece.is_field);
        pieces.map(|piece| plain(&piece.text())).filter(|text| !text.is_empty())
    }

    /// Returns true if the text is anywhere in it, even as a part of another.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        let text = plain(text);
        self.content.pieces.iter().any(|piece| plain(&piece.text()).contains(&text))
    }

    fn medium(&self, has_own_form: bool) -> Medium {
        if self.is_page() { Medium::Page { has_own_form } } else { Medium::Body }
    }

    /// Returns the pieces that hold the text at least this well.
    pub(super) fn hits(&self, sought: &Sought, least: Likeness) -> Vec<&Piece> {
        let is_echo = self.question.contains(&sought.text);
        let holds = |piece: &&Piece| {
            (!is_echo || (!piece.items.is_empty() && !piece.is_field))
                && sought.likeness_of(piece, self.medium(false)) >= least
        };
        self.content.pieces.iter().filter(holds).collect()
    }

    /// Returns the whole look as one record, as a page of settings is.
    pub(super) fn whole(&self) -> Record<'_> {
        let pieces = self.content.pieces.iter().collect();
        Record { pieces, item: None, medium: self.medium(true) }
    }

    /// Returns the record around a piece that holds `anchor`: its row, or else the whole look.
    pub(super) fn record_around<'a>(&'a self, hit: &Piece, anchor: &Sought) -> Record<'a> {
        let pieces = &self.content.pieces;
        let inside = |items: &[usize]| -> Vec<&'a Piece> {
            pieces.iter().filter(|piece| piece.items.starts_with(items)).collect()
        };
        let mut items = hit.items.as_slice();
        // A form, or a table of properties, has a row for each field. Only one names this field.
        while let [outer @ .., item] = items
            && self.is_page()
        {
            let is_named = |piece: &&Piece| {
                let label = Piece { names: vec![piece.text()], ..Piece::default() };
                anchor.naming_of(piece).max(anchor.naming_of(&label)) == Naming::Same
            };
            let siblings: Vec<_> = self.siblings_of(*item, outer.len()).collect();
            let is_property = !siblings.is_empty()
                && inside(items).iter().any(is_named)
                && !siblings.iter().any(is_named);
            if !is_property {
                break;
            }
            items = outer;
        }
        let mut own = inside(items);
        // A card may be no more than some lines that look alike.
        if let ([_], [outer @ .., item]) = (&own[..], items)
            && self.is_page()
        {
            let siblings: Vec<_> = self.siblings_of(*item, outer.len()).collect();
            let lines: IndexSet<_> = siblings.iter().map(|piece| &piece.items).collect();
            let is_bare = |piece: &&Piece| {
                piece.parts.len() == 1
                    && !piece.text().contains([':', '·', '|', '(', '–', '—'])
                    && !piece.text().contains(" - ")
            };
            if lines.len() == siblings.len() {
                own.extend(siblings.into_iter().filter(is_bare));
            }
        }
        let medium = self.medium(hit.is_field || !items.is_empty());
        Record { pieces: own, item: items.last().copied(), medium }
    }

    /// Returns the links that open the record of `anchor`, those that lead below this page first.
    pub(super) fn links_of(&self, anchor: &Sought) -> Vec<Url> {
        let folder = format!("{}/", self.url.path().trim_end_matches('/'));
        let opening = |piece: &Piece| {
            let link =
                Url::parse(&piece.link).ok().filter(|it| it.origin() == self.url.origin())?;
            let name = piece.names.concat();
            let label = Piece { parts: vec![name.clone()], ..Piece::default() };
            let is_title = anchor.likeness_of(&label, self.medium(false)) >= Likeness::Cut;
            let own_words = words(&name.replace(&anchor.text, ""));
            let opens = |word: &String| {
                is_among(word, OPENS_RECORD)
                    || (word == "setting" && link.path().starts_with(&folder))
            };
            let acts = words(&piece.link).union(&own_words).any(|word| is_among(word, ACTS));
            let is_control = own_words.len() <= 2 && own_words.iter().any(opens);
            ((is_title || is_control) && !acts).then_some(link)
        };
        let hits = self.hits(anchor, Likeness::Cut).into_iter();
        let pieces = hits.flat_map(|hit| self.record_around(hit, anchor).pieces);
        let mut links: Vec<_> = pieces.filter_map(opening).collect();
        links.sort_by_key(|link| !link.path().starts_with(&folder));
        links
    }

    /// Returns the pieces of the other items in this item's list, which lies at this depth.
    fn siblings_of(&self, item: usize, depth: usize) -> impl Iterator<Item = &Piece> {
        let lists = &self.content.items;
        self.content.pieces.iter().filter(move |piece| {
            piece
                .items
                .get(depth)
                .is_some_and(|other| *other != item && lists[*other] == lists[item])
        })
    }

    pub(super) fn has_siblings(&self, piece: &Piece) -> bool {
        let depth = piece.items.len().saturating_sub(1);
        piece.items.last().is_some_and(|item| self.siblings_of(*item, depth).next().is_some())
    }

    /// Returns true if two records are items of one list that differ only in ids and times.
    pub(super) fn are_copies(&self, one: &Record, other: &Record) -> bool {
        let texts_of = |record: &Record| -> Vec<String> {
            let is_id =
                |piece: &Piece| piece.names.iter().any(|name| name.to_lowercase().ends_with("id"));
            let own =
                record.pieces.iter().filter(|piece| piece.items.last() == record.item.as_ref());
            let texts = own.filter(|piece| !is_id(piece)).map(|piece| plain(&piece.text()));
            texts.filter(|text| !text.is_empty() && !text.contains(char::is_numeric)).collect()
        };
        let lists = &self.content.items;
        one.item
            .zip(other.item)
            .is_some_and(|(first, second)| first != second && lists[first] == lists[second])
            && texts_of(one) == texts_of(other)
    }
}

/// The pieces of a look that are about one record.
pub(super) struct Record<'a> {
    pub pieces: Vec<&'a Piece>,
    pub item: Option<usize>,
    pub medium: Medium,
}

impl<'a> Record<'a> {
    /// Returns the pieces in which a short value counts. A record's page or JSON may list other
    /// records too, and those may have the same value.
    pub(super) fn nearest(&self, value: &Sought) -> Vec<&'a Piece> {
        let is_own = |piece: &Piece| piece.items.last() == self.item.as_ref();
        let is_named = |piece: &&Piece| is_own(piece) && value.naming_of(piece) == Naming::Same;
        let has_own = self.medium == Medium::Body && self.pieces.iter().any(is_named);
        // The row of another record has a link to it, and more than one text.
        let mut rows = HashMap::<_, (bool, usize)>::new();
        for piece in self.pieces.iter().filter(|piece| !is_own(piece) && !piece.is_field) {
            let (has_link, texts) = rows.entry(&piece.items).or_default();
            *has_link |= !piece.link.is_empty();
            *texts += usize::from(!piece.parts.is_empty());
        }
        let counts = |piece: &&Piece| {
            let is_other = matches!(rows.get(&piece.items), Some((true, 2..))) && !piece.is_field;
            let is_nested =
                has_own && !is_own(piece) && piece.names.iter().any(|it| value.has_name(it));
            !(piece.is_navigation || is_other || is_nested)
        };
        self.pieces.iter().copied().filter(counts).collect()
    }
}

/// Returns some pieces of a look as a report shows them.
pub(super) fn shown(look: &Look, pieces: &[&Piece]) -> Value {
    let show = |piece: &&Piece| {
        let value = piece.ticked.map_or(plain(&piece.text()).into(), Value::from);
        match piece.names.first().filter(|name| !name.is_empty()) {
            Some(name) => json!({ name: value }),
            None => value,
        }
    };
    let pieces = pieces.iter().filter(|piece| !piece.parts.is_empty()).take(MOST_SHOWN);
    json!({ "read": look.description, "status": look.status, "found": pieces.map(show).collect::<Value>() })
}
