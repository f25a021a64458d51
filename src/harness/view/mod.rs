//! How events look. The session, `--print` and `replay` all draw the same cards.

pub(super) mod cards;
mod code;
mod plain;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub(super) use self::code::{diff_rows, numbered, preview};
pub(crate) use self::plain::Plain;
pub(super) use self::plain::model_label;
use super::event::{Decision, RunResult, Spend, Usage};
use crate::support::text::printable;
pub(crate) use crate::support::text::{count, duration, list};

pub(super) type Row = Line<'static>;

/// Whether the person has left colour on.
pub(super) fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && !is_dumb_terminal()
}

pub(crate) fn is_dumb_terminal() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}

/// Outside text as one inert piece of a row.
pub(super) fn span(text: impl AsRef<str>) -> Span<'static> {
    Span::raw(printable(text.as_ref()).replace('\t', "    ").replace('\n', " ↵ "))
}

/// Cuts a row to `width` columns, the last of which is then an ellipsis.
pub(super) fn clip(row: Row, width: usize) -> Row {
    if row.width() <= width {
        return row;
    }
    let (mut room, mut spans) = (width.saturating_sub(1), Vec::new());
    for piece in row.spans {
        let fits =
            |c: &char| room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some();
        let kept: String = piece.content.chars().take_while(fits).collect();
        let is_cut = kept.len() < piece.content.len();
        spans.push(Span::styled(if is_cut { kept + "…" } else { kept }, piece.style));
        if is_cut {
            break;
        }
    }
    Line::from(spans)
}

/// Breaks text into rows of `width` columns, at spaces where it can. No character is lost.
pub(super) fn wrap(text: &str, width: usize) -> Vec<String> {
    let (mut rows, width) = (Vec::new(), width.max(2));
    for line in printable(text).replace('\t', "    ").split('\n') {
        let (mut row, mut used) = (String::new(), 0);
        for word in line.split_inclusive(' ') {
            let needed = word.width();
            if used + needed > width && needed <= width {
                rows.push(std::mem::take(&mut row));
                used = 0;
            }
            for character in word.chars() {
                let columns = character.width().unwrap_or(0);
                if used + columns > width {
                    rows.push(std::mem::take(&mut row));
                    used = 0;
                }
                row.push(character);
                used += columns;
            }
        }
        rows.push(row);
    }
    rows
}

/// Wrapped text after a mark, with later rows indented under the first.
pub(super) fn hanging(mark: Span<'static>, text: &str, style: Style, width: usize) -> Vec<Row> {
    let indent = Span::raw(" ".repeat(mark.width()));
    let rows = wrap(text.trim_end(), width.saturating_sub(mark.width()));
    let marks = std::iter::once(mark).chain(std::iter::repeat(indent));
    marks.zip(rows).map(|(mark, row)| Line::from(vec![mark, Span::styled(row, style)])).collect()
}

pub(crate) fn amount(tokens: u64) -> String {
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

/// What was spent, in one line.
pub(super) fn bill(usage: &Usage) -> String {
    bill_parts(usage).join("  ")
}

pub(super) fn bill_parts(Usage { llm, jev }: &Usage) -> Vec<String> {
    let mut parts = Vec::new();
    if llm.input_tokens > 0 || !llm.complete {
        let [input, cached, output] =
            [llm.input_tokens, llm.cached_tokens, llm.output_tokens].map(amount);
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
            amount(jev.input_tokens),
            cost(jev)
        ));
    }
    parts
}

/// The line that ends a run. It has one shape, so that scripts can read it.
pub(crate) fn last_line(result: &RunResult) -> String {
    let (turns, requests) =
        (count(result.turns, "turn"), count(result.usage.requests(), "request"));
    printable(&format!(
        "[{}] {} · {turns}, {requests}, {}",
        result.status,
        result.summary,
        duration(result.duration_ms)
    ))
}

/// A decision's outcome and how sure it was.
pub(super) fn verdict(decision: &Decision) -> String {
    let mut text = decision.choice.clone();
    text.extend(decision.confidence.map(|confidence| format!(" {confidence:.2}")));
    text.extend(decision.is_uncertain().then_some(" (unsure)"));
    text.extend(decision.observed.then_some(" (observed)"));
    text
}

/// What a choice was made over, as a clause to append.
pub(super) fn alternatives(decision: &Decision) -> String {
    let others = decision.options.iter().filter(|option| option.label != decision.choice);
    let others: Vec<_> =
        others.map(|option| format!("{} {:.2}", option.label, option.probability)).collect();
    if others.is_empty() { String::new() } else { format!(" · over {}", others.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_text_keeps_to_its_width_and_loses_nothing_when_wrapped() {
        let mut random = fastrand::Rng::with_seed(4);
        let alphabet: Vec<char> = "ab  é語😀".chars().collect();
        for _ in 0..500 {
            let text: String =
                (0..random.usize(..60)).map(|_| *random.choice(&alphabet).unwrap()).collect();
            let width = random.usize(2..20);
            let rows = wrap(&text, width);
            assert!(rows.iter().all(|row| row.width() <= width), "{rows:?}");
            assert_eq!(rows.concat(), text);
            assert!(clip(Line::from(vec![span(&text), span(&text)]), width).width() <= width);
        }
    }
}
