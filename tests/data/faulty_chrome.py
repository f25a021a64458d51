"""Stands between jev-qa and Chrome on the debugging pipe, and causes one fault at the nth call.

CHROME is the real browser, FAULT is `KIND N`, and APP is the id of the app's process. Each call's
method is added to the file CALLS. `lag N` is another kind of fault: the news that a POST has paused
comes N ms late, behind later messages, as it can from a busy Chrome.
"""

import json
import os
import signal
import subprocess
import sys
import threading

kind, nth = os.environ["FAULT"].split()
commands, replies = os.fdopen(os.dup(3), "rb", 0), os.fdopen(os.dup(4), "wb")
its_input, to_chrome = os.pipe()
from_chrome, its_output = os.pipe()
for pipe, number in (its_input, 3), (its_output, 4):
    os.dup2(pipe, number)
    os.close(pipe)
chrome = subprocess.Popen([os.environ["CHROME"], *sys.argv[1:]], pass_fds=[3, 4])
os.close(3)
os.close(4)
replying = threading.Lock()


def messages(descriptor):
    rest = b""
    while chunk := os.read(descriptor, 1 << 16):
        *whole, rest = (rest + chunk).split(b"\0")
        yield from whole


def reply(message):
    with replying:
        replies.write(message + b"\0")
        replies.flush()


def is_paused_post(event):
    return event.get("method") == "Fetch.requestPaused" and event["params"]["request"]["method"] == "POST"


def relay_replies():
    for message in messages(from_chrome):
        if kind == "lag" and is_paused_post(json.loads(message)):
            threading.Timer(int(nth) / 1000, reply, [message]).start()
        else:
            reply(message)
    os._exit(0)


threading.Thread(target=relay_replies, daemon=True).start()
with open(os.environ["CALLS"], "a", buffering=1) as calls, os.fdopen(to_chrome, "wb") as onward:
    for number, message in enumerate(messages(commands.fileno()), 1):
        call = json.loads(message)
        print(call["method"], file=calls)
        if kind != "lag" and number == int(nth):
            if kind == "refuse":
                error = {"code": -32000, "message": "Injected fault"}
                reply(json.dumps({"id": call["id"], "error": error}).encode())
                continue
            action, _, victim = kind.partition("-")
            sent = {"kill": signal.SIGKILL, "freeze": signal.SIGSTOP}[action]
            # jev-qa gave this process a group of its own, which Chrome's processes share.
            os.kill(int(os.environ["APP"]) if victim == "app" else 0, sent)
        onward.write(message + b"\0")
        onward.flush()
