# SPDX-License-Identifier: BSD-3-Clause
"""A capture that libpcap cannot read gets a command, which works as it is printed."""
import shutil
import struct
import subprocess

import pytest

from support.captures import LINKS, SNAP_LENGTH, _block as block, pcap, pcapng
from support.packets import WEB
from support.programs import assert_one_message

NAME = "Bob's $day [1].cap"
FRAMES = [WEB.frame()] * 5
SECTION_HEADER_SIZE = 28


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def write_interfaces(sandbox, *interfaces):
    """Each is a link type and a snap length, and is announced just before its packets."""
    blocks = []
    for number, (link, snap_length) in enumerate(interfaces):
        kind, wrap = LINKS[link]
        packet = wrap(WEB.frame()[14:])
        header = struct.pack("<5I", number, 0, 0, len(packet), len(packet))
        blocks += [block(1, struct.pack("<H2xI", kind, snap_length)),
                   block(6, header + packet) * len(FRAMES)]
    sandbox.write(NAME, pcapng([])[:SECTION_HEADER_SIZE] + b"".join(blocks))


def packets_after_remedy(sandbox, cause):
    """Runs the command that both modes suggest for the file, and replays all that it makes."""
    result = sandbox.replay(NAME, status=1)
    assert_one_message(result, cause)
    assert result.stderr.splitlines()[0] in sandbox.run_ports([f"net_pcap0,rx_pcap={NAME}"],
                                                              status=1).stderr
    sandbox.run("sh", "-c", result.stderr.splitlines()[0].partition(" with: ")[2])
    return [packets_in(sandbox, path.name) for path in sandbox.directory.glob("*.pcap")]


def packets_in(sandbox, name):
    sandbox.replay(name)
    return sandbox.summary()["misses"]


def packets_after_filter(sandbox):
    result = sandbox.replay("-", feed=(sandbox / NAME).read_bytes(), status=1)
    command = result.stderr.splitlines()[0].partition("pipe it through: ")[2]
    sandbox.run("sh", "-c", f'cat "$0" | {command} >piped', NAME)
    return packets_in(sandbox, "piped")


@pytest.mark.parametrize("packer", ["gzip", "bzip2", "xz", "zstd", "lz4", "zip"])
def test_a_compressed_capture(sandbox, packer):
    needs(packer, "unzip" if packer == "zip" else packer)
    command = ["zip", "-fz-"] if packer == "zip" else [packer]  # no Zip64, as for any small file
    sandbox.write(NAME, subprocess.check_output(command, input=pcap(FRAMES)))
    assert packets_after_remedy(sandbox, "compressed") == [5]
    assert packets_after_filter(sandbox) == 5


def test_interfaces_that_differ_in_snap_length(sandbox):
    needs("editcap")
    write_interfaces(sandbox, ("ethernet", 96), ("ethernet", SNAP_LENGTH))
    assert packets_after_remedy(sandbox, "differ in snap length") == [10]
    assert packets_after_filter(sandbox) == 10


@pytest.mark.parametrize("links, cause, packets", [
    (["ethernet", "sll", "ethernet"], "differ in link type", [5, 10]),
    (["raw", "raw"], "only one interface of raw IP", [10]),
], ids=["mixed", "raw"])
def test_interfaces_whose_link_types_libpcap_refuses(sandbox, links, cause, packets):
    needs("capinfos", "editcap", "tshark")
    write_interfaces(sandbox, *((link, SNAP_LENGTH) for link in links))
    assert sorted(packets_after_remedy(sandbox, cause)) == packets
