// @ts-check
// The live picture of the page, and pointing at it: with the mouse, with a crosshair, or from a list.

import { brief, button, byId, emptyState, h, roleAndLabel, update } from "./dom.js";
import { actions, isPaused, onRender, render, selectedLive, send, state, toast, view } from "./store.js";

/** @typedef {{x: number, y: number, width: number, height: number}} Area */
/** @typedef {{name: string, area: Area, selector: string, goal: ?string, step: ?string, checks: string[], retarget: ?{from: string, to: string}}} Pointed */

const screen = byId("screen");
const image = /** @type {HTMLImageElement} */ (screen.querySelector("img"));
const picker = /** @type {HTMLDialogElement} */ (byId("picker"));
const pickerFilter = /** @type {HTMLInputElement} */ (byId("picker-filter"));

/** `pointed` is what the person last pointed at. Its area holds only while the page has not moved on. */
export const pointing = { pointed: /** @type {?Pointed} */ (null), isAreaCurrent: false };
/** In shares of the picture's sides. */
const crosshair = { x: 0.5, y: 0.5 };
let loaded = 0;
/** That of the picture which shows, in the page's pixels. An image has none while it loads the next. */
let size = { width: 0, height: 0 };
/** @type {{node: object, name: string}[]} */
let controls = [];
let activeControl = 0;

/** @param {HTMLElement} element @param {Partial<Area>} shares */
function place(element, shares) {
  for (const [side, share] of Object.entries(shares)) element.style.setProperty(`--${side}`, `${share * 100}%`);
}

function placeholder() {
  const picture = state.picture?.key === view.key ? state.picture : null;
  if (picture?.problem) return emptyState("This page is not shown", picture.problem);
  if (state.job?.key === view.key) return h("div", { class: "empty" }, h("span", { class: "status running" }), h("p", {}, state.doing || "Starting"));
  const { is_app_up, starts_app, base_url } = state.project;
  if (is_app_up === false && !starts_app) return emptyState("Waiting for the app", `Start it at \`${base_url}\`, and then run the contract.`);
  return emptyState("The browser shows here", "Run the contract to watch it. Debug starts it paused, so that you can step, try a goal and point at controls.", button("Debug from the start", "debug", { icon: "debug" }));
}

onRender(() => {
  const live = selectedLive();
  const picture = state.picture?.key === view.key && !state.picture.problem ? state.picture : null;
  // A picture that is still on its way is not given up for a newer one, or none might ever show.
  if (picture && picture.number !== loaded && image.complete) image.src = `picture?${(loaded = picture.number)}`;
  if (!picture) {
    image.removeAttribute("src");
    [loaded, size] = [0, { width: 0, height: 0 }];
  }
  if (!live) pointing.pointed = null;
  if (!isPaused()) pointing.isAreaCurrent = false;
  screen.hidden = !size.width;
  screen.className = isPaused() ? "pointable" : live ? "" : "ended";
  screen.tabIndex = isPaused() ? 0 : -1;
  update(byId("no-screen"), screen.hidden && placeholder());
  update(
    byId("address-bar"),
    h("span", { class: `lamp${live ? " on" : ""}`, title: "Secrets are painted over, and this picture is never stored" }, live ? "Live" : picture ? "Ended" : "Idle"),
    h("code", {}, picture?.address),
    button("Scroll up", "scroll", { icon: "up", isBare: true, isOff: !isPaused() }),
    button("Scroll down", "scroll", { icon: "down", value: "down", isBare: true, isOff: !isPaused() }),
    button("Controls", "listControls", { icon: "point", keys: "P", hint: "Point at a control from a list", isOff: !isPaused() }),
  );
  const area = pointing.isAreaCurrent ? pointing.pointed?.area : null;
  const { width, height } = size;
  byId("pointed-area").hidden = !area;
  if (area) place(byId("pointed-area"), { x: area.x / width, y: area.y / height, width: area.width / width, height: area.height / height });
  place(byId("crosshair"), crosshair);
});

image.addEventListener("load", () => {
  if (image.naturalWidth) size = { width: image.naturalWidth, height: image.naturalHeight };
  screen.style.setProperty("--ratio", String(size.width / size.height));
  screen.style.setProperty("--natural-width", `${size.width}px`);
  render();
});
image.addEventListener("error", render);

/** @param {object} question */
async function point(question) {
  Object.assign(pointing, { pointed: await send("look", { question }), isAreaCurrent: true });
  render();
}

const pointAtCrosshair = () => point({ kind: "point", x: crosshair.x * size.width, y: crosshair.y * size.height }).catch(toast);

screen.addEventListener("click", ({ clientX, clientY }) => {
  if (!isPaused()) return;
  const box = image.getBoundingClientRect();
  Object.assign(crosshair, { x: (clientX - box.x) / box.width, y: (clientY - box.y) / box.height });
  pointAtCrosshair();
});

screen.addEventListener("keydown", (event) => {
  if (!isPaused()) return;
  const pixels = event.shiftKey ? 4 : 24;
  const [right, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [0, 0];
  const inside = (/** @type {number} */ share) => Math.min(0.999, Math.max(0, share));
  if (right || down) {
    crosshair.x = inside(crosshair.x + (right * pixels) / size.width);
    crosshair.y = inside(crosshair.y + (down * pixels) / size.height);
  } else if (event.key === "Enter" || event.key === " ") pointAtCrosshair();
  else if (event.key === "PageDown" || event.key === "PageUp") scrollPage(event.key === "PageDown").catch(toast);
  else return;
  event.preventDefault();
  render();
});

/** @param {boolean} isDown */
function scrollPage(isDown) {
  pointing.isAreaCurrent = false;
  return send("look", { question: { kind: "scroll", is_down: isDown } });
}

function matchingControls() {
  const words = pickerFilter.value.toLowerCase().split(/\s+/);
  const matches = (/** @type {string} */ text) => words.every((word) => text.toLowerCase().includes(word));
  // The text of a row names all its buttons, so a match of the control's own label comes first.
  const own = controls.filter(({ name }) => matches(roleAndLabel(name)));
  return [...own, ...controls.filter((control) => matches(control.name) && !own.includes(control))];
}

function renderPicker() {
  const options = matchingControls().map(({ name }, index) =>
    h("div", { id: `control-${index}`, role: "option", "data-action": "pickControl", value: index, "aria-selected": String(index === activeControl) }, brief(name)),
  );
  update(byId("picker-list"), ...options, !options.length && h("p", { class: "quiet" }, "No control matches."));
  pickerFilter.setAttribute("aria-activedescendant", `control-${activeControl}`);
  document.getElementById(`control-${activeControl}`)?.scrollIntoView({ block: "nearest" });
}

/** @param {number} index */
async function pickControl(index) {
  const control = matchingControls()[index];
  if (!control) return;
  picker.close();
  await point({ kind: "control", node: control.node });
  byId("try").focus();
}

actions.scroll = (way) => scrollPage(way === "down");
actions.pickControl = (index) => pickControl(Number(index));
actions.listControls = async () => {
  controls = await send("look", { question: { kind: "controls" } });
  [pickerFilter.value, activeControl] = ["", 0];
  picker.showModal();
  renderPicker();
};

pickerFilter.addEventListener("input", () => {
  activeControl = 0;
  renderPicker();
});
pickerFilter.addEventListener("keydown", (event) => {
  const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (move) activeControl = Math.max(0, Math.min(matchingControls().length - 1, activeControl + move));
  else if (event.key === "Enter") pickControl(activeControl).catch(toast);
  else return;
  event.preventDefault();
  renderPicker();
});
