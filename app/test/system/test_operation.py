# SPDX-License-Identifier: BSD-3-Clause
"""An operator's bad day: rotation, stalled readers, second instances, idle clients and systemd."""
import contextlib
import json
import os
import resource
import shutil
import signal
import socket
import time

import pytest

from support.instance import Instance, endless_port
from support.packets import DNS, WEB
from support.programs import DEADLINE, REPOSITORY, assert_one_message, ports_command, wait_until
from support.tables import read_records

QUIET_PORT = ["net_null0,no-rx=1"]


def metering(sandbox, *options):
    """An instance that makes a record a second, once it has made one."""
    instance = Instance(sandbox, [endless_port(sandbox, [WEB])], sandbox.flows({WEB: "pass"}),
                        "--active-timeout=1", *options)
    wait_until(lambda: has_record(sandbox / "records.csv"))
    return instance


def has_record(path):
    return path.exists() and path.read_text().count("\n") > 1


def packets_in(*paths):
    return sum(int(row["packets"]) for path in paths for row in read_records(path))


def test_a_truncated_records_file_gets_its_header_and_is_accepted_again(sandbox):
    instance = metering(sandbox)
    os.truncate(sandbox / "records.csv", 0)
    wait_until(lambda: has_record(sandbox / "records.csv"))
    instance.stop()
    assert packets_in(sandbox / "records.csv") > 0
    metering(sandbox).stop()


@pytest.mark.parametrize("by_signal", [False, True])
def test_renamed_outputs_are_opened_anew_even_if_the_reload_fails(sandbox, by_signal):
    instance = metering(sandbox)
    (sandbox / "records.csv").rename(sandbox / "old.csv")
    (sandbox / "summary.json").rename(sandbox / "old.json")
    sandbox.write("flows.csv", "broken\n")
    if by_signal:
        instance.process.send_signal(signal.SIGHUP)
    else:
        instance.ctl("reload", status=1)
    wait_until(lambda: has_record(sandbox / "records.csv"))
    instance.stop()
    assert packets_in(sandbox / "old.csv", sandbox / "records.csv") == sandbox.summary()["packets"]


def test_a_deleted_records_file_comes_back_by_itself(sandbox):
    instance = metering(sandbox)
    (sandbox / "records.csv").unlink()
    wait_until(lambda: has_record(sandbox / "records.csv"))
    instance.stop()


@pytest.mark.skipif(not shutil.which("logrotate"), reason="no logrotate; scripts/test installs it")
def test_the_logrotate_example_loses_no_record(sandbox):
    instance = metering(sandbox)
    example = (REPOSITORY / "config/logrotate.conf").read_text()
    command = next(line for line in example.splitlines() if "systemctl kill --signal=HUP" in line)
    sandbox.write("rotate.conf", example.replace("/var/log/cuckooflow", str(sandbox.directory))
                  .replace(command, f"kill -HUP {instance.process.pid}"))
    sandbox.run("logrotate", "--force", "--state=rotated", "rotate.conf")
    wait_until(lambda: has_record(sandbox / "records.csv"))
    instance.stop()
    assert (packets_in(sandbox / "records.csv.1", sandbox / "records.csv")
            == sandbox.summary()["packets"])


@pytest.fixture
def full_pipe():
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    yield writer
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize("stream, options, status", [
    ("stdout", ["--stats-period=1"], 0), ("stderr", [], 0), ("stdout", ["--summary=-"], 1),
    ("stdout", ["--report=-"], 1)])
def test_a_stalled_reader_stops_neither_commands_nor_a_signal(sandbox, full_pipe, stream, options,
                                                              status):
    instance = Instance(sandbox, QUIET_PORT, sandbox.flows({WEB: "pass"}), *options,
                        popen={stream: full_pipe})
    sandbox.write("flows.csv", "broken\n")
    instance.process.send_signal(signal.SIGHUP)  # which has it write to stderr
    instance.ctl("reload", status=1)
    instance.ctl("add", *DNS, "drop")
    assert ("not read in time" in instance.stop(status=status).stderr) == (stream == "stdout")


@pytest.mark.parametrize("name", ["state", "link"])
def test_a_second_instance_is_refused_the_same_state(sandbox, name):
    first = Instance(sandbox, QUIET_PORT, "--state=state")
    first.ctl("add", *WEB, "drop")
    first.ctl("save")
    (sandbox / "link").symlink_to("state")
    second = ports_command(QUIET_PORT, f"--state={name}", eal=["--file-prefix=second"])
    assert_one_message(sandbox.run(*second, status=1), "another cuckooflow is running")
    first.stop(signal.SIGKILL, -signal.SIGKILL)
    again = Instance(sandbox, QUIET_PORT, f"--state={name}")
    assert again.get(WEB)["action"] == "drop"
    again.stop()
    assert not list(sandbox.directory.glob(".*"))


def ask_for_stats(connection):
    connection.sendall(b'{"command":"stats"}\n')
    with connection.makefile("rb") as replies:
        return json.loads(replies.readline())


def test_idle_clients_give_way_under_a_low_limit_on_files_but_a_quiet_one_stays(sandbox):
    instance = Instance(sandbox, QUIET_PORT, "--state=state", popen={
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))})
    with contextlib.ExitStack() as connections:
        quiet = connections.enter_context(instance.connect())
        assert ask_for_stats(quiet)["ok"]
        idle = [connections.enter_context(instance.connect()) for _ in range(100)]
        instance.ctl("save")
        assert ask_for_stats(quiet)["ok"]
        assert b"was idle" in idle[0].recv(1024)
    instance.stop()


def test_many_idle_clients_keep_their_connections(sandbox):
    instance = Instance(sandbox, QUIET_PORT)
    with contextlib.ExitStack() as connections:
        idle = [connections.enter_context(instance.connect()) for _ in range(100)]
        instance.ctl("stats")
        assert all(ask_for_stats(connection)["ok"] for connection in idle)
    instance.stop()


@pytest.fixture
def systemd(sandbox):
    """The socket on which systemd would hear from the service."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(sandbox / "notify"))
        listener.settimeout(DEADLINE)
        sandbox.environment.update(NOTIFY_SOCKET=str(sandbox / "notify"), WATCHDOG_USEC="400000")
        yield listener


def test_systemd_hears_of_readiness_progress_and_the_stop(sandbox, systemd):
    process = sandbox.start(*ports_command(QUIET_PORT))
    assert [systemd.recv(64) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
    process.terminate()
    wait_until(lambda: systemd.recv(64) == b"STOPPING=1")
    sandbox.finish(process)


def test_a_start_that_fails_is_never_ready(sandbox, systemd):
    sandbox.run(*ports_command(QUIET_PORT, "--rxq=1024", "--total-num-mbufs=2048"), status=1)
    systemd.setblocking(False)
    with pytest.raises(BlockingIOError):
        systemd.recv(64)


def test_a_worker_that_is_stuck_starves_the_watchdog(sandbox, systemd):
    os.mkfifo(sandbox / "pipe")
    with open(sandbox / "pipe", "r+b", buffering=0) as pipe:
        pipe.write((sandbox / sandbox.capture([])).read_bytes())
        instance = Instance(sandbox, ["net_pcap0,rx_pcap=pipe"])
        assert systemd.recv(64) == b"READY=1"
        time.sleep(0.5)
        instance.stop()
    assert systemd.recv(64) == b"STOPPING=1"
