# SPDX-License-Identifier: BSD-3-Clause
"""Which packets a connection can have, and for how long. support/scripts.py has the notation."""
import hashlib
import struct
import time
from contextlib import closing

import pytest

from support.captures import at, interface, packet_block, read_pcap, section
from support.instance import Instance
from support.namespace import own_network, veth_wire
from support.packets import ACK, SYN, TCP, UDP, ethernet
from support.programs import wait_until
from support.scripts import FAR, HOSTS, OPEN, SCRIPTS, flow_between, steps
from support.tables import pick

ELSEWHERE = f"{OPEN}, {{0}}< A 1 1 vlan=5, {{0}}< A 1 1 port=3, < A 1 1"
WITH_OPTIONS = [
    (ELSEWHERE.format("-"), ""),
    (ELSEWHERE.format(""), "--floating-states"),
    ("> udp vlan=5, -< udp, -< udp vlan=6, < udp vlan=5", ""),
    (f"{OPEN}, > S {FAR} 0 port=2, < SA {FAR} {FAR + 1} port=3, < A 1 1", ""),
    (SCRIPTS["ping"], "--icmp-types"),
    ("> udp, < udp wait=4, < udp wait=179, -< udp wait=181", "--idle-timeout=5"),
    ("> udp, < udp, < udp wait=299, -< udp wait=301", "--idle-timeout=300"),
    ("> udp, < udp, < udp wait=59, -< udp wait=61", "--answered-timeout=60"),
    (f"{OPEN}, < A 1 1 wait=599, -< A 1 1 wait=601", "--established-timeout=600"),
    (f"{OPEN}, > R 1 0, -< A 1 1 wait=4", "--close-timeout=3"),
]


def firewall(sandbox, rules=None):
    by_address = (f"any,{inside},any,any,any,pass" for inside, _ in HOSTS.values())
    return "--stateful", "--default-action=drop", rules or sandbox.rules(*by_address)


