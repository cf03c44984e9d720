# SPDX-License-Identifier: BSD-3-Clause
"""load, unload, replace, reload and SIGHUP: what each leaves in the table."""
import json
import signal

import pytest

from support.instance import Instance, endless_port
from support.packets import DNS, PING, STRANGER, WEB, numbered_flows
from support.programs import CTL, wait_until
from support.tables import column, flows_text, parse_rows, pick

RULES_HEADER = "proto,src,sport,dst,dport,action,label\n"


def start(sandbox, *options, traffic=(WEB, STRANGER)):
    return Instance(sandbox, [endless_port(sandbox, traffic)], *options)


def listed(instance, name="action"):
    return column(parse_rows(instance.ctl("list").stdout), name)


def change(instance, command, actions, status=0):
    name = instance.sandbox.write("change.csv", flows_text(actions))
    return instance.ctl("--json", command, name, status=status)


def test_load_adds_and_updates_and_unload_deletes(sandbox, table):
    instance = start(sandbox, table, sandbox.flows({WEB: "pass", PING: "pass"}))
    before = instance.wait_for_more("hits")["hits"]
    result = change(instance, "load", {WEB: "drop,new", DNS: "drop"})
    assert json.loads(result.stdout) == {"added": 1, "removed": 0, "flows": 3}
    assert listed(instance) == {WEB: "drop", DNS: "drop", PING: "pass"}
    assert instance.get(WEB)["label"] == "new" and instance.get(WEB)["packets"] >= before

    result = change(instance, "unload", {WEB: "", STRANGER: ""})
    assert json.loads(result.stdout) == {"added": 0, "removed": 1, "flows": 2}
    hits = instance.stats()["hits"]
    instance.stop()
    assert [pick(row, "packets", "action", "reason") for row in sandbox.records()] == [
        (str(hits), "drop", "deleted")]


def test_a_file_comes_from_stdin_or_by_path(sandbox):
    instance = start(sandbox)
    sandbox.run(CTL, "load", "-", feed=flows_text({DNS: "drop"}).encode())
    path = sandbox / sandbox.write("by-path.csv", flows_text({PING: "pass"}))
    assert instance.request(command="load", path=str(path))["changes"]["added"] == 1
    assert listed(instance) == {DNS: "drop", PING: "pass"}
    assert "regular file" in instance.request(command="load", path=str(sandbox.directory))["error"]
    assert "missing.csv" in instance.ctl("load", "missing.csv", status=1).stderr


@pytest.mark.parametrize("command", ["load", "unload", "replace"])
def test_a_bad_last_line_changes_nothing(sandbox, command):
    instance = start(sandbox, sandbox.flows({WEB: "drop", PING: "pass"}))
    result = change(instance, command, {WEB: "pass", DNS: "pass", STRANGER: "dorp"}, status=1)
    assert "change.csv:4: action 'dorp'" in result.stderr and "nothing was changed" in result.stderr
    assert listed(instance) == {WEB: "drop", PING: "pass"}


def test_only_the_resulting_set_has_to_fit(sandbox, table):
    flows = numbered_flows(20000)
    old, new = (dict.fromkeys(part, "pass") for part in (flows[:10000], flows[10000:]))
    instance = start(sandbox, table, sandbox.flows(old), "--max-flows=10000")
    change(instance, "replace", new)
    assert listed(instance) == new
    assert "nothing was changed" in change(instance, "load", {WEB: "drop"}, status=1).stderr
    assert listed(instance) == new
    assert pick(instance.stats(), "hits", "flows") == (0, 10000)


def test_a_load_displaces_learned_flows_at_the_limit(sandbox, table):
    instance = start(sandbox, table, "--learn", "--max-flows=2")
    wait_until(lambda: instance.stats()["flows"] == 2)
    change(instance, "load", {DNS: "drop", PING: "drop"})
    assert listed(instance) == {DNS: "drop", PING: "drop"}


