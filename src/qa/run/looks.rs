//! Takes the fresh looks of `saved` and `deleted`: it loads pages past every cache, repeats the app's
//! own reads, and follows lists to their ends.

use std::time::Duration;

use tokio::time::Instant;
use url::Url;

use super::requests::Requester;
use super::role_page::CHECKING;
use super::shown_page::ShownPage;
use super::waiting::POLL;
use crate::qa::browser::{FreshTab, OwnRequest, Wait};
use crate::qa::judge::{self, ListReader, Look, Purpose};
use crate::qa::model::content::PageContent;
use crate::qa::model::evidence::{Body, Exchange, Headers, Resource};
use crate::qa::model::stop::Stop;
use crate::support::redact::is_csrf_name;

/// A list of pages is followed this far. Each costs a load.
const MOST_PAGES: usize = 20;
/// The browser sets the current values of these headers itself, or they would let a cache answer.
const NOT_REPEATED: [&str; 5] =
    ["authorization", "cookie", "content-length", "if-none-match", "if-modified-since"];

/// A question about a look.
pub(super) type Test<'a> = &'a (dyn Fn(&Look) -> bool + Sync);

pub(super) struct Looker<'a> {
    requester: Requester<'a>,
    /// The browser's stored copies of these are hidden from a fresh page.
    hidden: Vec<String>,
    /// So are the entries whose key has one of these words.
    pub hidden_keys: Vec<String>,
    /// The text to scroll to, in a list that draws only some of its rows.
    anchor: Option<String>,
    /// How long a page that has settled gets to draw the anchor.
    pub drawing_time: Duration,
}

impl<'a> Looker<'a> {
    pub(super) fn new(
        requester: Requester<'a>,
        mut hidden: Vec<String>,
        anchor: Option<String>,
    ) -> Self {
        hidden.push(requester.variables.run_id().to_owned());
        hidden.retain(|text| text.contains(char::is_alphanumeric));
        Self { requester, hidden, hidden_keys: Vec::new(), anchor, drawing_time: Duration::ZERO }
    }

    /// Looks at a page and at its reads. Until a look `has_it`, this goes on to the page's next
    /// pages, and to those of each read that `is_wanted`.
    pub(super) async fn page(
        &self,
        purpose: Purpose,
        url: &Url,
        has_it: Test<'_>,
        is_wanted: Test<'_>,
    ) -> Result<Vec<Look>, Stop> {
        let mut looks: Vec<Look> = Vec::new();
        let mut next = Some(url.clone());
        let mut gap = None;
        for _ in 0..MOST_PAGES {
            let Some(address) = next.take() else { break };
            let (mut look, content, sent) = Box::pin(self.load(purpose, &address)).await?;
            // A path in `on` may be that of JSON, which a page's load would ask for without a token.
            if purpose == Purpose::Given && looks.is_empty() && sent.first().is_some_and(is_json) {
                let request_headers =
                    Headers::from([("accept".to_owned(), "application/json".to_owned())]);
                let read = Exchange { request_headers, ..sent[0].clone() };
                let mut looks = self.repeat(&read, has_it).await?;
                looks.iter_mut().for_each(|it| (it.is_given, it.root) = (true, url.to_string()));
                return Ok(looks);
            }
            look.root = url.to_string();
            look.is_later = !looks.is_empty();
            gap = gap.or(look.gap.take());
            let is_elsewhere = look.is_elsewhere;
            let from = looks.len();
            looks.push(look);
            let reads = || sent.iter().filter(|it| it.resource == Resource::Data);
            let is_found =
                has_it(&looks[from]) || reads().flat_map(Look::of_read).any(|it| has_it(&it));
            for read in reads() {
                let own = Look::of_read(read);
                let goes_on = !is_found && own.iter().any(is_wanted);
                looks.extend(self.with_later_pages(read, own, goes_on.then_some(has_it)).await?);
            }
            next = content
                .next_page
                .and_then(|link| link.parse().ok())
                .filter(|link: &Url| !is_elsewhere && looks.iter().all(|known| known.url != *link));
            if content.has_more && next.is_none() {
                gap = gap.or(Some(format!("{} offers more records than it shows", address.path())));
            }
            if looks[from..].iter().any(has_it) {
                break;
            }
        }
        let unread = next.map(|_| format!("{} has more than {MOST_PAGES} pages", url.path()));
        looks.iter_mut().take(1).for_each(|first| first.gap = gap.clone().or(unread.clone()));
        Ok(looks)
    }

