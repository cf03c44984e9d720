# SPDX-License-Identifier: BSD-3-Clause
"""What a rule can say, as a replay, explain, check and the counts by rule see it."""
import json

import pytest

from support.packets import ACK, DNS, ICMP, PING, SYN, WEB, Flow, ethernet
from support.programs import CUCKOOFLOW, assert_one_message

PING6 = Flow(58, "2001:db8::1", 0, "2001:db8::2", 0)
FIRST, LATER = WEB._replace(dport=22).fragments(7)
FRAMES = {
    "syn": WEB.frame(flags=SYN), "ack": WEB.frame(), "large": WEB.frame(payload=1400),
    "dns": DNS.frame(), "first": FIRST, "later": LATER,
    "ping": ethernet(PING.carrying(bytes([8]) + bytes(7))),
    "ping6": ethernet(PING6.carrying(bytes([128]) + bytes(7))),
    "too-big": ethernet(PING6.carrying(bytes([2]) + bytes(7))),
}


def dropped(sandbox, rules, *options):
    sandbox.replay(sandbox.capture(FRAMES.values()), "--rules", sandbox.write("r.csv", rules),
                   "--write=out.pcap", *options)
    written = (sandbox / "out.pcap").read_bytes()
    return " ".join(name for name, frame in FRAMES.items() if frame not in written)


@pytest.mark.parametrize("columns, cells, expected", [
    ("dport", '"ssh, domain"', "dns first later"),
    ("dport", "!400:500", "dns first later"),
    ("proto", "!tcp|udp", "ping ping6 too-big"),
    ("src", "!10.0.0.0/8", "syn ack large first later ping"),
    ("src", "!list:lan", "dns ping6 too-big"),
    ("dst,proto", "{198.51.100.1-198.51.100.9 2001:db8::2},icmp", "ping ping6 too-big"),
    ("length", "1440-65535", "large"),
    ("fragment", "yes", "first later"),
    ("proto,fragment", "tcp,no", "syn ack large"),
    ("tcp_flags", '"!SYN/SYN,ACK"', "ack large first"),
    ("proto,sport", "icmp,echo-request", "ping ping6"),
    ("proto,sport", "icmp,packet-too-big", "too-big"),
    ("proto,sport", "icmp,!echo-request", "too-big"),
    ("proto,sport", f"{ICMP},0-8", "ping"),
])
def test_a_rule_matches_what_it_says(sandbox, columns, cells, expected):
    lan = "--list=lan=" + sandbox.write("lan", "192.0.2.0/24\n")
    assert dropped(sandbox, f"{columns},action\n{cells},drop\n", lan, "--icmp-types") == expected


def test_a_row_has_one_count_however_many_values_it_holds(sandbox):
    dropped(sandbox, "dport,action\n22 53 443,drop\n", "--report=report.json")
    rows = json.loads((sandbox / "report.json").read_text())["rules"]
    assert [row["packets"] for row in rows if row["source"] == "r.csv"] == [6]


def test_explain_takes_a_length_and_a_fragment(sandbox):
    sandbox.write("r.csv", "length,fragment,action,label\n!0-1000,,drop,long\n,yes,drop,part\n")

    def label(*options, **how):
        result = sandbox.run(CUCKOOFLOW, "explain", *WEB, "--rules=r.csv", *options, **how)
        return dict(line.split(None, 1) for line in result.stdout.splitlines()).get("label")

    assert [label(), label("--length=1001"), label("--fragment=yes")] == [None, "long", "part"]
    label("--fragment=maybe", status=2)


def test_a_limit_on_syns_leaves_their_connections_alone(sandbox):
    rules = sandbox.write("r.csv", "tcp_flags,action\nS/SA,limit:10pps\n")
    frames = [WEB.frame(flags=SYN), WEB.reversed().frame(flags=SYN | ACK), *[WEB.frame()] * 50,
              WEB._replace(sport=1).frame(flags=SYN)]
    sandbox.replay(sandbox.capture(frames), "--stateful", "--rules", rules)
    assert sandbox.summary()["rate_limited"] == sandbox.summary()["dropped"] == 1


def test_records_serve_as_rules(sandbox):
    sandbox.replay(sandbox.capture([WEB.frame(), PING.frame()]), "--learn", "--default-action=drop")
    assert dropped(sandbox, (sandbox / "records.csv").read_text()) == "syn ack large ping"


@pytest.mark.parametrize("text, named", [
    (f"proto,src,sport,dst,dport,zone\n{WEB},20\n", "--zone"),
    (json.dumps({**WEB._asdict(), "zone": 20}) + "\n", "--zone"),
    (f"proto,src,sport,dst,dport,in_port\n{WEB},1\n", "--rules"),
    (f"proto,src,sport,dst,dport,action\n{WEB}", "cut short"),
])
def test_a_flow_that_would_match_more_than_it_says_is_refused(sandbox, text, named):
    assert_one_message(sandbox.check("--flows", sandbox.write("f", text), status=1), named)
