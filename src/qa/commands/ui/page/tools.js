// @ts-check
// Below the live picture: what pointing found, the box that tries a goal or a check, and the buttons that put it into the file.

import { pointing } from "./browser.js";
import { button, byId, h, prose, roleAndLabel, sign, update } from "./dom.js";
import { edit } from "./editor.js";
import { inEditor } from "./places.js";
import { actions, isPaused, messageOf, onRender, render, selectedLive, send, toast, view } from "./store.js";

/** @typedef {import("./store.js").Target} Target */

/** It stands for the text to type, in the sentence for a field. */
const ANY_TEXT = "…";
const box = /** @type {HTMLInputElement} */ (byId("try"));

/** @type {?{verdict: string, note: ?string, text: string}} */
let tried = null;
/** @type {typeof pointing.pointed} */
let offered = null;

/** It tells them apart as `Typed::read` does. @param {string} text */
function kindOf(text) {
  if (!/^\s*(- )?\s*(\{|[a-z_]+: )/.test(text)) return "goal";
  return /^\s*(- )?\{?\s*"?kind"?:/.test(text) || (/\bkind"?:/.test(text) && !/\bassertions"?:/.test(text)) ? "check" : "step";
}

/** Returns the step that takes a goal, the one that takes a check, and where a new one goes. */
function targets() {
  if (view.step) return { goal: view.step, check: view.step, beside: view.step, isAfter: true };
  const live = selectedLive();
  const steps = (live?.outline ?? view.outline).filter((step) => !step.is_cleanup);
  const next = live?.next ?? steps.length;
  const [last, coming] = [steps[next - 1], steps[next]].map((step) => step && inEditor(step, steps));
  if (live?.phase === "at_failure") return { goal: last, check: last, beside: last, isAfter: false };
  if (live?.phase === "before_action") return { goal: coming, check: coming, beside: coming, isAfter: false };
  return { goal: coming ?? last, check: last ?? coming, beside: last ?? coming, isAfter: Boolean(last) };
}

/** @param {Target} step */
const nameOf = (step) => step.id || "the new step";

/** @param {string} text */
function fill(text) {
  box.value = text;
  tried = null;
  const blank = text.indexOf(ANY_TEXT);
  if (blank >= 0) box.setSelectionRange(blank, blank + ANY_TEXT.length);
}

function offers() {
  if (!offered) {
    const help = isPaused() ? "Click anything in the page to get its sentence, its selector and a check. Or type one." : "Pause a run to point at its page, or to try a goal or a check.";
    return [h("p", { class: "quiet" }, help)];
  }
  const { name, selector, goal, step, checks } = offered;
  /** @param {string} label @param {?string} text */
  const choice = (label, text) => text && h("button", { type: "button", "data-action": "offer", value: text, title: text, "aria-pressed": String(box.value === text) }, label);
  return [
    h("p", { class: "pointed" }, h("b", { title: name }, roleAndLabel(name) || "An element"), h("code", { title: selector }, selector), button("Copy the selector", "copy", { icon: "copy", value: selector, isBare: true })),
    h("div", { class: "choices", role: "group", "aria-label": "Write it as" }, choice("Sentence", goal), choice("Exact action", step), ...checks.map((check) => choice(`Check ${/kind: (\w+)/.exec(check)?.[1]}`, check))),
  ];
}

function putButtons() {
  const { goal, check, beside, isAfter } = targets();
  const kind = kindOf(box.value);
  if (!box.value.trim() || !goal) return [];
  const retarget = box.value === offered?.goal && selectedLive()?.phase === "at_failure" && !view.step && offered.retarget;
  return [
    retarget && button(`Use it in place of ${retarget.from}`, "retarget", { isPrimary: true }),
    kind === "goal" && button(`Make it the goal of ${nameOf(goal)}`, "setGoal"),
    kind === "check" && button(`Add it to the checks of ${nameOf(check)}`, "addCheck", { icon: "add" }),
    button(`Add a step ${isAfter ? "after" : "before"} ${nameOf(beside)}`, "insertStep", { icon: "add" }),
  ];
}

function result() {
  if (!tried) return null;
  const success = kindOf(tried.text) === "check" ? "It holds." : "Done.";
  return h("p", {}, sign(tried.verdict), h("span", {}, ...prose(tried.note ? messageOf(tried.note) : success)));
}

onRender(() => {
  if (pointing.pointed !== offered) {
    offered = pointing.pointed;
    fill(offered ? (offered.goal ?? offered.step ?? offered.checks[0] ?? "") : "");
  }
  if (!selectedLive()) tried = null;
  const isTrying = selectedLive()?.phase === "trying";
  const leavesStep = selectedLive()?.phase === "before_action" ? " This leaves the step that is under way." : "";
  const hint = `Take it on the paused page. The run then cannot pass.${leavesStep}`;
  update(byId("offers"), ...offers());
  update(byId("try-button"), button(isTrying ? "Trying" : "Try", "try", { icon: "run", hint, isOff: !isPaused() || !box.value.trim() }));
  update(byId("put-buttons"), ...putButtons());
  update(byId("tried"), result());
});

function typed() {
  if (!box.value.includes(`"${ANY_TEXT}"`)) return box.value;
  fill(box.value);
  box.focus();
  throw new Error(`put the text to type in place of ${ANY_TEXT}`);
}

async function tryTyped() {
  const text = typed();
  tried = null;
  tried = await send("try", { text }).then(
    (answer) => ({ ...answer, text }),
    (error) => ({ verdict: "error", note: messageOf(error), text }),
  );
  render();
}

actions.try = tryTyped;
actions.offer = (text) => {
  fill(text);
  box.focus();
};
actions.copy = (text) => navigator.clipboard.writeText(text).then(() => toast("Copied"));
actions.retarget = () => edit(targets().goal, { kind: "retarget", ...offered?.retarget });
actions.setGoal = () => edit(targets().goal, { kind: "set_goal", text: typed() });
actions.addCheck = () => edit(targets().check, { kind: "add_check", text: box.value });
actions.insertStep = async () => {
  const { beside, isAfter } = targets();
  await edit(beside, { kind: "insert_step", text: typed(), is_after: isAfter });
  // The next check belongs to the new step, and the next step goes after it.
  view.step = { id: "", file: beside.file, place: beside.place.replace(/\d+$/, (index) => String(Number(index) + Number(isAfter))) };
};

box.addEventListener("input", render);
byId("try-form").addEventListener("submit", (event) => {
  event.preventDefault();
  tryTyped().catch(toast);
});
