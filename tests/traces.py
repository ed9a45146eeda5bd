"""Reading a timeline without Perfetto, which the guests lack. tests/viewers/ has Perfetto check the same."""

import zlib
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

CAUSES = ("running", "preempted", "io", "lock", "asleep", "wakeup", "unknown")
BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4


def varint(data, at):
    number = shift = 0
    while data[at] & 0x80:
        number |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return number | data[at] << shift, at + 1


def fields(data):
    """A protocol buffer, as a list of values for each field's number."""
    found, at = defaultdict(list), 0
    while at < len(data):
        tag, at = varint(data, at)
        if tag & 7 == 0:
            value, at = varint(data, at)
        else:
            size, at = (8, at) if tag & 7 == 1 else varint(data, at)
            value, at = data[at : at + size], at + size
            assert len(value) == size, "the trace is cut short"
        found[tag >> 3].append(value)
    return found


def packets(data):
    for packet in map(fields, fields(data)[1]):
        if packet[50]:
            yield from packets(zlib.decompress(packet[50][0]))
        else:
            yield packet


class Trace:
    """`slices` has the instants too. `counts` has each counter's (time, value), by its path."""

    def __init__(self, path):
        self.tracks, self.slices, self.counts, self.clocks = {}, [], defaultdict(list), {}
        self.texts, events, open_slices = defaultdict(dict), [], defaultdict(list)
        for packet in packets(Path(path).read_bytes()):
            for table, entries in fields(b"".join(packet[12])).items():
                self.texts[table].update({entry[1][0]: entry[2][0].decode() for entry in map(fields, entries)})
            for clock in map(fields, fields(b"".join(packet[6]))[1]):
                self.clocks[clock[1][0]] = clock[2][0]
            for track in map(fields, packet[60]):
                self.add_track(track)
            events += [(packet[8][0], fields(event)) for event in packet[11]]
        for time, event in sorted(events, key=lambda pair: pair[0]):
            kind, track = event[9][0], event[11][0]
            if kind == COUNTER:
                self.counts[self.tracks[track].path].append((time, event[30][0]))
            elif kind == END:
                ended = open_slices[track].pop()
                ended.ns = time - ended.start
            else:
                self.slices.append(self.slice(time, event))
                open_slices[track] += self.slices[-1:] if kind == BEGIN else []
        assert not any(open_slices.values()), "a slice never ends"

    def add_track(self, track):
        thread = fields(b"".join(track[4]))
        name = b"".join(track[2] + thread[5]).decode()
        path = "".join(self.tracks[parent].path + "/" for parent in track[5]) + name
        self.tracks[track[1][0]] = SimpleNamespace(path=path, tid=sum(thread[2]), pid=sum(thread[1]))

    def slice(self, time, event):
        args = {
            self.texts[3][argument[1][0]]: self.texts[29][argument[17][0]] if argument[17] else argument[3][0]
            for argument in map(fields, event[4])
        }
        return SimpleNamespace(
            start=time,
            ns=0,
            category=self.texts[1][event[3][0]],
            name=self.texts[2][event[10][0]],
            track=self.tracks[event[11][0]],
            args=args,
            flow=b"".join(event[47] + event[48]),
        )

    def of(self, category):
        return [found for found in self.slices if found.category == category]

    def undrawn(self):
        """How many waits it says that it lacks, and their time."""
        return tuple(sum(gap.args[name] for gap in self.of("undrawn")) for name in ("waits", "wait_ns"))

    def totals(self):
        """The same with the waits that are drawn."""
        waits, ns = self.undrawn()
        return waits + len(self.of("wait")), ns + sum(wait.ns for wait in self.of("wait"))


def totals(profile):
    return profile["totals"]["contended"], profile["totals"]["wait_total_ns"]


def area(counts):
    """The waiting that a counter shows, up to its last change."""
    return sum(count * (later - time) for (time, count), (later, _) in zip(counts, counts[1:]))
