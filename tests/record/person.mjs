// A person at a screen. All input is real X input, sent with xdotool. Chrome's debugging port is used only as their
// eyes: to find where something is, to scroll to it, and to read the toolbar.

import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const PATIENCE = Number(process.env.PATIENCE_SECONDS ?? 90) * 1000;
const TOOLBAR_TITLE = "jev-qa record";

/** Runs in a page. `wanted` is a label or a text, or CSS after "css=". `row` is a text of the row that holds it. */
function locate(wanted, row) {
  const { document, getComputedStyle, innerHeight } = globalThis;
  const words = (element) => element.textContent.replace(/\s+/g, " ").replace(/[\s:*]+$/, "").trim();
  const fits = (text) => (wanted.endsWith("…") ? text?.startsWith(wanted.slice(0, -1)) : text === wanted);
  const names = (it) => [it.ariaLabel, it.placeholder, it.type === "submit" && it.value, ...Array.from(it.labels ?? [], words)];
  const all = [...document.querySelectorAll(wanted.startsWith("css=") ? wanted.slice(4) : "body *")];
  const named = all.filter((it) => names(it).some((name) => typeof name === "string" && fits(name)));
  const showing = all.filter((it) => fits(words(it)) && ![...it.children].some((child) => fits(words(child))));
  const isPressable = (it) => Number(Boolean(it.closest("a, button, label, [role=option]")) || getComputedStyle(it).cursor === "pointer");
  const found = wanted.startsWith("css=") ? all : [...named, ...showing.sort((a, b) => isPressable(b) - isPressable(a))];
  for (const element of found) {
    if (row && !element.closest("tr, li, [role=row]")?.textContent.includes(row)) continue;
    let box = element.getBoundingClientRect();
    if (!box.width || !box.height) continue;
    if (box.top < 0 || box.bottom > innerHeight) element.scrollIntoView({ block: "center", behavior: "instant" });
    box = element.getClientRects()[0];
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    const hit = document.elementFromPoint(x, y);
    if (hit && (element.contains(hit) || element.parentElement.contains(hit))) return { x, y, left: box.x, top: box.y };
  }
}

