# SPDX-License-Identifier: BSD-3-Clause
"""Files as other programs write them: each is read rightly, or refused with the cause."""
import gzip

import pytest

from support.packets import DNS, PING, WEB, Flow
from support.programs import assert_one_message
from support.tables import FLOWS_HEADER, column, flows_text

IGMP = Flow(2, "192.0.2.1", 0, "224.0.0.22", 0)
PLAIN = flows_text({WEB: "drop"})
WEB_ENDS = f"{WEB.src},{WEB.sport},{WEB.dst},{WEB.dport}"
ZEEK_ENDS = "id.orig_h,id.orig_p,id.resp_h,id.resp_p"
NFDUMP_SUMMARY = "Summary\nflows,bytes,packets,avg_bps,avg_pps,avg_bpp\n2,120,2,0,0,60\n"
NFDUMP = (f"ts,sa,sp,da,dp,pr\n2023-11-14 22:13:20,{WEB_ENDS},TCP\n"
          f"2023-11-14 22:13:21,{IGMP.src},0,{IGMP.dst},0,2    \n{NFDUMP_SUMMARY}")


def zeek(fields, *rows):
    lines = [f"#fields,{fields}", "#types,addr,port", *rows, "#close,2023-11-14-23-00-00", ""]
    return "#separator \\x09\n" + "\n".join(lines).replace(",", "\t")


EXPORTS = {
    "nfdump through a spreadsheet": (NFDUMP.replace("\n", ",,\n").replace(",", ";"), [WEB, IGMP]),
    "nfdump with no flows": ("sa,da,sp,dp,pr\nNo matching flows\n" + NFDUMP_SUMMARY, []),
    "nfdump 1.7.5": (f"firstSeen,proto,srcAddr,srcPort,dstAddr,dstPort\n0,6,{WEB_ENDS}\n"
                     f"0,1,{PING.src},0,{PING.dst},8.0\n", [WEB, PING]),
    "zeek ip_proto": (zeek(f"{ZEEK_ENDS},proto,ip_proto,label", f"{WEB_ENDS},tcp,6,(empty)",
                           f"{IGMP.src},0,{IGMP.dst},0,unknown_transport,2,-"), [WEB, IGMP]),
    "zeek has no quoting": (zeek(f"{ZEEK_ENDS},proto,agent", f'{WEB_ENDS},tcp,"curl',
                                 f'{PING.src},8,{PING.dst},0,icmp,8"'), [WEB, PING]),
    "zeek logs joined": (zeek(f"{ZEEK_ENDS},proto", f"{WEB_ENDS},tcp")
                         + zeek("id.resp_h,id.resp_p,id.orig_h,id.orig_p,proto",
                                f"{DNS.dst},{DNS.dport},{DNS.src},{DNS.sport},udp"), [WEB, DNS]),
    "padded to a sheet's width": ("sep=,\r" + PLAIN.replace("\n", "," * 16000 + "\r"), [WEB]),
}


@pytest.mark.parametrize("text, flows", EXPORTS.values(), ids=EXPORTS)
def test_an_export_gives_its_flows(sandbox, text, flows):
    capture = sandbox.capture([flow.frame() for flow in (WEB, DNS, PING, IGMP)])
    sandbox.replay(capture, "--flows", sandbox.write("flows.csv", text))
    assert column(sandbox.records(), "label") == dict.fromkeys(flows, "")
    assert sandbox.summary()["flows"] == len(flows)


def test_feeds_with_columns_of_their_own_block_what_they_list(sandbox):
    sandbox.write("dshield.txt", "#\nStart\tEnd\tNetmask\tAttacks\tName\tCountry\temail\n"
                                 "010.001.020.000\t010.001.020.255\t24\t9\tA, Inc.\tZZ\t-\n")
    sandbox.write("tor.txt", "ExitNode 00AB\nPublished 2026-01-01 00:00:00\nLastStatus 2026-01-01"
                             " 01:00:00\nExitAddress 10.2.0.1 2026-01-01 01:02:03\n")
    sandbox.write("sheet.csv", '"# one, two",,\r\n"10.3.0.1",,\r\n,,\r\n')
    listed = ["10.1.20.0", "10.1.20.255", "10.2.0.1", "10.3.0.1"]
    flows = [WEB._replace(src=src) for src in [*listed, "10.1.21.0", "8.1.16.0"]]
    result = sandbox.replay(sandbox.capture([flow.frame() for flow in flows]), "--learn",
                            "--blocklist=dshield.txt", "--blocklist=tor.txt",
                            "--blocklist=sheet.csv")
    assert result.stderr == ""
    assert column(sandbox.records(), "action") == {
        flow: "drop" if flow.src in listed else "pass" for flow in flows}


