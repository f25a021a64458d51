//! Decides whether fresh looks show that a record is gone from the server.
//!
//! Only a look that had the record before the step can prove that.

use serde_json::{Value, json};

use super::finding::Sought;
use super::look::{Look, Purpose, shown};
use super::names::{is_among, words};
use super::saves::{Input, Sent};
use super::spelling::{Likeness, plain, truth_of};
use super::write::{Write, require_once};
use crate::qa::judge::calls::describe;
use crate::qa::judge::judgement::{Judgement, Verified, not_yet, unknown};
use crate::qa::judge::wording::quoted;
use crate::qa::model::content::{Entered, Piece, ProvenWrite};
use crate::qa::model::evidence::Resource;

/// A server may keep a deleted record, and mark it with one of these.
const MARKS: &str = "deleted archived trashed removed discarded";

const REMOVING: &str = "delete remove destroy trash archive";

/// All that has been seen of one removal.
pub(crate) struct Removal<'a> {
    record: Entered,
    input: &'a Input,
    /// The fresh pages and the reads from before the step's write.
    before: Vec<&'a Look>,
    /// How well a piece must hold the text. If some piece was the whole text, a longer one is
    /// another record's.
    least: Likeness,
    pub fresh: Vec<Look>,
}

impl<'a> Removal<'a> {
    pub(crate) fn new(text: &str, input: &'a Input, before: Vec<&'a Look>) -> Self {
        let record = Entered { text: text.to_owned(), ..Entered::default() };
        let mut removal = Self { record, input, before, least: Likeness::Same, fresh: Vec::new() };
        if removal.witnesses().is_empty() {
            removal.least = Likeness::Within;
        }
        removal
    }

    /// Returns the words in the key under which a browser may store the rows that it leaves out.
    pub(crate) fn key_words() -> Vec<String> {
        MARKS.split(' ').chain(["hidden", "dismissed"]).map(String::from).collect()
    }

