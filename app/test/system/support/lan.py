# SPDX-License-Identifier: BSD-3-Clause
"""Two Linux hosts with an instance between them, over links that a test can tamper with.

    host0 -- relay -- port0  cuckooflow  port1 -- relay -- host1
"""
import contextlib
import select
import shlex
import threading
from concurrent.futures import ThreadPoolExecutor

from .manual import once_serving
from .namespace import Lab
from .programs import ports_command
from .wires import Wire

NETWORK = """
ip netns add relay
for n in 0 1; do
    ip netns add host$n
    ip netns exec host$n sh -c 'echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad'
    ip -netns relay link add near$n type veth peer name port$n netns $$
    ip -netns relay link add far$n type veth peer name eth0 netns host$n
    ip link set port$n addrgenmode none up
    ip -netns relay link set near$n addrgenmode none up
    ip -netns relay link set far$n addrgenmode none up
    ip netns exec host$n ethtool -K eth0 tx off
    ip -netns host$n link set eth0 address 02:00:00:00:00:1$n up
    ip -netns host$n address add 10.0.0.$((n + 1))/24 dev eth0
    ip -netns host$n address add fd00::$((n + 1))/64 dev eth0 nodad
done
"""


@contextlib.contextmanager
def running(turn):
    """Repeats the function on another thread."""
    done = threading.Event()

    def repeat():
        while not done.is_set():
            turn(done)

    with ThreadPoolExecutor() as pool:
        job = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
    job.result()


class Lan(Lab):
    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.run(NETWORK)

    def start_instance(self, *options):
        words = ports_command([f"net_af_packet{n},iface=port{n}" for n in (0, 1)], "--rxq=2",
                              *options, workers=2)
        return once_serving(self._sandbox, self.start(shlex.join(map(str, words))))

    @contextlib.contextmanager
    def links(self, carry=lambda name, frames: frames):
        """Relays what `carry` makes of the frames from each wire. Yields the wires by name."""
        peers = {"near0": "far0", "far0": "near0", "near1": "far1", "far1": "near1"}

        def turn(done):
            ready = select.select(list(wires.values()), [], [], 0.01)[0]
            for name, wire in wires.items():
                if wire in ready or not ready:
                    for frame in carry(name, wire.take()):
                        with contextlib.suppress(OSError):  # a full queue is one more loss
                            wires[peers[name]].send(frame)

        with contextlib.ExitStack() as stack:
            with self.inside("relay"):
                wires = {name: stack.enter_context(contextlib.closing(Wire(name)))
                         for name in peers}
            with running(turn):
                yield wires
