//! Gathers the evidence of `saved` and `deleted`, one look after another until it is enough.

use std::time::Duration;

use url::Url;

use super::journal::Journal;
use super::looks::Looker;
use super::requests::Requester;
use super::window::Window;
use crate::qa::browser::LogPosition;
use crate::qa::judge::{self, Judgement, Look, Purpose, Removal, Sightings};
use crate::qa::model::content::EntryKind;
use crate::qa::model::stop::{Cause, Stop};

/// At most this many of a record's links are followed, and this many of the app's reads repeated.
const MOST_LINKS: usize = 3;
const MOST_READS: usize = 6;

/// What a step's role has done, and the means to look at the server.
#[derive(Clone, Copy)]
pub(super) struct SaveChecker<'a> {
    pub requester: Requester<'a>,
    pub journal: &'a Journal,
    pub window: &'a Window,
}

impl SaveChecker<'_> {
    fn given(self, on: Option<&str>) -> Result<Option<(Purpose, Url)>, Stop> {
        on.map(|path| Ok((Purpose::Given, self.requester.address(None, path)?))).transpose()
    }

    fn ending(self) -> Option<(Purpose, Url)> {
        let url = &self.journal.ending.as_ref()?.url;
        url.scheme().starts_with("http").then(|| (Purpose::Ending, url.clone()))
    }

    pub(super) async fn saved(
        self,
        on: Option<&str>,
        except: &[String],
        drawing_time: Duration,
    ) -> Result<(Judgement, Cause), Stop> {
        let Self { requester, journal, window } = self;
        let end = window.end(&requester.page.browser);
        let saves = match journal.input(requester.page, window, end).saves(except) {
            Ok(saves) => saves,
            Err(judgement) => return Ok((*judgement, Cause::MissingEvidence)),
        };
        let old_reads: Vec<Vec<_>> =
            (saves.iter().map(|save| journal.reads(requester.page, save.began().1)))
                .map(|reads| reads.iter().flat_map(Look::of_read).collect())
                .collect();
        let mut all = Vec::new();
        for (save, old_reads) in saves.iter().zip(&old_reads) {
            let before = journal.baselines.iter().chain(old_reads);
            let mut sightings = Sightings {
                save,
                run_id: requester.variables.run_id(),
                before: before.chain(journal.pages_before(save.began().0)).collect(),
                ending: journal.ending.as_ref(),
                fresh: Vec::new(),
            };
            Box::pin(self.look_for(&mut sightings, on, drawing_time)).await?;
            all.push(sightings);
        }
        let mut judgement = judge::all_saved(&all);
        judgement.proven = saves.iter().map(|it| it.proven_write(self.writes_until(end))).collect();
        Ok((judgement, Cause::NotReadBack))
    }

    fn writes_until(self, end: LogPosition) -> usize {
        let browser = &self.requester.page.browser;
        self.window.input.map_or(0, |input| browser.writes(input.position, end).len())
    }

    async fn look_for(
        self,
        sightings: &mut Sightings<'_>,
        on: Option<&str>,
        drawing_time: Duration,
    ) -> Result<(), Stop> {
        let values = sightings.save.values.iter();
        let hidden = values.filter(|it| !matches!(it.kind, EntryKind::Secret | EntryKind::Tick(_)));
        let hidden = hidden.flat_map(|value| value.text.lines().map(String::from)).collect();
        let anchor = sightings.anchor_text();
        let hidden = [hidden, anchor.iter().cloned().collect::<Vec<_>>()].concat();
        let mut looker = Looker::new(self.requester, hidden, anchor.clone());
        looker.drawing_time = drawing_time;
        looker.hidden_keys = sightings.key_words();
        let has_it = |look: &Look| anchor.as_ref().is_none_or(|anchor| look.mentions(anchor));

        // The form of an existing record shows its values when it is loaded again.
        let form = self.journal.address_at(sightings.save.began().0);
        let mut pages: Vec<_> = match self.given(on)? {
            Some(given) => vec![given],
            None => self
                .ending()
                .into_iter()
                .chain(form.map(|url| (Purpose::Earlier, url.clone())))
                .collect(),
        };
        pages.dedup_by(|one, other| one.1 == other.1);
        for (purpose, url) in pages {
            let looks =
                looker.page(purpose, &url, &has_it, &|look| sightings.is_about(look)).await?;
            sightings.fresh.extend(looks);
            looker.drawing_time = Duration::ZERO;
            if sightings.is_decided() {
                return Ok(());
            }
        }
        // The app may read such records only after a click, or only after it has saved one.
        let mut reads = self.journal.reads(self.requester.page, usize::MAX);
        reads.retain(|read| {
            let is_new = |look: &Look| sightings.fresh.iter().all(|known| known.key != look.key);
            let is_wanted =
                |look: &Look| sightings.is_about(look) || (anchor.is_some() && has_it(look));
            on.is_none() && Look::of_read(read).iter().any(|look| is_new(look) && is_wanted(look))
        });
        for read in reads.iter().rev().take(MOST_READS) {
            sightings.fresh.extend(looker.repeat(read, &has_it).await?);
            if sightings.is_decided() {
                return Ok(());
            }
        }
        let mut followed = Vec::new();
        while followed.len() < MOST_LINKS
            && !sightings.is_decided()
            && let Some(link) = sightings.links().into_iter().find(|link| !followed.contains(link))
        {
            sightings
                .fresh
                .extend(looker.page(Purpose::Linked, &link, &|_| true, &|_| false).await?);
            followed.push(link);
        }
        Ok(())
    }

    pub(super) async fn deleted(
        self,
        text: &str,
        on: Option<&str>,
    ) -> Result<(Judgement, Cause), Stop> {
        let Self { requester, journal, window } = self;
        let end = window.end(&requester.page.browser);
        let input = journal.input(requester.page, window, end);
        let last_write = input
            .sent
            .iter()
            .rfind(|it| it.action >= input.own_from && judge::is_write(&it.exchange));
        let mut reads =
            journal.reads(requester.page, last_write.map_or(input.own_from, |it| it.action));
        reads.retain(|_| on.is_none());
        let old_reads: Vec<_> = reads.iter().flat_map(Look::of_read).collect();
        let mut removal =
            Removal::new(text, &input, journal.baselines.iter().chain(&old_reads).collect());
        if let Some(judgement) = removal.fault_of_write() {
            return Ok((judgement, Cause::MissingEvidence));
        }
        let witnesses = removal.witnesses();
        let is_witness = |look: &Look| witnesses.iter().any(|old| old.root == look.root);
        let earlier =
            witnesses.iter().filter(|look| look.is_page()).filter_map(|it| it.root.parse().ok());
        let mut pages: Vec<_> = match self.given(on)? {
            Some(given) => vec![given],
            None => self
                .ending()
                .into_iter()
                .chain(earlier.map(|url| (Purpose::Earlier, url)))
                .collect(),
        };
        pages.dedup_by(|one, other| one.1 == other.1);
        let mut looker = Looker::new(requester, vec![text.to_owned()], Some(text.to_owned()));
        looker.hidden_keys = Removal::key_words();
        for (purpose, url) in pages {
            let looks =
                Box::pin(looker.page(purpose, &url, &|look| removal.is_in(look), &is_witness))
                    .await?;
            removal.add(looks);
        }
        for read in reads.iter().rev() {
            let is_new = |look: &Look| removal.fresh.iter().all(|known| known.key != look.key);
            if Look::of_read(read).iter().any(|look| is_witness(look) && is_new(look)) {
                let looks = Box::pin(looker.repeat(read, &|look| removal.is_in(look))).await?;
                removal.add(looks);
            }
        }
        let mut judgement = removal.judgement();
        judgement.proven = removal.proven_write(self.writes_until(end)).into_iter().collect();
        Ok((judgement, Cause::NotReadBack))
    }
}
