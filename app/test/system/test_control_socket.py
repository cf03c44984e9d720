# SPDX-License-Identifier: BSD-3-Clause
"""The control socket, as a script uses or misuses it."""
import json
import socket
import stat
from contextlib import ExitStack

import pytest

from support.instance import Instance
from support.packets import WEB, numbered_flows
from support.programs import wait_until
from support.tables import pick

STATS = b'{"command":"stats"}\n'
FLOW_COUNT = 5000  # their list overfills a socket's buffer


@pytest.fixture
def instance(sandbox):
    flows = sandbox.flows(dict.fromkeys(numbered_flows(FLOW_COUNT), "drop"))
    running = Instance(sandbox, ["net_ring0"], flows, socket_name="own.sock")
    yield running
    running.stop()


def test_only_its_owner_may_use_it(instance):
    assert stat.S_IMODE(instance.socket_path.stat().st_mode) == 0o600
    assert instance.stats()["flows"] == FLOW_COUNT


def test_each_bad_line_gets_an_error_and_the_connection_goes_on(instance):
    misspelt = json.dumps({"command": "add", **WEB._asdict(), "acton": "drop"}).encode()
    bad_lines = [b"", b"stats", b"\xff\x00\xfe", b"[1]", b"{}", b'{"command":7}', b'{"command":',
                 b'{"command":"flush"}', b'{"command":"add"}', b'{"command":"get","src":[]}',
                 b"[" * 2000 + b"]" * 2000, misspelt]
    *refusals, last = instance.exchange(b"\n".join([*bad_lines, STATS]))
    assert [reply["ok"] for reply in refusals] == [False] * len(bad_lines)
    assert all(reply["error"] for reply in refusals)
    assert "'acton'" in refusals[-1]["error"]
    assert last["stats"]["flows"] == FLOW_COUNT


def test_an_endless_line_is_refused(instance):
    with instance.connect() as connection, connection.makefile("rb") as replies:
        connection.sendall(b"x" * 20_000)
        assert "longer than" in json.loads(replies.readline())["error"]
    assert instance.stats()["flows"] == FLOW_COUNT


def test_stalled_clients_hold_up_nobody(instance):
    with ExitStack() as stack:
        for request in (b'{"comm', b'{"command":"list"}\n'):
            stack.enter_context(instance.connect()).sendall(request)
        instance.ctl("add", *WEB)
    assert instance.stats()["flows"] == FLOW_COUNT + 1


def test_a_command_counts_even_if_its_sender_does_not_wait(instance):
    with instance.connect() as connection:
        request = {"command": "add", **WEB._asdict(), "action": "drop", "label": "alert"}
        connection.sendall(json.dumps(request).encode())
    wait_until(lambda: instance.stats()["flows"] == FLOW_COUNT + 1)
    assert pick(instance.get(WEB), "action", "label") == ("drop", "alert")


def test_a_stop_ends_streams_and_waits_for_no_stalled_client(sandbox):
    instance = Instance(sandbox, ["net_ring0"])
    for _ in range(64):  # their events go in one write, which overfills a socket's buffer
        instance.request(command="stats", padding="x" * 16_000)
    with instance.connect() as stalled, instance.connect() as tracer, instance.connect():
        stalled.sendall(b'{"command":"events"}\n')
        tracer.sendall(b'{"command":"trace"}\n')
        assert stalled.recv(1) and tracer.recv(1, socket.MSG_PEEK)
        instance.stop()
        with tracer.makefile("rb") as lines:
            assert json.loads(lines.readlines()[-1]) == {"ok": True, "count": 0, "left_out": 0}
