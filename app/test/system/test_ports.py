# SPDX-License-Identifier: BSD-3-Clause
"""Where packets go on ports, and that each is counted once."""
import gzip
import os

import pytest

from support.captures import LINKS, at, pcap, pcapng, read_frames
from support.file_ports import file_ports, sent
from support.packets import (ARP_FRAME, DNS, MALFORMED_FRAME, PING, STRANGER, WEB, ethernet,
                             numbered_flows)
from support.programs import CPUS, assert_one_message
from support.tables import column, pick
from support.tunnels import fragmented

ONE_PORT = ["net_pcap0,rx_pcap=in.pcap,tx_pcap=out.pcap"]


def test_each_action_leads_to_its_port(sandbox, table):
    frames = [WEB.frame(), DNS.frame(), PING.frame(), STRANGER.frame(), ARP_FRAME, MALFORMED_FRAME]
    sandbox.run_ports(file_ports(sandbox, frames, [PING.frame(payload=1)], []), table,
                      sandbox.flows({WEB: "drop", DNS: "forward:2", PING: "pass"}))
    assert sent(sandbox, 3) == [[PING.frame(payload=1)],
                                [PING.frame(), STRANGER.frame(), ARP_FRAME], [DNS.frame()]]
    assert pick(sandbox.summary(), "passed", "forwarded", "dropped", "tx_failed") == (4, 1, 2, 0)


@pytest.mark.parametrize("option, sources", [
    ("--port-topology=chained", [[2], [0], [1]]),
    ("--port-topology=loop", [[0], [1], [2]]),
    ("--portlist=0,2,1", [[2], [1], [0]]),
    ("--portmask=0x6", [[], [2], [1]]),
    ("--forward-mode=rxonly", [[], [], []]),
])
def test_testpmd_options_choose_where_pass_sends(sandbox, option, sources):
    frames = [WEB.frame(payload=port) for port in range(3)]
    sandbox.run_ports(file_ports(sandbox, *([frame] for frame in frames)), option, "-a")
    assert sent(sandbox, 3) == [[frames[port] for port in ports] for ports in sources]


def test_workers_that_share_a_transmit_queue_lose_and_reorder_nothing(sandbox):
    inputs = [[flow.frame(payload=i % 200) for i in range(3000)] for flow in (WEB, DNS)]
    sandbox.run_ports(file_ports(sandbox, *inputs), "--default-action=forward:0", workers=2)
    first, second = sent(sandbox, 2)
    assert (len(first), second) == (6000, [])
    for frames in inputs:
        own = set(frames)
        assert [frame for frame in first if frame in own] == frames


def test_two_workers_on_one_flow_count_exactly(sandbox, table):
    queues, repeats = 8, 100_000
    vdev = "net_pcap0" + f",rx_pcap={sandbox.capture([at(0, WEB.frame())] * repeats)}" * queues
    result = sandbox.run_ports([vdev], sandbox.flows({WEB: "drop"}), table, workers=2)
    assert "lcore 1 polls" in result.stdout and "lcore 2 polls" in result.stdout
    (record,) = sandbox.records()
    assert pick(record, "packets", "bytes") == (str(queues * repeats), str(queues * repeats * 40))
    assert sandbox.summary()["hits"] == queues * repeats


def test_each_queue_has_the_link_type_of_its_file(sandbox):
    vdev = "net_pcap0"
    for name, (link, wrap) in LINKS.items():
        flow = DNS if name == "ipv6" else WEB
        vdev += ",rx_pcap=" + sandbox.capture([wrap(flow.packet())], name, link=link)
    sandbox.run_ports([vdev], sandbox.flows({WEB: "drop", DNS: "drop"}))
    assert column(sandbox.records(), "packets") == {WEB: len(LINKS) - 1, DNS: 1}


@pytest.mark.parametrize("prefilter", ["on", "off"])
def test_ports_and_replay_write_the_same_records(sandbox, prefilter):
    flows = numbered_flows(500)
    sandbox.capture([flow.frame(payload=i) for i, flow in enumerate(flows * 2)])
    options = sandbox.flows(dict.fromkeys(flows[:300], "drop")), f"--prefilter={prefilter}"
    sandbox.run_ports(ONE_PORT, *options, "--burst=100")
    on_ports = sandbox.records()
    sandbox.replay("in.pcap", *options)
    assert len(on_ports) == 300
    assert sorted(on_ports, key=str) == sorted(sandbox.records(), key=str)


