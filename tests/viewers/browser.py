"""Headless Chromium, driven over a pair of pipes with real mouse and keyboard events."""

import base64
import json
import os
import select
import subprocess
from pathlib import Path

from tests.support import TIMEOUT
from tests.viewers.page import HEIGHT, WIDTH, Page

# Root cannot have the sandbox. No name resolves, so the browser's own services reach nothing.
FLAGS = (
    "--headless --remote-debugging-pipe --no-sandbox --no-zygote --disable-gpu --no-first-run "
    "--disable-background-networking --disable-component-update --disable-dev-shm-usage "
    "--no-proxy-server"
).split() + ["--host-resolver-rules=MAP * ~NOTFOUND"]
# Chromium acts on these keys, beyond telling the page of them, only if it is given their codes.
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser(Page):
    def __init__(self, directory):
        # Chromium wants its pipes as descriptors 3 and 4.
        launch = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh"]
        self.process = subprocess.Popen(
            [*launch, *FLAGS, f"--user-data-dir={directory}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "HOME": str(directory)},
        )
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.resize()

    def close(self):
        self.session = {}
        try:
            self.call("Browser.close")
            self.process.communicate(timeout=TIMEOUT)
        finally:
            self.process.kill()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIMEOUT)[0], "chromium hangs"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "chromium has gone"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in message, message
        return message["result"]

    def seen(self, *methods):
        """The events of these kinds since the page was opened."""
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, path):
        self.events = []
        self.call("Page.navigate", url=Path(path).as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def back(self):
        history = self.call("Page.getNavigationHistory")
        self.events = []
        self.call("Page.navigateToHistoryEntry", entryId=history["entries"][history["currentIndex"] - 1]["id"])
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def mouse(self, x, y, click=False):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        for kind in ("mousePressed", "mouseReleased") if click else ():
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, x=x, y=y)

    def press(self, key):
        text = "\r" if key == "Enter" else key if len(key) == 1 else ""
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text, windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def insert(self, text):
        self.call("Input.insertText", text=text)

    def resize(self, width=WIDTH, height=HEIGHT):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.settle()

    def prefer(self, scheme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.settle()

    def fetched(self):
        return [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]

    def errors(self):
        logged = [event for event in self.seen("Log.entryAdded") if event["entry"]["level"] == "error"]
        return self.seen("Runtime.exceptionThrown") + logged

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
