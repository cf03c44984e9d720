# SPDX-License-Identifier: BSD-3-Clause
"""The limits on files that docs/limits.md states, and running out of memory below them."""
import os
import resource

import pytest

from support.packets import WEB, numbered_flows
from support.programs import assert_one_message, skip_under_asan
from support.tables import FLOWS_HEADER


def check_endless(sandbox, option, start, line, *options, **how):
    writer = sandbox.start("sh", "-c", 'echo "$0"; exec yes "$1"', start, line)
    return sandbox.check(option, "/dev/stdin", *options, stdin=writer.stdout, status=1, **how)


def test_a_row_may_be_as_long_as_the_limit(sandbox):
    def file_with_row_of(size):
        return sandbox.write("flows.csv", f"{FLOWS_HEADER},\n" + f"{WEB},drop,,".ljust(size, "x"))

    sandbox.check("--flows", file_with_row_of(65536))
    assert_one_message(sandbox.check("--flows", file_with_row_of(65537), status=1), "65,536 bytes")


def test_a_file_that_is_too_large_is_not_read(sandbox):
    os.truncate(sandbox / sandbox.write("flows.csv", FLOWS_HEADER + "\n"), (8 << 30) + 1)
    assert_one_message(sandbox.check("--flows=flows.csv", status=1), "8 GiB")


@pytest.mark.parametrize("option, start, line, limit", [
    ("--flows", FLOWS_HEADER, "#" * 1000, "64 MiB"),
    ("--blocklist", WEB.src, "#" * 1000, "64 MiB"),
    ("--config", "learn", "#", "10,000 lines"),
], ids=["flows", "blocklist", "config"])
def test_endless_input_ends(sandbox, option, start, line, limit):
    assert_one_message(check_endless(sandbox, option, start, line), limit)
    assert_one_message(sandbox.check(option, "/dev/zero", status=1), "NUL bytes")


def test_check_counts_the_different_actions(sandbox):
    actions = {flow: f"cutoff:{number}" for number, flow in enumerate(numbered_flows(65536))}
    assert_one_message(sandbox.check(sandbox.flows(actions), status=1), "65,535 different actions")
    actions.popitem()
    sandbox.check(sandbox.flows(actions))


def test_flows_that_several_files_repeat_count_once(sandbox):
    flows = sandbox.flows(dict.fromkeys(numbered_flows(100), "drop"))
    sandbox.replay(sandbox.capture([]), *[flows] * 3, "--max-flows=100")
    assert sandbox.summary()["flows"] == 100


def test_check_says_why_dpdk_could_not_start(sandbox):
    def allow_no_thread():
        resource.setrlimit(resource.RLIMIT_STACK, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    skip_under_asan()
    feed = sandbox.write("feed", WEB.src + "\n")
    said = sandbox.check("--blocklist", feed, status=1, preexec_fn=allow_no_thread).stderr
    assert "Failed to create thread" in said and "DPDK could not start" in said


def test_memory_runs_out_with_a_message(sandbox):
    skip_under_asan()
    writer = sandbox.start("sh", "-c", 'echo "$0"; exec seq -f "1,::1,,::2,,%.0f" 16000000',
                           "proto,src,sport,dst,dport,zone")
    result = sandbox.check("--flows=/dev/stdin", "--zone=vlan", stdin=writer.stdout, status=1,
                           preexec_fn=lambda:
                           resource.setrlimit(resource.RLIMIT_DATA, (32 << 20, 32 << 20)))
    assert_one_message(result, "out of memory")
