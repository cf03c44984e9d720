# SPDX-License-Identifier: BSD-3-Clause
"""What testpmd's options ask of a port, and ports that will not do as asked."""
import json
import subprocess
from pathlib import Path

import pytest

from support.file_ports import file_ports, sent
from support.instance import Instance
from support.packets import WEB, numbered_flows
from support.programs import assert_one_message, ports_command, wait_until
from support.tables import pick

SYMMETRIC_KEY = "6d5a" * 20


@pytest.fixture(scope="module")
def spy_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("spy") / "ethdev_spy.so"
    flags = subprocess.check_output(["pkg-config", "--cflags", "libdpdk"], text=True).split()
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", *flags, "-o", library,
                    Path(__file__).parent / "support/ethdev_spy.c"], check=True)
    return library


@pytest.fixture
def set_up(sandbox, spy_library):
    """Runs on one port, and returns what was last asked of it, and the messages."""
    def run(*options, vdev="net_null0,no-rx=1", refuse_key=""):
        process = sandbox.start("env", f"LD_PRELOAD={spy_library}", f"REFUSE_KEY={refuse_key}",
                                "ASAN_OPTIONS=verify_asan_link_order=0",
                                *ports_command([vdev], "--socket=ready", *options))
        wait_until(lambda: (sandbox / "ready").exists() or process.poll() is not None)
        process.terminate()
        result = sandbox.finish(process)
        lines = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
        return {name: value for line in lines for name, value in line.items()}, result
    return run


def test_sizes_reach_the_driver(set_up):
    asked, _ = set_up("--rxq=3", "--txq=2", "--rxd=128", "--txd=256", "--mbcache=64",
                      "--mbuf-size=9216", "--total-num-mbufs=2000", "--max-pkt-len=9018",
                      "--auto-start", "--no-flush-rx", "--forward-mode=io")
    assert pick(asked, "rxq", "txq", "rxd", "txd", "mtu") == (3, 2, 128, 256, 9000)
    assert pick(asked, "mbcache", "mbuf_size", "mbufs") == (64, 9216, 2000)


@pytest.mark.parametrize("options, expected", [
    (["--rxq=2"], (1, 0, SYMMETRIC_KEY)),
    (["--rxq=2", "--rss-ip"], (1, 0, SYMMETRIC_KEY)),
    (["--rxq=2", "--rss-udp"], (1, 1, SYMMETRIC_KEY)),
    (["--rxq=2", "--disable-rss"], (0, 0, "")),
    ([], (0, 0, "")),
])
def test_rss_is_symmetric_and_as_asked(set_up, options, expected):
    asked, _ = set_up(*options)
    assert pick(asked, "rss_ip", "rss_udp", "key") == expected


def test_rss_is_left_out_where_the_driver_has_none(set_up):
    asked, _ = set_up("--rxq=2", "--rss-udp", vdev="net_ring0")
    assert pick(asked, "rxq", "rss_ip", "rss_udp", "key") == (2, 0, 0, "")


@pytest.mark.parametrize("step", ["configure", "start"])
def test_a_driver_that_refuses_the_key_keeps_its_own(set_up, step):
    asked, result = set_up("--rxq=2", refuse_key=step)
    assert pick(asked, "rss_ip", "key") == (1, "")
    assert_one_message(result, "warning", "symmetric RSS key")


@pytest.mark.parametrize("burst", [1, 512])
def test_any_burst_keeps_the_order(sandbox, burst):
    flows = numbered_flows(1100)
    result = sandbox.run_ports(file_ports(sandbox, [flow.frame() for flow in flows]),
                               sandbox.flows(dict.fromkeys(flows[::3], "drop")),
                               f"--burst={burst}", "--total-num-mbufs=20000")
    assert sent(sandbox, 1) == [[flow.frame() for i, flow in enumerate(flows) if i % 3]]
    assert "mbuf" not in result.stderr


def test_a_full_transmit_queue_costs_only_the_packets_that_do_not_fit(sandbox):
    # A memif port with no peer takes nothing.
    instance = Instance(sandbox, ["net_null0", f"net_memif0,role=server,socket={sandbox / 'memif'},"
                                  "socket-abstract=no"], "--total-num-mbufs=2000")
    instance.wait_for_more("tx_failed", 10_000)  # far more than the pool holds
    result = instance.stop()
    packets, passed, failed, starved = pick(sandbox.summary(), "packets", "passed", "tx_failed",
                                            "rx_no_mbuf")
    assert (passed, failed, starved) == (packets, packets, 0)
    assert "port 1: the link is down" in result.stderr
    assert "mbuf" not in result.stderr


def test_mbufs_that_never_come_back_are_reported(sandbox):
    # These go round and round the ring.
    vdevs = ["net_pcap0,rx_pcap=" + sandbox.capture([WEB.frame()] * 5), "net_ring0"]
    result = sandbox.run_ports(vdevs, "--default-action=forward:1")
    assert_one_message(result, "warning: 5 of", "mbufs did not return")


@pytest.mark.parametrize("name, arguments, remedy", [
    ("net_null0", "unknown=1", "dpdk-devbind.py"),
    ("net_af_packet0", "iface=no-such-link", "ip link set")])
def test_a_device_that_did_not_become_a_port_is_refused(sandbox, name, arguments, remedy):
    result = sandbox.run_ports([*file_ports(sandbox, []), f"{name},{arguments}"], status=1)
    assert_one_message(result, f"{name} did not become a port", remedy)


@pytest.mark.parametrize("option, status, named", [
    ("-i", 2, "-i is not an option"),
    ("--tx-first", 2, "--tx-first is not an option"),
    ("--forward-mode=mac", 2, "io|rxonly"),
    ("--burst=513", 2, "1 to 512"),
    ("--portlist=0,x", 1, "write it as 0,2-3"),
    ("--rxd=4096 --total-num-mbufs=2048", 1, "raise --total-num-mbufs"),
])
def test_refusals_name_the_option(sandbox, option, status, named):
    result = sandbox.run(*ports_command(["net_null0"], *option.split()), status=status)
    assert_one_message(result, named)
