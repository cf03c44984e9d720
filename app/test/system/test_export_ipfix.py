# SPDX-License-Identifier: BSD-3-Clause
"""What --ipfix sends, and what happens when the collector is away."""
import json
import struct
from contextlib import closing

import pytest

from support.captures import START, at
from support.collectors import Endpoint, Nfcapd, Session, Stream
from support.file_ports import file_ports, sent
from support.instance import Instance, endless_port
from support.packets import ACK, DNS, PING, STRANGER, SYN, UDP, WEB, Flow, numbered_flows
from support.programs import CUCKOOFLOW, assert_one_message, cannot_run, wait_until
from support.tables import flow_of, pick

IDLE_TIMEOUT, ACTIVE_TIMEOUT, FORCED_END = 1, 2, 4
FORWARDED, DROPPED = 64, 128
RECORDS_EVERY_SECOND = ("--learn", "--active-timeout=1")


def reverse(flow):
    return Flow(flow.proto, flow.dst, flow.dport, flow.src, flow.sport)


def counts(row, prefix=""):
    return int(row[prefix + "packets"]), int(row[prefix + "bytes"])


def directions(rows):
    """Sorted (flow, packets, bytes), for each direction that has packets."""
    forward = [(flow_of(row), *counts(row)) for row in rows]
    backward = [(reverse(flow_of(row)), *counts(row, "rev_")) for row in rows if "rev_bytes" in row]
    return sorted(direction for direction in forward + backward if direction[1])


@pytest.mark.parametrize("options", [(), ("--bidirectional",)], ids=["plain", "bidirectional"])
def test_nfdump_agrees_with_the_records(sandbox, options):
    # Few enough for nfcapd's socket buffer, however late it is scheduled.
    flows = [WEB, DNS, PING, *numbered_flows(400)]
    offered = [*flows, *flows[::2], *map(reverse, flows[::3])]
    nfcapd = Nfcapd(sandbox)
    sandbox.replay(sandbox.capture([flow.frame(payload=flow.sport % 100) for flow in offered]),
                   "--learn", "--ipfix", nfcapd.url, *options)
    received = nfcapd.stop()
    assert received == directions(sandbox.records())
    assert [flow for flow, _, _ in received] == sorted(set(offered))
    assert sum(packets for _, packets, _ in received) == len(offered)
    assert sum(size for _, _, size in received) == sandbox.summary()["bytes"]


def test_times_flags_and_end_reasons(sandbox):
    frames = [at(0.25, WEB.frame(flags=SYN)), at(1.5, WEB.frame()),
              *(at(second, DNS.frame()) for second in range(2, 30))]
    with closing(Endpoint("tcp")) as endpoint:
        listener = endpoint.listen()
        sandbox.replay(sandbox.capture(frames), "--learn", "--idle-timeout=5",
                       "--active-timeout=20", "--ipfix", endpoint.url)
        web, *dns = Stream(listener).read_all()
    start = START // 10**6
    assert flow_of(web) == WEB
    assert pick(web, "first", "last") == (start + 250, start + 1500)
    assert pick(web, "tcp_flags", "reason") == (SYN | ACK, IDLE_TIMEOUT)
    assert [row["reason"] for row in dns] == [ACTIVE_TIMEOUT, FORCED_END]


def paths(sandbox, inputs, *options):
    """For each IPFIX record of a run on file ports, (flow, ingress, egress, status)."""
    with closing(Endpoint("tcp")) as endpoint:
        listener = endpoint.listen()
        sandbox.run_ports(file_ports(sandbox, *inputs), "--ipfix", endpoint.url, *options)
        rows = Stream(listener).read_all()
    return [(flow_of(row), *pick(row, "ingress", "egress", "status")) for row in rows]


@pytest.mark.parametrize("options", [(), ("--bidirectional",), ("--dry-run",),
                                     ("--port-topology=chained",)], ids=lambda words: str(*words))
