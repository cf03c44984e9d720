# SPDX-License-Identifier: BSD-3-Clause
"""The columns of a rule that limit its connections."""
import struct

import pytest

from support.captures import at, read_frames
from support.packets import ACK, DNS, RST, SYN, WEB, ethernet
from support.programs import CUCKOOFLOW, assert_one_message


def rules(sandbox, action="pass", **limits):
    text = f"dport,action,{','.join(limits)}\n53 443,{action},{','.join(limits.values())}\n"
    return "--rules=" + sandbox.write("rules.csv", text)


def segment(port, flags, seq=0, ack=0, back=False):
    flow = WEB._replace(sport=port).reversed() if back else WEB._replace(sport=port)
    header = struct.pack("!HHIIBBH4x", flow.sport, flow.dport, seq, ack, 5 << 4, flags, 1000)
    return ethernet(flow.carrying(header))


def handshake(port, seq=0):
    return [segment(port, SYN, seq), segment(port, SYN | ACK, seq, seq + 1, back=True),
            segment(port, ACK, seq + 1, seq + 1)]


def assert_limited(sandbox, frames, limited, **limits):
    """Exactly the frames at the places in `limited` are dropped, and for a limit."""
    sandbox.replay(sandbox.capture(frames), "--stateful", "--default-action=drop",
                   "--write=out.pcap", rules(sandbox, **limits))
    assert read_frames(sandbox / "out.pcap") == [
        getattr(frame, "data", frame) for i, frame in enumerate(frames) if i not in limited]
    assert sandbox.summary()["rate_limited"] == len(limited)


def test_a_repeated_syn_counts_once_and_the_rate_comes_back(sandbox):
    times_and_ports = (0, 1), (1, 1), (1, 2), (2, 3), (29, 3), (31, 3), (31, 4)
    frames = [at(time, segment(port, SYN)) for time, port in times_and_ports]
    assert_limited(sandbox, frames, {3, 4, 6}, max_src_conn_rate="2/min")


def test_ipv6_goes_by_its_64_and_a_refusal_uses_up_no_other_limit(sandbox):
    sources = "2001:db8::7", "2001:db8::8", "2001:db8:0:1::7", "2001:db8:0:2::7"
    frames = [DNS._replace(src=source).frame() for source in sources]
    assert_limited(sandbox, frames, {1, 3}, max_conn_rate="2/h", max_src_conns="1")


def test_a_closed_connection_counts_again_only_if_it_goes_on(sandbox):
    frames = [*handshake(1), segment(2, SYN), segment(1, RST, 1), *handshake(3), segment(3, RST, 1),
              segment(3, ACK, 1, 1), segment(3, ACK, 1, 1, back=True), segment(4, SYN)]
    assert_limited(sandbox, frames, {3, 11}, max_src_conns="1")


def test_a_connection_that_takes_over_an_entry_is_charged_and_counted_once(sandbox):
    frames = [*handshake(1), segment(1, SYN, 1 << 30), *handshake(1, 1 << 30)]
    assert_limited(sandbox, [*frames, segment(2, SYN)], {7}, max_src_conns="1")
    assert_limited(sandbox, [*frames, segment(2, SYN)], {7}, max_conn_rate="2/h")


def test_check_and_explain_show_the_limits(sandbox):
    options = "--stateful", rules(sandbox, max_conn_rate="1.5K / Second", max_src_conn_rate="6/m",
                                  max_src_conns="4")
    assert "with limits on connections: 1\n" in sandbox.check(*options).stdout
    assert sandbox.run(CUCKOOFLOW, "explain", *WEB, *options).stdout.split()[-6:] == [
        "max_conn_rate", "1500/s", "max_src_conn_rate", "6/min", "max_src_conns", "4"]


@pytest.mark.parametrize("options, cells, remedy", [
    ((), {"max_src_conns": "4"}, "add --stateful"),
    (("--stateful",), {"action": "drop", "max_conn_rate": "1/s"}, "make the action pass"),
    (("--stateful",), {"max_src_conns": "0"}, "give 1 to 10M"),
    *((("--stateful",), {"max_conn_rate": rate}, "6/min")
      for rate in ("6", "0/s", "6/week", "/s", "1.5/s", "101M/s", "6/s/s"))])
def test_a_limit_that_cannot_hold_is_refused(sandbox, options, cells, remedy):
    assert_one_message(sandbox.check(*options, rules(sandbox, **cells), status=1), "rules.csv:2",
                       remedy)


def test_a_rst_that_is_ignored_is_no_way_round_the_limit(sandbox):
    frames = [*handshake(1), segment(1, RST, 100), segment(1, ACK, 1, 1, back=True),
              *handshake(2), segment(1, ACK, 1, 1), segment(2, RST, 1), segment(1, ACK, 1, 1)]
    assert_limited(sandbox, frames, {8}, max_src_conns="1")
