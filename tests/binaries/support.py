"""What the tests of binaries from other toolchains share. They build what they trace."""

import functools
import os
import re
import subprocess
from pathlib import Path

from tests.live.user_support import BY_THREAD, SOURCES, UserCase
from tests.support import ROOT

SHIPPED = SOURCES / "shipped.c"
CHAIN = ["take_table", "serve", "run_waiter"]
NEEDS_MICROMAMBA = "this comes from conda-forge: install micromamba"


@functools.cache
def fetched():
    return Path(subprocess.check_output([ROOT / "tests" / "fetch-binaries"], text=True).strip())


def run(*words, **options):
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def section_offset(path, name):
    return int(re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+)", run("readelf", "-SW", path))[1], 16)


def patch(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def go_build(case, root, output, *arguments, **variables):
    """`root` is a Go release's folder. The cache is kept, since a new one takes a minute to fill."""
    if not root.exists():
        case.skipTest(NEEDS_MICROMAMBA)
    settings = {"GOROOT": root, "GOCACHE": fetched() / "go-cache", "GOPROXY": "off", "GOTOOLCHAIN": "local"}
    settings |= {"GOFLAGS": "", "CGO_ENABLED": 0, "CC": "gcc"} | variables
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    run(root / "bin" / "go", "build", "-o", output, *arguments, env=environment, cwd=output.parent)
    return output


def go_roots():
    return {"Debian's": Path("/usr/lib/go"), "recent": fetched() / "go"}


class BuildCase(UserCase):
    def build(self, *flags, compiler="gcc", name="program", source=SHIPPED):
        """Builds in the scratch directory, where any .dwo files then are."""
        run(compiler, "-O2", "-D_GNU_SOURCE", "-pthread", "-Wl,--build-id", source, *flags, "-o", name, cwd=self.tmp)
        return self.tmp / name

    def frames(self, program, *options):
        """Those of the program's one wait for its mutex."""
        profile, _ = self.trace_command([*BY_THREAD, *options], program, "mutex")
        return self.stack(profile, "mutex")["frames"]

    def split_off(self, program, debug_file):
        """Strips the program, and leaves its symbols in a file that it does not name."""
        debug_file.parent.mkdir(parents=True, exist_ok=True)
        run("objcopy", "--only-keep-debug", program, debug_file)
        run("strip", program)
