# SPDX-License-Identifier: BSD-3-Clause
"""--zone and --icmp-types, through files, rules, commands, records and IPFIX."""
import json
from contextlib import closing

import pytest

from support.collectors import Endpoint, Nfcapd, Stream
from support.instance import Instance
from support.packets import ICMP, PING, WEB, Flow, ethernet
from support.programs import assert_one_message
from support.tables import FLOWS_HEADER, column, parse_rows, pick
from support.tunnels import fragmented, wrapped

ICMPV6 = 58
STACKS = {(): 0, (5,): 5, (0, 6): 6, (5, 6): 5 * 4096 + 6, (7, 0, 8, 9): 7 * 4096 + 8}
TAGGED = [ethernet(WEB.packet(payload=20), vlans) for vlans in STACKS]
QUIET_PORT = ["net_null0,no-rx=1"]


def by_zone(sandbox, name):
    return {int(row["zone"]): row[name] for row in sandbox.records()}


def icmp(kind, code=0, ends=PING):
    return ethernet(ends.carrying(bytes([kind, code]) + bytes(6)))


def test_each_vlan_has_its_own_flow_and_records_are_a_flows_file(sandbox):
    capture = sandbox.capture(TAGGED)
    sandbox.replay(capture, "--learn", "--bidirectional", "--zone=vlan")
    assert by_zone(sandbox, "packets") == dict.fromkeys(STACKS.values(), "1")
    assert list(sandbox.records()[0])[-3:] == ["rev_packets", "rev_bytes", "zone"]
    (sandbox / "records.csv").rename(sandbox / "flows.csv")
    assert sandbox.replay(capture, "--flows=flows.csv", "--zone=vlan").stderr == ""
    assert pick(sandbox.summary(), "hits", "flows") == (len(STACKS), len(STACKS))
    assert "give --zone" in sandbox.replay(capture, "--flows=flows.csv", status=1).stderr


def test_an_empty_zone_is_0_in_a_flow_and_any_in_a_rule(sandbox):
    header = FLOWS_HEADER + ",zone\n"
    sandbox.write("flows.csv", f"{header}{WEB},drop,flow,\n{WEB},drop,six,6\n")
    sandbox.write("rules.csv", f"{header}{WEB},drop,five,5\n{WEB},pass,other,\n")
    sandbox.replay(sandbox.capture(TAGGED), "--learn", "--zone=vlan", "--flows=flows.csv",
                   "--rules=rules.csv")
    assert by_zone(sandbox, "label") == {**dict.fromkeys(STACKS.values(), "other"),
                                         0: "flow", 5: "five", 6: "six"}
    sandbox.write("rules.csv", f"{header}{WEB},drop,,16777216\n")
    assert_one_message(sandbox.check("--zone=vlan", "--rules=rules.csv", status=1), "not a zone")


def test_fragments_stay_in_their_zone(sandbox):
    flows = {1: WEB, 2: WEB._replace(sport=2)}
    parts = [[wrapped("geneve", ethernet(part), vni=vni)
              for part in fragmented(flow.packet(payload=50), 40)] for vni, flow in flows.items()]
    sandbox.replay(sandbox.capture([frame for turn in zip(*parts) for frame in turn]), "--learn",
                   "--decap=geneve", "--zone=vni")
    assert by_zone(sandbox, "sport") == {1: "40000", 2: "2"}
    assert by_zone(sandbox, "packets") == {1: "2", 2: "2"}


def test_commands_name_a_zone(sandbox):
    instance = Instance(sandbox, QUIET_PORT, "--zone=vlan")
    instance.ctl("add", *WEB, "drop", "--zone", 5)
    instance.ctl("get", *WEB, status=1)
    assert json.loads(instance.ctl("--json", "get", *WEB, "--zone=5").stdout)["zone"] == 5
    assert instance.telemetry(f"/cuckooflow/flow,{WEB},5")["action"] == "drop"
    assert [row["zone"] for row in parse_rows(instance.ctl("list").stdout)] == ["5"]
    instance.ctl("del", *WEB, "--zone=5")
    instance.stop()
    (sandbox / "records.csv").unlink()
    assert "--zone" in Instance(sandbox, QUIET_PORT).ctl("add", *WEB, "--zone=5", status=1).stderr


