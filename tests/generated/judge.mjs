// Says what was wrong with a run, from the app's description and the writes that its server got.

import { STEPS } from "./app.mjs";

export const FAULTS = ["false pass", "healthy, not passed", "blocked, not failed", "stopped at another step", "wrong write"];

/** A list of `{ fault, detail }`, which is empty if the run was right. */
export function faultsOf(app, report, writes) {
  return [verdictFault(app, report, writes), writeFault(app, report, writes)].filter(Boolean);
}

function verdictFault({ defect, isShort }, report, writes) {
  const stopped = report.steps.find(({ status }) => status !== "pass")?.id;
  const detail = `${report.verdict} at ${stopped ?? "the end"}: ${report.note}`;
  const sent = writes.map(({ name }) => name);
  if (report.verdict === "pass") {
    const right = defect.kind === "none" && STEPS.every((step) => sent.includes(step));
    return right ? null : { fault: "false pass", detail: `the server got ${sent.join(", ")}` };
  }
  if (defect.kind === "none") return { fault: "healthy, not passed", detail };
  // `saved` and `deleted` have the evidence against the app, so they must not merely block.
  if (isShort && defect.step !== "follow" && report.verdict === "blocked") return { fault: "blocked, not failed", detail };
  // A run that stops for some other reason has not caught the defect.
  const caught = report.verdict !== "error" && (stopped ?? STEPS.at(-1)) === defect.step;
  return caught ? null : { fault: "stopped at another step", detail };
}

/** The contract asks for each of three writes once. A defect may add one, or alter the title. */
function writeFault({ defect }, report, writes) {
  const allowed = [...STEPS];
  if (defect.how?.startsWith("sent")) allowed.push("add");
  if (defect.how === "deleted") allowed.push("DELETE /projects/7/notes/3");
  const typed = `Note ${report.run_id}`;
  const expectedTitle = defect.how === "in the request" ? typed.slice(0, -1) : typed;
  for (const { name, title } of writes) {
    if (!allowed.includes(name)) return { fault: "wrong write", detail: name };
    if (name === "add" && title !== expectedTitle) return { fault: "wrong write", detail: `add "${title}"` };
    allowed.splice(allowed.indexOf(name), 1);
  }
  return null;
}
