# SPDX-License-Identifier: BSD-3-Clause
"""The forms that a flows file may take, and what is said about bad ones."""
import re

import pytest

from support.packets import DNS, PING, WEB, numbered_flows
from support.programs import assert_one_message
from support.tables import FLOWS_HEADER, RECORDS_HEADER, column, flows_text

POLICY = {WEB: "drop", DNS: "forward:1", PING: "pass"}
PLAIN = flows_text(POLICY)
KEY_NAMES = "proto,src,sport,dst,dport"


def each_line(change):
    return "".join(change(line) + "\n" for line in PLAIN.splitlines())


SPELLINGS = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "no last newline": PLAIN.rstrip(),
    "upper case": PLAIN.upper(),
    "spaces": PLAIN.replace(",", " , "),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "empty rows": PLAIN.replace("\n", "\n\n,,,,,,\n"),
    "comments": "# from the firewall\n" + PLAIN.replace("\n", "\n# a, b; c\n"),
    "title": "Flows of site A, March\n\n" + PLAIN,
    "column order": each_line(lambda line: ",".join(reversed(line.split(",")[:6]))),
    "protocol names": PLAIN.replace("\n6,", "\ntcp,").replace("\n17,", "\nUDP,"),
    "long IPv6 form": PLAIN.replace("2001:db8::1", "2001:0DB8:0:0:0:0:0:0001"),
    "empty ports": PLAIN.replace(",0,", ",,"),
    "repeated rows": PLAIN + f"{WEB},drop\n",
    "zeek": PLAIN.replace(KEY_NAMES, "proto,id.orig_h,id.orig_p,id.resp_h,id.resp_p"),
    "suricata": PLAIN.replace(KEY_NAMES, "proto,src_ip,src_port,dest_ip,dest_port"),
    "nfdump": PLAIN.replace(KEY_NAMES, "pr,sa,sp,da,dp"),
    "long names": PLAIN.replace(KEY_NAMES, "protocol,src_ip,src_port,dst_ip,dst_port"),
}


def replay_with(sandbox, text, *options):
    capture = sandbox.capture([flow.frame() for flow in POLICY])
    return sandbox.replay(capture, "--flows", sandbox.write("flows.csv", text), *options)


def refusal_of(sandbox, content):
    return sandbox.check("--flows", sandbox.write("flows.csv", content), status=1)


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_spelling_changes_nothing(sandbox, text):
    assert replay_with(sandbox, text).stderr == ""
    assert column(sandbox.records(), "action") == POLICY
    assert sandbox.summary()["flows"] == len(POLICY)


def test_a_zeek_log_loads_with_one_warning_about_its_other_columns(sandbox):
    log = ("#separator \\x09\n#path\tconn\n"
           "#fields\tts\tuid\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\tservice\n"
           "#types\ttime\tstring\taddr\tport\taddr\tport\tenum\tstring\n"
           "1700000000.1\tC1\t192.0.2.1\t40000\t198.51.100.7\t443\ttcp\t-\n"
           "#close\t2023-11-14-23-00-00\n")
    (warning,) = replay_with(sandbox, log, "--flow-action=drop").stderr.splitlines()
    assert "ts, uid, service" in warning
    assert column(sandbox.records(), "action") == {WEB: "drop"}


def test_ports_of_a_protocol_without_any_are_ignored_with_one_warning(sandbox):
    text = flows_text({PING._replace(sport=8): "drop", PING._replace(dport=3): "drop"})
    assert_one_message(replay_with(sandbox, text), "flows.csv:2", "no ports")
    assert column(sandbox.records(), "action") == {PING: "drop"}


@pytest.mark.parametrize("label", [
    "=SUM(A1)", "+1", "-1", "@here", "'quoted'", " padded ", "\ttab", 'a "b", c; d', "two\nlines",
    "two\r\nlines", "# no comment", "Zürich 東京", "x" * 255, "=" * 255], ids=lambda text: text[:12])
def test_a_label_survives_being_read_back_from_records(sandbox, label):
    guarded = "'" + label if label[0] in "=+-@' \t" else label
    quoted = '"' + guarded.replace('"', '""') + '"'
    replay_with(sandbox, flows_text({WEB: f"drop,{quoted}"}))
    assert column(sandbox.records(), "label") == {WEB: guarded}
    records = (sandbox / "records.csv").read_bytes()
    assert replay_with(sandbox, records).stderr == ""
    assert (sandbox / "records.csv").read_bytes() == records


