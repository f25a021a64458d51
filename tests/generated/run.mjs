// Runs the contract on generated apps, prints what went wrong, and exits 1 if anything did.
//
//   node run.mjs JEV_QA FOLDER COUNT FIRST_SEED WORKERS

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { DEFECTS, PATTERNS, contract, describe } from "./app.mjs";
import { FAULTS, faultsOf } from "./judge.mjs";
import { serve } from "./server.mjs";

const POLICY = { network: { allowed_origins: [{ origin: "{{base_url}}", methods: ["GET", "POST", "DELETE"] }] } };

const [program, folder, ...numbers] = process.argv.slice(2);
const [count, firstSeed, workers] = numbers.map(Number);
if (numbers.length !== 3 || !numbers.every((text) => /^\d{1,9}$/.test(text)) || count === 0) {
  console.error("error: the count, the seed and the workers must be whole numbers, and the count at least 1");
  process.exit(2);
}

const save = (name, value) => writeFileSync(join(folder, name), JSON.stringify(value, null, 2));

async function runSuite(apps, url) {
  mkdirSync(join(folder, "contracts"), { recursive: true });
  for (const app of apps) save(`contracts/${app.seed}.json`, contract(app));
  save("policy.json", POLICY);
  const flags = `--policy policy.json --report report.json --base-url ${url} --workers ${workers} --decider builtin`;
  const stdio = ["ignore", "ignore", openSync(join(folder, "summary.txt"), "w")];
  await once(spawn(program, ["run", "contracts", "--headless", ...flags.split(" ")], { cwd: folder, stdio }), "exit");
  const suite = JSON.parse(readFileSync(join(folder, "report.json"), "utf8"));
  if (suite.scenarios.length !== apps.length) {
    throw new Error(`${suite.scenarios.length} of ${apps.length} apps ran: ${suite.note}`);
  }
  return new Map(suite.scenarios.map((report) => [Number(report.scenario_name), report]));
}

/** A row for each pattern, and a row for all of them. */
function printTable(results, columns, cell) {
  console.log(`| Pattern | ${columns.join(" | ")} |\n|---|${"--:|".repeat(columns.length)}`);
  for (const pattern of [...PATTERNS, "all"]) {
    const own = results.filter(({ app }) => pattern === "all" || app.pattern === pattern);
    console.log(`| ${pattern} | ${columns.map((column) => cell(own, column)).join(" | ")} |`);
  }
  console.log();
}

const apps = Array.from({ length: count }, (_, index) => describe(firstSeed + index));
const server = await serve(apps);
const reports = await runSuite(apps, server.url).finally(server.close);
const results = apps.map((app) => {
  const writes = server.writesTo(app);
  return { app, writes, faults: faultsOf(app, reports.get(app.seed), writes) };
});
save("apps.json", results);

const wrongOf = (some) => some.filter(({ faults }) => faults.length > 0);
const wrong = wrongOf(results);
for (const { app, faults } of wrong) {
  const traits = [app.pattern, `${app.latency} ms`, app.reporting, app.isShort ? "short" : "long", Object.values(app.defect).join(" ")].join(", ");
  for (const { fault, detail } of faults) console.log(`seed ${app.seed} (${traits}): ${fault}: ${detail}`);
}
console.log("\nWrong runs, of the apps with each defect:\n");
printTable(results, DEFECTS, (own, kind) => {
  const some = own.filter(({ app }) => app.defect.kind === kind);
  return `${wrongOf(some).length} of ${some.length}`;
});
printTable(
  results,
  FAULTS,
  (own, name) => own.filter(({ faults }) => faults.some(({ fault }) => fault === name)).length,
);
console.log(`${wrong.length} of ${count} apps had a wrong verdict or a wrong write. The reports are in ${folder}.`);
if (wrong.length > 0) {
  console.log(`To run one alone: scripts/generated-apps 1 ${wrong[0].app.seed}`);
  process.exitCode = 1;
}
