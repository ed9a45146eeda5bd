"""Reading Prometheus's text format, and finding Debian's programs for it."""

import functools
import re
import subprocess
from decimal import Decimal
from pathlib import Path

from tests.support import ROOT, TIMEOUT


@functools.cache
def programs():
    return Path(subprocess.check_output([ROOT / "tests" / "fetch-prometheus"], text=True).strip())


def parse(text):
    """The value of each series, by its name less `lockstat_`, with its labels."""
    pairs = re.findall(r"(?m)^lockstat_(.*) (\S+)$", text)
    series = {name: Decimal(value) for name, value in pairs}
    assert len(series) == len(pairs), f"a series is there twice:\n{text}"
    return series


def checked(text):
    """The same, if promtool finds no fault."""
    words = [programs() / "promtool", "check", "metrics"]
    result = subprocess.run(words, input=text, capture_output=True, text=True, timeout=TIMEOUT)
    assert (result.returncode, result.stdout + result.stderr) == (0, ""), result
    return parse(text)


def by_labels(series, name):
    return {key[len(name) + 1 : -1]: value for key, value in series.items() if key.startswith(name + "{")}