def test_headers_may_span_chained_mbufs(sandbox):
    frames = [DNS.frame(extension=size, payload=300) for size in range(8, 400, 8)]
    sandbox.capture(frames)
    sandbox.run_ports(ONE_PORT, sandbox.flows({DNS: "pass"}), "--mbuf-size=256")
    assert column(sandbox.records(), "packets") == {DNS: len(frames)}
    assert read_frames(sandbox / "out.pcap") == frames


def test_a_frame_over_64_kib_is_counted_but_not_sent(sandbox):
    sandbox.capture([WEB.frame(payload=70_000), WEB.frame()])
    sandbox.run_ports(ONE_PORT, sandbox.flows({WEB: "pass"}))
    assert column(sandbox.records(), "bytes") == {WEB: 70_040 + 40}
    assert pick(sandbox.summary(), "passed", "tx_failed", "tx_oversize") == (2, 1, 1)
    assert read_frames(sandbox / "out.pcap") == [WEB.frame()]


def test_a_tiny_pool_loses_nothing(sandbox):
    # One full burst of these would need twice the pool.
    frames = [WEB.frame(payload=8000 + i) for i in range(200)]
    sandbox.capture(frames)
    sandbox.run_ports(ONE_PORT, "--mbuf-size=256", "--total-num-mbufs=1025", "--mbcache=0")
    assert pick(sandbox.summary(), "packets", "rx_no_mbuf") == (len(frames), 0)
    assert read_frames(sandbox / "out.pcap") == frames


def test_frames_cut_at_every_length_are_all_counted(sandbox):
    whole = [WEB.frame(), DNS.frame(extension=128), *STRANGER.fragments(ident=1)]
    frames = [frame[:length] for frame in whole for length in range(len(frame) + 1)]
    sandbox.capture(frames)
    sandbox.run_ports(ONE_PORT, "--mbuf-size=256", "--malformed-action=pass")
    assert sandbox.summary()["packets"] == len(frames)
    assert sandbox.summary()["malformed"] > 0


def test_runs_on_one_cpu(sandbox):
    sandbox.capture([WEB.frame()] * 1000)
    sandbox.run_ports(ONE_PORT, workers=None, preexec_fn=lambda: os.sched_setaffinity(0, CPUS[-1:]))
    assert read_frames(sandbox / "out.pcap") == [WEB.frame()] * 1000


@pytest.mark.parametrize("path", ["-", "/dev/stdin", "pipe"])
@pytest.mark.parametrize("form", [pcap, pcapng])
def test_a_pipe_has_its_own_link_type(sandbox, path, form):
    link, wrap = LINKS["sll"]
    capture = form([wrap(WEB.packet())] * 3, link=link)
    if path == "pipe":  # its writer has left by the time that the driver opens it
        os.mkfifo(sandbox / path)
        sandbox.start("dd", f"if={sandbox.write('whole', capture)}", f"of={path}")
    sandbox.run_ports([f"net_pcap0,rx_pcap={path}"], sandbox.flows({WEB: "drop"}),
                      feed=None if path == "pipe" else capture)
    assert column(sandbox.records(), "packets") == {WEB: 3}


def test_a_compressed_pipe_is_refused(sandbox):
    result = sandbox.run_ports(["net_pcap0,rx_pcap=-"], feed=gzip.compress(pcap([WEB.frame()])),
                               status=1)
    assert_one_message(result, "compressed", "use cuckooflow replay")


def test_fragments_that_waited_all_reach_the_queue_of_another_worker(sandbox):
    first, *later = map(ethernet, fragmented(STRANGER.packet(payload=8 * 900), 8, ident=1))
    frames = [at(0, frame) for frame in (*later, first)]
    sandbox.run_ports(file_ports(sandbox, frames, [], []), "--stateful",
                      "--default-action=forward:2", workers=3)
    assert sent(sandbox, 3) == [[], [], [first, *later]]
