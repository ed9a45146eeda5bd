"""--symbols and --debuginfod, live and for a profile that was recorded without them."""

import http.server
import json
import os
import shutil
import socket
import threading

from tests.binaries.support import CHAIN, BuildCase, run
from tests.live.support import eventually
from tests.live.test_user_symbols import build_id
from tests.live.user_support import functions
from tests.schema import problems

STEPS = ["mutex", "read", "write"]


def without_figures(value, *more):
    """All that two runs of one program have in common."""
    varying = ("wait_", "waiters_", "hold_", "histogram", "task_id", "tid", "pid", "lock_id", "addr", *more)
    if isinstance(value, dict):
        return {k: without_figures(v, *more) for k, v in value.items() if k == "address" or not k.startswith(varying)}
    if isinstance(value, list):
        items = [without_figures(item, *more) for item in value]
        return items if items and "kernel" in items[0] else sorted(items, key=json.dumps)
    return value


class StrippedCase(BuildCase):
    def setUp(self):
        super().setUp()
        self.symbols, self.saved = self.tmp / "symbols", self.tmp / "saved.json"
        self.debug_file = self.symbols / "deep" / "er" / "no-telling-name"
        self.program_path = self.build("-g")
        self.split_off(self.program_path, self.debug_file)

    def record(self, *options):
        # How two waiters' time is divided among holders changes from run to run.
        steps = [*STEPS, "session" if "holder" in str(options) else "together"]
        return self.trace_command(["-u", "--save", self.saved, *options], self.program_path, *steps)[0]

    def read(self, *options, **more):
        return self.profile("-i", self.saved, *options, prefix=self.stock, **more)


