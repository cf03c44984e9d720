# SPDX-License-Identifier: BSD-3-Clause
"""Each suite checks its own answers, and fails if one is wrong. Its times are not looked at."""
import json

import pytest

from support.programs import BUILD

BENCH = BUILD / "app/bench/cuckooflow-bench"


@pytest.mark.parametrize("suite", ["lookup", "update", "load", "filter", "pipeline"])
def test_a_suite_runs_at_a_tiny_size(sandbox, suite):
    process = sandbox.start(BENCH, suite, "--tiny", "--json")
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err.decode()
    results = [json.loads(line) for line in out.splitlines()]
    assert len(results) > 1 and {result["suite"] for result in results} == {suite}


def test_the_library_races_another_build_of_itself(sandbox):
    other = f"CUCKOOFLOW_OTHER_LIBRARY={BUILD}/lib/cuckoo/libcuckoo.so"
    out = sandbox.run("env", other, BENCH, "lookup", "library", "--tiny", "--flows", "1K", "--json")
    results = [json.loads(line) for line in out.stdout.splitlines()]
    assert [(result["case"], result["peer"]) for result in results[-2:]] == [
        ("library flows=1000 hit=100", "other"), ("geometric mean library", "other")]


def test_a_peer_that_loses_packets_fails_the_run_and_leaves_no_files(sandbox):
    peer = sandbox / sandbox.write("peer", "#!/bin/sh\necho udp,a,1,b,2,7 >records.csv\n")
    peer.chmod(0o755)
    (sandbox / "scratch").mkdir()
    result = sandbox.run("env", f"CUCKOOFLOW_OTHER_BUILD={peer}", f"TMPDIR={sandbox / 'scratch'}",
                         BENCH, "pipeline", "replay", "--tiny", status=1)
    assert "recorded 7 packets in 1 flows" in result.stderr and result.stdout == ""
    assert list((sandbox / "scratch").iterdir()) == []


def test_a_peer_gets_no_credit_for_connections_that_it_drops(sandbox):
    summary = json.dumps({"packets": 700, "learned": 100, "hits": 300, "dropped": 350})
    peer = sandbox / sandbox.write("peer", f"""#!/bin/sh
trap '' INT
printf '%s\\n' '7,000,000 pps, ' '7,000,000 pps, ' '{summary}'
""")
    peer.chmod(0o755)
    out = sandbox.run("env", f"CUCKOOFLOW_OTHER_BUILD={peer}", BENCH, "pipeline", "open", "--tiny",
                      "--json")
    rate, _, dropped = (json.loads(line)["peer_value"] for line in out.stdout.splitlines())
    assert (rate, dropped) == (0.5, 0.5)
