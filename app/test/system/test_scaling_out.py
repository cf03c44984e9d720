# SPDX-License-Identifier: BSD-3-Clause
"""Two instances between ECMP routers, with one collector, as docs/failover.md sets them up."""
import contextlib
import socket

import pytest

from support.collectors import await_nfcapd, read_nfdump, stop_nfcapd
from support.manual import once_serving, shell_blocks, stats, stop
from support.namespace import Lab, transfer
from support.packets import TCP, UDP, Flow

# So many that a hash which is not symmetric, or leaves a machine idle, cannot pass by chance.
CLIENTS = [f"192.0.2.{number}" for number in range(1, 65)]
SERVER = "198.51.100.7"
COLLECTOR = "203.0.113.1"
EXPORTERS = {"a": "10.2.1.2", "b": "10.2.2.2"}
UDP_HEADERS = 28


class Site:
    def __init__(self, checkout, stack):
        set_up, launch, self.withdraw_a, self._tear_down = shell_blocks("docs/failover.md",
                                                                        "Try it")
        collector, *instances = launch.splitlines()
        self._checkout = checkout
        self._stack = stack
        self.lab = Lab(checkout)
        self.lab.run(set_up)
        self._collector = self.lab.start(collector)
        await_nfcapd(self._collector)
        self.instances = {name: once_serving(checkout, self.lab.start(line), "-f", f"ecmp-{name}")
                          for name, line in zip(EXPORTERS, instances)}

    def socket(self, node, address, kind):
        return self._stack.enter_context(self.lab.socket(f"ecmp-{node}", address, kind))

    def connect_all(self):
        """Returns both ends of a TCP connection from each client."""
        listener = self.socket("server", SERVER, socket.SOCK_STREAM)
        listener.listen(len(CLIENTS))
        clients = [self.socket("client", address, socket.SOCK_STREAM) for address in CLIENTS]
        for client in clients:
            client.connect(listener.getsockname())
        servers = {peer: self._stack.enter_context(server)
                   for server, peer in (listener.accept() for _ in clients)}
        return [(client, servers[client.getsockname()]) for client in clients]

    def finish(self):
        """Returns the collector's records, as (flow, packets, bytes, exporter, in, out)."""
        for process in self.instances.values():
            stop(self._checkout, process)
        with self.lab.inside("ecmp-collector"):
            stop_nfcapd(self._collector, 4739, COLLECTOR)
        self.lab.run(self._tear_down)
        assert self.lab.run("ip netns list").stdout == ""
        return read_nfdump(self._checkout, "collected", "ip4_router", "input_snmp", "output_snmp")


@pytest.fixture
def site(checkout):
    with contextlib.ExitStack() as stack:
        yield Site(checkout, stack)


def flow_between(proto, client, server):
    return Flow(proto, *client.getsockname(), *server.getsockname())


def test_directions_meet_and_the_records_add_up(site):
    server = site.socket("server", SERVER, socket.SOCK_DGRAM)
    sent = {}
    for number, address in enumerate(CLIENTS):
        client = site.socket("client", address, socket.SOCK_DGRAM)
        flow = flow_between(UDP, client, server)
        for direction, sender, receiver, count, size in [
                (flow, client, server, 1 + number % 3, number),
                (flow.reversed(), server, client, 1 + number % 5, 1000 + number)]:
            for _ in range(count):
                sender.sendto(bytes(size), receiver.getsockname())
            assert [len(receiver.recv(2048)) for _ in range(count)] == [size] * count
            sent[direction] = count, count * (UDP_HEADERS + size)

    records = site.finish()
    received = dict.fromkeys(sent, (0, 0))
    for flow, packets, size, *_ in records:
        received[flow] = received[flow][0] + packets, received[flow][1] + size
    assert received == sent
    places = {(flow, exporter) for flow, _, _, exporter, _, _ in records}
    assert places == {(flow.reversed(), exporter) for flow, exporter in places}
    assert len(places) == len(sent)
    assert {exporter for _, exporter in places} == set(EXPORTERS.values())
    assert {(flow.dst == SERVER, *interfaces) for flow, _, _, _, *interfaces in records} == {
        (True, 1, 2), (False, 2, 1)}


def test_connections_outlive_an_instance(checkout, site):
    connections = site.connect_all()
    assert stats(checkout, "-f", "ecmp-a")["learned"] > 0
    victim = site.instances.pop("a")
    victim.kill()
    victim.wait()
    site.lab.run(site.withdraw_a)

    data = bytes(range(250)) * 8
    for client, server in connections:
        assert transfer(client, server, data) == data
        assert transfer(server, client, data) == data
    flows = {flow_between(TCP, *ends) for ends in connections}
    assert {flow for flow, _, size, exporter, _, _ in site.finish()
            if size > len(data) and exporter == EXPORTERS["b"]
            } == flows | {flow.reversed() for flow in flows}