def with_port(port):
    return f'{FLOWS_HEADER}\ntcp,{WEB.src},1,{WEB.dst},"{port}",drop\n'


ACTION_FIRST = "action,proto,src,sport,dst,dport\n"
REFUSED = {
    "gzip": ("--flows", gzip.compress(PLAIN.encode("utf-16")), "UTF-16"),
    "xlsx": ("--flows", b"PK\x03\x04\x14\x00\x06\x00", "workbook"),
    "utf-16": ("--flows", PLAIN.encode("utf-16"), "UTF-16"),
    "windows-1252": ("--flows", f"{PLAIN}{DNS},drop,Zürich".encode("cp1252"), "Windows-1252"),
    "json rules": ("--rules", '{"proto":"tcp","action":"drop"}\n', "JSON"),
    "zeek without ip_proto": ("--flows", zeek(f"{ZEEK_ENDS},proto",
                                              f"{WEB_ENDS},unknown_transport"), "ip_proto"),
    "thousands": ("--flows", with_port("50\u00a0312"), "thousands separator"),
    "exponent": ("--flows", with_port("5.03E+04"), "exponent"),
    "address as a number": ("--flows", PLAIN.replace(WEB.src, "192168100200"), "is a number"),
    "error for an action": ("--flows", flows_text({WEB: "#N/A"}), "action '#N/A'"),
    "error in the first cell": ("--flows", f"{PLAIN}#REF!,{WEB_ENDS},drop\n", "proto '#REF!'"),
    "error for an address": ("--rules", ACTION_FIRST + "drop,tcp,#REF!,,,22\n", "src '#REF!'"),
    "cut rule": ("--rules", ACTION_FIRST + "drop,tcp,192.0.2.1", "cut short"),
    "rule above the header": ("--rules", "drop,tcp,,,,22\n" + ACTION_FIRST, ":1: there is no head"),
    "range as a date": ("--rules", with_port("10-Jan"), "is a date"),
    "range as a whole date": ("--rules", with_port("1/10/2026"), "is a date"),
    "error page": ("--blocklist", "\n<!DOCTYPE html>\n<html>\n<h1>403</h1>\n", "web page"),
}


@pytest.mark.parametrize("option, content, cause", REFUSED.values(), ids=REFUSED)
def test_a_refusal_names_the_cause(sandbox, option, content, cause):
    assert_one_message(sandbox.check(option, sandbox.write("file", content), status=1), cause)


DOUBTFUL = {
    "reason": ("--flows", PLAIN.replace("label", "reason"), "last row wins"),
    "label with a hash": ("--flows", f"label,proto,src,sport,dst,dport\n#1,{WEB}\n", "a comment"),
    "zeek sctp": ("--flows", zeek(f"{ZEEK_ENDS},proto,ip_proto",
                                  "::1,0,::2,0,unknown_transport,132"), "match no packet"),
}


@pytest.mark.parametrize("option, content, doubt", DOUBTFUL.values(), ids=DOUBTFUL)
def test_a_doubtful_file_loads_with_a_warning(sandbox, option, content, doubt):
    assert_one_message(sandbox.check(option, sandbox.write("file", content)), "warning", doubt)


def test_an_empty_action_that_outranks_a_list_is_refused(sandbox):
    options = sandbox.flows({WEB: "", DNS: "drop"}), "--blocklist", sandbox.write("feed", WEB.src)
    assert_one_message(sandbox.check(*options, status=1), "flows.csv:2: action", "--flow-action")
    assert sandbox.check(*options, "--flow-action=pass").stderr == ""
