# SPDX-License-Identifier: BSD-3-Clause
"""Several workers on live ports: wherever a packet lands, it reaches the owner of its flow."""
from collections import defaultdict

import pytest

from support.cards import PROFILES, SMALL_RINGS
from support.file_ports import file_ports, sent
from support.instance import Instance, endless_port
from support.packets import ACK, ICMP, SCTP, SYN, TCP, UDP, Flow, ethernet, numbered_flows
from support.programs import wait_until
from support.tables import column, pick
from support.tunnels import NEAR, TUNNELS, fragmented, wrapped

SILENT_PORT = "net_null0,no-rx=1"  # beside it, files are live ports
# Their addresses and ports vary apart, so that each kind of hash spreads them in its own way.
FLOWS = [Flow(proto, f"{client}{i + 1}", 1024 + 37 * i, server, 443) for i in range(16)
         for client, server in (("10.0.0.", "198.51.100.1"), ("2001:db8::", "2001:db8:2::1"))
         for proto in (TCP, UDP)]
WORKERS_AND_CARDS = {"no RSS": (2, "--rxq=1", {}), "own key": (4, "--rxq=4", {"own_key": 1})}


def both_ways(sandbox):
    """The packets each way in every record, which are of different flows."""
    rows = sandbox.records()
    column(rows, "packets")
    return [sorted(map(int, pick(row, "packets", "rev_packets"))) for row in rows]


def stop_with_no_leak(instance):
    assert "mbuf" not in instance.stop().stderr
    return instance.sandbox.summary()


def cross(source, destination, frames):
    for start in range(0, len(frames), 32):
        burst = frames[start:start + 32]
        source.send(*burst)
        assert sorted(destination.take(len(burst))) == sorted(burst)


@pytest.mark.parametrize("workers", [2, 3])
@pytest.mark.parametrize("tunnel", [None, "vxlan"])
def test_files_lose_and_reorder_nothing(sandbox, workers, tunnel):
    def frames_of(flow):
        frames = [flow.frame(payload=size) for size in range(100)]
        return [wrapped(tunnel, frame) for frame in frames] if tunnel else frames

    sides = [{flow: frames_of(flow) for flow in flows}
             for flows in (FLOWS, [flow.reversed() for flow in FLOWS])]
    inputs = [[frame for turn in zip(*side.values()) for frame in turn] for side in sides]
    result = sandbox.run_ports([*file_ports(sandbox, *inputs), SILENT_PORT], "--learn",
                               "--bidirectional", "--decap=vxlan", workers=workers)
    for side, output in zip(sides, reversed(sent(sandbox, 2))):
        flow_of = {frame: flow for flow, frames in side.items() for frame in frames}
        arrived = defaultdict(list)
        for frame in output:
            arrived[flow_of[frame]].append(frame)
        assert arrived == side
    assert both_ways(sandbox) == [[100, 100]] * len(FLOWS)
    assert sandbox.summary()["handed_over"] >= 100 * len(FLOWS)
    assert "mbuf" not in result.stderr


def test_files_lose_no_fragment_on_its_two_hops_beside_a_flood(sandbox):
    flows = [flow for flow in FLOWS if flow.proto == UDP]
    inputs = [[ethernet(part) for ident in range(port * 1000, port * 1000 + 1000)
               for part in fragmented(flows[ident % len(flows)].packet(payload=24), 16, ident)]
              for port in range(3)]
    flood = endless_port(sandbox, numbered_flows(64)).replace("pcap0", "pcap3")
    result = sandbox.run_ports([*file_ports(sandbox, *inputs), flood], "--learn",
                               "--port-topology=loop", workers=3)
    assert list(map(sorted, sent(sandbox, 3))) == list(map(sorted, inputs))
    packets = column(sandbox.records(), "packets")
    assert sum(packets[flow] for flow in flows) == 6000
    assert "mbuf" not in result.stderr


def test_files_alone_hand_nothing_over(sandbox):
    inputs = [flow.frame() for flow in FLOWS], [flow.reversed().frame() for flow in FLOWS]
    sandbox.run_ports(file_ports(sandbox, *inputs), "--learn", "--bidirectional", workers=2)
    assert pick(sandbox.summary(), "learned", "handed_over") == (len(FLOWS), 0)


@pytest.mark.parametrize("flows", [numbered_flows(400), numbered_flows(1) * 400],
                         ids=["spread", "one owner"])
def test_max_flows_holds_in_total(sandbox, flows):
    # Equal ports cancel in a symmetric hash, so the second set's flows all have one owner.
    frames = [flow._replace(sport=port, dport=port).frame() for port, flow in enumerate(flows, 1)]
    sandbox.run_ports([*file_ports(sandbox, frames[:200], frames[200:]), SILENT_PORT], "--learn",
                      "--max-flows=300", workers=3)
    assert pick(sandbox.summary(), "flows", "learn_refused", "passed") == (300, 100, 400)


