// @ts-check
// The editor: a text area over its coloured lines. It never saves over a version that it has not seen.

import { button, byId, h, prose, update } from "./dom.js";
import { coloured, difference, merge } from "./lines.js";
import { inEditor } from "./places.js";
import { actions, messageOf, onRender, render, selected, selectedLive, send, toast, view } from "./store.js";

/** @typedef {{text: string, version: string}} Stored */
/** @typedef {{base: Stored, text: string, conflict: ?Stored}} Draft */
/** @typedef {{file: ?string, line: ?number, field: string, message: string, is_warning: boolean}} Problem */

const REVIEW_DELAY_MS = 200;
const source = /** @type {HTMLTextAreaElement} */ (byId("source"));
const lines = byId("lines");

/** @type {Map<string, Draft>} The unsaved ones outlast a reload. */
const drafts = new Map(JSON.parse(sessionStorage.getItem("drafts") ?? "[]"));
let file = "";
/** @type {string[]} */
let drawn = [];
/** @type {Problem[]} */
let problems = [];
/** Changes whenever another contract is selected, or one of its files is saved. */
let seenEntry = "";
let reviews = 0;
let reviewTimer = 0;
/** Reads and saves take turns, so that neither mistakes the other's version for a change made elsewhere. */
let lastExchange = Promise.resolve();

/** @param {() => Promise<void>} exchange */
function inTurn(exchange) {
  const done = lastExchange.then(exchange);
  lastExchange = done.catch(() => {});
  return done;
}

/** @param {string} name */
export function unsavedText(name) {
  const draft = drafts.get(name);
  return draft && draft.text !== draft.base.text ? draft.text : null;
}

/** @param {string} name */
export const hasDraft = (name) => unsavedText(name) != null;

function changed() {
  const wanted = source.value.split("\n");
  const { start, oldEnd, newEnd } = difference(drawn, wanted);
  const following = lines.children[oldEnd] ?? null;
  for (const old of [...lines.children].slice(start, oldEnd)) old.remove();
  for (const line of wanted.slice(start, newEnd)) lines.insertBefore(coloured(line), following);
  drawn = wanted;
  try {
    sessionStorage.setItem("drafts", JSON.stringify([...drafts].filter(([name]) => hasDraft(name))));
  } catch {
    // A text that is too large to store is still guarded by the question before the page is left.
  }
  clearTimeout(reviewTimer);
  reviewTimer = setTimeout(review, REVIEW_DELAY_MS);
  render();
}

async function review() {
  clearTimeout(reviewTimer);
  const [number, key] = [++reviews, view.key];
  const answer = await send("review", { key, file, text: source.value }).catch(() => null);
  if (!answer || number !== reviews || key !== view.key) return;
  problems = answer.problems;
  view.outline = answer.outline ?? view.outline;
  render();
}

/** The last file must not stay, or it would be taken for this one. @param {unknown} error */
function showUnreadable(error) {
  [file, source.value] = ["", ""];
  problems = [{ file: null, line: null, field: "", message: messageOf(error), is_warning: false }];
  reviews++;
  changed();
}

/** @param {string} name */
function open(name) {
  return inTurn(async () => {
    /** @type {Stored} */
    const stored = await send("read", { file: name }).catch((error) => {
      if (name !== file) showUnreadable(error);
      throw error;
    });
    const draft = drafts.get(name);
    if (!draft || !hasDraft(name) || draft.text === stored.text) drafts.set(name, { base: stored, text: stored.text, conflict: null });
    else draft.conflict = stored.version === draft.base.version ? null : stored;
    const text = drafts.get(name)?.text ?? "";
    const isSame = name === file;
    const { selectionStart, selectionEnd } = source;
    if (!isSame || source.value !== text) {
      source.value = text;
      source.setSelectionRange(isSame ? selectionStart : 0, isSame ? selectionEnd : 0);
    }
    if (!isSame) [problems, byId("editor").scrollTop] = [[], 0];
    file = name;
    changed();
    await review();
  });
}

