// Runs samples of goals with the built-in decider, prints the misses and totals, and exits 1 if a sample falls short.
//
//   node run.mjs JEV_QA [--only TEXT] [--every N] [--no-removal] [--totals] [SAMPLE.jsonl]...

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { flawOf, score } from "./judge.mjs";
import { serve } from "./server.mjs";

const POLICY = { network: { allowed_origins: [{ origin: "{{base_url}}", methods: ["GET"] }] } };
const LIMITS = { input_timeout_seconds: 0.5, quiet_seconds: 0.05 };
const FLAGS = "--policy policy.json --report report.json --decider builtin --workers 4 --headless --no-screenshots";
const REQUIRED_SHARE = 0.9;
const SAMPLES = ["first.jsonl", "second.jsonl"];
const OPTIONS = {
  only: { type: "string", default: "" },
  every: { type: "string", default: "1" },
  "no-removal": { type: "boolean" },
  totals: { type: "boolean" },
};

/** @returns {import("./judge.mjs").Example[]} */
function read(sample, { only, every }) {
  const examples = readFileSync(sample, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ goal, page }) => [goal, page].some((text) => text.toLowerCase().includes(only.toLowerCase())))
    .filter((_, index) => index % Number(every) === 0);
  if (examples.length === 0) throw new Error(`no case of ${sample} holds "${only}"`);
  return examples;
}

/** Runs all trials as one suite, and returns jev-qa's report for each id. */
async function runSuite(program, trials, url) {
  const folder = mkdtempSync(join(tmpdir(), "jev-qa-goals-"));
  const save = (name, value) => writeFileSync(join(folder, name), JSON.stringify(value));
  try {
    mkdirSync(join(folder, "contracts"));
    save("policy.json", POLICY);
    for (const { id, example } of trials) {
      const steps = [{ id: "goal", goal: example.goal }];
      const contract = { name: `${id}`, mode: "exploratory", start_url: `/page/${id}`, limits: LIMITS, steps };
      save(`contracts/${id}.json`, contract);
    }
    const flags = ["run", "contracts", "--base-url", url, ...FLAGS.split(" ")];
    await once(spawn(program, flags, { cwd: folder, stdio: "ignore" }), "exit");
    const { scenarios, note } = JSON.parse(readFileSync(join(folder, "report.json"), "utf8"));
    if (scenarios.length !== trials.length) throw new Error(`${scenarios.length} of ${trials.length} ran: ${note}`);
    return new Map(scenarios.map((report) => [Number(report.scenario_name), report]));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Prints one sample's results, and returns whether they are good enough. */
function summarise(sample, trials, reports, { totals }) {
  const plain = { right: 0, blocked: 0, unfinished: 0, wrong: 0, invalid: 0 };
  const removed = { blocked: 0, unfinished: 0, wrong: 0, invalid: 0 };
  for (const trial of trials) {
    const { verdict, note } = reports.get(trial.id);
    const flaw = flawOf(trial);
    const { outcome, detail } = flaw ? { outcome: "invalid", detail: flaw } : score(trial, verdict !== "complete");
    (trial.removal ? removed : plain)[outcome] += 1;
    if (totals || outcome === (trial.removal ? "blocked" : "right")) continue;
    const { page, goal } = trial.example;
    console.log(`${outcome.toUpperCase()} ${page}${trial.removal ? ", without the control" : ""}: ${goal}`);
    if (detail) console.log(`    page: ${detail}`);
    console.log(`    jev-qa: ${note ?? verdict}`);
  }
  const list = (counts) => Object.entries(counts).map(([outcome, count]) => `${count} ${outcome}`);
  const count = trials.filter(({ removal }) => !removal).length;
  const share = plain.right / count;
  console.log(`${basename(sample)}: ${(share * 100).toFixed(1)}% of ${count} goals: ${list(plain).join(", ")}`);
  if (count < trials.length) console.log(`  without the right control: ${list(removed).join(", ")}`);
  return share >= REQUIRED_SHARE && [plain, removed].every(({ wrong, invalid }) => wrong + invalid === 0);
}

async function main() {
  const { values: options, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  if (!/^[1-9]\d*$/.test(options.every)) throw new Error("--every takes a whole number, at least 1");
  const [program, ...named] = positionals;
  const samples = named.length > 0 ? [...new Set(named)] : SAMPLES.map((name) => fileURLToPath(new URL(name, import.meta.url)));
  const trials = [];
  for (const sample of samples) {
    for (const removal of options["no-removal"] ? [false] : [false, true]) {
      for (const example of read(sample, options)) {
        const file = join(dirname(sample), "pages", example.page);
        trials.push({ id: trials.length, sample, file, example, removal, seen: { events: [] } });
      }
    }
  }
  const server = await serve(trials);
  const reports = await runSuite(program, trials, server.url).finally(server.close);
  for (const sample of samples) {
    const own = trials.filter((trial) => trial.sample === sample);
    if (!summarise(sample, own, reports, options)) process.exitCode = 1;
  }
}

await main().catch((error) => {
  console.error(`error: ${error.message}`);
  process.exitCode = 2;
});
