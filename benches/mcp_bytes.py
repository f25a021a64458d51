"""Takes the same journeys through `jev-qa mcp` and Playwright MCP, and prints a Markdown table.

Start it through scripts/bench-mcp. docs/performance.md gives the method.
"""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from mcp import ClientSession, StdioServerParameters, stdio_client

ROOT = Path(__file__).resolve().parent.parent
BINARIES = Path(os.environ["JEV_QA_BIN_DIR"])
CHROME = os.environ["JEV_QA_CHROME_EXECUTABLE"]
PLAYWRIGHT = ROOT / "benches/node_modules/@playwright/mcp"
PASSWORD = "a-password-for-one-run"
NAME = "qa-{{run_id}}"


@dataclass
class Step:
    """Fills the fields, and clicks the control with this role and name."""

    role: str
    name: str
    fields: dict = field(default_factory=dict)
    # `saved` or `deleted`, if the step writes.
    proof: str = ""


DJANGO = [
    Step("button", "Log in", {"Username:": "admin", "Password:": PASSWORD}),
    Step("link", "Groups"),
    Step("link", "Add group"),
    Step("button", "Save", {"Name:": NAME}, "saved"),
    Step("link", NAME),
    Step("link", "Delete"),
    Step("button", "Yes, I’m sure", proof="deleted"),
]
TODOS = [
    Step("button", "Create todo", {"Todo title": NAME}, "saved"),
    Step("button", f"Delete {NAME}", proof="deleted"),
]


def require(condition, text):
    if not condition:
        raise RuntimeError(f"the journey went wrong:\n{text}")