class Folders(StrippedCase):
    def test_naming_later_gives_what_naming_live_does(self):
        for keys, more in ("caller,lock", []), ("caller,lock", ["--lines"]), ("ucaller,addr,holder", []), ("holder", []):
            with self.subTest(keys=keys, more=more):
                live = self.record("-a", keys, "--symbols", self.symbols, *more)
                bare = self.record("-a", keys)
                self.assertNotRegex(json.dumps(bare), "take_table|table_lock")
                later = self.read("--symbols", f"{self.tmp / 'debug'},{self.symbols}", *more)
                self.assertRegex(json.dumps(later), "table_lock|make_wait|main")
                # By holder, a wait is counted under its largest part, and in some runs that is the wake-up.
                moving = ["contended"] if "holder" in keys else []
                self.assertEqual(without_figures(later["entries"], *moving), without_figures(live["entries"], *moving))
                self.assertEqual(later["totals"]["contended"], live["totals"]["contended"])
                self.assertEqual(later["totals"], bare["totals"])
                self.assertEqual(problems(bare) + problems(later), [])

    def test_the_program_itself_need_not_be_there_and_another_build_is_not_used(self):
        self.record()
        other = self.build("-g", "-Dtake_table=forged")
        shutil.copy(other, self.symbols / "program")
        os.mkfifo(self.symbols / "fifo")
        (self.symbols / "loop").symlink_to(self.symbols)
        (self.symbols / "dangling").symlink_to(self.tmp / "nothing")
        self.assertIn("take_table", json.dumps(self.read("--symbols", self.symbols)))
        self.debug_file.unlink()
        self.assertEqual(self.read("--symbols", self.symbols), self.read())

    def test_locks_are_named_without_stacks_and_after_a_merge_from_two_paths(self):
        self.record("-a", "lock")
        first = self.saved.rename(self.tmp / "first.json")
        (self.tmp / "copy").mkdir()
        self.program_path = shutil.copy(self.program_path, self.tmp / "copy")
        self.record("-a", "lock")
        merged = [self.lockstat("merge", *paths).stdout for paths in ((first, self.saved), (self.saved, first))]
        self.assertEqual(merged[0], merged[1])
        self.saved.write_text(merged[0])
        found = {entry["lock"]: entry["contended"] for entry in self.read("--symbols", self.symbols)["entries"]}
        self.assertEqual(sorted((name[:9], n) for name, n in found.items()), [("heap@use_", 4), ("index_loc", 4), ("table_loc", 2)])

    def test_a_row_keeps_its_name_if_its_frame_was_cut_off(self):
        profile = self.record("-a", "ucaller")
        for entry in profile["entries"]:
            for stack in entry["stacks"]:
                stack.update(frames=[{"function": "std::sort", "offset": 1, "kernel": False}], truncated=True)
        self.saved.write_text(json.dumps(profile))
        self.assertEqual(self.read("--symbols", self.symbols), self.read())

    def test_runs_are_kept(self):
        bare = self.record("--repeat", 3)
        later = self.read("--symbols", self.debug_file)
        self.assertEqual([entry["runs"] for entry in later["entries"]], [entry["runs"] for entry in bare["entries"]])
        self.assertEqual(later["runs"], bare["runs"])

    def test_a_row_that_hid_several_callers_is_divided(self):
        """In a stripped static program, every wait for a mutex seems to be libc's."""
        self.split_off(self.build("-g", "-static"), self.debug_file)
        bare = self.record("--repeat", 2)
        result = self.lockstat("contention", "-i", self.saved, "--symbols", self.symbols, "--format", "json")
        later = json.loads(result.stdout)
        callers = {entry["name"].split("+")[0] for entry in later["entries"]}
        self.assertLessEqual({"take_table", "use_session", "read_index", "write_index"}, callers)
        self.assertEqual(later["totals"], bare["totals"])
        self.assertIn("only the sum of its 2 runs", result.stderr)
        self.assertNotIn("runs", later)

    def test_a_profile_from_before_frames_had_addresses(self):
        profile = self.record()
        for entry in profile["entries"]:
            del entry["missing"]
            for frame in entry["stacks"][0]["frames"]:
                for field in "address", "missing":
                    frame.pop(field, None)
        self.saved.write_text(json.dumps(profile))
        self.assertIn("take_table", json.dumps(self.read("--symbols", self.symbols)))
        # Only the program says which address a file offset has, and a debug file does not.
        self.program_path.rename(self.tmp / "moved")
        self.assertNotIn("take_table", json.dumps(self.read("--symbols", self.symbols)))
        self.assertIn("take_table", json.dumps(self.read("--symbols", f"{self.symbols},{self.tmp / 'moved'}")))

    def test_mistakes(self):
        self.record()
        for options, fragment in (
            (["--symbols", self.tmp / "nothing"], "No such file"),
            (["--symbols", f"{self.symbols},"], "empty"),
            (["--lines"], "--symbols"),
            (["--debuginfod-time", 3], "need --debuginfod"),
            (["--debuginfod="], "needs a server"),
        ):
            with self.subTest(options):
                self.refused(["contention", "-i", self.saved, *options], 2, fragment)


