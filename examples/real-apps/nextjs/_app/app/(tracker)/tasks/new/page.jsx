import { TaskForm } from "../form.jsx";

export default function NewTask() {
  return <TaskForm />;
}
