# SPDX-License-Identifier: BSD-3-Clause
"""Steps in a capture's times are named, and a stray packet does not move the clock."""
import pytest

from support.captures import at, read_pcap
from support.packets import DNS, PING, WEB
from support.programs import assert_one_message
from support.tables import pick

DAY = 86400


@pytest.fixture(params=["replay", "--burst=32", "--burst=1"])
def run(request, sandbox):
    def classify(packets):
        capture, options = sandbox.capture(packets), ("--learn", "--idle-timeout=5")
        if request.param == "replay":
            return sandbox.replay(capture, *options)
        return sandbox.run_ports([f"net_pcap0,rx_pcap={capture}"], request.param, *options)
    return classify


def reasons(sandbox, flow):
    return [pick(row, "packets", "reason") for row in sandbox.records()
            if row["dport"] == str(flow.dport)]


@pytest.mark.parametrize("place", [0, 5, 255], ids=["first", "early", "last of a burst"])
def test_a_stray_packet_neither_ends_flows_nor_stops_timeouts(sandbox, run, place):
    packets = [at(0, DNS.frame()), *(at(time, WEB.frame()) for time in range(300))]
    packets.insert(place, at(max(place - 2, 0) + DAY, PING.frame()))
    assert_one_message(run(packets), "in.pcap", f"packet {place + 1} ", "86,400 s", "clock")
    assert reasons(sandbox, WEB) == [("300", "exit")]
    assert reasons(sandbox, DNS) == [("1", "idle")]
    assert sandbox.summary()["packets"] == 302


def test_a_real_gap_moves_the_clock_before_its_first_packet(sandbox, run):
    result = run([at(time, WEB.frame()) for time in [0] * 255 + [DAY] * 2])
    assert_one_message(result, "packet 256 ", "86,400 s", "ahead of the clock")
    assert reasons(sandbox, WEB) == [("255", "idle"), ("2", "exit")]


def test_a_second_packet_from_the_past_does_not_make_the_first_a_stray(sandbox, run):
    result = run([at(0, WEB.frame()), at(-DAY, PING.frame()), at(1, WEB.frame())])
    assert_one_message(result, "packet 2 ", "behind")
    assert reasons(sandbox, WEB) == [("2", "exit")]


def test_a_step_back_is_named_once(run):
    result = run([at(time, WEB.frame()) for time in (0, 0, -DAY, 1 - DAY, 2 - DAY)])
    assert_one_message(result, "packet 3 ", "86,400 s", "behind", "clock")


def test_warnings_are_bounded_and_an_hour_is_no_step(run):
    times = [0, 3600, 0, *(day * DAY for day in range(1, 101))]
    warnings = [line for line in run([at(time, WEB.frame()) for time in times]).stderr.splitlines()
                if "clock" in line]
    assert len(warnings) == 11
    assert "packet 4 " in warnings[0] and "90 more steps" in warnings[-1]


@pytest.mark.parametrize("place", [0, 1])
def test_a_stray_does_not_hold_up_its_file(sandbox, place):
    a = [at(time, WEB.frame()) for time in (0, 2, 4)]
    a.insert(place, at(DAY, PING.frame()))
    b = [at(time, DNS.frame()) for time in (1, 3, 5)]
    result = sandbox.replay(sandbox.capture(a, "a"), sandbox.capture(b, "b"), "--learn",
                            "--write=out")
    assert_one_message(result, f"a: warning: packet {place + 1} ")
    assert read_pcap(sandbox / "out") == [*a[:2], b[0], a[2], b[1], a[3], b[2]]


def test_only_gaps_that_no_file_fills_are_steps(sandbox):
    files = [sandbox.capture([at(time, WEB.frame()) for time in times], name)
             for name, times in [("a", [0, 6000]), ("b", [3000]), ("c", [6000 + DAY])]]
    assert_one_message(sandbox.replay(*files, "--learn"), "c: warning: packet 1 ", "86,400 s")
