// @ts-check
// The viewer of a trace's pictures. It listens on the document, so a trace may be added at any time.

const viewer = /** @type {HTMLDialogElement} */ (document.querySelector(".viewer"));
const stage = /** @type {HTMLElement} */ (viewer.querySelector(".stage"));
const canvas = /** @type {SVGSVGElement} */ (stage.firstElementChild);

/** @type {HTMLElement[]} The thumbnails of the trace that is being viewed. */
let shots = [];
let position = 0;
let showsAfter = false;

/** @param {string} name */
const part = (name) => /** @type {HTMLElement} */ (viewer.querySelector(`[data-part=${name}]`));
/** @param {string} name */
const button = (name) => /** @type {HTMLButtonElement} */ (viewer.querySelector(`[name=${name}]`));

function draw() {
  const shot = shots[position];
  const { picture, after } = shot.dataset;
  const isAfter = Boolean(after) && (showsAfter || !picture);
  const id = isAfter ? after : picture;
  const [width, height] = ["width", "height"].map((side) => document.getElementById(id ?? "")?.getAttribute(side));
  for (const [name, value] of Object.entries({ width, height, viewBox: `0 0 ${width} ${height}` })) {
    canvas.setAttribute(name, value ?? "");
  }
  canvas.querySelector("use")?.setAttribute("href", `#${id}`);
  canvas.querySelector(".mark")?.remove();
  const mark = isAfter ? null : shot.querySelector(".mark");
  if (mark) canvas.append(mark.cloneNode());

  const step = shot.closest(".step");
  const names = [step?.querySelector("h3"), step?.querySelector(".goal")].map((name) => name?.textContent);
  part("scenario").textContent = shot.closest(".trace")?.getAttribute("data-title") ?? "";
  part("step").textContent = [...new Set(names)].filter(Boolean).join(": ");
  part("caption").replaceChildren(shot.nextElementSibling?.cloneNode(true) ?? "");
  part("position").textContent = `${position + 1} of ${shots.length}`;
  // A disabled button would lose the focus, and the keys with it.
  const available = { previous: position > 0, next: position < shots.length - 1, before: picture && after, after };
  for (const [name, isAvailable] of Object.entries(available)) button(name).ariaDisabled = String(!isAvailable);
  button("before").ariaPressed = String(Boolean(after) && !isAfter);
  button("after").ariaPressed = String(isAfter);
  canvas.querySelector(".mark")?.scrollIntoView({ block: "center", inline: "center" });
}

/** @param {number} wanted */
function goTo(wanted) {
  if (!shots[wanted]) return;
  [position, showsAfter] = [wanted, false];
}

/** @type {Record<string, () => void>} What each of the viewer's buttons does. */
const commands = {
  close: () => viewer.close(),
  previous: () => goTo(position - 1),
  next: () => goTo(position + 1),
  first: () => goTo(0),
  last: () => goTo(shots.length - 1),
  before: () => (showsAfter = false),
  after: () => (showsAfter = true),
  size: () => (button("size").ariaPressed = String(stage.classList.toggle("full-size"))),
};
/** @type {Record<string, string>} */
const KEYS = { ArrowLeft: "previous", ArrowRight: "next", Home: "first", End: "last", b: "before", a: "after", f: "size" };

/** @param {string} name */
function run(name) {
  commands[name]();
  draw();
}

/** @type {?HTMLElement} The thumbnail that stands for the picture which the viewer opened on. */
let opened = null;

/** @param {HTMLElement} shot A thumbnail, or the large picture of a step's end. */
function open(shot) {
  /** @param {?Element | undefined} root @returns {HTMLElement[]} */
  const shotsIn = (root) => [...(root?.querySelectorAll(".timeline .shot") ?? [])].filter((each) => each instanceof HTMLElement);
  shots = shotsIn(shot.closest(".trace"));
  opened = shot.dataset.endOf ? (shotsIn(document.getElementById(shot.dataset.endOf)).at(-1) ?? shot) : shot;
  goTo(shots.indexOf(opened));
  viewer.showModal();
  draw();
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  const [shot, command] = [target.closest(".shot"), target.closest(".viewer button")?.getAttribute("name")];
  if (shot instanceof HTMLElement) open(shot);
  else if (command) run(command);
  else if (canvas.contains(target)) run("size");
  else if (target === viewer) viewer.close();
});

viewer.addEventListener("keydown", (event) => {
  const command = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  const pans = event.target === stage && event.key.startsWith("Arrow") && stage.scrollWidth > stage.clientWidth;
  if (!command || pans || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  run(command);
});

// The reader goes on from the picture that was shown last.
viewer.addEventListener("close", () => {
  const shot = shots[position];
  if (shot === opened) return;
  shot.closest("details")?.setAttribute("open", "");
  shot.focus();
});

/** Scrolls each long value to its first difference. @param {ParentNode} root */
function revealDifferences(root) {
  for (const mark of root.querySelectorAll("pre > mark:first-of-type")) {
    const pre = mark.parentElement;
    if (pre && mark instanceof HTMLElement && mark.offsetTop > pre.clientHeight - 40) pre.scrollTop = mark.offsetTop - 60;
  }
}

document.addEventListener("toggle", ({ target }) => target instanceof HTMLDetailsElement && target.open && revealDifferences(target), true);
