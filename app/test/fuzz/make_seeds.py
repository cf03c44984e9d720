# SPDX-License-Identifier: BSD-3-Clause
"""Writes the inputs that fuzzing starts from: make_seeds.py TARGET DIRECTORY.

Each fuzz_TARGET.c describes its input.
"""
import bz2
import gzip
import json
import lzma
import struct
import sys
from pathlib import Path

from support.captures import (LINK_USB, at, block, interface, packet_block, pcap, pcapng,
                              section)
from support.packets import ARP_FRAME, DNS, MAC_ADDRESSES, PING, WEB, ethernet, ethertype
from support.scripts import SCRIPTS, steps
from support.tunnels import TUNNELS, fragmented, vxlan, wrapped

ROOT = Path(__file__).resolve().parents[3]
ETHERNET, SLL, SLL2, RAW, IPV4, IPV6, LOOPBACK, NFLOG, PPP, WLAN, RADIOTAP = range(11)
BY_VLAN, BY_VNI, ICMP_TYPES = 16, 32, 64  # beside the link
# Of enum sandbox_variant. Rules make an engine slow to start, so only one has them.
VARIANTS = [0, 1, 2 | 4, 8]


def examples(pattern):
    return [path.read_bytes() for path in sorted((ROOT / "config").glob(pattern))]


def on_link(link, *frames):
    return bytes([link]) + b"".join(struct.pack("!Hx", len(frame)) + frame for frame in frames)


def ipv6_fragment(offset_and_more):
    packet = bytearray(DNS.packet(extension=8))
    packet[6] = 44
    packet[42:44] = struct.pack("!H", offset_and_more)
    return bytes(packet)


def packets():
    for packet, link, ppp, family in [(WEB.packet(), IPV4, "0021", 2),
                                      (DNS.packet(extension=16), IPV6, "0057", 30)]:
        kind = ethertype(packet)
        yield on_link(ETHERNET, ethernet(packet, vlans=[1, 2]))
        for shim in ["8847 00010040 00011140", "8864 11000001001e" + ppp,
                     "0040 aaaa03000000" + kind.hex(), "8926 80010002" + kind.hex()]:
            yield on_link(ETHERNET, MAC_ADDRESSES + bytes.fromhex(shim) + packet)
        yield on_link(SLL, bytes(14) + kind + packet)
        yield on_link(SLL2, kind + bytes(18) + packet)
        yield on_link(RAW, packet)
        yield on_link(link, packet)
        yield on_link(LOOPBACK, struct.pack("<I", family) + packet)
        yield on_link(NFLOG, struct.pack("<4xHH", 4 + len(packet), 9) + packet)
        yield on_link(PPP, bytes.fromhex("ff03" + ppp) + packet)
        wlan = b"\x88\x01" + bytes(24) + bytes.fromhex("aaaa03000000") + kind + packet
        yield on_link(WLAN, wlan)
        yield on_link(RADIOTAP, bytes.fromhex("0000 0900 02000000 00") + wlan)
        for tunnel in TUNNELS:
            yield on_link(ETHERNET | BY_VNI, wrapped(tunnel, ethernet(packet)))
    yield on_link(ETHERNET | BY_VLAN | ICMP_TYPES,
                  wrapped("erspan", wrapped("vxlan", ethernet(PING.packet(), vlans=[1]))))
    yield on_link(RAW, *fragmented(vxlan(WEB.frame(payload=20)), 80))
    yield on_link(ETHERNET, ARP_FRAME, ethernet(PING.packet(), vlans=range(16)))
    yield on_link(ETHERNET, *WEB.fragments(7))
    yield on_link(RAW, ipv6_fragment(1), ipv6_fragment(8))


