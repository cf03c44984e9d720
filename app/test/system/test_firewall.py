# SPDX-License-Identifier: BSD-3-Clause
"""--stateful: on captures, and between real hosts as docs/firewall.md sets it up."""
import contextlib
import json
import re
import socket
import struct
from pathlib import Path

import pytest

from support.captures import at, pcap, read_frames
from support.manual import once_serving, shell_blocks, stats, stop
from support.namespace import Lab
from support.packets import (ACK, DNS, ICMP, RST, STRANGER, SYN, TCP, UDP, WEB, Flow, ethernet)
from support.programs import DEADLINE, REPOSITORY, ports_command, wait_until
from support.tables import pick
from support.tunnels import wrapped

INSIDE, OUTSIDE = "10.0.0.1", "10.0.0.2"
SERVER = INSIDE, 8080
EXCHANGES = 1000
MAX_FLOWS = 4000


def verdicts(sandbox, frames, *options):
    """Whether each frame passes a firewall that lets WEB and DNS out."""
    rules = sandbox.rules(f"any,{WEB.src},any,any,any,pass", f"any,{DNS.src},any,any,any,pass")
    results = [0]
    for end in range(1, len(frames) + 1):
        sandbox.replay(sandbox.capture(frames[:end]), "--stateful", "--default-action=drop", rules,
                       *options)
        results.append(sandbox.summary()["passed"])
    return [after > before for before, after in zip(results, results[1:])]


def error(about, kind, sender="203.0.113.1", to=None):
    flow = Flow(58 if ":" in sender else ICMP, sender, 0, to or about.src, 0)
    header_size = 40 if ":" in sender else 20
    return ethernet(flow.carrying(bytes([kind]) + bytes(7) + about.packet()[:header_size + 8]))


def test_a_syn_from_outside_neither_uses_nor_ends_a_flow(sandbox):
    back = WEB.reversed()
    frames = [back.frame(flags=SYN), WEB.frame(flags=SYN), back.frame(flags=SYN | ACK),
              back.frame(flags=SYN), WEB.frame(flags=RST), back.frame(flags=SYN)]
    assert verdicts(sandbox, frames) == [False, True, True, False, True, False]
    assert pick(sandbox.summary(), "learned", "flows") == (1, 1)


def test_an_icmp_error_goes_with_the_flow_that_it_quotes(sandbox):
    cases = [(WEB.frame(), True), (DNS.frame(), True), (error(WEB, 3), True),
             (error(WEB, 11), True), (error(DNS, 2, "2001:db8:f::1"), True), (error(WEB, 5), False),
             (error(STRANGER, 3), False), (error(WEB, 3, to="192.0.2.9"), False),
             (error(WEB, 3, "203.0.113.66"), False)]
    frames, expected = zip(*cases)
    assert verdicts(sandbox, frames, "--blocklist",
                    sandbox.write("feed", "203.0.113.66\n")) == list(expected)
    assert sandbox.summary()["learned"] == 2


def passed(sandbox, frames, rules, *options):
    """How many pass when all come at one instant."""
    (sandbox / "in.pcap").write_bytes(pcap([at(0, frame) for frame in frames]))
    sandbox.replay("in.pcap", "--stateful", "--default-action=drop", sandbox.rules(*rules),
                   *options)
    return sandbox.summary()["passed"]


def test_an_error_about_a_tunnels_packet_goes_with_the_flow_inside(sandbox):
    frame = wrapped("vxlan", WEB.frame())
    too_big = Flow(ICMP, "203.0.113.1", 0, socket.inet_ntoa(frame[26:30]), 0).carrying(
        bytes([3, 4]) + bytes(6) + frame[14:])
    rules = ["udp,any,any,any,4789,pass", "tcp,any,any,any,443,pass"]
    frames = [ethernet(too_big), frame, ethernet(too_big)]
    assert passed(sandbox, frames, rules, "--decap=vxlan") == 2


