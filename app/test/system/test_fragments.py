# SPDX-License-Identifier: BSD-3-Clause
"""Under --stateful a fragment waits for its first, and shares its fate."""
import contextlib
import json
import random
import socket

import pytest

from support.captures import at, read_frames
from support.cards import SMALL_RINGS
from support.file_ports import file_ports, sent
from support.namespace import own_network
from support.packets import FIN, SYN, TCP, UDP, Flow, ethernet
from support.programs import CUCKOOFLOW, DEADLINE, wait_until
from support.tables import parse_rows, pick
from support.tunnels import fragmented
from support.wires import Wire, ip

ROOM = 1024
ALLOWED = Flow(UDP, "10.0.0.1", 1024, "198.51.100.1", 53)
REFUSED = ALLOWED._replace(dport=54)
FLOWS = [Flow(UDP, f"{client}{i + 1}", 1024 + 37 * i, server, port) for i in range(8)
         for client, server in (("10.0.0.", "198.51.100.1"), ("2001:db8::", "2001:db8:2::1"))
         for port in (53, 54)]


def thirds(flow, ident):
    return [ethernet(part) for part in fragmented(flow.packet(payload=56), 24, ident)]


def orphans(count):
    return [thirds(ALLOWED, 30000 + i)[1] for i in range(count)]


def firewall(sandbox):
    return "--stateful", "--default-action=drop", sandbox.rules("udp,any,any,any,53,pass")


def shuffled(count):
    """Datagrams and orphans in disorder, and the frames among them that should pass."""
    datagrams = [(flow, thirds(flow, ident)) for ident, flow in zip(range(count), FLOWS * count)]
    frames = [frame for _, parts in datagrams for frame in parts] + orphans(20)
    random.Random(1).shuffle(frames)
    return frames, sorted(frame for flow, parts in datagrams if flow.dport == 53 for frame in parts)


def replayed(sandbox, frames, *options):
    sandbox.replay(sandbox.capture(frames), "--write=out.pcap", *options)
    return read_frames(sandbox / "out.pcap")


def test_a_replay_counts_and_writes_each_fragment_once(sandbox):
    frames, good = shuffled(200)
    assert sorted(replayed(sandbox, frames, *firewall(sandbox), "--write-dropped=dropped.pcapng",
                           "--report=report.json")) == good
    assert pick(sandbox.summary(), "packets", "passed", "fragments_unmatched") == (620, 300, 20)
    timeline = json.loads((sandbox / "report.json").read_text())["timeline"]
    assert [sum(timeline[name]["packets"]) for name in ("passed", "dropped")] == [300, 320]
    sandbox.replay("dropped.pcapng")
    assert sandbox.summary()["packets"] == 320


@pytest.mark.parametrize("seconds, passes", [(1, True), (1.000001, False)])
def test_a_fragment_waits_for_a_second(sandbox, seconds, passes):
    first, second, third = thirds(ALLOWED, 1)
    frames = [at(0, third), at(0.5, second), at(seconds, first)]
    assert replayed(sandbox, frames, *firewall(sandbox)) == [first, *[third] * passes, second]


@pytest.mark.parametrize("others, passes", [(ROOM - 1, True), (ROOM, False)])
def test_the_oldest_makes_room(sandbox, others, passes):
    first, second, _ = thirds(ALLOWED, 1)
    frames = [at(0, frame) for frame in (second, *orphans(others), first)]
    assert replayed(sandbox, frames, *firewall(sandbox)) == [first, *[second] * passes]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("is_open", [False, True])
def test_a_dropped_first_takes_the_rest_with_it(sandbox, order, is_open):
    flow = ALLOWED._replace(proto=TCP)
    opening = [flow.frame(flags=SYN)] * is_open
    parts = [ethernet(part) for part in fragmented(flow.packet(payload=48, flags=SYN | FIN), 24)]
    assert replayed(sandbox, opening + parts[::order], "--stateful",
                    "--default-action=pass") == opening
    assert pick(sandbox.summary(), "learned", "hits", "invalid") == (is_open, 0, 3)


def test_diff_pairs_the_verdicts_of_a_side_that_waits_and_one_that_does_not(sandbox):
    sandbox.capture([*thirds(ALLOWED, 1)[::-1], *thirds(REFUSED, 2)[::-1], *orphans(1)])
    sandbox.run(CUCKOOFLOW, "diff", "in.pcap", *firewall(sandbox)[1:], "--changes=changes.csv",
                "--vs", *firewall(sandbox))
    assert [pick(row, "dport", "old_action", "new_action", "packets")
            for row in parse_rows((sandbox / "changes.csv").read_text())] == [
                ("53", "drop", "pass", "2")]


