"use client";
import Link from "next/link";
import { useActionState } from "react";
import { saveTask } from "../../../lib/actions.js";
import { LABELS, PRIORITIES, PROJECTS } from "../../../lib/options.js";

/** @param {{ task?: import("../../../lib/store.js").Task }} props */
export function TaskForm({ task }) {
  const [{ values, errors }, action, pending] = useActionState(saveTask, { values: task ?? { priority: "Normal", labels: [] }, errors: {} });
  return (
    <form action={action} className="fields">
      <h1>{task ? "Edit task" : "New task"}</h1>
      {task && <input type="hidden" name="id" value={task.id} />}
      <label htmlFor="title">Title</label>
      <input id="title" name="title" defaultValue={values.title} />
      {errors.title && <p role="alert" className="error">{errors.title}</p>}
      <label htmlFor="description">Description</label>
      <textarea id="description" name="description" defaultValue={values.description} />
      <label htmlFor="project">Project</label>
      <select id="project" name="project" key={values.project} defaultValue={values.project}>
        {PROJECTS.map((project) => <option key={project}>{project}</option>)}
      </select>
      <fieldset>
        <legend>Priority</legend>
        {PRIORITIES.map((priority) => (
          <label key={priority}><input type="radio" name="priority" value={priority} defaultChecked={priority === values.priority} /> {priority}</label>
        ))}
      </fieldset>
      <fieldset>
        <legend>Labels</legend>
        {LABELS.map((label) => (
          <label key={label}><input type="checkbox" name="labels" value={label} defaultChecked={values.labels.includes(label)} /> {label}</label>
        ))}
      </fieldset>
      <label htmlFor="due">Due date</label>
      <input id="due" name="due" type="date" defaultValue={values.due} />
      {errors.due && <p role="alert" className="error">{errors.due}</p>}
      <div className="bar">
        <button disabled={pending}>{task ? "Save changes" : "Create task"}</button>
        <Link href="/tasks">Cancel</Link>
      </div>
    </form>
  );
}
