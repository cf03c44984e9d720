# SPDX-License-Identifier: BSD-3-Clause
"""Ports that report and behave as the drivers of real network cards do."""
import socket

import pytest

from support.cards import IP, PROFILES, SMALL_RINGS, TCP, UDP
from support.namespace import own_network
from support.packets import DNS, STRANGER, WEB
from support.programs import assert_one_message, wait_until
from support.tables import column, pick
from support.wires import ip

INNERMOST = 2 << 50  # RTE_ETH_RSS_LEVEL_INNERMOST
# What each driver adds to the MTU for the longest frame that it takes.
OVERHEADS = {"i40e": 26, "ice": 26, "iavf": 26, "bnxt": 26, "mlx5": 22}


def assert_passes(source, destination, frame=STRANGER.frame()):
    source.send(frame)
    assert destination.take() == [frame]


@pytest.mark.parametrize("profile", PROFILES)
def test_each_card_spreads_takes_two_tags_and_receives_at_any_burst(machine, profile):
    instance = machine.start(profile, "--rxq=2", "--burst=1", *SMALL_RINGS)
    assert_passes(*machine.cards)
    result = instance.stop()
    asked, offered = machine.cards[0].asked(), PROFILES[profile]
    assert asked["mtu"] + OVERHEADS.get(profile, 18) == 1526
    assert asked["all_multicast"]
    if not offered["rss"]:
        assert "port 0 hashes nothing" in result.stdout
        assert "warning: port 0 offers no RSS" in result.stderr
        return
    by_address = offered["rss"] & IP
    by_ports = TCP | UDP if profile in ("i40e", "iavf", "ena") else 0
    assert asked["rss"] & (IP | TCP | UDP) == by_address | by_ports
    assert asked["key"] == "6d5a" * (offered["key_size"] // 2)
    assert ("IPv4 TCP flows, IPv4 UDP flows, " if by_ports else
            "port 0 hashes IPv4 addresses, IPv6 addresses with a symmetric key") in result.stdout
    assert "cuckooflow" not in result.stderr


def test_rss_tcp_adds_the_ports_of_tcp_alone(machine):
    machine.start("ixgbe", "--rxq=2", "--rss-tcp", *SMALL_RINGS).stop()
    assert machine.cards[0].asked()["rss"] == IP | TCP


@pytest.mark.parametrize("offered", [INNERMOST, 0])
def test_decap_asks_for_inner_rss_where_it_is_offered(machine, offered):
    instance = machine.start("bnxt", "--rxq=2", "--decap=vxlan", *SMALL_RINGS, rss=IP | offered)
    result = instance.stop()
    assert machine.cards[0].asked()["rss"] == IP | offered
    assert ("no RSS on inner headers" in result.stderr) == (not offered)


@pytest.mark.parametrize("profile", ["i40e", "mlx5", "ena", "vmxnet3", "virtio"])
def test_jumbo_frames_set_the_mtu_and_pass_as_chains(machine, profile):
    instance = machine.start(profile, "--max-pkt-len=9018", *SMALL_RINGS)
    assert_passes(*machine.cards, WEB.frame(payload=8900))
    instance.stop()
    assert machine.cards[0].asked()["mtu"] + OVERHEADS.get(profile, 18) == 9018


def test_the_default_mtu_stays_within_the_card(machine):
    machine.start("virtio", max_mtu=1460).stop()
    assert machine.cards[0].asked()["mtu"] == 1460


@pytest.mark.parametrize("options", [[], ["--max-pkt-len=9018"]])
def test_a_function_whose_host_refuses_the_mtu_still_receives(machine, options):
    instance = machine.start("ixgbe", *options, *SMALL_RINGS, host_mtu=1500)
    assert_passes(*machine.cards)
    assert "so it has one of 1500" in instance.stop().stderr


def test_a_function_with_no_table_claims_no_symmetric_key(machine):
    result = machine.start("ixgbe", "--rxq=2", *SMALL_RINGS, table=0).stop()
    assert "IPv6 addresses with its own key" in result.stdout
    assert "port 0 leaves RSS to its host" in result.stderr


def test_a_refused_frame_costs_only_itself(machine, sandbox):
    instance = machine.start("ixgbe", refuses_over=1000)
    sizes = 1, 1200, 2, 1200, 1200, 3, 4, 1200
    machine.cards[0].send(*(WEB.frame(payload=size) for size in sizes))
    assert machine.cards[1].take(4) == [WEB.frame(payload=size) for size in (1, 2, 3, 4)]
    assert "mbuf" not in instance.stop().stderr
    assert sandbox.summary()["tx_failed"] == 4


@pytest.mark.parametrize("segments", [0, 8])
def test_a_chain_that_the_card_cannot_send_is_joined_or_counted(machine, sandbox, segments):
    instance = machine.start("i40e", "--max-pkt-len=9018", segments=segments, segment=100)
    fits_one_mbuf = WEB.frame(payload=1500)
    machine.cards[0].send(WEB.frame(payload=3000), fits_one_mbuf)
    assert machine.cards[1].take() == [fits_one_mbuf]
    assert "mbuf" not in instance.stop().stderr
    assert pick(sandbox.summary(), "tx_failed", "tx_oversize") == (1, 1)


@pytest.mark.parametrize("profile, options, mbufs_a_descriptor", [
    ("vmxnet3", [], 2),
    ("bnxt", ["--max-pkt-len=9018"], 5),
])
def test_the_pool_fills_every_ring(machine, profile, options, mbufs_a_descriptor):
    machine.start(profile, "--rxd=2048", "--txd=64", "--mbuf-size=1024", *options).stop()
    assert machine.cards[0].asked()["mbufs"] > 2 * 2048 * mbufs_a_descriptor


def test_the_default_ring_is_that_of_the_configured_port(machine):
    machine.start("mlx5", "--rxq=3", "--txq=1", "--mbuf-size=512").stop()
    assert machine.cards[0].asked()["rxd"] == 2048


@pytest.mark.parametrize("no_multicast, words", [(0, "to it, and multicast;"), (1, "OSPF")])
def test_an_untrusted_function_says_what_it_misses(machine, no_multicast, words):
    assert words in machine.start("iavf", untrusted=1, no_multicast=no_multicast).stop().stderr


@pytest.mark.parametrize("profile, failed_resets", [("iavf", 0), ("iavf", 2), ("ena", 0)])
def test_a_reset_port_comes_back_with_the_flows_intact(machine, sandbox, profile, failed_resets):
    instance = machine.start(profile, sandbox.flows({WEB: "pass", DNS: "drop"}), workers=2)
    first, second = machine.cards
    before = first.asked()
    assert_passes(first, second, WEB.frame())
    first.set_missed(9)
    first.hang(failed_resets)
    first.send(DNS.frame(), WEB.frame())  # these wait on the wire
    assert second.take() == [WEB.frame()]
    instance.wait_for_message("port 0: the link is up")
    assert_passes(second, first)
    instance.stop()
    assert first.asked() == {**before, "resets": 1}
    assert column(sandbox.records(), "packets") == {WEB: 2, DNS: 1}
    assert sandbox.summary()["rx_missed"] == 9


def test_a_slow_reset_holds_up_neither_commands_nor_the_last_records(machine, sandbox):
    instance = machine.start("iavf", sandbox.flows({WEB: "forward:1"}), slow_reset=1)
    slow, other = machine.cards
    slow.hang()
    assert slow.take() == [b"reset"]
    assert_passes(other, other, WEB.frame())
    assert instance.stats()["packets"] == 1  # the same loop feeds the watchdog
    instance.process.terminate()
    wait_until(lambda: not instance.socket_path.exists())
    assert column(sandbox.records(), "packets") == {WEB: 1}
    slow.send()
    sandbox.finish(instance.process)


def test_a_removed_port_is_reported_and_the_others_go_on(machine, sandbox):
    instance = machine.start("mlx5", sandbox.flows({WEB: "forward:1"}), workers=2)
    gone, other = machine.cards
    gone.unplug()
    instance.wait_for_message("port 0 was removed")
    assert_passes(other, other, WEB.frame())  # so its worker has begun a round since
    other.send(STRANGER.frame())
    wait_until(lambda: instance.stats()["tx_failed"] == 1)
    assert_passes(other, other, WEB.frame())
    assert "mbuf" not in instance.stop().stderr


def test_counters_outlast_failed_and_cleared_statistics(machine):
    instance = machine.start("iavf")
    first, second = machine.cards

    def missed_after(change, value):
        change(value)
        assert_passes(first, second)
        return instance.stats()["rx_missed"]

    assert missed_after(first.set_missed, 50) == 50
    assert missed_after(first.fail_statistics, True) == 50
    assert missed_after(first.fail_statistics, False) == 50
    assert missed_after(first.set_missed, 3) == 53
    instance.stop()


@pytest.mark.parametrize("address, allowed, is_used", [
    ("192.0.2.1/24", 0, False),
    ("2001:db8::1/64", 0, False),
    ("192.0.2.1/24", 1, True),
    ("169.254.0.1/16", 0, True),
    ("fe80::1/64", 0, True),
])
def test_a_card_that_the_kernel_uses_is_left_alone(machine, address, allowed, is_used):
    with own_network():
        ip("link", "add", "card", "type", "veth", "peer", "far")
        ip("address", "add", address, "dev", "card")
        result = machine.start("mlx5", interface=socket.if_nametoindex("card"),
                               allowed=allowed).stop()
    assert [bool(card.asked()) for card in machine.cards] == [is_used, True]
    if not is_used:
        assert_one_message(result, "port 0 is left alone", "-a")
