"""On real programs a timeline has the report's sums, and idle threads never set the flight recorder off."""

import json
import time

from tests.live.user_support import UserCase
from tests.real.loads import CHOSEN, LOADS
from tests.real.programs import Stage
from tests.traces import Trace, totals


class RealTimelines(UserCase):
    def run_on(self, load, contended, *options):
        with Stage() as stage:
            scope = load.start(stage, contended)
            time.sleep(0.3)
            return self.lockstat("explain", *options, *scope, prefix=self.stock, cwd=self.tmp)

    def check_contended(self, load):
        profile = json.loads(self.run_on(load, True, "-d", 0.2, "--format", "json", "--timeline", "waits").stdout)
        trace = Trace(self.tmp / "waits")
        self.assertEqual(trace.totals(), totals(profile))
        self.assertEqual(sum(hold.ns for hold in trace.of("hold")), profile["totals"]["hold_total_ns"])
        self.assertIn(load.kind, {wait.args["type"] for wait in trace.of("unsure" if load.is_unsure else "wait")})

    def check_idle(self, load):
        self.assertIn("no wait passed", self.run_on(load, False, "-d", 1.2, "--trigger", "500ms").stderr)

    def test_an_unsure_sleep_sets_it_off_only_once_it_is_called_a_lock(self):
        (load,) = (load for load in LOADS if load.name == "python_lock")
        plain, as_lock = (self.run_on(load, True, "-d", 0.5, "--trigger", "500us", *more).stderr for more in ([], ["-Y", "sem"]))
        self.assertIn("unsure sleeps passed the trigger", plain)
        self.assertNotIn("(sem)", plain)
        self.assertRegex(as_lock, r"stall of .*\(sem\).*; saved ")


for each in CHOSEN:
    if each.kind:
        setattr(RealTimelines, f"test_{each.name}", lambda self, load=each: self.check_contended(load))
    if each.name in ("postgres_hot_row", "java_lock", "python_gil", "mariadb_hot_row", "rocksdb"):
        setattr(RealTimelines, f"test_idle_{each.name}", lambda self, load=each: self.check_idle(load))
