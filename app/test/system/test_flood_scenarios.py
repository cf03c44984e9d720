# SPDX-License-Identifier: BSD-3-Clause
"""Floods are found and stopped with no rule for them, and real traffic goes on."""
import ipaddress
import json
from collections import Counter

import pytest

from support import floods
from support.captures import read_frames
from support.floods import FLOOD, REAL, SCENARIOS, THRESHOLD, Site
from support.programs import assert_one_message


def replay(sandbox, site, *options):
    """Returns the incidents, and for each truth the share of its packets that passed."""
    sandbox.write("in.pcap", site.pcap())
    sandbox.replay("in.pcap", THRESHOLD, "--write=out.pcap", "--report=report.json", *options)
    sent = Counter(frame[11] for _, frame, _ in site.packets)
    passed = Counter(frame[11] for frame in read_frames(sandbox / "out.pcap"))
    return (json.loads((sandbox / "report.json").read_text())["incidents"],
            {truth: passed[truth] / max(sent[truth], 1) for truth in (REAL, FLOOD)})


def outline(incidents):
    return (sorted(incident["target"] for incident in incidents),
            sorted(vector["name"] for incident in incidents for vector in incident["vectors"]))


@pytest.mark.parametrize("version", [4, 6])
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_scenario(sandbox, scenario, version):
    site = Site(scenario.__name__, version)
    vectors = scenario(site)
    incidents, passed = replay(sandbox, site, f"--protect={site.network}")
    assert outline(incidents) == (sorted(site.targets), sorted(vectors))
    assert passed[REAL] >= (0.99 if vectors else 1) and passed[FLOOD] <= 0.05


@pytest.mark.parametrize("options", ["", "--learn", "--stateful", "--protect=10.0.0.0/8",
                                     "--protect=198.18.0.0/20 --on-flood=report"])
def test_a_report_finds_the_same_flood_whatever_the_options_and_drops_nothing(sandbox, options):
    site = Site(1, 4)
    floods.an_upload(site)
    vectors = floods.from_the_first_packet(site)
    incidents, passed = replay(sandbox, site, *options.split())
    assert outline(incidents) == (site.targets, vectors)
    assert passed == {REAL: 1, FLOOD: 1}
    [incident] = incidents
    assert incident["dropped"] == 0 and 23500 < incident["packets"] < 24500


def test_a_report_says_which_rule_has_dropped_a_flood(sandbox):
    site = Site(2, 4)
    floods.unanswered_pings(site)
    [incident], _ = replay(sandbox, site, sandbox.rules("icmp,any,any,any,any,drop"))
    [dropper] = incident["dropped_by"]
    assert dropper["line"] == 2 and dropper["packets"] == incident["dropped"] == incident["packets"]


def test_a_trusted_source_is_no_flood(sandbox):
    site = Site(3, 6)
    source = site.stranger()
    site.flood(lambda time, _: site.udp(time, REAL, source, site.server, 514, 514))
    trust = f"--trust={ipaddress.ip_address(source)}"
    assert replay(sandbox, site, f"--protect={site.network}", trust) == ([], {REAL: 1, FLOOD: 0})


@pytest.mark.parametrize("option, words", [
    ("--protect=192.0.2.1/24", "host bits"), ("--trust=example.org", "example.org"),
    ("--flood-threshold=10000", "10Kpps,100Mbps"),
    ("--flood-threshold=1Kpps,2Kpps", "one of each")])
def test_a_bad_option_is_refused(sandbox, option, words):
    assert_one_message(sandbox.check(option, status=2), words)
