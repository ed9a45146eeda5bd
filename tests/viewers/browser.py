"""Headless Chromium, driven over a pair of pipes with real mouse and keyboard events."""

import base64
import json
import os
import select
import subprocess
from pathlib import Path

from tests.support import TIMEOUT

# Root cannot have the sandbox. No name resolves, so the browser's own services reach nothing.
FLAGS = (
    "--headless --remote-debugging-pipe --no-sandbox --no-zygote --disable-gpu --no-first-run "
    "--disable-background-networking --disable-component-update --disable-dev-shm-usage "
    "--no-proxy-server"
).split() + ["--host-resolver-rules=MAP * ~NOTFOUND"]


class Browser:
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
        self.call(
            "Emulation.setDeviceMetricsOverride", width=1360, height=1400, deviceScaleFactor=1, mobile=False
        )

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

    def texts(self, selector):
        """The text of each element that the selector matches and that is shown."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.filter(e => e.checkVisibility()).map(e => e.textContent)")

    def text(self, selector):
        return "".join(self.texts(selector))

    def point(self, selector, across=0.5, down=None):
        """Moves the mouse to a fraction of an element's width, and some pixels from its top."""
        box = self.evaluate(
            f"{{ const e = document.querySelector({json.dumps(selector)});"
            "e.scrollIntoView({block: 'nearest'}); e.getBoundingClientRect().toJSON() }"
        )
        at = {"x": box["x"] + across * box["width"], "y": box["y"] + (down or box["height"] / 2)}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **at)
        return at

    def click(self, *where):
        at = self.point(*where)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **at)

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key)

    def type(self, selector, text):
        """Replaces what is in a field."""
        self.click(selector, 0.1)
        self.evaluate("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def prefer(self, scheme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
