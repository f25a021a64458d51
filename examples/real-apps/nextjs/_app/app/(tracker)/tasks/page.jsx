import Form from "next/form";
import Link from "next/link";
import { PROJECTS } from "../../../lib/options.js";
import { requireUser, searchTasks } from "../../../lib/store.js";
import { Row } from "./row.jsx";

const PAGE_SIZE = 10;
const COLUMNS = { title: "Title", project: "Project", priority: "Priority", due: "Due" };

/** @param {{ searchParams: Promise<Record<string, string>> }} props */
export default async function Tasks({ searchParams }) {
  await requireUser();
  const query = await searchParams;
  const { q = "", project = "", sort = "", order = "asc" } = query;
  const tasks = searchTasks(q).filter((task) => !project || task.project === project);
  if (Object.hasOwn(COLUMNS, sort)) tasks.sort((a, b) => a[sort].localeCompare(b[sort]) * (order === "asc" ? 1 : -1));
  const page = Number(query.page) || 1;
  const pages = Array.from({ length: Math.ceil(tasks.length / PAGE_SIZE) }, (_, i) => i + 1);
  /** @param {Record<string, string | number>} change */
  const href = (change) => `/tasks?${new URLSearchParams({ ...query, ...change })}`;
  return (
    <>
      <h1>Tasks</h1>
      <Form action="/tasks" className="bar">
        <input name="q" type="search" placeholder="Search tasks" defaultValue={q} />
        <select name="project" aria-label="Project" defaultValue={project}>
          <option value="">All projects</option>
          {PROJECTS.map((name) => <option key={name}>{name}</option>)}
        </select>
        <button>Search</button>
        <Link href="/tasks/new">New task</Link>
      </Form>
      <table>
        <thead>
          <tr>
            <th>Done</th>
            {Object.entries(COLUMNS).map(([key, label]) => (
              <th key={key} aria-sort={sort === key ? `${order}ending` : undefined}>
                <Link href={href({ sort: key, order: sort === key && order === "asc" ? "desc" : "asc", page: 1 })}>{label}</Link>
                {sort === key && (order === "asc" ? " ▲" : " ▼")}
              </th>
            ))}
            <th>Actions</th>
          </tr>
        </thead>
        <tbody>{tasks.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map((task) => <Row key={task.id} task={task} />)}</tbody>
      </table>
      {tasks.length === 0 && <p>No tasks found</p>}
      <nav aria-label="Pagination">
        {page > 1 && <Link href={href({ page: page - 1 })}>Previous</Link>}
        {pages.map((n) => <Link key={n} href={href({ page: n })} aria-current={n === page ? "page" : undefined}>{n}</Link>)}
        {page < pages.length && <Link href={href({ page: page + 1 })}>Next</Link>}
      </nav>
    </>
  );
}