@contextmanager
def app(command, folder):
    """Yields the address of the app that `command(port)` starts."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    env = {**os.environ, "APP_PASSWORD": PASSWORD}
    with subprocess.Popen(command(str(port)), cwd=folder, env=env, **quiet) as process:
        try:
            while True:
                require(process.poll() is None, "the app has ended")
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


@contextmanager
def django(folder):
    with app(lambda port: [ROOT / "examples/real-apps/serve", "django", port], folder) as url:
        yield f"{url}/admin/"


@contextmanager
def twenty_todos(folder):
    with app(lambda port: [BINARIES / "jev-todo", "--quiet", "--port", port], folder) as url:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for number in range(20):
            direct.open(f"{url}/api/todos", json.dumps({"title": f"Errand {number}"}).encode()).close()
        yield f"{url}/"


class Client:
    def __init__(self, session, folder):
        self.session, self.folder = session, Path(folder)
        self.calls = self.reply_bytes = self.file_bytes = self.tool_bytes = 0

    async def call(self, tool, **arguments):
        result = await self.session.call_tool(tool, arguments)
        text = "".join(block.text for block in result.content)
        if "--verbose" in sys.argv:
            print(f"> {tool} {json.dumps(arguments)}\n{text}", file=sys.stderr)
        require(not result.is_error, text)
        self.calls += 1
        self.reply_bytes += len(text.encode())
        return text

    def read(self, path):
        text = (self.folder / path).read_text()
        self.calls += 1
        self.file_bytes += len(text.encode())
        return text


@asynccontextmanager
async def connect(folder, program, *arguments):
    env = {"PATH": os.environ["PATH"], "HOME": folder, "JEV_QA_CHROME_EXECUTABLE": CHROME}
    env["QA_PASSWORD"] = PASSWORD
    server = StdioServerParameters(command=str(program), args=list(map(str, arguments)), env=env, cwd=folder)
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        client = Client(session, folder)
        tools = [[tool.name, tool.description, tool.input_schema] for tool in (await session.list_tools()).tools]
        client.tool_bytes = len(json.dumps(tools, separators=(",", ":"), ensure_ascii=False).encode())
        yield client


async def with_jev_qa(folder, url, steps):
    origin = "/".join(url.split("/")[:3])
    subprocess.run([BINARIES / "jev-qa", "init", "--allow-origin", origin], cwd=folder, check=True, capture_output=True)
    async with connect(folder, BINARIES / "jev-qa", "mcp") as client:
        seen = await client.call("open", url=url)
        run_id = re.search(r"run id: ([\w-]+)", seen)[1]
        for step in steps:
            # An agent can name only what a reply has shown it.
            words = re.findall(r"[\w-]+", step.name.replace("{{run_id}}", run_id))
            require(all(word.lower() in seen.lower() for word in words), f"{step.name} is not in:\n{seen}")
            goal = ("Fill in the form and click" if step.fields else "Click") + f' the "{step.name}" {step.role}'
            reply = await client.call("act", goal=goal, fixtures=step.fields)
            require(reply.startswith("verdict: done"), reply)
            seen += reply
            if step.proof:
                check = {"kind": "saved"} if step.proof == "saved" else {"kind": "deleted", "text": NAME}
                reply = await client.call("check", assertions=[check])
                require(reply.startswith("verdict: pass"), reply)
        await client.call("save", path="jevqa/scenarios/journey.yaml")
        await client.call("close")
    subprocess.run([BINARIES / "jev-qa", "run", "--headless"], cwd=folder, check=True, capture_output=True,
                   env={**os.environ, "QA_PASSWORD": PASSWORD})
    return client


async def with_playwright(folder, url, steps, searches):
    """With `searches`, the agent knows each label beforehand, and never reads a whole page."""
    flags = ["--headless", "--isolated", "--no-sandbox", "--viewport-size", "1280x900", "--executable-path", CHROME]
    async with connect(folder, "node", PLAYWRIGHT / "cli.js", *flags) as client:
        run_id = str(uuid.uuid4())
        fill_in = lambda text: text.replace("{{run_id}}", run_id)
        snapshot = {}

        async def act(tool, **arguments):
            link = re.search(r"\[Snapshot\]\((.+)\)", await client.call(tool, **arguments))
            if link:
                snapshot.update(path=link[1], text=None)

        async def find(text):
            if searches:
                return await client.call("browser_find", text=text)
            snapshot["text"] = snapshot["text"] or client.read(snapshot["path"])
            return snapshot["text"]

        async def ref(role, name):
            control = f'{role} "{fill_in(name)}"'
            page = await find(control)
            found = re.search(re.escape(control) + r".*?\[ref=(\w+)\]", page)
            require(found, f"{control} is not in:\n{page}")
            return found[1]

        await act("browser_navigate", url=url)
        for step in steps:
            fields = [
                {"name": name, "type": "textbox", "target": await ref("textbox", name), "value": fill_in(text)}
                for name, text in step.fields.items()
            ]
            target = await ref(step.role, step.name)
            if fields:
                await act("browser_fill_form", fields=fields)
            await act("browser_click", target=target)
            # It takes no fresh look, so it proves less than `saved` and `deleted` do, for fewer bytes.
            if step.proof:
                rows = [line for line in (await find(fill_in(NAME))).splitlines() if re.match(r"\s*- (link|button)", line)]
                require(any(fill_in(NAME) in row for row in rows) == (step.proof == "saved"), "\n".join(rows))
        await client.call("browser_close")
    return client


async def main():
    contenders = [
        ("jev-qa", with_jev_qa),
        ("Playwright MCP, reading each page", lambda *given: with_playwright(*given, searches=False)),
        ("Playwright MCP, searching for known labels", lambda *given: with_playwright(*given, searches=True)),
    ]
    print("| Journey | Server | Calls | Bytes in replies | Bytes in files | All bytes | Times jev-qa's |")
    print("|---|---|--:|--:|--:|--:|--:|")
    lists = {}
    for journey, serve, steps in [("Django's admin", django, DJANGO), ("20 todos", twenty_todos, TODOS)]:
        ours = None
        for name, take in contenders:
            with tempfile.TemporaryDirectory() as folder, serve(folder) as url:
                client = await take(folder, url, steps)
            total = client.reply_bytes + client.file_bytes
            ours = ours or total
            lists[name.split(",")[0]] = client.tool_bytes
            figures = f"{client.calls} | {client.reply_bytes:,} | {client.file_bytes:,} | {total:,} | {total / ours:.1f}"
            print(f"| {journey} | {name} | {figures} |", flush=True)
    version = json.loads((PLAYWRIGHT / "package.json").read_text())["version"]
    browser = subprocess.run([CHROME, "--version"], capture_output=True, text=True).stdout.strip()
    sizes = ", ".join(f"{name} {size:,}" for name, size in lists.items())
    print(f"\nBytes in the list of tools: {sizes}. @playwright/mcp {version}; {browser}.")


asyncio.run(main())
