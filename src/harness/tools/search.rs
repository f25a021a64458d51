//! The tool `search`. Code finds a bounded set of excerpts, and Jev may put them in a better order.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use futures::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::{CallResult, PreparedCall, built_in_spec};
use super::file_access::{FileAccess, Scope};
use crate::advice::private::is_private_path;
use crate::harness::model::{DecidedBy, Decision, Effect, ToolName, ToolSpec};
use crate::harness::services::Advisor;
use crate::harness::text::{terms, words};
use crate::jev::Question;
use crate::llm::Tier;
use crate::support::files;
use crate::support::text::shorten;

const MOST_FILES: usize = 20_000;
const MOST_BYTES: usize = 48 << 20;
const LARGEST_FILE: u64 = 256 << 10;
const CANDIDATES: usize = 32;
const BATCH: usize = 16;
const WINDOW_LINES: usize = 24;
const LOCK_FILES: [&str; 4] = ["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "Cargo.lock"];
/// These are BM25's constants, and the score for a word of the query in a path.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;
const PATH_BONUS: f64 = 1.5;

pub(super) fn spec() -> ToolSpec {
    let description = "Find the code that is most relevant to a question, as ranked excerpts. \
        Use it when you do not know where to look.";
    let properties = json!({
        "query": { "type": "string", "minLength": 1, "maxLength": 2000 },
        "patterns": {
            "type": "array",
            "maxItems": 8,
            "items": { "type": "string", "minLength": 1, "maxLength": 200 },
            "description": "Literal texts, one of which an excerpt must hold"
        },
        "path": { "type": "string" },
        "glob": { "type": "string", "maxLength": 500 },
        "limit": { "type": "integer", "minimum": 1, "maximum": 20 }
    });
    built_in_spec(ToolName::Search, Effect::Read, description, &["query"], properties)
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    query: String,
    #[serde(default)]
    patterns: Vec<String>,
    path: Option<String>,
    glob: Option<String>,
    limit: Option<usize>,
}

struct Document {
    name: String,
    text: String,
    length: usize,
    counts: HashMap<String, usize>,
}

struct Excerpt {
    name: String,
    /// Numbered lines.
    text: String,
}

/// `seen_tier` is the tier of what the author has seen, which the query may quote.
pub(crate) fn prepare(
    access: FileAccess,
    advisor: &Advisor,
    seen_tier: Tier,
    arguments: Arguments,
) -> Result<PreparedCall<'_>> {
    let scope = Scope::new(&access.project.workspace, &arguments.path, &arguments.glob)?;
    let permission = access.read_permission(ToolName::Search, &scope.path);
    Ok(PreparedCall::new(search(access, advisor, seen_tier, scope, arguments)).needing(permission))
}

async fn search(
    access: FileAccess,
    advisor: &Advisor,
    seen_tier: Tier,
    scope: Scope,
    arguments: Arguments,
) -> Result<CallResult> {
    let project = &access.project;
    let query = arguments.query.clone();
    let limit = arguments.limit.unwrap_or(8);
    let (mut excerpts, searched) =
        access.spawn_blocking(move |access| retrieve(access, &scope, &arguments)).await?;
    let found = excerpts.len();
    let mut order = "keywords";
    if let Some(relevance) = rank(advisor, seen_tier, &query, &excerpts).await {
        let mut ranked: Vec<_> = relevance.into_iter().zip(excerpts).collect();
        ranked.sort_by(|left, right| right.0.total_cmp(&left.0));
        excerpts = ranked.into_iter().map(|(_, excerpt)| excerpt).collect();
        order = "Jev";
    }
    excerpts.truncate(limit);
    let mut text: String =
        excerpts.iter().map(|found| format!("{}\n{}\n", found.name, found.text)).collect();
    text.push_str(&format!(
        "[{} of {found} candidates from {searched} files, ranked by {order}. Files left out may still matter.]",
        excerpts.len()
    ));
    let paths: Vec<_> = excerpts.into_iter().map(|excerpt| excerpt.name).collect();
    let tier = paths.iter().map(|path| project.classifier.of_path(path)).max();
    Ok(CallResult { paths, ..CallResult::new(text, tier.unwrap_or_default()) })
}

