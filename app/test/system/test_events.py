# SPDX-License-Identifier: BSD-3-Clause
"""--events and cuckooflow-ctl events."""
import json
import os
import signal
from datetime import datetime, timedelta

from support.instance import Instance, endless_port
from support.packets import DNS, RST, WEB, numbered_flows
from support.programs import CTL, assert_one_message, ports_command, wait_until
from support.tables import pick

QUIET = ["net_null0,no-rx=1"]
KEPT = 10_000


def parse(text, kind=None):
    return [event for event in map(json.loads, text.splitlines()) if kind in (None, event["event"])]


def events(instance, kind=None):
    return parse(instance.ctl("events").stdout, kind)


def refuse(instance, count):
    for first in range(0, count, 500):
        instance.exchange(b"".join(b'{"command":"no","n":%d}\n' % number
                                   for number in range(first, min(count, first + 500))))


def test_changes_and_refusals_are_noted_with_their_client(sandbox):
    sandbox.write("e.jsonl", '{"event":"earlier"}\n')
    instance = Instance(sandbox, QUIET, "--events=e.jsonl")
    label = 'a "b" \\ \u00e9'
    instance.request(command="ban", address="203.0.113.9", label=label)
    instance.ctl("bans")
    instance.request(command="unban", uid=4711, ok=True, event="link", time="\x9b2J\n", deep=[[]])
    instance.exchange(b"\xff\n")
    instance.ctl("reload")
    ban, forged, garbage, reload = noted = events(instance)
    assert pick(ban, "command", "address", "label", "ok") == ("ban", "203.0.113.9", label, True)
    assert pick(forged, "event", "uid", "pid", "ok") == ("command", os.getuid(), os.getpid(), False)
    assert "deep" not in forged and forged["time"] >= ban["time"] and "takes no" in forged["error"]
    assert pick(garbage, "command", "ok") == (None, False)
    assert reload["ok"] and reload["changes"]["added"] == 0 and reload["pid"] != os.getpid()
    instance.stop()
    assert parse((sandbox / "e.jsonl").read_text("ascii")) == [{"event": "earlier"}, *noted]


def test_a_reload_reopens_the_file(sandbox):
    instance = Instance(sandbox, QUIET, "--events=e.jsonl")
    (sandbox / "e.jsonl").rename(sandbox / "old.jsonl")
    instance.process.send_signal(signal.SIGHUP)
    wait_until(lambda: events(instance))
    instance.stop()
    reload, = parse((sandbox / "e.jsonl").read_text())
    assert pick(reload, "command", "signal", "uid", "ok") == ("reload", "SIGHUP", None, True)


def test_a_follower_gets_the_old_events_and_then_the_new(sandbox):
    instance = Instance(sandbox, QUIET)
    instance.ctl("ban", "203.0.113.9")
    follower = sandbox.start(CTL, "events", "--follow")
    assert json.loads(follower.stdout.readline())["command"] == "ban"
    instance.ctl("unban", "203.0.113.9")
    assert json.loads(follower.stdout.readline())["command"] == "unban"
    instance.stop()
    assert sandbox.finish(follower).stdout == ""


def test_a_stalled_file_holds_nothing_up_and_its_losses_are_counted(sandbox):
    os.mkfifo(sandbox / "pipe")
    with open(os.open(sandbox / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        instance = Instance(sandbox, QUIET, "--events=pipe")
        refuse(instance, KEPT + 500)
        assert [event["n"] for event in events(instance)] == list(range(500, KEPT + 500))
        assert "cannot write events to pipe: it is not keeping up" in instance.stop().stderr
        assert len(parse(pipe.read(), "command")) + sandbox.summary()["events_lost"] == KEPT + 500


def test_a_follower_that_falls_behind_is_told_how_far(sandbox):
    instance = Instance(sandbox, QUIET)
    with instance.connect() as connection, connection.makefile("rb") as lines:
        connection.sendall(b'{"command":"events","follow":true}\n')
        refuse(instance, 1)
        assert json.loads(lines.readline())["event"]["n"] == 0
        refuse(instance, 3 * KEPT)
        got = []
        while not got or got[-1].get("n") != 3 * KEPT - 1:
            got.append(json.loads(lines.readline())["event"])
    assert len(got) < 3 * KEPT == sum(event.get("count", 1) for event in got)
    instance.stop()


def test_a_file_that_cannot_be_opened_is_refused(sandbox):
    result = sandbox.run(*ports_command(QUIET, "--events=no/e.jsonl"), status=1)
    assert_one_message(result, "cannot write no/e.jsonl")


def test_each_decider_gives_ten_drops_a_second_over_all_workers(sandbox):
    sandbox.write("r.csv", "proto,src,sport,dst,dport,action,label\ntcp,any,any,any,any,drop,web\n")
    instance = Instance(sandbox, [endless_port(sandbox, [WEB, DNS], queues=2)], "--rxq=2",
                        "--rules=r.csv", "--default-action=drop", workers=2)
    wait_until(lambda: len(events(instance, "drop")) >= 10)
    drops = events(instance, "drop")
    assert {pick(drop, "source", "line", "label", "src", "dport", "in_port") for drop in drops} == {
        ("r.csv", 2, "web", WEB.src, WEB.dport, 0), ("default", None, "", DNS.src, DNS.dport, 0)}
    times = sorted(datetime.fromisoformat(drop["time"][:-1]) for drop in drops if drop["line"])
    # The calendar may be corrected in between.
    assert times[-1] - times[0] >= (len(times) - 1) * timedelta(milliseconds=90)
    instance.stop()


def test_skipped_counts_the_drops_in_between(sandbox):
    port = endless_port(sandbox, [WEB, DNS])
    instance = Instance(sandbox, [port], "--events=e.jsonl", "--default-action=drop")
    wait_until(lambda: len(events(instance)) >= 2)
    before = instance.stats()["dropped"]
    seen = len(events(instance))
    wait_until(lambda: len(events(instance)) >= seen + 2)
    instance.stop()
    drops = parse((sandbox / "e.jsonl").read_text())
    assert drops[0]["skipped"] == 0
    assert before <= sum(drop["skipped"] + 1 for drop in drops) <= sandbox.summary()["dropped"]


def test_an_invalid_packet_shows_in_events_and_telemetry(sandbox):
    capture = sandbox.capture([WEB.frame(flags=RST)])
    instance = Instance(sandbox, [f"net_pcap0,rx_pcap={capture}"], "--stateful")
    drop, = wait_until(lambda: events(instance))
    assert pick(drop, "source", "cause", "tcp_flags", "skipped") == ("invalid", "invalid", "R", 0)
    assert instance.telemetry("/cuckooflow/stats")["invalid"] == 1
    instance.stop()


def test_a_full_table_is_noted_and_logged_once(sandbox):
    instance = Instance(sandbox, [endless_port(sandbox, numbered_flows(100))], "--stateful",
                        "--max-flows=10")
    wait_until(lambda: events(instance, "table_full"))
    for _ in range(5):
        instance.wait_for_more("misses")
    full = events(instance, "table_full")
    assert full[0]["evicted"] + full[0]["refused"] > 0
    assert len(full) <= instance.stop().stderr.count("raise --max-flows") <= 2


def test_a_link_that_is_down_is_noted(sandbox):
    peerless = f"net_memif0,role=server,socket={sandbox / 'memif'},socket-abstract=no"
    instance = Instance(sandbox, [*QUIET, peerless])
    wait_until(lambda: events(instance))
    assert [pick(event, "event", "port", "up") for event in events(instance)] == [
        ("link", 1, False)]
    instance.stop()
