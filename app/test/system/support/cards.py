# SPDX-License-Identifier: BSD-3-Clause
"""Two ports that pass for network cards, by way of fake_card.c."""
import json
import socket
import struct
import subprocess
from pathlib import Path

from .instance import Instance
from .programs import DEADLINE

SMALL_RINGS = "--rxd=64", "--txd=64"

# RTE_ETH_RSS_*
IPV4, FRAG4, TCP4, UDP4, SCTP4, OTHER4, IPV6, FRAG6, TCP6, UDP6, SCTP6, OTHER6 = (
    1 << bit for bit in range(2, 14))
IP, TCP, UDP = IPV4 | IPV6, TCP4 | TCP6, UDP4 | UDP6
SCTP, REST = SCTP4 | SCTP6, FRAG4 | FRAG6 | OTHER4 | OTHER6


def _profile(driver, rss, key_size, max_frame, max_mtu, vector, segments, **more):
    return dict(driver=f"net_{driver}", rss=rss, key_size=key_size, max_frame=max_frame,
                max_mtu=max_mtu, vector=vector, segments=segments, table=128, **more)


# After the drivers of DPDK 22.11. Where the device decides a limit, it is a likely one.
PROFILES = {
    "i40e": _profile("i40e", TCP | UDP | SCTP | REST, 52, 9728, 9702, 8, 8),
    "ice": _profile("ice", IP | TCP | UDP | SCTP | REST, 52, 9728, 9702, 8, 8),
    "ixgbe": _profile("ixgbe", IP | TCP | UDP, 40, 15872, 15854, 4, 40),
    "iavf": _profile("iavf", IP | TCP | UDP | SCTP | REST, 52, 9728, 9702, 8, 8),
    "mlx5": _profile("mlx5", IP | TCP | UDP | REST, 40, 10000, 9978, 4, 40, ring=256,
                     ring_of_many=2048),
    "ena": _profile("ena", TCP | UDP, 40, 9234, 9216, 1, 17, watchdog=1),
    "bnxt": _profile("bnxt", IP | TCP | UDP, 40, 9600, 9574, 8, 65535),
    "vmxnet3": _profile("vmxnet3", IP | TCP, 40, 16384, 9000, 1, 16),
    "netvsc": _profile("netvsc", IP | TCP, 40, 2048, 65535, 1, 65535),
    "virtio": _profile("virtio", 0, 0, 9728, 9698, 8, 65535),
}


def build_layer(directory):
    library = directory / "fake_card.so"
    flags = subprocess.check_output(["pkg-config", "--cflags", "libdpdk"], text=True).split()
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", *flags, "-o", library,
                    Path(__file__).with_name("fake_card.c"), "-lrte_timer", "-lrte_ethdev",
                    "-lrte_net", "-lrte_ring",
                    *subprocess.check_output(["pkg-config", "--libs-only-L", "libdpdk"],
                                             text=True).split()], check=True)
    return library


class Card:
    """The far end of a port's wire, and the hand that pulls the card out."""

    def __init__(self, sandbox, port):
        self._asked = sandbox / f"port{port}.json"
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._listener.settimeout(DEADLINE)
        self._listener.bind(str(sandbox / f"wire{port}"))
        self._listener.listen()
        self._connection = None

    @property
    def _wire(self):
        if not self._connection:
            self._connection, _ = self._listener.accept()
            self._connection.settimeout(DEADLINE)
        return self._connection

    def asked(self):
        """What it was last started with, or None."""
        return json.loads(self._asked.read_text()) if self._asked.exists() else None

    def send(self, *frames):
        """Those of one queue arrive in one burst."""
        self._wire.send(b"F" + b"".join(struct.pack("!H", len(frame)) + frame for frame in frames))

    def take(self, count=1):
        return [self._wire.recv(65536) for _ in range(count)]

    def hang(self, failed_resets=0):
        self._wire.send(b"H" + bytes([failed_resets]))

    def stall(self):
        """Its worker stands still until the next message."""
        self._wire.send(b"W")

    def unplug(self):
        self._wire.send(b"U")

    def set_missed(self, count):
        self._wire.send(b"M" + bytes([count]))

    def fail_statistics(self, fails):
        self._wire.send(b"S" + bytes([fails]))

    def close(self):
        self._listener.close()
        if self._connection:
            self._connection.close()


class Machine:
    def __init__(self, sandbox, layer):
        self._sandbox = sandbox
        self._layer = layer
        self.cards = [Card(sandbox, port) for port in range(2)]

    def start(self, profile, *options, workers=1, **behaviour):
        usual = self._sandbox.environment
        self._sandbox.environment = {
            **usual, "LD_PRELOAD": str(self._layer),
            "ASAN_OPTIONS": usual["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
            **{f"CARD_{name.upper()}": str(value)
               for name, value in {**PROFILES[profile], **behaviour}.items()}}
        try:
            return Instance(self._sandbox, ["net_null0", "net_null1"], *options, workers=workers)
        finally:
            self._sandbox.environment = usual

    def close(self):
        for card in self.cards:
            card.close()
