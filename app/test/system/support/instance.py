# SPDX-License-Identifier: BSD-3-Clause
"""A cuckooflow that runs on ports until it is stopped, and the ways to talk to it."""
import json
import os
import select
import signal
import socket

from .programs import CTL, DEADLINE, OUTPUTS, ports_command, wait_until
from .tables import parse_stats


class Instance:
    def __init__(self, sandbox, vdevs, *options, workers=1, prefix="rte", socket_name=None,
                 popen=None):
        self.sandbox = sandbox
        self.runtime = sandbox / "dpdk" / prefix
        self.socket_path = self.runtime / "cuckooflow.sock"
        self._ctl_options = () if prefix == "rte" else ("-f", prefix)
        if socket_name:
            self.socket_path = sandbox / socket_name
            self._ctl_options = ("--socket", socket_name)
            options += self._ctl_options
        self.process = sandbox.start(*ports_command(vdevs, *OUTPUTS, *options, workers=workers,
                                                    eal=("--file-prefix", prefix)), **popen or {})
        wait_until(self._is_serving)

    def _is_serving(self):
        assert self.process.poll() is None, self.process.stderr.read().decode()
        try:
            return self.request(command="stats")["ok"]
        except (FileNotFoundError, ConnectionError):
            return False

    def connect(self):
        return _connect(self.socket_path, socket.SOCK_STREAM)

    def exchange(self, data):
        """Sends bytes to the control socket, and returns every reply."""
        with self.connect() as connection, connection.makefile("rb") as replies:
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
            return [json.loads(line) for line in replies]

    def request(self, **members):
        (reply,) = self.exchange(json.dumps(members).encode() + b"\n")
        return reply

    def ctl(self, *words, status=0):
        return self.sandbox.run(CTL, *self._ctl_options, *words, status=status)

    def get(self, flow):
        return json.loads(self.ctl("--json", "get", *flow).stdout)

    def stats(self):
        return parse_stats(self.ctl("--json", "stats").stdout)

    def telemetry(self, query):
        with _connect(self.runtime / "dpdk_telemetry.v2", socket.SOCK_SEQPACKET) as connection:
            limit = json.loads(connection.recv(1024))["max_output_len"]
            connection.send(query.encode())
            return json.loads(connection.recv(limit))[query.partition(",")[0]]

    def wait_for_more(self, statistic, count=1000):
        """Returns the statistics once one of them has risen by `count`."""
        goal = self.stats()[statistic] + count
        wait_until(lambda: self.stats()[statistic] >= goal)
        return self.stats()

    def wait_for_message(self, text):
        """Reads its stderr up to the text, and perhaps somewhat further."""
        stream, read = self.process.stderr, b""
        while text.encode() not in read:
            assert select.select([stream], [], [], DEADLINE)[0], read
            more = os.read(stream.fileno(), 4096)
            assert more, read
            read += more

    def stop(self, number=signal.SIGTERM, status=0):
        self.process.send_signal(number)
        return self.sandbox.finish(self.process, status)


def _connect(path, kind):
    connection = socket.socket(socket.AF_UNIX, kind)
    connection.settimeout(DEADLINE)
    try:
        connection.connect(str(path))
    except OSError:
        connection.close()
        raise
    return connection


def endless_port(sandbox, flows, queues=1):
    """The vdev of a port whose every queue repeats one packet of each flow for ever."""
    capture = sandbox.capture([flow.frame() for flow in flows], "endless.pcap")
    return "net_pcap0" + f",rx_pcap={capture}" * queues + ",infinite_rx=1"
