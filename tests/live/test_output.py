"""Reports that meet a bind mount, a full disk, a signal, or a reader that has stopped."""

import fcntl
import json
import os
import signal
import subprocess
from pathlib import Path

from tests.cli.profiles import SAMPLE
from tests.live.support import (
    ANY_KERNEL,
    WORKLOAD,
    LiveCase,
    Tracer,
    after_mounting,
    count,
    eventually,
    host_only,
    rows,
)
from tests.support import TIMEOUT
from tests.terminal import Terminal

NOBODY = 65534
ONE_WAIT = "--format", "json", "--", WORKLOAD, "mutex", "--hold", 10


@host_only(ANY_KERNEL)
class Files(LiveCase):
    def setUp(self):
        super().setUp()
        self.expected = self.lockstat("contention", "-i", SAMPLE, "-t").stdout
        self.path = self.tmp / "report"
        self.path.write_text("old\n" * 1000)

    def test_a_bind_mounted_file_in_a_directory_that_is_read_only(self):
        directory = self.tmp / "directory"
        directory.mkdir()
        place = directory / "report"
        place.touch()
        script = f"mount --bind -o ro {directory} {directory} && mount --bind {self.path} {place}"
        self.lockstat("contention", "-i", SAMPLE, "-t", "--output", place, prefix=after_mounting(script))
        self.assertEqual(self.path.read_text(), self.expected)
        self.assertEqual(os.listdir(directory), ["report"])

        words = "contention", "-t", "-I", "10ms", "-d", "50ms", "--format", "json", "--output", place
        self.lockstat(*words, prefix=after_mounting(script))
        numbers = [json.loads(line)["meta"]["interval"]["number"] for line in self.path.read_text().splitlines()]
        self.assertEqual(numbers, list(range(1, len(numbers) + 1)))

    def test_a_file_keeps_its_owner_even_where_it_cannot_be_given_away(self):
        os.chown(self.path, NOBODY, NOBODY)
        self.path.chmod(0o640)
        for prefix in (), ("setpriv", "--bounding-set=-chown", "--inh-caps=-chown"):
            self.path.write_text("old\n" * 1000)
            self.lockstat("contention", "-i", SAMPLE, "-t", "--output", self.path, prefix=prefix)
            status = self.path.stat()
            self.assertEqual((status.st_uid, status.st_gid, status.st_mode & 0o777), (NOBODY, NOBODY, 0o640))
            self.assertEqual(self.path.read_text(), self.expected)
            self.assertEqual(os.listdir(self.tmp), ["report"])

    def test_kernel_addresses_do_not_go_to_whoever_planted_the_file(self):
        self.tmp.chmod(0o1777)
        os.chown(self.path, NOBODY, NOBODY)
        self.lockstat("contention", "-i", SAMPLE, "-a", "addr", "--output", self.path)
        self.assertEqual((self.path.stat().st_uid, self.path.stat().st_mode & 0o777), (0, 0o600))
        self.assertIn(json.loads(SAMPLE.read_text())["entries"][0]["addr"].removeprefix("0x"), self.path.read_text())

    def test_a_full_disk_leaves_whole_lines(self):
        disk = self.tmp / "disk"
        disk.mkdir()
        for ending in f"--output {disk}/lines", f"> {disk}/lines", f">> {disk}/lines":
            with self.subTest(ending):
                script = f'"$@" {ending}; echo $?; ls -A {disk}; cat {disk}/lines'
                prefix = [*after_mounting(f"mount -t tmpfs -o size=8k none {disk}"), "sh", "-c", script, "sh"]
                result = self.lockstat("contention", "-t", "-I", "10ms", "--format", "json", "-p", os.getpid(), prefix=prefix)
                status, name, *lines = result.stdout.splitlines(keepends=True)
                self.assertEqual((status, name), ("3\n", "lines\n"))
                self.assertIn("No space left", result.stderr)
                self.assertGreater(len([json.loads(line) for line in lines]), 1)
                self.assertTrue(lines[-1].endswith("}\n"))


@host_only(ANY_KERNEL)
class BlockedReaders(LiveCase):
    def full_pipe(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        return reader, writer

    def await_blocking(self, process):
        eventually(lambda: "pipe_write" in Path(f"/proc/{process.pid}/wchan").read_text())

    def test_a_signal_ends_lockstat_and_the_profile_is_still_saved(self):
        saved = self.tmp / "saved.json"
        for how, words in (
            (signal.SIGINT, ["contention", "-t", "-I", "10ms", "--save", saved]),
            (signal.SIGTERM, ["contention", "-t", "-d", "10ms", "--save", saved]),
            (signal.SIGHUP, ["compare", "--repeat", 1, "true", "true", "--save-new", saved]),
            (signal.SIGTERM, ["contention", "--save", saved, *ONE_WAIT]),
        ):
            with self.subTest(words):
                saved.unlink(missing_ok=True)
                process = self.spawn(self.program, *words, stdout=self.full_pipe()[1])
                self.await_blocking(process)
                process.send_signal(how)
                self.assertIn("nothing was reading stdout", process.communicate(timeout=TIMEOUT)[1])
                self.assertEqual(process.returncode, 3)
                self.assertEqual(json.loads(saved.read_text())["format"], "lockstat")
        self.assertEqual(count(rows(json.loads(saved.read_text()), "pipe_ioctl")), 1)

    def test_the_signal_that_ends_the_run_is_enough(self):
        process = self.spawn(self.program, "contention", "-t", stdout=self.full_pipe()[1])
        Tracer(process).wait_until_tracing()
        process.terminate()
        self.assertEqual(process.wait(TIMEOUT), 3)

    def test_stderr_may_be_blocked_too(self):
        process = self.spawn(self.program, "contention", "-t", stdout=self.full_pipe()[1], stderr=subprocess.STDOUT)
        self.await_blocking(process)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(TIMEOUT), 3)

    def test_without_a_signal_a_slow_reader_gets_it_all(self):
        reader, writer = self.full_pipe()
        process = self.spawn(self.program, "contention", *ONE_WAIT, stdout=writer)
        self.await_blocking(process)
        with self.assertRaises(subprocess.TimeoutExpired):
            process.wait(1.5)
        os.read(reader, fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
        self.assertEqual(process.wait(TIMEOUT), 0)
        self.assertEqual(count(rows(json.loads(os.read(reader, 1 << 20)), "pipe_ioctl")), 1)

    def test_top_on_a_terminal_that_ctrl_s_has_stopped(self):
        terminal = Terminal(self)
        terminal.top("-I", "100ms", "--", "sleep", 100)
        terminal.expect("No waits in this interval")
        terminal.press("C-s")
        os.kill(terminal.pid(), signal.SIGTERM)
        eventually(lambda: not Path(f"/proc/{terminal.pid()}").exists())
        self.assertEqual(terminal.stty(), terminal.modes)
