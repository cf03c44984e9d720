# SPDX-License-Identifier: BSD-3-Clause
"""cuckooflow-ctl trace and replay --write-dropped. tshark reads what they write."""
import contextlib
import json
import re
import shutil
import signal
import time

import pytest

from support.captures import START, Captured, at, interface, packet_block, pcapng
from support.crossing import frame_of
from support.instance import Instance, endless_port
from support.namespace import own_network, veth_wire
from support.packets import ARP_FRAME, DNS, MALFORMED_FRAME, PING, STRANGER, SYN, UDP, WEB, Flow
from support.programs import CTL, CUCKOOFLOW, assert_one_message, wait_until

LISTED = Flow(UDP, "198.18.0.9", 1, "198.51.100.7", 2)
OTHER = Flow(UDP, "10.0.0.1", 7, "10.0.0.2", 7)
RAW = 101
RING = 1024
SNAP_LENGTH = 2048


def tshark(sandbox, *fields, name="out.pcapng"):
    if not shutil.which("tshark"):
        pytest.skip("tshark is not installed")
    # Releases of tshark differ in how -Tfields writes a backslash, and agree in JSON.
    result = sandbox.run("tshark", "-nr", name, "-Tjson", *(f"-e{field}" for field in fields))
    packets = (packet["_source"]["layers"] for packet in json.loads(result.stdout))
    return [tuple(",".join(packet.get(field, [])) for field in fields) for packet in packets]


def policy(sandbox):
    return (sandbox.flows({WEB: "drop,bäckup", PING: "cutoff:1"}),
            sandbox.rules("udp,any,any,any,53,limit:1pps,dns", "udp,any,any,any,123,drop,ntp"),
            "--blocklist=" + sandbox.write("feed\x1b.txt", "192.0.2.200\n198.18.0.0/24\n"))


def start_trace(sandbox, *words, **popen):
    """Returns once every later packet is traced."""
    process = sandbox.start(CTL, "trace", *words, bufsize=0, **popen)
    assert b"tracing" in process.stderr.readline()
    return process


def traced(instance, *words):
    return [json.loads(line)
            for line in instance.ctl("--json", "trace", *words).stdout.splitlines()]


def is_free(instance):
    return instance.exchange(b'{"command":"trace"}\n\n')[0] == {"tracing": True}


@contextlib.contextmanager
def raw_trace(instance, **members):
    """The connection, and the lines after the first."""
    with instance.connect() as connection, connection.makefile("rb") as lines:
        connection.sendall(json.dumps({"command": "trace", **members}).encode() + b"\n")
        assert json.loads(lines.readline()) == {"tracing": True}
        yield connection, map(json.loads, lines)


@pytest.fixture
def flood(sandbox):
    return Instance(sandbox, [endless_port(sandbox, [WEB, STRANGER, LISTED, OTHER], queues=2)],
                    "--rxq=2", "--forward-mode=rxonly", *policy(sandbox), workers=2)


@pytest.fixture
def wire():
    with own_network(), contextlib.closing(veth_wire(0)) as far_end:
        yield far_end


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
def test_write_dropped_gives_each_drop_its_reason(sandbox, options):
    frames = [flow.frame() for flow in (WEB, PING, PING, DNS, DNS, STRANGER, LISTED, OTHER)]
    sandbox.write("in.pcapng", pcapng([*frames, ARP_FRAME, at(1, MALFORMED_FRAME)]) + interface(RAW)
                  + packet_block(*Captured(WEB.packet(), START + 10**9 + 1, 99), number=1))
    sandbox.write("out.pcapng", "what an earlier run left")
    sandbox.replay("in.pcapng", *policy(sandbox), "--default-action=drop", "--non-ip-action=drop",
                   "--write-dropped=out.pcapng", *options)
    rows = tshark(sandbox, "frame.comment", "frame.time_epoch", "frame.len", "frame.protocols")
    assert [row[0] for row in rows] == [
        "drop by flow, label bäckup", "drop by flow (past its cutoff)",
        "drop by rule rules.csv:2 (over its limit), label dns",
        "drop by rule rules.csv:3, label ntp", r"drop by blocklist feed\x1b.txt:2",
        "drop by default", "drop as non-IP", "drop as malformed", "drop by flow, label bäckup"]
    assert rows[0][1:] == ("1700000000.000000000", "54", "eth:ethertype:ip:tcp")
    assert rows[-1][1:] == ("1700000001.000000001", "99", "raw:ip:tcp")
    assert sandbox.summary()["dropped"] == len(rows)


@pytest.mark.parametrize("path, words", [
    ("in.pcap", "same file"), ("summary.json", "same file"), ("/dev/full", "cannot write")])
def test_write_dropped_refuses_or_reports_a_bad_output(sandbox, path, words):
    capture = sandbox.capture([WEB.frame()])
    before = (sandbox / capture).read_bytes()
    assert_one_message(sandbox.replay(capture, sandbox.flows({WEB: "drop"}), "--write-dropped",
                                      path, status=1), words)
    assert (sandbox / capture).read_bytes() == before


def test_write_dropped_has_stdout_to_itself(sandbox):
    with open(sandbox / "out.pcapng", "wb") as out:
        sandbox.run(CUCKOOFLOW, "replay", sandbox.capture([WEB.frame()]), "--default-action=drop",
                    "--write-dropped=-", stdout=out)
    assert tshark(sandbox, "tcp.dstport") == [("443",)]


