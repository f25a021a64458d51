//! Lays the screen out. The side panes need 100 columns, and the live pane 80.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph};

use super::editor::Editor;
use super::screen::Screen;
use crate::harness::model::{ChunkView, ContextRow, DecidedBy, Decision, Draft};
use crate::harness::view::{
    Row, cards, clip, decision_label, numbered, preview, span, token_count, usage_line,
    usage_parts, wrap,
};
use crate::support::text::duration;

const SIDE_PANES_FROM: u16 = 100;
const LIVE_PANE_FROM: u16 = 80;
const MAX_INPUT_ROWS: usize = 8;
const SPINNER: [&str; 8] = ["⠋", "⠙", "⠹", "⠸", "⠴", "⠦", "⠧", "⠇"];

pub(super) fn draw(frame: &mut Frame, screen: &mut Screen) {
    let area = frame.area();
    let inner_width = usize::from(frame.area().width.saturating_sub(4));
    let input_height = screen.editor.as_ref().map_or(0, |editor| {
        let rows = pasted_rows(editor, inner_width).len() + editor.height(inner_width);
        rows.min(MAX_INPUT_ROWS) as u16 + 2
    });
    let is_wide = area.width >= SIDE_PANES_FROM;
    let usage = screen.usage();
    let usage_line = if is_wide { vec![usage_line(&usage)] } else { usage_parts(&usage) };
    let latest_decision =
        if screen.activity.is_some() && !is_wide { screen.decisions.back() } else { None };
    let latest_decision = latest_decision.map(|(_, decision)| decision_row(decision));
    let heights = [
        Length(1),
        Fill(1),
        Length(latest_decision.is_some().into()),
        Length(1),
        Length(input_height),
        Length(usage_line.len() as u16),
    ];
    let [header, body, decision_area, status_area, input_area, footer] =
        Layout::vertical(heights).areas(area);
    let side_width = if is_wide { (area.width / 3).clamp(38, 56) } else { 0 };
    let [main, side] = Layout::horizontal([Fill(1), Length(side_width)]).areas(body);

    line(frame, header, header_row(screen));
    let live = if area.width >= LIVE_PANE_FROM {
        live_pane(screen, usize::from(main.height / 3))
    } else {
        None
    };
    let live_height = live.as_ref().map_or(0, |(_, rows)| rows.len() as u16 + 2);
    let [transcript_area, live_area] = Layout::vertical([Fill(1), Length(live_height)]).areas(main);
    transcript(frame, transcript_area, screen);
    if let Some((title, rows)) = live {
        pane(frame, live_area, &title, rows, Style::new().dim());
    }
    if is_wide {
        side_panes(frame, side, screen);
    }
    line(frame, decision_area, latest_decision.unwrap_or_default());
    line(frame, status_area, status_row(screen));
    if let Some(editor) = &screen.editor {
        let is_pasting = editor.pasted.is_some();
        let title = match (is_pasting, screen.activity.is_some()) {
            (true, _) => "paste · /end sends, /abort discards",
            _ if screen.approval.is_some() => "answer, or update the task",
            (_, true) => "update the task",
            _ => "task",
        };
        input_box(frame, input_area, title, editor);
    }
    for (area, part) in footer.rows().zip(usage_line) {
        line(frame, area, Line::from(span(part).dim()));
    }
}

fn line(frame: &mut Frame, area: Rect, row: Row) {
    let area = Block::new().padding(Padding::horizontal(1)).inner(area);
    frame.render_widget(clip(row, area.width.into()), area);
}

fn pane(frame: &mut Frame, area: Rect, title: &str, rows: Vec<Row>, border: Style) {
    let width = usize::from(area.width.saturating_sub(4));
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(border);
    let block = block
        .title(clip(Line::from(span(format!(" {title} "))), width))
        .padding(Padding::horizontal(1));
    let rows: Vec<_> = rows.into_iter().map(|row| clip(row, width)).collect();
    frame.render_widget(Paragraph::new(rows).block(block), area);
}

