# SPDX-License-Identifier: BSD-3-Clause
"""--decap: everything that works on a flow works on the one inside, and no block is evaded."""
import pytest

from support.captures import at, read_frames
from support.file_ports import file_ports, sent
from support.instance import Instance
from support.packets import ARP_FRAME, DNS, MAC_ADDRESSES, WEB, ethernet, numbered_flows
from support.programs import CUCKOOFLOW, assert_one_message, wait_until
from support.tables import column, pick
from support.tunnels import (FAR, GRE, NEAR, TUNNELS, Flow, fragmented, over_udp, vxlan, wrapped)

IPV6_ENDS = {"src": "2001:db8:f::1", "dst": "2001:db8:f::2"}
FAMILIES = pytest.mark.parametrize("ends", [{}, IPV6_ENDS], ids=["ipv4", "ipv6"])


def replay(sandbox, frames, *options):
    result = sandbox.replay(sandbox.capture(frames), "--learn", *options)
    return result, sandbox.summary()


@FAMILIES
def test_a_tunnel_gives_the_records_of_its_contents_and_is_sent_as_it_came(sandbox, ends):
    inner = [flow.frame(payload=30) for flow in (WEB, DNS) for _ in TUNNELS]
    replay(sandbox, inner)
    plain = sandbox.records()
    frames = [wrapped(kind, frame, **ends) for kind, frame in zip([*TUNNELS] * 2, inner)]
    _, stats = replay(sandbox, frames, "--decap=all", "--write=out.pcap")
    assert sandbox.records() == plain
    assert pick(stats, "tunnels_opened", "tunnels_shut") == (len(frames), 0)
    assert read_frames(sandbox / "out.pcap") == frames


@pytest.mark.parametrize("kind", TUNNELS)
def test_only_the_named_tunnels_are_opened_and_the_others_are_suggested(sandbox, kind):
    result, stats = replay(sandbox, [wrapped(each, WEB.frame()) for each in TUNNELS],
                           "--decap", ",".join(each for each in TUNNELS if each != kind))
    assert stats["tunnels_opened"] == len(TUNNELS) - 1
    assert_one_message(result, "1 packet ", "--decap vxlan,geneve,gtpu,gre,erspan,ipip")


def test_the_suggestion_opens_them(sandbox):
    frames = [wrapped("erspan", wrapped("vxlan", WEB.frame(), port=8472))]
    result, _ = replay(sandbox, frames)
    suggestion = result.stderr.split()[-1]
    assert suggestion == "vxlan:8472,erspan"
    result, _ = replay(sandbox, frames, "--decap", suggestion)
    assert (column(sandbox.records(), "packets"), result.stderr) == ({WEB: 1}, "")
    assert replay(sandbox, frames + [DNS.frame()] * 30)[0].stderr == ""


def test_a_tunnel_with_no_ip_inside_keeps_its_own_flow(sandbox):
    _, stats = replay(sandbox, [wrapped("vxlan", ARP_FRAME)], "--decap=vxlan")
    assert column(sandbox.records(), "packets") == {over_udp(4789): 1}
    assert pick(stats, "tunnels_opened", "tunnels_shut") == (0, 1)


def test_too_many_tags_inside_do_not_hide_a_packet(sandbox):
    frame = wrapped("vxlan", ethernet(WEB.packet(), vlans=[1] * 17))
    assert replay(sandbox, [frame], "--decap=vxlan")[1]["malformed"] == 1


@FAMILIES
@pytest.mark.parametrize("options", [(), ("--blocklist=unrelated",)], ids=["open", "guarded"])
def test_fragments_add_up_to_the_inner_length(sandbox, ends, options):
    sandbox.write("unrelated", "192.0.2.99\n")
    outer = fragmented(vxlan(WEB.frame(payload=900), **ends), 256)
    both = (piece for part in fragmented(DNS.packet(payload=700), 400)
            for piece in fragmented(vxlan(ethernet(part), **ends), 256, ident=len(part)))
    _, stats = replay(sandbox, list(map(ethernet, [*outer, *both])), "--decap=vxlan", *options)
    assert column(sandbox.records(), "bytes") == {WEB: 940, DNS: 708 + 2 * 48}
    assert pick(stats, "fragments_unmatched", "tunnels_opened") == (0, stats["packets"])


