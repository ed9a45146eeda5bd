"""What `make arm64` builds, files that go from one architecture to the other, and a build with no port."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

from tests.live.support import WORKLOAD, after_mounting
from tests.live.user_support import WAITS
from tests.package.support import PackageCase, deb, run
from tests.support import DATA, LOCKSTAT, OUT, ROOT

ARM64 = (OUT / "arm64").resolve()
KEYS = "ucaller,caller,task"
# Waits for mmap_lock, each with a copy of its user stack. The kernel's symbols go with it.
RECORD = """cd {place} && cat /proc/kallsyms > kallsyms && cp -L /lib/$(uname -m)-linux-gnu/ld-linux-*.so.? /lib/$(uname -m)-linux-gnu/libc.so.6 {waits} . &&
    HOME=. unshare --mount perf lock record -q --no-bpf-event --buildid-all -m 4M --call-graph dwarf,4096 -o perf.data -- {waits} mmap >&2"""
# perf's own code can wait before its exec, and only the machine that recorded has that. The filter leaves it out.
READ = "{lockstat} contention -q -Y rwsem:W -S vm_mmap_pgoff,vm_munmap -i {place}/perf.data --kallsyms {place}/kallsyms --symbols {place} -a " + KEYS + " --format json"
# The guest has none.
WITHOUT_DEBUG_FILES = after_mounting("{ [ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug; }")


def in_guest(script, results):
    settings = {name: os.environ[name] for name in ("LOCKSTAT_KERNELS", "XDG_CACHE_HOME") if name in os.environ}
    return run(ROOT / "tests" / "vm" / "run", "6.12-arm64", "sh", "-ec", script, env={**settings, "VM_RESULTS": str(results)}, cwd=ROOT)


def without_paths(entries):
    """Each machine finds a file in another place."""
    return re.sub(r'"[^"]*/([^"/]*)"', r'"\1"', json.dumps(entries, indent=1))


class Arm64(PackageCase):
    @classmethod
    def setUpClass(cls):
        """One boot does for all. The guest sees this directory, and sends its own files back."""
        cls.ours = Path(cls.enterClassContext(tempfile.TemporaryDirectory(dir=ARM64)))
        cls.theirs = cls.ours / "from-guest"
        cls.deb = ARM64 / re.sub(r"_\w+\.deb", "_arm64.deb", deb().name)
        run("dpkg-deb", "--extract", cls.deb, cls.ours / "deb")
        run("sh", "-ec", RECORD.format(place=cls.ours, waits=WAITS))
        shutil.copytree(DATA / "released-d0c7561", cls.ours / "released")
        packaged, static, waits = cls.ours / "deb/usr/bin/lockstat", ARM64 / "static/lockstat", ARM64 / "tests/user/waits"
        script = f"""mkdir /tmp/out; {RECORD.format(place="/tmp/out", waits=waits)}
            {READ.format(lockstat=packaged, place="/tmp/out")} > own.json
            {READ.format(lockstat=packaged, place=cls.ours)} > other.json
            {static} explain --save live.json -- {waits} hold=200 mutex > /dev/null
            {static} contention -i live.json -v > live.txt
            for profile in {cls.ours}/released/*.json; do {static} contention -q -v -i $profile; done > released.txt 2> /dev/null
            cp *.json *.txt kallsyms perf.data waits *.so.? /run/share/results"""
        in_guest(script, cls.theirs)

    def check_recording(self, place, arch, read_in_guest):
        here = json.loads(run(*WITHOUT_DEBUG_FILES, "sh", "-ec", READ.format(lockstat=LOCKSTAT, place=place)))
        there = json.loads((self.theirs / read_in_guest).read_text())
        self.assertEqual((here["meta"]["arch"], there["meta"]["arch"]), (arch, arch))
        self.assertEqual(without_paths(here["entries"]), without_paths(there["entries"]))
        entry = next(entry for entry in here["entries"] if entry["ucaller"] == "map_and_unmap")
        self.assertRegex(entry["caller"], r"^[a-z_]\w+\+0x")
        for stack in entry["stacks"]:
            in_user_code = [Path(frame["dso"]).name for frame in stack["frames"] if not frame["kernel"]]
            self.assertEqual(in_user_code, ["libc.so.6", "waits", "libc.so.6", "libc.so.6"])

    def test_a_recording_from_arm64_reads_alike_here(self):
        self.check_recording(self.theirs, "aarch64", "own.json")

    def test_a_recording_from_here_reads_alike_on_arm64(self):
        self.check_recording(self.ours, "x86_64", "other.json")

    def test_profiles_read_alike(self):
        self.assertIn("wait_mutex", report := self.lockstat("contention", "-i", self.theirs / "live.json", "-v").stdout)
        self.assertEqual(report, (self.theirs / "live.txt").read_text())
        released = [self.lockstat("contention", "-q", "-v", "-i", path).stdout for path in sorted((self.ours / "released").glob("*.json"))]
        self.assertEqual("".join(released), (self.theirs / "released.txt").read_text())

    def test_the_package_is_for_arm64_and_needs_the_same_libraries(self):
        def needs(package):
            return {item.split()[0] for item in run("dpkg-deb", "--field", package, "Depends").split(",")}

        self.assertEqual(run("dpkg-deb", "--field", self.deb, "Architecture"), "arm64\n")
        self.assertEqual(needs(self.deb), needs(deb()))


class NoPort(PackageCase):
    """The build that any other architecture gets runs on this machine too."""

    program = OUT / "generic" / "lockstat"

    def test_it_traces_the_kernel_s_locks(self):
        self.assert_traces(self.program, WORKLOAD)
        profile = self.profile("-a", "lock,owner", "--", WORKLOAD, "mutex")
        self.assertEqual(profile["entries"][0]["lock"], "pipe_inode_info.mutex")
        self.assertNotIn("vma-lock", profile["meta"]["types"])

    def test_doctor_and_each_refusal_say_what_is_missing(self):
        checks = json.loads(self.lockstat("doctor", "--format", "json").stdout)["checks"]
        lacking = {check["name"] for check in checks if "no port" in check["detail"] and check["status"] == "warning"}
        self.assertEqual(lacking, {"architecture", "user-locks", "already-blocked"})
        for words in (["contention", "-u"], ["contention", "-a", "holder"], ["explain"]):
            self.refused([*words, "--", "true"], 3, "no port to this architecture")
