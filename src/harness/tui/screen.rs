//! What the session shows, as built from events. It knows nothing of the terminal.

use std::collections::{BTreeSet, VecDeque};

use ratatui::style::{Style, Stylize};

use super::editor::Editor;
use crate::harness::model::{
    Approval, ContextReport, Decision, Draft, Event, Record, RunResult, ToolName, Usage,
};
use crate::harness::view::{Row, cards, clip, diff_rows, hanging, model_label};

const KEPT_DECISIONS: usize = 200;
const KEPT_OUTPUT_LINES: usize = 20;

/// One thing in the transcript, kept so that it can be laid out again at another width.
pub(super) enum Item {
    Event(Box<Record>),
    /// The answer to a command, wrapped.
    Reply(String),
    /// Rows that are cut, not wrapped.
    Rows(Vec<Row>),
    Diff(String),
    Problem(String),
}

impl Item {
    fn rows(&self, width: usize) -> Vec<Row> {
        match self {
            Self::Event(record) => cards::rows(record, width),
            Self::Reply(text) => hanging("  ".into(), text, Style::new(), width),
            Self::Rows(rows) => rows.iter().map(|row| clip(row.clone(), width)).collect(),
            Self::Diff(text) => diff_rows(text, width),
            Self::Problem(text) => hanging("! ".yellow(), text, Style::new().yellow(), width),
        }
    }
}

/// The run or direct command that is under way.
#[derive(Default)]
pub(super) struct Activity {
    pub(super) phase: String,
    pub(super) elapsed_ms: u64,
    pub(super) turn: u32,
    pub(super) max_requests: u32,
    pub(super) usage: Usage,
    /// The model's reply so far.
    pub(super) streamed: String,
    pub(super) output: VecDeque<String>,
    pub(super) draft: Option<Draft>,
}

#[derive(Default)]
pub(super) struct Screen {
    pub(super) session: String,
    pub(super) model: String,
    pub(super) advisor: String,
    pub(super) folder: String,
    pub(super) activity: Option<Activity>,
    pub(super) approval: Option<Approval>,
    /// True if the user started the input line after having had time to read the question.
    pub(super) may_answer: bool,
    /// This is `None` in a replay.
    pub(super) editor: Option<Editor>,
    pub(super) decisions: VecDeque<(u32, Decision)>,
    pub(super) context: ContextReport,
    pub(super) files: BTreeSet<String>,
    pub(super) results: Vec<(String, RunResult)>,
    /// How many rows the user has scrolled up from the end of the transcript.
    pub(super) scrolled: usize,
    goal: String,
    items: Vec<Item>,
    /// The rows of the first `laid_out` items, at `width`.
    rows: Vec<Row>,
    laid_out: usize,
    width: usize,
}

impl Screen {
    pub(super) fn push(&mut self, item: Item) {
        self.items.push(item);
    }

    pub(super) fn clear(&mut self) {
        self.items.clear();
        self.rows.clear();
        self.laid_out = 0;
        self.scrolled = 0;
        self.decisions.clear();
        self.context = ContextReport::default();
    }

    pub(super) fn rows(&mut self, width: usize) -> &[Row] {
        let is_same = width == self.width;
        let before = self.rows.len();
        if !is_same {
            self.rows = Vec::new();
            self.laid_out = 0;
            self.width = width;
        }
        self.rows.extend(self.items[self.laid_out..].iter().flat_map(|item| item.rows(width)));
        self.laid_out = self.items.len();
        // New rows must not move the text that the user has scrolled back to.
        if is_same && self.scrolled > 0 {
            self.scrolled += self.rows.len() - before;
        }
        &self.rows
    }

    /// What the whole session has spent.
    pub(super) fn usage(&self) -> Usage {
        let mut total =
            self.activity.as_ref().map(|activity| activity.usage.clone()).unwrap_or_default();
        self.results.iter().for_each(|(_, result)| total.add(&result.usage));
        total
    }

    pub(super) fn apply(&mut self, record: Record) {
        let activity = self.activity.get_or_insert_default();
        activity.elapsed_ms = activity.elapsed_ms.max(record.elapsed_ms);
        match &record.event {
            Event::Start(start) => {
                self.session = start.session.clone();
                self.advisor = start.advisor.clone();
                self.goal = start.goal.clone();
                activity.max_requests = start.max_requests;
                activity.phase = "starting".into();
            }
            Event::TurnStart { .. } if !record.delegated => {
                activity.turn = record.turn;
                activity.phase = "choosing…".into();
            }
            Event::Model { model, provider } if !record.delegated => {
                self.model = model_label(model, provider);
                activity.phase = "waiting for the model".into();
                activity.streamed = String::new();
            }
            Event::TextDelta { text } if !record.delegated => {
                activity.phase = "writing".into();
                activity.streamed.push_str(text);
            }
            Event::Text { .. } if !record.delegated => activity.streamed.clear(),
            Event::Decision(decision) => {
                self.decisions.push_back((activity.turn, decision.clone()));
                self.decisions.drain(..self.decisions.len().saturating_sub(KEPT_DECISIONS));
            }
            Event::Draft(draft) => {
                activity.phase = format!("drafting {}", draft.path);
                activity.draft = Some(draft.clone());
            }
            Event::Context(context) if !record.delegated => self.context = context.clone(),
            Event::Usage(usage) => activity.usage = usage.clone(),
            Event::ToolStart { tool, subject, .. } => {
                activity.streamed = String::new();
                activity.draft = None;
                activity.phase = match tool {
                    ToolName::Finish if !record.delegated => "running the checks".into(),
                    ToolName::UserShell => subject.clone(),
                    _ => format!("{tool} {subject}"),
                };
            }
            Event::ToolOutput { text, .. } => {
                activity.output.push_back(text.trim_end().to_owned());
                activity.output.drain(..activity.output.len().saturating_sub(KEPT_OUTPUT_LINES));
            }
            Event::ToolEnd(call) => {
                activity.output.clear();
                self.files.extend(call.changes.iter().map(|change| change.path.clone()));
                self.files.extend(call.changed.clone());
            }
            Event::Check(_) => activity.output.clear(),
            Event::End(result) => {
                self.results.push((std::mem::take(&mut self.goal), result.clone()));
                self.activity = None;
            }
            _ => {}
        }
        if !cards::rows(&record, usize::MAX).is_empty() {
            self.push(Item::Event(Box::new(record)));
        }
    }
}
