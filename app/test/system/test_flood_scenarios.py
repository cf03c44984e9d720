# SPDX-License-Identifier: BSD-3-Clause
"""Floods are found and stopped with no rule for them, and real traffic goes on."""
import ipaddress
import json
from collections import Counter

import pytest

from support import floods
from support.captures import read_frames
from support.floods import EARLY, FLOOD, REAL, SCENARIOS, THRESHOLD, Site
from support.packets import ACK, RST, SYN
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


def protect(sandbox, site, *options, network=None):
    """With a low threshold. Returns the incidents, once it has checked what passed."""
    incidents, passed = replay(sandbox, site, f"--protect={network or site.network}",
                               "--flood-threshold=200pps", *options)
    assert passed[REAL] >= 0.99 and passed[FLOOD] <= 0.05
    return incidents


def test_a_protected_host_is_not_lost_among_the_floods_that_a_report_finds(sandbox):
    site = Site(4, 4)
    site.flood(site.reflect(123, lambda: site.host(0, site.port() % 256)), rate=500, grace=9)
    for _ in range(64):
        site.flood(site.reflect(19, lambda victim=site.stranger(): victim), None,
                   site.dice.uniform(0, 4), 0.5, 800)
    site.flood(site.reflect(123, lambda: site.server), start=6, seconds=4, rate=500)
    protect(sandbox, site, network=ipaddress.ip_address(site.server))


def test_a_flood_at_one_host_of_a_carpet_leaves_the_others_alone(sandbox):
    site = Site(5, 6)
    site.flood(site.reflect(123, lambda: site.host(0, site.port() % 256)), rate=500)
    site.flood(lambda *at: site.udp(*at, site.stranger(), site.host(0, 9), None, 53,
                                    site.dice.randrange(28, 64)), start=4, seconds=4, rate=1000)
    [incident] = protect(sandbox, site)
    assert [vector["match"]["dst"] for vector in incident["vectors"]] == ["2001:db8::/120",
                                                                          "2001:db8::9"]


@pytest.mark.parametrize("networks, learning, widest", [(1, 12, "198.18.0.0/24"),
                                                        (16, 64, "198.18.0.0/20")])
def test_a_flood_that_moves_from_host_to_host_is_overtaken(sandbox, networks, learning, widest):
    site = Site(6, 4)
    for n in range(learning + 16):
        site.flood(site.reflect(123, lambda: site.host(n % networks, 100 + n)), None, 2 + 0.4 * n,
                   0.4, 1000, n < learning)
    assert protect(sandbox, site)[-1]["target"] == widest


def test_a_flood_that_keeps_changing_neither_escapes_nor_shuts_a_service(sandbox):
    site = Site(7, 4, 24)
    for n in range(16):
        site.flood(site.reflect(1000 + n, lambda: site.server), None, 1 + n, 1, 600, n < 14)
    for flags in SYN | ACK, RST, ACK, 0:
        site.flood(lambda *at: site.tcp(*at, site.stranger(), site.server, flags, (None, None)),
                   None, 17, 3, 300, 3)
    site.flood(lambda *at: site.ip(*at, site.stranger(), site.server, 143 + site.port() % 99),
               None, 20, 4, 600)
    protect(sandbox, site)


def test_the_busiest_of_many_services_stays_open(sandbox):
    site = Site(8, 4)
    for n in range(15000):
        client, port = site.stranger(), 53 if n % 5 == 0 else 7000 + n % 41
        site.udp(n / 5000, EARLY, client, site.server, 9999, port)
        site.udp(n / 5000 + 0.01, EARLY, site.server, client, port, 9999)
    site.flood(lambda *at: site.udp(*at, site.stranger(), site.server,
                                    size=site.dice.randrange(99)), start=4, seconds=5, rate=600)
    protect(sandbox, site)


def test_a_server_that_was_down_gets_back_its_clients_with_one_source_port(sandbox):
    site = Site(9, 4)
    for n in range(16 * 400):
        time, client = n / 400, site.stranger()
        site.udp(time, REAL if time > 13 else EARLY, client, site.other, 123, 123, 48)
        if not 2 < time < 4:  # a capture cannot tell which of them would be answered
            site.udp(time + 0.01, EARLY, site.other, client, 123, 123, 48)
    assert len(protect(sandbox, site)) == 1


def test_a_flood_that_the_rules_drop_takes_no_real_requests_with_it(sandbox):
    site = Site(10, 4)
    site.flood(lambda *at: site.udp(*at, b"\x0c" + site.dice.randbytes(3), site.server, None, 53,
                                    site.dice.randrange(28, 64)), rate=1000)
    assert len(protect(sandbox, site, sandbox.rules("any,12.0.0.0/8,any,any,any,drop"))) == 1


def test_neighbour_discovery_outlives_a_flood_of_its_like(sandbox):
    def solicit(time, truth):
        site.ip(time, truth, site.stranger(), site.server, 58, bytes([135]) + bytes(31))

    site = Site(11, 6)
    site.flood(solicit, rate=500)
    for n in range(90):
        solicit(n / 10, REAL)
        time, frame, size = site.packets.pop()
        site.packets.append((time, frame[:21] + b"\xff" + frame[22:], size))  # the hop limit
    assert len(protect(sandbox, site)) == 1


@pytest.mark.parametrize("option, words", [
    ("--protect=192.0.2.1/24", "host bits"), ("--trust=example.org", "example.org"),
    ("--flood-threshold=10000", "10Kpps,100Mbps"),
    ("--flood-threshold=1Kpps,2Kpps", "one of each")])
def test_a_bad_option_is_refused(sandbox, option, words):
    assert_one_message(sandbox.check(option, status=2), words)
