# SPDX-License-Identifier: BSD-3-Clause
"""Compressed captures and policy files: read whole, or refused, and never taken in part."""
import gzip
import io
import random
import shutil
import subprocess
import tarfile
import zipfile

import pytest

from support.captures import pcap
from support.instance import Instance
from support.packets import DNS, PING, STRANGER, WEB, numbered_flows
from support.programs import assert_one_message
from support.tables import FLOWS_HEADER, flows_text, pick

FRAMES = [WEB.frame()] * 5
FEED = b"".join(b"10.0.0.%d\n" % host for host in range(100))


@pytest.fixture(params=["gzip", "bzip2", "xz", "zstd", "lz4"])
def pack(request):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    return lambda data: subprocess.check_output([request.param, "-c"], input=data)


def flipped(data, place):
    changed = bytearray(data)
    changed[place] ^= 0x10
    return bytes(changed)


def test_every_input_may_be_compressed_in_several_members(sandbox, pack):
    def members(data):
        return pack(data[:9]) + pack(data[9:])

    sandbox.environment["PATH"] = ""  # no other program can help
    frames = [flow.frame() for flow in (WEB, DNS, PING._replace(src="10.0.0.99"), STRANGER)]
    files = {"flows": flows_text({WEB: "forward:1"}).encode(), "blocklist": FEED,
             "rules": f"{FLOWS_HEADER}\n{DNS},forward:2\n".encode()}
    config = "".join(f"{name} = {sandbox.write(name, members(data))}\n"
                     for name, data in files.items())
    sandbox.replay("-", "--config", sandbox.write("config", members(config.encode())),
                   "--write=out.pcap", "--dry-run", feed=members(pcap(frames)))
    assert pick(sandbox.summary(), "forwarded", "dropped", "passed") == (2, 1, 1)
    assert (sandbox / "out.pcap").read_bytes() == pcap(frames)


def test_a_damaged_policy_file_is_refused(sandbox, pack):
    whole = pack(flows_text(dict.fromkeys(numbered_flows(100), "drop")).encode())
    assert sandbox.check("--flows", sandbox.write("feed", whole)).stderr == ""
    for damaged in [whole[:-1], whole[:-4], whole[:len(whole) // 2], whole[:6],
                    flipped(whole, -2), flipped(whole, -7), flipped(whole, len(whole) // 2),
                    whole + whole[:3], whole + flipped(whole, 0), whole + FEED]:
        assert_one_message(sandbox.check("--flows", sandbox.write("feed", damaged), status=1),
                           "feed", "damaged or cut short")


def test_a_cut_capture_gives_the_results_so_far(sandbox, pack):
    noise = random.Random(1).randbytes
    half = pack(pcap([WEB.frame() + noise(1000) for _ in range(200)]))
    result = sandbox.replay(sandbox.write("in", half + half[:-1000]), "--learn", status=1)
    packets = sandbox.summary()["packets"]
    assert 150 < packets < 400
    assert_one_message(result, f"only the first {packets} packets", "damaged or cut short")


def test_a_file_compressed_twice_is_refused(sandbox, pack):
    twice = sandbox.write("in", pack(subprocess.check_output(["xz"], input=pcap(FRAMES))))
    assert_one_message(sandbox.replay(twice, status=1), "holds another compressed file")


def test_a_bomb_is_refused(sandbox):
    packet = pcap([WEB.frame() + bytes(250_000)])
    bomb = sandbox.write("in", gzip.compress(packet * 4) * 1000)
    assert_one_message(sandbox.replay(bomb, status=1), "64 MiB plus 500 times")
    assert sandbox.summary()["packets"] < 1000


def test_a_policy_file_that_unpacks_to_nothing_is_refused(sandbox, pack):
    assert_one_message(sandbox.check("--blocklist", sandbox.write("feed", pack(b"")), status=1),
                       "is empty")


def test_a_running_instance_loads_a_sound_file_and_none_of_a_damaged_one(sandbox):
    instance = Instance(sandbox, ["net_null0"])
    packed = gzip.compress(flows_text({WEB: "drop", DNS: "drop"}).encode())
    assert "damaged" in instance.ctl("load", sandbox.write("bad", flipped(packed, -7)),
                                     status=1).stderr
    assert instance.stats()["flows"] == 0
    instance.ctl("load", sandbox.write("good", packed))
    assert instance.stats()["flows"] == 2
    instance.stop()


def test_archives_are_refused_by_name(sandbox):
    with zipfile.ZipFile(sandbox / "zipped", "w") as archive:
        archive.writestr("in.pcap", pcap(FRAMES))
    with tarfile.open(sandbox / "tarred", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("in.pcap"), io.BytesIO())
    for name, kind in ("zipped", "zip archive"), ("tarred", "tar archive"):
        assert_one_message(sandbox.replay(name, status=1), kind)
        assert_one_message(sandbox.check("--blocklist", name, status=1), kind)
