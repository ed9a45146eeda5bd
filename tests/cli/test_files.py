"""--output and --save."""

import json
import os

from tests.cli.profiles import SAMPLE, SavedCase, document, entry, figures, sample_as_written


class Files(SavedCase):
    def test_output_takes_the_place_of_stdout(self):
        path = self.tmp / "report"
        path.write_text("old\n" * 1000)
        self.assertEqual(self.report("--output", path), "")
        self.assertEqual(path.read_text(), self.report())
        self.assertEqual(os.listdir(self.tmp), ["report"])

    def test_the_input_is_never_replaced(self):
        path = self.tmp / "saved"
        self.report("--save", path)
        before = path.read_text()
        for option in ("--output", "--save"):
            self.refused(["contention", "-i", path, "-t", option, path], 2, "read and replaced")
        self.assertEqual(path.read_text(), before)

    def test_save_is_the_json_report(self):
        path = self.tmp / "saved"
        self.assertEqual(self.report("-t", "--save", path), self.report("-t"))
        self.assertEqual(path.read_text(), self.report("-t", "--format", "json"))
        self.assertEqual(self.report(source=path), self.report("-t"))

    def test_trimming_spares_save_and_totals(self):
        path = self.tmp / "saved"
        trimmed = json.loads(self.report("-E", "2", "--format", "json", "--save", path))
        expected = sample_as_written()
        self.assertEqual(json.loads(path.read_text()), expected)
        expected["meta"]["truncated"] = True
        del expected["entries"][2:]
        self.assertEqual(trimmed, expected)
        self.assertEqual(json.loads(self.report("-E", "5", "--format", "json")), sample_as_written())

    def test_a_trimmed_profile_does_not_pass_for_a_whole_one(self):
        path = self.write(self.report("-E", "2", "--format", "json").encode())
        result = self.lockstat("contention", "-i", path, "-q", "--format", "json")
        self.assertRegex(result.stderr, r"\A.*warning: .*trimmed by -E.*--save.*\n\Z")
        self.assertTrue(json.loads(result.stdout)["meta"]["truncated"])

    def modes(self, *args, source=SAMPLE):
        paths = self.tmp / "report", self.tmp / "saved"
        for path in paths:
            path.unlink(missing_ok=True)
        self.report(*args, "--output", paths[0], "--save", paths[1], source=source, umask=0o022)
        return {path.stat().st_mode & 0o777 for path in paths}

    def test_only_files_with_kernel_addresses_are_private(self):
        self.assertEqual(self.modes("-a", "caller,task"), {0o644})
        self.assertEqual(self.modes("-a", "addr"), {0o600})
        self.assertEqual(self.modes("-a", "caller", "-L", "0xffff888000001000"), {0o600})

    def test_a_holder_shown_by_address_makes_a_file_private(self):
        for holder, mode in (("0xffffffffc0001032", 0o600), ("pipe_write+0x32", 0o644)):
            source = self.write(document("caller,holder", [entry(caller="pipe_read", holder=holder)]))
            self.assertEqual(self.modes(source=source), {mode})

    def test_an_address_anywhere_makes_a_file_private(self):
        address = "0xffffffff81400032"
        stack = {"frames": [{"addr": address, "kernel": True}], **figures([1000])}
        for place, profile in {
            "frame": document("type", [entry(stacks=[stack])]),
            "caller": document("caller", [entry(caller=address)]),
            "earlier filter": document("type", [entry()], filters={"locks": [address]}),
        }.items():
            with self.subTest(place):
                self.assertEqual(self.modes("-Y", "mutex", source=self.write(profile)), {0o600})
                self.assertIn(address, (self.tmp / "saved").read_text())

    def test_a_failed_save_keeps_the_old_file_and_the_report(self):
        path = self.tmp / "saved"
        path.write_text("old")
        limit = ("prlimit", "--fsize=1000")
        result = self.lockstat("contention", "-i", SAMPLE, "--save", path, status=3, prefix=limit)
        self.assertRegex(result.stderr, r"\Alockstat: cannot write to .*saved.*\n\Z")
        self.assertEqual(result.stdout, self.report())
        self.assertEqual(path.read_text(), "old")
        self.assertEqual(os.listdir(self.tmp), ["saved"])

    def test_a_closed_pipe_ends_the_report_quietly(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        self.assertEqual(self.report(stdout=writer, status=3), "")

    def test_dev_stdout_appends_where_the_shell_does(self):
        path = self.tmp / "log"
        path.write_text("earlier\n")
        with path.open("ab") as log:
            self.report("--output", "/dev/stdout", stdout=log)
        self.assertEqual(path.read_text(), "earlier\n" + self.report())
