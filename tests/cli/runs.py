"""Builds profiles of several runs, for the gate's tests and its benchmark."""

import random

from tests.cli.profiles import document, entry, figures

MS = 1_000_000
ABSENT = {**dict.fromkeys(figures([1]), 0), "histogram": []}


def row(*runs, **fields):
    """An entry from a list of waits for each run."""
    waits = [wait for run in runs for wait in run]
    return entry(waits, runs=[figures(run) if run else ABSENT for run in runs], **fields)


def steady(ms, runs=10, waits=1, **fields):
    return row(*([int(ms * MS) + 1000 * n] * waits for n in range(runs)), **fields)


def of_totals(ms, **fields):
    """One wait of so many milliseconds in each run, or none for 0."""
    return row(*([int(time * MS)] if time else [] for time in ms), **fields)


def noisy(chance, ms, spread, **fields):
    return of_totals([ms * chance.lognormvariate(0, spread) for _ in range(10)], **fields)


def bursty(chance, kind, **fields):
    """A row that is absent from up to 7 runs in 10, and has a long tail. `kind` picks its habits."""
    habits = random.Random(kind)
    presence, spread, ms = habits.uniform(0.3, 1), habits.uniform(0.3, 1.5), 10 ** habits.uniform(0, 1.5)
    runs = []
    while not any(runs):
        runs = []
        for _ in range(10):
            waits, scale = chance.randint(1, 6) * (chance.random() < presence), chance.lognormvariate(0, spread)
            runs.append([1 + int(ms * MS * scale * chance.expovariate(1)) for _ in range(waits)])
    return row(*runs, **fields)


def side(keys, *entries, **meta):
    made = document(keys, list(entries), **meta)
    if entries and "runs" in entries[0]:
        made["runs"] = [{} for _ in entries[0]["runs"]]
    return made
