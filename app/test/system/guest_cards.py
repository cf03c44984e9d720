# SPDX-License-Identifier: BSD-3-Clause
"""Hugepages and real PCI drivers. Only scripts/test-qemu runs these, inside its guest.

There are two ports of each model of card. Each is cabled to an e1000, which the guest's kernel
drives for the tests.
"""
import contextlib
import os
import tempfile
import tty
from pathlib import Path
from typing import NamedTuple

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
HUGEPAGES = Path("/sys/kernel/mm/hugepages/hugepages-2048kB")
MONITOR = "/dev/ttyS1"
NOBODY = 65534
CRC = 4


class Model(NamedTuple):
    name: str
    slot: int
    devargs: str = ""
    chains: bool = True  # whether it can receive a frame into several mbufs

    @property
    def ports(self):
        return [f"0000:00:{self.slot + side:02x}.0" for side in (0, 1)]

    @property
    def testers(self):
        return [f"0000:00:{self.slot + side:02x}.0" for side in (2, 3)]


E1000 = Model("e1000", 0x08)
VIRTIO = Model("virtio", 0x0c)
# The driver's vector path needs a card that does not merge buffers.
VIRTIO_VECTOR = Model("virtio_vector", 0x10, devargs="vectorized=1", chains=False)
# The driver sets no limit on a frame's buffers, which QEMU takes as a limit of one.
VMXNET3 = Model("vmxnet3", 0x14, chains=False)
MODELS = E1000, VIRTIO, VIRTIO_VECTOR, VMXNET3
PORTS = E1000.ports


def on_models(*models):
    return pytest.mark.parametrize("model", models, ids=lambda model: model.name)


class HardwareSandbox(Sandbox):
    def __init__(self, directory, model):
        super().__init__(directory)
        self.eal = [f"--allow={port},{model.devargs}" for port in model.ports if model.devargs]

    def start(self, program, *words, **popen):
        if program == CUCKOOFLOW:
            words = self.eal + [word for word in words if word not in ("--no-huge", "--no-pci")]
        return super().start(program, *words, **popen)

    def refusal(self, *words, **popen):
        return self.run(CUCKOOFLOW, "-l", "0-1", *words, status=1, **popen)


def give_to_dpdk(ports):
    """Every other port goes back to the kernel."""
    for address in (address for model in MODELS for address in model.ports):
        device = PCI / "devices" / address
        wanted = address in ports
        if wanted != ((device / "driver").resolve().name == "uio_pci_generic"):
            if (device / "driver").exists():
                (device / "driver/unbind").write_text(address)
            (device / "driver_override").write_text("uio_pci_generic" if wanted else "\n")
            (PCI / "drivers_probe").write_text(address)


def reserve_hugepages(count):
    (HUGEPAGES / "nr_hugepages").write_text(str(count))


def set_link(card, state):
    with open(MONITOR, "r+b", buffering=0) as monitor:
        tty.setraw(monitor)  # or the monitor's own output is echoed back to it
        monitor.write(f"\nset_link {card} {state}\n".encode())


@pytest.fixture
def model():
    """For the tests that do not choose with on_models."""
    return E1000


@pytest.fixture
def sandbox(monkeypatch, model):
    """A machine that is set up correctly."""
    monkeypatch.setattr("support.programs.DEADLINE", 120)  # emulation is slow
    reserve_hugepages(192)
    give_to_dpdk(model.ports)
    with tempfile.TemporaryDirectory() as directory:
        with contextlib.closing(HardwareSandbox(Path(directory), model)) as box:
            yield box
    for page in Path("/dev/hugepages").iterdir():
        page.unlink()


@pytest.fixture
def wires(model):
    names = [os.listdir(PCI / "devices" / address / "net")[0] for address in model.testers]
    for name in names:
        ip("link", "set", name, "mtu", JUMBO_MTU, "promisc", "on", "up")
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(contextlib.closing(Wire(name))) for name in names]