def test_a_source_cannot_pass_its_limit_with_errors(sandbox):
    errors = [error(WEB.reversed(), 3, WEB.src)] * 5 + [error(WEB, 3, WEB.dst)] * 2
    assert passed(sandbox, [WEB.frame(), *errors], ["tcp,any,any,any,any,limit-src:1pps"]) == 1 + 2


def test_a_syn_makes_its_sender_the_one_that_is_limited(sandbox):
    frames = [WEB.reversed().frame(flags=ACK), WEB.frame(flags=SYN),
              WEB.reversed().frame(flags=SYN | ACK), *[WEB.frame(flags=ACK)] * 5]
    assert passed(sandbox, frames, ["tcp,any,any,any,any,limit-src:1pps"]) == 3


def test_a_syn_that_is_over_its_limit_ends_no_connection(sandbox):
    back = WEB.reversed()
    frames = [WEB.frame(flags=SYN), back.frame(flags=SYN | ACK),
              back._replace(dport=1).frame(flags=SYN), back.frame(flags=SYN),
              *[back.frame(flags=ACK)] * 3]
    rules = [f"tcp,{WEB.src},any,any,any,pass", "tcp,any,any,any,any,limit:1pps"]
    assert passed(sandbox, frames, rules) == len(frames) - 1


def test_the_shipped_rules_let_a_lan_work_and_limit_ssh(sandbox):
    lan = [Flow(UDP, "10.0.0.2", 67, "255.255.255.255", 68),
           Flow(UDP, "fe80::2", 547, "fe80::1", 546), Flow(2, "10.0.0.2", 0, "224.0.0.1", 0)]
    refused = [Flow(UDP, "10.0.0.2", 67, INSIDE, 53),
               Flow(UDP, "2001:db8::2", 547, "2001:db8::1", 546)]
    ssh = [Flow(TCP, "10.0.0.2", port, INSIDE, 22).frame(flags=SYN) for port in range(1, 9)]
    outside = sandbox.capture([flow.frame() for flow in lan + refused] + ssh)
    sandbox.run(*ports_command(
        ["net_pcap0,tx_pcap=out.pcap", f"net_pcap1,rx_pcap={outside}"], "--exit-on-eof",
        "--stateful", "--icmp-types", "--default-action=drop",
        f"--rules={REPOSITORY}/config/firewall-rules.csv"))
    assert read_frames(sandbox / "out.pcap") == [flow.frame() for flow in lan] + ssh[:6]


class Firewall:
    def __init__(self, checkout):
        self.checkout, self.lab = checkout, Lab(checkout)
        self.lab.run(shell_blocks("docs/firewall.md", "Make two hosts")[0])
        launch = shell_blocks("docs/firewall.md", "Start the firewall")[0]
        self.process = once_serving(checkout, self.lab.start(
            f"{launch.strip()} --max-flows {MAX_FLOWS}"))

    def socket(self, host, address, kind=socket.SOCK_STREAM):
        with self.lab.inside(f"host{host}"):
            made = socket.socket(socket.AF_INET6 if ":" in address[0] else socket.AF_INET, kind)
        made.settimeout(DEADLINE)
        made.bind(address)
        if kind == socket.SOCK_STREAM:
            made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return made

    @contextlib.contextmanager
    def connection(self, listener):
        with self.socket(0, (INSIDE, 0)) as client:
            client.connect(listener.getsockname())
            with listener.accept()[0] as server:
                server.settimeout(DEADLINE)
                yield client, server

    def dropped(self):
        return stats(self.checkout)["dropped"]

    def decided_by_default(self):
        rows = self.checkout.run("cuckooflow-ctl", "--json", "rules").stdout.splitlines()
        return next(row["packets"] for row in map(json.loads, rows) if row["source"] == "default")

    def resident_bytes(self):
        return 1024 * int(re.search(r"VmRSS:\s*(\d+)",
                                    Path(f"/proc/{self.process.pid}/status").read_text())[1])


@pytest.fixture
def firewall(checkout):
    made = Firewall(checkout)
    yield made
    assert "mbuf" not in stop(checkout, made.process)


