"""Starting each real program, contended or idle.

Each function takes a Stage and whether to contend, and returns the options that give the scope.
"""

import functools
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path

from tests.binaries.support import NEEDS_MICROMAMBA, run
from tests.live.support import eventually
from tests.support import OUT, ROOT, TIMEOUT

LOADS = ROOT / "tests" / "real" / "loads"
BUILT = (OUT / "tests" / "real").resolve()
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
# PostgreSQL refuses to be root. This gives it another id, and leaves it able to read root's files.
NOT_ROOT = ["unshare", "--user", "--map-user=65534", "--map-group=65534"]
CLIENTS = 8


class Stage(ExitStack):
    """A scratch directory, and the processes that are stopped when it is left."""

    def __enter__(self):
        super().__enter__()
        self.tmp = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="lockstat-real-")))
        return self

    def start(self, *words, how=signal.SIGKILL, env=None, **options):
        """It gets a process group of its own, so that its children can be stopped with it."""
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(
            [str(word) for word in words],
            cwd=self.tmp,
            text=True,
            start_new_session=True,
            env=os.environ | (env or {}),
            **(streams | options),
        )
        self.enter_context(process)
        self.callback(process.wait, TIMEOUT)
        self.callback(lambda: process.returncode is None and os.killpg(process.pid, how))
        return process

    def start_load(self, *words, contended, **options):
        """Starts one of the programs in loads/, and returns it once it is ready."""
        process = self.start(*words, *([] if contended else ["idle"]), stdout=subprocess.PIPE, stderr=None, **options)
        assert process.stdout.readline() == "ready\n"
        return process

    def repeat(self, text, *client, copies=CLIENTS):
        """Has clients read that line over and over."""
        for _ in range(copies):
            self.start("sh", "-c", 'yes "$0" | "$@"', text, *client)


def succeeds(*words):
    return subprocess.run([str(word) for word in words], capture_output=True).returncode == 0


@functools.cache
def servers(*which):
    return Path(run(ROOT / "tests" / "fetch-servers", *which).strip())


@functools.cache
def built(name, *command):
    """Runs a command in which {} stands for the file that it makes."""
    BUILT.mkdir(parents=True, exist_ok=True)
    run(*(str(word).replace("{}", str(BUILT / name)) for word in command), cwd=BUILT)
    return BUILT / name


def cxx(source, *flags, compiler=("g++",), packages=None, env=None):
    def start(stage, contended):
        name = re.sub(r"\W+", "_", "-".join([source, *compiler, *flags]))
        common = [*compiler, "-std=c++17", "-O2", "-Wall", "-Wextra", "-Werror", "-pthread"]
        scene = built(re.sub(r"\W+", "_", "scene-" + "".join(compiler)), *common, "-c", LOADS / "scene.cpp", "-o", "{}")
        libraries = run("pkg-config", "--cflags", "--libs", packages).split() if packages else []
        program = built(name, *common, LOADS / f"{source}.cpp", scene, *flags, *libraries, "-o", "{}")
        return ["-p", stage.start_load(program, contended=contended, env=env).pid]

    return start


@functools.cache
def rust_with_crates():
    source = shutil.copytree(LOADS / "rust", BUILT / "cargo", dirs_exist_ok=True)
    (source / ".cargo").mkdir(exist_ok=True)
    (source / ".cargo" / "config.toml").write_text(
        '[source.crates-io]\nreplace-with = "debian"\n[source.debian]\ndirectory = "/usr/share/cargo/registry"\n'
    )
    settings = os.environ | {"RUSTC": "/usr/bin/rustc", "CARGO_HOME": str(source / "home")}
    run("/usr/bin/cargo", "build", "-q", "--release", "--offline", "--features", "parking_lot", cwd=source, env=settings)
    return source / "target" / "release" / "stock"


def rust(which):
    def start(stage, contended):
        if which == "parking-lot":
            program = rust_with_crates()
        else:
            program = built("stock", "/usr/bin/rustc", "--edition=2021", "-O", LOADS / "rust" / "stock.rs", "-o", "{}")
        return ["-p", stage.start_load(program, which, contended=contended).pid]

    return start


def java_command(*options):
    return ["java", "-cp", built("java", "javac", "-d", "{}", LOADS / "Stock.java"), *options, "Stock"]


def java(which, with_map=True):
    def start(stage, contended):
        options = ["-XX:+PreserveFramePointer"] if with_map else []
        pid = stage.start_load(*java_command("-XX:-UsePerfData", *options), which, contended=contended).pid
        if with_map:
            stage.callback(Path(f"/tmp/.java_pid{pid}").unlink, missing_ok=True)
            stage.callback(Path(f"/tmp/perf-{pid}.map").unlink, missing_ok=True)
            run("jcmd", pid, "Compiler.perfmap")
        return ["-p", pid]

    return start


def python(which):
    return lambda stage, contended: [
        "-p",
        stage.start_load("/usr/bin/python3", LOADS / "threads.py", which, contended=contended).pid,
    ]


def go(stage, contended):
    cache = f"GOCACHE={BUILT / 'go-cache'}"
    program = built("sleeper", "env", cache, "/usr/lib/go/bin/go", "build", "-ldflags=-s -w", "-o", "{}", LOADS / "sleeper.go")
    return ["-p", stage.start_load(program, contended=contended).pid]


