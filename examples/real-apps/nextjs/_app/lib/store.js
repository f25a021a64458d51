// The data and the sessions, in the server's memory.
import { cookies } from "next/headers";
import { redirect } from "next/navigation";
import { PRIORITIES, PROJECTS } from "./options.js";

/**
 * @typedef {object} Task
 * @property {number} id
 * @property {string} title
 * @property {string} description
 * @property {string} project
 * @property {string} priority
 * @property {string[]} labels
 * @property {string} due
 * @property {boolean} done
 * @property {boolean} starred
 * @property {string[]} comments
 */
/** @typedef {{ name: string, digest: string, mentions: boolean, news: boolean }} Settings */
/** @typedef {{ tasks: Task[], lastId: number, sessions: Set<string>, settings: Settings }} Store */

/** @type {(id: number, fields: Partial<Task>) => Task} */
const newTask = (id, fields) => ({
  ...{ title: "", description: "", project: "Website", priority: "Normal", labels: [], due: "" },
  ...{ done: false, starred: false, comments: [] },
  ...fields,
  id,
});

const seeds = ["Review", "Audit", "Translate", "Update", "Write"]
  .flatMap((verb) => ["pricing", "invoices", "onboarding", "roadmap", "changelog"].map((noun) => `${verb} ${noun}`))
  .map((title, i) => newTask(i + 1, { title, project: PROJECTS[i % 4], priority: PRIORITIES[i % 3], due: `2027-01-${30 - (i % 20)}` }));

/**
 * Pages and route handlers are bundled apart, so a module's own variable would exist twice.
 * @type {Store}
 */
export const store = (globalThis.trackerStore ??= {
  tasks: seeds,
  lastId: seeds.length,
  sessions: new Set(),
  settings: { name: "Tester", digest: "Daily", mentions: true, news: false },
});

/** @param {Partial<Task>} fields */
export function addTask(fields) {
  const task = newTask(++store.lastId, fields);
  store.tasks.push(task);
  return task;
}

/** @param {string | number} id */
export const findTask = (id) => store.tasks.find((task) => task.id === Number(id));

/** @param {string | number} id */
export function removeTask(id) {
  store.tasks = store.tasks.filter((task) => task.id !== Number(id));
}

/** @param {string} query */
export const searchTasks = (query) => store.tasks.filter((task) => task.title.toLowerCase().includes(query.toLowerCase()));

export const isSignedIn = async () => store.sessions.has((await cookies()).get("session")?.value ?? "");

export async function requireUser() {
  if (!(await isSignedIn())) redirect("/login");
}