def talk(client, server):
    client.send(b"?")
    assert server.recv(1) == b"?"
    server.send(b"!")
    assert client.recv(1) == b"!"


def ask_over_udp(client, server):
    """Nothing is sent again, so a reply that came too early would be a timeout."""
    client.sendto(b"?", server.getsockname())
    server.sendto(*server.recvfrom(1))
    assert client.recv(1) == b"?"


def test_every_outbound_exchange_works_at_the_first_try_and_no_inbound_one(firewall):
    with firewall.socket(1, (OUTSIDE, 80)) as listener, \
            firewall.socket(1, (OUTSIDE, 53), socket.SOCK_DGRAM) as resolver:
        listener.listen()
        for number in range(EXCHANGES):
            with firewall.connection(listener) as ends, \
                    firewall.socket(0, (INSIDE, 2000 + number), socket.SOCK_DGRAM) as client:
                talk(*ends)
                ask_over_udp(client, resolver)
        assert firewall.dropped() == 0

        with firewall.socket(0, (INSIDE, 23)) as inner, \
                firewall.socket(1, (OUTSIDE, 0)) as caller, \
                firewall.socket(0, (INSIDE, 53), socket.SOCK_DGRAM) as target:
            inner.listen()
            caller.setblocking(False)
            caller.connect_ex(inner.getsockname())
            for _ in range(20):
                resolver.sendto(b"?", target.getsockname())
            wait_until(lambda: firewall.dropped() >= 21)
            for unreached, take in (inner, inner.accept), (target, lambda: target.recv(1)):
                unreached.setblocking(False)
                with pytest.raises(BlockingIOError):
                    take()


def test_ipv6_hosts_find_each_other(firewall):
    for host in 0, 1:
        firewall.lab.run(f"ip -netns host{host} address add fd00::{host + 1}/64 dev eth0 nodad")
    with firewall.socket(0, ("fd00::1", 0), socket.SOCK_DGRAM) as client, \
            firewall.socket(1, ("fd00::2", 53), socket.SOCK_DGRAM) as server:
        ask_over_udp(client, server)


def checksum(data):
    return struct.pack("!H", -sum(struct.unpack(f"!{len(data) // 2}H", data)) % 0xFFFF)


def syn(number, port):
    """From a spoofed source, with the TCP checksum that makes a server answer."""
    packet = Flow(TCP, f"198.18.{number >> 8 & 255}.{number & 255}", 1024 + (number >> 16), INSIDE,
                  port).packet(flags=SYN)
    return packet[:36] + checksum(packet[12:] + struct.pack("!HH", TCP, 20)) + packet[38:]


@pytest.mark.parametrize("port", [23, SERVER[1]], ids=["closed", "allowed"])
def test_connections_go_on_through_a_syn_flood(firewall, port):
    firewall.lab.run(f"ip -netns host0 route add default via {OUTSIDE}")
    with firewall.lab.inside("host1"):
        attacker = socket.socket(type=socket.SOCK_RAW, proto=socket.IPPROTO_RAW)
    with attacker, firewall.socket(0, SERVER) as victim, \
            firewall.socket(1, (OUTSIDE, 80)) as listener:
        victim.listen()
        listener.listen()
        memory = []
        with firewall.connection(listener) as established:
            for wave in range(300):
                for number in range(wave * 100, wave * 100 + 100):
                    attacker.sendto(syn(number, port), (INSIDE, 0))
                talk(*established)
                with firewall.connection(listener) as fresh:
                    talk(*fresh)
                if wave in (149, 299):
                    memory.append((stats(firewall.checkout), firewall.resident_bytes()))
    (half, resident_at_half), (whole, resident) = memory
    assert whole["memory_bytes"] == half["memory_bytes"] and resident < resident_at_half + 2**23
    if port == SERVER[1]:
        assert whole["evicted"] > 20_000 and whole["hits"] > 20_000  # the server has answered
    else:
        assert whole["learned"] < 400 and firewall.decided_by_default() > 20_000
