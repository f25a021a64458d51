/** @typedef {{id: string, title: string, completed: boolean}} Todo */

const variant = document.documentElement.dataset.demoVariant;
const createForm = document.querySelector("#create-form");
const list = document.querySelector("#todo-list");
const status = document.querySelector("#create-status");
const loadError = document.querySelector("#load-error");

/**
 * @param {string} method
 * @param {string} path Under /api/todos.
 * @param {object} [body]
 * @returns {Promise<any>}
 */
async function api(method, path, body) {
  const headers = body ? { "Content-Type": "application/json" } : {};
  const response = await fetch(`/api/todos${path}`, { method, headers, body: JSON.stringify(body) });
  if (response.ok) return response.status === 204 ? {} : response.json();
  const answer = await response.json().catch(() => null);
  throw new Error(answer?.error ?? `The server answered with status ${response.status}.`);
}

/**
 * @param {string} title
 * @returns {Promise<Todo>} The row to show. Two of the three planted defects are here.
 */
async function create(title) {
  if (variant === "fake-success") {
    await api("POST", "", { title }).catch(() => {});
    return { id: crypto.randomUUID(), title, completed: false };
  }
  if (variant === "incorrect-payload") {
    const damaged = title.replace(/^./u, (first) => (first === "!" ? "?" : "!"));
    const { todo } = await api("POST", "", { title: damaged });
    return { ...todo, title };
  }
  return (await api("POST", "", { title })).todo;
}

/** A list that did not load is neither empty nor of a known length. */
function showTotal() {
  const total = list.children.length;
  const count = document.querySelector("#todo-count");
  count.textContent = `${total} ${total === 1 ? "todo" : "todos"}`;
  count.hidden = !loadError.hidden;
  document.querySelector("#list-empty").hidden = total > 0 || !loadError.hidden;
}

/**
 * Runs a change unless the button's last one is still under way, and shows its message or its error.
 * @param {HTMLElement} button It is not really disabled meanwhile, because it would lose the focus.
 * @param {() => Promise<string>} change
 * @param {HTMLElement} [errorPlace]
 */
async function attempt(button, change, errorPlace = status) {
  if (button.ariaDisabled === "true") return;
  button.ariaDisabled = "true";
  const [place, state, message] = await change().then(
    (message) => [status, "success", message],
    (error) => [errorPlace, "error", error.message],
  );
  button.ariaDisabled = null;
  status.textContent = errorPlace.textContent = "";
  place.dataset.state = state;
  place.textContent = message;
  showTotal();
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement} errorPlace
 * @param {(title: string) => Promise<string>} save Called only with a title that is not blank.
 */
function onTitleSubmitted(form, errorPlace, save) {
  const input = form.elements.title;
  const submit = async () => {
    const title = input.value.trim();
    input.setAttribute("aria-invalid", String(!title));
    if (!title) throw new Error("Title must not be blank or whitespace only.");
    return save(title);
  };
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form.querySelector(".primary"), submit, errorPlace);
  });
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
function fromTemplate(id) {
  return document.importNode(document.getElementById(id).content.firstElementChild, true);
}

/**
 * @param {HTMLElement} row
 * @param {string} name
 * @returns {HTMLElement}
 */
function partOf(row, name) {
  return row.querySelector(`[data-testid="todo-${name}"]`);
}

/**
 * @param {Todo} todo
 * @returns {HTMLElement}
 */
function renderRow(todo) {
  const row = fromTemplate("row");
  const part = (name) => partOf(row, name);
  // The focus is handed on only if the user has not moved it elsewhere meanwhile.
  const hasFocus = () => row.contains(document.activeElement);
  const update = async (fields, focusedPart) => {
    const updated = renderRow((await api("PATCH", `/${todo.id}`, fields)).todo);
    const hadFocus = hasFocus();
    row.replaceWith(updated);
    if (hadFocus) partOf(updated, focusedPart).focus();
    return "Todo updated.";
  };
  const toggle = () => update({ completed: !todo.completed }, "toggle");
  const remove = async () => {
    await api("DELETE", `/${todo.id}`);
    if (hasFocus()) document.querySelector("#list-heading").focus({ preventScroll: true });
    row.remove();
    return "Todo deleted.";
  };

  Object.assign(row.dataset, { todoId: todo.id, completed: todo.completed });
  part("title").textContent = todo.title;
  part("id").textContent = todo.id;
  part("toggle").textContent = todo.completed ? "Uncomplete" : "Complete";
  part("toggle").setAttribute("aria-pressed", String(todo.completed));
  for (const button of row.querySelectorAll("button")) {
    button.setAttribute("aria-label", `${button.textContent} ${todo.title}`);
  }
  part("toggle").addEventListener("click", () => attempt(part("toggle"), toggle));
  part("edit").addEventListener("click", () => openEditor(row, todo, (title) => update({ title }, "edit")));
  part("delete").addEventListener("click", () => attempt(part("delete"), remove));
  return row;
}

/**
 * @param {HTMLElement} row
 * @param {Todo} todo
 * @param {(title: string) => Promise<string>} save
 */
function openEditor(row, todo, save) {
  const editor = fromTemplate("editor");
  const [input, error] = [editor.elements.title, partOf(editor, "edit-error")];
  const cancel = () => {
    editor.remove();
    partOf(row, "edit").focus();
  };
  error.id = `edit-error-${todo.id}`;
  input.setAttribute("aria-describedby", error.id);
  input.value = todo.title;
  editor.elements.cancel.addEventListener("click", cancel);
  editor.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.isComposing) cancel();
  });
  onTitleSubmitted(editor, error, save);
  row.append(editor);
  input.focus();
  input.select();
}

async function load() {
  list.ariaBusy = "true";
  try {
    list.replaceChildren(...(await api("GET", "")).todos.map(renderRow));
    if (loadError.contains(document.activeElement)) document.querySelector("#list-heading").focus();
    loadError.hidden = true;
  } catch (error) {
    loadError.hidden = false;
    loadError.querySelector("p").textContent = `Your list could not be loaded. ${error.message}`;
  }
  list.ariaBusy = null;
  showTotal();
}

// The second click of a double click would meet an empty form, or the row that has moved up.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

let loaded = load();
loadError.querySelector("button").addEventListener("click", () => (loaded = load()));

onTitleSubmitted(createForm, status, async (title) => {
  // A row created before the list arrives must not be shown twice.
  await loaded;
  list.append(renderRow(await create(title)));
  createForm.reset();
  return "Todo created.";
});
