# SPDX-License-Identifier: BSD-3-Clause
"""cuckooflow diff: what would change under another policy."""
import json
import os
import random
import re
import socket
import struct
from collections import Counter

import pytest

from support.captures import at, pcap, read_frames
from support.packets import ACK, ARP_FRAME, DNS, PING, STRANGER, SYN, WEB, numbered_flows
from support.programs import CUCKOOFLOW, assert_one_message
from support.tables import FLOWS_HEADER, parse_rows, pick
from support.tunnels import NEAR, wrapped

SIDES = ("old_action", "new_action", "old_source", "new_source")


def rules(sandbox, name, *rows):
    return "--rules=" + sandbox.write(name, "\n".join([FLOWS_HEADER, *rows, ""]))


def diff(sandbox, old, new, capture="in.pcap", **how):
    return sandbox.run(CUCKOOFLOW, "diff", capture, *old, "--changes=changes.csv",
                       "--vs", *new, "--report=report.json", **how)


def rows(sandbox):
    return parse_rows((sandbox / "changes.csv").read_text())


def report(sandbox):
    return json.loads((sandbox / "report.json").read_text())


def test_each_kind_of_change_is_named_with_its_rules(sandbox):
    sandbox.capture([flow.frame() for flow in [WEB] * 3 + [DNS] * 2 + [PING, STRANGER]]
                    + [ARP_FRAME])
    old = [rules(sandbox, "a.csv", "udp,any,any,any,53,drop,=no dns")]
    new = [rules(sandbox, "b.csv", "udp,any,123,any,any,pass,", "tcp,any,any,any,443,drop,web"),
           sandbox.flows({PING: "balance:2"}), "--non-ip-action=drop"]
    result = diff(sandbox, old, [*new, "--fail-on-change"], status=3)
    assert [pick(row, "dport", "packets", *SIDES) for row in rows(sandbox)] == [
        ("443", "3", "pass", "drop", "default", "b.csv:3"),
        ("53", "2", "drop", "pass", "a.csv:2", "default"),
        ("0", "1", "pass", "balance:2", "default", "flows")]
    assert "7 packets in 3 flows: 4 newly dropped, 2 newly let through, 1 sent" in result.stdout
    assert "now  drop by b.csv:3, label web\n    tcp 192.0.2.1:40000 > " in result.stdout
    found = report(sandbox)
    assert [(group["kind"], group["new"]["source"], group["new"]["verdict"], group["flows"])
            for group in found["changes"]["groups"]] == [
        ("newly_dropped", "b.csv", "drop", 1), ("newly_dropped", "non-ip", "drop", 0),
        ("newly_let_through", "default", "pass", 1), ("sent_elsewhere", "flows", "forward:2", 1)]
    assert (found["before"]["stats"]["dropped"], found["stats"]["dropped"]) == (2, 4)
    diff(sandbox, old, new)


def test_another_rule_with_the_same_verdict_is_no_change(sandbox):
    sandbox.capture([WEB.frame()])
    result = diff(sandbox, ["--default-action=drop", "--fail-on-change"],
                  [rules(sandbox, "b.csv", "tcp,any,any,any,any,drop,")])
    assert "changed   nothing" in result.stdout
    assert rows(sandbox) == []


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_two_replays(sandbox, seed):
    chance = random.Random(seed)
    flows = numbered_flows(30)
    packets = [chance.choice([flow, flow.reversed()]) for flow in chance.choices(flows, k=2000)]
    frames = [flow.frame() + number.to_bytes(4, "big") for number, flow in enumerate(packets)]
    sandbox.capture([at(number / 100, frame) for number, frame in enumerate(frames)])
    actions = ["pass", "drop", "cutoff:20", "limit:1pps", "limit-src:2pps"]
    policies = [[learning, "--idle-timeout=1", rules(sandbox, name, *(
        f"any,{flow.src},any,any,any,{chance.choice(actions)}," for flow in flows))]
        for name, learning in [("a.csv", "--learn"), ("b.csv", "--stateful")]]
    sent = []
    for policy in policies:
        sandbox.replay("in.pcap", *policy, "--write=out.pcap")
        sent.append(set(read_frames(sandbox / "out.pcap")))
    diff(sandbox, *policies)
    expected = Counter((flow.src, flow.dst) for flow, frame in zip(packets, frames)
                       if (frame in sent[0]) != (frame in sent[1]))
    assert sorted((row["src"], row["dst"], int(row["packets"])) for row in rows(sandbox)) == sorted(
        (*ends, count) for ends, count in expected.items())
    assert pick(report(sandbox)["changes"], "newly_dropped", "newly_let_through") == (
        len(sent[0] - sent[1]), len(sent[1] - sent[0]))


