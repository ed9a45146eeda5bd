"""Which files -i reads, and how it refuses the rest."""

import gzip
import json
import os

from tests.cli.profiles import SAMPLE, SavedCase, document, entry, sample, sample_as_written

MISSING = object()


class Accepted(SavedCase):
    def test_version_1_always_opens(self):
        self.assertEqual(self.profile("-i", SAMPLE), sample_as_written())

    def test_stdin(self):
        self.assertEqual(self.profile("-i", "-", input=SAMPLE.read_bytes()), sample_as_written())

    def test_as_other_programs_save_it(self):
        pretty = json.dumps(sample(), indent="\t", sort_keys=True)
        doubles = json.loads(pretty, parse_int=float)
        for form, text in {
            "byte order mark": "\ufeff" + SAMPLE.read_text(),
            "pretty": pretty,
            "CRLF": "\r\n" + pretty.replace("\n", "\r\n") + "\r\n",
            "doubles": json.dumps(doubles),
        }.items():
            with self.subTest(form):
                path = self.write(text.encode())
                self.assertEqual(self.report("-v", source=path), self.report("-v"))

    def test_fields_of_a_later_release_are_ignored(self):
        profile = json.loads(SAMPLE.read_text(), object_hook=lambda o: {**o, "later": [{"a": 1}]})
        profile["meta"]["aggregate"].append("later")
        self.assertEqual(self.report("-v", source=self.write(profile)), self.report("-v"))

    def test_a_missing_counter_is_zero(self):
        expected = self.report("-v")
        for part, counter in [("lost", "input"), ("lost", "total"), ("lost", "missed_events"), ("row", "aborted")]:
            profile = sample()
            for holder in [profile["lost"]] if part == "lost" else profile["entries"]:
                if not holder[counter]:
                    del holder[counter]
            with self.subTest(counter):
                self.assertEqual(self.report("-v", source=self.write(profile)), expected)

    def test_waits_that_a_later_release_lost_are_still_lost(self):
        profile = {**document("type", [entry()]), "lost": {"total": 7, "slot": 2, "later": 5}}
        result = self.lockstat("contention", "-i", self.write(profile), "--format", "json", "--fail-on-loss", status=1)
        lost = json.loads(result.stdout)["lost"]
        self.assertEqual((lost["total"], lost["slot"], lost["other"]), (7, 2, 5))
        self.assertIn("5 waits were lost for a cause", result.stderr)

    def test_a_type_of_a_later_release_keeps_its_name_and_space(self):
        kinds = [("monitor", "user"), ("gil", "user"), ("flock", "kernel"), ("latch", "device"), ("mutex", "kernel")]
        rows = [
            entry([9 - n], type=name, space=space, caller="f", comm=space, lock="l")
            for n, (name, space) in enumerate(kinds)
        ]
        path = self.write(document("caller,task,lock", rows, locks=["kernel", "user"]))

        def found(*words):
            return [(row["type"], row["space"]) for row in self.profile("-i", path, *words)["entries"]]

        for key in "caller", "type", "lock":
            self.assertEqual(found("-a", key), kinds)
        self.assertEqual(found("-u"), kinds[:2])
        self.assertEqual(found("-Y", "futex,mutex"), kinds[-1:])
        self.assertEqual(found("-a", "task"), [("mixed", "user"), ("mixed", "kernel"), kinds[3]])
        for words in ["con", "-i", path], ["con", "-i", path, "--format", "csv"], ["merge", path], ["diff", path, path]:
            self.assertIn("monitor", self.lockstat(*words).stdout)

    def test_brackets_in_names_are_not_nesting(self):
        name = '\\"' + "[" * 100
        path = self.write(document("caller", [entry(caller=name)]))
        self.assertEqual(self.profile("-i", path)["entries"][0]["name"], name)

    def test_huge_figures_do_not_wrap(self):
        most = 2**63 - 1
        path = self.write(document("caller", [entry([most], caller=name) for name in "abc"]))
        self.assertEqual(self.profile("-i", path)["totals"]["wait_total_ns"], most)
        self.assertRegex(self.report("--hist", source=path), r"1281023h 54m +to 2562047h 47m")


class Refused(SavedCase):
    def unreadable(self, content, *fragments):
        path = self.write(content)
        self.refused(["contention", "-i", path], 3, f"'{path}'", *fragments)

    def test_no_file(self):
        self.refused(["contention", "-i", self.tmp / "absent"], 3, "absent", "No such file")
        self.refused(["contention", "-i", self.tmp], 3, "Is a directory")
        self.refused(["contention", "-i", "-"], 3, "stdin is empty")

    def test_other_kinds_of_file(self):
        whole = SAMPLE.read_bytes()
        for content, cause in (
            (b"", "is empty"),
            (b"\xef\xbb\xbf \r\n", "is empty"),
            (whole[: len(whole) // 2], "is cut off"),
            (whole + whole, "not valid JSON"),
            (whole.replace(b"waiter", b"\xffaiter"), "not valid JSON"),
            (whole.replace(b'"version": 1', b'"version": 1, "version": 1'), "duplicate"),
            (whole.replace(b"waiter", rb"wai\u0000ter"), "has a NUL"),
            (whole.decode().encode("utf-16"), "iconv"),
            (gzip.compress(whole), "zcat"),
            (b"PERFILE2" + bytes(96), "damaged at offset 8"),
            (bytes(100), "not a lockstat profile"),
            (self.report().encode(), "not a lockstat profile"),
            (b'{"traceEvents": []}', "not a lockstat profile"),
            (b'{"a":' * 100_000, "nests more than"),
        ):
            with self.subTest(cause=cause, start=content[:20]):
                self.unreadable(content, cause)

    def test_a_file_over_the_limit_is_refused_unread(self):
        path = self.write(SAMPLE.read_bytes())
        os.truncate(path, 2**30 + 1)
        with path.open("rb") as file:
            self.refused(["contention", "-i", "-"], 3, "over the limit of 1024 MiB", stdin=file)
            self.assertLess(file.tell(), 100)

    def test_newer_version(self):
        self.unreadable({"format": "lockstat", "version": 3}, "version 3", "newer lockstat")

    def test_damage_is_located(self):
        for field, value in (
            ("contended", MISSING),
            ("contended", -1),
            ("contended", "3"),
            ("wait_total_ns", 1.5),
            ("wait_total_ns", 1e30),
            ("wait_min_ns", 10**12),
            ("histogram", [[1, 99]]),
            ("histogram", [7]),
            ("stacks", {}),
            ("stacks", sample()["entries"][0]["stacks"]),
            ("comm", None),
            ("tid", 2**31),
            ("addr", "here"),
            ("addr", MISSING),
        ):
            profile = sample()
            profile["entries"][1][field] = value
            if value is MISSING:
                del profile["entries"][1][field]
            with self.subTest(field=field, value=value):
                self.unreadable(profile, "damaged", "entry 2", f"'{field}'")

    def test_damaged_head(self):
        for part in ("version", "meta", "lost", "entries"):
            with self.subTest(part):
                self.unreadable({**sample(), part: None}, "damaged", f"'{part}'")
        self.unreadable(document("later", []), "'aggregate'")
        self.unreadable(document("caller", [], histogram="log10"), "'histogram'")
