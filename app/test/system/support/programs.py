# SPDX-License-Identifier: BSD-3-Clause
"""Runs the programs, each test's in a directory of its own."""
import os
import subprocess
import time
from pathlib import Path

import pytest

from .captures import pcap
from .tables import FLOWS_HEADER, flows_text, parse_stats, read_records

REPOSITORY = Path(__file__).resolve().parents[4]
BUILD = Path(os.environ.get("CUCKOOFLOW_BUILD", REPOSITORY / "build")).resolve()
CUCKOOFLOW = BUILD / "app/cuckooflow/cuckooflow"
CTL = BUILD / "app/ctl/cuckooflow-ctl"
CPUS = sorted(os.sched_getaffinity(0))[:2]
DEADLINE = 30  # seconds; only a hang should reach it
SANITIZER_STATUS = 99  # their default of 1 would pass for a refusal
OUTPUTS = ("--records", "records.csv", "--summary", "summary.json")


def wait_until(condition):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + DEADLINE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


CANNOT = "cannot run here: "


def cannot_run(reason):
    pytest.skip(CANNOT + reason)


def skip_under_asan():
    if b"__asan_init" in CUCKOOFLOW.read_bytes():
        cannot_run("AddressSanitizer cannot start under a limit on memory")


def ports_command(vdevs, *options, workers=1, eal=()):
    """The testpmd form. With workers=None, the EAL chooses the lcores."""
    words = [CUCKOOFLOW, "--no-huge", "--no-pci", "-m", 128, "--log-level=lib.*:error", *eal]
    if workers:
        words += ["--lcores", f"(0-{workers})@({','.join(map(str, CPUS))})"]
        options = ("--nb-cores", workers, *options)
    return [*words, *(f"--vdev={vdev}" for vdev in vdevs), "--", *options]


def assert_one_message(result, *words):
    """There is exactly one message; it has the words, and a remedy after a semicolon."""
    messages = [line for line in result.stderr.splitlines() if line.startswith("cuckooflow")]
    assert len(messages) == 1, result.stderr
    for word in (*words, "; "):
        assert word in messages[0]


class Sandbox:
    """The programs' working directory, and DPDK's runtime directory too."""

    def __init__(self, directory):
        self.directory = directory
        self._processes = []
        # Without it, the client would look for the machine's own instance.
        (directory / "dpdk").mkdir(exist_ok=True)
        (directory / "dpdk").chmod(0o777)
        self.environment = {
            **os.environ,
            "RUNTIME_DIRECTORY": str(directory),
            "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:allocator_may_return_null=1",
            "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:halt_on_error=1:print_stacktrace=1",
        }

    def __truediv__(self, name):
        return self.directory / name

    def write(self, name, content):
        (self / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def capture(self, frames, name="in.pcap", **details):
        return self.write(name, pcap(frames, **details))

    def flows(self, actions, name="flows.csv"):
        """Writes a flows file, and returns the option that loads it."""
        return "--flows=" + self.write(name, flows_text(actions))

    def rules(self, *rows):
        """Writes a rules file, and returns the option that loads it."""
        return "--rules=" + self.write("rules.csv", "\n".join([FLOWS_HEADER, *rows, ""]))

    def records(self):
        return read_records(self / "records.csv")

    def summary(self):
        return parse_stats((self / "summary.json").read_text())

    def start(self, *words, **popen):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([str(word) for word in words], cwd=self.directory,
                                   env=self.environment, **{**streams, **popen})
        self._processes.append(process)
        return process

    def finish(self, process, status=0, feed=None):
        """Waits for the process, checks its exit status, and returns its output as text."""
        out, err = ((data or b"").decode(errors="replace")
                    for data in process.communicate(feed, DEADLINE))
        assert process.returncode == status, err
        return subprocess.CompletedProcess(process.args, status, out, err)

    def run(self, *words, status=0, feed=None, **popen):
        return self.finish(self.start(*words, **popen), status, feed)

    def check(self, *options, **how):
        return self.run(CUCKOOFLOW, "check", *options, **how)

    def replay(self, capture, *options, **how):
        """Replays, leaving records() and summary()."""
        return self.run(CUCKOOFLOW, "replay", capture, *OUTPUTS, *options, **how)

    def run_ports(self, vdevs, *options, workers=1, eal=(), **how):
        """Runs until the input files end, leaving records() and summary()."""
        return self.run(*ports_command(vdevs, "--exit-on-eof", *OUTPUTS, *options,
                                       workers=workers, eal=eal), **how)

    def close(self):
        for process in self._processes:
            with process:
                process.kill()
