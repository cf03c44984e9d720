# SPDX-License-Identifier: BSD-3-Clause
"""Several captures and folders of them, read as one."""
import gzip
import os
import random
import resource

import pytest

from support.captures import at, pcap, read_pcap
from support.packets import DNS, WEB, numbered_flows
from support.programs import assert_one_message
from support.tables import column


@pytest.fixture
def day(sandbox):
    os.mkdir(sandbox / "day")
    return lambda name, content: sandbox.write(f"day/{name}", content)


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))


def test_files_are_merged_by_time_and_each_keeps_its_order(sandbox):
    a = [at(time, WEB.frame()) for time in (1, 4, 2, 6.000000002)]
    b = [at(time, DNS.frame()) for time in (0, 3, 5, 6.000000001)]
    sandbox.replay(sandbox.capture(a, nanoseconds=True), "-", "--write=out",
                   feed=pcap(b, nanoseconds=True))
    assert read_pcap(sandbox / "out") == [b[0], a[0], b[1], a[1], a[2], b[2], b[3], a[3]]


def test_ten_thousand_rotated_files(sandbox, day):
    packets = [at(time, WEB.frame()) for time in range(20_000)]
    for place, name in enumerate(random.Random(1).sample(range(10_000), 10_000)):
        day(name, pcap(packets[2 * place:2 * place + 2]))
    sandbox.replay("day", "--write=out", preexec_fn=few_descriptors)
    assert read_pcap(sandbox / "out") == packets


def test_more_files_overlap_than_can_be_open(sandbox, day):
    noise = random.Random(1).randbytes(40_000)  # so that each takes several reads
    packets = [at(time, WEB.frame() + noise) for time in range(400)]
    for number in range(100):
        content = pcap(packets[number::100])
        day(number, content if number % 10 else gzip.compress(content))
    sandbox.replay("day", "--write=out", preexec_fn=few_descriptors)
    assert read_pcap(sandbox / "out") == packets


def test_files_that_start_together_go_by_the_numbers_in_their_names(sandbox, day):
    packets = [at(0, flow.frame()) for flow in numbered_flows(12)]
    for number, packet in enumerate(packets):
        day(f"cap{number}", pcap([packet]))
    sandbox.replay("day", "--write=out")
    assert read_pcap(sandbox / "out") == packets


def test_what_else_a_folder_holds_is_skipped(sandbox, day):
    os.mkdir(sandbox / "day/late")
    for name in "a", "late/b", ".a.partial":
        day(name, pcap([WEB.frame()]))
    day("README", "Captures of the uplink\n")
    day("just rotated", b"")
    day("quiet", pcap([]))
    os.symlink("a", sandbox / "day/latest")
    os.symlink("..", sandbox / "day/late/loop")
    os.mkfifo(sandbox / "day/pipe")
    assert_one_message(sandbox.replay("day", "--learn"), "warning", "2 files", "day/README")
    assert column(sandbox.records(), "packets") == {WEB: 2}
    assert_one_message(sandbox.replay("day/a", "day/README", status=1), "README", "unknown file")


def test_a_file_given_twice_is_read_once(sandbox):
    result = sandbox.replay(sandbox.capture([WEB.frame()]), "./in.pcap", "--learn")
    assert_one_message(result, "warning", "read once")
    assert sandbox.summary()["packets"] == 1


def test_a_folder_without_captures_is_refused(sandbox, day):
    assert_one_message(sandbox.replay("day", status=1), "no capture")


@pytest.mark.parametrize("size", [10, 50])
def test_a_cut_file_does_not_stop_the_others(sandbox, day, size):
    day("a", pcap([at(0, WEB.frame())])[:size])
    day("b", pcap([at(1, DNS.frame())]))
    assert_one_message(sandbox.replay("day", "--learn", status=1), "day/a", "cut short")
    assert column(sandbox.records(), "packets") == {DNS: 1}


def test_outputs_may_be_in_the_folder_but_overwrite_no_capture(sandbox, day):
    for name in "ab":
        day(name, pcap([WEB.frame()]))
    for _ in range(2):
        sandbox.replay("day", "--records=day/records.csv")
    assert_one_message(sandbox.replay("day/a", "day/b", "--write=day/b", status=1), "same file")
    assert "same file" in sandbox.replay("day", "--summary=day/b", status=1).stderr
    assert (sandbox / "day/b").read_bytes() == pcap([WEB.frame()])
