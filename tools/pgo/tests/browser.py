#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""browser.py PAGE STEP...: drives headless Chromium with real mouse and key events.

Each STEP prints one line, or none:
    click:NAME  hover:NAME  type:TEXT  key:KEY  size:WIDTHxHEIGHT  shot:FILE
    width:NAME  the widest frame of that name, as a percentage of the graph
    eval:JS
Any error in the page, dialog or request for another resource fails the run.
"""

import base64
import json
import os
import pathlib
import signal
import subprocess
import sys
import tempfile
from typing import Any

TIMEOUT_SECONDS = 600


class Browser:
    def __init__(self, folder: str) -> None:
        # The browser reads commands from descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh",
             "chromium", "--headless", "--no-sandbox", "--disable-gpu",
             "--disable-background-networking", "--disable-component-update",
             "--host-resolver-rules=MAP * ~NOTFOUND", "--no-first-run",
             "--remote-debugging-pipe", f"--user-data-dir={folder}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self.unread = b""
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        self.calls = 0

    def receive(self) -> dict[str, Any]:
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            if not more:
                sys.exit("Chromium has gone")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if message.get("method") in ("Runtime.exceptionThrown", "Log.entryAdded",
                                     "Page.javascriptDialogOpening"):
            sys.exit(f"the page misbehaved: {message}")
        self.events.append(message)
        return message

    def call(self, method: str, **params: Any) -> dict[str, Any]:
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (answer := self.receive()).get("id") != self.calls:
            pass
        if "error" in answer or "exceptionDetails" in answer["result"]:
            sys.exit(f"{method}: {answer}")
        return answer["result"]

    def seen(self, method: str) -> int:
        return sum(event.get("method") == method for event in self.events)

    def open(self, page: str) -> None:
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.size("1000x600")
        self.events.clear()
        self.call("Page.navigate", url=pathlib.Path(page).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def eval(self, script: str) -> Any:
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        return result["result"].get("value")

    def box(self, name: str) -> dict[str, float]:
        return self.eval(f"""[...document.querySelectorAll(".frame, button")]
            .filter(element => element.textContent === {json.dumps(name)})
            .map(element => element.getBoundingClientRect().toJSON())
            .sort((a, b) => b.width - a.width)[0]""") or {"width": 0}

    def width(self, name: str) -> int:
        return round(100 * self.box(name)["width"] / self.box("all")["width"])

    def mouse(self, name: str, *kinds: str) -> None:
        box = self.box(name)
        for kind in kinds:
            self.call("Input.dispatchMouseEvent", type=kind, clickCount=1,
                      button="none" if kind == "mouseMoved" else "left",
                      x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2)

    def hover(self, name: str) -> None:
        self.mouse(name, "mouseMoved")

    def click(self, name: str) -> None:
        self.mouse(name, "mouseMoved", "mousePressed", "mouseReleased")

    def key(self, key: str) -> None:
        for kind in "keyDown", "keyUp":
            self.call("Input.dispatchKeyEvent", type=kind, key=key)

    def type(self, text: str) -> None:
        self.call("Input.insertText", text=text)

    def size(self, size: str) -> None:
        width, height = map(int, size.split("x"))
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def shot(self, path: str) -> None:
        image = self.call("Page.captureScreenshot")["data"]
        pathlib.Path(path).write_bytes(base64.b64decode(image))


def main(page: str, *steps: str) -> None:
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("Chromium does not answer"))
    signal.alarm(TIMEOUT_SECONDS)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        browser = Browser(folder)
        try:
            browser.open(page)
            for step in steps:
                action, argument = step.split(":", 1)
                result = getattr(browser, action)(argument)
                if result is not None:
                    print(result)
            if browser.seen("Network.requestWillBeSent") != 1:
                sys.exit("the page is not self-contained")
        finally:
            os.killpg(browser.process.pid, signal.SIGKILL)
            browser.process.wait()


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
