"""Perfetto's own trace processor, which answers SQL about a trace. Its web build runs in Chromium."""

import base64
import json
import struct
import subprocess
import unittest
from pathlib import Path

from tests.support import ROOT
from tests.traces import fields, varint
from tests.viewers.browser import Browser

APPEND, FINALIZE, QUERY, RESET = 1, 2, 3, 11

# The engine is a worker that asks for its WebAssembly by name, and then talks over a message port.
START = """(async () => {
  const boot = `onmessage = ({ data: [script, code] }) => {
    const reader = new FileReaderSync();
    self.XMLHttpRequest = class { open() {} send() { this.response = reader.readAsArrayBuffer(code); } };
    (0, eval)(reader.readAsText(script));
  };`;
  const worker = new Worker(URL.createObjectURL(new Blob([boot])));
  worker.postMessage([...document.querySelector("input").files]);
  const channel = new MessageChannel(), replies = [];
  let wake = () => {};
  worker.postMessage(channel.port1, [channel.port1]);
  worker.onerror = (error) => wake(replies.push(error));
  channel.port2.onmessage = (message) => wake(replies.push(message.data));
  window.send = (text) => channel.port2.postMessage(Uint8Array.fromBase64(text));
  window.receive = async () => {
    if (!replies.length) await new Promise((done) => (wake = done));
    const reply = replies.shift();
    if (reply instanceof Event) throw new Error(reply.message);
    return reply.toBase64();
  };
})()"""


def packed(number):
    return bytes([number & 0x7F | 0x80]) + packed(number >> 7) if number > 0x7F else bytes([number])


def field(number, value):
    if isinstance(value, int):
        return packed(number << 3) + packed(value)
    return packed(number << 3 | 2) + packed(len(value)) + value


def cells(batch):
    numbers, at = b"".join(batch[2]), 0
    floats = struct.iter_unpack("<d", b"".join(batch[3]))
    texts = iter(b"".join(batch[5]).decode().split("\0"))
    for kind in b"".join(batch[1]):
        if kind == 2:
            number, at = varint(numbers, at)
            yield number - (number >> 63 << 64)
        else:
            yield next(floats)[0] if kind == 3 else next(texts) if kind == 4 else None


class TraceProcessor:
    def __init__(self, directory):
        build = subprocess.check_output([ROOT / "tests" / "fetch-perfetto"], text=True).strip()
        if not build:
            raise unittest.SkipTest("Perfetto's trace processor is fetched with micromamba")
        page = Path(directory) / "perfetto.html"
        page.write_text("<input type=file multiple>")
        self.browser, self.unread, self.calls = Browser(directory), b"", 0
        self.browser.open(page)
        chooser = self.browser.call("Runtime.evaluate", expression='document.querySelector("input")')
        files = [f"{build}/engine_bundle.js", f"{build}/trace_processor.wasm"]
        self.browser.call("DOM.setFileInputFiles", files=files, objectId=chooser["result"]["objectId"])
        self.browser.evaluate(START)

    def close(self):
        self.browser.close()

    def send(self, method, arguments=b""):
        self.calls += 1
        request = field(1, field(1, self.calls) + field(2, method) + arguments)
        self.browser.evaluate(f"send({json.dumps(base64.b64encode(request).decode())})")

    def receive(self):
        while True:
            size, start = varint(self.unread, 1) if len(self.unread) > 4 else (1, len(self.unread))
            if len(self.unread) >= start + size:
                reply, self.unread = fields(self.unread[start : start + size]), self.unread[start + size :]
                assert not reply[5], reply[5]
                return reply
            self.unread += base64.b64decode(self.browser.evaluate("receive()"))

    def load(self, data):
        """Replaces the trace."""
        self.send(RESET)
        self.receive()
        self.send(APPEND, field(101, data))
        error = fields(b"".join(self.receive()[201]))[2]
        assert not error, error
        self.send(FINALIZE)
        self.receive()

    def rows(self, sql):
        self.send(QUERY, field(103, field(1, sql.encode())))
        found, width = [], 0
        while True:
            result = fields(self.receive()[203][0])
            assert not result[2], result[2]
            width = width or len(result[1])
            for batch in map(fields, result[3]):
                found += cells(batch)
                if any(batch[6]):
                    return [tuple(found[i : i + width]) for i in range(0, len(found), width)]
