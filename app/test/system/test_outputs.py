# SPDX-License-Identifier: BSD-3-Clause
"""What all outputs share: who may read them, their names, terminals and pipes."""
import json
import os
import pty

import pytest

from support.instance import Instance, endless_port
from support.packets import WEB
from support.programs import CTL, CUCKOOFLOW, assert_one_message
from support.tables import flows_text

HOSTILE = "\x1b]0;title\x07\u009b2J"


def on_a_terminal(sandbox, *words, status=0):
    """Returns what the terminal got. Its `name.jsonl` and `name.json` lead there too."""
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as screen, open(terminal, "wb", buffering=0) as terminal:
        for name in ("name.jsonl", "name.json"):
            (sandbox / name).symlink_to(os.ttyname(terminal.fileno()))
        sandbox.run(CUCKOOFLOW, *words, stdout=terminal, stderr=terminal, status=status)
        terminal.write(b"THE END")
        shown = b""
        while not shown.endswith(b"THE END"):
            shown += screen.read(4096)
    return shown.decode()


def test_new_files_of_packets_are_private_and_old_ones_keep_their_mode(sandbox):
    capture = sandbox.capture([WEB.frame()])
    (sandbox / sandbox.write("old", "")).chmod(0o640)
    sandbox.replay(capture, "--write=kept", "--write-dropped=dropped", umask=0)
    sandbox.replay(capture, "--write=old", umask=0)
    sandbox.run_ports([f"net_pcap0,rx_pcap={capture},tx_pcap=sent"], umask=0)
    Instance(sandbox, [endless_port(sandbox, [WEB])])
    sandbox.run(CTL, "trace", "--count=1", "--write=traced", umask=0)
    modes = [(sandbox / name).stat().st_mode & 0o777
             for name in ("kept", "dropped", "sent", "traced", "old")]
    assert modes == [0o600] * 4 + [0o640]


@pytest.mark.parametrize("words", [
    "replay in.pcap --records=-", "replay in.pcap --records=name.jsonl",
    "replay in.pcap --report=name.json", "diff in.pcap --vs --changes=-"])
def test_labels_and_names_stay_text_on_a_terminal(sandbox, words):
    sandbox.capture([WEB.frame()])
    rules = sandbox.write(HOSTILE, flows_text({WEB: "drop," + HOSTILE}))
    shown = on_a_terminal(sandbox, *words.split(), "--learn", "--rules", rules)
    assert "title" in shown and not set(shown) & set("\x1b\x07\u009b")


@pytest.mark.parametrize("option", ["--write=-", "--write-dropped=-"])
def test_packets_are_not_written_to_a_terminal(sandbox, option):
    assert "not for a terminal" in on_a_terminal(
        sandbox, "replay", sandbox.capture([WEB.frame()]), option, status=1)


def test_an_extension_may_be_in_capitals(sandbox):
    sandbox.run(CUCKOOFLOW, "replay", sandbox.capture([WEB.frame()]), "--learn",
                "--records=R.JSONL", "--report=R.Json")
    assert json.loads((sandbox / "R.JSONL").read_text())["src"] == WEB.src
    assert json.loads((sandbox / "R.Json").read_text())["stats"]["packets"] == 1


def test_a_reader_may_leave_text_unread_but_not_data(sandbox):
    words = CUCKOOFLOW, "diff", sandbox.capture([WEB.frame()]), "--vs", "--default-action=drop"
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe, open("/dev/full", "wb") as full:
        assert sandbox.run(*words, "--fail-on-change", stdout=pipe, status=3).stderr == ""
        assert_one_message(sandbox.run(*words, "--changes=-", stdout=pipe, status=1), "has gone")
        assert_one_message(sandbox.run(*words, stdout=full, status=1), "stdout")
