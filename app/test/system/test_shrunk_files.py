# SPDX-License-Identifier: BSD-3-Clause
"""Policy files that are empty, cut short, or much shorter than the ones in force."""
import signal

import pytest

from support.instance import Instance, endless_port
from support.packets import WEB
from support.programs import assert_one_message, ports_command
from support.tables import FLOWS_HEADER

FORMS = {"list": ("# a feed\n", "203.0.113.{}\n"),
         "flows": (FLOWS_HEADER + "\n", "tcp,203.0.113.{},1,192.0.2.1,2,drop\n"),
         "rules": (FLOWS_HEADER + "\n", "any,203.0.113.{},any,any,any,drop\n")}
FILES = {"--blocklist=": "list", "--list=a=": "list", "--flows=": "flows", "--rules=": "rules"}


def write(sandbox, option, count):
    header, row = FORMS[FILES[option]]
    sandbox.write("file", header + "".join(row.format(n) for n in range(count)))


def start(sandbox, option, count, *options):
    """Files that stay the same come first, so that each must be held to its own count."""
    write(sandbox, option, count)
    return Instance(sandbox, [endless_port(sandbox, [WEB])], sandbox.flows({WEB: "pass"}),
                    "--blocklist", sandbox.write("other", "198.18.0.1\n"), option + "file",
                    *options)


@pytest.mark.parametrize("option", FILES)
def test_a_reload_judges_each_file_against_the_one_in_force(sandbox, option):
    app = start(sandbox, option, 200)
    write(sandbox, option, 99)
    assert "file: its entries went from 200 to 99" in app.ctl("reload", status=1).stderr
    assert not app.request(command="reload", force=False)["ok"]
    app.process.send_signal(signal.SIGHUP)
    app.wait_for_message("reload --force")

    for count, is_taken in (100, True), (49, False), (99, True), (1, True), (0, False):
        write(sandbox, option, count)
        assert app.request(command="reload")["ok"] == is_taken, count
    app.ctl("reload", "--force")
    app.ctl("reload")


def test_no_max_shrink_lets_a_file_be_emptied(sandbox):
    app = start(sandbox, "--blocklist=", 200, "--max-shrink=100")
    write(sandbox, "--blocklist=", 1)
    app.ctl("reload")
    write(sandbox, "--blocklist=", 0)
    assert "from 1 to 0" in app.ctl("reload", status=1).stderr
    assert "drop" in app.ctl("explain", *WEB._replace(src="203.0.113.0")).stdout


@pytest.mark.parametrize("option, text, cause", [
    *((option, "", "is empty") for option in FILES),
    ("--blocklist=", "\n", "is empty"),
    ("--blocklist=", "192.0.2.128/25\n203.0.113.0/2", "file:2: the last line has no end"),
    ("--list=a=", "203.0.113.0/2", "file:1: the last line has no end"),
])
def test_a_failed_download_is_never_taken(sandbox, option, text, cause):
    app = start(sandbox, option, 0)
    sandbox.write("file", text)
    assert cause in app.ctl("reload", "--force", status=1).stderr
    app.stop()
    assert_one_message(sandbox.check(option + "file", status=1), cause)
    command = ports_command(["net_null0"], option + "file")
    assert_one_message(sandbox.run(*command, status=1), cause)


def test_a_list_with_a_path_is_not_emptied_by_an_output(sandbox):
    sandbox.write("feed", "ip,port\n203.0.113.1,1\n")
    result = sandbox.replay(sandbox.capture([]), "--blocklist=feed#ip", "--write=feed", status=1)
    assert_one_message(result, "same file as --blocklist")
