//! Follows a paged list to its end, one read at a time.
//!
//! A next link is followed. Otherwise the usual parameters are tried in turn, and one is believed
//! only if it brings records that have not been seen. The list is whole when nothing says that
//! there is more, and as many records have been read as its total gives.

mod field;
mod read;
mod signs;

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

pub(crate) use self::read::Read;
use self::signs::{Role, Signs, text_of};
use super::{Verified, counted, unknown};
use crate::qa::contract::{JsonPath, Persistence};
use crate::qa::model::evidence::Headers;

const MOST_PAGES: usize = 500;
/// The fields in which a record has its own id.
const ID_KEYS: [&str; 4] = ["id", "_id", "uuid", "pk"];

/// One answer to a read of the list.
pub(super) struct Page {
    read: Read,
    records: Vec<Value>,
    signs: Signs,
    /// The keys that lead to the list, unless another list is on the way.
    keys: Option<Vec<String>>,
    is_list: bool,
}

impl Page {
    pub(super) fn new(
        read: Read,
        records: Vec<Value>,
        body: &Value,
        headers: &Headers,
        path: &JsonPath,
    ) -> Self {
        let signs = Signs::of(body, headers, path, &records);
        let keys = path.keys().map(|keys| keys.into_iter().map(String::from).collect());
        Self { read, records, signs, keys, is_list: path.find(body).is_some_and(Value::is_array) }
    }
}

/// How sure it is that another page follows.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum More {
    No,
    /// Nothing says so, but the list looks as if it had pages.
    Perhaps,
    /// The page is as long as a page may be.
    Likely,
    Yes,
}

/// A way to another page.
#[derive(Debug, Clone, PartialEq)]
enum Way {
    /// To the first page, in place of the one that was read.
    Restart,
    Link,
    Parameter(Role, String),
}

pub(super) struct Pager {
    /// The keys that lead to the list.
    path: Vec<String>,
    /// There may be more than the first answer.
    is_paged: bool,
    /// The check's `page_parameter`.
    parameter: Option<String>,
    pages: Vec<Page>,
    /// Each record once, in order.
    pub records: Vec<Value>,
    /// The records that came again on a later page, as they do when the list shifts.
    pub repeats: Vec<Value>,
    ids: HashSet<String>,
    /// The way that is being tried, and those to try if it fails.
    tries: VecDeque<(Way, Read)>,
    /// The way that led to the last page.
    proven: Option<Way>,
    /// The empty page that a guess led to. A server may take a parameter that it does not know
    /// for a filter, so this ends the list only if no other guess brings records.
    empty: Option<Page>,
}

impl Pager {
    pub(super) fn new(wanted: &Persistence, first: Page) -> Self {
        let mut pager = Self {
            path: first.keys.clone().unwrap_or_default(),
            is_paged: first.is_list && wanted.paged != Some(false),
            parameter: wanted.page_parameter.clone(),
            pages: Vec::new(),
            records: Vec::new(),
            repeats: Vec::new(),
            ids: HashSet::new(),
            tries: VecDeque::new(),
            proven: None,
            empty: None,
        };
        pager.keep(first);
        pager.tries = pager.ways_back();
        if pager.tries.is_empty() {
            pager.tries = pager.ways_on();
        }
        pager
    }

    /// The read to make next, if there is anything left to try.
    pub(super) fn next_read(&self) -> Option<&Read> {
        self.tries.front().filter(|_| self.is_paged).map(|(_, read)| read)
    }

    /// Takes the answer to [`Self::next_read`]: its page, or `None` for an error.
    pub(super) fn take(&mut self, page: Option<Page>, status: Option<u16>) {
        let Some((way, _)) = self.tries.pop_front() else { return };
        // Some servers answer a page past the end with 404.
        let is_past_the_end = status == Some(404) && way != Way::Restart && self.more() < More::Yes;
        let is_guess = self.proven.is_none() && way != Way::Link;
        let is_end = |page: &Page| page.records.is_empty() && page.signs.has_next != Some(true);
        match page {
            Some(page) if way == Way::Restart => {
                (self.pages, self.records, self.ids) = Default::default();
                self.keep(page);
            }
            Some(page) if self.is_new(&page) && !(is_guess && is_end(&page)) => {
                self.keep(page);
                (self.proven, self.empty) = (Some(way), None);
            }
            None if is_past_the_end => {
                let last = self.pages.len() - 1;
                self.pages[last].signs.has_more = Some(false);
            }
            _ if way == Way::Restart && self.tries.is_empty() => {}
            page => {
                self.empty = page.filter(|page| self.is_new(page)).or(self.empty.take());
                match self.empty.take_if(|_| self.tries.is_empty()) {
                    Some(empty) => self.keep(empty),
                    None => return,
                }
            }
        }
        self.tries = self.ways_on();
    }