def test_reload_keeps_what_commands_added_and_replace_does_not(sandbox):
    instance = start(sandbox, sandbox.flows({WEB: "pass", DNS: "pass", PING: "pass"}))
    instance.ctl("add", *WEB, "drop")
    instance.ctl("add", *STRANGER, "drop")
    instance.ctl("del", *DNS)
    sandbox.flows({WEB: "pass", DNS: "drop,back"})
    instance.ctl("reload")
    assert listed(instance) == {WEB: "drop", STRANGER: "drop", DNS: "drop"}
    assert instance.get(DNS)["label"] == "back"
    change(instance, "replace", {WEB: "pass"})
    assert listed(instance) == {WEB: "pass"}


def test_reload_leaves_a_running_ttl_alone_and_brings_back_an_expired_row(sandbox):
    def write(web_ttl, dns_ttl):
        return sandbox.write("flows.csv", "proto,src,sport,dst,dport,ttl\n"
                                          f"{WEB},{web_ttl}\n{DNS},{dns_ttl}\n")

    instance = start(sandbox, "--flows", write(500, 1))
    wait_until(lambda: instance.stats()["expired"] == 1)
    write(9000, 9000)
    instance.ctl("reload")
    assert 0 < instance.get(WEB)["ttl"] <= 500 < instance.get(DNS)["ttl"]


@pytest.mark.parametrize("by_signal", [False, True])
def test_learned_flows_are_judged_again(sandbox, by_signal):
    sandbox.write("rules.csv", RULES_HEADER + "tcp,,,,443,pass,old\n")
    sandbox.write("feed.txt", "# nobody yet\n")
    instance = start(sandbox, "--learn", "--rules=rules.csv", "--blocklist=feed.txt")
    wait_until(lambda: instance.stats()["flows"] == 2)
    misses = instance.wait_for_more("hits")["misses"]

    sandbox.write("rules.csv", RULES_HEADER + "tcp,,,,443,forward:0,new\n")
    sandbox.write("feed.txt", STRANGER.src + "\n")
    if by_signal:
        instance.process.send_signal(signal.SIGHUP)
    else:
        instance.ctl("reload")
    wait_until(lambda: listed(instance, "label") == {WEB: "new", STRANGER: ""})
    assert listed(instance) == {WEB: "forward:0", STRANGER: "drop"}
    assert pick(instance.wait_for_more("dropped"), "misses", "learned") == (misses, 2)


def test_a_learned_flow_with_both_ports_zero_keeps_its_rule(sandbox):
    flow = STRANGER._replace(sport=0, dport=0)
    for _ in ("at first", "after a restart"):
        instance = start(sandbox, "--learn", "--state=state", sandbox.rules("udp,,,,0,drop"),
                         traffic=[flow])
        instance.wait_for_more("hits")
        instance.ctl("reload")
        assert instance.wait_for_more("hits")["passed"] == 0
        instance.stop()


@pytest.mark.parametrize("feed, complaint", [("", "is empty"), ("300.1.1.1\n", "feed.txt:1")])
def test_one_bad_file_holds_back_the_whole_reload(sandbox, feed, complaint):
    sandbox.write("feed.txt", STRANGER.src + "\n")
    instance = start(sandbox, sandbox.flows({WEB: "drop"}), "--blocklist=feed.txt")
    sandbox.flows({WEB: "pass"})
    sandbox.write("feed.txt", feed)
    assert complaint in instance.ctl("reload", status=1).stderr
    assert instance.wait_for_more("dropped")["passed"] == 0

    instance.process.send_signal(signal.SIGHUP)
    wait_until(lambda: complaint.encode() in instance.process.stderr.readline())
    assert instance.wait_for_more("dropped")["passed"] == 0


