# SPDX-License-Identifier: BSD-3-Clause
"""Files that are valid, but easily mean something other than their writer thinks."""
import pytest

from support.packets import DNS, WEB
from support.tables import column

KEY = "proto,src,sport,dst,dport"
ROW = "tcp,192.0.2.1,40000,198.51.100.7,443"
RULE = "tcp,any,any,any,23,drop"


@pytest.mark.parametrize("first", ["label", "ttl", "action,label,ttl"])
def test_in_joined_files_each_header_holds_for_its_rows(sandbox, first):
    sandbox.write("joined.csv", f"{KEY},{first}\n{','.join(map(str, DNS))}\n"
                                f"action,{KEY}\ndrop,{ROW}\n")
    result = sandbox.replay(sandbox.capture([WEB.frame(), DNS.frame()]), "--flows=joined.csv")
    assert column(sandbox.records(), "action") == {WEB: "drop", DNS: "pass"}
    assert result.stderr == ""


@pytest.mark.parametrize("option, text, warning", [
    ("--rules", f"ticket,{KEY},action\n#1234,{RULE}\n", ":2: warning: taking this line"),
    ("--rules", f"label,{KEY},action\n# of users,{RULE}\n", ":2: warning: taking this line"),
    ("--flows", f"{KEY},\n{ROW},drop\n", ":2: warning: ignoring 'drop'"),
])
def test_a_likely_accident_gets_a_warning(sandbox, option, text, warning):
    assert warning in sandbox.check(option, sandbox.write("file", text)).stderr


@pytest.mark.parametrize("text, message", [
    (f"{KEY.replace(',', ' ')}\n", "no header; start the file with"),
    (f"#{KEY}\n{ROW}\n", "no # before it"),
    (f"{KEY}\n{ROW},drop\n", "name its column"),
    (f"{KEY}\ntcp,any,1,192.0.2.1,2\n", "--rules"),
    (f"{KEY}\ntcp,10.0.0.0/8,1,192.0.2.1,2\n", "--rules"),
])
def test_a_refusal_has_the_likely_remedy(sandbox, text, message):
    assert message in sandbox.check("--flows", sandbox.write("file", text), status=1).stderr
