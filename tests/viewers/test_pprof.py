"""The pprof format, as Go's own pprof reads it."""

import gzip
import os
import re
import subprocess

from tests.cli.profiles import SAMPLE, SavedCase, document, entry, sample, stack
from tests.support import TIMEOUT


def pprof(path, *args):
    """What pprof says, which must be with no complaint."""
    environment = {**os.environ, "HOME": str(path.parent), "GOPROXY": "off", "TZ": "UTC"}
    words = ["go", "tool", "pprof", *args, path]
    result = subprocess.run(words, capture_output=True, text=True, env=environment, timeout=TIMEOUT)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return result.stdout


def flat(path, *args):
    """Each function's own share of the samples."""
    lines = re.findall(r"(?m)^ *(\d+)(?:ns)? +\S+% +\S+% +\S+ +\S+% +(.*)$", pprof(path, "-top", "-nodefraction=0", *args))
    return {name: int(value) for value, name in lines if int(value)}


class Pprof(SavedCase):
    def convert(self, source, *args):
        path = self.tmp / "waits.pb.gz"
        self.lockstat("contention", "-i", source, "--format", "pprof", "--output", path, *args)
        return path

    def test_it_is_like_a_mutex_profile(self):
        path = self.convert(SAMPLE)
        self.assertIn(b"contentions", gzip.decompress(path.read_bytes()))
        raw = pprof(path, "-raw")
        for line in ("PeriodType: contentions count", "Time: 2026-01-02 03:04:05", "Duration: 2s"):
            self.assertIn(line, raw)
        self.assertIn("contentions/count delay/nanoseconds", raw)
        times = {"pipe_ioctl": 1_850_000_000, "ext4_map_blocks": 2_000_000, "copy_process": 8300, "do_wait": 800}
        self.assertEqual(flat(path, "-unit=ns"), times)
        counts = {"pipe_ioctl": 4, "ext4_map_blocks": 1, "copy_process": 4, "do_wait": 1}
        self.assertEqual(flat(path, "-sample_index=contentions"), counts)

    def test_labels_select_waits(self):
        path = self.convert(SAMPLE)
        for label, expected in (
            ("type=rwsem:R", {"ext4_map_blocks": 2_000_000}),
            ("lock=tasklist_lock", {"copy_process": 8300, "do_wait": 800}),
            ("task=waiter", {"pipe_ioctl": 1_500_000_000}),
        ):
            with self.subTest(label):
                self.assertEqual(flat(path, "-unit=ns", f"-tagfocus={label}"), expected)

    def test_lines_inlining_and_gaps(self):
        code = {"offset": 4, "dso": "/bin/app", "build_id": "abcd", "file": "app.cc"}
        frames = [
            {"function": 'Map<int>::get("\n)', "line": 7, "inlined": True, **code},
            {"function": "serve", "line": 20, **code},
            {"offset": 0x1234, "dso": "/lib/bare.so"},
        ]
        longest = 2**62
        rows = [
            entry([longest], caller="a", stacks=[stack([longest], *frames, truncated=True)]),
            entry([5], caller="[no stack]"),
        ]
        path = self.convert(self.write(document("caller", rows)))
        self.assertRegex(
            pprof(path, "-traces", "-lines"),
            r'Map<int>::get\("\\x0a\) app.cc:7 \(inline\)\s+serve app.cc:20\s+0x1234\s+\[truncated\]\n(.*\n)+.*\[no stack\]',
        )
        self.assertRegex(pprof(path, "-raw"), rf"1 +{longest}: (.*\n)+.*/bin/app abcd")

    def test_what_is_missing_is_in_the_comments(self):
        profile = sample()
        profile["lost"]["slot"] = 3
        comments = pprof(self.convert(self.write(profile), "-E", 1), "-comments")
        self.assertEqual(comments, "lockstat: lost.slot is 3\nlockstat: -E left rows out\n")

    def test_no_waits(self):
        self.assertIn("delay/nanoseconds", pprof(self.convert(self.write(document("caller", []))), "-raw"))

    def test_a_terminal_is_refused_and_a_pipe_is_not(self):
        arguments = ["contention", "-i", SAMPLE, "--format", "pprof"]
        ends = os.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        self.refused(arguments, 2, "binary", "--output FILE", stdout=ends[1])
        self.refused([*arguments, "--output", os.ttyname(ends[1])], 2, "binary")
        piped = subprocess.check_output([self.program, *arguments], timeout=TIMEOUT)
        self.assertEqual(piped, self.convert(SAMPLE).read_bytes())
