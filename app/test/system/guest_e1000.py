# SPDX-License-Identifier: BSD-3-Clause
"""Hugepages and a real PCI driver. Only scripts/test-qemu runs these, inside its guest.

Each of DPDK's two e1000s is cabled to another, which the guest's kernel drives for the tests.
"""
import contextlib
import os
import tempfile
import tty
from pathlib import Path

import pytest

from support.crossing import ACTIONS, EVERY_VERDICT_STATS, every_verdict, frame_of, jumbo_frames
from support.instance import Instance
from support.packets import DNS, STRANGER, WEB, numbered_flows
from support.programs import CUCKOOFLOW, Sandbox, assert_one_message, wait_until
from support.tables import column, pick
from support.wires import JUMBO_MTU, Trip, Wire, assert_trips, ip, stop_in_silence

pytestmark = pytest.mark.skipif("cuckooflow_guest=1" not in Path("/proc/cmdline").read_text(),
                                reason="rebinds PCI devices, so it runs only in scripts/test-qemu")

PCI = Path("/sys/bus/pci")
PORTS = "0000:00:10.0", "0000:00:11.0"
TESTERS = "0000:00:12.0", "0000:00:13.0"
HUGEPAGES = Path("/sys/kernel/mm/hugepages/hugepages-2048kB")
MONITOR = "/dev/ttyS1"
NOBODY = 65534


class HardwareSandbox(Sandbox):
    def start(self, *words, **popen):
        return super().start(*(word for word in words if word not in ("--no-huge", "--no-pci")),
                             **popen)

    def refusal(self, *words, **popen):
        return self.run(CUCKOOFLOW, "-l", "0-1", *words, status=1, **popen)


def bind_ports(driver):
    for address in PORTS:
        device = PCI / "devices" / address
        if (device / "driver").resolve().name != driver:
            (device / "driver/unbind").write_text(address)
            (device / "driver_override").write_text(driver)
            (PCI / "drivers_probe").write_text(address)


def reserve_hugepages(count):
    (HUGEPAGES / "nr_hugepages").write_text(str(count))


def set_link(card, state):
    with open(MONITOR, "r+b", buffering=0) as monitor:
        tty.setraw(monitor)  # or the monitor's own output is echoed back to it
        monitor.write(f"\nset_link {card} {state}\n".encode())


@pytest.fixture
def sandbox(monkeypatch):
    """A machine that is set up correctly."""
    monkeypatch.setattr("support.programs.DEADLINE", 120)  # emulation is slow
    reserve_hugepages(192)
    bind_ports("uio_pci_generic")
    with tempfile.TemporaryDirectory() as directory:
        with contextlib.closing(HardwareSandbox(Path(directory))) as box:
            yield box
    for page in Path("/dev/hugepages").iterdir():
        page.unlink()


@pytest.fixture
def wires():
    names = [os.listdir(PCI / "devices" / address / "net")[0] for address in TESTERS]
    for name in names:
        ip("link", "set", name, "mtu", JUMBO_MTU, "promisc", "on", "up")
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(contextlib.closing(Wire(name))) for name in names]


def test_every_verdict_and_jumbo_frames_in_chained_mbufs(sandbox, wires):
    instance = Instance(sandbox, [], sandbox.flows(ACTIONS), "--max-pkt-len=9018", "--rxd=128",
                        "--txd=128", workers=2)
    assert_trips(instance, wires, every_verdict())
    assert instance.stats().items() >= EVERY_VERDICT_STATS.items()
    assert_trips(instance, wires, jumbo_frames())
    assert f"port 1 ({PORTS[1]})" in stop_in_silence(instance, wires).stdout
    assert column(sandbox.records(), "packets")[WEB] == 7


def test_rules_a_blocklist_and_a_table_that_grows_by_learning(sandbox, wires, table):
    flows = numbered_flows(400)  # more than the rings hold, so they wrap
    blocked = flows[0], flows[1]
    sandbox.write("blocked.txt", "".join(f"{flow.src}\n" for flow in blocked))
    rules = sandbox.rules("tcp,192.0.2.0/24,any,any,443,drop,", "udp,2001:db8::1,,,,forward:0,")
    capacity = 16 if "cuckoo" in table else 1000
    instance = Instance(sandbox, [], table, rules, "--blocklist=blocked.txt", "--learn",
                        "--idle-timeout=0", f"--capacity={capacity}", "--rxd=128", "--txd=128")
    trips = [Trip(frame_of(flow), 0, None if flow in blocked else 1) for flow in flows]
    trips += [Trip(frame_of(WEB), 0, None), Trip(frame_of(DNS), 0, 0)]
    assert_trips(instance, wires, trips)
    wait_until(lambda: instance.stats()["flows"] == len(trips))
    assert_trips(instance, wires, trips)
    stop_in_silence(instance, wires)
    assert pick(sandbox.summary(), "misses", "hits", "dropped") == (len(trips), len(trips), 6)
    assert set(column(sandbox.records(), "packets").values()) == {2}


def test_traffic_resumes_after_a_link_was_down(sandbox, wires):
    instance = Instance(sandbox, [])
    set_link("port1", "off")
    instance.wait_for_message("port 1: the link is down")
    assert_trips(instance, wires, [Trip(frame_of(STRANGER), 0, None)])
    set_link("port1", "on")
    instance.wait_for_message("port 1: the link is up")
    assert_trips(instance, wires, [Trip(frame_of(DNS), 0, 1), Trip(frame_of(DNS), 1, 0)])
    stop_in_silence(instance, wires)


def test_no_hugepages(sandbox):
    reserve_hugepages(0)
    assert_one_message(sandbox.refusal(), "dpdk-hugepages.py")


def test_too_few_hugepages(sandbox):
    reserve_hugepages(2)
    assert_one_message(sandbox.refusal(), "hugepages")


def test_no_bound_device(sandbox):
    bind_ports("e1000")
    assert_one_message(sandbox.refusal("-a", PORTS[0]), "dpdk-devbind.py")


def test_a_device_that_is_not_there(sandbox):
    result = sandbox.refusal("-a", PORTS[0], "-a", "00:1e.0", "--", "--portmask=3")
    assert "00:1e.0 did not become a port" in result.stderr
    assert PORTS[0] + " did not" not in result.stderr


def test_too_few_mbufs_for_the_transmit_rings(sandbox):
    result = sandbox.refusal("--", "--rxd=128", "--txd=1024", "--total-num-mbufs=2048")
    assert_one_message(result, "raise --total-num-mbufs")


def test_an_ordinary_user_without_access_to_hugepages(sandbox):
    os.chown(sandbox.directory, NOBODY, NOBODY)
    assert_one_message(sandbox.refusal(user=NOBODY), "/dev/hugepages")


def test_an_ordinary_user_without_access_to_the_device(sandbox):
    os.chown(sandbox.directory, NOBODY, NOBODY)
    assert_one_message(sandbox.refusal("--in-memory", user=NOBODY), "/dev/vfio")


def test_a_second_instance_leaves_the_first_alone(sandbox, wires):
    first = Instance(sandbox, [])
    assert_one_message(sandbox.refusal(), "its own --file-prefix")
    assert_trips(first, wires, [Trip(frame_of(DNS), 0, 1)])
    stop_in_silence(first, wires)
