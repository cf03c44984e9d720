# SPDX-License-Identifier: BSD-3-Clause
"""Bans, and the commands that list and flush flows."""
import configparser
import json
import re

from support.instance import Instance, endless_port
from support.packets import DNS, STRANGER, WEB, numbered_flows
from support.programs import CTL, REPOSITORY, assert_one_message, wait_until
from support.tables import flow_of, parse_rows, pick

QUIET_PORT = ["net_null0,no-rx=1"]


def bans(instance):
    return {row["address"]: (row["label"], int(row["ttl"]))
            for row in parse_rows(instance.ctl("bans").stdout)}


def learning(sandbox, flows, *options):
    instance = Instance(sandbox, [endless_port(sandbox, flows)], "--learn", *options)
    wait_until(lambda: instance.stats()["flows"] == len(flows))
    return instance


def test_a_ban_stops_a_learned_flow_at_once_and_then_ends(sandbox):
    instance = learning(sandbox, [WEB], sandbox.rules("tcp,any,any,any,any,pass,web"))
    assert pick(instance.get(WEB), "learned_from", "file", "line") == ("rule", "rules.csv", 2)
    assert instance.ctl("ban", "198.51.100.0/24", "--label=abuse").stderr == ""
    passed = instance.stats()["passed"]
    instance.ctl("reload")
    assert instance.wait_for_more("dropped")["passed"] == passed
    assert pick(instance.get(WEB), "action", "label", "learned_from") == ("drop", "abuse", "ban")
    instance.ctl("ban", "198.51.100.0/24", "--ttl=1s", "--label=abuse")
    instance.wait_for_more("passed")
    assert (bans(instance), instance.get(WEB)["label"]) == ({}, "web")


def test_bans_are_listed_renewed_and_lifted(sandbox):
    instance = Instance(sandbox, QUIET_PORT)
    instance.ctl("ban", "::ffff:192.0.2.1", "2001:db8::/33", "--ttl=2h", "--label==x")
    instance.ctl("ban", "192.0.2.1", "--label==x")
    assert_one_message(instance.ctl("ban", "10.1.2.3/8", status=1), "host bits", "10.0.0.0/8")
    instance.ctl("ban", "10.0.0.0/8")
    listed = bans(instance)
    assert listed.pop("2001:db8::/33")[1] in range(7100, 7201)
    assert listed == {"192.0.2.1": ("'=x", 0), "10.0.0.0/8": ("", 0)}
    assert pick(json.loads(instance.ctl("--json", "explain", *DNS).stdout),
                "decided_by", "label") == ("ban", "=x")
    assert_one_message(instance.ctl("ban", "192.0.2.9", "nowhere", status=1), "nowhere")
    assert_one_message(instance.ctl("unban", "10.0.0.1", "192.0.2.1", status=1), "10.0.0.1")
    assert bans(instance).keys() == {"10.0.0.0/8", "2001:db8::/33"}


def labels(instance):
    return sorted(row["label"] for row in parse_rows(instance.ctl("bans").stdout))


def test_an_address_is_banned_while_any_of_its_bans_is(sandbox):
    instance = learning(sandbox, [WEB])
    for words in ["--label=short", "--ttl=1"], ["--label=long"], ["--label=mail"], []:
        instance.ctl("ban", WEB.src, *words)
    passed = instance.stats()["passed"]
    wait_until(lambda: labels(instance) == ["", "long", "mail"])
    instance.ctl("unban", WEB.src, "--label=mail")
    assert_one_message(instance.ctl("unban", WEB.src, "--label=mail", status=1), "that label")
    instance.ctl("unban", WEB.src, "--label=")
    assert instance.wait_for_more("dropped")["passed"] == passed
    assert_one_message(instance.ctl("add", *WEB, "--label=ours", status=1), "give it an action")
    assert instance.get(WEB)["label"] == "long"
    for label in "long", "web":
        instance.ctl("ban", WEB.src, "--label", label)
    assert labels(instance) == ["long", "web"]
    instance.ctl("unban", WEB.src)
    instance.wait_for_more("passed")


def test_an_address_has_a_bounded_number_of_labels(sandbox):
    instance = Instance(sandbox, QUIET_PORT)
    replies = [instance.request(command="ban", address=WEB.src, label=i) for i in range(1025)]
    assert "1,024 labels" in replies.pop()["error"]
    assert labels(instance) == sorted(map(str, range(1024)))