fn header_row(screen: &Screen) -> Row {
    let session = screen.session.get(..6).unwrap_or_default();
    let facts = [screen.model.as_str(), &screen.advisor, &screen.folder];
    let facts = facts
        .into_iter()
        .filter(|fact| !fact.is_empty())
        .flat_map(|fact| [" · ".dim(), span(fact)]);
    Line::from_iter(["jev ".magenta().bold(), span(session).dim()].into_iter().chain(facts))
}

fn transcript(frame: &mut Frame, area: Rect, screen: &mut Screen) {
    let width = usize::from(area.width.saturating_sub(4));
    let height = usize::from(area.height.saturating_sub(2));
    let streamed =
        screen.activity.as_ref().map(|activity| activity.streamed.trim()).unwrap_or_default();
    let mut tail =
        if streamed.is_empty() { Vec::new() } else { cards::model_text(streamed, width) };
    let question =
        screen.approval.as_ref().map(|approval| preview(approval, width)).unwrap_or_default();
    let is_question_cut = question.len() > height;
    tail.extend(question);
    let total = screen.rows(width).len() + tail.len();
    screen.scrolled = screen.scrolled.min(total.saturating_sub(height));
    let start = total.saturating_sub(height + screen.scrolled);
    let title = match screen.scrolled {
        0 if is_question_cut => "the call begins above · PageUp shows it".into(),
        0 => "transcript".into(),
        below => format!("transcript · {below} more below · End returns"),
    };
    let rows = screen.rows(width).iter().chain(&tail).skip(start).take(height).cloned().collect();
    let border = if is_question_cut { Style::new().yellow() } else { Style::new().dim() };
    pane(frame, area, &title, rows, border);
}

/// Returns the title and rows of the live pane: the draft so far, or a running command's last
/// lines.
fn live_pane(screen: &Screen, height: usize) -> Option<(String, Vec<Row>)> {
    let activity = screen.activity.as_ref()?;
    if let Some(draft) = &activity.draft {
        let lines: Vec<_> = draft.source.lines().collect();
        let pending =
            lines.iter().position(|line| line.contains(Draft::PENDING)).unwrap_or(lines.len());
        let start = pending.saturating_sub(height / 2).min(lines.len().saturating_sub(height));
        let rows = lines
            .iter()
            .zip(1..)
            .skip(start)
            .take(height)
            .map(|(line, number)| numbered(number, line));
        let parts = [Some(&draft.path), draft.unit.as_ref(), Some(&draft.slot)];
        let title: Vec<_> = parts
            .into_iter()
            .flatten()
            .map(String::as_str)
            .filter(|part| !part.is_empty())
            .collect();
        return Some((title.join(" · "), rows.collect()));
    }
    let last = activity.output.iter().skip(activity.output.len().saturating_sub(height));
    let rows: Vec<_> = last.map(|line| Line::from(span(line).dim())).collect();
    (!rows.is_empty()).then(|| ("output".into(), rows))
}

fn side_panes(frame: &mut Frame, area: Rect, screen: &Screen) {
    let [upper, lower] = Layout::vertical([Fill(1), Fill(1)]).areas(area);
    let mut rows = Vec::new();
    let mut last_turn = None;
    for (turn, decision) in &screen.decisions {
        if last_turn.replace(turn) != Some(turn) {
            rows.push(Line::from(span(format!("turn {turn}")).dim()));
        }
        rows.push(decision_row(decision));
    }
    rows.drain(..rows.len().saturating_sub(upper.height.saturating_sub(2).into()));
    pane(frame, upper, "decisions", rows, Style::new().dim());

    let context = &screen.context;
    let height = usize::from(lower.height.saturating_sub(2));
    let (pinned, others): (Vec<_>, Vec<_>) = context.rows.iter().partition(|row| row.pinned);
    let newest = &others[others.len().saturating_sub(height.saturating_sub(pinned.len()))..];
    let rows = pinned.iter().chain(newest).map(|row| context_row(row)).collect();
    let mut title = "context".to_owned();
    title.extend((context.budget > 0).then(|| {
        format!(" {} / {} tok", token_count(context.tokens), token_count(context.budget))
    }));
    title.extend((context.withheld > 0).then(|| format!(" · {} withheld", context.withheld)));
    pane(frame, lower, &title, rows, Style::new().dim());
}

