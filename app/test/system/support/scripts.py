# SPDX-License-Identifier: BSD-3-Clause
"""Exchanges in short, for a firewall that lets only the inside host open connections.

Commas part the packets. Each begins with `>` from inside or `<` from outside, after `!` if it is
invalid or `-` if the rules drop it. Then comes one of these:

    FLAGS SEQ ACK [LENGTH]   TCP. The numbers count from each end's SYN, and soon wrap
    CHUNK TAG [OWN_TAG]      SCTP
    ping ID, pong ID, udp

Last come any of wait=SECONDS, scale=SHIFT, vlan=ID and port=INTERFACE.
"""
import struct
from typing import NamedTuple

from .packets import ICMP, SCTP, TCP, UDP, Flow, ethernet

ICMPV6 = 58
HOSTS = {4: ("192.0.2.1", "198.51.100.7"), 6: ("2001:db8::2", "2001:db8::1")}
PORTS = 40000, 443
FIRSTS = 2**32 - 50, 2**31 - 50
CHUNKS = {"data": 0, "init": 1, "init-ack": 2, "beat": 4, "beat-ack": 5, "abort": 6, "cookie": 10,
          "complete": 14}
FAR = 2**30
OPEN = "> S 0 0, < SA 0 1, > A 1 1"
CLOSE = "> FA 1 1, < FA 1 2, > A 2 2"
ANEW = f"> A {FAR + 1} {FAR + 1}"
ASSOCIATE = "> init 0 11, < init-ack 11 22, > cookie 22"

SCRIPTS = {
    "whole": f"{OPEN}, > PA 1 1 100, < A 1 101, > FA 101 1, < A 1 102 9, < FA 10 102, > A 102 11",
    "pick-up": "> A 7 9 10, < A 9 17, > A 17 9",
    "inbound": "-< S 0 0, -< A 1 1, -< udp, -< ping 1, -< init 0 22",
    "no entry": "!> SA 0 1, !> FA 1 1, !> R 1 0, !> RA 1 1, !> pong 1, !> data 22, !> abort 22",
    "odd flags": f"!> SF 0 0, {OPEN}, !> . 1 1, !> SFA 1 1, !< SR 1 1, !> F 1 1, < A 1 1",
    "wrong answer": "> S 0 0, !< SA 0 2, !< RA 0 5, !< R 0 0, < SA 0 1, > A 1 1",
    "blind": f"{OPEN}, !< A {FAR} {FAR}, !< R {FAR} 0, !< FA {FAR} {FAR}, < A 1 1 wait=80000",
    "a SYN from outside": f"{OPEN}, -< S {FAR} 0, < A 1 1 wait=80000",
    "on after a RST": f"{OPEN}, < R 9 0, > A 1 1, < A 1 1, < A 1 1 wait=80000",
    "scaled": "> S 0 0 scale=7, < SA 0 1 scale=7, > A 1 1, < R 4000000 0, -< A 1 1 wait=11",
    "not scaled": "> S 0 0 scale=7, < SA 0 1, > A 1 1, !< R 4000000 0, < A 1 1 wait=11",
    "both open": "> S 0 0, < S 0 0, > SA 0 1, < SA 0 1, > A 1 1, < A 1 1 wait=80000",
    "Fast Open": "> S 0 0 20, < SA 0 21, < A 1 21 30, > A 21 31, < A 31 21 wait=80000",
    "Fast Open refused": "> S 0 0 20, < SA 0 1, > A 1 1 20, < A 1 21 wait=80000",
    "probes": f"{OPEN}, > A 0 1 wait=7200, < A 1 1, < A 0 1 1 wait=7200, > A 1 1",
    "reuse": f"{OPEN}, {CLOSE}, > S {FAR} 0, < SA {FAR} {FAR + 1}, {ANEW}, !< A 2 2",
    "reuse after a crash": f"{OPEN}, > S {FAR} 0, < A 1 1, < SA {FAR} {FAR + 1}, {ANEW}, !< A 1 1",
    "reuse with Fast Open": f"{OPEN}, > S {FAR} 0 50, < SA {FAR} {FAR + 51}, {ANEW}, !< A 1 1",
    "a bare ACK for a SYN": f"> S 0 0, < A {FAR} {FAR}, > R {FAR} 0, {OPEN}, < A 1 1 wait=80000",
    "gap": f"{OPEN}, > A 64000000 64000000, < A 64000000 64000000",
    "SCTP": f"{ASSOCIATE}, !< data 12, !< abort 12, < data 11 wait=80000, > complete 22, "
            "!< data 11 wait=121",
    "SCTP aborted": f"{ASSOCIATE}, < abort 11, !< data 11 wait=11",
    "SCTP picked up": "> beat 22, < beat-ack 11, < data 11 wait=80000, !< data 12",
    "ping": "> ping 1, !< pong 2, -< ping 1, !> pong 1, < pong 1, > ping 2, < pong 2, < pong 1",
    "unanswered": "> udp, -< udp wait=31, > udp, < udp wait=29",
    "answered": "> udp, < udp, < udp wait=179, -< udp wait=181",
    "handshake": "> S 0 0, < SA 0 1 wait=179, !< SA 0 1 wait=181",
    "forged handshake": "> S 0 0, < SA 0 1, > A 1 5000, -< A 1 1 wait=181",
    "established": f"{OPEN}, < A 1 1 wait=86399, -< A 1 1 wait=86401",
    "half closed": f"{OPEN}, > FA 1 1, < A 1 2 wait=86399",
    "closed": f"{OPEN}, {CLOSE}, < A 2 2 wait=119, -< A 2 2 wait=121",
    "reset": f"{OPEN}, > R 1 0, < A 1 1 wait=9, -< A 1 1 wait=11",
    "a drop is no sign of life": f"{OPEN}, !< A {FAR} {FAR} wait=80000, -< A 1 1 wait=7000",
}


