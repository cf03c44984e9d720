# SPDX-License-Identifier: BSD-3-Clause
"""Verdicts, timeouts and records, by linear search and with no thought for speed."""
import ipaddress
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import dropwhile
from typing import NamedTuple

from .captures import SECOND
from .packets import ACK, FIN, ICMP, RST, SYN, TCP, Flow

HOUR = 3600 * SECOND
ANY = "any"


class Rule(NamedTuple):
    """Each field as a rules file has it."""

    proto: str
    src: str
    sport: str
    dst: str
    dport: str
    action: str
    label: str

    def matches(self, flow):
        if flow.proto == ICMP and (self.sport, self.dport) != (ANY, ANY):
            return False
        return (self.proto in (ANY, str(flow.proto))
                and _covers(self.src, flow.src) and _in_range(self.sport, flow.sport)
                and _covers(self.dst, flow.dst) and _in_range(self.dport, flow.dport))


class Row(NamedTuple):
    """A configured flow."""

    flow: Flow
    action: str
    label: str
    ttl: int


class Policy(NamedTuple):
    rows: list
    rules: list
    blocklist: list
    default_action: str
    learn: bool
    bidirectional: bool
    idle_timeout: int
    active_timeout: int
    close_timeout: int = 0
    established_timeout: int = 0


class Packet(NamedTuple):
    flow: Flow  # None if it is not IP
    time: int
    size: int
    flags: int


def _covers(prefix, address):
    return prefix == ANY or ipaddress.ip_address(address) in ipaddress.ip_network(prefix)


def _in_range(ports, port):
    low, _, high = ports.partition("-")
    return ports == ANY or int(low) <= port <= int(high or low)


def _rfc_3339(time):
    return f"{datetime(1970, 1, 1) + timedelta(microseconds=time // 1000):%Y-%m-%dT%H:%M:%S.%fZ}"


@dataclass
class _Entry:
    flow: Flow
    action: str
    label: str
    learned: bool = False
    expires_at: int = 0
    opened_at: int = 0
    active_at: int = 0
    connection: list = field(default_factory=list)  # its packets
    unreported: list = field(default_factory=list)


class Model:
    """After run(), holds `actions` (what was done with each packet), `stats` and `records`."""

    def __init__(self, policy):
        self.policy = policy
        self.actions = []
        self.stats = Counter()
        self.records = []
        self._entries = {}
        self._clock = 0

    def run(self, packets):
        for row in self.policy.rows:
            expires_at = row.ttl and packets[0].time + row.ttl * SECOND
            self._entries[self._key(row.flow)] = _Entry(*row[:3], expires_at=expires_at)
        for packet, following in zip(packets, [*packets[1:], packets[-1]]):
            is_stray = self._clock and packet.time > max(self._clock, following.time) + HOUR
            if not is_stray:
                self._clock = max(self._clock, packet.time)
            for entry in list(self._entries.values()):
                self._apply_timeouts(entry)
            self.actions.append(self._judge(packet))
        self.stats["flows"] = len(self._entries)
        for entry in self._entries.values():
            self._report(entry, "exit")

    def _key(self, flow):
        return min(flow, flow.reversed()) if self.policy.bidirectional else flow

    def _idle_timeout(self, entry):
        """In seconds, and the reason that it gives."""
        policy, packets = self.policy, entry.connection
        if entry.flow.proto != TCP:
            return policy.idle_timeout, "idle"
        finished = {packet.flow for packet in packets if packet.flags & FIN}
        if len(finished) > policy.bidirectional or any(packet.flags & RST for packet in packets):
            return ((policy.close_timeout, "closed") if policy.close_timeout
                    else (policy.idle_timeout, "idle"))
        after_answer = dropwhile(lambda packet: packet.flow == packets[0].flow, packets)
        if any(packet.flow == packets[0].flow and packet.flags & ACK for packet in after_answer):
            return policy.established_timeout or policy.idle_timeout, "idle"
        return policy.idle_timeout, "idle"

    def _apply_timeouts(self, entry):
        idle, idle_reason = self._idle_timeout(entry)
        active = self.policy.active_timeout * SECOND
        ends = [(entry.expires_at, "ttl")] if entry.expires_at else []
        if entry.learned and idle:
            ends.append((entry.active_at + idle * SECOND, idle_reason))
        end, reason = min(ends, default=(float("inf"), None))
        interim = entry.opened_at + active
        if active and interim <= self._clock and interim < end:
            self._report(entry, "active")
        if end <= self._clock:
            self._end(entry, reason)

    def _end(self, entry, reason):
        self._report(entry, reason)
        del self._entries[self._key(entry.flow)]
        self.stats["expired"] += 1

    def _judge(self, packet):
        if not packet.flow:
            self.stats["non_ip"] += 1
            return "pass"
        self.stats["bytes"] += packet.size
        entry = self._entries.get(self._key(packet.flow))
        if entry and packet.flags & (SYN | ACK) == SYN and self._begins_anew(entry, packet):
            entry.connection = []
            if entry.learned:
                self._end(entry, "closed" if self.policy.close_timeout else "idle")
                entry = None
        self.stats["hits" if entry else "misses"] += 1
        if not entry:
            entry = _Entry(packet.flow, *self._answer_miss(packet.flow), learned=True)
            if self.policy.learn:
                self._entries[self._key(packet.flow)] = entry
                self.stats["learned"] += 1
        if not entry.unreported:
            entry.opened_at = self._clock
        entry.unreported.append(packet)
        entry.active_at = self._clock
        earlier = entry.connection
        entry.connection = [*earlier, packet]
        if not entry.action.startswith("cutoff:"):
            return entry.action
        limit, _, action = entry.action.removeprefix("cutoff:").partition("/")
        used = sum(each.size for each in earlier) if limit.endswith("B") else len(earlier)
        is_sent = used < int(limit.removesuffix("B")) or packet.flags & (SYN | FIN | RST)
        return (action or "pass") if is_sent else "drop"

    def _begins_anew(self, entry, syn):
        if any(earlier.flags & (FIN | RST) for earlier in entry.connection):
            return True
        if not entry.learned:
            return False
        first = entry.connection[0]
        return ((first.flow, first.flags) != (syn.flow, SYN)
                and self._answer_miss(syn.flow) != self._answer_miss(first.flow))

    def _answer_miss(self, flow):
        for rule in self.policy.rules:
            if rule.matches(flow):
                return rule.action, rule.label
        if any(_covers(prefix, flow.src) or _covers(prefix, flow.dst)
               for prefix in self.policy.blocklist):
            return "drop", ""
        return self.policy.default_action, ""

    def _report(self, entry, reason):
        packets, entry.unreported = entry.unreported, []
        if not packets:
            return
        record = {**entry.flow._asdict(), "action": entry.action, "label": entry.label,
                  "reason": reason, "tcp_flags": 0,
                  "first": _rfc_3339(min(packet.time for packet in packets)),
                  "last": _rfc_3339(max(packet.time for packet in packets)),
                  "packets": 0, "bytes": 0}
        if self.policy.bidirectional:
            record.update(rev_packets=0, rev_bytes=0)
        for packet in packets:
            direction = "" if packet.flow == entry.flow else "rev_"
            record[direction + "packets"] += 1
            record[direction + "bytes"] += packet.size
            record["tcp_flags"] |= packet.flags
        self.records.append({name: str(value) for name, value in record.items()})
