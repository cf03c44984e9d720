# SPDX-License-Identifier: BSD-3-Clause
"""Made-up floods at a site with ordinary traffic, and harmless traffic that looks like them."""
import ipaddress
import random
import struct

from .packets import ACK, FIN, RST, SYN, TCP, UDP

EPOCH = 1_800_000_000
THRESHOLD = "--flood-threshold=2Kpps,20Mbps"
# The last byte of a frame's source MAC. A flood may pass for its first two seconds.
REAL, FLOOD, EARLY = b"rfe"


class Site:
    def __init__(self, seed, version, seconds=9):
        self.dice, self.version, self.seconds = random.Random(seed), version, seconds
        self.network = ipaddress.ip_network("198.18.0.0/20" if version == 4 else "2001:db8::/44")
        self.packets, self.targets = [], []
        self.server, self.other = self.host(0, 80), self.host(3, 25)
        self.regulars = [self.stranger() for _ in range(40)]
        for n in range(seconds * 40):
            self.connect(n / 40, self.regulars[n % 40], self.server)
            self.ask(n / 40, self.stranger(), self.server, 53)
            self.ask(n / 40, self.server, self.stranger(), (53, 123, 443)[n % 3])
            if n % 4 == 0:  # a scan that nobody answers
                self.tcp(n / 40, EARLY, self.stranger(), self.host(n % 16, n % 251), SYN)

    def host(self, network, number):
        return self.network[(network << (8 if self.version == 4 else 80)) + number].packed

    def stranger(self):
        return (b"\x0b" + self.dice.randbytes(3) if self.version == 4
                else b"\x2a" + self.dice.randbytes(15))

    def port(self):
        return self.dice.randrange(1024, 65536)

    def ip(self, time, truth, src, dst, proto, header=bytes(8), size=0, offset=0):
        """The `size` bytes after the header are cut off, as by a snap length."""
        ident = self.dice.getrandbits(16)
        if self.version == 6 and offset:
            header, proto = struct.pack("!BxHI", proto, offset, ident) + header, 44
        length = len(header) + size
        start = (struct.pack("!HBxHHHBB2x", 0x800, 0x45, 20 + length, ident, offset // 8, 9, proto)
                 if self.version == 4 else struct.pack("!HIHBB", 0x86DD, 6 << 28, length, proto, 9))
        self.packets.append((time, bytes(11) + bytes([truth]) + start + src + dst + header, size))

    def udp(self, time, truth, src, dst, sport=None, dport=None, size=100):
        ports = [self.port() if port is None else port for port in (sport, dport)]
        self.ip(time, truth, src, dst, UDP, struct.pack("!3H2x", *ports, 8 + size), size)

    def tcp(self, time, truth, src, dst, flags, ports=(None, 22), numbers=None, size=0):
        numbers = numbers or [self.dice.getrandbits(32) for _ in range(2)]
        header = struct.pack("!HHIIBBH4x", *(port or self.port() for port in ports), *numbers,
                             0x50, flags, 50000)
        self.ip(time, truth, src, dst, TCP, header, size)

    def ask(self, time, client, server, port):
        sport = self.port()
        self.udp(time, REAL, client, server, sport, port, self.dice.randrange(28, 64))
        self.udp(time + 0.2, REAL, server, client, port, sport, self.dice.randrange(48, 900))

    def connect(self, time, client, server, segments=1, gap=0.15):
        """The client sends the data."""
        ends, ports = (client, server), (self.port(), 22)
        numbers = [self.dice.getrandbits(30) for _ in ends]
        data = [(0, ACK, 1400) if n % 8 < 7 else (1, ACK, 0) for n in range(segments)]
        for n, (side, flags, size) in enumerate([(0, SYN, 0), (1, SYN | ACK, 0), (0, ACK, 0), *data,
                                                 (0, FIN | ACK, 0), (1, FIN | ACK, 0)]):
            way = 1 - 2 * side
            self.tcp(time + n * gap, REAL, *ends[::way], flags, ports[::way], numbers[::way], size)
            numbers[side] += size + bool(flags & (SYN | FIN))

    def flood(self, send, target=None, start=2, seconds=6, rate=4000, grace=2):
        if target:
            self.targets.append(target if isinstance(target, str)
                                else str(ipaddress.ip_address(target)))
        for n in range(int(seconds * rate)):
            send(start + n / rate, FLOOD if n / rate >= grace else EARLY)

    def reflect(self, sport, victim, sizes=(500,)):
        return lambda time, truth: self.udp(time, truth, self.stranger(), victim(), sport,
                                            size=self.dice.choice(sizes))

    def pcap(self):
        parts = [struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, 1)]
        for time, frame, size in sorted(self.packets):
            stamp = divmod(EPOCH * 10**6 + round(time * 1e6), 10**6)
            parts.append(struct.pack("<4I", *stamp, len(frame), len(frame) + size) + frame)
        return b"".join(parts)


# Each of these returns the names of its vectors.

def from_the_first_packet(s):
    s.flood(s.reflect(40123, lambda: s.server, range(200, 1200)), s.server, start=0)
    return ["UDP reflection"]


