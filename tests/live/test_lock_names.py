"""Locks that the workloads pin down have their struct and field as names, also in -L."""

from tests.live.support import ANY_KERNEL, GUEST, KINDS, WORKLOAD, LiveCase, count, host_only, rows
from tests.live.user_support import WAITS

NAMES = {
    "mutex": "pipe_inode_info.mutex",
    "rwsem-read": "inode.i_rwsem",
    "rwsem-write": "inode.i_rwsem",
    "spinlock": "eventfd_ctx.wqh",
}


def names(entries):
    return {entry["lock"] for entry in entries}


class LockNames(LiveCase):
    def test_known_locks(self):
        kinds = ["mutex", "rwsem-read"] if GUEST else list(NAMES)
        tracer = self.tracer("-a", "lock,caller", "--comm", "workload", "--comm", "waits", "--max-stack", 1)
        for kind in kinds:
            self.workload(kind, "--hold", 10, "--rounds", 1 if GUEST else 3).finish()
        self.assertEqual(self.spawn(WAITS, "mmap").wait(), 0)
        profile = tracer.stop()

        self.assert_consistent(profile)
        for kind in kinds:
            self.assertEqual(names(rows(profile, KINDS[kind][1])), {NAMES[kind]}, kind)
        self.assertIn("mm_struct.mmap_lock", names(profile["entries"]))


@host_only(ANY_KERNEL)
class OnOneKernel(LiveCase):
    def test_filters_by_name_work_under_any_key(self):
        # Churn has locks to leave out, but on a busy machine it may never wait for mmap_lock.
        script = f"{WORKLOAD} churn --seconds 0.3 && {WAITS} mmap"
        for item in ("mmap_lock", "mm_struct.mmap_lock,0x10", "&mm_struct"):
            profile = self.profile("-a", "lock", "-L", item, "--", "sh", "-c", script)
            self.assertIn("mm_struct.mmap_lock", names(profile["entries"]))
            # The cache also has the locks of the structs inside an mm_struct, under their own names.
            others = names(profile["entries"]) - {"mm_struct.mmap_lock"}
            self.assertEqual([name for name in others if item[0] != "&" or "mm_" not in name], [])
        kept, _ = self.trace(["-L", "inode.i_rwsem"], "rwsem-read", "--hold", 10)
        left_out, _ = self.trace(["-L", "rq_lock,siglock,zone_lock"], "rwsem-read", "--hold", 10)
        self.assertEqual([count(rows(p, "iterate_dir")) for p in (kept, left_out)], [1, 0])

    def test_every_printed_name_is_accepted(self):
        profile = self.profile("-a", "lock", "--", "sh", "-c", f"{WORKLOAD} churn --seconds 0.5 && {WAITS} mmap")
        printed = {entry["name"] for entry in profile["entries"]}
        self.assertIn("mm_struct.mmap_lock", printed)
        self.trace(["-L", ",".join([*printed, "kmalloc-256+0x8", "merged-704+0x80"])], "mutex", "--hold", 1)

    def test_names_that_no_lock_can_have_are_refused(self):
        for item in ("inode.i_ino", "inode.no_such", "no_such.lock", "no-such+0x8", "merged-x+0x8"):
            self.refused(["contention", "-L", f"mmap_lock,{item}"], 2, f"unknown lock '{item}'")
        self.refused(["contention", "-L", "&no_such"], 2, "unknown slab cache 'no_such'")

    def test_two_instances_are_two_rows_by_address_and_one_by_lock(self):
        # With no stacks in the rows, the probe takes its own to tell what is in a kmalloc cache.
        options = ["-L", NAMES["mutex"], "-Y", "mutex", "--comm", "subject"]
        tracers = self.tracers(["-a", "addr", *options], ["-a", "lock", *options])
        loads = [self.workload("mutex", "--name", "subject", "--pause", "done") for _ in range(2)]
        for load in loads:
            load.reach("done")
        found = [[e["contended"] for e in tracer.stop()["entries"]] for tracer in tracers]
        self.assertEqual(found, [[1, 1], [2]])

    def test_a_wait_that_is_still_open_has_its_locks_name(self):
        load = self.workload("mutex", "--hold", 60_000, "--pause", "armed")
        load.reach("armed")
        tracer = self.tracer("-a", "owner", "-p", load.pid, "-d", 1)
        load.resume()
        self.assertEqual(names(tracer.result()["meta"]["blocked"]), {NAMES["mutex"]})
