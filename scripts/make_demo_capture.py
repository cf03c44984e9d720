#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Write demo.pcap or story.pcap: made-up traffic between documentation and test addresses."""

import ipaddress
import random
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ICMP, TCP, UDP = 1, 6, 17
FIN, SYN, ACK = 0x01, 0x02, 0x10
START_SECONDS = 1767225600  # 2026-01-01
SECOND = 1_000_000
ETHERNET_ADDRESSES = bytes.fromhex("020000000002 020000000001")
WEB_SERVER = "192.0.2.10"

TimedFrames = Iterator[tuple[int, bytes]]
Segment = tuple[int, int, int]  # flags, and the sequence and acknowledgement numbers


class Flow(NamedTuple):
    proto: int
    src: str
    sport: int
    dst: str
    dport: int
    packets: int
    payload: int


DEMO_FLOWS = [
    Flow(TCP, "192.0.2.1", 40000, "198.51.100.7", 443, 400, 1400),
    Flow(TCP, "198.51.100.7", 443, "192.0.2.1", 40000, 200, 0),
    Flow(UDP, "192.0.2.20", 5004, "203.0.113.9", 5004, 250, 160),
    Flow(TCP, "2001:db8::1", 50312, "2001:db8::80", 80, 60, 900),
    Flow(UDP, "192.0.2.20", 53124, "192.0.2.53", 53, 12, 40),
    Flow(ICMP, "192.0.2.1", 0, "198.51.100.7", 0, 10, 56),
    *(Flow(TCP, "203.0.113.66", 61000, "192.0.2.1", port, 1, 0) for port in range(20, 40)),
]


def tcp_flags(flow: Flow, number: int) -> int:
    return SYN if number == 0 else FIN | ACK if number == flow.packets - 1 else ACK


def transport_header(flow: Flow, number: int, tcp: Segment | None) -> bytes:
    if flow.proto == ICMP:
        return struct.pack("!BBHHH", 8, 0, 0, 1, number)
    if flow.proto == UDP:
        return struct.pack("!HHHH", flow.sport, flow.dport, 8 + flow.payload, 0)
    flags, sequence, ack = tcp or (tcp_flags(flow, number), number * flow.payload, 0)
    return struct.pack("!HHIIBBHI", flow.sport, flow.dport, sequence, ack, 0x50, flags, 65535, 0)


def frame(flow: Flow, number: int, payload: bytes = b"", tcp: Segment | None = None) -> bytes:
    """Checksums stay zero, as on a host that leaves them to its NIC."""
    src, dst = ipaddress.ip_address(flow.src), ipaddress.ip_address(flow.dst)
    body = transport_header(flow, number, tcp) + payload.ljust(flow.payload, b"\0")
    if src.version == 4:
        ip = struct.pack("!HBBHIBBH", 0x0800, 0x45, 0, 20 + len(body), 0, 64, flow.proto, 0)
    else:
        ip = struct.pack("!HIHBB", 0x86DD, 6 << 28, len(body), flow.proto, 64)
    return ETHERNET_ADDRESSES + ip + src.packed + dst.packed + body


def spread(flow: Flow, start: int, duration: int) -> TimedFrames:
    for number in range(flow.packets):
        yield start + duration * number // flow.packets, frame(flow, number)


def demo() -> TimedFrames:
    """Ten seconds of a few flows."""
    yield 0, ETHERNET_ADDRESSES + bytes.fromhex("0806 0001 0800 0604 0001") + bytes(20)
    for position, flow in enumerate(DEMO_FLOWS, start=1):
        yield from spread(flow, 100 * position, 10 * SECOND)


def exchange(request: Flow, answers: int, size: int, start: int, duration: int) -> TimedFrames:
    """Both ends in turn, with a handshake and numbers that a stateful firewall accepts."""
    ends = request, Flow(request.proto, request.dst, request.dport, request.src, request.sport,
                         answers, size)
    sent = [0, 0]
    for time, end, number in sorted(
            (start + 900 * end + duration * number // flow.packets, end, number)
            for end, flow in enumerate(ends) for number in range(flow.packets)):
        flags = tcp_flags(ends[end], number) | ACK * end
        flow = ends[end]._replace(payload=0) if request.proto == TCP and number == 0 else ends[end]
        yield time, frame(flow, number, tcp=(flags, sent[end], sent[1 - end]))
        sent[end] += flow.payload + bool(flags & (SYN | FIN))


def ordinary_traffic(chance: random.Random) -> TimedFrames:
    def start() -> int:
        return int(chance.random() * 118 * SECOND)

    for number in range(420):
        client, port = f"198.51.100.{20 + number % 90}", 32768 + number
        yield from exchange(Flow(TCP, client, port, WEB_SERVER, 443, 6, 120),
                            4 + number % 17, 1200, start(), 2 * SECOND)
        lookup = Flow(UDP, f"192.0.2.{20 + number % 8}", port, "203.0.113.53", 53, 1, 40)
        yield from exchange(lookup, 1, 120, start(), 0)
    yield from exchange(Flow(UDP, "192.0.2.20", 123, "203.0.113.123", 123, 4, 48),
                        4, 48, 0, 120 * SECOND)
    yield from exchange(Flow(TCP, "2001:db8::1", 50312, "2001:db8:1::22", 22, 1200, 1400),
                        600, 0, 0, 120 * SECOND)


def story() -> TimedFrames:
    """Two minutes at a small site: a listed host scans it, and then a flood hits its server."""
    chance = random.Random(1)

    yield from ordinary_traffic(chance)
    for port in range(100, 700):
        scan = Flow(TCP, "203.0.113.66", 61000, "192.0.2.1", port, 1, 0)
        yield 20 * SECOND + port * 10_000, frame(scan, 0)
    for number in range(16_000):
        reflector = str(ipaddress.ip_address("198.18.0.0") + int(chance.random() * 3000) * 43)
        reply = Flow(UDP, reflector, 123, WEB_SERVER, 1024 + int(chance.random() * 64000), 1, 440)
        yield 70 * SECOND + number * 1250, frame(reply, 0)
    branch = Flow(TCP, "10.8.0.5", 49152, "10.1.0.9", 5432, 900, 600)
    for time, inner in spread(branch, 0, 120 * SECOND):
        vxlan = struct.pack("!II", 0x08 << 24, 42 << 8) + inner
        tunnel = Flow(UDP, "203.0.113.7", 50000, "192.0.2.7", 4789, 1, len(vxlan))
        yield time, frame(tunnel, 0, vxlan)


def main() -> None:
    path = Path(sys.argv[1])
    frames, snap_length = {"demo": (demo, 65535), "story": (story, 128)}[path.stem]
    with path.open("wb") as capture:
        capture.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snap_length, 1))
        for time, data in sorted(frames()):
            seconds, micros = divmod(time, SECOND)
            kept = data[:snap_length]
            capture.write(struct.pack("<4I", START_SECONDS + seconds, micros, len(kept), len(data)))
            capture.write(kept)


if __name__ == "__main__":
    main()
