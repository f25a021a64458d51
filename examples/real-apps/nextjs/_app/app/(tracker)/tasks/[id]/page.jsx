import Link from "next/link";
import { notFound } from "next/navigation";
import { findTask, requireUser } from "../../../../lib/store.js";
import { Comments } from "./comments.jsx";

/** @param {{ params: Promise<{ id: string }> }} props */
export default async function TaskPage({ params }) {
  await requireUser();
  const task = findTask((await params).id) ?? notFound();
  return (
    <>
      <h1>{task.title}</h1>
      <p>{task.description}</p>
      <dl>
        <dt>Project</dt><dd>{task.project}</dd>
        <dt>Priority</dt><dd>{task.priority}</dd>
        <dt>Labels</dt><dd>{task.labels.join(", ") || "None"}</dd>
        <dt>Due</dt><dd>{task.due || "No date"}</dd>
      </dl>
      <Link href={`/tasks/${task.id}/edit`}>Edit task</Link>
      <Comments id={task.id} comments={task.comments} />
    </>
  );
}
