// Times one observation of a long table, beside Chrome's full accessibility tree of the same page.
// Start it through scripts/bench-page.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { chromium } from "@playwright/test";

import { median } from "./measure.mjs";

const ROUNDS = 5;
const ELEMENTS_IN_A_ROW = 10;
const policy = join(dirname(fileURLToPath(import.meta.url)), "../examples/suite/policy.yaml");

const row = (_, number) =>
  `<tr><td>Member ${number}<td><span>member${number}@example.test</span><td><b>Active</b>` +
  `<td><a href="/members/${number}">Open</a><td><button>Delete</button>`;
const server = createServer((request, response) => {
  const length = Number(request.url.slice(1)) / ELEMENTS_IN_A_ROW || 0;
  response.setHeader("content-type", "text/html");
  response.end(`<!doctype html><h1>Members</h1><table>${Array.from({ length }, row).join("")}</table>`);
});
await once(server.listen(0, "127.0.0.1"), "listening");
const origin = `http://127.0.0.1:${server.address().port}`;

async function observe(url) {
  const program = join(process.env.JEV_QA_BIN_DIR, "jev-qa");
  const flags = ["inspect", url, "--policy", policy, "--base-url", origin, "--headless", "-v"];
  const { stderr } = await promisify(execFile)(program, flags, { maxBuffer: Infinity });
  return Number(/observed .*ms=(\d+)/.exec(stderr)[1]);
}

async function fullTree(url) {
  const browser = await chromium.launch({ executablePath: process.env.JEV_QA_CHROME_EXECUTABLE });
  const page = await browser.newPage();
  await page.goto(url);
  const session = await page.context().newCDPSession(page);
  const began = performance.now();
  await session.send("Accessibility.getFullAXTree");
  const time = performance.now() - began;
  await browser.close();
  return time;
}

console.log("| Elements | One observation | Full accessibility tree | Ratio |\n|--:|--:|--:|--:|");
for (const elements of [2000, 20000, 40000]) {
  const [ours, theirs] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    ours.push(await observe(`${origin}/${elements}`));
    theirs.push(await fullTree(`${origin}/${elements}`));
  }
  const [one, other] = [median(ours), median(theirs)];
  const cells = [elements.toLocaleString("en"), `${one} ms`, `${other.toFixed(0)} ms`, `${(other / one).toFixed(1)}x`];
  console.log(`| ${cells.join(" | ")} |`);
}
server.close();
