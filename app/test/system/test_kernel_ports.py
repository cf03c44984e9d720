# SPDX-License-Identifier: BSD-3-Clause
"""Traffic through the kernel: two net_af_packet ports on veth pairs, two queues, two workers."""
import contextlib
import json
import os
import random
import re
import signal
import socket
import struct
from pathlib import Path

import pytest

from support.crossing import ACTIONS, EVERY_VERDICT_STATS, every_verdict, frame_of, jumbo_frames
from support.instance import Instance
from support.manual import once_serving, stats, stop
from support.namespace import Lab, own_network, transfer, veth_wire
from support.packets import DNS, SCTP, STRANGER, WEB, ethernet, numbered_flows
from support.programs import assert_one_message, cannot_run, ports_command, wait_until
from support.tables import column, pick
from support.wires import SOL_PACKET, Trip, assert_trips, ip, stop_in_silence, wait_for_carrier

PORTS = [f"net_af_packet{port},iface=port{port}" for port in (0, 1)]
PACKET_VNET_HDR, NEEDS_CHECKSUM = 15, 1
NOT_MERGED, MERGED_TCP4, MERGED_TCP6, MERGED_UDP, WITH_CWR = 0, 1, 4, 5, 0x80
WEB6 = WEB._replace(src=DNS.src, dst=DNS.dst)


@pytest.fixture
def wires():
    with own_network(), contextlib.ExitStack() as stack:
        yield [stack.enter_context(contextlib.closing(veth_wire(port))) for port in (0, 1)]


def start(sandbox, *options):
    return Instance(sandbox, PORTS, "--rxq=2", *options, workers=2)


def of_ports(instance, name):
    return [port[name] for port in instance.request(command="ports")["stats"]["ports"].values()]


def of_threads(instance, *files):
    """The text of these files for each thread. A client's thread may end at any moment."""
    threads = []
    for task in sorted(Path(f"/proc/{instance.process.pid}/task").iterdir()):
        with contextlib.suppress(OSError):
            threads.append([(task / file).read_text() for file in files])
    return threads


def of_workers(instance, file, name):
    """What the kernel has counted for each worker's thread."""
    return [int(re.search(rf"^{name}:\s*(\d+)", text, re.MULTILINE)[1])
            for thread, text in of_threads(instance, "comm", file) if "worker" in thread]


@pytest.mark.parametrize("transmit_queues", [2, 1, 3])
def test_exactly_the_expected_frames_come_out(sandbox, wires, transmit_queues):
    instance = start(sandbox, sandbox.flows(ACTIONS), f"--txq={transmit_queues}")
    assert_trips(instance, wires, every_verdict())
    stop_in_silence(instance, wires)
    assert sandbox.summary().items() >= EVERY_VERDICT_STATS.items()


def test_both_workers_learn_and_replies_find_their_flows(sandbox, wires):
    flows = numbered_flows(96)
    instance = start(sandbox, "--learn", "--bidirectional", "--idle-timeout=0")
    assert_trips(instance, wires, [Trip(frame_of(flow), 0, 1) for flow in flows])
    wait_until(lambda: instance.stats()["flows"] == len(flows))
    assert_trips(instance, wires, [Trip(frame_of(flow.reversed()), 1, 0) for flow in flows])
    for lcore in (1, 2):
        assert instance.telemetry(f"/cuckooflow/worker,{lcore}")["packets"] > 0
    stop_in_silence(instance, wires)
    assert pick(sandbox.summary(), "misses", "hits") == (len(flows), len(flows))
    assert column(sandbox.records(), "rev_packets") == dict.fromkeys(flows, "1")


@pytest.mark.parametrize("mtu_at_start, options", [
    (9000, []), (1500, []), (9000, ["--mbuf-size=256"]), (9000, ["--mbuf-size=16512"])])
def test_jumbo_frames_come_out_whole(sandbox, wires, mtu_at_start, options):
    ip("link", "set", "port0", "mtu", mtu_at_start)
    instance = start(sandbox, sandbox.flows(ACTIONS), "--rxd=64", *options)
    ip("link", "set", "port0", "mtu", 9000)
    assert_trips(instance, wires, jumbo_frames())
    stop_in_silence(instance, wires)


def test_fragments_and_tags_come_out_as_they_came(sandbox, wires):
    plain = frame_of(STRANGER)
    frames = [*STRANGER.fragments(1), STRANGER.fragments(2)[0], STRANGER.fragments(3)[1]]
    frames += [plain[:12] + bytes.fromhex(tags) + plain[12:]
               for tags in ("8100 0000", "8100 f007", "88a8 0007", "88a8 2007 8100 0008")]
    instance = start(sandbox)
    assert_trips(instance, wires, [Trip(frame, 0, 1) for frame in frames])
    stop_in_silence(instance, wires)


def test_a_frame_over_the_outgoing_mtu_is_counted_and_holds_up_no_other(sandbox, wires):
    ip("link", "set", "port1", "mtu", 1500)
    instance = start(sandbox)
    assert_trips(instance, wires, [Trip(frame_of(DNS, payload=size), 0, 1 if size < 1500 else None)
                                   for size in (100, 2000, 200)])
    stop_in_silence(instance, wires)
    assert pick(sandbox.summary(), "tx_failed", "tx_oversize") == (1, 1)