def test_a_connection_is_one_flow_if_both_policies_say_so(sandbox):
    sandbox.capture([WEB.reversed().frame(), WEB.frame()])
    diff(sandbox, ["--stateful"], ["--stateful", "--default-action=drop"])
    assert [pick(row, "sport", "packets") for row in rows(sandbox)] == [("443", "2")]


def test_the_lines_of_a_blocklist_are_named(sandbox):
    sandbox.capture([WEB._replace(src=f"10.7.{n}.1").frame() for n in (1, 2, 2, 3)])
    feed = sandbox.write("feed", "# hosts\n10.7.1.1\n10.7.2.0/24\n")
    assert "now  drop by feed:3" in diff(sandbox, [], ["--blocklist", feed]).stdout
    assert [row["new_source"] for row in rows(sandbox)] == ["feed:2", "feed:3"]


def test_a_blocked_tunnel_is_shown_by_the_flows_inside(sandbox):
    sandbox.capture([wrapped("vxlan", WEB.frame())])
    key = ["--decap=vxlan", "--zone=vni"]
    blocked = [*key, "--blocklist", sandbox.write("feed", f"{NEAR}\n")]
    for sides in ([key, blocked], [blocked, key]):
        diff(sandbox, *sides)
        assert [pick(row, "dport", "zone") for row in rows(sandbox)] == [("443", "7")]


def test_more_flows_than_fit_in_memory_are_counted_exactly(sandbox):
    count = 1_100_000
    header, record = pcap([]), pcap([STRANGER.frame()])[24:]
    records = [record[:42] + struct.pack("!I", number) + record[46:] for number in range(count)]
    # This flow is on both sides of the spill, under two rules, and has the longer kind of key.
    ipv6 = WEB._replace(src="2001:db8::1", dst="2001:db8::2")
    syn, ack = (pcap([ipv6.frame(flags=flags)])[24:] for flags in (SYN, ACK))
    sandbox.write("in.pcap", header + b"".join(
        [syn, ack, *records, *records[:3], records[1], ack, ack]))
    sandbox.environment["TMPDIR"] = str(sandbox.directory)
    sandbox.write("syn.csv", "proto,src,sport,dst,dport,tcp_flags,action\ntcp,,,,,S,drop\n")
    diff(sandbox, [], ["--rules=syn.csv", "--default-action=drop"])
    lines = (sandbox / "changes.csv").read_text().splitlines()[1:]
    assert Counter(line.split(",")[5] for line in lines) == {
        "1": count - 3, "2": 2, "3": 1, "4": 1}
    assert f"{ipv6},4,pass,drop,default,default" in lines
    group, syns = report(sandbox)["changes"]["groups"]
    assert (group["flows"], syns["flows"]) == (count + 1, 1)
    assert [flow["packets"] for flow in group["top_flows"]] == [3, 3, 2, 2, 1]
    assert not list(sandbox.directory.glob("cuckooflow-*"))
    sandbox.environment["TMPDIR"] = str(sandbox / "missing")
    assert "set TMPDIR" in diff(sandbox, [], ["--default-action=drop"], status=1).stderr


def test_only_the_largest_groups_are_shown(sandbox):
    flows = numbered_flows(40)
    sandbox.capture([flow.frame() for flow in flows + flows[-1:]])
    result = diff(sandbox, [], [rules(sandbox, "b.csv", *(
        f"any,{flow.src},any,any,any,drop," for flow in flows))])
    assert "and 10 smaller groups" in result.stdout
    assert report(sandbox)["changes"]["groups"][0]["new"]["line"] == 41
    assert len(rows(sandbox)) == 40


def test_the_outputs_of_a_config_file_are_left_alone(sandbox):
    outputs = {"records": "r.csv", "summary": "s.json", "report": "r.json", "state": "state"}
    sandbox.write("live.conf", "".join(f"{name} = {path}\n" for name, path in outputs.items())
                  + "default-action = drop\n")
    result = sandbox.run(CUCKOOFLOW, "diff", "-", "--config=live.conf", "--vs",
                         "--config=live.conf", "--default-action=pass", feed=pcap([WEB.frame()]))
    assert "1 newly let through" in result.stdout
    assert not any((sandbox / path).exists() for path in outputs.values())


