# SPDX-License-Identifier: BSD-3-Clause
"""cuckooflow replay as a process: privileges, neighbours, terminals and signals."""
import os
import pty
import select
import shutil
from pathlib import Path

from support.captures import pcap
from support.packets import WEB
from support.programs import BUILD, CUCKOOFLOW, OUTPUTS, assert_one_message, cannot_run, wait_until
from support.tables import column, parse_stats

NOBODY = 65534
FILE_HEADER = pcap([])
PACKETS = pcap([WEB.frame()] * 100)[len(FILE_HEADER):]


def feed(process, data):
    process.stdin.write(data)
    process.stdin.flush()


def test_several_run_at_once(sandbox, table):
    processes = [sandbox.start(CUCKOOFLOW, "replay", "-", table, "--summary=-",
                               f"--records={number}.csv") for number in range(3)]
    for number, process in enumerate(processes):
        feed(process, FILE_HEADER)
        wait_until((sandbox / f"{number}.csv").exists)
    results = [sandbox.finish(process, feed=PACKETS) for process in processes]
    assert [parse_stats(result.stdout)["packets"] for result in results] == [100] * 3


def test_needs_no_privilege(sandbox, table):
    user = {}
    if os.getuid() == 0:
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        try:
            os.chown(sandbox.directory, NOBODY, NOBODY)
        except OSError:
            cannot_run("there is no ordinary user to become")
    program = shutil.copy(CUCKOOFLOW, sandbox.directory)  # the build may be closed to others
    shutil.copy(BUILD / "lib/engine/libcuckooflow.so.1", sandbox.directory)
    libraries = "LD_LIBRARY_PATH=.:" + os.environ.get("LD_LIBRARY_PATH", "")
    sandbox.run("env", libraries, program, "replay", "-", table, *OUTPUTS,
                feed=FILE_HEADER + PACKETS, **user)
    assert sandbox.summary()["packets"] == 100
    assert (sandbox / "summary.json").stat().st_uid != 0


def test_a_long_replay_shows_progress_on_a_terminal(sandbox):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as screen, open(terminal, "wb") as terminal:
        process = sandbox.start(CUCKOOFLOW, "replay", "-", stderr=terminal)
        feed(process, FILE_HEADER)

        def feed_and_look():
            feed(process, PACKETS)
            return select.select([screen], [], [], 0)[0]

        wait_until(feed_and_look)
        sandbox.finish(process)
        shown = screen.read(4096)
    assert b" packets" in shown
    assert b"\n" not in shown


def test_a_signal_ends_it_with_the_results_so_far(sandbox, stop_signal):
    process = sandbox.start(CUCKOOFLOW, "replay", "-", sandbox.flows({WEB: "pass"}), *OUTPUTS)
    feed(process, FILE_HEADER + PACKETS)
    # With its outputs open, it sleeps only when it has read all there is.
    wait_until((sandbox / "summary.json").exists)
    wait_until(lambda: "State:\tS" in Path(f"/proc/{process.pid}/status").read_text())
    process.send_signal(stop_signal)
    wait_until(lambda: process.poll() is not None)
    assert_one_message(sandbox.finish(process, status=1), "interrupted")
    assert sandbox.summary()["packets"] == 100
    assert column(sandbox.records(), "packets") == {WEB: 100}
