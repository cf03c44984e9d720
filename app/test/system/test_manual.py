# SPDX-License-Identifier: BSD-3-Clause
"""Runs the examples of the README and the manual as written, and follows the links."""
import json
import random
import re

import pytest

from support.captures import read_frames
from support.manual import DEMO_PACKETS, once_serving, section, shell_blocks, stats, stop
from support.namespace import Lab, transfer
from support.programs import REPOSITORY, wait_until

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
NOTES = sorted([*REPOSITORY.glob("app/**/README.md"), *REPOSITORY.glob("lib/**/README.md")])


def run(checkout, block):
    return checkout.run("sh", "-ec", block).stdout


def start_on_ports(checkout, block):
    return once_serving(checkout, checkout.start("sh", "-ec", f"exec {block}"))


def test_the_readme_shows_real_output(checkout):
    command, output = re.search(r"```\n\$ (.*?[^\\])\n(.*?)\.\.\.\n```",
                                section("README.md", "cuckooflow"), re.S).groups()
    assert run(checkout, command).startswith(output) and "NTP reflection" in output


def test_the_readme_on_ports(checkout):
    launch, change = shell_blocks("README.md", "On ports")
    process = start_on_ports(checkout, launch)
    add, ask = change.splitlines()
    run(checkout, add)
    wait_until(lambda: stats(checkout)["dropped"])
    assert json.loads(run(checkout, ask))["/cuckooflow/top"]["1"]["dst"] == "203.0.113.9"
    stop(checkout, process)


def test_replay(checkout):
    output = run(checkout, *shell_blocks("docs/running.md", "Replay"))
    assert json.loads(output.splitlines()[-1])["packets"] == DEMO_PACKETS - 600  # the backup
    assert len(checkout.records()) == 5


def test_a_folder_of_captures(checkout):
    output = run(checkout, *shell_blocks("docs/running.md", "Captures"))
    assert json.loads(output.splitlines()[-1])["packets"] == DEMO_PACKETS


def test_captures_as_ports(checkout):
    run(checkout, *shell_blocks("docs/ports.md", "Captures as ports"))
    assert [len(read_frames(checkout / name)) for name in ("out.pcap", "voice.pcap")] == [103, 250]


def test_kernel_interfaces_carry_tcp(checkout):
    set_up, = shell_blocks("docs/firewall.md", "Make two hosts")
    launch, = shell_blocks("docs/ports.md", "Kernel interfaces")
    data = random.Random(0).randbytes(300_000)
    lab = Lab(checkout)
    lab.run(set_up)
    process = once_serving(checkout, lab.start(launch))
    with lab.socket("host0", "10.0.0.1") as client, lab.socket("host1", "10.0.0.2") as listener:
        listener.listen()
        client.connect(listener.getsockname())
        with listener.accept()[0] as server:
            assert transfer(client, server, data) == data
            assert transfer(server, client, data) == data
    assert stats(checkout)["bytes"] > 2 * len(data)
    assert "(net_af_packet1) queue 0, and passes to port 0" in stop(checkout, process)


def test_state(checkout):
    launch, save = shell_blocks("docs/failover.md", "Keep the state")
    process = start_on_ports(checkout, launch)
    wait_until(lambda: stats(checkout)["flows"] == 26)
    run(checkout, save)
    assert (checkout / "flows.state").stat().st_size > 26 * 50
    stop(checkout, process)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES + NOTES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_pages_that_the_source_names_exist():
    files = [path for top in ("app", "config", "docs/man", "lib", "scripts")
             for path in (REPOSITORY / top).rglob("*") if path.is_file() and path.suffix != ".pyc"]
    named = {name.decode() for path in files
             for name in re.findall(rb"docs@?/([\w-]+\.md)", path.read_bytes())}
    assert named and named - {page.name for page in PAGES} == set()


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", (REPOSITORY / "README.md").read_text(), re.M)
    assert sorted(listed) == [page.name for page in PAGES[1:]]
