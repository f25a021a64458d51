// @ts-check
// The filters and links of the page around the traces.

const bar = /** @type {HTMLElement} */ (document.querySelector(".filters"));
const search = /** @type {HTMLInputElement} */ (bar.querySelector("input"));
const outcomeButtons = [...bar.querySelectorAll("button")];
const scenarios = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".scenario"))];

const searchable = new Map(
  scenarios.map((scenario) => {
    const parts = scenario.querySelectorAll(":scope > :first-child, .problem, .notice, .alerts, .step > summary");
    return [scenario, [...parts].map((part) => part.textContent).join(" ").toLowerCase()];
  }),
);

function filter() {
  const outcome = outcomeButtons.find((button) => button.ariaPressed === "true")?.value;
  const words = search.value.toLowerCase().split(/\s+/);
  for (const [scenario, text] of searchable) {
    const hasOutcome = !outcome || scenario.dataset.outcomes?.split(",").includes(outcome);
    scenario.hidden = !hasOutcome || !words.every((word) => text.includes(word));
  }
  document.querySelector("#no-match")?.toggleAttribute("hidden", scenarios.some((scenario) => !scenario.hidden));
}

/** @param {HTMLButtonElement} chosen */
function choose(chosen) {
  for (const button of outcomeButtons) button.ariaPressed = String(button === chosen);
  filter();
}

/** Shows the scenario or step that a link names, even if it is collapsed or filtered out. @param {string} hash */
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  const scenario = target?.closest(".scenario");
  if (!target || !scenario) return;
  if (scenario.hasAttribute("hidden")) {
    search.value = "";
    choose(outcomeButtons[0]);
  }
  for (const details of [scenario, target]) details.setAttribute("open", "");
  target.scrollIntoView();
  target.querySelector("summary")?.focus({ preventScroll: true });
}

/** Keeps whatever gets the focus, or is linked to, from scrolling under the bar. */
function makeRoomForBar() {
  const height = getComputedStyle(bar).position === "sticky" ? bar.offsetHeight : 0;
  document.documentElement.style.setProperty("--bar-height", `${height}px`);
}

for (const button of outcomeButtons) button.addEventListener("click", () => choose(button));
search.addEventListener("input", filter);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  search.select();
  search.focus();
});
// A link to the address that the page already has causes no `hashchange`.
addEventListener("click", ({ target }) => {
  const link = target instanceof Element ? target.closest("a") : null;
  if (link?.hash === location.hash) reveal(location.hash);
});
addEventListener("hashchange", () => reveal(location.hash));
new ResizeObserver(makeRoomForBar).observe(bar);
makeRoomForBar();
reveal(location.hash);