/** @param {string} name */
function save(name) {
  return inTurn(async () => {
    const draft = drafts.get(name);
    if (!draft || !hasDraft(name)) return;
    const { is_saved, stored } = await send("save", { file: name, text: draft.text, version: draft.base.version });
    Object.assign(draft, is_saved ? { base: stored, conflict: null } : { conflict: stored });
    changed();
    if (!is_saved) throw new Error(`${name} was changed elsewhere, so it was not saved`);
  });
}

/** Saves the selected contract and its parts. */
export async function saveAll() {
  const entry = selected();
  for (const name of entry ? [...entry.parts, entry.file] : []) await save(name);
}

/** Puts a text into the editor as if it were typed, so that it can be undone. @param {string} text */
function replaceText(text) {
  const { start, oldEnd, newEnd } = difference(source.value, text);
  const changedLines = difference(drawn, text.split("\n"));
  source.focus({ preventScroll: true });
  source.setSelectionRange(start, oldEnd);
  document.execCommand(start === newEnd ? "delete" : "insertText", false, text.slice(start, newEnd));
  if (source.value !== text) source.value = text;
  source.dispatchEvent(new Event("input"));
  const marked = [...lines.children].slice(changedLines.start, changedLines.newEnd);
  for (const line of marked) line.classList.add("added");
  marked.at(-1)?.scrollIntoView({ block: "nearest" });
}

/** Makes a change to a step in the editor. The person saves it. @param {import("./store.js").Target} target @param {object} change */
export async function edit(target, change) {
  if (target.file && target.file !== file) await open(target.file);
  const text = source.value;
  const edited = await send("edit", { file, text, target, change });
  if (source.value !== text) throw new Error("the text has changed meanwhile; try again");
  if (edited !== text) replaceText(edited);
  await review();
}

/** @param {string} name @param {number} number @param {boolean} takesFocus */
export async function showLine(name, number, takesFocus) {
  if (name !== file) await open(name);
  const offset = drawn.slice(0, number - 1).join("\n").length + Number(number > 1) + (drawn[number - 1]?.search(/\S|$/) ?? 0);
  source.setSelectionRange(offset, offset);
  if (takesFocus) source.focus({ preventScroll: true });
  const line = lines.children[number - 1];
  if (line instanceof HTMLElement) byId("editor").scrollTop = line.offsetTop - byId("editor").clientHeight / 3;
}

/** Scrolls to the step at which the run is paused, if that is out of sight. */
export function showCurrentLine() {
  const [line, { scrollTop, clientHeight }] = [lines.querySelector(".has-stopped, .is-next"), byId("editor")];
  if (!(line instanceof HTMLElement) || (line.offsetTop >= scrollTop && line.offsetTop + 60 < scrollTop + clientHeight)) return;
  byId("editor").scrollTop = line.offsetTop - clientHeight / 4;
}

function markLines() {
  const live = selectedLive();
  const current = live?.phase === "at_failure" ? live.outline[live.next - 1] : live?.outline[live.next];
  const marks = [
    ...problems.map(({ file, line, is_warning }) => ({ file, line, mark: is_warning ? "has-warning" : "has-error" })),
    ...(live && current && !current.is_cleanup ? [{ ...inEditor(current, live.outline), mark: live.phase === "at_failure" ? "has-stopped" : "is-next" }] : []),
    ...view.outline.filter((step) => step.place === view.step?.place && step.file === view.step.file).map((step) => ({ ...step, mark: "is-chosen" })),
  ];
  const all = ["has-warning", "has-error", "has-stopped", "is-next", "is-chosen"];
  for (const line of lines.querySelectorAll(all.map((mark) => `.${mark}`).join())) line.classList.remove(...all);
  if (!hasDraft(file)) for (const line of lines.querySelectorAll(".added")) line.classList.remove("added");
  for (const { line, mark } of marks.filter((it) => it.file === file)) lines.children[(line ?? 0) - 1]?.classList.add(mark);
}