def a_slow_ramp(s):
    send = s.reflect(389, lambda: s.server, [100])
    for step in range(40):  # it passes the threshold after 10 seconds
        s.flood(send, step == 0 and s.server, step / 2, 0.5, 100 * step + 1, step < 25)
    return ["CLDAP reflection"]


def short_pulses(s):
    for n in range(5):
        s.flood(s.reflect(19, lambda: s.server), n == 0 and s.server, 1.1 + 2.3 * n, 0.1, 40000,
                n == 0)
    return ["CharGEN reflection"]


def four_vectors_at_once(s):
    s.flood(s.reflect(53, lambda: s.server, range(1000, 1400)), s.server, rate=2500)
    s.flood(s.reflect(161, lambda: s.server), rate=1000)
    s.flood(lambda *at: s.tcp(*at, s.stranger(), s.server, SYN | ACK, (443, None)), rate=1000)
    s.flood(lambda *at: s.tcp(*at, s.stranger(), s.server, SYN), rate=500)
    return ["DNS reflection", "SNMP reflection", "SYN-ACK flood", "SYN flood"]


def a_vector_that_changes(s):
    s.flood(lambda *at: s.tcp(*at, s.stranger(), s.server, RST), s.server, 1, 3)
    s.flood(lambda *at: s.udp(*at, s.stranger(), s.server, size=s.dice.randrange(1400)), start=4)
    return ["RST flood", "UDP flood"]


def victims_at_the_same_moment(s):
    for victim in s.server, s.host(0, 81), s.other:
        s.flood(s.reflect(123, lambda: victim, [440]), victim, 2.2, 4, 2600)
    return 3 * ["NTP reflection"]


def spread_over_two_networks(s):
    spread = ipaddress.ip_network((s.host(4, 0), 23 if s.version == 4 else 47))
    s.flood(s.reflect(0, lambda: spread[s.dice.randrange(spread.num_addresses)].packed, [80]),
            str(spread), rate=3000)
    return ["UDP reflection"]


def spread_over_the_site(s):
    s.flood(lambda *at: s.tcp(*at, s.stranger(), s.host(s.dice.randrange(16), s.port() % 256),
                              ACK | FIN), str(s.network))
    return ["ACK flood"]


def one_tuple_of_an_odd_protocol(s):
    source = s.stranger()
    s.flood(lambda *at: s.ip(*at, source, s.server, 253, size=1400), s.server, rate=1900)
    return ["IP flood"]


def any_protocol(s):
    protos = [proto for proto in range(2, 250) if proto not in (6, 17, 43, 44, 58, 60, 132)]
    s.flood(lambda *at: s.ip(*at, s.stranger(), s.server, s.dice.choice(protos)), s.server)
    return ["IP flood"]


def unanswered_pings(s):
    proto, request = (1, 8) if s.version == 4 else (58, 128)
    s.flood(lambda *at: s.ip(*at, s.stranger(), s.other, proto, bytes([request]) + bytes(7), 56),
            s.other)
    return ["ICMP flood"]


def icmp_of_the_other_family(s):
    proto = 58 if s.version == 4 else 1
    s.flood(lambda *at: s.ip(*at, s.stranger(), s.other, proto, bytes([99]) + bytes(7)), s.other)
    return ["ICMP flood"]


def fragments_with_no_first(s):
    s.flood(lambda *at: s.ip(*at, s.stranger(), s.server, UDP, size=400, offset=1480), s.server)
    return ["fragment flood"]


def requests_from_twenty_bots(s):
    bots = [s.stranger() for _ in range(20)]
    s.flood(lambda *at: s.udp(*at, s.dice.choice(bots), s.server, None, 53, 40), s.server)
    return ["UDP flood"]


def syns_from_a_proven_address(s):
    s.connect(0, source := s.stranger(), s.server)
    s.flood(lambda *at: s.tcp(*at, s.stranger(), s.server, SYN), s.server, 1, 8)
    s.flood(lambda *at: s.tcp(*at, source, s.server, SYN), start=4, seconds=5)
    return ["SYN flood", "SYN flood"]


def an_upload(s):
    s.connect(1, s.stranger(), s.server, 30000, 1 / 6000)
    return []


def video_over_udp(s):
    viewer, source = s.host(1, 7), s.stranger()
    s.udp(1, REAL, viewer, source, 5004, 3478)
    s.flood(lambda time, _: s.udp(time, REAL, source, viewer, 3478, 5004, 1200))
    return []


def a_crowd_from_afar(s):
    s.flood(lambda time, _: s.connect(time, s.stranger(), s.server, 0, 0.2), seconds=2)
    return []


def a_busy_resolver(s):
    s.flood(lambda time, _: s.ask(time, s.stranger(), s.server, 53), seconds=3)
    return []


SCENARIOS = [
    from_the_first_packet, a_slow_ramp, short_pulses, four_vectors_at_once, a_vector_that_changes,
    victims_at_the_same_moment, spread_over_two_networks, spread_over_the_site,
    one_tuple_of_an_odd_protocol, any_protocol, unanswered_pings, icmp_of_the_other_family,
    fragments_with_no_first, requests_from_twenty_bots, syns_from_a_proven_address,
    an_upload, video_over_udp, a_crowd_from_afar, a_busy_resolver]
