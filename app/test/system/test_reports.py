# SPDX-License-Identifier: BSD-3-Clause
"""--talkers, top --by and --report."""
import csv
import json

import pytest

from support.captures import START, SECOND, at
from support.file_ports import file_ports
from support.instance import Instance, endless_port
from support.packets import DNS, MALFORMED_FRAME, UDP, WEB, Flow
from support.programs import assert_one_message
from support.tables import pick

VERDICTS = "passed", "forwarded", "dropped"
REPORT = "--report=report.json"
DAY = 86400


def read_report(sandbox):
    """Checks what holds for every report."""
    report = json.loads((sandbox / "report.json").read_text())
    stats, timeline = report["stats"], report["timeline"]
    assert stats == sandbox.summary()
    assert sum(row["packets"] for row in report["rules"]) == stats["hits"] + stats["misses"]
    assert tuple(sum(timeline[name]["packets"]) for name in VERDICTS) == pick(stats, *VERDICTS)
    assert sum(sum(timeline[name]["bytes"]) for name in VERDICTS) == stats["bytes"]
    assert len(timeline["passed"]["packets"]) <= 400
    return report


def report_of(sandbox, frames, *options):
    sandbox.replay(sandbox.capture(frames), REPORT, *options)
    return read_report(sandbox)


def filled(series):
    return {bucket: count for bucket, count in enumerate(series["packets"]) if count}


@pytest.mark.parametrize("on_ports", [False, True])
def test_a_report_shows_when_a_flood_began_and_the_rule_that_took_it(sandbox, on_ports):
    flood = [Flow(UDP, f"10.9.0.{n}", 123, "10.8.0.1", 80).frame() for n in range(30)]
    frames = [at(0, WEB.frame()), at(1, MALFORMED_FRAME), at(2, DNS.frame()),
              *(at(200, frame) for frame in flood), at(299, WEB.frame())]
    options = REPORT, "--learn", sandbox.rules("udp,any,123,any,any,drop", f"{DNS},drop")
    if on_ports:
        sandbox.run_ports(file_ports(sandbox, frames, []), *options)
    else:
        sandbox.replay(sandbox.capture(frames), *options)
    report = read_report(sandbox)
    timeline = report["timeline"]
    assert timeline["bucket_milliseconds"] == 1000
    assert filled(timeline["dropped"]) == {1: 1, 2: 1, 200: 30}
    assert [(row["line"], filled(row)) for row in timeline["dropped_by"]] == [
        (2, {200: 30}), (3, {2: 1})]
    assert timeline["busiest_dst"][199:201] == [None, {"key": "10.8.0.1", "packets": 30}]
    assert report["rules"][timeline["busiest_rule"][200]["key"]]["line"] == 2
    assert report["talkers"]["dst"][0] == {"key": "10.8.0.1", "packets": 30, "bytes": 30 * 28,
                                           "peers": 30}
    assert report["run"]["inputs"][0] == ("net_pcap0" if on_ports else "in.pcap")
    assert len(report["top_flows"]) == 10


