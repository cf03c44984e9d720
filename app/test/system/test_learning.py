# SPDX-License-Identifier: BSD-3-Clause
"""Learning from files: limits, growth and floods."""
import pytest

from support.captures import at, read_frames
from support.collisions import colliding_flows, crc32c, key_of
from support.file_ports import file_ports
from support.packets import DNS, STRANGER, WEB, numbered_flows
from support.programs import assert_one_message
from support.tables import column, pick


@pytest.mark.parametrize("on_ports", [False, True], ids=["replay", "ports"])
@pytest.mark.parametrize("options, remedy", [
    (["--max-flows=20"], "raise --max-flows"),
    (["--capacity=20", "--table=rte_hash"], "raise --capacity"),
], ids=["cuckoo", "rte_hash"])
def test_a_full_table_fails_the_run_but_rules_still_judge(sandbox, on_ports, options, remedy):
    flows = numbered_flows(100)
    sandbox.capture([flow.frame() for flow in flows + [WEB, STRANGER]] * 2)
    options = "--learn", "--default-action=drop", sandbox.rules(f"{WEB},pass"), *options
    if on_ports:
        result = sandbox.run_ports(["net_pcap0,rx_pcap=in.pcap,tx_pcap=out.pcap"], *options,
                                   status=1)
    else:
        result = sandbox.replay("in.pcap", "--write=out.pcap", *options, status=1)
    assert_one_message(result, "164 packets got no flow entry", remedy)
    assert pick(sandbox.summary(), "learned", "hits", "learn_refused") == (20, 20, 164)
    assert column(sandbox.records(), "packets") == dict.fromkeys(flows[:20], 2)
    assert read_frames(sandbox / "out.pcap") == [WEB.frame()] * 2


def test_growth_loses_no_count(sandbox):
    flows = numbered_flows(5000)
    frames = [flow.frame() for flow in flows]
    # Each new flow is followed by an older one.
    capture = sandbox.capture([frames[i] for new in range(len(flows)) for i in (new, new // 2)])
    sandbox.replay(capture, "--learn", "--capacity=1", "--prefilter=on")
    assert pick(sandbox.summary(), "learned", "misses", "hits") == (5000, 5000, 5000)
    assert column(sandbox.records(), "packets") == {**dict.fromkeys(flows[:2500], 3),
                                                    **dict.fromkeys(flows[2500:], 1)}


def test_one_tuple_many_times_is_one_flow_in_flat_memory(sandbox):
    memory = set()
    for repeats in (1, 100_000):
        sandbox.replay(sandbox.capture([at(0, WEB.frame())] * repeats), "--learn", "--capacity=10")
        assert column(sandbox.records(), "packets") == {WEB: repeats}
        memory.add(sandbox.summary()["memory_bytes"])
    assert len(memory) == 1


def test_churn_levels_off_and_configured_flows_stay(sandbox, table):
    capacity = 1000
    flood = [at(i / 900, flow.frame()) for i, flow in enumerate(numbered_flows(20 * capacity))]
    memory = set()
    for count in (10 * capacity, 20 * capacity):
        capture = sandbox.capture(flood[:count] + [at(99, WEB.frame()), at(99, DNS.frame())])
        sandbox.replay(capture, "--learn", "--idle-timeout=1", f"--capacity={capacity}", table,
                       f"--max-flows={capacity}", sandbox.flows({WEB: "drop", DNS: "drop"}))
        stats = sandbox.summary()
        assert pick(stats, "learned", "expired", "flows", "dropped") == (count, count, 2, 2)
        # An entry that is used again starts from zero.
        assert [row["packets"] for row in sandbox.records()] == ["1"] * (count + 2)
        memory.add(stats["memory_bytes"])
    assert len(memory) == 1


def test_tuples_that_share_a_crc_are_all_learned(sandbox):
    flows = colliding_flows(100_000)
    assert {crc32c(key_of(flow)) for flow in flows[::100]} == {0}
    sandbox.replay(sandbox.capture([at(0, flow.frame()) for flow in flows]), "--learn")
    assert pick(sandbox.summary(), "flows", "learn_refused") == (len(flows), 0)


@pytest.mark.parametrize("option, times, records", [
    ("--active-timeout=10", [0, 9.999999, 10, 19], [(2, 0, 9, "active"), (2, 10, 19, "exit")]),
    ("--idle-timeout=10", [0, 9, 19], [(2, 0, 9, "idle"), (1, 19, 19, "exit")]),
    ("--idle-timeout=10", [5, 14, 2, 23, 7], [(5, 2, 23, "exit")]),
], ids=["active", "idle", "out of order"])
def test_a_record_keeps_within_its_timeout_and_its_times(sandbox, option, times, records):
    sandbox.replay(sandbox.capture([at(time, WEB.frame()) for time in times]), "--learn", option)

    def second(time):
        return int(time.removeprefix("2023-11-14T22:13:")[:2]) - 20

    assert [(int(row["packets"]), second(row["first"]), second(row["last"]), row["reason"])
            for row in sandbox.records()] == records


def test_a_worker_whose_file_lags_behind_another_still_learns(sandbox):
    flows = numbered_flows(8000)
    vdevs = [f"net_pcap{port},rx_pcap=" + sandbox.capture(
        [at(port * 3600 * i, flow.frame()) for i, flow in enumerate(flows[port::2])],
        f"{port}.pcap") for port in range(2)]
    sandbox.run_ports(vdevs, "--learn", "--forward-mode=rxonly", workers=2)
    assert column(sandbox.records(), "packets") == dict.fromkeys(flows, 1)


def test_a_worker_that_waits_to_hand_packets_over_holds_up_no_expiry(sandbox):
    brief = [at(number / 100, flow.frame()) for number, flow in enumerate(numbered_flows(20_000))]
    sandbox.run_ports(file_ports(sandbox, brief, [at(0, WEB.frame())] * 200_000), "--learn",
                      "--idle-timeout=1", sandbox.flows({WEB: "forward:0"}),
                      "--port-topology=loop", workers=2)
    assert pick(sandbox.summary(), "forwarded", "learned", "tx_failed") == (200_000, 20_000, 0)