def play(sandbox, script, *options, version=4, rules=None):
    packets = list(steps(script, version))
    timed = [at(step.time, step.frame) for step in packets]
    sandbox.write("in.pcapng", section() + 4 * interface() + b"".join(
        packet_block(*frame, number=step.port) for step, frame in zip(packets, timed)))
    sandbox.replay("in.pcapng", "--write=out.pcap", *firewall(sandbox, rules), *options)
    passed = {frame.time // 1000 for frame in read_pcap(sandbox / "out.pcap")}
    assert [step.text for step, frame in zip(packets, timed)
            if (frame.time // 1000 in passed) == bool(step.mark)] == []
    assert sandbox.summary()["invalid"] == script.count("!")


@pytest.mark.parametrize("version", HOSTS)
@pytest.mark.parametrize("name", SCRIPTS)
def test_script(sandbox, name, version):
    play(sandbox, SCRIPTS[name], version=version)


@pytest.mark.parametrize("script, options", WITH_OPTIONS, ids=range(len(WITH_OPTIONS)))
def test_places_and_options(sandbox, script, options):
    play(sandbox, script, *options.split())


@pytest.mark.parametrize("mark, options", [("-", []), ("", ["--floating-states"])])
def test_the_openers_addresses_on_the_far_side_go_to_the_rules(sandbox, mark, options):
    rules = sandbox.write("sides.csv", "proto,src,sport,dst,dport,in_port,action\n"
                                       "any,any,any,any,any,0,pass\n")
    play(sandbox, f"{OPEN}, {mark}> A 1 1 port=1, > A 1 1", *options, rules=f"--rules={rules}")


def test_odd_flags_are_invalid_on_the_far_side_too(sandbox):
    play(sandbox, f"{OPEN}, !> SF 1 1 port=1, !> . 1 1 port=1, > A 1 1 port=1")


def test_a_syn_that_takes_over_is_judged_by_its_own_length(sandbox):
    rules = sandbox.write("length.csv", "length,action\n44,pass\n")
    play(sandbox, f"> S 0 0 scale=7, < SA 0 1, > S {FAR} 0 scale=7, < SA {FAR} {FAR + 1}",
         rules=f"--rules={rules}")


def test_configured_flows_are_not_checked(sandbox):
    play(sandbox, "< SF 0 0, > R 5 0", sandbox.flows({flow_between(TCP): "pass"}))


@pytest.mark.parametrize("offset, invalid", [(3, 0), (1, 1)])
def test_a_fragment_may_not_overlap_the_header(sandbox, offset, invalid):
    flow = flow_between(TCP)
    later = ethernet(flow.carrying(bytes(8), ident=7, fragment=offset))
    sandbox.replay(sandbox.capture([flow.fragments(7)[0], later]), *firewall(sandbox))
    assert pick(sandbox.summary(), "passed", "invalid") == (2 - invalid, invalid)


@pytest.mark.parametrize("offset, invalid", [(48, 0), (24, 1)])
def test_nor_may_it_overlap_one_behind_an_extension_header(sandbox, offset, invalid):
    flow = flow_between(TCP, 6)
    first = bytes([TCP, 2]).ljust(24, b"\0") + flow.packet(flags=SYN)[40:].ljust(24, b"\0")
    frames = [ethernet(flow._replace(proto=44).carrying(struct.pack("!BxHI", 60, place, 7) + part))
              for place, part in ((1, first), (offset, bytes(24)))]
    sandbox.replay(sandbox.capture(frames), *firewall(sandbox))
    assert pick(sandbox.summary(), "passed", "invalid") == (2 - invalid, invalid)


class Live:
    """A firewall that keeps its state, and takes a script's packets one at a time."""

    def __init__(self, sandbox, wires):
        self.wires = wires
        self.instance = Instance(sandbox, [f"net_af_packet{n},iface=port{n}" for n in (0, 1)],
                                 "--state=state", *firewall(sandbox))

    def counts(self):
        return pick(self.instance.stats(), "passed", "dropped", "invalid")

    def play(self, script):
        for step in steps(script):
            passed, dropped, invalid = self.counts()
            self.wires[step.port].send(step.frame)
            expected = passed + (not step.mark), dropped + bool(step.mark), invalid + (
                step.mark == "!")
            wait_until(lambda: self.counts() == expected)

    def state(self):
        row, _ = self.instance.exchange(b'{"command":"list"}\n')
        assert self.instance.get(flow_between(TCP))["state"] == row["flow"]["state"]
        return row["flow"]["state"]


@pytest.fixture
def wires():
    with own_network(), closing(veth_wire(0)) as inside, closing(veth_wire(1)) as outside:
        yield inside, outside


def test_get_and_list_show_the_state(sandbox, wires):
    live = Live(sandbox, wires)
    for script, state in [("> S 0 0", "new"), ("< SA 0 1", "answered"), ("> A 1 1", "established"),
                          ("> FA 1 1", "half-closed"), ("< FA 1 2", "closed"),
                          (f"{OPEN}, < R 1 0", "reset")]:
        live.play(script)
        wait_until(lambda: live.state() == state)


def test_one_side_cannot_play_both_ends(sandbox, wires):
    live = Live(sandbox, wires)
    live.play("> S 0 0, -< SA 0 1 port=0, > A 1 1")
    assert live.state() == "new"


def test_a_connection_goes_on_after_a_restart_and_learns_its_numbers_afresh(sandbox, wires):
    live = Live(sandbox, wires)
    live.play(OPEN)
    live.instance.stop()
    live = Live(sandbox, wires)
    assert live.state() == "established"
    live.play(f"-< A 1 1 vlan=5, < A {FAR} {FAR}, > A {FAR} {FAR}, !< A 1 1, < A {FAR} {FAR}")


@pytest.mark.parametrize("version", [1, 2])
def test_connections_of_earlier_formats_go_on(sandbox, wires, version):
    now = time.time_ns() // 1000
    content = struct.pack("!8sIIQ", b"CKFSTATE", version, 1, now) + bytes(version - 1)
    for proto, flags in (TCP, SYN | ACK), (UDP, 0):
        flow = flow_between(proto)
        content += struct.pack("!BBHH", 4, proto, flow.sport, flow.dport) + flow.packet()[12:20]
        content += b"\2\4pass\0" + struct.pack("!B6QB", 2 if version == 1 else 18, 2, 80, 1, 40,
                                               now, now, flags)
        if version == 2:
            content += bytes([0x38, SYN, 0] if flags else [0x10, 0, 0])
    content += struct.pack("!Q", 2)
    sandbox.write("state", content + hashlib.sha256(content).digest())
    live = Live(sandbox, wires)
    live.play(f"< udp, < A 1 1, > A 1 1, < A 1 1, !< R {FAR} 0")
    assert live.instance.get(flow_between(TCP))["state"] == "established"