@pytest.mark.parametrize("words, status, named", [
    ("in.pcap", 2, "--vs"),
    ("in.pcap --vs --vs", 2, "one --vs"),
    ("--vs in.pcap", 2, "before --vs"),
    ("in.pcap --decap gre --vs", 2, "--decap"),
    ("in.pcap --vs --zone vlan", 2, "--zone"),
    ("in.pcap --vs --icmp-types", 2, "--icmp-types"),
    ("in.pcap --records r.csv --vs", 2, "on ports and in replay"),
    ("in.pcap --changes a --vs --changes b", 2, "both sides"),
    ("in.pcap --vs --changes in.pcap", 1, "would overwrite"),
    ("in.pcap --changes b.csv --vs --rules b.csv", 1, "would overwrite"),
])
def test_bad_usage_is_named(sandbox, words, status, named):
    sandbox.capture([WEB.frame()])
    rules(sandbox, "b.csv")
    assert named in sandbox.run(CUCKOOFLOW, "diff", *words.split(), status=status).stderr


def test_a_cut_capture_is_a_failure_even_if_there_is_a_change(sandbox):
    sandbox.write("in.pcap", pcap([WEB.frame()] * 2)[:-5])
    result = diff(sandbox, [], ["--default-action=drop", "--fail-on-change"], status=1)
    assert_one_message(result, "in.pcap")
    assert "1 newly dropped" in result.stdout


def test_a_flow_in_a_tunnel_that_is_blocked_has_the_tunnels_action(sandbox):
    frame = wrapped("vxlan", WEB.frame())
    sandbox.capture([frame])
    inner = f"{FLOWS_HEADER}\ntcp,{WEB.src},{WEB.sport},{WEB.dst},{WEB.dport},pass,\n"
    ends = [socket.inet_ntoa(frame[at:at + 4]) for at in (26, 30)]
    outer = f"udp,{ends[0]},{int.from_bytes(frame[34:36], 'big')},{ends[1]},4789,drop,\n"
    diff(sandbox, ["--decap=vxlan", "--flows", sandbox.write("a.csv", inner)],
         ["--decap=vxlan", "--flows", sandbox.write("b.csv", inner + outer)])
    assert [pick(row, *SIDES) for row in rows(sandbox)] == [("pass", "drop", "flows", "flows")]


@pytest.mark.parametrize("old, new", [("--flows=pipe", "--flows=pipe"),
                                      ("--blocklist=pipe#a", "--list=b=./pipe#b")])
def test_one_pipe_cannot_serve_both_policies(sandbox, old, new):
    sandbox.capture([WEB.frame()])
    os.mkfifo(sandbox / "pipe")
    result = diff(sandbox, [old], [new], status=2)
    assert_one_message(result, "only once")


def test_a_message_names_its_policy(sandbox):
    sandbox.capture([flow.frame() for flow in numbered_flows(5)])
    result = diff(sandbox, [], ["--learn", "--max-flows=2"], status=1)
    assert "3 packets got no flow entry under the new policy" in result.stderr


def test_two_policies_may_each_have_many_lists_of_prefixes(sandbox):
    sandbox.capture([WEB._replace(src=f"10.{n}.8.1").frame() for n in range(40)])
    lists = [f"--list=l{n}=" + sandbox.write(f"l{n}", "".join(
        f"10.{n}.{2 * k}.0/24\n2001:db8:{n}:{2 * k}::/64\n" for k in range(70))) for n in range(40)]
    old, new = (rules(sandbox, f"{action}.csv", *(f"any,list:l{n},any,any,any,{action},"
                                                  for n in range(40)))
                for action in ("pass", "drop"))
    diff(sandbox, [old, *lists], [new, *lists])
    assert [row["new_source"] for row in rows(sandbox)] == [f"drop.csv:{n + 2}" for n in range(40)]


def test_the_page_says_what_dropped_non_ip_and_that_the_capture_was_cut(sandbox):
    sandbox.capture([ARP_FRAME, WEB.frame()[:20], WEB.frame()])
    (sandbox / "in.pcap").write_bytes((sandbox / "in.pcap").read_bytes()[:-5])
    sandbox.run(CUCKOOFLOW, "diff", "in.pcap", "--malformed-action=pass", "--vs",
                "--malformed-action=pass", "--non-ip-action=drop", "--report=page.html", status=1)
    text = " ".join(re.sub("<[^>]*>", "", (sandbox / "page.html").read_text()).split())
    assert "1 by the action for non-IP packets" in text and "for malformed" not in text
    assert "drop by the action for non-IP packets" in text and "0 flows" not in text
    assert "not read to their end" in text
