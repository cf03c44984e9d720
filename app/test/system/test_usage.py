# SPDX-License-Identifier: BSD-3-Clause
"""Help, versions, and mistakes on the command line."""
import re

import pytest

from support.programs import CTL, CUCKOOFLOW, assert_one_message, ports_command

both_programs = pytest.mark.parametrize("program", [CUCKOOFLOW, CTL], ids=lambda path: path.name)


@both_programs
def test_help_has_examples(sandbox, program):
    assert f"Examples:\n  $ {program.name} " in sandbox.run(program, "--help").stdout


@both_programs
def test_version(sandbox, program):
    assert re.match(rf"{program.name} \d+\.\d+", sandbox.run(program, "--version").stdout)


@both_programs
def test_no_arguments_is_bad_usage(sandbox, program):
    result = sandbox.run(program, status=2)
    assert "Usage:" in result.stderr
    assert result.stdout == ""


def test_help_for_replay_leaves_out_the_options_of_ports(sandbox):
    text = sandbox.run(CUCKOOFLOW, "replay", "--help").stdout
    assert "--write FILE" in text
    assert "--rxq" not in text


@pytest.mark.parametrize("line, named", [
    ("in.pcap", "'in.pcap' is not a command"),
    ("replay", "needs a capture"),
    ("replay a --flow f", "--flow is not an option"),
    ("replay a --flows", "--flows needs a value"),
    ("replay a --table btree", "cuckoo|rte_hash"),
    ("replay a --capacity lots", "--capacity 'lots'"),
    ("replay a --capacity 2M --max-flows 1M", "more than --max-flows"),
    ("replay a --exit-on-eof", "only on ports"),
    ("replay a --default-action cutoff:10", "add --learn"),
    ("replay a --default-action balance:", "--default-action 'balance:'"),
    ("replay a --idle-timeout soon", "--idle-timeout 'soon'"),
    ("check", "needs a file"),
    ("--no-huge --no-pci --flows f", "--flows stands among the EAL options"),
])
def test_bad_usage_is_named(sandbox, line, named):
    result = sandbox.run(CUCKOOFLOW, *line.split(), status=2)
    assert named in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize("option", ["-i", "--txpkts=64", "--forward-mode=mac", "--write=out"])
def test_options_that_ports_do_not_take_are_refused_by_name(sandbox, option):
    result = sandbox.run(*ports_command(["net_null0"], option), status=2)
    assert_one_message(result, option.partition("=")[0])


def test_a_bad_eal_option_leaves_stdout_alone(sandbox):
    result = sandbox.run(*ports_command(["net_null0"], eal=["--no-such-thing"]), status=2)
    assert "DPDK refused the EAL options" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("line, named", [
    ("purge", "'purge' is not a command"),
    ("get tcp 192.0.2.1", "PROTO SRC SPORT DST DPORT"),
    ("stats now", "usage: cuckooflow-ctl stats"),
    ("--loud stats", "--loud"),
])
def test_bad_usage_of_ctl_is_named(sandbox, line, named):
    assert named in sandbox.run(CTL, *line.split(), status=2).stderr


def test_ctl_says_where_it_looked_for_the_instance(sandbox):
    result = sandbox.run(CTL, "-f", "edge", "stats", status=1)
    assert_one_message(result, str(sandbox / "dpdk/edge/cuckooflow.sock"), "start it")
