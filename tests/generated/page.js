// The script of a generated app: one way to update the page for each pattern, and the defects
// that live in the browser.

import { actionPath, changed, firstState, project, row } from "./view.mjs";

const { app, outcome } = JSON.parse(document.getElementById("data").textContent);
const { defect, words } = app;
const main = document.querySelector("main");
const messages = document.getElementById("messages");
const projectPath = `${app.base}/projects/7`;
let state = firstState(app);

const notes = () => document.getElementById("notes");
const hasDefect = (action, kind, how) => defect.step === action && defect.kind === kind && defect.how === how;

function request(method, path, fields) {
  const json = app.encoding === "json";
  const body = fields && (json ? JSON.stringify(fields) : String(new URLSearchParams(fields)));
  const headers = fields ? { "content-type": `application/${json ? "json" : "x-www-form-urlencoded"}` } : {};
  if (app.transport === "fetch") return fetch(path, { method, headers, body }).then((answer) => answer.text());
  return new Promise((resolve) => {
    const xhr = new XMLHttpRequest();
    xhr.open(method, path);
    for (const [name, value] of Object.entries(headers)) xhr.setRequestHeader(name, value);
    xhr.onload = () => resolve(xhr.responseText);
    xhr.send(body);
  });
}

function report(ok) {
  if (app.reporting === "none") return;
  const message = document.createElement("p");
  message.textContent = ok ? words.saved : words.failed;
  if (app.reporting === "toast" && app.toastsStack) messages.append(message);
  else messages.replaceChildren(message);
  if (app.reporting === "toast") setTimeout(() => message.remove(), app.toastLife);
}

async function drawSoon(markup) {
  for (let frame = 0; frame < app.framesBeforeDrawing; frame++) await new Promise(requestAnimationFrame);
  main.innerHTML = markup;
}

async function readAndDraw() {
  if (app.marksBusy) main.ariaBusy = "true";
  const answer = await request("GET", `${projectPath}/content`);
  if (app.pattern !== "swap") state = JSON.parse(answer);
  await drawSoon(app.pattern === "swap" ? answer : project(app, state));
  main.ariaBusy = null;
}

let debounceTimer;
function debounced() {
  clearTimeout(debounceTimer);
  return new Promise((resolve) => (debounceTimer = setTimeout(resolve, app.debounce)));
}

// Each takes a function that sends the write, and the state that the write should lead to.
const UPDATES = {
  async optimistic(write, expected) {
    main.innerHTML = project(app, expected);
    if (app.reportsAtOnce) report(true);
    const { ok } = await write();
    if (ok) state = expected;
    else await drawSoon(project(app, state));
    if (!ok || !app.reportsAtOnce) report(ok);
  },
  async refetch(write) {
    report((await write()).ok);
    if (app.emptiesListToRead) notes()?.replaceChildren();
    await readAndDraw();
  },
  async preview(write, expected) {
    report((await write()).ok);
    main.innerHTML = project(app, expected);
    await readAndDraw();
  },
  async swap(write) {
    if (app.emptiesListToRead) notes()?.replaceChildren();
    const { ok, markup } = await write();
    await drawSoon(markup);
    report(ok);
  },
  async debounce(write, expected) {
    main.innerHTML = project(app, expected);
    await debounced();
    const answer = await write();
    state = answer.state;
    await drawSoon(project(app, state));
    report(answer.ok);
  },
};

function spoilLater(action, fields) {
  const send = () => request("POST", actionPath(app, action), fields);
  if (hasDefect(action, "duplicated", "sent after the answer")) send();
  if (defect.kind !== "late" || defect.step !== action) return;
  const spoil = {
    "sent again": send,
    deleted: () => request("DELETE", `${actionPath(app, action)}/3`),
    "undone on the page": () =>
      action === "add"
        ? notes().lastElementChild.remove()
        : notes().insertAdjacentHTML("beforeend", row(app, words.oldNote)),
  };
  setTimeout(spoil[defect.how], defect.after);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const { action } = form.dataset;
  if (hasDefect(action, "dead")) return event.preventDefault();
  const typed = form.elements.title?.value;
  if (hasDefect(action, "altered", "in the request")) form.elements.title.value = typed.slice(0, -1);
  const fields = Object.fromEntries(new FormData(form));
  const twice = hasDefect(action, "duplicated", "sent together");
  if (app.pattern === "redirect") {
    if (twice) navigator.sendBeacon(form.action, new URLSearchParams(fields));
    return;
  }
  event.preventDefault();
  if (app.clearsMessage && app.reporting === "inline") messages.replaceChildren();
  const write = async () => {
    if (twice) request("POST", form.action, fields);
    const answer = JSON.parse(await request("POST", form.action, fields));
    return { ...answer, ok: answer.ok || Boolean(defect.ignored) };
  };
  await UPDATES[app.pattern](write, changed(state, action, typed));
  spoilLater(action, fields);
});

document.addEventListener("click", async (event) => {
  if (app.pattern === "redirect" || !event.target.matches("a")) return;
  event.preventDefault();
  if (app.changesAddressFirst) history.pushState(null, "", projectPath);
  if (app.pattern === "preview") main.innerHTML = project(app, state, { stale: true });
  if (app.pattern === "debounce") await debounced();
  await readAndDraw();
  if (!app.changesAddressFirst) history.pushState(null, "", projectPath);
});

function repeat({ chained }, every, work) {
  if (!chained) return setInterval(work, every);
  setTimeout(async () => {
    await work();
    repeat({ chained }, every, work);
  }, every);
}

if (app.clock) {
  repeat(app.clock, 1000, () => (document.getElementById("clock").textContent = new Date().toLocaleTimeString()));
}
if (app.poll) {
  repeat(app.poll, app.poll.every, async () => {
    // Leaving the page cancels a poll that is under way.
    document.getElementById("presence").textContent = await request("GET", `${app.base}/presence`).catch(() => "");
  });
}
if (app.stream) new EventSource(`${app.base}/events`);
if (outcome) {
  report(outcome.ok);
  spoilLater(outcome.action, outcome.fields);
}
