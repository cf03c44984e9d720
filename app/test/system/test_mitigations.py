# SPDX-License-Identifier: BSD-3-Clause
"""mitigate, unmitigate and mitigations."""
import json
import signal
from pathlib import Path

import pytest

from support.file_ports import file_ports
from support.instance import Instance, endless_port
from support.packets import DNS, STRANGER, SYN, WEB
from support.programs import CTL, assert_one_message, ports_command, wait_until
from support.tables import parse_rows, pick

QUIET_PORT = ["net_null0,no-rx=1"]
KEPT = "--stateful", "--state=state"
SAMPLE = Path(__file__).parents[1] / "data/version-3-mitigations.state"


def shown(instance, *words):
    return [json.loads(line) for line in instance.ctl("--json", *words).stdout.splitlines()]


def mitigations(instance):
    return {row["id"]: pick(row, "match", "action", "label")
            for row in shown(instance, "mitigations")}


def give_some(instance):
    """Returns those that are left."""
    many = " ".join(f"2001:db8:{number:x}::/48" for number in range(500))
    instance.ctl("mitigate", "proto=udp", "--limit=1Kpps", "--label=Zürich", "--ttl=0")
    instance.ctl("mitigate", "proto=gre")
    instance.ctl("mitigate", f"src={many}", "dport=80", "--challenge")
    instance.ctl("unmitigate", 2)
    return {1: ({"proto": "udp"}, "limit:1Kpps", "Zürich"),
            3: ({"src": many, "dport": "80"}, "challenge", "")}


def test_every_view_names_a_mitigation_until_it_is_ended(sandbox):
    instance = Instance(sandbox, [endless_port(sandbox, [STRANGER])], "--stateful")
    instance.wait_for_more("hits")
    label = '=a,"b"\x1b'
    assert instance.ctl("mitigate", "proto=udp", "sport=19 123", "--label", label).stdout == "1\n"
    instance.wait_for_more("mitigated")
    row, = parse_rows(instance.ctl("mitigations").stdout)
    assert pick(row, "id", "match", "action", "label", "incident") == (
        "1", "proto=udp sport='19 123'", "drop", "'" + label, "")
    assert 500 < int(row["ttl"]) <= 600 and int(row["packets"]) >= 1000
    assert instance.get(STRANGER)["mitigation"]["id"] == 1
    assert pick(*shown(instance, "explain", *STRANGER), "decided_by", "action", "label") == (
        "mitigation", "drop", label)
    traced, = shown(instance, "trace", "--count=1")
    assert pick(traced, "mitigation", "label") == (1, label)
    assert traced["comment"].startswith("drop by mitigation 1, label ")
    assert pick(shown(instance, "rules")[-1], "source", "action") == ("mitigation", "drop")
    event, = [event for event in shown(instance, "events") if event["event"] == "command"]
    assert pick(event, "command", "id", "match") == (
        "mitigate", 1, {"proto": "udp", "sport": "19 123"})

    assert_one_message(instance.ctl("unmitigate", 7, 1, status=1), "no mitigation 7")
    instance.wait_for_more("passed")
    assert mitigations(instance) == {} and "mitigation" not in instance.get(STRANGER)
    assert "\nmitigation " in instance.stop().stdout


def test_explain_knows_what_is_spared(sandbox):
    asked, answered, configured, fresh = (STRANGER._replace(dport=port) for port in range(1, 5))
    frames = [asked.reversed().frame(), answered.frame(), answered.reversed().frame()]
    instance = Instance(sandbox, file_ports(sandbox, frames), "--stateful", "--floating-states",
                        "--trust=192.0.2.99", sandbox.flows({configured: "pass"}))
    wait_until(lambda: instance.stats()["packets"] == len(frames))
    instance.ctl("ban", "192.0.2.66")
    instance.ctl("mitigate", "dst=198.51.100.7", "--challenge")
    instance.ctl("mitigate", "dst=198.51.100.7", "proto=udp", "--limit=1pps")

    def met(flow, *options):
        explanation, = shown(instance, "explain", *flow, *options)
        assert explanation["decided_by"] != "mitigation"
        return explanation.get("mitigation", {}).get("id")

    assert (met(WEB), met(WEB, "--tcp-flags=A"), met(fresh)) == (1, None, 2)
    assert {met(flow) for flow in (asked, answered, configured, DNS, WEB._replace(src="192.0.2.66"),
                                   WEB._replace(src="192.0.2.99"))} == {None}


