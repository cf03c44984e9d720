# SPDX-License-Identifier: BSD-3-Clause
"""export-state and import-state."""
import contextlib
import json
import random
import signal
import struct

import pytest

from support.instance import Instance
from support.manual import once_serving, shell_blocks
from support.namespace import Lab, own_network, transfer, veth_wire
from support.packets import DNS, STRANGER, WEB, numbered_flows
from support.programs import CTL, assert_one_message, wait_until
from support.tables import flow_of, pick

QUIET_PORT = "net_null0,no-rx=1"
HOST = "203.0.113.7"


def start(sandbox, name, *options, port=QUIET_PORT, **how):
    return Instance(sandbox, [port], *options, f"--records={name}.csv", f"--summary={name}.json",
                    prefix=name, **how)


def playing(sandbox, flows):
    return f"net_pcap0,rx_pcap={sandbox.capture([flow.frame() for flow in flows])},infinite_rx=1"


def quiet_active(sandbox, learned):
    """One that has learned these flows, and gets no more packets."""
    options = "--learn", "--idle-timeout=1h", "--state=learned"
    learner = start(sandbox, "active", *options, port=playing(sandbox, learned))
    wait_until(lambda: learner.stats()["flows"] == len(learned))
    learner.stop()
    return start(sandbox, "active", *options)


def follow(sandbox):
    sender = sandbox.start(CTL, "-f", "active", "export-state", "--follow")
    return sender, sandbox.start(CTL, "-f", "standby", "import-state", stdin=sender.stdout)


def exported(sandbox):
    with open(sandbox / "stream", "wb") as out:
        sandbox.run(CTL, "-f", "active", "export-state", stdout=out)
    return (sandbox / "stream").read_bytes()


def rows(instance, command, kind):
    return [line[kind] for line in instance.exchange(b'{"command":"%b"}\n' % command)[:-1]]


def flows(instance):
    return {flow_of(flow): pick(flow, "action", "label", "origin")
            for flow in rows(instance, b"list", "flow")}


def state(instance):
    bans = rows(instance, b"bans", "ban")
    return flows(instance), {pick(ban, "address", "label") for ban in bans}


def test_an_export_is_a_state_file_and_merges(sandbox):
    learned = numbered_flows(1100)
    active = quiet_active(sandbox, learned)
    active.ctl("add", *DNS, "drop", "--label=théirs", "--ttl=1h")
    active.ctl("ban", HOST)
    stream = exported(sandbox)
    assert state(start(sandbox, "restarted", "--learn", "--idle-timeout=1h",
                       "--state=stream")) == state(active)

    standby = start(sandbox, "standby", "--learn", "--idle-timeout=1h", workers=2)
    standby.ctl("add", *STRANGER, "drop")
    for _ in range(2):
        sandbox.run(CTL, "-f", "standby", "import-state", feed=stream)
    standby.ctl("del", *STRANGER)
    assert state(standby) == state(active)
    assert standby.get(learned[0])["packets"] == active.get(learned[0])["packets"] > 0


def test_every_command_reaches_the_standby_and_its_journal(sandbox):
    learned = numbered_flows(1000)
    active = quiet_active(sandbox, learned)
    options = "--learn", "--idle-timeout=1h", "--state=state"
    standby = start(sandbox, "standby", *options, workers=2)
    sender, receiver = follow(sandbox)
    sandbox.flows({WEB: "drop", learned[0]: "drop"}, "first.csv")
    sandbox.flows({WEB: "pass", STRANGER: "drop"}, "second.csv")
    for command in [("ban", HOST, "--label=a"), ("ban", HOST, "--label=b"), ("add", *DNS, "drop"),
                    ("unban", HOST, "--label=a"), ("add", *DNS, "--label=new"), ("del", *DNS),
                    ("del", *learned[1]), ("load", "first.csv"), ("replace", "second.csv"),
                    ("unload", "first.csv"), ("flush", "--net=0.0.0.0/0"), ("flush", "--net=::/0")]:
        active.ctl(*command)
        wait_until(lambda: state(standby) == state(active))
    expected = state(active)
    active.stop()
    sandbox.finish(receiver)
    assert sender.wait() == 0
    standby.stop(signal.SIGKILL, -signal.SIGKILL)
    restarted = state(start(sandbox, "standby", *options))
    assert (restarted[0][STRANGER], restarted[1]) == (expected[0][STRANGER], expected[1])


def test_a_busy_flow_is_sent_again_and_again_and_makes_no_record(sandbox):
    active = start(sandbox, "active", "--learn", "--idle-timeout=1",
                   port=playing(sandbox, [DNS]))
    standby = start(sandbox, "standby", "--learn", "--idle-timeout=1h")
    follow(sandbox)
    wait_until(lambda: DNS in flows(standby))
    for _ in range(3):
        counted = active.get(DNS)["packets"]
        wait_until(lambda: standby.request(command="get", **DNS._asdict())
                   .get("flow", {}).get("packets", 0) > counted)
    standby.stop()
    assert json.loads((sandbox / "standby.json").read_text())["records"] == 0