@pytest.mark.parametrize("payload, slots", [(64, 64), (8000, 4096)], ids=["ring", "socket"])
def test_every_frame_that_overflows_is_counted(sandbox, wires, payload, slots):
    ip("link", "set", "port0", "mtu", 1500)
    instance = start(sandbox, f"--rxd={slots}", "--forward-mode=rxonly")
    ip("link", "set", "port0", "mtu", 9000)
    instance.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: all(") T " in stat for stat, in of_threads(instance, "stat")))
    for frame in [frame_of(DNS, payload=payload)] * 2000:
        wires[0].send(frame)
    instance.process.send_signal(signal.SIGCONT)
    wait_until(lambda: sum(pick(instance.stats(), "packets", "rx_missed")) >= 2000)
    stop_in_silence(instance, wires)
    packets, missed = pick(sandbox.summary(), "packets", "rx_missed")
    assert packets + missed == 2000 and packets > 0 and missed > 0


@pytest.mark.parametrize("end", ["wire0", "port0"])
def test_the_link_goes_down_and_comes_back(sandbox, wires, end):
    instance = start(sandbox)
    ip("link", "set", end, "down")
    wait_until(lambda: of_ports(instance, "link_up") == [0, 1])
    wires[1].send(frame_of(DNS))
    wait_until(lambda: instance.stats()["tx_failed"] == 1)
    ip("link", "set", end, "up")
    wait_until(lambda: of_ports(instance, "link_up") == [1, 1])
    wait_for_carrier("wire0")
    with contextlib.suppress(OSError):  # the wire's own socket says once that it was down
        wires[0].take()
    assert_trips(instance, wires, [Trip(frame_of(DNS), port, 1 - port) for port in (0, 1)])
    ip("link", "delete", end)
    wait_until(lambda: of_ports(instance, "link_up") == [0, 1])
    instance.stop()


def test_an_interface_is_promiscuous_only_while_it_is_a_port(sandbox, wires):
    def promiscuity():
        return json.loads(ip("-json", "-details", "link", "show", "port0"))[0]["promiscuity"]

    instance = start(sandbox)
    assert promiscuity() > 0
    instance.stop(signal.SIGKILL, -signal.SIGKILL)
    wait_until(lambda: promiscuity() == 0)


def test_idle_workers_sleep(sandbox, wires):
    instance = start(sandbox)
    assert_trips(instance, wires, [Trip(frame_of(flow), 0, 1) for flow in numbered_flows(16)])
    ip("link", "set", "port1", "down")
    goal = max(of_workers(instance, "status", "voluntary_ctxt_switches")) + 20
    wait_until(lambda: min(of_workers(instance, "status", "voluntary_ctxt_switches")) > goal)
    instance.stop()


@pytest.mark.parametrize("reason", ["--learn", "--txq=1"], ids=["handed over", "relayed"])
def test_a_worker_wakes_another_for_its_packets(sandbox, wires, reason):
    instance = start(sandbox, reason)
    flows = iter(numbered_flows(4000))
    goal = sum(of_workers(instance, "io", "syscr")) + 5  # a worker reads only its eventfd

    def is_woken():
        assert_trips(instance, wires, [Trip(frame_of(next(flows)), 0, 1)])
        return sum(of_workers(instance, "io", "syscr")) > goal

    wait_until(is_woken)
    stop_in_silence(instance, wires)


def ones_sum(data):
    return sum(struct.unpack(f"!{len(data) // 2}H", data)) % 0xFFFF


def unfinished(flow, payload, merged, vlans=()):
    """A frame as the kernel gives it to a card, after the header that says what is left to do."""
    packet = bytearray(flow.packet(payload=payload, flags=0x19 | merged & WITH_CWR))
    packet[-payload:] = random.Random(0).randbytes(payload)
    start, addresses = (40, packet[8:40]) if ":" in flow.src else (20, packet[12:20])
    if start == 20:
        struct.pack_into("!H", packet, 10, 0xFFFF - ones_sum(packet[:20]))
    field = {WEB.proto: 16, DNS.proto: 6, SCTP: 8}[flow.proto]
    if flow.proto != SCTP:
        struct.pack_into("!H", packet, start + field,
                         ones_sum(addresses + struct.pack("!HH", flow.proto, len(packet) - start)))
    return struct.pack("=BBHHHH", NEEDS_CHECKSUM, merged, 0, 1001 if merged else 0,
                       14 + 4 * len(vlans) + start, field) + ethernet(bytes(packet), vlans)


def send_unfinished(data):
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) as sender:
        sender.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
        sender.bind(("wire0", 0))
        sender.send(data)


def take(wire, count):
    frames = []
    wait_until(lambda: frames.extend(wire.take()) or len(frames) >= count)
    return frames