def capture():
    frames = [at(seconds, WEB.frame()) for seconds in (0, 86400, 1, -86400)]
    plain = [pcap(frames), pcap(frames, nanoseconds=True, order=">"), pcapng(frames)]
    yield from plain
    yield b"".join(plain + plain[:1])
    for order in "<>":
        yield b"".join([
            section(order), interface(LINK_USB, 20, 0x8a, -5, order), interface(101, order=order),
            packet_block(DNS.packet(), number=1, order=order),
            block(3, struct.pack(order + "I", 40) + WEB.packet(), order),
            block(2, struct.pack(order + "HH4I", 1, 0, 0, 0, 40, 40) + WEB.packet(), order)])
    for pack in lambda data: gzip.compress(data, mtime=0), bz2.compress, lzma.compress:
        yield pack(plain[0]) * 2
    # zstd and lz4 frames of one stored block.
    size = len(plain[0])
    yield bytes.fromhex("28b52ffd 0000") + (size << 3 | 1).to_bytes(3, "little") + plain[0]
    yield bytes.fromhex("04224d18 604082") + struct.pack("<I", size | 1 << 31) + plain[0] + bytes(4)


def flows():
    yield from examples("flows.csv")
    yield ('\ufeffA title\r\nProtocol;src_ip;src_port;dest_ip;dest_port;Label;ttl;note\r\n'
           'TCP; 192.0.2.1 ;443.0;192.0.2.2;80;"\'=a ""b""\r\nZürich";60;x\r\n').encode()
    yield (b"#separator \\x09\n#fields\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\n"
           b"::1\t8\t::ffff:192.0.2.1\t0\ticmp\n")
    yield (f"pr,sa,sp,da,dp,action,reason\n{WEB},cutoff:3/balance:0+1,idle\n{WEB},drop,exit\n"
           f"{WEB.reversed()},,ttl\nSummary\n").encode()
    yield (b'{"proto":6,"src":"::1","sport":1,"dst":"::2","dport":2,"zone":3,"action":"drop",'
           b'"label":"a","ttl":null,"reason":"idle"}\n{"event_type":"stats"}\n'
           b'{"event_type":"alert","proto":"ICMP","src_ip":"192.0.2.1","dest_ip":"192.0.2.2",'
           b'"icmp_type":8,"icmp_code":0}\n{"id.orig_h":"::1","id.orig_p":0,"id.resp_h":"::2",'
           b'"id.resp_p":0,"proto":"unknown_transport","ip_proto":2}\n')
    for label in "a,b", "a;b", "a\tb", " a ", "#a", "''a", "a\rb", "x" * 255:
        yield f'proto,src,sport,dst,dport,label\n{DNS},"{label}"\n'.encode()


def rules():
    yield from examples("*-rules.csv") + examples("block-allow.csv")
    yield (b"proto;src;sport;dst;dport;action\nicmp;*;;;;drop\n"
           b"6;2001:db8::1/33;1024-65535;::/0;80;forward:1\n17;10.0.0.0/9;0-7;any;;pass\n")
    yield (b"# l3fwd\n@10.0.0.0/8\t0.0.0.0/0\t0 : 65535\t20 : 23\t0x06/0xFF\t0x1000/0x1000\n"
           b"R2001:db8::/32 ::/0 0 : 65535 0 : 65535 6/0xfe 1\n")
    yield (b"proto;src;sport;dport;zone;in_port;length;tcp_flags;fragment;action;note\n"
           b"tcp|udp;!{list:a, 10.0.0.1-10.0.0.9};;ssh 80:90;1 2;!0;0-99;;no;drop;x\n"
           b";list:b ::1;;;;;;!SYN/SYN,ACK;;limit:5pps\nicmp;;echo-request 3;0;;;;;;pass\n")
    nested = [f"tcp,10.0.0.0/{32 - i},any,any,{i}-{9 * i},drop\n" for i in range(24)]
    yield "".join(["proto,src,sport,dst,dport,action\n", *nested]).encode()


def blocklist():
    yield from examples("block-feed.txt")
    yield gzip.compress(b"192.0.2.1\n", mtime=0)
    yield b"\xef\xbb\xbf192.0.2.1\t3\r\n::ffff:192.0.2.7 # mapped\r\n::1\r\n"
    yield b"192.0.2.1-192.0.2.9\n10.0.0.0 8\n10.1.2.3/12\n"
    yield b'{"cidr":"192.0.2.0/24"}\n{"type":"metadata","records":1}\n'
    yield b'{"a":[{"b":"[::1]:80"},{"b":"a.b","type":"domain"}],"c.d":["::2-::9"]}\fa.b,c*'
    yield b'{"new":[{"scope":"Ip","type":"ban","value":"::1"}],"deleted":null}'
    yield (b'{"nftables":[{"set":{"elem":["::1",{"range":["::2","::9"]},'
           b'{"elem":{"val":{"prefix":{"addr":"1::","len":48}}}}]}}]}')
    yield b"a,mask,b,bits\n192.0.2.0,255.255.255.0,10.0.0.0,24\n\fa,3"
    yield b"@type tordnsel 1.0\nExitAddress 192.0.2.1 2026\n1 | A#B | ::1 | 2026-01-01 | dnsrd\n"
    yield b'# seen,dst_ip,type\n"1", "192.0.2.1:80", "ip"\n2,a.b,url\n'
    yield b"ip;note\n192.0.2.0;24\nip;note\n::1/64"


