"""Headless Firefox, driven through WebDriver BiDi on the loopback interface."""

import base64
import json
import os
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import websocket

from tests.support import TIMEOUT
from tests.viewers.page import HEIGHT, WIDTH, Page

LOOPBACK = "127.0.0.1"
# WebDriver's characters for the keys that have none.
KEYS = {
    "Tab": "\ue004",
    "Enter": "\ue006",
    "Escape": "\ue00c",
    "End": "\ue010",
    "Home": "\ue011",
    "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}


def preferences(proxy_port, scheme):
    """No name resolves, and the only way out is a proxy that refuses every connection."""
    return {
        "network.dns.disabled": True,
        "network.trr.mode": 5,
        "network.proxy.type": 1,
        "network.proxy.socks": LOOPBACK,
        "network.proxy.socks_port": proxy_port,
        "network.proxy.socks5_remote_dns": True,
        "network.proxy.failover_direct": False,
        "network.proxy.allow_bypass": False,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "layout.css.prefers-color-scheme.content-override": ["dark", "light"].index(scheme),
        # Back then loads the page again, which is the harder case for it.
        "browser.sessionhistory.max_total_viewers": 0,
    }


class Firefox(Page):
    def __init__(self, directory, scheme="light"):
        """BiDi cannot change the colour scheme, so it is chosen here."""
        self.events, self.calls = [], 0
        with ExitStack() as stack:
            # It keeps the proxy's port from others, and never listens.
            proxy = stack.enter_context(socket.socket())
            proxy.bind((LOOPBACK, 0))
            settings = preferences(proxy.getsockname()[1], scheme).items()
            Path(directory, "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in settings))
            self.process = subprocess.Popen(
                ["firefox-esr", "--headless", "--no-remote", "--profile", directory, "--remote-debugging-port=0"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                # With this variable, Firefox dies before it would connect to another machine.
                env={**os.environ, "HOME": str(directory), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
            )
            stack.enter_context(self.process)
            stack.callback(self.process.kill)
            self.connect(Path(directory, "WebDriverBiDiServer.json"))
            stack.callback(self.socket.shutdown)
            self.call("session.new", capabilities={})
            self.context = self.call("browsingContext.create", type="tab")["context"]
            events = ["log.entryAdded", "network.beforeRequestSent", "browsingContext.load"]
            self.call("session.subscribe", events=events, contexts=[self.context])
            self.resize()
            self.cleanup = stack.pop_all()

    def connect(self, announcement):
        deadline = time.monotonic() + TIMEOUT
        while not (announcement.exists() and announcement.read_text().rstrip().endswith("}")):
            assert self.process.poll() is None, "firefox has gone"
            assert time.monotonic() < deadline, "firefox hangs"
            time.sleep(0.05)
        address = LOOPBACK, json.loads(announcement.read_text())["ws_port"]
        # Given a socket, the library uses no proxy that the environment names.
        self.socket = websocket.create_connection(
            "ws://%s:%d/session" % address, socket=socket.create_connection(address, TIMEOUT), suppress_origin=True
        )

    def close(self):
        with self.cleanup:
            self.call("browser.close")
            self.process.wait(TIMEOUT)

    def receive(self):
        message = json.loads(self.socket.recv())
        if message["type"] == "event":
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        self.socket.send(json.dumps({"id": self.calls, "method": method, "params": params}))
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert message["type"] == "success", message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path):
        self.events = []
        self.call("browsingContext.navigate", context=self.context, url=Path(path).as_uri(), wait="complete")

    def back(self):
        self.events = []
        self.call("browsingContext.traverseHistory", context=self.context, delta=-1)
        while not self.seen("browsingContext.load"):
            self.receive()

    def evaluate(self, expression):
        target = {"context": self.context}
        reply = self.call("script.evaluate", expression=expression, target=target, awaitPromise=True)
        assert reply["type"] == "success", reply
        return plain(reply["result"])

    def act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.call("input.performActions", context=self.context, actions=[source])

    def mouse(self, x, y, click=False):
        buttons = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp") if click]
        self.act("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)}, *buttons])

    def press(self, key):
        self.insert(KEYS.get(key, key))

    def insert(self, text):
        self.act("key", [{"type": kind, "value": letter} for letter in text for kind in ("keyDown", "keyUp")])

    def resize(self, width=WIDTH, height=HEIGHT):
        self.call("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": height})
        self.settle()

    def fetched(self):
        return [event["request"]["url"] for event in self.seen("network.beforeRequestSent")]

    def errors(self):
        return [entry for entry in self.seen("log.entryAdded") if entry["level"] == "error"]

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("browsingContext.captureScreenshot", context=self.context)["data"]))


def plain(remote):
    """A value as BiDi describes it, as JSON would have it."""
    value = remote.get("value")
    if remote["type"] == "array":
        return [plain(item) for item in value]
    if remote["type"] == "object":
        return {name: plain(item) for name, item in value}
    return float(value) if remote["type"] == "number" and isinstance(value, str) else value