class Step(NamedTuple):
    text: str
    mark: str
    is_reply: bool
    proto: int
    header: bytes
    frame: bytes
    time: float
    port: int


def flow_between(proto, version=4):
    return Flow(proto, HOSTS[version][0], PORTS[0], HOSTS[version][1], PORTS[1])


def _transport(version, is_reply, kind, numbers, scale):
    ports = struct.pack("!HH", PORTS[is_reply], PORTS[not is_reply])
    first, second, length = [*numbers, 0, 0, 0][:3]
    if kind == "udp":
        return UDP, ports + struct.pack("!H2x", 8)
    if kind in ("ping", "pong"):
        proto, types = (ICMP, (8, 0)) if version == 4 else (ICMPV6, (128, 129))
        return proto, struct.pack("!B3xH2x", types[kind == "pong"], first)
    if kind in CHUNKS:
        return SCTP, ports + struct.pack("!I4xBxHI12x", first, CHUNKS[kind], 20, second)
    flags = sum(1 << "FSRPA".index(letter) for letter in kind.strip("."))
    options = bytes([1, 3, 3, scale]) if scale else b""
    return TCP, ports + struct.pack(
        "!IIBBH4x", (FIRSTS[is_reply] + first) % 2**32, (FIRSTS[not is_reply] + second) % 2**32,
        (20 + len(options)) * 4, flags, 65535) + options + bytes(length)


def steps(script, version=4):
    time = 0
    for text in script.split(", "):
        arrow, kind, *words = text.split()
        is_reply = arrow[-1] == "<"
        named = {word.split("=")[0]: int(word.split("=")[1]) for word in words if "=" in word}
        proto, header = _transport(version, is_reply, kind,
                                   [int(word) for word in words if "=" not in word],
                                   named.get("scale"))
        flow = flow_between(proto, version)
        flow = flow.reversed() if is_reply else flow
        packet = flow.carrying(b"" if proto == UDP else header)
        time += named.get("wait", 0.001)
        yield Step(text, arrow[:-1], is_reply, proto, header,
                   ethernet(packet, [named["vlan"]] if "vlan" in named else []), time,
                   named.get("port", int(is_reply)))
