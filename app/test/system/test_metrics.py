# SPDX-License-Identifier: BSD-3-Clause
"""--metrics, as Prometheus sees it."""
import json
import re
import shutil
import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from support.captures import at
from support.file_ports import file_ports
from support.instance import Instance, endless_port
from support.packets import DNS, STRANGER, WEB
from support.programs import (DEADLINE, OUTPUTS, REPOSITORY, assert_one_message, ports_command,
                              wait_until)

ALERTS = REPOSITORY / "config/prometheus-alerts.yml"
DASHBOARD = REPOSITORY / "config/grafana-dashboard.json"
GAUGES = {"flows", "capacity", "memory_bytes", "open_incidents", "mitigations"}


@pytest.fixture
def port(reserved):
    return reserved.getsockname()[1]


def start(sandbox, address, *options):
    capture = sandbox.capture([WEB.frame(), WEB.frame(), DNS.frame()])
    instance = Instance(sandbox, [f"net_pcap0,rx_pcap={capture}"], sandbox.flows({WEB: "drop"}),
                        f"--metrics={address}", *options)
    wait_until(lambda: instance.stats()["packets"] == 3)
    return instance


def fetch(port, path="/metrics", method="GET"):
    with closing(HTTPConnection("127.0.0.1", port, timeout=DEADLINE)) as connection:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_every_statistic_is_served_with_its_type(sandbox, port):
    instance = start(sandbox, port)
    lines = fetch(port)[1].splitlines()
    for name, value in instance.stats().items():
        suffix, kind = ("", "gauge") if name in GAUGES else ("_total", "counter")
        assert f"cuckooflow_{name}{suffix} {value}" in lines
        assert f"# TYPE cuckooflow_{name}{suffix} {kind}" in lines
    assert fetch(port, method="HEAD") == (200, "")
    assert (fetch(port, "/")[0], fetch(port, method="POST")[0]) == (404, 405)
    instance.stop()


def test_rules_have_a_bounded_number_of_series_and_labels_stay_text(sandbox, port):
    rules = [f"tcp,any,any,any,{number},drop," for number in range(1000, 3000)]
    instance = start(sandbox, port, sandbox.rules('udp,any,123,any,any,drop,"a ""b""\\\n}"', *rules,
                                                  "udp,any,any,any,53,pass,"))
    instance.ctl("ban", WEB.src)
    lines = fetch(port)[1].splitlines()
    series = [line for line in lines if line.startswith("cuckooflow_rule_packets_total")]
    assert len(series) == 504 and "cuckooflow_bans 1" in lines
    assert series[2].endswith(r'''line="2",action="drop",label="a \"b\"\\\n}"} 0''')
    assert series[-1].endswith('{source="rules.csv",line="",action="",label=""} 1')


def test_rows_that_look_alike_are_one_series(sandbox, port):
    feed = sandbox.write("ban", DNS.src + "\n")
    acl = sandbox.write("acl", "@203.0.113.0/24 0.0.0.0/0 0 : 65535 0 : 65535 0x06/0xfe\n")
    start(sandbox, port, *["--blocklist", feed] * 2, "--rules", acl)
    series = [line.rsplit(" ", 1) for line in fetch(port)[1].splitlines() if line[0] != "#"]
    assert len(dict(series)) == len(series)
    row = 'cuckooflow_rule_packets_total{source="ban",line="",action="drop",label=""}'
    assert dict(series)[row] == "1"


def test_an_open_incident_and_the_mitigations_have_series(sandbox, port):
    frames = [at(number / 1000, STRANGER.frame()) for number in range(3000)]
    instance = Instance(sandbox, file_ports(sandbox, frames), f"--metrics={port}",
                        f"--protect={STRANGER.dst}", "--flood-threshold=200pps")
    wait_until(lambda: instance.stats()["packets"] == len(frames))
    series = dict(line.rsplit(" ", 1) for line in fetch(port)[1].splitlines())
    assert int(series[f'cuckooflow_incident_packets_total{{id="1",target="{STRANGER.dst}"}}']) > 0
    row = 'cuckooflow_rule_packets_total{source="mitigation",line="",action="drop",label=""}'
    assert series[row] == series["cuckooflow_mitigated_total"] != "0"


@pytest.mark.skipif(not shutil.which("promtool"), reason="no promtool; scripts/test fetches it")
def test_promtool_finds_no_fault(sandbox, port):
    instance = start(sandbox, f"127.0.0.1:{port}")
    status, page = fetch(port)
    assert status == 200
    sandbox.run("promtool", "check", "metrics", feed=page.encode())
    instance.stop()