def test_a_trace_selects_and_names_the_decider(sandbox, flood):
    def comments(*words):
        packets = traced(flood, "--count=20", *words)
        assert len(packets) == 20
        return {packet["comment"] for packet in packets}

    assert comments("--verdict=pass") == {"pass by default"}
    assert comments("--proto=tcp") == {"drop by flow, label bäckup"}
    assert comments("--label=ntp") == {"drop by rule rules.csv:3, label ntp"}
    assert comments("--net=198.18.0.0/16") == {r"drop by blocklist feed\x1b.txt:2"}
    flood.ctl("ban", OTHER.src, "--label=scanner")
    assert comments("--port=7", "--verdict=drop") == {"drop by ban, label scanner"}
    flood.ctl("add", *OTHER, "forward:0")
    assert comments("--verdict=forward") == {"forward:0 by flow"}
    (packet,) = traced(flood, "--count=1", "--port=123")
    assert packet.items() >= {**STRANGER._asdict(), "in_port": 0, "length": 42, "verdict": "drop",
                              "decided_by": "rule", "file": "rules.csv", "line": 3}.items()
    assert abs(packet["micros"] / 1e6 - time.time()) < 3600
    result = flood.ctl("trace", "--count=1", "--port=443")
    assert re.fullmatch(r"\S+Z port 0 tcp 192.0.2.1:40000 > 198.51.100.7:443 \[A\] length 54: "
                        r"drop by flow, label bäckup\n", result.stdout)
    for word in ("--verdict=deny", "--count=0", "--net=nowhere"):
        assert_one_message(flood.ctl("trace", word, status=1), word.partition("=")[2])
    assert_one_message(flood.ctl("list", "--write=x", status=2), "--write")
    assert "cannot write" in flood.ctl("trace", "--write=/dev/full", status=1).stderr


def test_a_stalled_client_holds_nothing_up_and_gets_no_wrong_rule(sandbox, flood):
    with raw_trace(flood, port=123) as (connection, lines):
        flood.wait_for_more("packets", 100 * RING)
        sandbox.write("kept", "as it was")
        assert_one_message(flood.ctl("trace", "--write=kept", status=1), "another trace")
        assert (sandbox / "kept").read_text() == "as it was"
        sandbox.rules("udp,any,any,any,123,drop,new", "udp,any,any,any,9,drop,innocent")
        flood.ctl("reload")
        comments = set()
        while "drop by rule rules.csv:2, label new" not in comments:
            comments.add(next(lines)["packet"]["comment"])
        assert comments - {"drop by rule rules.csv:3, label ntp"} == {
            "drop by earlier policy", "drop by rule rules.csv:2, label new"}
        connection.sendall(b"\n")
        assert next(line for line in lines if "ok" in line)["left_out"] > 0
    with raw_trace(flood):
        flood.wait_for_more("packets", 100 * RING)
        flood.stop()


def test_what_is_lost_after_the_count_is_not_left_out(sandbox):
    instance = Instance(sandbox, [endless_port(sandbox, [WEB])], "--forward-mode=rxonly")
    assert "1,024 packets traced, 0 left out" in instance.ctl("trace", f"--count={RING}").stderr


def test_a_file_is_whole_after_an_interrupt_and_holds_chains(sandbox, wire, stop_signal):
    instance = Instance(sandbox, ["net_null0,no-rx=1", "net_pcap0,iface=port0"], *policy(sandbox),
                        "--forward-mode=rxonly", "--mbuf-size=1024")
    frames = [frame_of(OTHER._replace(sport=40000, dport=40001), payload=size)
              for size in (1500, 4000)]
    with open(sandbox / "out.pcapng", "wb") as out:
        process = start_trace(sandbox, "--write=-", stdout=out)
    for frame in frames:
        wire.send(frame)
    wait_until(lambda: (sandbox / "out.pcapng").read_bytes().count(b"pass by") == len(frames))
    process.send_signal(stop_signal)
    assert "2 packets traced, 0 left out" in sandbox.finish(process).stderr
    assert tshark(sandbox, "frame.interface_id", "frame.comment", "frame.len", "data.data") == [
        ("1", "pass by default", str(len(frame)), frame[42:SNAP_LENGTH].hex()) for frame in frames]
    instance.stop()


def test_a_held_packet_is_traced_with_its_final_verdict(sandbox, wire):
    instance = Instance(sandbox, ["net_af_packet0,iface=port0"], "--stateful", "--max-flows=1",
                        "--forward-mode=rxonly")
    process = start_trace(sandbox, "--count=2")
    wire.send(WEB.frame(flags=SYN))
    assert process.stdout.readline().endswith(b"[S] length 54: pass by default\n")
    instance.ctl("add", *DNS, "pass")
    wire.send(OTHER.frame())
    assert sandbox.finish(process).stdout.endswith(": drop by default (no entry for the flow)\n")
    assert instance.stats()["learn_refused"] == 1


def test_a_trace_on_a_quiet_link_ends_with_its_client_or_the_instance(sandbox):
    instance = Instance(sandbox, ["net_null0,no-rx=1"])
    process = start_trace(sandbox)
    assert not is_free(instance)
    process.kill()
    sandbox.finish(process, -signal.SIGKILL)
    wait_until(lambda: is_free(instance))
    process = start_trace(sandbox, "--write=out.pcapng")
    instance.stop()
    assert "0 packets traced, 0 left out" in sandbox.finish(process).stderr
    assert tshark(sandbox, "frame.number") == []
