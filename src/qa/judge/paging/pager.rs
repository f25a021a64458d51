//! Decides which page of a list to read next, and whether the whole list has been read.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

use super::hints::{Meaning, PagingHints, text_of};
use super::read::Read;
use crate::qa::contract::{JsonPath, Persistence};
use crate::qa::judge::judgement::{Verified, unknown};
use crate::qa::model::evidence::Headers;
use crate::support::text::count as counted;

const MOST_PAGES: usize = 500;
/// The fields in which a record has its own id.
const ID_KEYS: [&str; 4] = ["id", "_id", "uuid", "pk"];

/// One answer to a read of the list.
pub(crate) struct ListPage {
    read: Read,
    records: Vec<Value>,
    hints: PagingHints,
    /// The keys that lead to the list. They are `None` if the list lies inside another list.
    keys: Option<Vec<String>>,
    is_list: bool,
}

impl ListPage {
    pub(crate) fn new(
        read: Read,
        records: Vec<Value>,
        body: &Value,
        headers: &Headers,
        path: &JsonPath,
    ) -> Self {
        let hints = PagingHints::of(body, headers, path, &records);
        let keys = path.keys().map(|keys| keys.into_iter().map(String::from).collect());
        Self { read, records, hints, keys, is_list: path.find(body).is_some_and(Value::is_array) }
    }
}

/// How sure it is that another page follows.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum MorePages {
    No,
    /// The response does not say so, but the list looks as if it had pages.
    Perhaps,
    /// The page is as long as a page may be.
    Likely,
    Yes,
}

/// A route to another page.
#[derive(Debug, Clone, PartialEq)]
enum PageRoute {
    /// It leads to the first page, which replaces the one that was read.
    Restart,
    Link,
    Parameter(Meaning, String),
}

pub(crate) struct Pager {
    /// The keys that lead to the list.
    path: Vec<String>,
    /// There may be more than the first answer.
    is_paged: bool,
    /// The check's `page_parameter`.
    parameter: Option<String>,
    pages: Vec<ListPage>,
    /// The records that were read, in order and without repeats.
    pub records: Vec<Value>,
    /// The records that came again on a later page, as they do when the list shifts.
    pub repeats: Vec<Value>,
    ids: HashSet<String>,
    /// The route that is being tried, followed by those to try if it fails.
    tries: VecDeque<(PageRoute, Read)>,
    /// The route that led to the last page.
    working_route: Option<PageRoute>,
    /// The empty page that a guessed parameter led to. A server may treat an unknown parameter as a
    /// filter, so this ends the list only if no other guess brings records.
    empty: Option<ListPage>,
}

impl Pager {
    pub(crate) fn new(wanted: &Persistence, first: ListPage) -> Self {
        let mut pager = Self {
            path: first.keys.clone().unwrap_or_default(),
            is_paged: first.is_list && wanted.paged != Some(false),
            parameter: wanted.page_parameter.clone(),
            pages: Vec::new(),
            records: Vec::new(),
            repeats: Vec::new(),
            ids: HashSet::new(),
            tries: VecDeque::new(),
            working_route: None,
            empty: None,
        };
        pager.keep(first);
        pager.tries = pager.routes_to_first_page();
        if pager.tries.is_empty() {
            pager.tries = pager.routes_to_next_page();
        }
        pager
    }

    /// Returns the next read to make, if there is anything left to try.
    pub(crate) fn next_read(&self) -> Option<&Read> {
        if self.is_paged { self.tries.front().map(|(_, read)| read) } else { None }
    }