@pytest.mark.parametrize("flow, payload, merged, vlans, frames", [
    (WEB, 101, NOT_MERGED, (), 1), (DNS, 101, NOT_MERGED, (7,), 1),
    (WEB, 40_000, MERGED_TCP4 | WITH_CWR, (), 40), (WEB6, 3003, MERGED_TCP6, (), 3),
    (STRANGER, 2500, MERGED_UDP, (), 3), (DNS, 20_000, MERGED_UDP, (), 20)])
def test_offloads_are_done_as_the_kernel_would(sandbox, wires, flow, payload, merged, vlans,
                                               frames):
    if merged == MERGED_UDP and [*map(int, re.findall(r"\d+", os.uname().release))] < [6, 2]:
        cannot_run("packet sockets take merged UDP from Linux 6.2")
    instance = start(sandbox, "--burst=8")
    results = []
    for offloads in ("on", "off"):
        sandbox.run("ethtool", "-K", "wire0", "tx", offloads)
        send_unfinished(unfinished(flow, payload, merged, vlans))
        results.append(take(wires[1], frames))
    assert results[0] == results[1]
    instance.stop()
    assert sandbox.summary()["packets"] == 2 * frames


def test_sctp_gets_its_own_kind_of_checksum(sandbox, wires):
    instance = start(sandbox)
    send_unfinished(unfinished(WEB._replace(proto=SCTP), 100, NOT_MERGED))
    packet = take(wires[1], 1)[0][34:]
    crc = 0xFFFFFFFF
    for byte in packet[:8] + bytes(4) + packet[12:]:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    assert packet[8:12] == struct.pack("<I", crc ^ 0xFFFFFFFF)
    instance.stop()


def test_a_merged_frame_that_cannot_be_cut_up_is_counted_and_explained(sandbox, wires):
    instance = start(sandbox)
    send_unfinished(unfinished(WEB, 3000, MERGED_TCP4) + b"more than its header says")
    instance.wait_for_message("ethtool -K port0 gro off")
    instance.stop()
    assert pick(sandbox.summary(), "packets", "rx_errors") == (0, 1)


HOSTS = """
for n in 0 1; do
    ip netns add host$n
    ip link add port$n type veth peer name eth0 netns host$n
    ip link set port$n addrgenmode none up
    ip -netns host$n link set eth0 up
    ip -netns host$n address add 10.0.0.$((n + 1))/24 dev eth0
    {more}
done
"""
GRO = "ip netns exec host$n ethtool -K eth0 tso off; ethtool -K port$n gro on"
VXLAN = """
    ip -netns host$n link add vx up type vxlan id 7 remote 10.0.0.$((2 - n)) dstport 4789 {}
    ip -netns host$n address add 10.0.1.$((n + 1))/24 dev vx
"""


@pytest.mark.parametrize("more, network", [
    ("", "10.0.0"), (GRO, "10.0.0"), (VXLAN.format("udpcsum"), "10.0.1"),
    (VXLAN.format("noudpcsum"), "10.0.1")], ids=["TSO", "GRO", "VXLAN", "VXLAN without checksum"])
def test_hosts_talk_with_their_offloads_on(checkout, more, network):
    data = random.Random(0).randbytes(1_000_000)
    lab = Lab(checkout)
    lab.run(HOSTS.format(more=more))
    process = once_serving(checkout, lab.start(" ".join(f"'{w}'" for w in ports_command(PORTS))))
    with lab.socket("host0", f"{network}.1") as client, \
            lab.socket("host1", f"{network}.2") as listener:
        listener.listen()
        client.connect(listener.getsockname())
        with listener.accept()[0] as server:
            assert transfer(client, server, data) == data
    # TCP would get past a fault by sending again in smaller pieces.
    faults = lab.run("ip netns exec host1 nstat -asz '*CsumErrors' '*InHdrErrors' '*Truncated*'")
    assert {line.split()[1] for line in faults.stdout.splitlines()[1:]} == {"0"}
    assert pick(stats(checkout), "rx_errors", "tx_failed", "malformed") == (0, 0, 0)
    stop(checkout, process)


def test_an_interface_without_ethernet_is_refused(sandbox):
    with own_network():
        ip("tuntap", "add", "port0", "mode", "tun")
        ip("link", "set", "port0", "up")
        assert_one_message(sandbox.run(*ports_command(PORTS[:1]), status=1), "port0", "Ethernet")


# No virtual interface has LRO, so this answers for one.
CLAIM_LRO = """
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/syscall.h>
#include <unistd.h>

int ioctl(int fd, unsigned long command, struct ifreq *request)
{
    int result = syscall(SYS_ioctl, fd, command, request);

    if (command == SIOCETHTOOL && *(int *)request->ifr_data == ETHTOOL_GFLAGS)
        ((struct ethtool_value *)request->ifr_data)->data |= ETH_FLAG_LRO;
    return result;
}
"""


def test_lro_is_refused_with_the_command_that_turns_it_off(sandbox, wires):
    sandbox.run("cc", "-shared", "-fPIC", "-o", "lro.so", sandbox.write("lro.c", CLAIM_LRO))
    sandbox.environment["LD_PRELOAD"] = str(sandbox / "lro.so")
    sandbox.environment["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    assert_one_message(sandbox.run(*ports_command(PORTS), status=1), "ethtool -K port0 lro off")
