# SPDX-License-Identifier: BSD-3-Clause
"""A seeded random policy and capture, from so few addresses and ports that they often meet."""
import ipaddress
import random

from .captures import SECOND, START, Captured
from .model import ANY, Packet, Policy, Row, Rule
from .packets import ACK, ARP_FRAME, FIN, ICMP, RST, SYN, TCP, UDP, Flow
from .tables import FLOWS_HEADER

HOSTS = [[f"10.{i % 3}.{i % 5}.{i * 9}" for i in range(12)],
         [f"2001:db8:{i % 3 + 1}::{i * 9 + 1:x}" for i in range(12)]]
PORTS = [0, 53, 255, 256, 1023, 1024, 65535]
ACTIONS = ["pass", "drop", "forward:0", "forward:2", "balance:0+2"]
CUTOFFS = ["cutoff:1", "cutoff:4/forward:2", "cutoff:9/balance:0+2", "cutoff:250B"]
TICK = SECOND // 4  # coarse, so that packets often fall exactly on a deadline
YEAR = 365 * 86400 * SECOND


class Scenario:
    def __init__(self, seed, learn, bidirectional):
        self._random = draw = random.Random(f"{seed} {learn} {bidirectional}")
        flows = [self._flow() for _ in range(60)]
        actions = ACTIONS + CUTOFFS * learn
        configured = {min(flow, flow.reversed()): flow for flow in draw.sample(flows, 15)}
        self.policy = Policy(
            rows=[Row(flow, draw.choice(ACTIONS + CUTOFFS), f"row {i}", draw.choice([0, 0, 3, 20]))
                  for i, flow in enumerate(configured.values())],
            rules=[self._rule(draw.choice(actions), f"rule {i}") for i in range(25)],
            blocklist=[draw.choice(hosts) for hosts in HOSTS] + [self._prefix(h) for h in HOSTS],
            default_action=draw.choice(actions), learn=learn, bidirectional=bidirectional,
            idle_timeout=draw.choice([0, 1, 2, 5]), active_timeout=draw.choice([0, 1, 2, 3, 7]),
            close_timeout=draw.choice([0, 1, 3]),
            established_timeout=draw.choice([0, 1, 9]) * bidirectional)
        self.packets = []
        self.capture = []
        for time in self._times(1500):
            self._add_packet(flows[min(draw.randrange(60), draw.randrange(60))], time)

    def write(self, sandbox):
        """Writes the policy's files, and returns the options that apply it."""
        policy = self.policy
        options = [
            "--flows", sandbox.write("flows.csv", _table(FLOWS_HEADER + ",ttl", policy.rows)),
            "--rules", sandbox.write("rules.csv", _table(FLOWS_HEADER, policy.rules)),
            "--blocklist", sandbox.write("feed.txt", "\n".join(policy.blocklist)),
            "--default-action", policy.default_action, "--active-timeout", policy.active_timeout]
        if policy.learn:
            options += ["--learn", "--idle-timeout", policy.idle_timeout,
                        "--close-timeout", policy.close_timeout]
        if policy.established_timeout:
            options += ["--established-timeout", policy.established_timeout]
        return options + ["--bidirectional"] * policy.bidirectional

    def _flow(self):
        draw = self._random
        src, dst = draw.choices(draw.choice(HOSTS), k=2)
        proto = draw.choice([TCP, TCP, UDP, ICMP])
        sport, dport = (0, 0) if proto == ICMP else draw.choices(PORTS, k=2)
        return Flow(proto, src, sport, dst, dport)

    def _prefix(self, hosts):
        address = ipaddress.ip_address(self._random.choice(hosts))
        length = address.max_prefixlen - self._random.choice([0, 3, 6, 9, 17])
        return str(ipaddress.ip_network((address, length), strict=False))

    def _rule(self, action, label):
        draw = self._random
        hosts = draw.choice(HOSTS)
        proto = draw.choice([ANY, ANY, TCP, UDP, ICMP])
        src, dst = (draw.choice([ANY, self._prefix(hosts), self._prefix(hosts)]) for _ in range(2))
        sport, dport = (ANY if proto == ICMP else self._ports() for _ in range(2))
        return Rule(str(proto), src, sport, dst, dport, action, label)

    def _ports(self):
        low, high = sorted(self._random.sample(PORTS, 2))
        return self._random.choice([ANY, ANY, str(low), f"{low}-{high}"])

    def _times(self, count):
        """Mostly forward. Some packets are late, and the clock itself is set back and leaps."""
        draw = self._random
        leaps = dict(zip(draw.sample(range(count // 3, count), 3), [2 * YEAR, -3 * SECOND, YEAR]))
        time = START
        for number in range(count):
            time += leaps.get(number, 0) + draw.choice([0] * 6 + [TICK])
            yield time - draw.choice([0] * 30 + [1000, TICK, 4 * SECOND, YEAR]) * (number > 0)

    def _add_packet(self, flow, time):
        draw = self._random
        flow = draw.choice([flow, flow, flow.reversed()])
        flags = draw.choice([ACK] * 9 + [SYN, FIN | ACK, RST]) if flow.proto == TCP else 0
        frame = flow.frame(payload=draw.randrange(100), flags=flags)
        if draw.random() < 0.02:
            flow, frame = None, ARP_FRAME
        self.packets.append(Packet(flow, time, len(frame) - 14, flags))
        # The destination MAC address numbers the frames, so that each can be traced.
        frame = len(self.capture).to_bytes(6, "big") + frame[6:]
        self.capture.append(Captured(frame, time, len(frame)))


def _table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"
