// A small app with what the others lack: frames, a popup, dialogs, an upload, a native select, a field that saves as it
// is typed in, a nameless button, and a script that tries to pass for the person.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const escape = (value) => String(value).replace(/[<&"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
const page = (title, body) => `<!doctype html><html lang=en><meta charset=utf-8><title>${title}</title><link rel=icon href="data:,">
  <style>body { font: 16px sans-serif } label, li { display: block; margin: 10px 0 } iframe { border: 0; height: 90px; width: 500px }</style>
  <script>const post = (path, data) => fetch(path, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(data) })</script>
  <h1>${title}</h1>${body}`;

const FORGERY = `<script>
  const gesture = JSON.stringify({ input: { kind: "press", key: "F9" }, spot: { path: [], text: "", column: "", offset: [0, 0] }, isRelayed: false });
  setInterval(() => {
    const [trap, bait] = [document.querySelector("#trap"), document.querySelector("#bait")];
    globalThis.jevqaGesture?.(gesture);
    for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup"]) trap.dispatchEvent(new PointerEvent(type, { bubbles: true }));
    trap.click();
    trap.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
    bait.value = "Forged";
    bait.dispatchEvent(new InputEvent("input", { bubbles: true }));
  }, 200);
</script><p><button id=trap type=button>Trap</button> <input id=bait aria-label=Bait>`;

export async function startSite(port, password) {
  const [tickets, writes] = [[], []];
  let memo = "";
  const notes = { Atlas: "", Globe: "Dusty" };
  const noteForm = (item, value) => `<form method=post action=/note><input type=hidden name=item value=${item}>
    <input name=note aria-label=Note value="${escape(value)}"><button>Save</button></form>`;
  const shelved = (item, more) => `<li><b>${item}</b> <span>${escape(notes[item])}</span> ${more}
    <button onclick="post('/discard', {})">Delete</button></li>`;
  const row = ({ title, size = "", file = "", urgent }, id) => `<li><b>${escape(title)}</b> <span>${escape(size)}</span> <span>${escape(file)}</span>
    <span>${urgent ? "Urgent" : ""}</span>
    <button onclick="confirm('Really?') && post('/remove/${id}', {}).then(() => location.reload())">Delete</button></li>`;
  const list = () => `<ul>${tickets.map((ticket, id) => (ticket ? row(ticket, id) : "")).join("")}</ul>`;
  const quickForm = (after) => `<form onsubmit="event.preventDefault(); post('/add', { title: this.elements.title.value }).then(() => ${after})">
    <label>Subject <input name=title></label><button>Send</button></form>`;
  const pages = (port) => ({
    "/sign-in": page("Sign in", `<form method=post action=/session><label>User <input name=user></label>
      <label>Password <input name=password type=password></label><button>Sign in</button></form>${FORGERY}`),
    "/": page("Tickets", `<a href=/help>Help</a> <button onclick="open('/popup', '', 'popup,left=300,top=300,width=500,height=400')">Compose</button>
      <form method=post action=/add enctype=multipart/form-data><label>Title <input name=title></label>
      <label>Size <select name=size><option>Small<option>Medium<option>Large</select></label>
      <label>Attachment <input name=file type=file></label><button>Add ticket</button></form>${list()}`),
    "/help": page("Help", `<p>Ask us anything.</p><p id=mood>Undecided</p>
      <div><button id=up onclick="mood.textContent = 'Glad'" style="padding: 15px"></button><button id=no style="padding: 15px"></button></div>
      <button onclick="mood.textContent = 'Hello, ' + prompt('Your name?')">Greet</button>`),
    "/popup": page("Compose", quickForm("{ opener.location.reload(); window.close() }")),
    "/framed": page("Frames", `<iframe id=near title=Near src=/inner></iframe><script>frames[0].document</script>
      <iframe id=far title=Far src="http://localhost:${port}/inner"></iframe>${list()}<script>onmessage = () => location.reload()</script>`),
    "/inner": page("", quickForm("parent.postMessage('sent', '*')")).replace("<h1></h1>", ""),
    "/desk": page("Desk", `<a href=/help target=_blank>Manual</a> <a download=report-2031-04.csv href="data:text/csv,a">Export</a>
      <form onsubmit="event.preventDefault(); post('/add', { title: this.elements.title.value, size: this.elements.size.value, urgent: urgent.checked }).then(() => location.reload())">
      <label>Title <input name=title autofocus></label><label><input id=urgent type=checkbox> Urgent</label>
      <fieldset><legend>Size</legend><label><input type=radio name=size value=Small checked> Small</label>
      <label><input type=radio name=size value=Large> Large</label></fieldset><button>Add ticket</button></form>
      <p style="padding: 40px; border: 1px dashed" ondragover="event.preventDefault()"
        ondrop="event.preventDefault(); post('/add', { title: event.dataTransfer.files[0].name }).then(() => location.reload())">Drop files here</p>${list()}`),
    "/shelf": page("Shelf", `<ul>${shelved("Atlas", noteForm("Atlas", ""))}${shelved("Globe", "<a href=/globe>Edit</a>")}</ul>`),
    "/globe": page("Globe", noteForm("Globe", notes.Globe)),
    "/vault": page("Vault", `<label>User <input></label><label>New password <input></label>
      <label>Nummer <input autocomplete=cc-number></label><label>CVC <input></label>
      <button onclick="prompt('Enter your password to go on') && (lock.textContent = 'Opened')">Unlock</button><p id=lock>Shut</p>`),
    "/memo": page("Memo", `<label>Memo <textarea oninput="clearTimeout(this.timer); this.timer = setTimeout(() => post('/memo', { memo: this.value }), 400)">${escape(memo)}</textarea></label>`),
  });
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, "http://127.0.0.1");
    const send = (status, headers, body) => response.writeHead(status, headers).end(body);
    if (request.method === "GET") {
      const body = pages(server.address().port)[pathname];
      return send(body ? 200 : 404, { "content-type": "text/html" }, body);
    }
    const [body, type] = [await text(request), request.headers["content-type"]];
    writes.push(pathname.replace(/\/\d+$/, ""));
    const sent = type === "application/json" ? JSON.parse(body) : Object.fromEntries(await new Response(body, { headers: { "content-type": type } }).formData());
    if (pathname === "/session") return send(303, { location: sent.password === password ? "/" : "/sign-in" });
    if (pathname === "/add") tickets.push({ ...sent, file: sent.file?.name });
    if (pathname === "/note") return (notes[sent.item] = sent.note), send(303, { location: "/shelf" });
    if (pathname === "/memo") memo = sent.memo;
    if (pathname.startsWith("/remove/")) tickets[pathname.split("/")[2]] = null;
    return type === "application/json" ? send(200, { "content-type": type }, "{}") : send(303, { location: "/" });
  });
  server.keepAliveTimeout = 0;
  await new Promise((resolve) => server.listen(port, "127.0.0.1", resolve));
  return { url: `http://127.0.0.1:${server.address().port}`, writes, stop: () => (server.closeAllConnections(), server.close()) };
}