@pytest.mark.parametrize("burst", [1, 7, 512])
def test_file_ports_agree_with_a_replay(sandbox, burst):
    frames = [at(i / 200, frame) for i, frame in enumerate(shuffled(200)[0])]
    expected = replayed(sandbox, frames, *firewall(sandbox))
    result = sandbox.run_ports(file_ports(sandbox, frames), *firewall(sandbox), f"--burst={burst}")
    assert sent(sandbox, 1) == [expected]
    assert sandbox.summary()["packets"] == len(frames)
    assert "mbuf" not in result.stderr


def test_a_flood_of_orphans_leaves_mbufs_for_the_rest(sandbox):
    good = thirds(ALLOWED, 1)
    frames = [at(0, frame) for frame in orphans(5000) + good[::-1]]
    sandbox.run_ports(file_ports(sandbox, frames), *firewall(sandbox), "--total-num-mbufs=1025")
    assert sorted(*sent(sandbox, 1)) == sorted(good)
    assert sandbox.summary()["dropped"] == 5000


def test_live_workers_reunite_fragments_and_count_all_at_exit(machine, sandbox):
    instance = machine.start("ice", "--rxq=3", *SMALL_RINGS, *firewall(sandbox), "--rss-udp",
                             workers=3)
    inside, outside = machine.cards
    for ident, flow in enumerate(FLOWS):
        parts = thirds(flow, ident)
        inside.send(*parts[::-1])
        if flow.dport == 53:
            assert sorted(outside.take(3)) == sorted(parts)
    inside.send(*orphans(5))
    wait_until(lambda: instance.stats()["fragments_unmatched"] == 5)
    # These share a queue, so once the last is through, the orphans are waiting.
    inside.send(*orphans(5), *thirds(ALLOWED, 99))
    outside.take(3)
    assert "mbuf" not in instance.stop().stderr
    assert pick(sandbox.summary(), "packets", "passed", "fragments_unmatched") == (109, 51, 10)


@contextlib.contextmanager
def linux_host(address, kind, proto):
    """Yields a socket of a host that is alone in its network, and the far end of its only wire."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with own_network():
        ip("link", "add", "name", "host", "type", "veth", "peer", "name", "wire")
        # With no ARP it sends to its own MAC address, which all these hosts share.
        ip("link", "set", "host", "address", "02:00:00:00:00:01", "arp", "off")
        for end in ("host", "wire"):
            ip("link", "set", end, "addrgenmode", "none")
            ip("link", "set", end, "up")
        ip("address", "add", f"{address}/24", "dev", "host", *["nodad"] * (":" in address))
        wire, bound = Wire("wire"), socket.socket(family, kind, proto)
    with bound, contextlib.closing(wire):
        bound.settimeout(DEADLINE)
        bound.bind((address, 53))
        yield bound, wire


def carry_backwards(count, wire, card, far_card, far_wire):
    frames = []

    def have_all():
        frames.extend(frame for frame in wire.take() if len(frame) > 500)  # not the kernel's own
        return len(frames) == count

    wait_until(have_all)
    card.send(*frames[::-1])
    for frame in far_card.take(count):
        far_wire.send(frame)


@pytest.mark.parametrize("near, far, kind, proto", [
    ("10.0.0.1", "10.0.0.2", socket.SOCK_DGRAM, 0),
    ("2001:db8::1", "2001:db8::2", socket.SOCK_DGRAM, 0),
    ("10.0.0.1", "10.0.0.2", socket.SOCK_RAW, socket.IPPROTO_ICMP)], ids=["udp", "udp6", "ping"])
def test_linux_hosts_exchange_large_datagrams_in_disorder(machine, sandbox, near, far, kind, proto):
    request = b"\x08\0\xf7\xff" + bytes(7996)  # also an echo request, of six fragments
    with linux_host(near, kind, proto) as (client, near_wire), \
            linux_host(far, kind, proto) as (server, far_wire):
        instance = machine.start("ice", "--rxq=2", *SMALL_RINGS, "--stateful", "--rss-udp",
                                 sandbox.rules(f"any,{near},any,any,any,pass"),
                                 "--default-action=drop", workers=2)
        client.sendto(request, (far, 53))
        carry_backwards(6, near_wire, *machine.cards, far_wire)
        assert server.recv(9000).endswith(request)
        if kind == socket.SOCK_DGRAM:
            server.sendto(request, (near, 53))
        carry_backwards(6, far_wire, *machine.cards[::-1], near_wire)
        assert client.recv(9000).endswith(request[4:])
        instance.stop()
    assert pick(sandbox.summary(), "passed", "dropped", "learned") == (12, 0, 1)
