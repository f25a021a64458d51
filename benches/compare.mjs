// Runs one journey in jev-qa and in @playwright/test, and prints Markdown tables.
// Start it through scripts/bench. docs/performance.md gives the method.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { availableParallelism, cpus, loadavg, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { measure, median } from "./measure.mjs";

const { values: flags } = parseArgs({
  options: {
    rounds: { type: "string", default: "7" },
    scale: { type: "string", default: "50,500" },
  },
});
const here = dirname(fileURLToPath(import.meta.url));
const binaries = resolve(process.env.JEV_QA_BIN_DIR);
const chrome = process.env.JEV_QA_CHROME_EXECUTABLE;
const work = mkdtempSync(join(tmpdir(), "jev-qa-bench-"));
const app = spawn(join(binaries, "jev-todo"), ["--port", "0", "--quiet"], { cwd: work });

function contenders(address, count, workers) {
  const env = {
    PATH: process.env.PATH,
    HOME: work,
    JEV_QA_BASE_URL: address,
    JEV_QA_CHROME_EXECUTABLE: chrome,
    BENCH_COUNT: count,
    BENCH_OUTPUT: join(work, "playwright"),
  };
  const folder = join(work, `suite-${count}`);
  mkdirSync(folder, { recursive: true });
  for (let number = 1; number <= count; number++) {
    copyFileSync(join(here, "journey.json"), join(folder, `${number}.json`));
  }
  const policy = join(here, "../examples/suite/policy.yaml");
  const ours = ["run", folder, "--policy", policy, "--decider=builtin", "--no-screenshots"];
  const theirs = [join(here, "node_modules/@playwright/test/cli.js"), "test"];
  const shared = `--workers=${workers}`;
  return [
    { program: join(binaries, "jev-qa"), args: [...ours, "--headless", shared], cwd: work, env },
    { program: process.execPath, args: [...theirs, shared], cwd: here, env },
  ];
}

/** One table row. The two take turns to go first, after a round that warms the caches. */
async function row(title, pair, rounds, { key, unit, digits, memory }) {
  console.error(`${title}…`);
  const results = [];
  for (let round = memory ? 1 : 0; round <= rounds; round++) {
    const result = [];
    for (const side of round % 2 ? [0, 1] : [1, 0]) {
      result[side] = (await measure(pair[side], { memory }))[key];
    }
    if (round > 0) results.push(result);
  }
  const figure = (side) => `${median(results.map((both) => both[side])).toFixed(digits)} ${unit}`;
  const ratios = results.map(([ours, theirs]) => theirs / ours);
  const range = [Math.min(...ratios), Math.max(...ratios)].map((ratio) => ratio.toFixed(2));
  const ratio = `${median(ratios).toFixed(2)}x (${range.join(" to ")})`;
  return `| ${title} | ${figure(0)} | ${figure(1)} | ${ratio} |`;
}

async function main() {
  const [greeting] = await once(app.stdout, "data");
  const address = String(greeting).trim().split(" ").at(-1);
  const load = loadavg()[0].toFixed(1);
  const rounds = Number(flags.rounds);
  const time = { key: "seconds", unit: "s", digits: 2, memory: false };
  const size = { key: "treeMb", unit: "MB", digits: 0, memory: true };
  const [one, twenty] = [contenders(address, 1, 1), contenders(address, 20, 2)];
  const lines = [
    "| | jev-qa | Playwright | Playwright / jev-qa |",
    "|---|--:|--:|--:|",
    await row("One contract, whole process", one, rounds, time),
    await row("20 contracts, 2 workers", twenty, rounds, time),
    await row("Peak memory, 20 contracts", twenty, Math.min(rounds, 3), size),
    "",
    "| Contracts, 2 workers | Time each | Peak memory, process tree | Peak memory, jev-qa alone |",
    "|--:|--:|--:|--:|",
  ];
  for (const count of flags.scale.split(",").map(Number)) {
    console.error(`${count} contracts…`);
    const [ours] = contenders(address, count, 2);
    const each = (((await measure(ours)).seconds * 1000) / count).toFixed(0);
    const { treeMb, ownMb } = await measure(ours, { memory: true });
    lines.push(`| ${count} | ${each} ms | ${treeMb.toFixed(0)} MB | ${ownMb.toFixed(0)} MB |`);
  }
  const browser = execFileSync(chrome, ["--version"], { stdio: "pipe" }).toString().trim();
  const peer = JSON.parse(readFileSync(join(here, "node_modules/@playwright/test/package.json")));
  console.log(lines.join("\n"));
  console.log(
    `\n${availableParallelism()} cores of ${cpus()[0].model}, load ${load} at the start; ${browser};` +
      ` @playwright/test ${peer.version} on Node.js ${process.version}; ${rounds} rounds.`,
  );
}

try {
  await main();
} finally {
  app.kill();
  rmSync(work, { recursive: true, force: true });
}
