# SPDX-License-Identifier: BSD-3-Clause
"""Flows files as JSON Lines: our own, Zeek's and Suricata's."""
import json

import pytest

from support.instance import Instance, endless_port
from support.packets import DNS, PING, WEB
from support.programs import CUCKOOFLOW, assert_one_message
from support.tables import column

ECHO = PING._replace(sport=8)


def lines(*objects):
    return "".join(json.dumps(members) + "\n" for members in objects)


def ours(flow, **more):
    return {"proto": flow.proto, "src": flow.src, "sport": flow.sport, "dst": flow.dst,
            "dport": flow.dport, **more}


def eve(kind, flow, **more):
    ports = {"src_port": flow.sport, "dest_port": flow.dport} if flow.sport else {}
    return {"event_type": kind, "flow_id": 2**64, "src_ip": flow.src, "dest_ip": flow.dst,
            "proto": {1: "ICMP", 6: "TCP", 17: "UDP"}[flow.proto], **ports, **more}


def zeek(flow, proto, sport, dport):
    return {"ts": 1.5, "id.orig_h": flow.src, "id.orig_p": sport, "id.resp_h": flow.dst,
            "id.resp_p": dport, "proto": proto, "tunnel_parents": []}


LOGS = {
    "suricata": lines({"event_type": "stats", "stats": {"a": "b" * 70_000}}, eve("dns", DNS),
                      eve("alert", WEB, alert={"action": "allowed"}, payload_printable="\0"),
                      eve("alert", PING, icmp_type=8, icmp_code=0)),
    "zeek": lines(zeek(WEB, "tcp", WEB.sport, WEB.dport), zeek(PING, "icmp", 8, 0)),
    "records": lines(ours(WEB, action="pass", reason="idle"), ours(PING, sport=8, label=None),
                     ours(WEB, action="drop", reason="exit")),
}


@pytest.mark.parametrize("text", LOGS.values(), ids=LOGS)
def test_a_log_gives_its_flows(sandbox, text):
    echo = PING.frame()[:34] + bytes([ECHO.sport]) + PING.frame()[35:]
    capture = sandbox.capture([WEB.frame(), DNS.frame(), PING.frame(), echo])
    result = sandbox.replay(capture, "--flows", sandbox.write("log", text), "--flow-action=drop",
                            "--icmp-types")
    assert result.stderr == ""
    assert column(sandbox.records(), "action") == {WEB: "drop", ECHO: "drop"}


def test_our_records_read_back_with_every_key_option(sandbox):
    options = "--bidirectional", "--zone=vlan", "--icmp-types"
    capture = sandbox.capture([flow.frame() for flow in (WEB, WEB.reversed(), DNS, PING)])
    sandbox.run(CUCKOOFLOW, "replay", capture, "--learn", "--records=r.jsonl", *options)
    assert sandbox.replay(capture, "--flows=r.jsonl", *options).stderr == ""
    assert sandbox.summary()["hits"] == 4
    sandbox.write("zoned", lines(ours(WEB, zone=7), ours(DNS, zone=0)))
    sandbox.replay(capture, "--flows=zoned", *options)
    assert sandbox.summary()["hits"] == 1


def test_a_listing_in_json_can_be_loaded(sandbox):
    sandbox.write("flows", lines(ours(WEB, action="drop", label="'=a", ttl="1h"), ours(DNS)))
    app = Instance(sandbox, [endless_port(sandbox, [WEB])], "--flows=flows")
    sandbox.write("listed", app.ctl("--json", "list").stdout)
    app.ctl("unload", "listed")
    assert app.stats()["flows"] == 0
    assert app.ctl("load", "listed").stderr == ""
    flow = app.get(WEB)
    assert (flow["action"], flow["label"], app.stats()["flows"]) == ("drop", "'=a", 2)
    assert 0 < flow["ttl"] <= 3600


@pytest.mark.parametrize("text, status, cause", [
    (lines(ours(WEB), ours(DNS))[:-9], 1, ":2: the JSON is cut short"),
    (lines(ours(WEB), ours(DNS, dport=70000)), 1, ":2: dport '70000'"),
    (lines(ours(WEB, action=["drop"])), 1, "'action' is neither"),
    (lines(ours(WEB, src_ip=DNS.src)), 1, "second src"),
    (lines({"src": WEB.src}), 1, "not a flow"),
    (lines([ours(WEB)]), 1, "jq -c"),
    (lines(eve("dns", DNS)), 0, "no alert"),
    (lines({"event_type": "alert"}, eve("alert", WEB)), 0, "about no flow"),
])
def test_a_bad_or_doubtful_file_gets_its_cause(sandbox, text, status, cause):
    assert_one_message(sandbox.check("--flows", sandbox.write("log", text), status=status), cause)


def test_a_misspelt_member_is_named(sandbox):
    sandbox.write("flows", lines(ours(WEB, acton="drop")))
    assert "unknown members: acton" in sandbox.check("--flows=flows").stderr


def test_no_protocol_of_an_alert_gets_the_log_refused(sandbox):
    known = ["OSPFIGP", "IP-in-IP", "IP-ENCAP", "ISIS", "RSPF", "IPv6-Frag", "047", "253"]
    alerts = [eve("alert", PING._replace(dst=f"198.51.100.{number}"), proto=name)
              for number, name in enumerate([*known, "Any", "IP"])]
    result = sandbox.check("--flows", sandbox.write("eve", lines(*alerts)), "--flow-action=drop")
    assert f"flows: {len(known)} " in result.stdout
    assert_one_message(result, "warning", "eve:9", "'Any'")
