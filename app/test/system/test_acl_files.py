# SPDX-License-Identifier: BSD-3-Clause
"""Rules as DPDK's l3fwd and ClassBench write them."""
import pytest

from support.packets import PING, WEB
from support.programs import assert_one_message
from support.tables import column

ALL = "0.0.0.0/0 0.0.0.0/0 0 : 65535"
ZEROS = ":0000" * 6


def test_the_first_matching_rule_drops_or_forwards(sandbox):
    sandbox.write("acl.db", "# ports\n\n"
                  "@0.0.0.0/0\t0.0.0.0/0\t0 : 65535\t20 : 0x17\t0x06/0xFF\t0x0000/0x0000\t\r\n"
                  f"R{ALL} 53 : 53 0x10/0xfe 2 # 16 and 17\n"
                  f"@2001:0db8{ZEROS}/32 0000:0000{ZEROS}/0 0:65535 0:65535 0/0\n"
                  f"R{ALL} 0 : 65535 0x0/0x0 1")
    actions = {WEB._replace(dport=23): "drop", WEB._replace(dport=24): "forward:1",
               WEB._replace(proto=17, dport=53): "forward:2", WEB._replace(dport=53): "forward:1",
               WEB._replace(src="2001:db8::1", dst="::2"): "drop",
               WEB._replace(src="2001:db9::1", dst="::2"): "pass", PING: "forward:1"}
    capture = sandbox.capture([flow.frame() for flow in actions])
    assert sandbox.replay(capture, "--learn", "--rules=acl.db").stderr == ""
    assert column(sandbox.records(), "action") == actions


@pytest.mark.parametrize("rule, status, cause", [
    (f"R{ALL} 0 : 65535 6/0xff", 1, "port to forward to"),
    (f"@{ALL} 0 : 65536 6/0xff", 1, "destination ports"),
    (f"@{ALL} 9 : 1 6/0xff", 1, "backwards"),
    (f"@{ALL} 0 : 65535 6", 1, "protocol"),
    (f"@{ALL} 0 : 65535 6/0xff 1", 1, "rule's end"),
    (f"{ALL} 0 : 65535 6/0xff", 1, "first character"),
    (f"@{ALL} 0 : 65535 6/0xff 0x1000/0x1000", 0, "flags field"),
    (f"@{ALL} 0 : 65535 0x11/0xf", 1, "cut short"),
    (f"@{ALL} 80 : 80 47/0xff", 0, "has no ports"),
])
def test_a_bad_or_doubtful_rule_gets_its_cause(sandbox, rule, status, cause):
    sandbox.write("acl.db", f"@{ALL} 1 : 1 17/0xff\n{rule}")
    assert_one_message(sandbox.check("--rules=acl.db", status=status), "acl.db:2:", cause)
