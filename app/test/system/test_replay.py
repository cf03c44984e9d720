# SPDX-License-Identifier: BSD-3-Clause
"""What cuckooflow replay reads, decides and reports."""
from functools import partial

import pytest

from support.captures import LINKS, START, Captured, at, pcap, pcapng, read_frames, read_pcap
from support.packets import (ACK, ARP_FRAME, DNS, FIN, MALFORMED_FRAME, PING, STRANGER, SYN, TCP,
                             WEB, Flow, numbered_flows)
from support.programs import CUCKOOFLOW, assert_one_message
from support.tables import RECORDS_HEADER, column, parse_rows, parse_stats, pick

POLICY = {WEB: "drop", DNS: "forward:1", PING: "pass"}
MIXED = [WEB.frame(), DNS.frame(), PING.frame(), STRANGER.frame(), ARP_FRAME, MALFORMED_FRAME]
FORMATS = {"pcap": pcap, "big-endian": partial(pcap, order=">"),
           "nanoseconds": partial(pcap, nanoseconds=True), "pcapng": pcapng}


@pytest.mark.parametrize("prefilter", ["auto", "on", "off"])
def test_every_table_and_prefilter_gives_the_same_verdicts(sandbox, table, prefilter):
    flows = numbered_flows(3000)
    known = dict.fromkeys(flows[:1000], "drop")
    frames = (MIXED + [flow.frame() for flow in flows]) * 3
    sandbox.replay(sandbox.capture(frames), sandbox.flows({**POLICY, **known}), table,
                   "--prefilter", prefilter)
    stats = sandbox.summary()
    assert pick(stats, "hits", "misses", "non_ip", "malformed") == (3009, 6003, 3, 3)
    assert pick(stats, "passed", "forwarded", "dropped", "flows") == (6009, 3, 3006, 1003)
    assert column(sandbox.records(), "packets") == dict.fromkeys([*POLICY, *known], 3)
    filtered = stats["prefilter_rejected"] + stats["prefilter_false_positives"]
    assert filtered in {"on": [6003], "off": [0], "auto": range(6004)}[prefilter]


@pytest.mark.parametrize("source", ["file", "stdin"])
@pytest.mark.parametrize("encode", FORMATS.values(), ids=FORMATS)
def test_capture_formats(sandbox, encode, source):
    content = encode([at(0.123456789, WEB.frame()), at(61.5, WEB.frame())])
    if source == "stdin":
        sandbox.replay("-", sandbox.flows(POLICY), feed=content)
    else:
        sandbox.replay(sandbox.write("in", content), sandbox.flows(POLICY))
    assert [pick(row, "packets", "first", "last") for row in sandbox.records()] == [
        ("2", "2023-11-14T22:13:20.123456Z", "2023-11-14T22:14:21.500000Z")]


@pytest.mark.parametrize("name", LINKS)
def test_link_types_are_read_and_written_unchanged(sandbox, name):
    link, wrap = LINKS[name]
    flows = {"ipv4": [WEB], "ipv6": [DNS]}.get(name, [WEB, DNS])
    capture = sandbox.capture([wrap(flow.packet()) for flow in flows], link=link)
    sandbox.replay(capture, sandbox.flows(dict.fromkeys(flows, "pass")), "--write", "out.pcap")
    assert column(sandbox.records(), "bytes") == {flow: len(flow.packet()) for flow in flows}
    assert (sandbox / "out.pcap").read_bytes() == (sandbox / capture).read_bytes()


@pytest.mark.parametrize("name", ["nanoseconds", "pcapng"])
def test_write_keeps_times_and_wire_lengths_of_all_but_the_dropped(sandbox, name):
    snapped = Captured(STRANGER.frame(payload=1000)[:60], START + 1, 1042)
    kept = [snapped, at(1.000000007, DNS.frame()), at(0.5, ARP_FRAME)]
    capture = sandbox.write("in", FORMATS[name]([at(0, WEB.frame()), *kept]))
    sandbox.replay(capture, sandbox.flows(POLICY), "--write", "out.pcap")
    assert read_pcap(sandbox / "out.pcap") == kept
    assert sandbox.summary()["bytes"] == 40 + 1028 + 48


def test_options_choose_the_other_actions(sandbox):
    sandbox.replay(sandbox.capture(MIXED), sandbox.flows({WEB: ""}), "--write=out.pcap",
                   "--flow-action=forward:3", "--default-action=drop", "--non-ip-action=drop",
                   "--malformed-action=pass")
    assert read_frames(sandbox / "out.pcap") == [WEB.frame(), MALFORMED_FRAME]
    assert pick(sandbox.summary(), "passed", "forwarded", "dropped") == (1, 1, 4)


def test_records_replace_the_file_and_fill_every_column(sandbox):
    # A flow whose Community ID is widely published as an example.
    flow = Flow(TCP, "128.232.110.120", 34855, "66.35.250.204", 80)
    frames = [flow.frame(flags=SYN), flow.frame(payload=100), flow.frame(flags=FIN | ACK),
              PING.frame()]
    sandbox.write("records.csv", "older content\n")
    sandbox.replay(sandbox.capture(frames), sandbox.flows({flow: "drop,backup job", **POLICY}))
    header, *rows = (sandbox / "records.csv").read_text().splitlines()
    time = "2023-11-14T22:13:20.00{}000Z".format
    assert header == RECORDS_HEADER
    assert sorted(rows) == [
        f"{PING},1,28,{time(3)},{time(3)},0,pass,,exit,",
        f"{flow},3,220,{time(0)},{time(2)},19,drop,backup job,exit,1:LQU9qZlK+B5F3KDmev6m5PMibrg="]


def test_later_fragments_follow_their_first(sandbox):
    frames = STRANGER.fragments(ident=1) + STRANGER.fragments(ident=2)[1:]
    sandbox.replay(sandbox.capture(frames), sandbox.flows({STRANGER: "drop"}))
    assert pick(sandbox.summary(), "hits", "misses", "fragments_unmatched") == (2, 1, 1)


def test_overview_ranks_the_top_flows_by_bytes(sandbox):
    frames = [WEB.frame()] * 3 + [DNS.frame(payload=1200)]
    flows = sandbox.flows({WEB: "drop,small", DNS: "pass,large", PING: "pass,silent"})
    result = sandbox.replay(sandbox.capture(frames), flows)
    totals, top = result.stdout.split("top flows")
    assert "4 packets" in totals and "3 dropped" in totals
    assert [line.split()[-4:] for line in top.splitlines()[1:]] == [
        ["1", "1,248", "pass", "large"], ["3", "120", "drop", "small"]]
    assert result.stderr == ""


def test_stdout_carries_only_the_output_sent_there(sandbox, table):
    command = CUCKOOFLOW, "replay", sandbox.capture(MIXED), sandbox.flows(POLICY), table
    assert parse_stats(sandbox.run(*command, "--summary", "-").stdout)["packets"] == len(MIXED)
    result = sandbox.run(*command, "--records", "-")
    assert column(parse_rows(result.stdout), "action") == POLICY
    assert "top flows" in result.stderr


def test_a_capture_without_packets_is_no_error(sandbox):
    sandbox.replay(sandbox.capture([]))
    assert sandbox.summary()["packets"] == 0
    assert (sandbox / "records.csv").read_text() == RECORDS_HEADER + "\n"


def test_records_with_no_flows_to_count_are_explained(sandbox):
    assert_one_message(sandbox.replay(sandbox.capture(MIXED)), "only a header", "--learn")
    assert sandbox.run(CUCKOOFLOW, "replay", "in.pcap").stderr == ""