BLOCKS = {
    "list": lambda sandbox: ["--blocklist", sandbox.write("feed", NEAR + "\n")],
    "rule": lambda sandbox: [sandbox.rules("udp,any,any,any,4789,drop")],
    "flow": lambda sandbox: [sandbox.flows({over_udp(4789): "drop"})],
    "default": lambda sandbox: [sandbox.rules("tcp,any,any,any,any,pass",
                                              "gre,any,any,any,any,pass"), "--default-action=drop"],
}


@pytest.mark.parametrize("block", BLOCKS)
def test_a_blocked_tunnel_stays_shut(sandbox, block):
    packet = vxlan(WEB.frame(payload=300))
    frames = [ethernet(packet), *map(ethernet, fragmented(packet, 128)),
              wrapped("gre", ethernet(packet), **IPV6_ENDS)]
    _, stats = replay(sandbox, frames, "--decap=all", *BLOCKS[block](sandbox))
    assert column(sandbox.records(), "packets") == {over_udp(4789): len(frames)}
    assert pick(stats, "dropped", "tunnels_shut") == (len(frames), len(frames))


def test_a_flow_lets_a_listed_tunnel_in_until_its_ttl_and_the_inside_is_still_judged(sandbox):
    sandbox.write("flows.csv", f"proto,src,sport,dst,dport,action,ttl\n{over_udp(4789)},pass,2\n")
    frames = [at(second, wrapped("vxlan", flow.frame()))
              for second, flow in [(0, WEB), (1, DNS), (3, WEB)]]
    replay(sandbox, frames, "--decap=vxlan", "--flows=flows.csv",
           "--blocklist", sandbox.write("feed", f"{NEAR}\n{DNS.src}\n"))
    assert column(sandbox.records(), "action") == {WEB: "pass", DNS: "drop", over_udp(4789): "drop"}


def test_the_way_back_of_a_learned_tunnel_is_opened(sandbox):
    keepalive = ethernet(Flow(GRE, NEAR, 0, FAR, 0).carrying(bytes(4)))
    _, stats = replay(sandbox, [keepalive, wrapped("gre", WEB.frame(), src=FAR, dst=NEAR)],
                      "--decap=gre", "--bidirectional", "--default-action=drop",
                      sandbox.rules(f"gre,{NEAR},any,any,any,pass"))
    assert pick(stats, "passed", "dropped", "tunnels_opened") == (1, 1, 1)


def test_a_command_shuts_a_live_tunnel(sandbox):
    capture = sandbox.capture([wrapped("vxlan", WEB.frame())])
    instance = Instance(sandbox, [f"net_pcap0,rx_pcap={capture},infinite_rx=1"], "--decap=vxlan")
    instance.ctl("add", *over_udp(4789), "drop")
    opened = instance.stats()["tunnels_opened"]
    assert instance.wait_for_more("dropped")["tunnels_opened"] == opened
    instance.ctl("del", *over_udp(4789))
    wait_until(lambda: instance.stats()["tunnels_opened"] > opened)


def test_balance_goes_by_the_inner_flow(sandbox):
    flows = numbered_flows(40)
    ports = []
    for wrap in bytes, lambda frame: wrapped("erspan", frame):
        sandbox.run_ports(file_ports(sandbox, [wrap(flow.frame()) for flow in flows], [], []),
                          "--decap=erspan", "--default-action=balance:1+2")
        ports.append([[flow for flow in flows if wrap(flow.frame()) in frames]
                      for frames in sent(sandbox, 3)])
    assert ports[0] == ports[1] and all(ports[0][1:])


@pytest.mark.parametrize("tag", ["8926 80010002", "893f 000000010000",
                                 "88e7 00000064" + MAC_ADDRESSES.hex(),
                                 "8903 0060" + MAC_ADDRESSES.hex()])
def test_a_switch_tag_hides_nothing(sandbox, tag):
    replay(sandbox, [MAC_ADDRESSES + bytes.fromhex(tag) + WEB.frame()[12:]])
    assert column(sandbox.records(), "packets") == {WEB: 1}


@pytest.mark.parametrize("text, cause", [("vxlan,mpls", "choose from"), ("gre:1", "port"),
                                         ("vxlan:0", "UDP port"), ("all,gtpu:4789", "two kinds")])
def test_a_bad_list_is_refused(sandbox, text, cause):
    assert_one_message(sandbox.run(CUCKOOFLOW, "replay", "-", "--decap", text, status=2), cause)
