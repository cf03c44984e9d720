# SPDX-License-Identifier: BSD-3-Clause
"""Joined captures, pcapng with interfaces of all kinds, and what --write makes of them."""
import gzip
import shutil
import struct
import subprocess

import pytest

from support.captures import (LINK_USB, LINKS, SECOND, START, Captured, at, block, interface,
                              packet_block, pcap, pcapng, read_pcap, section)
from support.packets import DNS, WEB
from support.programs import CUCKOOFLOW, assert_one_message
from support.tables import column, pick

RAW = LINKS["raw"][0]
FRAMES = [WEB.frame()] * 300  # more than a burst
LATE_RAW = pcapng(FRAMES) + interface(RAW) + packet_block(DNS.packet(), START + SECOND, number=1)


def fields(sandbox, *names):
    if not shutil.which("tshark"):
        pytest.skip("tshark is not installed")
    result = sandbox.run("tshark", "-nr", "out", "-Tfields", *(f"-e{name}" for name in names))
    return [line.split() for line in result.stdout.splitlines()]


def test_joined_captures_read_as_their_parts(sandbox):
    parts = [pcap([at(0, WEB.frame())]), pcap([]), pcapng([at(1, WEB.frame())]),
             pcapng([at(2, WEB.packet())], link=RAW),
             pcap([at(3.000000001, WEB.packet())], link=RAW, nanoseconds=True, order=">"),
             pcap([at(4.5, WEB.frame())])]
    sandbox.replay("-", "--learn", feed=b"".join(parts))
    assert [pick(row, "packets", "bytes", "last") for row in sandbox.records()] == [
        ("5", "200", "2023-11-14T22:13:24.500000Z")]


def test_a_time_that_looks_like_a_file_header_is_a_time(sandbox):
    capture = sandbox.capture([Captured(WEB.frame(), 0x4D3CB2A1 * SECOND + 0x04000200, 54)],
                              nanoseconds=True)
    sandbox.replay(capture, "--write=out")
    assert (sandbox / "out").read_bytes() == (sandbox / capture).read_bytes()


@pytest.mark.parametrize("link, header, layout, fields", [
    (239, bytes([2, 0, 0, 0]), "HHB3xHH", (5, 10, 0, 44, 9)),  # NFLOG's attributes
    (113, bytes(15) + b"\x0c", "I", (0x123,)),  # a CAN frame's id, in both cooked forms
    (276, b"\0\x0d" + bytes(18), "I", (0x123,))])
def test_fields_in_the_files_byte_order_are_written_in_ours(sandbox, link, header, layout, fields):
    def capture(order):
        frame = header + struct.pack(order + layout, *fields) + WEB.packet()
        return pcap([frame], link=link, order=order)

    sandbox.replay("-", "--write=out", "--dry-run", feed=capture(">"))
    assert (sandbox / "out").read_bytes() == capture("=")


