"""Help, and what is refused before any tracing."""

import os
import re
import subprocess

from tests.cli.profiles import SAMPLE, SavedCase


class Help(SavedCase):
    def test_version(self):
        self.assertRegex(self.lockstat("--version").stdout, r"\Alockstat \d+\.\d+\.\d+\n\Z")

    def test_help_has_examples_and_fits_a_terminal(self):
        for args in (["--help"], ["-h"], ["help"], ["con", "-h"], ["help", "contention"]):
            with self.subTest(args):
                result = self.lockstat(*args)
                self.assertEqual(result.stderr, "")
                self.assertRegex(result.stdout, r"\AUsage: lockstat ")
                first = "explain" if len(args) == 1 else "contention"
                self.assertIn(f"Examples:\n  lockstat {first}", result.stdout)
                self.assertLessEqual(max(map(len, result.stdout.splitlines())), 100)

    def test_help_lists_every_option(self):
        text = self.lockstat("contention", "--help").stdout
        listed = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", text, re.MULTILINE)
        promised = """-a -i -v -q -f -k -F -E -x -C -p -G -Y -L -S -M -t -l -b -d --output --vmlinux
            --kallsyms --tid --max-stack --all-cpus --lock-cgroup --stack-skip --min-wait --comm
            --skip-frame --hist --format --save"""
        self.assertEqual(set(promised.split()).difference(*listed), set())

    def test_help_that_cannot_be_written_fails(self):
        for args in (["--help"], ["--version"], ["contention", "--help"]):
            with self.subTest(args), open("/dev/full", "wb") as full:
                self.refused(args, 3, "stdout", "No space left", stdout=full)


class BadUsage(SavedCase):
    def all_refused(self, cases):
        for words, *fragments in cases:
            args = words.split() if isinstance(words, str) else words
            with self.subTest(words):
                self.refused(["contention", *args], 2, *fragments, cwd=self.tmp)
        self.assertEqual(os.listdir(self.tmp), [])

    def test_subcommand(self):
        self.refused([], 2, "no subcommand", "--help")
        self.refused(["contend"], 2, "'contend'", "--help")
        self.refused(["-d", "5"], 2, "lockstat contention -d")

    def test_unknown_names_list_the_known_ones(self):
        self.all_refused([
            ("-a thread", "'thread'", "caller, task, addr"),
            ("-a caller,", "unknown key ''"),
            ("-Y mutex,latch", "'latch'", "spinlock"),
            ("-k total", "'total'", "wait_total"),
            ("-F contended,avg", "'avg'", "wait_avg"),
            ("--format xml", "'xml'", "text, csv, json"),
            ("--dur 5", "'--dur'", "--help"),
            ("-qZ", "'-Z'", "--help"),
        ])

    def test_a_mistyped_key_is_not_taken_for_perfs_flags_or_a_command(self):
        words = "calller tsak adr proces tpye holdr lok,task onwer cgrop comm true".split()
        self.all_refused(
            (form.format(word), f"unknown key '{word.partition(',')[0]}'")
            for word in words
            for form in ("-a {}", "-a{}", "-a {} -d 1", "-qa {} -- true")
        )
        self.all_refused([("-b -a calller", "'calller'"), ("-a calller sleep 1", "'calller'"), ("--aggregate", "needs a value")])

    def test_a_file_after_perfs_o(self):
        self.all_refused([("-o out.json", "--output FILE", "--save FILE")])

    def test_delays(self):
        self.all_refused([
            ("-J 10001us@mmap_lock", "up to 10ms", "'10001us'"),
            ("-J 1us@mmap_lock,10000001@mmap_lock", "up to 10ms"),
            *((f"-J {item}", f"'{item}'", "100us@mmap_lock") for item in ("1ms", "1ms@", "@mmap_lock", "0@mmap_lock", "-1@x", "mmap_lock@1ms")),
            ("-J 1ms@mmap_lock -i perf.data", "--inject-delay", "while tracing"),
        ])

    def test_absurd_numbers(self):
        self.all_refused(
            ([option, value], option, f"'{value}'", "from 1 to")
            for option in ("-M", "--max-stack", "-E", "-p", "--tid")
            for value in ("0", "-1", "1k", "4294967297", "99999999999999999999")
        )

    def test_bad_times(self):
        self.all_refused([
            ("-d soon", "-d", "'soon'", "1.5s"),
            ("-d -1", "'-1'"),
            ("-d 1,5", "'1,5'"),
            ("-d 9999999999h", "'9999999999h'"),
            ("-d 0", "above zero"),
            ("--min-wait 5", "--min-wait", "unit"),
        ])

    def test_missing_and_malformed_values(self):
        self.all_refused([
            ("--", "no command"),
            ("-d", "-d TIME"),
            ("--save -- true", "--save FILE"),
            ("--save -d 5", "--save", "./-d"),
            ("--output --format json", "--output", "./--format"),
            ("--output=", "--output", "empty"),
            ("--hist=yes", "takes no value"),
            ("-S a,,b", "empty item"),
            ("-C 3-1", "0,2-5"),
            ("--comm=", "empty"),
            *((["-x", separator], "bad separator") for separator in ("", ":", "a", "'", '"')),
        ])

    def test_options_that_conflict(self):
        self.all_refused([
            ("-p 1 --tid 1", "-p and --tid"),
            ("--kallsyms a --vmlinux b", "--kallsyms and --vmlinux"),
            ("-x, --format json", "-x", "--format json"),
            ("--hist --format csv", "--hist"),
            ("--output a --save ./a", "same place"),
            ("--save -", "same place"),
            (["-i", SAMPLE, "--", "true"], "-i", "'true'"),
            (["-i", SAMPLE, "-d", "1"], "--duration", "when recording"),
            (["-i", SAMPLE, "-M", "10"], "--map-nr-entries", "when recording"),
        ])

    def test_arguments_are_quoted_harmlessly(self):
        self.all_refused([(["-a", b"\x1b[2J\n\xff"], r"'\x1b[2J\x0a\xff'")])


