import { addTask, isSignedIn, searchTasks } from "../../../lib/store.js";

/** @param {Request} request */
export async function GET(request) {
  if (!(await isSignedIn())) return new Response(null, { status: 401 });
  return Response.json({ tasks: searchTasks(new URL(request.url).searchParams.get("q") ?? "") });
}

/** @param {Request} request */
export async function POST(request) {
  if (!(await isSignedIn())) return new Response(null, { status: 401 });
  return Response.json(addTask(await request.json()), { status: 201 });
}
