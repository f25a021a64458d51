// Runs each case of `saved` and `deleted`, prints those that end wrongly, and exits 1 if any does.
//
//   node run.mjs JEV_QA FOLDER [PART_OF_A_NAME]

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { CASES } from "./cases.mjs";
import { serve } from "./server.mjs";

const [program, folder, part = ""] = process.argv.slice(2);
const cases = CASES.filter(({ name }) => name.includes(part));
const save = (name, value) => writeFileSync(join(folder, name), JSON.stringify(value));

mkdirSync(join(folder, "contracts"), { recursive: true });
writeFileSync(join(folder, "contracts/plan.txt"), "A plan");
save("policy.json", { network: { allowed_origins: [{ origin: "{{base_url}}", methods: ["GET", "POST", "PUT", "DELETE"] }] } });
cases.forEach(({ name, start = "", steps, verdict }, number) => {
  const written = JSON.stringify(steps.map((step, index) => ({ id: `s${index}`, ...step })));
  save(`contracts/${number}.json`, {
    name,
    start_url: `/${number}/${start}`,
    steps: JSON.parse(written.replaceAll("BASE", `/${number}`)),
    // A check that does not pass is tried again until its time is up.
    limits: { input_timeout_seconds: verdict === "pass" ? 20 : 1.5, navigation_timeout_seconds: 60 },
  });
});

const server = await serve(cases);
const flags = `--policy policy.json --report report.json --base-url ${server.url} --workers 3 --decider builtin --no-screenshots`;
const env = { ...process.env, QA_PASSWORD: "Pw-7391-secret" };
await once(spawn(program, ["run", "contracts", "--headless", ...flags.split(" ")], { cwd: folder, env, stdio: "ignore" }), "exit");
server.close();

const text = readFileSync(join(folder, "report.json"), "utf8");
const suite = JSON.parse(text);
const wrong = cases.filter(({ name, verdict, words = "" }) => {
  const report = (suite.scenarios ?? [suite]).find(({ scenario_name }) => scenario_name === name) ?? suite;
  const isRight = report.verdict === verdict && (report.note ?? "").includes(words);
  if (!isRight) console.log(`${name}: ${report.verdict}, not ${verdict}: ${report.note}`);
  return !isRight;
});
if (text.includes(env.QA_PASSWORD)) wrong.push(console.log("The report holds the password."));
console.log(`${wrong.length} of ${cases.length} cases ended wrongly.`);
process.exitCode = wrong.length > 0 ? 1 : 0;