def config():
    for text in examples("*.conf"):
        yield text
        yield text.replace(b"#", b"")
    yield (b'--learn\nflows = "a b" # c\ncapacity = 1.5M\ntable=rte_hash\ndry-run = off\n'
           b"ipfix = udp://[::1]:4739\nmetrics = 127.0.0.1:9100\nportmask = 0x3\n"
           b"default-action = cutoff:2/forward:1\n")


def control():
    def lines(*requests):
        return "".join(json.dumps(request) + "\n" for request in requests).encode()

    scripts = [lines(*({"command": name} for name in ["stats", "list", "save", "reload"]),
                     {"command": "top", "count": 3})]
    for key in WEB._asdict(), DNS._asdict():
        add = {"command": "add", **key, "action": "balance:0+1", "label": "Zürich\n", "ttl": 5}
        scripts += [lines(add, {"command": "get", **key}),
                    lines({"command": "del", **key}, {"command": "explain", **key})]
    ban = {"address": ["192.0.2.1", "2001:db8::/32"], "label": "a"}
    scripts.append(lines({"command": "ban", **ban, "force": True}, {"command": "unban", **ban}))
    scripts.append(lines({"command": "mitigate", "match": {"dport": 53}, "limit": "1Kpps"},
                         {"command": "mitigations"}, {"command": "unmitigate", "id": [1]},
                         {"command": "incidents", "flowspec": True}))
    for name in "load", "unload", "replace":
        scripts.append(lines({"command": name, "path": "a"}) + b"\f" + examples("flows.csv")[0])
    return [bytes([variant]) + script for variant in VARIANTS for script in scripts]


def request():
    scripts = (script[1:].split(b"\f")[0] for script in control())
    return sorted({line for script in scripts for line in script.splitlines()})


def state():
    checksum_size = 32
    sample = (ROOT / "app/test/data/version-1.state").read_bytes()[:-checksum_size]
    ping = bytes.fromhex("04 01 0000 0000 c0000201 c6336407 02") + b"\4pass\1x\6"
    traffic = struct.pack("!6QB", 2, 80, 0, 0, 1, 2, 0)
    one_way = struct.pack("!8sII8x", b"CKFSTATE", 1, 0) + ping + 2 * traffic + struct.pack("!Q", 1)
    ban = b"B\4\x20\xc0\0\2\1\1x" + bytes(8)
    flow = ping + 2 * traffic
    blocks = [], [flow, ban], [b"R" + flow, b"R" + ban], [ban, b"A" + ban, flow]
    journal = struct.pack("!8sI33x", b"CKFSTATE", 3) + b"".join(
        struct.pack("!II16x", sum(map(len, block)), len(block)) + b"".join(block)
        for block in blocks)
    return [bytes([variant]) + file for variant in VARIANTS for file in (sample, one_way, journal)]


def telemetry():
    for query in "stats", "table", "workers", "worker,1", "top,3", f"flow,{WEB}", f"flow,{DNS}":
        yield f'/cuckooflow/{query}\n{"Zürich %" * 12}'.encode()


def tracker():
    for script in SCRIPTS.values():
        packets = list(steps(script))
        proto = [6, 132, 1, 58, 17].index(packets[0].proto)
        for resumed in 0, 0x30:
            yield bytes([proto, resumed]) + b"".join(
                bytes([len(step.header), step.is_reply]) + step.header for step in packets)


if __name__ == "__main__":
    target, directory = sys.argv[1:]
    for number, seed in enumerate(globals()[target]()):
        (Path(directory) / f"seed-{number}").write_bytes(seed)
