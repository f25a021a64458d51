import { notFound } from "next/navigation";
import { findTask, requireUser } from "../../../../../lib/store.js";
import { TaskForm } from "../../form.jsx";

/** @param {{ params: Promise<{ id: string }> }} props */
export default async function EditTask({ params }) {
  await requireUser();
  return <TaskForm task={findTask((await params).id) ?? notFound()} />;
}
