# SPDX-License-Identifier: BSD-3-Clause
"""Reused five-tuples, the timeouts of TCP's states, and cutoffs in bytes."""
from contextlib import closing

import pytest

from support.captures import at
from support.collectors import Endpoint, Stream
from support.instance import Instance
from support.packets import ACK, DNS, FIN, RST, SYN, WEB
from support.programs import CUCKOOFLOW, assert_one_message, wait_until
from support.tables import pick

BACK = WEB.reversed()
HANDSHAKE = [WEB.frame(flags=SYN), BACK.frame(flags=SYN | ACK), WEB.frame()]
GOODBYE = [WEB.frame(flags=FIN | ACK), BACK.frame(flags=FIN | ACK)]
CONNECTION = [*HANDSHAKE, *[BACK.frame(payload=60)] * 5, *GOODBYE]
END_OF_FLOW = 3


def totals(sandbox):
    return [(int(row["packets"]) + int(row["rev_packets"]), row["reason"])
            for row in sandbox.records()]


@pytest.mark.parametrize("cutoff, passed", [("4", 6), ("220B", 6), ("221B", 7), ("0.32kB", 7)])
def test_each_connection_has_its_own_cutoff(sandbox, cutoff, passed):
    capture = sandbox.capture(CONNECTION * 3)
    sandbox.replay(capture, "--bidirectional", "--learn", f"--default-action=cutoff:{cutoff}")
    assert sandbox.summary()["passed"] == 3 * passed
    assert totals(sandbox) == [(10, "idle"), (10, "idle"), (10, "exit")]
    sandbox.replay(capture, "--bidirectional", sandbox.flows({WEB: f"cutoff:{cutoff}"}))
    assert sandbox.summary()["passed"] == 3 * passed
    assert totals(sandbox) == [(30, "exit")]


@pytest.mark.parametrize("written, shown", [
    ("100kb", "100kB"), ("1.5 MB/forward:1", "1500kB/forward:1"),
    ("16GB", "16GB"), ("100k", "100000")])
def test_the_units_of_a_cutoff(sandbox, written, shown):
    sandbox.replay(sandbox.capture(HANDSHAKE[:1]), sandbox.flows({WEB: "cutoff:" + written}))
    assert sandbox.records()[0]["action"] == "cutoff:" + shown


@pytest.mark.parametrize("option", ["--default-action=cutoff:17GB", "--default-action=cutoff:1KiB",
                                    "--idle-timeout=1.5s", "--close-timeout=2w"])
def test_what_has_no_such_unit_is_refused(sandbox, option):
    assert_one_message(sandbox.run(CUCKOOFLOW, "replay", "-", "--learn", option, status=2),
                       option.partition("=")[2])


@pytest.mark.parametrize("frames, lasts, reason", [
    (HANDSHAKE[:2], 60, "idle"), (HANDSHAKE, 7200, "idle"), (HANDSHAKE + GOODBYE[:1], 7200, "idle"),
    (HANDSHAKE + GOODBYE, 5, "closed"), (HANDSHAKE + [BACK.frame(flags=RST)], 5, "closed")])
def test_a_flow_lasts_by_its_state(sandbox, frames, lasts, reason):
    for wait, expected in (lasts - 0.5, "exit"), (lasts, reason):
        sandbox.replay(sandbox.capture([*(at(0, frame) for frame in frames),
                                        *(at(wait, DNS.frame()) for _ in range(2))]),
                       "--learn", "--bidirectional", "--active-timeout=0", "--idle-timeout=1m",
                       "--close-timeout=5s", "--established-timeout=2h")
        assert totals(sandbox)[0] == (len(frames), expected)


def test_ipfix_says_that_a_flow_closed(sandbox):
    with closing(Endpoint("tcp")) as endpoint:
        listener = endpoint.listen()
        sandbox.replay(sandbox.capture([GOODBYE[0], at(9, DNS.frame())]), "--learn",
                       "--close-timeout=1", "--ipfix", endpoint.url)
        assert Stream(listener).read_all()[0]["reason"] == END_OF_FLOW


def live(sandbox, frames, *options):
    """Beside a null port, a file is one more live port."""
    return Instance(sandbox, [f"net_pcap0,rx_pcap={sandbox.capture(frames)}",
                              "net_null0,no-rx=1"], "--bidirectional", *options)


def test_live_connections_that_miss_together_get_a_record_each(sandbox):
    instance = live(sandbox, CONNECTION * 3, "--learn", "--close-timeout=1")
    wait_until(lambda: instance.stats()["expired"] == 3)
    instance.stop()
    assert totals(sandbox) == [(10, "closed")] * 3


def test_a_live_configured_flow_starts_its_cutoff_again(sandbox):
    instance = live(sandbox, CONNECTION * 100, sandbox.flows({WEB: "cutoff:4"}))
    wait_until(lambda: instance.stats()["packets"] == 1000)
    instance.stop()
    assert pick(sandbox.summary(), "passed", "hits") == (600, 1000)
    assert totals(sandbox) == [(1000, "exit")]


def test_a_live_flow_outlasts_the_idle_timeout_once_it_is_established(sandbox):
    stranger = WEB._replace(sport=1)
    instance = live(sandbox, [*HANDSHAKE, stranger.frame(flags=SYN)], "--learn", "--idle-timeout=1",
                    "--established-timeout=1h")
    wait_until(lambda: instance.stats()["expired"] > 0)
    instance.stop()
    assert totals(sandbox) == [(1, "idle"), (3, "exit")]
