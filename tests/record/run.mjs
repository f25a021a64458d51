// Records journeys with real input under Xvfb, and then replays or mutates each contract as it was written.
//
//   node --experimental-websocket tests/record/run.mjs BIN_FOLDER OUT_FOLDER replay|mutate [NAME_PREFIX]...
//
// PORT fixes the apps' port. With SCREENS=1, each screen is kept as screen.xwd. CHROME_FLAGS, such as --force-dark-mode,
// go to the Chrome that records.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { journeys } from "./journeys.mjs";
import { Person, until } from "./person.mjs";
import { startSite } from "./site.mjs";

const [bin, out, mode, ...prefixes] = process.argv.slice(2);
const repository = fileURLToPath(new URL("../..", import.meta.url));
const password = `Pw-${randomUUID().slice(0, 13)}`;
const chrome = process.env.FULL_CHROME ?? "chromium";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

async function end(child) {
  if (child.exitCode === null && child.signalCode === null) await Promise.all([once(child, "exit"), child.kill()]);
}

async function startApp(app, folder) {
  const port = Number(process.env.PORT ?? (await freePort()));
  if (app === "site") return startSite(port, password);
  const [command, ...words] =
    app === "demo"
      ? [resolve(bin, "jev-todo"), "--port", port, "--quiet", "--database", join(folder, "todo.sqlite3")]
      : [join(repository, "examples/real-apps/serve"), app, port];
  const child = spawn(command, words, { stdio: "ignore", env: { ...process.env, APP_PASSWORD: password } });
  const url = `http://127.0.0.1:${port}`;
  await until(`${app} to start`, () => fetch(url).catch(() => null));
  return { url, stop: () => end(child) };
}

/** Returns a Chrome that also opens a debugging port when it has a window, and says which. */
function watchedChrome(folder) {
  const script = `#!/bin/sh
case "$*" in *--headless*) exec "${chrome}" "$@";; esac
for word; do case $word in --user-data-dir=*) echo "\${word#*=}" >"${folder}/profile";; esac; done
exec "${chrome}" "$@" --remote-debugging-port=0 ${process.env.CHROME_FLAGS ?? ""}
`;
  writeFileSync(join(folder, "chrome"), script, { mode: 0o755 });
  return join(folder, "chrome");
}

function debuggingUrl(folder) {
  const read = (path) => (existsSync(path) ? readFileSync(path, "utf8").trim() : "");
  const [port, path] = read(join(read(join(folder, "profile")), "DevToolsActivePort")).split("\n");
  return path && `ws://127.0.0.1:${port}${path}`;
}

async function record(journey, app, display, folder) {
  const flags = ["--base-url", app.url, "--out", "recorded.yaml", "--chrome-executable", watchedChrome(folder)];
  if (journey.login) flags.push("--login", join(repository, journey.login));
  if (journey.policy) {
    writeFileSync(join(folder, "policy.json"), JSON.stringify(journey.policy));
    flags.push("--policy", "policy.json");
  }
  flags.push(journey.ends === "interrupt" ? "--no-replay" : `--${mode}`);
  const env = { ...process.env, DISPLAY: display, APP_PASSWORD: password, WIDGETS_PASSWORD: "widgets-demo" };
  const output = { stdout: "", stderr: "" };
  const start = (words, more) => {
    const child = spawn(resolve(bin, "jev-qa"), words, { cwd: folder, env: { ...env, ...more }, stdio: ["ignore", "pipe", "pipe"] });
    output.stdout = "";
    for (const stream of ["stdout", "stderr"]) child[stream].on("data", (text) => (output[stream] += text));
    return [child, once(child, "close")];
  };
  let [child, closed] = start(["record", journey.url, ...flags]);
  // The writes of the replay come after the contract has been announced.
  let writes;
  child.stderr.on("data", () => output.stderr.includes("contract to review") && (writes ??= app.writes?.slice()));
  let person;
  try {
    person = await Person.at(display, await until("Chrome", () => (assert.equal(child.exitCode, null), debuggingUrl(folder))));
    writeFileSync(join(folder, "notes.txt"), "Some notes\n");
    try {
      await journey.use(person, { password, url: app.url, file: join(folder, "notes.txt") });
    } finally {
      if (process.env.SCREENS) execFileSync("xwd", ["-root", "-silent", "-display", display, "-out", join(folder, "screen.xwd")]);
      output.stderr += `The toolbar said:\n${await person.toolbarText()}\n`;
    }
    if (journey.ends === "interrupt") child.kill("SIGINT");
    else if (journey.ends === "close") await person.xdotool("key", "ctrl+w");
    else await person.command("finish", false);
    await until("the contract", () => child.exitCode !== null || output.stderr.includes("contract to review"));
    await closed;
    if (journey.ends === "interrupt") {
      assert.equal(child.exitCode, 0);
      const words = [mode === "replay" ? "run" : mode, "recorded.yaml", "--policy", "recorded.policy.yaml", "--base-url", app.url, "--headless"];
      [child, closed] = start(words, { QA_PASSWORD: password });
      await closed;
    }
    const result = JSON.parse(output.stdout);
    return { code: child.exitCode, result: result.mutation ?? result, writes, output };
  } catch (error) {
    error.message += `\n${output.stderr}`;
    throw error;
  } finally {
    person?.socket.close();
    await end(child);
    writeFileSync(join(folder, "stderr.txt"), output.stderr);
  }
}

function judge(journey, { code, result, writes, output }, folder) {
  const contract = readFileSync(join(folder, "recorded.yaml"), "utf8");
  const require = (holds, problem) => assert.ok(holds, `${problem}\n${contract}\n${output.stderr}`);
  for (const text of journey.has) require(contract.includes(text), `the contract lacks: ${text}`);
  for (const text of journey.lacks ?? []) require(!contract.includes(text), `the contract has: ${text}`);
  const everything = [contract, readFileSync(join(folder, "recorded.policy.yaml"), "utf8"), output.stdout, output.stderr];
  require(!everything.join().includes(password), "the password was written");
  require(String(journey.writes ?? writes) === String(writes), `the recording wrote: ${writes}`);
  if (mode === "replay") return require(code === 0 && result.verdict === "pass", "the replay did not pass") ?? "replayed";
  require(result.baselines.length === 1 && result.baselines[0].verdict === "pass", "the replay did not pass");
  const caught = result.mutants.filter((mutant) => mutant.outcome === "caught").length;
  require(journey.readsBack === false || caught === result.mutants.length, "a mutant was not caught");
  return `replayed, and caught ${caught} of ${result.mutants.length} mutants`;
}

const xvfb = spawn("Xvfb", ["-displayfd", "1", "-screen", "0", "1680x1050x24", "-nolisten", "tcp"], { stdio: ["ignore", "pipe", "ignore"] });
const display = `:${String(await once(xvfb.stdout, "data")).trim()}`;
const names = Object.keys(journeys).filter((name) => !prefixes.length || prefixes.some((prefix) => name.startsWith(prefix)));
let failures = 0;
for (const name of names) {
  const folder = resolve(out, name);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  let app;
  try {
    app = await startApp(journeys[name].app, folder);
    console.log(`${name}: ${judge(journeys[name], await record(journeys[name], app, display, folder), folder)}`);
  } catch (error) {
    failures++;
    console.log(`${name}: FAILED: ${error.message}`);
  } finally {
    await app?.stop();
  }
}
await end(xvfb);
console.log(`${failures} of ${names.length} journeys failed`);
process.exit(failures || !names.length ? 1 : 0);
