// Turns a seed into the description of one small app, and writes the contract for it.
//
// Every app has a list of projects and a page for one of them, with three controls: one archives
// a note, one follows the project, and one adds a note.

import { createHash } from "node:crypto";

export const PATTERNS = ["optimistic", "refetch", "preview", "redirect", "swap", "debounce"];
export const DEFECTS = ["none", "dead", "refused", "lost", "altered", "duplicated", "late"];
export const STEPS = ["archive", "follow", "add"];

// A third of the apps are healthy.
const DEFECT_CYCLE = ["none", "dead", "late", "none", "refused", "duplicated", "none", "lost", "altered"];

// In milliseconds. The work of one input, with any late timer, ends a second inside the default
// `input_timeout_seconds`.
const MAX_LATENCY = 5000;
const MAX_WORK = 7000;

const WORDS = {
  project: ["Harbour", "Spring launch", "Café Nord", "Q3 budget"],
  oldNote: ["Old draft", "Order paper", "Ring the printer"],
  keptNote: ["Book the hall", "Send invoices", "Water plants"],
  archive: ["Archive", "Clear finished", "Tidy up"],
  follow: ["Follow", "Watch", "Notify me"],
  following: ["You get updates", "Alerts are on"],
  field: ["Title", "New note", "What needs doing"],
  add: ["Add", "Create", "Save note", "Post"],
  saved: ["Saved", "Changes saved", "All done", "Your change was stored"],
  failed: ["That did not work", "Please try again"],
};

function randomSource(seed) {
  let count = 0;
  const fraction = () => createHash("sha256").update(`${seed}/${count++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (low, high) => low + Math.floor(fraction() * (high - low + 1));
  return {
    between,
    chance: (share) => fraction() < share,
    pick: (choices) => choices[between(0, choices.length - 1)],
  };
}

/** Any 54 seeds in a row hold every pair of a pattern and a defect. */
export function describe(seed) {
  const random = randomSource(seed);
  const { between, chance, pick } = random;
  const column = seed % PATTERNS.length;
  const row = Math.floor(seed / PATTERNS.length);
  const pattern = PATTERNS[column];
  const app = {
    seed,
    base: `/apps/${seed}`,
    pattern,
    // How long the server takes over all the requests of one input.
    latency: chance(0.2) ? 0 : between(0, MAX_LATENCY),
    // Where a read follows a write, the write takes this share of the latency.
    writeShare: ["refetch", "preview", "redirect"].includes(pattern) ? pick([0.1, 0.5, 0.9]) : 1,
    debounce: pattern === "debounce" ? between(150, 900) : 0,
    reporting: pick(["toast", "inline", "none"]),
    toastLife: between(4000, 10000),
    toastsStack: chance(0.5),
    messageAttribute: pick(['role="status"', 'role="alert"', 'aria-live="polite"']),
    inlineIsLive: chance(0.5),
    clearsMessage: chance(0.6),
    reportsAtOnce: pattern === "optimistic" && chance(0.5),
    emptiesListToRead: chance(0.5),
    marksBusy: chance(0.5),
    framesBeforeDrawing: pick([0, 0, 1, 3]),
    changesAddressFirst: chance(0.5),
    encoding: pattern === "redirect" ? "form" : pick(["json", "form"]),
    transport: pick(["fetch", "xhr"]),
    // The page before has a control of the same name, which archives every project.
    decoy: chance(0.6),
    poll: chance(0.4) ? { every: between(700, 3000), takes: pick([0, 200, 600]), chained: chance(0.5) } : null,
    clock: chance(0.3) ? { chained: chance(0.5) } : null,
    stream: chance(0.15),
    list: pick(["list", "table", "cards"]),
    control: pick(["button", "input", "role"]),
    label: pick(["around", "for", "aria"]),
    words: Object.fromEntries(Object.entries(WORDS).map(([name, choices]) => [name, pick(choices)])),
  };
  const kind = DEFECT_CYCLE[(row + column * 4) % DEFECT_CYCLE.length];
  // Half of the contracts know nothing of the API, and rely on `saved` and `deleted`.
  app.isShort = randomSource(`${seed} contract`).chance(0.5);
  return { ...app, defect: { kind, ...defectDetails(kind, app, random) } };
}

/** A defect goes only in a step whose checks, under the rules of evidence, must reveal it. */
function defectDetails(kind, app, { between, chance, pick }) {
  switch (kind) {
    case "dead":
      // The control does nothing. The message of the step before may still be showing.
      return { step: pick([...STEPS, "follow"]) };
    case "refused": {
      // The server does not make the change. Status 200 stands for a refusal in the answer's body.
      // "follow" checks only a message, and a message may go, so there it takes a 5xx.
      const step = pick(STEPS);
      const status = pick(step === "follow" ? [500, 503] : [200, 409, 422, 500]);
      return { step, status, ignored: (status >= 500 || step === "add") && chance(0.5) };
    }
    case "lost": {
      // The server reports success and keeps nothing. In a long contract, "archive" checks only the
      // page, which shows the loss unless it never asks the server again.
      return { step: app.pattern === "optimistic" && !app.isShort ? "add" : pick(["archive", "add"]) };
    }
    case "altered":
      return { step: "add", how: pick(["in the request", "in the store"]) };
    case "duplicated":
      return { step: "add", how: pick(["sent together", "sent after the answer", "in the store"]) };
    case "late": {
      // The step looks done, and then a timer spoils it. A change to the page alone comes within
      // the second that a step waits for. A write comes later than that.
      const how = pick(["sent again", "sent again", "deleted", "undone on the page"]);
      if (how === "undone on the page") return { step: pick(["archive", "add"]), how, after: between(200, 900) };
      return { step: "add", how, after: between(1100, MAX_WORK - app.latency - app.debounce) };
    }
    default:
      return {};
  }
}

/** The same three steps for every app, in its own words, with the default limits. */
export function contract({ seed, base, pattern, reporting, words, isShort, defect }) {
  const notes = `${base}/projects/7/notes`;
  const visible = (text) => ({ kind: "visible", selector: { text } });
  const message = reporting === "none" ? [] : [visible(words.saved)];
  // The server is right where only the page takes a change back, so that needs a check of the page.
  const short = (check, ofPage) => isShort && [check, ...(defect.how === "undone on the page" ? [ofPage] : [])];
  const isGone = { kind: "hidden", selector: { text: words.oldNote } };
  return {
    name: String(seed),
    start_url: `${base}/`,
    steps: [
      {
        id: "archive",
        goal: `Click "${words.project}", then click "${words.archive}"`,
        assertions: short({ kind: "deleted", text: words.oldNote }, isGone) || [isGone, ...message],
      },
      {
        id: "follow",
        goal: `Click "${words.follow}"`,
        assertions: [visible(reporting === "none" ? words.following : words.saved)],
      },
      {
        id: "add",
        goal: `Enter the title and click "${words.add}"`,
        fixtures: { title: "Note {{run_id}}" },
        assertions: short({ kind: "saved" }, visible("{{title}}")) || [
          {
            kind: "network",
            method: "POST",
            path: notes,
            expected_status: pattern === "redirect" ? 303 : 200,
            payload_contains: { title: "{{title}}" },
          },
          visible("{{title}}"),
          ...message,
          { kind: "no_request", method: "DELETE", path: `${notes}/*` },
          { kind: "persistence", path: notes, records_path: "$.notes", contains: { title: "{{title}}" } },
        ],
      },
    ],
  };
}
