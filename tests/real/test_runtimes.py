"""What is particular to one runtime, beside its first row."""

import re
import signal
import subprocess
from pathlib import Path

from tests.binaries.support import run
from tests.live.support import Tracer, eventually
from tests.live.user_support import UserCase
from tests.real import programs
from tests.real.programs import Postgres, Stage


class RuntimeTest(UserCase):
    def setUp(self):
        super().setUp()
        self.stage = self.enterContext(Stage())

    def test_go_is_told_where_to_look(self):
        scope = programs.go(self.stage, True)
        report = " ".join(self.lockstat("contention", "-u", "-d", 0.3, *scope).stdout.split())
        self.assertRegex(report, r"Left out as idle: .*-Y futex")
        self.assertIn("sync.Mutex and channels never reach the kernel", report)
        self.assertIn("runtime.SetMutexProfileFraction", report)

    def test_a_perf_map_that_java_writes_as_it_exits_names_the_run(self):
        options = ["-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]
        script = 'sleep 2.5 | "$@"'
        profile, _ = self.trace_command(["-u"], "sh", "-c", script, "sh", *programs.java_command(*options), "lock")
        row = profile["entries"][0]
        self.addCleanup(Path(row["dso"]).unlink)
        self.assertRegex(row["dso"], r"^/tmp/perf-\d+\.map$")
        self.assertEqual(row["kind"], "java-lock")

    def test_java_without_a_map_is_told_how_to_get_one(self):
        profile = self.profile("-u", "-d", 0.3, *programs.java("lock", with_map=False)(self.stage, True))
        self.assertIn("Compiler.perfmap", " ".join(profile["meta"]["notes"]))
        self.assertEqual(profile["unsure"][0]["evidence"], "handed-over")
        self.assertEqual(profile["unsure"][0]["via"], "Unsafe_Park")

    def test_postgres_as_the_command(self):
        server = Postgres(self.stage)
        tracer = Tracer(self.spawn(self.program, "contention", "-u", "-a", "lock", "--format", "json", "--", *server.command()))
        # Stopping lockstat stops the server, whereas killing it would not.
        self.addCleanup(tracer.process.wait)
        self.addCleanup(tracer.process.terminate)
        server.fill()
        script = self.stage.tmp / "script.sql"
        script.write_text("BEGIN;\nLOCK TABLE pgbench_branches;\n\\sleep 5 ms\nEND;\n")
        run(*server.pgbench("-n", "-c", 4, "-t", 20, "-f", script))
        row = tracer.stop()["entries"][0]
        self.assertEqual(row["lock"], "Lock:relation")
        self.assertGreater(row["contended"], 60)

    def test_postgres_backends_that_are_stuck_already(self):
        """The program's file is gone too, as after an upgrade."""
        server = Postgres(self.stage)
        copy = self.stage.tmp / "usr"
        run("cp", "-a", programs.servers() / "debian/usr", copy)
        server.bin = copy / "lib/postgresql/15/bin"
        pid = self.stage.start(*server.command(), how=signal.SIGQUIT).pid
        server.fill()
        server.load("BEGIN;\nLOCK TABLE pgbench_branches;\n\\sleep 300 s\nEND;\n", clients=4)

        def waiting():
            titles = subprocess.run(["ps", "-o", "args", "--ppid", str(pid)], capture_output=True, text=True).stdout
            return len(re.findall("LOCK TABLE waiting", titles)) == 3

        eventually(waiting)
        (server.bin / "postgres").unlink()
        row = self.profile("-u", "-a", "lock", "-d", 0.2, "-p", pid, "--children")["entries"][0]
        self.assertEqual((row["lock"], row["kind"], row["unfinished"]), ("Lock:relation", "postgres-lock", 3))
        self.assertEqual((row["type"], row["space"]), ("sleep", "user"))