    /// Whether every record has been read.
    pub(super) fn is_whole(&self) -> Verified {
        let read = counted(self.records.len(), "record");
        let cause = match self.total() {
            _ if !self.is_paged => return Ok(()),
            _ if self.begins_late() => "the fresh read begins after the list's first page".into(),
            _ if self.more() < More::Likely => return Ok(()),
            _ if self.pages.len() >= MOST_PAGES => {
                return unknown(format!(
                    "the list has more than the limit of {MOST_PAGES} pages; narrow it with a \
                     filter, or ask for longer pages"
                ));
            }
            Some(total) if total > self.records.len() as u64 => {
                format!("the list gives its total as {total}, but only {read} could be read")
            }
            _ => format!("the list may go on after {read}, but no next page could be read"),
        };
        unknown(format!(
            "{cause}; narrow it with a filter, name the parameter that turns its pages in \
             `page_parameter`, or give `paged: false` if the first answer is all that counts"
        ))
    }

    fn keep(&mut self, page: Page) {
        let is_repeat = |record: &Value| id_of(record).is_some_and(|id| self.ids.contains(&id));
        let (repeats, new): (Vec<_>, Vec<_>) = page.records.iter().cloned().partition(is_repeat);
        self.ids.extend(new.iter().filter_map(id_of));
        self.records.extend(new);
        self.repeats.extend(repeats);
        self.pages.push(page);
    }

    /// A server answers a parameter that it does not know with the page that it gave before.
    fn is_new(&self, page: &Page) -> bool {
        let is_same = |earlier: &Page| {
            earlier.records == page.records
                && (!page.records.is_empty() || earlier.signs == page.signs)
        };
        let is_known = |record: &&Value| match id_of(record) {
            Some(id) => self.ids.contains(&id),
            None => self.first().records.contains(record) || self.last().records.contains(record),
        };
        // Another writer may have changed a few records meanwhile.
        let known = page.records.iter().filter(is_known).count();
        !self.pages.iter().any(is_same) && known * 2 <= page.records.len()
    }

    fn first(&self) -> &Page {
        &self.pages[0]
    }

    fn last(&self) -> &Page {
        &self.pages[self.pages.len() - 1]
    }

    /// A record that goes while the list is read shifts another out of sight, and then the first
    /// page's total is not reached.
    fn total(&self) -> Option<u64> {
        self.first().signs.total
    }

    fn more(&self) -> More {
        let Page { read, records, signs, .. } = self.last();
        let asked = |role| read.number(&self.path, role).map(|(_, number)| number);
        let turned = (self.pages.len() > 1).then(|| self.first().records.len() as u64);
        let size = signs.size.or(asked(Role::Size)).or(turned).filter(|size| *size > 0);
        let by_count = signs.pages.map(|pages| pages > self.pages.len() as u64);
        let has_place = signs.page.is_some()
            || signs.offset.is_some()
            || signs.cursor.is_some()
            || asked(Role::PageNumber).is_some_and(|page| page <= 1)
            || asked(Role::Offset).is_some()
            || self.parameter.is_some();
        match (signs.has_more.or(signs.has_next.max(by_count)), size) {
            _ if self.total() > Some(self.records.len() as u64) => More::Yes,
            (Some(true), _) => More::Yes,
            (Some(false), _) => More::No,
            _ if self.total().is_some() || records.is_empty() => More::No,
            // A list that named its next pages has ended where it names none.
            _ if self.pages.iter().any(|page| page.signs.has_next == Some(true)) => More::No,
            (None, Some(size)) if records.len() as u64 == size => More::Likely,
            // A server that cuts a list without a word does so at a round length.
            _ if records.len() >= 10 && records.len() % 5 == 0 => More::Perhaps,
            _ if has_place => More::Perhaps,
            _ => More::No,
        }
    }

    fn begins_late(&self) -> bool {
        let Page { read, signs, .. } = self.first();
        let is_placed = read.query.is_some() || read.url.query().is_some();
        let says_so = signs.has_earlier
            || signs.page.as_ref().is_some_and(|(_, page)| *page > 1)
            || signs.offset.as_ref().is_some_and(|(_, offset)| *offset > 0);
        is_placed && says_so && self.total().is_none_or(|total| total > self.records.len() as u64)
    }

    /// Ways to a better first page: an earlier one, or one that tells whether there are more.
    fn ways_back(&self) -> VecDeque<(Way, Read)> {
        let Page { read, signs, .. } = self.first();
        let has_size = read.number(&self.path, Role::Size).is_some();
        let mut reads = Vec::new();
        if *signs != Signs::default() || has_size {
            for role in [Role::PageNumber, Role::Offset, Role::Cursor] {
                for (name, value) in read.parameters(&self.path, role) {
                    let is_late = match (role, value.parse::<u64>()) {
                        (Role::PageNumber, Ok(page)) => {
                            page > 1 || (page == 1 && signs.has_earlier)
                        }
                        // `start`, `after` and `before` may be filters by date instead.
                        (Role::Offset, Ok(offset)) => {
                            offset > 0 && (name != "start" || self.begins_late())
                        }
                        (Role::Cursor, _) => {
                            signs.has_earlier || !["after", "before"].contains(&name.as_str())
                        }
                        _ => false,
                    };
                    let first = Value::from(u8::from(role == Role::PageNumber));
                    let values = [None, Some(&first)].into_iter().take(if role == Role::Cursor {
                        1
                    } else {
                        2
                    });
                    reads.extend(
                        values
                            .filter(|_| is_late)
                            .filter_map(|value| read.with(&self.path, &name, value)),
                    );
                }
            }
        }
        if signs.has_more.is_none() || (signs.has_more == Some(true) && signs.cursor.is_none()) {
            reads.extend(read.with_page_info(&self.path));
        }
        reads.into_iter().map(|read| (Way::Restart, read)).collect()
    }