export async function until(what, find) {
  for (const ends = Date.now() + PATIENCE; Date.now() < ends; await sleep(50)) {
    const found = await find();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}

export class Person {
  #calls = new Map();
  #sessions = new Map();
  #lastCall = 0;
  #hasDialog = false;
  /** If true, they do not wait for the recorder between one input and the next. */
  isHasty = false;
  /** A part of the address of the tab that they look at. */
  tab = "http";

  static async at(display, debuggingUrl) {
    const person = new Person();
    person.display = display;
    person.socket = new globalThis.WebSocket(debuggingUrl);
    person.socket.onmessage = ({ data }) => person.#receive(JSON.parse(data));
    person.socket.onclose = () => person.#calls.forEach((resolve) => resolve({}));
    await new Promise((resolve) => (person.socket.onopen = resolve));
    await person.waitForRecorder();
    return person;
  }

  #receive({ id, method, result }) {
    this.#calls.get(id)?.(result ?? {});
    // Chrome never answers the calls of a tab that has closed.
    if (method === "Target.detachedFromTarget") this.#calls.forEach((resolve) => resolve({}));
    if (method?.startsWith("Page.javascriptDialog")) this.#hasDialog = method.endsWith("Opening");
  }

  #call(method, params = {}, sessionId = undefined) {
    if (this.socket.readyState !== 1) throw new Error("Chrome has closed");
    this.socket.send(JSON.stringify({ id: ++this.#lastCall, method, params, sessionId }));
    return new Promise((resolve) => this.#calls.set(this.#lastCall, resolve));
  }

  async #evaluate(isWanted, expression) {
    const { targetInfos = [] } = await this.#call("Target.getTargets");
    for (const { targetId } of targetInfos.filter(isWanted)) {
      if (!this.#sessions.has(targetId)) {
        const { sessionId } = await this.#call("Target.attachToTarget", { targetId, flatten: true });
        if (!sessionId) continue;
        this.#sessions.set(targetId, sessionId);
        await this.#call("Page.enable", {}, sessionId);
      }
      const { result } = await this.#call("Runtime.evaluate", { expression, returnByValue: true }, this.#sessions.get(targetId));
      if (result?.value) return result.value;
    }
  }

  #inApp(expression) {
    return this.#evaluate((it) => it.type === "page" && it.url.includes(this.tab), expression);
  }

  inToolbar(expression) {
    return this.#evaluate((it) => it.type === "page" && it.url === "about:blank", `document.title === "${TOOLBAR_TITLE}" && (${expression})`);
  }

  async xdotool(...words) {
    const env = { PATH: process.env.PATH, DISPLAY: this.display };
    return (await promisify(execFile)("xdotool", words.map(String), { env })).stdout;
  }

  async waitForRecorder() {
    let calm = 0;
    await until("the recorder", async () => {
      calm = (await this.inToolbar(`/recording|pointing/.test(document.body.dataset.status)`)) ? calm + 1 : 0;
      return calm >= 5;
    });
  }

  async #pause() {
    if (!this.isHasty) await this.waitForRecorder();
  }

  /** Returns where on the screen something is, once it has stopped moving. `frame` is the CSS of the frame that it is in. */
  async find(wanted, { row, frame, inToolbar } = {}) {
    const search = (...values) => `(${locate})(...${JSON.stringify(values)})`;
    const look = (expression) => (inToolbar ? this.inToolbar(expression) : this.#inApp(expression));
    let last;
    return until(`"${wanted}"`, async () => {
      const corner = await look(`[screenX + (outerWidth - innerWidth) / 2, screenY + outerHeight - innerHeight]`);
      let spot = await look(frame ? search(`css=${frame}`) : search(wanted, row));
      if (frame && spot) {
        const inner =
          (await look(`document.querySelector(${JSON.stringify(frame)}).contentWindow.eval(${JSON.stringify(search(wanted, row))})`)) ??
          (await this.#evaluate((it) => it.type === "iframe", search(wanted, row)));
        spot = inner && { x: spot.left + inner.x, y: spot.top + inner.y };
      }
      const point = corner && spot && [Math.round(corner[0] + spot.x), Math.round(corner[1] + spot.y)];
      const isStill = String(point) === String(last);
      last = point;
      return isStill && point;
    });
  }

  async hover(wanted, where) {
    const [x, y] = await this.find(wanted, where);
    await this.xdotool("mousemove", x - 2, y, "sleep", 0.05, "mousemove", x, y);
  }

  /** `times` is 2 for a double click. With `waits: false`, something other than the page answers the click. */
  async click(wanted, { times = 1, button = 1, waits = true, ...where } = {}) {
    await this.hover(wanted, where);
    await this.xdotool("click", "--repeat", times, "--delay", 90, button);
    if (waits) await this.#pause();
  }

  async drag(wanted, onto) {
    const [x, y] = await this.find(onto);
    await this.hover(wanted);
    await this.xdotool("mousedown", 1, "mousemove", x, y - 3, "sleep", 0.1, "mousemove", x, y, "sleep", 0.1, "mouseup", 1);
    await this.#pause();
  }

  async type(text) {
    await this.xdotool("type", "--delay", 35, "--", text);
    await this.#pause();
  }

  async press(...keys) {
    await this.xdotool("key", "--delay", 120, ...keys);
    await this.#pause();
  }

  async fill(wanted, text, where) {
    await this.click(wanted, where);
    await this.xdotool("key", "ctrl+a");
    await this.type(text);
  }

  /** Chrome draws a native select's list outside the page, so the option is found by its first letters. */
  async choose(wanted, option) {
    await this.click(wanted);
    await sleep(700);
    await this.type(option);
    await this.press("Return");
  }

  /** Answers the open `confirm` or `prompt`. Chrome ignores input for a moment after it has shown one. */
  async answer(key, text = "") {
    await until("a dialog", () => this.#hasDialog);
    await sleep(1000);
    if (text) await this.xdotool("type", text);
    await until("the dialog to close", async () => {
      await this.xdotool("key", key, "sleep", 1);
      return !this.#hasDialog;
    });
    await this.#pause();
  }

  /** Picks a file in the system's chooser. */
  async pickFile(path) {
    const search = ["search", "--onlyvisible", "--name", "Open File"];
    await until("the file chooser", () => this.xdotool(...search).then(() => true, () => false));
    await this.xdotool(...search, "windowfocus", "mousemove", "--window", "%1", 300, 200, "sleep", 1);
    await this.xdotool("key", "ctrl+l", "sleep", 0.5, "type", path);
    // Enter would cancel, so they click "Open" in the corner.
    const [, width, height] = /(\d+)x(\d+)/.exec(await this.xdotool(...search, "getwindowgeometry"));
    await this.xdotool(...search, "mousemove", "--window", "%1", width - 45, height - 22);
    await until("the chooser to close", async () => {
      await this.xdotool("sleep", 1, "click", 1, "sleep", 1);
      return this.inToolbar(`document.body.dataset.status !== "choosing"`);
    });
    await this.#pause();
  }

  /** Xvfb has no file manager to drag from, so this alone is sent through the debugging port. */
  async dropFile(path, onto) {
    const { x, y } = await this.#inApp(`(${locate})(${JSON.stringify(onto)})`);
    const { targetId } = (await this.#call("Target.getTargets")).targetInfos.find((it) => it.url.includes(this.tab));
    for (const type of ["dragEnter", "dragOver", "drop"]) {
      await this.#call("Input.dispatchDragEvent", { type, x, y, data: { items: [], files: [path], dragOperationsMask: 1 } }, this.#sessions.get(targetId));
    }
    await this.#pause();
  }

  async command(label, waits = true) {
    await this.click(`css=#${label}`, { inToolbar: true, waits });
  }

  /** Points at something to check it. */
  async check(wanted, where) {
    await this.command("check");
    await until("the hint to point", () => this.inToolbar(`!document.getElementById("hint").hidden`));
    await this.click(wanted, where);
  }

  toolbarText() {
    return this.inToolbar(`["problem", "steps"].map((id) => document.getElementById(id).innerText).join(" ").replace(/\\s+/g, " ")`);
  }
}
