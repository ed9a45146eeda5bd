"""Builds profiles from lists of waits, independently of lockstat's own writer."""

import json
import os
from collections import Counter

from tests.support import DATA, SANITIZED, Case

SAMPLE = DATA / "profile-v1.json"

# Without capabilities root can neither trace nor override a file's mode.
UNPRIVILEGED = ("setpriv", "--bounding-set=-all", "--inh-caps=-all") if os.geteuid() == 0 else ()


def lower_bound(ns):
    shift = max(ns.bit_length() - 4, 0)
    return ns >> shift << shift


def figures(waits):
    return {
        "contended": len(waits),
        "unfinished": 0,
        "aborted": 0,
        "wait_total_ns": sum(waits),
        "wait_max_ns": max(waits),
        "wait_min_ns": min(waits),
        "histogram": sorted(map(list, Counter(map(lower_bound, waits)).items())),
    }


def entry(waits=(1000,), **fields):
    return {"space": "kernel", "type": "mutex", **figures(waits), **fields}


def stack(waits, *frames, truncated=False):
    """Frames run from the caller outwards. A bare name is a kernel function."""
    frames = [{"function": f, "offset": 1, "kernel": True} if isinstance(f, str) else f for f in frames]
    return {"frames": frames, "truncated": truncated, **figures(waits)}


def blocked(comm, tid, owner, owner_tid, deadlock=None):
    lock = {"type": "mutex", "addr": "0xffff888000001000", "lock": None, "wait_ns": 10**9}
    return {"comm": comm, "tid": tid, "owner": owner, "owner_tid": owner_tid, "deadlock": deadlock, **lock}


def document(keys, entries, **meta):
    return {
        "format": "lockstat",
        "version": 1,
        "meta": {
            "duration_ns": 1_000_000_000,
            "aggregate": keys.split(","),
            "scope": {"all_cpus": True},
            "filters": {},
            "histogram": "log2/8",
            **meta,
        },
        "lost": dict.fromkeys(["total", "stack", "table", "slot", "input", "missed_events"], 0),
        "entries": entries,
    }


def sample():
    return json.loads(SAMPLE.read_text())


def waiters(figures, duration_ns):
    return figures["wait_total_ns"] * 10**6 // duration_ns / 10**6


def sample_as_written():
    """With the fields that are derived from the released ones."""
    profile = sample()
    for each in profile["totals"], *profile["entries"]:
        each["waiters_avg"] = waiters(each, profile["meta"]["duration_ns"])
    return profile


def totals(profile):
    return [(row["name"], row["wait_total_ns"]) for row in profile["entries"]]


class SavedCase(Case):
    """A test of the sanitized program, which never has the privileges to trace."""

    program = SANITIZED

    def lockstat(self, *args, prefix=(), **options):
        return super().lockstat(*args, prefix=(*UNPRIVILEGED, *prefix), **options)

    def write(self, content):
        """Saves a document, or bytes, and returns the path."""
        path = self.tmp / "input.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    def report(self, *args, source=SAMPLE, **options):
        """What lockstat prints about a profile, which must be with no warning."""
        result = self.lockstat("contention", "-i", source, *args, **options)
        self.assertEqual(result.stderr, "")
        return result.stdout
