# SPDX-License-Identifier: BSD-3-Clause
"""limit and limit-src, on a capture's clock."""
import pytest

from support.captures import at, read_frames
from support.packets import DNS, STRANGER, WEB
from support.programs import CUCKOOFLOW, assert_one_message
from support.tables import pick


def steady(*streams):
    """Two seconds of each (flow, packets a second), with 100 bytes a packet."""
    packets = [at(i / rate, flow.frame(payload=100 - len(flow.packet())))
               for flow, rate in streams for i in range(2 * rate)]
    return sorted(packets, key=lambda packet: packet.time)


def passed(sandbox, streams, *options):
    sandbox.replay(sandbox.capture(steady(*streams)), "--write=out.pcap", *options)
    stats, frames = sandbox.summary(), read_frames(sandbox / "out.pcap")
    assert stats["rate_limited"] == stats["dropped"]
    return [frames.count(steady((flow, 1))[0].data) for flow, _ in streams]


@pytest.mark.parametrize("learning", [(), ("--learn",), ("--stateful",)], ids=str)
@pytest.mark.parametrize("rate, allowed", [("100pps", 209), ("0.08MBPS", 209), ("1PPS", 2),
                                           ("1Kpps", 2000)])
def test_a_rule_has_one_budget(sandbox, learning, rate, allowed):
    assert sum(passed(sandbox, [(WEB, 500), (DNS, 500)], *learning,
                      sandbox.rules(f"any,any,any,any,any,limit:{rate}"))) == allowed


def test_each_configured_flow_has_its_own(sandbox):
    flows = sandbox.flows({WEB: "limit:100pps", DNS: "limit:100pps/forward:1"})
    assert passed(sandbox, [(WEB, 500), (DNS, 500), (STRANGER, 500)], flows) == [209, 209, 1000]
    assert pick(sandbox.summary(), "forwarded", "hits") == (209, 2000)


def test_each_source_has_its_own_and_ipv6_goes_by_its_64(sandbox):
    neighbour = DNS._replace(src="2001:db8::9")
    web, slow, *network = passed(sandbox, [(WEB, 500), (STRANGER, 100), (DNS, 80), (neighbour, 80)],
                                 "--default-action=limit-src:100pps")
    assert (web, slow, sum(network)) == (209, 200, 208)


def test_only_the_opener_of_a_two_way_flow_is_limited(sandbox):
    assert passed(sandbox, [(WEB, 500), (WEB.reversed(), 500)], "--learn", "--bidirectional",
                  "--default-action=limit-src:100pps") == [209, 1000]


@pytest.mark.parametrize("action", ["limit:100", "limit:0pps", "limit-src:1pps/drop", "limit:1MB"])
def test_a_bad_limit_is_refused(sandbox, action):
    assert_one_message(sandbox.run(CUCKOOFLOW, "replay", "-", "--default-action", action, status=2),
                       action)