@pytest.mark.parametrize("order", "<>")
def test_units_of_time_and_kinds_of_block(sandbox, order):
    frame, seconds = WEB.frame(), START // SECOND
    units = [(0, 1), (3, 1000), (12, 10**12), (0x8a, 1024), (0xbd, 1 << 61)]
    blocks = [section(order), block(0xbad, b"skipped", order)]
    for number, (resolution, rate) in enumerate(units):
        blocks += [interface(resolution=resolution, offset=seconds, order=order),
                   packet_block(frame, rate * number * 5 // 4, number=number, order=order)]
    obsolete = struct.pack(order + "HH4I", 1, 7, 0, 6000, len(frame), len(frame))
    blocks += [block(2, obsolete + frame, order), section(order), interface(order=order),
               block(3, struct.pack(order + "I", len(frame)) + frame, order)]
    result = sandbox.replay(sandbox.write("in", b"".join(blocks)), "--learn", "--write=out")
    assert read_pcap(sandbox / "out") == [
        *(at(time, frame) for time in (0, 1.25, 2.5, 3.75, 5, 6)), Captured(frame, 0, len(frame))]
    assert result.stderr == ""


def test_an_interface_that_comes_late_turns_the_output_into_pcapng(sandbox):
    sandbox.replay("-", "--learn", "--write=out", feed=LATE_RAW)
    assert column(sandbox.records(), "packets") == {WEB: 300, DNS: 1}
    written = fields(sandbox, "frame.interface_id", "frame.time_epoch", "frame.len")
    assert written == [*(["0", f"1700000000.{i:03}000000", "54"] for i in range(300)),
                       ["1", "1700000001.000000000", str(len(DNS.packet()))]]


def test_a_pipe_gets_pcapng_if_that_is_known_in_time(sandbox):
    early = section() + interface(snap_length=96) + interface() + packet_block(WEB.frame())
    written = subprocess.check_output([CUCKOOFLOW, "replay", "-", "--write=-"], input=early,
                                      env=sandbox.environment)
    assert written.startswith(section())
    assert_one_message(sandbox.replay("-", "--write=-", feed=LATE_RAW, status=1), "regular file")


@pytest.mark.parametrize("output", [["--write=out"], ["--write-dropped=out",
                                                      "--default-action=drop"]])
def test_libpcap_reads_what_is_written_from_different_snap_lengths(sandbox, output):
    parts = [section() + interface(snap_length=length) + packet_block(WEB.frame()) * 300
             for length in (96, 262144, 1500)]
    sandbox.replay("-", *output, feed=b"".join(parts))
    sandbox.run_ports(["net_pcap0,rx_pcap=out"])
    assert pick(sandbox.summary(), "packets", "rx_errors") == (900, 0)


def test_switches_tags_hide_a_listed_host_neither_from_wireshark_nor_from_us(sandbox):
    tags = ["8909 0101 0001 0064", "8100 0005 8909 0101 0001 0064", "892f 002e 0001",
            "f1c1 0000 0001", "d28b 0001 0010 6553f100 00000000",
            "d28b 0001 0110 6553f100 00000000", "d28b 0001 0120 f100 00000000 8100 0005"]
    frame = WEB.frame()
    sandbox.capture([frame[:12] + bytes.fromhex(tag) + frame[12:] for tag in tags], "out")
    sandbox.replay("out", "--blocklist", sandbox.write("feed", WEB.src + "\n"))
    assert sandbox.summary()["dropped"] == len(tags)
    assert fields(sandbox, "ip.src") == [[WEB.src]] * len(tags)


def test_packets_of_an_unsupported_interface_are_non_ip(sandbox):
    content = (section() + interface(LINK_USB) + interface() + packet_block(WEB.frame()) * 2
               + packet_block(WEB.frame(), number=1))
    result = sandbox.replay("-", "--learn", "--write=out", feed=content)
    assert_one_message(result, "warning", "USB_LINUX", "interface 0")
    assert pick(sandbox.summary(), "non_ip", "misses") == (2, 1)
    assert (sandbox / "out").read_bytes().count(WEB.frame()) == 3


@pytest.mark.parametrize("damage, cause", [
    (packet_block(WEB.frame(), number=1), "not been described"),
    (packet_block(WEB.frame())[:-4] + bytes(4), "two lengths differ"),
    (block(6, struct.pack("<5I", 0, 0, 0, 9, 9)), "too short"),
    (interface(resolution=20), "unit of time"),
], ids=["interface", "lengths", "size", "unit"])
def test_a_damaged_block_ends_the_file(sandbox, damage, cause):
    assert_one_message(sandbox.replay("-", feed=pcapng(FRAMES) + damage, status=1),
                       "first 300 packets", cause)


@pytest.mark.parametrize("content", [gzip.compress(pcap(FRAMES)), LATE_RAW],
                         ids=["compressed", "mixed"])
def test_what_a_port_cannot_read_is_left_to_replay(sandbox, content):
    result = sandbox.run_ports([f"net_pcap0,rx_pcap={sandbox.write('in', content)}"], status=1)
    assert_one_message(result, "net_pcap", "use cuckooflow replay")