fn decision_row(decision: &Decision) -> Row {
    let choice = span(decision_label(decision));
    let choice = match decision.choice.as_str() {
        "deny" | "restricted" | "custom" => choice.red(),
        "ask" => choice.yellow(),
        _ if decision.is_uncertain() => choice.yellow(),
        _ => choice,
    };
    let by = if decision.by == DecidedBy::Jev { "◆ ".magenta() } else { "· ".dim() };
    Line::from(vec![
        by,
        span(format!("{:<8} ", decision.point)).cyan(),
        choice,
        span(format!(" {}", decision.detail)).dim(),
    ])
}

fn context_row(row: &ContextRow) -> Row {
    let bar = match row.view {
        ChunkView::Full => "███",
        ChunkView::Long => "██░",
        ChunkView::Short | ChunkView::Hide => "█░░",
    };
    let weight = if row.pinned { " pin".into() } else { format!("{:.2}", row.probability) };
    let facts = format!(" {:<5} {:>4} {weight} ", row.view, token_count(row.tokens));
    Line::from(vec![bar.cyan(), span(facts).dim(), span(&row.title)])
}

fn status_row(screen: &Screen) -> Row {
    let spans: Vec<Span> = match (&screen.approval, &screen.activity, &screen.editor) {
        (Some(_), _, Some(editor)) if !editor.is_empty() && !screen.may_answer => {
            vec!["Send or erase your text, then answer".yellow().bold()]
        }
        (Some(approval), ..) => vec![approval.choices().yellow().bold(), " · then Enter".dim()],
        (_, Some(activity), _) => {
            let mut facts = format!(" {} s · ", activity.elapsed_ms / 1_000);
            if activity.turn > 0 {
                let used = activity.usage.requests();
                facts.push_str(&format!(
                    "turn {} · {used}/{} requests · ",
                    activity.turn, activity.max_requests
                ));
            }
            let spinner = SPINNER[(activity.elapsed_ms / 125) as usize % SPINNER.len()];
            vec![spinner.magenta(), span(facts).dim(), span(&activity.phase)]
        }
        (_, _, Some(_)) => vec!["Enter sends · /help lists commands · Esc quits".dim()],
        (_, _, None) => {
            let took = screen
                .results
                .last()
                .map(|(_, result)| duration(result.duration_ms))
                .unwrap_or_default();
            vec![span(format!("Replay of {took} · arrows scroll · q quits")).dim()]
        }
    };
    Line::from(spans)
}

/// Draws the editor. In paste mode, the latest lines that were entered fill the space above it.
fn input_box(frame: &mut Frame, area: Rect, title: &str, editor: &Editor) {
    let inner = area.inner(Margin::new(2, 1));
    let width = usize::from(inner.width);
    let mut pasted = pasted_rows(editor, width);
    let room = usize::from(inner.height).saturating_sub(editor.height(width));
    pasted.drain(..pasted.len().saturating_sub(room));
    let [_, text_area] = Layout::vertical([Length(pasted.len() as u16), Fill(1)]).areas(inner);
    pane(frame, area, title, pasted, Style::new().cyan());
    editor.draw(frame, text_area);
}

fn pasted_rows(editor: &Editor, width: usize) -> Vec<Row> {
    editor.pasted.iter().flatten().flat_map(|line| wrap(line, width)).map(Line::from).collect()
}
