# SPDX-License-Identifier: BSD-3-Clause
"""Builds packets. Checksums stay zero, since cuckooflow does not verify them."""
import ipaddress
import struct
from typing import NamedTuple

ICMP, TCP, UDP, SCTP = 1, 6, 17, 132
FIN, SYN, RST, ACK = 0x01, 0x02, 0x04, 0x10
ETHERTYPES = {4: 0x0800, 6: 0x86DD}
MAC_ADDRESSES = bytes.fromhex("020000000002 020000000001")
ARP_FRAME = MAC_ADDRESSES + b"\x08\x06" + bytes(28)
MALFORMED_FRAME = MAC_ADDRESSES + b"\x08\x00\x42" + bytes(39)  # an IPv4 header of 8 bytes


class Flow(NamedTuple):
    """A five-tuple. As a string it is the start of a row in a flows file."""

    proto: int
    src: str
    sport: int
    dst: str
    dport: int

    def __str__(self):
        return ",".join(map(str, self))

    def reversed(self):
        return Flow(self.proto, self.dst, self.dport, self.src, self.sport)

    def packet(self, payload=0, flags=ACK, extension=0):
        """An IP packet. `extension` is the size of an IPv6 destination-options header."""
        body = self._transport_header(payload, flags) + bytes(payload)
        if ":" in self.src:
            return self._ipv6(body, extension)
        return self._ipv4(body)

    def carrying(self, data, **details):
        """An IP packet with `data` after UDP's header, or for other protocols in place of one."""
        body = (self._transport_header(len(data), 0) if self.proto == UDP else b"") + data
        return self._ipv6(body, 0) if ":" in self.src else self._ipv4(body, **details)

    def frame(self, **details):
        return ethernet(self.packet(**details))

    def fragments(self, ident):
        """The two Ethernet frames of a fragmented IPv4 datagram."""
        more_fragments = 0x2000
        first = self._transport_header(16, ACK).ljust(24, b"\0")
        return [ethernet(self._ipv4(first, ident, more_fragments)),
                ethernet(self._ipv4(bytes(8), ident, len(first) // 8))]

    def _transport_header(self, payload, flags):
        if self.proto == TCP:
            # The numbers of a connection in which both ends began at 0.
            return struct.pack("!HHIIBB6x", self.sport, self.dport, not flags & SYN,
                               bool(flags & ACK), 5 << 4, flags)
        if self.proto == UDP:
            return struct.pack("!HHH2x", self.sport, self.dport, _length_field(8 + payload))
        if self.proto == SCTP:
            return struct.pack("!HH8xBxH", self.sport, self.dport, 4, 4)  # a HEARTBEAT
        return bytes(8)

    def _addresses(self):
        return ipaddress.ip_address(self.src).packed + ipaddress.ip_address(self.dst).packed

    def _ipv4(self, body, ident=0, fragment=0):
        length = _length_field(20 + len(body))
        header = struct.pack("!BxHHHBB2x", 0x45, length, ident, fragment, 64, self.proto)
        return header + self._addresses() + body

    def _ipv6(self, body, extension):
        next_header = self.proto
        if extension:
            body = bytes([next_header, extension // 8 - 1]).ljust(extension, b"\0") + body
            next_header = 60
        header = struct.pack("!IHBB", 6 << 28, _length_field(len(body)), next_header, 64)
        return header + self._addresses() + body


def _length_field(length):
    """Segmentation offload leaves 0 where the length does not fit."""
    return length if length <= 0xFFFF else 0


def ip_version(packet):
    return packet[0] >> 4


def ethertype(packet):
    return struct.pack("!H", ETHERTYPES[ip_version(packet)])


def ethernet(packet, vlans=()):
    tags = b"".join(struct.pack("!HH", 0x8100, vlan) for vlan in vlans)
    return MAC_ADDRESSES + tags + ethertype(packet) + packet


def numbered_flows(count):
    """Distinct flows, alternately IPv4 and IPv6."""
    bases = ipaddress.ip_address("10.0.0.0"), ipaddress.ip_address("2001:db8:1::")
    servers = "198.51.100.1", "2001:db8:2::1"
    return [Flow(UDP, str(bases[i % 2] + i), 1024, servers[i % 2], 53) for i in range(count)]


WEB = Flow(TCP, "192.0.2.1", 40000, "198.51.100.7", 443)
DNS = Flow(UDP, "2001:db8::1", 5353, "2001:db8::2", 53)
PING = Flow(ICMP, "192.0.2.1", 0, "198.51.100.7", 0)
STRANGER = Flow(UDP, "203.0.113.9", 123, "198.51.100.7", 123)
