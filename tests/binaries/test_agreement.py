"""Addresses drawn at random from real programs get the names that other tools give, or a reason.

They reach lockstat as the user frames of a perf.data file, so as places in a mapping, and the other
tool is asked about the `address` that lockstat prints. Each test prints its counts.
"""

import json
import os
import random
import re
import shutil
from collections import Counter
from pathlib import Path

from tests.binaries.support import fetched, go_build, go_roots, run
from tests.cli import perf_data as perf
from tests.cli.perf_data import WAITER, PerfCase, Recording
from tests.live.test_user_symbols import build_id
from tests.support import LOCKSTAT

ADDRESSES = 100_000
BASE = 0x7F0000000000
# With what is inlined into them, this many frames fit in a stack.
FRAMES = 3
MAX_INLINED = 32


def text_section(path):
    """Its address, file offset and size."""
    return [int(n, 16) for n in re.search(r" \.text +\w+ +(\w+) (\w+) (\w+)", run("readelf", "-SW", path)).groups()]


def function_symbols(path):
    """The names that each start address has, mangled, and each name's starts."""
    starts = {}
    for flags in [], ["-D"]:
        for line in run("llvm-nm", "--defined-only", "--quiet", *flags, path).splitlines():
            value, _, name = line.split(" ", 2)
            starts.setdefault(name.split("@")[0], set()).add(int(value, 16))
    return starts


