"""Command lines from perf's guides, with `perf lock` replaced by `lockstat`."""

import json

from tests.live.support import ANY_KERNEL, WORKLOAD, LiveCase, host_only


@host_only(ANY_KERNEL)
class AsTyped(LiveCase):
    def meta(self, words, *command):
        return json.loads(self.lockstat("con", "--format", "json", *words.split(), *command).stdout)["meta"]

    def test_a_without_a_key_is_the_whole_machine(self):
        for words, keys in {
            "-ab true": ["caller"],
            "-abt true": ["task"],
            "-abl -- true": ["addr"],
            "-a -b -- true": ["caller"],
            "-ba true": ["caller"],
            "-bta -- true": ["task"],
            "-a sleep 0.01": ["caller"],
            "-abE10 -k avg_wait -F contended,avg_wait -Y spinlock,percpu-rwsem true": ["caller"],
            "-abkcontended --lock-cgroup true": ["cgroup"],
            "-a -a task -d 10ms": ["task"],
        }.items():
            with self.subTest(words):
                meta = self.meta(words)
                self.assertEqual((meta["scope"], meta["aggregate"]), ({"all_cpus": True}, keys))

    def test_a_with_a_key_follows_the_command(self):
        for words, keys in {"-a caller": ["caller"], "-atask": ["task"], "-batype,lock": ["type", "lock"], "-aaddr": ["addr"]}.items():
            with self.subTest(words):
                meta = self.meta(words, "true")
                self.assertEqual((meta["scope"], meta["aggregate"]), ({"command": ["true"]}, keys))

    def test_one_quiet_row(self):
        for key in ([], ["-t"], ["-l"]):
            with self.subTest(key):
                self.lockstat("con", "-a", "-b", *key, "-E", "1", "-q", "--output", self.tmp / "rows", "--", WORKLOAD, "mutex")
                self.assertEqual(len((self.tmp / "rows").read_text().splitlines()), 1)
