//! One-line descriptions of usage, decisions and results.

use crate::harness::model::{Decision, RunResult, Usage};
use crate::llm::Spend;
use crate::support::text::{count, duration, printable};

pub(crate) fn token_count(tokens: u64) -> String {
    match tokens {
        ..1_000 => tokens.to_string(),
        1_000..10_000 => format!("{:.1}k", tokens as f64 / 1e3),
        10_000..1_000_000 => format!("{}k", tokens / 1_000),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}

fn cost(spend: &Spend) -> String {
    match spend.cost_usd {
        Some(usd) if usd > 0.0 && usd < 0.1 => format!("${usd:.4}"),
        Some(usd) => format!("${usd:.2}"),
        None => "cost unknown".into(),
    }
}

/// Describes the tokens and money used, in one line.
pub(in crate::harness) fn usage_line(usage: &Usage) -> String {
    usage_parts(usage).join("  ")
}

pub(in crate::harness) fn usage_parts(Usage { llm, jev }: &Usage) -> Vec<String> {
    let mut parts = Vec::new();
    if llm.input_tokens > 0 || !llm.complete {
        let [input, cached, output] =
            [llm.input_tokens, llm.cached_tokens, llm.output_tokens].map(token_count);
        let floor = if llm.complete { "" } else { "at least " };
        parts.push(format!(
            "llm {floor}in {input} · cached {cached} · out {output} · {}",
            cost(llm)
        ));
    }
    if jev.requests > 0 {
        parts.push(format!(
            "jev {} · {} tok · {}",
            count(jev.requests, "call"),
            token_count(jev.input_tokens),
            cost(jev)
        ));
    }
    parts
}

/// Returns the line that ends a run. Its format is fixed, so that scripts can read it.
pub(crate) fn last_line(result: &RunResult) -> String {
    let turns = count(result.turns, "turn");
    let requests = count(result.usage.requests(), "request");
    printable(&format!(
        "[{}] {} · {turns}, {requests}, {}",
        result.status,
        result.summary,
        duration(result.duration_ms)
    ))
}

/// Describes a decision's choice and its confidence.
pub(in crate::harness) fn decision_label(decision: &Decision) -> String {
    let mut text = decision.choice.clone();
    text.extend(decision.confidence.map(|confidence| format!(" {confidence:.2}")));
    text.extend(decision.is_uncertain().then_some(" (unsure)"));
    text.extend(decision.observed.then_some(" (observed)"));
    text
}

/// Lists the options that were not chosen, as text to append to a line.
pub(in crate::harness) fn alternatives(decision: &Decision) -> String {
    let others = decision.options.iter().filter(|option| option.label != decision.choice);
    let others: Vec<_> =
        others.map(|option| format!("{} {:.2}", option.label, option.probability)).collect();
    if others.is_empty() { String::new() } else { format!(" · over {}", others.join(", ")) }
}

/// Names a model. The scripted provider is clearly marked as not being a real model.
pub(in crate::harness) fn model_label(model: &str, provider: &str) -> String {
    match provider {
        "scripted" => "scripted (fixed replies, not a real model)".into(),
        _ => format!("{model} ({provider})"),
    }
}
