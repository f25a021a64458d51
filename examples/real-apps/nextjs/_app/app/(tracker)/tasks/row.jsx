"use client";
import Link from "next/link";
import { startTransition, useOptimistic, useRef } from "react";
import { deleteTask, setDone, setStarred } from "../../../lib/actions.js";

/** @param {{ task: import("../../../lib/store.js").Task }} props */
export function Row({ task }) {
  const [shown, show] = useOptimistic(task, (current, change) => ({ ...current, ...change }));
  const dialog = useRef(null);
  /** @type {(field: "done" | "starred", action: typeof setDone) => void} */
  const toggle = (field, action) =>
    startTransition(async () => {
      show({ [field]: !shown[field] });
      await action(task.id, !shown[field]);
    });
  return (
    <tr>
      <td><input type="checkbox" aria-label="Done" checked={shown.done} onChange={() => toggle("done", setDone)} /></td>
      <td><Link href={`/tasks/${task.id}`}>{task.title}</Link></td>
      <td>{task.project}</td>
      <td>{task.priority}</td>
      <td>{task.due}</td>
      <td>
        <button aria-label="Star" aria-pressed={shown.starred} onClick={() => toggle("starred", setStarred)}>{shown.starred ? "★" : "☆"}</button>{" "}
        <Link href={`/tasks/${task.id}/edit`}>Edit</Link>{" "}
        <button onClick={() => dialog.current.showModal()}>Delete</button>
        <dialog ref={dialog} aria-labelledby={`delete-${task.id}`}>
          <h2 id={`delete-${task.id}`}>Delete this task?</h2>
          <p>“{task.title}” will be gone for good.</p>
          <form action={deleteTask.bind(null, task.id)} className="bar">
            <button type="button" onClick={() => dialog.current.close()}>Cancel</button>
            <button>Delete</button>
          </form>
        </dialog>
      </td>
    </tr>
  );
}
