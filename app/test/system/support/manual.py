# SPDX-License-Identifier: BSD-3-Clause
"""The commands in the manual, and a place where they run as written."""
import json
import re
import shutil

from .programs import BUILD, CTL, CUCKOOFLOW, REPOSITORY, wait_until

DEMO_PACKETS = 953
DEMO_IP_BYTES = 691056


def section(page, heading):
    """The text under the first heading that starts so, up to the next."""
    return (REPOSITORY / page).read_text().split(f"# {heading}", 1)[1].split("\n## ")[0]


def shell_blocks(page, heading=None):
    """Those of one section, or of the whole page."""
    text = section(page, heading) if heading else (REPOSITORY / page).read_text()
    return re.findall(r"```sh\n(.*?)```", text, re.S)


def stats(checkout, *ctl_options):
    """None until the instance answers."""
    reply, _ = checkout.start("cuckooflow-ctl", *ctl_options, "--json", "stats").communicate()
    return reply and json.loads(reply)


def once_serving(checkout, process, *ctl_options):
    """Returns the process of an instance, when that answers."""
    wait_until(lambda: process.poll() is not None or stats(checkout, *ctl_options))
    assert process.poll() is None, process.stderr.read().decode()
    return process


def stop(checkout, process):
    process.terminate()
    return checkout.finish(process).stdout


def furnish_as_checkout(sandbox):
    """As after scripts/demo, with build/ on PATH."""
    (sandbox / "build").mkdir()
    for program in (CUCKOOFLOW, CTL):
        (sandbox / "build" / program.name).symlink_to(program)
    for directory in ("config", "scripts"):
        (sandbox / directory).symlink_to(REPOSITORY / directory)
    sandbox.environment["PATH"] = f"{sandbox / 'build'}:{sandbox.environment['PATH']}"
    for capture in ("demo.pcap", "story.pcap"):
        shutil.copy(BUILD / capture, sandbox / "build")