class Postgres:
    def __init__(self, stage, recent=False):
        self.stage = stage
        self.bin = servers("recent") / "recent/bin" if recent else servers() / "debian/usr/lib/postgresql/15/bin"
        if not self.bin.exists():
            raise unittest.SkipTest(NEEDS_MICROMAMBA)
        self.data = stage.tmp / "data"
        run(*NOT_ROOT, self.bin / "initdb", "--no-sync", "--no-locale", "-A", "trust", "-U", "tester", "-D", self.data)

    def command(self, *settings):
        options = [f"--{setting}" for setting in ("listen_addresses=", "jit=off", "autovacuum=off", *settings)]
        return [*NOT_ROOT, self.bin / "postgres", "-D", self.data, "-k", self.stage.tmp, *options]

    def pgbench(self, *options):
        return [self.bin / "pgbench", "-h", self.stage.tmp, "-U", "tester", *options, "postgres"]

    def fill(self):
        eventually(lambda: succeeds(*self.pgbench("-i", "-q", "-I", "dtgp")))

    def load(self, script, clients=CLIENTS):
        (self.stage.tmp / "script.sql").write_text(script)
        self.stage.start(*self.pgbench("-n", "-c", clients, "-T", TIMEOUT, "-f", self.stage.tmp / "script.sql"))


HOT_ROW = "UPDATE pgbench_branches SET bbalance = bbalance + 1 WHERE bid = 1;\n"
# The first to commit waits for others to join it, and meanwhile holds the lock of the log.
GROUP_COMMIT = ("commit_delay=5000", "commit_siblings=0", "wal_sync_method=fdatasync")
INSERT = "INSERT INTO pgbench_history VALUES (1, 1, 1, 1);\n"


def postgres(script, *settings, recent=False):
    def start(stage, contended):
        server = Postgres(stage, recent)
        pid = stage.start(*server.command(*settings), how=signal.SIGQUIT).pid
        server.fill()
        if contended:
            server.load(script)
        else:
            server.load("SELECT pg_sleep(0.1);\n\\sleep 100 ms\n")
        return ["-p", pid, "--children"]

    return start


def mariadb(statements):
    def start(stage, contended):
        common = ["--no-defaults", f"--datadir={stage.tmp / 'data'}", "--user=root", "--innodb-log-file-size=8M"]
        client = ["mariadb", "--no-defaults", f"--socket={stage.tmp / 'socket'}", "--user=root"]
        run("mariadb-install-db", *common, "--skip-test-db", stderr=subprocess.DEVNULL)
        pid = stage.start("/usr/sbin/mariadbd", *common, client[2], "--skip-networking").pid
        eventually(lambda: succeeds(*client, "-e", "CREATE DATABASE shop"))
        for table, engine in ("stock", "InnoDB"), ("plain", "MyISAM"):
            make = f"CREATE TABLE {table} (id INT PRIMARY KEY, n INT) ENGINE={engine}; INSERT INTO {table} VALUES (1, 0)"
            run(*client, "shop", "-e", make)
        stage.repeat(statements if contended else "DO SLEEP(0.1);", *client, "shop")
        return ["-p", pid]

    return start


def rocksdb(stage, contended):
    """Its one writer is slowed down when it is to be idle."""
    options = ["--threads=16"] if contended else ["--threads=1", "--benchmark_write_rate_limit=10000"]
    pid = stage.start("db_bench", "--benchmarks=fillrandom", f"--duration={TIMEOUT}", "--db=rocks", *options).pid
    eventually(lambda: any(path.stat().st_size for path in (stage.tmp / "rocks").glob("*.log")))
    return ["-p", pid]


def wait_for_socket(path):
    def connects():
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(path)) == 0

    eventually(connects)


INCREMENT = r"""
import socket
server = socket.socket(socket.AF_UNIX)
server.connect("socket")
server.sendall(b"add hot 0 0 1 noreply\r\n0\r\n")
while True:
    server.sendall(b"incr hot 1 noreply\r\n" * 2000)
"""


def memcached(stage, contended):
    pid = stage.start(servers() / "debian/usr/bin/memcached", "-u", "root", "-t", CLIENTS, "-s", stage.tmp / "socket").pid
    wait_for_socket(stage.tmp / "socket")
    for _ in range(CLIENTS if contended else 0):
        stage.start(sys.executable, "-c", INCREMENT)
    return ["-p", pid]


def redis(stage, contended):
    """Debian's server is the checker under another name. An I/O thread is parked on a mutex."""
    (stage.tmp / "redis-server").symlink_to("/usr/bin/redis-check-rdb")
    pid = stage.start("./redis-server", "--port", 0, "--unixsocket", "socket", "--io-threads", 2, "--save", "").pid
    wait_for_socket(stage.tmp / "socket")
    return ["-p", pid]


def sqlite(stage, contended):
    run("sqlite3", stage.tmp / "shop.db", "CREATE TABLE sales (n)")
    write = "BEGIN IMMEDIATE; INSERT INTO sales VALUES (length(randomblob(1000000))); COMMIT;"
    client = ["sqlite3", "-cmd", ".timeout 300000", "-cmd", "PRAGMA synchronous = OFF", "shop.db"]
    script = 'for i in $(seq "$1"); do (shift; yes "$0" | "$@") & done; wait'
    return ["-p", stage.start("sh", "-c", script, write, 4 if contended else 1, *client).pid, "--children"]
