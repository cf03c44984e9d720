# SPDX-License-Identifier: BSD-3-Clause
"""What happens when memory runs out before --max-flows."""
import contextlib
import os
import resource
from pathlib import Path

import pytest

from support.instance import Instance
from support.packets import DNS, STRANGER, WEB, Flow, numbered_flows
from support.programs import CANNOT, CUCKOOFLOW, cannot_run, skip_under_asan, wait_until
from support.tables import flows_text

MEGABYTE = 1 << 20


def flood(count):
    frame = STRANGER.frame()
    return [frame[:26] + number.to_bytes(4, "big") + frame[30:] for number in range(count)]


def limit_memory(instance, spare_megabytes):
    pid = instance.process.pid
    size = int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize()
    resource.prlimit(pid, resource.RLIMIT_AS, (size + spare_megabytes * MEGABYTE,) * 2)


@pytest.mark.parametrize("spare", [12, 40])  # clients that overlap take 2 MiB of stack each
def test_a_flood_that_uses_up_memory_stops_neither_a_block_nor_a_save(sandbox, spare):
    skip_under_asan()
    os.mkfifo(sandbox / "pipe")
    capture = (sandbox / sandbox.capture(flood(300_000))).read_bytes()
    with open(sandbox / "pipe", "r+b", buffering=0) as holder:
        holder.write(capture[:24])
        instance = Instance(sandbox, ["net_pcap0,rx_pcap=pipe"], "--learn", "--idle-timeout=0",
                            "--active-timeout=0", "--state=state", "--forward-mode=rxonly")
        rest = 24 + 1024 * (len(capture) - 24) // 300_000
        holder.write(capture[24:rest])
        wait_until(lambda: instance.stats()["learned"] == 1024)
        limit_memory(instance, spare)
        (sandbox / "pipe").write_bytes(capture[rest:])
    wait_until(lambda: instance.stats()["packets"] == 300_000)
    learned = instance.stats()["flows"]
    assert 1024 <= learned < 300_000
    instance.ctl("add", *WEB, "drop")
    instance.ctl("load", sandbox.write("more.csv", flows_text({STRANGER: "drop"})))
    instance.ctl("add", *DNS, "drop")
    assert instance.get(WEB)["action"] == instance.get(STRANGER)["action"] == "drop"
    assert instance.request(command="save")["saved"]["flows"] >= learned
    assert "--max-flows" in instance.stop(status=1).stderr


def test_a_save_needs_no_more_than_the_process_has(sandbox):
    skip_under_asan()
    flows = sandbox.flows(dict.fromkeys(numbered_flows(30_000), "drop," + "x" * 100))
    instance = Instance(sandbox, ["net_null0,no-rx=1"], flows, "--state=state")
    instance.stats()
    limit_memory(instance, 0)
    assert instance.request(command="save")["saved"]["flows"] == 30_000


def test_idle_clients_cannot_use_up_the_reserve(sandbox):
    skip_under_asan()
    instance = Instance(sandbox, ["net_null0,no-rx=1"], "--state=state")
    limit_memory(instance, 32)
    with contextlib.ExitStack() as connections:
        for _ in range(50):
            connection = connections.enter_context(instance.connect())
            connection.sendall(b'{"command":"stats"}\n')
            assert connection.recv(4096).startswith(b'{"ok":true')
        instance.ctl("load", sandbox.write("more.csv", flows_text({STRANGER: "drop"})))


def test_a_live_link_is_warned_of_when_memory_runs_out(sandbox):
    skip_under_asan()
    os.mkfifo(sandbox / "pipe")
    capture = (sandbox / sandbox.capture(flood(300_000))).read_bytes()
    with open(sandbox / "pipe", "r+b", buffering=0) as pipe:
        pipe.write(capture[:24])
        instance = Instance(sandbox, ["net_pcap0,rx_pcap=pipe", "net_null0,no-rx=1"], "--learn")
        limit_memory(instance, 32)
        (sandbox / "pipe").write_bytes(capture[24:])
        instance.wait_for_message("out of memory; free some or raise this process's limit")
    instance.stop()


@pytest.mark.skipif(os.geteuid() != 0, reason=CANNOT + "only root can make a mount namespace")
@pytest.mark.parametrize("membership, group, limit, usage, cache", [
    ("0::/a/b", "a", "memory.max", "memory.current", "inactive_file"),
    ("4:memory:/a/b", "memory/a", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "total_inactive_file")], ids=["v2", "v1"])
@pytest.mark.parametrize("cached, status", [(0, 1), (500, 0)])
def test_the_limit_of_a_cgroup_above_counts_but_not_its_cache(sandbox, membership, group, limit,
                                                              usage, cache, cached, status):
    """These files stand in for the kernel's, in a mount namespace."""
    (sandbox / "tree" / group / "b").mkdir(parents=True)
    sandbox.write("membership", membership + "\n")
    sandbox.write(f"tree/{group}/{limit}", f"{1000 * MEGABYTE}\n")
    sandbox.write(f"tree/{group}/{usage}", f"{990 * MEGABYTE}\n")
    sandbox.write(f"tree/{group}/memory.stat", f"anon 1\n{cache} {cached * MEGABYTE}\n")
    mounts = "mount --bind tree /sys/fs/cgroup && mount --bind membership /proc/$$/cgroup"
    if sandbox.start("unshare", "--mount", "sh", "-c", mounts).wait() != 0:
        cannot_run("this machine allows no such mounts")
    result = sandbox.run("unshare", "--mount", "sh", "-c", mounts + ' && exec "$@"', "sh",
                         CUCKOOFLOW, "replay", sandbox.capture([WEB.frame()]), "--learn",
                         status=status)
    assert ("out of memory" in result.stderr) == (status == 1)


def test_repeated_rows_do_not_pile_up_their_labels(sandbox):
    skip_under_asan()
    flows = [Flow(6, "192.0.2.1", port, "192.0.2.2", 80) for port in (1, 2)]
    header, *rows = flows_text({flow: "drop," + str(flow.sport) * 255 for flow in flows}).split()
    writer = sandbox.start("sh", "-c", 'echo "$0"; yes "$1" | head -n 600000', header,
                           "\n".join(rows))
    result = sandbox.check("--flows=/dev/stdin", "--max-flows=1000", stdin=writer.stdout,
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA,
                                                                 (100 * MEGABYTE,) * 2))
    assert "flows: 2 " in result.stdout