class Servers(StrippedCase):
    def setUp(self):
        super().setUp()
        self.cache = self.tmp / "cache"
        self.environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        self.environment |= {"DEBUGINFOD_CACHE_PATH": str(self.cache), "DEBUGINFOD_URLS": ""}

    def lockstat(self, *args, **options):
        return super().lockstat(*args, env=self.environment, **options)

    def real_server(self):
        """It listens on every address, so it and its clients get a network that has only loopback."""
        script = 'ip link set lo up && exec debuginfod -p 8002 -d "$1" -F "$2"'
        words = "unshare", "--net", "sh", "-c", script, "sh", self.tmp / "index", self.symbols
        server = self.spawn(*words, env=self.environment, stdout=None, stderr=open(self.tmp / "log", "w"))
        inside = ["nsenter", f"--net=/proc/{server.pid}/ns/net"]
        ask = f"import urllib.request as r; r.urlopen('http://127.0.0.1:8002/buildid/{build_id(self.program_path)}/debuginfo')"
        eventually(lambda: os.readlink(f"/proc/{server.pid}/exe").endswith("debuginfod"))
        eventually(lambda: not self.spawn(*inside, "python3", "-c", ask, env=self.environment).wait())
        return inside

    def mock_server(self, answer):
        """Returns the paths that it is asked for. answer() gets the handler for the program's."""
        asked, wanted = [], build_id(self.program_path)

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                try:
                    answer(self) if wanted in self.path else self.send_error(404)
                except OSError:
                    pass  # lockstat has hung up

            def log_message(self, *_):
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.environment["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.server_port}"
        return asked

    def test_debians_server_live_and_later(self):
        self.stock = [*self.real_server(), *self.stock]
        option = "--debuginfod=http://127.0.0.1:8002"
        frames = self.frames(self.program_path, option, "--lines")
        self.assertEqual(functions(frames[:4]), ["lock_table", *CHAIN])

        self.record("-a", "caller,lock")
        self.program_path.unlink()
        shutil.rmtree(self.cache)
        rows = {(entry["name"].split("+")[0], entry["lock"]) for entry in self.read(option)["entries"]}
        self.assertLessEqual({("take_table", "table_lock"), ("use_session", "heap@use_buffer")}, rows)

    def test_the_environment_alone_asks_nothing_and_loads_nothing(self):
        asked = self.mock_server(lambda handler: handler.send_error(404))
        self.environment["LD_DEBUG"] = "files"
        self.record("--lines")
        self.assertNotIn("libdebuginfod", self.stderr)
        self.assertEqual(asked, [])
        self.record("--debuginfod")
        self.assertIn("libdebuginfod", self.stderr)
        self.assertEqual(asked.count(f"/buildid/{build_id(self.program_path)}/debuginfo"), 1)

    def test_a_profile_cannot_make_it_ask_for_anything_but_a_build_id(self):
        self.record()
        self.saved.write_text(self.saved.read_text().replace(build_id(self.program_path), "../other"))
        asked = self.mock_server(lambda handler: handler.send_error(404))
        self.read("--debuginfod")
        self.assertEqual([path for path in asked if "other" in path], [])
        self.assertFalse((self.tmp / "other").exists())

    def assert_unharmed(self, answer, warning, *options):
        self.record()
        self.mock_server(answer)
        result = self.lockstat("contention", "-i", self.saved, "--debuginfod", *options, "--format", "json", prefix=self.stock)
        self.assertEqual(json.loads(result.stdout), self.read())
        self.assertEqual(result.stderr.count(warning), 1, result.stderr)
        self.assertEqual(list(self.cache.glob(f"{build_id(self.program_path)}/debuginfo")), [])
        self.assertLess(sum(path.stat().st_size for path in self.cache.rglob("*")), 2 << 20)

    def sending(self, chunks, size=None):
        def answer(handler):
            handler.send_response(200)
            if size:
                handler.send_header("Content-Length", size)
            handler.end_headers()
            for chunk in chunks():
                handler.wfile.write(chunk)

        return answer

    def test_another_build_is_refused_and_not_kept(self):
        forged = self.build("-g", "-Dtake_table=forged", name="other").read_bytes()
        self.assert_unharmed(self.sending(lambda: [forged], len(forged)), "is not that build")

    def test_a_file_that_is_too_large_announced_or_not(self):
        for size in 1 << 40, None:
            with self.subTest(size):
                endless = self.sending(lambda: iter(lambda: bytes(65536), None), size)
                self.assert_unharmed(endless, "raise --debuginfod-size", "--debuginfod-size", 1)

    def test_a_server_that_never_finishes(self):
        over = threading.Event()
        self.addCleanup(over.set)
        dripping = self.sending(lambda: iter(lambda: None if over.wait(0.05) else b"x", None))
        self.assert_unharmed(dripping, "raise --debuginfod-time", "--debuginfod-time", "2s")

    def test_a_server_that_is_not_there(self):
        self.record()
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            option = f"--debuginfod=http://127.0.0.1:{unused.getsockname()[1]}"
            result = self.lockstat("contention", "-i", self.saved, option, prefix=self.stock)
        self.assertEqual(result.stderr.count("Connection refused"), 1, result.stderr)
        self.assertIn("Missing names", result.stdout)
