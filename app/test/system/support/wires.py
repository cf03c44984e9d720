# SPDX-License-Identifier: BSD-3-Clause
"""The far ends of live ports: kernel interfaces that send and receive raw frames."""
import json
import select
import socket
import struct
import subprocess
from collections import Counter
from typing import NamedTuple, Optional

from .programs import wait_until

JUMBO_MTU = 9000
ETH_P_ALL, SOL_PACKET, PACKET_AUXDATA, TP_STATUS_VLAN_VALID = 3, 263, 8, 0x10
AUXDATA = struct.Struct("=I12xHH")  # struct tpacket_auxdata: status, VLAN tag, VLAN type
WINDOW = 16  # frames under way at once: too few to overflow any ring or socket buffer


def ip(*words):
    return subprocess.run(["ip", *map(str, words)], check=True, stdout=subprocess.PIPE).stdout


def wait_for_carrier(interface):
    wait_until(lambda: json.loads(ip("-json", "link", "show", interface))[0]["operstate"] == "UP")


class Wire:
    def __init__(self, interface):
        wait_for_carrier(interface)
        self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        self._socket.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
        self._socket.bind((interface, ETH_P_ALL))

    def fileno(self):
        return self._socket.fileno()

    def send(self, frame):
        self._socket.send(frame)

    def take(self):
        """The frames that have arrived, with the VLAN tag that the kernel took off put back."""
        frames = []
        while select.select([self._socket], [], [], 0)[0]:
            frame, ((_, _, details),), _, _ = self._socket.recvmsg(1 << 16, 64)
            status, tag, tag_type = AUXDATA.unpack(details)
            if status & TP_STATUS_VLAN_VALID:
                frame = frame[:12] + struct.pack("!HH", tag_type, tag) + frame[12:]
            frames.append(frame)
        return frames

    def close(self):
        self._socket.close()


class Trip(NamedTuple):
    frame: bytes
    enters: int
    leaves: Optional[int]  # None if it must be dropped


def _send_window(instance, wires, trips):
    expected = Counter((trip.leaves, trip.frame) for trip in trips if trip.leaves is not None)
    goal = instance.request(command="stats")["stats"]["packets"] + len(trips)
    arrived = Counter()

    def all_arrived():
        arrived.update((port, frame) for port, wire in enumerate(wires) for frame in wire.take())
        return sum(arrived.values()) >= sum(expected.values())

    for trip in trips:
        wires[trip.enters].send(trip.frame)
    wait_until(lambda: instance.request(command="stats")["stats"]["packets"] >= goal)
    wait_until(all_arrived)
    assert arrived == expected


def assert_trips(instance, wires, trips):
    """Sends the frames. Each is counted, and comes out unchanged where it should."""
    for start in range(0, len(trips), WINDOW):
        _send_window(instance, wires, trips[start:start + WINDOW])


def stop_in_silence(instance, wires):
    """Stops it, and checks that no stray frame came out and that no mbuf was lost."""
    result = instance.stop()
    assert [wire.take() for wire in wires] == [[] for _ in wires]
    assert "mbuf" not in result.stderr
    return result
