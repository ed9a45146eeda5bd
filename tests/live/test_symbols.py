"""Kernel symbols from files: right, relocated, or absent with one warning."""

import functools
import subprocess
from pathlib import Path

from tests.live.support import MUTEX, LiveCase, function

SHIFT = 0x4000000


@functools.cache
def running_symbols():
    """The kernel's own code symbols, in order."""
    lines = Path("/proc/kallsyms").read_text().splitlines()
    fields = (line.split() for line in lines if line[17] in "tTW" and "[" not in line)
    return [(int(address, 16), kind, name) for address, kind, name in fields]


@functools.cache
def relevant_symbols():
    """Those that the known wait's stack can need, each with the next, where it ends."""
    words = ("pipe_ioctl", "text_", "trace_run2", "contention_begin", "no_restart_syscall")
    symbols = running_symbols()
    hits = [i for i, (_, _, name) in enumerate(symbols) if any(word in name for word in words)]
    return [symbols[i] for i in sorted({j for i in hits for j in (i, i + 1) if j < len(symbols)})]


class SymbolFiles(LiveCase):
    def kallsyms(self, symbols):
        path = self.tmp / "kallsyms"
        path.write_text("".join(f"{a:016x} {kind} {name}\n" for a, kind, name in symbols))
        return path

    def known_wait(self, *options):
        profile, _ = self.trace([*options, "--min-wait", "90ms", "-Y", MUTEX], "mutex")
        return self.only(profile["entries"])

    def assert_address_of_the_caller(self, entry):
        address = int(entry["name"], 16)
        self.assertEqual(max(s for s in running_symbols() if s[0] < address)[2], "pipe_ioctl")
        self.assertEqual(self.stderr.count("showing addresses instead of names"), 1)

    def test_kallsyms_of_another_boot_with_aliases(self):
        symbols = [(a - SHIFT, kind, name) for a, kind, name in relevant_symbols()]
        start = next(a for a, _, name in symbols if name == "pipe_ioctl")
        symbols += [(start, "T", "__other_text_start"), (start, "t", "pipe_ioctl_alias")]
        entry = self.known_wait("--kallsyms", self.kallsyms(symbols))
        self.assertEqual(function(entry), "pipe_ioctl")

    def test_kallsyms_of_zeros(self):
        symbols = [(0, kind, name) for _, kind, name in relevant_symbols()]
        path = self.kallsyms(symbols)
        self.assert_address_of_the_caller(self.known_wait("--kallsyms", path))
        self.refused(["contention", "--kallsyms", path, "-S", "pipe"], 3, "-S needs symbols")

    def test_kallsyms_without_a_section_marker(self):
        symbols = [symbol for symbol in relevant_symbols() if symbol[2] != "__sched_text_end"]
        self.assert_address_of_the_caller(self.known_wait("--kallsyms", self.kallsyms(symbols)))
        self.assertIn("__sched_text_end", self.stderr)

    def test_kallsyms_of_another_build_is_refused(self):
        symbols = [(a + 0x1230, kind, name) for a, kind, name in relevant_symbols()]
        arguments = ["contention", "--kallsyms", self.kallsyms(symbols), "true"]
        self.refused(arguments, 3, "does not describe the running kernel")

    def test_files_that_hold_no_symbols_are_refused(self):
        self.refused(["con", "--kallsyms", "/etc/passwd", "true"], 3, "line 1 of '/etc/passwd'")
        self.refused(["con", "--vmlinux", "/etc/passwd", "true"], 3, "not an ELF file")
        self.refused(["con", "--vmlinux", "/no/such/file", "true"], 3, "cannot read")

    def vmlinux(self, *link_options):
        """An image with the running kernel's symbols, linked where KASLR did not put them."""
        symbols = relevant_symbols()
        base = symbols[0][0] & ~0xFFF
        lines = ['.section .kernel,"ax",@nobits', ".Lbase:"]
        for address, _, name in {s[2]: s for s in symbols}.values():
            lines.append(f'.globl "{name}"; .set "{name}", .Lbase + {address - base}')
        lines.append(f".skip {symbols[-1][0] - base + 1}")
        image = self.tmp / "vmlinux"
        subprocess.run(["as", "-o", f"{image}.o"], input="\n".join(lines) + "\n", text=True, check=True)
        place = f"--section-start=.kernel={base - SHIFT:#x}"
        subprocess.run(["ld", "-e0", place, *link_options, "-o", image, f"{image}.o"], check=True)
        return image

    def test_vmlinux_is_relocated_even_with_kallsyms_hidden(self):
        without_syslog = ["setpriv", "--bounding-set=-syslog"]
        profile, _ = self.trace(["--vmlinux", self.vmlinux()], "mutex", prefix=without_syslog)
        self.assertEqual(function(profile["entries"][0]), "pipe_ioctl")

    def test_vmlinux_of_another_build_is_refused(self):
        image = self.vmlinux("--build-id=0x0123456789abcdef")
        self.refused(["contention", "--vmlinux", image, "true"], 3, "build id 0123456789abcdef")