def test_the_socket_takes_numbers(sandbox):
    instance = Instance(sandbox, QUIET_PORT)
    for number in 1, 2, 3:
        assert instance.request(command="mitigate", match={"dport": 53}, challenge=False,
                                ttl=60) == {"ok": True, "id": number}
    for ids, count in (1, 1), ([2, 3], 2):
        assert instance.request(command="unmitigate", id=ids)["count"] == count


def test_mistakes_get_cause_and_remedy_and_change_nothing(sandbox):
    instance = Instance(sandbox, QUIET_PORT)
    instance.ctl("mitigate", "proto=gre")
    for line, status, words in [
            ("mitigate udp", 2, "not COLUMN=VALUE"),
            ("mitigate dport=1 dport=2", 2, "twice"),
            ("mitigate dst=", 1, "no text or number"),
            ("mitigate dest_host=192.0.2.1", 1, "(dest_host) is unknown"),
            ("mitigate dst=192.0.2.300", 1, "'192.0.2.300'"),
            ("mitigate src=list:office", 1, "cannot name a list"),
            ("mitigate proto=tcp --limit=fast", 1, "'fast' is not a rate"),
            ("mitigate proto=tcp --limit=1pps --challenge", 1, "or neither"),
            ("mitigate proto=tcp --challenge", 1, "--stateful"),
            ("mitigate proto=tcp --ttl=soon", 1, "'soon'"),
            ("unmitigate 1 all", 1, "'all' is not an id"),
            ("unmitigate 0", 1, "no mitigation 0"),
            ("mitigations --flowspec", 1, "takes no")]:
        assert_one_message(instance.ctl(*line.split(), status=status), words)
    for match in None, {}, "proto=udp", ["udp"], {"dport": [53]}, {"dport": None}, {"dst": " "}:
        assert "; " in instance.request(command="mitigate", match=match)["error"]
    assert list(mitigations(instance)) == [1]


def test_mitigations_survive_a_kill_and_then_a_stop(sandbox):
    instance = Instance(sandbox, QUIET_PORT, *KEPT)
    left = give_some(instance)
    instance.stop(signal.SIGKILL, -signal.SIGKILL)
    for _ in "journal", "state file":
        instance = Instance(sandbox, QUIET_PORT, *KEPT)
        assert mitigations(instance) == left
        forever, timed = (row["ttl"] for row in shown(instance, "mitigations"))
        assert forever == 0 and 500 < timed <= 600
        instance.stop()
    refusal = sandbox.run(*ports_command(QUIET_PORT, "--state=state", "--bidirectional"), status=1)
    assert_one_message(refusal, "mitigations in state", "--stateful")


def test_the_sample_state_opens_without_the_mitigation_that_has_run_out(sandbox):
    sandbox.write("state", SAMPLE.read_bytes())
    assert mitigations(Instance(sandbox, QUIET_PORT, *KEPT)) == {
        1: ({"proto": "udp", "sport": "123"}, "limit:1Kpps", "Zürich"),
        2: ({"dst": "2001:db8::/32"}, "challenge", "")}


@pytest.mark.parametrize("follows_first", [False, True], ids=["in the state", "as changes"])
def test_mitigations_reach_a_standby_and_its_journal(sandbox, follows_first):
    active = Instance(sandbox, QUIET_PORT, "--stateful", "--records=a.csv", "--summary=a.json",
                      prefix="active")
    standby = Instance(sandbox, QUIET_PORT, *KEPT)
    left = None if follows_first else give_some(active)
    active.ctl("add", *WEB)
    sender = sandbox.start(CTL, "-f", "active", "export-state", "--follow")
    importer = sandbox.start(CTL, "import-state", stdin=sender.stdout)
    wait_until(lambda: standby.stats()["flows"])
    left = left or give_some(active)
    wait_until(lambda: mitigations(standby) == left)
    sender.terminate()
    sandbox.finish(importer)
    standby.stop(signal.SIGKILL, -signal.SIGKILL)
    assert mitigations(Instance(sandbox, QUIET_PORT, *KEPT)) == left


def test_a_trace_tells_a_challenge(sandbox):
    capture = sandbox.capture([WEB.frame(flags=SYN)])
    instance = Instance(sandbox, [f"net_pcap0,rx_pcap={capture},infinite_rx=1"], "--stateful")
    instance.ctl("mitigate", "proto=tcp", "--challenge")
    packet, = shown(instance, "trace", "--count=1")
    assert pick(packet, "verdict", "decided_by", "cause") == ("drop", "mitigation", "challenge")
