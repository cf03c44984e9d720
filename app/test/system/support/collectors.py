# SPDX-License-Identifier: BSD-3-Clause
"""IPFIX collectors: the real nfcapd, and small ones that show what is on the wire."""
import ipaddress
import json
import re
import socket
import struct
from pathlib import Path
from typing import NamedTuple

from .packets import Flow
from .programs import DEADLINE, wait_until

MESSAGE_HEADER = struct.Struct("!HHIII")
PAIR = struct.Struct("!HH")
IPFIX_VERSION = 10
TEMPLATE_SET = 2
ELEMENTS = {1: "bytes", 2: "packets", 4: "proto", 6: "tcp_flags", 7: "sport", 8: "src",
            10: "ingress", 11: "dport", 12: "dst", 14: "egress", 27: "src", 28: "dst",
            34: "sampling", 89: "status", 136: "reason", 152: "first", 153: "last",
            32: "icmp", 139: "icmp", 58: "vlan", 245: "customer_vlan", 351: "segment"}


class Message(NamedTuple):
    size: int
    has_templates: bool
    rows: list


class Session:
    """Decodes one transport session. It insists on templates first, and on an unbroken sequence."""

    def __init__(self):
        self._templates = {}
        self.rows = []

    def decode(self, data):
        version, size, _, sequence, _ = MESSAGE_HEADER.unpack_from(data)
        assert (version, size, sequence) == (IPFIX_VERSION, len(data), len(self.rows))
        has_templates = False
        rest = data[MESSAGE_HEADER.size:]
        while rest:
            kind, length = PAIR.unpack_from(rest)
            body, rest = rest[PAIR.size:length], rest[length:]
            has_templates |= kind == TEMPLATE_SET
            while body:
                body = self._template(body) if kind == TEMPLATE_SET else self._row(kind, body)
        return Message(size, has_templates, self.rows[sequence:])

    def _template(self, body):
        number, count = PAIR.unpack_from(body)
        end = PAIR.size * (1 + count)
        self._templates[number] = list(PAIR.iter_unpack(body[PAIR.size:end]))
        return body[end:]

    def _row(self, template, body):
        row = {}
        for element, size in self._templates[template]:
            name, value, body = ELEMENTS[element], body[:size], body[size:]
            is_address = name in ("src", "dst")
            row[name] = (str(ipaddress.ip_address(value)) if is_address
                         else int.from_bytes(value, "big"))
        self.rows.append(row)
        return body


class Endpoint:
    """Holds a port, and refuses everything until listen()."""

    def __init__(self, scheme, host="127.0.0.1"):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._kind = family, socket.SOCK_STREAM if scheme == "tcp" else socket.SOCK_DGRAM
        self._holder = self._bind((host, 0))
        self.address = self._holder.getsockname()
        self._listener = None
        if scheme == "udp":
            self._holder.connect(self.address)  # it now accepts only from itself
        self.url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{self.address[1]}"

    def _bind(self, address):
        bound = socket.socket(*self._kind)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.settimeout(DEADLINE)
        bound.bind(address)
        return bound

    def listen(self):
        self._listener = self._bind(self.address)
        if self._listener.type == socket.SOCK_STREAM:
            self._listener.listen()
        return self._listener

    def stop_listening(self):
        if self._listener:
            self._listener.close()

    def close(self):
        self.stop_listening()
        self._holder.close()


class Stream:
    """The next TCP connection to a listener."""

    def __init__(self, listener):
        self._socket, _ = listener.accept()
        self._socket.settimeout(DEADLINE)
        self._reader = self._socket.makefile("rb")
        self._session = Session()

    def read_message(self):
        """None at the end."""
        start = self._reader.read(PAIR.size)
        if not start:
            return None
        return self._session.decode(start + self._reader.read(PAIR.unpack(start)[1] - PAIR.size))

    def hang_up(self):
        """Says goodbye, but goes on reading, so that nothing acknowledged is thrown away."""
        self._socket.shutdown(socket.SHUT_WR)

    def read_all(self):
        """Returns every row since the connection was made."""
        with self._socket, self._reader:
            try:
                while self.read_message():
                    pass
            except ConnectionResetError:
                pass
        return self._session.rows


def free_udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def udp_backlog(port, host="127.0.0.1"):
    """The bytes waiting on the socket of that address, or None if there is none."""
    (number,) = struct.unpack("=I", socket.inet_aton(host))
    found = re.search(rf"{number:08X}:{port:04X} \S+ \S+ \w+:(\w+)",
                      Path("/proc/thread-self/net/udp").read_text())
    return found and int(found[1], 16)


def await_nfcapd(process):
    assert any(b"Startup" in line for line in process.stderr), "nfcapd did not start"


def stop_nfcapd(process, port, host="127.0.0.1"):
    # Once it has read this empty message, it has dealt with all before it.
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(MESSAGE_HEADER.pack(IPFIX_VERSION, MESSAGE_HEADER.size, 0, 0, 0),
                      (host, port))
    wait_until(lambda: udp_backlog(port, host) == 0)
    # A signal that comes just before nfcapd blocks again goes unnoticed, so repeat it.
    wait_until(lambda: process.terminate() or process.poll() is not None)


class Nfcapd:
    def __init__(self, sandbox):
        self._sandbox = sandbox
        host, self._port = "127.0.0.1", free_udp_port()
        self.url = f"udp://{host}:{self._port}"
        (sandbox / "nfcapd").mkdir()
        self._process = sandbox.start("nfcapd", "-b", host, "-p", self._port,
                                      "-w", sandbox / "nfcapd")
        await_nfcapd(self._process)

    def stop(self, *fields):
        """Returns as read_nfdump() does."""
        stop_nfcapd(self._process, self._port)
        return read_nfdump(self._sandbox, "nfcapd", *fields)


def read_nfdump(sandbox, directory, *fields):
    """What nfdump reads in the files, as sorted (flow, packets, bytes, *fields)."""
    rows = json.loads(sandbox.run("nfdump", "-R", directory, "-o", "json").stdout)
    return sorted((_flow_of_nfdump(row), *map(row.get, ("in_packets", "in_bytes", *fields)))
                  for row in rows)


def _flow_of_nfdump(row):
    src, dst = (row.get(f"{end}4_addr") or row[f"{end}6_addr"] for end in ("src", "dst"))
    return Flow(row["proto"], src, row.get("src_port", 0), dst, row.get("dst_port", 0))