def test_the_last_row_of_a_records_file_wins(sandbox):
    rows = [f"{WEB},1,40,,,0,{action},,deleted," for action in ("pass", "drop")]
    replay_with(sandbox, "\n".join([RECORDS_HEADER, *rows]))
    assert column(sandbox.records(), "action") == {WEB: "drop"}


def test_a_records_file_meets_other_files_with_its_last_rows(sandbox):
    def records(*actions):
        rows = [f"{WEB},1,40,,,0,{action},{action} it,deleted," for action in actions]
        return "--flows=" + sandbox.write("old.csv", "\n".join([RECORDS_HEADER, *rows]))

    capture, flows = sandbox.capture([WEB.frame()]), sandbox.flows({WEB: "drop"})
    for step in 1, -1:
        sandbox.replay(capture, *[flows, records("pass", "drop")][::step])
        assert column(sandbox.records(), "label") == {WEB: "drop it"}
        assert_one_message(sandbox.check(*[flows, records("drop", "pass")][::step], status=1),
                           "flows.csv:2", "old.csv:3")


def test_flows_keep_the_order_of_their_file(sandbox):
    flows = [PING, WEB, WEB._replace(src="10.0.0.1")]
    sandbox.replay(sandbox.capture([flow.frame() for flow in flows]),
                   sandbox.flows(dict.fromkeys(flows, "drop")))
    assert list(column(sandbox.records(), "action")) == flows


def test_check_says_what_the_files_hold(sandbox):
    result = sandbox.check(sandbox.flows(POLICY), sandbox.flows({WEB: "drop"}, "more.csv"))
    assert result.stdout == ("flows: 3 (2 IPv4, 1 IPv6)\n  pass: 1\n  drop: 1\n  forward: 1\n"
                             "  repeated rows, counted once: 1\n")


def test_two_actions_for_one_flow_name_both_lines(sandbox):
    assert_one_message(refusal_of(sandbox, PLAIN + f"{WEB},pass\n"), "flows.csv:2", "flows.csv:5")
    result = sandbox.check(sandbox.flows(POLICY), sandbox.flows({DNS: "drop"}, "b.csv"), status=1)
    assert_one_message(result, "flows.csv:3", "b.csv:2")


@pytest.mark.parametrize("row, named", [
    ("tpc,192.0.2.1,1,192.0.2.2,2", "proto 'tpc'"),
    ("tcp,192.0.2.256,1,192.0.2.2,2", "src '192.0.2.256'"),
    ("tcp,192.0.2.1,65536,192.0.2.2,2", "sport '65536'"),
    ("tcp,192.0.2.1,1,2001:db8::2,2", "dst '2001:db8::2'"),
    ("tcp,192.0.2.1,1,192.0.2.2", "dport ''"),
    (f"{WEB},block", "action 'block'"),
    (f"{WEB},drop,{'x' * 256}", "255 bytes"),
    (f'{WEB},drop,"open', "never closed"),
    (f"{WEB},drop,a,0,b", "beyond the header"),
    (f"{WEB},cutoff:10/drop", "action 'cutoff:10/drop'"),
    (f"{WEB},drop,,soon", "ttl 'soon'"),
], ids=lambda text: text[-24:])
def test_a_bad_row_is_named_with_its_line_and_value(sandbox, row, named):
    result = refusal_of(sandbox, f"{FLOWS_HEADER},ttl\n{DNS},pass\n{row}\n")
    assert_one_message(result, "flows.csv:3:", named)
    assert result.stdout == ""


@pytest.mark.parametrize("content, named", [
    ("# nothing\n", "no header"),
    (f"{WEB}\n", "no header"),
    ("proto,src,sport,dst\n", "no dport column"),
    (PLAIN.encode("utf-16"), "not UTF-8"),
], ids=["comment", "headless", "column missing", "utf-16"])
def test_a_file_that_is_no_flows_table(sandbox, content, named):
    assert_one_message(refusal_of(sandbox, content), "flows.csv", named)


def test_only_the_first_twenty_bad_lines_are_reported(sandbox):
    result = refusal_of(sandbox, flows_text(dict.fromkeys(numbered_flows(50), "block")))
    assert re.findall(r"flows.csv:(\d+):", result.stderr) == [str(line) for line in range(2, 22)]
    assert "more bad lines" in result.stderr


def test_files_may_exceed_capacity_but_not_max_flows(sandbox):
    arguments = sandbox.capture([]), sandbox.flows(dict.fromkeys(numbered_flows(100), "drop"))
    sandbox.replay(*arguments, "--capacity=10", "--max-flows=100")
    assert sandbox.summary()["flows"] == 100
    assert_one_message(sandbox.replay(*arguments, "--max-flows=99", status=1), "raise --max-flows")