    /// Returns the look, what the page says of further records, and the page's requests.
    async fn load(
        &self,
        purpose: Purpose,
        url: &Url,
    ) -> Result<(Look, PageContent, Vec<Exchange>), Stop> {
        let Requester { page, contract, .. } = self.requester;
        let tab = page.browser.front_tab()?;
        let load = async {
            let fresh = tab.open_fresh(url, &self.hidden, &self.hidden_keys).await?;
            let unfinished = fresh.tab.finish(Wait::Round, page.time.input_timeout()).await?;
            Ok((fresh, unfinished))
        };
        let doing = format!("loading {} as a fresh page", url.path());
        let (fresh, unfinished) = page.wait_for(page.time.longest_wait(), &doing, load).await?;
        let (mut content, unread) = self.content_of(&fresh, url).await?;
        let shown = page
            .time
            .retry_after_navigation(CHECKING, || ShownPage::read(&fresh.tab, true))
            .await?;
        let sent = fresh.sent();
        let arrival = shown.arrival(None, &sent, &[], &contract.scenario);

        let mut look = Look::of_page(purpose, &shown.url, std::mem::take(&mut content.content));
        look.status = fresh.tab.document_status();
        look.is_elsewhere = !judge::is_same_page(url, &shown.url);
        if !look.is_elsewhere {
            // A router may add to the query, but this is still the page that was asked for.
            look.key = url.to_string();
        }
        let doubt = arrival.gap().filter(|_| !matches!(look.status, Some(404 | 410)));
        look.gap = unread
            .or(doubt)
            .or(unfinished.map(|work| format!("{} was still unfinished", work.what)));
        Ok((look, content, sent))
    }

    /// Returns a fresh page's content, and why some of its rows were not read.
    async fn content_of(
        &self,
        fresh: &FreshTab,
        url: &Url,
    ) -> Result<(PageContent, Option<String>), Stop> {
        let time = &self.requester.page.time;
        let read = || time.retry_after_navigation(CHECKING, || fresh.tab.content());
        let lacks = |page: &PageContent| {
            let look = Look::of_page(Purpose::Earlier, url, page.content.clone());
            self.anchor.as_ref().filter(|anchor| !look.mentions(anchor))
        };
        let ends = Instant::now() + self.drawing_time;
        let mut content = read().await?;
        while lacks(&content).is_some() && Instant::now() < ends {
            tokio::time::sleep(POLL * 2).await;
            content = read().await?;
        }
        let Some(anchor) = lacks(&content).filter(|_| content.is_virtual) else {
            return Ok((content, None));
        };
        match time.within(time.input_timeout(), "scrolling", fresh.tab.scroll_to(anchor)).await {
            Ok(Ok(_)) => Ok((read().await?, None)),
            _ => Ok((
                content,
                Some(
                    "a list draws only some of its rows, and could not be scrolled through".into(),
                ),
            )),
        }
    }

    /// Makes one of the app's reads again. Until a look `has_it`, this goes on to the next pages.
    pub(super) async fn repeat(
        &self,
        read: &Exchange,
        has_it: Test<'_>,
    ) -> Result<Vec<Look>, Stop> {
        let body = match &read.request_body {
            Body::Bytes(bytes) => Some(String::from_utf8_lossy(bytes).into_owned()),
            Body::Empty | Body::Unavailable(_) => None,
        };
        let answer = self.send(read, read.url.clone(), body).await?;
        let looks = Look::of_read(&answer);
        let goes_on = !looks.iter().any(has_it);
        self.with_later_pages(&answer, looks, goes_on.then_some(has_it)).await
    }

    /// Marks the looks at a read if its list is partial. With `until`, it reads the rest first.
    async fn with_later_pages(
        &self,
        read: &Exchange,
        mut looks: Vec<Look>,
        until: Option<Test<'_>>,
    ) -> Result<Vec<Look>, Stop> {
        let (Some(mut list), Some(root)) =
            (ListReader::new(read), looks.first().map(|it| it.root.clone()))
        else {
            return Ok(looks);
        };
        let own = looks.len();
        while let Some(has_it) = until
            && !looks.last().is_some_and(has_it)
            && let Some((url, body)) = list.next_request()
        {
            let answer = self.send(read, url, body).await?;
            list.take(&answer);
            let later = Look::of_read(&answer).into_iter().filter(|look| look.status < Some(300));
            looks.extend(later.map(|look| look.continuing(&root)));
        }
        looks.iter_mut().take(own).for_each(|look| look.gap = look.gap.take().or(list.gap()));
        Ok(looks)
    }

    async fn send(
        &self,
        like: &Exchange,
        url: Url,
        body: Option<String>,
    ) -> Result<Exchange, Stop> {
        let page = self.requester.page;
        let mut headers = like.request_headers.clone();
        // A CSRF token may have changed since, so the login supplies its newest.
        headers.retain(|name, _| !NOT_REPEATED.contains(&name.as_str()) && !is_csrf_name(name));
        let doing = format!("waiting for {} {}", like.method, url.path());
        let request =
            OwnRequest { method: like.method.clone(), url, headers, body, is_anonymous: false };
        let tab = page.browser.front_tab()?;
        page.wait_for(page.time.page_timeout(), &doing, tab.request(&request)).await
    }
}

fn is_json(sent: &Exchange) -> bool {
    sent.response_headers.get("content-type").is_some_and(|kind| kind.contains("json"))
}