class Agreement(PerfCase):
    program = LOCKSTAT

    def named(self, path, *options):
        """For each address: lockstat's frames, the inlined ones first."""
        start, offset, size = text_section(path)
        places = random.Random(1).sample(range(size), ADDRESSES)
        status, recording = path.stat(), Recording()
        for event in recording.events:
            event.flags &= ~perf.NO_USER_CALLCHAIN
        identity = os.major(status.st_dev), os.minor(status.st_dev), status.st_ino
        recording.mmap(BASE, status.st_size, 0, path, WAITER, identity=identity)
        for n in range(0, ADDRESSES, FRAMES):
            # All but the first frame are return addresses, one past what is looked up.
            frames = [BASE + offset + place + (i > 0) for i, place in enumerate(places[n : n + FRAMES])]
            recording.wait(n * 10, n * 10 + 5, user_frames=frames)
        profile = self.read(recording, "--user-stacks", "--lines", "--max-stack", 110, *options)
        found = {}
        for stack in profile["entries"][0]["stacks"]:
            for frame in stack["frames"]:
                if not frame["kernel"]:
                    found.setdefault(int(frame["address"], 16), []).append(frame)
        self.assertEqual(found.keys(), {start + place for place in places})
        return found

    def ask_llvm(self, path, addresses, *options):
        question = "".join(f"{address:#x}\n" for address in addresses)
        words = "llvm-symbolizer", "--output-style=JSON", "--no-debuginfod", f"--obj={path}", *options
        return [json.loads(line)["Symbol"] for line in run(*words, input=question).splitlines()]

    def judge(self, name, verdicts, least_named, least_with_lines=0):
        """Takes a verdict for each address, which starts with "differs" if that is so."""
        counts = Counter(verdict.split(":")[0] for verdict in verdicts)
        print(f"{name}: {dict(counts.most_common())}")
        self.assertEqual([verdict for verdict in verdicts if verdict.startswith("differs")][:8], [])
        self.assertGreaterEqual(counts["name"] + counts["name and lines"], least_named * ADDRESSES)
        self.assertGreaterEqual(counts["name and lines"], least_with_lines * ADDRESSES)

    def compare(self, path, with_symbols, *options):
        """Functions are compared by where they start, since aliases and demanglers spell them differently."""
        found = self.named(path, *options)
        starts = function_symbols(with_symbols)
        outer = self.ask_llvm(self.without_dwarf(with_symbols), found, "--no-demangle")
        inner = self.ask_llvm(with_symbols, found, "--functions=short")
        verdicts = []
        for (address, frames), (symbol,), chain in zip(found.items(), outer, inner):
            frame, known = frames[-1], [item for item in chain if item["FileName"]]
            ours = [(Path(f["file"]).name, f["line"]) for f in frames if "file" in f]
            theirs = [(Path(item["FileName"]).name, item["Line"]) for item in known][-MAX_INLINED:]
            if "function" not in frame:
                verdicts.append(frame["missing"])
            elif not {address - frame["offset"], address + 1 - frame["offset"]} & starts.get(symbol["FunctionName"].split("@")[0], set()):
                verdicts.append(f"differs: {frame} is in {symbol}")
            elif not ours:
                verdicts.append("name" if "missing_line" in frame else f"differs: {frame} has no reason")
            elif ours != theirs or not all(stem(item["FunctionName"]) in f["function"] for f, item in zip(frames[:-1], known[-MAX_INLINED:])):
                verdicts.append(f"differs: {frames} against {chain}")
            else:
                verdicts.append("name and lines")
        return verdicts

    def without_dwarf(self, path):
        run("llvm-objcopy", "--strip-debug", "--remove-section=.gnu_debuglink", "--remove-section=.note.gnu.build-id", path, self.tmp / "symbols-only")
        return self.tmp / "symbols-only"

    def test_c(self):
        root = fetched() / "debian"
        program, debug = root / "usr/bin/python3.11", root / "usr/lib/debug"
        identity = build_id(program)
        debug_file = debug / ".build-id" / identity[:2] / f"{identity[2:]}.debug"
        self.judge("CPython", self.compare(program, debug_file, "--symbols", debug), 0.95, 0.9)

    def test_cxx(self):
        (library,) = (fetched() / "debian/usr/lib/x86_64-linux-gnu/debug").glob("libstdc++.so.6.0.*[0-9]")
        self.judge("libstdc++", self.compare(library, library), 0.95, 0.9)

    def test_cxx_stripped(self):
        library = next(Path("/usr/lib/x86_64-linux-gnu").glob("libLLVM-*.so.1")).resolve()
        self.judge("LLVM", self.compare(library, library), 0.3)

    def test_rust(self):
        """Debian ships the standard library's DWARF only in the form that is linked into a program."""
        (self.tmp / "suite.rs").write_text("#[test] fn passes() {}")
        for flags in [], ["-Clto", "-O"]:
            run("/usr/bin/rustc", "-g", "--test", *flags, "suite.rs", cwd=self.tmp)
            self.judge("Rust's test harness", self.compare(self.tmp / "suite", self.tmp / "suite"), 0.95, 0.9)

    def test_rust_stripped(self):
        compiler = next(Path("/usr/lib/x86_64-linux-gnu").glob("librustc_driver-*.so"))
        self.judge("rustc", self.compare(compiler, compiler), 0.2)
        program = fetched() / "debian/usr/bin/rg"
        self.assertEqual(set(self.compare(program, program)), {"stripped"})

    def test_go_against_its_dwarf(self):
        for release, root in go_roots().items():
            whole, stripped = go_build(self, root, self.tmp / "whole", "cmd/gofmt"), self.tmp / "stripped"
            run("strip", "-o", stripped, whole)
            self.judge(f"{release} gofmt", self.compare(stripped, whole), 0.9, 0.9)

    def test_go_as_debian_ships_it(self):
        """Only Go's own tool reads a stripped program. It gives the innermost line, and the outer name."""
        program = Path(shutil.copy("/usr/lib/go/bin/go", self.tmp))
        found = self.named(program)
        (tool,) = Path("/usr/lib/go/pkg/tool").glob("*/addr2line")
        said = run(tool, program, input="".join(f"{address:#x}\n" for address in found)).splitlines()
        verdicts = []
        for frames, name, place in zip(found.values(), said[::2], said[1::2]):
            ours = frames[-1].get("function"), f"{frames[0].get('file')}:{frames[0].get('line')}"
            verdicts.append(frames[-1].get("missing") or ("name and lines" if ours == (name, place) else f"differs: {ours} {name} {place}"))
        self.judge("go", verdicts, 0.9, 0.9)


def stem(name):
    """What every spelling of an inlined function's name has."""
    return re.match(r"[\w]*", name)[0]
