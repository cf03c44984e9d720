# SPDX-License-Identifier: BSD-3-Clause
"""Runs the manual's pages for each job, from top to bottom and as they are written."""
import csv
import json
import re
import socket
from collections import Counter

import pytest

from support.captures import read_frames
from support.collectors import free_udp_port, stop_nfcapd, udp_backlog
from support.manual import DEMO_IP_BYTES, DEMO_PACKETS, once_serving, shell_blocks, stats, stop
from support.namespace import Lab
from support.packets import ARP_FRAME
from support.programs import REPOSITORY, wait_until
from support.tunnels import wrapped


def commands(page):
    return shell_blocks(f"docs/{page}.md")


def run(checkout, block):
    return checkout.run("sh", "-ec", block)


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def sources(path):
    """Counts a capture's IPv4 packets by source address."""
    return Counter(socket.inet_ntoa(frame[26:30]) for frame in read_frames(path)
                   if frame[12:14] == b"\x08\x00")


@pytest.mark.parametrize("page", ["firewall", "shunt"])
def test_a_page_shows_the_rules_that_it_runs(page):
    shown, = re.findall(r"```csv\n(.*?)```", (REPOSITORY / f"docs/{page}.md").read_text(), re.S)
    assert (REPOSITORY / f"config/{page}-rules.csv").read_text().split("\n", 1)[1] == shown


def test_firewall(checkout):
    set_up, launch, *servers, try_it, ban, tear_down = commands("firewall")
    lab = Lab(checkout)
    lab.run(set_up)
    process = once_serving(checkout, lab.start(launch))
    for server in servers:
        lab.start(server)
    wait_until(lambda: lab.run("ip netns exec host0 ss -ltn").stdout.count("LISTEN") == 2)

    output = lab.run(try_it).stdout
    assert output.count("200 OK") == 1 and output.index("200 OK") < output.index("blocked")
    assert re.search(r"web server,[1-9]", output)
    output = lab.run(ban).stdout
    assert "blocked" in output and "200 OK" not in output
    assert "200 OK" in lab.run(try_it.splitlines()[0]).stdout
    stop(checkout, process)
    lab.run(tear_down)


def test_flood(checkout):
    report, launch, look, mitigate = commands("flood")
    run(checkout, report)
    assert "NTP reflection" in (checkout / "flood.html").read_text()
    script = launch.replace("cuckooflow", "exec cuckooflow", 1)
    process = once_serving(checkout, checkout.start("sh", "-ec", script))
    wait_until(lambda: "NTP reflection" in run(checkout, look.splitlines()[0]).stdout)
    assert run(checkout, look).stdout.count(":123 > 192.0.2.10:") == 5
    assert stats(checkout)["mitigated"] == 0
    assert "NTP flood" in run(checkout, mitigate).stdout
    wait_until(lambda: stats(checkout)["mitigated"] > 0)
    stop(checkout, process)


def test_trying_a_policy(checkout):
    _, check, explain, diff, guard = (run(checkout, block) for block in commands("trying-a-policy"))
    assert re.search(r"new.csv:8.*new.csv:7", check.stderr)
    assert "no SSH" in explain.stdout
    assert f"```\n{diff.stdout}```" in (REPOSITORY / "docs/trying-a-policy.md").read_text()
    assert [row["dport"] for row in rows((checkout / "changes.csv").read_text())] == ["22"]
    assert "no SSH" in (checkout / "diff.html").read_text()
    assert "newly dropped:" not in guard.stdout


def test_block(checkout):
    check, _, explain = (run(checkout, block).stdout for block in commands("blocking"))
    assert "rules: 2" in check and "listed source" in explain
    assert (checkout / "dropped.pcapng").read_bytes().count(b"block-feed.txt:2") == 20  # the scan
    assert sources(checkout / "kept.pcap") == {
        "192.0.2.1": 400, "198.51.100.7": 200, "192.0.2.20": 262}


def test_shunt(checkout):
    checkout.run("sh", "-ec", *commands("shunt"))
    first, second = sources(checkout / "ids1.pcap"), sources(checkout / "ids2.pcap")
    assert first and second
    backup = first if first["198.51.100.7"] else second
    pings = 10 if backup["192.0.2.1"] == (first + second)["192.0.2.1"] else 0
    assert backup["192.0.2.1"] + backup["198.51.100.7"] == 20 + 2 + pings  # and a FIN each way
    assert (first + second)["192.0.2.20"] == 20 + 12  # the start of the call, and all of DNS
    records = checkout.records()
    assert sum(int(r["packets"]) + int(r["rev_packets"]) for r in records) == DEMO_PACKETS - 1
    assert sum(int(r["bytes"]) + int(r["rev_bytes"]) for r in records) == DEMO_IP_BYTES


@pytest.mark.parametrize("kind", ["erspan", "vxlan"])
def test_shunt_on_a_mirror_tunnel(checkout, kind):
    def shunted():
        checkout.run("sh", "-ec", *commands("shunt"))
        return [read_frames(checkout / name) for name in ("ids1.pcap", "ids2.pcap")]

    plain = shunted()
    checkout.capture([wrapped(kind, frame) for frame in read_frames(checkout / "build/demo.pcap")
                      if frame[12:14] != ARP_FRAME[12:14]], "build/demo.pcap")
    assert shunted() == [[wrapped(kind, frame) for frame in frames
                          if frame[12:14] != ARP_FRAME[12:14]] for frames in plain]


def test_meter(checkout):
    port = free_udp_port()
    collect, send, read = (text.replace("4739", str(port)) for text in commands("meter"))

    collector = checkout.start("sh", "-ec", collect)
    wait_until(lambda: udp_backlog(port) is not None)
    checkout.run("sh", "-ec", send)
    stop_nfcapd(collector, port)

    totals = f"total flows: 26, total bytes: {DEMO_IP_BYTES}, total packets: {DEMO_PACKETS - 1},"
    assert totals in checkout.run("sh", "-ec", read).stdout
    lines = (checkout / "records.jsonl").read_text().splitlines()
    assert Counter(json.loads(line)["label"] for line in lines) == {
        "inbound": 21, "outbound": 3, "internal": 1, "": 1}


def test_monitoring(checkout, reserved):
    port = str(reserved.getsockname()[1])
    launch, top, scrape, trace, events, report = (text.replace("9464", port)
                                                  for text in commands("monitoring"))
    process = once_serving(checkout, checkout.start("sh", "-ec", f"exec {launch}"))
    wait_until(lambda: "\n192.0.2.10," in run(checkout, top).stdout)
    assert "cuckooflow_rule_packets_total{" in run(checkout, scrape).stdout
    assert run(checkout, trace).stdout.count("drop by rule") == 2
    assert (checkout / "drops.pcapng").read_bytes().count(b"drop by rule") == 100
    wait_until(lambda: '"event": "drop"' in run(checkout, events).stdout)
    run(checkout, report)
    assert "story-rules.csv" in (checkout / "report.html").read_text()
    stop(checkout, process)
