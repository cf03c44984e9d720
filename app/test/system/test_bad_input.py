# SPDX-License-Identifier: BSD-3-Clause
"""Each kind of bad input gets one message with a remedy and status 1, and destroys nothing."""
import os
import resource

import pytest

from support.captures import LINK_USB, pcap, pcapng
from support.instance import Instance
from support.packets import WEB, numbered_flows
from support.programs import (CUCKOOFLOW, assert_one_message, ports_command, skip_under_asan,
                              wait_until)
from support.tables import column

FRAMES = [WEB.frame()] * 100
UNREADABLE = {
    "missing": (None, "No such file"),
    "empty": (b"", "is empty"),
    "cut header": (pcap([])[:10], "give a whole pcap"),
    "text": (b"this is not a capture at all\n", "give a whole pcap"),
    "link type": (pcap(FRAMES, link=LINK_USB), "USB_LINUX"),
}


@pytest.fixture(params=["replay", "ports"])
def refusal(request, sandbox):
    """Classifies in.pcap, either way, and expects that to fail."""
    if request.param == "replay":
        return lambda *options: sandbox.replay("in.pcap", *options, status=1)
    return lambda *options: sandbox.run_ports(["net_pcap0,rx_pcap=in.pcap"], *options, status=1)


def limit(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


@pytest.mark.parametrize("content, named", UNREADABLE.values(), ids=UNREADABLE)
def test_a_capture_that_cannot_be_read(sandbox, refusal, content, named):
    if content is not None:
        sandbox.write("in.pcap", content)
    sandbox.write("summary.json", "earlier")
    assert_one_message(refusal(), "in.pcap", named)
    assert (sandbox / "summary.json").read_text() == "earlier"


@pytest.mark.parametrize("encode", [pcap, pcapng])
def test_a_cut_capture_reports_all_before_the_cut(sandbox, refusal, encode):
    sandbox.write("in.pcap", encode(FRAMES)[:-10])
    assert_one_message(refusal(sandbox.flows({WEB: "pass"})), "in.pcap", "99 packets", "cut short")
    assert sandbox.summary()["packets"] == 99
    assert column(sandbox.records(), "packets") == {WEB: 99}


def test_a_cut_capture_is_reported_while_the_ports_still_run(sandbox):
    instance = Instance(sandbox, ["net_pcap0,rx_pcap=" + sandbox.write("in", pcap(FRAMES)[:-10])])
    instance.wait_for_message("only the first 99 packets")
    assert "only the first" not in instance.stop(status=1).stderr


def test_a_bad_or_missing_flows_file(sandbox, refusal):
    sandbox.capture(FRAMES)
    sandbox.write("summary.json", "earlier")
    assert_one_message(refusal(sandbox.flows({WEB: "block"})), "flows.csv:2", "'block'")
    assert_one_message(refusal("--flows=absent.csv"), "absent.csv", "No such file")
    assert (sandbox / "summary.json").read_text() == "earlier"


@pytest.mark.parametrize("option", ["--records=in.pcap", "--summary=./in.pcap", "--records=link",
                                    "--records=flows.csv", "--summary=records.csv"])
def test_an_output_that_is_also_an_input_or_another_output(sandbox, refusal, option):
    flows = sandbox.flows({WEB: "pass"})
    os.symlink(sandbox.capture(FRAMES), sandbox / "link")

    def files():
        return {path: path.read_bytes() for path in sandbox.directory.iterdir() if path.is_file()}

    before = files()
    assert_one_message(refusal(flows, option), "is the same file as")
    assert files() == before


def test_packets_are_never_written_over_their_capture(sandbox):
    sandbox.capture(FRAMES)
    with open(sandbox / "in.pcap", "rb") as capture:
        results = [sandbox.replay("in.pcap", "--write=in.pcap", status=1),
                   sandbox.replay("-", "--write=in.pcap", stdin=capture, status=1),
                   sandbox.run_ports(["net_pcap0,rx_pcap=in.pcap,tx_pcap=in.pcap"], status=1)]
    for result in results:
        assert_one_message(result, "is the same file as")
    assert (sandbox / "in.pcap").read_bytes() == pcap(FRAMES)


def test_an_output_in_a_missing_directory(sandbox, refusal):
    sandbox.capture(FRAMES)
    assert_one_message(refusal("--records=absent/records.csv"), "absent/records.csv")


@pytest.mark.parametrize("vdevs, options, named", [
    ([], [], "found no port"),
    (["net_null0"], ["--portmask=0x3"], "port 1 does not exist"),
    (["net_null0"], ["--portlist=0,5"], "port 5 does not exist"),
    (["net_null0"], ["--default-action=forward:1"], "--default-action 'forward:1'"),
    (["net_null0"], ["--flows=flows.csv"], "flows.csv:2: action 'forward:1'"),
    (["net_null0"], ["--exit-on-eof"], "an input that ends"),
    (["net_null0"], ["--nb-cores=4"], "needs 5 lcores"),
    (["net_pcap0,rx_pcap=in.pcap"], ["--rxq=2"], "lower --rxq"),
    (["net_null0"], ["--total-num-mbufs=1M"], "more memory"),
])
def test_ports_that_cannot_be_set_up(sandbox, vdevs, options, named):
    sandbox.capture(FRAMES)
    sandbox.flows({WEB: "forward:1"})
    assert_one_message(sandbox.run(*ports_command(vdevs, *options), status=1), named)


def test_too_little_memory_for_replay(sandbox, table):
    skip_under_asan()
    result = sandbox.replay(sandbox.capture(FRAMES), "--capacity=200M", table, status=1,
                            preexec_fn=limit(resource.RLIMIT_AS, 1 << 30))
    assert_one_message(result, "out of memory; free some")


# In the tests below, a limit on the size of files stands in for a full disk.

@pytest.mark.parametrize("option", ["--records", "--summary", "--write"])
def test_a_full_disk_in_replay(sandbox, option):
    result = sandbox.run(CUCKOOFLOW, "replay", sandbox.capture(FRAMES), option, "out",
                         sandbox.flows({WEB: "pass"}), status=1,
                         preexec_fn=limit(resource.RLIMIT_FSIZE, 150))
    assert_one_message(result, "cannot write ", "out: ", "free some space")


def test_records_that_do_not_fit_are_counted_and_leave_no_cut_line(sandbox):
    flows = numbered_flows(2000)
    sandbox.replay(sandbox.capture([flow.frame() for flow in flows]),
                   sandbox.flows(dict.fromkeys(flows, "pass")), status=1,
                   preexec_fn=limit(resource.RLIMIT_FSIZE, 100_000))
    assert 0 < len(sandbox.records()) == len(flows) - sandbox.summary()["records_lost"]
    assert all(row["community_id"].endswith("=") for row in sandbox.records())


def test_a_full_disk_under_tx_pcap(sandbox):
    endless = f"net_pcap0,rx_pcap={sandbox.capture(FRAMES)},infinite_rx=1"
    instance = Instance(sandbox, [endless, "net_pcap1,tx_pcap=out.pcap"], "--default-action=drop")
    resource.prlimit(instance.process.pid, resource.RLIMIT_FSIZE, (10_000, 10_000))
    instance.ctl("add", *WEB, "forward:1")
    wait_until(lambda: instance.stats()["forwarded"] > 1000)
    assert_one_message(instance.stop(status=1), "out.pcap", "free some space")
