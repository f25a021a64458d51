"use server";
import { env } from "node:process";
import { revalidatePath } from "next/cache";
import { cookies } from "next/headers";
import { notFound, redirect } from "next/navigation";
import { addTask, findTask, removeTask, requireUser, store } from "./store.js";

/** @type {(form: FormData, name: string) => string} */
const text = (form, name) => String(form.get(name) ?? "").trim();

/** @type {(id: number, change: (task: import("./store.js").Task) => void) => Promise<void>} */
async function changeTask(id, change) {
  await requireUser();
  change(findTask(id) ?? notFound());
  revalidatePath("/tasks", "layout");
}

/** @type {(state: unknown, form: FormData) => Promise<{ email: string, error: string }>} */
export async function signIn(_state, form) {
  const email = text(form, "email");
  if (email !== "tester@example.test" || form.get("password") !== env.APP_PASSWORD) {
    return { email, error: "Wrong email or password" };
  }
  const session = crypto.randomUUID();
  store.sessions.add(session);
  (await cookies()).set("session", session, { httpOnly: true, sameSite: "lax" });
  redirect("/tasks");
}

export async function signOut() {
  (await cookies()).delete("session");
  redirect("/login");
}

/** @type {(state: unknown, form: FormData) => Promise<{ values: object, errors: Record<string, string> }>} */
export async function saveTask(_state, form) {
  await requireUser();
  const values = {
    ...Object.fromEntries(["title", "description", "project", "priority", "due"].map((name) => [name, text(form, name)])),
    labels: form.getAll("labels").map(String),
  };
  const errors = {};
  if (values.title.length < 3) errors.title = "The title needs at least 3 characters";
  if (values.priority === "High" && !values.due) errors.due = "A task of high priority needs a due date";
  if (Object.keys(errors).length) return { values, errors };
  const id = text(form, "id");
  const task = id ? Object.assign(findTask(id) ?? notFound(), values) : addTask(values);
  revalidatePath("/tasks");
  redirect(`/tasks/${task.id}`);
}

/** @type {(id: number, done: boolean) => Promise<void>} */
export async function setDone(id, done) {
  await changeTask(id, (task) => (task.done = done));
}

/** @type {(id: number, starred: boolean) => Promise<void>} */
export async function setStarred(id, starred) {
  await changeTask(id, (task) => (task.starred = starred));
}

/** @type {(id: number, comment: string) => Promise<void>} */
export async function addComment(id, comment) {
  await changeTask(id, (task) => task.comments.push(comment));
}

/** @param {number} id */
export async function deleteTask(id) {
  await changeTask(id, () => removeTask(id));
}

/** @type {(state: unknown, form: FormData) => Promise<string>} */
export async function saveSettings(_state, form) {
  await requireUser();
  store.settings = { name: text(form, "name"), digest: text(form, "digest"), mentions: form.has("mentions"), news: form.has("news") };
  revalidatePath("/", "layout");
  return "Settings saved";
}