def test_a_wide_ban_needs_force(sandbox):
    instance = Instance(sandbox, QUIET_PORT, "--state=state")
    wide = "10.0.0.0/7", "2000::/15", "::ffff:0.0.0.0/103"
    for prefix in wide:
        assert_one_message(instance.ctl("ban", WEB.src, prefix, status=1), prefix, "--force")
    assert bans(instance) == {}
    instance.ctl("ban", "10.0.0.0/8", "2000::/16")
    instance.ctl("ban", *wide, "--force")
    instance.stop()
    instance = Instance(sandbox, QUIET_PORT, "--state=state")
    instance.ctl("unban", *wide)
    assert bans(instance).keys() == {"10.0.0.0/8", "2000::/16"}


def test_many_addresses_in_one_command(sandbox):
    instance = Instance(sandbox, QUIET_PORT)
    addresses = {flow.src for flow in numbered_flows(3000)}
    instance.ctl("ban", *addresses)
    assert bans(instance).keys() == addresses
    assert instance.request(command="unban", address=[*addresses][:2]) == {"ok": True, "count": 2}


def test_a_ban_says_when_a_configured_flow_outranks_it(sandbox):
    instance = Instance(sandbox, QUIET_PORT, sandbox.flows({WEB: "pass", STRANGER: "drop"}))
    for address, is_outranked in [(WEB.src, True), (STRANGER.src, False), (DNS.dst, False),
                                  ("192.0.2.0/25", True), ("192.0.0.0/8", True), (WEB.src, True)]:
        assert ("outranks" in instance.ctl("ban", address).stderr) == is_outranked, address
    instance.ctl("add", *DNS, "pass")
    assert "outranks" in instance.ctl("ban", DNS.dst).stderr


def test_the_state_keeps_bans(sandbox):
    instance = Instance(sandbox, QUIET_PORT, "--state=state")
    instance.ctl("ban", WEB.src, "--label=Zürich")
    instance.ctl("ban", "2001:db8::/64", "--ttl=1d")
    assert instance.request(command="save")["saved"]["flows"] == 0
    instance.stop()
    listed = bans(Instance(sandbox, QUIET_PORT, "--state=state"))
    assert listed.pop("2001:db8::/64")[1] in range(86300, 86401)
    assert listed == {WEB.src: ("Zürich", 0)}


def test_the_fail2ban_action(sandbox):
    action = configparser.ConfigParser()
    action.read(REPOSITORY / "config/fail2ban-action.conf")
    instance = Instance(sandbox, QUIET_PORT)

    def run(step, **tags):
        tags = {"ctl": CTL, "name": "sshd", "ip": WEB.src, **tags}
        sandbox.run("sh", "-ec", re.sub(r"<(\w+)>", lambda tag: str(tags[tag[1]]),
                                        action["Definition"][step]))
        return bans(instance)

    assert run("actioncheck") == {}
    assert run("actionban", bantime=600)[WEB.src][1] in range(500, 601)
    assert run("actionprolong", bantime=-1) == {WEB.src: ("fail2ban sshd", 0)}
    run("actionban", bantime=600, name="recidive")
    assert run("actionunban", name="recidive") == {WEB.src: ("fail2ban sshd", 0)}
    assert run("actionunban") == run("actionunban") == {}


def test_list_and_flush_take_a_filter(sandbox):
    other = WEB._replace(sport=1)
    instance = learning(sandbox, [WEB, other, DNS, STRANGER], sandbox.flows({other: "pass,ours"}))

    def listed(*words):
        return {flow_of(row) for row in parse_rows(instance.ctl("list", *words).stdout)}

    assert listed("--net=198.51.100.0/24") == {WEB, other, STRANGER}
    assert listed("--net", WEB.dst, "--proto=udp") == {STRANGER}
    assert (listed("--port=53"), listed("--label=ours")) == ({DNS}, {other})
    assert_one_message(instance.ctl("flush", status=1), "filter")
    assert json.loads(instance.ctl("--json", "flush", "--port=443").stdout) == {"removed": 1}
    instance.stop()
    assert [flow_of(row) for row in sandbox.records() if row["reason"] == "deleted"] == [WEB]
