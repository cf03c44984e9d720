# SPDX-License-Identifier: BSD-3-Clause
"""Feeds in the forms that they are published in, and feeds that went wrong."""
import gzip
import json
from ipaddress import ip_address, summarize_address_range

import pytest

from support.instance import Instance, endless_port
from support.packets import WEB
from support.programs import assert_one_message
from support.tables import column

NET, NET6, HOST, SPARED = "203.0.113.0/24", "2001:db8:1::/48", "203.0.113.20", "198.18.0.1"
AWS = {"syncToken": "1", "prefixes": [{"ip_prefix": NET, "region": "a"}],
       "ipv6_prefixes": [{"ipv6_prefix": NET6, "service": "S3"}]}
THREATFOX = ('####\n# "first_seen_utc","ioc_value","ioc_type","tags"\n#\n'
             f'"2026-01-01 10:00:00", "{HOST}:443", "ip:port", "{SPARED}"\n'
             '"2026-01-01 10:00:00", "[2001:db8:1::9]:80", "ip:port", "a,b"\n# Number: 2\n')
NFT_SET = {"set": {"name": "a", "elem": [
    "2001:db8::77", {"range": ["2001:db8:1::1", "2001:db8:1::9"]},
    {"elem": {"val": {"prefix": {"addr": "203.0.113.0", "len": 24}}, "timeout": 60}}]}}


def decision(value, scope="Ip", kind="ban", **more):
    return {"scope": scope, "type": kind, "value": value, **more}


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
    "fastly": {"addresses": [NET], "ipv6_addresses": [NET6]},
    "atlassian": {"items": [{"network": "203.0.113.0", "cidr": NET, "mask": "255.255.255.0"},
                            {"network": "2001:db8:1::", "mask_len": 48, "cidr": NET6}]},
    "zscaler": {"zscaler.net": {"continent : EMEA": {"city : A": [{"range": NET, "gre": SPARED}]}},
                "svpnIPs": ["2001:db8:1::9"]},
    "zscaler hubs": {"cloudName": "zscaler.net", "hubPrefixes": [NET, NET6]},
    "microsoft 365": [{"serviceArea": "Skype", "urls": ["a.example"]},
                      {"serviceArea": "Exchange", "ips": [NET, NET6]}],
    "crowdsec": {"deleted": [decision(SPARED)], "new": [decision(HOST), decision(NET6, "Range")]},
    "crowdsec list": [decision(HOST, id=30), decision(NET6, "Range", id=31)],
    "cscli": [{"source": {"ip": SPARED}, "decisions": [decision(HOST), decision(NET6, "range")]}],
    "nft": {"nftables": [{"metainfo": {"version": "1.0.6"}}, NFT_SET]},
    "joined documents": json.dumps({"items": [{"cidr": NET}]}) + json.dumps([NET6]),
    "threatfox api": {"data": [{"ioc": f"{HOST}:443"}, {"ioc": "[2001:db8:1::9]:80"}]},
    "collector": "@type tordnsel 1.0\nDownloaded 2026-01-01 00:02:00\nExitNode 00AB\n"
                 f"ExitAddress {HOST} 2026-01-01 00:01:00\nExitAddress 2001:db8:1::9 2026-01-01\n",
    "dataplane": f'# a, b\n64496  |  A #1; "B" | C  |  {HOST}  |  2026-01-01 10:00:00  |  dnsrd\n'
                 "NA | NA | 2001:db8:1::9 | 2026-01-01 10:00:00 | 2026-01-02 10:00:00 | proto41\n",
    "lengths": "Our networks,,\nnetwork,seen,Prefix Length\n203.0.113.0,1,24\n2001:db8:1::,1,48\n",
    "masks": "netmask;ip\n255.255.255.0;203.0.113.0\nffff:ffff:ffff::;2001:db8:1::\n",
    "lengths with no header": "203.0.113.0,255.255.255.0\n2001:db8:1::,/48\n",
    "counts": f"198.18.0.0 16\n{HOST} 9\n2001:db8:1::9 3 ; seen from {SPARED}\n",
    "ports": f"ip,port,length,ipv6\n198.18.0.0,22,1500,0\n{NET},22,60,0\n{NET6},22,60,1\n",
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


