# SPDX-License-Identifier: BSD-3-Clause
"""--state and `save`: what comes back after a restart, what is refused, and what a kill leaves."""
import fcntl
import hashlib
import random
import resource
import signal
import struct
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from support.captures import at
from support.file_ports import file_ports, sent
from support.instance import Instance, endless_port
from support.packets import DNS, PING, STRANGER, SYN, WEB, ethernet, numbered_flows
from support.programs import Sandbox, assert_one_message, ports_command, wait_until
from support.scripts import steps
from support.tables import column, flow_of, pick

STATE = "--state=state"
QUIET_PORTS = ["net_null0,no-rx=1", "net_null1,no-rx=1"]
# Every release must open this file. Never make it anew: add one for each new version.
VERSION_1 = (Path(__file__).parents[1] / "data/version-1.state").read_bytes()
VERSION_2 = (Path(__file__).parents[1] / "data/version-2.state").read_bytes()
VERSION_3 = (Path(__file__).parents[1] / "data/version-3.state").read_bytes()
VERSION_3_STATEFUL = (Path(__file__).parents[1] / "data/version-3-stateful.state").read_bytes()
KEY_OPTIONS = ["--bidirectional", "--decap=vxlan:8472,gre", "--zone=vlan", "--icmp-types"]


def listed(instance):
    *lines, _ = instance.exchange(b'{"command":"list"}\n')
    return {flow_of(line["flow"]): line["flow"] for line in lines}


def on_files(sandbox, frames, *options):
    """An instance that has classified the frames, on their own clock, and goes on running."""
    instance = Instance(sandbox, file_ports(sandbox, frames), STATE, *options)
    wait_until(lambda: instance.stats()["packets"] == len(frames))
    return instance


def run_without_records(sandbox, frames, *options):
    sandbox.run(*ports_command(file_ports(sandbox, frames), "--exit-on-eof", STATE, *options))


def recorded(sandbox, name="packets"):
    totals = Counter()
    for row in sandbox.records():
        totals[flow_of(row)] += int(row[name])
    return totals


def state_files(sandbox):
    return sorted(path.name for path in sandbox.directory.glob("state*"))


def sealed(content):
    return content + hashlib.sha256(content).digest()


def pretend_downtime(sandbox, seconds):
    """Moves the first flow's expiry back. That flow is IPv4, `drop` and unlabelled."""
    content = bytearray((sandbox / "state").read_bytes())
    head, entries, expiry = 45, 69, 91
    (moment,) = struct.unpack_from("!Q", content, expiry)
    struct.pack_into("!Q", content, expiry, moment - seconds * 10**6)
    (save_id,) = struct.unpack_from("!Q", content, 25)
    struct.pack_into("!I", content, head + 16, zlib.crc32(content[entries:-24]))
    struct.pack_into("!I", content, head + 20,
                     zlib.crc32(content[head:head + 20], (save_id + head) % 2**32))
    sandbox.write("state", bytes(content))


def assert_refused(sandbox, content, options, *words):
    sandbox.write("state", content)
    assert_one_message(sandbox.run(*ports_command(QUIET_PORTS[:1], STATE, *options), status=1),
                       *words)
    assert (sandbox / "state").read_bytes() == content
    assert state_files(sandbox) == ["state"]


@pytest.mark.parametrize("directions", [(), ("--bidirectional",)])
def test_a_restart_shows_the_same_flows(sandbox, table, directions):
    options = table, *directions, "--learn", sandbox.flows({WEB.reversed(): "drop,from a file"})
    frames = [WEB.frame(flags=SYN), WEB.frame(), WEB.reversed().frame(), DNS.frame(payload=9)]
    instance = on_files(sandbox, frames, *options)
    instance.ctl("add", *PING, "cutoff:3/forward:0", "--label", "é" * 127 + "\n")
    before = listed(instance)
    instance.stop()
    assert (sandbox / "state").stat().st_mode & 0o777 == 0o600
    assert listed(on_files(sandbox, [], *options)) == before


def test_starting_is_a_reload(sandbox, table):
    instance = on_files(sandbox, [WEB.frame(), STRANGER.frame()], table, "--learn",
                        sandbox.flows({WEB: "pass", DNS: "pass"}))
    instance.ctl("add", *PING, "drop")
    instance.stop()
    flows = listed(on_files(sandbox, [], table, "--learn", "--default-action=drop",
                            sandbox.flows({WEB: "drop", PING: "pass"})))
    assert {flow: pick(row, "action", "packets", "origin") for flow, row in flows.items()} == {
        WEB: ("drop", 1, "configured"), PING: ("drop", 0, "configured"),
        STRANGER: ("drop", 1, "learned")}