def test_a_client_that_leaves_does_not_stop_its_command(sandbox):
    instance = start(sandbox)
    path = sandbox / sandbox.write("many.csv",
                                   flows_text(dict.fromkeys(numbered_flows(5000), "pass")))
    with instance.connect() as connection:
        connection.sendall(json.dumps({"command": "load", "path": str(path)}).encode() + b"\n")
    wait_until(lambda: instance.ctl("list").stdout.count("\n") == 1 + 5000)


def test_a_load_at_the_limit_spares_the_learned_flows_that_it_lists(sandbox, table):
    flows = numbered_flows(150)
    vdev = "net_pcap0,rx_pcap=" + sandbox.capture([flow.frame() for flow in flows[:100]])
    instance = Instance(sandbox, [vdev], table, "--learn", "--max-flows=100")
    wait_until(lambda: instance.stats()["packets"] == 100)
    change(instance, "load", dict.fromkeys(flows[:50] + flows[100:], "drop"))
    assert listed(instance, "packets") == {**dict.fromkeys(flows[:50], 1),
                                           **dict.fromkeys(flows[100:], 0)}


def test_a_load_keeps_what_its_file_does_not_give(sandbox):
    instance = start(sandbox)
    instance.ctl("add", *WEB, "drop", "--label=kept", "--ttl=500")
    change(instance, "load", {WEB: ""})
    flow = instance.get(WEB)
    assert pick(flow, "action", "label") == ("drop", "kept") and flow["ttl"] > 0


def test_commands_during_a_replace_come_before_it_or_after(sandbox):
    flows = numbered_flows(80000)
    old, new = dict.fromkeys(flows[:40000], "pass"), dict.fromkeys(flows[39999:], "drop")
    shared, newcomer = flows[39999], flows[40000]
    instance = start(sandbox, sandbox.flows(old), "--max-flows=40002")
    replacing = sandbox.start(CTL, "replace", sandbox.write("new.csv", flows_text(new)))
    deleted = False
    while not (replacing.poll() is not None and deleted):
        assert instance.request(command="add", label="x", **shared._asdict())["ok"]
        assert instance.request(command="add", action="pass", **PING._asdict())["ok"]
        assert instance.request(command="stats")["stats"]["flows"] <= 40002
        instance.request(command="del", **PING._asdict())
        deleted |= instance.request(command="del", **newcomer._asdict())["ok"]
    sandbox.finish(replacing)
    assert instance.get(shared)["action"] == "drop"
    instance.ctl("get", *newcomer, status=1)


def test_an_add_with_no_action_is_refused_where_it_lifts_a_rule(sandbox):
    instance = start(sandbox, sandbox.rules("udp,any,any,any,any,drop"))
    assert "outranks the rule" in instance.ctl("add", *DNS, status=1).stderr
    instance.ctl("add", *DNS, "pass")
    assert instance.ctl("add", *DNS, "--label", "keeps its action").stderr == ""
    assert instance.ctl("add", *WEB).stderr == ""


@pytest.mark.parametrize("command", ["load", "replace"])
def test_an_action_and_a_ttl_for_rows_that_give_none(sandbox, command):
    instance = Instance(sandbox, ["net_null0,no-rx=1"], sandbox.rules("tcp,any,any,any,any,drop,"))
    instance.ctl("add", *WEB, "pass")
    sandbox.write("bare.csv", f"proto,src,sport,dst,dport\n{WEB}\n")
    sandbox.write("full.csv", f"proto,src,sport,dst,dport,action,ttl\n{WEB},,\n{DNS},pass,0\n")
    for name in "bare.csv", "full.csv":
        assert instance.ctl(command, name, "--action=drop", "--ttl=1h").stderr == ""
        flow = instance.get(WEB)
        assert flow["action"] == "drop" and 3000 < flow["ttl"] <= 3600
    assert [instance.get(DNS)[name] for name in ("action", "ttl")] == ["pass", 0]
    for option in "--action=forward:9", "--ttl=soon":
        assert option.partition("=")[2] in instance.ctl(command, "full.csv", option,
                                                        status=1).stderr
    assert instance.get(WEB)["action"] == "drop"
