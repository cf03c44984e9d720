# SPDX-License-Identifier: BSD-3-Clause
"""Fixtures of the system tests. CUCKOOFLOW_BUILD names the build to test (default: build/)."""
import os
import signal
import socket
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

# Only now, so that their asserts are rewritten.
from support.cards import Machine, build_layer  # noqa: E402
from support.manual import furnish_as_checkout  # noqa: E402
from support.programs import CANNOT, Sandbox  # noqa: E402


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """Once every package is installed, only what the machine cannot do excuses a test."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CUCKOOFLOW_HAS_PACKAGES"):
        if CANNOT not in (reason := report.longrepr[2]):
            report.outcome, report.longrepr = "failed", f"This machine could run it. {reason}"


@pytest.fixture
def sandbox():
    # Not tmp_path, which can be too long to hold a socket.
    with tempfile.TemporaryDirectory(prefix="cf", dir="/tmp") as directory:
        box = Sandbox(Path(directory))
        yield box
        box.close()


@pytest.fixture
def checkout(sandbox):
    furnish_as_checkout(sandbox)
    return sandbox


@pytest.fixture(scope="session")
def card_layer(tmp_path_factory):
    return build_layer(tmp_path_factory.mktemp("card"))


@pytest.fixture
def machine(sandbox, card_layer):
    made = Machine(sandbox, card_layer)
    yield made
    made.close()


@pytest.fixture(params=["cuckoo", "rte_hash"])
def table(request):
    """The option that chooses each table in turn."""
    return f"--table={request.param}"


@pytest.fixture(params=[signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def stop_signal(request):
    return request.param


@pytest.fixture
def reserved():
    """Keeps a port from other tests. It does not listen, so cuckooflow may bind it too."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder
