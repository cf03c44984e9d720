# SPDX-License-Identifier: BSD-3-Clause
"""Feeds in the forms that they are published in, and feeds that went wrong."""
import gzip
import json
from ipaddress import ip_address, summarize_address_range

import pytest

from support.packets import WEB
from support.programs import assert_one_message
from support.tables import column

NET, NET6, HOST, SPARED = "203.0.113.0/24", "2001:db8:1::/48", "203.0.113.20", "198.18.0.1"
AWS = {"syncToken": "1", "prefixes": [{"ip_prefix": NET, "region": "a"}],
       "ipv6_prefixes": [{"ipv6_prefix": NET6, "service": "S3"}]}
THREATFOX = ('####\n# "first_seen_utc","ioc_value","ioc_type","tags"\n#\n'
             f'"2026-01-01 10:00:00", "{HOST}:443", "ip:port", "{SPARED}"\n'
             '"2026-01-01 10:00:00", "[2001:db8:1::9]:80", "ip:port", "a,b"\n# Number: 2\n')
FEEDS = {
    "spamhaus": f'{{"cidr":"{NET}","sblid":"SBL1"}}\n{{"cidr":"{NET6}"}}\n'
                '{"type":"metadata","timestamp":1,"records":2,"terms":"https://a.example/"}\n',
    "aws": "\ufeff\r\n# fetched today\r\n" + json.dumps(AWS, indent=2),
    "one long line, packed": gzip.compress(json.dumps(
        {**AWS, "more": [{"ip_prefix": NET, "region": str(n)} for n in range(2000)]}).encode()),
    "google": {"creationTime": "10:00:00", "prefixes": [{"ipv4Prefix": NET}, {"ipv6Prefix": NET6}]},
    "azure": {"values": [{"id": "A.B", "properties": {"addressPrefixes": [NET, NET6]}}]},
    "oracle": {"regions": [{"cidrs": [{"cidr": NET, "tags": ["OCI"]}, {"cidr": NET6}]}]},
    "cloudflare": {"result": {"ipv4_cidrs": [NET], "ipv6_cidrs": [NET6]}, "errors": []},
    "github": {"version": SPARED, "ssh_keys": ["ssh-rsa AA"], "hooks": [NET], "web": [NET6],
               "domains": {"website": ["*.a.example"]}},
    "array": [HOST, "2001:db8:1::1-2001:db8:1::9"],
    "feodo json": [{"ip_address": HOST, "port": 1, "hostname": SPARED}, {"ip_address": NET6}],
    "threatfox json": {"1": [{"ioc_value": f"{HOST}:443", "ioc_type": "ip:port"}],
                       "2": [{"ioc_value": "[2001:db8:1::9]:80", "tags": [SPARED]}]},
    "feodo csv": f'# a, b\n"first_seen_utc","dst_ip"\n"2026-01-01","{HOST}"\n"2026","{NET6}"\n',
    "sslbl": f"# Firstseen,DstIP,DstPort\r\n#\r\n2026-01-01,{HOST},443\r\n2026-01-01,{NET6},1\r\n",
    "threatfox csv": THREATFOX,
    "joined sheets": f'Seen;IP;Note\n1;{HOST};"a\nb"\n;;\nSeen;IP;Note\n2;{NET6};{SPARED}\n',
    "ranges": "203.0.113.10 - 203.0.113.20 # a\n2001:db8:1::9-2001:db8:1::ffff",
}


@pytest.mark.parametrize("feed", FEEDS.values(), ids=FEEDS)
def test_a_feed_blocks_its_entries_and_nothing_else(sandbox, feed):
    sandbox.write("feed", feed if isinstance(feed, (str, bytes)) else json.dumps(feed))
    actions = {WEB._replace(src=HOST): "drop", WEB._replace(src=SPARED): "pass",
               WEB._replace(src="2001:db8:1::9", dst="2001:db8::2"): "drop"}
    capture = sandbox.capture([flow.frame() for flow in actions])
    assert sandbox.replay(capture, "--learn", "--blocklist=feed").stderr == ""
    assert column(sandbox.records(), "action") == actions


