# SPDX-License-Identifier: BSD-3-Clause
"""What the files alone tell: explain, rules that are covered, and rules that matched nothing."""
import ipaddress
import random
import re

import pytest

from support.packets import DNS, WEB
from support.programs import CUCKOOFLOW
from support.tables import FLOWS_HEADER


def explain(sandbox, packet, *options, **how):
    result = sandbox.run(CUCKOOFLOW, "explain", *packet.split(), *options, **how)
    return dict(line.split(None, 1) for line in result.stdout.splitlines()) or result.stderr


def test_explain_names_the_flow_rule_or_list(sandbox):
    sandbox.write("rules.csv", FLOWS_HEADER + ",in_port,tcp_flags,zone\n"
                  "tcp,any,any,any,22,cutoff:5,ssh,1,S/SA,\nudp,any,any,any,any,pass,lab,,,7\n")
    policy = ["--rules=rules.csv", sandbox.flows({WEB: "forward:1"}), "--zone=vlan",
              "--blocklist", sandbox.write("feed", "# feed\n2001:db8::/32\n"),
              "--default-action=drop"]
    ssh = "tcp 10.0.0.1 1024 10.0.0.2 22 --in-port 1"
    assert explain(sandbox, ssh, *policy) == {
        "decided_by": "rule", "action": "cutoff:5", "label": "ssh", "file": "rules.csv",
        "line": "2"}
    assert explain(sandbox, ssh + " --tcp-flags SA", *policy) == {
        "decided_by": "default", "action": "drop"}
    assert explain(sandbox, " ".join(map(str, WEB)), *policy)["action"] == "forward:1"
    dns = " ".join(map(str, DNS))
    assert explain(sandbox, dns, *policy) == {
        "decided_by": "blocklist", "action": "drop", "file": "feed", "line": "2"}
    assert explain(sandbox, dns + " --in-zone 7", *policy)["label"] == "lab"


@pytest.mark.parametrize("packet, named", [
    ("tcp 10.0.0.1 1 10.0.0.2", "PROTO SRC SPORT DST DPORT"),
    ("tcp 10.0.0.1 1 10.0.0.256 2", "dst '10.0.0.256'"),
    ("tcp 10.0.0.1 1 10.0.0.2 2 --tcp-flags X", "FSRPAUEC"),
])
def test_explain_refuses_a_bad_packet(sandbox, packet, named):
    assert named in explain(sandbox, packet, status=2)


def covered(sandbox, text, *options):
    result = sandbox.check("--rules", sandbox.write("r.csv", text), *options)
    return {int(line): int(cover) for line, cover in
            re.findall(r"r\.csv:(\d+): warning: this rule never .* r\.csv:(\d+) ", result.stderr)}


@pytest.mark.parametrize("wide, narrow", [
    ("any,any,any,any,any,,,", "any,::/0,any,any,any,,,"),
    ("icmp,any,any,any,any,,,", "58,2001:db8::/32,any,any,any,,,"),
    ("tcp,any,any,any,any,,,", "tcp,any,any,any,0-65535,,,"),
    ("tcp,any,any,any,any,,,", "tcp,list:a,any,any,any,,,"),
    ("any,list:a,any,any,any,,,", "udp,list:a,any,10.0.0.1,any,,,"),
    ("tcp,any,any,any,any,any,,", "tcp,any,any,any,any,0,,"),
    ("tcp,any,any,any,any,,S,", "tcp,any,any,any,any,,S/SA,"),
    ("tcp,any,any,any,any,,,", "tcp,any,any,any,any,,,0"),
])
def test_only_the_wider_rule_covers_the_other(sandbox, wide, narrow):
    header = "action,proto,src,sport,dst,dport,in_port,tcp_flags,zone\n"
    options = ("--zone=vlan", "--list=a=" + sandbox.write("a", "203.0.113.1\n"))
    assert covered(sandbox, f"{header}drop,{wide}\npass,{narrow}\n", *options) == {3: 2}
    assert covered(sandbox, f"{header}drop,{narrow}\npass,{wide}\n", *options) == {}


def test_covers_are_those_of_trying_every_pair(sandbox):
    chance = random.Random(1)

    def network(base):
        address = ipaddress.ip_address(base) + chance.randrange(256)
        return ipaddress.ip_network((address, address.max_prefixlen - chance.randrange(9)), False)

    def ports():
        return sorted(chance.choices(range(250, 262), k=2))

    def covers(wide, narrow):
        return (wide[0] in ("any", narrow[0]) and wide[1].version == narrow[1].version
                and all(narrow[i].subnet_of(wide[i]) for i in (1, 3))
                and all(wide[i][0] <= narrow[i][0] and narrow[i][1] <= wide[i][1] for i in (2, 4)))

    rules = [(chance.choice(["tcp", "udp", "any"]), network(base), ports(), network(base), ports())
             for base in chance.choices(["10.0.0.0", "2001:db8::"], k=700)]
    expected = {}
    for number, rule in enumerate(rules):
        for earlier in reversed(range(number)):
            if covers(rules[earlier], rule):
                expected[number + 2] = earlier + 2
    assert len(expected) > 10
    assert covered(sandbox, FLOWS_HEADER + "\n" + "".join(
        f"{proto},{src},{sport[0]}-{sport[1]},{dst},{dport[0]}-{dport[1]},drop,\n"
        for proto, src, sport, dst, dport in rules)) == expected


def test_a_replay_lists_the_rules_that_matched_nothing(sandbox):
    rules = sandbox.rules(*(f"any,any,any,any,{port},pass," for port in (1, 443, 2, 3, 4, 53, 5)))
    capture = sandbox.capture([WEB.frame(), DNS.frame()])
    assert "\n5 rules matched nothing: rules.csv:2, 4-6, 8\n" in sandbox.replay(
        capture, rules).stdout
    assert "matched nothing" not in sandbox.replay(
        capture, sandbox.rules("any,any,any,any,any,pass,")).stdout
