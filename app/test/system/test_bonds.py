# SPDX-License-Identifier: BSD-3-Clause
"""DPDK's own bonding driver, over virtual ports."""
import re
import subprocess

import pytest

from support.captures import read_frames
from support.instance import Instance
from support.programs import assert_one_message, ports_command, wait_until

SLOW_PROTOCOLS = b"\x88\x09"


@pytest.fixture(scope="module")
def bond():
    """Makes the vdev of a bond. DPDK 23.11 renamed its argument."""
    version = subprocess.check_output(["pkg-config", "--modversion", "libdpdk"], text=True)
    word = "member" if tuple(map(int, version.split(".")[:2])) >= (23, 11) else "slave"
    return lambda mode, *members: f"net_bonding0,mode={mode}" + "".join(
        f",{word}={member}" for member in members)


def test_a_bond_is_polled_and_its_members_are_not(sandbox, bond):
    instance = Instance(sandbox, ["net_null0", "net_null1", bond(0, "net_null0", "net_null1")])
    instance.wait_for_more("packets")
    assert re.findall(r"polls port \d \((\w+)\)", instance.stop().stdout) == ["net_bonding0"]


def test_a_member_cannot_be_chosen_beside_its_bond(sandbox, bond):
    result = sandbox.run(*ports_command(["net_null0", bond(0, "net_null0")], "--portmask=3"),
                         status=1)
    assert_one_message(result, "port 0 is part of another port")


def test_a_quiet_bond_sends_lacp(sandbox, bond):
    instance = Instance(sandbox, ["net_pcap0,tx_pcap=out.pcap", bond(4, "net_pcap0")])
    wait_until(lambda: (sandbox / "out.pcap").stat().st_size > 100)
    instance.stop()
    assert {frame[12:14] for frame in read_frames(sandbox / "out.pcap")} == {SLOW_PROTOCOLS}
