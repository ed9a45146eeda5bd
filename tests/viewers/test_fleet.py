"""Metrics from a running lockstat, through node_exporter and Prometheus, and live pprof profiles."""

import gzip
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import time
import urllib.parse
import urllib.request

from tests.live.support import MUTEX, WORKLOAD, LiveCase, eventually, timed_waits
from tests.support import ROOT, TIMEOUT
from tests.viewers.metrics import by_labels, checked, parse, programs
from tests.viewers.test_pprof import flat

UNIT = ROOT / "tools" / "systemd" / "lockstat.service"
MANUAL = ROOT / "tools" / "Documentation" / "monitoring.md"
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs")
EXPORTER_USER = ("setpriv", "--reuid=65533", "--regid=65533", "--clear-groups")
PIPE_IOCTL = f'{{type="{MUTEX}",caller="pipe_ioctl"}}'


def setting(name):
    return re.search(rf"(?m)^{name}=(.*)", UNIT.read_text())[1]


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return "%s:%d" % server.getsockname()


class Fleet(LiveCase):
    def service(self):
        """The unit's command with the unit's capabilities, and a shorter interval."""
        self.tmp.chmod(0o755)
        self.directory = self.tmp / "textfiles"
        self.directory.mkdir()
        os.chown(self.directory, 65534, 65534)
        self.file = self.directory / "lockstat.prom"
        changes = {"15s": "100ms", "/run/lockstat/lockstat.prom": self.file}
        words = [changes.get(word, word) for word in shlex.split(setting("ExecStart"))[1:-1]]
        caps = ",".join(f"+{name[4:].lower()}" for name in setting("AmbientCapabilities").split())
        limits = [f"--bounding-set=-all,{caps}", f"--inh-caps={caps}", f"--ambient-caps={caps}"]
        program = shutil.copy(self.program, self.tmp)
        # The rest of the machine could fill the places before the workload starts.
        process = self.spawn(*NOBODY, *limits, program, *words, "--comm", "waiter", umask=int(setting("UMask"), 8))
        eventually(self.file.exists)
        return process

    def prometheus(self):
        """Starts both servers on loopback, and returns a function that runs a query."""
        exporter, server = free_address(), free_address()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.spawn(
            *(*EXPORTER_USER, shutil.copy(programs() / "prometheus-node-exporter", self.tmp)),
            *(f"--web.listen-address={exporter}", "--collector.disable-defaults", "--collector.textfile"),
            f"--collector.textfile.directory={self.directory}",
            **quiet,
        )
        job = {"job_name": "node", "scrape_interval": "200ms", "static_configs": [{"targets": [exporter]}]}
        (self.tmp / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        self.spawn(
            *(programs() / "prometheus", f"--web.listen-address={server}"),
            *(f"--config.file={self.tmp}/prometheus.yml", f"--storage.tsdb.path={self.tmp}/data"),
            **quiet,
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def query(text):
            url = f"http://{server}/api/v1/query?{urllib.parse.urlencode({'query': text})}"
            with direct.open(url, timeout=TIMEOUT) as reply:
                return [float(item["value"][1]) for item in json.load(reply)["data"]["result"]]

        return query

    def test_a_stuck_wait_reaches_prometheus_and_the_manuals_queries_find_it(self):
        service = self.service()
        query = self.prometheus()
        eventually(lambda: query("lockstat_traced_seconds_total"))
        # The wait stays open until finish(), however long the queries take.
        workload = self.workload("mutex", "--hold", 3000, "--pause", "blocked")
        eventually(lambda: query(f"lockstat_open_waits{PIPE_IOCTL}") == [1])
        examples = re.findall(r"(?m)^# .*\n(\w.*)$", MANUAL.read_text().split("```")[1])
        self.assertEqual(len(examples), 7)
        for example in examples:
            with self.subTest(example):
                eventually(lambda: query(example))

        timed = self.only(workload.finish())["ns"]
        eventually(lambda: query(f"lockstat_wait_seconds_count{PIPE_IOCTL}") == [1])
        self.assert_as_timed(query(f"lockstat_wait_seconds_sum{PIPE_IOCTL}")[0] * 1e9, timed, 3e9)
        self.assertEqual(query(f"lockstat_open_waits{PIPE_IOCTL}"), [0])
        self.assertEqual(query("max_over_time(node_textfile_scrape_error[5m])"), [0])
        service.terminate()
        self.assertEqual((service.communicate(timeout=TIMEOUT), service.returncode), (("", ""), 0))

    def test_every_reading_is_whole_and_the_last_is_the_whole_run(self):
        file, saved = self.tmp / "lockstat.prom", self.tmp / "saved.json"
        options = ["-I", "20ms", "-E", 3, "-a", "caller,addr", "--format", "prometheus", "--output", file]
        process = self.spawn(self.program, "contention", *options, "--save", saved, "--", WORKLOAD, "churn")
        eventually(file.exists)
        before = {}
        while process.poll() is None:
            now = parse(file.read_text())
            self.assertIn("traced_seconds_total", now)
            self.assertEqual([n for n in before if now[n] < before[n] and not n.startswith("open_")], [])
            before = now
            time.sleep(0.005)
        self.assertEqual(process.returncode, 0)

        series, totals = checked(file.read_text()), json.loads(saved.read_text())["totals"]
        counts = by_labels(series, "wait_seconds_count")
        self.assertEqual(sum(counts.values()), totals["contended"])
        self.assertEqual(sum(by_labels(series, "wait_seconds_sum").values()) * 10**9, totals["wait_total_ns"])
        self.assertEqual(sum(not labels.endswith('caller="other",lock="other"') for labels in counts), 3)
        self.assertNotIn("0x", file.read_text())

    def test_what_intervals_cannot_do_is_refused(self):
        self.refused(["contention", "-I", 1, "--format", "prometheus"], 2, "--output FILE")
        for name in ("html", "pprof"):
            self.refused(["contention", "-I", 1, "--format", name], 2, "whole run")

    def test_systemd_accepts_the_unit(self):
        unit = self.tmp / UNIT.name
        unit.write_text(UNIT.read_text().replace("/usr/local/bin/lockstat", str(self.program)))
        verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
        self.assertEqual((verified.returncode, verified.stderr), (0, ""))
        words = ["systemd-analyze", "security", "--offline=true", "--threshold=20", unit]
        subprocess.run(words, check=True, capture_output=True)

    def test_pprof_gets_its_labels_without_being_asked(self):
        path, saved = self.tmp / "waits.pb.gz", self.tmp / "saved.json"
        options = ["--format", "pprof", "--output", path, "--save", saved]
        result = self.lockstat("contention", *options, "--", WORKLOAD, "mutex")
        self.assertEqual(json.loads(saved.read_text())["meta"]["aggregate"], ["caller", "lock", "task"])
        self.assertNotIn(b"0xffff", gzip.decompress(path.read_bytes()))
        timed = self.only(timed_waits(result.stdout))["ns"]
        for label in ("task=waiter", f"type={MUTEX}", "lock=pipe_inode_info.mutex"):
            self.assert_as_timed(flat(path, "-unit=ns", f"-tagfocus={label}")["pipe_ioctl"], timed, 0)