def test_a_restart_judges_by_the_length_of_the_first_packet(sandbox):
    rules = sandbox.write("r.csv", "proto,src,sport,dst,dport,length,action\n"
                                   "any,any,any,any,any,100-199,drop\n")
    options = "--learn", f"--rules={rules}"
    on_files(sandbox, [WEB.frame(payload=100), WEB.frame(payload=900)], *options).stop()
    assert listed(on_files(sandbox, [], *options))[WEB]["action"] == "drop"


@pytest.mark.parametrize("workers", [1, 2])
def test_live_records_add_up_across_restarts(sandbox, workers):
    port = endless_port(sandbox, [WEB, DNS], queues=workers)
    options = STATE, sandbox.flows({WEB: "drop", DNS: "drop"})
    packets = 0
    for _ in range(3):
        instance = Instance(sandbox, [port], *options, workers=workers)
        instance.wait_for_more("hits")
        instance.ctl("save")
        instance.stop()
        packets += sandbox.summary()["packets"]
    flows = listed(Instance(sandbox, QUIET_PORTS, *options))
    assert recorded(sandbox) == {flow: row["packets"] for flow, row in flows.items()}
    assert sum(recorded(sandbox).values()) == packets


def test_live_times_are_calendar_times(sandbox):
    flows = sandbox.flows({WEB: "drop"})
    instance = Instance(sandbox, [endless_port(sandbox, [WEB])], STATE, flows)
    instance.wait_for_more("hits")
    instance.stop()
    (record,) = sandbox.records()
    restored = on_files(sandbox, [], flows).get(WEB)
    assert pick(restored, "first", "last") == pick(record, "first", "last")


def test_a_cutoff_goes_on_where_it_was(sandbox):
    for expected in 2, 1, 0:
        sandbox.run_ports(file_ports(sandbox, [WEB.frame()] * 2), STATE,
                          sandbox.flows({WEB: "cutoff:3"}))
        assert len(sent(sandbox, 1)[0]) == expected
    assert [row["packets"] for row in sandbox.records()] == ["2", "2", "2"]


def test_unexported_counts_get_their_timeouts(sandbox):
    run_without_records(sandbox, [at(0, WEB.frame()), at(0, DNS.frame()), at(0, PING.frame())],
                        "--learn", sandbox.flows({WEB: "pass", PING: "pass"}))
    sandbox.run_ports(file_ports(sandbox, [at(1, STRANGER.frame()), at(400, STRANGER.frame())]),
                      STATE, sandbox.flows({WEB: "pass"}))
    assert column(sandbox.records(), "reason") == {WEB: "active", DNS: "idle", PING: "deleted"}
    assert recorded(sandbox) == {WEB: 1, DNS: 1, PING: 1}


def test_timeouts_that_passed_fall_due_on_live_ports(sandbox):
    flows = sandbox.flows({WEB: "pass"})
    run_without_records(sandbox, [WEB.frame(), DNS.frame()], "--learn", flows)
    Instance(sandbox, QUIET_PORTS, STATE, flows, "--learn", "--idle-timeout=1",
             "--active-timeout=1")
    wait_until(lambda: len(sandbox.records()) == 2)
    assert column(sandbox.records(), "reason") == {WEB: "active", DNS: "idle"}


def test_downtime_counts_against_a_ttl(sandbox):
    flows = "--flows=" + sandbox.write("flows.csv", "proto,src,sport,dst,dport,action,ttl\n"
                                                    f"{WEB},drop,10000\n")
    run_without_records(sandbox, [WEB.frame()], flows)
    pretend_downtime(sandbox, 4000)
    instance = Instance(sandbox, QUIET_PORTS, STATE, flows)
    assert 5000 < instance.get(WEB)["ttl"] <= 6000
    instance.stop(signal.SIGKILL, -signal.SIGKILL)
    (sandbox / "records.csv").unlink()

    pretend_downtime(sandbox, 7000)
    instance = Instance(sandbox, QUIET_PORTS, STATE, flows)
    brought_back = instance.get(WEB)
    assert brought_back["packets"] == 0 and brought_back["ttl"] > 9000
    instance.stop()
    assert column(sandbox.records(), "reason") == {WEB: "ttl"}