def write_feed(sandbox, feed, name="feed"):
    return sandbox.write(name, feed if isinstance(feed, (str, bytes)) else json.dumps(feed))


def assert_blocks_the_entries(sandbox, *options):
    actions = {WEB._replace(src=HOST): "drop", WEB._replace(src=SPARED): "pass",
               WEB._replace(src="2001:db8:1::9", dst="2001:db8::2"): "drop"}
    capture = sandbox.capture([flow.frame() for flow in actions])
    assert sandbox.replay(capture, "--learn", *options).stderr == ""
    assert column(sandbox.records(), "action") == actions


@pytest.mark.parametrize("feed", FEEDS.values(), ids=FEEDS)
def test_a_feed_blocks_its_entries_and_nothing_else(sandbox, feed):
    assert_blocks_the_entries(sandbox, "--blocklist", write_feed(sandbox, feed))


TWO_COLUMNS = f"Victim,Attacker\n{SPARED},{HOST}\n{SPARED},\n{SPARED},{NET6}\n"
CHOSEN = {
    "hosts.now": {"hosts": [{"now": [HOST, [NET6]], "cleared": [SPARED]}, {"now": None}]},
    "a.b.v4,a.b.v6": {"a.b": {"v4": NET, "v6": NET6, "v": SPARED}},
    "*.at": {"1": {"at": HOST}, "2": {"at": NET6, "by": SPARED}},
    "src": "".join(json.dumps({end: address}) + "\n" for end, address in
                   [("dst", SPARED), ("src", HOST), ("src", NET6)]),
    "address": [{"address": "203.0.113.0", "prefix": 24}, {"address": "2001:db8:1::", "len": 48}],
    "deleted.value": {"new": [decision(SPARED)], "deleted": [decision(HOST), decision(NET6)]},
    "attacker": "A title\n" + TWO_COLUMNS,
    "2": TWO_COLUMNS,
    "1,3": f"{HOST};{SPARED};{NET6}\n",
    "from": f"from,to,mask\n203.0.113.0,{SPARED},24\n2001:db8:1::,{SPARED},48\n",
}


@pytest.mark.parametrize("path", CHOSEN)
def test_a_path_chooses_the_entries(sandbox, path):
    assert_blocks_the_entries(sandbox, f"--blocklist={write_feed(sandbox, CHOSEN[path])}#{path}")


def test_a_chosen_column_loses_no_row_to_its_name(sandbox):
    feed = write_feed(sandbox, f"seen,reference\n1,{NET}\n2,{NET6}\n")
    assert_blocks_the_entries(sandbox, f"--blocklist={feed}#2")


def test_a_file_may_have_a_hash_in_its_name(sandbox):
    write_feed(sandbox, SPARED, "feed")
    assert_blocks_the_entries(sandbox, "--blocklist", write_feed(sandbox, [NET, NET6], "feed#1"))
    write_feed(sandbox, TWO_COLUMNS, "feed#1")
    assert_blocks_the_entries(sandbox, "--list=a=feed#1#attacker",
                              sandbox.rules("any,list:a,any,any,any,drop"))


def test_a_reload_keeps_to_the_path(sandbox):
    write_feed(sandbox, {"now": [SPARED], "then": [HOST]})
    app = Instance(sandbox, [endless_port(sandbox, [WEB])], "--blocklist=feed#now")
    write_feed(sandbox, {"now": [HOST], "then": [SPARED]})
    app.ctl("reload")
    write_feed(sandbox, {"renamed": [SPARED]})
    assert "no path 'now'" in app.ctl("reload", status=1).stderr
    assert "feed#now" in app.ctl("explain", *WEB._replace(src=HOST)).stdout
    assert "default" in app.ctl("explain", *WEB._replace(src=SPARED)).stdout


