# SPDX-License-Identifier: BSD-3-Clause
"""How a run tells of floods, and how real clients fare in one."""
import contextlib
import ipaddress
import json
import random
import re
import shutil
import socket
import struct
import sys

import pytest

from support.captures import at
from support.file_ports import file_ports
from support.instance import Instance
from support.lan import Lan, running
from support.manual import stats, stop
from support.namespace import own_network, transfer, veth_wire
from support.packets import ACK, SYN, TCP, UDP, WEB, Flow, ethernet
from support.programs import DEADLINE, wait_until
from support.tables import pick

VICTIM, VICTIM6 = "10.0.0.2", "fd00::2"
PROTECT = "--protect=10.0.0.0/16", "--protect=fd00::/32", "--flood-threshold=200pps,8Mbps"
# Prints each command's route as ExaBGP's own API has understood it.
EXABGP = """
import sys
from exabgp.configuration.setup import environment
environment.setup("")
from exabgp.configuration.core.format import formated
from exabgp.reactor.api import API
for line in sys.stdin:
    change, = API(None).api_flow(formated(line))
    assert change.nlri.pack()
    print(change.nlri.afi, change.extensive())
"""


def forged(draw, proto, sport, dst, dport, src=None, **details):
    """An IP packet, with a random value for each that is None."""
    anywhere = ipaddress.ip_address("2001:db8::") + draw.getrandbits(96) if ":" in dst else \
        ipaddress.ip_address("100.64.0.0") + draw.getrandbits(22)
    sport, dport = (port or draw.randrange(1024, 65536) for port in (sport, dport))
    return Flow(proto, src or str(anywhere), sport, dst, dport).packet(**details)


def ntp(draw):
    return ethernet(forged(draw, UDP, 123, VICTIM, None, payload=440))


def timed(*kinds):
    """Three seconds with 1,000 frames a second of each kind."""
    draw = random.Random(1)
    return [at(number / 1000, kind(draw)) for number in range(3000) for kind in kinds]


def on_files(sandbox, frames, *options):
    instance = Instance(sandbox, file_ports(sandbox, frames), *PROTECT, *options)
    wait_until(lambda: instance.stats()["packets"] == len(frames))
    return instance


def shown(instance, *words):
    return [json.loads(line) for line in instance.ctl("--json", *words).stdout.splitlines()]


def flooding(send, *kinds):
    draw = random.Random(2)

    def turn(done):
        for kind in kinds * 10:
            send(kind(draw))
        done.wait(0.01)

    return running(turn)


def test_every_view_tells_an_open_incident(sandbox):
    instance = on_files(sandbox, timed(ntp), "--state=state")
    incident, = shown(instance, "incidents")
    assert pick(incident, "id", "target", "end") == (1, VICTIM, None)
    assert (f"  NTP reflection: drop proto=udp sport=123 dst={VICTIM} length=468 (mitigation 1)\n"
            in instance.ctl("incidents").stdout)
    assert pick(*shown(instance, "mitigations"), "incident", "label") == (1, "NTP reflection")
    result = instance.stop()
    for text in result.stderr, result.stdout:
        assert f"incident 1 at {VICTIM} (NTP reflection) began 2023-11-14T22:13:20" in text
    assert on_files(sandbox, [], "--state=state").stats()["mitigations"] == 0


def test_an_incident_gives_an_event_as_it_begins_and_ends(sandbox):
    instance = on_files(sandbox, [*timed(ntp), at(60, WEB.frame())])
    began, ended = (event for event in shown(instance, "events") if event["event"] == "incident")
    assert began["end"] is None and ended["end"] == shown(instance, "incidents")[0]["end"]
    assert instance.ctl("incidents", "--flowspec").stdout == ""
    instance.wait_for_message("has ended")


def test_exabgp_takes_the_routes_and_only_narrow_ones_discard(sandbox):
    pytest.importorskip("exabgp", reason="needs the package python3-exabgp")

    def kind(*fields, **details):
        return lambda draw: ethernet(forged(draw, *fields, **details))

    def two_sources(draw):
        return ethernet(forged(draw, UDP, None, "fd00:0:1::1", draw.choice([53, 5060]),
                               f"2001:db8::{draw.choice('ab')}", payload=draw.randrange(300, 310)))

    def fragment(draw):
        return ethernet(forged(draw, UDP, 389, "10.0.3.1", None, payload=100).replace(
            bytes.fromhex("0000 4011"), bytes.fromhex("2000 4011"), 1))

    instance = on_files(sandbox, timed(
        ntp, kind(UDP, 53, "10.0.1.1", None), kind(TCP, None, "10.0.2.1", 443, flags=ACK), fragment,
        lambda draw: ethernet(forged(draw, draw.randrange(143, 250), None, "10.0.4.1", None)),
        kind(TCP, None, VICTIM6, 80, flags=SYN), two_sources), "--on-flood=report")
    routes = instance.ctl("incidents", "--flowspec").stdout
    understood = sandbox.run(sys.executable, "-c", EXABGP, feed=routes.encode()).stdout
    noise = r"flow destination-ipv\d |extended-community rate-|unknown protocol type "
    assert re.sub(noise, "", understood) == """\
ipv4 10.0.0.2/32 protocol =udp source-port =123 packet-length =468 limit:0
ipv4 10.0.1.1/32 protocol =udp source-port =53 packet-length =28 limit:1000000
ipv4 10.0.2.1/32 protocol =tcp destination-port =443 tcp-flags [ !syn&!rst&ack ] \
packet-length =40 limit:1000000
ipv4 10.0.3.1/32 protocol =udp source-port =389 packet-length =128 \
fragment [ first-fragment is-fragment ] limit:0
ipv4 10.0.4.1/32 protocol [ !=tcp&!=udp&!=icmp&!=58 ] packet-length =28 limit:1000000
ipv6 fd00::2/128/0 next-header =tcp destination-port =80 tcp-flags [ syn&!ack ] \
packet-length =60 limit:1000000
""" + "".join(f"ipv6 fd00:0:1::1/128/0 source-ipv6 2001:db8::{host}/128/0 next-header =udp "
              "destination-port [ =53 =5060 ] packet-length [ >=348&<=357 ] limit:0\n"
              for host in "ab")


