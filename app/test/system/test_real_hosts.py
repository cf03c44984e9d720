# SPDX-License-Identifier: BSD-3-Clause
"""Linux hosts talk through a firewall with two workers, over links that lose, repeat and reorder.

    host0 -- relay -- port0  cuckooflow  port1 -- relay -- host1
"""
import contextlib
import random
import select
import socket
import struct
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.manual import once_serving, stats, stop
from support.namespace import Lab
from support.programs import DEADLINE, ports_command

HOSTS = {socket.AF_INET: ("10.0.0.1", "10.0.0.2"), socket.AF_INET6: ("fd00::1", "fd00::2")}
ETH_P_ALL = 3
CONNECTIONS = 8
SIZE = 200_000
NETWORK = """
ip netns add relay
for n in 0 1; do
    ip netns add host$n
    ip -netns relay link add near$n type veth peer name port$n netns $$
    ip -netns relay link add far$n type veth peer name eth0 netns host$n
    ip link set port$n addrgenmode none up
    ip -netns relay link set near$n addrgenmode none up
    ip -netns relay link set far$n addrgenmode none up
    ip netns exec host$n ethtool -K eth0 tx off
    ip -netns host$n link set eth0 address 02:00:00:00:00:0$n addrgenmode none up
    ip -netns host$n address add 10.0.0.$((n + 1))/24 dev eth0
    ip -netns host$n address add fd00::$((n + 1))/64 dev eth0 nodad
    for peer in 10.0.0.$((2 - n)) fd00::$((2 - n)); do
        ip -netns host$n neighbour add $peer lladdr 02:00:00:00:00:0$((1 - n)) dev eth0
    done
done
"""


def relay(peers, harms, done):
    """Does what netem would, which not every kernel has. A held frame goes after the next one."""
    draw, held = random.Random(1), {}
    while not done.is_set():
        for source in select.select(list(peers), [], [], 0.01)[0] or list(held):
            frames = [held.pop(source)] if source in held else []
            with contextlib.suppress(BlockingIOError):
                frame = source.recv(2048, socket.MSG_DONTWAIT)
                harm = draw.choices(["none", "lost", "repeated", "held"], [93, 1, 2, 4])[0]
                harms[harm] += 1
                frames[:0] = [frame] * {"none": 1, "repeated": 2}.get(harm, 0)
                if harm == "held":
                    held[source] = frame
            for frame in frames:
                with contextlib.suppress(OSError):  # a full queue is one more loss
                    peers[source].send(frame)


@contextlib.contextmanager
def bad_links(lab):
    harms, done, ends = Counter(), threading.Event(), []
    with contextlib.ExitStack() as stack:
        with lab.inside("relay"):
            for name in "near0", "far0", "near1", "far1":
                ends.append(stack.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW)))
                ends[-1].setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
                ends[-1].bind((name, ETH_P_ALL))
        running = stack.enter_context(ThreadPoolExecutor()).submit(
            relay, {end: ends[n ^ 1] for n, end in enumerate(ends)}, harms, done)
        stack.callback(done.set)
        yield harms
    running.result()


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


def test_no_packet_of_real_hosts_is_invalid(checkout):
    lab = Lab(checkout)
    lab.run(NETWORK)
    with lab.inside("host0"), open("/proc/sys/net/ipv4/ping_group_range", "w") as groups:
        groups.write("0 0")
    rules = checkout.write("rules.csv", "proto,src,sport,dst,dport,in_port,action\n"
                                        "any,any,any,any,any,0,pass\n")
    words = ports_command([f"net_af_packet{n},iface=port{n}" for n in (0, 1)], "--rxq=2",
                          "--stateful", "--default-action=drop", f"--rules={rules}",
                          "--idle-timeout=600", workers=2)
    process = once_serving(checkout, lab.start(" ".join(f"'{word}'" for word in words)))
    with bad_links(lab) as harms, ThreadPoolExecutor(2 * CONNECTIONS) as pool:
        for job in [pool.submit(talk, lab, family, number) for talk in (transfer, ask_and_ping)
                    for family in HOSTS for number in range(CONNECTIONS)]:
            job.result()
    totals = stats(checkout)
    assert totals["invalid"] == 0 and totals["learned"] >= 5 * CONNECTIONS
    assert min(harms[harm] for harm in ("lost", "repeated", "held")) > 10
    stop(checkout, process)