@pytest.mark.parametrize("feed, path, cause", [
    ({"a": [HOST], "b": [NET, NET6]}, "a,c", "no path 'c'"),
    ({"a": [HOST], "b": [NET, NET6]}, "c", "a (1), b (2)"),
    ({"a": [{"b": HOST}]}, "a", "the whole path"),
    ({"a": [HOST]}, "a,", "is empty"),
    ([{"net": "203.0.113.0", "size": 24}], "net", "look like prefix lengths"),
    (TWO_COLUMNS, "source", "Victim, Attacker"),
    (TWO_COLUMNS, "3", "no column '3'"),
    (f"{HOST}\n", "ip", "no column 'ip'"),
    (f"ip,name\n{HOST},a.example\n", "name", "'a.example'"),
])
def test_a_wrong_path_is_refused(sandbox, feed, path, cause):
    assert_one_message(sandbox.check(f"--blocklist={write_feed(sandbox, feed)}#{path}", status=1),
                       cause)


@pytest.mark.parametrize("feed, path", [
    ({"new": None, "deleted": [decision(HOST)]}, ""),
    ({"nftables": [{"set": {"name": "a"}}]}, ""),
    ({"hosts": [], "cleared": [HOST]}, "#hosts.ip"),
])
def test_a_feed_may_have_no_entries(sandbox, feed, path):
    result = sandbox.check("--blocklist", write_feed(sandbox, feed) + path)
    assert result.stdout == sandbox.check("--blocklist", write_feed(sandbox, "# none\n")).stdout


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
    "bad entry": (json.dumps([{"cidr": NET}, {"cidr": "203.0.113.256"}]), "203.0.113.256"),
    "name among addresses": (json.dumps([NET, "a.example"]), "'a.example'"),
    "two members": (json.dumps({"src_ip": HOST, "dest_ip": SPARED}), "src_ip (1), dest_ip (1)"),
    "unknown json": (json.dumps({"1": {"a": [NET, NET6]}, "2": {"a": HOST}}), ": *.a (3)"),
    "half known": (json.dumps([NET]) + json.dumps({"more": [HOST]}), "more (1)"),
    "not fastly": (json.dumps({"addresses": [NET], "allow": [HOST]}), "addresses (1), allow (1)"),
    "two sets": (json.dumps({"nftables": [NFT_SET, NFT_SET]}), "several sets"),
    "bad length": ("ip,prefix_length\n203.0.113.0,33\n", "'33' does not fit"),
    "lost length": (f"ip,masklen\n{HOST},\n203.0.113.0\n", ":3: '' does not fit"),
    "bad mask": ("ip,mask\n203.0.113.0,255.0.255.0\n", "'255.0.255.0' does not fit"),
    "host beside a length": (f"ip,bits\n{HOST},24\n", "'24' does not fit"),
    "two lengths": ("ip,mask,masklen\n203.0.113.0,255.255.255.0,25\n", "'25' does not fit"),
    "unnamed lengths": (f"a,b,c\n{HOST},x,32\n203.0.113.0,x,24\n", ":3: the numbers beside"),
    "lengths among counts": (f"a,b,c\n{HOST},32,1\n{SPARED},32,5\n203.0.113.0,24,2\n", ":4: the n"),
    "length as a comment": ("203.0.113.0;24\n", "look like prefix lengths"),
    "address as a comment": (f"{HOST};80;{SPARED}\n", "after the semicolon"),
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
    (FEEDS["spamhaus"].replace('"records":2', '"records":3'), "counts more records"),
    (THREATFOX + '"2026", "a.example", "domain", ""\n', "'domain' is not a type of address"),
    (json.dumps([{"ioc": "http://a.example", "ioc_type": "url"}, {"ioc": HOST}]), "'url' is not"),
    (json.dumps([decision("ZZ", "Country"), decision(HOST)]), "'Country' is not"),
    (json.dumps([decision(HOST, kind="captcha")]), "'captcha' is not"),
    (json.dumps([decision(HOST, simulated=True)]), "'simulated' is not"),
    ("10.0.0.0/8\n10.1.2.3\n192.168.0.0/15\nfc00::/7\n", "(10.0.0.0/8, 192.168.0.0/16, fd00::/8)"),
])
def test_a_doubtful_feed_gets_one_warning(sandbox, text, doubt):
    assert_one_message(sandbox.check("--blocklist", sandbox.write("feed", text)), "warning", doubt)


def test_private_ranges_are_no_concern_in_a_named_list(sandbox):
    options = sandbox.rules("any,list:a,any,any,any,drop"), "--list=a=feed"
    sandbox.write("feed", "10.0.0.0/8\n")
    assert sandbox.check(*options).stderr == ""
