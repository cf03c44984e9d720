# SPDX-License-Identifier: BSD-3-Clause
"""Linux hosts talk through a firewall with two workers."""
import contextlib
import os
import random
import select
import shlex
import shutil
import signal
import socket
import struct
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.lan import Lan
from support.manual import stats, stop
from support.programs import CTL, DEADLINE, REPOSITORY, wait_until

HOSTS = {socket.AF_INET: ("10.0.0.1", "10.0.0.2"), socket.AF_INET6: ("fd00::1", "fd00::2")}
CONNECTIONS = 8
SIZE = 200_000
# So that no lost solicitation holds a host up for a second.
NEIGHBOURS = """
for n in 0 1; do
    for peer in 10.0.0.$((2 - n)) fd00::$((2 - n)); do
        ip -netns host$n neighbour replace $peer lladdr 02:00:00:00:00:1$((1 - n)) dev eth0
    done
done
"""
DHCP_SERVER = ("ip netns exec host1 dnsmasq --no-daemon --conf-file=/dev/null --port=0 --no-ping "
               "--leasefile-ro --interface=eth0 --enable-ra --dhcp-range=10.0.0.100,10.0.0.100 "
               "--dhcp-range=fd00::100,fd00::100")


def harming(harms):
    """Does what netem would, which not every kernel has. A held frame goes after the next one."""
    draw, held = random.Random(1), {}

    def carry(name, frames):
        if not frames:
            yield from held.pop(name, [])
        for frame in frames:
            harm = draw.choices(["none", "lost", "repeated", "held"], [93, 1, 2, 4])[0]
            harms[harm] += 1
            yield from [frame] * {"none": 1, "repeated": 2}.get(harm, 0) + held.pop(name, [])
            if harm == "held":
                held[name] = [frame]

    return carry


def bound(lab, host, family, kind=socket.SOCK_STREAM, proto=0):
    with lab.inside(f"host{host}"):
        made = socket.socket(family, kind, proto)
    made.settimeout(4 * DEADLINE)
    made.bind((HOSTS[family][host], 0))
    return made


def read_all(end):
    return b"".join(iter(lambda: end.recv(65536), b""))


def transfer(lab, family, seed):
    """The answer comes over a half-closed connection."""
    data = random.Random(seed).randbytes(SIZE)

    def serve():
        with listener.accept()[0] as server:
            server.settimeout(listener.gettimeout())
            server.sendall(read_all(server)[::-1])

    with bound(lab, 1, family) as listener, bound(lab, 0, family) as client, \
            ThreadPoolExecutor() as pool:
        listener.listen()
        pool.submit(serve)
        client.connect(listener.getsockname())
        client.sendall(data)
        client.shutdown(socket.SHUT_WR)
        assert read_all(client) == data[::-1]


def ask(client, question, address, server=None):
    """Asks again until an answer comes. Without a server, the other kernel gives it."""
    for _ in range(10 * DEADLINE):
        client.sendto(question, address)
        while ready := select.select([client, server or client], [], [], 0.1)[0]:
            if client in ready:
                return client.recv(100)
            server.sendto(*server.recvfrom(100))
    pytest.fail("no answer came")


def ask_and_ping(lab, family, ident):
    with bound(lab, 0, family, socket.SOCK_DGRAM) as client, \
            bound(lab, 1, family, socket.SOCK_DGRAM) as server:
        assert ask(client, b"?", server.getsockname(), server) == b"?"
    proto, request = (1, 8) if family == socket.AF_INET else (58, 128)
    with bound(lab, 0, family, socket.SOCK_DGRAM, proto) as client:
        ping = struct.pack("!B5xH", request, ident)
        assert ask(client, ping, (HOSTS[family][1], 0))[6:] == ping[6:]


def test_no_packet_of_real_hosts_is_invalid_on_links_that_lose_repeat_and_reorder(checkout):
    lab, harms = Lan(checkout), Counter()
    lab.run(NEIGHBOURS)
    with lab.inside("host0"), open("/proc/sys/net/ipv4/ping_group_range", "w") as groups:
        groups.write("0 0")
    rules = checkout.write("rules.csv", "proto,src,sport,dst,dport,in_port,action\n"
                                        "any,any,any,any,any,0,pass\n")
    process = lab.start_instance("--stateful", "--default-action=drop", f"--rules={rules}",
                                 "--idle-timeout=600")
    with lab.links(harming(harms)), ThreadPoolExecutor(2 * CONNECTIONS) as pool:
        for job in [pool.submit(talk, lab, family, number) for talk in (transfer, ask_and_ping)
                    for family in HOSTS for number in range(CONNECTIONS)]:
            job.result()
    totals = stats(checkout)
    assert totals["invalid"] == 0 and totals["learned"] >= 5 * CONNECTIONS
    assert min(harms[harm] for harm in ("lost", "repeated", "held")) > 10
    stop(checkout, process)


@contextlib.contextmanager
def dhcp_client(lab, *options):
    """Its helpers would outlive it, so they are ended as a group."""
    client = lab.start(f"ip netns exec host0 dhcpcd --nobackground {shlex.join(options)} eth0",
                       start_new_session=True)
    try:
        yield client
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(client.pid, signal.SIGKILL)


@pytest.mark.skipif(not (shutil.which("dnsmasq") and shutil.which("dhcpcd")),
                    reason="needs the packages dnsmasq-base and dhcpcd-base")
@pytest.mark.parametrize("asks_for", ["", "broadcast"], ids=["unicast", "broadcast"])
def test_a_host_inside_the_shipped_firewall_gets_and_renews_its_leases(checkout, asks_for):
    def has_seen(*reasons):
        assert client.poll() is None, client.stderr.read().decode()
        return set(reasons) <= set((checkout / "reasons").read_text().split())

    lab = Lan(checkout)
    # The client keeps its files in the lab, and its hook does nothing but take notes.
    lab.run("mount -t tmpfs none /var/lib/dhcpcd; ip -netns host0 address flush eth0 scope global")
    notes = checkout / checkout.write("reasons", "")
    hook = checkout / checkout.write("hook", f"#!/bin/sh\necho $reason >>{shlex.quote(str(notes))}")
    hook.chmod(0o700)
    config = checkout / checkout.write("dhcpcd.conf", f"nodelay\nnodev\nnoarp\n{asks_for}\n")
    process = lab.start_instance("--stateful", "--icmp-types", "--default-action=drop",
                                 f"--rules={REPOSITORY}/config/firewall-rules.csv")
    server = lab.start(DHCP_SERVER)
    assert any(b"DHCPv6, IP range" in line for line in server.stderr)
    with lab.links(), dhcp_client(lab, f"--config={config}", f"--script={hook}") as client:
        wait_until(lambda: has_seen("BOUND", "BOUND6"))
        # A real renewal comes long after the first exchange has timed out.
        for net in "0.0.0.0/0", "::/0":
            checkout.run(CTL, "flush", "--net", net)
        client.send_signal(signal.SIGUSR1)
        wait_until(lambda: has_seen("RENEW", "RENEW6"))
        addresses = lab.run("ip -netns host0 address show eth0").stdout
    assert "10.0.0.100/24" in addresses and "fd00::100/128" in addresses
    assert stats(checkout)["dropped"] == 0
    stop(checkout, process)
