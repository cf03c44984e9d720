# SPDX-License-Identifier: BSD-3-Clause
"""cuckooflow-ctl top and stats --watch, on a terminal and into a pipe."""
import contextlib
import json
import os
import pty
import re
import select
import signal
import termios

import pytest

from support.instance import Instance, endless_port
from support.namespace import own_network, veth_wire
from support.packets import DNS, STRANGER, numbered_flows
from support.programs import CTL, DEADLINE, assert_one_message, wait_until

FLOWS = numbered_flows(12)
FRAME_END = b"\033[?7h"
OUR_ESCAPES = re.compile(r"\033\[(\?7[lh]|[HJK])")


@pytest.fixture
def instance(sandbox):
    running = Instance(sandbox, [endless_port(sandbox, FLOWS)],
                       sandbox.flows(dict.fromkeys(FLOWS, "drop,a\033[2Jb\u202ec")))
    running.wait_for_more("hits")
    return running


class Terminal:
    def __init__(self, sandbox, *words, height):
        self._screen, program_side = pty.openpty()
        termios.tcsetwinsize(program_side, (height, 80))
        self.process = sandbox.start("env", "TERM=xterm", CTL, *words, stdout=program_side)
        os.close(program_side)
        self._unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._screen)

    def read_until(self, end):
        while end not in self._unread:
            assert select.select([self._screen], [], [], DEADLINE)[0], "nothing was drawn"
            self._unread += os.read(self._screen, 65536)
        text, _, self._unread = self._unread.partition(end)
        return text.decode()

    def wait_for_frame(self, pattern):
        """Returns the lines of the first frame that has the pattern."""
        for _ in range(DEADLINE):
            frame = OUR_ESCAPES.sub("", self.read_until(FRAME_END))
            if re.search(pattern, frame, re.MULTILINE):
                return frame.splitlines()
        raise AssertionError(frame)


def test_top_shows_rates_and_safe_labels_within_the_screen(sandbox, instance):
    with Terminal(sandbox, "top", height=8) as terminal:
        lines = terminal.wait_for_frame(r"^ *[1-9][\d.]*[KM]? +[1-9][\d.]*[KMG]? ")
        assert len(lines) == 7
        assert all(line.endswith(r"drop    a\x1b[2Jb\u202ec") for line in lines[2:])
        assert re.search(r" udp \S+:1024 > \S+:53 ", lines[2])
        terminal.process.send_signal(signal.SIGINT)
        sandbox.finish(terminal.process)
    instance.stop()


@pytest.mark.parametrize("is_learned", [False, True])
def test_a_small_busy_flow_outranks_a_large_idle_one_only_on_a_terminal(sandbox, is_learned):
    large, small = DNS, STRANGER
    with own_network(), contextlib.closing(veth_wire(0)) as wire:
        app = Instance(sandbox, ["net_af_packet0,iface=port0"],
                       "--learn" if is_learned else sandbox.flows({large: "drop,", small: "drop,"}))
        for _ in range(20):
            wire.send(large.frame(payload=1400))
        wait_until(lambda: app.stats()["packets"] >= 20)
        with Terminal(sandbox, "top", 1, height=8) as terminal:
            def is_small_on_top():
                wire.send(small.frame())
                return f":{small.sport} > " in terminal.read_until(FRAME_END)

            assert any(is_small_on_top() for _ in range(4))
            terminal.process.terminate()
            sandbox.finish(terminal.process)
        assert json.loads(app.ctl("--json", "top", 1).stdout)["sport"] == large.sport
        app.stop()


def test_json_on_a_terminal_has_only_ascii(sandbox, instance):
    with Terminal(sandbox, "--json", "get", *FLOWS[0], height=24) as terminal:
        line = terminal.read_until(b"\n")
    assert line.isascii() and json.loads(line)["label"] == "a\033[2Jb\u202ec"


def test_watch_shows_rates_of_counters_until_the_instance_stops(sandbox, instance):
    with Terminal(sandbox, "stats", "--watch", height=24) as terminal:
        lines = terminal.wait_for_frame(r"^hits +[\d,]+ +[1-9][\d,]*\r")
        assert ["flows", str(len(FLOWS))] in [line.split() for line in lines]
        instance.stop()
        assert_one_message(sandbox.finish(terminal.process, status=1), "still running")


def test_top_prints_once_into_a_pipe_or_as_json(sandbox, instance):
    assert len(instance.ctl("top", 3).stdout.splitlines()) == 4
    with Terminal(sandbox, "--json", "top", 1, height=24) as terminal:
        assert json.loads(terminal.read_until(b"\n"))["action"] == "drop"
        sandbox.finish(terminal.process)
    with Terminal(sandbox, "top", 0, height=24) as terminal:
        assert_one_message(sandbox.finish(terminal.process, status=1), "not a count")
    instance.stop()


def test_watch_into_a_pipe_prints_a_line_at_a_time(sandbox, instance):
    text, objects = (sandbox.start(CTL, *form, "stats", "--watch") for form in ([], ["--json"]))
    first, second = (json.loads(objects.stdout.readline()) for _ in range(2))
    assert (second["hits"] > first["hits"]) == (second["per_second"]["hits"] > 0)
    assert second["per_second"]["misses"] == 0 and "flows" not in second["per_second"]
    fields = dict(field.split("=") for field in text.stdout.readline().decode().split())
    assert (fields["flows"], fields["misses/s"]) == (str(len(FLOWS)), "0")
    for process in (text, objects):
        process.terminate()
        sandbox.finish(process)
    instance.stop()


def test_only_stats_takes_watch(sandbox):
    assert "usage: cuckooflow-ctl list" in sandbox.run(CTL, "list", "--watch", status=2).stderr