def test_a_range_is_the_fewest_prefixes_that_make_it_up(sandbox):
    ends = [("198.18.0.7", "198.19.3.200"), ("255.255.255.249", "255.255.255.255"),
            ("2001:db8::3", "2001:db8:5::1:2")]
    blocks = [block for pair in ends for block in summarize_address_range(*map(ip_address, pair))]
    sandbox.write("ranges", "".join(f"{first}-{last}\n" for first, last in ends))
    sandbox.write("blocks", "".join(f"{block}\n" for block in blocks))
    alone = sandbox.check("--blocklist=blocks").stdout
    assert sandbox.check("--blocklist=ranges").stdout == alone
    assert sandbox.check("--blocklist=ranges", "--blocklist=blocks").stdout == alone


REFUSED = {
    "cut document": (json.dumps(AWS)[:-30], "cut short"),
    "cut json line": (f'{{"cidr":"{NET}"}}\n{{"cidr":"203.0', ":2: the JSON is cut short"),
    "bad json": (f'[\n"{NET}"\n"{NET6}"]', ":3: this is not valid JSON"),
    "repeated member": (f'{{"ip":"{HOST}","ip":"{SPARED}"}}', "duplicate"),
    "json error message": ('{"success":false,"errors":[]}', "no addresses"),
    "error with an address": (json.dumps({"error": "slow down", "ip": HOST}), "error message"),
    "bad entry": (json.dumps([{"a": NET}, {"a": "203.0.113.256"}]), "203.0.113.256"),
    "name among addresses": (json.dumps({"web": [NET, "a.example"]}), "'a.example'"),
    "two members": (json.dumps({"src_ip": HOST, "dest_ip": SPARED}), "src_ip, dest_ip"),
    "nested member": (json.dumps({"ip": HOST, "whois": {"route": NET}}), "ip, whois"),
    "exemptions": (json.dumps({"block": [NET], "allow": [HOST]}), "'allow'"),
    "endless document": ('["' + "," * 4_100_000, "4 million values"),
    "two columns": (f"attacker,port,victim\n{HOST},1,{SPARED}\n", "attacker, victim"),
    "a later second column": (f"a,b\n{HOST},\n,{SPARED}\n", "columns: a, b"),
    "no header": (f"{HOST},{SPARED}\n", "column 1, column 2"),
    "bad first row": (f"seen,ip\n1,none\n2,{HOST}\n", ":2: this row has no address"),
    "cut row": (f"ip,port\n{HOST},1\n{HOST[:-1]}", "middle of this row"),
    "error message": ("Too many requests, try later\n", "error message"),
    "hosts file": ("127.0.0.1\tads.example\n", "hosts file"),
}


@pytest.mark.parametrize("text, cause", REFUSED.values(), ids=REFUSED)
def test_a_feed_is_never_taken_in_part(sandbox, text, cause):
    assert_one_message(sandbox.check("--blocklist", sandbox.write("feed", text), status=1), cause)


@pytest.mark.parametrize("text, doubt", [
    (THREATFOX + '"2026", "a.example", "domain", ""\n', "'domain' is not a type of address"),
    (json.dumps([{"ioc": "http://a.example", "ioc_type": "url"}, {"ioc": HOST}]), "'url' is not"),
    (f'{{"cidr":"{NET}"}}\n{{"type":"metadata","records":2}}\n', "more records"),
    ('{"address":"203.0.113.0","prefix":24}', "put / before the length"),
    ("network,bits\n203.0.113.0,24\n", "put / before the length"),
    ("10.0.0.0/8\n10.1.2.3\n192.168.0.0/15\nfc00::/7\n", "(10.0.0.0/8, 192.168.0.0/16, fd00::/8)"),
])
def test_a_doubtful_feed_gets_one_warning(sandbox, text, doubt):
    assert_one_message(sandbox.check("--blocklist", sandbox.write("feed", text)), "warning", doubt)


def test_private_ranges_are_no_concern_in_a_named_list(sandbox):
    options = sandbox.rules("any,list:a,any,any,any,drop"), "--list=a=feed"
    sandbox.write("feed", "10.0.0.0/8\n")
    assert sandbox.check(*options).stderr == ""
