# SPDX-License-Identifier: BSD-3-Clause
"""Writes pcap and pcapng, and reads pcap."""
import struct
from typing import NamedTuple

from .packets import ethernet, ethertype, ip_version

SECOND = 10**9
START = 1_700_000_000 * SECOND  # 2023-11-14T22:13:20Z
SNAP_LENGTH = 262144
MAGIC_MICROSECONDS, MAGIC_NANOSECONDS = 0xA1B2C3D4, 0xA1B23C4D
LINK_ETHERNET, LINK_USB = 1, 189
BSD_FAMILIES = {4: 2, 6: 24}

# For each supported link type, its number in a file and how it wraps an IP packet.
LINKS = {
    "ethernet": (LINK_ETHERNET, ethernet),
    "null": (0, lambda packet: struct.pack("<I", BSD_FAMILIES[ip_version(packet)]) + packet),
    "loop": (108, lambda packet: struct.pack("!I", BSD_FAMILIES[ip_version(packet)]) + packet),
    "raw": (101, bytes),
    "ipv4": (228, bytes),
    "ipv6": (229, bytes),
    "sll": (113, lambda packet: struct.pack("!HHH8x", 0, 1, 6) + ethertype(packet) + packet),
    "sll2": (276, lambda packet: ethertype(packet) + struct.pack("!2xIHBB8x", 1, 1, 0, 6) + packet),
}


class Captured(NamedTuple):
    data: bytes
    time: int  # nanoseconds since the epoch
    wire_length: int


def at(seconds, frame):
    """A frame captured so long after START."""
    return Captured(frame, START + round(seconds * SECOND), len(frame))


def _timed(frames):
    """Plain frames get times one millisecond apart."""
    return [frame if isinstance(frame, Captured) else at(number / 1000, frame)
            for number, frame in enumerate(frames)]


def pcap(frames, link=LINK_ETHERNET, nanoseconds=False, order="<"):
    magic, unit = (MAGIC_NANOSECONDS, 1) if nanoseconds else (MAGIC_MICROSECONDS, 1000)
    parts = [struct.pack(order + "IHH8xII", magic, 2, 4, SNAP_LENGTH, link)]
    for data, time, wire_length in _timed(frames):
        stamp = time // SECOND, time % SECOND // unit
        parts += [struct.pack(order + "4I", *stamp, len(data), wire_length), data]
    return b"".join(parts)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    length = struct.pack(order + "I", len(body) + 12)
    return struct.pack(order + "I", kind) + length + body + length


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link=LINK_ETHERNET, snap_length=SNAP_LENGTH, resolution=9, offset=0, order="<"):
    options = struct.pack(order + "HHB3xHHq4x", 9, 1, resolution, 14, 8, offset)
    return block(1, struct.pack(order + "H2xI", link, snap_length) + options, order)


def packet_block(data, ticks=START, wire_length=None, number=0, order="<"):
    fields = number, *divmod(ticks, 1 << 32), len(data), wire_length or len(data)
    return block(6, struct.pack(order + "5I", *fields) + data, order)


def pcapng(frames, link=LINK_ETHERNET):
    return section() + interface(link) + b"".join(packet_block(*each) for each in _timed(frames))


def read_pcap(path):
    """The packets of a pcap file in this machine's byte order, as libpcap writes it."""
    content = path.read_bytes()
    unit = {MAGIC_MICROSECONDS: 1000, MAGIC_NANOSECONDS: 1}[struct.unpack_from("=I", content)[0]]
    packets = []
    offset = 24
    while offset < len(content):
        seconds, fraction, size, wire_length = struct.unpack_from("=4I", content, offset)
        offset += 16 + size
        time = seconds * SECOND + fraction * unit
        packets.append(Captured(content[offset - size:offset], time, wire_length))
    return packets


def read_frames(path):
    return [packet.data for packet in read_pcap(path)]
