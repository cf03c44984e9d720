# SPDX-License-Identifier: BSD-3-Clause
"""With --state, a command that has returned survives a kill."""
import itertools
import json
import random
import resource
import signal
import threading
from contextlib import suppress

import pytest

from support.file_ports import file_ports
from support.instance import Instance
from support.packets import DNS, PING, STRANGER, WEB, numbered_flows
from support.programs import assert_one_message, ports_command, wait_until
from support.tables import flow_of, pick

QUIET_PORT = ["net_null0,no-rx=1"]
STATE = "--state=state"
HOSTS = [f"203.0.113.{number}" for number in range(4)]


def start(sandbox, *options):
    return Instance(sandbox, QUIET_PORT, STATE, *options)


def kill(instance):
    instance.stop(signal.SIGKILL, -signal.SIGKILL)


def lines(*requests):
    return "".join(json.dumps(request) + "\n" for request in requests).encode()


def bans(instance):
    return {pick(line["ban"], "address", "label")
            for line in instance.exchange(lines({"command": "bans"}))[:-1]}


def flows(instance):
    return {flow_of(line["flow"]): pick(line["flow"], "action", "label", "origin")
            for line in instance.exchange(lines({"command": "list"}))[:-1]}


def banned(*hosts):
    return {(host, "") for host in hosts}


def killed_after_bans(sandbox):
    """The state file has the first host, and the journal a block for each of the others."""
    instance = start(sandbox)
    for host in HOSTS:
        instance.ctl("ban", host)
    kill(instance)
    return (sandbox / "state.journal").read_bytes()


def test_every_kind_of_command_survives(sandbox, table):
    options = table, "--learn", "--idle-timeout=0"
    instance = Instance(sandbox, file_ports(sandbox, [STRANGER.frame()]), STATE, *options)
    wait_until(lambda: flows(instance))
    sandbox.write("two.csv", f"proto,src,sport,dst,dport\n{WEB}\n{DNS}\n")
    sandbox.write("one.csv", f"proto,src,sport,dst,dport\n{DNS}\n")
    for commands in [
            [("add", *PING, "drop", "--label=Zürich")],
            [("flush", "--net", STRANGER.src)],
            [("load", "two.csv", "--action=drop"), ("add", *WEB, "pass")],
            [("add", *DNS, "--label=x"), ("unload", "one.csv")],
            [("del", *PING)],
            [("replace", "one.csv")],
            [("ban", *HOSTS, "--label=a"), ("ban", *HOSTS, "--label=b"), ("unban", HOSTS[0]),
             ("unban", HOSTS[1], "--label=a")]]:
        instance.ctl("save")
        before = flows(instance), bans(instance)
        for words in commands:
            instance.ctl(*words)
        after = flows(instance), bans(instance)
        kill(instance)
        instance = start(sandbox, *options)
        assert (flows(instance), bans(instance)) == after != before, commands
    assert instance.stop().stderr == ""
    assert not (sandbox / "state.journal").exists()


def test_an_end_that_has_passed_undoes_the_saved_ban_and_flow(sandbox):
    instance = start(sandbox)
    for ttl in "--ttl=0", "--ttl=1":
        instance.ctl("ban", HOSTS[0], ttl)
        instance.ctl("add", *WEB, "drop", ttl)
    wait_until(lambda: not bans(instance) and not flows(instance))
    kill(instance)
    instance = start(sandbox)
    assert (bans(instance), flows(instance)) == (set(), {})


@pytest.mark.parametrize("tail", [b"", bytes(4096)], ids=["cut", "zeros"])
def test_a_torn_last_entry_is_dropped(sandbox, tail):
    sandbox.write("state.journal", killed_after_bans(sandbox)[:-12] + tail)
    instance = start(sandbox)
    instance.wait_for_message("did not finish")
    instance.ctl("ban", WEB.src)
    kill(instance)
    assert bans(start(sandbox)) == banned(*HOSTS[:-1], WEB.src)


