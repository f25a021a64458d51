// Runs at the end of each page, and tells the server what input reached which element.

(() => {
  const { id, selectors, remove } = JSON.parse(document.currentScript.dataset.trial);
  document.currentScript.remove();

  const ROLES = "button link tab checkbox radio switch slider combobox option treeitem menuitem menuitemcheckbox";
  const CONTROLS = [
    "a, button, input, select, textarea, summary, [contenteditable], [draggable], [onclick], [tabindex]",
    ...ROLES.split(" ").map((role) => `[role=${role}]`),
  ].join();
  const MODIFIERS = ["Control", "Alt", "Shift", "Meta"];
  const DRAG_PIXELS = 10;

  // Selectors are resolved once, so that their marks can go and a removal shifts none of them.
  const found = new Map(selectors.map((selector) => [selector, [...document.querySelectorAll(selector)]]));
  const marked = new Set(document.querySelectorAll("[data-k]"));
  for (const element of marked) element.removeAttribute("data-k");
  for (const element of found.get(remove) ?? []) {
    for (const part of [...(element.labels ?? []), element]) part.remove();
  }

  const selectorsWhere = (test) => selectors.filter((selector) => found.get(selector).some(test));
  const pointsAt = (element) => element && getComputedStyle(element).cursor === "pointer";

  /** The control that input on `target` reaches, or null for inert text and background. */
  function controlAt(target) {
    for (let element = target; element instanceof Element; element = element.parentElement) {
      if (element.control) return element.control;
      if (marked.has(element) || element.matches(CONTROLS)) return element;
      if (pointsAt(element) && !pointsAt(element.parentElement)) return element;
    }
    return null;
  }

  function valueOf(element) {
    if (element.isContentEditable) return element.innerText.replaceAll("\u00a0", " ").trim();
    if (element.selectedOptions) return [...element.selectedOptions].map((option) => option.text).join(", ");
    return element.ariaValueNow ?? element.value;
  }

  const stateOf = (element) => ({
    value: valueOf(element),
    checked: element.checked ?? element.ariaChecked === "true",
    expanded: element.matches("details[open] > summary, [aria-expanded=true], .open"),
    focus: element === document.activeElement,
  });
  const states = () =>
    Object.fromEntries([...found].flatMap(([selector, [first]]) => (first ? [[selector, stateOf(first)]] : [])));

  const counts = Object.fromEntries([...found].map(([selector, elements]) => [selector, elements.length]));
  const events = [];
  let timer;

  // A synchronous GET cannot be lost when the tab closes, and does not look like a write to the runner.
  function send(report) {
    const request = new XMLHttpRequest();
    request.open("GET", `/report/${id}?${encodeURIComponent(JSON.stringify(report))}`, false);
    request.send();
  }

  function record(type, target, detail = {}) {
    const control = controlAt(target);
    const on = selectorsWhere((element) => (type === "hover" ? element.contains(target) : element === control));
    if (on.length === 0 && ["hover", "focus"].includes(type)) return;
    const html = control?.outerHTML.replace(/\s+/g, " ").slice(0, 100) ?? null;
    events.push({ type, on, control: html, states: type === "click" ? states() : undefined, ...detail });
    clearTimeout(timer);
    timer = setTimeout(() => send({ events: events.splice(0), states: states() }));
  }

  const listen = (type, handler) => addEventListener(type, handler, true);
  const TYPES = { click: "click", dblclick: "dblclick", contextmenu: "rightclick", mouseover: "hover", focus: "focus" };
  for (const [name, type] of Object.entries(TYPES)) {
    // A label passes its click on to its control, which reports it.
    listen(name, ({ target }) => (name === "click" && target.control) || record(type, target));
  }
  listen("input", ({ target }) => record("input", target));
  listen("keydown", (event) => {
    if (MODIFIERS.includes(event.key)) return;
    const held = MODIFIERS.filter((modifier) => event.getModifierState(modifier));
    record("key", event.target, { key: [...held, event.key].join("+").toLowerCase() });
  });

  let press;
  listen("pointerdown", (event) => {
    press = event;
    record("press", event.target);
  });
  for (const name of ["pointerup", "drop"]) {
    listen(name, ({ clientX, clientY }) => {
      if (press && Math.hypot(clientX - press.clientX, clientY - press.clientY) > DRAG_PIXELS) {
        const under = document.elementFromPoint(clientX, clientY);
        record("drag", press.target, { to: selectorsWhere((element) => element.contains(under)) });
      }
      press = undefined;
    });
  }

  listen("submit", (event) => event.preventDefault());
  listen("click", (event) => event.target.closest("a[href]") && event.preventDefault());

  send({ counts, initial: states() });
})();