@pytest.mark.parametrize("seconds, width, buckets", [
    ([], 1, 0),
    ([0], 1, 1),
    ([1, 0, 2], 10, 201),
    ([0, 1, 400 * DAY, 2], 10, 201),
    ([0, 1, -START // SECOND, 2], 10, 201),
    ([-START // SECOND, 0, 1, 2], 10, 201),
    (range(0, 30 * DAY, 7200), 3 * 3600 * 1000, pytest.approx(240, abs=1)),
])
def test_the_timeline_fits_the_capture(sandbox, seconds, width, buckets):
    timeline = report_of(sandbox, [at(time, WEB.frame()) for time in seconds])["timeline"]
    assert (timeline["bucket_milliseconds"], len(timeline["passed"]["bytes"])) == (width, buckets)


def test_a_late_rule_that_drops_most_is_shown_among_many(sandbox):
    flows = [DNS._replace(sport=port) for port in range(1, 101)]
    frames = [flow.frame() for flow in flows + flows[-1:] * 50]
    report = report_of(sandbox, frames, sandbox.rules(*(f"{flow},drop" for flow in flows)))
    assert report["timeline"]["dropped_by"][0]["line"] == 101


def test_talkers_go_by_each_packets_own_direction_and_by_both_measures(sandbox):
    talk = Flow(UDP, "2001:db8::2", 5000, "2001:db8::1", 53)
    ping = Flow(1, "10.0.0.1", 0, "10.0.0.2", 0)
    small = [talk._replace(dport=port).frame() for port in range(100, 125)] * 2
    frames = [talk.reversed().frame(payload=1000), ping.frame(), *small]
    talkers = report_of(sandbox, frames, "--bidirectional")["talkers"]
    assert [pick(row, "key", "packets") for row in talkers["src"]] == [
        (talk.src, 50), (talk.dst, 1), (ping.src, 1)]
    assert [row["key"] for row in talkers["dport"]] == [*map(str, range(100, 120)), "5000"]


def test_the_overview_shows_talkers_only_if_asked(sandbox):
    capture = sandbox.capture([WEB.frame()])
    assert "top sources" not in sandbox.replay(capture).stdout
    assert WEB.src in sandbox.replay(capture, "--talkers").stdout.partition("top sources")[2]


@pytest.mark.parametrize("path, status, words", [("absent/report.json", 1, "cannot write"),
                                                 ("./in.json", 1, "is the same file")])
def test_a_bad_path_is_refused_at_the_start(sandbox, path, status, words):
    result = sandbox.replay(sandbox.capture([WEB.frame()], "in.json"), "--report", path,
                            status=status)
    assert_one_message(result, words)
    assert result.stdout == ""


def test_live_talkers_and_their_report(sandbox):
    app = Instance(sandbox, [endless_port(sandbox, [DNS, DNS, DNS, WEB])], REPORT,
                   sandbox.rules(f"{DNS},drop"))
    app.wait_for_more("packets")
    rows = list(csv.DictReader(app.ctl("top", "--by", "dport").stdout.splitlines()))
    assert [pick(row, "key", "peers") for row in rows] == [(str(DNS.dport), "1"),
                                                           (str(WEB.dport), "1")]
    assert int(rows[0]["packets_per_second"]) > int(rows[1]["packets_per_second"]) > 0
    assert json.loads(app.ctl("--json", "top", 1, "--by=dst", "--sort=bytes").stdout)["key"] == (
        DNS.dst)
    for words in "--by=src --sort=peers", "--sort=bytes", "--by=sr", "--by=src/", "--by=dst/129":
        assert_one_message(app.ctl("top", *words.split(), status=1))
    app.stop()
    report = read_report(sandbox)
    assert report["talkers"]["dport"][0]["packets"] == report["stats"]["dropped"]
    (dropper,) = report["timeline"]["dropped_by"]
    assert sum(dropper["packets"]) == report["stats"]["dropped"]


def test_the_report_of_a_run_that_goes_on_names_each_talker_once(sandbox):
    app = Instance(sandbox, [endless_port(sandbox, [DNS, DNS, DNS, WEB])], "--talkers")
    app.wait_for_more("packets")
    for _ in range(5):
        app.ctl("report", "now.json")
        talkers = json.loads((sandbox / "now.json").read_text())["talkers"]
        assert [row["key"] for row in talkers["dport"]] == [str(DNS.dport), str(WEB.dport)]
    app.stop()


def test_top_goes_by_source_port_and_by_prefixes_of_both_families(sandbox):
    flows = [Flow(UDP, f"10.1.2.{n}", 123, "10.9.0.1", n) for n in range(1, 7)]
    flows += [Flow(UDP, f"2001:db8:1:2::{n}", 53, "2001:db8::1", 9) for n in range(1, 4)]
    flows.append(Flow(1, "10.1.3.1", 0, "10.9.0.1", 0))
    app = Instance(sandbox, [endless_port(sandbox, flows)], "--talkers")
    app.wait_for_more("packets")
    for by, expected in {"sport": [("123", "6"), ("53", "3")],
                         "src/23": [("10.1.2.0/23", "1"), ("2001:c00::/23", "1")],
                         "dst/0": [("0.0.0.0/0", "7"), ("::/0", "3")],
                         "dst/64": [("10.9.0.1", "7"), ("2001:db8::/64", "3")]}.items():
        rows = csv.DictReader(app.ctl("top", "--by", by).stdout.splitlines())
        assert [pick(row, "key", "peers") for row in rows] == expected
    app.stop()


def test_top_by_names_the_option_that_it_needs(sandbox):
    app = Instance(sandbox, [endless_port(sandbox, [WEB])])
    assert_one_message(app.ctl("top", "--by=src", status=1), "--talkers")
    app.stop()