def test_damage_in_the_middle_is_refused(sandbox):
    damaged = killed_after_bans(sandbox).replace(bytes([203, 0, 113, 2]), bytes(4))
    sandbox.write("state.journal", damaged)
    assert_one_message(sandbox.run(*ports_command(QUIET_PORT, STATE), status=1),
                       "state.journal is damaged", "move it away")
    assert (sandbox / "state.journal").read_bytes() == damaged
    (sandbox / "state.journal").unlink()
    assert bans(start(sandbox)) == banned(HOSTS[0])


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_journal_applies_only_to_its_own_state_file(sandbox, is_replaced):
    start(sandbox).stop()
    (sandbox / "state").rename(sandbox / "copy")
    journal = killed_after_bans(sandbox)
    (sandbox / "state").unlink()
    if is_replaced:
        (sandbox / "copy").rename(sandbox / "state")
    instance = start(sandbox)
    assert bans(instance) == set()
    assert_one_message(instance.stop(), "state.journal.old")
    assert (sandbox / "state.journal.old").read_bytes() == journal


def test_a_journal_that_a_save_took_in_undoes_nothing(sandbox):
    journal = killed_after_bans(sandbox)
    instance = start(sandbox)
    instance.ctl("unban", *HOSTS)  # which saves, as the first change after a kill does
    kill(instance)
    sandbox.write("state.journal", journal)
    instance = start(sandbox)
    assert bans(instance) == set() and instance.stop().stderr == ""


@pytest.mark.parametrize("name", ["state", "state.journal"])
def test_a_file_that_is_removed_during_a_run_is_written_anew(sandbox, name):
    instance = start(sandbox)
    for host in HOSTS:
        if host == HOSTS[-1]:
            (sandbox / name).unlink()
        instance.ctl("ban", host)
    kill(instance)
    assert bans(start(sandbox)) == banned(*HOSTS)


def test_a_full_disk_confirms_nothing(sandbox):
    instance = start(sandbox)
    many = {flow.src for flow in numbered_flows(200)}
    instance.ctl("ban", HOSTS[0])
    instance.ctl("ban", HOSTS[1])
    resource.prlimit(instance.process.pid, resource.RLIMIT_FSIZE, (1000, -1))
    assert_one_message(instance.ctl("ban", *many, status=1), "crash would undo", "free some space")
    assert [reply["ok"] for reply in instance.exchange(lines(
        {"command": "ban", "address": HOSTS[2]}, {"command": "stats"}))] == [False, True]
    resource.prlimit(instance.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
    instance.ctl("ban", HOSTS[3])
    kill(instance)
    assert bans(start(sandbox)) == banned(*HOSTS, *many)


def test_the_journal_is_folded_when_it_has_grown(sandbox):
    instance = start(sandbox)
    many = sorted({flow.src for flow in numbered_flows(250)})
    for _ in range(250):  # 17 MB of changes
        assert instance.request(command="ban", address=many, label="x" * 255)["ok"]
    with suppress(FileNotFoundError):
        assert (sandbox / "state.journal").stat().st_size < 12 << 20
    kill(instance)
    assert bans(start(sandbox)) == {(host, "x" * 255) for host in many}


def test_kills_among_saves_and_commands_that_are_sent_ahead(sandbox):
    """Each step bans a host, and lifts an earlier ban. Another client saves all the while."""
    def host(step):
        return f"10.0.{step // 256}.{step % 256}"

    def send(connection, chunks):
        with suppress(OSError):
            for chunk in chunks:
                connection.sendall(chunk)

    draw = random.Random(1)
    options = [sandbox.flows(dict.fromkeys(numbered_flows(8000), "drop," + "x" * 255))]
    instance = start(sandbox, *options)
    for label in map(str, range(8)):
        steps = draw.randrange(1000, 10_000)
        requests = (lines({"command": "ban", "address": host(step), "label": label},
                          {"command": "unban", "address": host(step // 2), "label": label}
                          if step % 2 else {"command": "stats"}) for step in range(60_000))
        with instance.connect() as client, instance.connect() as saver:
            threads = [threading.Thread(target=send, args=work) for work in [
                (client, requests), (saver, itertools.repeat(lines({"command": "save"}), 200))]]
            for thread in threads:
                thread.start()
            with client.makefile("rb") as replies:
                assert all(json.loads(replies.readline())["ok"] for _ in range(2 * steps))
                kill(instance)
            for thread in threads:
                thread.join()
        instance = start(sandbox, *options)
        kept = {address for address, its_label in bans(instance) if its_label == label}
        # What is there is what some number of the requests left, and no fewer than were answered.
        done = 1 + max(step for step in range(60_000) if host(step) in kept)
        assert done >= steps
        assert kept in [set(map(host, range(lifted // 2, done)))
                        for lifted in (max(done - 1, steps), done)]