def both_ways(frame):
    return [Trip(frame, 0, 1), Trip(frame, 1, 0)]


def with_two_tags(packet_length):
    return frame_of(DNS, (7, 8), payload=packet_length - len(DNS.packet()))


@on_models(*MODELS)
def test_every_verdict_and_full_frames_with_two_tags_by_default(sandbox, wires):
    instance = Instance(sandbox, [], sandbox.flows(ACTIONS))
    assert_trips(instance, wires, every_verdict())
    assert instance.stats().items() >= EVERY_VERDICT_STATS.items()
    assert_trips(instance, wires, both_ways(with_two_tags(1500)))
    stop_in_silence(instance, wires)


@on_models(*MODELS)
def test_a_frame_with_two_tags_as_long_as_max_pkt_len(sandbox, wires):
    frame = with_two_tags(1600)
    instance = Instance(sandbox, [], f"--max-pkt-len={len(frame) + CRC}")
    assert_trips(instance, wires, both_ways(frame))
    stop_in_silence(instance, wires)


@on_models(*MODELS)
@pytest.mark.parametrize("burst", [1, 7])
def test_a_small_burst(sandbox, wires, burst):
    instance = Instance(sandbox, [], sandbox.flows(ACTIONS), f"--burst={burst}")
    assert_trips(instance, wires, every_verdict())
    stop_in_silence(instance, wires)


@on_models(VIRTIO_VECTOR)
def test_the_vector_model_takes_the_vector_path(sandbox):
    sandbox.eal.append("--log-level=pmd.net.virtio.init:info")
    result = Instance(sandbox, []).stop()
    assert "using vectorized Rx path on port 1" in result.stdout + result.stderr


@on_models(*MODELS)
def test_the_default_pool_fills_long_rings(sandbox, wires):
    """vmxnet3 has two rings of this length in each queue."""
    instance = Instance(sandbox, [], "--rxd=4096")
    assert_trips(instance, wires, both_ways(frame_of(DNS)))
    stop_in_silence(instance, wires)


@on_models(*MODELS)
def test_every_verdict_and_jumbo_frames_on_two_workers(sandbox, wires, model):
    room = [] if model.chains else ["--mbuf-size=9400"]
    instance = Instance(sandbox, [], sandbox.flows(ACTIONS), "--max-pkt-len=9018", *room,
                        "--rxd=128", "--txd=128", workers=2)
    assert_trips(instance, wires, every_verdict())
    assert instance.stats().items() >= EVERY_VERDICT_STATS.items()
    assert_trips(instance, wires, jumbo_frames())
    assert f"port 1 ({model.ports[1]})" in stop_in_silence(instance, wires).stdout
    assert column(sandbox.records(), "packets")[WEB] == 7


@on_models(*MODELS)
def test_rules_a_blocklist_and_a_table_that_grows_by_learning(sandbox, wires, table):
    flows = numbered_flows(400)  # sent twice: more than any ring holds, so they wrap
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


@on_models(*MODELS)
def test_traffic_resumes_after_a_link_was_down(sandbox, wires, model):
    instance = Instance(sandbox, [])
    set_link(f"{model.name}-port1", "off")
    instance.wait_for_message("port 1: the link is down")
    assert_trips(instance, wires, [Trip(frame_of(STRANGER), 0, None)])
    set_link(f"{model.name}-port1", "on")
    instance.wait_for_message("port 1: the link is up")
    assert_trips(instance, wires, both_ways(frame_of(DNS)))
    stop_in_silence(instance, wires)


def test_no_hugepages(sandbox):
    reserve_hugepages(0)
    assert_one_message(sandbox.refusal(), "dpdk-hugepages.py")


def test_too_few_hugepages(sandbox):
    reserve_hugepages(2)
    assert_one_message(sandbox.refusal(), "hugepages")


def test_no_bound_device(sandbox):
    give_to_dpdk([])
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