    fn hits<'l>(&self, look: &'l Look) -> Vec<&'l Piece> {
        let sought = Sought::new(&self.record, &[]);
        let is_mark = |piece: &&Piece| {
            let text = plain(&piece.text());
            let is_named =
                piece.names.iter().flat_map(|name| words(name)).any(|it| is_among(&it, MARKS));
            (is_named && truth_of(&text) != Some(false)) || is_among(&text.to_lowercase(), MARKS)
        };
        let mut hits = look.hits(&sought, self.least);
        hits.retain(|hit| {
            look.is_page()
                || !look
                    .record_around(hit, &sought)
                    .pieces
                    .iter()
                    .filter(|it| it.items == hit.items)
                    .any(is_mark)
        });
        hits
    }

    /// Returns what tells a hit from another mention: its names, and the words before it in its line.
    fn place_of(&self, hit: &Piece) -> (Vec<String>, String) {
        let line = plain(&hit.text());
        let before = line.split_once(&plain(&self.record.text)).map_or("", |(before, _)| before);
        (hit.names.clone(), before.replace(|letter: char| !letter.is_alphabetic(), ""))
    }

    /// Returns the looks that had the record before.
    pub(crate) fn witnesses(&self) -> Vec<&'a Look> {
        self.before.iter().copied().filter(|look| !self.hits(look).is_empty()).collect()
    }

    /// Adds fresh looks. A page that led to the same other page before has not moved.
    pub(crate) fn add(&mut self, looks: Vec<Look>) {
        for mut look in looks {
            look.is_elsewhere &=
                self.before.iter().all(|old| (&old.root, &old.key) != (&look.root, &look.key));
            self.fresh.push(look);
        }
    }

    pub(crate) fn is_in(&self, look: &Look) -> bool {
        !self.hits(look).is_empty()
    }

    /// Returns the step's writes, without analytics and the like unless there are no others.
    fn writes(&self) -> Vec<Write> {
        let mut writes = self.input.writes();
        writes.retain(|write| write.action >= self.input.own_from && !write.call.foreign);
        if writes.iter().any(|write| !write.is_side()) {
            writes.retain(|write| !write.is_side());
        }
        // Some apps read with a POST, which may then come twice.
        let removes =
            |write: &Write| words(&describe(&write.call)).iter().any(|it| is_among(it, REMOVING));
        if writes.iter().any(removes) {
            writes.retain(removes);
        }
        writes
    }

    pub(crate) fn proven_write(&self, writes_seen: usize) -> Option<ProvenWrite> {
        self.writes().pop().map(|write| ProvenWrite {
            call: write.call,
            values: Vec::new(),
            writes_seen,
        })
    }

    fn require_write(&self) -> Verified {
        let writes = self.writes();
        let is_link = |sent: &Sent| {
            sent.action >= self.input.own_from && sent.exchange.resource == Resource::Document
        };
        let Some(last) = writes.last() else {
            // A link may delete too, so the fresh look decides.
            return if self.input.sent.iter().any(is_link) {
                Ok(())
            } else {
                not_yet("the step sent no write")
            };
        };
        writes.iter().try_for_each(|it| require_once(it, &[], &writes))?;
        last.require_accepted()
    }

    /// Returns the judgement if the step's write is missing or wrong, which no look could mend.
    pub(crate) fn fault_of_write(&self) -> Option<Judgement> {
        let verified = self.require_write();
        verified.is_err().then(|| self.judgement_of(verified, Vec::new()))
    }

    pub(crate) fn judgement(&self) -> Judgement {
        let witnesses = self.witnesses();
        let is_witnessed =
            |look: &&Look| look.is_given || witnesses.iter().any(|old| old.root == look.root);
        let asked: Vec<_> = self.fresh.iter().filter(is_witnessed).collect();
        let reads = asked.iter().filter(|look| !look.is_later || self.is_in(look));
        let reads = reads
            .map(|look| shown(look, &if look.is_elsewhere { Vec::new() } else { self.hits(look) }));
        self.judgement_of(self.require_gone(&witnesses, &asked), reads.collect())
    }

    fn require_gone(&self, witnesses: &[&Look], asked: &[&Look]) -> Verified {
        let text = quoted(&self.record.text.as_str().into());
        let mut answering = asked.iter().filter(|look| !look.is_elsewhere && !look.is_not_found());
        let count_before = |look: &Look| {
            let old = witnesses.iter().filter(|old| old.root == look.root);
            old.map(|old| self.hits(old).len()).max().unwrap_or_default()
        };
        // A log may have gained a line about the removal, which is not the record.
        let is_unchanged = |look: &Look| {
            let old = witnesses.iter().filter(|old| old.root == look.root);
            let places: Vec<_> =
                old.flat_map(|old| self.hits(old)).map(|it| self.place_of(it)).collect();
            let is_old = |hit: &&&Piece| places.is_empty() || places.contains(&self.place_of(hit));
            self.hits(look).iter().filter(is_old).count() >= count_before(look)
        };
        let having = answering.clone().filter(|look| self.is_in(look));
        if let Some(look) = having.max_by_key(|look| is_unchanged(look)) {
            let source = &look.description;
            if is_unchanged(look) {
                return not_yet(format!("a fresh look at {source} still has {text}"));
            }
            return unknown(format!(
                "{source} still has {text}, but not everywhere that it had it; give a text that only \
                 this record has, or a page that lists only the records as `on`"
            ));
        }
        if witnesses.is_empty() {
            return unknown(format!(
                "no fresh page and no read had {text} before the step, so its absence proves nothing; \
                 check the text, or give a page that lists the record as `on`"
            ));
        }
        let is_witness = |look: &&Look| witnesses.iter().any(|old| old.root == look.root);
        let is_whole = |look: &&Look| !look.is_later && look.gap.is_none();
        // A deleted record's page may lead elsewhere, but so does every page once a login has ended.
        let is_signed_in = self.fresh.iter().any(|look| {
            look.purpose == Purpose::Ending
                && !look.is_elsewhere
                && is_whole(&look)
                && !self.is_in(look)
        });
        let is_gone = |look: &&Look| match look.is_elsewhere {
            true => is_signed_in && look.status < Some(400),
            false => look.is_not_found() || is_whole(look),
        };
        if asked.iter().copied().filter(is_witness).any(|look| is_gone(&look)) {
            return Ok(());
        }
        let why = answering.find_map(|look| look.gap.clone());
        unknown(format!(
            "{text} was not found, but {}; give a page that lists such records as `on`",
            why.as_deref().unwrap_or("the page that had it could not be read again")
        ))
    }

    fn judgement_of(&self, verified: Verified, reads: Vec<Value>) -> Judgement {
        let writes: Value = self.writes().iter().map(Write::shown).collect();
        let expected = json!({ "absent": self.record.text });
        Judgement::of(expected, json!({ "writes": writes, "reads": reads }), verified)
    }
}
