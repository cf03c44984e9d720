# SPDX-License-Identifier: BSD-3-Clause
"""What rules can ask of a packet, and the counts by what decided it."""
import pytest

from support.captures import interface, packet_block, section
from support.file_ports import file_ports
from support.instance import Instance
from support.packets import ACK, DNS, STRANGER, SYN, WEB, numbered_flows
from support.programs import assert_one_message, wait_until
from support.tables import FLOWS_HEADER, parse_rows, pick


def rules(sandbox, columns, *rows):
    return "--rules=" + sandbox.write("rules.csv", "\n".join([FLOWS_HEADER + columns, *rows, ""]))


def counts(instance):
    return [(row["source"], row["line"], int(row["packets"]))
            for row in parse_rows(instance.ctl("rules").stdout)]


def test_counts_follow_a_rule_through_a_reload(sandbox):
    web, time = "tcp,any,any,any,443,pass,web", "udp,any,123,any,any,drop,time"
    configured, listed, other = numbered_flows(3)
    flows = [WEB] * 3 + [STRANGER] * 2 + [DNS, configured, listed, other]
    frames = [flow.frame() for flow in flows]
    instance = Instance(sandbox, file_ports(sandbox, frames), "--learn", sandbox.rules(web, time),
                        sandbox.flows({configured: "drop"}),
                        "--blocklist", sandbox.write("a", "203.0.113.66\n"),
                        "--blocklist", sandbox.write("b", f"{DNS.dst}\n2001:db8:1::/48\n"))
    wait_until(lambda: instance.stats()["packets"] == len(frames))
    rest = [("a", "", 0), ("b", "", 2), ("default", "", 1)]
    assert counts(instance) == [("flows", "", 1), ("ban", "", 0),
                                ("rules.csv", "2", 3), ("rules.csv", "3", 2), *rest]
    sandbox.rules(time.replace("drop", "pass"), web)
    instance.ctl("reload")
    assert counts(instance)[2:] == [("rules.csv", "2", 0), ("rules.csv", "3", 3), *rest,
                                    ("removed", "", 2)]
    assert pick(instance.get(listed), "learned_from", "file", "line") == ("blocklist", "b", 2)
    assert "rules.csv:3" in instance.stop().stdout


def test_many_lists_each_cover_their_own_column(sandbox):
    flows = numbered_flows(40)
    lists = [f"--list=n{i}=" + sandbox.write(f"list{i}", flow.src + "\n")
             for i, flow in enumerate(flows)]
    frames = [each.frame() for flow in flows for each in (flow, flow.reversed())]
    sandbox.replay(sandbox.capture(frames), "--learn", *lists, sandbox.rules(
        *(f"any,list:n{i},any,any,any,drop,{flow.src}" for i, flow in enumerate(flows))))
    assert [row["label"] for row in sandbox.records() if row["action"] == "drop"] == [
        row["src"] for row in sandbox.records() if row["sport"] == "1024"]
    assert sandbox.summary()["dropped"] == len(flows)


def test_a_list_that_is_missing_or_unused_is_named(sandbox):
    option = sandbox.rules("any,list:bad,any,any,any,drop")
    assert_one_message(sandbox.check(option, status=1), "rules.csv:2", "--list")
    feed = sandbox.write("feed", STRANGER.src + "\n")
    assert_one_message(sandbox.check(option, f"--list=bad={feed}", f"--list=worse={feed}"),
                       "list:worse")


def test_in_port_is_the_interface_of_a_capture(sandbox):
    sandbox.write("in.pcapng", section() + interface() * 2 + b"".join(
        packet_block(flow.frame(), number=number)
        for flow, number in [(WEB, 1), (DNS, 0), (DNS, 1)]))
    sandbox.replay("in.pcapng", rules(sandbox, ",in_port", "any,any,any,any,any,drop,,1"))
    assert pick(sandbox.summary(), "dropped", "passed") == (2, 1)


@pytest.mark.parametrize("cell, dropped", [("S/SA", 1), ("s", 2), ("/A", 1), ("SA", 1), ("A/A", 3)])
def test_flags_match_only_tcp_headers(sandbox, cell, dropped):
    frames = [*(WEB.frame(flags=flags) for flags in (SYN, SYN | ACK, ACK)), *WEB.fragments(1),
              STRANGER.frame()]
    sandbox.replay(sandbox.capture(frames),
                   rules(sandbox, ",tcp_flags", f"any,any,any,any,any,drop,,{cell}"))
    assert sandbox.summary()["dropped"] == dropped


def test_explain_takes_the_port_and_the_flags(sandbox):
    instance = Instance(sandbox, ["net_null0,no-rx=1", "net_null1,no-rx=1"], rules(
        sandbox, ",in_port,tcp_flags", "tcp,any,any,any,any,drop,,1,S/SA"))
    assert "default" in instance.ctl("explain", *WEB).stdout
    assert "rules.csv" in instance.ctl("explain", *WEB, "--in-port=1").stdout
    assert "default" in instance.ctl("explain", *WEB, "--in-port=1", "--tcp-flags=SA").stdout
