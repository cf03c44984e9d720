# SPDX-License-Identifier: BSD-3-Clause
"""The example action, run by a real fail2ban with the environment that its unit gives it."""
import os
import shutil
import sys
import time
from pathlib import Path

import pytest

from support.instance import Instance
from support.programs import CTL, REPOSITORY, wait_until
from support.tables import parse_rows, pick

SERVER = shutil.which("fail2ban-server")
SETTINGS = """[Definition]
loglevel = INFO
logtarget = {0}/server.log
syslogsocket = auto
socket = {0}/socket
pidfile = {0}/pid
dbfile = None
allowipv6 = yes
"""
JAILS = """[DEFAULT]
enabled = true
backend = polling
logpath = {0}/watched.log
datepattern = {{^LN-BEG}}EPOCH
filter =
failregex = %(__name__)s failed from <ADDR>
usedns = no
ignoreself = false
maxretry = 1
findtime = 600
action = cuckooflow[name=%(__name__)s, ctl="{1}"]
[sshd]
bantime = 10m
[recidive]
bantime = -1
"""


@pytest.fixture
def prefix(sandbox):
    """A file prefix whose instance a shell finds, though it lives in the sandbox."""
    name = sandbox.directory.name
    link = Path("/var/run/dpdk", name)
    sandbox.environment["XDG_RUNTIME_DIR"] = str(sandbox.directory)
    if os.getuid() == 0:
        link.parent.mkdir(0o700, exist_ok=True)
        link.symlink_to(sandbox / "dpdk" / name)
    yield name
    if os.getuid() == 0:
        link.unlink()


@pytest.mark.skipif(not SERVER, reason="no fail2ban; scripts/test fetches it")
def test_fail2ban_bans_and_unbans(sandbox, prefix):
    instance = Instance(sandbox, ["net_null0,no-rx=1"], prefix=prefix)
    home = sandbox / "fail2ban"
    (home / "action.d").mkdir(parents=True)
    shutil.copy(REPOSITORY / "config/fail2ban-action.conf", home / "action.d/cuckooflow.conf")
    (home / "fail2ban.conf").write_text(SETTINGS.format(home))
    (home / "jail.conf").write_text(JAILS.format(home, f"{CTL} -f {prefix}"))
    failures = [("192.0.2.1", "recidive"), ("192.0.2.1", "sshd"), ("2001:db8::1", "sshd")]
    (home / "watched.log").write_text("".join(
        f"{int(time.time())} {jail} failed from {address}\n" for address, jail in failures))
    modules = Path(SERVER).resolve().parents[1] / "lib/python3/dist-packages"
    server = sandbox.start("env", f"RUNTIME_DIRECTORY={home}", f"PYTHONPATH={modules}",
                           sys.executable, SERVER, "-c", home, "-f", "start")

    def bans():
        assert server.poll() is None, server.stderr.read().decode()
        return sorted(pick(row, "address", "label", "ttl")
                      for row in parse_rows(instance.ctl("bans").stdout))

    wait_until(lambda: len(bans()) == len(failures))
    for (address, jail), ban in zip(failures, bans()):
        assert ban[:2] == (address, f"fail2ban {jail}")
        assert int(ban[2]) in (range(500, 601) if jail == "sshd" else [0])
    server.terminate()
    sandbox.finish(server)
    assert parse_rows(instance.ctl("bans").stdout) == []