/// Returns the best passage of each of the best files by BM25, and the number of files searched.
fn retrieve(access: &FileAccess, scope: &Scope, query: &Arguments) -> (Vec<Excerpt>, usize) {
    let project = &access.project;
    let wanted = terms(&query.query);
    let mut documents = Vec::new();
    let mut searched = 0;
    let mut bytes = 0;
    let mut all_words = 0;
    for (path, name) in access.files_in(scope).take(MOST_FILES) {
        let is_excluded =
            name.split('/').any(|part| part.starts_with('.') || LOCK_FILES.contains(&part))
                || is_private_path(&name)
                || project.classifier.of_path(&name) >= Tier::Restricted;
        if is_excluded || !access.may_read(ToolName::Search, &path) {
            continue;
        }
        let Ok(text) = files::read_text(&path, LARGEST_FILE) else { continue };
        let words = words(&text);
        searched += 1;
        bytes += text.len();
        all_words += words.len();
        let length = words.len();
        let mut counts = HashMap::new();
        for word in words.into_iter().filter(|word| wanted.contains(word)) {
            *counts.entry(word).or_default() += 1;
        }
        let is_candidate = if query.patterns.is_empty() {
            !counts.is_empty() || !terms(&name).is_disjoint(&wanted)
        } else {
            query.patterns.iter().any(|pattern| text.contains(pattern))
        };
        documents.extend(is_candidate.then_some(Document { name, text, length, counts }));
        if bytes > MOST_BYTES {
            break;
        }
    }
    let rarity = |term: &String| {
        let holding =
            documents.iter().filter(|document| document.counts.contains_key(term)).count() as f64;
        (term.clone(), (1.0 + (searched as f64 - holding + 0.5) / (holding + 0.5)).ln())
    };
    let rarities: HashMap<_, _> = wanted.iter().map(rarity).collect();
    let average = (all_words as f64 / searched.max(1) as f64).max(1.0);
    let score = |document: &Document| {
        let damping =
            SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * document.length as f64 / average);
        let worth = |term: &String| {
            let count = document.counts.get(term).copied().unwrap_or_default() as f64;
            rarities[term] * count * (SATURATION + 1.0) / (count + damping)
        };
        let in_path = terms(&document.name).intersection(&wanted).count() as f64;
        wanted.iter().map(worth).sum::<f64>() + PATH_BONUS * in_path
    };
    let mut scored: Vec<_> = documents.iter().map(|document| (score(document), document)).collect();
    scored.sort_by(|left, right| right.0.total_cmp(&left.0));
    let excerpts = scored.into_iter().take(CANDIDATES).map(|(_, document)| Excerpt {
        name: document.name.clone(),
        text: passage(&project.redact(&document.text), &query.patterns, &rarities),
    });
    (excerpts.collect(), searched)
}

/// Returns the lines around a pattern, or else around the rarest of the query's words.
fn passage(text: &str, patterns: &[String], rarities: &HashMap<String, f64>) -> String {
    let lines: Vec<_> = text.lines().collect();
    let worth = |line: &&str| {
        let literals = patterns.iter().filter(|pattern| line.contains(*pattern)).count();
        let found: BTreeSet<_> = terms(line);
        1_000.0 * literals as f64 + found.iter().filter_map(|term| rarities.get(term)).sum::<f64>()
    };
    let worths: Vec<f64> = lines.iter().map(worth).collect();
    let around =
        |at: usize| worths[at] * 2.0 + worths[at..].iter().take(WINDOW_LINES / 2).sum::<f64>();
    let hits = (0..lines.len()).rev().filter(|at| worths[*at] > 0.0);
    let start =
        hits.max_by(|a, b| around(*a).total_cmp(&around(*b))).unwrap_or_default().saturating_sub(2);
    let mut passage = String::new();
    for (line, number) in lines.iter().zip(1..).skip(start).take(WINDOW_LINES) {
        if passage.len() < 1_500 {
            passage.push_str(&format!("{number}: {}\n", shorten(line, 350)));
        }
    }
    passage
}

/// Returns Jev's relevance for each excerpt. If one batch fails, all are dropped, because the
/// scores must be comparable.
async fn rank(
    advisor: &Advisor,
    seen_tier: Tier,
    query: &str,
    excerpts: &[Excerpt],
) -> Option<Vec<f64>> {
    if excerpts.len() < 2 {
        return None;
    }
    let batches = excerpts.chunks(BATCH).map(|batch| {
        let shown = batch
            .iter()
            .map(|found| json!({"path": found.name, "text": shorten(&found.text, 1_200)}));
        let state = json!({"query": query, "excerpts": shown.collect::<Value>()});
        let questions = (0..batch.len()).map(|index| {
            let question = format!("Is `excerpts[{index}]` the code that `query` is looking for?");
            (format!("relevant.{index}"), Question::noul(question))
        });
        advisor.ask("search", seen_tier.max(Tier::Standard), state, questions.collect())
    });
    let batches: Vec<_> =
        join_all(batches.collect::<Vec<_>>()).await.into_iter().collect::<Option<_>>()?;
    let relevance = |at: usize| batches[at / BATCH].noul(&format!("relevant.{}", at % BATCH)).ok();
    let relevance: Vec<_> = (0..excerpts.len()).map(relevance).collect::<Option<_>>()?;
    let names = excerpts.iter().map(|excerpt| excerpt.name.clone());
    let mut decision =
        Decision::new("search", "", DecidedBy::Jev).among(names.zip(relevance.clone()));
    decision.choice = decision.options.first()?.label.clone();
    batches[0].record(decision).then_some(relevance)
}