def test_a_flow_that_times_out_ends_on_the_standby_too(sandbox):
    with own_network(), contextlib.closing(veth_wire(0)) as wire:
        start(sandbox, "active", "--learn", "--idle-timeout=1", port="net_af_packet0,iface=port0")
        standby = start(sandbox, "standby", "--learn", "--idle-timeout=1h")
        follow(sandbox)
        wait_until(lambda: wire.send(DNS.frame()) or flows(standby))
        wait_until(lambda: not flows(standby))


def test_an_imported_connection_counts_once_toward_its_sources_limit(sandbox):
    rules = sandbox.write("rules.csv", "proto,action,max_src_conns\nudp,pass,2\n")
    options = "--stateful", f"--rules={rules}"
    active = start(sandbox, "active", *options, port=playing(sandbox, [DNS]))
    wait_until(lambda: flows(active))
    stream = exported(sandbox)
    with own_network(), contextlib.closing(veth_wire(0)) as wire:
        standby = start(sandbox, "standby", *options, port="net_af_packet0,iface=port0")
        for _ in range(3):
            sandbox.run(CTL, "-f", "standby", "import-state", feed=stream)
        for port in 1, 2, 3:
            wire.send(DNS._replace(sport=port).frame())
        wait_until(lambda: standby.stats()["packets"] == 3)
        assert pick(standby.stats(), "flows", "rate_limited") == (2, 2)


def test_a_stream_that_does_not_fit_is_refused(sandbox):
    active = start(sandbox, "active", "--learn", port=playing(sandbox, [DNS]))
    wait_until(lambda: flows(active))
    stream = exported(sandbox)
    start(sandbox, "zoned", "--learn", "--zone=vlan")
    start(sandbox, "plain")
    standby = start(sandbox, "standby", "--learn")

    def refuses(name, feed, words):
        assert_one_message(sandbox.run(CTL, "-f", name, "import-state", feed=feed, status=1), words)

    refuses("zoned", stream, "without --zone")
    refuses("plain", stream, "learns none")
    refuses("standby", b"", "cut short")
    refuses("standby", b"proto,src,sport\n", "not from export-state")
    refuses("standby", stream[:8] + struct.pack(">I", 99) + stream[12:], "newer")
    refuses("standby", stream[:-30] + bytes([stream[-30] ^ 1]) + stream[-29:], "damaged")
    assert not flows(standby)
    refuses("standby", stream[:-1], "cut short")
    assert "no socket" in standby.request(command="import-state")["error"]


def test_a_reader_that_stands_still_is_cut_off_and_holds_nothing_up(sandbox):
    active = start(sandbox, "active")
    stuck = sandbox.start(CTL, "-f", "active", "export-state", "--follow")
    assert stuck.stdout.read(8) == b"CKFSTATE"
    hosts = [f"10.0.{number // 250}.{number % 250}" for number in range(1000)]
    request = {"command": "ban", "address": hosts, "label": "x" * 255}
    for _ in range(280):
        assert active.request(**request)["ok"]
    assert_one_message(sandbox.finish(stuck, 1), "cut off")


@pytest.fixture
def lab(checkout):
    made = Lab(checkout)
    made.run(shell_blocks("docs/firewall.md", "Make two hosts")[0])
    # Each host's wire ends in a bridge, to which either firewall can be plugged.
    for n in 0, 1:
        made.run(f"ip link add bridge{n} up type bridge; ip link set veth{n} master bridge{n}")
        for name in "active", "standby":
            made.run(f"ip link add {name}{n} up type veth peer name to-{name}{n};"
                     f"ip link set to-{name}{n} up")
    return made


def test_an_inbound_transfer_outlives_the_active_instance(checkout, lab):
    def firewall(name):
        return once_serving(checkout, lab.start(
            f"cuckooflow --no-huge --no-pci -m 256 --file-prefix {name} "
            f"--vdev net_af_packet0,iface={name}0 --vdev net_af_packet1,iface={name}1 -- "
            f"--stateful --default-action drop {rules}"), "-f", name)

    def plug(name):
        lab.run(";".join(f"ip link set to-{name}{n} master bridge{n}" for n in (0, 1)))

    def connections(name):
        return checkout.run(CTL, "-f", name, "list").stdout.count("established")

    # Only a SYN opens, from either side, so the standby cannot pick the connection up by itself.
    rules = "--rules=" + checkout.write("syn.csv", "proto,tcp_flags,action\ntcp,S/SA,pass\n")
    active = firewall("active")
    firewall("standby")
    plug("active")
    follow(checkout)
    data = random.Random(1).randbytes(1 << 20)
    with lab.socket("host0", "10.0.0.1") as listener, lab.socket("host1", "10.0.0.2") as client:
        listener.listen()
        client.connect(listener.getsockname())
        with listener.accept()[0] as server:
            assert transfer(client, server, data) == data
            wait_until(lambda: connections("standby"))
            active.kill()
            active.wait()
            client.sendall(b"lost at first")
            lab.run("ip link del active0; ip link del active1")
            plug("standby")
            assert server.recv(100) == b"lost at first"
            assert transfer(client, server, data) == data
    wait_until(lambda: not connections("standby"))
