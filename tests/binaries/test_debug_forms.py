"""Symbols and lines in each form that they are shipped in, and the reason when they cannot be had."""

import itertools
import lzma
import os
import shutil
import struct

from tests.binaries.support import CHAIN, SHIPPED, BuildCase, patch, run, section_offset
from tests.live.test_user_symbols import marked_line
from tests.live.user_support import functions

LINES = [(name, marked_line("shipped.c", name)) for name in ("lock_table", "take_table")]


class Forms(BuildCase):
    def assert_has_lines(self, program, *options):
        frames = self.frames(program, "--lines", *options)[:2]
        self.assertEqual([(frame["function"], frame.get("line")) for frame in frames], LINES)
        self.assertFalse([frame for frame in frames if "missing_line" in frame])

    def with_mini(self, packed=lzma.compress):
        program, mini = self.build("-g"), self.tmp / "mini"
        self.split_off(program, mini)
        run("objcopy", "--strip-debug", mini)
        mini.write_bytes(packed(mini.read_bytes()))
        run("objcopy", "--add-section", f".gnu_debugdata={mini}", program)
        return program

    def test_minidebuginfo(self):
        self.assertEqual(functions(self.frames(self.with_mini())[:3]), CHAIN)

    def test_minidebuginfo_that_cannot_be_read(self):
        for reason, packed in (
            ("unsupported-compression", lambda data: b"BZh9" + data),
            ("damaged-file", lambda data: lzma.compress(data)[:-40]),
            ("damaged-file", lambda data: lzma.compress(b"text" + data)),
            ("file-too-large", lambda _: lzma.compress(bytes(64 << 20), preset=1)),
        ):
            with self.subTest(reason):
                self.assertEqual(self.frames(self.with_mini(packed))[0].get("missing"), reason)

    def test_compressed_sections(self):
        for kind in "zlib", "zlib-gnu", "zstd":
            with self.subTest(kind):
                program = self.build("-g")
                run("objcopy", f"--compress-debug-sections={kind}", program)
                self.assert_has_lines(program)

    def test_compressed_sections_that_cannot_be_read(self):
        for reason, offset, data in (
            ("unsupported-compression", 0, struct.pack("<I", 77)),
            ("file-too-large", 8, struct.pack("<Q", 1 << 30)),
            ("damaged-file", 24, b"none"),
        ):
            with self.subTest(reason):
                program = self.build("-g")
                run("objcopy", "--compress-debug-sections=zstd", program)
                patch(program, section_offset(program, ".debug_info") + offset, data)
                frame = self.frames(program, "--lines")[0]
                self.assertEqual((frame["function"], frame.get("missing_line")), ("take_table", reason))

    def split(self, compiler, version, *flags):
        """Two units, so that neither one's part of a section starts at 0 in both."""
        (self.tmp / "first.c").write_text("int first(int n) { for (int i = 0; i < n; i++) n ^= n >> i; return n; }")
        flags = [f"-gdwarf-{version}", "-gsplit-dwarf", "-O2", "-D_GNU_SOURCE", *flags]
        run(compiler, *flags, "-c", "first.c", SHIPPED, cwd=self.tmp)
        run(compiler, "-Wl,--build-id", "first.o", "shipped.o", "-o", "program", cwd=self.tmp)
        return self.tmp / "program"

    def test_split_dwarf_in_files_and_in_packages(self):
        for compiler, version in itertools.product(("gcc", "clang"), (4, 5)):
            with self.subTest(compiler=compiler, version=version):
                program, package = self.split(compiler, version), self.tmp / "program.dwp"
                self.assert_has_lines(program)
                # Each tool has trouble with what the other's compiler writes.
                if (compiler, version) != ("gcc", 5):
                    run("dwp" if compiler == "gcc" else "llvm-dwp", "first.dwo", "shipped.dwo", "-o", package, cwd=self.tmp)
                    (self.tmp / "shipped.dwo").unlink()
                    self.assert_has_lines(program)
                    (self.tmp / "elsewhere").mkdir(exist_ok=True)
                    package.rename(self.tmp / "elsewhere" / "any-name")
                    self.assert_has_lines(program, "--symbols", self.tmp / "elsewhere")

    def test_a_dwo_file_that_is_elsewhere_missing_or_of_another_build(self):
        dwo, kept = self.tmp / "shipped.dwo", self.tmp / "kept"
        kept.mkdir()
        self.split("gcc", 5, "-Dlock_table=forged")
        other = dwo.read_bytes()
        program = self.split("gcc", 5, "-gz")
        shutil.move(dwo, kept)
        self.assert_has_lines(program, "--symbols", kept)
        self.frames(program, "--lines", "--save", self.tmp / "saved.json")
        later = self.profile("-i", self.tmp / "saved.json", "--lines", "--symbols", kept)
        self.assertEqual([(f["function"], f["line"]) for f in self.stack(later, "mutex")["frames"][:2]], LINES)
        for put in lambda: None, lambda: os.mkfifo(dwo), lambda: dwo.write_bytes(other):
            put()
            frame = self.frames(program, "--lines")[0]
            self.assertEqual((frame["function"], frame["line"], frame["missing_line"]), ("take_table", LINES[0][1], "no-dwo"))
            dwo.unlink(missing_ok=True)

    def test_the_footer_sums_the_reasons_and_says_what_to_do(self):
        program = self.build("-s")
        result = self.lockstat("contention", "-u", "-a", "caller,lock", "--", program, "mutex", "read", prefix=self.stock)
        footer = [line for line in result.stdout.splitlines() if line.startswith("Missing")]
        self.assertEqual(footer, ["Missing names: 4 stripped, in program (give --symbols DIR or --debuginfod)"])
        profile, _ = self.trace_command(["-u", "-a", "caller,lock"], program, "mutex")
        self.assertEqual(self.only(profile["entries"])["missing"], {"caller": "stripped", "lock": "stripped"})
        self.assertNotIn("Missing", self.lockstat("contention", "-u", "--", self.build(), "mutex").stdout)
