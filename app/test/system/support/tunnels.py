# SPDX-License-Identifier: BSD-3-Clause
"""Wraps Ethernet frames in tunnels, and fragments the result."""
import struct

from .packets import UDP, Flow, ethernet, ip_version

GRE = 47
NEAR, FAR = "203.0.113.1", "203.0.113.2"


def over_udp(port, src=NEAR, dst=FAR):
    return Flow(UDP, src, 50000, dst, port)


def vxlan(frame, vni=7, port=4789, **ends):
    return over_udp(port, **ends).carrying(struct.pack("!II", 8 << 24, vni << 8) + frame)


def geneve(frame, vni=7, **ends):
    return over_udp(6081, **ends).carrying(struct.pack("!II", 0x6558, vni << 8) + frame)


def gtpu(frame, **ends):
    return over_udp(2152, **ends).carrying(struct.pack("!BBHI", 0x30, 255, len(frame) - 14, 1)
                                           + frame[14:])


def gre(frame, src=NEAR, dst=FAR):
    return Flow(GRE, src, 0, dst, 0).carrying(bytes(2) + frame[12:])


def erspan(frame, src=NEAR, dst=FAR):
    return Flow(GRE, src, 0, dst, 0).carrying(bytes.fromhex("100088be 00000001 1000000100000000")
                                              + frame)


def ipip(frame, src=NEAR, dst=FAR):
    return Flow(4 if ip_version(frame[14:]) == 4 else 41, src, 0, dst, 0).carrying(frame[14:])


TUNNELS = {wrap.__name__: wrap for wrap in (vxlan, geneve, gtpu, gre, erspan, ipip)}


def wrapped(kind, frame, **details):
    return ethernet(TUNNELS[kind](frame, **details))


def fragmented(packet, size, ident=9):
    """The fragments of an IP packet that has no options, each with `size` bytes of its payload."""
    header_size = 20 if ip_version(packet) == 4 else 40
    header, payload = packet[:header_size], packet[header_size:]
    for offset in range(0, len(payload), size):
        part, more = payload[offset:offset + size], offset + size < len(payload)
        if header_size == 20:
            fields = struct.pack("!HHH", 20 + len(part), ident, more << 13 | offset // 8)
            yield header[:2] + fields + header[8:] + part
        else:
            yield (header[:4] + struct.pack("!HB", 8 + len(part), 44) + header[7:]
                   + struct.pack("!BxHI", header[6], offset | more, ident) + part)
