// Serves one page of Shoelace controls, and keeps what it posts.
import { createReadStream } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const LIBRARY = new URL("node_modules/@shoelace-style/shoelace/cdn/", import.meta.url);
const TYPES = { js: "text/javascript", css: "text/css", svg: "image/svg+xml", html: "text/html" };
const profiles = [];

createServer(async (request, response) => {
  const path = new URL(request.url, "http://localhost").pathname;
  if (path === "/profiles") {
    if (request.method === "POST") profiles.push(await json(request));
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify(profiles));
    return;
  }
  const file = path === "/" ? new URL("index.html", import.meta.url) : new URL(`.${path}`, LIBRARY);
  response.setHeader("content-type", TYPES[file.pathname.split(".").pop()] ?? "text/plain");
  createReadStream(file)
    .on("error", () => response.writeHead(404).end())
    .pipe(response);
}).listen(Number(process.argv[2]), "127.0.0.1");