@pytest.mark.parametrize("case", WORKERS_AND_CARDS)
def test_a_firewall_knows_replies_fragments_errors_and_tunnels_on_any_worker(machine, sandbox,
                                                                             case):
    workers, queues, behaviour = WORKERS_AND_CARDS[case]
    rules = sandbox.rules("any,any,any,any,443,pass", f"any,{NEAR},any,any,any,pass")
    instance = machine.start("ice", queues, *SMALL_RINGS, "--stateful", "--default-action=drop",
                             rules, "--decap=all", "--rss-tcp", "--rss-udp", workers=workers,
                             **behaviour)
    inside, outside = machine.cards
    flows = [flow for flow in FLOWS if "." in flow.src]
    replies = [flow.reversed() for flow in flows]
    first, later = zip(*(flow.fragments(ident) for ident, flow in enumerate(replies)))
    cross(inside, outside, [flow.frame(flags=SYN) for flow in flows])
    cross(outside, inside, [flow.frame(flags=SYN | ACK) for flow in replies])
    cross(outside, inside, first)
    cross(outside, inside, later)
    for kind in TUNNELS:
        cross(outside, inside, [wrapped(kind, flow.frame()) for flow in replies])
    cross(outside, inside, [ethernet(Flow(ICMP, "203.0.113.9", 0, flow.src, 0).carrying(
        bytes([3]) + bytes(7) + flow.packet()[:28])) for flow in flows])
    lcores = instance.telemetry("/cuckooflow/workers")
    shares = [instance.telemetry(f"/cuckooflow/worker,{lcore}")["handed_over"] for lcore in lcores]
    stats = stop_with_no_leak(instance)
    assert pick(stats, "learned", "dropped", "fragments_unmatched") == (len(flows), 0, 0)
    assert stats["packets"] == len(flows) * (5 + len(TUNNELS))
    assert both_ways(sandbox) == [[1, 3 + len(TUNNELS)]] * len(flows)
    assert sum(shares) == stats["handed_over"] > 0


@pytest.mark.parametrize("profile, workers, options, behaviour", [
    ("ice", 2, ["--rxq=2"], {"table": 2048}),
    ("ixgbe", 3, ["--rxq=3", "--rss-tcp"], {"table": 64}),
    ("mlx5", 2, ["--rxq=3", "--rss-udp"], {"table": 512}),
    ("mlx5", 3, ["--rxq=4"], {"table": 512}),  # which shrinks to 4 as the port starts
    ("iavf", 2, ["--rxq=2"], {}),
    ("i40e", 3, ["--rxq=4"], {}),
    ("vmxnet3", 2, ["--rxq=2"], {"rss": PROFILES["ixgbe"]["rss"]}),  # as version 4 offers
])
def test_symmetric_rss_hands_nothing_over_even_after_a_reset(machine, profile, workers, options,
                                                             behaviour):
    instance = machine.start(profile, *options, *SMALL_RINGS, "--stateful", workers=workers,
                             **behaviour)
    inside, outside = machine.cards
    flows = FLOWS + [flow._replace(proto=SCTP) for flow in FLOWS[::2]]
    cross(inside, outside, [flow.frame() for flow in flows])
    outside.hang()
    instance.wait_for_message("port 1 has been reset")
    cross(outside, inside, [flow.reversed().frame() for flow in flows])
    lcores = instance.telemetry("/cuckooflow/workers")
    assert all(instance.telemetry(f"/cuckooflow/worker,{lcore}")["packets"] for lcore in lcores)
    assert pick(stop_with_no_leak(instance), "learned", "handed_over") == (len(flows), 0)


def test_a_card_that_refuses_the_table_gives_a_warning(machine):
    instance = machine.start("ixgbe", "--rxq=2", *SMALL_RINGS, fixed_table=1)
    assert "port 0 refuses a redirection table" in instance.stop().stderr


def test_what_a_stalled_worker_has_no_room_for_is_counted(machine):
    instance = machine.start("ice", "--learn", "--default-action=drop", workers=2)
    busy, stalled = machine.cards
    stalled.stall()
    count = 0
    while not instance.request(command="stats")["stats"]["handover_lost"]:
        busy.send(*(flow.frame() for flow in FLOWS[:32]))
        count += 32
        assert count < 1_000_000
    stalled.send()
    wait_until(lambda: sum(pick(instance.stats(), "packets", "handover_lost")) == count)
    assert sum(pick(stop_with_no_leak(instance), "packets", "handover_lost")) == count


def test_packets_for_a_removed_port_are_counted_by_their_owners(machine):
    instance = machine.start("ice", "--learn", workers=2)
    other, gone = machine.cards
    gone.unplug()
    instance.wait_for_message("port 1 was removed")

    def all_fail():
        before = instance.stats()
        other.send(*(flow.frame() for flow in FLOWS[:32]))
        wait_until(lambda: instance.stats()["packets"] == before["packets"] + 32)
        return instance.stats()["tx_failed"] >= before["tx_failed"] + 32

    wait_until(all_fail)
    assert stop_with_no_leak(instance)["handed_over"] > 0


def test_a_stop_in_a_flood_strands_nothing(sandbox):
    frames = [frame for ident, flow in enumerate(FLOWS) if "." in flow.src
              for frame in flow.fragments(ident)]
    port = "net_pcap0" + f",rx_pcap={sandbox.capture(frames)}" * 4 + ",infinite_rx=1"
    instance = Instance(sandbox, [port], "--learn", "--txq=1", workers=4)
    instance.wait_for_more("handed_over", 10_000)
    assert stop_with_no_leak(instance)["packets"] == sum(
        column(sandbox.records(), "packets").values()) + sandbox.summary()["learn_refused"]


def test_restored_flows_get_their_packets_without_learning(sandbox):
    frames = [flow.frame() for flow in FLOWS]
    ports = [*file_ports(sandbox, frames, frames), SILENT_PORT]
    sandbox.run_ports(ports, "--state=state", "--learn", workers=2)
    sandbox.run_ports(ports, "--state=state", workers=3)
    assert pick(sandbox.summary(), "hits", "misses") == (2 * len(FLOWS), 0)
