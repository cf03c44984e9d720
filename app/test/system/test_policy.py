# SPDX-License-Identifier: BSD-3-Clause
"""Rules, blocklists and --dry-run, as the command line meets them."""
import pytest

from support.captures import read_frames
from support.file_ports import file_ports, sent
from support.packets import DNS, MALFORMED_FRAME, STRANGER, WEB
from support.programs import assert_one_message
from support.tables import pick


@pytest.fixture(params=["--rules", "--blocklist"])
def policy_file(request, sandbox):
    """The option that loads a file of each kind in turn. It drops WEB."""
    if request.param == "--rules":
        return sandbox.rules(f"{WEB},drop")
    return "--blocklist=" + sandbox.write("feed.txt", WEB.src + "\n")


def test_a_dry_run_counts_verdicts_and_passes_everything(sandbox, policy_file):
    frames = [WEB.frame(), DNS.frame(), DNS.frame(), STRANGER.frame(), MALFORMED_FRAME]
    options = "--dry-run", policy_file, sandbox.flows({DNS: "cutoff:1/forward:0"})
    sandbox.run_ports(file_ports(sandbox, frames, []), *options)
    assert pick(sandbox.summary(), "passed", "forwarded", "dropped") == (1, 1, 3)
    assert sent(sandbox, 2) == [[], frames]
    sandbox.replay("in0.pcap", "--write=out.pcap", *options)
    assert pick(sandbox.summary(), "passed", "forwarded", "dropped") == (1, 1, 3)
    assert read_frames(sandbox / "out.pcap") == frames


def test_flows_that_outrank_a_policy_must_have_an_action(sandbox, policy_file):
    sandbox.write("flows.csv", f"proto,src,sport,dst,dport\n{WEB}\n")
    options = sandbox.capture([WEB.frame()]), "--flows=flows.csv", policy_file
    assert_one_message(sandbox.replay(*options, status=1), "flows.csv:2:", "--flow-action")
    sandbox.replay(*options, "--flow-action=pass")
    assert pick(sandbox.summary(), "hits", "passed") == (1, 1)


@pytest.mark.parametrize("output", ["--records", "--summary", "--write"])
def test_an_output_does_not_overwrite_a_policy_file(sandbox, policy_file, output):
    name = policy_file.partition("=")[2]
    content = (sandbox / name).read_bytes()
    result = sandbox.replay(sandbox.capture([WEB.frame()]), policy_file, output, f"./{name}",
                            status=1)
    assert_one_message(result, "is the same file", name)
    assert (sandbox / name).read_bytes() == content


def test_cutoff_in_a_rule_needs_learning(sandbox):
    options = sandbox.capture([WEB.frame()] * 3), sandbox.rules(f"{WEB},cutoff:2")
    assert_one_message(sandbox.replay(*options, status=1), "rules.csv:2:", "add --learn")
    sandbox.replay(*options, "--learn")
    assert pick(sandbox.summary(), "passed", "dropped") == (2, 1)


def test_a_repeated_rule_gets_a_warning_and_never_applies(sandbox):
    result = sandbox.replay(sandbox.capture([WEB.frame()]), "--learn",
                            sandbox.rules(f"{WEB},drop", f"{DNS},drop", f"{WEB},pass"))
    assert_one_message(result, "rules.csv:4: warning", "line 2")
    assert sandbox.summary()["dropped"] == 1


def test_check_says_what_rules_and_lists_hold(sandbox):
    sandbox.write("feed.txt", "192.0.2.1\n192.0.2.2 ; scanner\n2001:db8::/32\n")
    result = sandbox.check(sandbox.rules(f"{WEB},drop", f"{DNS},cutoff:5"), "--blocklist=feed.txt")
    assert result.stdout.splitlines() == [
        "rules: 2", "  drop: 1", "  cutoff: 1",
        "blocked hosts: 2 (2 IPv4, 0 IPv6)", "blocked prefixes: 1 (0 IPv4, 1 IPv6)"]


def test_check_reports_the_faults_of_every_file(sandbox):
    sandbox.write("feed.txt", "192.0.2.1\nexample.org\n")
    result = sandbox.check(sandbox.rules("tcp,10.0.0.0/33,any,any,any,drop"),
                           "--blocklist=feed.txt", status=1)
    for named in ("rules.csv:2:", "'10.0.0.0/33'", "feed.txt:2:", "'example.org'"):
        assert named in result.stderr
    assert result.stdout == ""
