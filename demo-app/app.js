/** @typedef {{id: string, title: string, completed: boolean}} Todo */

const variant = document.documentElement.dataset.demoVariant;
const createForm = document.querySelector("#create-form");
const list = document.querySelector("#todo-list");

/**
 * @param {string} method
 * @param {string} path Under /api/todos.
 * @param {object} [body]
 * @returns {Promise<any>}
 */
async function api(method, path, body) {
  const headers = body ? { "Content-Type": "application/json" } : {};
  const response = await fetch(`/api/todos${path}`, { method, headers, body: JSON.stringify(body) });
  const answer = response.status === 204 ? {} : await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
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

/**
 * Runs a change, and shows its message or its error.
 * @param {() => Promise<string>} change
 */
async function attempt(change) {
  const [state, message] = await change().then(
    (message) => ["success", message],
    (error) => ["error", error.message],
  );
  const status = document.querySelector("#create-status");
  status.dataset.state = state;
  status.textContent = message;

  const total = list.children.length;
  document.querySelector("#todo-count").textContent = `${total} ${total === 1 ? "todo" : "todos"}`;
  document.querySelector("#list-empty").hidden = total > 0;
}

/**
 * @param {HTMLFormElement} form
 * @param {(title: string) => Promise<string>} save Called only with a title that is not blank.
 */
function onTitleSubmitted(form, save) {
  const input = form.elements.title;
  const submit = form.querySelector(".primary");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const title = input.value.trim();
    input.setAttribute("aria-invalid", String(!title));
    submit.disabled = true;
    await attempt(async () => {
      if (!title) throw new Error("Title must not be blank or whitespace only.");
      return save(title);
    });
    submit.disabled = false;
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
 * @param {Todo} todo
 * @returns {HTMLElement}
 */
function renderRow(todo) {
  const row = fromTemplate("row");
  const part = (name) => row.querySelector(`[data-testid="todo-${name}"]`);
  const update = async (fields) => {
    row.replaceWith(renderRow((await api("PATCH", `/${todo.id}`, fields)).todo));
    return "Todo updated.";
  };
  const remove = async () => {
    await api("DELETE", `/${todo.id}`);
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
  part("toggle").addEventListener("click", () => attempt(() => update({ completed: !todo.completed })));
  part("edit").addEventListener("click", () => openEditor(row, todo.title, update));
  part("delete").addEventListener("click", () => attempt(remove));
  return row;
}

/**
 * @param {HTMLElement} row
 * @param {string} title
 * @param {(fields: object) => Promise<string>} update
 */
function openEditor(row, title, update) {
  const editor = fromTemplate("editor");
  editor.elements.title.value = title;
  editor.elements.cancel.addEventListener("click", () => editor.remove());
  onTitleSubmitted(editor, (title) => update({ title }));
  row.append(editor);
  editor.elements.title.select();
}

// A row created before the list arrives must not be shown twice.
const loaded = attempt(async () => {
  list.replaceChildren(...(await api("GET", "")).todos.map(renderRow));
  list.removeAttribute("aria-busy");
  return "";
});

onTitleSubmitted(createForm, async (title) => {
  await loaded;
  list.append(renderRow(await create(title)));
  createForm.reset();
  return "Todo created.";
});
