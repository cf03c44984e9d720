# SPDX-License-Identifier: BSD-3-Clause
"""--config, and the example in config/."""
import select
import socket

import pytest

from support.packets import DNS, STRANGER, WEB
from support.programs import CUCKOOFLOW, REPOSITORY, assert_one_message, ports_command
from support.tables import pick

PLAIN = 'flows = a.csv\nflows = "b #1.csv"\nlearn = true\ndefault-action = drop\n'
SPELLINGS = {
    "plain": PLAIN,
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "tight": PLAIN.replace(" = ", "=").rstrip(),
    "comments": "# a = 'b\n\n ; c\n" + PLAIN.replace("\n", "\t# it's so = \n"),
    "single quotes": PLAIN.replace('"', "'").replace("drop", "'drop'"),
    "bare flag": PLAIN.replace("learn = true", "--learn # yes") + "dry-run = False\n",
    "other modes": PLAIN + "metrics = 9464\nrxq = 4\nexit-on-eof\n",
}


def replay(sandbox, text, *options, **how):
    sandbox.flows({WEB: "pass"}, "a.csv")
    sandbox.flows({DNS: "pass"}, "b #1.csv")
    capture = sandbox.capture([WEB.frame(), DNS.frame(), STRANGER.frame()])
    return sandbox.replay(capture, "--config", sandbox.write("my.conf", text), *options, **how)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_means_the_same(sandbox, spelling):
    replay(sandbox, SPELLINGS[spelling])
    assert pick(sandbox.summary(), "hits", "learned", "dropped") == (2, 1, 1)


def test_false_leaves_a_flag_off(sandbox):
    replay(sandbox, "learn = false")
    assert sandbox.summary()["learned"] == 0


def test_the_command_line_wins_and_replaces_a_list(sandbox):
    replay(sandbox, PLAIN, "--flows=a.csv", "--default-action=pass")
    assert pick(sandbox.summary(), "hits", "learned", "dropped") == (1, 2, 0)


def test_one_file_serves_every_mode(sandbox):
    replay(sandbox, PLAIN + "write = kept.pcap\nburst = 8\nportlist = 7\n")
    assert "flows: 2 " in sandbox.check("--config=my.conf").stdout
    sandbox.run_ports(["net_pcap0,rx_pcap=in.pcap"], "--config=my.conf", "--portmask=1")
    assert pick(sandbox.summary(), "hits", "dropped") == (2, 1)
    assert not (sandbox / "kept.pcap").exists()


@pytest.mark.parametrize("line, named", [
    ("flow = a.csv", "'flow' is not an option"),
    ("capacity 1M", "write name = value"),
    ("= 1", "'' is not an option"),
    ("rules", "needs a value"),
    ("rules = # none", "is empty"),
    ("rules = 'a.csv", "quotes"),
    ("rules = 'a' b", "quotes"),
    ("dry-run = perhaps", "neither true nor false"),
    ("capacity = lots", "capacity 'lots'"),
    ("rxq = 0", "rxq '0'"),
    ("learn = false", "on line 1 too"),
    ("config = my.conf", "cannot name another"),
])
def test_a_bad_line_is_named(sandbox, line, named):
    assert_one_message(replay(sandbox, f"learn\n\n{line}\n", status=1), "my.conf:3: ", named)


@pytest.mark.parametrize("text, status, remedy", [
    ("capacity = 2M\nmax-flows = 1M", 2, "lower the one"),
    ("default-action = cutoff:5", 2, "add --learn"),
    ("portmask = 1\nportlist = 0", 2, "give only one"),
    ("learn\nestablished-timeout = 1h", 2, "add --bidirectional"),
    ("zone = vni\ndecap = gre\nstate = none", 2, "add --decap vxlan"),
    ("zone = vni\nstate = rules.csv", 0, "warning: --zone vni"),
    ("rules = rules.csv", 1, "add --learn"),
    ("flows = flows.csv\ntable = rte_hash\ncapacity = 1", 1, "raise --capacity"),
    ("learn", 0, ""),
])
def test_check_judges_the_settings_together(sandbox, text, status, remedy):
    sandbox.rules("tcp,any,any,any,any,cutoff:20")
    sandbox.flows({WEB: "drop", DNS: "drop"})
    assert remedy in sandbox.check("--config", sandbox.write("c", text), status=status).stderr


def test_a_missing_file_is_named(sandbox):
    assert_one_message(sandbox.check("--config=none.conf", status=1), "none.conf")


@pytest.mark.parametrize("command", [
    ["replay", "in.pcap"], ["check"], ["explain", *WEB],
    ["diff", "in.pcap", "--config=live.conf", "--vs"]], ids=lambda words: words[0])
def test_only_a_run_on_ports_uses_its_outputs(sandbox, command):
    files = "records", "summary", "report", "write", "write-dropped", "changes", "state", "socket"
    sandbox.capture([WEB.frame()])
    with socket.socket(type=socket.SOCK_DGRAM) as collector:
        collector.bind(("127.0.0.1", 0))
        sandbox.write("live.conf", "".join(f"{name} = {sandbox.write(name, 'live')}\n"
                                           for name in files)
                      + f"learn\nipfix = udp://127.0.0.1:{collector.getsockname()[1]}\n")
        result = sandbox.run(CUCKOOFLOW, *command, "--config=live.conf")
        assert not select.select([collector], [], [], 0)[0]
    assert {(sandbox / name).read_text() for name in files} == {"live"}
    if "replay" in command:
        assert_one_message(result, "live.conf:1: warning", "give --records")


def test_replay_does_not_ask_for_an_output_of_diff(sandbox):
    assert "--changes" not in replay(sandbox, "learn\nchanges = changes.csv").stderr


def test_diff_heeds_its_fail_on_change(sandbox):
    sandbox.run(CUCKOOFLOW, "diff", sandbox.capture([WEB.frame()]), "--vs", "--config",
                sandbox.write("my.conf", "fail-on-change\ndefault-action = drop\n"), status=3)


@pytest.mark.parametrize("command", [
    ports_command(["net_pcap0,rx_pcap=in.pcap"], "--exit-on-eof"),
    ports_command(["net_pcap0,rx_pcap=in.pcap,tx_pcap=./my.conf"], "--exit-on-eof", "--summary=s"),
], ids=["summary", "tx_pcap"])
def test_it_cannot_be_an_output(sandbox, command):
    text = "summary = ./my.conf\n"
    sandbox.capture([WEB.frame()])
    result = sandbox.run(*command, "--config", sandbox.write("my.conf", text), status=1)
    assert_one_message(result, "same file as --config")
    assert (sandbox / "my.conf").read_text() == text


def test_the_example_is_valid_with_every_line_enabled(sandbox):
    example = (REPOSITORY / "config/cuckooflow.conf").read_text()
    enabled = example.replace("\n# ", "\n; ").replace("\n#", "\n")
    sandbox.write("feed.txt", "203.0.113.0/24\n")
    sandbox.flows({WEB: "drop"})
    sandbox.rules("tcp,any,any,any,any,pass")
    for text in (example, enabled):
        sandbox.check("--config", sandbox.write("my.conf", text.replace("/etc/cuckooflow/", "")))