@pytest.mark.skipif(not shutil.which("promtool"), reason="no promtool; scripts/test fetches it")
def test_promtool_accepts_the_alerts_and_the_queries_of_the_dashboard(sandbox):
    queries = [target["expr"].replace("$__rate_interval", "1m")
               for panel in json.loads(DASHBOARD.read_text())["panels"]
               for target in panel["targets"]]
    rules = [{"record": f"query:{number}", "expr": query} for number, query in enumerate(queries)]
    sandbox.write("queries.yml", json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    said = sandbox.run("promtool", "check", "rules", ALERTS, "queries.yml").stdout
    assert re.findall(r"(\d+) rules found", said) == ["14", str(len(queries))]


@pytest.mark.parametrize("example", [ALERTS, DASHBOARD], ids=["alerts", "dashboard"])
def test_every_metric_that_an_example_names_is_served(sandbox, port, example):
    instance = start(sandbox, port)
    served = set(re.findall(r"^cuckooflow_\w+", fetch(port)[1], re.MULTILINE))
    assert set() < set(re.findall(r"cuckooflow_\w+", example.read_text())) <= served
    instance.stop()


def test_each_port_has_its_own_statistics(sandbox, port):
    capture = sandbox.capture([WEB.frame(), WEB.frame(), DNS.frame()])
    instance = Instance(sandbox, [f"net_pcap0,rx_pcap={capture}", "net_pcap1,tx_pcap=out.pcap"],
                        sandbox.flows({DNS: "drop"}), f"--metrics={port}")
    wait_until(lambda: 'cuckooflow_port_tx_packets_total{port="1"} 2' in fetch(port)[1])
    ports = json.loads(instance.ctl("--json", "ports").stdout)["ports"]
    assert [(each["rx_packets"], each["tx_packets"], each["link_up"])
            for each in ports.values()] == [(3, 0, 1), (0, 2, 1)]
    assert instance.telemetry("/cuckooflow/ports") == ports
    assert re.search(r"^ports.0.rx_packets +3$", instance.ctl("ports").stdout, re.MULTILINE)
    instance.stop()


def test_only_the_worker_that_finds_packets_is_busy(sandbox, port):
    instance = Instance(sandbox, [endless_port(sandbox, [WEB]), "net_null0,no-rx=1"],
                        f"--metrics={port}", workers=2)
    wait_until(lambda: instance.telemetry("/cuckooflow/load")["2"]["idle_micros"] > 0)
    instance.wait_for_more("packets")
    workers = json.loads(instance.ctl("--json", "ports").stdout)["workers"]
    assert workers["1"]["busy_percent"] > 90 and workers["2"]["busy_micros"] == 0
    assert 'cuckooflow_worker_busy_seconds_total{lcore="2"} 0.000000' in fetch(port)[1]
    instance.stop()


def test_a_bare_port_is_on_loopback_only(sandbox, port):
    instance = start(sandbox, port)
    with open("/proc/net/tcp") as sockets:
        listeners = {row[1] for row in map(str.split, sockets) if row[3] == "0A"}
    assert f"00000000:{port:04X}" not in listeners
    assert fetch(port)[0] == 200
    instance.stop()


def test_stalled_scrapers_hold_up_nobody_nor_a_restart(sandbox, port):
    instance = start(sandbox, port)
    with ExitStack() as stack:
        for request in [b"", b"GET /met", b"GET /metrics HTTP/1.1\r\n\r\n" * 99, b"\xff\0\n\n"] * 8:
            stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(request)
        instance.ctl("add", *DNS)
        assert "\ncuckooflow_flows 2\n" in fetch(port)[1]
        instance.stop()
        start(sandbox, port).stop()


def test_a_port_in_use_is_refused_before_any_output_is_lost(sandbox, reserved, port):
    reserved.listen()
    sandbox.write("summary.json", "earlier")
    result = sandbox.run(*ports_command(["net_null0"], *OUTPUTS, "--metrics", port), status=1)
    assert_one_message(result, f"--metrics {port}", "in use")
    assert (sandbox / "summary.json").read_text() == "earlier"


@pytest.mark.parametrize("address", ["", "0", "65536", "localhost", ":9464", "::1:9464"])
def test_a_bad_address_is_bad_usage(sandbox, address):
    result = sandbox.run(*ports_command(["net_null0"], f"--metrics={address}"), status=2)
    assert_one_message(result, "is not [HOST:]PORT")