def test_version_1_opens(sandbox, table):
    sandbox.write("state", VERSION_1)
    instance = on_files(sandbox, [], table, "--bidirectional", "--learn",
                        sandbox.flows({WEB.reversed(): "cutoff:3,from a file"}))
    flows = listed(instance)
    shown = "action", "label", "origin", "packets", "bytes", "rev_packets", "rev_bytes"
    assert {flow: pick(row, *shown) for flow, row in flows.items()} == {
        WEB.reversed(): ("cutoff:3", "from a file", "configured", 1, 140, 3, 120),
        DNS: ("cutoff:7/forward:0", "Zürich, \"DNS\"", "configured", 1, 57, 0, 0),
        PING: ("drop", "", "configured", 0, 0, 0, 0),
        STRANGER: ("pass", "", "learned", 1, 28, 0, 0)}
    assert pick(flows[WEB.reversed()], "first", "last", "tcp_flags") == (
        "2023-11-14T22:13:20.000000Z", "2023-11-14T22:13:32.000000Z", 0x12)
    assert [flow for flow, row in flows.items() if row["ttl"]] == [PING]
    instance.stop()
    assert recorded(sandbox) == {WEB.reversed(): 0, DNS: 1, STRANGER: 1}
    assert recorded(sandbox, "rev_packets")[WEB.reversed()] == 2


def test_learned_flows_give_way_at_a_lower_limit(sandbox, table):
    learned = numbered_flows(20)
    flows = sandbox.flows({WEB: "pass", DNS: "pass"})
    run_without_records(sandbox, [flow.frame() for flow in (*learned, WEB, DNS)], "--learn", flows)
    instance = on_files(sandbox, [], table, "--learn", flows, "--max-flows=5")
    kept = listed(instance)
    assert len(kept) == 5 and WEB in kept and DNS in kept
    assert_one_message(instance.stop(), "leaving out 17 learned flows")
    assert recorded(sandbox) == dict.fromkeys((*learned, WEB, DNS), 1)


def test_a_port_that_is_gone_matters_only_for_commanded_flows(sandbox):
    Instance(sandbox, QUIET_PORTS, STATE, sandbox.flows({WEB: "forward:1"})).stop()
    instance = Instance(sandbox, QUIET_PORTS[:1], STATE, sandbox.flows({WEB: "drop"}))
    assert instance.get(WEB)["action"] == "drop"
    instance.stop()
    instance = Instance(sandbox, QUIET_PORTS, STATE)
    instance.ctl("add", *WEB, "forward:1")
    instance.stop()
    assert_refused(sandbox, (sandbox / "state").read_bytes(), [], "'forward:1'", "not in use")