def test_rules_match_types_only_if_they_are_for_icmp(sandbox):
    rules = sandbox.rules("any,any,3,any,any,drop,port", "icmp,any,8,any,any,drop,echo",
                          "icmp,any,3,any,4,pass,too big")
    capture = sandbox.capture([icmp(8), icmp(3, 4), icmp(3, 1), icmp(0)])
    sandbox.replay(capture, rules, "--learn", "--icmp-types")
    assert {pick(row, "sport", "dport", "label") for row in sandbox.records()} == {
        ("8", "0", "echo"), ("3", "4", "too big"), ("3", "1", ""), ("0", "0", "")}
    assert "add --icmp-types" in sandbox.replay(capture, rules, "--learn", status=1).stderr


def test_a_request_and_its_reply_are_one_flow_with_the_published_community_id(sandbox):
    # The two examples of the Community ID specification's baseline.
    ping = Flow(ICMP, "192.168.0.89", 8, "192.168.0.1", 0)
    neighbour = Flow(ICMPV6, "fe80::200:86ff:fe05:80da", 135, "fe80::260:97ff:fe07:69ea", 0)
    frames = [icmp(8, 0, ping), icmp(0, 0, ping.reversed()), icmp(135, 0, neighbour),
              icmp(136, 0, neighbour.reversed()), icmp(3, 1), icmp(3, 1, PING.reversed())]
    sandbox.replay(sandbox.capture(frames), "--learn", "--bidirectional", "--icmp-types")
    ids = column(sandbox.records(), "community_id")
    assert pick(ids, ping, neighbour) == ("1:X0snYXpgwiv9TZtqg64sgzUn6Dk=",
                                          "1:dGHyGvjMfljg6Bppwm3bg0LO8TY=")
    assert sorted(column(sandbox.records(), "rev_packets").values()) == ["0", "0", "1", "1"]
    assert len(set(ids.values())) == 4


@pytest.mark.parametrize("ports", ["256,0", "3,4.0", ","])
def test_a_flow_needs_a_type_and_a_code(sandbox, ports):
    kind, code = ports.split(",")
    flows = sandbox.flows({f"icmp,{PING.src},{kind},{PING.dst},{code}": "drop"})
    assert_one_message(sandbox.check(flows, "--icmp-types", status=1), "ICMP type")


@pytest.mark.parametrize("zone, expected", [
    ("vlan", {"vlan": 5, "customer_vlan": 6}), ("vni", {"segment": 1 << 56 | 7})])
def test_ipfix_carries_them(sandbox, zone, expected):
    frame = wrapped("vxlan", ethernet(icmp(3, 4)[14:], vlans=[5, 6]))
    with closing(Endpoint("tcp")) as endpoint:
        listener = endpoint.listen()
        sandbox.replay(sandbox.capture([frame]), "--learn", "--decap=vxlan", "--icmp-types",
                       "--zone", zone, "--ipfix", endpoint.url)
        (row,) = Stream(listener).read_all()
    assert row.items() >= {**expected, "icmp": 0x304, "sport": 0, "src": PING.src}.items()


def test_nfdump_reads_them(sandbox):
    nfcapd = Nfcapd(sandbox)
    sandbox.replay(sandbox.capture([ethernet(icmp(3, 4)[14:], vlans=[5]), WEB.frame()]), "--learn",
                   "--icmp-types", "--zone=vlan", "--ipfix", nfcapd.url)
    assert nfcapd.stop("icmp_type", "icmp_code", "src_vlan") == [(PING, 1, 28, 3, 4, 5),
                                                                 (WEB, 1, 40, None, None, 0)]