def test_interfaces_are_the_ports_that_packets_took(sandbox, options):
    flows = numbered_flows(64)
    actions = ["pass", "drop", "forward:2", "balance:1+2+3", "cutoff:9/forward:0"]
    # Every action meets every pair of ports, and a reply may use the port of its request.
    ports = {flow: i % 4 for i, flow in enumerate(flows)}
    ports.update({reverse(flow): i // 4 % 4 for i, flow in enumerate(flows)})
    inputs = [[flow.frame() for flow in ports if ports[flow] == port] * 2 for port in range(4)]
    found = paths(sandbox, inputs, "--learn", *options,
                  sandbox.flows({flow: actions[i % 5] for i, flow in enumerate(flows[:-4])}))
    egress = {frame: port + 1 for port, frames in enumerate(sent(sandbox, 4)) for frame in frames}
    assert sorted(found) == sorted(
        (flow, port + 1, egress.get(flow.frame(), 0),
         FORWARDED if flow.frame() in egress else DROPPED) for flow, port in ports.items())


def test_a_record_with_a_cutoff_goes_by_most_of_its_packets(sandbox):
    frames = [WEB.frame()] * 5 + [DNS.frame()] * 7
    frames += [at(second, PING.frame()) for second in (0, 1, 2, 11)]
    assert sorted(paths(sandbox, [frames, []], "--learn", "--default-action=cutoff:3",
                        "--active-timeout=10")) == sorted(
        [(WEB, 1, 2, FORWARDED), (DNS, 1, 0, DROPPED), (PING, 1, 2, FORWARDED),
         (PING, 1, 0, DROPPED)])


def test_a_run_that_only_receives_has_no_egress(sandbox):
    assert paths(sandbox, [[], [WEB.frame()]], "--learn", "--forward-mode=rxonly") == [
        (WEB, 2, 0, FORWARDED)]


def test_a_replay_has_verdicts_but_no_interfaces(sandbox):
    with closing(Endpoint("tcp")) as endpoint:
        listener = endpoint.listen()
        sandbox.replay(sandbox.capture([WEB.frame(), DNS.frame()]), "--ipfix", endpoint.url,
                       sandbox.flows({WEB: "forward:1", DNS: "drop"}))
        rows = Stream(listener).read_all()
    assert {flow_of(row): pick(row, "ingress", "egress", "status") for row in rows} == {
        WEB: (0, 0, FORWARDED), DNS: (0, 0, DROPPED)}


def export_a_pass_and_a_drop(sandbox, url):
    sandbox.run_ports(file_ports(sandbox, [WEB.frame(flags=SYN)], [STRANGER.frame()]),
                      sandbox.flows({WEB: "pass", STRANGER: "drop"}), "--ipfix", url)


def test_nfdump_reads_interfaces_and_flags(sandbox):
    nfcapd = Nfcapd(sandbox)
    export_a_pass_and_a_drop(sandbox, nfcapd.url)
    assert nfcapd.stop("input_snmp", "output_snmp", "tcp_flags") == [
        (WEB, 1, 40, 1, 2, "......S."), (STRANGER, 1, 28, 2, 0, "........")]


def test_tshark_reads_interfaces_status_and_sampling(sandbox):
    with closing(Endpoint("udp")) as endpoint:
        listener = endpoint.listen()
        export_a_pass_and_a_drop(sandbox, endpoint.url)
        session, messages = Session(), []
        while not session.rows:
            messages.append(listener.recv(65536))
            session.decode(messages[-1])
    assert struct.pack("!HH", 6, 1) in messages[0], "tcpControlBits has one octet"
    carrier = Flow(UDP, "192.0.2.1", 4739, "192.0.2.2", 4739)
    capture = sandbox.capture([carrier.frame(payload=len(message))[:-len(message)] + message
                               for message in messages])
    expected = {"cflow.inputint": "1,2", "cflow.outputint": "2,0", "cflow.forwarding_status": "1,2",
                "cflow.sampling_interval": "1,1", "cflow.tcpflags.syn": "1,0", "_ws.expert": ""}
    output = sandbox.run("tshark", "-n", "-r", capture, "-Tfields",
                         *(f"-e{field}" for field in expected)).stdout
    # Some releases of tshark spell flags out.
    values = output.replace("True", "1").replace("False", "0").splitlines()[-1].split("\t")
    assert dict(zip(expected, values)) == expected


def test_a_direction_without_packets_is_not_sent(sandbox):
    with closing(Endpoint("tcp")) as endpoint:
        listener = endpoint.listen()
        sandbox.replay(sandbox.capture([reverse(WEB).frame()]), sandbox.flows({WEB: "pass"}),
                       "--bidirectional", "--ipfix", endpoint.url)
        assert directions(Stream(listener).read_all()) == [(reverse(WEB), 1, 40)]


def test_a_collector_may_have_an_ipv6_address(sandbox):
    try:
        endpoint = Endpoint("tcp", "::1")
    except OSError:
        cannot_run("loopback has no IPv6 address")
    with closing(endpoint):
        listener = endpoint.listen()
        sandbox.replay(sandbox.capture([WEB.frame()]), "--learn", "--ipfix", endpoint.url)
        assert directions(Stream(listener).read_all()) == [(WEB, 1, 40)]


def test_udp_repeats_the_templates_and_fits_a_frame(sandbox):
    with closing(Endpoint("udp")) as endpoint:
        listener = endpoint.listen()
        instance = Instance(sandbox, [endless_port(sandbox, numbered_flows(100))],
                            *RECORDS_EVERY_SECOND, "--ipfix", endpoint.url)
        session = Session()
        messages = []
        while sum(message.has_templates for message in messages) < 2 or not session.rows:
            messages.append(session.decode(listener.recv(65536)))
            assert len(session.rows) < 1000, "the templates never came again"
        instance.stop()
    assert max(message.size for message in messages) <= 1400


def test_tcp_reconnects_and_accounts_for_every_record(sandbox):
    with closing(Endpoint("tcp")) as endpoint:
        listener = endpoint.listen()
        instance = Instance(sandbox, [endless_port(sandbox, [WEB, DNS])], *RECORDS_EVERY_SECOND,
                            "--ipfix", endpoint.url)
        stream = Stream(listener)
        wait_until(lambda: stream.read_message().rows)
        endpoint.stop_listening()
        stream.hang_up()
        before = stream.read_all()
        wait_until(lambda: instance.stats()["records_lost"])

        stream = Stream(endpoint.listen())
        assert stream.read_message().has_templates
        assert_one_message(instance.stop(), endpoint.url)
        after = stream.read_all()
    assert {flow_of(row) for row in after} == {WEB, DNS}
    assert len(before + after) + sandbox.summary()["records_lost"] == len(sandbox.records())


@pytest.mark.parametrize("scheme", ["udp", "tcp"])
def test_a_dead_collector_fails_a_replay_but_not_its_file(sandbox, scheme):
    capture = sandbox.capture([flow.frame() for flow in numbered_flows(10_000)])
    with closing(Endpoint(scheme)) as endpoint:
        result = sandbox.replay(capture, "--learn", "--ipfix", endpoint.url, status=1)
    assert_one_message(result, endpoint.url, "refused")
    assert sandbox.summary()["records_lost"] == len(sandbox.records()) == 10_000


def test_a_dead_collector_does_not_stop_the_ports(sandbox):
    with closing(Endpoint("udp")) as endpoint:
        instance = Instance(sandbox, [endless_port(sandbox, [WEB, DNS])], *RECORDS_EVERY_SECOND,
                            "--ipfix", endpoint.url)
        wait_until(lambda: instance.stats()["records_lost"])
        instance.wait_for_more("packets")
        assert_one_message(instance.stop(), endpoint.url, "refused")
    assert sandbox.summary()["records_lost"] == len(sandbox.records())


def test_ipfix_needs_no_records_file(sandbox):
    with closing(Endpoint("tcp")) as endpoint:
        listener = endpoint.listen()
        result = sandbox.run(CUCKOOFLOW, "replay", sandbox.capture([DNS.frame()]), "--learn",
                             "--summary=-", "--ipfix", endpoint.url)
        assert len(Stream(listener).read_all()) == json.loads(result.stdout)["records"] == 1


@pytest.mark.parametrize("url", ["127.0.0.1:4739", "sctp://127.0.0.1:4739", "udp://127.0.0.1",
                                 "udp://127.0.0.1:0", "tcp://127.0.0.1:65536", "udp://:4739",
                                 "udp://::1:4739", "udp://[::1]", "udp://[]:4739", "tcp://"])
def test_a_bad_url_is_bad_usage(sandbox, url):
    assert_one_message(sandbox.replay(sandbox.capture([]), "--ipfix", url, status=2), url)


def test_an_unknown_host_is_refused_before_any_file_is_made(sandbox):
    # Brackets promise an address, so no name server is asked.
    result = sandbox.replay(sandbox.capture([]), "--ipfix=udp://[nowhere]:4739", status=1)
    assert_one_message(result, "cannot find the host 'nowhere'")
    assert not (sandbox / "records.csv").exists()