REFUSALS = {
    "empty": (b"", [], "cut short"),
    "cut": (VERSION_1[:-1], [], "cut short"),
    "unfinished": (VERSION_3[:-24], [], "cut short"),
    "damaged": (VERSION_1.replace(b"rich", b"rick"), [], "damaged"),
    "miscounted": (sealed(VERSION_1[:-33] + b"\x03"), ["--bidirectional"], "damaged"),
    "newer": (VERSION_1[:11] + b"\x04" + VERSION_1[12:], [], "newer"),
    "foreign": (b"proto,src,sport,dst,dport\n", [], "not a cuckooflow state"),
    "one-way": (VERSION_1, [], "saved with --bidirectional"),
    "too-many": (VERSION_1, ["--bidirectional", "--max-flows=2"], "raise --max-flows"),
    "an-input": (VERSION_1, ["--flows=state"], "same file"),
    "an-output": (VERSION_1, ["--records=./state"], "same file"),
    "the-journal": (VERSION_1, ["--summary=state.journal"], "same file"),
    "the-draft": (VERSION_1, ["--summary=state.saving"], "same file"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refused_state_stays_as_it_is(sandbox, case):
    assert_refused(sandbox, *REFUSALS[case])


@pytest.mark.parametrize("path, words", [("absent/state", "cannot save"), ("-", "names no file"),
                                         (".", "not a cuckooflow state")])
def test_a_bad_place_is_reported_at_the_start(sandbox, path, words):
    assert_one_message(sandbox.run(*ports_command(QUIET_PORTS, "--state", path), status=1), words)


def test_save_needs_a_state_file(sandbox):
    assert_one_message(Instance(sandbox, QUIET_PORTS).ctl("save", status=1), "--state")


def test_a_symbolic_link_is_followed(sandbox):
    (sandbox / "state").symlink_to(sandbox.write("target", VERSION_1))
    Instance(sandbox, QUIET_PORTS, STATE, "--bidirectional").stop()
    assert (sandbox / "state").is_symlink() and (sandbox / "target").read_bytes() != VERSION_1


def test_a_failed_save_leaves_the_old_file(sandbox):
    instance = Instance(sandbox, QUIET_PORTS, STATE,
                        sandbox.flows(dict.fromkeys(numbered_flows(1000), "drop")))
    assert instance.request(command="save")["saved"]["flows"] == 1000
    old = (sandbox / "state").read_bytes()
    with open(sandbox / "state.saving", "w") as draft:
        fcntl.flock(draft, fcntl.LOCK_EX)
        assert_one_message(instance.ctl("save", status=1), "another process")
    resource.prlimit(instance.process.pid, resource.RLIMIT_FSIZE, (10_000, 10_000))
    assert_one_message(instance.ctl("save", status=1), "free some space")
    assert_one_message(instance.stop(status=1), "free some space")
    assert (sandbox / "state").read_bytes() == old
    assert state_files(sandbox) == ["state"]


def kill_round_saves(sandbox, seed, kills):
    """The first and the last flow of the file carry the number of the round that set them."""
    flows = numbered_flows(8000)
    marked = flows[0], flows[-1]
    draw = random.Random(seed)
    sandbox.flows(dict.fromkeys(flows, "drop," + "x" * 255))  # too much for one write
    start = partial(Instance, sandbox, QUIET_PORTS[:1], STATE, "--total-num-mbufs=4096")
    instance = start()
    instance.ctl("load", "flows.csv")
    began = time.monotonic()
    assert instance.request(command="save")["ok"]
    duration = time.monotonic() - began
    for label in map(str, range(kills)):
        for flow in marked:
            assert instance.request(command="add", label=label, **flow._asdict())["ok"]
        with instance.connect() as connection:
            connection.sendall(b'{"command":"save"}\n')
            time.sleep(draw.uniform(0, 1.5 * duration))
            instance.stop(signal.SIGKILL, -signal.SIGKILL)
        instance = start()
        assert [instance.request(command="get", **flow._asdict())["flow"]["label"]
                for flow in marked] == [label, label]
        assert instance.request(command="stats")["stats"]["flows"] == len(flows)
        assert state_files(sandbox) in (["state"], ["state", "state.journal"])


def test_100_kills_during_saves_lose_nothing(sandbox):
    """Several instances take a share each, since a start is mostly waiting for DPDK."""
    def take_share(seed):
        (sandbox / str(seed)).mkdir()
        with closing(Sandbox(sandbox / str(seed))) as own:
            kill_round_saves(own, seed, kills=25)

    with ThreadPoolExecutor() as pool:
        list(pool.map(take_share, range(4)))


def test_times_from_before_the_boot_come_back_on_live_ports(sandbox):
    sandbox.write("old.state", VERSION_1)
    instance = Instance(sandbox, [f"net_ring{port}" for port in range(3)], "--state=old.state",
                        "--bidirectional", "--idle-timeout=0")
    assert instance.get(DNS)["first"].startswith("2023-11-14T22:13:")


def test_version_2_opens_whole(sandbox):
    """It holds a second connection that is one packet short of its cutoff, and a learned ping."""
    sandbox.write("state", VERSION_2)
    frames = [ethernet(WEB.packet(), vlans=[5])] * 2
    instance = on_files(sandbox, frames, *KEY_OPTIONS, "--idle-timeout=0")
    assert pick(instance.stats(), "passed", "dropped") == (1, 1)
    assert {flow: pick(row, "zone", "packets", "rev_packets", "label", "origin")
            for flow, row in listed(instance).items()} == {
        WEB: (5, 6, 1, "Zürich", "configured"), PING._replace(sport=8): (0, 1, 1, "", "learned")}


def test_version_3_opens_whole(sandbox):
    sandbox.write("state", VERSION_3)
    instance = on_files(sandbox, [], *KEY_OPTIONS, "--idle-timeout=0")
    assert {flow: pick(row, "zone", "packets", "label") for flow, row in listed(instance).items()
            } == {WEB: (5, 4, "Zürich"), PING._replace(sport=8): (0, 1, "")}
    assert instance.ctl("bans").stdout.split()[1:] == [
        "203.0.113.7,ssh,0", "203.0.113.7,mail,0", "2001:db8::/32,,0"]


def test_version_3_keeps_where_connections_hold(sandbox):
    sandbox.write("state", VERSION_3_STATEFUL)
    frames = [step.frame for step in steps("< A 1 1, < A 1 1 vlan=5, < pong 8, < pong 7")]
    stats = on_files(sandbox, frames, "--stateful", "--default-action=drop",
                     sandbox.rules("any,192.0.2.1,any,any,any,pass")).stats()
    assert pick(stats, "flows", "hits", "passed", "invalid") == (2, 2, 2, 1)


@pytest.mark.parametrize("option", KEY_OPTIONS[1:])
def test_other_key_options_are_refused_by_name(sandbox, option):
    name = option.partition("=")[0]
    assert_refused(sandbox, VERSION_2, [other for other in KEY_OPTIONS if other != option],
                   f"saved with {name}")
    assert_refused(sandbox, VERSION_1, ["--bidirectional", option], f"saved without {name}")
