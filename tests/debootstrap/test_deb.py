"""The .deb, installed by apt in a minimal Debian 12 that has nothing else."""

import os
import shutil

from tests.live.support import WORKLOAD
from tests.package.support import PackageCase, deb, run

ENTER = 'mount -t proc proc "$0/proc" && mount --rbind /sys "$0/sys" && exec chroot "$0" "$@"'


class FreshDebian(PackageCase):
    def test_install_trace_and_remove(self):
        root = self.tmp / "root"
        # Each mount is in a namespace of its own, so none is there when the root is deleted.
        inside = ("unshare", "--mount", "sh", "-c", ENTER, root)
        mirror = os.environ.get("MIRROR", "").split()
        run("unshare", "--mount", "debootstrap", "--variant=minbase", "bookworm", root, *mirror)
        shutil.copy(deb(), root / "lockstat.deb")
        shutil.copy(WORKLOAD, root)

        run(*inside, "apt-get", "install", "-y", "--no-install-recommends", "/lockstat.deb")
        self.assert_traces("lockstat", "/workload", prefix=inside)
        self.assertEqual(list((root / "etc").rglob("lockstat*")), [])

        run(*inside, "dpkg", "--remove", "lockstat")
        self.assertEqual(list(root.rglob("*lockstat*")), [root / "lockstat.deb"])
