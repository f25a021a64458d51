// The widgets app's server: a JSON store in memory, on the given loopback port or a free one. It
// prints its address, and then a line for each change that the store is asked for.
//
// Every path under /api but /api/login needs a bearer token. /api/LIST takes GET (page, size, q,
// sort, order, status) and POST, and /api/LIST/ID takes GET, PATCH and DELETE.
// Every other path is the app's page.

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const BUNDLE = readFileSync(new URL("../dist/widgets.js", import.meta.url));
const PAGE = `<!doctype html><html lang=en><title>Widgets</title><link rel=icon href="data:,">
  <body style="font-family:sans-serif"><div id=root></div><script src=/app.js></script>`;
const LATENCY = 60;

const firstNames = ["Ada", "Ben", "Cleo", "Dev", "Eli", "Fay", "Gus", "Hana"];
const lastNames = ["Archer", "Brook", "Cole", "Dunn", "East", "Frost", "Grey"];
const names = lastNames.flatMap((last) => firstNames.map((first) => `${first} ${last}`));
const cities = ["Bergen", "Berlin", "Bern", "Lisbon", "London", "Oslo", "Paris", "Porto"];
const emptyLists = ["profiles", "settings", "picks", "notes", "snippets", "orderings", "moves", "codes", "events"];
const lists = new Map([
  ["people", names.map((name, i) => ({ id: i + 1, name, role: ["Viewer", "Editor", "Admin"][i % 3], city: "Oslo" }))],
  [
    "orders",
    names
      .slice(0, 45)
      .map((customer, i) => ({ id: i + 1, customer, status: ["Open", "Paid", "Shipped"][i % 3], quantity: i + 1 })),
  ],
  ["cities", cities.map((name, i) => ({ id: i + 1, name }))],
  ...emptyLists.map((name) => [name, []]),
]);
const tokens = new Set();
let nextId = 1000;

function logIn({ email, password }) {
  if (email !== "qa@example.test" || password !== "widgets-demo") return [401, { error: "Wrong email or password" }];
  const token = randomUUID();
  tokens.add(token);
  return [200, { token }];
}

function onePage(list, { q = "", status, sort, order, page, size }) {
  const items = list.filter(
    (item) => JSON.stringify(item).toLowerCase().includes(q.toLowerCase()) && (!status || item.status === status),
  );
  if (sort) items.sort((a, b) => (a[sort] > b[sort] ? 1 : -1) * (order === "desc" ? -1 : 1));
  const [number, length] = [Number(page) || 1, Number(size) || 10];
  return { items: items.slice((number - 1) * length, number * length), total: items.length, page: number };
}

/** The status and the body of the answer. */
function answerApi({ method, headers }, url, body) {
  const [, , name, id] = url.pathname.split("/");
  if (name === "login") return logIn(body);
  if (!tokens.has(headers.authorization?.slice("Bearer ".length))) return [401, { error: "Sign in" }];
  const list = lists.get(name);
  if (!list) return [404, { error: "No such list" }];
  if (method !== "GET") console.log(`${method} ${url.pathname}`);
  if (!id && method === "GET") return [200, onePage(list, Object.fromEntries(url.searchParams))];
  if (!id && method === "POST") {
    if (name === "codes" && body.code !== "482913") return [422, { error: "That code is wrong" }];
    list.unshift({ ...body, id: nextId++ });
    return [201, list[0]];
  }
  const index = list.findIndex((item) => String(item.id) === id);
  if (index < 0) return [404, { error: "Not found" }];
  if (method === "DELETE") {
    list.splice(index, 1);
    return [204];
  }
  return [200, method === "PATCH" ? Object.assign(list[index], body) : list[index]];
}

const server = createServer(async (request, response) => {
  const url = new URL(request.url, "http://127.0.0.1");
  const send = (status, type, body) =>
    response.writeHead(status, { "content-type": `${type}; charset=utf-8` }).end(body);
  if (url.pathname === "/app.js") return send(200, "text/javascript", BUNDLE);
  if (!url.pathname.startsWith("/api/")) return send(200, "text/html", PAGE);
  const [status, body] = answerApi(request, url, JSON.parse((await text(request)) || "{}"));
  await sleep(LATENCY);
  send(status, "application/json", JSON.stringify(body));
});
// Chrome sends a write again if the server closes an idle connection at that moment.
server.keepAliveTimeout = 0;
server.listen(Number(process.argv[2] ?? 0), "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
