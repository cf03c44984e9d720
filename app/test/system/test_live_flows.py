# SPDX-License-Identifier: BSD-3-Clause
"""Learning and ageing on live ports, where time is real and workers never wait."""
import json

import pytest

from support.instance import Instance, endless_port
from support.packets import DNS, PING, STRANGER, WEB, numbered_flows
from support.programs import assert_one_message, wait_until
from support.tables import column, flow_of, pick


def recorded_packets(sandbox):
    return sum(int(row["packets"]) for row in sandbox.records())


def learning(sandbox, flows, *options):
    """An instance that has learned these flows, whose packets keep coming."""
    instance = Instance(sandbox, [endless_port(sandbox, flows)], "--learn", *options)
    wait_until(lambda: instance.stats()["learned"] == len(flows))
    return instance


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("room", [200, 50])
def test_every_packet_is_in_a_record_or_refused(sandbox, table, workers, room):
    instance = Instance(sandbox, [endless_port(sandbox, numbered_flows(200), queues=workers)],
                        "--learn", f"--max-flows={room}", table, workers=workers)
    wait_until(lambda: instance.stats()["learned"] == room)
    instance.wait_for_more("hits")
    instance.stop()
    stats = sandbox.summary()
    assert len(column(sandbox.records(), "packets")) == room
    assert recorded_packets(sandbox) + stats["learn_refused"] == stats["hits"] + stats["misses"]


@pytest.mark.parametrize("workers", [1, 2])
def test_interim_records_add_up(sandbox, workers):
    instance = Instance(sandbox, [endless_port(sandbox, [WEB, DNS], queues=workers)], "--learn",
                        sandbox.flows({WEB: "drop"}), "--active-timeout=1", workers=workers)
    wait_until(lambda: all([flow_of(row) for row in sandbox.records()].count(flow) >= 2
                           for flow in (WEB, DNS)))
    instance.stop()
    stats, records = sandbox.summary(), sandbox.records()
    assert recorded_packets(sandbox) + stats["learn_refused"] == stats["packets"]
    assert sum(int(row["bytes"]) for row in records if flow_of(row) == WEB) == 40 * stats["dropped"]
    assert [row["reason"] for row in records[:4]] == ["active"] * 4
    assert all(row["first"] <= row["last"] for row in records)


def test_learned_flows_expire_on_a_link_that_falls_silent(sandbox):
    # Beside a ring port, a file is one more live port.
    capture = sandbox.capture([WEB.frame(), DNS.frame()] * 50)
    instance = Instance(sandbox, [f"net_pcap0,rx_pcap={capture}", "net_ring0"], "--learn",
                        "--idle-timeout=1", "--default-action=drop", sandbox.flows({DNS: "drop"}))
    wait_until(lambda: recorded_packets(sandbox) == 50)
    instance.stop()
    assert {pick(row, "src", "reason") for row in sandbox.records()} == {(WEB.src, "idle"),
                                                                         (DNS.src, "exit")}
    assert pick(sandbox.summary(), "packets", "flows") == (100, 1)


def test_ttl_runs_out_on_a_silent_link(sandbox):
    sandbox.write("flows.csv", f"proto,src,sport,dst,dport,ttl\n{WEB},1\n{PING},\n")
    instance = Instance(sandbox, ["net_ring0"], "--flows=flows.csv")
    instance.ctl("add", *STRANGER, "--ttl=3600")
    instance.ctl("add", *DNS, "--ttl=1")
    instance.ctl("add", *STRANGER, "drop")
    wait_until(lambda: instance.stats()["expired"] == 2)
    assert_one_message(instance.ctl("get", *WEB, status=1), "no such flow")
    assert 0 < instance.get(STRANGER)["ttl"] < 3600
    instance.ctl("add", *STRANGER, "--ttl=0")
    assert instance.get(STRANGER)["ttl"] == instance.get(PING)["ttl"] == 0
    instance.stop()
    assert pick(sandbox.summary(), "packets", "flows", "records") == (0, 2, 0)


def test_add_makes_a_learned_flow_a_configured_one(sandbox):
    instance = learning(sandbox, [WEB], "--default-action=drop")
    before = instance.get(WEB)
    instance.ctl("add", *WEB, "--label=mine")
    after = instance.get(WEB)
    instance.stop()
    assert pick(before, "origin", "action") == ("learned", "drop")
    assert pick(after, "origin", "action", "label") == ("configured", "drop", "mine")
    assert after["packets"] >= before["packets"] > 0


def test_a_configured_flow_displaces_a_learned_one(sandbox, table):
    instance = learning(sandbox, [WEB, DNS], "--max-flows=2", table)
    instance.ctl("add", *PING)
    instance.ctl("add", *STRANGER)
    assert_one_message(instance.ctl("add", *WEB, status=1), "the table is full")
    instance.stop()
    assert column(sandbox.records(), "reason") == {WEB: "deleted", DNS: "deleted"}


def test_explain_names_what_decides(sandbox):
    sandbox.write("feed.txt", f"# listed\n{STRANGER.src}\n{WEB.src}\n")
    instance = Instance(sandbox, ["net_ring0"], sandbox.flows({WEB: "forward:0,mine"}),
                        sandbox.rules("any,192.0.2.0/24,any,any,any,pass,office"),
                        "--blocklist=feed.txt")
    for flow, expected in {
        WEB: dict(decided_by="flow", action="forward:0", label="mine", origin="configured"),
        PING: dict(decided_by="rule", action="pass", label="office", file="rules.csv", line=2),
        STRANGER: dict(decided_by="blocklist", action="drop", label="", file="feed.txt", line=2),
        DNS: dict(decided_by="default", action="pass", label=""),
    }.items():
        assert json.loads(instance.ctl("--json", "explain", *flow).stdout) == expected
    assert "feed.txt" in instance.ctl("explain", *STRANGER).stdout
    instance.stop()


def test_top_goes_by_bytes(sandbox):
    frames = [PING.frame()] * 5 + [WEB.frame(payload=1000), DNS.frame(payload=500)]
    instance = Instance(sandbox, ["net_pcap0,rx_pcap=" + sandbox.capture(frames)], "--learn")
    wait_until(lambda: instance.stats()["packets"] == len(frames))
    top = map(json.loads, instance.ctl("--json", "top", 2).stdout.splitlines())
    assert [(flow_of(row), row["bytes"]) for row in top] == [(WEB, 1040), (DNS, 548)]
    text = instance.ctl("top").stdout
    assert text.index(str(WEB.sport)) < text.index(DNS.src)
    instance.stop()


@pytest.mark.parametrize("mode, counted", [("io", 46), ("rxonly", 65535)])
def test_only_a_mirror_counts_more_bytes_than_arrived(sandbox, mode, counted):
    capture = sandbox.capture([STRANGER.frame(payload=65535 - 28)[:60]])
    instance = Instance(sandbox, [f"net_pcap0,rx_pcap={capture},infinite_rx=1"],
                        f"--forward-mode={mode}")
    instance.wait_for_more("packets")
    instance.stop()
    assert sandbox.summary()["bytes"] == counted * sandbox.summary()["packets"]
