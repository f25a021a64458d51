const scenarios = [...document.querySelectorAll(".scenario")];
const outcomeButtons = [...document.querySelectorAll(".filters button")];
const search = document.querySelector(".filters input");
const viewer = document.querySelector("dialog");

const searchable = new Map(
  scenarios.map((scenario) => {
    const parts = scenario.querySelectorAll(":scope > :first-child, .problem, .step > header");
    return [scenario, [...parts].map((part) => part.textContent).join(" ").toLowerCase()];
  }),
);

function filter() {
  const outcome = outcomeButtons.find((button) => button.ariaPressed === "true").value;
  const words = search.value.toLowerCase().split(/\s+/);
  for (const scenario of scenarios) {
    const hasOutcome = !outcome || scenario.dataset.outcomes.split(",").includes(outcome);
    scenario.hidden = !hasOutcome || !words.every((word) => searchable.get(scenario).includes(word));
  }
  document.querySelector("#no-match").hidden = scenarios.some((scenario) => !scenario.hidden);
}

function revealLinked() {
  const scenario = scenarios.find(({ id }) => `#${id}` === location.hash);
  if (!scenario) return;
  Object.assign(scenario, { hidden: false, open: true });
  scenario.scrollIntoView();
}

/** Shows a frame of the timeline at full size. The arrow keys move along the scenario. */
function enlarge(shot) {
  const shots = [...shot.closest(".scenario").querySelectorAll(".shot")];
  const parts = [shot.firstElementChild, shot.nextElementSibling];
  viewer.replaceChildren(...parts.map((part) => part.cloneNode(true)));
  viewer.firstChild.setAttribute("viewBox", parts[0].dataset.whole);
  viewer.onkeydown = ({ key }) => {
    const next = shots[shots.indexOf(shot) + { ArrowLeft: -1, ArrowRight: 1 }[key]];
    if (next) enlarge(next);
  };
  if (!viewer.open) viewer.showModal();
}

for (const button of outcomeButtons) {
  button.addEventListener("click", () => {
    for (const other of outcomeButtons) other.ariaPressed = String(other === button);
    filter();
  });
}
for (const shot of document.querySelectorAll(".shot")) {
  shot.addEventListener("click", () => enlarge(shot));
}
search.addEventListener("input", filter);
viewer.addEventListener("click", () => viewer.close());
addEventListener("hashchange", revealLinked);
revealLinked();
