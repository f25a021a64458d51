// Serves each trial's page with the probe, and collects what the probe reports.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";

import { selectorsOf } from "./judge.mjs";

const PROBE = readFileSync(new URL("probe.js", import.meta.url), "utf8");
const ICON = '<svg xmlns="http://www.w3.org/2000/svg" width="18" height="18"><circle cx="9" cy="9" r="8"/></svg>';

/** @param {import("./judge.mjs").Trial} trial */
function pageOf({ id, file, example, removal }) {
  const settings = JSON.stringify({ id, selectors: selectorsOf(example), remove: removal ? example.remove : null });
  const attribute = settings.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
  return `${readFileSync(file, "utf8")}<script data-trial="${attribute}">${PROBE}</script>`;
}

/**
 * Listens on loopback, and fills in each trial's `seen`.
 * @param {import("./judge.mjs").Trial[]} trials Each at the index of its `id`.
 */
export async function serve(trials) {
  const server = createServer({ maxHeaderSize: 2 ** 20 }, (request, response) => {
    const { pathname, search } = new URL(request.url, "http://127.0.0.1");
    const [, route, id] = pathname.split("/");
    const trial = trials[Number(id)];
    const answer = (type, body) => response.writeHead(200, { "content-type": type }).end(body);
    if (route === "icons") return answer("image/svg+xml", ICON);
    if (route === "page" && trial) return answer("text/html; charset=utf-8", pageOf(trial));
    if (route === "report" && trial) {
      const { events = [], ...rest } = JSON.parse(decodeURIComponent(search.slice(1)));
      Object.assign(trial.seen, rest).events.push(...events);
    }
    response.writeHead(204, { "cache-control": "no-store" }).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}