    /// Takes the answer to [`Self::next_read`]: its page, or `None` for an error.
    pub(crate) fn take(&mut self, page: Option<ListPage>, status: Option<u16>) {
        let Some((route, _)) = self.tries.pop_front() else { return };
        // Some servers answer a page past the end with 404.
        let is_past_the_end =
            status == Some(404) && route != PageRoute::Restart && self.more() < MorePages::Yes;
        let is_guess = self.working_route.is_none() && route != PageRoute::Link;
        let is_end = |page: &ListPage| page.records.is_empty() && page.hints.has_next != Some(true);
        match page {
            Some(page) if route == PageRoute::Restart => {
                (self.pages, self.records, self.ids) = Default::default();
                self.keep(page);
            }
            Some(page) if self.is_new(&page) && !(is_guess && is_end(&page)) => {
                self.keep(page);
                (self.working_route, self.empty) = (Some(route), None);
            }
            None if is_past_the_end => {
                let last = self.pages.len() - 1;
                self.pages[last].hints.has_more = Some(false);
            }
            _ if route == PageRoute::Restart && self.tries.is_empty() => {}
            page => {
                self.empty = page.filter(|page| self.is_new(page)).or(self.empty.take());
                match self.empty.take_if(|_| self.tries.is_empty()) {
                    Some(empty) => self.keep(empty),
                    None => return,
                }
            }
        }
        self.tries = self.routes_to_next_page();
    }

