"""A clone builds with clang, traces, installs, and is rebuilt where it must be and nowhere else."""

import os
import re
import tempfile
from pathlib import Path

from tests.live.support import WORKLOAD
from tests.package.support import PackageCase, files_under, run
from tests.support import ROOT

# From the environment, as a distribution's build would give them. -O0 is for speed.
SETTINGS = {
    "CC": "clang",
    "WERROR": "1",
    "CPPFLAGS": "-DFROM_CPPFLAGS='a b'",
    "CFLAGS": "-O0 -grecord-command-line -g",
    "LDFLAGS": "-Wl,--defsym=from_ldflags=1",
}


class Clone(PackageCase):
    @classmethod
    def setUpClass(cls):
        scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="lockstat-clone-")))
        cls.tree = scratch / "clone"
        # A repository of the files as they are now, so that work not yet committed is tested too.
        git = ("git", f"--git-dir={scratch / 'origin'}", f"--work-tree={ROOT}")
        run("git", "init", "--bare", scratch / "origin")
        run(*git, "add", ".gitignore", "Build", "Makefile", "README.md", "bpf", "tools", "util", "tests", cwd=ROOT)
        run(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--no-gpg-sign", "-m", "All")
        run("git", "clone", (scratch / "origin").as_uri(), cls.tree)
        cls.first_build = cls.make("-s", f"-j{len(os.sched_getaffinity(0))}")

    @classmethod
    def make(cls, *words, status=0, **settings):
        return run("make", *words, status=status, cwd=cls.tree, env={**SETTINGS, **settings})

    def would_make(self, *words, **settings):
        """The files that make would write, without out/."""
        return set(re.findall(r"(?:-o|>) out/(\S+)", self.make("-n", *words, **settings)))

    def edit(self, name, text):
        """Adds to a file until the end of the test."""
        path = self.tree / name
        old = path.read_text() if path.exists() else None
        self.addCleanup(lambda: path.unlink(missing_ok=True) if old is None else path.write_text(old))
        path.write_text((old or "") + text)

    def setUp(self):
        super().setUp()
        # Cleanups run last first, so this follows those of edit().
        self.addCleanup(self.make, "-s")

    def symbols(self):
        return run("nm", self.tree / "out" / "lockstat")

    def test_it_builds_silently_and_only_in_out(self):
        self.assertEqual(self.first_build, "")
        self.assertEqual(run("git", "status", "--short", "--ignored", cwd=self.tree), "!! out/\n")
        self.assertNotRegex(self.make("-n", "-B"), " -o (?!out/)")

    def test_it_traces(self):
        self.assert_traces(self.tree / "out" / "lockstat", WORKLOAD)

    def test_settings_are_honoured(self):
        producer = run("readelf", "-p", ".debug_str", self.tree / "out" / "tools" / "lockstat.o")
        self.assertRegex(producer, r"clang .*FROM_CPPFLAGS=a.* -O0")
        self.assertIn("from_ldflags", self.symbols())

    def test_a_second_make_does_nothing(self):
        self.make("-q")

    def test_changed_settings(self):
        objects = {name for name in self.would_make("-B") if name.endswith(".o")}
        self.assertIn("util/reader.o", objects)
        self.assertEqual(self.would_make(CFLAGS="-O1"), objects | {"compile.used", "lockstat"})
        # These can change the machine that is built for, and so the probes too.
        for setting in ({"CC": "gcc"}, {"CPPFLAGS": ""}):
            with self.subTest(setting):
                self.assertEqual(self.would_make(**setting), self.would_make("-B") - {"bpf.used", "link.used"})
        self.assertEqual(self.would_make(LDFLAGS=""), {"link.used", "lockstat"})
        self.assertRegex(" ".join(self.would_make(CLANG="clang -DOTHER")), r"\.skel\.h")

    def test_changed_files(self):
        for changed, stale in (
            ("tools/manpage.h", "tools/lockstat.o"),
            ("bpf/core/vmlinux.h", r"util/probe/probe\.o"),
            ("util/report/html/style.css", "util/report/html.o"),
        ):
            with self.subTest(changed):
                made = self.would_make("-W", changed)
                self.assertRegex(" ".join(made), stale)
                self.assertIn("lockstat", made)
                self.assertNotIn("util/base/text.o", made)

    def test_a_source_comes_and_goes(self):
        self.edit("util/base/extra.c", '#include "util/base/extra.h"\n')
        self.edit("util/base/extra.h", "int an_extra = 1;\n")
        self.edit("util/base/Build", "obj-y += extra.o\n")
        self.make()
        self.assertIn("an_extra", self.symbols())
        (self.tree / "util/base/extra.h").unlink()
        self.assertIn("extra.h", self.make(status=2))
        self.doCleanups()
        self.assertNotIn("an_extra", self.symbols())

    def test_a_second_probe_for_any_file(self):
        self.edit("bpf/extra.bpf.c", "int first = 1;\n")
        self.edit("Build", "bpf-y += bpf/extra.bpf.o\n")
        self.edit("util/live/extra.c", '#include "extra.skel.h"\n')
        self.edit("util/live/Build", "obj-y += extra.o\n")
        self.make("out/util/live/extra.o")
        self.make()
        self.assertEqual(
            self.would_make("-W", "bpf/extra.bpf.c"),
            {"bpf/extra.bpf.o.unlinked", "bpf/extra.skel.h", "util/live/extra.o", "lockstat"},
        )

    def test_a_missing_tool_is_explained(self):
        self.assertIn("install-packages build", self.make("O=" + str(self.tmp), "BPFTOOL=absent", status=2))

    def test_install_and_uninstall(self):
        root = self.tmp / "a root"
        others = ["opt/x/bin/other", "opt/x/share/man/man1/lockstat-other.1"]
        for name in others:
            (root / name).parent.mkdir(parents=True)
            (root / name).touch()
        built = files_under(self.tree / "out")
        run("sh", "-c", 'umask 077; exec make install "$@"', "sh", f"DESTDIR={root}", "PREFIX=/opt/x",
            cwd=self.tree, env=SETTINGS)
        self.assertEqual(files_under(self.tree / "out"), built)

        prefix = root / "opt" / "x"
        subcommands = re.findall(r"(?m)^  (\w+)  ", run(prefix / "bin" / "lockstat", "--help"))
        self.assertIn("doctor", subcommands)
        manual = ["README.md", *files_under(self.tree / "tools" / "Documentation")]
        data = [
            "lib/systemd/system/lockstat.service",
            "share/bash-completion/completions/lockstat",
            "share/lockstat/builtin.rules",
            "share/zsh/site-functions/_lockstat",
            "share/man/man1/lockstat.1",
            *(f"share/man/man1/lockstat-{name}.1" for name in subcommands),
            *(f"share/doc/lockstat/{name}" for name in manual),
        ]
        self.assertEqual(files_under(root), sorted([*others, *(f"opt/x/{n}" for n in ["bin/lockstat", *data])]))
        self.assertEqual({(prefix / name).stat().st_mode & 0o777 for name in data}, {0o644})
        self.assertIn("\nExecStart=/opt/x/bin/lockstat contention ", (prefix / data[0]).read_text())
        for page in (prefix / "share" / "doc" / "lockstat").glob("*.md"):
            for link in re.findall(r"\]\(([^):#]+)[)#]", page.read_text()):
                target = root / link[1:] if link.startswith("/") else page.parent / link
                self.assertTrue(target.exists(), f"{page.name} links to {link}")
        picture = "images/timeline.png"
        self.assertEqual((prefix / "share/doc/lockstat" / picture).read_bytes(), (self.tree / "tools/Documentation" / picture).read_bytes())

        self.make("uninstall", f"O={self.tmp / 'unbuilt'}", DESTDIR=str(root), PREFIX="/opt/x")
        self.assertEqual(files_under(root), others)
        self.assertFalse((prefix / "share" / "doc" / "lockstat").exists())

    def test_install_needs_a_lockstat_that_runs(self):
        said = self.make("install", f"DESTDIR={self.tmp}", "HOST_LOCKSTAT=false", status=2)
        self.assertIn("HOST_LOCKSTAT", said)
        self.assertEqual(os.listdir(self.tmp), [])
