# SPDX-License-Identifier: BSD-3-Clause
"""Each suite checks its own answers, and fails if one is wrong. Its times are not looked at."""
import json

import pytest

from support.programs import BUILD


@pytest.mark.parametrize("suite", ["lookup", "update", "load", "filter", "pipeline"])
def test_a_suite_runs_at_a_tiny_size(sandbox, suite):
    process = sandbox.start(BUILD / "app/bench/cuckooflow-bench", suite, "--tiny", "--json")
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err.decode()
    results = [json.loads(line) for line in out.splitlines()]
    assert len(results) > 3 and {result["suite"] for result in results} == {suite}