    /// Requires that every record has been read.
    pub(in crate::qa::judge) fn require_whole_list(&self) -> Verified {
        let read = counted(self.records.len(), "record");
        let cause = match self.total() {
            _ if !self.is_paged => return Ok(()),
            _ if self.begins_late() => "the fresh read begins after the list's first page".into(),
            _ if self.more() < MorePages::Likely => return Ok(()),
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
            "{cause}; narrow it with a filter, name the parameter that selects a page in \
             `page_parameter`, or give `paged: false` if the first answer is all that counts"
        ))
    }

    fn keep(&mut self, page: ListPage) {
        let is_repeat = |record: &Value| id_of(record).is_some_and(|id| self.ids.contains(&id));
        let (repeats, new): (Vec<_>, Vec<_>) = page.records.iter().cloned().partition(is_repeat);
        self.ids.extend(new.iter().filter_map(id_of));
        self.records.extend(new);
        self.repeats.extend(repeats);
        self.pages.push(page);
    }

    /// A server answers a parameter that it does not know with the page that it gave before.
    fn is_new(&self, page: &ListPage) -> bool {
        let is_same = |earlier: &ListPage| {
            earlier.records == page.records
                && (!page.records.is_empty() || earlier.hints == page.hints)
        };
        let is_known = |record: &&Value| match id_of(record) {
            Some(id) => self.ids.contains(&id),
            None => self.first().records.contains(record) || self.last().records.contains(record),
        };
        // Another writer may have changed a few records meanwhile.
        let known = page.records.iter().filter(is_known).count();
        !self.pages.iter().any(is_same) && known * 2 <= page.records.len()
    }

    fn first(&self) -> &ListPage {
        &self.pages[0]
    }

    fn last(&self) -> &ListPage {
        &self.pages[self.pages.len() - 1]
    }

    /// Returns the first page's total. If a record is deleted while the list is read, another moves
    /// to an earlier page and is missed; this total is then not reached.
    fn total(&self) -> Option<u64> {
        self.first().hints.total
    }

    fn more(&self) -> MorePages {
        let ListPage { read, records, hints, .. } = self.last();
        let asked = |meaning| read.number(&self.path, meaning).map(|(_, number)| number);
        let turned = (self.pages.len() > 1).then(|| self.first().records.len() as u64);
        let size = hints.size.or(asked(Meaning::Size)).or(turned).filter(|size| *size > 0);
        let by_count = hints.pages.map(|pages| pages > self.pages.len() as u64);
        let has_place = hints.page.is_some()
            || hints.offset.is_some()
            || hints.cursor.is_some()
            || asked(Meaning::PageNumber).is_some_and(|page| page <= 1)
            || asked(Meaning::Offset).is_some()
            || self.parameter.is_some();
        match (hints.has_more.or(hints.has_next.max(by_count)), size) {
            _ if self.total() > Some(self.records.len() as u64) => MorePages::Yes,
            (Some(true), _) => MorePages::Yes,
            (Some(false), _) => MorePages::No,
            _ if self.total().is_some() || records.is_empty() => MorePages::No,
            // A list that has linked to its next pages ends at the page that links to none.
            _ if self.pages.iter().any(|page| page.hints.has_next == Some(true)) => MorePages::No,
            (None, Some(size)) if records.len() as u64 == size => MorePages::Likely,
            // A server that cuts a list without saying so usually does it at a round length.
            _ if records.len() >= 10 && records.len() % 5 == 0 => MorePages::Perhaps,
            _ if has_place => MorePages::Perhaps,
            _ => MorePages::No,
        }
    }

    fn begins_late(&self) -> bool {
        let ListPage { read, hints, .. } = self.first();
        let is_placed = read.query.is_some() || read.url.query().is_some();
        let says_so = hints.has_earlier
            || hints.page.as_ref().is_some_and(|(_, page)| *page > 1)
            || hints.offset.as_ref().is_some_and(|(_, offset)| *offset > 0);
        is_placed && says_so && self.total().is_none_or(|total| total > self.records.len() as u64)
    }

    /// Returns the routes to a better first page: an earlier one, or one that says whether there
    /// are more.
    fn routes_to_first_page(&self) -> VecDeque<(PageRoute, Read)> {
        let ListPage { read, hints, .. } = self.first();
        let has_size = read.number(&self.path, Meaning::Size).is_some();
        let mut reads = Vec::new();
        if *hints != PagingHints::default() || has_size {
            for meaning in [Meaning::PageNumber, Meaning::Offset, Meaning::Cursor] {
                for (name, value) in read.parameters(&self.path, meaning) {
                    let is_late = match (meaning, value.parse::<u64>()) {
                        (Meaning::PageNumber, Ok(page)) => {
                            page > 1 || (page == 1 && hints.has_earlier)
                        }
                        // `start`, `after` and `before` may be filters by date instead.
                        (Meaning::Offset, Ok(offset)) => {
                            offset > 0 && (name != "start" || self.begins_late())
                        }
                        (Meaning::Cursor, _) => {
                            hints.has_earlier || !["after", "before"].contains(&name.as_str())
                        }
                        _ => false,
                    };
                    if !is_late {
                        continue;
                    }
                    reads.extend(read.with(&self.path, &name, None));
                    if meaning != Meaning::Cursor {
                        let first = Value::from(u8::from(meaning == Meaning::PageNumber));
                        reads.extend(read.with(&self.path, &name, Some(&first)));
                    }
                }
            }
        }
        if hints.has_more.is_none() || (hints.has_more == Some(true) && hints.cursor.is_none()) {
            reads.extend(read.with_page_info(&self.path));
        }
        reads.into_iter().map(|read| (PageRoute::Restart, read)).collect()
    }

    fn routes_to_next_page(&self) -> VecDeque<(PageRoute, Read)> {
        let ListPage { read, hints, .. } = self.last();
        if self.more() == MorePages::No || self.pages.len() >= MOST_PAGES {
            return VecDeque::new();
        }
        let linked = hints.link.as_ref().and_then(|link| read.follow_link(link));
        let mut routes: VecDeque<_> =
            linked.map(|read| (PageRoute::Link, read)).into_iter().collect();
        let meanings =
            if read.number(&self.path, Meaning::Offset).is_some() || hints.offset.is_some() {
                [Meaning::Cursor, Meaning::Offset, Meaning::PageNumber]
            } else {
                [Meaning::Cursor, Meaning::PageNumber, Meaning::Offset]
            };
        for meaning in meanings {
            for name in self.names_for(meaning) {
                let route = PageRoute::Parameter(meaning, name.clone());
                if self.working_route.as_ref().is_some_and(|working| *working != route) {
                    continue;
                }
                for value in self.values_for(meaning, &name) {
                    let next = read.with(&self.path, &name, Some(&value));
                    let untried = next.filter(|next| routes.iter().all(|(_, known)| known != next));
                    routes.extend(untried.map(|next| (route.clone(), next)));
                }
            }
        }
        routes
    }

    /// Returns the parameters that may take a value with this meaning, the likeliest first.
    fn names_for(&self, meaning: Meaning) -> Vec<String> {
        let ListPage { read, hints, .. } = self.last();
        if let Some(name) = &self.parameter {
            let counts_records = ["offset", "skip", "start", "from"]
                .iter()
                .any(|word| name.to_lowercase().contains(word));
            let is_wrong =
                meaning == if counts_records { Meaning::PageNumber } else { Meaning::Offset };
            return if is_wrong { Vec::new() } else { vec![name.to_owned()] };
        }
        let (echoed, usual): (_, &[&str]) = match meaning {
            Meaning::PageNumber => {
                (hints.page.clone().map(|(name, _)| name), &["page", "_page", "page[number]"])
            }
            Meaning::Offset => (hints.offset.clone().map(|(name, _)| name), &["offset", "skip"]),
            _ if read.query.is_some() => (None, &["after", "cursor", "nextToken"]),
            _ => (
                hints.cursor.as_ref().map(|(name, _)| without_next(name)),
                &["cursor", "after", "starting_after", "pageToken"],
            ),
        };
        let asked = read.parameters(&self.path, meaning).into_iter().map(|(name, _)| name);
        let usual = usual.iter().map(|name| (*name).to_owned());
        let mut names: Vec<_> = asked.chain(echoed).chain(usual).collect();
        if meaning == Meaning::Cursor {
            names.extend(hints.cursor.iter().map(|(name, _)| name.clone()));
        }
        names.retain(|name| !name.is_empty());
        names
    }

    fn values_for(&self, meaning: Meaning, name: &str) -> Vec<Value> {
        let ListPage { read, hints, records, .. } = self.last();
        let Some(last) = records.last() else {
            return match (meaning, &hints.cursor) {
                (Meaning::Cursor, Some((_, cursor))) => vec![cursor.as_str().into()],
                _ => Vec::new(),
            };
        };
        match (meaning, &hints.cursor) {
            (Meaning::PageNumber, _) => {
                let sent = read
                    .url
                    .query_pairs()
                    .find(|(key, _)| key == name)
                    .and_then(|(_, page)| page.parse().ok());
                let sent = sent.or(read.number(&self.path, meaning).map(|(_, page)| page));
                let current = sent.or(hints.page.as_ref().map(|(_, page)| *page));
                // Pages may count from 0 or from 1.
                let next = hints.next_page.or(current.map(|page: u64| page.saturating_add(1)));
                next.map_or(vec![1.into(), 2.into()], |page| vec![page.into()])
            }
            (Meaning::Offset, _) => vec![(self.records.len() + self.repeats.len()).into()],
            (_, Some((_, cursor))) => vec![cursor.as_str().into()],
            // A GraphQL edge has its own cursor, and some lists continue after their last id.
            _ if name == "starting_after" => id_of(last).map(Value::from).into_iter().collect(),
            _ => text_of(&last["cursor"]).map(Value::from).into_iter().collect(),
        }
    }
}

/// Returns the parameter that goes with a cursor's field: `nextPageToken` gives `pageToken`.
fn without_next(name: &str) -> String {
    let rest = name.to_lowercase().find("next").and_then(|at| name.get(at + "next".len()..));
    let mut letters = rest.unwrap_or(name).trim_start_matches(['_', '-']).chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}

pub(crate) fn id_of(record: &Value) -> Option<String> {
    let record = record.get("node").unwrap_or(record);
    ID_KEYS.iter().find_map(|key| text_of(&record[key]))
}