def test_two_live_workers_find_the_incident_of_a_replay(sandbox):
    def essence(incident):
        return incident["target"], [pick(vector, "name", "match", "action")
                                    for vector in incident["vectors"]]

    sandbox.replay(sandbox.capture(timed(ntp)), *PROTECT, "--report=report.json")
    replayed = json.loads((sandbox / "report.json").read_text())["incidents"]
    with own_network(), contextlib.closing(veth_wire(0)) as wire:
        instance = Instance(sandbox, ["net_af_packet0,iface=port0"], "--rxq=2", *PROTECT,
                            workers=2)
        with flooding(wire.send, ntp):
            wait_until(lambda: all(instance.telemetry(f"/cuckooflow/worker,{lcore}")["mitigated"]
                                   for lcore in (1, 2)))
        assert list(map(essence, shown(instance, "incidents"))) == list(map(essence, replayed))
        instance.stop()


# home -- NAT at host0
HOME = """
ip netns add home
ip -netns host0 address add 10.0.0.3/24 dev eth0
ip -netns host0 link add lan type veth peer name eth0 netns home
ip -netns host0 link set lan up
ip -netns host0 address add 192.168.0.1/24 dev lan
ip -netns home link set eth0 up
ip -netns home address add 192.168.0.2/24 dev eth0
ip -netns home route add default via 192.168.0.1
ip netns exec host0 sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'
"""
NAT = """ip netns exec host0 nft 'table ip nat { chain out {
    type nat hook postrouting priority 100; ip saddr 192.168.0.2 snat to 10.0.0.3; }; }'"""


def tagging(tag):
    """The frames on the near side have the tag. Not every kernel has VLAN devices to do that."""
    def carry(name, frames):
        if name.startswith("far"):
            return [frame[:12] + tag + frame[12:] for frame in frames]
        return [frame[:12] + frame[12 + len(tag):] for frame in frames
                if frame[12:].startswith(tag)]

    return carry


def resets_sent(lab, host):
    names, counts = [line.split() for line in lab.run(
        f"ip netns exec {host} cat /proc/net/snmp").stdout.splitlines() if line.startswith("Tcp:")]
    return int(counts[names.index("OutRsts")])


def connect(lab, host, server):
    family = socket.AF_INET6 if ":" in server else socket.AF_INET
    with lab.inside("host1"):
        listener = socket.create_server((server, 80), family=family)
    with listener, lab.inside(host), socket.create_connection((server, 80), DEADLINE) as client:
        listener.settimeout(DEADLINE)
        with listener.accept()[0] as accepted:
            assert transfer(client, accepted, b"hello") == b"hello"


@pytest.mark.skipif(not shutil.which("nft"), reason="needs nft, from nftables")
@pytest.mark.parametrize("tag", [b"", struct.pack("!HH", 0x8100, 5)], ids=["untagged", "VLAN"])
def test_real_clients_answer_the_challenge_in_a_flood_of_forged_syns(checkout, tag):
    def syn(victim):
        """As long as those of Linux, so that nothing tells them apart."""
        def frame(draw):
            plain = ethernet(forged(draw, TCP, None, victim, 80, flags=SYN, payload=20))
            return plain[:12] + tag + plain[12:]
        return frame

    lab = Lan(checkout)
    lab.run(HOME + NAT)
    process = lab.start_instance(*PROTECT)
    with lab.links(tagging(tag)) as wires, \
            flooding(wires["near0"].send, syn(VICTIM), syn(VICTIM6)):
        wait_until(lambda: stats(checkout)["mitigations"] >= 2)
        for host, server in ("home", VICTIM), ("host0", VICTIM), ("host0", VICTIM6):
            before = resets_sent(lab, host)
            connect(lab, host, server)
            assert resets_sent(lab, host) > before
    assert stats(checkout)["challenged"] > 3
    stop(checkout, process)
