"""explain names each real load's lock, its holder's code and the cause, or says what is hidden."""

import json
import re
import signal
import time

from tests.live.support import eventually
from tests.live.user_support import UserCase
from tests.real.loads import CHOSEN
from tests.real.programs import HOT_ROW, Postgres, Stage

# Loads that are always busy. With few CPUs, any of these causes can come first.
BUSY = "running|preempted|wakeup"
COMMITTING = f"{BUSY}|io"
STRIPPED = r"\w+\+0x[0-9a-f]+"
SLEEP_IN_SQL = "Item_func_sleep::val_int"
OWN_CODE = "(stock::)?use_lock|hold_slowly|hold_briefly"
JAVA = r"void Stock\.\S+"
# Patterns for the holder, the first cause, the place of that, and what is said to be hidden.
SLOW_HOLDER = (OWN_CODE, "asleep", "sleep < .*use_lock", None)
EXPECTED = {
    "postgres_hot_row": ("ProcReleaseLocks", COMMITTING, "", None),
    "postgres_held_row": ("ProcReleaseLocks", "asleep", "secure_read", None),
    "postgres_lwlock": ("XLogFlush", "asleep", "pg_usleep < XLogFlush", None),
    "recent_postgres_hot_row": ("ProcReleaseLocks", COMMITTING, "", None),
    "recent_postgres_lwlock": ("XLogFlush", "asleep", "pg_usleep < XLogFlush", None),
    "mariadb_hot_row": (STRIPPED, "asleep", SLEEP_IN_SQL, None),
    "mariadb_lock_tables": ("mysql_execute_command", "asleep", SLEEP_IN_SQL, None),
    "mariadb_myisam_table": (STRIPPED, "asleep", SLEEP_IN_SQL, None),
    "rocksdb": (r"rocksdb::DBImpl::\w*WriteImpl", BUSY, "", None),
    "memcached": (STRIPPED, BUSY, "", None),
    "sqlite": (r"\[unknown\]", r"\[unknown\]", "", "The holder and the cause. This lock is polled"),
    "java_monitor": (JAVA, "asleep", "JVM_Sleep", None),
    "java_lock": (JAVA, "asleep", "JVM_Sleep", None),
    "java_monitor_without_map": (r"\[unknown\]", "asleep", "JVM_Sleep", "The holder's code, which has no name"),
    "python_gil": ("_PyEval_EvalFrameDefault", "running", "_PyEval_EvalFrame", "The holder's own function"),
    "python_lock": (r"python3\S+", "asleep", "clock_nanosleep", "The holder's own function"),
    **dict.fromkeys(("malloc", "stdio", "jemalloc", "tcmalloc"), (OWN_CODE, BUSY, "", None)),
}
WITH_ONE_SLOW_HOLDER = [
    load for load in CHOSEN if load.kind and load.name not in EXPECTED and not load.name.startswith("rust")
]


def first_finding(text):
    """Its heading, and what follows each title."""
    heading, *rest = re.split(r"\n   (waiting|held by|because|longest|hidden|more) +", text.split("\n\n")[1])
    return " ".join(heading.split()), {title: " ".join(said.split()) for title, said in zip(rest[::2], rest[1::2])}


def share(profile, parts):
    return sum(part["wait_total_ns"] for part in parts) / profile["totals"]["wait_total_ns"]


class RealCase(UserCase):
    def run_on(self, start, *command):
        with Stage() as stage:
            scope = start(stage, True)
            time.sleep(0.3)
            return self.lockstat(*command, "-d", 1, *scope, prefix=self.stock).stdout


class Explain(RealCase):
    def check(self, load):
        text = self.run_on(load.start, "explain")
        if not load.kind:
            self.assertRegex(text, r"\ALocks are not the problem\..*\n\nWhere the time went")
            return
        holder, cause, place, hidden = EXPECTED.get(load.name, SLOW_HOLDER)
        heading, said = first_finding(text)
        self.assertRegex(heading.removeprefix("1. ").split(" (")[0], load.lock or ".", text)
        self.assertRegex(heading, rf"^1\. .* \({load.kind}[,)]", text)
        self.assertRegex(said["held by"], rf"^({holder}) <?\d+%", text)
        self.assertRegex(said["because"], rf"^({cause}) \d+%: .*{place}", text)
        self.assertRegex(said.get("hidden", "Nothing"), f"^{hidden or 'Nothing'}", text)


class HandOffs(RealCase):
    """One slow holder and several quick ones take turns."""

    def blame(self, start, keys, kind):
        return json.loads(self.run_on(start, "contention", "-u", "-a", keys, "-Y", kind, "--format", "json"))

    def check(self, load):
        profile = self.blame(load.start, "addr,holder", load.kind)
        stacks = [stack for entry in profile["entries"] for stack in entry["stacks"]]
        slow = [s for s in stacks if "hold_slowly" in [frame.get("function") for frame in s["frames"]]]
        self.assertGreater(share(profile, slow), 0.9)
        lock = profile["entries"][0]["addr"]
        self.assertGreater(share(profile, [e for e in profile["entries"] if e["addr"] == lock]), 0.95)

    def check_java(self, load):
        profile = self.blame(load.start, "owner,holder", load.kind)
        self.assertGreater(share(profile, [e for e in profile["entries"] if e["owner"] == "slow"]), 0.9)

    def test_postgres(self):
        backends = []

        def start(stage, _):
            server = Postgres(stage)
            pid = stage.start(*server.command("fsync=off"), how=signal.SIGQUIT).pid
            server.fill()
            note = "SELECT pg_backend_pid() AS pid \\gset\n\\shell ln -sfn :pid backend\n"
            server.load(f"{note}BEGIN;\n{HOT_ROW}\\sleep 50 ms\nEND;\n\\sleep 5 ms\n", clients=1)
            eventually((stage.tmp / "backend").is_symlink)
            backends.append(int((stage.tmp / "backend").readlink().name))
            server.load(f"{HOT_ROW}\\sleep 2 ms\n", clients=4)
            return ["-p", pid, "--children"]

        profile = self.blame(start, "owner,holder", "postgres-lock")
        self.assertGreater(share(profile, [e for e in profile["entries"] if e["owner_tid"] in backends]), 0.9)


for each in CHOSEN:
    setattr(Explain, f"test_{each.name}", lambda self, load=each: self.check(load))
    if each.name in ("java_monitor", "java_lock"):
        setattr(HandOffs, f"test_{each.name}", lambda self, load=each: self.check_java(load))
for each in WITH_ONE_SLOW_HOLDER:
    if not each.is_unsure:
        setattr(HandOffs, f"test_{each.name}", lambda self, load=each: self.check(load))