/** @param {Problem} problem @param {number} index */
function problemItem({ file: own, line, field, message, is_warning }, index) {
  const place = [own !== file && own?.split("/").at(-1), line && `line ${line}`].filter(Boolean).join(", ");
  const attributes = { type: "button", class: is_warning ? "blocked" : "fail", "data-action": "showProblem", value: index };
  return h("button", attributes, h("b", {}, place || "File"), h("span", {}, field && h("code", {}, field), " ", ...prose(messageOf(message))));
}

onRender(() => {
  const entry = selected();
  if (!entry) return;
  const names = [...new Set([entry.file, ...entry.parts])];
  const seen = `${entry.changed_at_ms} ${entry.key}`;
  if (seen !== seenEntry) open(names.includes(file) && seenEntry.endsWith(` ${entry.key}`) ? file : entry.file).catch(toast);
  seenEntry = seen;

  const tab = (/** @type {string} */ name) =>
    h("button", { type: "button", "data-action": "openFile", value: name, title: name, "aria-pressed": String(name === file) }, name.split("/").at(-1), hasDraft(name) && h("span", { class: "unsaved", title: "Not saved" }));
  update(
    byId("editor-bar"),
    h("div", { class: "files", role: "group", "aria-label": "Files" }, ...names.map(tab)),
    button("Save", "save", { keys: "Control+S", isPrimary: true, isOff: !names.some(hasDraft) }),
  );
  const conflict = drafts.get(file)?.conflict;
  const text = h("p", {}, h("b", {}, "This file was changed elsewhere."), " Your edits are not saved.");
  update(byId("conflict"), conflict && h("div", { class: "banner blocked" }, text, button("Merge both", "merge"), button("Drop mine", "takeTheirs")));
  update(byId("problems"), ...problems.map(problemItem));
  source.readOnly = !file;
  source.ariaInvalid = String(problems.some((problem) => !problem.is_warning));
  markLines();
});

/** @param {(draft: Draft, theirs: string) => string} resolve */
function resolveConflict(resolve) {
  const draft = drafts.get(file);
  if (!draft?.conflict) return;
  const text = resolve(draft, draft.conflict.text);
  Object.assign(draft, { base: draft.conflict, conflict: null });
  if (text !== source.value) replaceText(text);
}

actions.save = saveAll;
actions.openFile = open;
actions.merge = () => resolveConflict((draft, theirs) => merge(draft.base.text, draft.text, theirs));
actions.takeTheirs = () => resolveConflict((_, theirs) => theirs);
actions.showProblem = (index) => showLine(problems[Number(index)].file ?? file, problems[Number(index)].line ?? 1, true);

source.addEventListener("input", () => {
  const draft = drafts.get(file);
  if (draft) draft.text = source.value;
  changed();
});
// Tab is left to move the focus. Enter keeps the indent, and Ctrl with a bracket changes it.
source.addEventListener("keydown", (event) => {
  const { value, selectionStart, selectionEnd } = source;
  const start = value.slice(0, selectionStart).lastIndexOf("\n") + 1;
  const isHeld = event.ctrlKey || event.metaKey;
  if (event.key === "Enter" && !isHeld && !event.isComposing) {
    const line = value.slice(start, selectionStart);
    const indent = (/^ *(- (?=\w+:))?/.exec(line)?.[0].length ?? 0) + (line.endsWith(":") ? 2 : 0);
    if (document.execCommand("insertText", false, `\n${" ".repeat(indent)}`)) event.preventDefault();
  } else if (isHeld && (event.key === "[" || event.key === "]")) {
    event.preventDefault();
    const end = selectionEnd + value.slice(selectionEnd).search(/\n|$/);
    const moved = value.slice(start, end).replace(event.key === "]" ? /^(?=.)/gm : /^ {1,2}/gm, event.key === "]" ? "  " : "");
    if (moved !== value.slice(start, end)) replaceText(value.slice(0, start) + moved + value.slice(end));
    source.setSelectionRange(start, start + moved.length);
  }
});
addEventListener("beforeunload", (event) => [...drafts.keys()].some(hasDraft) && event.preventDefault());
