# SPDX-License-Identifier: BSD-3-Clause
"""Runs the commands of docs/recipes.md as they are written there."""
import json
import socket
from collections import Counter

import pytest

from support.captures import read_frames
from support.collectors import free_udp_port, stop_nfcapd, udp_backlog
from support.manual import DEMO_IP_BYTES, DEMO_PACKETS, shell_blocks
from support.packets import ARP_FRAME
from support.programs import wait_until
from support.tunnels import wrapped


def commands(heading):
    return shell_blocks("docs/recipes.md", heading)


def sources(path):
    """Counts a capture's IPv4 packets by source address."""
    return Counter(socket.inet_ntoa(frame[26:30]) for frame in read_frames(path)
                   if frame[12:14] == b"\x08\x00")


def test_block(checkout):
    result = checkout.run("sh", "-ec", *commands("Block"))
    assert "rules: 2" in result.stdout
    assert checkout.summary()["dropped"] == 20 + 10  # the scan, and pings to the listed server
    assert sources(checkout / "kept.pcap") == {
        "192.0.2.1": 400, "198.51.100.7": 200, "192.0.2.20": 262}


def test_shunt(checkout):
    checkout.run("sh", "-ec", *commands("Shunt"))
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
        checkout.run("sh", "-ec", *commands("Shunt"))
        return [read_frames(checkout / name) for name in ("ids1.pcap", "ids2.pcap")]

    plain = shunted()
    checkout.capture([wrapped(kind, frame) for frame in read_frames(checkout / "build/demo.pcap")
                      if frame[12:14] != ARP_FRAME[12:14]], "build/demo.pcap")
    assert shunted() == [[wrapped(kind, frame) for frame in frames
                          if frame[12:14] != ARP_FRAME[12:14]] for frames in plain]


def test_meter(checkout):
    port = free_udp_port()
    collect, send, read = (text.replace("4739", str(port)) for text in commands("Meter"))

    collector = checkout.start("sh", "-ec", collect)
    wait_until(lambda: udp_backlog(port) is not None)
    checkout.run("sh", "-ec", send)
    stop_nfcapd(collector, port)

    totals = f"total flows: 26, total bytes: {DEMO_IP_BYTES}, total packets: {DEMO_PACKETS - 1},"
    assert totals in checkout.run("sh", "-ec", read).stdout
    lines = (checkout / "records.jsonl").read_text().splitlines()
    assert Counter(json.loads(line)["label"] for line in lines) == {
        "inbound": 21, "outbound": 3, "internal": 1, "": 1}
