// Serves the app, and its lists of records from memory. /api/LIST takes GET (q) and POST, and
// /api/LIST/ID takes PATCH and DELETE. Both need the session's cookie, and a write needs its CSRF token.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

const FILES = { "/app.js": ["dist/app.js", "text/javascript"], "/app.css": ["dist/app.css", "text/css"] };
const PRODUCT = { brand: "", category: [], tags: [], price: 10, stock: 1, status: "Draft", featured: false };

const products = ["Oak", "Pine", "Steel", "Glass", "Wicker"]
  .flatMap((material) => ["chair", "table", "shelf", "lamp", "bench"].map((thing) => `${material} ${thing}`))
  .map((name, i) => ({ ...PRODUCT, id: i + 1, name, price: 20 + ((i * 7) % 25), status: ["Active", "Draft", "Sold out"][i % 3] }));
const lists = new Map(Object.entries({ products, deliveries: [], reviews: [], roles: [], documents: [], stores: [] }));
/** @type {Map<string, string>} Each session's CSRF token. */
const sessions = new Map();
let lastId = products.length;

/**
 * Reads JSON, or a form in which a file stands for its name.
 * @param {import("node:http").IncomingMessage} request
 */
async function readBody(request) {
  const type = request.headers["content-type"] ?? "";
  const body = new Response(await buffer(request), { headers: { "content-type": type } });
  if (!type.startsWith("multipart/")) return body.json();
  return Object.fromEntries([...(await body.formData())].map(([key, value]) => [key, value.name ?? value]));
}

/**
 * @param {import("node:http").IncomingMessage} request
 * @param {URL} url
 * @returns {Promise<[status: number, body?: unknown, headers?: object]>}
 */
async function answer(request, url) {
  const { method, headers } = request;
  const [, , name, id] = url.pathname.split("/");
  if (name === "session" && method === "POST") {
    const { username, password } = await readBody(request);
    if (username !== "tester" || password !== process.env.APP_PASSWORD) return [401, { error: "Wrong username or password" }];
    const session = randomUUID();
    sessions.set(session, randomUUID());
    return [200, { csrf: sessions.get(session) }, { "set-cookie": `shop=${session}; Path=/; HttpOnly; SameSite=Lax` }];
  }
  const csrf = sessions.get(headers.cookie?.match(/\bshop=([\w-]+)/)?.[1]);
  if (!csrf) return [401, { error: "Log in first" }];
  if (method !== "GET" && headers["x-csrf-token"] !== csrf) return [403, { error: "Wrong CSRF token" }];
  if (name === "session") return [200, { csrf }];

  const list = lists.get(name);
  if (list && !id && method === "GET") {
    const query = url.searchParams.get("q")?.toLowerCase() ?? "";
    return [200, { items: list.filter((record) => String(record.name).toLowerCase().includes(query)) }];
  }
  if (list && !id && method === "POST") {
    list.push({ ...(list === products && PRODUCT), ...(await readBody(request)), id: ++lastId });
    return [201, list.at(-1)];
  }
  const record = list?.find((candidate) => candidate.id === Number(id));
  if (record && method === "PATCH") return [200, Object.assign(record, await readBody(request))];
  if (record && method === "DELETE") return [200, list.splice(list.indexOf(record), 1)[0]];
  return [404, { error: "Not found" }];
}

createServer(async (request, response) => {
  const url = new URL(request.url, "http://localhost");
  if (url.pathname.startsWith("/api/")) {
    const [status, body, headers] = await answer(request, url).catch(() => [400, { error: "Malformed body" }]);
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    return;
  }
  const [file, type] = FILES[url.pathname] ?? ["index.html", "text/html"];
  response.writeHead(200, { "content-type": `${type}; charset=utf-8` }).end(readFileSync(new URL(file, import.meta.url)));
}).listen(Number(process.argv[2]), "127.0.0.1");
