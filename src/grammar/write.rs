//! Writes a program in a dialect: first the outline, then all helper bodies at once, then the main
//! block.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::try_join_all;

use super::body::{self, DraftContext};
use super::brief::StepBudget;
use super::dialect::Dialect;
use super::outline::outline;
use super::shell_word::shell_word;
use super::syntax::{Block, Head, Node, Source};
use super::vocabulary::Vocabulary;
use super::{Brief, Draft, Language, Progress, SourceFile, template};
use crate::Deadline;
use crate::jev::{Question, Questions};
use crate::program::{Error, Session};
use crate::support::sync::lock;

const MAX_WIDTH: usize = 8;
const RUBRIC: [&str; 4] = [
    "does not address the purpose",
    "addresses the purpose, with a clear mistake",
    "correct, with needless code",
    "correct and minimal",
];

pub(super) struct DialectLanguage(pub(super) Arc<Dialect>);

#[async_trait]
impl Language for DialectLanguage {
    fn id(&self) -> &str {
        &self.0.id
    }

    fn extensions(&self) -> Vec<String> {
        self.0.extensions.clone()
    }

    fn names(&self) -> Vec<String> {
        self.0.names.clone()
    }

    fn commands(&self, path: &str) -> Vec<String> {
        let file =
            shell_word(&if path.starts_with('-') { format!("./{path}") } else { path.into() });
        self.0.run.iter().map(|command| template::fill(command, &[("file", &file)])).collect()
    }

    async fn generate(&self, session: &Session, brief: &Brief) -> Result<Draft, Error> {
        // A missing toolchain should fail before any request is paid for.
        self.0.toolchain.locate()?;
        if brief.package && !self.0.has_packages() {
            return Err(Error::Invalid(format!("the {} dialect has no packages", self.0.id)));
        }
        let vocabulary = Vocabulary::of(&brief.task);
        let mut source = outline(session, brief, &vocabulary, &self.0).await?;
        let width = brief.search_width.clamp(1, MAX_WIDTH);
        let steps = StepBudget::up_to(brief.max_steps);
        let live = Mutex::new(source.clone());
        let context = DraftContext { session, brief, vocabulary: &vocabulary, live };
        let helpers = 0..source.helpers.len();
        let body = |unit| match width {
            1 => body::build(&context, &steps, &source, unit, 0).boxed(),
            _ => search(&context, &source, unit, width).boxed(),
        };
        let bodies: Vec<_> = helpers.map(body).collect();
        for (unit, body) in try_join_all(bodies).await?.into_iter().enumerate() {
            source.helpers[unit].body = body;
        }
        lock(&context.live).clone_from(&source);
        source.main = body::build(&context, &steps, &source, source.helpers.len(), 0).await?;
        Ok(Draft::of(source))
    }

    async fn validate(&self, files: &[SourceFile], deadline: &Deadline) -> Result<(), Error> {
        self.0.toolchain.check(files, deadline).await
    }
}

/// A body, or why it was dropped.
type Candidate = Result<Block, String>;

async fn search(
    context: &DraftContext<'_>,
    source: &Source,
    unit: usize,
    width: usize,
) -> Result<Block, Error> {
    let drafts: Vec<_> =
        (0..width).map(|variant| candidate(context, source, unit, variant)).collect();
    let mut candidates = try_join_all(drafts).await?;
    let best = best(context, source, unit, &mut candidates).await?;
    let helper = &source.helpers[unit].name;
    for (index, candidate) in candidates.iter().enumerate() {
        let outscored =
            (Some(index) != best).then(|| "another scored as well or better".to_owned());
        let dropped = candidate.as_ref().err().cloned().or(outscored);
        (context.brief.progress)(Progress::Candidate { helper: helper.clone(), index, dropped });
    }
    let reasons: Vec<String> = candidates.iter().filter_map(|it| it.clone().err()).collect();
    best.and_then(|index| candidates.swap_remove(index).ok()).ok_or_else(|| {
        Error::Invalid(format!("every body for `{helper}` was dropped: {}", reasons.join("; ")))
    })
}

/// Builds one body. Its names, arguments and returns are valid by construction, and the toolchain
/// checks the rest.
async fn candidate(
    context: &DraftContext<'_>,
    source: &Source,
    unit: usize,
    variant: usize,
) -> Result<Candidate, Error> {
    let checked = async {
        // Each candidate has its own budget, so that a long one cannot use up that of the others.
        let steps = StepBudget::up_to(context.brief.max_steps);
        let body = body::build(context, &steps, source, unit, variant).await?;
        let files = with_only_body(source, unit, &body).files();
        source.dialect.toolchain.check(&files, context.session.deadline()).await?;
        Ok(body)
    };
    match checked.await {
        Err(Error::Invalid(reason)) => Ok(Err(reason)),
        other => other.map(Ok),
    }
}

/// Returns the program with this body, and with a stub that compiles in place of every other body.
fn with_only_body(source: &Source, unit: usize, body: &Block) -> Source {
    let mut with_only_body = Source { main: Block::new(), ..source.clone() };
    for helper in &mut with_only_body.helpers {
        let value = helper.result.and_then(|ty| Head::simplest(&source.dialect, ty));
        helper.body = vec![Node::new(Head::Return, value.map(Node::leaf).into_iter().collect())];
    }
    with_only_body.helpers[unit].body.clone_from(body);
    with_only_body
}

/// Drops repeats, and scores the rest in one request. A tie keeps the first.
async fn best(
    context: &DraftContext<'_>,
    source: &Source,
    unit: usize,
    candidates: &mut [Candidate],
) -> Result<Option<usize>, Error> {
    let mut survivors: Vec<(usize, String)> = Vec::new();
    for (index, candidate) in candidates.iter_mut().enumerate() {
        let Ok(body) = candidate else { continue };
        let code = source.function(&with_only_body(source, unit, body).helpers[unit]);
        match survivors.iter().find(|(_, earlier)| *earlier == code) {
            Some((earlier, _)) => *candidate = Err(format!("the same as candidate {earlier}")),
            None => survivors.push((index, code)),
        }
    }
    if survivors.len() < 2 {
        return Ok(survivors.first().map(|(index, _)| *index));
    }
    let helper = &source.helpers[unit];
    let id = |index: usize| format!("{}.candidate{index}", helper.name);
    let question = |code: &str| {
        let purpose = &helper.purpose;
        Question::score(
            format!("How well does this function do its job: {purpose}\n\n{code}"),
            RUBRIC,
        )
    };
    let questions: Questions =
        survivors.iter().map(|(at, code)| (id(*at), question(code))).collect();
    let answers = context.session.ask(&context.brief.state(""), &questions).await?;
    let score = |index: &usize| answers.score(&id(*index)).map_or(0.0, |it| it.score);
    let indices = survivors.into_iter().map(|(index, _)| index);
    Ok(indices.rev().max_by(|left, right| score(left).total_cmp(&score(right))))
}