    fn ways_on(&self) -> VecDeque<(Way, Read)> {
        let Page { read, signs, .. } = self.last();
        if self.more() == More::No || self.pages.len() >= MOST_PAGES {
            return VecDeque::new();
        }
        let linked = signs.link.as_ref().and_then(|link| read.along(link));
        let mut ways: VecDeque<_> = linked.map(|read| (Way::Link, read)).into_iter().collect();
        let roles = match read.number(&self.path, Role::Offset).is_some() || signs.offset.is_some()
        {
            true => [Role::Cursor, Role::Offset, Role::PageNumber],
            false => [Role::Cursor, Role::PageNumber, Role::Offset],
        };
        for role in roles {
            for name in self.names_for(role) {
                let way = Way::Parameter(role, name.clone());
                let is_open = self.proven.as_ref().is_none_or(|proven| *proven == way);
                for value in self.values_for(role, &name).into_iter().filter(|_| is_open) {
                    let next = read.with(&self.path, &name, Some(&value));
                    let untried = next.filter(|next| ways.iter().all(|(_, known)| known != next));
                    ways.extend(untried.map(|next| (way.clone(), next)));
                }
            }
        }
        ways
    }

    /// The parameters that may take a value of this role, the likeliest first.
    fn names_for(&self, role: Role) -> Vec<String> {
        let Page { read, signs, .. } = self.last();
        if let Some(name) = &self.parameter {
            let counts_records = ["offset", "skip", "start", "from"]
                .iter()
                .any(|word| name.to_lowercase().contains(word));
            let is_wrong = role == if counts_records { Role::PageNumber } else { Role::Offset };
            return if is_wrong { Vec::new() } else { vec![name.to_owned()] };
        }
        let (echoed, usual): (_, &[&str]) = match role {
            Role::PageNumber => {
                (signs.page.clone().map(|(name, _)| name), &["page", "_page", "page[number]"])
            }
            Role::Offset => (signs.offset.clone().map(|(name, _)| name), &["offset", "skip"]),
            _ if read.query.is_some() => (None, &["after", "cursor", "nextToken"]),
            _ => (
                signs.cursor.as_ref().map(|(name, _)| without_next(name)),
                &["cursor", "after", "starting_after", "pageToken"],
            ),
        };
        let asked = read.parameters(&self.path, role).into_iter().map(|(name, _)| name);
        let as_given =
            signs.cursor.iter().filter(|_| role == Role::Cursor).map(|(name, _)| name.clone());
        let names =
            asked.chain(echoed).chain(usual.iter().map(|name| (*name).to_owned())).chain(as_given);
        names.filter(|name| !name.is_empty()).collect()
    }

    fn values_for(&self, role: Role, name: &str) -> Vec<Value> {
        let Page { read, signs, records, .. } = self.last();
        let Some(last) = records.last() else {
            let cursor = signs.cursor.iter().filter(|_| role == Role::Cursor);
            return cursor.map(|(_, cursor)| cursor.as_str().into()).collect();
        };
        match (role, &signs.cursor) {
            (Role::PageNumber, _) => {
                let sent = read
                    .url
                    .query_pairs()
                    .find(|(key, _)| key == name)
                    .and_then(|(_, page)| page.parse().ok());
                let sent = sent.or(read.number(&self.path, role).map(|(_, page)| page));
                let current = sent.or(signs.page.as_ref().map(|(_, page)| *page));
                // Pages may count from 0 or from 1.
                let next = signs.next_page.or(current.map(|page: u64| page.saturating_add(1)));
                next.map_or(vec![1.into(), 2.into()], |page| vec![page.into()])
            }
            (Role::Offset, _) => vec![(self.records.len() + self.repeats.len()).into()],
            (_, Some((_, cursor))) => vec![cursor.as_str().into()],
            // An edge has a cursor of its own, and some lists go on after their last id.
            _ if name == "starting_after" => id_of(last).map(Value::from).into_iter().collect(),
            _ => text_of(&last["cursor"]).map(Value::from).into_iter().collect(),
        }
    }
}

/// The parameter that goes with a cursor's field: `nextPageToken` gives `pageToken`.
fn without_next(name: &str) -> String {
    let rest = name.to_lowercase().find("next").and_then(|at| name.get(at + "next".len()..));
    let mut letters = rest.unwrap_or(name).trim_start_matches(['_', '-']).chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}

pub(super) fn id_of(record: &Value) -> Option<String> {
    let record = record.get("node").unwrap_or(record);
    ID_KEYS.iter().find_map(|key| text_of(&record[key]))
}
