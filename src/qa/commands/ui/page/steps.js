// @ts-check
// The steps of the selected contract, with what its run has done in each.

import { brief, byId, duration, h, prose, roleAndLabel, sign, update } from "./dom.js";
import { showCurrentLine, showLine } from "./editor.js";
import { inEditor } from "./places.js";
import { actions, isPaused, messageOf, onRender, render, selected, selectedLive, send, shownRun, state, view } from "./store.js";

/** @typedef {import("./store.js").Row} Row */
/** @typedef {import("./store.js").Outlined} Outlined */

/** @type {{run: ?number, rows: Row[], note: ?string, left_behind: string[]}} */
let past = { run: null, rows: [], note: null, left_behind: [] };
let lastPosition = "";

const outline = () => selectedLive()?.outline ?? view.outline;

/** Returns the steps of the run that is shown, unless the contract has changed since its latest. */
function pastSteps() {
  const run = shownRun();
  if (!run || (view.run == null && run.started_at_ms < (selected()?.changed_at_ms ?? 0))) return null;
  if (past.run !== run.id) {
    const asked = (past = { run: run.id, rows: [], note: null, left_behind: [] });
    send("steps", { run: run.id }).then((answer) => Object.assign(asked, answer) && render(), render);
  }
  return past;
}

/** @param {Row} row */
function details(row) {
  /** @param {Row["checks"][number]} check */
  const toneOf = ({ has_held }) => (has_held ? "pass" : has_held == null ? "" : "fail");
  const compared = row.checks.flatMap((check) => (check.compared ? [check.compared] : []))[0];
  const hasStopped = Boolean(row.note) && row.verdict !== "skipped";
  return [
    ...row.actions.map(({ kind, target, text }) => h("p", { class: "acted", title: [target, text].join("\n") }, h("b", {}, kind), " ", roleAndLabel(target), " ", text != null && h("code", {}, brief(text)))),
    row.checks.length > 0 &&
      h("p", { class: "checks" }, ...row.checks.map((check) => h("span", { class: `checked ${toneOf(check)}`, title: check.has_held ? "It held" : check.has_held == null ? "It was not judged" : "It failed" }, check.kind))),
    row.note &&
      h(
        "div",
        { class: `stopped ${row.verdict}` },
        h("p", {}, ...prose(messageOf(row.note)), " ", hasStopped && row.verdict === "blocked" && h("span", { class: "chip" }, row.cause)),
        compared && h("dl", {}, h("dt", {}, "Expected"), h("dd", {}, compared[0]), h("dt", {}, "Actual"), h("dd", {}, compared[1])),
        row.nearest.length > 0 && h("dl", {}, h("dt", {}, "Nearest"), h("dd", {}, row.nearest.join("\n"))),
      ),
  ];
}

/** @param {Outlined | undefined} step @param {?Row} row @param {boolean} isCurrent */
function item(step, row, isCurrent) {
  const isByHand = !step && row?.id.startsWith("try-");
  const waiting = isCurrent && isPaused() ? "paused" : row ? "running" : "none";
  const status = row?.verdict ?? waiting;
  const isChosen = step && view.step?.file === step.file && view.step.place === inEditor(step, outline()).place;
  const heading = h(
    "button",
    { type: "button", "data-action": "chooseStep", value: step && outline().indexOf(step), "aria-pressed": step && String(Boolean(isChosen)), "aria-disabled": !step && "true" },
    sign(status, status === "none" ? "not run" : status),
    h("b", {}, row?.id ?? step?.id),
    h("span", { class: "summary" }, brief(row?.goal ?? step?.summary ?? "")),
    (row ?? step)?.is_cleanup && h("span", { class: "chip" }, "cleanup"),
    isByHand && h("span", { class: "chip" }, "by hand"),
    h("span", { class: "time" }, row?.verdict && duration(row.duration_ms)),
  );
  return h("li", { class: `step-row${row ? "" : " pending"}${isCurrent ? " current" : ""}` }, heading, ...(row ? details(row) : []));
}

function doing() {
  const live = selectedLive();
  if (live?.is_stopping || live?.phase === "ending") return live.phase === "ending" ? "Cleaning up" : "Stopping after this step";
  if (live?.phase === "at_failure") return "Stopped here. The page is still open.";
  if (live?.phase !== "between_steps") return state.job?.key === view.key ? state.doing : "";
  const next = live.outline[live.next];
  return next && !next.is_cleanup ? `Paused before ${next.id}` : "Paused after the last step";
}

onRender(() => {
  const live = selectedLive();
  const ended = live ? null : pastSteps();
  const rows = (live ?? ended)?.rows ?? [];
  const isTaking = rows.at(-1)?.verdict === null && live?.phase !== "trying";
  const pending = outline().filter((step, index) =>
    live && !step.is_cleanup ? index >= live.next + Number(isTaking && !rows.at(-1)?.is_cleanup) : rows.every((row) => row.id !== step.id),
  );
  const taken = rows.map((row) => item(outline().find((step) => step.id === row.id), row, row.verdict === null));
  const toTake = pending.map((step, index) => item(step, null, index === 0 && live?.phase === "between_steps" && !step.is_cleanup));
  const isExplained = rows.some((row) => row.note && ended?.note?.includes(row.note));
  update(
    byId("step-list"),
    ended?.note && !isExplained && h("p", { class: `notice ${shownRun()?.verdict}` }, ...prose(messageOf(ended.note))),
    h("ol", {}, ...taken, ...toTake),
    ...(ended?.left_behind ?? []).map((made) => h("p", { class: "notice blocked" }, h("strong", {}, "Left behind"), made)),
    !rows.length && !pending.length && selected()?.has_errors && h("p", { class: "quiet" }, "The steps show once the file's problems are mended."),
  );
  update(byId("doing"), doing());
  byId("doing").title = doing();

  const position = `${view.key} ${live?.phase} ${rows.length}`;
  if (position !== lastPosition && live) followRun();
  lastPosition = position;
});

/** Scrolls the list and the editor to where the run is, unless the person is typing. */
function followRun() {
  const list = byId("step-list");
  const shown = /** @type {HTMLElement[]} */ ([...list.querySelectorAll(".step-row:not(.pending), .current")]);
  const last = shown.at(-1);
  // The list begins with a whole step, as early a one as leaves room for the last.
  const first = last && (shown.find((row) => last.offsetTop + last.offsetHeight - row.offsetTop < list.clientHeight - 12) ?? last);
  if (first) list.scrollTop = first.offsetTop - 6;
  if (isPaused() && document.activeElement !== byId("source")) queueMicrotask(showCurrentLine);
}

actions.chooseStep = async (index) => {
  const step = inEditor(outline()[Number(index)], outline());
  view.step = view.step?.place === step.place && view.step.file === step.file ? null : step;
  if (view.step && step.file && step.line) await showLine(step.file, step.line, false);
};
