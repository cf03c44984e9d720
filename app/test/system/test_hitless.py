# SPDX-License-Identifier: BSD-3-Clause
"""Swapping lists under traffic, and a soak. CUCKOOFLOW_LONG=1 runs both at full size."""
import csv
import os
import re
import time
from pathlib import Path

from support.instance import Instance, endless_port
from support.packets import TCP, Flow, numbered_flows
from support.programs import wait_until
from support.tables import FLOWS_HEADER, flows_text, pick

LONG = bool(os.environ.get("CUCKOOFLOW_LONG"))
SWAPS = 20
FLOWS = 1_000_000 if LONG else 30_000
SOAK_SECONDS = 600 if LONG else 8


def numbered(number):
    return Flow(TCP, f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}", 1, "192.0.2.1", 80)


def write_list(sandbox, name, numbers):
    rows = "".join(f"{numbered(number)},pass\n" for number in numbers)
    return sandbox.write(name, f"{FLOWS_HEADER}\n{rows}")


def test_flows_in_both_lists_never_miss(sandbox, table):
    lists = [write_list(sandbox, "a.csv", range(FLOWS)),
             write_list(sandbox, "b.csv", range(FLOWS // 2, FLOWS * 3 // 2))]
    shared = [numbered(number) for number in range(FLOWS // 2, FLOWS, FLOWS // 10000)]
    instance = Instance(sandbox, [endless_port(sandbox, shared)], table, "--flows", lists[0])
    for swap in range(1, SWAPS + 1):
        instance.ctl("replace", lists[swap % 2])
        assert pick(instance.wait_for_more("hits"), "misses", "flows") == (0, FLOWS)
    instance.stop()
    records = sandbox.records()
    assert len(records) == len(shared)
    assert sum(int(row["packets"]) for row in records) == sandbox.summary()["packets"]


def test_workers_never_see_a_mixture_of_old_and_new(sandbox):
    """Each state drops every packet, one by its flows and one by its rules. A mixture passes."""
    flows = numbered_flows(5000)
    states = [(dict.fromkeys(flows, "drop"), "pass"), ({}, "drop")]

    def write(actions, rule):
        sandbox.write("rules.csv", f"{FLOWS_HEADER}\n,,,,,{rule}\n")
        return sandbox.flows(actions)

    instance = Instance(sandbox, [endless_port(sandbox, flows)], write(*states[0]),
                        "--rules=rules.csv")
    for swap in range(1, SWAPS + 1):
        write(*states[swap % 2])
        instance.ctl("reload", "--force")
        assert instance.wait_for_more("misses" if swap % 2 else "hits")["passed"] == 0


def resident_kilobytes(process):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


def test_soak(sandbox):
    """Flows are learned, displaced, expired and judged again, under queries, again and again."""
    traffic = numbered_flows(8000)
    expiring = sandbox.write("expiring.csv", flows_text(
        {flow: f"pass,label {i},1" for i, flow in enumerate(traffic[:3000])}
    ).replace("label\n", "label,ttl\n", 1))
    unwanted = sandbox.write("unwanted.csv", flows_text(dict.fromkeys(traffic[3000:6000], "")))

    def write_policy(action):
        sandbox.write("rules.csv", f"{FLOWS_HEADER}\n,,,,,{action},{action}\n")
        sandbox.write("feed.txt", "".join(f"198.18.{i}.0/24\n" for i in range(100)))

    write_policy("pass")
    instance = Instance(sandbox, [endless_port(sandbox, traffic)], "--learn", "--flows", expiring,
                        "--rules=rules.csv", "--blocklist=feed.txt", "--idle-timeout=1",
                        "--active-timeout=1", "--max-flows=7000")
    end = time.monotonic() + SOAK_SECONDS
    sizes = []
    while time.monotonic() < end or len(sizes) < 4:
        expired = instance.stats()["expired"]
        write_policy("drop" if len(sizes) % 2 else "pass")
        instance.ctl("reload")
        instance.ctl("unload", unwanted)
        instance.ctl("list")
        assert len(instance.telemetry("/cuckooflow/top")) == 10
        wait_until(lambda: instance.stats()["expired"] >= expired + 3000)
        sizes.append((instance.stats()["memory_bytes"], resident_kilobytes(instance.process)))

    # A mbuf that is not back in its pool gets a warning.
    assert "mbuf" not in instance.stop().stderr
    half = len(sizes) // 2
    print("memory_bytes and resident KB, halfway and at the end:", sizes[half], sizes[-1])
    assert sizes[-1][0] <= 1.1 * sizes[half][0]
    assert not LONG or sizes[-1][1] <= 1.1 * sizes[half][1]  # sanitizers hold freed memory back
    summary = sandbox.summary()
    with (sandbox / "records.csv").open() as records:
        recorded = sum(int(row["packets"]) for row in csv.DictReader(records))
    assert summary["records_lost"] == 0 and summary["learned"] > 0
    assert recorded + summary["learn_refused"] == summary["packets"]
