# SPDX-License-Identifier: BSD-3-Clause
"""Network namespaces that have no way out, and end with their test."""
import contextlib
import ctypes
import os
import shutil
import socket

import pytest

from .programs import DEADLINE, cannot_run
from .wires import JUMBO_MTU, Wire, ip, wait_for_carrier

CLONE_NEWNET = 0x40000000
PIECE = 32768
_libc = ctypes.CDLL(None, use_errno=True)


def _enter(namespace):
    assert _libc.setns(namespace.fileno(), CLONE_NEWNET) == 0


@contextlib.contextmanager
def own_network():
    """Moves this thread, and so the programs it starts, to a new namespace; or skips the test."""
    if not shutil.which("ip"):
        pytest.skip("needs the ip command, from iproute2")
    with open("/proc/thread-self/ns/net") as home:
        if _libc.unshare(CLONE_NEWNET) != 0:
            cannot_run("making a network namespace needs root, with CAP_SYS_ADMIN: "
                       + os.strerror(ctypes.get_errno()))
        try:
            yield
        finally:
            _enter(home)


class Lab:
    """A shell whose network and `ip netns` names are its own, so that recipes run as written."""

    def __init__(self, sandbox):
        if not (shutil.which("ip") and shutil.which("ethtool")):
            pytest.skip("needs the ip command, from iproute2, and ethtool")
        self._sandbox = sandbox
        self._holder = sandbox.start("unshare", "--net", "--mount", "sh", "-ec",
                                     "mount -t tmpfs none /run; echo ready; exec cat")
        if not self._holder.stdout.readline():
            cannot_run("making namespaces needs root, with CAP_SYS_ADMIN: "
                       + self._holder.stderr.read().decode())

    def _shell(self, commands):
        return ("nsenter", f"--target={self._holder.pid}", "--net", "--mount", "--root", "--wd",
                "sh", "-ec", commands)

    def run(self, commands):
        return self._sandbox.run(*self._shell(commands))

    def start(self, command, **popen):
        return self._sandbox.start(*self._shell(f"exec {command}"), **popen)

    @contextlib.contextmanager
    def inside(self, name):
        """Moves this thread to a named namespace. A socket that is made there stays there."""
        with open("/proc/thread-self/ns/net") as home, \
                open(f"/proc/{self._holder.pid}/root/run/netns/{name}") as namespace:
            _enter(namespace)
            try:
                yield
            finally:
                _enter(home)

    def socket(self, name, address, kind=socket.SOCK_STREAM):
        """A socket that is bound to a free port of that address."""
        with self.inside(name):
            bound = socket.socket(type=kind)
        bound.settimeout(DEADLINE)
        bound.bind((address, 0))
        return bound


def transfer(sender, receiver, data):
    """Returns what arrives over a TCP connection. Each piece fits the sockets' buffers."""
    arrived = b""
    receiver.settimeout(DEADLINE)
    with receiver.makefile("rb") as reader:
        for start in range(0, len(data), PIECE):
            piece = data[start:start + PIECE]
            sender.sendall(piece)
            arrived += reader.read(len(piece))
    return arrived


def veth_wire(port):
    """Makes the interface portN, and returns its far end."""
    near, far = f"port{port}", f"wire{port}"
    ip("link", "add", "name", near, "type", "veth", "peer", "name", far)
    for end in (near, far):
        # Without an IPv6 address, the kernel has nothing of its own to say.
        ip("link", "set", end, "mtu", JUMBO_MTU, "addrgenmode", "none")
        ip("link", "set", end, "up")
    wait_for_carrier(near)
    return Wire(far)