class BeforeTracing(SavedCase):
    """The lack of privileges is found first of all that tracing needs, so these come earlier."""

    def not_started(self, args, *fragments, **options):
        witness = self.tmp / "ran"
        self.refused(["contention", *args, "--", "touch", witness], 3, *fragments, **options)
        self.assertFalse(witness.exists())

    def test_no_privileges(self):
        self.not_started(["--save", self.tmp / "saved"], "no privileges", "root", "CAP_BPF")
        self.assertEqual(os.listdir(self.tmp), [])

    def test_dead_pid(self):
        with subprocess.Popen(["true"]) as child:
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
            self.not_started(["-p", child.pid], f"no running process {child.pid}")
        self.not_started(["-p", child.pid], f"no running process {child.pid}")
        self.not_started(["--tid", child.pid], f"no running thread {child.pid}")

    def test_unwritable_files(self):
        (self.tmp / "locked").mkdir(0o500)
        (self.tmp / "read-only").touch(0o400)
        for option in ("--output", "--save"):
            for path, cause in (
                (self.tmp / "absent" / "file", "create its directory"),
                (self.tmp / "locked" / "file", "Permission denied"),
                (self.tmp / "read-only", "Permission denied"),
                (self.tmp, "name a file in it"),
                ("/dev/full", "No space left"),
            ):
                with self.subTest(option=option, path=path):
                    self.not_started([option, path], f"'{path}'", cause)

    def test_full_or_closed_stdout(self):
        for redirection, cause in ((">/dev/full", "No space left"), (">&-", "Bad file")):
            with self.subTest(redirection):
                shell = ("sh", "-c", f'exec "$@" {redirection}', "sh")
                self.not_started([], "stdout", cause, prefix=shell)
